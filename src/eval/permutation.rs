//! Permutations that arrive as tensors.

use crate::{
    Result,
    error::error,
    expr::Expr,
    layout::{AnyRank, Integer, PermutationOf},
};

impl<R: AnyRank> PermutationOf<R> {
    /// [`from_slice`](Self::from_slice) for a tensor, view or other expression of rank 1: the
    /// form in which a graph's `Transpose` node has its axes.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let axes = Tensor::from([2i64, 0, 1]);
    /// assert_eq!(DynPermutation::from_tensor(&axes)?.as_slice(), [2, 0, 1]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    pub fn from_tensor<I: Integer>(axes: impl Expr<Elem = I>) -> Result<Self> {
        match *axes.try_shape()?.as_ref() {
            [len] => Self::from_integers(len, |i| axes.element_at(&[i]).widen()),
            ref shape => Err(error!(
                Axis,
                "a permutation must be a tensor of rank 1, but this has shape {shape:?}"
            )),
        }
    }
}
