//! Runs a reduction: it takes the results in groups, and presents the operand of each group as
//! panels of contiguous rows, in place where it can.

use super::worker::{DENSE, Out, Worker, pack};
use crate::{
    arena::Arena,
    graph::Kind,
    layout::{Dim, Dims, OrderBy, for_each_step, make_forwards, volume},
    loops::{Accumulate, Indices, Panel},
    node::{
        order::{LONG_RUN, MANY_RESULTS, Order, ROWS, Traversal, WORTHWHILE, pace},
        request::Request,
    },
    plan::{
        Source, Step,
        limits::{DEEP_BYTES, PARTIAL_BYTES},
    },
    simd::PAGE,
};

/// Where the operand's panels are.
#[derive(Clone, Copy)]
enum Panels {
    /// In memory, at their positions from this address.
    InPlace(*const u8),
    /// In this buffer, which has room for so many elements.
    Staged(*mut u8, usize),
}

struct Reduction<'r, 'g> {
    order: &'r Order<'g>,
    source: Source<'g>,
    panels: Panels,
    cascade: &'r mut dyn Accumulate,
}

/// Chooses at most `most` results to compute at once: some whole loops, and a piece of the next.
/// How they are grouped has no effect on any of them.
fn choose_group(
    order: &Order<'_>,
    kept: &[Dim],
    most: usize,
    is_in_memory: bool,
) -> (usize, usize) {
    let (lanes, most) =
        (volume(order.main.lanes), if order.singly { 1 } else { most.max(order.together) });
    let mut held = 1;
    for (i, dim) in kept.iter().enumerate() {
        let columns = held * lanes;
        let enough = columns.saturating_mul(order.main.run.extent) >= WORTHWHILE
            && (order.block.is_some() || columns >= MANY_RESULTS);
        // Past a gap the panel would have to be staged.
        let gap = |before: &Dim| before.from.wrapping_mul(before.extent as isize) != dim.from;
        if is_in_memory && enough && kept[..i].last().is_some_and(gap) {
            return (i, 1);
        }
        let fit = most / held;
        if dim.extent > fit {
            let grain = if fit >= MANY_RESULTS { MANY_RESULTS } else { 1 };
            let pieces = dim.extent.div_ceil(fit / grain * grain);
            return (i, dim.extent.div_ceil(pieces).next_multiple_of(grain));
        }
        held *= dim.extent;
    }
    (kept.len(), 1)
}

/// Sets `group` to the first `whole` of `kept`, and `piece` steps of the next.
fn set_group(group: &mut Dims, kept: &[Dim], whole: usize, piece: usize) {
    group.clear();
    group.extend(kept[..whole].iter().copied());
    group.extend(kept.get(whole).filter(|_| piece > 1).map(|&dim| Dim { extent: piece, ..dim }));
}

/// Whether `dims` visit positions at even steps of `step`.
fn is_even<'d>(dims: impl Iterator<Item = &'d Dim>, mut step: isize) -> bool {
    dims.filter(|dim| dim.extent > 1).all(|dim| {
        core::mem::replace(&mut step, dim.from.wrapping_mul(dim.extent as isize)) == dim.from
    })
}

/// The step from a panel's first column to its second.
fn column_step(group: &[Dim], traversal: &Traversal<'_>) -> isize {
    group.iter().chain(traversal.lanes).find(|dim| dim.extent > 1).map_or(0, |dim| dim.from)
}

/// Whether the panels of a group have contiguous rows, evenly apart.
fn has_rows(order: &Order<'_>, group: &[Dim]) -> bool {
    order.traversals().all(|traversal| {
        let columns = group.iter().chain(traversal.lanes);
        match order.block {
            Some(_) => traversal.run.from == 1 && is_even(columns, column_step(group, traversal)),
            None => is_even(columns, 1),
        }
    })
}

impl Worker<'_> {
    /// Computes the results at `kept` from `start`, which are positions in the operand.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn reduce(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        order: &Order<'_>,
        (mut start, kept): (isize, &mut Dims),
        mut out: *mut u8,
    ) {
        let Kind::Reduce { fold, .. } = step.node.kind else { unreachable!("it is a reduction") };
        let (source, group) = (step.edges[0].source, &mut Dims::new());
        let (format, lanes) = (source.format(), volume(order.main.lanes));
        let (from, to) = make_forwards(kept, |dim| dim.from);
        (start, out) = (start + from, out.wrapping_offset(to));
        // An operand that is much larger than its inputs has no memory to follow, and only needs long rows.
        match source.inline().is_some_and(Step::expands) {
            true => kept.order_by(|dim| (dim.extent < MANY_RESULTS, pace(dim.to))),
            false => kept.order_by(|dim| pace(dim.from)),
        }

        let ((low, high), (_, reach)) = (
            Request { start: start + order.main.start.0, dims: kept }.range(),
            Request { start: 0, dims: order.reduced }.range(),
        );
        let all = [Dim { extent: (high - low + reach) as usize + 1, from: 1, to: 0 }];
        let (spare, each) =
            (arena.left().saturating_sub(step.needs.get().floor), order.partial_bytes());
        let page = if order.narrow { 0 } else { PAGE / format.size.max(1) / lanes };
        let most = (PARTIAL_BYTES / each).max(page.min(DEEP_BYTES / each)).min(spare / each);
        let (mut whole, mut piece) = choose_group(order, kept, most, true);
        let last = kept.get(whole).map_or(1, |cut| (cut.extent - 1) % piece + 1);
        let in_place = self.flat(source, Request { start: low, dims: &all }).filter(|_| {
            [piece, last].into_iter().all(|piece| {
                set_group(group, kept, whole, piece);
                has_rows(order, group)
            })
        });
        let panels = in_place.map(Panels::InPlace).unwrap_or_else(|| {
            let room = self.room(&arena, step, source, format.size.div_ceil(2));
            let room = (room / 2 * 2).max(order.room);
            let rows = if order.crossed || order.narrow { 2 * LONG_RUN } else { ROWS };
            let length = order.main.run.extent.min(order.block.unwrap_or(rows));
            let partials = (spare - (room - order.room) * format.size).min(2 * PARTIAL_BYTES) / 2;
            // An operand that strides express has the gaps of its memory, and not of its numbering.
            let located = &mut kept.clone();
            let is_in_memory = self.locate(source, start + order.main.start.0, located).is_ok()
                && located.first().is_some_and(|row| row.from == format.size as isize);
            let most = (partials / each).min(room / length / lanes);
            (whole, piece) =
                choose_group(order, if is_in_memory { located } else { kept }, most, is_in_memory);
            Panels::Staged(arena.buffer(room * format.size, format.align), room)
        });
        set_group(group, kept, whole, piece);
        let (room, count) = ((order.depth(), volume(group) * lanes), volume(order.reduced));
        fold.0.cascade(count, room, (self.tuning.isa, arena), &mut |cascade, mut arena| {
            let mut reduction = Reduction { order, source, panels, cascade };
            let cut = kept.get(whole).copied().unwrap_or(Dim::ONCE);
            for_each_step(kept.get(whole + 1..).unwrap_or(&[]), |position, target| {
                for first in (0..cut.extent).step_by(piece) {
                    set_group(group, kept, whole, piece.min(cut.extent - first));
                    let (start, out) = (
                        start + position + first as isize * cut.from,
                        out.wrapping_offset(target + first as isize * cut.to),
                    );
                    // SAFETY: a part of the caller's results, which the cascade and the buffer have room for.
                    unsafe {
                        reduction.group(self, arena.lend(), Request { start, dims: group }, out)
                    };
                }
            });
        });
    }
}

impl Reduction<'_, '_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker). The cascade and the panels must have been chosen for `kept`.
    unsafe fn group(
        &mut self,
        worker: &mut Worker<'_>,
        mut arena: Arena<'_>,
        kept: Request<'_>,
        out: *mut u8,
    ) {
        let (order, outputs) = (self.order, volume(kept.dims));
        for centred in [false, true].into_iter().take(1 + usize::from(order.needs.centred)) {
            self.cascade.begin(outputs * volume(order.main.lanes), outputs, order.leaf(), centred);
            for traversal in order.traversals() {
                // SAFETY: the caller's contract, and a traversal stays within the reduced modes.
                unsafe { self.traverse(worker, arena.lend(), traversal, kept) };
            }
            self.cascade.total(&|lane| order.main.lane(lane).1);
        }
        // SAFETY: the caller's contract.
        unsafe { self.cascade.write(kept.dims, out) };
    }

    /// Finds a panel in memory, or else packs it into `buffer`. Its first `row` dims make a row, and the
    /// last leads to another panel. It gives the first element, and the bytes to the next row and panel.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The buffer must have room for the request.
    unsafe fn panel(
        &self,
        worker: &mut Worker<'_>,
        (arena, buffer): (Arena<'_>, *mut u8),
        (start, dims): (isize, &mut Dims),
        row: usize,
    ) -> (*const u8, isize, isize) {
        let (format, last) = (self.source.format(), dims.len() - 1);
        pack(dims.iter_mut(), format, DENSE);
        let found = match worker.locate(self.source, start, dims) {
            Ok(first) => {
                let pitch =
                    dims[row..last].iter().find(|dim| dim.extent > 1).map_or(0, |dim| dim.from);
                if is_even(dims[..row].iter(), format.size as isize)
                    && is_even(dims[row..last].iter(), pitch)
                {
                    return (first, pitch, dims[last].from);
                }
                Ok(first)
            }
            computed => computed,
        };
        // SAFETY: the caller's contract.
        unsafe {
            match found {
                Ok(first) => worker.copy(first, buffer, dims, format),
                Err((step, start)) => worker.fill(
                    arena,
                    Source::Step(step),
                    Request { start, dims },
                    Out::cached(buffer),
                ),
            }
        }
        (buffer, dims[row].to, dims[last].to)
    }

    /// # Safety
    ///
    /// That of [`group`](Self::group).
    unsafe fn traverse(
        &mut self,
        worker: &mut Worker<'_>,
        mut arena: Arena<'_>,
        traversal: &Traversal<'_>,
        kept: Request<'_>,
    ) {
        let (&Traversal { start, lanes, run, outer }, Order { block, .. }) =
            (traversal, *self.order);
        let (columns, format) = (volume(kept.dims) * volume(lanes), self.source.format());
        let (size, streamed) = (format.size as isize, self.order.streamed(&run));
        // Visits must not depend on where panels end. Where a whole run fits, so may several.
        let (length, batch) = match self.panels {
            Panels::InPlace(_) => (run.extent, 1),
            Panels::Staged(_, room) => match (room / columns, block.unwrap_or(ROWS)) {
                (fit, _) if fit >= run.extent => {
                    (run.extent, if streamed > 0 { 1 } else { fit / run.extent })
                }
                (fit, visit) => (fit / visit * visit, 1),
            },
        };
        assert!(length > 0, "groups are sized for the buffer");
        let ((&next, outer), dims) =
            (outer.split_first().unwrap_or((&Dim::ONCE, &[])), &mut Dims::new());
        for_each_step(outer, |position, index| {
            for first in (0..next.extent).step_by(batch) {
                let (next, mut done) = (Dim { extent: batch.min(next.extent - first), ..next }, 0);
                while done < run.extent {
                    // A panel has `length` steps of the run: in order, or from streams that are `apart`.
                    let apart = (done < streamed).then_some((streamed / ROWS) as isize);
                    let (skipped, end) =
                        if apart.is_some() { (done / ROWS, streamed) } else { (done, run.extent) };
                    let (length, (step, leap)) = (
                        length.min(end - done),
                        apart.map_or((1, ROWS as isize), |apart| (apart, 1)),
                    );
                    let at = kept.start
                        + start.0
                        + position
                        + first as isize * next.from
                        + skipped as isize * run.from;
                    let index =
                        start.1 + index + first as isize * next.to + skipped as isize * run.to;
                    let (mut from, pitch, rows, between) = match self.panels {
                        Panels::InPlace(memory) => {
                            let pitch = if block.is_some() {
                                column_step(kept.dims, traversal)
                            } else {
                                step * run.from
                            };
                            (
                                memory.wrapping_offset(at * size),
                                pitch * size,
                                leap.wrapping_mul(run.from * size),
                                0,
                            )
                        }
                        Panels::Staged(buffer, _) => {
                            let along = Dim {
                                extent: if apart.is_some() { length / ROWS } else { length },
                                ..run
                            };
                            dims.clear();
                            dims.extend(block.map(|_| along));
                            dims.extend(kept.dims.iter().chain(lanes).copied());
                            dims.extend(block.is_none().then_some(along));
                            dims.push(apart.map_or(next, |apart| Dim {
                                extent: ROWS,
                                from: apart * run.from,
                                to: 0,
                            }));
                            let row = if block.is_some() { 1 } else { dims.len() - 2 };
                            // SAFETY: a part of the traversal, which the buffer has room for.
                            let (first, row, last) = unsafe {
                                self.panel(worker, (arena.lend(), buffer), (at, dims), row)
                            };
                            match apart {
                                Some(_) => (first, last, row, last),
                                None => (first, row, ROWS as isize * row, last),
                            }
                        }
                    };
                    for k in 0..next.extent as isize {
                        let indices = Indices {
                            first: index + k * next.to,
                            step: step * run.to,
                            leap: leap.wrapping_mul(run.to),
                        };
                        // SAFETY: the panel is in memory, and has no more columns than `begin` set.
                        unsafe {
                            self.cascade.absorb(
                                &Panel { first: from, pitch, leap: rows, columns, length, block },
                                indices,
                                worker.ahead,
                            )
                        };
                        from = from.wrapping_offset(between);
                    }
                    done += length;
                }
            }
        });
    }
}
