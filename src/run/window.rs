//! Runs a pool: a fold over each sliding window.

use arrayvec::ArrayVec;

use super::{
    stretch::Stretch,
    worker::{DENSE, Out, Retry, Worker, lengthen_rows, pack, sort_by_target},
};
use crate::{
    arena::Arena,
    layout::{AxisVec, Dim, Dims, OrderBy, Span, Walk, volume},
    loops::{Pooler, STRIP, widest_step},
    node::{
        request::{Request, pitch, row_axis},
        window::{CHAIN, halo},
    },
    plan::{Edge, Source, Step},
};

/// Elements between boxes in a buffer, which keep those out of each other's cache sets.
const GAP: usize = 16;

/// The offsets of a window's elements in row-major order.
fn offsets(window: &[Dim], stride: impl Fn(&Dim) -> isize) -> ArrayVec<isize, CHAIN> {
    let mut offsets = ArrayVec::from_iter([0]);
    for dim in window.iter().rev() {
        let inner = offsets.len();
        for k in inner..inner * dim.extent {
            offsets.push(offsets[k - inner] + stride(dim));
        }
    }
    offsets
}

impl Worker<'_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn pool(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (walks, fold): (&[Walk], &dyn Pooler),
        spans: &[Span],
        out: *mut u8,
    ) -> Result<(), Retry> {
        let (&Edge { source, offset, .. }, shape) = (&step.edges[0], step.node.operands[0].shape);
        let (term, item, rank) = (source.format(), step.node.format(), spans.len());
        let (count, size) =
            (spans.iter().map(|span| span.len).product::<usize>(), term.size as isize);
        let terms: usize = walks[rank..].iter().map(|walk| walk.extent).product();

        // The box that holds the windows is read once, unless most of it is gaps between them.
        let (boxed, dims) = (&mut AxisVec::new(), &mut Dims::new());
        let gapless = halo(spans, walks, boxed);
        let dim = |axis: usize| Dim {
            extent: boxed[axis].len,
            from: boxed[axis].step as isize * pitch(shape, axis),
            to: 0,
        };
        let start = offset
            + (0..rank).map(|axis| boxed[axis].start as isize * pitch(shape, axis)).sum::<isize>();
        // It has the rows of the results, and is otherwise row-major.
        let (row, order) = (row_axis(spans), &mut AxisVec::new());
        order.extend((0..rank).rev());
        order.order_by(|&axis| (Some(axis) != row && boxed[axis].len > 1, rank - axis));
        dims.extend(order.iter().copied().map(dim));
        let (needed, room) = (volume(dims), 2 * self.room(&arena, step, source, 0) / 3);
        // Rows that are too short for vectors become long ones in a buffer, unless windows cut them.
        // So do those that are reversed or strided, if windows overlap.
        let located = &mut dims.clone();
        let is_cut = |axis: usize| walks[rank..].iter().any(|walk| walk.axes.contains(axis));
        let in_place = self.locate(source, start, located).is_ok()
            && (needed >= count.saturating_mul(terms)
                || located.iter().any(|dim| dim.from == size))
            && !matches!(located[..], [row, next, ..] if row.extent < STRIP
                && !is_cut(order[0])
                && (row.from, next.from) != (size, size * row.extent as isize));
        let first = if in_place {
            // SAFETY: the windows lie in the operand.
            Some(unsafe { self.read(&mut arena, source, start, dims) })
        } else if needed > count.saturating_mul(terms) || (step.fallible && !gapless) {
            None
        } else if needed > room.max(terms) {
            return Err(Retry::InParts(count / needed.div_ceil(room.max(1))));
        } else {
            // SAFETY: as above, and there is room for their box.
            Some(unsafe { self.stage(&mut arena, source, start, dims) })
        };
        // In elements, of that box if it was read and else of the operand.
        let stride = |walk: &Walk, steps: usize| {
            let (axis, steps) =
                (walk.axes.iter().next().expect("it has an axis"), walk.step * steps as isize);
            if first.is_some() {
                steps / boxed[axis].step as isize
                    * dims[order.iter().take_while(|&&it| it != axis).count()].from
                    / size
            } else {
                steps * pitch(shape, axis)
            }
        };
        let window: Dims = walks[rank..]
            .iter()
            .map(|walk| Dim { extent: walk.extent, from: stride(walk, 1), to: 0 })
            .collect();
        let long = spans.iter().zip(walks).filter(|(span, _)| span.len > 1);
        let rows = &mut long
            .map(|(span, walk)| Dim {
                extent: span.len,
                from: stride(walk, span.step),
                to: span.to,
            })
            .collect::<Dims>();
        let (skipped, target) = sort_by_target(rows);
        lengthen_rows(rows);
        let out = out.wrapping_offset(target);
        // Vectors span the elements between windows, which may be someone else's unless the box has them.
        let is_dense = dims.iter().any(|dim| dim.from == size && dim.extent > 1);
        if let (Some(first), Some(row)) = (first, rows.first())
            && (1..=if is_dense { widest_step(term.size) } else { 1 }).contains(&row.from)
            && row.to == item.size as isize
            && row.extent >= STRIP
        {
            rows[1..].order_by(|dim| dim.from.unsigned_abs());
            // SAFETY: the windows are in memory, in rows that vector loads can take.
            unsafe {
                fold.pool(
                    self.tuning.isa,
                    (first.offset(skipped * size), out),
                    &offsets(&window, |dim| dim.from),
                    rows,
                )
            };
            self.ahead.advance(count * item.size);
            return Ok(());
        }

        let room = self.room(&arena, step, Source::Step(step), 0);
        if let Some(first) = first
            && let Some(stretch) = Stretch::new(rows, dims, term.size, room)
        {
            let (ends, terms) =
                ((first.wrapping_offset(skipped * size), out), &offsets(&window, |dim| dim.from));
            // SAFETY: the windows lie in that box, and there is room for a stretch of results.
            unsafe { self.pool_stretches(arena, &stretch, (fold, terms), ends, [term, item]) };
            return Ok(());
        }

        // Otherwise each element of a window gets a box of its own, in the order of the results.
        let room = self.room(&arena, step, source, terms * term.size + item.size);
        if count > room {
            return Err(Retry::InParts(room));
        }
        let (packed, mut pitch) = (&mut rows.clone(), (count + GAP) / GAP * GAP);
        pack(packed.iter_mut(), term, DENSE);
        let (buffer, items) = (
            arena.buffer(terms * pitch * term.size, term.align),
            arena.buffer(count * item.size, item.align),
        );
        let mut window = window;
        for dim in window.iter_mut().rev() {
            dim.to = pitch as isize * size;
            packed.extend((dim.extent > 1).then_some(*dim));
            pitch *= dim.extent;
        }
        // SAFETY: the buffers have room for the boxes and for the results.
        unsafe {
            match first {
                Some(first) => {
                    packed.iter_mut().for_each(|dim| dim.from *= size);
                    self.copy(first.offset(skipped * size), buffer, packed, term);
                }
                None => self.fill(
                    arena,
                    source,
                    Request { start: start + skipped, dims: packed },
                    Out::cached(buffer),
                ),
            }
            let all = [Dim { extent: count, from: 1, to: item.size as isize }];
            fold.pool(
                self.tuning.isa,
                (buffer, items),
                &offsets(&window, |dim| dim.to / size),
                &all,
            );
            rows.iter_mut().fold(item.size, |bytes, dim| {
                dim.from = bytes as isize;
                bytes * dim.extent
            });
            self.copy(items, out, rows, item);
        }
        Ok(())
    }
}
