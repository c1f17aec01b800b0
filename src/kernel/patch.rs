//! Arithmetic within a sweep, which goes a *patch* at a time.

use core::ops::Range;

use super::Prefetcher;

/// Some elements of a panel, by their indices along a target row and down a column.
#[derive(Clone)]
pub struct Patch {
    pub across: Range<usize>,
    pub down: Range<usize>,
}

/// Where arithmetic that comes after the transposition, along target rows, leaves its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    /// In a buffer, from which the sweep writes them.
    Beside,
    /// In the target, which it updates.
    InPlace,
}

pub trait Arithmetic {
    /// Computes the source rows of `patch` if it feeds the sweep, and otherwise its target rows, from transposed ones
    /// at `from`. In both buffers they are `pitch` bytes apart.
    ///
    /// # Safety
    ///
    /// The patch must lie in the panel, and the buffers that it uses must have room for it.
    unsafe fn run(&mut self, patch: Patch, from: *const u8, to: *mut u8, pitch: usize);

    /// Queues the memory that it will read. A patch that starts below the panel is one of the next.
    fn queue(&self, patch: Patch, ahead: &mut Prefetcher);
}

/// Arithmetic, and what a sweep has to know of it.
pub struct Patches<'p> {
    pub arithmetic: &'p mut dyn Arithmetic,
    pub buffer: *mut u8,
    /// The most blocks of a patch that is fed.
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

    /// Queues the memory that `patch` is computed from.
    pub fn queue(&self, patch: Patch, ahead: &mut Prefetcher) {
        self.parts(patch).for_each(|(_, part)| self.arithmetic.queue(part, ahead));
    }
}
