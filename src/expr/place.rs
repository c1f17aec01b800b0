//! What lets one function or macro build a node over an operand on the host or on a device.

use super::Expr;

/// An expression on the host, which is its own node, or one on a device, which wraps its node so that
/// the host cannot evaluate it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an expression with a known element type and rank",
    note = "the function `swapaxis::<A, B>(e)` hides both; use the method form, `e.swapaxis::<A, B>()`",
    note = "an owned tensor becomes an expression when borrowed: `&tensor`"
)]
pub trait Placed: crate::sealed::Sealed {
    type Node: Expr;
    /// The node `N` as an expression in the same place.
    type Alike<N>;
    /// The node in a form that still tells its place once its type is hidden.
    type Opaque: Expr;

    fn node(self) -> Self::Node;
    fn alike<N>(node: N) -> Self::Alike<N>;
    fn opaque(self) -> Self::Opaque;
}

#[diagnostic::do_not_recommend]
impl<E: Expr> Placed for E {
    type Node = E;
    type Alike<N> = N;
    type Opaque = E;

    #[inline(always)]
    fn node(self) -> E {
        self
    }

    #[inline(always)]
    fn alike<N>(node: N) -> N {
        node
    }

    #[inline(always)]
    fn opaque(self) -> E {
        self
    }
}
