//! Adding an axis of extent 1.

use super::{AxisMove, Moved, Rearranges};
use crate::{
    Result,
    error::{error, or_panic},
    expr::Expr,
    layout::{AnyRank, Grow, HasAxis, IndexMap, Remap, Walk, shape},
    tensor::ViewMutOf,
};

/// Gives every expression [`insert_axis`](Self::insert_axis).
pub trait InsertAxisExt: Expr {
    /// Adds an axis of extent 1, which is axis `A` of the result: NumPy's `expand_dims`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let v = Tensor::from([1, 2]);
    /// let outer = v.insert_axis::<-1>() * v.insert_axis::<0>();
    /// assert_eq!(outer.to_tensor(), Tensor::from([[1, 2], [2, 4]]));
    /// ```
    #[inline(always)]
    fn insert_axis<const A: isize>(self) -> Moved<Self, InsertAxis>
    where
        Self::Rank: Grow<Higher: HasAxis<A>>,
    {
        Moved::new(self, InsertAxis(A))
    }

    /// [`insert_axis`](Self::insert_axis) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_insert_axis(1)?.shape(), [2, 1, 3, 4]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_insert_axis(self, axis: isize) -> Result<Moved<Self, InsertAxis>>
    where
        Self::Rank: Grow,
    {
        Moved::checked(self, InsertAxis(axis))
    }
}

impl<E: Expr> InsertAxisExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`InsertAxisExt::insert_axis`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_insert_axis`](Self::try_insert_axis) gives an error.
    #[track_caller]
    pub fn insert_axis<const A: isize>(self) -> ViewMutOf<'a, T, R::Higher>
    where
        R: Grow<Higher: HasAxis<A>>,
    {
        or_panic(self.try_insert_axis(A))
    }

    /// [`InsertAxisExt::try_insert_axis`] as a view to write through.
    pub fn try_insert_axis(self, axis: isize) -> Result<ViewMutOf<'a, T, R::Higher>>
    where
        R: Grow,
    {
        self.moved(InsertAxis(axis))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InsertAxis(isize);

impl<R: Grow> AxisMove<R> for InsertAxis {
    type Rank = R::Higher;
    type Effect = Rearranges;
    const NAME: &'static str = "insert_axis";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let (given, rank) = (self.0, shape.len());
        shape::check_room("insert_axis", rank)?;
        let axis = shape::position(given, rank + 1).ok_or_else(|| {
            error!(
                Axis,
                "insert_axis: axis {given} is out of range when rank {rank} becomes {}",
                rank + 1
            )
        })?;
        let mut remap = Remap::identity(shape);
        remap.walks.insert(axis, Walk::in_place(1));
        Ok(IndexMap::Affine(remap))
    }
}
