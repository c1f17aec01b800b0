//! Reads at a list of positions. The list passes down through moves, pieces, lookups and formulas,
//! so that only memory is read a slice at a time.

use super::{
    calls::Bound,
    worker::{DENSE, Out, Worker, pack},
};
use crate::{
    arena::{Arena, Fits, Stop},
    graph::Kind,
    layout::{AxisVec, Dim, Dims, Divisor, for_each_step, make_forwards, volume},
    loops::IndexList,
    node::{
        entries::{Entry, follow, is_within, partition, stay_within},
        pieces::Pieces,
        request::{Cuboid, Request, enclose, pitch, split_rounds},
    },
    plan::{
        Argument, Edge, Source, Step, Work,
        limits::{VECTOR, WIDE_SLICE},
    },
    tuning::Path,
};

/// Turns positions in a lookup of `shape` into those in its operand, from `start`. That has `extent` on the `axis` that the
/// `list` goes along. With no axis, the list has an index for each position.
#[inline(never)]
fn look_up(
    entries: &mut [Entry],
    (shape, axis): (&[usize], Option<usize>),
    (list, extent): (&dyn IndexList, usize),
    start: isize,
) {
    let (pitch, len) = axis.map_or((1, 1), |axis| (pitch(shape, axis), shape[axis] as isize));
    let [pitches, slabs] = [pitch, pitch * len].map(|it| Divisor::new(it as usize));
    let (numbers, slab) = (&mut [0; 64], extent as isize * pitch);
    // Where positions number the indices, each needs no division.
    let is_numbered = axis.is_none() || shape.iter().product::<usize>() == len as usize;
    let row = if axis.is_none() { slab } else { 0 };
    for entries in entries.chunks_mut(numbers.len()) {
        for ((position, _), number) in entries.iter_mut().zip(&mut *numbers) {
            (*number, *position) = if is_numbered {
                (*position as usize, start + *position * row)
            } else {
                let (step, outer) = (pitches.quotient(*position), slabs.quotient(*position));
                ((step - outer * len) as usize, start + outer * slab + (*position - step * pitch))
            };
        }
        // With nothing between them, many reads of a long list are on their way at once.
        list.add_offsets(numbers, Dim { extent, from: pitch, to: 0 }, entries);
    }
}

/// A copy of `entries`, if that leaves `step` its floor.
fn spare_list<'a>(
    arena: &mut Arena<'a>,
    step: &Step<'_>,
    entries: &[Entry],
) -> Fits<&'a mut [Entry]> {
    match size_of_val(entries) + step.needs.get().floor <= arena.left() {
        true => arena.copy_mut(entries),
        false => Err(Stop::Full),
    }
}

impl Worker<'_> {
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
        let (inline, located) = (source.inline(), &mut Dims::new());
        // SAFETY: the caller's requests, or some of them.
        unsafe {
            if inline.is_none()
                && let Some(from) = self.locate_each(source, entries, slice, located)
            {
                return self.copy_listed(
                    from,
                    entries,
                    (located, source.format()),
                    Out::cached(out),
                );
            }
            // A slice may go along several axes of a step that is reshaped.
            if let Some(step) = source.step() {
                located.clear();
                split_rounds(step.shape, slice, located);
                let first = Request { start: entries[0].0, dims: located };
                if located.len() > slice.len() && first.fits(step.shape) {
                    return self.gather(arena, source, entries, located, out);
                }
            }
            let passes = |step: &&Step<'_>| {
                let has_rows = slice.first().is_some_and(|row| row.extent >= WIDE_SLICE);
                let is_pieced = has_rows && matches!(step.node.kind, Kind::Pieces(_));
                step.copies() || is_pieced || volume(slice) < WIDE_SLICE
            };
            if let Some(step) = inline.filter(passes).filter(|_| entries.len() > 1) {
                // Pieces take only slices that go forwards.
                if matches!(step.node.kind, Kind::Pieces(_)) && slice.iter().any(|dim| dim.from < 0)
                {
                    let forwards = &mut slice.iter().copied().collect::<Dims>();
                    let (from, to) = make_forwards(forwards, |dim| dim.from);
                    entries.iter_mut().for_each(|entry| entry.0 += from);
                    return self.gather(arena, source, entries, forwards, out.wrapping_offset(to));
                }
                let mut done = self.pass_down(arena.lend(), step, entries, slice, out);
                if let Ok(false) = done {
                    done = self.gather_singly(arena.lend(), step, entries, slice, out);
                }
                match done {
                    Ok(true) => return,
                    Ok(false) => {}
                    Err(_) => {
                        let (first, second) = entries.split_at_mut(entries.len() / 2);
                        self.gather(arena.lend(), source, first, slice, out);
                        return self.gather(arena, source, second, slice, out);
                    }
                }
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

    /// [`gather`](Self::gather), for one element of each slice at a time, if slices are short and the step takes such
    /// lists. Single elements cross no rows.
    ///
    /// # Safety
    ///
    /// That of `gather`.
    #[inline(never)]
    unsafe fn gather_singly(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        entries: &[Entry],
        slice: &[Dim],
        out: *mut u8,
    ) -> Fits<bool> {
        let takes_lists = step.copies()
            || matches!(
                step.node.kind,
                Kind::Apply { .. } | Kind::Pieces(_) | Kind::Take { .. } | Kind::Generate { .. }
            );
        if !(takes_lists && (2..=VECTOR).contains(&volume(slice))) {
            return Ok(false);
        }
        let list = spare_list(&mut arena, step, entries)?;
        for_each_step(slice, |from, to| {
            list.iter_mut().zip(entries).for_each(|(own, it)| *own = (it.0 + from, it.1));
            // SAFETY: elements of the caller's slices.
            unsafe {
                self.gather(arena.lend(), Source::Step(step), list, &[], out.wrapping_offset(to))
            };
        });
        Ok(true)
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
        let bounds = |axis: usize| match cuboid.range(axis) {
            (low, high) if is_piece && low < high => (low as usize, high as usize + 1),
            _ => (0, shape[axis]),
        };
        if !stay_within(entries, (shape, cuboid), &bounds) {
            return Ok(false);
        }
        if let (Work::Kind, Kind::Generate { elements, .. }, 1) =
            (step.work, step.node.kind, volume(slice))
        {
            if elements.0.is_single() {
                self.report.add(Path::Evaluated);
            }
            // SAFETY: the caller's elements.
            unsafe { elements.0.fill_listed(shape, entries, out) };
            return Ok(true);
        }
        // SAFETY: each operand gets the requests that the caller's make of it.
        unsafe {
            match (step.work, step.node.kind) {
                (Work::Copy | Work::Level, _) => {
                    let Edge { offset, strides, .. } = step.edges[0];
                    cuboid.through(strides, dims);
                    follow(entries, shape, (offset, strides));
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
                    let extent = from[axis.unwrap_or(shape.len())];
                    look_up(entries, (shape, axis), (list.0, extent), step.edges[0].offset);
                }
                _ => return Ok(false),
            }
            self.gather(arena, step.edges[0].source, entries, dims, out);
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
        let (mut bound, list) =
            (Bound::new(calls, entries.len() * count, &mut arena)?, arena.copy_mut(entries)?);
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
                follow(list, step.shape, (edge.offset, strides));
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
        mut entries: &mut [Entry],
        out: *mut u8,
    ) -> Fits<bool> {
        let (shape, spans) = (step.shape, &mut AxisVec::new());
        enclose(shape, Request { start: entries[0].0, dims: slice }, spans);
        if slice.iter().any(|dim| dim.from <= 0)
            || spans.iter().filter(|span| span.len > 1).count() != slice.len()
        {
            return Ok(false);
        }
        let spare = spare_list(&mut arena, step, entries)?;
        let (strides, dims, cuboid) =
            (&mut AxisVec::new(), &mut Dims::new(), &mut Cuboid::default());
        // Each round takes the entries whose slices cross the same pieces as the first's.
        while let Some(&(start, _)) = entries.first() {
            enclose(shape, Request { start, dims: slice }, spans);
            let mut count = entries.len();
            for (axis, span) in spans.iter().enumerate().filter(|(_, span)| span.len == 1) {
                let indices = pieces.around(shape, axis, span.start);
                if indices.len() < shape[axis] {
                    count = partition(&mut entries[..count], is_within(shape, axis, indices));
                }
            }
            let (round, rest) = entries.split_at_mut(count);
            pieces.for_each(spans, &mut |part, target| {
                cuboid.set(part);
                let (operand, first) = pieces.piece(shape, &cuboid.index, strides);
                let Edge { source, offset, .. } = step.edges[operand];
                let own: isize =
                    spans.iter().zip(&*strides).map(|(it, by)| it.start as isize * by).sum();
                dims.clear();
                cuboid.through(strides, dims);
                let list = &mut spare[..count];
                list.copy_from_slice(round);
                follow(list, shape, (offset + first - own, strides));
                // SAFETY: this part of each of those slices lies in the operand.
                unsafe { self.gather(arena.lend(), source, list, dims, out.offset(target)) };
            });
            entries = rest;
        }
        Ok(true)
    }
}
