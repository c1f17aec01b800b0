//! The operations that the functions are written in, and the steps that they share.

use core::{
    num::Wrapping,
    ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub},
};

use num_traits::Float;

use crate::Element;

/// To the nearest whole number, with ties to the even one or away from zero; or down.
pub enum Rounding {
    Even,
    Away,
    Down,
}

/// `f32` and `f64`.
pub trait Math: Element + Float + Exact<Mask = bool> {}

/// A float of 32 or 64 bits, with operations that have one right answer. The names differ from those
/// of [`Float`].
pub trait Exact:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// It has 32 bits.
    const SINGLE: bool;
    /// The bits after the point.
    const FRACTION: usize = if Self::SINGLE { 23 } else { 52 };
    /// The exponent field of 1.
    const BIAS: u64 = if Self::SINGLE { 127 } else { 1023 };
    /// From here to its double, the last place is 1: a sum rounds to an integer, and its low bits
    /// are that integer.
    const WHOLE: f64 = (1u64 << Self::FRACTION) as f64;

    /// An unsigned integer of its size, which wraps.
    type Bits: Copy
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + Mul<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    type Double: Exact<Mask = Self::Mask>;

    /// The nearest to `value`.
    fn of(value: f64) -> Self;
    /// The low bits of `value`.
    fn word(value: u64) -> Self::Bits;
    /// The 64 bits of `table` from bit `first` on, counted from the top of its first word.
    fn window(table: &'static [u64], first: Self::Bits) -> Self::Bits;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn double(self) -> Self::Double;
    fn narrowed(value: Self::Double) -> Self;
    fn below(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn size(self) -> Self;
    fn signed_as(self, other: Self) -> Self;
    fn root(self) -> Self;
    fn pick(mask: Self::Mask, then: Self, otherwise: Self) -> Self;
    /// Like `pick`, but it computes `then` only if that is chosen, and so does not vectorise.
    fn rarely(mask: Self::Mask, then: impl FnOnce() -> Self, otherwise: Self) -> Self;

    /// The same value as `by_steps`. Most vector instruction sets get it from one instruction.
    #[inline(always)]
    fn rounded(self, _how: Rounding, by_steps: impl FnOnce() -> Self) -> Self {
        by_steps()
    }

    /// NaN stays.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        Self::pick(limit.below(self), limit, self)
    }

    /// NaN stays.
    #[inline(always)]
    fn within(self, low: f64, high: f64) -> Self {
        Self::pick(self.below(Self::of(low)), Self::of(low), self).at_most(Self::of(high))
    }

    /// The first `digits` binary digits, so that products of such numbers can be exact.
    #[inline(always)]
    fn leading(self, digits: usize) -> Self {
        Self::with_bits(self.bits() & Self::word(u64::MAX << (Self::FRACTION + 1 - digits)))
    }

    /// The rounded sum, and what it lost. `self` must be a multiple of the last place of `other`, as
    /// it is if it is the larger.
    #[inline(always)]
    fn plus_exactly(self, other: Self) -> (Self, Self) {
        let sum = self + other;
        (sum, other - (sum - self))
    }

    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let (mut sum, mut k) = (Self::of(coefficients[N - 1]), N - 1);
        while k > 0 {
            k -= 1;
            sum = sum * self + Self::of(coefficients[k]);
        }
        sum
    }

    /// The polynomial for its precision.
    #[inline(always)]
    fn fitted<const S: usize, const D: usize>(self, single: [f64; S], double: [f64; D]) -> Self {
        if Self::SINGLE { self.polynomial(single) } else { self.polynomial(double) }
    }
}

macro_rules! floats {
    ($($F:ident: $Bits:ty),*) => {$(
        impl Math for $F {}

        #[allow(clippy::unnecessary_cast, reason = "only one of the types needs each")]
        impl Exact for $F {
            const SINGLE: bool = size_of::<$F>() == 4;
            type Bits = Wrapping<$Bits>;
            type Mask = bool;
            type Double = f64;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $F
            }
            #[inline(always)]
            fn word(value: u64) -> Self::Bits {
                Wrapping(value as $Bits)
            }
            #[inline(always)]
            fn window(table: &'static [u64], first: Self::Bits) -> Self::Bits {
                let (word, shift) = (first.0 as usize / 64, first.0 % 64);
                Self::word(table[word] << shift | table[word + 1] >> 1 >> (63 - shift))
            }
            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Wrapping(self.to_bits())
            }
            #[inline(always)]
            fn with_bits(bits: Self::Bits) -> Self {
                Self::from_bits(bits.0)
            }
            #[inline(always)]
            fn double(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn narrowed(value: f64) -> Self {
                value as $F
            }
            #[inline(always)]
            fn below(self, other: Self) -> bool {
                self < other
            }
            #[inline(always)]
            fn equals(self, other: Self) -> bool {
                self == other
            }
            #[inline(always)]
            fn size(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn signed_as(self, other: Self) -> Self {
                self.copysign(other)
            }
            #[inline(always)]
            fn root(self) -> Self {
                Float::sqrt(self)
            }
            #[cfg(feature = "std")]
            #[inline(always)]
            fn rounded(self, how: Rounding, _: impl FnOnce() -> Self) -> Self {
                match how {
                    Rounding::Even => self.round_ties_even(),
                    Rounding::Away => self.round(),
                    Rounding::Down => self.floor(),
                }
            }
            #[inline(always)]
            fn pick(mask: bool, then: Self, otherwise: Self) -> Self {
                if mask { then } else { otherwise }
            }
            #[inline(always)]
            fn rarely(mask: bool, then: impl FnOnce() -> Self, otherwise: Self) -> Self {
                if mask { then() } else { otherwise }
            }
        }
    )*};
}
floats!(f32: u32, f64: u64);
