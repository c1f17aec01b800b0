//! Large transpositions, as panels that go from registers straight to the destination.

use super::{
    limits::{FED_INPUTS, LEAD, LONE_ROW, LONG_RUN, READING_WEIGHT},
    step::{Pass, Place, Source, Step, Work},
};
use crate::{
    kernel::{Gait, Panel},
    layout::{Access, AxisVec, Dim, Dims, Mode, Space},
    node::request::{Cuboid, Loop},
    simd::{Isa, LINE, PAGE},
    tuning::Tuning,
};

/// How a panel's axes are used: the first `unit` make one element, and those up to `row` make a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sides {
    pub unit: usize,
    pub row: usize,
    /// The axes down a column, innermost first.
    pub down: AxisVec<u8>,
    pub gait: Gait,
}

/// What a pass would sweep.
struct Transposition<'t> {
    to: &'t [Mode],
    from: &'t [Mode],
    /// The bytes of an element of the tensor.
    each: usize,
    unit: usize,
    /// The formula that feeds the sweep, and the pass as a cuboid of that.
    fed: Option<(&'t Step<'t>, &'t Cuboid)>,
    tuning: &'t Tuning,
}

/// Whether a sweep can compute `step` for itself. It computes some elements twice, and cannot stop halfway.
fn can_feed(step: &Step<'_>) -> bool {
    let is_in_memory = |source| match source {
        Source::Step(step) => matches!(step.place.get(), Place::Stored(_)),
        _ => true,
    };
    matches!(step.work, Work::Formula(_))
        && !(step.each || step.fallible)
        && step.edges.len() <= FED_INPUTS
        && step.edges.iter().all(|edge| is_in_memory(edge.source))
}

/// The panel of a pass that `streams` or not, if it is to be swept, of which there are to be `shares`.
#[inline(never)]
pub fn panel(
    pass: &Pass<'_>,
    accesses: &[Access],
    (streams, shares): (bool, usize),
    tuning: &Tuning,
) -> Option<(AxisVec<usize>, Sides)> {
    let (target, source, step) = (&accesses[0], accesses.get(1)?, pass.source.inline());
    let (to, from) = (&target.layout.modes[..], &source.layout.modes[..]);
    let usable = tuning.isa.isa() != Isa::Portable && source.space == Space::Memory && to.len() > 1;
    if !usable || !target.format.plain || !pass.held.is_empty() || pass.updates() {
        return None;
    }
    let cuboid = &mut Cuboid::default();
    if step.is_some_and(|step| {
        !(streams && tuning.wide_strips && can_feed(step) && cuboid.fit(step.shape, pass.request()))
    }) {
        return None;
    }
    let unit =
        usize::from(step.is_none() && to.len() > 2 && [to[0].stride, from[0].stride] == [1, 1]);
    let (each, fed) = (target.format.size, step.zip(Some(&*cuboid)));
    let it = Transposition { to, from, each, unit, fed, tuning };
    let turns = Panel::takes(it.size()) && from[unit].stride != it.shared() as isize;
    if !turns || !(streams || it.beats_tiles(target.layout.count())) {
        return None;
    }

    let collides = tuning.collide(Gait::narrowest(it.size()), it.pitch());
    let reads_first = (collides || tuning.wide_strips).then(|| it.grow(true, 4 * READING_WEIGHT));
    let in_step = reads_first.flatten().or_else(|| it.grow(true, 4));
    let is_in_step = in_step.is_some();
    // Rows that are not in step have no seams, and so two ends of ordinary stores.
    let (mut tile, row, down) = in_step.or_else(|| it.grow(false, 1).filter(|_| streams))?;

    // Both sides are cut only so that there are panels enough for threads to share.
    let (last, panels) =
        (usize::from(*down.last()?), target.layout.count().div_ceil(tile.iter().product()));
    tile[last] = to[last].extent.min(tile[last] * (panels / shares).max(1));
    let column =
        |axis: usize| Dim { extent: tile[axis], from: from[axis].stride * each as isize, to: 0 };
    let gait = it.gait(&(unit..row).map(column).collect::<Dims>(), (streams, is_in_step), collides);
    Some((tile, Sides { unit, row, down, gait }))
}

impl Transposition<'_> {
    /// The elements of the tensor in one of the panel.
    fn shared(&self) -> usize {
        if self.unit > 0 { self.to[0].extent } else { 1 }
    }

    fn size(&self) -> usize {
        self.shared() * self.each
    }

    /// The bytes from one source row to the next.
    fn pitch(&self) -> usize {
        self.from[self.unit].stride.unsigned_abs().wrapping_mul(self.each)
    }

    /// The most target rows of a share. Their pages should stay in the TLB, and small elements need the most.
    fn height(&self) -> usize {
        (self.tuning.tile_bytes / if self.size() < 4 { 16 } else { 32 }).max(LINE)
    }

    /// Whether a copy of `count` elements that stays in the last level of cache is better swept. A tile of
    /// small elements has too many rows for the first level, as has one whose target rows share two sets.
    fn beats_tiles(&self, count: usize) -> bool {
        let down = self.from.iter().position(|mode| mode.stride == self.shared() as isize);
        let is_crowded =
            |axis: usize| (self.to[axis].stride as usize * self.each).is_multiple_of(PAGE / 2);
        self.tuning.wide_strips
            && count * self.each >= 2 * self.tuning.block_bytes
            && (self.size() < 4 || (self.size() == 4 && down.is_some_and(is_crowded)))
    }

    /// Whether every input has this `stride` along `axis`.
    fn continues(&self, axis: usize, stride: isize) -> bool {
        self.from[axis].stride == stride
            && self.fed.is_none_or(|(step, cuboid)| {
                let Loop { axis, step: by, .. } = cuboid.loops[axis];
                step.edges.iter().all(|edge| by * edge.strides[axis] == stride)
            })
    }

    /// A tile, the end of the axes along its rows, and those down its columns.
    ///
    /// Rows take the destination's axes and columns the source's, no more of them than a share needs. The
    /// shorter side chooses first, where a row counts a quarter of `weight` times.
    fn grow(&self, in_step: bool, weight: usize) -> Option<(AxisVec<usize>, usize, AxisVec<u8>)> {
        let (&Self { to, each, unit, tuning, .. }, shared) = (self, self.shared());
        let limits = [2 * tuning.tile_bytes / each, self.height() * shared];
        let (mut tile, mut down): (AxisVec<usize>, _) =
            (to.iter().map(|_| 1).collect(), AxisVec::new());
        tile[0] = shared;
        let (mut lens, mut open, mut row) = ([shared; 2], [true, true], unit);
        while open != [false, false] {
            let side = usize::from(!open[0] || (open[1] && lens[1] < lens[0] * weight / 4));
            let is_lined = |axis: usize| (to[axis].stride as usize * each).is_multiple_of(LINE);
            let fits = |axis: usize| match side {
                0 => to[axis].stride == lens[0] as isize,
                _ => self.continues(axis, lens[1] as isize) && (!in_step || is_lined(axis)),
            };
            let next = (0..tile.len()).find(|&axis| tile[axis] == 1 && fits(axis));
            open[side] = false;
            if let Some(axis) = next.filter(|_| limits[side] / lens[side] >= 2) {
                tile[axis] = to[axis].extent.min(limits[side] / lens[side]);
                lens[side] *= tile[axis];
                open[side] = tile[axis] == to[axis].extent;
                if side == 0 { row += 1 } else { down.push(axis as u8) }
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
        // A formula takes longer to start on, and on its margins.
        let (lines, half_tiles) = if self.fed.is_some() { (4, 8) } else { (2, 1) };
        let fits = lens[0] * each >= least
            && lens[1] * each >= lines * LINE
            && lens[0] * lens[1] * each >= half_tiles * (tuning.tile_bytes / 2) * shared;
        fits.then_some((tile, row, down))
    }

    /// For a panel with these axes along its rows.
    fn gait(&self, across: &[Dim], (streams, in_step): (bool, bool), collides: bool) -> Gait {
        let (tuning, size) = (self.tuning, self.size());
        let wide = |lines: usize| {
            Gait::new((lines * LINE / size).min(Gait::WIDEST), self.height().min(PAGE / size))
        };
        if self.fed.is_some() {
            Gait { is_fed: true, ..wide(4) }
        } else if tuning.wide_strips {
            // Only small elements gain by deep rings, since their strips have the most rows.
            let collides = size < 4 && tuning.exceeds_ways(2 * Gait::WIDEST, self.pitch());
            let gait = wide(if streams && in_step && size < 8 && !collides { 2 } else { 4 });
            let lead = gait.lead.max(if collides { 2 * LEAD } else { LEAD });
            Gait { streams, collides, lead, bursts: true, ..gait.reading(across) }
        } else {
            let gait = Gait::new(Gait::narrowest(size), self.height()).reading(across);
            let bursts = gait.crowded && size <= 4 && !tuning.follows_runs;
            Gait {
                collides,
                bursts,
                are_close: tuning.follows_runs && self.pitch() <= LONG_RUN,
                ..gait
            }
        }
    }
}
