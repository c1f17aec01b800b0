//! The kernel of a copy with its tables, ready to run on any box of the same shape.

use super::{
    Prefetcher,
    choice::Choice,
    nest::{Call, Nest, Offsets},
    periodic::{Periods, rearrange},
    runs::{Repeat, Runs},
    shuffle::{Pattern, shuffle},
    sparse::{Pick, Sparse},
    transpose::{Buffers, Matrix, transpose},
};
use crate::{
    element::Format,
    layout::{Dim, Dims},
    simd::Supported,
};

/// The kind of kernel that copied a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    Runs,
    Transpose,
    Shuffle,
}

#[allow(clippy::large_enum_variant, reason = "a mover must not allocate")]
pub enum Kernel {
    Runs(Dim),
    Repeat(usize),
    Pick(Sparse),
    Transpose(Matrix),
    Shuffle(Pattern),
    Periods(Periods),
}

impl Default for Kernel {
    #[inline(always)]
    fn default() -> Self {
        Self::Runs(Dim::ONCE)
    }
}

/// A new table may pass through the stack, so these have frames of their own.
impl Kernel {
    #[inline(never)]
    fn matrix(&mut self) -> &mut Matrix {
        *self = Self::Transpose(Matrix::default());
        let Self::Transpose(matrix) = self else { unreachable!() };
        matrix
    }

    #[inline(never)]
    fn pattern(&mut self) -> &mut Pattern {
        *self = Self::Shuffle(Pattern::default());
        let Self::Shuffle(pattern) = self else { unreachable!() };
        pattern
    }

    #[inline(never)]
    fn periods(&mut self) -> &mut Periods {
        *self = Self::Periods(Periods::default());
        let Self::Periods(periods) = self else { unreachable!() };
        periods
    }
}

/// A kernel, the loops around it, and the box that they are for.
#[derive(Default)]
pub struct Plan {
    dims: Dims,
    made_for: Option<(Format, Supported)>,
    pub kernel: Kernel,
    pub nest: Nest,
    pub offsets: Offsets,
    /// It is a shuffle, which takes longest to plan, and has been used since it last outlived another.
    pub is_spared: bool,
}

impl Plan {
    /// Makes the tables of a `choice`, which has taken its loops from the `nest` of that box.
    #[inline(never)]
    pub fn set(
        &mut self,
        (dims, format, isa): (&[Dim], Format, Supported),
        choice: Choice,
        nest: &mut Nest,
    ) {
        match &choice {
            Choice::Runs => self.kernel = Kernel::Runs(Runs::take(nest)),
            &Choice::Repeat(count) => self.kernel = Kernel::Repeat(count),
            &Choice::Pick(row) => self.kernel = Kernel::Pick(row),
            Choice::Transpose(sides) => self.kernel.matrix().set(nest, sides, isa.lanes()),
            Choice::Shuffle => self.kernel.pattern().set(nest),
            &Choice::Periods(along) => self.kernel.periods().set(nest, along),
            Choice::Detour(_) => unreachable!("each of its steps has a plan"),
        }
        nest.tabulate(&mut self.offsets);
        self.dims.clear();
        self.dims.extend(dims.iter().copied());
        self.nest.loops.clone_from(&nest.loops);
        (self.nest.run, self.nest.start) = (nest.run, nest.start);
        (self.made_for, self.is_spared) = (Some((format, isa)), matches!(choice, Choice::Shuffle));
    }

    #[inline]
    pub fn is_for(&self, dims: &[Dim], format: Format, isa: Supported) -> bool {
        self.made_for == Some((format, isa)) && self.dims[..] == *dims
    }

    /// # Safety
    ///
    /// That of [`Mover::copy`](super::Mover::copy) for its box, and that of [`transpose`] for the `buffers`.
    pub unsafe fn run(
        &self,
        (from, to): (*const u8, *mut u8),
        isa: Supported,
        buffers: Buffers,
        ahead: &mut Prefetcher,
    ) -> Method {
        let Self { kernel, nest, offsets, .. } = self;
        nest.for_each(|source, target| {
            // SAFETY: the nest, the table and the kernel together visit the caller's box and no
            // more, and vector kernels are chosen only for elements without padding.
            unsafe {
                let call =
                    Call { from: from.offset(source), to: to.offset(target), offsets, ahead };
                match *kernel {
                    Kernel::Runs(along) => isa.run(Runs { call, bytes: nest.run, along }),
                    Kernel::Repeat(count) => isa.run(Repeat { call, size: nest.run, count }),
                    Kernel::Pick(row) => isa.run(Pick(call, row)),
                    Kernel::Transpose(ref matrix) => transpose(isa, call, matrix, buffers),
                    Kernel::Periods(ref periods) => rearrange(isa, call, periods),
                    Kernel::Shuffle(ref pattern) => {
                        let from = call.from;
                        shuffle(isa, call, pattern, |lane| from.wrapping_offset(lane))
                    }
                }
            }
        });
        match kernel {
            Kernel::Runs(_) | Kernel::Repeat(_) => Method::Runs,
            Kernel::Transpose(_) => Method::Transpose,
            Kernel::Shuffle(_) | Kernel::Periods(_) | Kernel::Pick(_) => Method::Shuffle,
        }
    }
}
