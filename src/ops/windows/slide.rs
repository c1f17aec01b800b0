//! Sliding windows as an axis move.

use core::marker::PhantomData;

use super::overlap_add::Overlaps;
use crate::{
    Result,
    expr::Expr,
    layout::{AddAxes, AnyRank, Axes, AxisList, HasAxes, IndexMap, Sliding, Window},
    ops::{Moved, moves::AxisMove},
};

type Windows<E, const K: usize> = Moved<E, Slide<<<E as Expr>::Rank as AddAxes<K>>::Extended, K>>;

/// Gives every expression [`windows`](Self::windows).
pub trait WindowsExt: Expr {
    /// Every position of a [`Window`] that slides along `axes`, without a copy.
    ///
    /// Those axes then count positions, and the window's own `K` axes follow all the others, as in
    /// NumPy's `sliding_window_view`. Any layout of patches as columns is a rearrangement of that.
    /// The way back is [`overlap_add`](super::OverlapAddExt::overlap_add), or the chain's
    /// [`gradient`](crate::ops::GradientExt::gradient).
    ///
    /// A computed operand is computed again for each window that holds an element.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let image = Tensor::from([[[1, 2, 3], [4, 5, 6]]]);
    /// let patches = image.windows(axes![1, 2], Window::new([2, 2]));
    /// assert_eq!(patches.shape(), [1, 1, 2, 2, 2]);
    /// let columns = patches.permute(perm![0, 3, 4, 1, 2]).reshape([4, 2]);
    /// assert_eq!(columns.to_tensor(), Tensor::from([[1, 2], [2, 3], [4, 5], [5, 6]]));
    /// assert_eq!(columns.gradient(1).to_tensor(), Tensor::from([[[1, 2, 1], [1, 2, 1]]]));
    /// ```
    #[inline(always)]
    fn windows<L: AxisList, const K: usize>(
        self,
        _axes: Axes<L, K>,
        window: Window<K>,
    ) -> Windows<Self, K>
    where
        Self::Rank: HasAxes<L> + AddAxes<K>,
    {
        Moved::new(self, Slide::new(Sliding { name: NAME, axes: Axes::<L, K>::AXES, window }))
    }

    /// [`windows`](Self::windows) for axes known at run time. All is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 2>::zeros([2, 5]);
    /// assert_eq!(t.try_windows([-1], Window::new([3]))?.shape(), [2, 3, 3]);
    /// assert!(t.try_windows([0], Window::new([3])).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_windows<const K: usize>(
        self,
        axes: [isize; K],
        window: Window<K>,
    ) -> Result<Windows<Self, K>>
    where
        Self::Rank: AddAxes<K>,
    {
        Moved::checked(self, Slide::new(Sliding { name: NAME, axes, window }))
    }
}

impl<E: Expr> WindowsExt for E {}

const NAME: &str = "windows";

/// The move to windows, with the rank `To`.
#[derive(Clone, Copy, Debug)]
pub struct Slide<To, const K: usize>(Sliding<K>, PhantomData<To>);

impl<To, const K: usize> Slide<To, K> {
    #[inline(always)]
    pub(super) fn new(sliding: Sliding<K>) -> Self {
        Self(sliding, PhantomData)
    }
}

impl<R: AnyRank, To: AnyRank, const K: usize> AxisMove<R> for Slide<To, K> {
    type Rank = To;
    type Effect = Overlaps;
    const NAME: &'static str = NAME;

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        self.0.remap(shape).map(IndexMap::Affine)
    }
}
