//! The elements that reductions take, and the types that they accumulate in.

use core::{
    convert::identity as same,
    ops::{Add, Mul},
};

use num_traits::Float;

use crate::{Element, sealed::Seal};

/// Elements with a sum, a product and a mean: the primitive numbers, `f16`, `bf16` and the complex
/// numbers. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` have no sum, product or mean",
    note = "convert them to a built-in number with `.cast()` or `.map(..)`"
)]
pub trait Number: Element + Sync {
    /// The type of a mean: `f64` for the integers, as in NumPy, and `Self` for the rest.
    type Mean: Number;

    #[doc(hidden)]
    const SEAL: Seal;
    /// What sums and products accumulate in.
    #[doc(hidden)]
    type Wide: Element + Add<Output = Self::Wide> + Mul<Output = Self::Wide>;
    #[doc(hidden)]
    const ZERO: Self::Wide;
    #[doc(hidden)]
    const ONE: Self::Wide;
    #[doc(hidden)]
    const ROUNDS: bool;
    #[doc(hidden)]
    fn to_wide(self) -> Self::Wide;
    #[doc(hidden)]
    fn from_wide(wide: Self::Wide) -> Self;
    /// The element as a term of a mean.
    #[doc(hidden)]
    fn to_term(self) -> Term<Self>;
    #[doc(hidden)]
    fn per(total: Term<Self>, count: usize) -> Term<Self>;
}

/// What a mean of `T` accumulates in.
pub(super) type Term<T> = <<T as Number>::Mean as Number>::Wide;

/// Elements with a variance: every [`Number`] but the complex ones. The trait is sealed.
#[diagnostic::on_unimplemented(message = "elements of `{Self}` have no variance")]
pub trait Real: Number<Mean: Number<Wide: Float>> {}

impl<T: Number<Mean: Number<Wide: Float>>> Real for T {}

/// Elements with a least and a greatest: the real numbers and `bool`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` have no minimum or maximum",
    note = "convert them to a built-in real number with `.cast()` or `.map(..)`"
)]
pub trait Ordered: Element + Sync {
    #[doc(hidden)]
    const SEAL: Seal;
    /// What is compared.
    #[doc(hidden)]
    type Key: Element + PartialOrd;
    /// The least key and the greatest.
    #[doc(hidden)]
    const BOUNDS: [Self::Key; 2];
    #[doc(hidden)]
    fn to_key(self) -> Self::Key;
    #[doc(hidden)]
    fn from_key(key: Self::Key) -> Self;
}

macro_rules! number {
    ($T:ty: $Wide:ty, $Mean:ty, [$zero:expr, $one:expr], $rounds:literal, $widen:expr, $narrow:expr, $term:expr, $Count:ty) => {
        impl Number for $T {
            type Mean = $Mean;
            type Wide = $Wide;
            const SEAL: Seal = Seal;
            const ZERO: $Wide = $zero;
            const ONE: $Wide = $one;
            const ROUNDS: bool = $rounds;

            #[inline(always)]
            fn to_wide(self) -> $Wide {
                $widen(self)
            }
            #[inline(always)]
            fn from_wide(wide: $Wide) -> Self {
                $narrow(wide)
            }
            #[inline(always)]
            fn to_term(self) -> Term<Self> {
                $term(self)
            }
            #[inline(always)]
            fn per(total: Term<Self>, count: usize) -> Term<Self> {
                total / count as $Count
            }
        }
    };
}

macro_rules! ordered {
    ($T:ty: $Key:ty, $bounds:expr, $widen:expr, $narrow:expr) => {
        impl Ordered for $T {
            type Key = $Key;
            const SEAL: Seal = Seal;
            const BOUNDS: [$Key; 2] = $bounds;

            #[inline(always)]
            fn to_key(self) -> $Key {
                $widen(self)
            }
            #[inline(always)]
            fn from_key(key: $Key) -> Self {
                $narrow(key)
            }
        }
    };
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        number!($T: $T, f64, [0, 1], false, same, same, num_traits::AsPrimitive::<f64>::as_, f64);
        ordered!($T: $T, [<$T>::MIN, <$T>::MAX], same, same);
    )*};
}
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
ordered!(bool: bool, [false, true], same, same);

macro_rules! float {
    ($T:ty: $Wide:ty, $widen:expr, $narrow:expr) => {
        number!($T: $Wide, $T, [0.0, 1.0], true, $widen, $narrow, $widen, $Wide);
        ordered!($T: $Wide, [<$Wide>::NEG_INFINITY, <$Wide>::INFINITY], $widen, $narrow);
    };
}
float!(f32: f32, same, same);
float!(f64: f64, same, same);

#[cfg(feature = "half")]
mod halves {
    use half::{bf16, f16};

    use super::*;
    use crate::simd::convert::half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};

    float!(f16: f32, |x: f16| f16_to_f32(x.to_bits()), |x| f16::from_bits(f32_to_f16(x)));
    float!(bf16: f32, |x: bf16| bf16_to_f32(x.to_bits()), |x| bf16::from_bits(f32_to_bf16(x)));
}

#[cfg(feature = "num-complex")]
mod complex {
    use num_complex::Complex;

    use super::*;

    macro_rules! complex {
        ($($Part:ty),*) => {$(
            number!(Complex<$Part>: Self, Self, [Self::new(0.0, 0.0), Self::new(1.0, 0.0)], true, same, same, same, $Part);
        )*};
    }
    complex!(f32, f64);
}
