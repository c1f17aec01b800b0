//! The adjoint of a move that selects.

use super::adjoint::Step;
use crate::{
    Result,
    expr::{Expr, operand},
    graph::{Graph, Lowered},
    layout::{AnyRank, AxisVec, IndexMap, Remap, Span},
    loops::Input,
    node::window::landing,
    ops::{moves::AxisMove, reduction::Number},
};

/// Zeros, with the elements of `U` in the places that a move took its own from.
#[derive(Clone, Copy, Debug)]
pub struct Scatter<U, R: AnyRank, M> {
    pub(super) upstream: U,
    pub(super) step: Step<R, M>,
}

impl<U: Expr<Elem: Number>, R: AnyRank, M: AxisMove<R>> Expr for Scatter<U, R, M> {
    type Elem = U::Elem;
    type Rank = R;
    type Formula = Input<U::Elem>;

    fn try_shape(&self) -> Result<R::Shape> {
        self.upstream.try_shape().map(|_| *self.step.operand_shape())
    }

    fn element_at(&self, index: &[usize]) -> U::Elem {
        let source = &mut AxisVec::new();
        let landed = landing(&Span::point(self.shape().as_ref(), index), &self.remap(), source);
        landed.map_or(U::Elem::from_wide(U::Elem::ZERO), |_| {
            self.upstream.element_at(&source.iter().map(|span| span.start).collect::<AxisVec<_>>())
        })
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.upstream.lower(graph)?;
        let zero = U::Elem::from_wide(U::Elem::ZERO);
        graph.embed(value, (&self.remap(), self.step.operand_shape().as_ref()), zero)
    }
}

impl<U, R: AnyRank, M: AxisMove<R>> Scatter<U, R, M> {
    fn remap(&self) -> Remap {
        let Ok(IndexMap::Affine(remap)) = self.step.index_map() else {
            unreachable!("a move that selects is affine, and was checked with the shape")
        };
        remap
    }
}

operand!([U, R: AnyRank, M] Scatter<U, R, M>);
