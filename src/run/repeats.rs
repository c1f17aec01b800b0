//! Requests that ask for the same elements several times, as a broadcast does.

use super::worker::{Out, Worker};
use crate::{
    arena::Arena,
    element::Format,
    layout::{Dim, Dims, OrderBy},
    node::request::{Request, for_each_part},
    plan::{Source, Step},
    simd::LINE,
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
            // In their own places they would lie apart.
            let once = &mut Dims::new();
            once.extend(dims.iter().copied().filter(|dim| dim.from != 0));
            once.order_by(|dim| dim.to.unsigned_abs());
            for_each_part(
                Request { start, dims: once },
                (room, source.needs().grain),
                &mut |part, target| {
                    let all = &mut part.dims.iter().copied().collect::<Dims>();
                    let from = self.stage(&mut arena.lend(), source, part.start, all);
                    all.extend(dims.iter().copied().filter(|dim| dim.from == 0));
                    all.order_by(|dim| dim.to.unsigned_abs());
                    self.copy(from, out.wrapping_offset(target), all, format);
                },
            );
        }
    }

    /// [`copy`](Self::copy), which gathers elements that lie apart only once, and then repeats their rows.
    ///
    /// # Safety
    ///
    /// That of `copy`.
    #[inline]
    pub unsafe fn copy_once(&mut self, from: *const u8, to: *mut u8, dims: &[Dim], format: Format) {
        let long = || dims.iter().filter(|dim| dim.extent > 1);
        let row = || long().min_by_key(|dim| dim.to.unsigned_abs());
        // SAFETY: the caller's box, or a part of it.
        let copy =
            &mut |worker: &mut Self, dims: &[Dim]| unsafe { worker.copy(from, to, dims, format) };
        let nearest = long().filter(|dim| dim.from == 0).map(|dim| dim.to.unsigned_abs()).min();
        if nearest >= Some(LINE) && row().is_some_and(|row| row.from.unsigned_abs() > format.size) {
            // SAFETY: the caller's contract, and a copy writes all of its box.
            unsafe { self.repeat((dims, format), to, copy) }
        } else {
            copy(self, dims)
        }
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
