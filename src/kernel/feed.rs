//! A sweep whose source is computed: a strip is fed a *patch* at a time, through a buffer, while the
//! memory for the next patch is fetched.

use core::ops::Range;

use super::{
    Prefetcher,
    sources::Sources,
    strip::{Carried, Strip},
};
use crate::simd::{LINE, Supported};

/// Some elements of a panel, by their indices along a target row and down a column.
#[derive(Clone)]
pub struct Patch {
    pub across: Range<usize>,
    pub down: Range<usize>,
}

/// Computes the source of a panel.
pub trait Feed {
    /// Writes a source row of the patch after each `pitch` bytes.
    ///
    /// # Safety
    ///
    /// The patch must lie in the panel, and `to` must have room for it.
    unsafe fn fill(&mut self, patch: Patch, to: *mut u8, pitch: usize);

    /// Queues what that will read. A patch that starts below the panel is one of the next.
    fn queue(&self, patch: Patch, ahead: &mut Prefetcher);
}

/// A feed, and what a sweep has to know of it.
pub struct Feeder<'f> {
    pub feed: &'f mut dyn Feed,
    pub buffer: *mut u8,
    /// The most blocks of a patch.
    pub blocks: usize,
    /// The elements of a target row, and the rows from each to its successor.
    pub wraps: (usize, usize),
}

impl Feeder<'_> {
    /// The bytes of a source row in a buffer for so many `blocks`. The spare line spreads the rows over the sets.
    pub fn pitch(blocks: usize) -> usize {
        (blocks | 1) * LINE
    }

    /// The part of `patch` that is in its own target rows, and the part beyond the seam.
    fn parts(&self, Patch { across, down }: Patch) -> impl Iterator<Item = Patch> + use<> {
        let (end, inner) = self.wraps;
        let beyond = Patch {
            across: 0..across.end.saturating_sub(end),
            down: down.start + inner..down.end + inner,
        };
        [Patch { across: across.start..across.end.min(end), down }, beyond]
            .into_iter()
            .filter(|it| !it.across.is_empty())
    }

    /// Runs `strip`, which starts at the column `first`. The strip after it has the columns `across`,
    /// from the target row `down` on.
    ///
    /// # Safety
    ///
    /// That of [`Strip`], apart from its sources. Their offsets must be those of the buffer's rows.
    pub unsafe fn run(
        &mut self,
        isa: Supported,
        strip: Strip<'_>,
        first: usize,
        (across, down): (Range<usize>, usize),
    ) {
        let Strip { sources, blocks, size, ahead, .. } = strip;
        let (pitch, tall) = (Self::pitch(self.blocks), LINE / size);
        let most = blocks.count.div_ceil(blocks.count.div_ceil(self.blocks));
        let part = |number: usize| blocks.part(number..blocks.count.min(number + most));
        let patch = |number| {
            let bytes = part(number).bytes();
            Patch {
                across: first..first + sources.count,
                down: bytes.start / size..bytes.end / size,
            }
        };
        for number in (0..blocks.count).step_by(most) {
            let (blocks, later) = (part(number), number + most);
            let coming = match later < strip.blocks.count {
                true => patch(later),
                false => Patch { across: across.clone(), down: down..down + most * tall },
            };
            // SAFETY: the caller's contract. The buffer holds the blocks before they are read.
            unsafe {
                for part in self.parts(patch(number)) {
                    let before = if part.across.start == first { 0 } else { self.wraps.0 - first };
                    self.feed.fill(part, self.buffer.add(before * pitch), pitch);
                }
                ahead.clear();
                self.parts(coming).for_each(|part| self.feed.queue(part, ahead));
                ahead.pace(blocks.count * tall * sources.count * size);
                let from = self.buffer.wrapping_offset(-blocks.start(0));
                let carried = strip
                    .carried
                    .map(|it| Carried { lines: it.lines.add(number * tall * LINE), ..it });
                let (sources, targets) =
                    (Sources { from, ..sources }, &strip.targets[number * tall..]);
                isa.run(Strip { sources, next: None, targets, blocks, carried, ahead, ..strip });
            }
        }
    }
}
