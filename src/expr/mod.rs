//! What an expression is, and the parts that every operation builds on.

mod body;
mod elementwise;
pub(crate) mod inferred;
mod leaf;
mod operand;
mod operators;
mod place;
mod plan;
mod scalar;
mod ternary;

pub(crate) use body::{Assign, Update};
pub use elementwise::{Binary, Unary};
pub(crate) use inferred::Hidden;
pub use inferred::Inferred;
pub use operand::Operand;
pub(crate) use operand::{Mismatch, SameElement, SameRank, check_operand};
pub use operators::{And, Divide, Invert, Minus, Negate, Or, Plus, Times, Xor};
pub(crate) use operators::{
    expression, for_each_operator, for_each_scalar, operand, operation, operators,
};
pub(crate) use place::Placed;
pub use plan::{Evaluator, Plan};
pub use scalar::Scalar;
pub use ternary::Ternary;
pub(crate) use ternary::{Both, Pairing, Threefold, ternary};

pub(crate) use crate::loops::{BinaryOp, UnaryOp};
use crate::{
    Element, Result,
    error::or_panic,
    graph::{Graph, Lowered, Value},
    layout::AnyRank,
    loops::Formula,
    run::{Part, Small},
    sealed::Sealed,
};

/// The shape of `E`, or an index into it: `[usize; N]` for a static rank.
pub type ShapeOf<E> = <<E as Expr>::Rank as AnyRank>::Shape;

/// A lazy expression: a borrowed tensor, a view, or an operation on other expressions.
///
/// Building one computes nothing, allocates nothing and never panics. Its extents are checked when
/// it is evaluated. The operations are methods of the traits in [`ops`](crate::ops), which every
/// expression has. The trait is sealed; [`custom`](crate::ops::custom) adds a node of your own.
///
/// ```
/// use axisfuse::prelude::*;
///
/// fn trace(matrix: impl Expr<Elem = i32, Rank = Rank<2>>) -> i32 {
///     let plan = matrix.plan();
///     (0..matrix.shape()[0]).map(|i| plan.eval(i, i)).sum()
/// }
///
/// let a = Tensor::from([[1, 2], [3, 4]]);
/// assert_eq!(trace(&a * a.transpose()), 17);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a host expression with a known element type and rank",
    note = "the function `swapaxis::<A, B>(e)` hides both; use the method form, `e.swapaxis::<A, B>()`",
    note = "an owned tensor becomes an expression when borrowed: `&tensor`"
)]
pub trait Expr:
    Sealed + Copy + Operand<<Self as Expr>::Elem, <Self as Expr>::Rank, Typed = Self>
{
    /// The element type.
    type Elem: Element;
    /// [`Rank<N>`](crate::rank::Rank) or [`Dyn`](crate::rank::Dyn).
    type Rank: AnyRank;

    /// The shape, or an error if extents somewhere in the expression do not agree.
    fn try_shape(&self) -> Result<ShapeOf<Self>>;

    /// The shape.
    ///
    /// # Panics
    ///
    /// If extents somewhere in the expression do not agree.
    #[track_caller]
    #[inline]
    fn shape(&self) -> ShapeOf<Self> {
        or_panic(self.try_shape())
    }

    /// A [`Plan`] that evaluates single elements.
    ///
    /// # Panics
    ///
    /// If extents somewhere in the expression do not agree.
    #[track_caller]
    #[inline]
    fn plan(&self) -> Evaluator<Self> {
        Evaluator::new(*self, self.shape())
    }

    // The rest is the engine's protocol, and not for use outside the crate.

    /// Its arithmetic, back to the nearest nodes of other kinds.
    #[doc(hidden)]
    type Formula: Formula<Elem = Self::Elem>;

    /// The expression is one value, and takes any shape.
    #[doc(hidden)]
    const SCALAR: bool = false;

    /// The expression gains leading axes, and repeats, to fit where it is used. An index into it may
    /// have those axes too.
    #[doc(hidden)]
    const EXPANDS: bool = false;

    /// Gives the value of such an expression the `shape` that it is used in.
    #[doc(hidden)]
    #[inline(always)]
    fn fit<'g>(
        _: &mut Graph<'g>,
        value: Value<'g, Self::Formula>,
        _shape: &[usize],
    ) -> Lowered<'g, Self::Formula> {
        Ok(value)
    }

    /// The expression is the operand of the function `swapaxis`, and its tensors are on a device.
    #[doc(hidden)]
    const ON_DEVICE: bool = false;

    /// The definition: the element at `index`, once `try_shape` has succeeded. Any index is allowed
    /// on an extent-1 axis, which is how operands broadcast.
    #[doc(hidden)]
    fn element_at(&self, index: &[usize]) -> Self::Elem;

    /// The elements, if they lie in memory in row-major order.
    #[doc(hidden)]
    #[inline(always)]
    fn in_memory(&self) -> Option<&[Self::Elem]> {
        None
    }

    /// Adds its nodes to `graph`. It checks what `try_shape` does.
    #[doc(hidden)]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula>;

    /// The short way for tiny tensors, which few nodes have.
    #[doc(hidden)]
    #[inline(always)]
    fn lower_small<'a>(&'a self, _: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        None
    }
}
