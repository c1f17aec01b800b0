//! The lesser and the greater of two elements.

use super::define::{binary_method, function};
use crate::{
    Element,
    expr::{Expr, Operand, Ternary, check_operand, ternary},
    simd::math::Form,
};

/// Gives expressions [`minimum`](Self::minimum), [`maximum`](Self::maximum) and
/// [`clamp`](Self::clamp). `min` and `max` are the [reductions](crate::ops::ReduceExt).
pub trait ExtremaExt: Expr {
    binary_method! {
        /// The lesser of each element and `other`'s: NaN if either is, and the first if they are equal.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let (a, b) = (Tensor::from([1, 5]), Tensor::from([3, 2]));
        /// assert_eq!(a.minimum(&b).to_tensor(), Tensor::from([1, 2]));
        /// ```
        minimum: Minimum if PartialOrd
    }

    binary_method! {
        /// The greater of each element and `other`'s: NaN if either is, and the first if they are equal.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-1.5f32, 2.0]);
        /// assert_eq!(t.maximum(0.0).to_tensor(), Tensor::from([0.0, 2.0]));
        /// ```
        maximum: Maximum if PartialOrd
    }

    /// `self.maximum(low).minimum(high)`. The bounds are expressions or scalars, so unlike Rust's
    /// `clamp` it does not panic on them: bounds that cross give `high`, and NaN gives NaN, as in
    /// NumPy's `clip`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([-5, 100, 300]);
    /// assert_eq!(t.clamp(0, 255).to_tensor(), Tensor::from([0, 100, 255]));
    /// ```
    #[inline(always)]
    fn clamp<L: Operand<Self::Elem, Self::Rank>, H: Operand<Self::Elem, Self::Rank>>(
        self,
        low: L,
        high: H,
    ) -> Ternary<Clamp, Self, L::Typed, H::Typed>
    where
        Self::Elem: PartialOrd,
    {
        check_operand!(L, Self::Elem, Self::Rank);
        check_operand!(H, Self::Elem, Self::Rank);
        ternary(Clamp, self, low.into_typed(), high.into_typed())
    }
}

impl<E: Expr> ExtremaExt for E {}

/// `second` if it is NaN or it `wins`. On its own, the last choice is one instruction.
#[inline(always)]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
fn second_if<T: PartialEq + Copy>(wins: impl Fn(&T, &T) -> bool, first: T, second: T) -> T {
    let first = if second != second { second } else { first };
    if wins(&second, &first) { second } else { first }
}

function! {
    Minimum "minimum" device Form::Text("return second_if(widen(b) < widen(a), a, b);"),
    [T: Element + PartialOrd] (a: T, b: T) -> T { second_if(T::lt, a, b) }
}

function! {
    Maximum "maximum" device Form::Text("return second_if(widen(b) > widen(a), a, b);"),
    [T: Element + PartialOrd] (a: T, b: T) -> T { second_if(T::gt, a, b) }
}

function! {
    Clamp "clamp"
    device Form::Text("a = second_if(widen(b) > widen(a), a, b); return second_if(widen(c) < widen(a), a, c);"),
    [T: Element + PartialOrd] (x: T, low: T, high: T) -> T { Minimum.apply(Maximum.apply(x, low), high) }
}
