//! A closure of the index.

use core::fmt;

use super::generated::{Generated, Generator, Given};
use crate::{
    Element, Result,
    graph::{Identity, Name},
    layout::{AnyRank, IntoShape},
    loops::{Elements, Run},
    sealed::Sealed,
};

/// An expression with `function(index)` at each index: the lazy form of `Tensor::from_fn`.
///
/// `shape` is an array, or a slice for a rank known at run time. With an array, the closure is
/// vectorised along the destination's rows. It sees only indices within the shape, in no fixed
/// order, and may see one more than once. Pass a closure that owns data by reference.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let t = Tensor::from([[1, 2], [3, 4]]);
/// let lower = from_index([2, 2], |[i, j]| j <= i).select(&t, 0);
/// assert_eq!(lower.to_tensor(), Tensor::from([[1, 0], [3, 4]]));
/// ```
#[inline(always)]
pub fn from_index<T: Element, S: IntoShape, F: Fn(<S::Rank as AnyRank>::Shape) -> T + Copy>(
    shape: S,
    function: F,
) -> Generated<FromIndex<S::Rank, F>> {
    Generated(FromIndex { shape: Given::new(shape), name: Name::fresh(), function })
}

/// The generator of [`from_index`].
#[derive(Clone, Copy)]
pub struct FromIndex<R: AnyRank, F> {
    shape: Given<R>,
    name: Name,
    function: F,
}

impl<R: AnyRank, F> fmt::Debug for FromIndex<R, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FromIndex").field("shape", &self.shape).finish_non_exhaustive()
    }
}

impl<R: AnyRank, F> Sealed for FromIndex<R, F> {}

impl<T: Element, R: AnyRank, F: Fn(R::Shape) -> T + Copy> Generator for FromIndex<R, F> {
    #[inline]
    fn shape(&self) -> Result<R::Shape> {
        self.shape.checked("from_index")
    }

    fn key(&self) -> Option<Identity<'_>> {
        Some(Identity::Impure(self.name))
    }
}

impl<T: Element, R: AnyRank, F: Fn(R::Shape) -> T + Copy> Elements for FromIndex<R, F> {
    type Elem = T;
    type Rank = R;
    const INDEXES: bool = true;

    #[inline(always)]
    fn element(&self, run: &Run<R>, k: usize) -> T {
        (self.function)(run.index(k))
    }
}
