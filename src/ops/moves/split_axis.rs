//! Making two axes of one.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::{error, or_panic},
    expr::Expr,
    layout::{AnyRank, AxisVec, Grow, HasAxis, IndexMap, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`split_axis`](Self::split_axis).
pub trait SplitAxisExt: Expr {
    /// Replaces axis `A` with two whose `extents`, the outer one first, multiply to its own.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2, 3, 4, 5]);
    /// assert_eq!(t.split_axis::<0>([2, 3]).to_tensor(), Tensor::from([[0, 1, 2], [3, 4, 5]]));
    /// ```
    #[inline(always)]
    fn split_axis<const A: isize>(self, extents: [usize; 2]) -> Moved<Self, SplitAxis>
    where
        Self::Rank: HasAxis<A> + Grow,
    {
        Moved::new(self, SplitAxis(A, extents))
    }

    /// [`split_axis`](Self::split_axis) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_split_axis(-1, [2, 2])?.shape(), [2, 3, 2, 2]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_split_axis(self, axis: isize, extents: [usize; 2]) -> Result<Moved<Self, SplitAxis>>
    where
        Self::Rank: Grow,
    {
        Moved::checked(self, SplitAxis(axis, extents))
    }
}

impl<E: Expr> SplitAxisExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`SplitAxisExt::split_axis`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_split_axis`](Self::try_split_axis) gives an error.
    #[track_caller]
    pub fn split_axis<const A: isize>(self, extents: [usize; 2]) -> ViewMutOf<'a, T, R::Higher>
    where
        R: HasAxis<A> + Grow,
    {
        or_panic(self.try_split_axis(A, extents))
    }

    /// [`SplitAxisExt::try_split_axis`] as a view to write through.
    pub fn try_split_axis(
        self,
        axis: isize,
        extents: [usize; 2],
    ) -> Result<ViewMutOf<'a, T, R::Higher>>
    where
        R: Grow,
    {
        self.moved(SplitAxis(axis, extents))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SplitAxis(isize, [usize; 2]);

impl<R: Grow> AxisMove<R> for SplitAxis {
    type Rank = R::Higher;
    type Effect = Rearranges;
    const NAME: &'static str = "split_axis";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let Self(given, [outer, inner]) = *self;
        let axis = shape::resolve("split_axis", given, shape.len())?;
        shape::check_room("split_axis", shape.len())?;
        if outer.checked_mul(inner) != Some(shape[axis]) {
            return Err(error!(
                Shape,
                "split_axis: axis {given} of shape {shape:?} does not split into {outer} by {inner}"
            ));
        }
        let mut split: AxisVec<usize> = shape.iter().copied().collect();
        split[axis] = inner;
        split.insert(axis, outer);
        shape::count(&split)?;
        Ok(IndexMap::Regrouped(split))
    }
}
