//! Assigns a typed expression to memory that exists: straight by its loop if it is small, and otherwise by a plan.

use core::mem::MaybeUninit;

use super::{
    evaluate::{Call, Destination, evaluate},
    small::{Buffer, Part, Room, Small, with_large},
};
#[cfg(feature = "rayon")]
use crate::plan::Terms;
use crate::{
    Element, Result,
    graph::Body,
    layout::AnyRank,
    loops::Formula,
    tensor::{Target, ViewMutOf},
    tuning::{Report, Tuning},
};

/// A [`Body`] with its types. Its last node has elements of `Elem`.
pub trait Typed: Body {
    type Elem: Element;
    type Formula: Formula<Elem = Self::Elem>;
    /// It reads the destination's old values.
    const UPDATES: bool = Self::Formula::UPDATES;

    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>>;
}

/// Evaluates a tiny expression without a plan, or returns `false`.
///
/// # Safety
///
/// That of [`evaluate`].
// Its buffer is off the stack again before the arena goes on.
#[inline(never)]
pub unsafe fn evaluate_small<B: Typed>(
    body: &B,
    destination: Destination<'_>,
    (tuning, large): (&Tuning, Option<Room<'_>>),
) -> bool {
    let (mut buffer, is_large) = (<Buffer>::EMPTY, large.is_some());
    let small = &mut Small::new(tuning, large.unwrap_or(&mut buffer.0));
    let Some(part) = body.lower_small(small) else { return false };
    // SAFETY: the caller's contract.
    unsafe {
        if let Some(bytes) = small.lacking()
            && !is_large
            && small.target(&part, destination.1, destination.2).is_some()
        {
            let mut is_done = false;
            with_large(bytes, &mut |room| {
                is_done =
                    room.len() >= bytes && evaluate_small(body, destination, (tuning, Some(room)))
            });
            return is_done;
        }
        small.finish(part, destination).map(Report::publish).is_some()
    }
}

#[inline(always)]
pub fn erased<'t, B: Typed>(target: &Target<'t, B::Elem>) -> Destination<'t> {
    assert!(target.is_initialised() || !B::UPDATES);
    (target.first().cast(), target.shape(), target.strides())
}

/// Evaluates `body` into `target` on this thread. An error comes before any write.
#[inline]
pub fn assign<B: Typed>(body: &B, target: Target<'_, B::Elem>) -> Result<()> {
    let (tuning, destination) = (&Tuning::current(), erased::<B>(&target));
    // SAFETY: a target is borrowed exclusively.
    unsafe {
        if evaluate_small(body, destination, (tuning, None)) {
            Ok(())
        } else {
            evaluate(body, destination, &Call::new(tuning))
        }
    }
}

/// [`assign`], on several threads if the work is large enough.
#[cfg(feature = "rayon")]
#[inline]
pub fn assign_in_parallel<B: Typed<Elem: Send> + Sync>(
    body: &B,
    target: Target<'_, B::Elem>,
) -> Result<()> {
    let (tuning, threads) = (&Tuning::current(), rayon::current_num_threads());
    let destination = erased::<B>(&target);
    // SAFETY: a target is borrowed exclusively. A `Sync` body can lend its inputs to other threads,
    // which may write `Send` elements.
    unsafe {
        if evaluate_small(body, destination, (tuning, None)) {
            Ok(())
        } else {
            evaluate(
                body,
                destination,
                &Call { terms: Terms { threads, ..Terms::PLAIN }, ..Call::new(tuning) },
            )
        }
    }
}

/// [`assign`] to uninitialised memory, which is returned as a view of the new elements.
#[inline]
pub fn initialise<'m, B: Typed, R: AnyRank>(
    body: &B,
    mut memory: ViewMutOf<'m, MaybeUninit<B::Elem>, R>,
) -> Result<ViewMutOf<'m, B::Elem, R>> {
    assign(body, memory.uninit_target())?;
    // SAFETY: an assignment that succeeds writes every element.
    Ok(unsafe { memory.assume_init() })
}
