//! Permutations that arrive as tensors.

use super::ViewOf;
use crate::{
    Result,
    error::error,
    layout::{AnyRank, Integer, PermutationOf},
};

impl<R: AnyRank> PermutationOf<R> {
    /// [`from_slice`](Self::from_slice) for a borrowed tensor or a view, which must have rank 1: the
    /// form in which a graph's `Transpose` node has its axes.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let axes = Tensor::from([2i64, 0, 1]);
    /// assert_eq!(DynPermutation::from_tensor(&axes)?.as_slice(), [2, 0, 1]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    pub fn from_tensor<'a, I: Integer + 'a, S: AnyRank>(
        axes: impl Into<ViewOf<'a, I, S>>,
    ) -> Result<Self> {
        let axes = axes.into();
        match *axes.extents().as_ref() {
            [len] => Self::from_integers(len, |i| {
                axes.element(&[i]).expect("the index is within the shape").widen()
            }),
            ref shape => Err(error!(
                Axis,
                "a permutation must be a tensor of rank 1, but this has shape {shape:?}"
            )),
        }
    }
}
