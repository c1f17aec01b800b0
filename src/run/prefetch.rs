//! Finds the memory of a tile, to be fetched during the work on the one before.

use core::ops::Range;

use arrayvec::ArrayVec;

use super::worker::Worker;
use crate::{
    layout::volume,
    node::request::Request,
    plan::{
        Fetch, Pass, Regions, Schedule, Store, Tile,
        limits::{SLAB, STREAMS},
    },
    simd::{LINE, PAGE},
};

/// A box of a tensor that is being fetched, as some `runs` of the prefetcher.
struct Queued {
    memory: *mut u8,
    from: *mut u8,
    /// Boxes that start within so many bytes come with it.
    reach: usize,
    /// It has few gaps.
    is_slab: bool,
    runs: Range<usize>,
}

/// How many of the first elements of `request` follow one another.
fn in_order(request: Request<'_>) -> usize {
    let mut run = 1;
    for dim in request.dims.iter().filter(|dim| dim.extent > 1) {
        if dim.from != run as isize {
            break;
        }
        run *= dim.extent;
    }
    run
}

impl Worker<'_> {
    /// Queues the memory of a `tile`, which is that `request` with its first target.
    #[inline(never)]
    pub fn prefetch(
        &mut self,
        (pass, schedule): (&Pass<'_>, &Schedule),
        (request, first): (Request<'_>, *mut u8),
        tile: &Tile,
        regions: &mut Regions<'_>,
    ) {
        let (dims, size) = (request.dims, pass.source.format().size);
        let mut queued = ArrayVec::<Queued, STREAMS>::new();
        // What a fold reads is left to the processor, unless the tile was made small for this.
        // Nor is all that a lookup might read fetched.
        let terms = pass.held.iter().map(|step| step.needs.get().reads.saturating_mul(4)).max();
        let most = terms.map_or(2, |it| it.saturating_mul(pass.source.needs().reads));
        let most = most.saturating_mul(volume(dims));
        let slab = if self.tuning.follows_runs { SLAB * self.tuning.tile_bytes } else { 0 };
        regions.infer(pass, request, &mut |source, request| {
            let (Some(memory), size) = (self.memory.of(source), source.format().size) else {
                return;
            };
            let from = memory.wrapping_offset(request.start * size as isize);
            let moving = || request.dims.iter().filter(|dim| dim.from != 0);
            let count = moving().fold(1usize, |count, dim| count.saturating_mul(dim.extent));
            // What is small stays in the cache.
            if source.bytes() <= self.tuning.tile_bytes
                || (count > most && count.saturating_mul(size) > slab)
                || count * size <= LINE
                || (schedule.fetch == Fetch::Both && in_order(request) * size >= PAGE)
            {
                return;
            }
            let (low, high) = request.range();
            let is_slab = high.abs_diff(low) / 2 < count;
            let is_beside = |other: &&mut Queued| {
                let reach =
                    if is_slab && other.is_slab { self.tuning.block_bytes } else { other.reach };
                other.memory == memory && other.from.addr().abs_diff(from.addr()) < reach
            };
            if let Some(other) = queued.iter_mut().find(is_beside) {
                // Of a stencil's slabs, all but the furthest were read by earlier tiles.
                let beyond = from.addr().saturating_sub(other.from.addr());
                if beyond >= other.reach {
                    self.ahead.shift(other.runs.clone(), beyond);
                    other.from = from;
                }
                return;
            }
            let reach =
                2 * size * moving().find(|dim| dim.from.abs() == 1).map_or(1, |dim| dim.extent);
            let first = self.ahead.runs();
            self.ahead.queue(
                from,
                size,
                moving().map(|dim| (dim.extent, dim.from * size as isize)),
            );
            _ = queued.try_push(Queued {
                memory,
                from,
                reach,
                is_slab,
                runs: first..self.ahead.runs(),
            });
        });
        if schedule.store != Store::Streamed {
            return self.ahead.queue(first, size, dims.iter().map(|dim| (dim.extent, dim.to)));
        }
        // The lines that the runs fill in part, and that no carry will complete, take ordinary
        // stores, which would wait for them.
        let (run, anchored) = (schedule.run.len(), schedule.tiling.anchors_target());
        let across = dims[run..].iter().map(|dim| (dim.extent, dim.to));
        let (ragged, end) = (
            across.clone().any(|(_, to)| to % LINE as isize != 0),
            first.wrapping_add(volume(&dims[..run]) * size),
        );
        if (anchored || tile.start[..run].iter().all(|&start| start == 0))
            && (ragged || !first.addr().is_multiple_of(LINE))
        {
            self.ahead.queue(first, 1, across.clone());
        }
        if anchored && !end.addr().is_multiple_of(LINE) {
            self.ahead.queue(end, 1, across);
        }
    }
}
