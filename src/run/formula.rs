//! Runs a formula over a cuboid: it chooses whose order to go in, stages the inputs that have no
//! rows in that order, and writes the result.

use super::{
    bands::Bands,
    calls::Bound,
    nest::Nest,
    operand::{Operand, Row, choose_directions, choose_order, interior, take_singly},
    plane::Cursor,
    worker::{Out, Retry, Worker},
};
use crate::{
    arena::{Arena, Fits},
    layout::{AxisVec, Dim, Dims, volume},
    node::request::Cuboid,
    plan::{
        Calls, Source, Step, Work,
        limits::{BANDS, COSTLY, OUTLET, REPEATS, SEAMED, SHORT_RUN},
    },
    simd::{LINE, PAGE},
};

impl Worker<'_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    pub unsafe fn formula<'a>(
        &mut self,
        mut arena: Arena<'a>,
        step: &Step<'a>,
        cuboid: &Cuboid,
        out: Out,
    ) -> Result<(), Retry> {
        let Work::Formula(calls) = step.work else { unreachable!("it is a formula") };
        let (count, format) =
            (cuboid.loops.iter().map(|each| each.extent).product::<usize>(), step.node.format());
        let halve = |_| Retry::InParts(count / 2);
        // Results pass from call to call a piece at a time, or less where room is short.
        let between =
            arena.left().saturating_sub(step.needs.get().floor) / 4 / calls.buffers.max(1);
        let elements = (between.min(self.tuning.piece_bytes) / calls.size.max(1)).clamp(1, count);
        let bound = &mut Bound::new(calls, elements, &mut arena).map_err(halve)?;
        let operands = self.operands((step, calls), cuboid, out.at, &mut arena).map_err(halve)?;
        let fixed = bound.lanes.iter().map(|lane| Cursor {
            first: lane.row,
            pitch: 0,
            step: 0,
            periodic: false,
        });
        let (cursors, order) = (arena.collect(fixed).map_err(halve)?, &mut AxisVec::new());

        choose_order(operands, order, out.streams);
        if count >= SEAMED.min(self.tuning.tile_bytes / 16)
            && operands.iter().any(|it| it.at.is_err())
            && let Some(retry) = interior(operands, order, out.streams, self.tuning)
        {
            return Err(retry);
        }
        let out = if take_singly(operands, order) { Out::cached(out.at) } else { out };
        let overwrites = operands[1..]
            .iter()
            .any(|it| it.at.is_ok_and(|at| at == out.at) && it.least < usize::MAX);
        if !out.streams && choose_directions(operands) {
            order.clear();
            choose_order(operands, order, false);
        }
        let outlet = if out.streams || overwrites { Arena::room(OUTLET, format.align) } else { 0 };
        let room = arena.left().saturating_sub(outlet);
        let mut bands = Bands::new(operands, order, room.min(self.most_staged()));
        let cut = bands.as_ref().map(|it| it.along);
        let folds = |bytes| calls.folds(bytes, out.streams, self.tuning);
        let (row, count) = (&mut Row::of(operands, (order, cut), folds), volume(operands[0].dims));
        operands.iter_mut().for_each(|it| it.pack(order, row));
        let parts = self.parts_for(operands, count, (room, step.scale()));
        if parts > 1 && (count > 1 || cut.is_some()) {
            // Half of it may have bands.
            let is_banded = count <= BANDS * self.tuning.staged_bytes
                && operands.iter().all(|it| it.at.is_ok());
            return Err(Retry::InParts(count / if is_banded { 2 } else { parts }));
        }

        for operand in &mut *operands {
            if let Some(bytes) = operand.staged {
                operand.buffer = arena.buffer(bytes, operand.format.align);
            }
        }
        let mut moved = None;
        loop {
            let mut arena = arena.lend();
            // SAFETY: each operand has the band's elements, and a buffer for them if it needs one. What has not moved
            // is still there.
            unsafe {
                for operand in &operands[usize::from(!calls.updates)..] {
                    let is_new = moved.is_none_or(|along: usize| operand.dims[along].from != 0);
                    if is_new && operand.staged.is_some() {
                        self.prepare(arena.lend(), operand, order);
                    }
                }
                let read = operands[usize::from(!calls.updates)..].iter();
                self.expect(
                    read.filter(|it| it.staged.is_none() && it.weight > 0),
                    count * format.size * calls.effort(),
                );
                if !out.streams {
                    row.lengthen_plane(operands[0].dims, order);
                }
                // A store across two pages would wait for all that is being streamed.
                let align = if arena.left() >= Arena::room(OUTLET, PAGE) { PAGE } else { 1 };
                let outlet = (outlet > 0).then(|| arena.buffer(OUTLET, format.align.max(align)));
                let nest = Nest { order, row };
                let plane = &self.plane_of(step, (operands, calls), nest, (outlet, out.streams));
                self.run_nest(plane, operands, nest, (cursors, bound));
                if operands[0].staged.is_some() {
                    self.write_back(&operands[0], order, outlet.filter(|_| out.streams));
                }
            }
            if !bands.as_mut().is_some_and(|it| it.advance(operands)) {
                return Ok(());
            }
            moved = cut;
            row.columns = order[..row.loops].iter().map(|&k| operands[0].dims[k].extent).product();
        }
    }

    /// The result and then the inputs.
    #[inline(never)]
    fn operands<'a, 'g>(
        &self,
        (step, calls): (&Step<'g>, &Calls<'_>),
        cuboid: &Cuboid,
        out: *mut u8,
        arena: &mut Arena<'a>,
    ) -> Fits<&'a mut [Operand<'a, 'g>]> {
        let (mut operands, format, dims) =
            (arena.list(1 + step.edges.len())?, step.node.format(), &mut Dims::new());
        let own = arena.collect(cuboid.loops.iter().map(|each| Dim {
            extent: each.extent,
            from: each.to,
            to: 0,
        }))?;
        // An old value has to be rearranged on the way in as well.
        let weight = format.size * (1 + usize::from(calls.updates));
        let costly = calls.cost >= COSTLY;
        operands.push(Operand {
            at: Ok(out),
            dims: own,
            format,
            weight,
            least: LINE,
            costly,
            periodic: false,
            staged: None,
            buffer: core::ptr::null_mut(),
        })?;
        for edge in step.edges {
            dims.clear();
            let start = edge.offset + cuboid.through(edge.strides, dims);
            let (at, format) = (self.locate(edge.source, start, dims), edge.source.format());
            let repeats: usize =
                dims.iter().filter(|dim| dim.from == 0).map(|dim| dim.extent).product();
            // The loop must not read what it writes. An outlet keeps the two apart where they coincide.
            let targets = cuboid.loops.iter().map(|each| each.to);
            let coincides =
                at.is_ok_and(|at| at == out) && targets.eq(dims.iter().map(|dim| dim.from));
            let aliases = matches!(resolved(edge.source), Source::Destination(_))
                && !(coincides && format.size <= self.tuning.piece_bytes);
            let weight = if repeats < REPEATS && !aliases { edge.weight * format.size } else { 0 };
            let least = match weight {
                _ if aliases => usize::MAX,
                // What repeats takes little to stage, and then lets the rows go on.
                0 => SHORT_RUN,
                _ => self.tuning.direct_read(),
            };
            let dims = arena.collect(dims.iter().copied())?;
            operands.push(Operand {
                at,
                dims,
                format,
                weight,
                least,
                costly,
                periodic: false,
                staged: None,
                buffer: core::ptr::null_mut(),
            })?;
        }
        Ok(operands.into_items())
    }

    fn most_staged(&self) -> usize {
        self.tuning.staged_bytes + self.tuning.staged_bytes / 2
    }

    /// Into how many parts so many elements must be cut, for their buffers to fit `room` bytes and their [`scale`](Step::scale).
    fn parts_for(
        &self,
        operands: &[Operand<'_, '_>],
        count: usize,
        (room, scale): (usize, usize),
    ) -> usize {
        let (mut bytes, mut padding, mut below, mut floor) = (0usize, 0, 0, 0);
        for it in operands {
            let Some(own) = it.staged else { continue };
            (bytes, padding) =
                (bytes.saturating_add(own), padding + Arena::room(0, it.format.align));
            if let Err((step, _)) = it.at {
                let needs = step.needs.get();
                (below, floor) =
                    (below.max(needs.each.saturating_mul(volume(it.dims))), floor.max(needs.floor));
            }
        }
        let all = room.saturating_sub(padding + floor);
        let computed = operands.iter().filter_map(|it| it.at.err());
        let spare = computed.map(|(step, _)| step.needs.get().share(all)).min().unwrap_or(all);
        // What is staged should stay in the first-level cache, unless that leaves too few elements.
        let cached = scale * self.most_staged();
        (bytes.saturating_add(below).div_ceil(spare.max(1))).max(
            bytes.div_ceil(cached.max(1)).min(16 * count / scale / self.tuning.tile_bytes.max(1)),
        )
    }

    /// Starts to fetch `operands`, if loops do that for themselves, in step with so much `progress`.
    #[inline(never)]
    fn expect<'o>(&mut self, operands: impl Iterator<Item = &'o Operand<'o, 'o>>, progress: usize) {
        if self.ahead.is_late {
            self.ahead.clear();
            for Operand { at, dims, format, .. } in operands {
                let axes = dims.iter().map(|dim| (dim.extent, dim.from));
                at.iter().for_each(|&at| self.ahead.queue(at, format.size, axes.clone()));
            }
            self.ahead.lead(progress);
        }
    }

    /// Fills the buffer of an `operand`.
    ///
    /// # Safety
    ///
    /// That of [`fill_found`](Self::fill_found).
    #[inline(always)]
    unsafe fn prepare(&mut self, arena: Arena<'_>, operand: &Operand<'_, '_>, order: &[usize]) {
        let (&Operand { at, format, buffer, .. }, dims) = (operand, &mut Dims::new());
        dims.extend(order.iter().map(|&k| operand.dims[k]));
        if at.is_ok() {
            self.expect([operand].into_iter(), volume(dims) * format.size);
        }
        // SAFETY: the caller's contract.
        unsafe { self.fill_found(arena, at, (dims, format), buffer) };
    }

    /// Takes a `result` from its buffer to its targets, past the cache if it has a `band` to go through.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The buffer must hold the cuboid, and a band be an outlet.
    #[inline(never)]
    unsafe fn write_back(
        &mut self,
        result: &Operand<'_, '_>,
        order: &[usize],
        band: Option<*mut u8>,
    ) {
        let (from, Ok(to)) = (result.buffer, result.at.map(<*const u8>::cast_mut)) else {
            unreachable!("its targets are memory")
        };
        let dims = &mut Dims::new();
        let back = |Dim { extent, from, to }| Dim { extent, from: to, to: from };
        dims.extend(order.iter().map(|&k| back(result.dims[k])));
        // SAFETY: the caller's contract.
        unsafe {
            match band {
                Some(band) => self.turn((from, band, to), dims, result.format),
                None => self.copy(from, to, dims, result.format),
            }
        }
    }
}

/// The source at the end of any copies.
fn resolved(mut source: Source<'_>) -> Source<'_> {
    while let Some(step) = source.step().filter(|step| step.copies()) {
        source = step.edges[0].source;
    }
    source
}
