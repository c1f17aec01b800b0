//! What a formula's loop does between its rows, so that its reads and its stores keep memory busy together.

use arrayvec::ArrayVec;

use crate::{
    kernel::move_line,
    simd::{LINE, Vector, prefetch_near},
};

/// The most inputs that are asked for.
pub const FETCHED: usize = 4;

#[derive(Default)]
pub struct Traffic {
    pub fetched: ArrayVec<Fetched, FETCHED>,
    pub streamed: Option<Streamed>,
}

/// Memory to ask for with each row: so many bytes from the next place, which then moves on by the pitch.
pub struct Fetched {
    pub next: *const u8,
    pub bytes: usize,
    pub pitch: isize,
}

/// The lines of the output go on past the cache as soon as they are whole.
#[derive(Clone, Copy)]
pub struct Streamed {
    /// The next of them, and where it goes.
    pub from: *const u8,
    pub to: *mut u8,
    /// The bytes between the target's rows. A line that has any of them is left out. With none, the output has none.
    pub gap: usize,
}

impl Traffic {
    /// After a row that ends at `end`, and before one that starts at `next`.
    ///
    /// # Safety
    ///
    /// What is streamed must be written up to there, have no padding, and go to lines that [`Vector::stream`] may write.
    #[inline(always)]
    pub(super) unsafe fn advance<V: Vector>(&mut self, end: *const u8, next: *const u8) {
        if let Some(Streamed { mut from, mut to, gap }) = self.streamed {
            while from.wrapping_add(LINE) <= end {
                // SAFETY: the caller's contract.
                unsafe { move_line::<V, true>(from, to) };
                (from, to) = (from.wrapping_add(LINE), to.wrapping_add(LINE));
            }
            if gap > 0 {
                let row = to.wrapping_add(end.addr() - from.addr() + gap);
                let head = row.addr().wrapping_neg() % LINE;
                (from, to) = (next.wrapping_add(head), row.wrapping_add(head));
            }
            self.streamed = Some(Streamed { from, to, gap });
        }
        for Fetched { next, bytes, pitch } in &mut self.fetched {
            let mut ahead = core::mem::replace(next, next.wrapping_offset(*pitch));
            let end = ahead.wrapping_add(*bytes);
            while ahead < end {
                prefetch_near(ahead);
                ahead = ahead.wrapping_add(LINE);
            }
        }
    }
}
