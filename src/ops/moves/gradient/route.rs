//! A chain's moves without its elements, to run over other expressions in either direction.

use super::adjoint::{Adjoint, Step};
use crate::{
    Result,
    error::error,
    expr::{Expr, Scalar},
    layout::{AnyRank, IndexMap, Remap, shape},
    ops::{
        moves::{AxisMove, Broadcast, Moved, Rearranges},
        reduction::Number,
    },
};

/// The shapes from which and to which `P` leads.
type Ends<P> = (<<P as Route>::From as AnyRank>::Shape, <<P as Route>::To as AnyRank>::Shape);

/// A linear map from one shape to another.
pub trait Route: Copy {
    type From: AnyRank;
    type To: AnyRank;
    /// The map applied to `U`.
    type Forth<U: Expr<Elem: Number, Rank = Self::From>>: Expr<Elem = U::Elem, Rank = Self::To>;
    /// Its adjoint applied to `U`.
    type Back<U: Expr<Elem: Number, Rank = Self::To>>: Expr<Elem = U::Elem, Rank = Self::From>;

    /// The shapes at both ends, if every move fits.
    fn ends(&self) -> Result<Ends<Self>>;

    fn forth<U: Expr<Elem: Number, Rank = Self::From>>(self, operand: U) -> Self::Forth<U>;

    /// `operand` must fail to have a shape if [`ends`](Self::ends) fails, as an [`Arrival`] does.
    fn back<U: Expr<Elem: Number, Rank = Self::To>>(self, operand: U) -> Self::Back<U>;
}

/// No moves yet, from the shape of `E`.
#[derive(Clone, Copy, Debug)]
pub struct Start<E>(pub(super) E);

/// An expression that has a tensor's shape and does not borrow it.
pub type Outline<R> = Moved<Scalar<u8, R>, Broadcast<R>>;

impl<R: AnyRank> Start<Outline<R>> {
    #[inline]
    pub(super) fn outline(shape: R::Shape) -> Self {
        Self(Moved::new(Scalar::new(0), Broadcast(shape)))
    }
}

impl<E: Expr> Route for Start<E> {
    type From = E::Rank;
    type To = E::Rank;
    type Forth<U: Expr<Elem: Number, Rank = E::Rank>> = U;
    type Back<U: Expr<Elem: Number, Rank = E::Rank>> = U;

    fn ends(&self) -> Result<Ends<Self>> {
        self.0.try_shape().map(|shape| (shape, shape))
    }

    fn forth<U: Expr<Elem: Number, Rank = E::Rank>>(self, operand: U) -> U {
        operand
    }

    fn back<U: Expr<Elem: Number, Rank = E::Rank>>(self, operand: U) -> U {
        operand
    }
}

/// The route `P`, and then the move `M`.
#[derive(Clone, Copy, Debug)]
pub struct Then<P, M>(pub(super) P, pub(super) M);

impl<P: Route, M: AxisMove<P::To>> Route for Then<P, M> {
    type From = P::From;
    type To = M::Rank;
    type Forth<U: Expr<Elem: Number, Rank = P::From>> = Moved<P::Forth<U>, M>;
    type Back<U: Expr<Elem: Number, Rank = M::Rank>> =
        P::Back<<M::Effect as Adjoint>::Node<P::To, M, U>>;

    fn ends(&self) -> Result<Ends<Self>> {
        let (from, middle) = self.0.ends()?;
        Ok((from, shape::from_slice::<M::Rank>(&self.1.map(middle.as_ref())?.shape())?))
    }

    fn forth<U: Expr<Elem: Number, Rank = P::From>>(self, operand: U) -> Self::Forth<U> {
        Moved::new(self.0.forth(operand), self.1)
    }

    fn back<U: Expr<Elem: Number, Rank = M::Rank>>(self, operand: U) -> Self::Back<U> {
        let step = Step::new(self.0.ends().ok().map(|(_, middle)| middle), self.1);
        self.0.back(M::Effect::node(step, operand))
    }
}

/// The adjoint of the route `P`.
#[derive(Clone, Copy, Debug)]
pub struct Transposed<P>(pub(super) P);

impl<P: Route> Route for Transposed<P> {
    type From = P::To;
    type To = P::From;
    type Forth<U: Expr<Elem: Number, Rank = P::To>> = P::Back<U>;
    type Back<U: Expr<Elem: Number, Rank = P::From>> = P::Forth<U>;

    fn ends(&self) -> Result<Ends<Self>> {
        self.0.ends().map(|(from, to)| (to, from))
    }

    fn forth<U: Expr<Elem: Number, Rank = P::To>>(self, operand: U) -> P::Back<U> {
        self.0.back(operand)
    }

    fn back<U: Expr<Elem: Number, Rank = P::From>>(self, operand: U) -> P::Forth<U> {
        self.0.forth(operand)
    }
}

/// The first move of a gradient. It checks the route, and that the upstream gradient has the shape
/// at its end, which one that `repeats` is given.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<P> {
    pub(super) route: P,
    pub(super) repeats: bool,
}

impl<P: Route> AxisMove<P::To> for Arrival<P> {
    type Rank = P::To;
    type Effect = Rearranges;
    const NAME: &'static str = "gradient";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let (_, needed) = self.route.ends()?;
        if self.repeats {
            return AxisMove::<P::To>::map(&Broadcast::<P::To>(needed), shape);
        }
        if shape != needed.as_ref() {
            return Err(error!(
                Shape,
                "gradient: the upstream gradient has shape {shape:?}, but the chain's result has shape {needed:?}"
            ));
        }
        Ok(IndexMap::Affine(Remap::identity(shape)))
    }
}
