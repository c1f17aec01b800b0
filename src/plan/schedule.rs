//! How one pass goes through memory: its tiles, and how they are read and written.

use super::{
    fetch::{Fetch, is_followed, slabs},
    limits::{
        BAND, BANDS, FEW_INPUTS, HIDING, LONG_RUN, READING_WEIGHT, REPEATS, SHORT_RUN, UNSTAGED,
        WRITING_WEIGHT,
    },
    shares::shares_of,
    staging::{Staging, has_rows, natural},
    step::{Pass, Source, Step, Work},
    streams::{self, Streams},
    sweep,
    tiling::{Tiling, collides, heavy, lined_axis},
};
use crate::{
    graph::Kind,
    kernel::{CARRIES, Carry},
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

/// Whether ordinary stores along long rows beat streaming short ones: the processor streams slowly,
/// and no more bytes lie across the destination's rows than it has.
fn favours_rows(streams: &[Access], tuning: &Tuning) -> bool {
    let natural = natural(streams);
    let across = heavy(&streams[1..]).filter(|input| !has_rows(input, &natural, SHORT_RUN));
    let bytes: usize = across.map(|input| input.format.size).sum();
    tuning.streams_slowly && (1..=streams[0].format.size).contains(&bytes)
}

/// Whether an input needs long runs more than the destination does, since only its rows collide.
fn favours_columns(streams: &[Access], tuning: &Tuning) -> bool {
    heavy(&streams[1..]).any(|input| {
        let own = input.layout.modes.iter().position(|mode| mode.stride.unsigned_abs() == 1);
        collides(input, 0, tuning) && own.is_some_and(|axis| !collides(&streams[0], axis, tuning))
    })
}

/// The blocks of `pass` if it has any, and otherwise tiles as [`Tiling::new`] makes them.
fn tiles(pass: &Pass<'_>, streams: &[Access], most: usize, weight: (usize, usize)) -> Tiling {
    match pass.block {
        [] => Tiling::new(streams, most.max(1), weight),
        block => Tiling::exactly(streams, block.iter().copied().collect()),
    }
}

/// The tiles of a pass that ends in no formula and goes straight through a few runs, since it rearranges only within short
/// rows or reverses them.
fn woven(pass: &Pass<'_>, streams: &[Access], shares: usize, tuning: &Tuning) -> Option<Tiling> {
    let (count, size) = (volume(pass.dims), pass.source.format().size.max(1));
    let is_woven = |mode: &Mode| mode.stride == -1 || (mode.stride == 1 && mode.extent < LANE);
    let is_plain =
        |step: &Step<'_>| matches!(step.work, Work::Kind) && !step.nests() && pass.held.is_empty();
    let weaves = (tuning.tile_bytes..tuning.weaves_below).contains(&count.saturating_mul(size))
        && pass.source.inline().is_none_or(is_plain)
        && heavy(streams).any(|it| it.layout.modes.iter().any(is_woven));
    let most = (UNSTAGED * tuning.tile_bytes / size).min(count.div_ceil(shares));
    weaves
        .then(|| tiles(pass, streams, most, (1, 1)))
        .filter(|it| it.shortest_run(streams) >= tuning.tile_bytes / 4)
}

/// The tiles of a copy that rearranges a tensor and repeats its rows. Each has the repeats of what it rearranges.
fn repeating(
    pass: &Pass<'_>,
    streams: &[Access],
    shares: usize,
    tuning: &Tuning,
) -> Option<Tiling> {
    let size = pass.source.format().size.max(1);
    let is_apart = pass.dims.first().is_some_and(|row| row.from.unsigned_abs() > 1);
    let axis = pass.dims.iter().position(|dim| dim.from == 0)?;
    let Dim { extent, to, .. } = pass.dims[axis];
    if !is_apart || pass.source.step().is_some() || (to as usize).saturating_mul(size) < LINE {
        return None;
    }
    let mut once: Streams = streams.iter().cloned().collect();
    once.iter_mut().for_each(|it| it.layout.modes[axis].extent = 1);
    let mut tile = Tiling::new(&once, (tuning.tile_bytes / size).max(1), (1, 1)).tile;
    tile[axis] = extent.div_ceil(shares).min(REPEATS);
    Some(Tiling::exactly(streams, tile))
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
        if let Some(tiling) = woven(pass, streams, shares, tuning) {
            return Self::bare(tiling, Store::Cached, Fetch::Never);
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
            let is_short = computing.is_some() && schedule.tiling.shortest_run(streams) < LONG_RUN;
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
        let goes_on = |it: &Access| it.layout.modes.iter().all(|mode| mode.stride >= 0);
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
        let (target, streamed, inline) =
            (&streams[0], store == Store::Streamed, pass.source.inline());
        let (count, needs) = (volume(pass.dims), pass.source.needs());
        let staging = &Staging::new(pass, streams, streamed, tuning);
        let &Staging { ref order, is_reordered, rearranges: stages, size: staged, .. } = staging;
        // Narrow inputs leave a target more of the cache.
        let input = staging.turned_size.unwrap_or(usize::MAX).min(target.format.size);
        let distant = streamed || count * (target.format.size + input) / 2 >= tuning.prefetch_from;
        let is_led = distant && tuning.follows_runs && heavy(&streams[1..]).count() <= FEW_INPUTS;
        // A reduction has buffers of its own, and its result is little beside its operand.
        let reduces = needs.reads >= REPEATS;
        let buffered = staged > 0 && (streamed || (inline.is_some() && !reduces));
        // Carries and buffers share the working memory, of which large graphs leave less.
        let spare = scratch.saturating_sub(needs.floor + 2 * BAND);
        let most_carries = 1
            << (spare / if inline.is_some() { 4 } else { 2 } / size_of::<Carry>())
                .clamp(1, CARRIES)
                .ilog2();

        // The elements in a tile.
        let widest =
            streams.iter().map(|access| access.format.size).fold(staged.max(1), usize::max);
        let contiguous = !streamed
            && staged == 0
            && pass.dims.len() < 2
            && streams.iter().all(|access| has_rows(access, order, usize::MAX));
        let natural = natural(streams);
        let short_rows = streams.iter().any(|access| !has_rows(access, &natural, LONG_RUN));
        // Other steps cut their tiles to fit, and would spend a small one mostly on starting their operands.
        let formula = inline.filter(|step| matches!(step.work, Work::Formula(_)));
        let is_formula = formula.is_some();
        let is_pool = |step: &Step<'_>| matches!(step.node.kind, Kind::Pool { .. });
        let cramped = inline.is_none_or(|step| is_formula || (stages && is_pool(step)))
            && (buffered || (short_rows && distant && (staged > 0 || inline.is_none())));
        // Such a formula cuts its tile to fit, as a fold beneath it would again.
        let is_banded =
            is_formula && stages && !distant && pass.held.is_empty() && needs.reads == 1;
        let (share, unstaged) = (count.div_ceil(shares), UNSTAGED * tuning.tile_bytes / widest);
        let most = if contiguous && needs.reads == 1 && !is_led {
            count
        } else if cramped {
            let carries = if streamed { most_carries * size_of::<Carry>() } else { 0 };
            let more = tuning.staged_bytes.min((spare + BAND).saturating_sub(carries));
            let bytes = tuning.tile_bytes.max(if inline.is_some() { more } else { 0 });
            // However many buffers there are, a tile has enough elements to be worth starting.
            (bytes / widest.div_ceil(UNSTAGED).max(staged))
                .min(tuning.tile_bytes / staging.turned_size.unwrap_or(1).max(1))
                .max((tuning.tile_bytes / 16).min(spare / widest))
                * if is_banded { BANDS } else { 1 }
        } else if is_led {
            unstaged
        } else {
            // A tile with seams is several boxes, each of which starts the operands anew. A pool only cuts it again.
            let restarts = inline.is_some_and(|step| !is_pool(step));
            unstaged.max(tuning.block_bytes / 2 / widest) * if restarts { BANDS } else { 1 }
        };

        // Such a formula fetches rows of any pitch itself, and is best with long runs of the destination.
        let leads_itself = tuning.likes_rows
            && (streamed && !stages && pass.held.is_empty())
            && formula.is_some_and(|step| step.edges.iter().all(|it| it.source.inline().is_none()));

        // Its shape.
        let weight = match is_reordered {
            _ if leads_itself => (1, WRITING_WEIGHT),
            _ if reduces && !streamed => (needs.reads, 1),
            true if !streamed => (1, 1),
            true if staging.turned_size.is_some() || lined_axis(target).is_none() => (2, 1),
            true => (READING_WEIGHT, 1),
            false if is_banded || (is_formula && target.format.size == 1) => (1, 2),
            false if !distant || inline.is_none() => (1, 1),
            false if favours_rows(streams, tuning) => (1, WRITING_WEIGHT),
            false if favours_columns(streams, tuning) => (READING_WEIGHT, 1),
            false => (1, 1),
        };
        let slabs = if streamed { None } else { slabs(pass, streams, share, tuning) };
        let is_led = is_led || slabs.is_some();
        let mut tiling = slabs.unwrap_or_else(|| tiles(pass, streams, most.min(share), weight));
        if is_led
            && inline.is_some()
            && !reduces
            && pass.block.is_empty()
            && tiling.shortest_run(streams) < LONG_RUN
        {
            // A batch of small matrices is fetched a whole one at a time, which its step cuts to fit.
            let wide = Tiling::new(streams, unstaged.min(share).max(1), (1, 1));
            if wide.shortest_run(streams) >= PAGE {
                tiling = wide;
            }
        }
        let anchored = streamed && is_reordered && pass.held.is_empty();
        if anchored {
            tiling.anchor(streams, order);
        }
        let dense = target.layout.dense_prefix().0;
        let whole =
            (0..dense).take_while(|&axis| tiling.tile[axis] == tiling.extents[axis]).count();
        let run: AxisVec<usize> = (0..dense.min(whole + 1)).collect();

        // Memory would stand idle while a buffer is worked on, and at the start of each short run.
        let holds = !pass.held.is_empty() && !tuning.runs_ahead;
        let idles = (buffered && staging.heavy_size > 0) || holds;
        let (shortest, short) =
            (tiling.shortest_run(streams), if inline.is_some() { PAGE + 1 } else { LONG_RUN });
        let prefetch = streamed || is_led || (distant && (idles || shortest < short));
        if prefetch && !anchored && pass.held.is_empty() && !(tuning.follows_runs && weight.0 > 1) {
            tiling.extend_blocks(streams, &run, most_carries);
        }
        let is_late = tuning.follows_runs
            && is_formula
            && pass.held.is_empty()
            && stages
            && shortest < LONG_RUN
            && !is_followed(&tiling, &streams[usize::from(streamed)..], tuning);
        let is_long = shortest >= if streamed { 4 * PAGE } else { 2 * PAGE }
            && (!streamed
                || is_reordered
                || !pass.held.is_empty()
                || (inline.is_some() && !stages));
        let fetch = match (prefetch, is_late) {
            (false, _) if tuning.runs_ahead => Fetch::InLoops,
            (true, _) if leads_itself || (is_long && tuning.likes_bursts) => Fetch::InLoops,
            (false, _) => Fetch::Never,
            (true, true) => Fetch::Late,
            _ if tuning.likes_rows && is_formula && pass.held.is_empty() => Fetch::Both,
            (true, false) => Fetch::Ahead,
        };
        let mut schedule = Self { tiling, run, store, fetch, stages, contiguous, carries: 0 };
        if streamed {
            let most = if schedule.tiling.anchors_target() { 1 } else { most_carries };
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
