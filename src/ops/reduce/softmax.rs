//! The softmax and its logarithm, from two reductions and the arithmetic between them. Rows that
//! fit the cache have routines, which do those at once.

use core::marker::PhantomData;

use super::{
    node::Reduce,
    numbers::{Number, Ordered},
    reducers::{Max, Sum, steps},
};
use crate::{
    Result,
    element::same_type,
    expr::{Binary, Expr, Minus, ShapeOf, Times, Unary, UnaryOp, operation},
    graph::{Graph, Lowered, Value},
    layout::{AxisSet, AxisVec, shape},
    loops::{
        Batching, Fold, GoesOn, Input,
        lanes::{Lanes, PARTIALS, ROW_LENGTHS, RowSoftmax, SEGMENT, ShortSoftmax, normaliser},
        narrowed, widened,
    },
    ops::{
        CHECKED,
        elementwise::{define::function, floating::Floating},
        structure::Arrangement,
    },
    simd::{Batch, Halves, Math, math},
};

#[derive(Clone, Copy, Debug)]
pub struct Softmax<E, const LOG: bool> {
    operand: E,
    axis: isize,
}

impl<E, const LOG: bool> Softmax<E, LOG> {
    const NAME: &str = if LOG { "log_softmax" } else { "softmax" };

    pub(super) fn new(operand: E, axis: isize) -> Self {
        Self { operand, axis }
    }
}

impl<T: Floating, E: Expr<Elem = T>, const LOG: bool> Arrangement for Softmax<E, LOG> {
    type Elem = T;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let shape = self.operand.try_shape()?;
        shape::resolve(Self::NAME, self.axis, shape.as_ref().len()).map(|_| shape)
    }

    fn element_at(&self, index: &[usize]) -> T {
        let axis = shape::resolve(Self::NAME, self.axis, index.len()).expect(CHECKED);
        let (x, axes) = (Unary::new(Widen, self.operand), AxisSet::only(axis));
        let shifted = Binary::new(Minus, x, Reduce::keeping(x, Max::default(), axes));
        let power = Unary::new(Power, shifted);
        let shape = self.operand.try_shape().expect(CHECKED);
        let total = match has_routine(shape.as_ref(), axis) {
            true => row_total(x, index, shape.as_ref()[axis]),
            false => {
                let mut first = AxisVec::from_iter(index.iter().copied());
                first[axis] = 0;
                Reduce::keeping(power, Sum::default(), axes).element_at(&first)
            }
        };
        let by = normaliser::<_, LOG>(total);
        Narrow::<T>(PhantomData).apply(match LOG {
            true => shifted.element_at(index) - by,
            false => power.element_at(index) * by,
        })
    }

    /// The operand is lowered once, so that it is one node even if it has a closure.
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<T>> {
        let value = self.operand.lower(graph)?.into_input::<T>();
        let axis = shape::resolve(Self::NAME, self.axis, value.shape().len())?;
        if value.shape().contains(&0) {
            return Ok(value);
        }
        if const { size_of::<T>() == size_of::<T::Computed>() } {
            return Ok(normalise::<T::Computed, LOG>(graph, value.into_input(), axis)?.into_input());
        }
        let wide = graph.unary(&Widen, value)?.into_input();
        let result = normalise::<T::Computed, LOG>(graph, wide, axis)?;
        Ok(graph.unary(&Narrow::<T>(PhantomData), result)?.into_input())
    }
}

fn has_routine(shape: &[usize], axis: usize) -> bool {
    axis + 1 == shape.len() && (2..=*ROW_LENGTHS.end()).contains(&shape[axis])
}

/// The sum of the powers in the row of `index`, in the order of [`RowSoftmax`].
fn row_total<T: Math>(x: impl Expr<Elem = T>, index: &[usize], len: usize) -> T {
    let value = |k: usize| {
        let mut at = AxisVec::from_iter(index.iter().copied());
        at[index.len() - 1] = k;
        x.element_at(&at)
    };
    let greatest = (0..len).map(value).fold(T::neg_infinity(), T::max);
    let segment = |first: usize| {
        let mut sums = [T::zero(); PARTIALS];
        for k in first..len.min(first + SEGMENT) {
            sums[k % PARTIALS] = sums[k % PARTIALS] + Power.apply(value(k) - greatest);
        }
        for half in (0..PARTIALS.ilog2()).rev().map(|level| 1 << level) {
            (0..half).for_each(|k| sums[k] = sums[k] + sums[k + half]);
        }
        sums[0].double()
    };
    T::narrowed((0..len).step_by(SEGMENT).map(segment).fold(T::zero().double(), |a, b| a + b))
}

fn normalise<'g, T: Ordered + Number + Math, const LOG: bool>(
    graph: &mut Graph<'g>,
    x: Value<'g, Input<T>>,
    axis: usize,
) -> Lowered<'g, Input<T>> {
    let (shape, axes, x) = (x.shape(), AxisSet::only(axis), graph.settle(x)?);
    if has_routine(shape, axis) {
        let (followed, key, result) =
            (Lanes::new(shape, axis).followed(), &[axis][..], (shape, T::of(0.0)));
        return match ROW_LENGTHS.contains(&shape[axis]) {
            true => {
                graph.routine((RowSoftmax::<T, LOG>::new(shape), key), &[(x, &followed)], result)
            }
            false => {
                graph.routine((ShortSoftmax::<T, LOG>::new(shape), key), &[(x, &followed)], result)
            }
        };
    }
    let mut kept = AxisVec::from_iter(shape.iter().copied());
    kept[axis] = 1;
    let greatest = graph.reduce(x.again(), (Greatest, axes), &kept)?;
    let shifted = graph.binary(&Minus, (x.again(), greatest.again()), shape)?;
    let power = graph.unary(&Power, shifted)?;
    let total = graph.reduce(power.again(), (Sum::default(), axes), &kept)?;
    if !LOG {
        let share = graph.unary(&Reciprocal, total)?;
        return Ok(graph.binary(&Times, (power, share), shape)?.into_input());
    }
    let (shifted, log) = (graph.binary(&Minus, (x, greatest), shape)?, graph.unary(&Log, total)?);
    Ok(graph.binary(&Minus, (shifted, log), shape)?.into_input())
}

/// A maximum that passes over NaN, and so is one instruction. The sum spreads NaN to its lane anyway.
#[derive(Clone, Copy)]
struct Greatest;

impl<T: Ordered> Fold<T> for Greatest {
    type Partial = T::Key;
    type Item = T;
    const IDENTITY: T::Key = T::BOUNDS[0];
    const ROUNDS: bool = false;
    steps!(T, |x, _| x.to_key(), |a, b| if b > a { b } else { a }, |_, total, _| T::from_key(
        total
    ));
}

function!(Power "exp" costing 14 [T: Math] (x: T) -> T { math::exp_lifted(x) });
function!(Reciprocal "recip" costing 16 [T: Math] (total: T) -> T { normaliser::<T, false>(total) });
function!(Log "ln" costing 20 [T: Math] (total: T) -> T { normaliser::<T, true>(total) });

/// To the type that an element computes in.
#[derive(Clone, Copy)]
struct Widen;

/// Back to `T`.
#[derive(Clone, Copy)]
struct Narrow<T>(PhantomData<T>);

operation!(Widen, "cast");
operation!([T: Floating] Narrow<T>, "cast");

impl<T: Floating> UnaryOp<T> for Widen {
    type Output = T::Computed;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T) -> T::Computed {
        value.to_key()
    }

    const BATCHING: Batching = Batching::Faster.on::<T>();

    #[inline(always)]
    fn batch(&self, halves: Halves, values: Batch<T>) -> Option<Batch<T::Computed>> {
        same_type(widened(halves, values)?)
    }
}

impl<T: Floating> UnaryOp<T::Computed> for Narrow<T> {
    type Output = T;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T::Computed) -> T {
        T::from_key(value)
    }

    const BATCHING: Batching = Batching::Faster.on::<T>();

    #[inline(always)]
    fn batch(&self, halves: Halves, values: Batch<T::Computed>) -> Option<Batch<T>> {
        narrowed(halves, same_type(values)?)
    }
}
