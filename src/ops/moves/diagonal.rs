//! Walking two axes together.

use super::{AxisMove, Moved, strategy::Selects};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, AxisSet, DistinctAxes, HasAxis, IndexMap, Remap, Shrink, Walk},
    tensor::ViewMutOf,
};

/// Gives every expression [`diagonal`](Self::diagonal).
pub trait DiagonalExt: Expr {
    /// Takes the elements whose indices on axes `A1` and `A2` are equal.
    ///
    /// As in NumPy, both axes are removed, and the diagonal, as long as the shorter of them, becomes
    /// the last axis. Slice an axis first for a diagonal above or below the main one.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.diagonal::<0, 1>().to_tensor(), Tensor::from([0, 4]));
    /// assert_eq!(t.slice::<1>(1..).diagonal::<0, 1>().to_tensor(), Tensor::from([1, 5]));
    /// ```
    #[inline(always)]
    fn diagonal<const A1: isize, const A2: isize>(self) -> Moved<Self, Diagonal>
    where
        Self::Rank: HasAxis<A1> + HasAxis<A2> + DistinctAxes<A1, A2> + Shrink,
    {
        Moved::new(self, Diagonal([A1, A2]))
    }

    /// [`diagonal`](Self::diagonal) for axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_diagonal(0, 1)?.shape(), [4, 2]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_diagonal(self, first: isize, second: isize) -> Result<Moved<Self, Diagonal>>
    where
        Self::Rank: Shrink,
    {
        Moved::checked(self, Diagonal([first, second]))
    }
}

impl<E: Expr> DiagonalExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`DiagonalExt::diagonal`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_diagonal`](Self::try_diagonal) gives an error.
    #[track_caller]
    pub fn diagonal<const A1: isize, const A2: isize>(self) -> ViewMutOf<'a, T, R::Lower>
    where
        R: HasAxis<A1> + HasAxis<A2> + DistinctAxes<A1, A2> + Shrink,
    {
        or_panic(self.try_diagonal(A1, A2))
    }

    /// [`DiagonalExt::try_diagonal`] as a view to write through.
    pub fn try_diagonal(self, first: isize, second: isize) -> Result<ViewMutOf<'a, T, R::Lower>>
    where
        R: Shrink,
    {
        self.moved(Diagonal([first, second]))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Diagonal([isize; 2]);

impl<R: Shrink> AxisMove<R> for Diagonal {
    type Rank = R::Lower;
    type Effect = Selects;
    const NAME: &'static str = "diagonal";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let axes = AxisSet::new("diagonal", &self.0, shape.len())?;
        let extent = axes.iter().map(|axis| shape[axis]).fold(usize::MAX, usize::min);
        let others = (0..shape.len()).filter(|&axis| !axes.contains(axis));
        let mut remap = Remap::reordering(shape, others);
        remap.walks.push(Walk { extent, axes, step: 1 });
        Ok(IndexMap::Affine(remap))
    }
}
