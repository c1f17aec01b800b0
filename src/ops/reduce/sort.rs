//! Sorting along an axis, and the greatest few.

use alloc::vec::Vec;

use super::numbers::Ordered;
use crate::{
    Element, Result,
    error::error,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{AxisVec, shape},
    loops::{
        Input,
        lanes::{Lanes, Sortable, Sorting},
    },
    ops::{CHECKED, structure::Arrangement},
};

/// The elements in ascending order, or with `top`, that many of the greatest in descending order.
#[derive(Clone, Copy, Debug)]
pub struct Sort<E> {
    operand: E,
    axis: isize,
    top: Option<usize>,
}

/// The positions of those elements.
#[derive(Clone, Copy, Debug)]
pub struct Argsort<E>(pub(super) Sort<E>);

impl<E> Argsort<E> {
    pub(super) fn new(operand: E, axis: isize) -> Self {
        Self(Sort::new(operand, axis))
    }
}

impl<E> Sort<E> {
    pub(super) fn new(operand: E, axis: isize) -> Self {
        Self { operand, axis, top: None }
    }

    pub(super) fn top(operand: E, axis: isize, k: usize) -> Self {
        Self { operand, axis, top: Some(k) }
    }
}

/// Turns an operand's shape into the result's, and gives the axis.
fn cut(name: &str, shape: &mut [usize], axis: isize, top: Option<usize>) -> Result<usize> {
    let axis = shape::resolve(if top.is_some() { "top_k" } else { name }, axis, shape.len())?;
    match top.unwrap_or(shape[axis]) {
        k if k > shape[axis] => Err(error!(
            Shape,
            "top_k: k is {k}, but axis {axis} of shape {shape:?} has only {} elements", shape[axis]
        )),
        k => {
            shape[axis] = k;
            Ok(axis)
        }
    }
}

impl<T: Ordered, E: Expr<Elem = T>> Sort<E> {
    fn checked_shape(&self, name: &str) -> Result<ShapeOf<E>> {
        let mut shape = self.operand.try_shape()?;
        cut(name, shape.as_mut(), self.axis, self.top).map(|_| shape)
    }

    /// The definition: an element of the result, and its position in the operand.
    fn choose(&self, index: &[usize]) -> (T, usize) {
        let axis = shape::resolve("sort", self.axis, index.len()).expect(CHECKED);
        let mut at = AxisVec::from_iter(index.iter().copied());
        let element = |position| {
            at[axis] = position;
            (self.operand.element_at(&at), position)
        };
        let mut lane: Vec<_> = (0..self.operand.shape().as_ref()[axis]).map(element).collect();
        let (top, rank) = (self.top.is_some(), index[axis]);
        *select(&mut lane, top, rank)
    }

    fn lower_as<'g, U: Element>(
        &'g self,
        graph: &mut Graph<'g>,
        name: &str,
        result: impl Fn(T, usize) -> U + Copy + 'static,
    ) -> Lowered<'g, Input<U>> {
        let value = self.operand.lower(graph)?.into_input::<T>();
        let value = graph.settle(value)?;
        let mut shape = AxisVec::from_iter(value.shape().iter().copied());
        let axis = cut(name, &mut shape, self.axis, self.top)?;
        let (lanes, blank) =
            (Lanes::new(value.shape(), axis), result(T::from_key(T::BOUNDS[0]), 0));
        let parameters = [axis, self.top.is_some().into()];
        let routine = (Sorting::new(lanes, self.top, result), &parameters[..]);
        graph.routine(routine, &[(value, &lanes.followed())], (&shape, blank))
    }
}

/// The element and position that come after `rank` others.
fn select<T: Ordered>(lane: &mut [(T, usize)], descending: bool, rank: usize) -> &(T, usize) {
    let compare = |a: T, b: T| a.to_key().partial_cmp(&b.to_key());
    let order = |&(a, i): &(T, usize), &(b, j): &(T, usize)| {
        let by_nan = || compare(a, a).is_none().cmp(&compare(b, b).is_none());
        let ascending = compare(a, b).unwrap_or_else(by_nan);
        (if descending { ascending.reverse() } else { ascending }).then(i.cmp(&j))
    };
    lane.select_nth_unstable_by(rank, order).1
}

fn value<T>(value: T, _: usize) -> T {
    value
}

fn position<T>(_: T, position: usize) -> usize {
    position
}

impl<T: Ordered, E: Expr<Elem = T>> Arrangement for Sort<E> {
    type Elem = T;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        self.checked_shape("sort")
    }

    fn element_at(&self, index: &[usize]) -> T {
        self.choose(index).0
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<T>> {
        self.lower_as(graph, "sort", value::<T>)
    }
}

impl<T: Ordered, E: Expr<Elem = T>> Arrangement for Argsort<E> {
    type Elem = usize;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        self.0.checked_shape("argsort")
    }

    fn element_at(&self, index: &[usize]) -> usize {
        self.0.choose(index).1
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<usize>> {
        self.0.lower_as(graph, "argsort", position::<T>)
    }
}

impl<T: Ordered> Sortable for T {
    const DIGITS: usize = 8 * size_of::<T::Key>();

    #[inline(always)]
    fn ordinal(self) -> u128 {
        T::ordinal_of(self.to_key()) << (128 - Self::DIGITS)
    }

    #[inline(always)]
    fn may_exceed(self, bar: T) -> bool {
        !self.to_key().le(&bar.to_key())
    }
}
