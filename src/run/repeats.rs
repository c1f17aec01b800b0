//! Requests that ask for the same elements several times, as a broadcast does.

use super::worker::{DENSE, Out, Worker, pack};
use crate::{
    arena::Arena,
    element::Format,
    layout::{Dim, Dims, OrderBy},
    node::{
        parts::{Grain, for_each_part},
        request::Request,
    },
    plan::{Source, Step},
    simd::{LANE, LINE},
};

impl Worker<'_> {
    /// Computes each different element of `request` once.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn with_repeats(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        Request { start, dims }: Request<'_>,
        out: *mut u8,
    ) {
        let (source, format) = (Source::Step(step), step.node.format());
        let room = self.room(&arena, step, source, 0) / 2;
        let row = dims.iter().min_by_key(|dim| dim.to.unsigned_abs());
        // SAFETY: parts of the caller's request, which have room in a buffer if they go through one.
        unsafe {
            if room < LINE || row.is_some_and(|row| row.from != 0) {
                return self.repeat((dims, format), out, &mut |worker, dims| {
                    worker.fill(arena.lend(), source, Request { start, dims }, Out::cached(out))
                });
            }
            let most = (room, source.needs().grain);
            self.expand(
                arena,
                (Request { start, dims }, most),
                format,
                out,
                &mut |worker, arena, part, buffer| {
                    worker.fill(arena, source, part, Out::cached(buffer))
                },
            );
        }
    }

    /// [`copy`](Self::copy), which gathers elements that lie apart only once, and then repeats them.
    ///
    /// # Safety
    ///
    /// That of `copy`.
    #[inline]
    pub unsafe fn copy_once(
        &mut self,
        arena: Arena<'_>,
        (from, to): (*const u8, *mut u8),
        dims: &[Dim],
        format: Format,
    ) {
        let long = || dims.iter().filter(|dim| dim.extent > 1);
        let row = || long().filter(|dim| dim.from != 0).min_by_key(|dim| dim.to.unsigned_abs());
        let nearest = long().filter(|dim| dim.from == 0).map(|dim| dim.to.unsigned_abs()).min();
        let row = nearest.and_then(|_| row()).filter(|row| row.from.unsigned_abs() > format.size);
        let room = (arena.left() / 2).min(self.tuning.tile_bytes) / format.size.max(1);
        // No vector has several of its elements.
        let is_sparse = row.is_some_and(|row| row.from.unsigned_abs() > LANE);
        let least = if is_sparse { LANE } else { LINE };
        // SAFETY: the caller's box or a part of it, all of which a copy writes.
        unsafe {
            match row.zip(nearest) {
                Some((row, nearest)) if nearest >= least && row.to.unsigned_abs() < nearest => self
                    .repeat((dims, format), to, &mut |worker, dims| {
                        worker.copy(from, to, dims, format)
                    }),
                Some((_, ..LANE)) if is_sparse && room >= LINE => {
                    let whole = (Request { start: 0, dims }, (room, Grain::ANY));
                    self.expand(arena, whole, format, to, &mut |worker, _, part, buffer| {
                        worker.copy(from.wrapping_offset(part.start), buffer, part.dims, format)
                    })
                }
                _ => self.copy(from, to, dims, format),
            }
        }
    }

    /// Has `fill` write the different elements of `request` side by side in a buffer, in parts of at `most` so many, and
    /// copies them to all their places. It is for repeats along rows, between which those would lie apart.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). `fill` must write all of each part, and the arena have room for one beside that.
    #[inline(never)]
    unsafe fn expand(
        &mut self,
        mut arena: Arena<'_>,
        (Request { start, dims }, most): (Request<'_>, (usize, Grain)),
        format: Format,
        out: *mut u8,
        fill: &mut dyn FnMut(&mut Self, Arena<'_>, Request<'_>, *mut u8),
    ) {
        let once = &mut Dims::new();
        once.extend(dims.iter().copied().filter(|dim| dim.from != 0));
        once.order_by(|dim| dim.to.unsigned_abs());
        for_each_part(Request { start, dims: once }, most, &mut |part, target| {
            let (mut arena, all) = (arena.lend(), &mut part.dims.iter().copied().collect::<Dims>());
            let buffer = arena.buffer(pack(all.iter_mut(), format, DENSE), format.align);
            fill(self, arena, Request { dims: all, ..part }, buffer);
            all.iter_mut()
                .zip(part.dims)
                .for_each(|(dim, own)| (dim.from, dim.to) = (dim.to, own.to));
            all.extend(dims.iter().copied().filter(|dim| dim.from == 0));
            all.order_by(|dim| dim.to.unsigned_abs());
            // SAFETY: the buffer holds the part.
            unsafe { self.copy(buffer, out.wrapping_offset(target), all, format) };
        });
    }

    /// Has `write` write each different element of a box once, and copies it to its other places.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). `write` must write all of the box that it is given.
    #[inline(never)]
    unsafe fn repeat(
        &mut self,
        (dims, format): (&[Dim], Format),
        out: *mut u8,
        write: &mut dyn FnMut(&mut Self, &[Dim]),
    ) {
        let done = &mut Dims::new();
        done.extend(dims.iter().copied().filter(|dim| dim.from != 0));
        write(self, done);
        done.iter_mut().for_each(|dim| dim.from = dim.to);
        for &Dim { extent, to, .. } in dims.iter().filter(|dim| dim.from == 0 && dim.extent > 1) {
            done.push(Dim { extent: extent - 1, from: 0, to });
            // SAFETY: a copy from what is written to what is not.
            unsafe { self.copy(out, out.offset(to), done, format) };
            *done.last_mut().expect("it was pushed") = Dim { extent, from: to, to };
        }
    }
}
