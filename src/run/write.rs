//! Writes a box to its target: straight there, or through a buffer that has the rows to stream.

use super::worker::{Out, Worker, lengthen_rows, pack, shared_run, sort_by_target};
use crate::{
    arena::Arena,
    element::Format,
    layout::Dims,
    node::{
        parts::{Grain, for_each_part},
        request::Request,
    },
    plan::{Source, Step, limits::LONG_ROW},
    simd::LINE,
};

impl Worker<'_> {
    /// Streams `request` from a buffer.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn in_buffer(
        &mut self,
        arena: Arena<'_>,
        step: &Step<'_>,
        request: Request<'_>,
        out: Out,
    ) {
        let (source, needs) = (Source::Step(step), step.needs.get());
        let spare = arena.left().saturating_sub(needs.floor + 2 * LINE);
        let most = spare / (2 * source.format().size + needs.each) * 3 / 2;
        // SAFETY: `buffered` gives parts of the request, and a buffer for each.
        unsafe {
            self.buffered(
                arena,
                (request, most, needs.grain),
                source.format(),
                out,
                &mut |worker, arena, part, buffer| {
                    worker.fill(arena, source, part, Out::cached(buffer));
                },
            );
        }
    }

    /// Has `fill` write parts of `request`, of at most `most` elements, to a buffer that has the
    /// target's rows, and streams those.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). `fill` must write all of each part.
    #[inline(never)]
    unsafe fn buffered(
        &mut self,
        mut arena: Arena<'_>,
        (request, most, grain): (Request<'_>, usize, Grain),
        format: Format,
        out: Out,
        fill: &mut dyn FnMut(&mut Self, Arena<'_>, Request<'_>, *mut u8),
    ) {
        let dims = &mut Dims::new();
        dims.extend(request.dims.iter().copied());
        let (skipped, first) = sort_by_target(dims);
        let most = most.min(2 * self.tuning.tile_bytes / format.size);
        for_each_part(
            Request { start: request.start + skipped, dims },
            (most, grain),
            &mut |part, target| {
                // Each streamed row ends in a join. Whole lines need no gaps, and so make the longest rows.
                let step = part.dims.first().map_or(0, |dim| dim.from.unsigned_abs());
                let gapless =
                    (step == 1 || step == format.size) && part.dims[0].extent * format.size >= LINE;
                let (mut row, mut bytes, packed) = (0, format.size, &mut Dims::new());
                while part.dims.get(row).is_some_and(|dim| dim.to == bytes as isize)
                    && (gapless || bytes < LONG_ROW)
                {
                    (row, bytes) = (row + 1, bytes * part.dims[row].extent);
                }
                packed.extend(part.dims.iter().copied());
                let mut arena = arena.lend();
                let buffer = arena.buffer(pack(packed.iter_mut(), format, row), format.align);
                fill(self, arena, Request { dims: packed, ..part }, buffer);
                packed
                    .iter_mut()
                    .zip(part.dims)
                    .for_each(|(dim, own)| (dim.from, dim.to) = (dim.to, own.to));
                // SAFETY: the buffer holds the part.
                unsafe {
                    self.stream(buffer, packed, format.size, out.at.wrapping_offset(first + target))
                };
            },
        );
    }

    /// Copies a box of memory, whose strides are in bytes.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The source must hold elements of `format`.
    #[inline(never)]
    pub unsafe fn write(
        &mut self,
        arena: Arena<'_>,
        from: *const u8,
        dims: &mut Dims,
        format: Format,
        out: Out,
    ) {
        // SAFETY: the caller's box, or parts of it with a buffer for each.
        unsafe {
            if !out.streams {
                return self.copy_once(arena, (from, out.at), dims, format);
            }
            let (skipped, first) = sort_by_target(dims);
            let (from, out) = (from.wrapping_offset(skipped), out.offset(first));
            let (count, bytes) = shared_run(dims, format.size);
            if bytes >= self.tuning.direct_copy || count == dims.len() {
                return self.stream(from, dims, format.size, out.at);
            }
            lengthen_rows(dims);
            let most = arena.left().saturating_sub(2 * LINE + format.align) / format.size * 4 / 5;
            self.buffered(
                arena,
                (Request { start: 0, dims }, most, Grain::ANY),
                format,
                out,
                &mut |worker, arena, part, buffer| {
                    worker.copy_once(
                        arena,
                        (from.wrapping_offset(part.start), buffer),
                        part.dims,
                        format,
                    );
                },
            );
        }
    }
}
