//! Chooses the kernel that suits the loops of a copy.

use super::{
    detour::Detour,
    nest::{Loop, Nest},
    periodic::Periods,
    shuffle::{MAX_GROUP, Pattern},
    sparse::Sparse,
    transpose::Sides,
};
use crate::{
    element::Format,
    simd::{Isa, LANE, LINE, Supported},
};

/// A kernel that has taken its loops, and has no tables yet.
pub enum Choice {
    Runs,
    Repeat(usize),
    Pick(Sparse),
    Transpose(Sides),
    Shuffle,
    /// With the place of the loop between them.
    Periods(usize),
    Detour(Detour),
}

impl Choice {
    /// Only a box that is large enough for long plans has a `buffer`, with the bytes for a detour.
    #[inline(never)]
    pub fn new(nest: &mut Nest, (format, isa): (Format, Supported), buffer: Option<usize>) -> Self {
        let sides =
            |nest: &mut Nest, least| Sides::plan(nest, isa.lanes(), least).map(Self::Transpose);
        let group = |nest: &mut Nest, lanes| Pattern::plan(nest, lanes).then_some(Self::Shuffle);
        if format.plain && is_repeat(nest) {
            return Self::Repeat(nest.loops.remove(0).extent);
        } else if !has_vectors(format, isa) {
            return Self::Runs;
        }
        let periods = |nest: &mut Nest| buffer.and_then(|_| Periods::plan(nest)).map(Self::Periods);
        // Along source rows of less than two lanes, a transposition is mostly starting, as it is on a small matrix of
        // wide elements. But each lane of a group takes a shuffle for each other.
        let is_wide = nest.run == LANE / 2;
        (if is_wide { periods(nest) } else { None })
            .or_else(|| sides(nest, 2 * LANE))
            .or_else(|| group(nest, 4))
            .or_else(|| periods(nest))
            .or_else(|| sides(nest, LANE))
            .or_else(|| group(nest, MAX_GROUP))
            .or_else(|| Sparse::plan(nest, LINE).map(Self::Pick))
            .or_else(|| Detour::over_gaps(nest, buffer?).map(Self::Detour))
            .or_else(|| Detour::thinned(nest, buffer?).map(Self::Detour))
            .or_else(|| Detour::across(nest, buffer?).map(Self::Detour))
            .or_else(|| Sparse::plan(nest, 2 * LANE).map(Self::Pick))
            .unwrap_or(Self::Runs)
    }
}

/// Without vector instructions, moving each element once beats emulating shuffles.
pub fn has_vectors(format: Format, isa: Supported) -> bool {
    format.plain && isa.isa() != Isa::Portable
}

fn is_repeat(nest: &Nest) -> bool {
    let size = nest.run;
    let fills =
        |first: &Loop| first.from == 0 && first.to == size as isize && first.extent * size > LANE;
    size.is_power_of_two() && size <= LANE && nest.loops.first().is_some_and(fills)
}
