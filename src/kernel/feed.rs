//! A strip whose source is computed into a buffer. The memory of the next patch is fetched while that is
//! transposed, and drained if it is.

use core::ops::Range;

use super::{
    drain,
    patch::{Course, Patch, Patches},
    sources::Sources,
    strip::Strip,
};
use crate::simd::{LINE, Supported};

/// The bytes of a source row in a buffer for so many `blocks`. The spare line spreads the rows over the sets.
pub fn pitch(blocks: usize) -> usize {
    (blocks | 1) * LINE
}

/// # Safety
///
/// That of [`Strip`], apart from its sources. Their offsets must be those of the buffer's rows.
pub unsafe fn run(
    isa: Supported,
    strip: Strip<'_>,
    (patches, mut drained): (&mut Patches<'_>, Option<&mut Patches<'_>>),
    (first, across, down): Course,
) {
    let Strip { sources, blocks, size, ahead, .. } = strip;
    let (pitch, tall) = (pitch(patches.blocks), LINE / size);
    // A formula's loop takes four vectors at a time, and is slow on what they leave.
    let even = blocks.count.div_ceil(blocks.count.div_ceil(patches.blocks));
    let most = even.next_multiple_of(4).min(patches.blocks);
    let part = |number: usize| blocks.part(number..blocks.count.min(number + most));
    let patch = |number| {
        let bytes = part(number).bytes();
        Patch { across: first..first + sources.count, down: bytes.start / size..bytes.end / size }
    };
    for number in (0..blocks.count).step_by(most) {
        let coming = match number + most < blocks.count {
            true => patch(number + most),
            false => Patch { across: across.clone(), down: down..down + most * tall },
        };
        let blocks = part(number);
        // SAFETY: the caller's contract. The buffer holds the blocks before they are read.
        unsafe {
            for (before, part) in patches.parts(patch(number)) {
                patches.arithmetic.run(
                    part,
                    core::ptr::null(),
                    patches.buffer.add(before * pitch),
                    pitch,
                );
            }
            let from = patches.buffer.wrapping_offset(-blocks.start(0));
            let carried = strip.carried.map(|it| it.after(number * tall));
            let (sources, targets) = (Sources { from, ..sources }, &strip.targets[number * tall..]);
            let strip = Strip {
                sources,
                next: None,
                targets,
                blocks,
                carried,
                ahead,
                drain: None,
                ..strip
            };
            if let Some(drained) = &mut drained {
                let (Range { start, end }, rows) =
                    (coming.across.clone(), coming.across.len().div_ceil(blocks.count));
                drain::run(
                    isa,
                    strip,
                    drained,
                    (first, start..end, coming.down.start),
                    &|number, ahead| {
                        let across =
                            end.min(start + number * rows)..end.min(start + (number + 1) * rows);
                        patches.queue(Patch { across, ..coming.clone() }, ahead)
                    },
                );
            } else {
                strip.ahead.clear();
                patches.queue(coming, strip.ahead);
                strip.ahead.pace(blocks.count * tall * sources.count * size);
                isa.run(strip);
            }
        }
    }
}
