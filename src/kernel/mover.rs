//! Copies a strided box with the best kernel for its shape.

use super::{
    Prefetcher,
    buffer::{LARGE, SMALL, with_buffer},
    choice::{Choice, has_vectors},
    detour::Detour,
    nest::{Call, Nest},
    plan::{Kernel, Method, Plan},
    runs::{Repeat, Runs, copy_small},
    shuffle::{MAX_GROUP, Pattern, shuffle},
    transpose::Matrix,
};
use crate::{
    element::Format,
    layout::{Dim, Dims, volume},
    simd::{LANE, LINE, Supported},
};

/// A copier that keeps the tables of two boxes, since most tiles have the shape of the one before.
#[derive(Default)]
pub struct Mover {
    plans: [Plan; 2],
    last: usize,
    /// Little is on the stack above it.
    pub is_shallow: bool,
}

impl Mover {
    /// Copies a box whose strides are in bytes. It does no blocking of its own, so the box should
    /// fit in the cache. Boxes of at most `small` elements skip the vector kernels.
    ///
    /// # Safety
    ///
    /// At every index the source must hold an element of `format` and the target must be writable.
    /// The target's elements must overlap neither each other nor the source's.
    pub unsafe fn copy(
        &mut self,
        (from, to): (*const u8, *mut u8),
        dims: &[Dim],
        format: Format,
        (isa, small): (Supported, usize),
        ahead: &mut Prefetcher,
    ) -> Method {
        if !self.recall(dims, format, isa) {
            if format.size == 0 || volume(dims) <= small {
                // SAFETY: the caller's contract.
                unsafe { copy_small(from, to, dims, format.size) };
                return Method::Runs;
            }
            // SAFETY: the caller's contract.
            if unsafe { copy_rows((from, to), dims, format, isa, ahead) } {
                return Method::Runs;
            }
            let nest = &mut Nest::default();
            nest.set(dims, format.size);
            // Only a large box repays the two plans of a detour.
            let (is_shallow, detours) = (self.is_shallow, volume(dims) > 16 * small);
            match Choice::new(
                nest,
                (format, isa),
                detours.then_some(if is_shallow { LARGE } else { SMALL }),
            ) {
                Choice::Detour(detour) => {
                    let ([first, second], mut method) =
                        (self.plan_steps(detour, nest, (format, isa)), Method::Runs);
                    with_buffer(is_shallow, &mut |buffer| {
                        nest.for_each(|source, target| {
                            // SAFETY: a part of the caller's box, which fits the buffer.
                            unsafe {
                                method =
                                    first.run((from.offset(source), buffer), isa, [None; 2], ahead);
                                method = second
                                    .run((buffer, to.offset(target)), isa, [None; 2], ahead)
                                    .max(method);
                            }
                        })
                    });
                    return method;
                }
                choice => self.plan(dims, (format, isa), choice, nest),
            }
        }
        let (plan, mut method) = (&self.plans[self.last], Method::Runs);
        // SAFETY: the caller's contract, and the last plan is for its box.
        let mut run = |buffers| method = unsafe { plan.run((from, to), isa, buffers, ahead) };
        match &plan.kernel {
            &Kernel::Transpose(Matrix { crowded_source, spills, .. })
                if crowded_source || spills =>
            {
                let has_both = crowded_source && spills && self.is_shallow;
                with_buffer(has_both, &mut |it| match has_both {
                    true => run([Some(it), Some(it.wrapping_add(SMALL))]),
                    false => run([crowded_source, !crowded_source].map(|own| own.then_some(it))),
                })
            }
            _ => run([None; 2]),
        }
        method
    }

    /// [`copy`](Self::copy) for a box from each of the `sources`, to targets `pitch` bytes apart, if one shuffle can
    /// interleave them. It says whether it has.
    ///
    /// # Safety
    ///
    /// That of `copy`, for all the boxes together.
    pub unsafe fn interleave(
        &mut self,
        (sources, to, pitch): (&[*const u8], *mut u8, isize),
        dims: &mut Dims,
        (format, isa): (Format, Supported),
        ahead: &mut Prefetcher,
    ) -> bool {
        /// The sources are planned as if they were this far apart.
        const APART: isize = isize::MAX / 32;
        let across = Dim { extent: sources.len(), from: APART, to: pitch };
        let is_near = dims.iter().all(|dim| dim.from.abs() < APART / 64);
        if !(has_vectors(format, isa)
            && is_near
            && (2..=LANE).contains(&sources.len())
            && pitch > 0
            && dims.try_push(across).is_ok())
        {
            return false;
        }
        if !self.recall(dims, format, isa) {
            let nest = &mut Nest::default();
            nest.set(dims, format.size);
            if !Pattern::plan(nest, MAX_GROUP) {
                return false;
            }
            self.plan(dims, (format, isa), Choice::Shuffle, nest);
        }
        let number = |offset: isize| (offset + APART / 2) / APART;
        let Plan { kernel: Kernel::Shuffle(pattern), nest, offsets, .. } = &self.plans[self.last]
        else {
            return false;
        };
        if number(pattern.reach()) as usize + 1 != sources.len() {
            return false;
        }
        nest.for_each(|source, target| {
            let locate = |lane| {
                sources[number(lane) as usize].wrapping_offset(source + lane - number(lane) * APART)
            };
            // SAFETY: a group has lanes of all the sources, so all other steps are within each.
            unsafe {
                let call = Call { from: sources[0], to: to.offset(target), offsets, ahead };
                shuffle(isa, call, pattern, locate)
            }
        });
        true
    }

    /// Makes the plan of this box the last, if it has kept one.
    #[inline]
    fn recall(&mut self, dims: &[Dim], format: Format, isa: Supported) -> bool {
        let Some(k) = self.plans.iter().position(|it| it.is_for(dims, format, isa)) else {
            return false;
        };
        (self.last, self.plans[k].is_spared) =
            (k, matches!(self.plans[k].kernel, Kernel::Shuffle(_)));
        true
    }

    /// The plans of both steps of a `detour` through the parts of `nest`.
    #[inline(never)]
    fn plan_steps(
        &mut self,
        detour: Detour,
        nest: &Nest,
        (format, isa): (Format, Supported),
    ) -> [&Plan; 2] {
        let (format, dims, part) =
            (Format { size: nest.run, ..format }, &mut Dims::new(), &mut Nest::default());
        let places = [false, true].map(|is_second| {
            detour.step(nest, is_second, dims);
            if !self.recall(dims, format, isa) {
                // The second must not take the place of the first.
                self.plans[1 - self.last].is_spared &= !is_second;
                part.set(dims, format.size);
                self.plan(dims, (format, isa), Choice::new(part, (format, isa), None), part);
            }
            self.last
        });
        places.map(|k| &self.plans[k])
    }

    /// Makes the tables of a `choice`, in place of the older plan's unless that is spared.
    fn plan(
        &mut self,
        dims: &[Dim],
        (format, isa): (Format, Supported),
        choice: Choice,
        nest: &mut Nest,
    ) {
        if !core::mem::take(&mut self.plans[1 - self.last].is_spared) {
            self.last = 1 - self.last;
        }
        self.plans[self.last].set((dims, format, isa), choice, nest);
    }
}

/// Copies a box of long rows, or of rows that repeat one element, or returns `false`. It needs no
/// tables, and so leaves a mover those that it has.
///
/// # Safety
///
/// That of [`Mover::copy`].
unsafe fn copy_rows(
    (from, to): (*const u8, *mut u8),
    dims: &[Dim],
    Format { size, plain, .. }: Format,
    isa: Supported,
    ahead: &mut Prefetcher,
) -> bool {
    let mut long = dims.iter().filter(|dim| dim.extent > 1);
    let (mut row, mut rows) = (*long.next().unwrap_or(&Dim::ONCE), Dim::ONCE);
    if row.to != size as isize {
        (row, rows) = (*long.next().unwrap_or(&Dim::ONCE), row);
    }
    for &dim in long {
        match rows.extent {
            1 if row.continues_as(dim) => row.extent *= dim.extent,
            1 => rows = dim,
            _ => return false,
        }
    }
    let repeats = row.from == 0 && plain && size.is_power_of_two() && size <= LANE;
    if row.to != size as isize || row.extent * size < 4 * LINE || !(repeats || row.from == row.to) {
        return false;
    }
    const BATCH: usize = 16;
    let offsets: [_; BATCH] = core::array::from_fn(|i| {
        (rows.from.wrapping_mul(i as isize), rows.to.wrapping_mul(i as isize))
    });
    for i in (0..rows.extent).step_by(BATCH) {
        // SAFETY: some rows of the caller's box.
        unsafe {
            let (from, to) = (from.offset(i as isize * rows.from), to.offset(i as isize * rows.to));
            let call = Call { from, to, offsets: &offsets[..BATCH.min(rows.extent - i)], ahead };
            match repeats {
                true => isa.run(Repeat { call, size, count: row.extent }),
                false => isa.run(Runs { call, bytes: row.extent * size, along: Dim::ONCE }),
            }
        }
    }
    true
}
