//! Runs `overlap_add`: the elements of many windows are merged into partial results, one *landing* at a time.

use super::worker::{DENSE, Retry, Worker, lengthen_rows, pack};
use crate::{
    arena::Arena,
    layout::{AxisVec, Dim, Dims, OrderBy, Remap, Span, Walk, volume},
    loops::Merger,
    node::{request::flatten, window::for_each_landing},
    plan::{Edge, Step, limits::VECTOR},
};

/// The axis along which windows that start several apart would land with gaps, in runs shorter than a vector.
/// Each of its *phases* is then a box of its own.
fn phased_axis(spans: &[Span], walks: &[Walk]) -> Option<usize> {
    let strided = (0..spans.len()).filter(|&axis| spans[axis].len > 1 && walks[axis].step > 1);
    let axis = strided.min_by_key(|&axis| spans[axis].to.unsigned_abs())?;
    let Span { len, step, to, .. } = spans[axis];
    let inner = spans.iter().filter(|it| it.to.unsigned_abs() < to.unsigned_abs());
    let (run, each) = (inner.map(|it| it.len).product::<usize>(), len / walks[axis].step as usize);
    // A window that is longer than a phase is added along itself.
    let mut within = walks[spans.len()..].iter().filter(|it| it.axes.contains(axis));
    (step == 1 && run < VECTOR && run * each >= VECTOR / 2 && within.all(|it| it.extent <= each))
        .then_some(axis)
}

impl Worker<'_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn overlap(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (windows, fold): (&Remap, &dyn Merger),
        spans: &[Span],
        out: *mut u8,
    ) -> Result<(), Retry> {
        let row = phased_axis(spans, &windows.walks);
        let phases = row.map_or(1, |row| windows.walks[row].step as usize);
        let room = self.room(&arena, step, step.edges[0].source, fold.partial().size);
        let part = &mut spans.iter().copied().collect::<AxisVec<Span>>();
        for phase in 0..phases {
            let skipped = row.map_or(0, |row| {
                let Span { start, len, to, .. } = spans[row];
                let len = (len - phase).div_ceil(phases);
                part[row] =
                    Span { start: start + phase, len, step: phases, to: to * phases as isize };
                to * phase as isize
            });
            // The first phase is the longest.
            let count = part.iter().map(|span| span.len).product::<usize>();
            if count > room {
                let all = spans.iter().map(|span| span.len).product::<usize>();
                return Err(Retry::InParts((room * phases).min(all / 2).max(room)));
            }
            // SAFETY: a part of the caller's box, which there is room for.
            unsafe {
                self.land(arena.lend(), step, (windows, fold), part, out.wrapping_offset(skipped))
            };
        }
        Ok(())
    }

    /// # Safety
    ///
    /// See [`worker`](super::worker). The arena must have room for a term and a partial result for each element of the box.
    unsafe fn land(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (windows, fold): (&Remap, &dyn Merger),
        spans: &[Span],
        out: *mut u8,
    ) {
        let (&Edge { source, offset, .. }, shape) = (&step.edges[0], step.node.operands[0].shape);
        let (term, partial, isa) = (source.format(), fold.partial(), self.tuning.isa);
        let count = spans.iter().map(|span| span.len).product::<usize>();
        // The partial results have their axes in the order of the target's.
        let (mut block, results) =
            (spans.iter().copied().collect::<AxisVec<Span>>(), &mut Dims::new());
        let mut order: AxisVec<usize> =
            (0..spans.len()).filter(|&axis| spans[axis].len > 1).collect();
        order.order_by(|&axis| spans[axis].to.unsigned_abs());
        for axis in order {
            block[axis].to = volume(results) as isize;
            results.push(Dim { extent: spans[axis].len, from: block[axis].to, to: spans[axis].to });
        }
        lengthen_rows(results);
        let [partials, terms] = [partial, term].map(|it| arena.buffer(count * it.size, it.align));
        // SAFETY: each landing has terms with distinct places in the block, so they fit the buffer.
        unsafe {
            fold.clear(partials, count);
            for_each_landing(&block, windows, &mut |boxed, target| {
                let (places, packed) = (&mut Dims::new(), &mut Dims::new());
                let start = offset + flatten(shape, boxed, places);
                places.order_by(|dim| dim.to.unsigned_abs());
                packed.extend(places.iter().copied());
                let size = term.size.max(1) as isize;
                let first = match self.locate(source, start, packed) {
                    Ok(first)
                        if packed
                            .first()
                            .is_none_or(|row| row.from == size && row.extent >= VECTOR) =>
                    {
                        first
                    }
                    located => {
                        pack(packed.iter_mut(), term, DENSE);
                        self.fill_found(arena.lend(), located, (packed, term), terms);
                        packed.iter_mut().for_each(|dim| dim.from = dim.to);
                        terms
                    }
                };
                places
                    .iter_mut()
                    .zip(&*packed)
                    .for_each(|(dim, packed)| dim.from = packed.from / size);
                lengthen_rows(places);
                fold.merge(isa, (first, partials.offset(target * partial.size as isize)), places);
            });
            fold.finish(isa, (partials, out), results);
        }
    }
}
