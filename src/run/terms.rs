//! Computes the terms of a reduction straight from the tensors of its formula, a piece at a time.
//!
//! Each piece is folded while it is in the first-level cache. A request for it would take longer to start than that
//! does, so the inputs are found once, for all the terms.

use super::{calls::Bound, operand::is_ragged, worker::Worker};
use crate::{
    arena::Arena,
    element::Format,
    layout::{Dim, Dims, OrderBy},
    loops::{Accumulate, Indices, Lane, Panel},
    node::{
        order::{Order, ROWS},
        request::{Cuboid, Request},
    },
    plan::{
        Argument, Place, Source, Work,
        limits::{COSTLY, LONG_RUN, SHORT_RUN, STRETCH},
    },
};

/// Through a panel: along a row, to the next row, and to the next visit.
type Steps = [isize; 3];

struct Input<'a> {
    first: *const u8,
    /// The bytes of a step of each of the terms' dims.
    strides: &'a [isize],
    format: Format,
    /// Where a piece of it is spread out, if one element repeats along each row.
    buffer: Option<*mut u8>,
    /// The current panel's first element, and its steps in bytes.
    panel: (*const u8, Steps),
    /// Its rows in the current piece.
    lane: Lane,
}

pub struct Terms<'a> {
    /// Each dim has a step that goes further than all the later ones do.
    all: Request<'a>,
    inputs: &'a mut [Input<'a>],
    bound: Bound<'a>,
    /// It has `room` for a piece, of so many elements of that `size`.
    buffer: *mut u8,
    pub room: usize,
    size: usize,
    /// Those of the current panel, in positions.
    steps: Steps,
}

/// The bytes that an input with those `strides` has between the first of `all` the terms and one so many `positions` on.
#[inline]
fn offset(all: &[Dim], strides: &[isize], mut positions: isize) -> isize {
    let mut bytes = 0;
    for (dim, stride) in all.iter().zip(strides) {
        if positions >= dim.from {
            (bytes, positions) = (bytes + positions / dim.from * stride, positions % dim.from);
        }
    }
    bytes
}

impl<'a> Terms<'a> {
    /// Those that an `order` takes from `source` for some `results`, if that is a formula of tensors and the arena has room.
    /// Their rows are to have steps of `along`.
    pub fn new(
        worker: &Worker<'_>,
        (source, order): (Source<'a>, &Order<'_>),
        (results, along): (Request<'_>, isize),
        arena: &mut Arena<'a>,
    ) -> Option<Self> {
        let (dims, cuboid) = (&mut Dims::new(), &mut Cuboid::default());
        for dim in results.dims.iter().chain(order.reduced).filter(|dim| dim.extent > 1) {
            dims.try_push(*dim).ok()?;
        }
        dims.order_by(|dim| -dim.from);
        dims.iter().rev().try_fold(0, |reach, dim| {
            (dim.from > reach).then(|| reach + (dim.extent as isize - 1) * dim.from)
        })?;
        let all =
            Request { start: results.start + order.main.start.0, dims: arena.copy(dims).ok()? };
        let (step, start) = worker.locate(source, all.start, dims).err()?;
        let Work::Formula(calls) = step.work else { return None };
        if step.place.get() != Place::Inline || !cuboid.fit(step.shape, Request { start, dims }) {
            return None;
        }
        let (room, mut inputs) =
            (order.block.unwrap_or(order.room), arena.list(step.edges.len()).ok()?);
        for edge in step.edges {
            dims.clear();
            let (start, format) =
                (edge.offset + cuboid.through(edge.strides, dims), edge.source.format());
            let first = worker.locate(edge.source, start, dims).ok()?;
            let strides = arena.collect(dims.iter().map(|dim| dim.from)).ok()?;
            let buffer = match offset(all.dims, strides, along) {
                step if step == format.size as isize => None,
                0 => Some(arena.elements(room, format).ok()?),
                // It takes less to rearrange the formula's result.
                _ => return None,
            };
            let (panel, lane) = ((first, [0; 3]), Lane { row: first, pitch: 0 });
            inputs.push(Input { first, strides, format, buffer, panel, lane }).ok()?;
        }
        let (bound, format) = (Bound::new(calls, room, arena).ok()?, step.node.format());
        let (inputs, buffer) = (inputs.into_items(), arena.elements(room, format).ok()?);
        Some(Self { all, inputs, bound, buffer, room, size: format.size, steps: [0; 3] })
    }

    /// Whether rows of so many `elements` are quick as they lie, if they are `apart` by that step. Staging would join them.
    pub fn suit(&self, elements: usize, apart: isize) -> bool {
        let are_joined = self.inputs.iter().filter(|it| it.buffer.is_none()).all(|it| {
            offset(self.all.dims, it.strides, apart) == (elements * it.format.size) as isize
        });
        let is_slow = self.bound.calls.cost >= COSTLY && is_ragged(elements, self.size);
        are_joined || (elements * self.size >= SHORT_RUN && !is_slow)
    }

    /// Whether `next` goes on in each input from where `dim` ends.
    pub fn joins(&self, dim: &Dim, next: &Dim) -> bool {
        self.inputs.iter().all(|it| {
            let [own, next] = [dim, next].map(|dim| offset(self.all.dims, it.strides, dim.from));
            own.wrapping_mul(dim.extent as isize) == next
        })
    }

    /// Has a `cascade` take in a `panel`, which has those `steps` from a `position`. Its own addresses are not used.
    ///
    /// # Safety
    ///
    /// The panel must be some of the terms, with even steps in each input, and have no more columns than the cascade has
    /// begun. If it has no blocks, a visit must fit the room.
    pub unsafe fn feed(
        &mut self,
        (worker, cascade): (&mut Worker<'_>, &mut dyn Accumulate),
        (position, steps): (isize, Steps),
        (panel @ Panel { columns, length, block, .. }, indices): (Panel, Indices),
    ) {
        let is_new = core::mem::replace(&mut self.steps, steps) != steps;
        for Input { first, strides, panel, .. } in &mut *self.inputs {
            let offset = |positions| offset(self.all.dims, strides, positions);
            panel.0 = first.wrapping_offset(offset(position - self.all.start));
            if is_new {
                panel.1 = steps.map(offset);
            }
        }
        let (panel, size) = (Panel { first: self.buffer, ..panel }, self.size);
        let after = |steps: usize, by: isize| Indices {
            first: indices.first + steps as isize * by,
            ..indices
        };
        if let Some(block) = block {
            for done in (0..length).step_by(block) {
                let length = block.min(length - done);
                let (most, pitch) = (self.room / length, (length * size) as isize);
                for first in (0..columns).step_by(most) {
                    let rows = most.min(columns - first);
                    let beside = (first, columns - first - rows);
                    let piece = &Panel { pitch, columns: rows, length, beside, ..panel };
                    // SAFETY: a block of some columns, which fits the room.
                    unsafe {
                        self.compute(worker, [done, first, 0], (rows, 1), (0, length));
                        cascade.absorb(piece, after(done, indices.step), worker.ahead);
                    }
                }
            }
            return;
        }
        let (most, row) = (self.room / ROWS / columns * ROWS, (columns * size) as isize);
        for done in (0..length).step_by(most) {
            let (length, visit) = (most.min(length - done), done / ROWS);
            // SAFETY: some visits, which fit the room. Those of streams are whole.
            unsafe {
                // A stream goes on from visit to visit, and so is computed for several at once.
                let (pitch, leap) = if steps[2] < steps[1] && length > ROWS {
                    let visits = length / ROWS;
                    for k in 0..ROWS {
                        let first = k * visits * columns;
                        self.compute(worker, [0, k, visit], (visits, 2), (first, columns));
                    }
                    (row * visits as isize, row)
                } else {
                    self.compute(worker, [0, 0, visit], (length, 1), (0, columns));
                    (row, row * ROWS as isize)
                };
                let piece = &Panel { pitch, leap, length, ..panel };
                cascade.absorb(piece, after(visit, indices.leap), worker.ahead);
            }
        }
    }

    /// Writes `rows` of `columns` to the buffer, from its element `first`. They start after so many of each of the panel's
    /// steps, and step number `apart` leads from one to the next.
    ///
    /// # Safety
    ///
    /// They must be some of the panel, and fit the buffer.
    unsafe fn compute(
        &mut self,
        worker: &mut Worker<'_>,
        skipped: [usize; 3],
        (rows, apart): (usize, usize),
        (first, columns): (usize, usize),
    ) {
        // Of a long row that repeats one element, a stretch is enough. The loop then folds the row.
        let folds =
            columns * self.size >= LONG_RUN && self.inputs.iter().any(|it| it.buffer.is_some());
        let (width, mut are_joined) =
            (if folds { (STRETCH / self.size).max(1) } else { columns }, true);
        for Input { format, buffer, panel: (start, steps), lane, .. } in &mut *self.inputs {
            let offset =
                steps.iter().zip(skipped).map(|(step, count)| *step * count as isize).sum();
            *lane = Lane { row: start.wrapping_offset(offset), pitch: steps[apart] };
            let pitch = (width * format.size) as isize;
            if let Some(buffer) = *buffer {
                let row = Dim { extent: width, from: 0, to: format.size as isize };
                let across = Dim { extent: rows, from: lane.pitch, to: pitch };
                // SAFETY: the caller's rows of the input, which its buffer has room for.
                unsafe { worker.copy(lane.row, buffer, &[row, across], *format) };
                *lane = Lane { row: buffer, pitch };
            }
            are_joined &= lane.pitch == pitch;
        }
        let mut run = |(row, column): (usize, usize), plane: (usize, usize)| {
            for (own, argument) in self.bound.lanes.iter_mut().zip(self.bound.calls.arguments) {
                let Argument::Edge(k) = *argument else { continue };
                let Input { lane, buffer, format, .. } = self.inputs[k];
                let step = if buffer.is_some() { 0 } else { format.size };
                own.row =
                    lane.row.wrapping_offset(row as isize * lane.pitch).wrapping_add(column * step);
                own.pitch = if folds { (width * step) as isize } else { lane.pitch };
            }
            let out = self.buffer.wrapping_add((first + row * columns + column) * self.size);
            // SAFETY: some of the caller's elements, for which each input now has rows.
            unsafe {
                self.bound.run(worker.tuning.isa, (out, (width * self.size) as isize), plane, None)
            };
        };
        if !folds {
            return run((0, 0), if are_joined { (1, rows * columns) } else { (rows, columns) });
        }
        for row in 0..rows {
            run((row, 0), (columns / width, width));
            if let rest @ 1.. = columns % width {
                run((row, columns - rest), (1, rest));
            }
        }
    }
}
