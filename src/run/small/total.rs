//! Reduces all the elements of a small formula whose inputs are contiguous.

use core::{marker::PhantomData, mem::MaybeUninit};

use super::{Buffer, Part, Shape, Small, bytes_of, room::RESULTS};
use crate::{
    arena::{Arena, STACK, reserved},
    element::Format,
    kernel::Prefetcher,
    layout::{Access, AxisSet, Layout, Space, volume},
    loops::{Fold, Folding, Formula, Kernel, Reducing, kernel},
    node::{order::Order, request::Request},
    run::panels::{Panels, Reduction},
    simd::LINE,
    tuning::Report,
};

impl<'a> Small<'a> {
    /// The `fold` of `part`, which must be the whole expression. The order of a sum follows from the layouts as they
    /// were written, so nothing may have been computed on the way.
    #[inline(always)]
    pub fn total<F: Formula, R: Fold<F::Elem>>(
        mut self,
        part: Part<'a, F>,
        fold: R,
    ) -> Option<R::Item> {
        let (fold, mut total) =
            (&Folding::<F::Elem, R>(fold, PhantomData), MaybeUninit::<R::Item>::uninit());
        if const { F::INNER && !F::APPLIES } {
            return None;
        }
        let kernel = if const { F::APPLIES } { Some(kernel::<F> as Kernel) } else { None };
        // SAFETY: the arguments are those of `F`, and the result is written if there is a report.
        unsafe {
            let operand = (kernel, &part.shape, Format::of::<F::Elem>());
            self.fold_all(operand, fold, total.as_mut_ptr().cast())?.publish();
            Some(total.assume_init())
        }
    }

    /// # Safety
    ///
    /// The arguments must be those of the kernel, or else one input, with that shape and format. They must be
    /// the elements that `fold` takes, and `out` writable for its result.
    #[inline(never)]
    unsafe fn fold_all(
        &mut self,
        (kernel, shape, format): (Option<Kernel>, &Shape, Format),
        fold: &dyn Reducing,
        out: *mut u8,
    ) -> Option<Report> {
        let fits =
            kernel.is_none() || (bytes_of(shape, format.size) <= RESULTS && format.align <= LINE);
        let are_dense = self.layouts.iter().all(|it| it.is_dense(shape));
        if self.has_computed() || !(fits && are_dense && self.is_small(shape, format.size)) {
            return None;
        }
        let (mut buffer, count) = (Buffer::<RESULTS>::EMPTY, bytes_of(shape, 1));
        let (first, report) = match kernel {
            Some(kernel) => {
                let first = buffer.0.as_mut_ptr().cast::<u8>();
                // SAFETY: the caller's arguments, and the buffer has room.
                (first.cast_const(), unsafe {
                    self.compute(kernel, 0, shape, (first, format.size))
                }?)
            }
            None => (self.lanes[0].row, Report::default()),
        };
        let mut accesses = [(); 2].map(|()| Access {
            layout: Layout::default(),
            format,
            space: Space::Memory,
            reshaped: false,
        });
        accesses.iter_mut().for_each(|it| it.layout.set_row_major(&[count]));
        let ahead = &mut Prefetcher::new(false);
        let panels = &mut Panels::InPlace(first, ahead);
        Arena::on_stack(STACK[0], &mut |mut arena| {
            let order = &reserved(Order::new(
                &accesses,
                (&[count], AxisSet::all(1)),
                (fold.needs(), true),
                &mut arena,
            ));
            let room = (order.depth(), volume(order.main.lanes));
            fold.cascade(count, room, (self.tuning.isa, arena), &mut |cascade, arena| {
                let mut reduction = Reduction { order, size: format.size, panels, cascade };
                // SAFETY: the elements are one run, which makes rows for one result.
                unsafe { reduction.group(arena, Request { start: 0, dims: &[] }, out) };
            });
        });
        Some(report)
    }
}
