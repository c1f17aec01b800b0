//! Requests that are no box of their step, and are much longer runs of it in its own order than in their targets'.
//!
//! A reshape followed by a flip or a permutation makes those. Each short row would be cut into boxes of its own.

use super::worker::{DENSE, Out, Worker, lengthen_rows, pack};
use crate::{
    arena::Arena,
    layout::{Dim, Dims, OrderBy, make_forwards},
    node::{parts::for_each_run, request::Request},
    plan::{
        Source, Step,
        limits::{CUT_ROW, JOINED_ROWS},
    },
};

/// The elements of the first `dims` that each `go_on` from the one before.
fn run(dims: &[Dim], go_on: impl Fn(Dim, Dim) -> bool) -> usize {
    let joined = dims.windows(2).take_while(|pair| go_on(pair[0], pair[1])).count();
    dims.iter().take(joined + 1).map(|dim| dim.extent).product()
}

impl Worker<'_> {
    /// Computes such a `request` into a buffer, and copies that out. It says whether it is one.
    ///
    /// # Safety
    ///
    /// That of [`compute`](Self::compute), for targets that are not streamed.
    #[inline(never)]
    pub unsafe fn reordered(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        request: Request<'_>,
        out: *mut u8,
    ) -> bool {
        if request.fits(step.shape) {
            return false;
        }
        let dims = &mut request.dims.iter().copied().collect::<Dims>();
        let (skipped, first) = make_forwards(dims, |dim| dim.from);
        dims.order_by(|dim| dim.from);
        let (format, room) =
            (step.node.format(), self.room(&arena, step, Source::Step(step), 0) / 2);
        let (short, long) =
            (run(dims, Dim::continues_as), run(dims, |dim, next| dim.reads_on(&next)));
        let pays = short < CUT_ROW && long.min(room) / short >= JOINED_ROWS && dims[0].from == 1;
        if !pays || Source::Step(step).updates() {
            return false;
        }
        for_each_run(
            Request { start: request.start + skipped, dims },
            room,
            &mut |part, target| {
                let (mut arena, packed) =
                    (arena.lend(), &mut part.dims.iter().copied().collect::<Dims>());
                let buffer = arena.buffer(pack(packed.iter_mut(), format, DENSE), format.align);
                let joined =
                    &mut packed.iter().copied().filter(|dim| dim.extent > 1).collect::<Dims>();
                lengthen_rows(joined);
                packed
                    .iter_mut()
                    .zip(part.dims)
                    .for_each(|(dim, own)| (dim.from, dim.to) = (dim.to, own.to));
                // SAFETY: a part of the caller's request, which the buffer has room for and then holds.
                unsafe {
                    self.compute(
                        arena,
                        step,
                        Request { dims: joined, ..part },
                        Out::cached(buffer),
                    );
                    self.copy(buffer, out.wrapping_offset(first + target), packed, format);
                }
            },
        );
        true
    }
}
