//! Running folds. Each lane is folded in order, so only different lanes share a vector.

use core::{hint::black_box, marker::PhantomData, mem::MaybeUninit, slice};

use super::bundle::{Bundle, Lanes, Spacing};
use crate::{
    Element,
    element::Format,
    layout::{Dim, Span},
    loops::{
        fold::Fold,
        routine::{Engine, Routine, TypedRoutine},
    },
    simd::{LINE, PAGE, prefetch},
    tuning::Tuning,
};

/// Fewer lanes than this leave a vector waiting for its own additions.
const ABREAST: usize = 8;

/// The rows that are folded side by side without vectors.
const ROWS: usize = 4;

/// The lanes in a bundle where each runs along the target's rows: one stream of memory for each. The totals of
/// so many stay in registers.
const STREAMS: usize = 16;

/// The fold `F` of each element of a lane and all those before it.
#[derive(Clone, Copy)]
pub struct Scan<T, F> {
    lanes: Lanes,
    fold: F,
    element: PhantomData<fn(T)>,
}

impl<T: Element, F: Fold<T, Item = T>> Scan<T, F> {
    pub fn new(lanes: Lanes, fold: F) -> Self {
        Self { lanes, fold, element: PhantomData }
    }

    /// The elements in the buffer, and the most lanes among them.
    fn room(&self, tuning: &Tuning) -> (usize, usize) {
        let elements = (tuning.tile_bytes / 2 / size_of::<T>().max(1)).max(ABREAST);
        (elements, elements.div_ceil(4).max(ABREAST))
    }

    /// The bytes of the buffer, which has a margin of [`STREAMS`] elements at either end.
    fn buffer_bytes(&self, tuning: &Tuning) -> usize {
        ((self.room(tuning).0 + 2 * STREAMS) * size_of::<T>()).next_multiple_of(LINE)
    }

    #[inline(always)]
    fn step(&self, totals: &mut [F::Partial], row: &mut [T]) {
        for (total, value) in totals.iter_mut().zip(row) {
            *total = F::merge(*total, F::lift(*value, 0));
            *value = self.fold.finish(*total, 0);
        }
    }

    /// Carries the `totals` of so many `lanes` on through `count` of the `values`. Few are taken as one vector, which
    /// runs on into the next rows, whose own results then replace that part. So their results go a margin before them.
    ///
    /// # Safety
    ///
    /// There must be at least [`STREAMS`] totals, and whole rows of values with a margin at either end.
    #[inline(always)]
    unsafe fn advance(
        &self,
        (totals, lanes): (*mut F::Partial, usize),
        (values, count): (*mut T, usize),
    ) {
        macro_rules! in_registers {
            ($width:expr) => {{
                let (totals, mut first) = (totals.cast::<[F::Partial; $width]>(), 0);
                let mut held = *totals;
                while first < count {
                    let mut row = *values.add(first).cast::<[T; $width]>();
                    self.step(&mut held, &mut row);
                    *values.add(first).sub(STREAMS).cast() = row;
                    first += lanes;
                }
                *totals = held;
            }};
        }
        // SAFETY: the caller's contract.
        unsafe {
            match lanes {
                1 => in_registers!(1),
                _ if lanes <= ROWS => in_registers!(ROWS),
                _ if lanes <= STREAMS => in_registers!(STREAMS),
                _ => {
                    for row in slice::from_raw_parts_mut(values, count).chunks_exact_mut(lanes) {
                        self.step(slice::from_raw_parts_mut(totals, lanes), row);
                    }
                }
            }
        }
    }

    /// Folds `K` rows of `len` elements side by side, so that each addition has others to overlap with.
    ///
    /// # Safety
    ///
    /// The rows must be readable and their targets writable, and be either the same or apart.
    #[inline(always)]
    unsafe fn along<const K: usize>(&self, (from, to): (*const T, *mut T), rows: Dim, len: usize) {
        let ends: [_; K] = core::array::from_fn(|k| {
            (
                from.wrapping_byte_offset(k as isize * rows.from),
                to.wrapping_byte_offset(k as isize * rows.to),
            )
        });
        // SAFETY: the caller's contract.
        unsafe {
            let mut totals = ends.map(|(from, to)| {
                *to = *from;
                F::lift(*to, 0)
            });
            // The processor sees too few lines ahead in such a loop. Short rows lead to those after them.
            let is_short = len * size_of::<T>() <= PAGE;
            let later = [rows.from, rows.to].map(|pitch| {
                if is_short { pitch.wrapping_mul(K as isize) } else { PAGE as isize / 2 }
            });
            let mut fold = |first: usize, count: usize| {
                // All is read first. A load would wait for a store at the same place in another page.
                let mut values = [[MaybeUninit::<T>::uninit(); STREAMS]; K];
                for (values, (from, to)) in values.iter_mut().zip(ends) {
                    prefetch(from.add(first).wrapping_byte_offset(later[0]).cast());
                    prefetch(to.add(first).wrapping_byte_offset(later[1]).cast());
                    from.add(first).copy_to_nonoverlapping(values.as_mut_ptr().cast(), count);
                }
                for ((total, values), (_, to)) in
                    totals.iter_mut().zip(black_box(&values)).zip(ends)
                {
                    for (i, value) in values[..count].iter().enumerate() {
                        *total = F::merge(*total, F::lift(value.assume_init(), 0));
                        *to.add(first + i) = self.fold.finish(*total, 0);
                    }
                }
            };
            let line = (LINE / size_of::<T>()).min(STREAMS);
            let head = (len - 1) % line;
            fold(1, head);
            (1 + head..len).step_by(line).for_each(|first| fold(first, line));
        }
    }

    /// # Safety
    ///
    /// That of [`Routine::fill`], for a bundle of the box that has at most the lanes of `room`.
    unsafe fn fill_bundle(
        &self,
        (engine, tuning): (&mut dyn Engine, &Tuning),
        scratch: *mut u8,
        bundle: &Bundle,
        span: Span,
    ) {
        let (lanes, size, elements) = (bundle.count(), size_of::<T>(), self.room(tuning).0);
        let (end, rows) = (span.start + (span.len - 1) * span.step + 1, elements / lanes);
        let spacing = Spacing { across: size, along: lanes * size };
        let totals = scratch.wrapping_add(self.buffer_bytes(tuning)).cast::<F::Partial>();
        let values = scratch.cast::<T>().wrapping_add(STREAMS);
        let results = if lanes <= STREAMS { scratch } else { values.cast() };
        for first in (0..end).step_by(rows) {
            let (len, done) = (rows.min(end - first), if first == 0 { lanes } else { 0 });
            // SAFETY: the span ends within the lanes. The buffer has room for `len` rows, which the read fills, and
            // for the margins. The first row gives the totals, and is its own result.
            unsafe {
                bundle.read(engine, (first, len), (values.cast(), spacing));
                values.add(len * lanes).cast::<[T; STREAMS]>().write([*values; STREAMS]);
                if first == 0 {
                    (0..lanes.max(STREAMS))
                        .for_each(|k| totals.add(k).write(F::lift(*values.add(k), 0)));
                    values.copy_to(results.cast(), lanes);
                }
                tuning.isa.vectorised(
                    #[inline(always)]
                    || self.advance((totals, lanes), (values.add(done), len * lanes - done)),
                );
            }
            let steps_before = |row: usize| row.saturating_sub(span.start).div_ceil(span.step);
            let (done, next) = (steps_before(first), steps_before(first + len));
            if next > done {
                let row = span.start + done * span.step - first;
                let from = results.wrapping_add(row * spacing.along).cast_const();
                let spacing = Spacing { along: spacing.along.wrapping_mul(span.step), ..spacing };
                let results = (from, spacing, Format::of::<T>());
                // SAFETY: these are the steps of the span that lie in the buffer's rows.
                unsafe { bundle.write(engine, results, (span, done, next - done)) }
            }
        }
    }
}

impl<T: Element, F: Fold<T, Item = T>> Routine for Scan<T, F> {
    fn label(&self) -> &'static str {
        "running fold"
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        let lanes = self.lanes.crossed_by(extents);
        // Alone, each addition waits for the one before.
        self.lanes.len() as f64 * lanes as f64 * if lanes < ABREAST { 16.0 } else { 4.0 }
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        self.buffer_bytes(tuning) + self.room(tuning).1.max(STREAMS) * size_of::<F::Partial>()
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (span, most) = (spans[self.lanes.axis()], self.room(tuning).1);
        let size = size_of::<T>();
        // Rows of wide elements need no transposing, if each is wanted from its start.
        if (span.start, span.step, span.to) == (0, 1, size as isize)
            && (4..=LINE).contains(&size)
            && span.len >= STREAMS
        {
            let most = (tuning.tile_bytes / size / span.len).max(1).next_multiple_of(ROWS);
            let fold = &mut |from: *const u8, to: *mut u8, rows: Dim| {
                let mut row = 0;
                while row < rows.extent {
                    let at = (
                        from.wrapping_offset(row as isize * rows.from).cast(),
                        to.wrapping_offset(row as isize * rows.to).cast(),
                    );
                    let together = if row + ROWS <= rows.extent { ROWS } else { 1 };
                    // SAFETY: some of the bundle's rows.
                    unsafe {
                        match together {
                            ROWS => self.along::<ROWS>(at, rows, span.len),
                            _ => self.along::<1>(at, rows, span.len),
                        }
                    }
                    row += together;
                }
            };
            return self.lanes.for_each_bundle((spans, out), most, &mut |bundle| {
                // SAFETY: the caller's contract, for a span that starts the lanes and has no gaps.
                unsafe { bundle.for_each_rows(engine, (span.len, span.to), fold) }
            });
        }
        // Lanes that are interleaved make a bundle of one run, if that is long. Short ones leave room for more.
        let (room, within) =
            (self.room(tuning).0, spans.iter().filter(|it| it.to.abs() < span.to.abs()));
        let most = most.min(match within.map(|it| it.len).product() {
            lanes @ 2.. if lanes >= room / 4 / self.lanes.len() => lanes,
            _ => (room / self.lanes.len() / STREAMS).max(1) * STREAMS,
        });
        self.lanes.for_each_bundle((spans, out), most, &mut |bundle| {
            // SAFETY: the caller's contract.
            unsafe { self.fill_bundle((engine, tuning), scratch, bundle, span) }
        });
    }
}

// SAFETY: it reads the lanes that a box crosses, up to the end of the box, and writes each step of it.
unsafe impl<T: Element, F: Fold<T, Item = T>> TypedRoutine for Scan<T, F> {
    type Operand = T;
    type Elem = T;

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        self.lanes.fit(operands, shape, self.lanes.len())
            && align_of::<T>().max(align_of::<F::Partial>()) <= LINE
    }
}
