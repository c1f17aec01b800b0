//! The same elements in another shape.

use super::moves::{AxisMove, Link, Rearranges};
use crate::{
    Result,
    error::or_panic,
    expr::{Expr, expression},
    graph::{Graph, Lowered},
    layout::{AnyRank, IndexMap, IntoShape, Rank, shape},
    loops::Input,
    tensor::ViewMutOf,
};

/// The elements of `E`, in row-major order, in a shape of rank `R`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Reshape<E, R: AnyRank> {
    operand: E,
    shape: R::Shape,
}

/// Gives every expression [`reshape`](Self::reshape).
pub trait ReshapeExt: Expr {
    /// Reads the elements in logical row-major order into `shape`, which must hold as many.
    ///
    /// It never copies, even over a permutation. Where the new axes do not divide the old ones,
    /// evaluation gathers runs, which is slower than following strides.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// assert_eq!(t.transpose().reshape([6]).to_tensor(), Tensor::from([0, 3, 1, 4, 2, 5]));
    /// ```
    #[inline(always)]
    fn reshape<const M: usize>(self, shape: [usize; M]) -> Reshape<Self, Rank<M>> {
        Reshape { operand: self, shape }
    }

    /// [`reshape`](Self::reshape), checked now. An array gives a static rank, and a borrowed slice a
    /// run-time rank.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2, 3, 4, 5]);
    /// assert_eq!(t.try_reshape(&[3, 1, 2])?.to_tensor().shape(), [3, 1, 2]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_reshape<S: IntoShape>(self, shape: S) -> Result<Reshape<Self, S::Rank>> {
        let node = Reshape { operand: self, shape: shape.into_shape()? };
        node.try_shape().map(|_| node)
    }
}

impl<E: Expr> ReshapeExt for E {}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`ReshapeExt::reshape`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_reshape`](Self::try_reshape) gives an error.
    #[track_caller]
    pub fn reshape<const M: usize>(self, shape: [usize; M]) -> ViewMutOf<'a, T, Rank<M>> {
        or_panic(self.try_reshape(shape))
    }

    /// The same elements in `shape`. It is an error if that holds another number of them, or if
    /// strides cannot express it. An array gives a static rank, and a borrowed slice a run-time rank.
    pub fn try_reshape<S: IntoShape>(self, shape: S) -> Result<ViewMutOf<'a, T, S::Rank>> {
        self.moved(Regroup::<S::Rank>(shape.into_shape()?))
    }
}

impl<E: Expr, R: AnyRank> Expr for Reshape<E, R> {
    type Elem = E::Elem;
    type Rank = R;
    type Formula = Input<E::Elem>;

    #[inline]
    fn try_shape(&self) -> Result<R::Shape> {
        shape::check_reshape(self.operand.try_shape()?.as_ref(), self.shape.as_ref())?;
        Ok(self.shape)
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> E::Elem {
        let from = self.operand.shape();
        let mut source = from;
        shape::unflatten(
            from.as_ref(),
            shape::flatten(self.shape.as_ref(), index),
            source.as_mut(),
        );
        self.operand.element_at(source.as_ref())
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.operand.lower(graph)?;
        shape::check_reshape(value.shape(), self.shape.as_ref())?;
        graph.reshape(value, self.shape.as_ref())
    }
}

impl<E: Expr, R: AnyRank> Link for Reshape<E, R> {
    type Operand = E;
    type Move = Regroup<R>;

    #[inline(always)]
    fn unlink(self) -> (E, Regroup<R>) {
        (self.operand, Regroup(self.shape))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Regroup<R: AnyRank>(R::Shape);

impl<R: AnyRank, S: AnyRank> AxisMove<R> for Regroup<S> {
    type Rank = S;
    type Effect = Rearranges;
    const NAME: &'static str = "reshape";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let to = self.0.as_ref();
        shape::check_rank::<S>(to.len())?;
        shape::check_reshape(shape, to)?;
        Ok(IndexMap::Regrouped(to.iter().copied().collect()))
    }
}

expression!([E, R: AnyRank] Reshape<E, R>);
