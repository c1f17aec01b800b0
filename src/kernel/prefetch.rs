//! Fetches the next tile while this one is worked on.
//!
//! A tile's rows are too short and too many for the hardware prefetcher. Asking for all of them at
//! once would stall, so kernels report their progress and the requests go out in step with it.
//! That keeps reads in flight while the stores of this tile drain.

use arrayvec::ArrayVec;

use crate::{
    layout::AxisVec,
    simd::{LINE, prefetch},
};

/// Lines asked for together.
const BURST: usize = 4;

/// Fixed-point scale of the credit.
const ONE: isize = 1 << 16;

/// A queue of memory to fetch. Its addresses are never dereferenced.
#[derive(Default)]
pub struct Prefetcher {
    /// The first line of each run, and the number of lines.
    runs: ArrayVec<(usize, usize), 384>,
    lines: usize,
    next: usize,
    address: usize,
    left: usize,
    credit: isize,
    rate: isize,
}

impl Prefetcher {
    pub fn clear(&mut self) {
        self.runs.clear();
        (self.lines, self.next, self.left, self.credit, self.rate) = (0, 0, 0, 0, 0);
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
        loops.sort_unstable();
        // Gaps shorter than a line are fetched anyway.
        let (mut run, mut joined) = (size, 0);
        while let Some(&(stride, extent)) = loops.get(joined).filter(|each| each.0 < run + LINE) {
            run += stride * (extent - 1);
            joined += 1;
        }
        self.queue_runs(start, run, &loops[joined..]);
    }

    fn queue_runs(&mut self, start: usize, run: usize, loops: &[(usize, usize)]) {
        let (&(stride, extent), inner) = loops.split_last().unwrap_or((&(0, 1), &[]));
        for start in
            (0..extent.min(self.runs.remaining_capacity())).map(|i| start.wrapping_add(i * stride))
        {
            if inner.is_empty() {
                let lines = (start % LINE + run).div_ceil(LINE);
                self.runs.push((start, lines));
                self.lines += lines;
            } else {
                self.queue_runs(start, run, inner);
            }
        }
    }

    /// Spreads the queue over the next `bytes` of progress.
    pub fn pace(&mut self, bytes: usize) {
        self.rate = self.lines.saturating_mul(ONE as usize).div_ceil(bytes.max(1)) as isize;
    }

    /// Reports `bytes` of progress.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.credit += self.rate * bytes as isize;
        while self.credit > 0 {
            if self.left == 0 {
                let Some(&run) = self.runs.get(self.next) else {
                    (self.credit, self.rate) = (0, 0);
                    return;
                };
                (self.address, self.left) = run;
                self.next += 1;
            }
            // A short burst repeats its last line, which is cheaper than a branch.
            let lines = self.left.min(BURST);
            for line in 0..BURST {
                prefetch(core::ptr::without_provenance(
                    self.address.wrapping_add(line.min(lines - 1) * LINE),
                ));
            }
            self.address = self.address.wrapping_add(lines * LINE);
            self.left -= lines;
            self.credit -= lines as isize * ONE;
        }
    }
}
