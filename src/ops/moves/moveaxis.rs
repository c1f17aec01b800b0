//! Taking one axis to another place.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, HasAxis, IndexMap, Remap, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`moveaxis`](Self::moveaxis).
pub trait MoveAxisExt: Expr {
    /// Makes axis `FROM` axis `TO` of the result. The other axes keep their order.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.moveaxis::<0, -1>().shape(), [3, 4, 2]);
    /// ```
    #[inline(always)]
    fn moveaxis<const FROM: isize, const TO: isize>(self) -> Moved<Self, MoveAxis>
    where
        Self::Rank: HasAxis<FROM> + HasAxis<TO>,
    {
        Moved::new(self, MoveAxis(FROM, TO))
    }

    /// [`moveaxis`](Self::moveaxis) for axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_moveaxis(2, 0)?.shape(), [4, 2, 3]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_moveaxis(self, from: isize, to: isize) -> Result<Moved<Self, MoveAxis>> {
        Moved::checked(self, MoveAxis(from, to))
    }
}

impl<E: Expr> MoveAxisExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`MoveAxisExt::moveaxis`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_moveaxis`](Self::try_moveaxis) gives an error.
    #[track_caller]
    pub fn moveaxis<const FROM: isize, const TO: isize>(self) -> ViewMutOf<'a, T, R>
    where
        R: HasAxis<FROM> + HasAxis<TO>,
    {
        or_panic(self.try_moveaxis(FROM, TO))
    }

    /// [`MoveAxisExt::try_moveaxis`] as a view to write through.
    pub fn try_moveaxis(self, from: isize, to: isize) -> Result<ViewMutOf<'a, T, R>> {
        self.moved(MoveAxis(from, to))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MoveAxis(isize, isize);

impl<R: AnyRank> AxisMove<R> for MoveAxis {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "moveaxis";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let from = shape::resolve("moveaxis", self.0, shape.len())?;
        let to = shape::resolve("moveaxis", self.1, shape.len())?;
        let mut remap = Remap::identity(shape);
        let moving = remap.walks.remove(from);
        remap.walks.insert(to, moving);
        Ok(IndexMap::Affine(remap))
    }
}
