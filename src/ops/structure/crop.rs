//! Removing a border.

use super::widths::{HasRank, Widths};
use crate::{
    Result,
    error::{error, or_panic},
    expr::Expr,
    layout::{AnyRank, IndexMap, Rank, Remap},
    ops::moves::{AxisMove, Moved, Selects},
    tensor::ViewMutOf,
};

/// Gives every expression [`crop`](Self::crop).
pub trait CropExt: Expr {
    /// Removes elements from the start and the end of each axis, which undoes a
    /// [`pad`](crate::ops::PadExt::pad) of the same widths. It is an axis move, like a slice.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2, 3], [4, 5, 6, 7]]);
    /// assert_eq!(t.crop([(1, 0), (1, 1)]).to_tensor(), Tensor::from([[5, 6]]));
    /// ```
    #[inline]
    fn crop<const N: usize>(self, widths: [(usize, usize); N]) -> Moved<Self, Crop<Rank<N>>>
    where
        Self::Rank: HasRank<N>,
    {
        Moved::new(self, Crop(Widths::new(&widths)))
    }

    /// [`crop`](Self::crop) for a number of axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2]);
    /// assert_eq!(t.try_crop(&[(0, 1)])?.to_tensor(), Tensor::from([0, 1]));
    /// assert!(t.try_crop(&[(2, 2)]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_crop(self, widths: &[(usize, usize)]) -> Result<Moved<Self, Crop<Self::Rank>>> {
        Moved::checked(self, Crop(Widths::checked("crop", widths, self.try_shape()?.as_ref())?))
    }
}

impl<E: Expr> CropExt for E {}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    /// [`CropExt::crop`] as a view to write through. `crop` itself borrows a mutable view, and reads.
    ///
    /// # Panics
    ///
    /// Where [`try_crop_mut`](Self::try_crop_mut) gives an error.
    #[track_caller]
    pub fn crop_mut<const N: usize>(self, widths: [(usize, usize); N]) -> Self
    where
        R: HasRank<N>,
    {
        or_panic(self.try_crop_mut(&widths))
    }

    /// [`CropExt::try_crop`] as a view to write through.
    pub fn try_crop_mut(self, widths: &[(usize, usize)]) -> Result<Self> {
        let widths = Widths::<R>::checked("crop", widths, self.extents().as_ref())?;
        self.moved(Crop(widths))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Crop<W: AnyRank>(Widths<W>);

impl<R: AnyRank, W: AnyRank> AxisMove<R> for Crop<W> {
    type Rank = R;
    type Effect = Selects;
    const NAME: &'static str = "crop";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let [before, after] = self.0.for_shape("crop", shape)?;
        let mut remap = Remap::identity(shape);
        for (axis, walk) in remap.walks.iter_mut().enumerate() {
            let widths = (before[axis], after[axis]);
            walk.extent =
                shape[axis].checked_sub(widths.0.saturating_add(widths.1)).ok_or_else(|| {
                    error!(
                        Shape,
                        "crop: widths {widths:?} are more than axis {axis} of shape {shape:?} has"
                    )
                })?;
            remap.origin[axis] = widths.0;
        }
        Ok(IndexMap::Affine(remap))
    }
}
