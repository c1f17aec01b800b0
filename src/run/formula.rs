//! Runs a formula over a cuboid: it chooses whose order to go in, stages the inputs that have no
//! rows in that order, and writes the result.

use arrayvec::ArrayVec;

use super::calls::Bound;
use super::plane::{Cursor, Plane};
use super::worker::{Out, Retry, Worker, pack};
use crate::{
    arena::{Arena, Fits, reserved},
    element::Format,
    graph::Kind,
    layout::{AxisVec, Dim, Dims, OrderBy, volume},
    node::{
        order::pace,
        request::{Cuboid, Loop, Request},
    },
    plan::{
        Argument, Calls, Place, Source, Step, Work,
        limits::{
            COSTLY, DIRECT_READ, LONG_ROW, LONG_RUN, OUTLET, REPEATS, SEAMED, STRETCH, VECTOR,
        },
    },
    simd::LINE,
};

/// An input of the formula, or its result.
struct Operand<'a, 'g> {
    /// Its first element, or else the request for it.
    at: Result<*const u8, (&'g Step<'g>, isize)>,
    /// One for each loop. Each `from` counts bytes in memory, and otherwise positions.
    dims: &'a mut [Dim],
    format: Format,
    /// What rearranging it costs.
    weight: usize,
    /// The shortest run in which it is used where it lies.
    least: usize,
    /// The formula is costly, and so are the elements that end a row without filling a vector.
    costly: bool,
    /// Its buffer has one stretch of each row, which the rest repeats.
    periodic: bool,
}

/// Whether much of a row of so many `elements` may be left over from its vectors.
fn is_ragged(elements: usize) -> bool {
    !elements.is_multiple_of(VECTOR) && elements < VECTOR * VECTOR * 2
}

impl Operand<'_, '_> {
    /// How many of the first loops of `order` make rows that can be used where they lie.
    fn reach(&self, order: &[usize]) -> Option<usize> {
        let (mut count, mut bytes) = (0, self.format.size);
        while order.get(count).is_some_and(|&k| self.dims[k].from == bytes as isize) {
            (count, bytes) = (count + 1, bytes * self.dims[order[count]].extent);
        }
        (self.at.is_ok()
            && self.least < usize::MAX
            && (count == order.len()
                || (bytes >= self.least
                    && !(self.costly && is_ragged(bytes / self.format.size.max(1))))))
        .then_some(count)
    }

    /// Whether it comes in this order without being rearranged.
    fn follows(&self, order: &[usize]) -> bool {
        match self.at {
            Ok(_) => self.reach(order).is_some(),
            Err((step, _)) => order
                .first()
                .is_none_or(|&k| self.dims[k].from.abs() == step.needs.get().grain.direction),
        }
    }

    fn own_order(&self, order: &mut [usize]) {
        let direction = self.at.map_or_else(|(step, _)| step.needs.get().grain.direction, |_| 0);
        order.order_by(|&k| {
            (
                self.dims[k].from.abs() != direction.max(1) || self.at.is_ok(),
                pace(self.dims[k].from),
                k,
            )
        });
    }

    /// Narrows the steps along each loop to those that lie in the same piece as the middle one.
    fn narrow_to_piece(&self, interior: &mut [(usize, usize)]) -> Option<()> {
        let (step, start) = self.at.err().filter(|(step, _)| step.place.get() == Place::Inline)?;
        let (Work::Kind, Kind::Pieces(pieces)) = (step.work, step.node.kind) else { return None };
        let cuboid = &mut Cuboid::default();
        cuboid.fit(step.shape, Request { start, dims: self.dims }).then_some(())?;
        for (&Loop { axis, step, extent, .. }, (first, end)) in cuboid.loops.iter().zip(interior) {
            let middle = cuboid.index[axis].wrapping_add_signed((extent / 2) as isize * step);
            let stretch = pieces.stretch(axis, middle);
            if step != 0 && stretch.step == 1 {
                let [below, above] =
                    [stretch.first, stretch.len - 1].map(|it| it / step.unsigned_abs());
                let (before, after) = if step > 0 { (below, above) } else { (above, below) };
                *first = (extent / 2).saturating_sub(before).max(*first);
                *end = (extent / 2 + 1).saturating_add(after).min(*end);
            }
        }
        Some(())
    }

    /// Gives its dims the targets of a buffer, in which an element that repeats from row to row is
    /// there once. A stretch has so many `steps` of the row's last loop. It returns the buffer's bytes.
    #[inline(never)]
    fn pack(&mut self, order: &[usize], row: usize, steps: usize) -> usize {
        let each = self.at.is_err_and(|(step, _)| step.each);
        if let Some(last) = order[..row].last().map(|&k| &mut self.dims[k])
            && last.from == 0
            && last.extent > steps
            && !each
        {
            (self.periodic, last.extent) = (true, steps);
        }
        let packed = &mut Dims::new();
        for (i, &k) in order.iter().enumerate() {
            if i >= row && !each && self.dims[k].from == 0 {
                self.dims[k].extent = 1;
            }
            packed.push(self.dims[k]);
        }
        let bytes = pack(packed.iter_mut(), self.format, row);
        order
            .iter()
            .zip(&*packed)
            .for_each(|(&k, dim)| self.dims[k].to = if dim.extent > 1 { dim.to } else { 0 });
        bytes
    }
}

/// Sets `order` to that of the operand, the result first, whose order rearranges the fewest bytes.
#[inline(never)]
fn choose_order(operands: &[Operand<'_, '_>], order: &mut AxisVec<usize>) {
    let cost = |order: &[usize]| -> usize {
        operands.iter().filter(|it| !it.follows(order)).map(|it| it.weight).sum()
    };
    order.extend(0..operands[0].dims.len());
    operands[0].own_order(order);
    let mut least = cost(order);
    if least > operands[0].weight || !operands[0].follows(order) {
        let mut other = order.clone();
        for operand in operands[1..].iter().filter(|it| it.weight > 0).take(4) {
            operand.own_order(&mut other);
            if cost(&other) < least {
                least = cost(&other);
                order.clone_from(&other);
            }
        }
    }
}

/// How many loops of `order` make a row, and its elements.
///
/// Rows are as long as the operands that are used in place allow. Transposed ones end sooner, at a gap,
/// and so does one that repeats from there on, which is then staged once.
#[inline(never)]
fn row_of(operands: &[Operand<'_, '_>], order: &[usize]) -> (usize, usize) {
    let limit = operands.iter().filter_map(|it| it.reach(order)).min().unwrap_or(order.len());
    let (Operand { dims, format, costly, .. }, mut row, mut columns) = (&operands[0], 0, 1);
    while row < limit {
        let is_spread = |it: &Operand<'_, '_>| {
            it.dims[order[0]].from == 0
                && it.dims[order[row]].from != 0
                && columns * format.size < LONG_RUN
        };
        let is_short = columns * format.size < LONG_ROW || (*costly && is_ragged(columns));
        if !is_short && operands.iter().any(|it| it.reach(order).is_none() && !is_spread(it)) {
            break;
        }
        (row, columns) = (row + 1, columns * dims[order[row]].extent);
    }
    (row, columns)
}

/// The box in which every operand is one piece, if it is most of the loop and has rows to read in
/// place. Streamed rows stay whole.
#[inline(never)]
fn interior(operands: &[Operand<'_, '_>], order: &[usize], streams: bool) -> Option<Retry> {
    let (whole, mut cuts, mut inside) =
        (&*operands[0].dims, ArrayVec::new(), operands[0].format.size);
    let steps = &mut whole.iter().map(|dim| (0, dim.extent)).collect::<AxisVec<_>>();
    operands.iter().for_each(|it| _ = it.narrow_to_piece(steps));
    for &k in order {
        let ((first, end), extent) = (steps[k], whole[k].extent);
        if end - first < extent {
            let too_short = (end - first) * inside < DIRECT_READ || end - first < extent / 4;
            if !(too_short || (streams && inside < DIRECT_READ)) {
                _ = cuts.try_push((k, first, end));
            }
        }
        inside = inside.saturating_mul(end - first);
    }
    (!cuts.is_empty()).then_some(Retry::Around(cuts))
}

impl Worker<'_> {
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

    /// Whether a loop that reads `source` should ask for it.
    fn is_distant(&self, source: Source<'_>) -> bool {
        self.ahead.in_loops > 0
            && self.memory.of(source).is_some()
            && source.bytes() >= self.tuning.prefetch_from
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
            let least = if aliases { usize::MAX } else { DIRECT_READ };
            let dims = arena.collect(dims.iter().copied())?;
            operands.push(Operand { at, dims, format, weight, least, costly, periodic: false })?;
        }
        Ok(operands.into_items())
    }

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
        let Work::Formula(calls @ &Calls { arguments, updates, .. }) = step.work else {
            unreachable!("it is a formula")
        };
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
        choose_order(operands, order);
        if count >= SEAMED.min(self.tuning.tile_bytes / 16)
            && operands.iter().any(|it| it.at.is_err())
            && let Some(retry) = interior(operands, order, out.streams)
        {
            return Err(retry);
        }

        let (row, columns) = row_of(operands, order);
        let widest = operands.iter().map(|it| it.format.size).fold(1, usize::max);
        let period = columns / order[..row].last().map_or(1, |&k| cuboid.loops[k].extent);
        // A stretch is whole periods, and whole pairs of vectors. A short row is not worth a call of its own.
        let pairs = (2 * VECTOR).div_ceil(1 << period.trailing_zeros());
        let steps = match columns.saturating_mul(widest) < LONG_RUN {
            true => usize::MAX,
            false => STRETCH.div_ceil(widest * period).next_multiple_of(pairs),
        };
        let (mut bytes, mut padding, mut below, mut floor) = (0usize, 0, 0, 0);
        let sizes = arena
            .collect(operands.iter_mut().map(|it| {
                let own = it.reach(order).is_none().then(|| it.pack(order, row, steps))?;
                (bytes, padding) =
                    (bytes.saturating_add(own), padding + Arena::room(0, it.format.align));
                if let Err((step, _)) = it.at {
                    let needs = step.needs.get();
                    (below, floor) = (
                        below.max(needs.each.saturating_mul(volume(it.dims))),
                        floor.max(needs.floor),
                    );
                }
                Some(own)
            }))
            .map_err(halve)?;
        let overwrites = operands[1..]
            .iter()
            .any(|it| it.at.is_ok_and(|at| at == out.at) && it.least < usize::MAX);
        let outlet = if out.streams || overwrites { Arena::room(OUTLET, format.align) } else { 0 };
        let all = arena.left().saturating_sub(padding + floor + outlet);
        let computed = operands.iter().filter_map(|it| it.at.err());
        let spare = computed.map(|(step, _)| step.needs.get().share(all)).min().unwrap_or(all);
        // What is staged should stay in the first-level cache, unless that leaves too few elements.
        let cached = self.tuning.staged_bytes + self.tuning.staged_bytes / 2;
        let shares = (bytes.saturating_add(below).div_ceil(spare.max(1)))
            .max(bytes.div_ceil(cached.max(1)).min(16 * count / self.tuning.tile_bytes.max(1)));
        if shares > 1 && count > 1 {
            return Err(Retry::InParts(count / shares));
        }

        // SAFETY: each buffer has room for its operand's dims, and each request is the cuboid's.
        unsafe {
            let dims = &mut Dims::new();
            for (k, (operand, size)) in operands.iter_mut().zip(&*sizes).enumerate() {
                let Some(size) = *size else { continue };
                let buffer = arena.buffer(size, operand.format.align);
                dims.clear();
                dims.extend(order.iter().map(|&k| operand.dims[k]));
                match operand.at {
                    Ok(_) if k == 0 && !updates => {}
                    Ok(from) => {
                        self.expect([&*operand].into_iter(), volume(dims) * operand.format.size);
                        let format = operand.format;
                        // Elements that lie apart are gathered only once.
                        match dims.first().is_some_and(|row| row.from.unsigned_abs() > format.size)
                            && dims.iter().any(|dim| dim.from == 0 && dim.extent > 1)
                        {
                            true => self.repeat((dims, format), buffer, &mut |worker, dims| {
                                worker.copy(from, buffer, dims, format)
                            }),
                            false => self.copy(from, buffer, dims, format),
                        }
                    }
                    Err((step, start)) => self.fill(
                        arena.lend(),
                        Source::Step(step),
                        Request { start, dims },
                        Out::cached(buffer),
                    ),
                }
                operand.at = Ok(buffer);
                operand.dims.iter_mut().for_each(|dim| dim.from = dim.to);
            }
            let buffered = sizes[0].is_some();
            let in_place = operands.iter().zip(&*sizes).skip(usize::from(!updates));
            let in_place = in_place.filter(|(it, size)| size.is_none() && it.weight > 0);
            self.expect(in_place.map(|(it, _)| it), count * format.size * calls.effort());
            let outlet = (outlet > 0).then(|| arena.buffer(OUTLET, format.align));
            let (across, outer) = order[row..].split_first().unzip();
            let cursor = |operand: &Operand<'_, '_>| Cursor {
                first: operand.at.unwrap_or(core::ptr::null()),
                pitch: across.map_or(0, |&k| operand.dims[k].from),
                step: operand.format.size,
                periodic: operand.periodic,
            };
            let mut distant = (0..step.edges.len())
                .filter(|&k| sizes[k + 1].is_none() && self.is_distant(step.edges[k].source));
            let (distant, is_alone) = (distant.next(), distant.next().is_none());
            // The processor takes too long to start on a part of a lone run, so that is folded and fetched too.
            let is_part = self.held.is_empty()
                && (LONG_RUN..self.tuning.block_bytes).contains(&(columns * widest));
            let stretch = match operands.iter().any(|it| it.periodic) {
                true => Some(steps * period),
                false => {
                    (distant.is_some() && is_alone && is_part).then(|| STRETCH.div_ceil(widest))
                }
            };
            let reads =
                |k| arguments.iter().position(|it| matches!(*it, Argument::Edge(own) if own == k));
            let plane = Plane {
                rows: across.map_or(1, |&k| cuboid.loops[k].extent),
                columns,
                piece: (self.tuning.piece_bytes / widest).max(1),
                stretch,
                outlet: outlet.filter(|_| !buffered),
                streams: out.streams,
                distant: distant.and_then(reads),
            };
            let (outer, mut index) = (outer.unwrap_or(&[]), AxisVec::new());
            index.extend(outer.iter().map(|_| 0));
            loop {
                let in_plane = |operand: &Operand<'_, '_>| {
                    let steps =
                        outer.iter().zip(&index).map(|(&k, &i)| i as isize * operand.dims[k].from);
                    let own = cursor(operand);
                    Cursor { first: own.first.wrapping_offset(steps.sum()), ..own }
                };
                for (cursor, argument) in cursors.iter_mut().zip(arguments) {
                    if let Argument::Edge(k) = *argument {
                        *cursor = in_plane(&operands[k + 1]);
                    }
                }
                self.plane(&plane, (cursors, bound), in_plane(&operands[0]));
                let goes_on = |&k: &usize| index[k] + 1 < cuboid.loops[outer[k]].extent;
                let Some(k) = (0..outer.len()).find(goes_on) else { break };
                index[..k].fill(0);
                index[k] += 1;
            }
            if buffered {
                dims.clear();
                dims.extend(order.iter().map(|&k| Dim {
                    to: cuboid.loops[k].to,
                    extent: cuboid.loops[k].extent,
                    ..operands[0].dims[k]
                }));
                let from = reserved(operands[0].at.map_err(|_| crate::arena::Stop::Full));
                match outlet.filter(|_| out.streams) {
                    Some(band) => self.turn((from, band, out.at), dims, format),
                    None => self.copy(from, out.at, dims, format),
                }
            }
        }
        Ok(())
    }
}

/// The source at the end of any copies.
fn resolved(mut source: Source<'_>) -> Source<'_> {
    while let Some(step) = source.step().filter(|step| step.copies()) {
        source = step.edges[0].source;
    }
    source
}
