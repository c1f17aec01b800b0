//! The inner loop of a sweep: a few source rows become up to eight lines of each target row.
//!
//! A line takes memory about ten cycles, so the loop keeps little state and tests nothing for its edges.

use core::ptr::{copy_nonoverlapping, null_mut};

use super::{
    Gait, Prefetcher,
    registers::{block, move_line, unrolled},
    sources::{BURST, Blocks, Requests, Ring, Sources},
};
use crate::simd::{LANE, LINE, Task, Vector};

/// The offset of a target row that is not to be written.
pub const SKIP: isize = isize::MIN;

/// The bytes of a target row in a buffer, which begins with room for its carry.
pub const fn piece_pitch(width: usize, size: usize) -> usize {
    LINE + width * size
}

/// The bytes of the pieces of carried rows, which come after the ring.
pub const fn piece_bytes(width: usize, size: usize) -> usize {
    LANE / size * piece_pitch(width, size)
}

/// For target rows that start anywhere in a line.
#[derive(Clone, Copy)]
pub struct Carried {
    /// A line for each target, which holds the last bytes of the strip before.
    pub lines: *mut u8,
    pub is_first: bool,
    pub is_last: bool,
}

impl Carried {
    /// For rows that get whole lines.
    pub const NOTHING: Self = Self { lines: null_mut(), is_first: true, is_last: true };

    /// For the targets after so many `rows`.
    pub fn after(self, rows: usize) -> Self {
        Self { lines: self.lines.wrapping_add(rows * LINE), ..self }
    }
}

type Emptying<'a> = &'a mut dyn FnMut(usize, &mut Prefetcher);

/// The `j`th element that the blocks have of source row `i` goes to element `i` of the target row at
/// `to + targets[j]`. Unless those are `carried`, they must start on lines and get whole ones.
/// `buffers` must be aligned to a line, and have room for the ring and for any pieces.
pub struct Strip<'a> {
    pub sources: Sources<'a>,
    /// What to fetch towards the end. With none, it fetches nothing of its own.
    pub next: Option<Sources<'a>>,
    pub to: *mut u8,
    pub targets: &'a [isize],
    pub blocks: Blocks,
    pub carried: Option<Carried>,
    /// The depth of the [`Ring`].
    pub ring: usize,
    pub gait: &'a Gait,
    pub size: usize,
    pub buffers: *mut u8,
    pub ahead: &'a mut Prefetcher,
    /// It is called after each block, with its number. All blocks then have the targets of the first.
    pub drain: Option<Emptying<'a>>,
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
    /// `K` elements fill a lane.
    #[inline(always)]
    unsafe fn blocks<V: Vector, const SIZE: usize, const K: usize>(self) {
        let Self {
            sources,
            next,
            to,
            targets,
            blocks,
            carried,
            ring,
            gait,
            buffers,
            ahead,
            mut drain,
            ..
        } = self;
        let (tall, bytes, count) = (LINE / SIZE, sources.count * SIZE, blocks.count);
        let (lines, pitch) = (bytes.div_ceil(LINE), piece_pitch(gait.width, SIZE));
        let pieces = buffers.wrapping_add(Ring::bytes(gait.width, ring));
        let (lead, in_bursts) =
            (gait.lead.min(count), if gait.bursts { count / BURST * BURST } else { 0 });
        let (ring_asks, paces, streams) =
            (ring > 1 && ahead.follows_runs, ahead.is_busy() || drain.is_some(), gait.streams);
        let (mut targets, mut carries) = (targets.as_ptr(), carried.map_or(buffers, |it| it.lines));
        // SAFETY: the type's contract. Each block lies in the strip, and has its targets.
        unsafe {
            let ring = &mut Ring::new::<V>((sources, blocks), lines * tall, ring, buffers);
            for number in 0..count {
                let (coming, later) = match next {
                    Some(next) if number + lead >= count => (next, number + lead - count),
                    _ => (sources, number + lead),
                };
                let requests = &mut Requests::new(coming, later, later < in_bursts);
                if next.is_none() || ring_asks {
                    requests.left = 0;
                }
                let (from, table) = ring.turn(number);
                for group in 0..LINE / LANE {
                    let offsets = &*targets.cast::<[isize; K]>();
                    let idle = offsets[K - 1] == SKIP && offsets.iter().all(|&it| it == SKIP);
                    for line in 0..lines {
                        for _ in 0..K.div_ceil(BURST) {
                            requests.next();
                        }
                        ring.refill::<V, K>((group * lines + line + 1) * K, ring_asks);
                        if idle {
                            continue;
                        }
                        let (from, table) =
                            (from.wrapping_add(group * LANE), table.add(line * tall));
                        let mut parts = [block::<V, SIZE, K>(from, table); LINE / LANE];
                        unrolled!(part < LINE / V::BYTES - 1 => {
                            let rows = table.add((part + 1) * K * V::LANES);
                            parts[part + 1] = block::<V, SIZE, K>(from, rows);
                        }; 0 1 2);
                        if carried.is_some() {
                            let piece = pieces.add((line + 1) * LINE);
                            unrolled!(k < K => put::<V, K, false>(&parts, k, piece.add(k * pitch)));
                        } else if !streams {
                            let to = to.add(line * LINE);
                            unrolled!(k < K => if offsets[k] != SKIP {
                                put::<V, K, false>(&parts, k, to.offset(offsets[k]))
                            });
                        } else {
                            let to = to.add(line * LINE);
                            unrolled!(k < K => if offsets[k] != SKIP {
                                put::<V, K, true>(&parts, k, to.offset(offsets[k]))
                            });
                        }
                    }
                    if let Some(carried) = carried {
                        write_carried::<V>(
                            (pieces, pitch),
                            (to, offsets),
                            bytes,
                            Carried { lines: carries, ..carried },
                        );
                        carries = carries.wrapping_add(K * LINE);
                    }
                    targets = targets.add(K);
                    if paces {
                        ahead.advance(K * bytes);
                    }
                }
                // The next strip may be wider.
                while requests.left > 0 {
                    requests.next();
                }
                if let Some(drain) = &mut drain {
                    drain(number, ahead);
                    targets = targets.sub(tall);
                }
            }
        }
        if !paces {
            ahead.advance(count * tall * bytes);
        }
    }
}

/// Writes `bytes` of each target row, which are in its piece after room for a line.
///
/// # Safety
///
/// That of [`Strip`]. Only the last strip may end within a line of its pieces.
#[inline(always)]
pub unsafe fn write_carried<V: Vector>(
    (pieces, pitch): (*mut u8, usize),
    (to, rows): (*mut u8, &[isize]),
    bytes: usize,
    Carried { lines, is_first, is_last }: Carried,
) {
    // SAFETY: the caller's contract. What is streamed is a whole line of a row.
    unsafe {
        for k in 0..if is_first { 0 } else { rows.len() } {
            if rows[k] != SKIP {
                move_line::<V, false>(lines.add(k * LINE), pieces.add(k * pitch));
            }
        }
        for k in 0..rows.len() {
            if rows[k] == SKIP {
                continue;
            }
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
            if !is_last {
                move_line::<V, false>(piece.offset(bytes).sub(LINE), lines.add(k * LINE));
            } else if at < bytes {
                copy_nonoverlapping(piece.offset(at), to.offset(at), (bytes - at) as usize);
            }
        }
    }
}
