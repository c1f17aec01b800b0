//! Nearest-neighbour upsampling: a new axis of repeats after each old one, merged into it.

use super::widths::{HasRank, check_len};
use crate::{
    Result,
    error::error,
    expr::Expr,
    layout::{AnyRank, AxisVec, Dyn, IndexMap, Rank, Remap, Walk, shape},
    ops::moves::{AxisMove, Moved, Rearranges, Repeats},
};

type Upsampled<E, F> = Moved<Moved<E, Spread<F>>, Close<F, <E as Expr>::Rank>>;

/// Gives every expression [`upsample`](Self::upsample).
pub trait UpsampleExt: Expr {
    /// Repeats each element along each axis by that axis's factor. It is an axis move, so
    /// [`gradient`](crate::ops::GradientExt::gradient) sums the repeats.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[1, 2]]);
    /// assert_eq!(t.upsample([2, 2]).to_tensor(), Tensor::from([[1, 1, 2, 2], [1, 1, 2, 2]]));
    /// ```
    #[inline]
    fn upsample<const N: usize>(self, factors: [usize; N]) -> Upsampled<Self, Rank<N>>
    where
        Self::Rank: HasRank<N>,
    {
        Moved::new(Moved::new(self, Spread(factors)), Close(factors, Self::Rank::default()))
    }

    /// [`upsample`](Self::upsample) for a number of axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([1, 2]);
    /// assert_eq!(t.try_upsample(&[3])?.to_tensor(), Tensor::from([1, 1, 1, 2, 2, 2]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_upsample(self, factors: &[usize]) -> Result<Upsampled<Self, Self::Rank>> {
        check_len("upsample", "factors", factors.len(), self.try_shape()?.as_ref())?;
        let factors = shape::from_slice::<Self::Rank>(factors)?;
        Moved::checked(Moved::new(self, Spread(factors)), Close(factors, Self::Rank::default()))
    }
}

impl<E: Expr> UpsampleExt for E {}

/// Adds an axis of repeats after each axis whose factor is not 1.
#[derive(Clone, Copy, Debug)]
pub struct Spread<F: AnyRank>(F::Shape);

impl<R: AnyRank, F: AnyRank> AxisMove<R> for Spread<F> {
    type Rank = Dyn;
    type Effect = Repeats;
    const NAME: &'static str = "upsample";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let factors = self.0.as_ref();
        check_len("upsample", "factors", factors.len(), shape)?;
        let mut remap = Remap::identity(shape);
        for (axis, &factor) in factors.iter().enumerate().rev().filter(|(_, factor)| **factor != 1)
        {
            shape::check_room("upsample", remap.walks.len())?;
            remap.walks.insert(axis + 1, Walk::in_place(factor));
        }
        shape::count(&remap.shape()).map_err(|_| {
            error!(
                Overflow,
                "upsample: factors {factors:?} overflow the element count of shape {shape:?}"
            )
        })?;
        Ok(IndexMap::Affine(remap))
    }
}

/// Merges the axes that [`Spread`] added into those before them, which gives rank `R` again.
#[derive(Clone, Copy, Debug)]
pub struct Close<F: AnyRank, R>(F::Shape, R);

impl<F: AnyRank, R: AnyRank> AxisMove<Dyn> for Close<F, R> {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "upsample";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let mut extents = shape.iter();
        let merge = |&factor| extents.by_ref().take(if factor == 1 { 1 } else { 2 }).product();
        Ok(IndexMap::Regrouped(self.0.as_ref().iter().map(merge).collect::<AxisVec<usize>>()))
    }
}
