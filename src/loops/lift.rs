//! The inner loops of a reduction. They are plain, with fixed numbers of partial results, so
//! vectorising them changes no bit.

use core::{hint::black_box, marker::PhantomData};

use super::fold::Fold;
use crate::{
    kernel::Prefetcher,
    simd::{LINE, prefetch_near},
};

/// Partial results along a run, and columns worked on at once: enough to hide an addition's latency.
pub const WIDTH: usize = 32;
pub const NARROW: usize = WIDTH / 4;

/// The columns that an indexed fold works on at once, and the rows that it follows down.
const CHOSEN: usize = 16;
pub const CHOSEN_ROWS: usize = 32;

/// Runs that are finished together.
const GROUP: usize = 8;

/// Elements of a run that go to the same `WIDTH` partial results.
pub const STRETCH: usize = 16 * WIDTH;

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
    /// See [`Prefetcher::in_loops`](crate::kernel::Prefetcher::in_loops).
    pub lead: usize,
    pub fold: PhantomData<(T, F)>,
}

impl<T: Copy, F: Fold<T>, const CENTRED: bool> Lift<T, F, CENTRED> {
    /// `partial` with the element at step `i` of the run.
    #[inline(always)]
    fn add(&self, partial: F::Partial, value: T, i: usize, centre: F::Partial) -> F::Partial {
        F::merge(
            partial,
            if CENTRED { F::lift_about(value, centre) } else { F::lift(value, self.index(i)) },
        )
    }

    #[inline(always)]
    fn index(&self, i: usize) -> usize {
        self.index.wrapping_add(self.step.wrapping_mul(i as isize)) as usize
    }

    /// [`along`](Self::along) for a fold that chooses one element.
    #[inline(always)]
    pub fn search(&self, best: F::Partial, run: &[T]) -> F::Partial {
        let least = self.index(0).min(self.index(run.len() - 1));
        let found = F::find(best, run, (least, self.step < 0));
        found.map_or(best, |i| self.add(best, run[i], i, F::IDENTITY))
    }

    /// [`across`](Self::across) for a fold that chooses one element, from `count` rows. Merging a choice twice does no
    /// harm, so the last columns move back to end with the row.
    #[inline(always)]
    pub fn choose<'r>(
        &self,
        (partials, are_new): (&mut [F::Partial], bool),
        count: usize,
        row: impl Fn(usize) -> &'r [T],
    ) where
        T: 'r,
    {
        let Some(last) = partials.len().checked_sub(CHOSEN) else {
            for i in 0..count {
                for (partial, &value) in partials.iter_mut().zip(row(i)) {
                    *partial = self.add(*partial, value, i, F::IDENTITY);
                }
            }
            return;
        };
        // The lowest index goes first, since it wins a tie.
        let step = |i: usize| if self.step < 0 { count - 1 - i } else { i };
        let (least, apart) = (self.index(step(0)), self.step.unsigned_abs());
        for first in (0..partials.len()).step_by(CHOSEN).map(|first| first.min(last)) {
            let chosen: [_; CHOSEN] = F::down(
                count,
                #[inline(always)]
                |i| {
                    let values = row(step(i))[first..].first_chunk().expect("it has the columns");
                    prefetch_near(values.as_ptr().cast::<u8>().wrapping_add(4 * LINE));
                    *values
                },
            );
            for (partial, &chosen) in partials[first..][..CHOSEN].iter_mut().zip(&chosen) {
                let chosen = F::renumber(chosen, |i| least.wrapping_add(i.wrapping_mul(apart)));
                *partial = if are_new { chosen } else { F::merge(*partial, chosen) };
            }
        }
    }

    /// Merges into each of `partials` its own `run`, of `len` elements.
    ///
    /// A few go through each stage together, so that none waits for the end of the one before.
    #[inline(always)]
    pub fn along<'r>(
        &self,
        partials: &mut [F::Partial],
        (run, len): (impl Fn(usize) -> &'r [T], usize),
        centres: &[F::Partial],
        ahead: &mut Prefetcher,
    ) where
        T: 'r,
    {
        let (mut wides, mut narrows) =
            ([[F::IDENTITY; WIDTH]; GROUP], [[F::IDENTITY; NARROW]; GROUP]);
        let (mut lasts, done) = ([F::IDENTITY; GROUP], len / WIDTH * WIDTH);
        // Long runs each give the prefetcher a turn, and short ones do so together.
        let paced = if len >= STRETCH / 2 { done } else { 0 };
        for (first, partials) in (0..).step_by(GROUP).zip(partials.chunks_mut(GROUP)) {
            let centre = |k: usize| if CENTRED { centres[first + k] } else { F::IDENTITY };
            ahead.advance(partials.len() * (len - paced) * size_of::<T>());
            for (k, wide) in
                wides[..if done > 0 { partials.len() } else { 0 }].iter_mut().enumerate()
            {
                if paced > 0 {
                    ahead.advance(paced * size_of::<T>());
                }
                *wide = self.widely(run(first + k).as_chunks().0, centre(k));
            }
            // Hidden from the optimiser, a tree cannot make it choose narrow vectors for the loop before.
            let wides = black_box(&wides);
            for k in 0..partials.len() {
                let rest = (&run(first + k)[done..], done);
                (narrows[k], lasts[k]) = self.narrowly(&wides[k], rest, centre(k));
            }
            let (narrows, mut totals) = (black_box(&narrows), [F::IDENTITY; GROUP]);
            for k in 0..GROUP {
                let pair = |lane: usize| F::merge(narrows[k][lane], narrows[k][lane + NARROW / 2]);
                let total = F::merge(F::merge(pair(0), pair(2)), F::merge(pair(1), pair(3)));
                totals[k] = F::merge(total, lasts[k]);
            }
            merge_into::<T, F>(partials, &totals);
        }
    }

    #[inline(always)]
    fn widely(&self, chunks: &[[T; WIDTH]], centre: F::Partial) -> [F::Partial; WIDTH] {
        let (mut wide, mut i) = ([F::IDENTITY; WIDTH], 0);
        for stretch in chunks.chunks(STRETCH / WIDTH) {
            let mut partials = [F::IDENTITY; WIDTH];
            for chunk in stretch {
                for line in 0..size_of_val(chunk).div_ceil(LINE) {
                    prefetch_near(
                        chunk.as_ptr().cast::<u8>().wrapping_add(self.lead + line * LINE),
                    );
                }
                for k in 0..WIDTH {
                    partials[k] = self.add(partials[k], chunk[k], i + k, centre);
                }
                i += WIDTH;
            }
            merge_into::<T, F>(&mut wide, &partials);
        }
        wide
    }

    /// Folds `wide` in quarters, and takes in the `rest` of a run from step `i`. What fills no vector is apart.
    #[inline(always)]
    fn narrowly(
        &self,
        wide: &[F::Partial; WIDTH],
        (rest, mut i): (&[T], usize),
        centre: F::Partial,
    ) -> ([F::Partial; NARROW], F::Partial) {
        let mut narrow = [F::IDENTITY; NARROW];
        if i > 0 {
            for k in 0..NARROW {
                let quarter = |q: usize| wide[q * NARROW + k];
                narrow[k] =
                    F::merge(F::merge(quarter(0), quarter(2)), F::merge(quarter(1), quarter(3)));
            }
        }
        // The remainder tells the compiler how few rounds there are.
        let (chunks, rest) = rest[..rest.len() % WIDTH].as_chunks::<NARROW>();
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
        (narrow, last)
    }

    /// Adds so many `rows` in turn to `partials`.
    #[inline(always)]
    pub fn across<'r>(
        &self,
        partials: &mut [F::Partial],
        rows: (usize, impl Fn(usize) -> &'r [T] + Copy),
        centres: &[F::Partial],
    ) where
        T: 'r,
    {
        let wide = self.abreast::<WIDTH>(partials, 0, rows, centres);
        let narrow = self.abreast::<NARROW>(partials, wide, rows, centres);
        self.abreast::<1>(partials, narrow, rows, centres);
    }

    /// Takes in `W` columns at a time, from `column` on. It gives the first that is left.
    #[inline(always)]
    fn abreast<'r, const W: usize>(
        &self,
        partials: &mut [F::Partial],
        mut column: usize,
        (count, row): (usize, impl Fn(usize) -> &'r [T]),
        centres: &[F::Partial],
    ) -> usize
    where
        T: 'r,
    {
        for chunk in partials[column..].as_chunks_mut::<W>().0 {
            let mut held = *chunk;
            let about = if CENTRED { &centres[column..][..W] } else { &[F::IDENTITY; W] };
            for i in 0..count {
                let values =
                    row(i)[column..].first_chunk::<W>().expect("rows are as long as the columns");
                for k in 0..W {
                    held[k] = self.add(held[k], values[k], i, about[k]);
                }
            }
            *chunk = held;
            // Otherwise the compiler may give each lane a chunk, and gather.
            black_box(());
            column += W;
        }
        column
    }
}
