//! Runs the tiles of a pass: prefetch the next, compute what this one holds, and fill it.

use core::ops::Range;

use super::{
    stream::Writer,
    worker::{Held, Memory, Out, Worker},
};
use crate::{
    Result,
    arena::{Arena, reserved},
    kernel::{Mover, Prefetcher},
    layout::{Dim, Dims, volume},
    node::request::Request,
    plan::{Fetch, Pass, Regions, Schedule, Store, Tile, for_each_tile},
    tuning::{Path, Report, Tuning},
};

/// A pass, with all that a thread needs to run some of it.
#[derive(Clone, Copy)]
pub struct Job<'j> {
    pub pass: &'j Pass<'j>,
    pub schedule: &'j Schedule,
    pub memory: Memory,
    /// The address of the pass's first target.
    pub output: *mut u8,
    pub tuning: &'j Tuning,
}

impl Job<'_> {
    /// Sets `dims` to those of a tile, with targets in bytes, and gives its start and its first target.
    pub fn request(&self, tile: &Tile, dims: &mut Dims) -> (isize, *mut u8) {
        let (size, mut start, mut target) =
            (self.pass.source.format().size as isize, self.pass.start, 0);
        dims.clear();
        for ((dim, &first), &extent) in self.pass.dims.iter().zip(&tile.start).zip(&tile.extents) {
            (start, target) = (start + first as isize * dim.from, target + first as isize * dim.to);
            dims.push(Dim { extent, from: dim.from, to: dim.to * size });
        }
        (start, self.output.wrapping_offset(target * size))
    }

    /// Runs the tiles at some steps of the schedule.
    ///
    /// # Safety
    ///
    /// The pass must be one of a plan whose earlier passes have run in the same memory, with the
    /// schedule made for it and the plan's working memory in `arena`. Nothing else may use the
    /// targets of these tiles, which must be initialised if the pass updates them.
    #[inline(never)]
    pub unsafe fn run(&self, steps: Range<usize>, mut arena: Arena<'_>) -> Result<Report> {
        let &Self { pass, schedule, memory, output, tuning } = self;
        let (mover, ahead) = (&mut Mover::default(), &mut Prefetcher::new(tuning.follows_runs));
        mover.is_shallow = pass.source.inline().is_none();
        ahead.is_late = schedule.fetch == Fetch::Late;
        ahead.in_turn = !schedule.stages || ahead.is_late;
        ahead.in_loops = if matches!(schedule.fetch, Fetch::InLoops | Fetch::Both) {
            tuning.loop_lead
        } else {
            0
        };
        let streams = schedule.store == Store::Streamed;
        let writer = streams.then(|| Writer::new(pass, schedule, output, tuning.isa, &mut arena));
        let [regions, mut next_regions] =
            [(); 2].map(|()| reserved(Regions::new(pass, &mut arena)));
        let held = reserved(arena.collect(pass.held.iter().map(|_| None)));
        let run = schedule.run.iter().map(|&axis| schedule.tiling.tile[axis]).product();
        let (report, held_run) = (Report::default(), (!held.is_empty()).then_some(run));
        let mut worker = Worker {
            tuning,
            report,
            failure: None,
            memory,
            mover,
            ahead,
            writer,
            regions,
            held,
            held_run,
        };
        if let Store::Swept(sides) = &schedule.store {
            // SAFETY: the caller's contract.
            unsafe {
                worker.sweep(
                    arena,
                    &|tile, dims| self.request(tile, dims),
                    (pass, &schedule.tiling),
                    sides,
                    steps,
                )
            };
            return Ok(worker.report);
        }
        let (dims, mut work) = (&mut Dims::new(), 0);
        for_each_tile(
            &schedule.tiling,
            steps,
            |operand| self.address(operand),
            |tile, next| {
                worker.ahead.clear();
                if let Some(next) = next {
                    worker.report.add(Path::Tiled);
                    if matches!(schedule.fetch, Fetch::Ahead | Fetch::Both) {
                        let (start, first) = self.request(next, dims);
                        let coming = (Request { start, dims }, first);
                        worker.prefetch((pass, schedule), coming, next, &mut next_regions);
                        // The tile before this one shows how much work there is to spread that over.
                        let count: usize = tile.extents.iter().product();
                        worker.ahead.pace(
                            count * work / 16
                                + count * pass.source.format().size * usize::from(work == 0),
                        );
                    }
                }
                let ((start, at), mut arena) = (self.request(tile, dims), arena.lend());
                // SAFETY: a tile of the pass, and its own part of the output.
                unsafe {
                    worker.hold(pass, Request { start, dims }, &mut arena);
                    worker.fill(arena, pass.source, Request { start, dims }, Out { at, streams });
                }
                work = worker.ahead.progress().saturating_mul(16) / volume(dims);
            },
        );
        worker.failure.take().map_or(Ok(worker.report), Err)
    }

    /// The address of the first element of one of the schedule's streams, where that is known.
    #[inline(never)]
    fn address(&self, stream: usize) -> usize {
        if stream == 0 {
            return self.output.addr();
        }
        let (mut found, mut left) = (0, stream);
        crate::plan::trace(
            self.pass.source,
            Request { start: self.pass.start, dims: &[] },
            &mut |source, request| {
                let first = self.memory.of(source).filter(|_| left > 0);
                if let Some(first) = first {
                    (found, left) = (
                        first
                            .addr()
                            .wrapping_add_signed(request.start * source.format().size as isize),
                        left - 1,
                    );
                }
                left > 0 && first.is_none()
            },
        );
        found
    }
}

impl Worker<'_> {
    /// Computes what `pass` holds for a block, operands first.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The buffers must stay in the arena while the block is filled.
    #[inline(never)]
    unsafe fn hold(&mut self, pass: &Pass<'_>, block: Request<'_>, arena: &mut Arena<'_>) {
        if pass.held.is_empty() {
            return;
        }
        self.held.fill(None);
        self.regions.infer(pass, block, &mut |_, _| {});
        let (dims, floor) = (&mut Dims::new(), pass.floor());
        for (slot, step) in pass.held.iter().enumerate().rev() {
            dims.clear();
            let Some(start) = self.regions.request(step, dims) else { continue };
            let (request, format) = (Request { start, dims }, step.node.format());
            let (count, end) = (volume(dims), request.range().1 + 1);
            let bytes = count.saturating_mul(format.size);
            if Arena::room(bytes, format.align).saturating_add(floor) <= arena.left() {
                let buffer = arena.buffer(bytes, format.align);
                // SAFETY: a region lies in its step, and the buffer has room for it.
                unsafe { self.compute(arena.lend(), step, request, Out::cached(buffer)) };
                self.held[slot] = Some(Held {
                    buffer,
                    positions: (end - start == count as isize).then_some((start, end)),
                });
            }
        }
    }
}
