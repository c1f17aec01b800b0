//! Short runs with gaps between them, such as three channels of four.
//!
//! A gap may belong to someone else, so no vector may span it. The runs pass through a buffer in which they
//! adjoin, and are shuffled there.

use core::mem::MaybeUninit;

use super::{runs::copy_small, sparse::FURTHEST};
use crate::{
    layout::{Dim, Dims, for_each_step},
    simd::{LANE, LINE},
};

const BUFFER: usize = 32 * LINE;

/// Where a box starts in the source and in the destination.
type Corners = (*const u8, *mut u8);

/// The dims of a box that has such runs on one side, and long rows across them on the other.
#[derive(Clone, Copy)]
pub struct Gaps {
    run: usize,
    row: usize,
    in_source: bool,
}

impl Gaps {
    /// Wider elements are as fast one at a time, and close ones in a source are [picked](super::sparse) faster.
    pub fn find(dims: &[Dim], size: usize) -> Option<Self> {
        [true, false].into_iter().filter(|_| size <= 4).find_map(|in_source| {
            let sides = |dim: &Dim| if in_source { (dim.from, dim.to) } else { (dim.to, dim.from) };
            let run =
                dims.iter().position(|dim| sides(dim).0 == size as isize && dim.extent > 1)?;
            let row =
                dims.iter().position(|dim| sides(dim).1 == size as isize && dim.extent >= LINE)?;
            let (bytes, pitch) = (dims[run].extent * size, sides(&dims[row]).0.unsigned_abs());
            // Where another dim leads to nearer runs, the gaps are not between these.
            let is_nearer = |k: usize| {
                k != run
                    && dims[k].extent > 1
                    && (1..pitch).contains(&sides(&dims[k]).0.unsigned_abs())
            };
            let is_picked = in_source
                && (1..=(FURTHEST * size) as isize).contains(&dims[row].from)
                && size != 3;
            (bytes < LANE && pitch > bytes && !is_picked && !(0..dims.len()).any(is_nearer))
                .then_some(Self { run, row, in_source })
        })
    }

    /// # Safety
    ///
    /// That of [`Mover::copy`](super::Mover::copy), for the box that they were found in. `shuffle` must copy the box that it is given.
    #[inline(never)]
    pub unsafe fn copy(
        self,
        (from, to): Corners,
        (dims, size): (&[Dim], usize),
        shuffle: &mut dyn FnMut(Corners, &[Dim]),
    ) {
        let mut buffer = [MaybeUninit::<u8>::uninit(); BUFFER];
        let (buffer, run, row) = (buffer.as_mut_ptr().cast::<u8>(), dims[self.run], dims[self.row]);
        let bytes = run.extent * size;
        let (extent, pitch) =
            (row.extent.div_ceil(row.extent.div_ceil(BUFFER / bytes)), bytes as isize);
        let (filling, emptying) =
            (Dim { extent, to: pitch, ..row }, Dim { extent, from: pitch, ..row });
        let others = (0..dims.len()).filter(|&k| k != self.run && k != self.row);
        for_each_step(&others.map(|k| dims[k]).collect::<Dims>(), |source, target| {
            for first in (0..row.extent).step_by(extent) {
                // The last part moves back to fit, so that all have one plan.
                let first = first.min(row.extent - extent) as isize;
                let (from, to) = (
                    from.wrapping_offset(source + first * row.from),
                    to.wrapping_offset(target + first * row.to),
                );
                // SAFETY: a part of the caller's box, which fits the buffer.
                unsafe {
                    if self.in_source {
                        copy_small(from, buffer, &[filling], bytes);
                        shuffle((buffer, to), &[emptying, run]);
                    } else {
                        shuffle((from, buffer), &[run, filling]);
                        copy_small(buffer, to, &[emptying], bytes);
                    }
                }
            }
        });
    }
}
