//! The inner loops of a reduction. They are plain, with fixed numbers of partial results, so
//! vectorising them changes no bit.

use core::{hint::black_box, marker::PhantomData};

use super::fold::Fold;

/// Partial results along a run, and columns worked on at once: enough to hide an addition's latency.
const WIDTH: usize = 32;

/// Elements of a run that go to the same `WIDTH` partial results.
const STRETCH: usize = 16 * WIDTH;

#[inline(always)]
pub fn merge_into<T, F: Fold<T>>(partials: &mut [F::Partial], others: &[F::Partial]) {
    for (partial, &other) in partials.iter_mut().zip(others) {
        *partial = F::merge(*partial, other);
    }
}

/// The inner loops, for a stretch of the run that starts at `index`.
pub struct Lift<T, F, const CENTRED: bool> {
    pub index: isize,
    pub step: isize,
    pub fold: PhantomData<(T, F)>,
}

impl<T: Copy, F: Fold<T>, const CENTRED: bool> Lift<T, F, CENTRED> {
    /// `partial` with the element at step `i` of the run.
    #[inline(always)]
    fn add(&self, partial: F::Partial, value: T, i: usize, centre: F::Partial) -> F::Partial {
        let index = self.index.wrapping_add(self.step.wrapping_mul(i as isize)) as usize;
        F::merge(
            partial,
            if CENTRED { F::lift_about(value, centre) } else { F::lift(value, index) },
        )
    }

    /// [`along`](Self::along) for a fold that chooses one element, and so passes over most.
    #[inline(always)]
    pub fn search(&self, mut best: F::Partial, run: &[T]) -> F::Partial {
        let (chunks, rest) = run.as_chunks::<WIDTH>();
        let take = |best, values: &[T], first: usize| {
            let add = |best, (k, &value)| self.add(best, value, first + k, F::IDENTITY);
            values.iter().enumerate().fold(best, add)
        };
        for (i, chunk) in chunks.iter().enumerate() {
            let mut outranks = true;
            for &value in chunk {
                outranks &= F::outranks(best, value);
            }
            if !outranks {
                best = take(best, chunk, i * WIDTH);
            }
        }
        take(best, rest, chunks.len() * WIDTH)
    }

    #[inline(always)]
    pub fn along(&self, run: &[T], centre: F::Partial) -> F::Partial {
        const NARROW: usize = WIDTH / 4;
        let (chunks, rest) = run.as_chunks::<WIDTH>();
        let (mut wide, mut i) = ([F::IDENTITY; WIDTH], 0);
        for stretch in chunks.chunks(STRETCH / WIDTH) {
            let mut partials = [F::IDENTITY; WIDTH];
            for chunk in stretch {
                for k in 0..WIDTH {
                    partials[k] = self.add(partials[k], chunk[k], i + k, centre);
                }
                i += WIDTH;
            }
            merge_into::<T, F>(&mut wide, &partials);
        }
        let mut narrow = [F::IDENTITY; NARROW];
        if !chunks.is_empty() {
            // Hidden from the optimiser, a tree cannot make it choose narrow vectors for the loop before.
            let wide = black_box(&wide);
            for k in 0..NARROW {
                let quarter = |q: usize| wide[q * NARROW + k];
                narrow[k] =
                    F::merge(F::merge(quarter(0), quarter(2)), F::merge(quarter(1), quarter(3)));
            }
        }
        let (chunks, rest) = rest.as_chunks::<NARROW>();
        for chunk in chunks {
            for k in 0..NARROW {
                narrow[k] = self.add(narrow[k], chunk[k], i + k, centre);
            }
            i += NARROW;
        }
        let mut last = F::IDENTITY;
        for (k, &value) in rest.iter().enumerate() {
            last = self.add(last, value, i + k, centre);
        }
        let narrow = black_box(&narrow);
        let pair = |k: usize| F::merge(narrow[k], narrow[k + NARROW / 2]);
        F::merge(F::merge(F::merge(pair(0), pair(2)), F::merge(pair(1), pair(3))), last)
    }

    #[inline(always)]
    pub fn across<const N: usize>(
        &self,
        partials: &mut [F::Partial],
        rows: [&[T]; N],
        centres: &[F::Partial],
    ) {
        if F::INDEXED {
            // As in a search, most elements change nothing.
            for (column, partial) in partials.iter_mut().enumerate() {
                for (i, row) in rows.iter().enumerate() {
                    if !F::outranks(*partial, row[column]) {
                        *partial = self.add(*partial, row[column], i, F::IDENTITY);
                    }
                }
            }
            return;
        }
        let centre = |column: usize| if CENTRED { centres[column] } else { F::IDENTITY };
        let (chunks, rest) = partials.as_chunks_mut::<WIDTH>();
        let mut column = 0;
        for chunk in chunks {
            let mut held = *chunk;
            let about = if CENTRED { &centres[column..][..WIDTH] } else { &[F::IDENTITY; WIDTH] };
            for (i, row) in rows.iter().enumerate() {
                let values =
                    row[column..].first_chunk::<WIDTH>().expect("rows are as long as the columns");

                for k in 0..WIDTH {
                    held[k] = self.add(held[k], values[k], i, about[k]);
                }
            }
            *chunk = held;
            column += WIDTH;
        }
        for (i, row) in rows.iter().enumerate() {
            for (k, (partial, &value)) in rest.iter_mut().zip(&row[column..]).enumerate() {
                *partial = self.add(*partial, value, i, centre(column + k));
            }
        }
    }
}
