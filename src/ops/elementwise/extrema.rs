//! The lesser and the greater of two elements.

use core::hint::select_unpredictable;

use super::define::{binary_method, function};
use crate::{
    Element,
    expr::{Both, Expr, Operand, Ternary, check_operand, ternary},
    loops::{Batching, batch_of, widened},
    simd::{Batch, Halves, math::Form},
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

/// [`second_if`] for batches of `f16`s. They keep their own bits, which a signalling NaN would not as an `f32`.
#[inline(always)]
fn seconds_if<T: Element>(
    wins: impl Fn(&f32, &f32) -> bool,
    halves: Halves,
    first: Batch<T>,
    second: Batch<T>,
) -> Option<Batch<T>> {
    let (a, b) = (widened(halves, first)?, widened(halves, second)?);
    Some(batch_of(
        #[inline(always)]
        |k| select_unpredictable(b[k].is_nan() | wins(&b[k], &a[k]), second[k], first[k]),
    ))
}

function! {
    Minimum "minimum" device Form::Text("return second_if(widen(b) < widen(a), a, b);"),
    [T: Element + PartialOrd] (a: T, b: T) -> T { second_if(T::lt, a, b) }

    const BATCHING: Batching = Batching::Allowed.on::<T>();

    #[inline(always)]
    fn batch(&self, halves: Halves, a: Batch<T>, b: Batch<T>) -> Option<Batch<T>> {
        seconds_if(f32::lt, halves, a, b)
    }
}

function! {
    Maximum "maximum" device Form::Text("return second_if(widen(b) > widen(a), a, b);"),
    [T: Element + PartialOrd] (a: T, b: T) -> T { second_if(T::gt, a, b) }

    const BATCHING: Batching = Batching::Allowed.on::<T>();

    #[inline(always)]
    fn batch(&self, halves: Halves, a: Batch<T>, b: Batch<T>) -> Option<Batch<T>> {
        seconds_if(f32::gt, halves, a, b)
    }
}

function! {
    Clamp "clamp"
    device Form::Text("a = second_if(widen(b) > widen(a), a, b); return second_if(widen(c) < widen(a), a, c);"),
    [T: Element + PartialOrd] (x: T, low: T, high: T) -> T { Minimum.apply(Maximum.apply(x, low), high) }

    const BATCHING: Batching = Batching::Allowed.on::<T>();

    #[inline(always)]
    fn batch(&self, halves: Halves, both: Batch<Both<T, T>>, high: Batch<T>) -> Option<Batch<T>> {
        let (x, low) = (batch_of(|k| both[k].0), batch_of(|k| both[k].1));
        Minimum.batch(halves, Maximum.batch(halves, x, low)?, high)
    }
}
