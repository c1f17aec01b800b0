//! Gradients of chains of axis moves.
//!
//! A chain is a linear map, and its gradient is the adjoint map. The chain gives up its moves as a
//! `route`, which is then run backwards with each move replaced by its `adjoint`.

mod adjoint;
mod route;
mod scatter;
mod traced;

pub(crate) use self::adjoint::{Adjoint, Step};
use self::route::{Arrival, Outline, Route, Start, Then, Transposed};
pub use self::traced::Traced;
use super::{Link, Moved};
use crate::{
    Element,
    expr::{Expr, Operand, check_operand},
    layout::AnyRank,
    ops::reduction::Number,
    tensor::{TensorOf, ViewMutOf, ViewOf},
};

/// Any number of axis moves over a source: a tensor, a view, the argument of
/// [`gradient`](GradientExt::gradient), or an expression marked by
/// [`as_source`](GradientExt::as_source). It cannot be implemented outside the crate.
#[diagnostic::on_unimplemented(
    message = "this expression is not a chain of axis moves, so it has no gradient here",
    label = "`gradient` goes back through axis moves alone",
    note = "mark where it should stop with `.as_source()`"
)]
pub trait Chain: Expr {
    #[doc(hidden)]
    type Route: Route<To = Self::Rank>;

    #[doc(hidden)]
    fn route(self) -> Self::Route;
}

/// The gradient of the chain `C`, given `U` for that of its result.
pub type Gradient<C, U> = Traced<
    <<C as Chain>::Route as Route>::Back<Moved<U, Arrival<<C as Chain>::Route>>>,
    Transposed<<C as Chain>::Route>,
>;

/// Gives chains of axis moves [`gradient`](Self::gradient).
pub trait GradientExt: Expr {
    /// Carries `upstream`, the gradient of this chain's result, back to its source.
    ///
    /// `upstream` is an expression of the chain's shape, or a scalar. The result is lazy, has the
    /// source's shape, and does not borrow the source. Permutations, flips and reshapes are undone,
    /// broadcasts are summed, and whatever a slice, an index or a diagonal left out is zero. It is
    /// itself a chain, whose source is `upstream`, so it has a gradient too.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut x = Tensor::from([10, 20, 30]);
    /// let dy = Tensor::from([[1, 2], [3, 4]]);
    /// let dx = x.slice::<0>(1..).broadcast([2, 2]).gradient(&dy);
    /// assert_eq!(dx.to_tensor(), Tensor::from([0, 4, 6]));
    /// x -= dx;
    /// assert_eq!(dx.gradient(&x).to_tensor(), Tensor::from([[16, 24], [16, 24]]));
    /// ```
    #[inline]
    fn gradient<U>(self, upstream: U) -> Gradient<Self, U::Typed>
    where
        Self: Chain<Elem: Number>,
        U: Operand<Self::Elem, Self::Rank>,
    {
        check_operand!(U, Self::Elem, Self::Rank);
        let route = self.route();
        let arrival = Arrival { route, repeats: U::Typed::SCALAR || U::Typed::EXPANDS };
        Traced::new(route.back(Moved::new(upstream.into_typed(), arrival)), Transposed(route))
    }

    /// The same elements, as the source at which the gradient of later moves stops.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let x = Tensor::from([1.0f32, 2.0, 3.0]);
    /// let last = (&x * &x).as_source().index_axis::<0>(-1);
    /// assert_eq!(last.gradient(1.0).to_tensor(), Tensor::from([0.0, 0.0, 1.0]));
    /// ```
    #[inline(always)]
    fn as_source(self) -> Traced<Self, Start<Self>> {
        Traced::new(self, Start(self))
    }
}

impl<E: Expr> GradientExt for E {}

#[diagnostic::do_not_recommend]
impl<L: Link<Operand: Chain>> Chain for L {
    type Route = Then<<L::Operand as Chain>::Route, L::Move>;

    #[inline]
    fn route(self) -> Self::Route {
        let (operand, how) = self.unlink();
        Then(operand.route(), how)
    }
}

macro_rules! stored {
    ($($Leaf:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, R: AnyRank> Chain for $Leaf {
            type Route = Start<Outline<R>>;

            #[inline]
            fn route(self) -> Self::Route {
                Start::outline(*self.extents())
            }
        }
    )*};
}
stored!(&TensorOf<T, R>, ViewOf<'_, T, R>, &ViewOf<'_, T, R>, &ViewMutOf<'_, T, R>);
