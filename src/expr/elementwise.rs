//! Nodes that apply a function to each element of one operand, or of two.

use super::{BinaryOp, Expr, ShapeOf, UnaryOp, expression};
use crate::{
    Result,
    graph::{Graph, Lowered},
    layout::{AnyRank, PerAxis, shape},
    loops::{Apply1, Apply2, Ending},
    run::{Part, Small},
};

/// `Op` applied to each element of `E`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Unary<Op, E> {
    op: Op,
    operand: E,
}

impl<Op, E> Unary<Op, E> {
    #[inline(always)]
    pub(crate) fn new(op: Op, operand: E) -> Self {
        Self { op, operand }
    }
}

impl<Op: UnaryOp<E::Elem>, E: Expr> Expr for Unary<Op, E> {
    type Elem = Op::Output;
    type Rank = E::Rank;
    type Formula = <Op::Ending as Ending>::Of<Apply1<Op, E::Formula>>;
    const SCALAR: bool = E::SCALAR;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<E>> {
        self.operand.try_shape()
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> Op::Output {
        self.op.apply(self.operand.element_at(index))
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let operand = self.operand.lower(graph)?;
        graph.unary(&self.op, operand)
    }

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let operand = self.operand.lower_small(small)?;
        small.unary(&self.op, operand)
    }
}

expression!([Op, E] Unary<Op, E>);

/// `Op` applied to each pair of elements of `L` and `R`, whose extent-1 axes broadcast.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Binary<Op, L, R> {
    op: Op,
    left: L,
    right: R,
}

impl<Op, L, R> Binary<Op, L, R> {
    #[inline(always)]
    pub(crate) fn new(op: Op, left: L, right: R) -> Self {
        Self { op, left, right }
    }
}

/// The shape of `E` beside an operand of shape `other`.
fn raised<E: Expr>(own: &[usize], other: &[usize]) -> ShapeOf<E> {
    let added = if E::EXPANDS { other.len().saturating_sub(own.len()) } else { 0 };
    PerAxis::build(added + own.len(), |axis| axis.checked_sub(added).map_or(1, |axis| own[axis]))
}

impl<Op: BinaryOp<L::Elem, R::Elem>, L: Expr, R: Expr<Rank = L::Rank>> Binary<Op, L, R> {
    /// An operand may gain axes, and how many is known only at run time.
    const RAISES: bool = (L::EXPANDS || R::EXPANDS) && L::Rank::STATIC.is_none();

    #[inline(always)]
    fn join(mut left: ShapeOf<L>, mut right: ShapeOf<L>) -> Result<ShapeOf<L>> {
        if const { Self::RAISES } {
            left = raised::<L>(left.as_ref(), right.as_ref());
            right = raised::<R>(right.as_ref(), left.as_ref());
        }
        if const { L::SCALAR } {
            return Ok(right);
        }
        if const { !R::SCALAR } && left != right {
            shape::broadcast(Op::NAME, left.as_mut(), right.as_ref())?;
        }
        Ok(left)
    }
}

impl<Op: BinaryOp<L::Elem, R::Elem>, L: Expr, R: Expr<Rank = L::Rank>> Expr for Binary<Op, L, R> {
    type Elem = Op::Output;
    type Rank = L::Rank;
    type Formula = Apply2<Op, L::Formula, R::Formula>;
    const SCALAR: bool = L::SCALAR && R::SCALAR;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<L>> {
        Self::join(self.left.try_shape()?, self.right.try_shape()?)
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> Op::Output {
        self.op.apply(self.left.element_at(index), self.right.element_at(index))
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let left = self.left.lower(graph)?;
        let (mut left, mut right) = (graph.settle(left)?, self.right.lower(graph)?);
        if const { Self::RAISES } {
            let (first, second) = (left.shape(), right.shape());
            left = L::fit(graph, left, raised::<L>(first, second).as_ref())?;
            right = R::fit(graph, right, raised::<R>(second, first).as_ref())?;
        }
        let shape = match left.shape() {
            _ if L::SCALAR => right.shape(),
            shape if R::SCALAR || shape == right.shape() => shape,
            shape => graph.widen(Op::NAME, shape, right.shape())?,
        };
        graph.binary(&self.op, (left, right), shape)
    }

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let (left, right) = (self.left.lower_small(small)?, self.right.lower_small(small)?);
        small.binary(&self.op, left, right)
    }
}

expression!([Op, L, R] Binary<Op, L, R>);
