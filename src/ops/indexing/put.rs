//! Replacing one element of each row. Both operands stay in the fused loop, and a mask chooses.

use super::indices::Indices;
use crate::{
    Result,
    error::error,
    expr::{Expr, Operand, ShapeOf, Values, check_operand, expression},
    layout::{AxisVec, Integer, Shrink, shape},
    tile::{Filled, Input, Pair, Slots, Source, Tile},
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
        Put {
            mask: Mask { operand: self, indices: Indices::new(indices) },
            values: values.into_typed(),
        }
    }
}

impl<E: Expr> PutExt for E {}

/// `E` with one element of each row, at an index of type `I`, taken from `V`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Put<'i, E, V, I> {
    mask: Mask<'i, E, I>,
    values: V,
}

/// Which elements of the operand are replaced.
#[derive(Clone, Copy, Debug)]
struct Mask<'i, E, I> {
    operand: E,
    indices: Indices<'i, I>,
}

impl<E: Expr, I: Integer> Source for Mask<'_, E, I> {
    type Item = bool;

    fn extents(&self) -> AxisVec<usize> {
        self.operand.shape().as_ref().iter().copied().collect()
    }

    fn fill<'t>(&self, tile: Tile<'t, bool>) -> Filled<'t> {
        let columns = self.extents().pop().expect("the operand has rows");
        tile.mark(false, true, |row| self.indices.get(row, columns))
    }
}

impl<E: Expr, V: Expr, I: Integer> Put<'_, E, V, I> {
    fn check(&self, shape: &[usize], values: &[usize]) -> Result<()> {
        self.mask.indices.check_rows("put", shape)?;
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
    type Inputs = Pair<Pair<E::Inputs, V::Inputs>, Input<bool>>;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let shape = self.mask.operand.try_shape()?;
        self.check(shape.as_ref(), self.values.try_shape()?.as_ref()).map(|()| shape)
    }

    fn element_at(&self, index: &[usize]) -> E::Elem {
        let shape = self.mask.operand.shape();
        let last = shape.as_ref().len() - 1;
        let (row, columns) = (shape::flatten(&shape.as_ref()[..last], index), shape.as_ref()[last]);
        match columns == 1 || self.mask.indices.get(row, columns) == index[last] {
            true => self.values.element_at(&index[..last]),
            false => self.mask.operand.element_at(index),
        }
    }

    #[inline]
    fn lower<'a>(&'a self, mut slots: Slots<'_, '_, 'a, Self::Inputs>) -> Result<ShapeOf<E>> {
        let shape = self.mask.operand.lower(slots.left().left())?;
        let values = self.values.lower(slots.left().right())?;
        self.check(shape.as_ref(), values.as_ref())?;
        if !V::SCALAR {
            let column: AxisVec<usize> = values.as_ref().iter().copied().chain([1]).collect();
            slots.left().right().broadcast(&column, shape.as_ref());
        }
        slots.right().node(&self.mask, shape.as_ref());
        Ok(shape)
    }

    #[inline(always)]
    fn compute(&self, ((old, new), replaced): Values<Self>) -> E::Elem {
        let (old, new) = (self.mask.operand.compute(old), self.values.compute(new));
        if replaced { new } else { old }
    }
}

expression!(['i, E, V, I] Put<'i, E, V, I>);
