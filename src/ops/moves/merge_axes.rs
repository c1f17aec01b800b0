//! Making one axis of two.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::{error, or_panic},
    expr::Expr,
    layout::{AnyRank, AxisVec, HasAxis, IndexMap, Shrink, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`merge_axes`](Self::merge_axes).
pub trait MergeAxesExt: Expr {
    /// Merges two neighbouring axes into axis `A` of the result: `0` merges the first two, and `-1`
    /// the last two. It undoes [`split_axis::<A>`](crate::ops::SplitAxisExt::split_axis).
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.merge_axes::<0>().shape(), [6, 4]);
    /// assert_eq!(t.merge_axes::<-1>().shape(), [2, 12]);
    /// ```
    #[inline(always)]
    fn merge_axes<const A: isize>(self) -> Moved<Self, MergeAxes>
    where
        Self::Rank: Shrink<Lower: HasAxis<A>>,
    {
        Moved::new(self, MergeAxes(A))
    }

    /// [`merge_axes`](Self::merge_axes) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_merge_axes(1)?.shape(), [2, 12]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_merge_axes(self, axis: isize) -> Result<Moved<Self, MergeAxes>>
    where
        Self::Rank: Shrink,
    {
        Moved::checked(self, MergeAxes(axis))
    }
}

impl<E: Expr> MergeAxesExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`MergeAxesExt::merge_axes`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_merge_axes`](Self::try_merge_axes) gives an error.
    #[track_caller]
    pub fn merge_axes<const A: isize>(self) -> ViewMutOf<'a, T, R::Lower>
    where
        R: Shrink<Lower: HasAxis<A>>,
    {
        or_panic(self.try_merge_axes(A))
    }

    /// [`MergeAxesExt::try_merge_axes`] as a view to write through. It is also an error if no one
    /// stride steps through both axes.
    pub fn try_merge_axes(self, axis: isize) -> Result<ViewMutOf<'a, T, R::Lower>>
    where
        R: Shrink,
    {
        self.moved(MergeAxes(axis))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MergeAxes(isize);

impl<R: Shrink> AxisMove<R> for MergeAxes {
    type Rank = R::Lower;
    type Effect = Rearranges;
    const NAME: &'static str = "merge_axes";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let (given, rank) = (self.0, shape.len());
        let axis = shape::position(given, rank.saturating_sub(1)).ok_or_else(|| {
            error!(
                Axis,
                "merge_axes: rank {rank} has no two axes that would merge into axis {given}"
            )
        })?;
        let mut merged: AxisVec<usize> = shape.iter().copied().collect();
        merged[axis] *= merged.remove(axis + 1);
        Ok(IndexMap::Regrouped(merged))
    }
}
