//! A closure applied to each element.

use crate::{
    Element,
    expr::{BinaryOp, Expr, Unary, UnaryOp},
    loops::{GoesOn, Operation, Pace},
    sealed::Sealed,
};

/// A closure as the function of a node.
#[derive(Clone, Copy)]
pub struct Closure<F>(pub(crate) F);

impl<F> core::fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("Closure")
    }
}

impl<F> Sealed for Closure<F> {}

impl<F: Copy> Operation for Closure<F> {
    const LABEL: &'static str = "closure";
    const COST: u8 = 4;
    const PACE: Pace = Pace::Unknown;

    #[inline(always)]
    fn identity(&self) -> Option<(core::any::TypeId, usize)> {
        None
    }
}

impl<T, U: Element, F: Fn(T) -> U + Copy> UnaryOp<T> for Closure<F> {
    type Output = U;
    type Ending = GoesOn;
    #[inline(always)]
    fn apply(&self, value: T) -> U {
        self.0(value)
    }
}

impl<L, R, U: Element, F: Fn(L, R) -> U + Copy> BinaryOp<L, R> for Closure<F> {
    type Output = U;
    const NAME: &'static str = "zip";
    #[inline(always)]
    fn apply(&self, left: L, right: R) -> U {
        self.0(left, right)
    }
}

/// Gives every expression [`map`](Self::map).
pub trait MapExt: Expr {
    /// Applies `function` to each element.
    ///
    /// It is inlined into the fused loop and vectorised with it. Beside a costly function such as `exp` it
    /// has a loop of its own, in case it does not vectorise. It sees only real elements, once
    /// for each element of the destination, in no fixed order. Pass a closure that owns data by
    /// reference, as in `.map(&closure)`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([-1.5f32, 2.5]);
    /// assert_eq!(t.map(|x| x > 0.0).to_tensor(), Tensor::from([false, true]));
    /// ```
    #[inline(always)]
    fn map<U: Element, F: Fn(Self::Elem) -> U + Copy>(
        self,
        function: F,
    ) -> Unary<Closure<F>, Self> {
        Unary::new(Closure(function), self)
    }
}

impl<E: Expr> MapExt for E {}
