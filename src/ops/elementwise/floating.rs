//! The elements that functions of real numbers take.

use crate::{
    ops::reduce::numbers::{Number, Ordered},
    simd::Math,
};

/// `f32`, `f64`, `f16` and `bf16`. The 16-bit types compute in `f32`, and round that result. The
/// trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` are not floating-point numbers",
    note = "convert integers with `.cast::<f32>()`",
    note = "complex numbers have `.norm()` and `.exp()`; apply other functions with a closure, as in `.map(|z| z.sqrt())`"
)]
pub trait Floating: Ordered<Key = <Self as Floating>::Computed> {
    /// `f32` or `f64`.
    #[doc(hidden)]
    type Computed: Math + Number + Floating;

    /// `x * factor + addend`, as the key that `from_key` turns into the correctly rounded result.
    #[doc(hidden)]
    #[inline(always)]
    fn fused_key(x: Self::Key, factor: Self::Key, addend: Self::Key) -> Self::Key {
        num_traits::Float::mul_add(x, factor, addend)
    }
}

impl Floating for f32 {
    type Computed = Self;
}

impl Floating for f64 {
    type Computed = Self;
}

#[cfg(feature = "half")]
macro_rules! halves {
    ($($T:ty),*) => {$(
        impl Floating for $T {
            type Computed = f32;

            #[inline(always)]
            fn fused_key(x: f32, factor: f32, addend: f32) -> f32 {
                crate::element::half::mul_add_to_odd_f32(x, factor, addend)
            }
        }
    )*};
}
#[cfg(feature = "half")]
halves!(half::f16, half::bf16);

/// [`function!`](super::define::function) for a function of one [`Exact`](crate::simd::math::Exact)
/// float, which is its form on a GPU too.
macro_rules! of_float {
    ($($Name:ident $method:literal $function:path $(, costing $cost:literal)?;)*) => {$(
        super::define::function!($Name $method $(costing $cost)? device crate::simd::math::traced!($function: a), [T: Floating] (x: T) -> T {
            T::from_key($function(x.to_key()))
        } super::floating::batches!($function););
    )*};
}
pub(super) use of_float;

/// The items of a `UnaryOp<T>` that is `$function` on `f16`s.
macro_rules! batches {
    ($function:path) => {
        const BATCHING: crate::loops::Batching = crate::loops::Batching::Faster.on::<T>();

        #[inline(always)]
        fn batch(
            &self,
            halves: crate::simd::Halves,
            values: crate::simd::Batch<T>,
        ) -> Option<crate::simd::Batch<T>> {
            crate::loops::in_f32(
                halves,
                values,
                (
                    #[inline(always)]
                    |x| $function(x),
                    <Self as crate::loops::Operation>::COST,
                ),
            )
        }
    };
}
pub(super) use batches;
