//! The fused multiply-add, which no other operation is turned into.

use super::{define::function, floating::Floating};
use crate::{
    expr::{Expr, Operand, Ternary, check_operand, ternary},
    simd::math::Form,
};

/// Gives expressions [`mul_add`](Self::mul_add).
pub trait MulAddExt: Expr {
    /// `self * factor + addend` with one rounding, as `f32::mul_add`.
    ///
    /// The result is the same on every processor. It is slow on one with no such instruction, and
    /// without the feature `std`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0.1f64]);
    /// assert_eq!((&t * 10.0 - 1.0).to_tensor()[[0]], 0.0);
    /// assert_eq!(t.mul_add(10.0, -1.0).to_tensor()[[0]], f64::EPSILON / 4.0);
    /// ```
    #[inline(always)]
    fn mul_add<F: Operand<Self::Elem, Self::Rank>, A: Operand<Self::Elem, Self::Rank>>(
        self,
        factor: F,
        addend: A,
    ) -> Ternary<MulAdd, Self, F::Typed, A::Typed>
    where
        Self::Elem: Floating,
    {
        check_operand!(F, Self::Elem, Self::Rank);
        check_operand!(A, Self::Elem, Self::Rank);
        ternary(MulAdd, self, factor.into_typed(), addend.into_typed())
    }
}

impl<E: Expr> MulAddExt for E {}

function! {
    MulAdd "mul_add"
    // For 16 bits the product is exact. Two-sum finds what the addition lost, so that it can round to odd.
    device Form::Text(
        "if constexpr (Is<T>::half) {
            f64 product = (f64)widen(a) * (f64)widen(b), term = (f64)widen(c);
            f64 sum = product + term, kept = sum - product;
            f64 lost = (product - (sum - kept)) + (term - kept);
            bool inexact = fabs(lost) > 0, over = inexact && (lost < 0) != (sum < 0);
            return cast<T>(from_bits<f64>((to_bits(sum) - over) | inexact));
        } else if constexpr (Same<T, f32>::value) return fmaf(a, b, c);
        else return fma(a, b, c);"
    ),
    [T: Floating] (x: T, factor: T, addend: T) -> T {
        T::from_key(T::fused_key(x.to_key(), factor.to_key(), addend.to_key()))
    }
}
