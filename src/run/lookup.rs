//! Runs lookups: it turns their indices into lists of positions to [`gather`](super::gather).

use super::{
    gather::Entry,
    worker::{Out, Retry, Worker, lengthen_rows, shared_run, sort_by_target},
};
use crate::{
    arena::{Arena, reserved},
    layout::{AxisVec, Dim, Dims, Span, for_each_step, volume},
    loops::IndexList,
    node::request::{flatten, pitch},
    plan::{
        Edge, Step,
        limits::{ENTRIES, SHORT_RUN},
    },
};

/// Room for the entries of one round.
fn entries<'a>(arena: &mut Arena<'a>, step: &Step<'_>, count: usize) -> &'a mut [Entry] {
    let spare = arena.left().saturating_sub(step.needs.get().floor) / (4 * size_of::<Entry>());
    reserved(arena.collect((0..count.min(ENTRIES).min(spare).max(1)).map(|_| (0, 0))))
}

impl Worker<'_> {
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
    ) -> Result<(), Retry> {
        let (&Edge { source, offset, .. }, shape, along) =
            (&step.edges[0], step.node.operands[0].shape, spans[axis]);
        let (others, slice, located) = (&mut AxisVec::new(), &mut Dims::new(), &mut Dims::new());
        others.extend(spans.iter().copied());
        others[axis] = Span { start: 0, len: 1, ..along };
        let mut start = offset + flatten(shape, others, slice);
        let (skipped, first) = sort_by_target(slice);
        start += skipped;

        located.extend(slice.iter().copied());
        let size = source.format().size;
        let whole = Dim { extent: shape[axis], from: pitch(shape, axis), to: 0 };
        let memory =
            located.try_push(whole).ok().and_then(|()| self.locate(source, start, located).ok());
        let apart = located.pop().map_or(0, |dim| dim.from);
        if out.streams && (memory.is_none() || shared_run(located, size).1 < SHORT_RUN) {
            return Err(Retry::InBuffer);
        }
        let entries = entries(&mut arena, step, along.len);
        for done in (0..along.len).step_by(entries.len()) {
            let (count, out) =
                (entries.len().min(along.len - done), out.offset(first + done as isize * along.to));
            let entries = &mut entries[..count];
            let (base, from) = if memory.is_some() { (0, apart) } else { (start, whole.from) };
            let steps = ((base, 0), Dim { extent: count, from: 0, to: along.to });
            list.read(
                (along.start + done * along.step, along.step),
                Dim { from, ..whole },
                steps,
                entries,
            );
            // SAFETY: the indices are within the axis, so each slice lies in the operand.
            unsafe {
                match memory {
                    Some(from) => self.copy_listed(from, entries, (located, source.format()), out),
                    None => self.gather(arena.lend(), source, entries, slice, out.at),
                }
            }
        }
        Ok(())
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
        lengthen_rows(dims);
        let (&Dim { extent, from, to }, outer) = dims.split_first().unwrap_or((&Dim::ONCE, &[]));
        for_each_step(outer, |row, target| {
            let mut done = 0;
            while done < extent {
                let (first, len) = (
                    start + row + done as isize * from,
                    (extent - done).min(entries.len() - count),
                );
                let (row, pitch) = (Dim { extent: columns, from: 1, to: 0 }, columns as isize);
                let start = (offset + first * pitch, target + done as isize * to);
                let steps = (start, Dim { extent: len, from: from.wrapping_mul(pitch), to });
                list.read(
                    (first as usize, from as usize),
                    row,
                    steps,
                    &mut entries[count..count + len],
                );
                (done, count, left) = (done + len, count + len, left - len);
                if count == entries.len() || left == 0 {
                    let full = &mut entries[..core::mem::take(&mut count)];
                    // SAFETY: each entry is an element of its row.
                    unsafe { self.gather(arena.lend(), source, full, &[], out) };
                }
            }
        });
    }
}
