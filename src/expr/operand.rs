//! What may be assigned, or stand beside an operator.

use super::Expr;
use crate::layout::Message;

/// Something that becomes an expression of element type `T` and rank `R`: an [`Expr`] that has
/// them, a scalar of type `T`, or the result of the function [`swapaxis`](crate::ops::swapaxis).
///
/// It cannot be implemented outside the crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand with the element type `{T}`",
    label = "expected an expression or a scalar of `{T}`",
    note = "borrow an owned tensor with `&`",
    note = "multiply or divide complex elements `z` by real ones with `z.scale(x)` or `z.unscale(x)`"
)]
pub trait Operand<T, R> {
    /// The expression that it becomes.
    type Typed: Expr<Elem = T, Rank = R>;

    /// A mismatch that the type system could not see. Its type cannot be named outside the crate,
    /// which seals the trait.
    #[doc(hidden)]
    const MISMATCH: Option<Mismatch>;

    #[doc(hidden)]
    fn into_typed(self) -> Self::Typed;
}

/// What an operand really has, and what its context needs.
#[derive(Clone, Copy)]
pub enum Mismatch {
    Rank(usize, usize),
    Element(&'static str, &'static str),
    /// The ranks of an operand of `expand` and of its context, which is lower.
    Lowered(usize, usize),
    /// Whether the operand is the one that is on a device.
    Place(bool),
}

impl Mismatch {
    /// Panics if there is one. With `panic!` the compiler would point into `core`.
    #[track_caller]
    pub const fn refuse(found: Option<Self>) {
        if let Some(mismatch) = found {
            #[expect(
                clippy::unnecessary_literal_unwrap,
                clippy::expect_fun_call,
                reason = "see above"
            )]
            None::<()>.expect(mismatch.describe().as_str());
        }
    }

    pub const fn describe(self) -> Message {
        const fn name(tag: &str) -> &str {
            if tag.is_empty() { "a type of your own" } else { tag }
        }
        match self {
            Self::Rank(found, needed) => {
                Message::new("rank mismatch: `swapaxis` has an operand of rank ")
                    .number(found as isize)
                    .text(", but rank ")
                    .number(needed as isize)
            }
            Self::Lowered(found, needed) => {
                Message::new("`expand` cannot lower the rank: it has an operand of rank ")
                    .number(found as isize)
                    .text(", but rank ")
                    .number(needed as isize)
            }
            Self::Element(found, needed) => {
                Message::new("element type mismatch: `swapaxis` has an operand of ")
                    .text(name(found))
                    .text(", but ")
                    .text(name(needed))
            }
            Self::Place(on_device) => {
                let (found, needed) =
                    if on_device { ("device", "host") } else { ("host", "device") };
                Message::new("host and device operands cannot be mixed: `swapaxis` has one on the ")
                    .text(found)
                    .text(", but one on the ")
                    .text(needed)
            }
        }
        .text(" is needed")
    }
}

/// Fails the build on a [`Mismatch`]. It belongs in the function that the user calls, because the
/// compiler's note names the line that instantiated that function and no other.
macro_rules! check_operand {
    ($O:ty, $T:ty, $R:ty) => {
        const { $crate::expr::Mismatch::refuse(<$O as $crate::expr::Operand<$T, $R>>::MISMATCH) }
    };
}
pub(crate) use check_operand;

// These two say only that types are equal. As traits, they fail with a message of our own.

#[diagnostic::on_unimplemented(
    message = "element type mismatch: the expression has `{Self}`, but `{T}` is needed",
    label = "this has elements of `{Self}`",
    note = "convert one real type to another by naming it in the method `cast`",
    note = "combine complex elements `z` with real ones `x` by `z.scale(x)`, `z.unscale(x)` or `x.with_im(0.0)`"
)]
pub trait SameElement<T> {
    type Same<E: Expr<Elem = Self>>: Expr<Elem = T, Rank = E::Rank>;
    fn same<E: Expr<Elem = Self>>(expr: E) -> Self::Same<E>;
}

#[diagnostic::do_not_recommend]
impl<T> SameElement<T> for T {
    type Same<E: Expr<Elem = T>> = E;
    #[inline(always)]
    fn same<E: Expr<Elem = T>>(expr: E) -> E {
        expr
    }
}

#[diagnostic::on_unimplemented(
    message = "rank mismatch: the expression has `{Self}`, but `{R}` is needed",
    label = "this has `{Self}`",
    note = "an operand that lacks leading axes gains them, as in NumPy, with `.expand()`",
    note = "a reduction keeps the axes that it reduces with `.keep_axes()`",
    note = "any other change of rank is explicit too, as with `.reshape(..)`"
)]
pub trait SameRank<R> {
    type Same<E: Expr<Rank = Self>>: Expr<Elem = E::Elem, Rank = R>;
    fn same<E: Expr<Rank = Self>>(expr: E) -> Self::Same<E>;
}

#[diagnostic::do_not_recommend]
impl<R> SameRank<R> for R {
    type Same<E: Expr<Rank = R>> = E;
    #[inline(always)]
    fn same<E: Expr<Rank = R>>(expr: E) -> E {
        expr
    }
}
