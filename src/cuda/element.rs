//! What a device tensor can hold.

use alloc::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, DriverError, ValidAsZeroBits};

use crate::{Element, sealed::Seal};

/// A type that device tensors can hold: a [`CudaElement`], or with the feature `num-complex` a
/// `Complex<f32>` or `Complex<f64>`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a device cannot compute with elements of `{Self}`",
    note = "it has `bool`, integers of up to 64 bits, and real and complex floating-point numbers"
)]
pub trait CudaValue: Element + Default + Send + Sync {
    /// # Safety
    ///
    /// No element may be read before it is written.
    #[doc(hidden)]
    unsafe fn cuda_buffer(_: Seal, _: &Arc<CudaStream>, len: usize) -> Allocated<Self>;
}

type Allocated<T> = Result<CudaSlice<T>, DriverError>;

/// A [`CudaValue`] that cudarc's own calls take too: `bool`, an integer of up to 64 bits, `f32`, `f64`,
/// and with the feature `half`, `f16` and `bf16`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` are not `bool`, integers of up to 64 bits or real floating-point numbers",
    note = "for complex elements, import `axisfuse::cuda::complex::CudaComplexExpr`"
)]
pub trait CudaElement: CudaValue + DeviceRepr + ValidAsZeroBits {}

macro_rules! elements {
    ($($T:ty),*) => {
        values!(|stream, len| stream.alloc(len), $($T),*);
        $(#[diagnostic::do_not_recommend] impl CudaElement for $T {})*
    };
}

macro_rules! values {
    (|$stream:ident, $len:ident| $buffer:expr, $($T:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl CudaValue for $T {
            unsafe fn cuda_buffer(_: Seal, $stream: &Arc<CudaStream>, $len: usize) -> Allocated<Self> {
                // SAFETY: the caller's contract. The buffer has room for `len` elements, and one owner.
                unsafe { $buffer }
            }
        }
    )*};
}

elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
#[cfg(target_pointer_width = "64")]
elements!(isize, usize);
#[cfg(feature = "half")]
elements!(half::f16, half::bf16);
#[cfg(feature = "num-complex")]
values!(
    |stream, len| Ok(
        stream.upgrade_device_ptr(stream.alloc::<u8>(len * size_of::<Self>())?.leak(), len)
    ),
    num_complex::Complex<f32>,
    num_complex::Complex<f64>
);
