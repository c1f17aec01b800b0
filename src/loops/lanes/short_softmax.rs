//! The softmax of rows that are too short for vectors. Many are transposed into *planes*, and go side by side.

use core::{marker::PhantomData, slice};

use super::{
    bundle::{Lanes, Spacing},
    softmax::{ABREAST, PARTIALS, greater, normaliser},
};
use crate::{
    element::Format,
    layout::Span,
    loops::routine::{Engine, Routine, TypedRoutine},
    simd::{Math, math},
    tuning::Tuning,
};

/// One element of so many neighbouring rows.
type Strip<T> = [T; ABREAST];

/// The softmax along the last axis, or its `LOG`, with the sums of a [`RowSoftmax`](super::softmax::RowSoftmax).
#[derive(Clone, Copy)]
pub struct ShortSoftmax<T, const LOG: bool> {
    lanes: Lanes,
    element: PhantomData<fn(T)>,
}

impl<T: Math, const LOG: bool> ShortSoftmax<T, LOG> {
    pub fn new(shape: &[usize]) -> Self {
        Self { lanes: Lanes::new(shape, shape.len() - 1), element: PhantomData }
    }

    /// The strips in a plane: an odd number, so that planes do not share cache sets.
    fn strips(&self, tuning: &Tuning) -> usize {
        let fit = tuning.tile_bytes / 2 / size_of::<Strip<T>>() / self.lanes.len();
        fit.min(self.lanes.count().div_ceil(ABREAST)) | 1
    }

    /// The strips of partial sums.
    fn partials(&self) -> usize {
        self.lanes.len().min(PARTIALS)
    }

    /// Normalises the rows in the first of `planes`, and in each that is a `pitch` further.
    #[inline(always)]
    fn normalise(planes: &mut [Strip<T>], pitch: usize, sums: &mut [Strip<T>]) {
        let mut greatest = [T::neg_infinity(); ABREAST];
        for values in planes.iter().step_by(pitch) {
            (0..ABREAST).for_each(|k| greatest[k] = greater(greatest[k], values[k]));
        }
        sums.fill([T::of(0.0); ABREAST]);
        for (i, values) in planes.iter_mut().step_by(pitch).enumerate() {
            let sums = &mut sums[i % PARTIALS];
            for k in 0..ABREAST {
                let shifted = values[k] - greatest[k];
                let power = math::exp_lifted(shifted);
                (values[k], sums[k]) = (if LOG { shifted } else { power }, sums[k] + power);
            }
        }
        let mut count = sums.len();
        while count > 1 {
            let (low, high) = sums[..count].split_at_mut(count.next_power_of_two() / 2);
            for (low, high) in low.iter_mut().zip(&*high) {
                (0..ABREAST).for_each(|k| low[k] = low[k] + high[k]);
            }
            count = low.len();
        }
        let by = &mut sums[0];
        for total in &mut *by {
            *total = normaliser::<T, LOG>(*total);
        }
        for values in planes.iter_mut().step_by(pitch) {
            (0..ABREAST)
                .for_each(|k| values[k] = if LOG { values[k] - by[k] } else { values[k] * by[k] });
        }
    }
}

impl<T: Math, const LOG: bool> Routine for ShortSoftmax<T, LOG> {
    fn label(&self) -> &'static str {
        if LOG { "log_softmax" } else { "softmax" }
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        self.lanes.len() as f64 * self.lanes.crossed_by(extents) as f64 * 24.0
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        (self.lanes.len() * self.strips(tuning) + self.partials()) * size_of::<Strip<T>>()
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (len, pitch, span) = (self.lanes.len(), self.strips(tuning), spans[self.lanes.axis()]);
        let (first, count) = (scratch.cast::<Strip<T>>(), len * pitch + self.partials());
        let spacing = Spacing { across: size_of::<T>(), along: pitch * size_of::<Strip<T>>() };
        // SAFETY: the scratch has room for these. The last strip of a bundle also computes what is left in it.
        (0..count).for_each(|k| unsafe { first.add(k).write([T::of(0.0); ABREAST]) });
        self.lanes.for_each_bundle((spans, out), pitch * ABREAST, &mut |bundle| {
            // SAFETY: the caller's contract. The planes have room for the bundle's rows, of which the span takes some elements.
            unsafe {
                bundle.read(engine, (0, len), (scratch, spacing));
                let (planes, sums) =
                    slice::from_raw_parts_mut(first, count).split_at_mut(len * pitch);
                tuning.isa.vectorised(
                    #[inline(always)]
                    || {
                        for strip in 0..bundle.count().div_ceil(ABREAST) {
                            Self::normalise(&mut planes[strip..], pitch, sums);
                        }
                    },
                );
                bundle.write_span(engine, (scratch, spacing, Format::of::<T>()), span);
            }
        });
    }
}

// SAFETY: it reads the rows that a box crosses, and writes each step of the box.
unsafe impl<T: Math, const LOG: bool> TypedRoutine for ShortSoftmax<T, LOG> {
    type Operand = T;
    type Elem = T;

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        self.lanes.fit(operands, shape, self.lanes.len())
    }
}
