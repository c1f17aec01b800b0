//! How one pass goes through memory: its tiles, and how they are read and written.

use super::{
    fetch::Fetch,
    limits::{BAND, HIDING, LONG_RUN, REPEATS, SHORT_AXIS, SHORT_RUN, UNSTAGED},
    shares::shares_of,
    step::{Pass, Source, Step, Work},
    streams::{self, Streams},
    sweep,
    tiled::{Tiled, favours_rows, tiles},
    tiling::{Tiling, heavy, turns_back},
};
use crate::{
    graph::Kind,
    layout::{Access, AxisVec, Dim, Mode, volume},
    simd::{LANE, LINE, PAGE},
    tuning::Tuning,
};

/// How a tile reaches the destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Store {
    /// By ordinary stores.
    Cached,
    /// Past the cache.
    Streamed,
    /// A tensor is transposed straight from registers, and the tile is a panel.
    Swept(sweep::Sides),
}

impl Store {
    pub fn streams(&self) -> bool {
        *self == Self::Streamed || matches!(self, Self::Swept(sides) if sides.gait.streams)
    }
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub tiling: Tiling,
    /// The axes along a tile's contiguous runs in the destination. It cuts at most the last.
    pub run: AxisVec<usize>,
    pub store: Store,
    pub fetch: Fetch,
    /// Some input is rearranged in a buffer. Such inputs are best fetched one after another. Those that
    /// are read in place go together, since most of a stencil's are in the cache already.
    pub stages: bool,
    /// Everything is one row.
    pub contiguous: bool,
    /// Carries for streaming: a power of two, or zero.
    pub carries: usize,
}

/// Whether a destination that is not read is worth writing past the cache.
fn can_stream(target: &Access, tuning: &Tuning) -> bool {
    let (count, format) = (target.layout.count(), target.format);
    let run = target.layout.dense_prefix().1;
    format.plain
        && (1..=BAND).contains(&format.size)
        && count * format.size >= tuning.stream_from
        && (run * format.size >= SHORT_RUN || run == count)
}

/// Whether an input that is read in the destination's order leaves each run too soon for the processor to follow, and
/// goes to too many others or backwards.
fn jumps(input: &Access) -> bool {
    let modes = || input.layout.modes.iter().map(|mode| (mode.stride.unsigned_abs(), mode.extent));
    let (mut run, mut runs) = (modes().find(|&(stride, _)| stride == 1).map_or(1, |it| it.1), 1);
    for (stride, extent) in modes().filter(|&(stride, _)| stride > 1) {
        if stride <= run {
            run += stride * (extent - 1);
        } else if extent <= SHORT_AXIS / runs {
            runs *= extent;
        } else {
            break;
        }
    }
    run * input.format.size < LONG_RUN || turns_back(input)
}

/// The tiles of a pass that ends in no formula and goes straight through a few runs, since it rearranges only within short
/// rows or reverses them.
fn woven(
    pass: &Pass<'_>,
    streams: &[Access],
    shares: usize,
    tuning: &Tuning,
) -> Option<(Tiling, Fetch)> {
    let (count, size) = (volume(pass.dims), pass.source.format().size.max(1));
    let is_woven = |mode: &Mode| mode.stride == -1 || (mode.stride == 1 && mode.extent < LANE);
    let is_plain =
        |step: &Step<'_>| matches!(step.work, Work::Kind) && !step.nests() && pass.held.is_empty();
    let weaves = (tuning.tile_bytes..tuning.weaves_below).contains(&count.saturating_mul(size))
        && pass.source.inline().is_none_or(is_plain)
        && heavy(streams).any(|it| it.layout.modes.iter().any(is_woven));
    weaves.then_some(())?;
    let (scale, fetch) =
        match count * size >= tuning.prefetch_from && heavy(&streams[1..]).any(jumps) {
            true => (UNSTAGED / 2, Fetch::Ahead),
            false => (UNSTAGED, Fetch::Never),
        };
    let most = (scale * tuning.tile_bytes / size).min(count.div_ceil(shares));
    let tiling = tiles(pass, streams, most, (1, 1));
    (tiling.shortest_run(streams) >= scale * tuning.tile_bytes / 16).then_some((tiling, fetch))
}

/// The tiles of a copy that rearranges a tensor and repeats its rows. Each has the repeats of what it rearranges.
fn repeating(
    pass: &Pass<'_>,
    streams: &[Access],
    shares: usize,
    tuning: &Tuning,
) -> Option<Tiling> {
    let size = pass.source.format().size.max(1);
    let row = pass.dims.iter().find(|dim| dim.from != 0)?;
    let repeats = |axis: usize| match pass.dims[axis] {
        Dim { extent, from: 0, to } if (to as usize).saturating_mul(size) >= LINE => {
            extent.div_ceil(shares).min(REPEATS)
        }
        _ => 1,
    };
    let all = (0..pass.dims.len()).map(repeats).fold(1, usize::saturating_mul);
    let most = (tuning.tile_bytes / size).max(1).saturating_mul(all);
    (row.from.unsigned_abs() > 1 && all > 1 && pass.source.step().is_none())
        .then(|| Tiling::at_least(&repeats, streams, most, (1, 1)))
}

fn has_seamed_rows(source: Source<'_>) -> bool {
    source.inline().is_some_and(|step| {
        matches!((step.work, step.node.kind), (Work::Kind, Kind::Pieces(it)) if it.cut_rows(step.shape))
    })
}

/// How many operands of `pass` would be copied for a seam, since a short row is streamed whole.
fn copied_seams(pass: &Pass<'_>, tuning: &Tuning) -> usize {
    let row = pass.dims.first().map_or(1, |row| row.extent) * pass.source.format().size;
    let edges = pass
        .source
        .inline()
        .filter(|_| row < tuning.cut_rows_from)
        .map_or(&[][..], |step| step.edges);
    edges.iter().filter(|edge| has_seamed_rows(edge.source)).count()
}

impl Schedule {
    /// For working memory of `scratch` bytes, and at least `shares` tiles if threads are to share it.
    pub fn new(pass: &Pass<'_>, (scratch, shares): (usize, usize), tuning: &Tuning) -> Self {
        let bytes = volume(pass.dims).saturating_mul(pass.source.format().size);
        if bytes < tuning.tile_bytes.min(tuning.stream_from)
            && pass.source.needs().reads.saturating_mul(bytes) < tuning.prefetch_from
            && (shares == 1 && pass.held.is_empty())
        {
            // It would be one tile anyway, or else its steps cut it.
            let tiling = Tiling::whole(pass.dims.iter().map(|dim| dim.extent));
            return Self::bare(tiling, Store::Cached, Fetch::Never);
        }
        let streams = &mut Streams::new();
        streams::find(pass, streams);
        let inline = pass.source.inline();
        let whole = |tile| Tiling::exactly(streams, tile);
        if let Some(step) = inline.filter(|step| step.node.is_whole() && !step.copies()) {
            return Self::bare(whole(shares_of(pass, step, shares)), Store::Cached, Fetch::Never);
        }
        if let Some(axis) = streams::lookup_across(streams)
            .filter(|_| pass.block.is_empty() && pass.source.needs().reads < REPEATS)
        {
            // A few rows stay in the cache until all their elements have been looked up.
            let mut tile: AxisVec<usize> = pass.dims.iter().map(|_| 1).collect();
            tile[0] = (SHORT_RUN / streams[0].format.size.max(1)).clamp(1, pass.dims[0].extent);
            tile[axis] = pass.dims[axis].extent;
            for (k, dim) in pass.dims.iter().enumerate() {
                // Short rows come several at a time, or tiles would be mostly starting.
                let bytes = tile.iter().product::<usize>() * streams[0].format.size.max(1);
                tile[k] = dim.extent.min(tile[k] * (tuning.tile_bytes / bytes).max(1));
            }
            return Self::bare(whole(tile), Store::Cached, Fetch::Never);
        }
        let (target, updates) = (&streams[0], pass.updates());
        let is_large = can_stream(target, tuning);
        if bytes < tuning.stream_from
            && let Some(tiling) = repeating(pass, streams, shares, tuning)
        {
            return Self::bare(tiling, Store::Cached, Fetch::Never);
        }
        if let Some((tile, sides)) = sweep::panel(pass, streams, (is_large, shares), tuning) {
            return Self::bare(Tiling::with_tile(streams, tile), Store::Swept(sides), Fetch::Ahead);
        }
        if let Some((tiling, fetch)) = woven(pass, streams, shares, tuning) {
            return Self::bare(tiling, Store::Cached, fetch);
        }
        if is_large && !updates {
            let schedule = Self::storing(Store::Streamed, pass, streams, (scratch, shares), tuning);
            let computing =
                inline.filter(|step| matches!(step.work, Work::Formula(_) | Work::Reduce(_)));
            let bytes = target.layout.count() * target.format.size;
            let is_worth = |step: &Step<'_>| {
                let is_heavy = matches!(step.work, Work::Formula(calls) if calls.effort() > 1)
                    || !pass.held.is_empty();
                let seams = copied_seams(pass, tuning);
                bytes >= tuning.stream_arithmetic_from[usize::from(is_heavy)]
                    && seams < if tuning.likes_bursts { 1 } else { 2 }
                    && (!tuning.runs_ahead || schedule.beats_stores(pass, step, streams))
            };
            let is_short = computing.is_some() && schedule.tiling.followed_run(streams) < LONG_RUN;
            let pays = match tuning.streams_slowly {
                true => {
                    inline.is_none()
                        && !schedule.stages
                        && bytes >= tuning.stream_arithmetic_from[1]
                }
                // Short rows of several pieces would go through a buffer.
                false
                    if tuning.runs_ahead
                        && tuning.stream_from > 0
                        && has_seamed_rows(pass.source) =>
                {
                    let computes = inline.is_some_and(|step| step.nests());
                    let row = pass.dims.first().map_or(1, |row| row.extent);
                    row * target.format.size > if computes { LINE } else { PAGE }
                }
                false => computing.is_none_or(is_worth),
            };
            // A copy that needs no buffer is faster streamed even so.
            let is_cleared = bytes >= tuning.unmapped_from
                && (inline.is_some() || schedule.stages)
                && schedule.tiling.runs(target).1 >= LONG_RUN;
            if !is_cleared && ((is_short && !favours_rows(streams, tuning)) || pays) {
                return schedule;
            }
        }
        Self::storing(Store::Cached, pass, streams, (scratch, shares), tuning)
    }

    /// Whether streaming the long rows of `step` beats a processor that runs ahead of ordinary stores. Those hide
    /// behind a fold or a costly function. Plain arithmetic gains only on whole lines, with inputs that can be asked for in time.
    fn beats_stores(&self, pass: &Pass<'_>, step: &Step<'_>, streams: &[Access]) -> bool {
        let Work::Formula(calls) = step.work else { return !pass.held.is_empty() };
        let goes_on = |it: &Access| it.layout.modes.iter().all(|mode| mode.stride != -1);
        let target = &streams[0];
        let is_dense = target.layout.dense_prefix().1 * target.format.size >= 2 * PAGE;
        let is_led = is_dense && heavy(streams).all(goes_on);
        let folds = step
            .edges
            .iter()
            .map(|edge| edge.source.needs())
            .any(|it| it.reads > 1 || it.grain.compact);
        !pass.held.is_empty() || (!folds && (self.stages || (is_led && calls.cost < HIDING)))
    }

    /// For tiles that need no carries.
    fn bare(tiling: Tiling, store: Store, fetch: Fetch) -> Self {
        Self {
            tiling,
            run: AxisVec::new(),
            store,
            fetch,
            stages: false,
            contiguous: false,
            carries: 0,
        }
    }

    #[inline(never)]
    fn storing(
        store: Store,
        pass: &Pass<'_>,
        streams: &[Access],
        (scratch, shares): (usize, usize),
        tuning: &Tuning,
    ) -> Self {
        let streamed = store == Store::Streamed;
        let work = Tiled::new(pass, streams, (streamed, scratch), tuning);
        let (tiling, run, fetch) = work.choose(shares);
        let (stages, contiguous) = (work.staging.rearranges, work.is_contiguous());
        let mut schedule = Self { tiling, run, store, fetch, stages, contiguous, carries: 0 };
        if streamed {
            let most = if schedule.tiling.anchors_target() { 1 } else { work.most_carries() };
            schedule.carries = schedule.carry_pitches().1.min(most).next_power_of_two();
        }
        schedule
    }

    /// Numbers the destination's runs in a block: the step for each axis, and how many there are.
    pub fn carry_pitches(&self) -> (AxisVec<usize>, usize) {
        let mut pitches = AxisVec::new();
        let mut runs = 1;
        for (axis, (tile, block)) in self.tiling.tile.iter().zip(&self.tiling.block).enumerate() {
            let span = if self.run.contains(&axis) { 1 } else { tile * block };
            pitches.push(if span > 1 { runs } else { 0 });
            runs *= span;
        }
        (pitches, runs)
    }
}
