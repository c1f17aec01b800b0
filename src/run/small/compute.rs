//! Runs the loop of a small formula, or its copy, once it has been lowered.

use super::{Buffer, Part, RANK, Shape, Small, Strided, strided};
use crate::{
    element::Format,
    kernel::{Mover, Prefetcher, copy_small},
    layout::{Dim, volume},
    loops::{Formula, Kernel, Rows, kernel},
    run::worker::copy,
    simd::LINE,
    tuning::{Path, Report, Tuning},
};

/// The most bytes that are copied at a time, of inputs that are not contiguous.
pub(super) const STAGED: usize = 64 << 10;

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
        let (columns, mut report, mut contiguous) =
            (shape.iter().product(), Report::default(), true);
        for k in first..self.lanes.len() {
            let (layout, size) = (&self.layouts[k], self.layouts[k].size);
            if !layout.is_dense(shape) {
                let dims = layout.dims(&Strided::dense(shape, size), shape);
                let format = Format { size, align: 1, plain: self.are_plain };
                let Some(buffer) = self.take(shape, format) else {
                    // SAFETY: the caller's contract, and the earlier inputs are rows.
                    return unsafe { self.compute_apart(kernel, (first, k), shape, target) };
                };
                // SAFETY: the argument has this shape, and the buffer room for it.
                unsafe {
                    moved((self.lanes[k].row, buffer), &dims, format, (self.tuning, &mut report))
                };
                (self.lanes[k].row, contiguous) = (buffer, false);
            }
        }
        let lanes = &self.lanes[first..];
        // SAFETY: every input is now one row.
        unsafe {
            kernel(
                self.tuning.isa,
                &mut Rows { lanes, out, pitch: 0, rows: 1, columns, traffic: None },
            )
        };
        if contiguous {
            report.add(Path::Contiguous);
        }
        Some(report)
    }

    /// [`compute`](Self::compute) in a larger buffer, for as much of the first axis at a time as that has room for.
    ///
    /// # Safety
    ///
    /// That of `compute`, and the inputs before `next` must be rows, whatever their layouts say.
    #[inline(never)]
    unsafe fn compute_apart(
        &self,
        kernel: Kernel,
        (first, next): (usize, usize),
        shape: &Shape,
        (out, size): (*mut u8, usize),
    ) -> Option<Report> {
        let (mut buffer, mut layouts) = (Buffer::<STAGED>::EMPTY, self.layouts.clone());
        layouts[first..next].iter_mut().for_each(|it| *it = Strided::dense(shape, it.size));
        let staged = layouts[first..].iter().filter(|it| !it.is_dense(shape));
        let room = STAGED - (staged.clone().count() - 1) * LINE;
        let axis = shape.iter().position(|&extent| extent > 1)?;
        let (all, slab) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let most = room / staged.map(|it| it.size).sum::<usize>() / slab;
        let step = all.div_ceil(all.div_ceil(Some(most).filter(|&most| most > 0)?));
        let mut report = Report::default();
        for done in (0..all).step_by(step) {
            let (lanes, layouts, mut part) = (self.lanes.clone(), layouts.clone(), *shape);
            let mut roomy = Small { lanes, layouts, free: &mut buffer.0, ..*self };
            part[axis] = step.min(all - done);
            for (lane, layout) in roomy.lanes.iter_mut().zip(&mut roomy.layouts).skip(first) {
                lane.row = lane.row.wrapping_offset(done as isize * layout.strides[axis]);
                layout.strides[axis] *= isize::from(part[axis] > 1);
            }
            // SAFETY: a part of the caller's work, whose inputs all fit the buffer.
            let took =
                unsafe { roomy.compute(kernel, first, &part, (out.add(done * slab * size), size)) };
            report.0 |= took.expect("there is room").0;
        }
        Some(report)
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
        let (shape, target) = strided(shape, strides, format.size)
            .filter(|_| part.rank.is_none() || part.shape() == shape)?;
        if !self.is_small(&shape, format.size) {
            return None;
        }
        // SAFETY: the caller's contract, and the arguments are those of `F`.
        unsafe {
            if const { !F::APPLIES } {
                self.copy(&shape, (out, &target), format, &mut report);
            } else if !target.is_dense(&shape) {
                return None;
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
                false => moved((from, to), &dims, format, (self.tuning, report)),
            }
        }
    }
}

/// # Safety
///
/// That of [`Mover::copy`].
#[inline(always)]
unsafe fn moved(
    (from, to): (*const u8, *mut u8),
    dims: &[Dim; RANK],
    format: Format,
    context: (&Tuning, &mut Report),
) {
    /// Not inlined, so that only those who need a mover pay for its stack.
    #[inline(never)]
    unsafe fn by_kernels(
        ends: (*const u8, *mut u8),
        dims: &[Dim],
        format: Format,
        context: (&Tuning, &mut Report),
    ) {
        let (mover, ahead) = (&mut Mover::default(), &mut Prefetcher::new(context.0.follows_runs));
        mover.is_shallow = true;
        // SAFETY: the caller's contract.
        unsafe { copy((mover, ahead), ends, dims, format, context) }
    }
    // SAFETY: the caller's contract.
    unsafe {
        match volume(dims) <= 4 * context.0.small {
            true => copy_small(from, to, dims, format.size),
            false => by_kernels((from, to), dims, format, context),
        }
    }
}
