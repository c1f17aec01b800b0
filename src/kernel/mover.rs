//! Copies a strided box with the best kernel for its shape.

use super::{
    Prefetcher,
    nest::{Call, Nest, Offsets},
    runs::{Repeat, Runs, copy_small},
    shuffle::{Pattern, shuffle},
    transpose::{Matrix, transpose},
};
use crate::{
    element::Format,
    layout::{Dim, Dims},
    simd::{Isa, LANE, LINE, Supported},
};

/// The kernel that copied a box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    Runs,
    Repeat(usize),
    Transpose,
    Shuffle,
}

/// A copier that keeps its tables, since most tiles have the shape of the one before.
#[derive(Default)]
pub struct Mover {
    planned_dims: Dims,
    planned_for: Option<(Format, Supported)>,
    method: Method,
    nest: Nest,
    offsets: Offsets,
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
        if self.planned_for != Some((format, isa)) || self.planned_dims[..] != *dims {
            if format.size == 0 || dims.iter().map(|dim| dim.extent).product::<usize>() <= small {
                // SAFETY: the caller's contract.
                unsafe { copy_small(from, to, dims, format.size) };
                return Method::Runs;
            }
            // SAFETY: the caller's contract.
            if unsafe { copy_rows((from, to), dims, format, isa, ahead) } {
                return Method::Runs;
            }
            self.plan(dims, format, isa);
        }
        self.nest.for_each(|source, target| {
            // SAFETY: the nest, the table and the kernel together visit the caller's box and no
            // more, and `plan` chooses vector kernels only for elements without padding.
            unsafe {
                let call = Call {
                    from: from.offset(source),
                    to: to.offset(target),
                    offsets: &self.offsets,
                    ahead,
                };
                match self.method {
                    Method::Runs => isa.run(Runs { call, bytes: self.nest.run }),
                    Method::Repeat(count) => isa.run(Repeat { call, size: self.nest.run, count }),
                    Method::Transpose => transpose(isa, call, &self.matrix),
                    Method::Shuffle => shuffle(isa, call, &self.pattern),
                }
            }
        });
        self.method
    }

    fn plan(&mut self, dims: &[Dim], format: Format, isa: Supported) {
        self.planned_for = None;
        self.nest.set(dims, format.size);
        // Without vector instructions, moving each element once beats emulating shuffles.
        let vectors = format.plain && isa.isa() != Isa::Portable;
        self.method = if format.plain && self.is_repeat() {
            Method::Repeat(self.nest.loops.remove(0).extent)
        } else if vectors && self.matrix.plan(&mut self.nest, isa.lanes(), 2 * LANE) {
            Method::Transpose
        } else if vectors && self.pattern.plan(&mut self.nest) {
            // Along source rows of less than two lanes, a transposition is mostly starting.
            Method::Shuffle
        } else if vectors && self.matrix.plan(&mut self.nest, isa.lanes(), LANE) {
            Method::Transpose
        } else {
            Method::Runs
        };
        self.nest.tabulate(&mut self.offsets);
        self.planned_dims.clear();
        self.planned_dims.extend(dims.iter().copied());
        self.planned_for = Some((format, isa));
    }

    fn is_repeat(&self) -> bool {
        let size = self.nest.run;
        let fills = |first: &super::nest::Loop| {
            first.from == 0 && first.to == size as isize && first.extent * size >= LINE
        };
        size.is_power_of_two() && size <= LANE && self.nest.loops.first().is_some_and(fills)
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
                false => isa.run(Runs { call, bytes: row.extent * size }),
            }
        }
    }
    true
}
