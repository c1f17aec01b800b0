//! The adjoint of a move that selects.

use super::adjoint::Step;
use crate::{
    Result,
    expr::{Assign, Expr, operand},
    layout::{AnyRank, AxisVec, IndexMap},
    ops::{moves::AxisMove, reduction::Number},
    tile::{self, Filled, Input, Preparer, Slots, Source, Stash, Tile},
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
    type Inputs = Input<U::Elem>;
    const COPIES: bool = true;

    fn try_shape(&self) -> Result<R::Shape> {
        self.upstream.try_shape().map(|_| *self.step.operand_shape())
    }

    fn element_at(&self, index: &[usize]) -> U::Elem {
        tile::element_of(self, index)
    }

    #[inline]
    fn lower<'a>(&'a self, slots: Slots<'_, '_, 'a, Self::Inputs>) -> Result<R::Shape> {
        self.try_shape().inspect(|shape| slots.node(self, shape.as_ref()))
    }

    #[inline(always)]
    fn compute(&self, value: U::Elem) -> U::Elem {
        value
    }
}

impl<U: Expr<Elem: Number>, R: AnyRank, M: AxisMove<R>> Source for Scatter<U, R, M> {
    type Item = U::Elem;

    fn extents(&self) -> AxisVec<usize> {
        self.step.operand_shape().as_ref().iter().copied().collect()
    }

    fn prepare(&self, preparer: Preparer<'_>) -> Result<Stash> {
        preparer.operand(&Assign(&self.upstream), &self.step.index_map()?.shape())
    }

    fn fill<'t>(&self, tile: Tile<'t, U::Elem>) -> Filled<'t> {
        let Ok(IndexMap::Affine(remap)) = self.step.index_map() else {
            unreachable!("a move that selects is affine, and was checked with the shape")
        };
        tile.scatter(U::Elem::from_wide(U::Elem::ZERO), &Assign(&self.upstream), &remap)
    }
}

operand!([U, R: AnyRank, M] Scatter<U, R, M>);
