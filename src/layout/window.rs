//! Sliding windows, as an affine move.

use arrayvec::ArrayVec;

use super::{AxisSet, AxisVec, MAX_RANK, Remap, Walk, shape};
use crate::{Result, error::error};

/// The most pools that stand for one. Each takes some stack.
const STAGES: usize = 4;

/// A window that slides along `K` axes: its size, stride and dilation on each.
///
/// Element `t` of window `w` is at `w * stride + t * dilation`. Windows that would pass the end of
/// an axis are left out, so pad the operand first to keep them. The operation that takes the window
/// checks it: a zero anywhere is an error, and so is a window larger than the operand.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let x = Tensor::from([0, 1, 2, 3, 4, 5, 6]);
/// let windows = x.windows(axes![0], Window::new([2]).stride([2]).dilation([3]));
/// assert_eq!(windows.to_tensor(), Tensor::from([[0, 3], [2, 5]]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Window<const K: usize> {
    size: [usize; K],
    stride: [usize; K],
    dilation: [usize; K],
}

impl<const K: usize> Window<K> {
    /// Windows of `size` neighbouring elements at every position, as in a convolution.
    pub const fn new(size: [usize; K]) -> Self {
        Self { size, stride: [1; K], dilation: [1; K] }
    }

    /// Windows side by side, as is usual in pooling: the stride is the size.
    pub const fn tiled(size: [usize; K]) -> Self {
        Self::new(size).stride(size)
    }

    /// Sets the distance from each window to the next.
    pub const fn stride(self, stride: [usize; K]) -> Self {
        Self { stride, ..self }
    }

    /// Sets the distance between the elements of a window.
    pub const fn dilation(self, dilation: [usize; K]) -> Self {
        Self { dilation, ..self }
    }
}

/// A window on some axes, for the operation that errors call `name`.
#[derive(Clone, Copy, Debug)]
pub struct Sliding<const K: usize> {
    pub name: &'static str,
    pub axes: [isize; K],
    pub window: Window<K>,
}

impl<const K: usize> Sliding<K> {
    pub fn size(&self) -> [usize; K] {
        self.window.size
    }

    /// The elements in a window. One whose count overflows fits no operand.
    pub fn count(&self) -> usize {
        self.window.size.into_iter().fold(1, usize::saturating_mul)
    }

    /// Windows of at `most` so many elements that find, one after another, the first greatest element of this
    /// one with under half the work. It must fit an operand of `shape`.
    pub fn stages(&self, shape: &[usize], most: usize) -> Option<ArrayVec<Self, STAGES>> {
        if self.count() <= most {
            return None;
        }
        let (axes, mut stages) = (self.resolve(shape.len()).ok()?, ArrayVec::new());
        let (mut extents, mut work) = (axes.map(|axis| shape[axis]), 0usize);
        let times =
            |extents: [usize; K], size| extents.into_iter().fold(size, usize::saturating_mul);
        for k in (0..K).rev() {
            let (mut left, mut dilation) = (self.window.size[k], self.window.dilation[k]);
            while left > 0 {
                // Parts of a long window are `apart`, and overlap by what that leaves over.
                let apart = left.isqrt().min(most / 2);
                let (size, stride, parts) = match left > most {
                    true => (apart + left % apart, 1, left / apart),
                    false => (left, self.window.stride[k], 0),
                };
                let mut window = Window::new([1; K]);
                (window.size[k], window.stride[k], window.dilation[k]) = (size, stride, dilation);
                if (size, stride) != (1, 1) {
                    stages.try_push(Self { window, ..*self }).ok()?;
                    extents[k] = (extents[k] - (size - 1) * dilation).div_ceil(stride);
                    work = work.saturating_add(times(extents, size));
                }
                (left, dilation) = (parts, dilation * apart);
            }
        }
        (work < times(extents, self.count()) / 2).then_some(stages)
    }

    /// The axes of an operand of `rank`, counted from the front.
    pub fn resolve(&self, rank: usize) -> Result<[usize; K]> {
        AxisSet::new(self.name, &self.axes, rank)?;
        Ok(self.axes.map(|axis| shape::position(axis, rank).expect("the axes were checked")))
    }

    /// The move to the windows of an operand of `shape`: its own axes, on which positions of the
    /// window replace elements, and then the `K` axes within a window.
    pub fn remap(&self, shape: &[usize]) -> Result<Remap> {
        let Self { name, axes, window: Window { size, stride, dilation } } = *self;
        let (rank, resolved) = (shape.len(), self.resolve(shape.len())?);
        if rank + K > MAX_RANK {
            return Err(error!(
                Axis,
                "{name}: rank {rank} and {K} window axes are above the highest rank, {MAX_RANK}"
            ));
        }
        for (what, values) in [("size", size), ("stride", stride), ("dilation", dilation)] {
            if values.contains(&0) {
                return Err(error!(Argument, "{name}: the window's {what} {values:?} has a zero"));
            }
        }
        let mut remap = Remap::identity(shape);
        for (k, axis) in resolved.into_iter().enumerate() {
            let reach = (size[k] - 1) as u128 * dilation[k] as u128 + 1;
            if reach > shape[axis] as u128 {
                return Err(error!(
                    Shape,
                    "{name}: a window of size {size:?} and dilation {dilation:?} spans {reach} elements, more than axis {} of shape {shape:?} has",
                    axes[k]
                ));
            }
            // A step that is never taken may be too large for an `isize`.
            let walk = |extent, step: usize| Walk {
                step: if extent > 1 { step as isize } else { 1 },
                ..Walk::along(axis, extent)
            };
            remap.walks[axis] = walk((shape[axis] - reach as usize) / stride[k] + 1, stride[k]);
            remap.walks.push(walk(size[k], dilation[k]));
        }
        shape::count(&remap.shape()).map(|_| remap)
    }

    /// The shape of one value for each window of an operand of `shape`.
    pub fn positions(&self, shape: &[usize]) -> Result<AxisVec<usize>> {
        let mut positions = self.remap(shape)?.shape();
        positions.truncate(shape.len());
        Ok(positions)
    }
}
