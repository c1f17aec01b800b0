//! Large plain transpositions, as panels that go from registers straight to the destination.

use super::limits::{LEAD, LONE_ROW, LONG_RUN, READING_WEIGHT};
use crate::{
    kernel::{Gait, Panel},
    layout::{Access, AxisVec, Dim, Dims, Space},
    simd::{Isa, LINE, PAGE},
    tuning::Tuning,
};

/// How a panel's axes are used: the first `unit` make one element, and those up to `row` make a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides {
    pub unit: usize,
    pub row: usize,
    pub gait: Gait,
}

/// Whether a copy of elements of `size` bytes that stays in the last level of cache is better swept. A tile
/// of small elements has too many rows for the first level, as has one whose target rows share two sets.
fn beats_tiles(target: &Access, source: &Access, size: usize, tuning: &Tuning) -> bool {
    let each = target.format.size;
    let mut modes = target.layout.modes.iter().zip(&source.layout.modes);
    let down = modes.find(|(_, from)| from.stride == (size / each) as isize);
    let is_crowded =
        down.is_some_and(|(to, _)| (to.stride.unsigned_abs() * each).is_multiple_of(PAGE / 2));
    tuning.wide_strips
        && target.layout.count() * each >= 2 * tuning.block_bytes
        && (size < 4 || (size == 4 && is_crowded))
}

/// The panel of a copy that `streams` or not, if it is to be swept, of which there are to be `shares`.
#[inline(never)]
pub fn panel(
    accesses: &[Access],
    (streams, shares): (bool, usize),
    tuning: &Tuning,
) -> Option<(AxisVec<usize>, Sides)> {
    let [target, source] = accesses else { return None };
    let (to, from) = (&target.layout.modes, &source.layout.modes);
    let unit = usize::from(to.len() > 2 && [to[0].stride, from[0].stride] == [1, 1]);
    let (shared, each) = (if unit > 0 { to[0].extent } else { 1 }, target.format.size);
    let usable = tuning.isa.isa() != Isa::Portable && source.space == Space::Memory && to.len() > 1;
    if !usable || !Panel::takes(shared * each) || from[unit].stride == shared as isize {
        return None;
    }
    let (size, pitch) = (shared * each, from[unit].stride.unsigned_abs().wrapping_mul(each));
    if !streams && !beats_tiles(target, source, size, tuning) {
        return None;
    }
    let width = Gait::narrowest(size);
    let collides = tuning.collide(width, pitch);
    // Rows are finished in shares whose pages stay in the TLB, and small elements need the most.
    let height = (tuning.tile_bytes / if size < 4 { 16 } else { 32 }).max(LINE);

    // Rows take the destination's axes and columns the source's. The shorter side chooses first, with
    // the rows' length in quarters of its `weight`. Columns take in no more axes than a share needs.
    let grow = |in_step: bool, weight: usize| {
        let limits = [2 * tuning.tile_bytes / each, height * shared];
        let mut tile: AxisVec<usize> = to.iter().map(|_| 1).collect();
        tile[0] = shared;
        let (mut lens, mut open, mut row) = ([shared; 2], [true, true], unit);
        while open != [false, false] {
            let wanted = lens[0] * weight / 4;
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
        fits.then_some((tile, row, in_step))
    };
    let reads_first = (collides || tuning.wide_strips).then(|| grow(true, 4 * READING_WEIGHT));
    // Rows that are not in step have no seams, and so two ends of ordinary stores.
    let (mut tile, row, in_step) =
        reads_first.flatten().or_else(|| grow(true, 4)).or_else(|| grow(false, 1))?;

    // Both sides are cut only so that there are panels enough for threads to share.
    if let Some(axis) = (row..tile.len()).find(|&axis| (2..to[axis].extent).contains(&tile[axis])) {
        let panels = target.layout.count().div_ceil(tile.iter().product());
        tile[axis] = to[axis].extent.min(tile[axis] * (panels / shares).max(1));
    }
    let column =
        |axis: usize| Dim { extent: tile[axis], from: from[axis].stride * each as isize, to: 0 };
    let across = &(unit..row).map(column).collect::<Dims>();
    let gait = if tuning.wide_strips {
        // Only small elements gain by rings, since their strips have the most rows.
        let collides = size < 4 && tuning.exceeds_ways(2 * Gait::WIDEST, pitch);
        let lines = if streams && in_step && size < 8 && !collides { 2 } else { 4 };
        let width = (lines * LINE / size).min(Gait::WIDEST);
        let gait = Gait::new(width, height.min(PAGE / size)).reading(across);
        let lead = gait.lead.max(if collides { 2 * LEAD } else { LEAD });
        Gait { streams, collides, lead, bursts: true, ..gait }
    } else {
        let gait = Gait::new(width, height).reading(across);
        let bursts = gait.crowded && size <= 4 && !tuning.follows_runs;
        Gait { collides, bursts, are_close: tuning.follows_runs && pitch <= LONG_RUN, ..gait }
    };
    (streams || in_step).then_some((tile, Sides { unit, row, gait }))
}
