//! Where the fused loop's rows go when the job is too large for the cache.
//!
//! The loop hands over a piece at a time, so that streaming stores and prefetches go out between
//! pieces and memory is never left idle for long.

use crate::{
    kernel::{Prefetcher, Streamer},
    simd::LINE,
};

/// The bytes in a piece.
pub const PIECE: usize = 32 * LINE;

/// Rows of one plane of a tile are numbered from 0.
pub struct Outlet<'o, 's> {
    pub ahead: &'o mut Prefetcher,
    /// Without it, pieces are computed in place.
    pub streamer: Option<&'o mut Streamer<'s>>,
    /// Room for a piece on its way to the streamer: `PIECE + LINE` bytes, and one element.
    pub buffer: *mut u8,
    /// The carry of row 0, and the step to the next row's.
    pub carry: (usize, usize),
}

impl Outlet<'_, '_> {
    /// Where to compute the piece that starts at `to`, and how many of the `left` elements it has.
    #[inline(always)]
    pub fn open(&self, to: *mut u8, left: usize, size: usize) -> (*mut u8, usize) {
        // A piece ends on a line if it can, and leaves no scrap that is too short to stream.
        let count = if left * size <= PIECE + LINE {
            left
        } else {
            ((PIECE - to.addr() % LINE) / size).max(1)
        };
        (if self.streamer.is_some() { self.buffer } else { to }, count)
    }

    /// Takes the piece that `open` asked for.
    ///
    /// # Safety
    ///
    /// The piece must have been computed, and `to` must be as [`Streamer::write`] needs it.
    #[inline(never)]
    pub unsafe fn close(&mut self, to: *mut u8, bytes: usize, row: usize) {
        match &mut self.streamer {
            // SAFETY: the caller's contract.
            Some(streamer) => unsafe {
                streamer.write_row(
                    self.buffer,
                    to,
                    bytes,
                    self.carry.0.wrapping_add(row * self.carry.1),
                    self.ahead,
                )
            },
            None => self.ahead.advance(bytes),
        }
    }
}
