//! What may be assigned on a device, or stand beside an operator there.

use super::{CudaValue, CudaViewMutOf, CudaViewOf, expr::OnDevice};
use crate::{
    expr::{
        Binary, BinaryOp, Expr, Hidden, Inferred, Mismatch, Operand, Scalar, Unary, UnaryOp,
        inferred::{Checked, Deferred, Pending, mismatch},
    },
    layout::AnyRank,
    ops::moves::Expand,
};

/// Something that becomes a device expression of element type `T` and rank `R`: a
/// [`CudaExpr`](super::CudaExpr) that has them, a scalar of type `T`, or the result of the function
/// [`swapaxis`](crate::ops::swapaxis) over device tensors.
///
/// It cannot be implemented outside the crate.
#[diagnostic::on_unimplemented(
    message = "expected a device expression or a scalar of `{T}`, but this is `{Self}`",
    label = "this is not a device operand",
    note = "host and device operands cannot be mixed: copy a tensor with `CudaTensor::upload`",
    note = "borrow an owned tensor with `&`"
)]
pub trait CudaOperand<T, R> {
    #[doc(hidden)]
    type Typed: Expr<Elem = T, Rank = R>;

    #[doc(hidden)]
    const MISMATCH: Option<Mismatch>;

    #[doc(hidden)]
    fn into_typed(self) -> Self::Typed;
}

/// As the host's `check_operand`, it belongs in the function that the user calls.
macro_rules! check {
    ($O:ty, $T:ty, $R:ty) => {
        const {
            if let Some(mismatch) = <$O as $crate::cuda::CudaOperand<$T, $R>>::MISMATCH {
                panic!("{}", mismatch.describe().as_str())
            }
        }
    };
}
pub(super) use check;

impl<T: CudaValue, R: AnyRank> CudaOperand<T, R> for T {
    type Typed = Scalar<T, R>;
    const MISMATCH: Option<Mismatch> = None;

    fn into_typed(self) -> Scalar<T, R> {
        Scalar::new(self)
    }
}

// The axis moves of a mutable view give mutable views, and those must be readable too.
impl<'v, T: CudaValue, R: AnyRank, U, S> CudaOperand<U, S> for CudaViewMutOf<'v, T, R>
where
    CudaViewOf<'v, T, R>: CudaOperand<U, S>,
{
    type Typed = <CudaViewOf<'v, T, R> as CudaOperand<U, S>>::Typed;
    const MISMATCH: Option<Mismatch> = None;

    fn into_typed(self) -> Self::Typed {
        self.into_view().into_typed()
    }
}

impl<T, R, N> CudaOperand<T, R> for OnDevice<Expand<N>>
where
    Expand<N>: Operand<T, R>,
{
    type Typed = <Expand<N> as Operand<T, R>>::Typed;
    const MISMATCH: Option<Mismatch> = <Expand<N> as Operand<T, R>>::MISMATCH;

    fn into_typed(self) -> Self::Typed {
        self.0.into_typed()
    }
}

impl<T: CudaValue, R: AnyRank, E: Expr> CudaOperand<T, R> for Inferred<Hidden<E>> {
    type Typed = Checked<E, T, R>;
    const MISMATCH: Option<Mismatch> = mismatch::<E, T, R>(true);

    fn into_typed(self) -> Self::Typed {
        self.0.resolve()
    }
}

impl<T, R, Op, Left, Right> CudaOperand<T, R> for Inferred<Pending<Op, Left, (Right,)>>
where
    Op: BinaryOp<T, T, Output = T>,
    Left: CudaOperand<T, R>,
    Right: CudaOperand<T, R>,
{
    type Typed = Binary<Op, Left::Typed, Right::Typed>;
    const MISMATCH: Option<Mismatch> =
        if Left::MISMATCH.is_some() { Left::MISMATCH } else { Right::MISMATCH };

    fn into_typed(self) -> Self::Typed {
        let Pending(op, left, (right,)) = self.0;
        Binary::new(op, left.into_typed(), right.into_typed())
    }
}

impl<T, R, Op, Left> CudaOperand<T, R> for Inferred<Pending<Op, Left, ()>>
where
    Op: UnaryOp<T, Output = T>,
    Left: CudaOperand<T, R>,
{
    type Typed = Unary<Op, Left::Typed>;
    const MISMATCH: Option<Mismatch> = Left::MISMATCH;

    fn into_typed(self) -> Self::Typed {
        let Pending(op, operand, ()) = self.0;
        Unary::new(op, operand.into_typed())
    }
}
