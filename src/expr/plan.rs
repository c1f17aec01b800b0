//! Evaluating one element at a time.

use super::{Expr, ShapeOf};
use crate::{layout::shape, sealed::Sealed};

/// An expression seen as a matrix, to evaluate single elements. [`Expr::plan`] makes one.
///
/// This defines what every expression means. It costs a division for each axis of each element, so
/// assignment does not use it.
pub trait Plan: Sealed {
    /// The element type.
    type Elem;

    /// The element at row `i` of the flattened leading axes, and index `j` of the last axis.
    /// Rank 1 has the one row 0, and rank 0 the one element `(0, 0)`.
    ///
    /// # Panics
    ///
    /// If `i` or `j` is out of bounds.
    fn eval(&self, i: usize, j: usize) -> Self::Elem;
}

/// The [`Plan`] of the expression `E`.
#[derive(Clone, Copy, Debug)]
pub struct Evaluator<E: Expr> {
    expr: E,
    shape: ShapeOf<E>,
}

impl<E: Expr> Evaluator<E> {
    #[inline]
    pub(super) fn new(expr: E, shape: ShapeOf<E>) -> Self {
        Self { expr, shape }
    }
}

impl<E: Expr> Sealed for Evaluator<E> {}

impl<E: Expr> Plan for Evaluator<E> {
    type Elem = E::Elem;

    #[inline]
    #[track_caller]
    fn eval(&self, i: usize, j: usize) -> E::Elem {
        let (&columns, leading) = self.shape.as_ref().split_last().unwrap_or((&1, &[]));
        assert!(
            i < leading.iter().product() && j < columns,
            "eval({i}, {j}) is out of bounds for shape {:?}",
            self.shape
        );
        let mut index = self.shape;
        if let Some((last, rest)) = index.as_mut().split_last_mut() {
            *last = j;
            shape::unflatten(leading, i, rest);
        }
        self.expr.element_at(index.as_ref())
    }
}
