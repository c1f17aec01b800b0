//! Reads at a list of positions. The list passes down through moves, pieces, lookups and formulas,
//! so that only memory is read a slice at a time.

use core::hint::select_unpredictable;

use super::{
    calls::Bound,
    worker::{DENSE, Out, Worker, lengthen_rows, pack, shared_run},
};
use crate::{
    arena::{Arena, Fits, Stop},
    element::Format,
    graph::Kind,
    kernel::{Call, Listed},
    layout::{AxisVec, Dim, Dims, for_each_step, make_forwards, volume},
    loops::IndexList,
    node::{
        pieces::Pieces,
        request::{Cuboid, Request, enclose, flatten, pitch},
    },
    plan::{
        Argument, Edge, Source, Step, Work,
        limits::{FEW_ENTRIES, SPARSEST, VECTOR, WIDE_SLICE},
    },
    simd::LANE,
    tuning::Path,
};

/// Where a slice starts in its source, and in the target.
pub type Entry = (isize, isize);

/// Turns the positions of `entries` in `shape` into those along an `edge`.
#[inline(never)]
fn follow(entries: &mut [Entry], shape: &[usize], edge: &Edge<'_>) {
    let dims = &mut Dims::new();
    let axes = shape.iter().zip(edge.strides).rev().filter(|(extent, _)| **extent > 1);
    dims.extend(axes.map(|(&extent, &from)| Dim { extent, from, to: 0 }));
    // Each axis that does not continue another takes a division.
    lengthen_rows(dims);
    let (outermost, inner) = dims.split_last().unwrap_or((&Dim::ONCE, &[]));
    for entry in entries {
        let (mut rest, mut sum) = (entry.0 as usize, edge.offset);
        for dim in inner {
            (rest, sum) = (rest / dim.extent, sum + (rest % dim.extent) as isize * dim.from);
        }
        entry.0 = sum + rest as isize * outermost.from;
    }
}

/// Turns positions in a lookup into those in its operand, from `start`. The `list` goes `along` an axis
/// with that pitch and extent, or else has an index for each position. Its indices are below `extent`.
#[inline(never)]
fn look_up(
    entries: &mut [Entry],
    (list, extent): (&dyn IndexList, usize),
    along: Option<(usize, usize)>,
    start: isize,
) {
    let (mut places, pitch) = ([0; 64], along.map_or(1, |it| it.0));
    for entries in entries.chunks_mut(places.len()) {
        for (entry, place) in entries.iter_mut().zip(&mut places) {
            let (rest, inner) = (entry.0 as usize / pitch, entry.0 as usize % pitch);
            let outer;
            (outer, *place) = along.map_or((rest, rest), |(_, len)| (rest / len, rest % len));
            entry.0 = start + (outer * extent * pitch + inner) as isize;
        }
        // With nothing between them, many reads of a long list are on their way at once.
        for (entry, &place) in entries.iter_mut().zip(&places) {
            entry.0 += (list.get(place, extent) * pitch) as isize;
        }
    }
}

impl Worker<'_> {
    /// Copies a slice of memory at each entry. All is in bytes, and `slice` in the order of its targets.
    ///
    /// # Safety
    ///
    /// Each slice must be readable and its target writable.
    pub unsafe fn copy_listed(
        &mut self,
        from: *const u8,
        offsets: &[Entry],
        (slice, format): (&[Dim], Format),
        out: Out,
    ) {
        let (count, bytes) = shared_run(slice, format.size);
        let has_rows = || {
            slice.iter().any(|it| it.from.unsigned_abs() <= SPARSEST * format.size)
                && slice.iter().any(|it| it.to.unsigned_abs() == format.size)
        };
        if bytes < LANE
            && volume(slice) >= WIDE_SLICE / 2
            && (offsets.len() <= FEW_ENTRIES || has_rows())
        {
            // A slice with rows on both sides is reversed, thinned or transposed within itself, which vectors can do.
            for &(source, target) in offsets {
                // SAFETY: the caller's contract. Runs this short are not streamed.
                unsafe {
                    self.copy(
                        from.wrapping_offset(source),
                        out.at.wrapping_offset(target),
                        slice,
                        format,
                    )
                };
            }
            return;
        }
        let (&outer, rest) = slice[count..]
            .split_first()
            .filter(|_| !out.streams)
            .unwrap_or((&Dim::ONCE, &slice[count..]));
        for_each_step(rest, |source, target| {
            let call = Call {
                from: from.wrapping_offset(source),
                to: out.at.wrapping_offset(target),
                offsets,
                ahead: self.ahead,
            };
            // SAFETY: the caller's contract.
            unsafe {
                match self.writer.as_mut().filter(|_| out.streams) {
                    Some(writer) => {
                        writer.streamer.write_listed(call, bytes);
                        self.report.add(Path::Streamed);
                    }
                    None => self.tuning.isa.run(Listed { call, bytes, outer }),
                }
            }
        });
    }

    /// Fills the request for `slice` from each entry. It may change the entries.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker), for all those requests together.
    pub unsafe fn gather(
        &mut self,
        mut arena: Arena<'_>,
        source: Source<'_>,
        entries: &mut [Entry],
        slice: &[Dim],
        out: *mut u8,
    ) {
        let size = source.format().size;
        // SAFETY: the caller's requests, or some of them.
        unsafe {
            let reach = |entry: &Entry| Request { start: entry.0, dims: slice }.range();
            let held = || {
                let (low, high) =
                    entries.iter().map(reach).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
                let all = [Dim { extent: (high - low) as usize + 1, from: 1, to: 0 }];
                self.flat(source, Request { start: low, dims: &all })
            };
            let inline = source.inline();
            if let Some(from) = self
                .memory
                .of(source)
                .map(<*mut u8>::cast_const)
                .or_else(|| inline.is_none().then(held)?)
            {
                let slice: Dims = slice
                    .iter()
                    .map(|dim| Dim { from: dim.from * size as isize, ..*dim })
                    .collect();
                entries.iter_mut().for_each(|entry| entry.0 *= size as isize);
                return self.copy_listed(
                    from,
                    entries,
                    (&slice, source.format()),
                    Out::cached(out),
                );
            }
            let passes = |step: &&Step<'_>| step.copies() || volume(slice) < WIDE_SLICE;
            if let Some(step) = inline.filter(passes).filter(|_| entries.len() > 1) {
                // Pieces take only slices that go forwards.
                if matches!(step.node.kind, Kind::Pieces(_)) && slice.iter().any(|dim| dim.from < 0)
                {
                    let forwards = &mut slice.iter().copied().collect::<Dims>();
                    let (from, to) = make_forwards(forwards, |dim| dim.from);
                    entries.iter_mut().for_each(|entry| entry.0 += from);
                    return self.gather(arena, source, entries, forwards, out.wrapping_offset(to));
                }
                match self.pass_down(arena.lend(), step, entries, slice, out) {
                    Ok(true) => return,
                    // Single elements cross no rows.
                    Ok(false) if step.copies() && (2..=VECTOR).contains(&volume(slice)) => {
                        return self.gather_singly(arena, source, entries, slice, out);
                    }
                    Ok(false) => {}
                    Err(_) => {
                        let (first, second) = entries.split_at_mut(entries.len() / 2);
                        self.gather(arena.lend(), source, first, slice, out);
                        return self.gather(arena, source, second, slice, out);
                    }
                }
            }
            if let Some(step) = inline.filter(|_| volume(slice) <= VECTOR)
                && let (Work::Kind, Kind::Generate { elements, .. }) = (step.work, step.node.kind)
            {
                if elements.0.is_single() {
                    self.report.add(Path::Evaluated);
                }
                let mut done = 0;
                return for_each_step(slice, |from, to| {
                    let further = from - core::mem::replace(&mut done, from);
                    entries.iter_mut().for_each(|entry| entry.0 += further);
                    elements.0.fill_listed(step.shape, entries, out.wrapping_offset(to));
                });
            }
            for &(start, target) in &*entries {
                self.fill(
                    arena.lend(),
                    source,
                    Request { start, dims: slice },
                    Out::cached(out.offset(target)),
                );
            }
        }
    }

    /// [`gather`](Self::gather), for one element of each slice at a time.
    ///
    /// # Safety
    ///
    /// That of `gather`.
    #[inline(never)]
    unsafe fn gather_singly(
        &mut self,
        mut arena: Arena<'_>,
        source: Source<'_>,
        entries: &[Entry],
        slice: &[Dim],
        out: *mut u8,
    ) {
        let list = &mut [(0, 0); 32];
        for entries in entries.chunks(list.len()) {
            for_each_step(slice, |from, to| {
                let list = &mut list[..entries.len()];
                list.iter_mut().zip(entries).for_each(|(own, it)| *own = (it.0 + from, it.1));
                // SAFETY: elements of the caller's slices.
                unsafe { self.gather(arena.lend(), source, list, &[], out.wrapping_offset(to)) };
            });
        }
    }

    /// [`gather`](Self::gather) from the operands of `step`. It writes nothing and gives `false` if
    /// the step cannot do that, or an error if there is no room.
    ///
    /// # Safety
    ///
    /// That of `gather`.
    unsafe fn pass_down(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        entries: &mut [Entry],
        slice: &[Dim],
        out: *mut u8,
    ) -> Fits<bool> {
        let (shape, cuboid, dims) = (step.shape, &mut Cuboid::default(), &mut Dims::new());
        if !cuboid.fit(shape, Request { start: entries[0].0, dims: slice }) {
            return Ok(false);
        }
        // Every slice must go along the same axes. In a piece it must also have the same indices there.
        let is_piece = matches!((step.work, step.node.kind), (Work::Kind, Kind::Pieces(_)));
        for axis in (0..shape.len())
            .filter(|&axis| cuboid.loops.iter().any(|each| each.axis == axis && each.step != 0))
        {
            let ((low, high), own, pitch) =
                (cuboid.range(axis), cuboid.index[axis] as isize, pitch(shape, axis));
            let extent = shape[axis] as isize;
            let (first, end) =
                if is_piece { (own, own + 1) } else { (own - low, extent - (high - own)) };
            let allowed = first * pitch..end * pitch;
            if !entries.iter().all(|entry| allowed.contains(&(entry.0 % (extent * pitch)))) {
                return Ok(false);
            }
        }
        let Some(edge) = step.edges.first() else { return Ok(false) };
        // SAFETY: each operand gets the requests that the caller's make of it.
        unsafe {
            match (step.work, step.node.kind) {
                (Work::Copy | Work::Level, _) => {
                    cuboid.through(edge.strides, dims);
                    follow(entries, shape, edge);
                }
                (Work::Formula(_), _) => {
                    return self.gather_formula(arena, step, entries, cuboid, out).map(|()| true);
                }
                (Work::Kind, Kind::Pieces(pieces)) => {
                    return self.gather_pieces(arena.lend(), step, (pieces, slice), entries, out);
                }
                (Work::Kind, Kind::Take { axis, list, .. }) => {
                    let from = step.node.operands[0].shape;
                    if cuboid.loops.iter().any(|each| axis.is_none_or(|axis| axis == each.axis)) {
                        return Ok(false);
                    }
                    let pitches: AxisVec<isize> =
                        (0..shape.len()).map(|axis| pitch(from, axis)).collect();
                    cuboid.through(&pitches, dims);
                    let along = axis.map(|axis| (pitches[axis] as usize, shape[axis]));
                    look_up(
                        entries,
                        (list.0, from[axis.unwrap_or(shape.len())]),
                        along,
                        edge.offset,
                    );
                }
                _ => return Ok(false),
            }
            self.gather(arena, edge.source, entries, dims, out);
        }
        Ok(true)
    }

    /// # Safety
    ///
    /// That of [`gather`](Self::gather), and `cuboid` must have the loops of every slice.
    unsafe fn gather_formula<'a>(
        &mut self,
        mut arena: Arena<'a>,
        step: &Step<'a>,
        entries: &mut [Entry],
        cuboid: &Cuboid,
        out: *mut u8,
    ) -> Fits<()> {
        let Work::Formula(calls) = step.work else { unreachable!("it is a formula") };
        let (count, format, dims) = (
            cuboid.loops.iter().map(|each| each.extent).product::<usize>(),
            step.node.format(),
            &mut Dims::new(),
        );
        let each = step.edges.iter().map(|edge| edge.source.format().size).sum::<usize>()
            + format.size
            + calls.buffers * calls.size;
        let bytes = entries.len() * (count * each + size_of::<Entry>());
        if bytes + step.needs.get().floor > arena.left()
            || count * entries.len() * each > self.tuning.tile_bytes.max(1 << 10)
        {
            return Err(Stop::Full);
        }
        let (mut bound, list) = (
            Bound::new(calls, entries.len() * count, &mut arena)?,
            arena.collect(entries.iter().copied())?,
        );
        // SAFETY: each buffer has room for all the slices, one after another.
        unsafe {
            for (k, edge) in step.edges.iter().enumerate() {
                let (input, strides) = (edge.source.format(), edge.strides);
                dims.clear();
                cuboid.through(strides, dims);
                let bytes = pack(dims.iter_mut(), input, DENSE);
                for ((own, entry), i) in list.iter_mut().zip(&*entries).zip(0..) {
                    *own = (entry.0, i * bytes as isize);
                }
                follow(list, step.shape, edge);
                let buffer = arena.buffer(entries.len() * bytes, input.align);
                self.gather(arena.lend(), edge.source, list, dims, buffer);
                let mentions = bound
                    .lanes
                    .iter_mut()
                    .zip(calls.arguments)
                    .filter(|(_, it)| matches!(it, Argument::Edge(edge) if *edge == k));
                mentions.for_each(|(lane, _)| lane.row = buffer);
            }
            let (result, mut bytes) = (
                arena.buffer(entries.len() * count * format.size, format.align),
                format.size as isize,
            );
            bound.run(self.tuning.isa, (result, 0), (1, entries.len() * count), None);
            dims.clear();
            for each in &cuboid.loops {
                dims.push(Dim { extent: each.extent, from: bytes, to: each.to });
                bytes *= each.extent as isize;
            }
            entries.iter_mut().zip(0..).for_each(|(entry, i)| entry.0 = i * bytes);
            self.copy_listed(result, entries, (dims, format), Out::cached(out));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// That of [`gather`](Self::gather). The entries must differ only on axes that `slice` does not go along.
    unsafe fn gather_pieces(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (pieces, slice): (Pieces<'_>, &[Dim]),
        entries: &[Entry],
        out: *mut u8,
    ) -> Fits<bool> {
        let (shape, spans) = (step.shape, &mut AxisVec::new());
        enclose(shape, Request { start: entries[0].0, dims: slice }, spans);
        if slice.iter().any(|dim| dim.from <= 0)
            || spans.iter().filter(|span| span.len > 1).count() != slice.len()
        {
            return Ok(false);
        }
        if entries.len() * 2 * size_of::<Entry>() + step.needs.get().floor > arena.left() {
            return Err(Stop::Full);
        }
        // On the other axes the cuts are made inside the operand, so that no constant ends them early.
        if let Pieces::Pad { before, .. } = pieces {
            spans
                .iter_mut()
                .zip(before)
                .filter(|(span, _)| span.len == 1)
                .for_each(|(span, &first)| span.start = first);
        }
        let (found, list) = (
            arena.collect(entries.iter().map(|_| (0, 0)))?,
            arena.collect(entries.iter().copied())?,
        );
        let (own, dims, cuboid) = (&mut Dims::new(), &mut Dims::new(), &mut Cuboid::default());
        let first = flatten(shape, spans, own);
        pieces.for_each(spans, &mut |part, target| {
            own.clear();
            let shift = flatten(shape, part, own) - first;
            let positions = entries.iter().map(|entry| (0, (entry.0 + shift) as usize));
            found.iter_mut().zip(positions).for_each(|(found, place)| *found = place);
            pieces.locate_each(shape, found);
            // Each round takes the entries of one operand.
            let mut left = 0;
            while let Some(k) = (left..found.len()).find(|&k| found[k].0 != usize::MAX) {
                let (operand, mut taken) = (found[k].0, 0);
                let edge = &step.edges[operand];
                assert!(cuboid.fit(shape, Request { start: entries[k].0 + shift, dims: own }));
                pieces.locate(shape, cuboid, dims).expect("the part lies in one piece");
                for ((its, position), entry) in found[k..].iter_mut().zip(&entries[k..]) {
                    list[taken] = (edge.offset + *position as isize, entry.1);
                    taken += usize::from(*its == operand);
                    *its = select_unpredictable(*its == operand, usize::MAX, *its);
                }
                left = k + 1;
                // SAFETY: the part of each of these slices lies in the operand.
                unsafe {
                    self.gather(
                        arena.lend(),
                        edge.source,
                        &mut list[..taken],
                        dims,
                        out.offset(target),
                    )
                };
            }
        });
        Ok(true)
    }
}
