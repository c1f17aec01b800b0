//! Assembling short rows in the cache, on their way to a large destination.
//!
//! Pieces that are written straight to the destination share a line wherever two of them meet, and
//! such a line cannot be streamed. With short rows that is too many, so the node fills a buffer with
//! whole rows, and that is streamed as one run.

use core::{marker::PhantomData, mem::MaybeUninit};

use super::{
    Body,
    assignment::Assignment,
    context::Context,
    scratch::Scratch,
    source::{Filled, Region, Tile},
    tuning::{Path, Tuning},
};
use crate::{
    Element,
    element::Format,
    kernel::{Prefetcher, Streamer},
    layout::{Access, AxisVec, Span, shape},
};

/// A relay needs at least this many rows in a buffer, or has little to gain.
const ROWS: usize = 8;

/// Whether `body`, of `shape`, reads each of its inputs in the order in which that lies in memory.
pub fn reads_in_order<B: Body>(body: &B, shape: &[usize]) -> bool {
    let ascends = |access: &Access| {
        let strides = access.layout.modes.iter().map(|mode| mode.stride.unsigned_abs());
        strides.filter(|&stride| stride != 0).is_sorted()
    };
    let mut in_order = false;
    let lowered = Assignment::lower(body, (core::ptr::null_mut(), shape, None), &mut |lowered| {
        in_order = lowered.job().accesses.iter().all(ascends);
        Ok(())
    });
    lowered.is_ok() && in_order
}

impl<'t, T: Element> Tile<'t, T> {
    /// Has `fill` write the tile, through a buffer if that is faster. `seam` gives the last axis on
    /// which the node's pieces meet, if its operands are [read in order](reads_in_order).
    pub fn relay(
        self,
        seam: &dyn Fn() -> Option<usize>,
        fill: &dyn for<'p> Fn(Tile<'p, T>) -> Filled<'p>,
    ) -> Filled<'t> {
        let format = Format::of::<T>();
        let Some(cut) = self.region.relay_cut(format, seam) else { return fill(self) };
        // SAFETY: the region is memory for `T`, and `fill` proves that it has written each block.
        unsafe {
            self.region.relay(format, cut, &|region| {
                fill(Tile { region, element: PhantomData });
            });
        }
        Filled::vouch()
    }
}

impl Region<'_> {
    /// The axis to cut into blocks, and a block's extent on it. Blocks are contiguous in the target.
    fn relay_cut(
        &self,
        format: Format,
        seam: &dyn Fn() -> Option<usize>,
    ) -> Option<(usize, usize)> {
        if !format.plain || !self.streams(format.size) {
            return None;
        }
        let (seam, room, mut bytes) = (seam()?, self.context.tuning.tile_bytes, format.size);
        for (axis, span) in self.spans.iter().enumerate().rev() {
            if span.len > 1 && span.to != bytes as isize {
                return None;
            }
            if axis >= seam && bytes * span.len > room / ROWS {
                return None;
            }
            if bytes * span.len > room {
                return Some((axis, span.len.div_ceil(span.len.div_ceil(room / bytes))));
            }
            bytes *= span.len;
        }
        None
    }

    /// # Safety
    ///
    /// The region must be memory for elements of `format`, the cut must come from `relay_cut`, and
    /// `fill` must write all of each region that it is given.
    unsafe fn relay(
        &self,
        format: Format,
        (axis, extent): (usize, usize),
        fill: &dyn Fn(Region<'_>),
    ) {
        let (whole, outer) = (self.spans[axis], &self.spans[..axis]);
        let lens: AxisVec<usize> = outer.iter().map(|span| span.len).collect();
        let context = &Context::new(Tuning { stream_from: usize::MAX, ..self.context.tuning });
        let pitch = whole.to as usize;
        Scratch::with(Scratch::room(extent * pitch, format.align), &mut |mut scratch| {
            let buffer = scratch.bytes(extent * pitch, format.align);
            let (carries, ahead) = (&mut [MaybeUninit::uninit()], &mut Prefetcher::default());
            let mut streamer = Streamer::new(carries, context.tuning.isa);
            let mut spans: AxisVec<Span> = self.spans.iter().copied().collect();
            let mut index: AxisVec<usize> = lens.iter().map(|_| 0).collect();
            loop {
                let mut out = self.out;
                for ((span, whole), &k) in spans.iter_mut().zip(outer).zip(&index) {
                    *span = Span { start: whole.start + k * whole.step, len: 1, ..*whole };
                    out = out.wrapping_offset(k as isize * whole.to);
                }
                for first in (0..whole.len).step_by(extent) {
                    let len = extent.min(whole.len - first);
                    spans[axis] = Span { start: whole.start + first * whole.step, len, ..whole };
                    fill(Region { spans: &spans, out: buffer, context, ..*self });
                    // SAFETY: the buffer has been filled with the same strides as this contiguous
                    // block of the region, and the elements have no padding.
                    unsafe {
                        streamer.write_row(buffer, out.add(first * pitch), len * pitch, 0, ahead)
                    };
                }
                if !shape::advance(&lens, &mut index) {
                    return;
                }
            }
        });
        context.took(Path::Streamed);
        self.context.absorb(context.report.get());
    }
}
