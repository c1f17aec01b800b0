//! Fixing the index of one axis.

use super::{AxisMove, Moved, strategy::Selects};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, HasAxis, IndexMap, Integer, Remap, Shrink, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`index_axis`](Self::index_axis).
pub trait IndexAxisExt: Expr {
    /// Takes the elements at `index` along axis `A`, and removes that axis. A negative index counts
    /// from the end.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.index_axis::<1>(-1).to_tensor(), Tensor::from([2, 5]));
    /// ```
    #[inline(always)]
    fn index_axis<const A: isize>(self, index: impl Integer) -> Moved<Self, IndexAxis>
    where
        Self::Rank: HasAxis<A> + Shrink,
    {
        Moved::new(self, IndexAxis(A, index.widen()))
    }

    /// [`index_axis`](Self::index_axis) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.try_index_axis(0, 1)?.to_tensor(), Tensor::from([3, 4, 5]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_index_axis(self, axis: isize, index: impl Integer) -> Result<Moved<Self, IndexAxis>>
    where
        Self::Rank: Shrink,
    {
        Moved::checked(self, IndexAxis(axis, index.widen()))
    }
}

impl<E: Expr> IndexAxisExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`IndexAxisExt::index_axis`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_index_axis`](Self::try_index_axis) gives an error.
    #[track_caller]
    pub fn index_axis<const A: isize>(self, index: impl Integer) -> ViewMutOf<'a, T, R::Lower>
    where
        R: HasAxis<A> + Shrink,
    {
        or_panic(self.try_index_axis(A, index))
    }

    /// [`IndexAxisExt::try_index_axis`] as a view to write through.
    pub fn try_index_axis(
        self,
        axis: isize,
        index: impl Integer,
    ) -> Result<ViewMutOf<'a, T, R::Lower>>
    where
        R: Shrink,
    {
        self.moved(IndexAxis(axis, index.widen()))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct IndexAxis(isize, i128);

impl<R: Shrink> AxisMove<R> for IndexAxis {
    type Rank = R::Lower;
    type Effect = Selects;
    const NAME: &'static str = "index_axis";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let Self(given, index) = *self;
        let axis = shape::resolve("index_axis", given, shape.len())?;
        let mut remap = Remap::identity(shape);
        remap.origin[axis] = shape::index("index_axis", index, (given, axis), shape)?;
        remap.walks.remove(axis);
        Ok(IndexMap::Affine(remap))
    }
}
