//! Folds runs that start a few elements apart, as those of a moving average do.
//!
//! It merges in the order of [`Lift::along`](super::lift::Lift::along), and so gives the same bits. Lane `k` of
//! the run at `p` has what lane 0 of the run at `p + k` has. So one row of partial results holds the lanes of all
//! the runs, and each level of their trees is one pass over it.

use core::{mem::swap, ops::Range};

use super::{
    fold::Fold,
    lift::{NARROW, STRETCH, WIDTH},
};
use crate::simd::Supported;

/// The partial results in a row.
const PLACES: usize = 12 * WIDTH;

/// Every place gets a result, also between the runs.
const WIDEST_STEP: usize = 8;

/// Whether [`slide`] is faster for so many `runs` of `len` elements, which start `step` apart.
pub fn overlaps_much(runs: usize, len: usize, step: usize) -> bool {
    runs >= NARROW && (1..=WIDEST_STEP.min(len / NARROW)).contains(&step)
}

/// Merges into each of `partials` its run of `len` elements. Those start `step` apart in `terms`.
#[inline(never)]
pub fn slide<T: Copy, F: Fold<T>>(
    isa: Supported,
    partials: &mut [F::Partial],
    terms: &[T],
    (len, step): (usize, usize),
) {
    let (widely, narrowly) = (len / WIDTH * WIDTH, len / NARROW * NARROW);
    let rows = &mut [[F::IDENTITY; PLACES + WIDTH / 2]; 3];
    let runs = (PLACES - WIDTH) / step;
    for (first, partials) in (0..).step_by(runs * step).zip(partials.chunks_mut(runs)) {
        // Passes go over whole vectors. What lies beyond the lanes of the last run reaches no result.
        let places = (partials.len() * step + WIDTH).next_multiple_of(WIDTH);
        let take_in = |row: &mut [_], steps: Range<usize>, apart: usize| {
            let row = &mut row[..places];
            steps.step_by(apart).for_each(|i| add::<T, F>(isa, row, &terms[first + i..]));
        };
        let [mut row, other, mut spare] = rows.each_mut();
        row[..places].fill(F::IDENTITY);
        for start in (0..widely).step_by(STRETCH) {
            other[..places].fill(F::IDENTITY);
            take_in(other, start..widely.min(start + STRETCH), WIDTH);
            merge::<T, F>(isa, &mut spare[..places], row, other);
            swap(&mut row, &mut spare);
        }
        let mut lanes = if widely > 0 { WIDTH } else { NARROW };
        while lanes > 1 {
            if lanes == NARROW {
                take_in(row, widely..narrowly, NARROW);
            }
            lanes /= 2;
            merge::<T, F>(isa, &mut spare[..places], row, &row[lanes..]);
            swap(&mut row, &mut spare);
        }
        other[..places].fill(F::IDENTITY);
        take_in(other, narrowly..len, 1);
        merge::<T, F>(isa, &mut spare[..places], row, other);
        if step > 1 {
            (0..partials.len()).for_each(|k| spare[k] = spare[k * step]);
        }
        row[..partials.len()].copy_from_slice(partials);
        merge::<T, F>(isa, partials, row, spare);
    }
}

/// Adds a term to each place of `row`, while there are any.
#[inline(never)]
fn add<T: Copy, F: Fold<T>>(isa: Supported, row: &mut [F::Partial], terms: &[T]) {
    isa.vectorised(
        #[inline(always)]
        move || {
            for k in 0..row.len().min(terms.len()) {
                row[k] = F::merge(row[k], F::lift(terms[k], 0));
            }
        },
    );
}

#[inline(never)]
fn merge<T, F: Fold<T>>(
    isa: Supported,
    row: &mut [F::Partial],
    left: &[F::Partial],
    right: &[F::Partial],
) {
    isa.vectorised(
        #[inline(always)]
        move || {
            for k in 0..row.len().min(left.len()).min(right.len()) {
                row[k] = F::merge(left[k], right[k]);
            }
        },
    );
}
