//! Feeds a sweep from a formula whose inputs are all contiguous down the panel's columns.

use super::{calls::Bound, worker::Worker};
use crate::{
    arena::{Arena, Fits},
    kernel::{Feed, Odometer, Patch, Prefetcher},
    layout::{Dim, Dims, volume},
    node::request::{Cuboid, Request},
    plan::{Argument, Calls, Step, Work},
    simd::Supported,
};

struct Input<'a> {
    /// Its first element in this panel and in the next.
    firsts: [*const u8; 2],
    size: usize,
    /// The axes along a target row.
    across: &'a [Dim],
}

pub struct Formula<'a> {
    isa: Supported,
    bound: Bound<'a>,
    /// One for each edge.
    inputs: &'a [Input<'a>],
    /// The target rows.
    height: usize,
}

impl Worker<'_> {
    /// For the panel `request`, whose first `row` dims lie along a target row. The `next` starts at that position.
    #[inline(never)]
    pub fn feed<'a>(
        &self,
        step: &Step<'a>,
        (request, row, next): (Request<'_>, usize, isize),
        arena: &mut Arena<'a>,
    ) -> Fits<Formula<'a>> {
        let Work::Formula(calls) = step.work else { unreachable!("only a formula feeds") };
        let (cuboid, dims) = (&mut Cuboid::default(), &mut Dims::new());
        assert!(cuboid.fit(step.shape, request), "the whole pass fits");
        let mut inputs = arena.list(step.edges.len())?;
        for edge in step.edges {
            let firsts = [request.start, next].map(|start| {
                cuboid.move_to(step.shape, start);
                dims.clear();
                let start = edge.offset + cuboid.through(edge.strides, dims);
                let size = edge.source.format().size as isize;
                dims.iter_mut().for_each(|dim| dim.from *= size);
                let first = self.memory.of(edge.source).expect("only memory is swept");
                first.wrapping_offset(start * size).cast_const()
            });
            let across = arena.collect(dims[..row].iter().copied())?;
            inputs.push(Input { firsts, size: edge.source.format().size, across })?;
        }
        let elements = (self.tuning.piece_bytes / 2 / calls.size.max(1)).max(1);
        let height = volume(&request.dims[row..]);
        let bound = Bound::new(calls, elements, arena)?;
        Ok(Formula { isa: self.tuning.isa, bound, inputs: inputs.into_items(), height })
    }
}

impl Formula<'_> {
    /// An address whose lines the blocks should follow: that of an input with elements of `size` bytes.
    pub fn lined(&self, size: usize) -> *const u8 {
        self.inputs.iter().find(|it| it.size == size).map_or(core::ptr::null(), |it| it.firsts[0])
    }
}

impl Input<'_> {
    /// Where a patch starts in the panel with this `number`, and how many of its source rows lie evenly from there.
    fn start(&self, number: usize, across: usize, down: usize, most: usize) -> (*const u8, usize) {
        let (offset, steps) = Odometer::new(self.across, |dim| dim.from, across).pass(most);
        (self.firsts[number].wrapping_offset(offset).wrapping_add(down * self.size), steps)
    }
}

impl Feed for Formula<'_> {
    unsafe fn fill(&mut self, Patch { mut across, down }: Patch, mut to: *mut u8, pitch: usize) {
        let (Calls { arguments, list, .. }, room) = (*self.bound.calls, self.bound.room);
        let size = list[list.len() - 1].node.format().size;
        // The compiler's check that rows do not overlap fails for a negative pitch, and takes scalar code.
        let goes_back = self.inputs.iter().any(|input| input.across[0].from < 0);
        while !across.is_empty() {
            let mut rows = if goes_back { 1 } else { across.len().min((room / down.len()).max(1)) };
            for first in down.clone().step_by(room) {
                for (lane, argument) in self.bound.lanes.iter_mut().zip(arguments) {
                    if let Argument::Edge(k) = *argument {
                        let input = &self.inputs[k];
                        (lane.row, rows) = input.start(0, across.start, first, rows);
                        lane.pitch = input.across[0].from;
                    }
                }
                let out = (to.wrapping_add((first - down.start) * size), pitch as isize);
                // SAFETY: a part of the caller's patch, for which the calls' buffers have room.
                unsafe { self.bound.run(self.isa, out, (rows, room.min(down.end - first))) };
            }
            (across.start, to) = (across.start + rows, to.wrapping_add(rows * pitch));
        }
    }

    fn queue(&self, Patch { across, down }: Patch, ahead: &mut Prefetcher) {
        let (number, first) = ((down.start / self.height).min(1), down.start % self.height);
        for input in self.inputs {
            let (mut column, bytes) =
                (across.start, down.len().min(self.height - first) * input.size);
            while column < across.end {
                let (from, rows) = input.start(number, column, first, across.end - column);
                ahead.queue(from, bytes, [(rows, input.across[0].from)].into_iter());
                column += rows;
            }
        }
    }
}
