//! The inner loop of a sweep: a few source rows, from end to end, become a line or two of each
//! target row.
//!
//! The reads run along the rows, where prefetching is cheapest. Rows that share a cache set pass through
//! a buffer, so that each of their lines is read once and whole.

use core::ptr::copy_nonoverlapping;

use super::{
    Prefetcher,
    registers::{block, lane_rows, unrolled},
};
use crate::simd::{LANE, LINE, Task, Vector, prefetch};

/// The offset of a target row that is not to be written.
pub const SKIP: isize = isize::MIN;

/// The most source rows in a strip.
pub const WIDTH: usize = 64;

/// The bytes of a strip's buffers: a line for each source row, and then the pieces of target rows.
pub const BUFFERS: usize = WIDTH * LINE + 2 * WIDTH * LINE;

/// About how many lines are on their way at a time.
const IN_FLIGHT: usize = 128;

/// Lines of rows that share their cache sets come faster if so many of each are asked for together.
const BURST: usize = 4;

/// The source rows in a strip of `size`-byte elements. Two lines of each target row stream faster
/// than one on some processors.
pub const fn width(size: usize) -> usize {
    if size == 1 { LINE } else { 2 * LINE / size }
}

/// The bytes that `lines` of each source row take in the buffers. An odd pitch spreads them over the sets.
pub const fn ring_bytes(size: usize, lines: usize) -> usize {
    width(size) * (lines | 1) * LINE
}

/// Source rows, by their offsets from an address. There are offsets for a whole strip, of which
/// `count` matter and the rest repeat those.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub from: *const u8,
    pub offsets: &'a [isize; WIDTH],
    pub count: usize,
}

/// For target rows that start anywhere in a line.
#[derive(Clone, Copy)]
pub struct Carried {
    /// A line for each row, which holds the last bytes of the strip before.
    pub lines: *mut u8,
    pub is_first: bool,
    pub is_last: bool,
}

/// Element `j` of source row `i` goes to element `i` of the target row at `to + targets[j]`. There must
/// be a line of targets. Unless they are `carried`, they must start on lines and get whole ones.
/// `buffers` must be aligned to a line.
pub struct Strip<'a> {
    pub sources: Sources<'a>,
    /// What to fetch towards the end. With none, it fetches nothing of its own.
    pub next: Option<Sources<'a>>,
    pub to: *mut u8,
    pub targets: &'a [isize],
    pub carried: Option<Carried>,
    /// The lines that the buffers hold of each source row: 0, or a power of two. More than one need
    /// [`ring_bytes`], and rows that are not carried.
    pub ring: usize,
    pub size: usize,
    pub buffers: *mut u8,
    pub ahead: &'a mut Prefetcher,
}

impl Task for Strip<'_> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the type's contract, with its own size.
        unsafe {
            match self.size {
                1 => self.blocks::<V, 1, 16>(),
                2 => self.blocks::<V, 2, 8>(),
                4 => self.blocks::<V, 4, 4>(),
                8 => self.blocks::<V, 8, 2>(),
                _ => self.blocks::<V, 16, 1>(),
            }
        }
    }
}

/// # Safety
///
/// That of [`Vector::load`], and of `store` or `stream`.
#[inline(always)]
unsafe fn move_line<V: Vector, const STREAM: bool>(from: *const u8, to: *mut u8) {
    for i in 0..LINE / V::BYTES {
        // SAFETY: the caller's contract.
        unsafe {
            let (vector, to) = (V::load(from.add(i * V::BYTES)), to.add(i * V::BYTES));
            if STREAM { vector.stream(to) } else { vector.store(to) }
        }
    }
}

/// Writes the line that vector `k` of each part makes.
///
/// # Safety
///
/// That of [`Vector::store`] or `stream`.
#[inline(always)]
unsafe fn put<V: Vector, const K: usize, const STREAM: bool>(
    parts: &[[V; K]; LINE / LANE],
    k: usize,
    to: *mut u8,
) {
    for part in 0..LINE / V::BYTES {
        // SAFETY: the caller's contract.
        unsafe {
            let (vector, to) = (parts[part][k], to.add(part * V::BYTES));
            if STREAM { vector.stream(to) } else { vector.store(to) }
        }
    }
}

impl Strip<'_> {
    /// A block is a line of each source row, and `K` elements fill a lane.
    #[inline(always)]
    unsafe fn blocks<V: Vector, const SIZE: usize, const K: usize>(self) {
        let Self { sources, next, to, targets, carried, ring, buffers, ahead, .. } = self;
        let (tall, bytes) = (LINE / SIZE, sources.count * SIZE);
        let (lines, pitch) = (bytes.div_ceil(LINE), LINE + width(SIZE) * SIZE);
        let pieces = buffers.wrapping_add(WIDTH * LINE);
        let packed = &mut [0; WIDTH];
        for i in 0..width(SIZE) {
            packed[i] = (i * (ring | 1) * LINE) as isize;
        }
        let table = if ring > 0 { packed } else { sources.offsets }.as_ptr();
        // Blocks follow the lines of the first source row. Those at the ends move back to fit.
        let skew = sources.from.wrapping_offset(sources.offsets[0]).addr() % LINE / SIZE;
        let count = (skew + targets.len()).div_ceil(tall);
        let lead = (IN_FLIGHT / width(SIZE)).min(count);
        let start = |number: usize| (number * tall).saturating_sub(skew).min(targets.len() - tall);
        let rows = sources.offsets.as_ptr();
        let bursts = K >= BURST && ring == 1 && !ahead.follows_runs;
        for number in 0..count {
            let wanted = (number * tall).saturating_sub(skew);
            let end = ((number + 1) * tall - skew).min(targets.len());
            let first = start(number);
            let (coming, later) = match next {
                Some(next) if number + lead >= count => (next, number + lead - count),
                _ => (sources, number + lead),
            };
            let (base, mut asked) =
                (coming.from.wrapping_add(later * LINE), coming.offsets.as_ptr());
            // SAFETY: the type's contract. The block lies in the strip, and the buffers have room for it.
            unsafe {
                let mut from = sources.from.wrapping_add(first * SIZE);
                if ring == 1 {
                    for line in 0..lines {
                        for i in line * tall..(line + 1) * tall {
                            move_line::<V, false>(
                                from.wrapping_offset(*rows.add(i)),
                                buffers.add(i * LINE),
                            );
                        }
                    }
                    from = buffers;
                } else if ring > 1 {
                    // Each block refills a few rows' rings, and asks for what the next will need.
                    let last = ring - 1;
                    let (mut i, step) = if number == 0 { (0, 1) } else { (number & last, ring) };
                    while i < lines * tall {
                        let [own, after] = [*rows.add(i), *rows.add((i + 1) % width(SIZE))];
                        let end = number + 1 + (i.wrapping_sub(number + 1) & last);
                        for k in number..end.min(count) {
                            let to = buffers.offset(*table.add(i)).add((k & last) * LINE);
                            move_line::<V, false>(
                                sources.from.wrapping_offset(own).wrapping_add(start(k) * SIZE),
                                to,
                            );
                        }
                        for k in number + 1..if number > 0 { count.min(end + 1) } else { 0 } {
                            prefetch(sources.from.wrapping_offset(after).wrapping_add(k * LINE));
                        }
                        i += step;
                    }
                    from = buffers.add((number & last) * LINE);
                }
                for group in 0..LINE / LANE {
                    let row = first + group * K;
                    let mut offsets = *targets.as_ptr().add(row).cast::<[isize; K]>();
                    if row < wanted || row + K > end {
                        for k in 0..K {
                            offsets[k] =
                                if (wanted..end).contains(&(row + k)) { offsets[k] } else { SKIP };
                        }
                    }
                    for line in 0..lines {
                        if next.is_some() && ring < 2 {
                            for k in 0..K {
                                // Each block asks for several lines of some rows, or else for one of each.
                                let (row, line) = match bursts {
                                    true => (k / BURST * BURST + number % BURST, k % BURST),
                                    false => (k, 0),
                                };
                                prefetch(
                                    base.wrapping_offset(*asked.add(row)).wrapping_add(line * LINE),
                                );
                            }
                            asked = asked.add(K);
                        }
                        if row + K <= wanted || row >= end {
                            continue;
                        }
                        let (from, table) =
                            (from.wrapping_add(group * LANE), table.add(line * tall));
                        let mut parts =
                            [block::<V, SIZE, K>(from, &lane_rows::<V, K>(table)); LINE / LANE];
                        unrolled!(part < LINE / V::BYTES - 1 => {
                            let rows = &lane_rows::<V, K>(table.add((part + 1) * K * V::LANES));
                            parts[part + 1] = block::<V, SIZE, K>(from, rows);
                        }; 0 1 2);
                        let piece = pieces.add(group * K * pitch + (line + 1) * LINE);
                        if carried.is_some() {
                            unrolled!(k < K => put::<V, K, false>(&parts, k, piece.add(k * pitch)));
                        } else {
                            let to = to.add(line * LINE);
                            unrolled!(k < K => if offsets[k] != SKIP {
                                put::<V, K, true>(&parts, k, to.offset(offsets[k]))
                            });
                        }
                    }
                    ahead.advance(K * bytes);
                }
                if let Some(carried) = carried {
                    let pieces = pieces.add((wanted - first) * pitch);
                    let rows = targets.get_unchecked(wanted..end);
                    write_carried::<V>(
                        (pieces, pitch),
                        (to, rows),
                        bytes,
                        Carried { lines: carried.lines.add(wanted * LINE), ..carried },
                    );
                }
            }
        }
    }
}

/// Writes `bytes` of each target row, which are in its piece after room for a line.
///
/// # Safety
///
/// That of [`Strip`]. Only the last strip may end within a line of its pieces.
#[inline(always)]
unsafe fn write_carried<V: Vector>(
    (pieces, pitch): (*mut u8, usize),
    (to, rows): (*mut u8, &[isize]),
    bytes: usize,
    Carried { lines, is_first, is_last }: Carried,
) {
    // SAFETY: the caller's contract. What is streamed is a whole line of a row.
    unsafe {
        if !is_first {
            for k in 0..rows.len() {
                move_line::<V, false>(lines.add(k * LINE), pieces.add(k * pitch));
            }
        }
        for k in 0..rows.len() {
            let (piece, to) = (pieces.add(k * pitch + LINE), to.offset(rows[k]));
            let (mut at, bytes) = (-((to.addr() % LINE) as isize), bytes as isize);
            if is_first && at < 0 {
                at = (at + LINE as isize).min(bytes);
                copy_nonoverlapping(piece, to, at as usize);
            }
            while at + LINE as isize <= bytes {
                move_line::<V, true>(piece.offset(at), to.offset(at));
                at += LINE as isize;
            }
            if is_last {
                copy_nonoverlapping(piece.offset(at), to.offset(at), (bytes - at) as usize);
            } else {
                move_line::<V, false>(piece.offset(bytes).sub(LINE), lines.add(k * LINE));
            }
        }
    }
}
