//! The reference: index loops that share no code with the crate.

use axisfuse::ops::Border;

use super::Sample;

pub const BORDERS: [Border<u32>; 4] =
    [Border::Constant(7), Border::Edge, Border::Reflect, Border::Wrap];

#[derive(Clone, Debug, PartialEq)]
pub struct Model<T> {
    pub shape: Vec<usize>,
    pub data: Vec<T>,
}

/// Visits every index of `shape` in row-major order.
pub fn indices(shape: &[usize], mut visit: impl FnMut(&[usize])) {
    fn nest(shape: &[usize], index: &mut Vec<usize>, visit: &mut impl FnMut(&[usize])) {
        let Some(&extent) = shape.get(index.len()) else { return visit(index) };
        for i in 0..extent {
            index.push(i);
            nest(shape, index, visit);
            index.pop();
        }
    }
    nest(shape, &mut Vec::new(), &mut visit);
}

/// Every permutation of `rank` axes.
pub fn permutations(rank: usize) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    indices(&vec![rank; rank], |axes| {
        if (0..rank).all(|axis| axes.contains(&axis)) {
            all.push(axes.to_vec());
        }
    });
    all
}

impl<T: Copy> Model<T> {
    pub fn from_fn(shape: &[usize], mut element: impl FnMut(&[usize]) -> T) -> Self {
        let mut data = Vec::new();
        indices(shape, |index| data.push(element(index)));
        Self { shape: shape.to_vec(), data }
    }

    /// Scrambled values, different for each `seed`.
    pub fn random(shape: &[usize], seed: u64) -> Self
    where
        T: Sample,
    {
        let count = shape.iter().product::<usize>() as u64;
        Self {
            shape: shape.to_vec(),
            data: (0..count).map(|k| T::scrambled(k + (seed << 40))).collect(),
        }
    }

    /// The element at `index`, where extent-1 axes broadcast.
    pub fn at(&self, index: &[usize]) -> T {
        self.data[self
            .shape
            .iter()
            .zip(index)
            .fold(0, |k, (&extent, &i)| k * extent + if extent == 1 { 0 } else { i })]
    }

    pub fn permute(&self, order: &[usize]) -> Self {
        let shape: Vec<_> = order.iter().map(|&axis| self.shape[axis]).collect();
        let mut source = vec![0; order.len()];
        Self::from_fn(&shape, |index| {
            order.iter().zip(index).for_each(|(&axis, &i)| source[axis] = i);
            self.at(&source)
        })
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), data: self.data.clone() }
    }

    pub fn map<U>(&self, function: impl Fn(T) -> U) -> Model<U> {
        Model { shape: self.shape.clone(), data: self.data.iter().map(|&x| function(x)).collect() }
    }

    pub fn zip<U: Copy, V: Copy>(
        &self,
        other: &Model<U>,
        function: impl Fn(T, U) -> V,
    ) -> Model<V> {
        let shape: Vec<_> = self
            .shape
            .iter()
            .zip(&other.shape)
            .map(|(&a, &b)| if a == 1 { b } else { a })
            .collect();
        Model::from_fn(&shape, |index| function(self.at(index), other.at(index)))
    }

    /// The elements at `indices` along `axis`.
    pub fn take(&self, axis: usize, indices: &[usize]) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = indices.len();
        let inner: usize = shape[axis + 1..].iter().product();
        let slabs = self.data.chunks((self.shape[axis] * inner).max(1));
        let rows =
            slabs.flat_map(|slab| indices.iter().flat_map(move |&i| &slab[i * inner..][..inner]));
        Self { shape, data: rows.copied().collect() }
    }

    /// Sends each index of `axis` to its place in `indices`. `combine` gets those that meet, in order.
    pub fn scatter(
        &self,
        axis: usize,
        indices: &[usize],
        extent: usize,
        combine: impl Fn(&[T]) -> T,
    ) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = 1;
        let part = |place| {
            let meeting: Vec<_> = (0..indices.len()).filter(|&k| indices[k] == place).collect();
            self.take(axis, &meeting).reduce(&[axis], &combine).reshape(&shape)
        };
        let parts: Vec<_> = (0..extent).map(part).collect();
        Self::concat(&parts.iter().collect::<Vec<_>>(), axis)
    }

    pub fn concat(parts: &[&Self], axis: usize) -> Self {
        let mut shape = parts[0].shape.clone();
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        let mut data = Vec::new();
        for outer in 0..shape[..axis].iter().product() {
            for part in parts {
                let slab: usize = part.shape[axis..].iter().product();
                data.extend(&part.data[outer * slab..][..slab]);
            }
        }
        Self { shape, data }
    }

    /// Walks out from the first element, turning round or stopping at the ends.
    pub fn pad(&self, widths: &[(usize, usize)], border: Border<T>) -> Self {
        let shape: Vec<_> = self.shape.iter().zip(widths).map(|(n, (a, b))| a + n + b).collect();
        let mut source = Vec::new();
        Self::from_fn(&shape, |index| {
            source.clear();
            for ((&i, &(before, _)), &extent) in index.iter().zip(widths).zip(&self.shape) {
                let (mut at, last) = (i as isize - before as isize, extent as isize - 1);
                while at < 0 || at > last {
                    at = match border {
                        Border::Constant(value) => return value,
                        Border::Reflect if last > 0 && at < 0 => -at,
                        Border::Reflect if last > 0 => 2 * last - at,
                        Border::Wrap => at.rem_euclid(last + 1),
                        _ => at.clamp(0, last),
                    };
                }
                source.push(at as usize);
            }
            self.at(&source)
        })
    }

    /// `combine` gets each result's elements in row-major order.
    pub fn reduce<U>(&self, axes: &[usize], combine: impl Fn(&[T]) -> U) -> Model<U> {
        let kept: Vec<_> = (0..self.shape.len()).filter(|axis| !axes.contains(axis)).collect();
        let moved = self.permute(&[&kept, axes].concat());
        let (shape, reduced) = moved.shape.split_at(kept.len());
        let count: usize = reduced.iter().product();
        let results =
            (0..shape.iter().product()).map(|k| combine(&moved.data[k * count..][..count]));
        Model { shape: shape.to_vec(), data: results.collect() }
    }

    pub fn view(&self) -> axisfuse::DynView<'_, T> {
        axisfuse::DynView::from_slice(&self.shape, &self.data).unwrap()
    }
}
