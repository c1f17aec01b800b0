//! Reversing one axis.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, HasAxis, IndexMap, Remap, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`flip`](Self::flip).
pub trait FlipExt: Expr {
    /// Reverses the order of the elements along axis `A`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.flip::<1>().to_tensor(), Tensor::from([[2, 1, 0], [5, 4, 3]]));
    /// ```
    #[inline(always)]
    fn flip<const A: isize>(self) -> Moved<Self, Flip>
    where
        Self::Rank: HasAxis<A>,
    {
        Moved::new(self, Flip(A))
    }

    /// [`flip`](Self::flip) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.try_flip(0)?.to_tensor(), Tensor::from([[3, 4, 5], [0, 1, 2]]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_flip(self, axis: isize) -> Result<Moved<Self, Flip>> {
        Moved::checked(self, Flip(axis))
    }
}

impl<E: Expr> FlipExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`FlipExt::flip`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_flip`](Self::try_flip) gives an error.
    #[track_caller]
    pub fn flip<const A: isize>(self) -> ViewMutOf<'a, T, R>
    where
        R: HasAxis<A>,
    {
        or_panic(self.try_flip(A))
    }

    /// [`FlipExt::try_flip`] as a view to write through.
    pub fn try_flip(self, axis: isize) -> Result<ViewMutOf<'a, T, R>> {
        self.moved(Flip(axis))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Flip(isize);

impl<R: AnyRank> AxisMove<R> for Flip {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "flip";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let axis = shape::resolve("flip", self.0, shape.len())?;
        let mut remap = Remap::identity(shape);
        remap.origin[axis] = shape[axis].saturating_sub(1);
        remap.walks[axis].step = -1;
        Ok(IndexMap::Affine(remap))
    }
}
