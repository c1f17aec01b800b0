//! Removing an axis of extent 1.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::{error, or_panic},
    expr::Expr,
    layout::{AnyRank, HasAxis, IndexMap, Remap, Shrink, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`squeeze`](Self::squeeze).
pub trait SqueezeExt: Expr {
    /// Removes axis `A`, which must have extent 1.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 1, 4]);
    /// assert_eq!(t.squeeze::<1>().shape(), [2, 4]);
    /// ```
    #[inline(always)]
    fn squeeze<const A: isize>(self) -> Moved<Self, Squeeze>
    where
        Self::Rank: HasAxis<A> + Shrink,
    {
        Moved::new(self, Squeeze(A))
    }

    /// [`squeeze`](Self::squeeze) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 1, 4]);
    /// assert_eq!(t.try_squeeze(-2)?.shape(), [2, 4]);
    /// assert!(t.try_squeeze(0).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_squeeze(self, axis: isize) -> Result<Moved<Self, Squeeze>>
    where
        Self::Rank: Shrink,
    {
        Moved::checked(self, Squeeze(axis))
    }
}

impl<E: Expr> SqueezeExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`SqueezeExt::squeeze`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_squeeze`](Self::try_squeeze) gives an error.
    #[track_caller]
    pub fn squeeze<const A: isize>(self) -> ViewMutOf<'a, T, R::Lower>
    where
        R: HasAxis<A> + Shrink,
    {
        or_panic(self.try_squeeze(A))
    }

    /// [`SqueezeExt::try_squeeze`] as a view to write through.
    pub fn try_squeeze(self, axis: isize) -> Result<ViewMutOf<'a, T, R::Lower>>
    where
        R: Shrink,
    {
        self.moved(Squeeze(axis))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Squeeze(isize);

impl<R: Shrink> AxisMove<R> for Squeeze {
    type Rank = R::Lower;
    type Effect = Rearranges;
    const NAME: &'static str = "squeeze";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let axis = shape::resolve("squeeze", self.0, shape.len())?;
        if shape[axis] != 1 {
            return Err(error!(
                Shape,
                "squeeze: axis {} of shape {shape:?} does not have extent 1", self.0
            ));
        }
        let mut remap = Remap::identity(shape);
        remap.walks.remove(axis);
        Ok(IndexMap::Affine(remap))
    }
}
