//! Square roots and powers.

use core::any::TypeId;

use num_traits::Float;

use super::{
    define::{binary_method, function, unary_method},
    floating::{Floating, of_float},
};
use crate::{
    expr::{Expr, Unary, UnaryOp},
    loops::{GoesOn, Operation, Pace},
    sealed::Sealed,
    simd::math::{self, Exact, Form},
};

/// Gives expressions [`sqrt`](Self::sqrt), [`powi`](Self::powi) and [`powf`](Self::powf).
pub trait PowerExt: Expr {
    unary_method! {
        /// The square root of each element, correctly rounded. It is NaN below zero.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([9.0f32, 0.25]);
        /// assert_eq!(t.sqrt().to_tensor(), Tensor::from([3.0, 0.5]));
        /// ```
        sqrt: Sqrt if Floating
    }

    /// Each element to the power `exponent`, by repeated squaring, as `f32::powi`. A negative
    /// exponent takes the reciprocal last. Exponents from -15 to 15 are vectorised.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([2.0f32, -0.5]);
    /// assert_eq!(t.powi(-3).to_tensor(), Tensor::from([0.125, -8.0]));
    /// ```
    #[inline(always)]
    fn powi(self, exponent: i32) -> Unary<Powi, Self>
    where
        Self::Elem: Floating,
    {
        Unary::new(Powi(exponent), self)
    }

    binary_method! {
        /// Each element to the power `other`, an expression or a scalar, within 1 unit in the last
        /// place. It is vectorised, and gives the same bits on every processor.
        ///
        /// The special cases are those of `f32::powf`: a negative number to a power that is not
        /// whole is NaN, and anything to the power 0 is 1.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([4.0f32, -3.0]);
        /// assert_eq!(t.powf(2.0).to_tensor(), Tensor::from([16.0, 9.0]));
        /// assert_eq!(t.powf(&Tensor::from([-0.5, 3.0])).to_tensor(), Tensor::from([0.5, -27.0]));
        /// ```
        powf: Powf if Floating
    }
}

impl<E: Expr> PowerExt for E {}

of_float!(Sqrt "sqrt" Exact::root, costing 8;);

function!(Powf "powf" costing 64 device math::traced!(math::powf: a, b), [T: Floating] (x: T, y: T) -> T {
    T::from_key(math::powf(x.to_key(), y.to_key()))
});

/// The function of `powi`.
#[derive(Clone, Copy, Debug)]
pub struct Powi(i32);

impl Sealed for Powi {}

impl Operation for Powi {
    const LABEL: &'static str = "powi";
    const COST: u8 = 6;
    const PACE: Pace = Pace::Halting;
    const DEVICE: Form = Form::Text(
        "decltype(widen(a)) base = widen(a), result = 1;
        for (u32 n = (i32)b < 0 ? 0 - (u32)b : (u32)b; n != 0; n >>= 1, base *= base) if (n & 1) result *= base;
        return (i32)b < 0 ? 1 / result : result;",
    );

    #[inline(always)]
    fn identity(&self) -> Option<(TypeId, usize)> {
        Some((TypeId::of::<Self>(), self.0 as usize))
    }
}

/// `base` to the power `exponent`, which has at most `bits` bits.
#[inline(always)]
fn power<F: Float>(mut base: F, exponent: u32, bits: u32) -> F {
    let mut result = F::one();
    for bit in 0..bits {
        result = result * if exponent >> bit & 1 == 1 { base } else { F::one() };
        // A square that is not needed could be subnormal, which is slow.
        base = base * if exponent >> bit > 1 { base } else { F::one() };
    }
    result
}

impl<T: Floating> UnaryOp<T> for Powi {
    type Output = T;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T) -> T {
        let (base, exponent) = (value.to_key(), self.0.unsigned_abs());
        // The compiler makes a loop for each outcome of the first test, and may leave later ones inside.
        if self.0 == 2 {
            return T::from_key(base * base);
        }
        // A loop of fixed length unrolls, which leaves the fused loop innermost and so vectorised.
        let result = match exponent {
            ..16 => power(base, exponent, 4),
            _ => power(base, exponent, exponent.ilog2() + 1),
        };
        T::from_key(if self.0 < 0 { result.recip() } else { result })
    }
}
