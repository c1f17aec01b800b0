//! Sorting lanes, or finding their greatest elements.
//!
//! The standard library sorts *entries*: integers with an element's position in their low bits, and as
//! much of its ordinal as fits above that. So equal elements stay in order, and one sort serves every type.

use core::{marker::PhantomData, slice};

use super::bundle::{Lanes, Spacing};
use crate::{
    Element,
    element::Format,
    layout::Span,
    loops::routine::{Engine, Routine, TypedRoutine},
    simd::{LINE, Supported},
    tuning::Tuning,
};

/// An element with a place in a total order, in which NaN is greatest and both zeros are equal.
pub trait Sortable: Element {
    /// The bits of an ordinal that can differ.
    const DIGITS: usize;

    /// A number in the same order, whose digits start at the top.
    fn ordinal(self) -> u128;

    /// Whether it is greater than `bar`, or either is NaN.
    fn may_exceed(self, bar: Self) -> bool;
}

/// Elements that are compared with the bar at once.
const STRETCH: usize = 32;

/// Puts `entries`, which hold positions in the bits of `mask`, in the order of their elements' ordinals
/// past the first `done` digits, with the bits of `flip` inverted.
fn arrange<T: Sortable>(lane: &[T], entries: &mut [u64], [mask, flip]: [u64; 2], done: usize) {
    for entry in entries.iter_mut() {
        let digits = (lane[(*entry & mask) as usize].ordinal() << done >> 64) as u64;
        *entry = (digits ^ flip) & !mask | *entry & mask;
    }
    entries.sort_unstable();
    let done = done + mask.leading_zeros() as usize;
    if done < T::DIGITS {
        for tied in entries.chunk_by_mut(|a, b| (a ^ b) & !mask == 0).filter(|it| it.len() > 1) {
            arrange(lane, tied, [mask, flip], done);
        }
    }
}

/// Puts the positions of the `k` greatest elements at the start of `entries`, in any order. Once that
/// has filled, only what exceeds the least of the best so far is looked at. `entries` must be as long
/// as the lane, or a stretch longer than `k`.
fn shortlist<T: Sortable>(isa: Supported, lane: &[T], entries: &mut [u64], k: usize) {
    let least_of_best = |entries: &mut [u64]| {
        let rank = |&position: &u64| (!lane[position as usize].ordinal(), position);
        lane[*entries.select_nth_unstable_by_key(k - 1, rank).1 as usize]
    };
    let (room, mut count) = (entries.len(), k);
    let mut bar = least_of_best(entries);
    isa.vectorised(
        #[inline(always)]
        || {
            let mut first = room;
            for stretch in lane[room..].chunks(STRETCH) {
                let exceed = |any, value: &T| any | value.may_exceed(bar);
                let whole = stretch.first_chunk::<STRETCH>();
                if whole.is_none_or(|all| all.iter().fold(false, exceed)) {
                    let least = bar.ordinal();
                    for (position, value) in (first as u64..).zip(stretch) {
                        entries[count] = position;
                        count += usize::from(value.ordinal() > least);
                    }
                    if count + STRETCH > room {
                        (bar, count) = (least_of_best(&mut entries[..count]), k);
                    }
                }
                first += STRETCH;
            }
        },
    );
    if count > k {
        least_of_best(&mut entries[..count]);
    }
}

/// Each lane in ascending order, or with `top`, that many of its greatest in descending order. `P`
/// makes a result of an element and its position.
#[derive(Clone, Copy)]
pub struct Sorting<T, P> {
    lanes: Lanes,
    top: Option<usize>,
    result: P,
    element: PhantomData<fn(T)>,
}

impl<T: Sortable, U: Element, P: Fn(T, usize) -> U> Sorting<T, P> {
    pub fn new(lanes: Lanes, top: Option<usize>, result: P) -> Self {
        Self { lanes, top, result, element: PhantomData }
    }

    /// The results of a lane.
    fn kept(&self) -> usize {
        self.top.unwrap_or(self.lanes.len())
    }

    fn entries(&self) -> usize {
        self.kept().saturating_mul(2).saturating_add(STRETCH).min(self.lanes.len())
    }

    /// The lanes in a bundle: those that fit a tile, or that share their lines of memory.
    fn abreast(&self, tuning: &Tuning) -> usize {
        let neighbours = self.lanes.pitch(self.lanes.axis()).min(LINE / size_of::<T>());
        let fitting = tuning.tile_bytes / 2 / size_of::<T>() / self.lanes.len();
        fitting.min(self.lanes.count()).max(neighbours).max(1)
    }

    /// Where the entries, the elements and the results end in the scratch.
    fn ends(&self, tuning: &Tuning) -> Option<[usize; 3]> {
        let after = |start: usize, count: usize, size: usize| {
            count.checked_mul(size)?.checked_add(start)?.checked_next_multiple_of(LINE)
        };
        let (entries, lanes) = (after(0, self.entries(), 8)?, self.abreast(tuning));
        let elements = after(entries, self.lanes.len(), lanes * size_of::<T>())?;
        Some([entries, elements, after(elements, self.kept(), lanes * size_of::<U>())?])
    }
}

impl<T: Sortable, U: Element, P: Fn(T, usize) -> U> Routine for Sorting<T, P> {
    fn label(&self) -> &'static str {
        if self.top.is_some() { "top_k" } else { "sort" }
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        let sorting = 12.0 * self.entries() as f64 * f64::from(self.entries().ilog2() + 1);
        self.lanes.crossed_by(extents) as f64 * (2.0 * self.lanes.len() as f64 + sorting)
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        self.ends(tuning).map_or(usize::MAX, |[.., end]| end)
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (len, kept, span) = (self.lanes.len(), self.kept(), spans[self.lanes.axis()]);
        let starts = self.ends(tuning).expect("the scratch was counted");
        let [elements, results, _] = starts.map(|start| scratch.wrapping_add(start));
        let (mask, flip) = (len.next_power_of_two() as u64 - 1, self.top.map_or(0, |_| u64::MAX));
        let rows = |len: usize, size: usize| Spacing { across: len * size, along: size };
        self.lanes.for_each_bundle((spans, out), self.abreast(tuning), &mut |bundle| {
            // SAFETY: the scratch has room for a bundle's elements, which the read fills.
            let lanes = unsafe {
                bundle.read(engine, (0, len), (elements, rows(len, size_of::<T>())));
                slice::from_raw_parts(elements.cast::<T>(), bundle.count() * len)
            };
            for (number, lane) in lanes.chunks_exact(len).enumerate() {
                // SAFETY: the scratch starts with room for the entries, and this writes them all.
                let entries = unsafe {
                    (0..self.entries()).for_each(|k| scratch.cast::<u64>().add(k).write(k as u64));
                    slice::from_raw_parts_mut(scratch.cast::<u64>(), self.entries())
                };
                if kept < len {
                    shortlist(tuning.isa, lane, entries, kept);
                }
                arrange(lane, &mut entries[..kept], [mask, flip], 0);
                for k in 0..span.len {
                    let position = (entries[span.start + k * span.step] & mask) as usize;
                    let result = (self.result)(lane[position], position);
                    // SAFETY: there is room for `kept` results of each lane, and a span has no more.
                    unsafe { results.cast::<U>().add(number * span.len + k).write(result) }
                }
            }
            let results = (results.cast_const(), rows(span.len, size_of::<U>()), Format::of::<U>());
            // SAFETY: the loops above wrote a result for each step of the span in each lane.
            unsafe { bundle.write(engine, results, (span, 0, span.len)) }
        });
    }
}

// SAFETY: it reads the lanes that a box crosses, and writes each step of the box in each.
unsafe impl<T: Sortable, U: Element, P: Fn(T, usize) -> U + 'static> TypedRoutine
    for Sorting<T, P>
{
    type Operand = T;
    type Elem = U;

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        self.lanes.fit(operands, shape, self.kept())
            && self.kept() <= self.lanes.len()
            && align_of::<T>().max(align_of::<U>()) <= LINE
    }
}
