//! Sorting lanes, or finding their greatest elements.
//!
//! What is sorted is *entries*: integers with an element's position in their low bits, and as much of
//! its ordinal as fits above that. So equal elements stay in order, and one sort serves every type. It is
//! the standard library's, unless there are lanes enough for a [`network`].

use core::{marker::PhantomData, slice};

use super::{
    bundle::{Lanes, Spacing},
    network::{self, ABREAST, Row},
};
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

/// The longest lanes for a network, whose work for each element grows with the square of the logarithm.
const NETWORK: usize = 1 << 13;

/// How entries are made. Their top three bits are those that a [`Row`] needs.
#[derive(Clone, Copy)]
struct Entries {
    /// The bits of the position.
    mask: u64,
    /// All ones for a descending order.
    flip: u64,
}

impl Entries {
    /// The entry for the digits of the ordinal past the first `done`.
    #[inline(always)]
    fn of<T: Sortable>(self, value: T, position: u64, done: usize) -> u64 {
        let digits = (value.ordinal() << done >> 64) as u64 ^ self.flip;
        1 << 61 | digits >> 3 & !self.mask | position
    }

    /// Orders the positions in `entries` by the digits past the first `done`.
    fn arrange<T: Sortable>(self, lane: &[T], entries: &mut [u64], done: usize) {
        for entry in entries.iter_mut() {
            *entry = self.of(lane[(*entry & self.mask) as usize], *entry & self.mask, done);
        }
        entries.sort_unstable();
        self.break_ties(lane, entries, done);
    }

    /// Goes on to the next digits where sorted entries had no room for them.
    fn break_ties<T: Sortable>(self, lane: &[T], entries: &mut [u64], done: usize) {
        let done = done + self.mask.leading_zeros() as usize - 3;
        if done < T::DIGITS {
            let runs = entries.chunk_by_mut(|a, b| (a ^ b) & !self.mask == 0);
            runs.filter(|run| run.len() > 1).for_each(|run| self.arrange(lane, run, done));
        }
    }

    /// Sorts the entries of the first [`ABREAST`] lanes, each of `len`, into `rows`.
    fn abreast<T: Sortable>(self, isa: Supported, (lanes, len): (&[T], usize), rows: &mut [Row]) {
        rows[len..].fill(network::FILLER);
        for (k, lane) in (0..ABREAST).zip(lanes.chunks_exact(len)) {
            for (position, (row, &value)) in rows.iter_mut().zip(lane).enumerate() {
                row[k] = self.of(value, position as u64, 0);
            }
        }
        network::sort(isa, rows);
    }
}

/// Puts the positions of the `k` greatest elements at the start of `entries`, in any order. Once that
/// has filled, only what exceeds the least of the best so far is looked at. `entries` must start
/// as the first positions, and have more than `k`.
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
                let bit =
                    |bits, (k, value): (usize, &T)| bits | u32::from(value.may_exceed(bar)) << k;
                let mut bits = match stretch.first_chunk::<STRETCH>() {
                    Some(whole) => whole.iter().enumerate().fold(0, bit),
                    None => (1 << stretch.len()) - 1,
                };
                while bits != 0 {
                    let position = first + bits.trailing_zeros() as usize;
                    entries[count] = position as u64;
                    count += usize::from(lane[position].ordinal() > bar.ordinal());
                    if count == room {
                        (bar, count) = (least_of_best(entries), k);
                    }
                    bits &= bits - 1;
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

    /// Whether whole lanes go through a network, which beats a search unless that keeps few.
    fn has_network(&self) -> bool {
        let (len, lanes) = (self.lanes.len(), self.lanes.count());
        len <= NETWORK && len <= 128 + 12 * self.kept() && lanes >= ABREAST / 2
    }

    /// The entries of one lane.
    fn entries(&self) -> usize {
        let shortlist = self.kept().saturating_mul(2).saturating_add(4);
        if self.has_network() { self.lanes.len() } else { shortlist.min(self.lanes.len()) }
    }

    fn rows(&self) -> usize {
        if self.has_network() { self.lanes.len().next_multiple_of(network::BLOCK) } else { 0 }
    }

    /// The lanes in a bundle: those that fit a tile, or that share their lines of memory.
    fn abreast(&self, tuning: &Tuning) -> usize {
        let neighbours = self.lanes.pitch(self.lanes.axis()).min(LINE / size_of::<T>());
        let fitting = tuning.tile_bytes / 2 / size_of::<T>() / self.lanes.len();
        let lanes = fitting.min(self.lanes.count()).max(neighbours).max(1);
        lanes.next_multiple_of(if self.has_network() { ABREAST } else { 1 })
    }

    /// Where the entries, the network's rows, the elements and the results end in the scratch.
    fn ends(&self, tuning: &Tuning) -> Option<[usize; 4]> {
        let after = |start: usize, count: usize, size: usize| {
            count.checked_mul(size)?.checked_add(start)?.checked_next_multiple_of(LINE)
        };
        let (entries, lanes) = (after(0, self.entries(), 8)?, self.abreast(tuning));
        let rows = after(entries, self.rows(), size_of::<Row>())?;
        let elements = after(rows, self.lanes.len(), lanes * size_of::<T>())?;
        Some([entries, rows, elements, after(elements, self.kept(), lanes * size_of::<U>())?])
    }
}

impl<T: Sortable, U: Element, P: Fn(T, usize) -> U> Routine for Sorting<T, P> {
    fn label(&self) -> &'static str {
        if self.top.is_some() { "top_k" } else { "sort" }
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        let lanes = self.lanes.crossed_by(extents);
        let (lanes, each) = match self.has_network() {
            true => (lanes.next_multiple_of(ABREAST), 6.0),
            false => (lanes, 20.0),
        };
        let sorting = each * self.entries() as f64 * f64::from(self.entries().ilog2() + 1);
        lanes as f64 * (2.0 * self.lanes.len() as f64 + sorting)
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
        let [rows, elements, results, _] = starts.map(|start| scratch.wrapping_add(start));
        let (mask, flip) = (len.next_power_of_two() as u64 - 1, self.top.map_or(0, |_| u64::MAX));
        let (form, by_lane) = (Entries { mask, flip }, |len: usize, size: usize| Spacing {
            across: len * size,
            along: size,
        });
        // SAFETY: the scratch starts with room for these, apart from the rest, and zeros are valid.
        let (entries, rows) = unsafe {
            scratch.write_bytes(0, starts[1]);
            let entries = slice::from_raw_parts_mut(scratch.cast::<u64>(), self.entries());
            (entries, slice::from_raw_parts_mut(rows.cast::<Row>(), self.rows()))
        };
        self.lanes.for_each_bundle((spans, out), self.abreast(tuning), &mut |bundle| {
            // SAFETY: the scratch has room for a bundle's elements, which the read fills.
            let lanes = unsafe {
                bundle.read(engine, (0, len), (elements, by_lane(len, size_of::<T>())));
                slice::from_raw_parts(elements.cast::<T>(), bundle.count() * len)
            };
            for (number, lane) in lanes.chunks_exact(len).enumerate() {
                if rows.is_empty() {
                    entries.iter_mut().zip(0..).for_each(|(entry, position)| *entry = position);
                    if kept < len {
                        shortlist(tuning.isa, lane, entries, kept);
                    }
                    form.arrange(lane, &mut entries[..kept], 0);
                } else {
                    if number % ABREAST == 0 {
                        form.abreast(tuning.isa, (&lanes[number * len..], len), rows);
                    }
                    entries
                        .iter_mut()
                        .zip(&*rows)
                        .for_each(|(entry, row)| *entry = row[number % ABREAST]);
                    form.break_ties(lane, entries, 0);
                }
                let (mask, results) =
                    (form.mask, results.cast::<U>().wrapping_add(number * span.len));
                let chosen = entries[span.start..].iter().step_by(span.step).take(span.len);
                for (k, position) in chosen.map(|entry| (entry & mask) as usize).enumerate() {
                    // SAFETY: there is room for `kept` results of each lane, and a span has no more.
                    unsafe { results.add(k).write((self.result)(lane[position], position)) }
                }
            }
            let results =
                (results.cast_const(), by_lane(span.len, size_of::<U>()), Format::of::<U>());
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
