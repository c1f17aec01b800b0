//! What the device needs to know of the host's nodes by their types.

use super::{CudaValue, buffer::Memory, leaf::Stored};
use crate::{
    Result,
    expr::{Expr, ShapeOf, operand},
    graph::{Graph, Lowered},
    layout::AnyRank,
    ops::moves::Link,
};

/// A leaf that is borrowed for `'a`, under any number of axis moves.
#[diagnostic::on_unimplemented(
    message = "this expression computes its elements, so there are none to view",
    label = "`into_view` needs a tensor or a view under axis moves alone",
    note = "evaluate it with `.to_cuda_tensor()`"
)]
pub trait Viewable<'a>: Expr {
    /// The leaf's buffer, and its length.
    fn buffer(self) -> (&'a dyn Memory, usize);
}

#[diagnostic::do_not_recommend]
impl<'a, T: CudaValue, R: AnyRank> Viewable<'a> for Stored<'a, T, R> {
    fn buffer(self) -> (&'a dyn Memory, usize) {
        (self.memory, self.buffer_len())
    }
}

#[diagnostic::do_not_recommend]
impl<'a, L: Link<Operand: Viewable<'a>>> Viewable<'a> for L {
    fn buffer(self) -> (&'a dyn Memory, usize) {
        self.unlink().0.buffer()
    }
}

/// A node that still tells its place when all that is known of it is that it is an [`Expr`].
#[derive(Clone, Copy, Debug)]
pub struct Marked<N>(pub(super) N);

#[diagnostic::do_not_recommend]
impl<N: Expr> Expr for Marked<N> {
    type Elem = N::Elem;
    type Rank = N::Rank;
    type Formula = N::Formula;
    const ON_DEVICE: bool = true;

    fn try_shape(&self) -> Result<ShapeOf<N>> {
        self.0.try_shape()
    }

    fn element_at(&self, index: &[usize]) -> N::Elem {
        self.0.element_at(index)
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        self.0.lower(graph)
    }
}

operand!([N] Marked<N>);
