//! Functions of three operands, as a [`Binary`] node over another that pairs the first two.

use core::{any::TypeId, marker::PhantomData};

use super::{Binary, BinaryOp};
use crate::{
    Element,
    loops::{Batching, Operation},
    sealed::Sealed,
};

/// `Op` applied to each triple of elements of `A`, `B` and `C`, whose extent-1 axes broadcast.
pub type Ternary<Op, A, B, C> = Binary<Op, Binary<Pairing<Op>, A, B>, C>;

#[inline(always)]
pub(crate) fn ternary<Op, A, B, C>(op: Op, first: A, second: B, third: C) -> Ternary<Op, A, B, C> {
    Binary::new(op, Binary::new(Pairing::NEW, first, second), third)
}

/// A function of three elements. It is a [`BinaryOp`] of [`Both`] and the third.
pub trait Threefold: Copy {
    /// The operation, as errors call it.
    const CALLED: &'static str;
}

/// Two elements, which exist together only in the registers of the fused loop.
#[derive(Clone, Copy, Debug)]
pub struct Both<A, B>(pub A, pub B);

impl<A: Element, B: Element> Element for Both<A, B> {
    const TAG: &'static str = if A::TAG.is_empty() || B::TAG.is_empty() { "" } else { "pair" };
}

/// Pairs the first two operands of `Op`.
#[derive(Clone, Copy, Debug)]
pub struct Pairing<Op>(PhantomData<Op>);

impl<Op> Pairing<Op> {
    pub(crate) const NEW: Self = Self(PhantomData);
}

impl<Op> Sealed for Pairing<Op> {}

impl<Op: Copy> Operation for Pairing<Op> {
    const LABEL: &'static str = "";
    const COST: u8 = 0;

    #[inline(always)]
    fn identity(&self) -> Option<(TypeId, usize)> {
        Some((TypeId::of::<Pairing<()>>(), 0))
    }
}

impl<Op: Threefold, A: Element, B: Element> BinaryOp<A, B> for Pairing<Op> {
    type Output = Both<A, B>;
    const NAME: &'static str = Op::CALLED;
    const BATCHING: Batching = Batching::Allowed.on::<A>();
    #[inline(always)]
    fn apply(&self, first: A, second: B) -> Both<A, B> {
        Both(first, second)
    }
}
