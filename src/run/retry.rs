//! Computes a box in another way, once its step has said why it wrote nothing.

use super::worker::{Out, Retry, Worker};
use crate::{
    arena::Arena,
    layout::{Dim, Dims, volume},
    node::{
        parts::for_each_part,
        request::{Cuboid, Request},
    },
    plan::{Step, Work},
};

impl Worker<'_> {
    /// `request` adds the dims of what was not written, and gives its start.
    ///
    /// # Safety
    ///
    /// That of [`compute`](Self::compute).
    #[inline(never)]
    pub unsafe fn retry(
        &mut self,
        arena: Arena<'_>,
        step: &Step<'_>,
        request: &dyn Fn(&mut Dims) -> isize,
        out: Out,
        how: Retry,
    ) {
        let dims = &mut Dims::new();
        let request = Request { start: request(dims), dims };
        // SAFETY: the parts divide the caller's request.
        unsafe {
            match how {
                Retry::InBuffer => self.in_buffer(arena, step, request, out),
                Retry::Around(cuts) => self.around(arena, step, (request, &cuts), out),
                Retry::InParts(most) => self.in_parts(arena, step, (request, most), out),
            }
        }
    }

    /// Computes the interior that `cuts` leave of `request`, which brings the borders' lines with it, and then those.
    ///
    /// # Safety
    ///
    /// That of [`compute`](Self::compute).
    #[inline(never)]
    unsafe fn around(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (request, cuts): (Request<'_>, &[(usize, usize, usize)]),
        out: Out,
    ) {
        let mut visit = |start, part: &[Dim], target| {
            let dims = &mut Dims::new();
            dims.extend(part.iter().copied().filter(|dim| dim.extent > 1));
            // SAFETY: a part of the caller's request.
            unsafe {
                self.compute(arena.lend(), step, Request { start, dims }, out.offset(target))
            };
        };
        let dims = &mut request.dims.iter().copied().collect::<Dims>();
        let (mut start, mut target) = (request.start, 0);
        for &(k, first, end) in cuts {
            dims[k].extent = end - first;
            start += first as isize * dims[k].from;
            target += first as isize * dims[k].to;
        }
        visit(start, dims, target);
        for &(k, first, end) in cuts {
            let Dim { extent, from, to } = request.dims[k];
            (start, target) = (start - first as isize * from, target - first as isize * to);
            for (skip, extent) in [(0, first), (end as isize, extent - end)] {
                dims[k].extent = extent;
                if extent > 0 {
                    visit(start + skip * from, dims, target + skip * to);
                }
            }
            dims[k].extent = extent;
        }
    }

    /// Computes `request` in parts of at most `most` elements. If a formula has no room for the first of
    /// those either, it starts again with smaller ones, so that cuts do not nest on the stack.
    ///
    /// # Safety
    ///
    /// That of [`compute`](Self::compute).
    #[inline(always)]
    unsafe fn in_parts(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (request, most): (Request<'_>, usize),
        out: Out,
    ) {
        assert!(volume(request.dims) > 1, "the plan reserves room for one element");
        let mut smaller = Some(most.min(volume(request.dims) - 1));
        while let Some(most) = smaller.take() {
            let mut is_first = matches!(step.work, Work::Formula(_));
            for_each_part(request, (most, step.needs.get().grain), &mut |part, target| {
                if smaller.is_some() {
                    return;
                }
                let (dims, out) = (&mut Dims::new(), out.offset(target));
                dims.extend(part.dims.iter().copied().filter(|dim| dim.extent > 1));
                let part = Request { dims, ..part };
                // SAFETY: a part of the caller's request. A formula that asks for less has written nothing.
                unsafe {
                    if core::mem::take(&mut is_first)
                        && volume(dims) > 1
                        && let Some(less) = self.first_part(arena.lend(), step, part, out)
                    {
                        smaller = less;
                    } else {
                        self.compute(arena.lend(), step, part, out);
                    }
                }
            });
        }
    }

    /// Tries a formula on `part`, if that is a box. The inner result is the smaller size that it asks for instead.
    ///
    /// # Safety
    ///
    /// That of [`compute`](Self::compute).
    // Its box is off the stack again before the other parts are computed.
    #[inline(never)]
    unsafe fn first_part(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        part: Request<'_>,
        out: Out,
    ) -> Option<Option<usize>> {
        let cuboid = &mut Cuboid::default();
        cuboid.fit(step.shape, part).then_some(())?;
        // SAFETY: the caller's contract.
        unsafe {
            match self.formula(arena.lend(), step, cuboid, out) {
                Ok(()) => {}
                Err(Retry::InParts(less)) => return Some(Some(less.min(volume(part.dims) - 1))),
                Err(how) => {
                    self.retry(arena, step, &|dims| cuboid.flatten(step.shape, dims), out, how)
                }
            }
        }
        Some(None)
    }
}
