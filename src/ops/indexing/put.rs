//! Replacing one element of each row. Both operands stay in the fused loop, and a mask chooses.

use super::indices::Indices;
use crate::{
    Element, Result,
    error::error,
    expr::{BinaryOp, Both, Expr, Operand, Pairing, ShapeOf, check_operand, expression, operation},
    graph::{Graph, Lowered},
    layout::{Integer, Shrink, shape},
    loops::{Apply2, Input},
    ops::elementwise::Select,
};

/// Gives every expression [`put`](Self::put).
pub trait PutExt: Expr {
    /// This expression with element `indices[i]` of each row `i` replaced by that row's value.
    /// Rows and indices are as for [`pick`](crate::ops::PickExt::pick).
    ///
    /// `values` is a scalar, or has the shape of the leading axes, where extents of 1 broadcast.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (t, labels) = (Tensor::from([[1, 2, 3], [4, 5, 6]]), [2, 0]);
    /// assert_eq!(t.put(&labels, 0).to_tensor(), Tensor::from([[1, 2, 0], [0, 5, 6]]));
    /// let scaled = t.put(&labels, t.pick(&labels) * 10);
    /// assert_eq!(scaled.to_tensor(), Tensor::from([[1, 2, 30], [40, 5, 6]]));
    /// ```
    #[inline]
    fn put<I: Integer, V>(self, indices: &[I], values: V) -> Put<'_, Self, V::Typed, I>
    where
        Self::Rank: Shrink,
        V: Operand<Self::Elem, <Self::Rank as Shrink>::Lower>,
    {
        check_operand!(V, Self::Elem, <Self::Rank as Shrink>::Lower);
        Put { operand: self, indices: Indices::new(indices), values: values.into_typed() }
    }
}

impl<E: Expr> PutExt for E {}

/// `E` with one element of each row, at an index of type `I`, taken from `V`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Put<'i, E, V, I> {
    operand: E,
    indices: Indices<'i, I>,
    values: V,
}

/// Chooses the new value where the mask is set.
#[derive(Clone, Copy)]
pub struct Replace;

operation!(Replace, "put");

impl<T: Element> BinaryOp<Both<T, T>, bool> for Replace {
    type Output = T;
    const NAME: &'static str = "put";

    #[inline(always)]
    fn apply(&self, Both(old, new): Both<T, T>, replaced: bool) -> T {
        if replaced { new } else { old }
    }
}

impl<E: Expr, V: Expr, I: Integer> Put<'_, E, V, I> {
    fn check(&self, shape: &[usize], values: &[usize]) -> Result<()> {
        self.indices.check_rows("put", shape)?;
        let fits = |(&value, &extent): (&usize, &usize)| value == extent || value == 1;
        if V::SCALAR || (values.len() + 1 == shape.len() && values.iter().zip(shape).all(fits)) {
            return Ok(());
        }
        Err(error!(
            Shape,
            "put: values of shape {values:?} are not one for each row of shape {shape:?}"
        ))
    }
}

impl<E: Expr, V: Expr<Elem = E::Elem>, I: Integer> Expr for Put<'_, E, V, I> {
    type Elem = E::Elem;
    type Rank = E::Rank;
    type Formula =
        Apply2<Replace, Apply2<Pairing<Select>, E::Formula, Input<E::Elem>>, Input<bool>>;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let shape = self.operand.try_shape()?;
        self.check(shape.as_ref(), self.values.try_shape()?.as_ref()).map(|()| shape)
    }

    fn element_at(&self, index: &[usize]) -> E::Elem {
        let shape = self.operand.shape();
        let last = shape.as_ref().len() - 1;
        let (row, columns) = (shape::flatten(&shape.as_ref()[..last], index), shape.as_ref()[last]);
        match columns == 1 || self.indices.get(row, columns) == index[last] {
            true => self.values.element_at(&index[..last]),
            false => self.operand.element_at(index),
        }
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let old = self.operand.lower(graph)?;
        let (old, new) = (graph.settle(old)?, self.values.lower(graph)?);
        let shape = old.shape();
        self.check(shape, new.shape())?;
        let new = graph.broadcast(new, 0, shape)?;
        let both = graph.binary(&Pairing::<Select>::NEW, (old, new), shape)?;
        let mask = graph.marks(self.indices.list, shape)?;
        graph.binary(&Replace, (both, mask), shape)
    }
}

expression!(['i, E, V, I] Put<'i, E, V, I>);
