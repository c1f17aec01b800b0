//! Copies a strided box with the best kernel for its shape.

use super::{
    Prefetcher,
    gaps::Gaps,
    nest::{Call, Loop, Nest, Offsets},
    runs::{Repeat, Runs, copy_small},
    shuffle::{Pattern, shuffle},
    sparse::{Pick, Sparse},
    transpose::{Matrix, transpose},
};
use crate::{
    element::Format,
    layout::{Dim, Dims, volume},
    simd::{Isa, LANE, LINE, Supported},
};

/// The kernel that copied a box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Runs,
    Repeat(usize),
    Pick(Sparse),
    Transpose,
    Shuffle,
}

/// The loops around a kernel, and the box that they are for.
#[derive(Default)]
struct Plan {
    dims: Dims,
    made_for: Option<(Format, Supported)>,
    method: Method,
    nest: Nest,
    offsets: Offsets,
}

/// A copier that keeps its tables, since most tiles have the shape of the one before.
#[derive(Default)]
pub struct Mover {
    /// The last shuffle, which takes longest to plan, and the last copy of any other kind.
    shuffling: Plan,
    other: Plan,
    matrix: Matrix,
    pattern: Pattern,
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
        let method = match self.known(dims, format, isa) {
            Some(method) => method,
            None if format.size == 0 || volume(dims) <= small => {
                // SAFETY: the caller's contract.
                unsafe { copy_small(from, to, dims, format.size) };
                return Method::Runs;
            }
            // SAFETY: the caller's contract.
            None if unsafe { copy_rows((from, to), dims, format, isa, ahead) } => {
                return Method::Runs;
            }
            None => match Gaps::find(dims, format.size).filter(|_| has_vectors(format, isa)) {
                Some(gaps) => {
                    // SAFETY: the caller's contract. What is left of each part has no gaps.
                    unsafe {
                        gaps.copy((from, to), (dims, format.size), &mut |ends, dims| {
                            self.copy(ends, dims, format, (isa, small), ahead);
                        })
                    };
                    return Method::Shuffle;
                }
                None => self.plan(dims, (format, isa), false),
            },
        };
        let Plan { nest, offsets, .. } =
            if method == Method::Shuffle { &self.shuffling } else { &self.other };
        nest.for_each(|source, target| {
            // SAFETY: the nest, the table and the kernel together visit the caller's box and no
            // more, and `plan` chooses vector kernels only for elements without padding.
            unsafe {
                let call =
                    Call { from: from.offset(source), to: to.offset(target), offsets, ahead };
                match method {
                    Method::Runs => isa.run(Runs { call, bytes: nest.run }),
                    Method::Repeat(count) => isa.run(Repeat { call, size: nest.run, count }),
                    Method::Pick(row) => isa.run(Pick(call, row)),
                    Method::Transpose => transpose(isa, call, &self.matrix),
                    Method::Shuffle => {
                        let from = call.from;
                        shuffle(isa, call, &self.pattern, |lane| from.wrapping_offset(lane))
                    }
                }
            }
        });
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
        let method =
            self.known(dims, format, isa).unwrap_or_else(|| self.plan(dims, (format, isa), true));
        let number = |offset: isize| (offset + APART / 2) / APART;
        if method != Method::Shuffle || number(self.pattern.reach()) as usize + 1 != sources.len() {
            return false;
        }
        let Plan { nest, offsets, .. } = &self.shuffling;
        nest.for_each(|source, target| {
            let locate = |lane| {
                sources[number(lane) as usize].wrapping_offset(source + lane - number(lane) * APART)
            };
            // SAFETY: a group has lanes of all the sources, so all other steps are within each.
            unsafe {
                let call = Call { from: sources[0], to: to.offset(target), offsets, ahead };
                shuffle(isa, call, &self.pattern, locate)
            }
        });
        true
    }

    /// The method of a plan that it has kept.
    #[inline]
    fn known(&self, dims: &[Dim], format: Format, isa: Supported) -> Option<Method> {
        let fits = |plan: &&Plan| plan.made_for == Some((format, isa)) && plan.dims[..] == *dims;
        [&self.shuffling, &self.other].into_iter().find(fits).map(|plan| plan.method)
    }

    /// A box that `interleaves` several sources is shuffled if at all possible.
    #[inline(never)]
    fn plan(
        &mut self,
        dims: &[Dim],
        (format, isa): (Format, Supported),
        interleaves: bool,
    ) -> Method {
        let mut nest = Nest::default();
        nest.set(dims, format.size);
        let vectors = has_vectors(format, isa);
        let method = if format.plain && is_repeat(&nest) {
            Method::Repeat(nest.loops.remove(0).extent)
        } else if vectors && !interleaves && self.matrix.plan(&mut nest, isa.lanes(), 2 * LANE) {
            Method::Transpose
        } else if vectors && self.pattern.plan(&mut nest) {
            // Along source rows of less than two lanes, a transposition is mostly starting.
            Method::Shuffle
        } else if vectors && self.matrix.plan(&mut nest, isa.lanes(), LANE) {
            Method::Transpose
        } else if vectors && let Some(row) = Sparse::plan(&mut nest) {
            Method::Pick(row)
        } else {
            Method::Runs
        };
        let plan = if method == Method::Shuffle { &mut self.shuffling } else { &mut self.other };
        nest.tabulate(&mut plan.offsets);
        plan.dims.clear();
        plan.dims.extend(dims.iter().copied());
        (plan.made_for, plan.method, plan.nest) = (Some((format, isa)), method, nest);
        method
    }
}

/// Without vector instructions, moving each element once beats emulating shuffles.
fn has_vectors(format: Format, isa: Supported) -> bool {
    format.plain && isa.isa() != Isa::Portable
}

fn is_repeat(nest: &Nest) -> bool {
    let size = nest.run;
    let fills =
        |first: &Loop| first.from == 0 && first.to == size as isize && first.extent * size >= LINE;
    size.is_power_of_two() && size <= LANE && nest.loops.first().is_some_and(fills)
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
                false => isa.run(Runs { call, bytes: row.extent * size }),
            }
        }
    }
    true
}
