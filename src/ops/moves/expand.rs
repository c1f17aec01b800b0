//! Operands that gain axes, and repeat, to fit where they are used.

use core::{marker::PhantomData, ops};

use crate::{
    Element, Result,
    error::error,
    expr::{
        And, Binary, BinaryOp, Both, Divide, Expr, Invert, Minus, Mismatch, Negate, Operand, Or,
        Plus, SameElement, Scalar, ShapeOf, Ternary, Threefold, Times, Unary, Xor, check_operand,
        for_each_operator, for_each_scalar, operand, operation, ternary,
    },
    graph::{Graph, Lowered, Value},
    layout::{AnyRank, Dyn, IndexMap, PerAxis, Remap, Walk},
    loops::Input,
    run::{Part, Small},
};

/// The result of [`expand`](super::BroadcastExt::expand): `E`, waiting for the rank and the extents
/// of where it is used.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Expand<E>(pub(super) E);

impl<E: Expr> Expand<E> {
    #[inline(always)]
    fn to<R>(self) -> Expanded<E, R> {
        Expanded(self.0, PhantomData)
    }
}

impl<E: Expr<Elem = bool>> Expand<E> {
    /// [`select`](crate::ops::SelectExt::select) by a mask that fits itself to `then` and `otherwise`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (scores, valid) = (Tensor::from([[1, 2], [3, 4]]), Tensor::from([true, false]));
    /// assert_eq!(valid.expand().select(&scores, -9).to_tensor(), Tensor::from([[1, -9], [3, -9]]));
    /// ```
    #[inline(always)]
    pub fn select<T: Element, R: AnyRank, A: Operand<T, R>, B: Operand<T, R>>(
        self,
        then: A,
        otherwise: B,
    ) -> Ternary<Choose, A::Typed, B::Typed, Expanded<E, R>> {
        check_operand!(Self, bool, R);
        check_operand!(A, T, R);
        check_operand!(B, T, R);
        ternary(Choose, then.into_typed(), otherwise.into_typed(), self.to())
    }
}

/// `select` with its mask last, so that the mask meets the shape of both the others.
#[derive(Clone, Copy, Debug)]
pub struct Choose;

operation!(Choose, "select");

impl Threefold for Choose {
    const CALLED: &'static str = "select";
}

impl<T: Element> BinaryOp<Both<T, T>, bool> for Choose {
    type Output = T;
    const NAME: &'static str = Self::CALLED;

    #[inline(always)]
    fn apply(&self, Both(then, otherwise): Both<T, T>, mask: bool) -> T {
        if mask { then } else { otherwise }
    }
}

impl<E: Expr<Elem: SameElement<T>>, T, R: AnyRank> Operand<T, R> for Expand<E> {
    type Typed = Expanded<<E::Elem as SameElement<T>>::Same<E>, R>;
    const MISMATCH: Option<Mismatch> = match (E::Rank::STATIC, R::STATIC) {
        (Some(found), Some(needed)) if found > needed => Some(Mismatch::Lowered(found, needed)),
        _ => None,
    };

    #[inline(always)]
    fn into_typed(self) -> Self::Typed {
        Expand(E::Elem::same(self.0)).to()
    }
}

/// `E` with leading axes of extent 1, up to rank `R`. If that is [`Dyn`], it gets them from
/// [`Expr::fit`].
#[derive(Clone, Copy, Debug)]
pub struct Expanded<E, R>(E, PhantomData<R>);

impl<E: Expr, R: AnyRank> Expanded<E, R> {
    #[inline]
    fn raise(own: &[usize]) -> Result<R::Shape> {
        let rank = R::STATIC.unwrap_or(own.len());
        let added = rank
            .checked_sub(own.len())
            .ok_or_else(|| error!(Axis, "expand: shape {own:?} has more axes than rank {rank}"))?;
        Ok(PerAxis::build(rank, |axis| axis.checked_sub(added).map_or(1, |axis| own[axis])))
    }
}

/// How many leading axes `from` gains to become `to`.
fn gained(from: &[usize], to: &[usize]) -> Result<usize> {
    let added = to
        .len()
        .checked_sub(from.len())
        .ok_or_else(|| error!(Axis, "expand: shape {from:?} has more axes than {to:?}"))?;
    match (0..from.len()).find(|&axis| from[axis] != 1 && from[axis] != to[added + axis]) {
        None => Ok(added),
        Some(axis) => Err(error!(
            Shape,
            "expand: shape {from:?} cannot become {to:?}: extent {} is neither {} nor 1",
            from[axis],
            to[added + axis]
        )),
    }
}

impl<E: Expr, R: AnyRank> Expr for Expanded<E, R> {
    type Elem = E::Elem;
    type Rank = R;
    type Formula = Input<E::Elem>;
    const EXPANDS: bool = true;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        Self::raise(self.0.try_shape()?.as_ref())
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> E::Elem {
        let rank = E::Rank::STATIC.unwrap_or_else(|| self.0.shape().as_ref().len());
        self.0.element_at(&index[index.len() - rank..])
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.0.lower(graph)?.into_input();
        let shape = Self::raise(value.shape())?;
        Self::fit(graph, value, shape.as_ref())
    }

    #[inline]
    fn fit<'g>(
        graph: &mut Graph<'g>,
        value: Value<'g, Self::Formula>,
        shape: &[usize],
    ) -> Lowered<'g, Self::Formula> {
        if value.shape() == shape {
            return Ok(value);
        }
        let added = gained(value.shape(), shape)?;
        graph.broadcast(value, added, shape)
    }

    #[inline]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let part = self.0.lower_small(small)?;
        let (own, rank) = (part.shape(), Self::raise(part.shape()).ok()?.as_ref().len());
        let mut remap = Remap::reordering(own, 0..0);
        remap.walks.extend((own.len()..rank).map(|_| Walk::in_place(1)));
        remap.walks.extend(own.iter().enumerate().map(|(axis, &extent)| Walk::along(axis, extent)));
        small.moved(part, &IndexMap::Affine(remap))
    }
}

operand!([E, R] Expanded<E, R>);

/// An operator with an `Expand` on its left. Beside an expression, it takes that one's rank. Beside
/// a scalar or another of its kind, the result still waits.
macro_rules! operator {
    (@prefix $Op:ident, $Trait:ident, $method:ident) => {
        impl<E: Expr<Elem: ops::$Trait>> ops::$Trait for Expand<E> {
            type Output = Expand<Unary<$Op, E>>;
            #[inline(always)]
            fn $method(self) -> Self::Output {
                Expand(Unary::new($Op, self.0))
            }
        }
    };
    (@infix $Op:ident, $Trait:ident, $method:ident) => {
        impl<E: Expr<Elem: ops::$Trait>, Right: Expr<Elem = E::Elem>> ops::$Trait<Right> for Expand<E> {
            type Output = Binary<$Op, Expanded<E, Right::Rank>, Right>;
            #[inline(always)]
            fn $method(self, right: Right) -> Self::Output {
                check_operand!(Self, E::Elem, Right::Rank);
                Binary::new($Op, self.to(), right)
            }
        }

        impl<E: Expr<Elem: ops::$Trait>, F: Expr<Elem = E::Elem>> ops::$Trait<Expand<F>> for Expand<E> {
            type Output = Expand<Binary<$Op, Expanded<E, Dyn>, Expanded<F, Dyn>>>;
            #[inline(always)]
            fn $method(self, right: Expand<F>) -> Self::Output {
                Expand(Binary::new($Op, self.to(), right.to()))
            }
        }
    };
    ($Op:ident, $Trait:ident, $method:ident) => {
        operator!(@infix $Op, $Trait, $method);
        for_each_scalar!(operator!($Op, $Trait, $method));
    };
    ($Op:ident, $Trait:ident, $method:ident, $Scalar:ty) => {
        impl<E: Expr<Elem = $Scalar>> ops::$Trait<$Scalar> for Expand<E> {
            type Output = Expand<Binary<$Op, E, Scalar<$Scalar, E::Rank>>>;
            #[inline(always)]
            fn $method(self, right: $Scalar) -> Self::Output {
                Expand(Binary::new($Op, self.0, Scalar::new(right)))
            }
        }

        impl<E: Expr<Elem = $Scalar>> ops::$Trait<Expand<E>> for $Scalar {
            type Output = Expand<Binary<$Op, Scalar<$Scalar, E::Rank>, E>>;
            #[inline(always)]
            fn $method(self, right: Expand<E>) -> Self::Output {
                Expand(Binary::new($Op, Scalar::new(self), right.0))
            }
        }
    };
}
for_each_operator!(operator!());
operator!(@infix And, BitAnd, bitand);
operator!(@infix Or, BitOr, bitor);
operator!(@infix Xor, BitXor, bitxor);
operator!(@prefix Negate, Neg, neg);
operator!(@prefix Invert, Not, not);
