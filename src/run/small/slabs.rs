//! Runs a small formula whose inputs are too large to be all copied into one row.

use arrayvec::ArrayVec;

use super::{
    ARGUMENTS, RANK, Shape, Small, Strided, bytes_of,
    moved::moved,
    room::{Room, SPARE, take, with_large},
};
use crate::{
    element::Format,
    layout::shape::unflatten,
    loops::{Kernel, Lane, Rows},
    simd::{LANE, LINE},
    tuning::{Report, Tuning},
};

/// A formula whose rows are along the axes from `row` on.
struct Work<'w> {
    kernel: Kernel,
    lanes: &'w [Lane],
    layouts: &'w [Strided],
    are_plain: bool,
    shape: &'w Shape,
    row: usize,
    out: *mut u8,
    target: Strided,
    tuning: &'w Tuning,
}

impl Small<'_> {
    /// [`compute`](Self::compute), which reads rows in place and copies only the other inputs.
    ///
    /// # Safety
    ///
    /// That of `compute`.
    #[inline(never)]
    pub(super) unsafe fn in_slabs(
        &mut self,
        kernel: Kernel,
        first: usize,
        shape: &Shape,
        (out, size): (*mut u8, usize),
    ) -> Option<Report> {
        let (lanes, layouts) = (&self.lanes[first..], &self.layouts[first..]);
        let widest = layouts.iter().map(|it| it.size).fold(size, usize::max);
        let is_long = |&row: &usize| {
            shape[row..].iter().product::<usize>() * widest >= self.tuning.direct_read()
        };
        let (row, target) = ((0..RANK).rfind(is_long).unwrap_or(0), Strided::dense(shape, size));
        let Self { tuning, are_plain, .. } = *self;
        let work = Work { kernel, lanes, layouts, are_plain, shape, row, out, target, tuning };
        let mut report = None;
        // SAFETY: the caller's contract.
        let mut run = |room: Room<'_>| report = unsafe { work.run(room) };
        match self.free.len() >= SPARE || work.staged().next().is_none() {
            true => run(self.free),
            false => with_large(work.staged().map(|it| bytes_of(shape, it.size)).sum(), &mut run),
        }
        report
    }
}

impl Work<'_> {
    fn has_rows(&self, layout: &Strided) -> bool {
        let dense = Strided::dense(self.shape, layout.size).strides;
        (0..RANK).all(|axis| axis < self.row || layout.strides[axis] == dense[axis])
    }

    fn staged(&self) -> impl Iterator<Item = &Strided> {
        self.layouts.iter().filter(|it| !self.has_rows(it))
    }

    /// Takes as much of the first axis at a time as there is `room` for, unless that is too little to transpose.
    ///
    /// # Safety
    ///
    /// That of [`Small::compute`].
    unsafe fn run(&self, room: Room<'_>) -> Option<Report> {
        let axis = self.shape.iter().position(|&extent| extent > 1)?;
        let (all, each) = (self.shape[axis], self.staged().map(|it| it.size).sum());
        let spare = room.len().checked_sub(self.staged().count() * LINE)?;
        let most = spare.checked_div(bytes_of(self.shape, each) / all).unwrap_or(all);
        let is_thin =
            |it: &Strided| it.strides[axis].unsigned_abs() == it.size && most * it.size < LANE;
        if most == 0 || (most < all && self.staged().any(is_thin)) {
            return None;
        }
        let (step, mut report) = (all.div_ceil(all.div_ceil(most)), Report::default());
        for done in (0..all).step_by(step) {
            let (mut slab, free) = (*self.shape, &mut &mut *room);
            slab[axis] = step.min(all - done);
            let mut inputs = ArrayVec::<_, ARGUMENTS>::new();
            for (lane, layout) in self.lanes.iter().zip(self.layouts) {
                let first = lane.row.wrapping_offset(done as isize * layout.strides[axis]);
                if self.has_rows(layout) {
                    inputs.push((first, *layout));
                    continue;
                }
                let (size, plain) = (layout.size, self.are_plain);
                let buffer = take(free, bytes_of(&slab, size)).expect("a slab fits");
                let (packed, format) =
                    (Strided::dense(&slab, size), Format { size, align: 1, plain });
                // SAFETY: a part of the input, which the buffer has room for.
                unsafe {
                    moved(
                        (first, buffer),
                        &layout.dims(&packed, &slab),
                        format,
                        (self.tuning, &mut report),
                        false,
                    )
                };
                inputs.push((buffer, packed));
            }
            // SAFETY: a part of the caller's work, whose inputs all have rows now.
            unsafe {
                self.rows(&inputs, slab, self.out.offset(done as isize * self.target.strides[axis]))
            };
        }
        Some(report)
    }

    /// # Safety
    ///
    /// The `inputs` must be the kernel's, and have rows of the `slab`. So must the target from `out`.
    unsafe fn rows(&self, inputs: &[(*const u8, Strided)], mut slab: Shape, out: *mut u8) {
        let joins = |&axis: &usize| {
            let row = bytes_of(&slab, 1) / slab[..=axis].iter().product::<usize>();
            slab[axis] == 1
                || inputs.iter().all(|(_, it)| it.strides[axis] == (row * it.size) as isize)
        };
        let row = self.row - (0..self.row).rev().take_while(joins).count();
        let columns = slab[row..].iter().product();
        slab[row..].fill(1);
        let across = (0..RANK).max_by_key(|&axis| slab[axis]).expect("there are axes");
        let rows = core::mem::replace(&mut slab[across], 1);
        for plane in 0..bytes_of(&slab, 1) {
            let mut index = [0; RANK];
            unflatten(&slab, plane, &mut index);
            let offset =
                |it: &Strided| (0..RANK).map(|axis| index[axis] as isize * it.strides[axis]).sum();
            let lane = |(first, it): &(*const u8, Strided)| Lane {
                row: first.wrapping_offset(offset(it)),
                pitch: it.strides[across],
            };
            let lanes = &inputs.iter().map(lane).collect::<ArrayVec<_, ARGUMENTS>>();
            let (out, pitch) =
                (out.wrapping_offset(offset(&self.target)), self.target.strides[across]);
            // SAFETY: some of the caller's rows.
            unsafe {
                (self.kernel)(
                    self.tuning.isa,
                    &mut Rows { lanes, out, pitch, rows, columns, traffic: None },
                )
            };
        }
    }
}
