//! What every axis move has in common.

use super::gradient::Adjoint;
use crate::{
    Result,
    expr::Expr,
    layout::{AnyRank, IndexMap},
    tensor::ViewMutOf,
};

/// An axis move for operands of rank `R`. It cannot be named outside the crate.
pub trait AxisMove<R: AnyRank>: Copy {
    /// The result's rank.
    type Rank: AnyRank;
    /// Such as [`Rearranges`], [`Selects`] or [`Repeats`]. It decides the gradient.
    type Effect: Adjoint;
    /// The operation, as errors call it.
    const NAME: &'static str;

    /// Checks the move against an operand of `shape`, and says what it does there.
    fn map(&self, shape: &[usize]) -> Result<IndexMap>;
}

/// The result has each of the operand's elements once.
pub struct Rearranges;

/// The result has each of the operand's elements at most once.
pub struct Selects;

/// The result repeats the operand along new or widened axes.
pub struct Repeats;

/// A node that is one axis move of its operand, and so a link in a chain of them.
#[diagnostic::on_unimplemented(
    message = "this expression is not a chain of axis moves",
    note = "for a gradient, mark where it should stop with `.as_source()`"
)]
pub trait Link: Expr {
    type Operand: Expr<Elem = Self::Elem>;
    type Move: AxisMove<<Self::Operand as Expr>::Rank, Rank = Self::Rank>;

    fn unlink(self) -> (Self::Operand, Self::Move);
}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    pub(crate) fn moved<M: AxisMove<R>>(self, how: M) -> Result<ViewMutOf<'a, T, M::Rank>> {
        let map = how.map(self.extents().as_ref())?;
        self.follow(M::NAME, &[map])
    }
}
