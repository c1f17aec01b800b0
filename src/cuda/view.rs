//! Borrowed elements on a device.

use alloc::sync::Arc;
use core::fmt;

use cudarc::driver::CudaStream;

use super::{
    CudaBuffer, CudaBufferMut, CudaValue,
    buffer::MemoryMut,
    leaf::{Leaf, Stored},
};
use crate::{
    Result,
    layout::{AnyRank, Dyn, Rank, strides},
};

/// Borrowed device elements with any strides. Use it through [`CudaView`] or [`DynCudaView`].
#[derive(Clone, Copy, Debug)]
pub struct CudaViewOf<'a, T, R: AnyRank>(pub(super) Stored<'a, T, R>);

/// Mutably borrowed device elements, with any strides that do not overlap. Use it through
/// [`CudaViewMut`] or [`DynCudaViewMut`].
///
/// As on the host, its axis moves consume it and give another mutable view.
pub struct CudaViewMutOf<'a, T, R: AnyRank> {
    pub(super) memory: &'a mut dyn MemoryMut,
    /// No two indices share an element.
    pub(super) place: Leaf<(), T, R>,
}

/// Borrowed device elements of rank `N`. Its methods are on [`CudaViewOf`].
pub type CudaView<'a, T, const N: usize> = CudaViewOf<'a, T, Rank<N>>;

/// Borrowed device elements of run-time rank. Its methods are on [`CudaViewOf`].
pub type DynCudaView<'a, T> = CudaViewOf<'a, T, Dyn>;

/// Mutably borrowed device elements of rank `N`. Its methods are on [`CudaViewMutOf`].
pub type CudaViewMut<'a, T, const N: usize> = CudaViewMutOf<'a, T, Rank<N>>;

/// Mutably borrowed device elements of run-time rank. Its methods are on [`CudaViewMutOf`].
pub type DynCudaViewMut<'a, T> = CudaViewMutOf<'a, T, Dyn>;

/// The methods that differ between the ranks only in how they take and give shapes.
macro_rules! by_rank {
    ([$($generics:tt)*] $R:ty, $Shape:ty, $Strides:ty, $($borrow:tt)?) => {
        impl<'a, T: CudaValue, $($generics)*> CudaViewOf<'a, T, $R> {
            /// Views `buffer` in row-major order. Its length must be the shape's element count.
            pub fn from_buffer(shape: $Shape, buffer: &'a impl CudaBuffer<T>) -> Result<Self> {
                Ok(Self(Leaf::row_major(&shape[..], buffer.len())?.within(buffer)))
            }

            /// Views `buffer` as [`View::with_strides`](crate::ViewOf::with_strides) does a slice.
            pub fn with_strides(shape: $Shape, strides: $Strides, offset: usize, buffer: &'a impl CudaBuffer<T>) -> Result<Self> {
                Ok(Self(Leaf::new(&shape[..], &strides[..], offset, buffer.len())?.within(buffer)))
            }

            by_rank!(@layout 0, $Shape, $Strides, $($borrow)?);
        }

        impl<'a, T: CudaValue, $($generics)*> CudaViewMutOf<'a, T, $R> {
            /// Views `buffer` in row-major order. Its length must be the shape's element count.
            pub fn from_buffer(shape: $Shape, buffer: &'a mut impl CudaBufferMut<T>) -> Result<Self> {
                Ok(Self { place: Leaf::row_major(&shape[..], buffer.len())?, memory: buffer })
            }

            /// Views `buffer` as [`ViewMut::with_strides`](crate::ViewMutOf::with_strides) does a slice.
            pub fn with_strides(shape: $Shape, strides: $Strides, offset: usize, buffer: &'a mut impl CudaBufferMut<T>) -> Result<Self> {
                let place = Leaf::new(&shape[..], &strides[..], offset, buffer.len())?;
                strides::check_disjoint(&shape[..], &strides[..])?;
                Ok(Self { place, memory: buffer })
            }

            by_rank!(@layout place, $Shape, $Strides, $($borrow)?);
        }
    };
    (@layout $place:tt, $Shape:ty, $Strides:ty, $($borrow:tt)?) => {
        /// The extent of each axis, outermost first.
        pub fn shape(&self) -> $Shape {
            $($borrow)? self.$place.shape
        }

        /// The stride of each axis, in elements.
        pub fn strides(&self) -> $Strides {
            $($borrow)? self.$place.strides
        }
    };
}
by_rank!([const N: usize] Rank<N>, [usize; N], [isize; N],);
by_rank!([] Dyn, &[usize], &[isize], &);

impl<'a, T: CudaValue, R: AnyRank> CudaViewOf<'a, T, R> {
    /// The stream of the buffer.
    pub fn stream(&self) -> &'a Arc<CudaStream> {
        self.0.memory.stream()
    }
}

impl<'a, T: CudaValue, R: AnyRank> CudaViewMutOf<'a, T, R> {
    /// The stream of the buffer, on which assignments run.
    pub fn stream(&self) -> &Arc<CudaStream> {
        self.memory.stream()
    }

    /// Borrows the same elements for reading.
    pub fn view(&self) -> CudaViewOf<'_, T, R> {
        CudaViewOf(self.place.within(self.memory))
    }

    /// Borrows the same elements for a shorter time.
    pub fn view_mut(&mut self) -> CudaViewMutOf<'_, T, R> {
        CudaViewMutOf { memory: self.memory, place: self.place }
    }

    /// Gives up the right to write, and keeps the whole lifetime.
    pub fn into_view(self) -> CudaViewOf<'a, T, R> {
        CudaViewOf(self.place.within(self.memory))
    }
}

impl<T, R: AnyRank> fmt::Debug for CudaViewMutOf<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CudaViewMutOf").field(&self.place).finish()
    }
}
