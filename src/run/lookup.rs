//! Runs lookups: it turns their indices into lists of positions to [`gather`](super::gather).

use super::worker::{Out, Retry, Worker, lengthen_rows, shared_run, sort_by_target};
use crate::{
    arena::{Arena, reserved},
    layout::{AxisVec, Dim, Dims, MAX_RANK, OrderBy, Span, for_each_step, volume},
    loops::IndexList,
    node::{
        entries::Entry,
        parts::{Grain, for_each_part},
        request::{Request, flatten, pitch, row_axis},
    },
    plan::{
        Edge, Step,
        limits::{DENSE_LIST, ENTRIES, SHORT_RUN, WIDE_SLICE},
    },
    simd::{LANE, LINE},
};

/// The indices of a box of a `take`.
struct Lookup<'l, 'g> {
    step: &'l Step<'g>,
    list: &'l dyn IndexList,
    along: Span,
    /// The operand's axis.
    whole: Dim,
}

/// Room for the entries of one round.
fn entries<'a>(arena: &mut Arena<'a>, step: &Step<'_>, count: usize) -> &'a mut [Entry] {
    let spare = arena.left().saturating_sub(step.needs.get().floor) / (4 * size_of::<Entry>());
    reserved(arena.collect((0..count.min(ENTRIES).min(spare).max(1)).map(|_| (0, 0))))
}

impl Worker<'_> {
    /// If it gives an axis it has written nothing: short slices lie backwards along that, and are better looked up
    /// as they lie and then reversed together.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn take(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (axis, list): (usize, &dyn IndexList),
        spans: &[Span],
        out: Out,
    ) -> Result<Option<usize>, Retry> {
        let (&Edge { source, offset, .. }, shape) = (&step.edges[0], step.node.operands[0].shape);
        let (others, slice, located) = (&mut AxisVec::new(), &mut Dims::new(), &mut Dims::new());
        others.extend(spans.iter().copied());
        others[axis] = Span { start: 0, len: 1, ..spans[axis] };
        let mut start = offset + flatten(shape, others, slice);
        let (skipped, first) = sort_by_target(slice);
        start += skipped;

        let whole = Dim { extent: shape[axis], from: pitch(shape, axis), to: 0 };
        let (lookup, out) = (&Lookup { step, list, along: spans[axis], whole }, out.offset(first));
        located.extend(slice.iter().copied());
        let memory =
            located.try_push(whole).ok().and_then(|()| self.locate(source, start, located).ok());
        let memory = memory.zip(located.pop().map(|dim| dim.from));
        if out.streams
            && (memory.is_none() || shared_run(located, source.format().size).1 < SHORT_RUN)
        {
            return Err(Retry::InBuffer);
        }
        let size = source.format().size as isize;
        let is_mirrored = |row: &usize| {
            let is_short =
                volume(located) < WIDE_SLICE && volume(located) * spans[axis].len >= 2 * WIDE_SLICE;
            *row != axis && memory.is_some() && is_short && size > 0 && located[0].from == -size
        };
        // SAFETY: the caller's box.
        unsafe {
            if let Some(row) = row_axis(spans).filter(is_mirrored) {
                return Ok(Some(row));
            } else if memory.is_some() {
                self.slices(arena, lookup, Request { start, dims: located }, memory, out);
            } else if !self.by_rows(arena.lend(), lookup, Request { start, dims: slice }, out) {
                self.slices(arena, lookup, Request { start, dims: slice }, None, out);
            }
        }
        Ok(None)
    }

    /// Looks up short slices in a few whole rows of the operand at a time, which is faster than passing their list
    /// down. It says whether it has: the rows must each be in memory, or be worth computing whole.
    ///
    /// # Safety
    ///
    /// That of [`slices`](Self::slices), with no memory.
    #[inline(never)]
    unsafe fn by_rows(
        &mut self,
        mut arena: Arena<'_>,
        lookup @ &Lookup { step, along, whole, .. }: &Lookup<'_, '_>,
        Request { start, dims }: Request<'_>,
        out: Out,
    ) -> bool {
        let (source, row, outer) = (step.edges[0].source, &mut Dims::new(), &mut Dims::new());
        for &dim in dims {
            if dim.from.abs() < whole.from { row.push(dim) } else { outer.push(dim) }
        }
        let (each, inner) = (volume(row), row.len());
        if dims.len() == MAX_RANK || each * source.format().size >= LINE {
            return false;
        }
        row.push(whole);
        let room = self.room(&arena, step, source, 0) / 2 / volume(row);
        let is_dense = !step.fallible && along.len >= whole.extent / DENSE_LIST && room > 0;
        let are_in_memory =
            along.len * each >= LINE && self.locate(source, start, &mut row.clone()).is_ok();
        let is_single = !is_dense || (are_in_memory && along.len * each >= WIDE_SLICE);
        if !(is_dense || are_in_memory) {
            return false;
        }
        let rows = Request { start, dims: outer };
        let most = (if is_single { 1 } else { room }, Grain::ANY);
        for_each_part(rows, most, &mut |Request { start, dims }, target| {
            let (mut arena, all) = (arena.lend(), &mut row.clone());
            all.extend(dims.iter().copied().filter(|dim| dim.extent > 1));
            let slice = &mut all.clone();
            // SAFETY: some rows of the operand, for which there is room if it is dense.
            unsafe {
                let first = match is_dense {
                    true => Some(self.read(&mut arena, source, start, all)),
                    false => self.locate(source, start, all).ok(),
                };
                let dims = if first.is_some() { all } else { slice };
                let memory = first.zip(Some(dims.remove(inner).from));
                dims.order_by(|dim| dim.to);
                self.slices(arena, lookup, Request { start, dims }, memory, out.offset(target));
            }
        });
        true
    }

    /// Writes a `slice` for each index. If they are in `memory`, that is where the first of the axis is, and the bytes
    /// to the next. The dims then count bytes.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The dims must be in the order of their targets.
    unsafe fn slices(
        &mut self,
        mut arena: Arena<'_>,
        &Lookup { step, list, along, whole }: &Lookup<'_, '_>,
        slice: Request<'_>,
        memory: Option<(*const u8, isize)>,
        out: Out,
    ) {
        let source = step.edges[0].source;
        let (count, bytes) = shared_run(slice.dims, source.format().size);
        // Offsets that would each be used once take longer to list than short runs do to copy.
        if let Some((first, from)) = memory
            && (count == slice.dims.len() && bytes <= LANE && along.step == 1 && !out.streams)
        {
            // SAFETY: the axis lies in the operand, and each index has a target.
            unsafe { list.copy((first, out.at), Dim { from, ..whole }, along, bytes) };
            return self.ahead.advance(along.len * bytes);
        }
        let entries = entries(&mut arena, step, along.len);
        let (base, from) = memory.map_or((slice.start, whole.from), |(_, apart)| (0, apart));
        for done in (0..along.len).step_by(entries.len()) {
            let (count, out) =
                (entries.len().min(along.len - done), out.offset(done as isize * along.to));
            let entries = &mut entries[..count];
            let steps = ((base, 0), Dim { extent: count, from: 0, to: along.to });
            list.read(
                self.tuning.isa,
                (along.start + done * along.step, along.step),
                Dim { from, ..whole },
                steps,
                entries,
            );
            // SAFETY: the indices are within the axis, so each slice lies in the operand.
            unsafe {
                match memory {
                    Some((from, _)) => {
                        self.copy_listed(from, entries, (slice.dims, source.format()), out)
                    }
                    None => self.gather(arena.lend(), source, entries, slice.dims, out.at),
                }
            }
        }
    }

    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn pick(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        list: &dyn IndexList,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (&Edge { source, offset, .. }, dims) = (&step.edges[0], &mut Dims::new());
        let (columns, start) =
            (step.node.operands[0].shape[spans.len()], flatten(step.shape, spans, dims));
        let (entries, mut count, mut left) =
            (entries(&mut arena, step, volume(dims)), 0, volume(dims));
        // If all those rows are in memory, the entries count bytes from the start.
        let (format, (low, high)) = (source.format(), Request { start, dims }.range());
        let all = [Dim { extent: (high + 1 - low) as usize * columns, from: 1, to: 0 }];
        let memory =
            self.flat(source, Request { start: offset + low * columns as isize, dims: &all });
        let unit = if memory.is_some() { format.size as isize } else { 1 };
        lengthen_rows(dims);
        let (&Dim { extent, from, to }, outer) = dims.split_first().unwrap_or((&Dim::ONCE, &[]));
        for_each_step(outer, |row, target| {
            let mut done = 0;
            while done < extent {
                let (first, len) = (
                    start + row + done as isize * from,
                    (extent - done).min(entries.len() - count),
                );
                let (row, pitch) =
                    (Dim { extent: columns, from: unit, to: 0 }, columns as isize * unit);
                let start = (offset * unit + first * pitch, target + done as isize * to);
                let steps = (start, Dim { extent: len, from: from.wrapping_mul(pitch), to });
                list.read(
                    self.tuning.isa,
                    (first as usize, from as usize),
                    row,
                    steps,
                    &mut entries[count..count + len],
                );
                (done, count, left) = (done + len, count + len, left - len);
                if count == entries.len() || left == 0 {
                    let full = &mut entries[..core::mem::take(&mut count)];
                    // SAFETY: each entry is an element of its row.
                    unsafe {
                        match memory {
                            Some(from) => {
                                self.copy_listed(from, full, (&[], format), Out::cached(out))
                            }
                            None => self.gather(arena.lend(), source, full, &[], out),
                        }
                    }
                }
            }
        });
    }
}
