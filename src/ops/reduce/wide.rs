//! Converting numbers to the type that their sums and products accumulate in, and back.

use core::marker::PhantomData;

use super::numbers::Number;
use crate::{
    element::same_type,
    expr::{UnaryOp, operation},
    graph::{Graph, Lowered, Value},
    loops::{self, Batching, Formula, GoesOn, Input},
    simd::{Batch, Halves},
};

/// Whether that is another type.
pub const fn widens<T: Number>() -> bool {
    size_of::<T>() != size_of::<T::Wide>()
}

pub fn widen<'g, F: Formula<Elem: Number>>(
    graph: &mut Graph<'g>,
    value: Value<'g, F>,
) -> Lowered<'g, Input<<F::Elem as Number>::Wide>> {
    match const { widens::<F::Elem>() } {
        true => Ok(graph.unary(&Widen, value)?.into_input()),
        false => Ok(value.into_input()),
    }
}

pub fn narrow<'g, T: Number>(
    graph: &mut Graph<'g>,
    value: Value<'g, Input<T::Wide>>,
) -> Lowered<'g, Input<T>> {
    match const { widens::<T>() } {
        true => Ok(graph.unary(&Narrow::<T>(PhantomData), value)?.into_input()),
        false => Ok(value.into_input()),
    }
}

#[derive(Clone, Copy)]
struct Widen;

#[derive(Clone, Copy)]
struct Narrow<T>(PhantomData<T>);

operation!(Widen, "cast");
operation!([T: Number] Narrow<T>, "cast");

impl<T: Number> UnaryOp<T> for Widen {
    type Output = T::Wide;
    type Ending = GoesOn;
    const BATCHING: Batching = Batching::Faster.on::<T>();

    #[inline(always)]
    fn apply(&self, value: T) -> T::Wide {
        value.to_wide()
    }

    #[inline(always)]
    fn batch(&self, halves: Halves, values: Batch<T>) -> Option<Batch<T::Wide>> {
        same_type(loops::widened(halves, values)?)
    }
}

impl<T: Number> UnaryOp<T::Wide> for Narrow<T> {
    type Output = T;
    type Ending = GoesOn;
    const BATCHING: Batching = Batching::Faster.on::<T>();

    #[inline(always)]
    fn apply(&self, value: T::Wide) -> T {
        T::from_wide(value)
    }

    #[inline(always)]
    fn batch(&self, halves: Halves, values: Batch<T::Wide>) -> Option<Batch<T>> {
        loops::narrowed(halves, same_type(values)?)
    }
}
