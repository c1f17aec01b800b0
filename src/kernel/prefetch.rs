//! Fetches the next tile while this one is worked on.
//!
//! A tile's rows are too short and too many for the hardware prefetcher, and requests made all at
//! once stall or are dropped. So kernels report their progress and the requests go out in step with
//! it, which keeps reads in flight while the stores of this tile drain. They go to several runs in
//! turn: that overlaps the runs' page walks, and is far faster than finishing one run after another.

use core::ops::Range;

use arrayvec::ArrayVec;

use super::table::Table;
use crate::{
    layout::{AxisVec, OrderBy},
    simd::{LINE, PAGE, prefetch},
};

/// Runs fetched in turn.
const WAYS: usize = 8;

/// The lines by which requests lead the reads that follow at once.
const LEAD: usize = 96;

/// The processor starts on runs of this many bytes as fast as late requests do.
const FOLLOWED: usize = 16 * LINE;

/// The credit that one turn, a line of each of `WAYS` runs, uses up.
const ONE: isize = 1 << 18;

/// Runs of one length.
#[derive(Clone, Copy)]
struct Batch {
    /// The first of those that are being fetched, and the end of all.
    run: usize,
    end: usize,
    /// The bytes of each that have been asked for, and all its bytes.
    done: usize,
    bytes: usize,
    /// The bytes that a turn asks for of each.
    step: usize,
}

/// A queue of memory to fetch. Its addresses are never dereferenced.
pub struct Prefetcher {
    /// Where each run starts. A batch is padded to a multiple of `WAYS`.
    starts: Table<512>,
    batches: ArrayVec<Batch, 16>,
    /// The batches take turns, and this was the last. Otherwise each is finished before the next.
    pub in_turn: bool,
    /// Each loop queues what it is about to read, in place of the next tile's memory.
    pub is_late: bool,
    /// The processor [follows runs](crate::simd::Caches::follows_runs), each page on its own. So a few long
    /// runs come faster in parts, and kernels do well to ask for the lines that they will store to.
    pub follows_runs: bool,
    /// The bytes ahead at which inner loops ask for the long runs that they read, or 0 if they do not.
    pub in_loops: usize,
    turn: usize,
    credit: isize,
    rate: isize,
    /// The bytes reported since the queue was cleared.
    progress: usize,
}

impl Prefetcher {
    /// Field by field, since an update of a default would have a second table on the stack.
    #[inline(always)]
    pub fn new(follows_runs: bool) -> Self {
        Self {
            starts: Table::default(),
            batches: ArrayVec::new(),
            in_turn: false,
            is_late: false,
            follows_runs,
            in_loops: 0,
            turn: 0,
            credit: 0,
            rate: 0,
            progress: 0,
        }
    }

    pub fn clear(&mut self) {
        self.starts.clear();
        self.batches.clear();
        (self.turn, self.credit, self.rate, self.progress) = (0, 0, 0, 0);
    }

    pub fn progress(&self) -> usize {
        self.progress
    }

    /// How many runs have been queued.
    pub fn runs(&self) -> usize {
        self.starts.len()
    }

    /// Moves some of those runs further on.
    pub fn shift(&mut self, runs: Range<usize>, bytes: usize) {
        self.starts[runs].iter_mut().for_each(|start| *start = start.wrapping_add_unsigned(bytes));
    }

    /// Whether some of the queue is still to be fetched.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.rate > 0
    }

    fn is_full(&self) -> bool {
        self.batches.is_full() || self.starts.len() == Table::<512>::CAPACITY
    }

    /// Queues as much as fits of a box of `size`-byte elements, given as extents and byte strides.
    pub fn queue(
        &mut self,
        start: *const u8,
        size: usize,
        axes: impl Iterator<Item = (usize, isize)>,
    ) {
        let mut start = start.addr();
        let mut loops = AxisVec::new();
        for (extent, stride) in axes.filter(|&(extent, stride)| extent > 1 && stride != 0) {
            start = start.wrapping_add_signed(stride.min(0) * (extent - 1) as isize);
            loops.push((stride.unsigned_abs(), extent));
        }
        loops.order_by(|&it| it);
        // Gaps shorter than a line are fetched anyway.
        let (mut run, mut joined) = (size, 0);
        while let Some(&(stride, extent)) = loops.get(joined).filter(|each| each.0 < run + LINE) {
            run += stride * (extent - 1);
            joined += 1;
        }
        if self.is_full() || (self.is_late && run >= FOLLOWED) {
            return;
        }
        let (loops, first) = (&mut loops[joined..], self.starts.len());
        self.starts.push(start as isize);
        let ways = (WAYS / loops.iter().map(|each| each.1).product::<usize>()).max(1);
        // Runs that share a page go in order, as the processor expects them to, and not in turn.
        if let Some((stride @ ..PAGE, extent)) = loops.first_mut().filter(|it| it.1 >= 4 * WAYS) {
            *extent = extent.div_ceil(WAYS);
            self.starts.repeat(first, WAYS, (*extent * *stride) as isize);
        }
        let parts = if self.follows_runs { 1 << (run / PAGE).clamp(1, ways).ilog2() } else { 1 };
        if parts > 1 {
            run = run.div_ceil(parts).next_multiple_of(LINE);
            self.starts.repeat(first, parts, run as isize);
        }
        // Where they are still too few, a turn takes several lines of each.
        let lines = if run >= 4 * WAYS * LINE { ways / parts } else { 1 };
        self.starts.repeat(first, lines, LINE as isize);
        loops
            .iter()
            .for_each(|&(stride, extent)| self.starts.repeat(first, extent, stride as isize));
        self.close_batch(first, run, lines * LINE);
    }

    /// [`queue`](Self::queue) for a few short rows of `bytes`, with no search for a better order.
    pub fn queue_rows(&mut self, start: *const u8, bytes: usize, (rows, pitch): (usize, isize)) {
        let first = self.starts.len();
        if pitch != 0 && !self.is_full() {
            self.starts.push(start.addr() as isize);
            self.starts.repeat(first, rows, pitch);
            self.close_batch(first, bytes, LINE);
        }
    }

    fn close_batch(&mut self, first: usize, bytes: usize, step: usize) {
        // The bits of all the runs' places in their lines bound the latest of them.
        let skew = self.starts[first..].iter().fold(0, |bits, start| bits | start) as usize % LINE;
        while !self.starts.len().is_multiple_of(WAYS) {
            self.starts.push(self.starts[self.starts.len() - 1]);
        }
        if self.starts.len() > first {
            self.batches.push(Batch {
                run: first,
                end: self.starts.len(),
                done: 0,
                bytes: skew + bytes,
                step,
            });
        }
    }

    /// Spreads the queue over the next `bytes` of progress.
    pub fn pace(&mut self, bytes: usize) {
        let turns =
            |batch: &Batch| (batch.end - batch.run) / WAYS * batch.bytes.div_ceil(batch.step);
        let turns: usize = self.batches.iter().map(turns).sum();
        self.rate =
            turns.saturating_mul(ONE as usize).div_ceil(bytes.max(1)).min(ONE as usize) as isize;
    }

    /// [`pace`](Self::pace) for what is about to be read, of which the first lines are asked for at once.
    pub fn lead(&mut self, bytes: usize) {
        self.pace(bytes);
        self.credit = (LEAD / WAYS) as isize * ONE;
        self.advance(0);
    }

    /// Reports `bytes` of progress.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.progress = self.progress.wrapping_add(bytes);
        self.credit += self.rate * bytes as isize;
        while self.credit > 0 {
            self.turn =
                if self.in_turn && self.turn + 1 < self.batches.len() { self.turn + 1 } else { 0 };
            let Some(batch) = self.batches.get_mut(self.turn) else {
                (self.credit, self.rate) = (0, 0);
                break;
            };
            let Some(starts) = self.starts.get(batch.run..batch.run + WAYS) else { break };
            for &start in starts {
                prefetch(core::ptr::without_provenance((start as usize).wrapping_add(batch.done)));
            }
            self.credit -= ONE;
            batch.done += batch.step;
            if batch.done >= batch.bytes {
                (batch.run, batch.done) = (batch.run + WAYS, 0);
                if batch.run == batch.end {
                    self.batches.pop_at(self.turn);
                }
            }
        }
    }
}
