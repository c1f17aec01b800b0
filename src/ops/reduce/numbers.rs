//! The elements that reductions take, and the types that they accumulate in.

use core::{
    convert::identity as same,
    ops::{Add, Mul, Sub},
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
    type Wide: Element
        + Add<Output = Self::Wide>
        + Sub<Output = Self::Wide>
        + Mul<Output = Self::Wide>;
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

    /// The type of the real part.
    #[doc(hidden)]
    type RealPart: Element + Sync;
    #[doc(hidden)]
    fn real_part_of(wide: Self::Wide) -> Self::RealPart;
    #[doc(hidden)]
    fn size_squared(wide: Self::Wide) -> Self::Wide;
    #[doc(hidden)]
    #[inline(always)]
    fn conjugated(self) -> Self {
        self
    }
}

/// What a mean of `T` accumulates in.
pub(super) type Term<T> = <<T as Number>::Mean as Number>::Wide;

/// The variance of elements of `T`.
pub(super) type Spread<T> = <<T as Number>::Mean as Number>::RealPart;

/// Every [`Number`] but the complex ones. Its variance has the type of its mean. The trait is sealed.
#[diagnostic::on_unimplemented(message = "elements of `{Self}` are not real numbers")]
pub trait Real: Number<Mean: Number<Wide: Float, RealPart = <Self as Number>::Mean>> {}

impl<T: Number<Mean: Number<Wide: Float, RealPart = <T as Number>::Mean>>> Real for T {}

/// Elements with a least and a greatest: the real numbers and `bool`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` have no minimum or maximum",
    note = "complex numbers have no order, but their `.norm()`, `.re()` and `.im()` do",
    note = "convert a type of your own to a built-in real number with `.map(..)`"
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
    /// An unsigned number of the key's size and in its order. Zeros are equal, and NaN is greatest.
    #[doc(hidden)]
    fn ordinal_of(key: Self::Key) -> u128;
}

macro_rules! number {
    ($T:ty: $Wide:ty, $Mean:ty, [$zero:expr, $one:expr], $rounds:literal, $widen:expr, $narrow:expr, $term:expr, $Count:ty) => {
        number!($T: $Wide, $Mean, [$zero, $one], $rounds, $widen, $narrow, $term, $Count, {
            type RealPart = Self;

            #[inline(always)]
            fn real_part_of(wide: $Wide) -> Self {
                $narrow(wide)
            }
            #[inline(always)]
            fn size_squared(wide: $Wide) -> $Wide {
                Element::element_mul(wide, wide)
            }
        });
    };
    ($T:ty: $Wide:ty, $Mean:ty, [$zero:expr, $one:expr], $rounds:literal, $widen:expr, $narrow:expr, $term:expr, $Count:ty, { $($parts:tt)* }) => {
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
            $($parts)*
        }
    };
}

macro_rules! ordered {
    ($T:ty: $Key:ty, $bounds:expr, $widen:expr, $narrow:expr, $ordinal:expr) => {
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
            #[inline(always)]
            fn ordinal_of(key: $Key) -> u128 {
                $ordinal(key)
            }
        }
    };
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        number!($T: $T, f64, [0, 1], false, same, same, num_traits::AsPrimitive::<f64>::as_, f64);
        ordered!($T: $T, [<$T>::MIN, <$T>::MAX], same, same, |x: $T| x.abs_diff(<$T>::MIN) as u128);
    )*};
}
integers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
ordered!(bool: bool, [false, true], same, same, u128::from);

macro_rules! float {
    ($T:ty: $Wide:ty, $widen:expr, $narrow:expr) => {
        number!($T: $Wide, $T, [0.0, 1.0], true, $widen, $narrow, $widen, $Wide);
        ordered!($T: $Wide, [<$Wide>::NEG_INFINITY, <$Wide>::INFINITY], $widen, $narrow, |x: $Wide| {
            // Adding 0 makes a negative zero positive.
            let (bits, sign) = ((x + 0.0).to_bits(), (-0.0 as $Wide).to_bits());
            let ordinal = bits ^ ((bits / sign).wrapping_neg() | sign);
            u128::from(if x.is_nan() { !0 } else { ordinal })
        });
    };
}
float!(f32: f32, same, same);
float!(f64: f64, same, same);

#[cfg(feature = "half")]
mod halves {
    use half::{bf16, f16};

    use super::*;
    use crate::element::half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};

    float!(f16: f32, |x: f16| f16_to_f32(x.to_bits()), |x| f16::from_bits(f32_to_f16(x)));
    float!(bf16: f32, |x: bf16| bf16_to_f32(x.to_bits()), |x| bf16::from_bits(f32_to_bf16(x)));
}

#[cfg(feature = "num-complex")]
mod complex {
    use num_complex::Complex;

    use super::*;

    macro_rules! complex {
        ($($Part:ty),*) => {$(
            number!(Complex<$Part>: Self, Self, [Self::new(0.0, 0.0), Self::new(1.0, 0.0)], true, same, same, same, $Part, {
                type RealPart = $Part;

                #[inline(always)]
                fn real_part_of(wide: Self) -> $Part {
                    wide.re
                }
                #[inline(always)]
                fn size_squared(wide: Self) -> Self {
                    wide.norm_sqr().into()
                }
                #[inline(always)]
                fn conjugated(self) -> Self {
                    self.conj()
                }
            });
        )*};
    }
    complex!(f32, f64);
}
