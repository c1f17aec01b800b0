//! Taking a range of one axis, or ranges and indices of several.

use super::{AxisMove, Moved, Selection, Slice, selection::At, strategy::Selects};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, HasAxis, IndexMap, Remap, shape},
    tensor::{TensorOf, ViewMutOf},
};

/// Gives every expression [`slice`](Self::slice) and [`at`](Self::at).
pub trait SliceExt: Expr {
    /// Takes a range of axis `A`, or with a [`Slice`] every few indices of one, in either direction.
    ///
    /// Negative bounds count from the end, and a range that ends before it starts is empty. A bound
    /// beyond either end of the axis is an error, where NumPy would clamp it.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2, 3, 4, 5]);
    /// assert_eq!(t.slice::<0>(1..3).to_tensor(), Tensor::from([1, 2]));
    /// assert_eq!(t.slice::<0>(-2..).to_tensor(), Tensor::from([4, 5]));
    /// assert_eq!(t.slice::<0>(Slice::new(.., -2)).to_tensor(), Tensor::from([5, 3, 1]));
    /// ```
    #[inline(always)]
    fn slice<const A: isize>(self, range: impl Into<Slice>) -> Moved<Self, SliceAxis>
    where
        Self::Rank: HasAxis<A>,
    {
        Moved::new(self, SliceAxis(A, range.into()))
    }

    /// [`slice`](Self::slice) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.try_slice(-1, ..2)?.to_tensor(), Tensor::from([[0, 1], [3, 4]]));
    /// assert!(t.try_slice(-1, ..4).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_slice(self, axis: isize, range: impl Into<Slice>) -> Result<Moved<Self, SliceAxis>> {
        Moved::checked(self, SliceAxis(axis, range.into()))
    }

    /// Takes a range, a [`Slice`] or an index of each axis: NumPy's `x[1:-1, :, 2]`. An index drops
    /// its axis, and axes after the last item stay whole. Bounds are as for [`slice`](Self::slice).
    ///
    /// Clippy takes `1..-1` for an empty range, unless `clippy::reversed_empty_ranges` is allowed.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]);
    /// assert_eq!(t.at((1.., 1..-1)).to_tensor(), Tensor::from([[5, 6], [9, 10]]));
    /// assert_eq!(t.at((Slice::new(.., -2), 3)).to_tensor(), Tensor::from([11, 3]));
    /// assert_eq!(t.at(-1).to_tensor(), Tensor::from([8, 9, 10, 11]));
    /// ```
    #[inline(always)]
    fn at<S: Selection<Self::Rank>>(self, selection: S) -> Moved<Self, At<S::List, S::Rank>> {
        Moved::new(self, selection.into_move())
    }

    /// [`at`](Self::at), checked now. For a number of axes known at run time, give a borrowed list
    /// of [`Slice`]s.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([4, 5, 6]).into_dyn();
    /// let inner = vec![Slice::from(1..-1); t.rank()];
    /// assert_eq!(t.try_at(&inner)?.shape(), [2, 3, 4]);
    /// assert!(t.try_at((.., 5)).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    #[allow(clippy::type_complexity, reason = "an alias would hide the result from the docs")]
    fn try_at<S: Selection<Self::Rank>>(
        self,
        selection: S,
    ) -> Result<Moved<Self, At<S::List, S::Rank>>> {
        Moved::checked(self, selection.into_move())
    }
}

impl<E: Expr> SliceExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`SliceExt::slice`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_slice`](Self::try_slice) gives an error.
    #[track_caller]
    pub fn slice<const A: isize>(self, range: impl Into<Slice>) -> ViewMutOf<'a, T, R>
    where
        R: HasAxis<A>,
    {
        or_panic(self.try_slice(A, range))
    }

    /// [`SliceExt::try_slice`] as a view to write through.
    pub fn try_slice(self, axis: isize, range: impl Into<Slice>) -> Result<ViewMutOf<'a, T, R>> {
        self.moved(SliceAxis(axis, range.into()))
    }

    /// [`SliceExt::at`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_at`](Self::try_at) gives an error.
    #[track_caller]
    pub fn at<S: Selection<R>>(self, selection: S) -> ViewMutOf<'a, T, S::Rank> {
        or_panic(self.try_at(selection))
    }

    /// [`SliceExt::try_at`] as a view to write through.
    pub fn try_at<S: Selection<R>>(self, selection: S) -> Result<ViewMutOf<'a, T, S::Rank>> {
        self.moved(selection.into_move())
    }

    /// [`at`](Self::at), which only borrows this view.
    ///
    /// # Panics
    ///
    /// Where [`try_at_mut`](Self::try_at_mut) gives an error.
    #[track_caller]
    pub fn at_mut<S: Selection<R>>(&mut self, selection: S) -> ViewMutOf<'_, T, S::Rank> {
        self.view_mut().at(selection)
    }

    /// [`try_at`](Self::try_at), which only borrows this view.
    pub fn try_at_mut<S: Selection<R>>(
        &mut self,
        selection: S,
    ) -> Result<ViewMutOf<'_, T, S::Rank>> {
        self.view_mut().try_at(selection)
    }
}

impl<T, R: AnyRank> TensorOf<T, R> {
    /// [`SliceExt::at`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_at_mut`](Self::try_at_mut) gives an error.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut t = Tensor::zeros([2, 3]);
    /// t.at_mut((0, 1..)).assign(&Tensor::from([1, 2]));
    /// let mut column = t.at_mut((.., -1));
    /// column += 10;
    /// assert_eq!(t, Tensor::from([[0, 1, 12], [0, 0, 10]]));
    /// ```
    #[track_caller]
    pub fn at_mut<S: Selection<R>>(&mut self, selection: S) -> ViewMutOf<'_, T, S::Rank> {
        self.view_mut().at(selection)
    }

    /// [`at_mut`](Self::at_mut), with an error in place of the panic.
    pub fn try_at_mut<S: Selection<R>>(
        &mut self,
        selection: S,
    ) -> Result<ViewMutOf<'_, T, S::Rank>> {
        self.view_mut().try_at(selection)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SliceAxis(isize, Slice);

impl<R: AnyRank> AxisMove<R> for SliceAxis {
    type Rank = R;
    type Effect = Selects;
    const NAME: &'static str = "slice";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let Self(given, slice) = *self;
        let axis = shape::resolve("slice", given, shape.len())?;
        let mut remap = Remap::identity(shape);
        slice.narrow("slice", (given, axis), shape, &mut remap)?;
        Ok(IndexMap::Affine(remap))
    }
}
