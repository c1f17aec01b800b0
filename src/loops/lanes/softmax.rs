//! The softmax of rows that fit the cache.
//!
//! As nodes of their own, the maximum would wait for memory, and so would the quotient, while the
//! exponentials between them left it idle. Here a row or a few pass through all three, and the next are
//! fetched during their exponentials.

use core::{hint::black_box, marker::PhantomData, ops::RangeInclusive, slice};

use super::bundle::{Lanes, Spacing};
use crate::{
    element::Format,
    layout::{Dim, Span},
    loops::routine::{Engine, Routine, TypedRoutine},
    simd::{LINE, Math, PAGE, math, prefetch, prefetch_near},
    tuning::Tuning,
};

/// Element `k` of a row is added to partial sum `k % PARTIALS`. Those are then folded in halves.
pub const PARTIALS: usize = 16;

/// A longer row is summed in segments of this length, whose totals are added in `f64`.
pub const SEGMENT: usize = 4096;

/// The lengths of the rows that it takes.
pub const ROW_LENGTHS: RangeInclusive<usize> = 2 * PARTIALS..=1 << 18;

/// The elements whose exponentials are computed side by side, and about those that pass together.
pub const ABREAST: usize = 4 * PARTIALS;
const GROUP: usize = 2048;

type Chunk<T> = [T; PARTIALS];

/// What the exponentials of a row are multiplied by, or if it is the `LOG`, what is taken from their
/// arguments. The `total` is of [`math::exp_lifted`], whose factor of 2^64 cancels or is taken off.
#[inline(always)]
pub fn normaliser<T: Math, const LOG: bool>(total: T) -> T {
    if LOG { math::ln(total * T::of(1.0 / (1u128 << 64) as f64)) } else { T::of(1.0) / total }
}

/// The softmax along the last axis, or its `LOG`.
#[derive(Clone, Copy)]
pub struct RowSoftmax<T, const LOG: bool> {
    lanes: Lanes,
    element: PhantomData<fn(T)>,
}

/// Working memory for a group. Rows have whole chunks, and what is beyond their ends has no weight.
struct Buffers<'b, T> {
    shifted: &'b mut [Chunk<T>],
    powers: &'b mut [Chunk<T>],
    /// A value for each row.
    each: &'b mut [T],
}

#[inline(always)]
fn zip<T: Copy>(mut a: Chunk<T>, b: &Chunk<T>, merge: impl Fn(T, T) -> T) -> Chunk<T> {
    for k in 0..PARTIALS {
        a[k] = merge(a[k], b[k]);
    }
    a
}

#[inline(always)]
fn in_halves<T: Copy>(chunk: Chunk<T>, merge: impl Fn(T, T) -> T) -> T {
    // Hidden from the optimiser, a tree cannot make it choose narrow vectors for the loop before.
    let (chunk, mut quarters) = (black_box(&chunk), [chunk[0]; 4]);
    for k in 0..4 {
        quarters[k] = merge(merge(chunk[k], chunk[k + 8]), merge(chunk[k + 4], chunk[k + 12]));
    }
    let [a, b, c, d] = *black_box(&quarters);
    merge(merge(a, c), merge(b, d))
}

/// It passes over NaN, and so is one instruction. The sum spreads NaN to its row anyway.
#[inline(always)]
pub fn greater<T: Math>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

/// The exponentials of `values` less `greatest`, which it also adds to `sums`.
#[inline(always)]
fn raise<T: Math>(mut values: [T; ABREAST], greatest: T, sums: &mut Chunk<T>) -> [T; ABREAST] {
    for value in &mut values {
        *value = math::exp_lifted(*value - greatest);
    }
    for chunk in values.as_chunks().0 {
        *sums = zip(*sums, chunk, |a, b| a + b);
    }
    values
}

/// One row of `len` elements, at least a group's, while the one `pitch` bytes later is fetched.
///
/// # Safety
///
/// The source must be readable and the target writable, and they must be the same or apart.
#[inline(always)]
unsafe fn normalise_long<T: Math, const LOG: bool>(
    (from, to): (*const T, *mut T),
    len: usize,
    pitch: isize,
) {
    let later =
        [from.wrapping_byte_offset(pitch), to.wrapping_byte_add(PAGE)].map(<*const T>::cast::<u8>);
    // SAFETY: all accesses are within the row. Each element is read before its target is written.
    unsafe {
        let read = |first: usize| from.add(first).cast::<[T; ABREAST]>().read();
        let mut held = read(len - ABREAST).map(|x| greater(T::neg_infinity(), x));
        for k in 0..len / ABREAST {
            let values = read(k * ABREAST);
            (0..ABREAST).for_each(|i| held[i] = greater(held[i], values[i]));
        }
        let quarters = black_box(held);
        let quarters = quarters.as_chunks().0.iter();
        let greatest = in_halves(
            quarters.fold([T::neg_infinity(); PARTIALS], |all, it| zip(all, it, greater)),
            greater,
        );

        let mut total = T::of(0.0).double();
        for start in (0..len).step_by(SEGMENT) {
            let (mut sums, end) = ([T::of(0.0); PARTIALS], len.min(start + SEGMENT));
            let mut rest = [T::neg_infinity(); ABREAST];
            for first in (start..end).step_by(ABREAST) {
                for line in 0..size_of::<[T; ABREAST]>() / LINE {
                    later.iter().for_each(|it| {
                        prefetch(it.wrapping_add(first * size_of::<T>() + line * LINE))
                    });
                }
                let (count, mut source, mut target) = (end - first, from.add(first), to.add(first));
                if count < ABREAST {
                    source.copy_to_nonoverlapping(rest.as_mut_ptr(), count);
                    target = rest.as_mut_ptr();
                    source = target;
                }
                let powers = raise(source.cast::<[T; ABREAST]>().read(), greatest, &mut sums);
                if !LOG {
                    target.cast::<[T; ABREAST]>().write(powers);
                    if count < ABREAST {
                        target.copy_to_nonoverlapping(to.add(first), count);
                    }
                }
            }
            total = total + in_halves(sums, |a, b| a + b).double();
        }
        let by = normaliser::<T, LOG>(T::narrowed(total));
        if LOG && from != to {
            (0..len).for_each(|k| to.add(k).write(*from.add(k) - greatest - by));
        } else {
            (0..len).for_each(|k| {
                *to.add(k) = if LOG { *to.add(k) - greatest - by } else { *to.add(k) * by }
            });
        }
    }
}

impl<T: Math, const LOG: bool> RowSoftmax<T, LOG> {
    pub fn new(shape: &[usize]) -> Self {
        let lanes = Lanes::new(shape, shape.len() - 1);
        assert!(ROW_LENGTHS.contains(&lanes.len()));
        Self { lanes, element: PhantomData }
    }

    /// The rows in a group, and the elements in each of its buffers. A long row needs none.
    fn group(&self) -> (usize, usize) {
        if self.lanes.len() >= GROUP {
            return (1, 0);
        }
        let padded = self.lanes.len().next_multiple_of(PARTIALS);
        let rows = GROUP.div_ceil(padded);
        (rows, (rows * padded).next_multiple_of(ABREAST))
    }

    /// The rows that are evaluated at a time: enough for long runs, if they are read or written across.
    fn bundle(&self, tuning: &Tuning) -> usize {
        (tuning.block_bytes / 2 / size_of::<T>() / self.lanes.len())
            .max(LINE / size_of::<T>())
            .min(self.lanes.count())
    }

    /// # Safety
    ///
    /// The `rows`, at most a group, must be readable and their targets writable, and be either the same
    /// or apart.
    #[inline(always)]
    unsafe fn normalise(
        &self,
        Buffers { shifted, powers, each }: &mut Buffers<'_, T>,
        (from, to): (*const u8, *mut u8),
        rows: Dim,
    ) {
        let (len, size, each) = (self.lanes.len(), size_of::<T>(), &mut each[..rows.extent]);
        // The last chunk of a row moves back to fit.
        let (chunks, start) =
            (len.div_ceil(PARTIALS), |k: usize| (k * PARTIALS).min(len - PARTIALS));
        let source = |row: usize, k: usize| {
            // SAFETY: a chunk of one of the caller's rows.
            unsafe {
                from.offset(row as isize * rows.from)
                    .cast::<T>()
                    .add(start(k))
                    .cast::<Chunk<T>>()
                    .read()
            }
        };
        for (row, greatest) in each.iter_mut().enumerate() {
            let mut held = [T::neg_infinity(); PARTIALS];
            for k in 0..chunks {
                held = zip(held, &source(row, k), greater);
            }
            *greatest = in_halves(held, greater);
        }
        for (row, (&greatest, own)) in each.iter().zip(shifted.chunks_exact_mut(chunks)).enumerate()
        {
            for k in 0..chunks {
                let values = zip(source(row, k), &[greatest; PARTIALS], |x, most| x - most);
                own.as_flattened_mut()[start(k)..][..PARTIALS].copy_from_slice(&values);
            }
        }

        let later = [(from, rows.from), (to.cast_const(), rows.to)]
            .map(|(first, pitch)| first.wrapping_offset(pitch.wrapping_mul(rows.extent as isize)));
        let arguments = shifted.as_flattened().as_chunks::<ABREAST>().0;
        let results = powers.as_flattened_mut().as_chunks_mut::<ABREAST>().0;
        let used = (rows.extent * chunks * PARTIALS).div_ceil(ABREAST);
        for (i, (powers, arguments)) in results.iter_mut().zip(&arguments[..used]).enumerate() {
            for line in 0..ABREAST * size / LINE {
                later.iter().for_each(|it| {
                    prefetch_near(it.wrapping_add(i * ABREAST * size + line * LINE))
                });
            }
            for k in 0..ABREAST {
                powers[k] = math::exp_lifted(arguments[k]);
            }
        }

        for (total, own) in each.iter_mut().zip(powers.chunks_exact(chunks)) {
            let add = |a: T, b: T| a + b;
            *total = in_halves(
                own.iter().fold([T::of(0.0); PARTIALS], |sums, it| zip(sums, it, add)),
                add,
            );
        }
        for total in &mut *each {
            *total = normaliser::<T, LOG>(*total);
        }
        let values = if LOG { &**shifted } else { &**powers };
        for (row, (&by, own)) in each.iter().zip(values.chunks_exact(chunks)).enumerate() {
            for k in 0..chunks {
                let values =
                    *own.as_flattened()[start(k)..].first_chunk().expect("it is in the row");
                let results =
                    zip(values, &[by; PARTIALS], |x, by| if LOG { x - by } else { x * by });
                // SAFETY: a chunk of one of the caller's targets. The sources have all been read.
                unsafe {
                    to.offset(row as isize * rows.to)
                        .cast::<T>()
                        .add(start(k))
                        .cast::<Chunk<T>>()
                        .write(results)
                };
            }
        }
    }
}

impl<T: Math, const LOG: bool> Routine for RowSoftmax<T, LOG> {
    fn label(&self) -> &'static str {
        if LOG { "log_softmax" } else { "softmax" }
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        self.lanes.len() as f64 * self.lanes.crossed_by(extents) as f64 * 16.0
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        let (rows, elements) = self.group();
        (2 * elements + rows + self.lanes.len() * self.bundle(tuning)) * size_of::<T>()
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let ((group, elements), len, size) = (self.group(), self.lanes.len(), size_of::<T>());
        // SAFETY: the scratch has room for these, and they are written before they are borrowed.
        let (buffers, staged) = unsafe {
            let (first, count) = (scratch.cast::<T>(), 2 * elements + group);
            (0..count).for_each(|k| first.add(k).write(T::neg_infinity()));
            (slice::from_raw_parts_mut(first, count), first.add(count).cast::<u8>())
        };
        let (values, each) = buffers.split_at_mut(2 * elements);
        let (shifted, powers) = values.as_chunks_mut().0.split_at_mut(elements / PARTIALS);
        let buffers = &mut Buffers { shifted, powers, each };
        let normalise = &mut |from: *const u8, to: *mut u8, rows: Dim| {
            tuning.isa.vectorised(
                #[inline(always)]
                || {
                    for first in (0..rows.extent).step_by(group) {
                        let [near, far] = [rows.from, rows.to].map(|pitch| first as isize * pitch);
                        let own = Dim { extent: group.min(rows.extent - first), ..rows };
                        // SAFETY: some of a bundle's rows, in the operand and the box or else in a buffer.
                        unsafe {
                            let (from, to) = (from.offset(near), to.offset(far));
                            if elements > 0 {
                                self.normalise(buffers, (from, to), own)
                            } else {
                                normalise_long::<T, LOG>((from.cast(), to.cast()), len, rows.from)
                            }
                        }
                    }
                },
            )
        };
        let span = spans[self.lanes.axis()];
        self.lanes.for_each_bundle((spans, out), self.bundle(tuning), &mut |bundle| {
            // SAFETY: the caller's contract. Either the box has whole rows, or the scratch has room for
            // the bundle's, of which the span takes some elements.
            unsafe {
                if (span.len, span.step, span.to) == (len, 1, size as isize) {
                    return bundle.for_each_rows(engine, (len, span.to), normalise);
                }
                let (spacing, pitch) =
                    (Spacing { across: len * size, along: size }, (len * size) as isize);
                bundle.read(engine, (0, len), (staged, spacing));
                normalise(staged, staged, Dim { extent: bundle.count(), from: pitch, to: pitch });
                bundle.write_span(engine, (staged, spacing, Format::of::<T>()), span);
            }
        });
    }
}

// SAFETY: it reads the rows that a box crosses, and writes each step of the box.
unsafe impl<T: Math, const LOG: bool> TypedRoutine for RowSoftmax<T, LOG> {
    type Operand = T;
    type Elem = T;

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        self.lanes.fit(operands, shape, self.lanes.len())
    }
}
