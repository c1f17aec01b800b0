//! Runs a reduction: it takes the results in groups, whose operand is read in place where that has rows.

use super::{
    panels::{Panels, Reduction, column_step, is_even},
    worker::Worker,
};
use crate::{
    arena::Arena,
    graph::Kind,
    layout::{Dim, Dims, OrderBy, for_each_step, make_forwards, volume},
    node::{
        order::{LONG_RUN, MANY_RESULTS, Order, ROWS, Traversal, WORTHWHILE, pace},
        request::Request,
    },
    plan::{
        Step,
        limits::{DEEP_BYTES, PARTIAL_BYTES},
    },
    simd::PAGE,
};

/// Chooses at most `most` results to compute at once: some whole loops, and a piece of the next.
/// How they are grouped has no effect on any of them. An operand that is not in memory takes long to start.
fn choose_group(
    order: &Order<'_>,
    kept: &[Dim],
    most: usize,
    is_in_memory: bool,
) -> (usize, usize) {
    let (lanes, most) = (
        volume(order.main.lanes),
        if order.singly && (is_in_memory || order.block < Some(order.main.run.extent)) {
            1
        } else {
            most.max(order.together)
        },
    );
    let mut held = 1;
    for (i, dim) in kept.iter().enumerate() {
        let columns = held * lanes;
        let panel = columns.saturating_mul(order.main.run.extent);
        // Past a gap the panel would have to be staged, or a computed one be cut into the runs between its lanes.
        let enough = match is_in_memory {
            true => panel >= WORTHWHILE && (order.block.is_some() || columns >= MANY_RESULTS),
            false => panel >= 4 * WORTHWHILE && lanes > 1 && order.block.is_none(),
        };
        let gap = |before: &Dim| before.from.wrapping_mul(before.extent as isize) != dim.from;
        if enough && kept[..i].last().is_some_and(gap) {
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
    /// The address of the first term of some `results`, if strides can express their terms in memory. The order and the
    /// results' dims come with it, and count elements from there.
    #[inline(never)]
    fn locate_terms<'a>(
        &self,
        step: &Step<'_>,
        order: &Order<'a>,
        results: Request<'_>,
        arena: &mut Arena<'a>,
    ) -> Option<(*const u8, &'a Order<'a>, &'a [Dim])> {
        let (source, kept) = (step.edges[0].source, results.dims.len());
        let size = source.format().size.max(1) as isize;
        let count = |it: &Traversal<'_>| kept + it.lanes.len() + 1 + it.outer.len();
        let bytes = size_of::<Order<'_>>() + 2 * count(&order.main) * size_of::<Dim>();
        if Arena::room(bytes, 1) + step.needs.get().floor > arena.left() {
            return None;
        }
        let (mut origin, dims) = (None, &mut Dims::new());
        let find = |start: isize, parts: &[&[Dim]], dims: &mut Dims| {
            dims.clear();
            parts.iter().try_for_each(|part| dims.try_extend_from_slice(part)).ok()?;
            self.locate(source, results.start + start, dims).ok()
        };
        // A tail must lie in the same tensor as the rest.
        if order.tail.is_some() {
            find(order.main.start.0, &[results.dims, order.reduced], dims)?;
        }
        let mut locate = |it: &Traversal<'_>| {
            let first = find(it.start.0, &[results.dims, it.lanes, &[it.run], it.outer], dims)?;
            let dims = arena.collect(dims.iter().map(|dim| Dim { from: dim.from / size, ..*dim }));
            let (lanes, loops) = dims.ok()?.split_at(kept + it.lanes.len());
            let ((kept, lanes), (&run, outer)) = (lanes.split_at(kept), loops.split_first()?);
            let (origin, _) = *origin.get_or_insert((first, kept));
            let start = (first.addr().wrapping_sub(origin.addr()) as isize / size, it.start.1);
            Some(Traversal { start, lanes, run, outer })
        };
        let main = locate(&order.main)?;
        let tail = match &order.tail {
            Some(tail) => Some(locate(tail)?),
            None => None,
        };
        let ((first, kept), order) = (origin?, arena.put(Order { main, tail, ..*order }).ok()?);
        Some((first, order, kept))
    }

    /// Computes the results at `kept` from `start`, which are positions in the operand.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn reduce<'a>(
        &mut self,
        mut arena: Arena<'a>,
        step: &Step<'_>,
        order: &Order<'a>,
        (mut start, kept): (isize, &mut Dims),
        mut out: *mut u8,
    ) {
        let Kind::Reduce { fold, .. } = step.node.kind else { unreachable!("it is a reduction") };
        let (source, group) = (step.edges[0].source, &mut Dims::new());
        let (format, lanes) = (source.format(), volume(order.main.lanes));
        let (from, to) = make_forwards(kept, |dim| dim.from);
        (start, out) = (start + from, out.wrapping_offset(to));
        // A formula that is much larger than its tensors has no memory to follow, and only needs long rows.
        let is_free = |step: &Step<'_>| {
            let reads_tensors = step.edges.iter().all(|edge| edge.source.step().is_none());
            reads_tensors && step.expands() && !step.copies()
        };
        match source.inline().is_some_and(is_free) {
            true => kept.order_by(|dim| (dim.extent < MANY_RESULTS, pace(dim.to))),
            false => kept.order_by(|dim| pace(dim.from)),
        }

        let located = self.locate_terms(step, order, Request { start, dims: kept }, &mut arena);
        let (spare, each) =
            (arena.left().saturating_sub(step.needs.get().floor), order.partial_bytes());
        let page = if order.narrow { 0 } else { PAGE / format.size.max(1) / lanes };
        let most = (PARTIAL_BYTES / each).max(page.min(DEEP_BYTES / each)).min(spare / each);
        let (mut whole, mut piece) = (0, 1);
        let in_place = located.filter(|&(_, order, kept)| {
            (whole, piece) = choose_group(order, kept, most, true);
            let last = kept.get(whole).map_or(1, |cut| (cut.extent - 1) % piece + 1);
            [piece, last].into_iter().all(|piece| {
                set_group(group, kept, whole, piece);
                has_rows(order, group)
            })
        });
        let (start, order, kept) =
            in_place.map_or((start, order, &kept[..]), |(_, order, kept)| (0, order, kept));
        let isa = self.tuning.isa;
        let panels = &mut if let Some((first, ..)) = in_place {
            Panels::InPlace(first, self.ahead)
        } else {
            let room = self.room(&arena, step, source, format.size.div_ceil(2));
            let room = (room / 2 * 2).max(order.room);
            let rows = if order.crossed || order.narrow { 2 * LONG_RUN } else { ROWS };
            let length = order.main.run.extent.min(order.block.unwrap_or(rows));
            let partials = (spare - (room - order.room) * format.size).min(2 * PARTIAL_BYTES) / 2;
            // An operand that strides express has the gaps of its memory, and not of its numbering.
            let memory =
                located.map(|it| it.2).filter(|kept| kept.first().is_some_and(|row| row.from == 1));
            let most = (partials / each).min(room / length / lanes);
            (whole, piece) = choose_group(order, memory.unwrap_or(kept), most, memory.is_some());
            Panels::Staged(self, source, arena.buffer(room * format.size, format.align), room)
        };
        set_group(group, kept, whole, piece);
        let (room, count) = ((order.depth(), volume(group) * lanes), volume(order.reduced));
        fold.0.cascade(count, room, (isa, arena), &mut |cascade, mut arena| {
            let mut reduction = Reduction { order, size: format.size, panels, cascade };
            let cut = kept.get(whole).copied().unwrap_or(Dim::ONCE);
            for_each_step(kept.get(whole + 1..).unwrap_or(&[]), |position, target| {
                for first in (0..cut.extent).step_by(piece) {
                    set_group(group, kept, whole, piece.min(cut.extent - first));
                    let (start, out) = (
                        start + position + first as isize * cut.from,
                        out.wrapping_offset(target + first as isize * cut.to),
                    );
                    // SAFETY: a part of the caller's results, which the cascade and the buffer have room for.
                    unsafe { reduction.group(arena.lend(), Request { start, dims: group }, out) };
                }
            });
        });
    }
}
