//! Class numbers as rows with a single 1.

use core::{any::TypeId, marker::PhantomData};

use num_traits::{One, Zero};

use crate::{
    Element, Error, Result,
    error::{error, or_panic},
    expr::{BinaryOp, Expr, ShapeOf, expression},
    graph::{Graph, Identity, Lowered},
    layout::{Grow, Integer, Rank, shape},
    loops::{Apply2, Elements, Input, Operation, Run, position},
    ops::{MapExt, ReduceExt},
    sealed::Sealed,
};

/// The indices `E`, each as a row of `T` with a single 1.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct OneHot<E, T> {
    indices: E,
    classes: usize,
    element: PhantomData<T>,
}

/// Gives expressions of indices [`one_hot`](Self::one_hot).
pub trait OneHotExt: Expr {
    /// Adds a last axis of extent `classes`, which is 1 at each element's value and 0 elsewhere. A
    /// negative index counts from the end.
    ///
    /// An index out of range is an error, raised before anything is written. Finding it takes a
    /// pass over the indices of its own.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let labels = Tensor::from([2, 0]);
    /// assert_eq!(labels.one_hot::<u8>(3).to_tensor(), Tensor::from([[0, 0, 1], [1, 0, 0]]));
    /// assert!(labels.one_hot::<u8>(2).try_to_tensor().is_err());
    /// ```
    #[inline(always)]
    fn one_hot<T: Element + Zero + One>(self, classes: usize) -> OneHot<Self, T>
    where
        Self::Elem: Integer,
        Self::Rank: Grow,
    {
        OneHot { indices: self, classes, element: PhantomData }
    }
}

impl<E: Expr> OneHotExt for E {}

#[inline(always)]
fn is_outside(index: impl Integer, classes: usize) -> bool {
    !(-(classes as i128)..classes as i128).contains(&index.widen())
}

impl<I: Integer, E: Expr<Elem = I>, T> OneHot<E, T> {
    /// The error for the first index out of range, which there must be.
    #[cold]
    fn fault(&self) -> Error {
        let (classes, shape) = (self.classes, or_panic(self.indices.try_shape()));
        let mut at = shape;
        at.as_mut().fill(0);
        while !is_outside(self.indices.element_at(at.as_ref()), classes)
            && shape::advance(shape.as_ref(), at.as_mut())
        {}
        let index = self.indices.element_at(at.as_ref()).widen();
        error!(Index, "one_hot: index {index} at {at:?} is out of range for {classes} classes")
    }
}

impl<E: Expr<Elem: Integer, Rank: Grow>, T: Element + Zero + One> OneHot<E, T> {
    fn shape_over(&self, indices: ShapeOf<E>) -> Result<ShapeOf<Self>> {
        let rank = indices.as_ref().len();
        shape::check_room("one_hot", rank)?;
        // An empty result runs nothing, so its indices would go unchecked.
        if self.classes == 0 && !indices.as_ref().contains(&0) {
            return Err(error!(
                Index,
                "one_hot: the indices of shape {indices:?} are out of range for 0 classes"
            ));
        }
        let shape = E::Rank::insert(indices, rank, self.classes);
        shape::count(shape.as_ref()).map(|_| shape)
    }

    fn marking(&self) -> Marking<T> {
        Marking(self.classes, PhantomData)
    }

    /// The indices are read an extra time for this, since an error must come before any write.
    fn check(&self) -> Result<()> {
        let classes = self.classes;
        match self.indices.map(move |index| is_outside(index, classes)).try_any()? {
            true => Err(self.fault()),
            false => Ok(()),
        }
    }
}

// The fused loop compares the indices with the class numbers, each broadcast over the other's axes.
impl<E: Expr<Elem: Integer, Rank: Grow>, T: Element + Zero + One> Expr for OneHot<E, T> {
    type Elem = T;
    type Rank = <E::Rank as Grow>::Higher;
    type Formula = Apply2<Marking<T>, Input<E::Elem>, Input<usize>>;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        self.shape_over(self.indices.try_shape()?)
    }

    fn element_at(&self, index: &[usize]) -> T {
        let (&class, leading) = index.split_last().expect("the node has an axis of classes");
        let index = self.indices.element_at(leading);
        if is_outside(index, self.classes) {
            panic!("{}", self.fault());
        }
        self.marking().apply(index, if self.classes == 1 { 0 } else { class })
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let indices = self.indices.lower(graph)?;
        let shape = self.shape_over(shape::from_slice::<E::Rank>(indices.shape())?)?;
        let (shape, rank) = (shape.as_ref(), indices.shape().len());
        let indices = graph.broadcast(indices, 0, shape)?;
        let (indices, check) = (graph.settle(indices)?, graph.keep(|| self.check())?);
        // The check goes with the class numbers, so those of other indices are another node.
        let key =
            Identity::Given(TypeId::of::<Marking<T>>(), graph.keep(indices.id().to_ne_bytes())?);
        let classes = graph.generate(&Positions, &[self.classes], Some(key), Some(check))?;
        let (classes, marking) =
            (graph.broadcast(classes, rank, shape)?, graph.keep(self.marking())?);
        graph.binary(marking, (indices, classes), shape)
    }
}

/// Each index of one axis.
#[derive(Clone, Copy)]
struct Positions;

impl Elements for Positions {
    type Elem = usize;
    type Rank = Rank<1>;

    #[inline(always)]
    fn element(&self, run: &Run<Rank<1>>, k: usize) -> usize {
        run.position(k)
    }
}

/// Compares an index with a class number, given how many classes there are.
#[derive(Clone, Copy)]
pub struct Marking<T>(usize, PhantomData<T>);

impl<T> Sealed for Marking<T> {}

impl<T: Element> Operation for Marking<T> {
    const LABEL: &'static str = "one_hot";

    fn identity(&self) -> Option<(TypeId, usize)> {
        Some((TypeId::of::<Self>(), self.0))
    }
}

impl<I: Integer, T: Element + Zero + One> BinaryOp<I, usize> for Marking<T> {
    type Output = T;
    const NAME: &'static str = "one_hot";

    #[inline(always)]
    fn apply(&self, index: I, class: usize) -> T {
        if position(index, self.0) == class { T::one() } else { T::zero() }
    }
}

expression!([E, T] OneHot<E, T>);
