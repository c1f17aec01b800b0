//! Large transpositions, as panels that go from registers straight to the destination.

use super::{
    limits::{
        DRAINED_INPUTS, DRAINED_SIDE, FED_INPUTS, LEAD, LONE_ROW, LONG_RUN, READING_WEIGHT,
        WIDE_STRIP,
    },
    step::{Edge, Pass, Source, Step, Work},
};
use crate::{
    kernel::{Drain, Gait, Panel},
    layout::{Access, AxisVec, Dim, Dims, Mode},
    node::request::{Cuboid, Loop, Request},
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
    /// The transposed edge of a formula that drains it.
    pub lead: usize,
    pub gait: Gait,
}

/// Arithmetic on one side of a sweep.
#[derive(Clone, Copy)]
struct Formula<'f> {
    step: &'f Step<'f>,
    /// The pass, in the step's shape.
    cuboid: &'f Cuboid,
}

/// The formula that feeds a sweep, and the one that drains it.
#[derive(Clone, Copy, Default)]
struct Formulas<'f> {
    feed: Option<Formula<'f>>,
    drain: Option<Formula<'f>>,
    /// The edge of that one which is transposed.
    lead: usize,
}

/// What a pass would sweep.
struct Transposition<'t> {
    to: &'t [Mode],
    /// The strides of what is transposed.
    from: &'t [isize],
    /// The bytes of an element of the destination.
    each: usize,
    unit: usize,
    formulas: Formulas<'t>,
    tuning: &'t Tuning,
}

impl<'f> Formula<'f> {
    /// A sweep may compute some elements twice, and cannot stop halfway.
    fn of(step: &'f Step<'f>, request: Request<'_>, cuboid: &'f mut Cuboid) -> Option<Self> {
        let is_pure = matches!(step.work, Work::Formula(_)) && !step.each && !step.fallible;
        (is_pure && cuboid.fit(step.shape, request)).then_some(Self { step, cuboid })
    }

    /// That of an edge, along a dim of the pass.
    fn stride(&self, edge: usize, dim: usize) -> isize {
        let Loop { axis, step, .. } = self.cuboid.loops[dim];
        if step == 0 { 0 } else { step * self.step.edges[edge].strides[axis] }
    }

    /// The transposed edge, if all the others lie in memory along the destination's rows.
    fn lead(&self, updates: bool) -> Option<usize> {
        let (edges, size) = (self.step.edges, self.step.node.format().size);
        let lies_along = |k: &usize| self.stride(*k, 0) == 1 && edges[*k].source.inline().is_none();
        let mut others = (0..edges.len()).filter(|k| !lies_along(k));
        others.next().filter(|&k| {
            let source = edges[k].source;
            others.next().is_none()
                && (source.format().plain && source.format().size == size)
                && !matches!(source, Source::Destination(_))
                && (2 - usize::from(updates)..=DRAINED_INPUTS).contains(&edges.len())
        })
    }
}

impl<'f> Formulas<'f> {
    /// For a pass that computes `step`.
    fn of(
        pass: &Pass<'f>,
        step: &'f Step<'f>,
        [a, b]: &'f mut [Cuboid; 2],
        tuning: &Tuning,
    ) -> Option<Self> {
        let last = Formula::of(step, pass.request(), a)?;
        let (feed, drain, lead) = match last.lead(pass.updates()) {
            Some(lead) => {
                let (edge, dims) = (&step.edges[lead], &mut Dims::new());
                let start = edge.offset + last.cuboid.through(edge.strides, dims);
                let feed = match edge.source.inline() {
                    Some(first) => Some(Formula::of(first, Request { start, dims }, b)?),
                    None => None,
                };
                (feed, Some(last), lead)
            }
            None if pass.updates() => return None,
            None => (Some(last), None, 0),
        };
        let edges = feed.map_or(&[][..], |it| it.step.edges);
        let most = if tuning.likes_rows && drain.is_none() { 2 * FED_INPUTS } else { FED_INPUTS };
        let is_tensor = |edge: &Edge<'_>| {
            edge.source.inline().is_none() && !matches!(edge.source, Source::Destination(_))
        };
        (feed.is_none() || ((1..=most).contains(&edges.len()) && edges.iter().all(is_tensor)))
            .then_some(Self { feed, drain, lead })
    }

    /// That of what is transposed, along a dim of the pass, if there is any formula.
    fn stride(&self, dim: usize) -> Option<isize> {
        self.feed.map(|it| it.stride(0, dim)).or(self.drain.map(|it| it.stride(self.lead, dim)))
    }

    /// Whether the inputs that lie `down` the columns, or else along the rows, all have this `stride` along `dim`.
    fn continue_with(&self, down: bool, dim: usize, stride: isize) -> bool {
        (if down { self.feed } else { self.drain }).is_none_or(|it| {
            let mut inputs = (0..it.step.edges.len()).filter(|&k| down || k != self.lead);
            inputs.all(|k| it.stride(k, dim) == stride)
        })
    }
}

/// The panel of a pass, if it is to be swept, of which there are to be `shares`. One that `is_large` is streamed
/// unless it updates.
#[inline(never)]
pub fn panel<'g>(
    pass: &Pass<'g>,
    accesses: &[Access],
    (is_large, shares): (bool, usize),
    tuning: &Tuning,
) -> Option<(AxisVec<usize>, Sides)> {
    let (target, cuboids) = (&accesses[0], &mut Default::default());
    let (to, each, streams) =
        (&target.layout.modes[..], target.format.size, is_large && !pass.updates());
    if tuning.isa.isa() == Isa::Portable
        || to.len() < 2
        || !target.format.plain
        || !pass.held.is_empty()
    {
        return None;
    }
    let formulas = match pass.source.inline() {
        _ if !is_large && !tuning.sweeps_cached(target.layout.count().saturating_mul(each)) => {
            return None;
        }
        Some(step) if tuning.likes_bursts => Formulas::of(pass, step, cuboids, tuning)?,
        None if !pass.updates() => Formulas::default(),
        _ => return None,
    };
    let stride = |dim: usize| formulas.stride(dim).unwrap_or(pass.dims[dim].from);
    let from = &(0..to.len()).map(stride).collect::<AxisVec<_>>();
    let unit = usize::from(
        pass.source.inline().is_none() && to.len() > 2 && [to[0].stride, from[0]] == [1, 1],
    );
    let it = Transposition { to, from, each, unit, formulas, tuning };
    // What repeats along the rows has nothing to transpose.
    let turns = Panel::takes(it.size()) && ![0, it.shared() as isize].contains(&from[unit]);
    if !turns || !(is_large || it.beats_tiles()) {
        return None;
    }

    let collides = tuning.collide(Gait::narrowest(it.size()), it.pitch());
    let reads_first = (collides || tuning.likes_bursts).then(|| it.grow(true, 4 * READING_WEIGHT));
    let in_step = reads_first.flatten().or_else(|| it.grow(true, 4));
    let is_in_step = in_step.is_some();
    // Rows that are not in step have no seams, and so two ends of ordinary stores.
    let (mut tile, row, down) = in_step.or_else(|| it.grow(false, 1).filter(|_| is_large))?;
    if !is_large && tile.iter().product::<usize>() * each <= 2 * tuning.tile_bytes {
        return None;
    }

    // Columns are as long as leaves panels enough for threads to share.
    let (last, panels) =
        (usize::from(*down.last()?), target.layout.count().div_ceil(tile.iter().product()));
    let inner: usize = down[..down.len() - 1].iter().map(|&axis| tile[usize::from(axis)]).product();
    let least = tile[last].min((LONE_ROW / it.size()).div_ceil(inner));
    tile[last] = (tile[last] * panels / shares).clamp(least, to[last].extent);
    let column = |axis: usize| Dim { extent: tile[axis], from: from[axis] * each as isize, to: 0 };
    let gait = it.gait(&(unit..row).map(column).collect::<Dims>(), (streams, is_in_step), collides);
    Some((tile, Sides { unit, row, down, lead: formulas.lead, gait }))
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
        self.from[self.unit].unsigned_abs().wrapping_mul(self.each)
    }

    /// The most target rows of a share. Their pages should stay in the TLB, and small elements need the most.
    fn height(&self) -> usize {
        (self.tuning.tile_bytes / if self.size() < 4 { 16 } else { 32 }).max(LINE)
    }

    /// How many target rows in succession share two sets of the first-level cache.
    fn crowded_rows(&self) -> usize {
        let is_crowded =
            |&axis: &usize| (self.to[axis].stride as usize * self.each).is_multiple_of(PAGE / 2);
        let mut rows = 1;
        while let Some(axis) = (0..self.to.len())
            .find(|&it| self.to[it].extent > 1 && self.from[it] == (rows * self.shared()) as isize)
            .filter(is_crowded)
        {
            rows *= self.to[axis].extent;
        }
        rows
    }

    /// Whether a pass that stays in the last level of cache is better swept. A tile of
    /// small elements has too many rows for the first level, as has one whose target rows are crowded.
    fn beats_tiles(&self) -> bool {
        let Formulas { feed, drain, .. } = self.formulas;
        let is_light = drain.is_none()
            && feed.is_none_or(|it| it.step.edges[0].source.format().size >= self.each);
        self.size() < 4 || (self.size() == 4 && self.crowded_rows() >= LINE / 4 && is_light)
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
            let stride = lens[side] as isize;
            let fits = |axis: usize| {
                [to[axis].stride, self.from[axis]][side] == stride
                    && (side == 0 || !in_step || is_lined(axis))
                    && self.formulas.continue_with(side == 1, axis, stride)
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
            // Tiles of small elements are slower still.
            _ if tuning.likes_bursts => LONE_ROW / if self.size() < 4 { 4 } else { 2 },
            _ => LONE_ROW,
        };
        // A panel that fits a tile is mostly starting. A formula takes longer to start on, and on its margins.
        let (least, column, bytes) = match self.formulas {
            Formulas { drain: Some(_), .. } => {
                (least.max(DRAINED_SIDE), DRAINED_SIDE, 4 * tuning.tile_bytes)
            }
            Formulas { feed: Some(_), .. } => (least, 4 * LINE, 4 * tuning.tile_bytes),
            _ => (least, 2 * LINE, tuning.tile_bytes + 1),
        };
        let fits = lens[0] * each >= least
            && lens[1] * each >= column
            && lens[0] * lens[1] * each >= bytes * shared;
        fits.then_some((tile, row, down))
    }

    /// For a panel with these axes along its rows.
    fn gait(&self, across: &[Dim], (streams, in_step): (bool, bool), collides: bool) -> Gait {
        let (tuning, size) = (self.tuning, self.size());
        let wide = |lines: usize| {
            Gait::new((lines * LINE / size).min(WIDE_STRIP), self.height().min(PAGE / size))
        };
        let likes_rows = streams && tuning.likes_rows;
        let by_rows = likes_rows && self.crowded_rows() > 1;
        let Formulas { feed, drain, .. } = self.formulas;
        let updates =
            |it: Formula<'_>| matches!(it.step.work, Work::Formula(calls) if calls.updates);
        let drain = drain.map(|it| if updates(it) { Drain::InPlace } else { Drain::Beside });
        if let Some(Formula { step, .. }) = feed {
            let by_rows = by_rows && drain.is_none();
            // Narrow inputs leave room for as many source rows as a copy has.
            let read: usize = step.edges.iter().map(|edge| edge.source.format().size).sum();
            let gait = match wide(8) {
                gait if by_rows && read < size => {
                    Gait { height: gait.height.min(PAGE / 16), ..gait }
                }
                _ => wide(4),
            };
            Gait { is_fed: true, drain, streams, by_rows, ..gait }
        } else if drain.is_some() {
            // The other inputs take pages of their own in the TLB.
            let gait = wide(4).reading(across);
            let height = gait.height.min(PAGE / 4 / size);
            Gait { drain, streams, lead: gait.lead.max(LEAD), bursts: true, height, ..gait }
        } else if by_rows || (likes_rows && (size < 4 || (size == 4 && !in_step))) {
            // A buffer costs least for long pieces of rows.
            let height = if size < 4 { self.height().min(PAGE / size) } else { PAGE / 4 / size };
            let gait = Gait::new((8 * LINE / size).min(Gait::WIDEST), height);
            // Unless so many source rows would crowd even the last level of cache.
            let (gait, collides) = match tuning.crowd_last_level(gait.width, self.pitch()) {
                true => (wide(4), size < 4),
                false => (gait, false),
            };
            let lead = gait.lead.max(if collides { 2 * LEAD } else { LEAD });
            Gait { by_rows, collides, lead, bursts: true, ..gait.reading(across) }
        } else if tuning.likes_bursts {
            // Only small elements gain by deep rings, since their strips have the most rows.
            let collides = size < 4 && tuning.exceeds_ways(2 * WIDE_STRIP, self.pitch());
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
