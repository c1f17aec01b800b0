//! Patterns parsed at compile time, and the ranks that they give.

use core::marker::PhantomData;

use super::{
    node::{Rearrange, Recipe},
    target::Rearrangeable,
};
use crate::{
    Result,
    expr::{Expr, Placed},
    layout::{AddAxes, AnyRank, Dyn, Rank, RemoveAxes},
    ops::{
        Reduce,
        reduction::{OneAxis, Reducer},
    },
    pattern::{Pattern, Steps},
};

/// A pattern, with what it says of ranks in its type: see the methods of [`Pattern`] that the
/// parameters are named after.
pub struct Signature<const BEFORE: usize, const AFTER: usize, const TAKES: bool, const KEEPS: bool>(
    pub &'static Pattern<'static>,
);

/// Ranks that a [`Signature`] takes. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "rank mismatch: the pattern's left side lists {BEFORE} axes, but the expression has `{Self}`",
    label = "this does not fit the pattern",
    note = "a group in parentheses is one axis, and `...` stands for any number of further axes",
    note = "the result can have at most 32 axes"
)]
pub trait FitsPattern<const BEFORE: usize, const AFTER: usize, const TAKES: bool, const KEEPS: bool>
{
    type Output: AnyRank;
}

#[diagnostic::do_not_recommend]
impl<const BEFORE: usize, const AFTER: usize> FitsPattern<BEFORE, AFTER, false, false>
    for Rank<BEFORE>
{
    type Output = Rank<AFTER>;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const BEFORE: usize, const AFTER: usize>
    FitsPattern<BEFORE, AFTER, true, false> for Rank<N>
where
    Self: RemoveAxes<BEFORE>,
{
    type Output = Rank<AFTER>;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const BEFORE: usize, const AFTER: usize> FitsPattern<BEFORE, AFTER, true, true>
    for Rank<N>
where
    Self: RemoveAxes<BEFORE, Remaining: AddAxes<AFTER>>,
{
    type Output = <<Self as RemoveAxes<BEFORE>>::Remaining as AddAxes<AFTER>>::Extended;
}

#[diagnostic::do_not_recommend]
impl<const BEFORE: usize, const AFTER: usize, const TAKES: bool, const KEEPS: bool>
    FitsPattern<BEFORE, AFTER, TAKES, KEEPS> for Dyn
{
    type Output = Self;
}

/// A pattern parsed at compile time, with `K` named extents and a result of rank `R`.
#[derive(Clone, Copy, Debug)]
pub struct Literal<R, const K: usize> {
    pattern: &'static Pattern<'static>,
    given: [usize; K],
    rank: PhantomData<R>,
}

impl<R: AnyRank, const K: usize> Recipe for Literal<R, K> {
    type Rank = R;

    #[inline]
    fn steps(&self, shape: &[usize]) -> Result<Steps> {
        self.pattern.steps(&self.given, shape)
    }
}

/// All of `rearrange!`, and the start of `reduce!`.
#[track_caller]
#[inline(always)]
pub fn apply<E, R, const B: usize, const A: usize, const T: bool, const S: bool, const K: usize>(
    operand: E,
    signature: Signature<B, A, T, S>,
    given: [usize; K],
) -> E::Output<Literal<R, K>>
where
    E: Rearrangeable<Rank: FitsPattern<B, A, T, S, Output = R>>,
    R: AnyRank,
{
    operand.rearranged(Literal { pattern: signature.0, given, rank: PhantomData })
}

/// All of `repeat!`.
#[inline(always)]
pub fn repeat<E, R, const B: usize, const A: usize, const T: bool, const S: bool, const K: usize>(
    operand: E,
    signature: Signature<B, A, T, S>,
    given: [usize; K],
) -> E::Alike<Rearrange<E::Node, Literal<R, K>, true>>
where
    E: Placed<Node: Expr<Rank: FitsPattern<B, A, T, S, Output = R>>>,
{
    let recipe = Literal { pattern: signature.0, given, rank: PhantomData };
    E::alike(Rearrange { operand: operand.node(), recipe })
}

/// The rest of `reduce!`, whose pattern has merged the axes to reduce into the last.
#[inline(always)]
pub fn reduce<Op: Reducer<E::Elem> + Default, E: Expr>(merged: E) -> Reduce<E, Op, OneAxis<-1>> {
    Reduce::new(merged, Op::default(), OneAxis)
}
