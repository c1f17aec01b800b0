//! What a sort orders: integers with an element's position in their low bits, and as much of its
//! ordinal as fits above that. So equal elements stay in order, and one sort serves every type. It is
//! the standard library's, unless there are lanes enough for a [`network`].

use super::network;
use crate::{Element, simd::Supported};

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

/// The most elements that an entry sees in choosing the first bar.
const ROUNDS: usize = 64;

/// How entries are made. Their top three bits are those that a [`network`] needs.
#[derive(Clone, Copy)]
pub struct Entries {
    /// The bits of the position.
    pub mask: u64,
    /// All ones for a descending order.
    pub flip: u64,
    /// From one element of a lane to the next. A search needs 1.
    pub step: usize,
}

impl Entries {
    /// The digits of an ordinal that an entry has room for.
    fn digits(self) -> usize {
        self.mask.leading_zeros() as usize - 3
    }

    /// The entry for the digits of the ordinal past the first `done`.
    #[inline(always)]
    fn of<T: Sortable>(self, value: T, position: u64, done: usize) -> u64 {
        let digits = (value.ordinal() << done >> 64) as u64 ^ self.flip;
        1 << 61 | digits >> 3 & !self.mask | position
    }

    #[inline]
    fn are_tied(self, a: u64, b: u64) -> bool {
        (a ^ b) & !self.mask == 0
    }

    /// Orders the positions in `entries` by the digits past the first `done`.
    pub fn arrange<T: Sortable>(self, lane: &[T], entries: &mut [u64], done: usize) {
        for entry in entries.iter_mut() {
            let position = *entry & self.mask;
            *entry = self.of(lane[position as usize * self.step], position, done);
        }
        entries.sort_unstable();
        self.break_ties(lane, entries, done);
    }

    /// Goes on to the next digits where sorted entries had no room for them.
    fn break_ties<T: Sortable>(self, lane: &[T], entries: &mut [u64], done: usize) {
        let done = done + self.digits();
        if done < T::DIGITS {
            let runs = entries.chunk_by_mut(|&a, &b| self.are_tied(a, b));
            runs.filter(|run| run.len() > 1).for_each(|run| self.arrange(lane, run, done));
        }
    }

    /// Sorts the entries of `width` neighbouring `lanes` into `rows`, of which there is one to spare. Ties are broken in
    /// `entries`, which is as long as a lane.
    pub fn abreast<T: Sortable>(
        self,
        isa: Supported,
        (lanes, width): (&[T], usize),
        entries: &mut [u64],
        rows: &mut [u64],
    ) {
        isa.vectorised(
            #[inline(always)]
            || {
                // Read through the closure, these would be loaded again after each store.
                let (form, width) = (self, width);
                for i in 0..entries.len() {
                    let (row, values) =
                        (&mut rows[i * width..][..width], &lanes[i * form.step..][..width]);
                    for k in 0..width {
                        row[k] = form.of(values[k], i as u64, 0);
                    }
                }
            },
        );
        network::sort(isa, rows, width);
        for k in 0..if self.digits() < T::DIGITS { width } else { 0 } {
            let entry = |i: usize| rows[i * width + k];
            if (1..entries.len()).any(|i| self.are_tied(entry(i - 1), entry(i))) {
                entries.iter_mut().zip(0..).for_each(|(own, i)| *own = entry(i));
                self.break_ties(&lanes[k..], entries, 0);
                entries.iter().zip(0..).for_each(|(&own, i)| rows[i * width + k] = own);
            }
        }
    }

    /// An element that at least `k` others exceed, and few more. The start of the lane is dealt out to
    /// the `entries`, which must be more than `k`, and each keeps its greatest. Ties may leave none.
    #[inline(always)]
    fn bar<T: Sortable>(self, lane: &[T], entries: &mut [u64], k: usize) -> Option<T> {
        let mut first = 0;
        entries.fill(u64::MAX);
        for round in lane.chunks_exact(entries.len()).take(ROUNDS) {
            for i in 0..entries.len() {
                entries[i] = entries[i].min(self.of(round[i], (first + i) as u64, 0));
            }
            first += entries.len();
        }
        let (better, &mut bar, _) = entries.select_nth_unstable(k);
        better.iter().all(|&it| it < bar & !self.mask).then(|| lane[(bar & self.mask) as usize])
    }

    /// Puts the `k` greatest elements at the start of `entries`, in order. It looks only at those that
    /// exceed a bar, which rises to the least of the best whenever the entries fill.
    pub fn search<T: Sortable>(self, isa: Supported, lane: &[T], entries: &mut [u64], k: usize) {
        let least_of_best = |entries: &mut [u64]| {
            self.arrange(lane, entries, 0);
            lane[(entries[k - 1] & self.mask) as usize]
        };
        let (room, mut count) = (entries.len(), 0);
        isa.vectorised(
            #[inline(always)]
            || {
                let mut first = 0;
                let mut bar = self.bar(lane, entries, k).unwrap_or_else(|| {
                    (first, count) = (room, k);
                    put_first_positions(entries);
                    least_of_best(entries)
                });
                for stretch in lane[first..].chunks(STRETCH) {
                    let bit = |bits, (k, value): (usize, &T)| {
                        bits | u32::from(value.may_exceed(bar)) << k
                    };
                    let mut bits = match stretch.first_chunk::<STRETCH>() {
                        Some(whole) => whole.iter().enumerate().fold(0, bit),
                        None => stretch.iter().enumerate().fold(0, bit),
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
        self.arrange(lane, &mut entries[..count], 0);
    }
}

pub fn put_first_positions(entries: &mut [u64]) {
    entries.iter_mut().zip(0..).for_each(|(entry, position)| *entry = position);
}
