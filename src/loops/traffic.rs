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
    /// Memory to ask for: with each row, so many more bytes from there.
    pub fetched: ArrayVec<(*const u8, usize), FETCHED>,
    /// The next whole line of the output, which goes on past the cache as soon as it is written, and where to.
    pub streamed: Option<(*const u8, *mut u8)>,
}

impl Traffic {
    /// After a row that ends at `end`.
    ///
    /// # Safety
    ///
    /// What is streamed must be written up to there, have no padding, and go to lines that [`Vector::stream`] may write.
    #[inline(always)]
    pub(super) unsafe fn advance<V: Vector>(&mut self, end: *const u8) {
        if let Some((mut from, mut to)) = self.streamed {
            while from.wrapping_add(LINE) <= end {
                // SAFETY: the caller's contract.
                unsafe { move_line::<V, true>(from, to) };
                (from, to) = (from.wrapping_add(LINE), to.wrapping_add(LINE));
            }
            self.streamed = Some((from, to));
        }
        for (next, bytes) in &mut self.fetched {
            let mut ahead = core::mem::replace(next, next.wrapping_add(*bytes));
            while ahead < *next {
                prefetch_near(ahead);
                ahead = ahead.wrapping_add(LINE);
            }
        }
    }
}
