//! How a sweep reads: a *block* at a time, which is a line of each source row of a strip.
//!
//! Rows that share a cache set pass through a [`Ring`], so that each of their lines is read once and whole.

use core::ops::Range;

use super::{
    Gait,
    registers::{move_line, unrolled},
};
use crate::simd::{LINE, Vector, prefetch};

/// The lines that are asked for in one go, of one row or of as many rows.
pub const BURST: usize = 4;

/// The lines that are read at a time of rows that collide in the second-level cache.
pub const DEEPEST: usize = 8;

/// Source rows, by their offsets from an address. There are offsets for a whole strip, of which
/// `count` matter and the rest repeat those.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub from: *const u8,
    pub offsets: &'a [isize],
    pub count: usize,
}

/// Where the blocks start. They follow the lines of the first row, and those at the ends move back to fit.
#[derive(Clone, Copy)]
pub struct Blocks {
    /// The number of the first in the whole row. Starts count from so many lines into that.
    pub first: usize,
    pub count: usize,
    skew: isize,
    /// The earliest and the latest start.
    bounds: (isize, isize),
}

impl Blocks {
    /// For the row of `bytes`, which are at least a line, at `from`. `size` is a power of two.
    pub fn new(from: *const u8, bytes: usize, size: usize) -> Self {
        let (skew, last) = ((from.addr() % LINE) & !(size - 1), bytes - LINE);
        let count = if last == 0 { 1 } else { (skew + bytes).div_ceil(LINE) };
        Self { first: 0, count, skew: skew as isize, bounds: (0, last as isize) }
    }

    /// Some of them.
    pub fn part(self, numbers: Range<usize>) -> Self {
        let passed = (numbers.start * LINE) as isize;
        let bounds = (self.bounds.0 - passed, self.start(numbers.end.saturating_sub(1)) - passed);
        Self { first: self.first + numbers.start, count: numbers.len(), bounds, ..self }
    }

    /// What they cover of the whole row.
    pub fn bytes(self) -> Range<usize> {
        let at = |start| (self.first * LINE).wrapping_add_signed(start);
        at(self.start(0))..at(self.bounds.1) + LINE
    }

    /// Numbers past the last give its start.
    #[inline(always)]
    pub fn start(self, number: usize) -> isize {
        ((number * LINE) as isize - self.skew).max(self.bounds.0).min(self.bounds.1)
    }
}

/// The requests that go out during one block.
pub struct Requests {
    from: *const u8,
    rows: *const isize,
    is_burst: bool,
    pub left: usize,
}

impl Requests {
    /// For that `line` of each row, or else for a burst of a quarter of the rows.
    #[inline(always)]
    pub fn new(sources: Sources<'_>, line: usize, is_burst: bool) -> Self {
        let (turn, left) = (if is_burst { line % BURST } else { 0 }, sources.count.div_ceil(BURST));
        let rows = sources.offsets.as_ptr().wrapping_add(turn * left);
        Self { from: sources.from.wrapping_add((line - turn) * LINE), rows, is_burst, left }
    }

    /// Makes the next, if any is left.
    ///
    /// # Safety
    ///
    /// The sources' offsets must still be there.
    #[inline(always)]
    pub unsafe fn next(&mut self) {
        // SAFETY: a strip has offsets for a whole number of bursts.
        unsafe {
            if self.left == 0 {
                return;
            } else if self.is_burst {
                let run = self.from.wrapping_offset(*self.rows);
                unrolled!(k < BURST => prefetch(run.wrapping_add(k * LINE)); 0 1 2 3);
                self.rows = self.rows.add(1);
            } else {
                unrolled!(k < BURST => prefetch(self.from.wrapping_offset(*self.rows.add(k))); 0 1 2 3);
                self.rows = self.rows.add(BURST);
            }
        }
        self.left -= 1;
    }
}

/// Slots that each hold a block. While one is transposed, one row in `depth` gets its next `depth` lines.
/// So the reads are spread among the streaming stores, and neither leaves memory idle.
pub struct Ring<'a> {
    sources: Sources<'a>,
    blocks: Blocks,
    /// 0 for no ring, 1, [`BURST`] or [`DEEPEST`].
    depth: usize,
    buffer: *mut u8,
    /// The slot of the next block, and the next row to refill.
    slot: usize,
    row: usize,
    /// Where each of those lines comes from, and its slot.
    refills: [(*const u8, *mut u8); DEEPEST],
}

impl<'a> Ring<'a> {
    /// The spare line of each slot spreads a row's lines over the sets.
    pub const fn bytes(width: usize, depth: usize) -> usize {
        if depth == 0 { 0 } else { (depth + 1) * (width + 1) * LINE }
    }

    /// Gives each of the first `rows` the lines that last until its first refill.
    ///
    /// # Safety
    ///
    /// The blocks of those rows must be readable, and `buffer` must have the ring's [`bytes`](Self::bytes).
    #[inline(always)]
    pub unsafe fn new<V: Vector>(
        (sources, blocks): (Sources<'a>, Blocks),
        rows: usize,
        depth: usize,
        buffer: *mut u8,
    ) -> Self {
        let ring = Self {
            sources,
            blocks,
            depth,
            buffer,
            slot: 0,
            row: 0,
            refills: [(sources.from, buffer); DEEPEST],
        };
        for row in 0..if depth > 0 { rows } else { 0 } {
            for k in 0..(row & (depth - 1)) + 1 {
                let (from, to) = ring.ends(k, k);
                // SAFETY: the caller's contract.
                unsafe {
                    move_line::<V, false>(
                        from.wrapping_offset(sources.offsets[row]),
                        to.add(row * LINE),
                    )
                };
            }
        }
        ring
    }

    #[inline(always)]
    fn ends(&self, number: usize, slot: usize) -> (*const u8, *mut u8) {
        let to = self.buffer.wrapping_add(slot * (self.sources.offsets.len() + 1) * LINE);
        (self.sources.from.wrapping_offset(self.blocks.start(number)), to)
    }

    /// Goes on to the next block, which has this `number`. It gives an address, and its rows' offsets from that.
    #[inline(always)]
    pub fn turn(&mut self, number: usize) -> (*const u8, *const isize) {
        static PACKED: [isize; Gait::WIDEST] = {
            let (mut offsets, mut i) = ([0; Gait::WIDEST], 0);
            while i < Gait::WIDEST {
                (offsets[i], i) = ((i * LINE) as isize, i + 1);
            }
            offsets
        };
        let ((source, held), depth) = (self.ends(number, self.slot), self.depth);
        if depth == 0 {
            return (source, self.sources.offsets.as_ptr());
        }
        let after = |slot: usize| if slot == depth { 0 } else { slot + 1 };
        (self.slot, self.row) = (after(self.slot), number & (depth - 1));
        let mut free = self.slot;
        for k in 0..depth {
            (self.refills[k], free) = (self.ends(number + 1 + k, free), after(free));
        }
        (held, PACKED.as_ptr())
    }

    /// Refills this block's share of the `K` rows before `end`. A deep ring that `asks` fetches what the next
    /// block will read.
    ///
    /// # Safety
    ///
    /// That of [`new`](Self::new). Each block must go through those rows in order.
    #[inline(always)]
    pub unsafe fn refill<V: Vector, const K: usize>(&mut self, end: usize, asks: bool) {
        let (rows, width) = (self.sources.offsets.as_ptr(), self.sources.offsets.len());
        // SAFETY: the caller's contract. No slot that is written is the one in use.
        unsafe {
            if self.depth == 1 {
                let ((from, to), row) = (self.refills[0], end - K);
                unrolled!(k < K => move_line::<V, false>(from.wrapping_offset(*rows.add(row + k)), to.add((row + k) * LINE)));
            }
            while self.depth > 1 && self.row < end {
                let (row, own) = (self.row, *rows.add(self.row));
                for burst in 0..self.depth / BURST {
                    unrolled!(k < BURST => {
                        let (from, to) = self.refills[(burst * BURST + k) % DEEPEST];
                        move_line::<V, false>(from.wrapping_offset(own), to.add(row * LINE))
                    }; 0 1 2 3);
                }
                let after = self.refills[0].0.wrapping_offset(*rows.add((row + 1) & (width - 1)));
                for k in 0..if asks { self.depth } else { 0 } {
                    prefetch(after.wrapping_add((k + 1) * LINE));
                }
                self.row += self.depth;
            }
        }
    }
}
