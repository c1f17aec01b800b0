//! The gradient of `take`.

use super::indices::Indices;
use crate::{
    Element, Result,
    error::error,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{HasAxis, Integer, shape},
    loops::{Input, position},
    ops::{
        CHECKED,
        reduce::wide::{narrow, widen, widens},
        reduction::Number,
        structure::{Arranged, Arrangement},
    },
};

/// Gives every expression [`scatter_add`](Self::scatter_add), with indices of type `I`.
pub trait ScatterAddExt<I: Integer>: Expr {
    /// Starts from zeros with `extent` along axis `A`, and adds slice `k` of this at `indices[k]`.
    /// It is the gradient of [`take`](crate::ops::TakeExt::take), and checks indices as that does.
    ///
    /// Slices are added in the order of `k`, as by NumPy's `add.at`, whatever the layout and the
    /// number of threads. `f16` and `bf16` are added in `f32`, and rounded once. The assignment may
    /// allocate a buffer for the result.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let upstream = Tensor::from([[1, 2], [3, 4], [5, 6]]);
    /// let gradient = upstream.scatter_add::<0>(&[2, 0, 2], 3);
    /// assert_eq!(gradient.to_tensor(), Tensor::from([[3, 4], [0, 0], [6, 8]]));
    /// ```
    #[inline]
    fn scatter_add<const A: isize>(
        self,
        indices: &[I],
        extent: usize,
    ) -> Arranged<ScatterAdd<'_, Self, I>>
    where
        Self::Rank: HasAxis<A>,
        Self::Elem: Number,
    {
        Arranged(ScatterAdd { operand: self, axis: A, indices, extent })
    }

    /// [`scatter_add`](Self::scatter_add) for an axis known at run time. The axis and the indices
    /// are checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let weights = Tensor::from([1.0, 0.5, 0.25]);
    /// let histogram = weights.try_scatter_add(0, &[1, 0, 1], 2)?;
    /// assert_eq!(histogram.to_tensor(), Tensor::from([0.5, 1.25]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_scatter_add(
        self,
        axis: isize,
        indices: &[I],
        extent: usize,
    ) -> Result<Arranged<ScatterAdd<'_, Self, I>>>
    where
        Self::Elem: Number,
    {
        Arranged::checked(ScatterAdd { operand: self, axis, indices, extent })
    }
}

impl<E: Expr, I: Integer> ScatterAddExt<I> for E {}

#[derive(Clone, Copy, Debug)]
pub struct ScatterAdd<'i, E, I> {
    operand: E,
    axis: isize,
    indices: &'i [I],
    extent: usize,
}

impl<E: Expr, I: Integer> ScatterAdd<'_, E, I> {
    /// The result's shape and the axis in it. The indices are not looked at.
    fn resolve(&self, operand: &[usize]) -> Result<(ShapeOf<E>, usize)> {
        let axis = shape::resolve("scatter_add", self.axis, operand.len())?;
        if operand[axis] != self.indices.len() {
            return Err(error!(
                Shape,
                "scatter_add: there are {} indices for axis {axis} of shape {operand:?}",
                self.indices.len()
            ));
        }
        let mut shape = shape::from_slice::<E::Rank>(operand)?;
        shape.as_mut()[axis] = self.extent;
        shape::count(shape.as_ref()).map(|_| (shape, axis))
    }

    fn check(&self, (shape, axis): (ShapeOf<E>, usize)) -> Result<()> {
        Indices::new(self.indices).check("scatter_add", axis, shape.as_ref())
    }
}

impl<T: Number, E: Expr<Elem = T>, I: Integer> Arrangement for ScatterAdd<'_, E, I> {
    type Elem = T;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let resolved = self.resolve(self.operand.try_shape()?.as_ref())?;
        self.check(resolved).map(|()| resolved.0)
    }

    fn element_at(&self, index: &[usize]) -> T {
        let (mut source, axis) = self.resolve(self.operand.shape().as_ref()).expect(CHECKED);
        source.as_mut().copy_from_slice(index);
        let lands = |&slice: &usize| position(self.indices[slice], self.extent) == index[axis];
        T::from_wide((0..self.indices.len()).filter(lands).fold(T::ZERO, |sum, slice| {
            source.as_mut()[axis] = slice;
            Element::element_add(sum, self.operand.element_at(source.as_ref()).to_wide())
        }))
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<T>> {
        let terms = self.operand.lower(graph)?;
        let resolved = self.resolve(terms.shape())?;
        let terms = widen(graph, terms)?;
        let (terms, check) = (graph.settle(terms)?, graph.keep(move || self.check(resolved))?);
        let adding = (T::ZERO, <T::Wide as Element>::element_add);
        let sums = graph.scatter(terms, (resolved.1, self.indices, self.extent), adding, check)?;
        let sums = narrow::<T>(graph, sums)?;
        if const { widens::<T>() } { graph.opaque(sums) } else { Ok(sums) }
    }
}
