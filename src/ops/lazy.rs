//! Giving any expression the operators.

use crate::{
    Result,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    run::{Part, Small},
};

/// `E`, with every operator.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Lazy<E>(E);

/// Gives every expression [`lazy`](Self::lazy).
pub trait LazyExt: Expr {
    /// The same expression, as a type that has the operators. Rust cannot give them to an
    /// `impl Expr`. It adds nothing to the work.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// fn bump(x: impl Expr<Elem = f32, Rank = Rank<1>>) -> Lazy<impl Expr<Elem = f32, Rank = Rank<1>>> {
    ///     (1.0 - x.lazy() * x).lazy()
    /// }
    /// assert_eq!((2.0 * bump(&Tensor::from([0.0, 0.5]))).to_tensor(), Tensor::from([2.0, 1.5]));
    /// ```
    #[inline(always)]
    fn lazy(self) -> Lazy<Self> {
        Lazy(self)
    }
}

impl<E: Expr> LazyExt for E {}

impl<E: Expr> Expr for Lazy<E> {
    type Elem = E::Elem;
    type Rank = E::Rank;
    type Formula = E::Formula;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<E>> {
        self.0.try_shape()
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> E::Elem {
        self.0.element_at(index)
    }

    #[inline(always)]
    fn in_memory(&self) -> Option<&[E::Elem]> {
        self.0.in_memory()
    }

    #[inline(always)]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        self.0.lower(graph)
    }

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        self.0.lower_small(small)
    }
}

expression!([E] Lazy<E>);
