//! Operands that take their element type and rank from their context.
//!
//! `swapaxis::<2, 0>(e)` has no room in its turbofish for the type of `e`, so its result cannot name
//! its element type or rank. Like a scalar, it gets both from where it is used. A const assertion
//! then checks that they are the true ones, and a `TypeId` comparison guarantees it.

use core::{
    any::{TypeId, type_name},
    marker::PhantomData,
};

use super::{
    Binary, BinaryOp, Expr, Mismatch, Negate, Operand, Unary, UnaryOp, expression,
    for_each_operator, for_each_scalar,
};
use crate::{
    Element, Result,
    element::{same_tag, same_type},
    error::error,
    graph::{Graph, Lowered},
    layout::{AnyRank, shape},
    loops::Input,
    run::{Part, Small},
    sealed::Sealed,
};

/// The result of the function [`swapaxis`](crate::ops::swapaxis), or of arithmetic with that on the
/// left. It can be assigned, used beside an operator, and materialised.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Inferred<D>(pub(crate) D);

/// An expression whose element type and rank cannot be named.
#[derive(Clone, Copy, Debug)]
pub struct Hidden<E>(pub(crate) E);

/// An operator that waits for its context. Negation has no right operand.
#[derive(Clone, Copy, Debug)]
pub struct Pending<Op, L, R>(pub(crate) Op, pub(crate) L, pub(crate) R);

/// What an [`Inferred`] holds.
pub trait Deferred<T, R> {
    type Typed: Expr<Elem = T, Rank = R>;
    const MISMATCH: Option<Mismatch>;
    fn resolve(self) -> Self::Typed;
}

impl<T, R, D: Deferred<T, R>> Operand<T, R> for Inferred<D> {
    type Typed = D::Typed;
    const MISMATCH: Option<Mismatch> = D::MISMATCH;

    #[inline(always)]
    fn into_typed(self) -> D::Typed {
        self.0.resolve()
    }
}

/// How `E` differs from what its context needs.
pub(crate) const fn mismatch<E: Expr, T: Element, R: AnyRank>(on_device: bool) -> Option<Mismatch> {
    match (E::Rank::STATIC, R::STATIC) {
        _ if E::ON_DEVICE != on_device => Some(Mismatch::Place(E::ON_DEVICE)),
        (Some(found), Some(needed)) if found != needed => Some(Mismatch::Rank(found, needed)),
        _ if !same_tag::<E::Elem, T>() => Some(Mismatch::Element(E::Elem::TAG, T::TAG)),
        _ => None,
    }
}

impl<T: Element, R: AnyRank, E: Expr> Deferred<T, R> for Hidden<E> {
    type Typed = Checked<E, T, R>;
    const MISMATCH: Option<Mismatch> = mismatch::<E, T, R>(false);

    #[inline(always)]
    fn resolve(self) -> Self::Typed {
        Checked(self.0, PhantomData)
    }
}

impl<T, R, Op, Left, Right> Deferred<T, R> for Pending<Op, Left, (Right,)>
where
    Op: BinaryOp<T, T, Output = T>,
    Left: Operand<T, R>,
    Right: Operand<T, R>,
{
    type Typed = Binary<Op, Left::Typed, Right::Typed>;
    const MISMATCH: Option<Mismatch> =
        if Left::MISMATCH.is_some() { Left::MISMATCH } else { Right::MISMATCH };

    #[inline(always)]
    fn resolve(self) -> Self::Typed {
        Binary::new(self.0, self.1.into_typed(), self.2.0.into_typed())
    }
}

impl<T, R, Op: UnaryOp<T, Output = T>, Left: Operand<T, R>> Deferred<T, R>
    for Pending<Op, Left, ()>
{
    type Typed = Unary<Op, Left::Typed>;
    const MISMATCH: Option<Mismatch> = Left::MISMATCH;

    #[inline(always)]
    fn resolve(self) -> Self::Typed {
        Unary::new(self.0, self.1.into_typed())
    }
}

macro_rules! pending {
    ($Op:ident, $Trait:ident, $method:ident) => {
        impl<D, Right> core::ops::$Trait<Right> for Inferred<D> {
            type Output = Inferred<Pending<super::$Op, Self, (Right,)>>;
            #[inline(always)]
            fn $method(self, right: Right) -> Self::Output {
                Inferred(Pending(super::$Op, self, (right,)))
            }
        }

        for_each_scalar!(pending!($Op, $Trait, $method));
    };
    ($Op:ident, $Trait:ident, $method:ident, $Scalar:ty) => {
        impl<D> core::ops::$Trait<Inferred<D>> for $Scalar {
            type Output = Inferred<Pending<super::$Op, Self, (Inferred<D>,)>>;
            #[inline(always)]
            fn $method(self, right: Inferred<D>) -> Self::Output {
                Inferred(Pending(super::$Op, self, (right,)))
            }
        }
    };
}
for_each_operator!(pending!());

impl<D> core::ops::Neg for Inferred<D> {
    type Output = Inferred<Pending<Negate, Self, ()>>;
    #[inline(always)]
    fn neg(self) -> Self::Output {
        Inferred(Pending(Negate, self, ()))
    }
}

impl<D> Sealed for Inferred<D> {}

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "the function `swapaxis` hides its element type and rank: use the method form, `e.swapaxis::<A, B>()`",
    label = "this needs the element type and the rank"
)]
pub trait NeedsMethodForm {}

/// Declares methods that can never be called, so that trying to gives advice.
macro_rules! refuse {
    (impl[$($types:ident),*] $D:ty: $($method:ident [$($generics:tt)*] ($($argument:tt)*);)*) => {
        #[doc(hidden)]
        impl<$($types),*> Inferred<$D> {$(
            pub fn $method<$($generics)*>(self, $($argument)*) -> Self
            where
                $D: NeedsMethodForm,
            {
                self
            }
        )*}
    };
}

refuse! {
    impl[D] D:
    map[F](_: F);
    cast[U]();
    reshape[S](_: S);
    permute[P](_: P);
    transpose[]();
    swapaxis[const A1: isize, const A2: isize]();
    moveaxis[const FROM: isize, const TO: isize]();
    diagonal[const A1: isize, const A2: isize]();
    insert_axis[const A: isize]();
    squeeze[const A: isize]();
    flip[const A: isize]();
    merge_axes[const A: isize]();
    split_axis[const A: isize](_: [usize; 2]);
    index_axis[const A: isize](_: impl Sized);
    slice[const A: isize](_: impl Sized);
    broadcast[S](_: S);
    into_view[]();
    gradient[U](_: U);
    plan[]();
    at[](_: impl Sized);
    roll[const A: isize](_: impl Sized);
    sum_axis[const A: isize]();
    expand[]();
    lazy[]();
}

refuse! {
    impl[Op, L, R] Pending<Op, L, R>:
    shape[]();
    sum[]();
    min[]();
    max[]();
}

/// A hidden expression, with the element type and rank that its context gave it.
#[derive(Clone, Copy, Debug)]
pub struct Checked<E, T, R>(pub(crate) E, PhantomData<fn() -> (T, R)>);

impl<E: Expr, T: Element, R: AnyRank> Checked<E, T, R> {
    #[inline(always)]
    fn check(shape: &[usize]) -> Result<R::Shape> {
        if TypeId::of::<E::Elem>() != TypeId::of::<T>() {
            let (found, needed) = (type_name::<E::Elem>(), type_name::<T>());
            return Err(error!(
                Element,
                "element type mismatch: `swapaxis` has an operand of {found}, but {needed} is needed"
            ));
        }
        shape::from_slice::<R>(shape)
    }

    #[inline(always)]
    fn reveal(value: E::Elem) -> T {
        same_type(value).expect("the element type was checked with the shape")
    }
}

impl<E: Expr, T: Element, R: AnyRank> Expr for Checked<E, T, R> {
    type Elem = T;
    type Rank = R;
    type Formula = Input<T>;

    #[inline]
    fn try_shape(&self) -> Result<R::Shape> {
        Self::check(self.0.try_shape()?.as_ref())
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> T {
        Self::reveal(self.0.element_at(index))
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.0.lower(graph)?;
        Self::check(value.shape())?;
        Ok(value.into_input())
    }

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let part = self.0.lower_small(small)?;
        small.end(part)?.of_type()
    }
}

expression!([E, T, R] Checked<E, T, R>);
