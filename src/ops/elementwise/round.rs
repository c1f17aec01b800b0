//! Rounding to whole numbers.

use super::{
    define::unary_method,
    floating::{Floating, of_float},
};
use crate::{expr::Expr, simd::math};

/// Gives expressions [`round`](Self::round), [`round_ties_even`](Self::round_ties_even),
/// [`floor`](Self::floor) and [`ceil`](Self::ceil). They are exact, and keep the sign of a zero.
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

    unary_method! {
        /// The greatest whole number that is not above each element.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-2.5f32, 0.4, 2.0]);
        /// assert_eq!(t.floor().to_tensor(), Tensor::from([-3.0, 0.0, 2.0]));
        /// ```
        floor: Floor if Floating
    }

    unary_method! {
        /// The least whole number that is not below each element.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-2.5f32, 0.4, 2.0]);
        /// assert_eq!(t.ceil().to_tensor(), Tensor::from([-2.0, 1.0, 2.0]));
        /// ```
        ceil: Ceil if Floating
    }
}

impl<E: Expr> RoundExt for E {}

of_float! {
    Round "round" math::round;
    RoundTiesEven "round_ties_even" math::round_ties_even;
    Floor "floor" math::floor;
    Ceil "ceil" math::ceil;
}
