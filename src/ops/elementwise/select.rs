//! Choosing elements by a mask.

use core::hint::select_unpredictable;

use super::define::function;
use crate::{
    Element,
    expr::{Expr, Operand, Ternary, check_operand, ternary},
    loops::Batching,
    simd::math::Form,
};

/// Gives masks [`select`](Self::select).
pub trait SelectExt: Expr<Elem = bool> {
    /// The element of `then` where the mask is true, and of `otherwise` where it is false: NumPy's
    /// `where`. Each is an expression or a scalar.
    ///
    /// Both are evaluated everywhere, so a mask does not guard an integer division by zero.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([-2.0f32, 3.0]);
    /// let leaky = t.greater(0.0).select(&t, &t * 0.25);
    /// assert_eq!(leaky.to_tensor(), Tensor::from([-0.5, 3.0]));
    /// assert_eq!(t.less(0.0).select(1u8, 0).to_tensor(), Tensor::from([1, 0]));
    /// ```
    #[inline(always)]
    fn select<T: Element, A: Operand<T, Self::Rank>, B: Operand<T, Self::Rank>>(
        self,
        then: A,
        otherwise: B,
    ) -> Ternary<Select, Self, A::Typed, B::Typed> {
        check_operand!(A, T, Self::Rank);
        check_operand!(B, T, Self::Rank);
        ternary(Select, self, then.into_typed(), otherwise.into_typed())
    }
}

impl<E: Expr<Elem = bool>> SelectExt for E {}

function! {
    Select "select" device Form::Text("return a ? b : c;"),
    [T: Element] (mask: bool, then: T, otherwise: T) -> T { select_unpredictable(mask, then, otherwise) }

    const BATCHING: Batching = Batching::Allowed.on::<T>();
}
