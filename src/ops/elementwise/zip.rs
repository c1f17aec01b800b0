//! A closure applied to the elements of two or three operands.

use core::fmt;

use crate::{
    Element,
    expr::{Binary, BinaryOp, Both, Expr, Operand, Ternary, Threefold, check_operand, ternary},
    loops::{Operation, Pace},
    ops::Closure,
    sealed::Sealed,
};

/// Gives every expression [`zip`](Self::zip) and [`zip3`](Self::zip3).
pub trait ZipExt: Expr {
    /// Applies `function` to each pair of elements. The operands have one rank and broadcast their
    /// extent-1 axes, but their element types may differ.
    ///
    /// The closure is treated as that of [`map`](crate::ops::MapExt::map) is.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (values, shifts) = (Tensor::from([1u32, 3]), Tensor::from([4u8, 1]));
    /// assert_eq!(values.zip(&shifts, |v, s| v << s).to_tensor(), Tensor::from([16, 6]));
    /// ```
    #[inline(always)]
    fn zip<B, U: Element, O: Operand<B, Self::Rank>, F: Fn(Self::Elem, B) -> U + Copy>(
        self,
        other: O,
        function: F,
    ) -> Binary<Closure<F>, Self, O::Typed> {
        check_operand!(O, B, Self::Rank);
        Binary::new(Closure(function), self, other.into_typed())
    }

    /// [`zip`](Self::zip) for three operands.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (from, to) = (Tensor::from([0.0f32, 10.0]), Tensor::from([4.0f32, 20.0]));
    /// let quarters = Tensor::from([1u8, 2]);
    /// let blend = from.zip3(&to, &quarters, |a, b, q| a + (b - a) * f32::from(q) / 4.0);
    /// assert_eq!(blend.to_tensor(), Tensor::from([1.0, 15.0]));
    /// ```
    #[inline(always)]
    fn zip3<B, C, U: Element, O: Operand<B, Self::Rank>, P: Operand<C, Self::Rank>, F>(
        self,
        second: O,
        third: P,
        function: F,
    ) -> Ternary<Closure3<F>, Self, O::Typed, P::Typed>
    where
        F: Fn(Self::Elem, B, C) -> U + Copy,
    {
        check_operand!(O, B, Self::Rank);
        check_operand!(P, C, Self::Rank);
        ternary(Closure3(function), self, second.into_typed(), third.into_typed())
    }
}

impl<E: Expr> ZipExt for E {}

/// A closure of three elements as the function of a node.
#[derive(Clone, Copy)]
pub struct Closure3<F>(F);

impl<F> fmt::Debug for Closure3<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Closure3")
    }
}

impl<F> Sealed for Closure3<F> {}

impl<F: Copy> Operation for Closure3<F> {
    const LABEL: &'static str = "closure";
    const COST: u8 = 4;
    const PACE: Pace = Pace::Unknown;

    #[inline(always)]
    fn identity(&self) -> Option<(core::any::TypeId, usize)> {
        None
    }
}

impl<F: Copy> Threefold for Closure3<F> {
    const CALLED: &'static str = "zip3";
}

impl<A, B, C, U: Element, F: Fn(A, B, C) -> U + Copy> BinaryOp<Both<A, B>, C> for Closure3<F> {
    type Output = U;
    const NAME: &'static str = Self::CALLED;
    #[inline(always)]
    fn apply(&self, Both(first, second): Both<A, B>, third: C) -> U {
        self.0(first, second, third)
    }
}
