//! Sorting lanes, or finding their greatest elements.

use core::{marker::PhantomData, slice};

use super::{
    bundle::{Lanes, Spacing},
    entries::{Entries, Sortable, put_first_positions},
    network::ABREAST,
};
use crate::{
    Element,
    element::Format,
    layout::Span,
    loops::routine::{Engine, Routine, TypedRoutine},
    simd::LINE,
    tuning::Tuning,
};

/// The longest lanes for a network, whose work for each element grows with the square of the logarithm.
const NETWORK: usize = 1 << 15;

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
        len <= NETWORK && len <= 192 + 7 * self.kept() && lanes >= ABREAST / 2
    }

    /// The entries of one lane.
    fn entries(&self) -> usize {
        let shortlist = (self.kept() / 8 + 1).saturating_mul(16);
        if self.has_network() { self.lanes.len() } else { shortlist.min(self.lanes.len()) }
    }

    /// The lanes that go through a network together, or else 0.
    fn together(&self, tuning: &Tuning) -> usize {
        let fitting = (tuning.tile_bytes / 2 / 8 / self.lanes.len()).min(self.lanes.count());
        if self.has_network() { (fitting / ABREAST).max(1) * ABREAST } else { 0 }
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
        let rows = after(entries, self.lanes.len() + 1, 8 * self.together(tuning))?;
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
        let together = self.together(tuning);
        // SAFETY: the scratch starts with room for these, apart from the rest, and zeros are valid.
        let (entries, rows) = unsafe {
            scratch.write_bytes(0, starts[1]);
            let entries = slice::from_raw_parts_mut(scratch.cast::<u64>(), self.entries());
            (entries, slice::from_raw_parts_mut(rows.cast::<u64>(), (len + 1) * together))
        };
        self.lanes.for_each_bundle((spans, out), self.abreast(tuning), &mut |bundle| {
            // A network takes its lanes side by side, and any that are missing repeat the first.
            let (count, elements) = (bundle.count(), elements.cast::<T>());
            let width = count.next_multiple_of(together.clamp(1, ABREAST));
            let steps = |len: usize| if together > 0 { [1, width] } else { [len, 1] };
            let spacing = |len, size| {
                let [across, along] = steps(len).map(|step| step * size);
                Spacing { across, along }
            };
            // SAFETY: the scratch has room for the elements of so many lanes, which are all written.
            let lanes = unsafe {
                bundle.read(engine, (0, len), (elements.cast(), spacing(len, size_of::<T>())));
                for lane in count..width {
                    (0..len)
                        .for_each(|i| *elements.add(i * width + lane) = *elements.add(i * width));
                }
                slice::from_raw_parts(elements, width * len)
            };
            let ([across, step], [beside, below]) = (steps(len), steps(span.len));
            let form = Entries { mask, flip, step };
            for first in (0..width).step_by(together.max(1)) {
                let (lanes, width) = (&lanes[first * across..], together.clamp(1, width - first));
                let sorted = if together > 0 {
                    let rows = &mut rows[..(len + 1) * width];
                    form.abreast(tuning.isa, (lanes, width), entries, rows);
                    &*rows
                } else if entries.len() < len {
                    form.search(tuning.isa, &lanes[..len], entries, kept);
                    &*entries
                } else {
                    put_first_positions(entries);
                    form.arrange(lanes, entries, 0);
                    &*entries
                };
                for k in 0..span.len {
                    let row = &sorted[(span.start + k * span.step) * width..][..width];
                    let results = results.cast::<U>().wrapping_add(first * beside + k * below);
                    for (lane, entry) in row.iter().enumerate() {
                        let position = (entry & form.mask) as usize;
                        let result = (self.result)(lanes[position * form.step + lane], position);
                        // SAFETY: there is room for `kept` results of each lane, and a span has no more.
                        unsafe { results.add(lane).write(result) }
                    }
                }
            }
            let results =
                (results.cast_const(), spacing(span.len, size_of::<U>()), Format::of::<U>());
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
