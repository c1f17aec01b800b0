//! Rounding to whole numbers.

use super::{
    define::unary_method,
    floating::{Floating, of_float},
};
use crate::{expr::Expr, simd::Math};

/// Gives expressions [`round`](Self::round) and [`round_ties_even`](Self::round_ties_even).
pub trait RoundExt: Expr {
    unary_method! {
        /// The nearest whole number, with halves going away from zero, as `f32::round`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-2.5f32, 0.4, 1.5]);
        /// assert_eq!(t.round().to_tensor(), Tensor::from([-3.0, 0.0, 2.0]));
        /// ```
        round: Round if Floating
    }

    unary_method! {
        /// The nearest whole number, with halves going to the even one, as NumPy's `round`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-2.5f32, 0.4, 1.5]);
        /// assert_eq!(t.round_ties_even().to_tensor(), Tensor::from([-2.0, 0.0, 2.0]));
        /// ```
        round_ties_even: RoundTiesEven if Floating
    }
}

impl<E: Expr> RoundExt for E {}

/// Unlike `Float::round`, this calls no library on any instruction set.
#[inline(always)]
fn nearest_away<F: Math>(x: F) -> F {
    let (even, one) = (x.abs().nearest_even(), F::one());
    let fell_half = x.abs() - even == (one + one).recip();
    (if fell_half { even + one } else { even }).copysign(x)
}

of_float! {
    Round "round" nearest_away;
    RoundTiesEven "round_ties_even" Math::nearest_even;
}
