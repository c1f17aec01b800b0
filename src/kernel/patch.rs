//! Arithmetic within a sweep, which goes a *patch* at a time.

use core::ops::Range;

use super::Prefetcher;

/// Some elements of a panel, by their indices along a target row and down a column.
#[derive(Clone)]
pub struct Patch {
    pub across: Range<usize>,
    pub down: Range<usize>,
}

/// Where arithmetic comes in a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before the transposition, along source rows: the sweep is *fed*.
    Before,
    /// After it, along target rows: the sweep is *drained*.
    After,
    /// The same, but it writes the target itself.
    InPlace,
}

pub trait Arithmetic {
    /// Computes the rows that `patch` has on its side, from transposed rows at `from` if that is after. In
    /// both buffers they are `pitch` bytes apart.
    ///
    /// # Safety
    ///
    /// The patch must lie in the panel, and the buffers that its side uses must have room for it.
    unsafe fn run(&mut self, patch: Patch, from: *const u8, to: *mut u8, pitch: usize);

    /// Queues the memory that it will read. A patch that starts below the panel is one of the next.
    fn queue(&self, patch: Patch, ahead: &mut Prefetcher);
}

/// Arithmetic, and what a sweep has to know of it.
pub struct Patches<'p> {
    pub arithmetic: &'p mut dyn Arithmetic,
    pub buffer: *mut u8,
    /// The most blocks of a patch.
    pub blocks: usize,
    /// The elements of a target row, and the rows from each to its successor.
    pub wraps: (usize, usize),
}

/// The first column of a strip, the columns of the next, and the first target row of that.
pub type Course = (usize, Range<usize>, usize);

impl Patches<'_> {
    /// The part of `patch` that is in its own target rows and the part beyond the seam, each after so many columns.
    pub fn parts(
        &self,
        Patch { across, down }: Patch,
    ) -> impl Iterator<Item = (usize, Patch)> + use<> {
        let (end, inner) = self.wraps;
        let beyond = Patch {
            across: 0..across.end.saturating_sub(end),
            down: down.start + inner..down.end + inner,
        };
        let own = Patch { across: across.start..across.end.min(end), down };
        let before = own.across.len();
        [(0, own), (before, beyond)].into_iter().filter(|(_, it)| !it.across.is_empty())
    }

    /// Has `patch` fetched during the next `bytes` of progress.
    pub fn expect(&self, patch: Patch, bytes: usize, ahead: &mut Prefetcher) {
        ahead.clear();
        self.parts(patch).for_each(|(_, part)| self.arithmetic.queue(part, ahead));
        ahead.pace(bytes);
    }
}
