//! What a device tensor can hold.

use cudarc::driver::{DeviceRepr, ValidAsZeroBits};

use crate::{Element, sealed::Seal};

/// A type that device tensors can hold: `bool`, an integer of up to 64 bits, `f32`, `f64`, and with
/// the feature `half`, `f16` and `bf16`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a device cannot compute with elements of `{Self}`",
    note = "it has `bool`, integers of up to 64 bits and floating-point numbers"
)]
pub trait CudaElement: Element + Default + Send + Sync + DeviceRepr + ValidAsZeroBits {
    #[doc(hidden)]
    const SEAL: Seal;
}

macro_rules! elements {
    ($($T:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl CudaElement for $T {
            const SEAL: Seal = Seal;
        }
    )*};
}

elements!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);
#[cfg(target_pointer_width = "64")]
elements!(isize, usize);
#[cfg(feature = "half")]
elements!(half::f16, half::bf16);
