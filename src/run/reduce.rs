//! Runs a reduction: its operand is read in place, computed in pieces, or staged.

use super::{
    groups::Groups,
    panels::Panels,
    terms::Terms,
    worker::{DENSE, Out, Worker, pack},
};
use crate::{
    arena::Arena,
    layout::{Dim, Dims, OrderBy, make_forwards, volume},
    node::{
        order::{LONG_RUN, LONG_SEARCH, MANY_RESULTS, Order, ROWS, Traversal, WORTHWHILE, pace},
        parts::{Grain, for_each_part},
        request::Request,
    },
    plan::{
        Step,
        limits::{DEEP_BYTES, FEW_TERMS, PARTIAL_BYTES, SHORT_AXIS, VECTOR},
    },
    simd::{LINE, PAGE},
};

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

    /// [`reduce`](Self::reduce). Results of few terms pass through a buffer, if their targets have only short rows in
    /// the order in which they come.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn reduce_in_order<'a>(
        &mut self,
        mut arena: Arena<'a>,
        step: &Step<'_>,
        order: &Order<'a>,
        (mut start, kept): (isize, &mut Dims),
        mut out: *mut u8,
    ) {
        let (from, to) = make_forwards(kept, |dim| dim.from);
        (start, out) = (start + from, out.wrapping_offset(to));
        // A formula that is much larger than its tensors has no memory to follow, and only needs long rows.
        let is_free = |step: &Step<'_>| {
            let reads_tensors = step.edges.iter().all(|edge| edge.source.step().is_none());
            reads_tensors && step.expands() && !step.copies()
        };
        match step.edges[0].source.inline().is_some_and(is_free) {
            true => kept.order_by(|dim| (dim.extent < MANY_RESULTS, pace(dim.to))),
            false => kept.order_by(|dim| pace(dim.from)),
        }
        let joined = kept.windows(2).take_while(|pair| pair[0].continues_as(pair[1])).count();
        let (format, run) = (step.node.format(), volume(&kept[..kept.len().min(joined + 1)]));
        let spare =
            arena.left().saturating_sub(step.needs.get().floor + Arena::room(0, format.align));
        let room = (spare / 4).min(self.tuning.tile_bytes) / format.size.max(1);
        // SAFETY: the caller's results, or parts of them that fit the buffer.
        unsafe {
            if run >= VECTOR
                || volume(order.reduced) > FEW_TERMS
                || volume(kept).min(room) < WORTHWHILE
            {
                return self.reduce(arena, step, order, (start, kept), out);
            }
            let buffer = arena.buffer(room * format.size, format.align);
            let row = kept.iter().find(|dim| dim.extent >= SHORT_AXIS).unwrap_or(&kept[0]);
            let grain = Grain { direction: row.from, compact: false };
            for_each_part(Request { start, dims: kept }, (room, grain), &mut |part, target| {
                let dims = &mut Dims::new();
                let long = || part.dims.iter().filter(|dim| dim.extent > 1);
                dims.extend(long().copied());
                pack(dims.iter_mut(), format, DENSE);
                self.reduce(arena.lend(), step, order, (part.start, dims), buffer);
                dims.iter_mut()
                    .zip(long())
                    .for_each(|(dim, own)| (dim.from, dim.to) = (dim.to, own.to));
                self.copy(buffer, out.wrapping_offset(target), dims, format);
            });
        }
    }

    /// Computes the results at `kept` from `start`, which are positions in the operand and go forwards.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    unsafe fn reduce<'a>(
        &mut self,
        mut arena: Arena<'a>,
        step: &Step<'_>,
        order: &Order<'a>,
        (start, kept): (isize, &[Dim]),
        out: *mut u8,
    ) {
        let (source, isa) = (step.edges[0].source, self.tuning.isa);
        let (format, lanes) = (source.format(), volume(order.main.lanes));
        let located = self.locate_terms(step, order, Request { start, dims: kept }, &mut arena);
        let (spare, each) =
            (arena.left().saturating_sub(step.needs.get().floor), order.partial_bytes());
        let page = if order.narrow { 0 } else { PAGE / format.size.max(1) / lanes };
        let mut most = (PARTIAL_BYTES / each).max(page.min(DEEP_BYTES / each)).min(spare / each);
        if let (true, Some(_), [run]) = (order.needs.centred, order.block, order.reduced) {
            // The second pass finds the runs still in the cache.
            most = most.min(self.tuning.block_bytes / format.size.max(1) / run.extent);
        }
        if let Some((first, order, kept)) = located
            && let groups = Groups::new(order, kept, most, (true, &Dim::reads_on))
            && groups.have_rows(1, &Dim::reads_on)
        {
            let panels = &mut Panels::InPlace(first, self.ahead);
            // SAFETY: the caller's results, whose terms have rows there.
            return unsafe { groups.run(step, panels, (0, out), (isa, arena)) };
        }
        let results = (Request { start, dims: kept }, most);
        if located.is_none()
            // SAFETY: the caller's contract.
            && unsafe { self.in_pieces(arena.lend(), (step, order), results, out) }.is_some()
        {
            return;
        }
        let room = self.room(&arena, step, source, format.size.div_ceil(2));
        let room = (room / 2 * 2).max(order.room);
        let rows = match order.crossed || order.narrow {
            // A short run is transposed whole.
            true if lanes == 1 && order.main.run.extent < LONG_SEARCH => LONG_SEARCH,
            true => 2 * LONG_RUN,
            false => ROWS,
        };
        let length = order.main.run.extent.min(order.block.unwrap_or(rows));
        let partials = (spare - (room - order.room) * format.size) / 2;
        let (most, buffer) =
            ((partials / each).min(most), arena.buffer(room * format.size, format.align));
        let results = (Request { start, dims: kept }, most);
        if located.is_none()
            // SAFETY: the caller's contract, and the arena has room for so many partial results.
            && unsafe { self.in_slabs(arena.lend(), (step, order), results, (buffer, room, out)) }.is_some()
        {
            return;
        }
        let most = most.min(room / length / lanes);
        // An operand that strides express has the gaps of its memory, and not of its numbering.
        let memory =
            located.map(|it| it.2).filter(|kept| kept.first().is_some_and(|row| row.from == 1));
        let groups =
            Groups::new(order, memory.unwrap_or(kept), most, (memory.is_some(), &Dim::reads_on))
                .of(kept);
        let panels = &mut Panels::Staged(self, source, buffer, room);
        // SAFETY: the caller's results, in groups that the buffer has room for.
        unsafe { groups.run(step, panels, (start, out), (isa, arena)) }
    }

    /// Computes some `results` a [slab](Groups::slabs) at a time, in groups of at `most` so many, or else gives `None`.
    /// A slab is one request, where its panels would be several.
    ///
    /// # Safety
    ///
    /// That of [`reduce`](Self::reduce). The `buffer` must have `room` for so many terms.
    #[inline(never)]
    unsafe fn in_slabs(
        &mut self,
        mut arena: Arena<'_>,
        (step, order): (&Step<'_>, &Order<'_>),
        (results, most): (Request<'_>, usize),
        (buffer, room, out): (*mut u8, usize, *mut u8),
    ) -> Option<()> {
        fn groups<'g>(order: &'g Order<'g>, slab: &'g [Dim], most: usize) -> Groups<'g> {
            Groups::new(order, slab, most, (true, &Dim::reads_on))
        }
        let (source, slabs) = (step.edges[0].source, Groups::slabs(order, results.dims, room)?);
        let size = source.format().size as isize;
        let have_rows = |slab: &[Dim]| groups(order, slab, most).have_rows(1, &Dim::reads_on);
        (!order.crossed && slabs.all(have_rows)).then_some(())?;
        slabs.for_each((results.start, out), |slab, out| {
            let (start, extent) =
                (slab.start + order.main.start.0, volume(slab.dims) * volume(order.reduced));
            let terms = Request { start, dims: &[Dim { extent, from: 1, to: size }] };
            // SAFETY: the terms of some of the caller's results, which fit the buffer and have rows there.
            unsafe {
                self.fill(arena.lend(), source, terms, Out::cached(buffer));
                let panels = &mut Panels::InPlace(buffer, self.ahead);
                let place = (self.tuning.isa, arena.lend());
                groups(order, slab.dims, most).run(step, panels, (-order.main.start.0, out), place)
            }
        });
        Some(())
    }

    /// Computes some `results` from [`Terms`], in groups of at `most` so many, or else gives `None`.
    ///
    /// # Safety
    ///
    /// That of [`reduce`](Self::reduce).
    #[inline(never)]
    unsafe fn in_pieces<'a>(
        &'a mut self,
        mut arena: Arena<'a>,
        (step, order): (&Step<'a>, &Order<'_>),
        (results, most): (Request<'_>, usize),
        out: *mut u8,
    ) -> Option<()> {
        // Inputs that cross need compact panels, and a choice among rows tall ones. The second pass over a short run
        // finds it still staged.
        let is_staged = match order.block {
            Some(_) => order.needs.centred && volume(order.reduced) <= order.room,
            None => order.needs.indexed,
        };
        let is_small = volume(results.dims).saturating_mul(volume(order.reduced)) < 2 * WORTHWHILE;
        if is_staged || is_small || order.crossed {
            return None;
        }
        let (run, across) = (order.main.run, order.main.column_step(results.dims));
        let along = if order.block.is_some() { run.from } else { across };
        let terms = Terms::new(self, (step.edges[0].source, order), (results, along), &mut arena)?;
        let (terms, lanes) = (arena.put(terms).ok()?, volume(order.main.lanes));
        let fit = arena.left().checked_sub(3 * LINE)? / order.partial_bytes();
        let fit = if order.block.is_some() { fit } else { fit.min(terms.room / ROWS / lanes) };
        let joins = &|dim: &Dim, next: &Dim| terms.joins(dim, next);
        let groups = Groups::new(order, results.dims, most.min(fit), (true, joins));
        let columns = groups.columns();
        let (row, apart) =
            if order.block.is_some() { (run.extent, across) } else { (columns, run.from) };
        let is_quick = columns * run.extent >= 2 * WORTHWHILE && terms.suit(row, apart);
        (is_quick && columns <= fit * lanes && groups.have_rows(along, joins)).then_some(())?;
        let place = (self.tuning.isa, arena);
        // SAFETY: the caller's results, in groups that have rows and fit.
        unsafe {
            groups.run(step, &mut Panels::Computed(self, terms), (results.start, out), place)
        };
        Some(())
    }
}
