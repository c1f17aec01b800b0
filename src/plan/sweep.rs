//! Large plain transpositions, as panels that go straight past the cache.

use super::limits::{LONE_ROW, LONG_RUN, READING_WEIGHT};
use crate::{
    kernel::{Panel, strip_width},
    layout::{Access, AxisVec, Space},
    simd::{Isa, LINE},
    tuning::Tuning,
};

/// How a panel's axes are used: the first `unit` make one element, and those up to `row` make a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides {
    pub unit: usize,
    pub row: usize,
    /// The source rows [collide](Tuning::collide).
    pub collides: bool,
    /// They are so close that a strip lies in a few pages, and alone would keep few lines on their way.
    pub are_close: bool,
}

/// The panel of a streamed copy, if it can be swept.
#[inline(never)]
pub fn panel(accesses: &[Access], tuning: &Tuning) -> Option<(AxisVec<usize>, Sides)> {
    let [target, source] = accesses else { return None };
    let (to, from) = (&target.layout.modes, &source.layout.modes);
    let unit = usize::from(to.len() > 2 && [to[0].stride, from[0].stride] == [1, 1]);
    let (shared, each) = (if unit > 0 { to[0].extent } else { 1 }, target.format.size);
    let usable = tuning.isa.isa() != Isa::Portable && source.space == Space::Memory && to.len() > 1;
    if !usable || !Panel::takes(shared * each) || from[unit].stride == shared as isize {
        return None;
    }
    let pitch = from[unit].stride.unsigned_abs().wrapping_mul(each);
    let collides = tuning.collide(strip_width(shared * each), pitch);
    let are_close = tuning.follows_runs && pitch <= LONG_RUN;

    // Rows take the destination's axes and columns the source's. The shorter side chooses first.
    // Columns end where their pages would not stay in the TLB, and small elements need the most.
    // Rows are cut only so that there are panels enough for threads to share.
    let grow = |in_step: bool| {
        let height = (tuning.tile_bytes / if shared * each < 4 { 16 } else { 32 }).max(LINE);
        let limits = [2 * tuning.tile_bytes / each, height * shared];
        let mut tile: AxisVec<usize> = to.iter().map(|_| 1).collect();
        tile[0] = shared;
        let (mut lens, mut open, mut row) = ([shared; 2], [true, true], unit);
        while open != [false, false] {
            // Rows that are not in step have no seams, and so two ends of ordinary stores.
            let wanted = if in_step {
                lens[0] * if collides { READING_WEIGHT } else { 1 }
            } else {
                lens[0] / 4
            };
            let side = usize::from(!open[0] || (open[1] && lens[1] < wanted));
            let fits = |axis: usize| {
                side == 0 || !in_step || (to[axis].stride as usize * each).is_multiple_of(LINE)
            };
            let next = (0..tile.len()).find(|&axis| {
                tile[axis] == 1
                    && [to, from][side][axis].stride == lens[side] as isize
                    && fits(axis)
            });
            open[side] = false;
            if let Some(axis) = next.filter(|_| limits[side] / lens[side] >= 2) {
                tile[axis] = to[axis].extent.min(limits[side] / lens[side]);
                lens[side] *= tile[axis];
                open[side] = tile[axis] == to[axis].extent;
                row += usize::from(side == 0);
            }
        }
        let seamed =
            to.get(row).is_some_and(|mode| mode.stride == lens[0] as isize && tile[row] > 1);
        let least = match in_step {
            true if to[unit].extent * shared * each < LINE => usize::MAX,
            // With fewer, no two lines of a row would be streamed together.
            true if seamed => 3 * LINE,
            _ => LONE_ROW,
        };
        let fits = lens[0] * each >= least
            && lens[1] * each >= 2 * LINE
            && lens[0] * lens[1] * each >= tuning.tile_bytes / 2 * shared;
        fits.then_some((tile, Sides { unit, row, collides, are_close }))
    };
    grow(true).or_else(|| grow(false))
}
