//! A strip that transposes each block into a buffer. Arithmetic then takes it from there to the target, with
//! inputs of its own that are fetched a few blocks ahead.

use super::{
    Gait, Prefetcher,
    patch::{Course, Drain, Patch, Patches},
    registers::move_line,
    runs::copy_long,
    strip::{Carried, SKIP, Strip, piece_pitch, write_carried},
};
use crate::simd::{LINE, Supported, Task, Vector};

/// The blocks by which requests lead the arithmetic.
const LEAD: usize = 2;

/// The bytes for a block, and for its results.
pub fn bytes(width: usize, size: usize) -> usize {
    2 * (LINE / size) * piece_pitch(width, size)
}

/// With each block, `besides` may queue more to fetch.
///
/// # Safety
///
/// That of [`Strip`]. The buffer must have those [`bytes`].
pub unsafe fn run(
    isa: Supported,
    strip: Strip<'_>,
    patches: &mut Patches<'_>,
    (first, across, down): Course,
    besides: &dyn Fn(usize, &mut Prefetcher),
) {
    let Strip { sources, blocks, size, to, targets, carried, gait, .. } = strip;
    let (pitch, tall, bytes) = (piece_pitch(gait.width, size), LINE / size, sources.count * size);
    let (turned, results) =
        (patches.buffer.wrapping_add(LINE), patches.buffer.wrapping_add(tall * pitch));
    let (own, shift) = (first..first + sources.count, size.ilog2());
    let start =
        |number: usize| (blocks.first * LINE).wrapping_add_signed(blocks.start(number)) >> shift;
    let drain = &mut |number: usize, ahead: &mut Prefetcher| {
        let (rows, top, mut k) = (&targets[number * tall..][..tall], start(number), 0);
        while let Some(skipped) = rows[k..].iter().position(|&row| row != SKIP) {
            k += skipped;
            let count = rows[k..].iter().position(|&row| row == SKIP).unwrap_or(tall - k);
            for (before, part) in
                patches.parts(Patch { across: own.clone(), down: top + k..top + k + count })
            {
                let at = k * pitch + before * size;
                // SAFETY: rows of the block, which the strip has just transposed.
                unsafe {
                    patches.arithmetic.run(part, turned.add(at), results.add(LINE + at), pitch)
                };
            }
            k += count;
        }
        let (across, top) = match (number + LEAD).checked_sub(blocks.count) {
            Some(beyond) => (across.clone(), down + beyond * tall),
            None => (own.clone(), start(number + LEAD)),
        };
        let passes = 1 + usize::from(gait.drain == Some(Drain::Beside));
        ahead.clear();
        patches.queue(Patch { across, down: top..top + tall }, ahead);
        besides(number, ahead);
        ahead.pace(passes * tall * bytes);
        if gait.drain == Some(Drain::Beside) {
            let carried = carried.map(|it| it.after(number * tall));
            // SAFETY: the caller's contract, and the rows that are not skipped have their results.
            unsafe {
                isa.run(Put {
                    from: (results, pitch),
                    to: (to, rows),
                    bytes,
                    carried,
                    streams: gait.streams,
                    ahead,
                })
            }
        }
    };
    let places = &mut [0; LINE];
    (0..).zip(&mut places[..tall]).for_each(|(k, place)| *place = k * pitch as isize);
    let (gait, drain) = (&Gait { streams: false, ..*gait }, Some(drain as _));
    // SAFETY: the caller's contract, and the buffer has whole lines for each row of a block.
    unsafe { isa.run(Strip { to: turned, targets: places, carried: None, gait, drain, ..strip }) }
}

/// Writes `bytes` of each target row, as a [`Strip`] would. They follow a line of room.
struct Put<'a> {
    from: (*mut u8, usize),
    to: (*mut u8, &'a [isize]),
    bytes: usize,
    carried: Option<Carried>,
    streams: bool,
    ahead: &'a mut Prefetcher,
}

impl Task for Put<'_> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { from: (pieces, pitch), to: (to, rows), bytes, carried, streams, ahead } = self;
        // SAFETY: the type's contract.
        unsafe {
            if let Some(carried) = carried.filter(|_| streams) {
                write_carried::<V>((pieces, pitch), (to, rows), bytes, carried);
                return ahead.advance(rows.len() * bytes);
            }
            for (k, &row) in rows.iter().enumerate() {
                let (from, to) = (pieces.add(k * pitch + LINE), to.wrapping_offset(row));
                if row == SKIP {
                } else if streams {
                    for at in 0..bytes / LINE {
                        move_line::<V, true>(from.add(at * LINE), to.add(at * LINE));
                    }
                } else if bytes >= LINE {
                    copy_long(from, to, bytes);
                } else {
                    core::ptr::copy_nonoverlapping(from, to, bytes);
                }
                ahead.advance(bytes);
            }
        }
    }
}
