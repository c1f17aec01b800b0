//! Copies a box of an input to a buffer, wherever its elements come from.

use super::{
    context::Context,
    program::{Computed, Origin},
    source::Region,
    stash::Stash,
    tuning::Path,
};
use crate::{
    element::Format,
    kernel::{Method, Mover, Prefetcher},
    layout::{AxisVec, Dim, Dims, Level, Space, for_each_box},
};

/// The kernels' state, which lasts from tile to tile.
pub struct Stager<'w> {
    pub context: &'w Context,
    pub levels: &'w [Level],
    pub mover: &'w mut Mover,
    pub ahead: &'w mut Prefetcher,
}

/// An input, from some level of its layouts inwards.
#[derive(Clone, Copy)]
pub struct Feed<'w> {
    pub origin: Origin<'w>,
    pub space: Space,
    pub format: Format,
}

impl Stager<'_> {
    /// [`Mover::copy`], with its contract.
    pub unsafe fn copy(&mut self, from: *const u8, to: *mut u8, dims: &[Dim], format: Format) {
        let tuning = &self.context.tuning;
        // SAFETY: the caller's contract.
        match unsafe {
            self.mover.copy((from, to), dims, format, (tuning.isa, tuning.small), self.ahead)
        } {
            Method::Transpose => self.context.took(Path::Transposed),
            Method::Shuffle => self.context.took(Path::Shuffled),
            Method::Runs | Method::Repeat(_) => {}
        }
    }

    /// Copies the box at `offset` to `out`. Each `from` is in the feed's space, and each `to` in bytes.
    ///
    /// # Safety
    ///
    /// The box must lie inside the input. Its targets must be writable and distinct.
    pub unsafe fn stage(&mut self, feed: Feed<'_>, offset: isize, dims: &mut [Dim], out: *mut u8) {
        if let (Space::Memory, Origin::Memory(start)) = (feed.space, feed.origin) {
            let size = feed.format.size as isize;
            dims.iter_mut().for_each(|dim| dim.from *= size);
            // SAFETY: the caller's contract, in bytes.
            return unsafe { self.copy(start.offset(offset * size), out, dims, feed.format) };
        }
        // Each distinct element is looked up once, and then repeated along the broadcast dims.
        let mut done: Dims = dims.iter().copied().filter(|dim| dim.from != 0).collect();
        // SAFETY: a part of the caller's box.
        unsafe { self.look_up(feed, offset, &done, out) };
        done.iter_mut().for_each(|dim| dim.from = dim.to);
        for &Dim { extent, to, .. } in dims.iter().filter(|dim| dim.from == 0 && dim.extent > 1) {
            done.push(Dim { extent: extent - 1, from: 0, to });
            // SAFETY: this copies the part written so far to the other indices of one dim.
            unsafe { self.copy(out, out.offset(to), &done, feed.format) };
            done.pop();
            done.push(Dim { extent, from: to, to });
        }
    }

    unsafe fn look_up(&mut self, feed: Feed<'_>, offset: isize, dims: &[Dim], out: *mut u8) {
        let context = self.context;
        match (feed.space, feed.origin) {
            (Space::Level(level), _) => {
                context.took(Path::Gathered);
                let Level { layout, space } = &self.levels[level];
                let shape: AxisVec<usize> =
                    layout.modes.iter().rev().map(|mode| mode.extent).collect();
                for_each_box(&shape, offset, dims, &mut |spans, target| {
                    let (mut offset, mut dims) = (layout.offset, Dims::new());
                    for (span, mode) in spans.iter().rev().zip(&layout.modes) {
                        offset += span.start as isize * mode.stride;
                        dims.push(Dim {
                            extent: span.len,
                            from: span.step as isize * mode.stride,
                            to: span.to,
                        });
                    }
                    dims.retain(|dim| dim.extent > 1);
                    // SAFETY: the boxes lie inside the level's layout, and divide the caller's targets.
                    unsafe {
                        self.stage(
                            Feed { space: *space, ..feed },
                            offset,
                            &mut dims,
                            out.offset(target),
                        )
                    };
                });
            }
            (_, Origin::Node(Computed { node, stash, last_axis })) => {
                let empty = Stash::default();
                // SAFETY: a stash outlives the run of the program that it is attached to.
                let stash = unsafe { stash.as_ref() }.unwrap_or(&empty);
                let shape = node.shape();
                let mut numbered = shape.clone();
                if let Some(axis) = last_axis {
                    numbered[axis..].rotate_left(1);
                }
                for_each_box(&numbered, offset, dims, &mut |spans, target| {
                    let mut spans: AxisVec<_> = spans.iter().copied().collect();
                    if let Some(axis) = last_axis {
                        spans[axis..].rotate_right(1);
                    }
                    // SAFETY: the boxes divide the caller's targets, which are for the node's elements.
                    unsafe {
                        node.fill_region(Region {
                            shape: &shape,
                            spans: &spans,
                            out: out.offset(target),
                            context,
                            stash,
                        })
                    };
                });
            }
            (_, Origin::Memory(_)) => unreachable!("memory needs no looking up"),
        }
    }
}
