//! One value in a shape.

use super::generated::Given;
use crate::{
    Element, Result,
    expr::{Expr, ShapeOf, expression},
    layout::{AnyRank, IntoShape},
    tile::Slots,
};

/// One value at every index of a shape of rank `R`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Constant<T, R: AnyRank> {
    shape: Given<R>,
    value: T,
}

/// An expression with `value` at every index. It reads no memory.
///
/// `shape` is an array, or a slice for a rank known at run time. Beside an operator a plain scalar
/// does the same; this is for where a shape is needed.
///
/// ```
/// use axisfuse::prelude::*;
///
/// assert_eq!(constant([2, 3], 7).sum_axis::<1>().to_tensor(), Tensor::from([21, 21]));
/// ```
#[inline(always)]
pub fn constant<T: Element, S: IntoShape>(shape: S, value: T) -> Constant<T, S::Rank> {
    Constant { shape: Given::new(shape), value }
}

impl<T: Element, R: AnyRank> Expr for Constant<T, R> {
    type Elem = T;
    type Rank = R;
    type Inputs = ();

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        self.shape.checked("constant")
    }

    #[inline(always)]
    fn element_at(&self, _: &[usize]) -> T {
        self.value
    }

    #[inline]
    fn lower<'a>(&'a self, _: Slots<'_, '_, 'a, ()>) -> Result<ShapeOf<Self>> {
        self.try_shape()
    }

    #[inline(always)]
    fn compute(&self, (): ()) -> T {
        self.value
    }
}

expression!([T, R: AnyRank] Constant<T, R>);
