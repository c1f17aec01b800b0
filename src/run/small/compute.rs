//! Runs the loop of a small formula, or its copy, once it has been lowered.

use super::{Buffer, Part, RANK, Shape, Small, Strided, moved::moved, room::take, strided};
use crate::{
    element::Format,
    kernel::copy_small,
    loops::{Formula, Kernel, Rows, kernel},
    simd::LINE,
    tuning::{Path, Report},
};

impl<'a> Small<'a> {
    /// Runs a kernel, after copying the inputs that are not one row.
    ///
    /// # Safety
    ///
    /// The arguments from `first` on must be those of the kernel, and broadcast to `shape`. The target
    /// must be as the kernel needs it, for all those elements in a row, and come with the size of one.
    pub(super) unsafe fn compute(
        &mut self,
        kernel: Kernel,
        first: usize,
        shape: &Shape,
        target @ (out, _): (*mut u8, usize),
    ) -> Option<Report> {
        let (columns, mut report) = (shape.iter().product::<usize>(), Report::default());
        let (mut staged, mut bytes, dense) = (0u32, 0usize, Strided::dense(shape, 1));
        for (k, layout) in self.layouts.iter().enumerate().skip(first) {
            if !layout.steps_as(&dense.widened(layout.size)) {
                let own = columns.checked_mul(layout.size)?.checked_next_multiple_of(LINE)?;
                (staged, bytes) = (staged | 1 << k, bytes.saturating_add(own));
            }
        }
        if bytes > self.free.len().min(size_of::<Buffer>()) {
            // SAFETY: the caller's contract.
            return unsafe { self.in_slabs(kernel, first, shape, target) };
        } else if staged == 0 {
            report.add(Path::Contiguous);
        }
        let is_shallow = !self.has_computed();
        let free = &mut &mut *self.free;
        while staged != 0 {
            let k = staged.trailing_zeros() as usize;
            let (layout, size) = (&self.layouts[k], self.layouts[k].size);
            let dims = layout.dims(&dense.widened(size), shape);
            let (buffer, format) =
                (take(free, columns * size)?, Format { size, align: 1, plain: self.are_plain });
            // SAFETY: the argument has this shape, and the buffer room for it.
            unsafe {
                moved(
                    (self.lanes[k].row, buffer),
                    &dims,
                    format,
                    (self.tuning, &mut report),
                    is_shallow,
                )
            };
            (self.lanes[k].row, staged) = (buffer, staged & (staged - 1));
        }
        let lanes = &self.lanes[first..];
        // SAFETY: every input is now one row.
        unsafe {
            kernel(
                self.tuning.isa,
                &mut Rows { lanes, out, pitch: 0, rows: 1, columns, traffic: None },
            )
        };
        Some(report)
    }

    /// The layout of a destination of that `shape`, if `part` can be written to it without a plan.
    #[inline(always)]
    pub fn target<F: Formula>(
        &self,
        part: &Part<'a, F>,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Option<(Shape, Strided)> {
        let (extents, target) = strided(shape, strides, size_of::<F::Elem>())?;
        // Compared as slices, the extents would be stored singly and loaded in pairs, which stalls.
        let differs = (0..RANK).fold(0, |bits, axis| bits | extents[axis] ^ part.shape[axis]);
        let fits = part.rank.is_none_or(|rank| rank == shape.len() && differs == 0)
            && self.is_small(&extents, size_of::<F::Elem>())
            && (!F::APPLIES || target.is_dense(&extents));
        fits.then_some((extents, target))
    }

    /// Writes the whole expression to a destination.
    ///
    /// # Safety
    ///
    /// That must be writable memory for its elements, and initialised if the formula has an [`Old`](crate::loops::Old).
    #[inline(always)]
    pub unsafe fn finish<F: Formula>(
        &mut self,
        part: Part<'a, F>,
        (out, shape, strides): (*mut u8, &[usize], Option<&[isize]>),
    ) -> Option<Report> {
        let (format, mut report) = (Format::of::<F::Elem>(), Report::default());
        let (shape, target) = self.target(&part, shape, strides).filter(|_| !self.lacks)?;
        // SAFETY: the caller's contract, and the arguments are those of `F`.
        unsafe {
            if const { !F::APPLIES } {
                self.copy(&shape, (out, &target), format, &mut report);
            } else {
                report = self.compute(kernel::<F>, 0, &shape, (out, format.size))?;
            }
        }
        Some(report)
    }

    /// # Safety
    ///
    /// The only argument must broadcast to `shape`, and the target be writable for its elements.
    unsafe fn copy(
        &self,
        shape: &Shape,
        (to, target): (*mut u8, &Strided),
        format: Format,
        report: &mut Report,
    ) {
        let (from, dims) = (self.lanes[0].row, self.layouts[0].dims(target, shape));
        let contiguous = self.layouts[0].is_dense(shape) && target.is_dense(shape);
        if contiguous {
            report.add(Path::Contiguous);
        }
        // SAFETY: the caller's contract.
        unsafe {
            match contiguous {
                true => copy_small(from, to, &dims, format.size),
                false => {
                    moved((from, to), &dims, format, (self.tuning, report), !self.has_computed())
                }
            }
        }
    }
}
