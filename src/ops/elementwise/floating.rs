//! The elements that functions of real numbers take.

use crate::{ops::reduction::Ordered, simd::Math};

/// `f32`, `f64`, `f16` and `bf16`. The 16-bit types compute in `f32`, and round that result. The
/// trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` are not floating-point numbers",
    note = "convert them with `.cast::<f32>()`"
)]
pub trait Floating: Ordered<Key: Math> {}

impl Floating for f32 {}
impl Floating for f64 {}
#[cfg(feature = "half")]
impl Floating for half::f16 {}
#[cfg(feature = "half")]
impl Floating for half::bf16 {}

/// [`function!`](super::define::function) for a function of one `f32` or `f64`.
macro_rules! of_float {
    ($($Name:ident $method:literal $function:path;)*) => {$(
        super::define::function!($Name $method [T: Floating] (x: T) -> T {
            T::from_key($function(x.to_key()))
        });
    )*};
}
pub(super) use of_float;
