//! Tensors that own their elements on a device.

use alloc::sync::Arc;
use core::{fmt, slice};

use cudarc::driver::{self, CudaSlice, CudaStream};

use super::{
    CudaValue, CudaViewMutOf, CudaViewOf,
    driver::{BindOnDrop, Doing},
    leaf::Leaf,
};
use crate::{
    Result, ToTensor,
    error::error,
    layout::{AnyRank, Dyn, Rank, shape},
    sealed::Seal,
    tensor::{TensorOf, ViewOf},
};

/// An owned, contiguous, row-major tensor on a device. Use it through [`CudaTensor`] or
/// [`DynCudaTensor`].
///
/// It belongs to a stream, on which it is written and at last freed.
pub struct CudaTensorOf<T, R: AnyRank> {
    place: Leaf<(), T, R>,
    /// Before the buffer, since fields are dropped in order.
    _context: BindOnDrop,
    buffer: CudaSlice<T>,
}

/// An owned device tensor of rank `N`. Its methods are on [`CudaTensorOf`].
pub type CudaTensor<T, const N: usize> = CudaTensorOf<T, Rank<N>>;

/// An owned device tensor of run-time rank. Its methods are on [`CudaTensorOf`].
pub type DynCudaTensor<T> = CudaTensorOf<T, Dyn>;

/// The methods that differ between the ranks only in how they take and give shapes.
macro_rules! by_rank {
    ([$($generics:tt)*] $R:ty, $Shape:ty, $($borrow:tt)?) => {
        impl<T: CudaValue, $($generics)*> CudaTensorOf<T, $R> {
            /// A tensor of zeros on `stream`, or an error if the device has no room for it.
            pub fn zeros(stream: &Arc<CudaStream>, shape: $Shape) -> Result<Self> {
                // SAFETY: the tensor is cleared, or dropped.
                let mut tensor = unsafe { Self::uninit(stream, &shape[..]) }?;
                stream.memset_zeros(&mut tensor.bytes()).doing("clear a tensor")?;
                Ok(tensor)
            }

            /// Takes `buffer`, in row-major order, without a copy. Its length must be the shape's
            /// element count, and its stream becomes the tensor's.
            pub fn from_buffer(shape: $Shape, buffer: CudaSlice<T>) -> Result<Self> {
                // First, since a buffer of the wrong length is freed here.
                let _context = BindOnDrop(Arc::clone(buffer.context()));
                Ok(Self { place: Leaf::row_major(&shape[..], buffer.len())?, _context, buffer })
            }

            /// Copies a host tensor or view to the device, on `stream`, and waits for that.
            pub fn upload<'a>(stream: &Arc<CudaStream>, source: impl Into<ViewOf<'a, T, $R>>) -> Result<Self> {
                Self::copy_of(stream, source.into())
            }

            /// The extent of each axis, outermost first.
            pub fn shape(&self) -> $Shape {
                $($borrow)? self.place.shape
            }
        }
    };
}
by_rank!([const N: usize] Rank<N>, [usize; N],);
by_rank!([] Dyn, &[usize], &);

impl<T: CudaValue, R: AnyRank> CudaTensorOf<T, R> {
    /// # Safety
    ///
    /// No element may be read before it is written.
    pub(super) unsafe fn uninit(stream: &Arc<CudaStream>, shape: &[usize]) -> Result<Self> {
        let len = shape::count(shape)?.max(1);
        // cudarc multiplies without a check.
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
        let bytes = bytes
            .ok_or_else(|| error!(Overflow, "the size in bytes of shape {shape:?} overflows"))?;
        let place = Leaf::row_major(shape, len)?;
        // SAFETY: the caller's contract.
        let buffer = unsafe { T::cuda_buffer(Seal, stream, len) }
            .doing(format_args!("allocate {bytes} bytes on the device for shape {shape:?}"))?;
        let mut tensor = Self { place, _context: BindOnDrop(Arc::clone(stream.context())), buffer };
        // The spare element of an empty tensor is never written, but `into_buffer` hands it out.
        if shape.contains(&0) {
            stream.memset_zeros(&mut tensor.bytes()).doing("clear a tensor")?;
        }
        Ok(tensor)
    }

    /// For cudarc's copies, which do not take every type of element.
    fn bytes(&mut self) -> driver::CudaViewMut<'_, u8> {
        // SAFETY: elements have no padding, and callers write only zeros or whole elements.
        unsafe { self.buffer.transmute_mut(self.buffer.num_bytes()) }.expect("it is that long")
    }

    fn copy_of(stream: &Arc<CudaStream>, source: ViewOf<'_, T, R>) -> Result<Self> {
        let Some(elements) = source.as_slice() else {
            return Self::copy_of(stream, source.try_to_tensor()?.view());
        };
        // SAFETY: the tensor is filled, or dropped.
        let mut tensor = unsafe { Self::uninit(stream, source.extents().as_ref()) }?;
        if !elements.is_empty() {
            // SAFETY: elements have no padding.
            let bytes =
                unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
            let copied = stream.memcpy_htod::<u8, _, _>(bytes, &mut tensor.bytes());
            // A copy from page-locked memory would go on after the borrow has ended.
            stream.synchronize().and(copied).doing("upload a tensor")?;
        }
        Ok(tensor)
    }

    /// Waits for the tensor's stream, and copies the elements to the host.
    pub fn download(&self) -> Result<TensorOf<T, R>> {
        let host = TensorOf::<T, Dyn>::try_full(self.place.shape.as_ref(), T::default())?;
        let mut elements = host.into_vec();
        if !elements.is_empty() {
            let len = self.buffer.num_bytes();
            // SAFETY: both sides have that many bytes, of elements without padding.
            let copied = unsafe {
                let from = self.buffer.transmute::<u8>(len).expect("it is that long");
                let to = slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), len);
                self.stream().memcpy_dtoh(&from, to)
            };
            self.stream().synchronize().and(copied).doing("download a tensor")?;
        }
        TensorOf::from_parts(self.place.shape.as_ref(), elements)
    }

    /// The stream on which assignments to the tensor run.
    pub fn stream(&self) -> &Arc<CudaStream> {
        self.buffer.stream()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.place.shape.as_ref().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.place.shape.as_ref().iter().product()
    }

    /// Whether some extent is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Borrows the whole tensor.
    pub fn view(&self) -> CudaViewOf<'_, T, R> {
        CudaViewOf(self.place.within(&self.buffer))
    }

    /// Borrows the whole tensor mutably.
    pub fn view_mut(&mut self) -> CudaViewMutOf<'_, T, R> {
        CudaViewMutOf { memory: &mut self.buffer, place: self.place }
    }

    /// The elements in row-major order, for cudarc's copies and for other kernels.
    pub fn buffer(&self) -> driver::CudaView<'_, T> {
        self.buffer.slice(..self.len())
    }

    /// The elements in row-major order, mutably.
    pub fn buffer_mut(&mut self) -> driver::CudaViewMut<'_, T> {
        let len = self.len();
        self.buffer.slice_mut(..len)
    }

    /// Gives up the buffer, without a copy. That of an empty tensor may have an element, since
    /// CUDA has no empty allocations.
    pub fn into_buffer(self) -> CudaSlice<T> {
        self.buffer
    }
}

impl<T, R: AnyRank> fmt::Debug for CudaTensorOf<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CudaTensorOf").field(&self.place).finish()
    }
}
