//! The reference: index loops that share no code with the crate.

use super::Sample;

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

    pub fn view(&self) -> axisfuse::DynView<'_, T> {
        axisfuse::DynView::from_slice(&self.shape, &self.data).unwrap()
    }
}
