//! Every second, third or fourth element of a row, such as one channel of an image.
//!
//! The gaps may belong to someone else, so the loop names only its own elements. Knowing their stride, the
//! compiler picks them out of whole vectors.

use super::nest::{Call, Nest};
use crate::simd::{Task, Vector};

/// The most elements from one to the next.
const FURTHEST: usize = 4;

/// A loop that makes a contiguous row from elements of `size` bytes, which are `step` of them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sparse {
    size: usize,
    step: usize,
    count: usize,
}

impl Sparse {
    /// The elements of `size` bytes in a `stride`, if there is a loop for that.
    pub fn step(stride: isize, size: usize) -> Option<usize> {
        (2..=FURTHEST).find(|&step| matches!(size, 1 | 2 | 4) && stride == (step * size) as isize)
    }

    /// Takes the innermost loop of `nest`, if it is one of at `least` so many bytes.
    pub fn plan(nest: &mut Nest, least: usize) -> Option<Self> {
        let (size, row) = (nest.run, *nest.loops.first()?);
        let step = Self::step(row.from, size)?;
        let fits = row.to == size as isize && row.extent * size >= least;
        fits.then(|| Self { size, step, count: nest.loops.remove(0).extent })
    }
}

/// Runs the loop at each offset of the call. Its elements must be valid on both sides, without padding and apart.
pub struct Pick<'a>(pub Call<'a>, pub Sparse);

impl Task for Pick<'_> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self(Call { from, to, offsets, ahead }, Sparse { size, step, count }) = self;
        for offset in offsets {
            macro_rules! by_shape {
                ($($size:literal $T:ty),*) => {
                    match (size, step) {
                        $(
                            ($size, 2) => row::<$T, 2>(from.offset(offset.0), to.offset(offset.1), count),
                            ($size, 3) => row::<$T, 3>(from.offset(offset.0), to.offset(offset.1), count),
                            ($size, _) => row::<$T, 4>(from.offset(offset.0), to.offset(offset.1), count),
                        )*
                        _ => unreachable!("no other size is planned"),
                    }
                };
            }
            // SAFETY: the type's contract.
            unsafe { by_shape!(1 u8, 2 u16, 4 u32) };
            ahead.advance(count * size);
        }
    }
}

#[inline(always)]
unsafe fn row<T, const STEP: usize>(from: *const u8, to: *mut u8, count: usize) {
    let (from, to) = (from.cast::<T>(), to.cast::<T>());
    for k in 0..count {
        // SAFETY: an element of the caller's row.
        unsafe { to.add(k).write_unaligned(from.add(k * STEP).read_unaligned()) }
    }
}
