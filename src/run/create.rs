//! Evaluates a typed expression into a new tensor.

use super::{
    assign::{Typed, evaluate_small},
    evaluate::{Call, plan_and_run},
    small::{Buffer, Part, Small},
};
use crate::{
    Element, Result,
    arena::{Arena, STACK},
    graph::{Body, Graph},
    layout::{AnyRank, shape},
    plan::Terms,
    tensor::TensorOf,
    tuning::{Report, Tuning},
};

/// [`evaluate_small`] into a new tensor.
#[inline(never)]
fn create_small<B: Typed, R: AnyRank>(body: &B) -> Result<Option<TensorOf<B::Elem, R>>> {
    let (tuning, mut buffer) = (&Tuning::current(), <Buffer>::EMPTY);
    let small = &mut Small::new(tuning, &mut buffer.0);
    let has_rank = |part: &Part<'_, _>| R::STATIC.is_none_or(|rank| rank == part.shape().len());
    let part = body.lower_small(small).filter(|part| has_rank(part) && small.may_finish(part));
    let Some(part) = part else { return Ok(None) };
    let shape = shape::from_slice::<R>(part.shape())?;
    // SAFETY: it is new memory of that shape, and is all written if there is a report.
    unsafe {
        TensorOf::written_by(shape, |first| {
            let destination = (first, shape.as_ref(), None);
            Ok(match small.lacking().is_some() {
                true => evaluate_small(body, destination, (tuning, None)),
                false => small.finish(part, destination).map(Report::publish).is_some(),
            })
        })
    }
}

/// Evaluates `body` into a new tensor.
#[inline(always)]
pub fn create<B: Typed, R: AnyRank>(body: &B) -> Result<TensorOf<B::Elem, R>> {
    // SAFETY: any body may have one thread.
    unsafe { create_on(body, 1) }
}

/// [`create`], on several threads if the work is large enough.
#[cfg(feature = "rayon")]
#[inline]
pub fn create_in_parallel<B: Typed<Elem: Send> + Sync, R: AnyRank>(
    body: &B,
) -> Result<TensorOf<B::Elem, R>> {
    // SAFETY: the bounds say so.
    unsafe { create_on(body, rayon::current_num_threads()) }
}

/// # Safety
///
/// With several `threads`, the body must be `Sync` and its elements `Send`.
#[inline(always)]
unsafe fn create_on<B: Typed, R: AnyRank>(
    body: &B,
    threads: usize,
) -> Result<TensorOf<B::Elem, R>> {
    assert!(!B::UPDATES);
    match create_small(body)? {
        Some(tensor) => Ok(tensor),
        // SAFETY: the caller's contract.
        None => unsafe { create_planned(body, threads) },
    }
}

/// # Safety
///
/// That of [`create_on`], and the body must have elements of `T`.
#[inline(never)]
unsafe fn create_planned<T: Element, R: AnyRank>(
    body: &dyn Body,
    threads: usize,
) -> Result<TensorOf<T, R>> {
    let (tuning, mut tensor) = (&Tuning::current().for_new_memory(), None);
    Arena::growing(STACK[1], &mut |arena| {
        let (graph, call) = (
            &mut Graph::new(arena),
            &Call { terms: Terms { fresh: true, threads, ..Terms::PLAIN }, ..Call::new(tuning) },
        );
        let root = body.lower(graph, None)?;
        // SAFETY: it is new memory of the root's shape, and a run that succeeds writes all of it.
        tensor = unsafe {
            TensorOf::written_by(shape::from_slice::<R>(root.shape)?, |first| {
                plan_and_run(graph, root, (first, root.shape, None), call).map(|()| true)
            })
        }?;
        Ok(())
    })?;
    Ok(tensor.expect("it has been written"))
}
