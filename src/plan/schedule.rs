//! How one pass goes through memory: its tiles, and how they are read and written.

use super::{
    limits::{
        BAND, DIRECT_COPY, DIRECT_READ, FOLLOWED_RUNS, GAIN, LONG_RUN, READING_WEIGHT, REPEATS,
        SHORT_RUN, UNSTAGED, WRITING_WEIGHT,
    },
    step::{Edge, Pass, Place, Source, Step, Work},
    streams::{self, Streams},
    sweep,
    tiling::{Tiling, collides, heavy, is_heavy, lined_axis},
    usage::routine_cost,
};
use crate::{
    graph::Kind,
    kernel::{CARRIES, Carry},
    layout::{Access, AxisVec, OrderBy, Space, volume},
    node::request::axis_of,
    simd::{LINE, PAGE},
    tuning::Tuning,
};

/// How a tile reaches the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// By ordinary stores.
    Cached,
    /// Past the cache.
    Streamed,
    /// A tensor is transposed straight past the cache, and the tile is a panel.
    Swept(sweep::Sides),
}

/// When memory is asked for before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetch {
    Never,
    /// A tile ahead.
    Ahead,
    /// By each loop of a formula, just before its own reads.
    Late,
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

/// Whether a loop with its axes in this order reads an operand in runs of `least` bytes, or in one.
fn has_rows(access: &Access, order: &[usize], least: usize) -> bool {
    let mut run = 1;
    for mode in order.iter().map(|&axis| access.layout.modes[axis]) {
        if mode.stride != run as isize {
            return access.space == Space::Memory && run * access.format.size >= least;
        }
        run *= mode.extent;
    }
    access.space == Space::Memory
}

/// An input's order of axes, if computing in that and rearranging the result stages fewer bytes than
/// the destination's order does. `transpose(a + b)` then takes one transposition and not two.
fn inputs_order(streams: &[Access], natural: &[usize], updates: bool) -> Option<AxisVec<usize>> {
    let inputs = || heavy(&streams[1..]);
    let staged = |order: &[usize]| -> usize {
        inputs()
            .filter(|input| !has_rows(input, order, DIRECT_READ))
            .map(|input| input.format.size)
            .sum()
    };
    let orders = inputs().map(|input| {
        let mut order: AxisVec<usize> = natural.iter().copied().collect();
        order.order_by(|&axis| (crate::node::order::pace(input.layout.modes[axis].stride), axis));
        order
    });
    // An old value has to be rearranged on the way in as well.
    let rearranged = streams[0].format.size * (1 + usize::from(updates));
    orders
        .min_by_key(|order| staged(order))
        .filter(|order| staged(order) + rearranged < staged(natural))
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
    let natural: AxisVec<usize> = (0..streams[0].layout.modes.len()).collect();
    let across = heavy(&streams[1..]).filter(|input| !has_rows(input, &natural, DIRECT_READ));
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

/// Whether the processor can follow all the short runs of a tile into the next.
fn is_followed(tiling: &Tiling, streams: &[Access], tuning: &Tuning) -> bool {
    let short = |access| Some(tiling.runs(access)).filter(|&(_, bytes)| bytes < LONG_RUN);
    heavy(streams).filter_map(short).map(|(count, _)| count).sum::<usize>() <= FOLLOWED_RUNS
        && !heavy(streams).any(|access| collides(access, 0, tuning))
}

/// The tile of a step that is computed all at once, which is cut only for threads: along the outermost
/// axis that costs least to cut, and never along the added axis of a scatter.
fn shares_of(pass: &Pass<'_>, step: &Step<'_>, shares: usize) -> AxisVec<usize> {
    let mut tile: AxisVec<usize> = pass.dims.iter().map(|dim| dim.extent).collect();
    let axis = |k: usize| axis_of(step.shape, pass.dims[k].from).map(|(axis, _)| axis);
    let cost = |tile: &[usize]| {
        let mut extents: AxisVec<usize> = step.shape.iter().map(|_| 1).collect();
        (0..tile.len()).for_each(|k| axis(k).into_iter().for_each(|axis| extents[axis] *= tile[k]));
        routine_cost(step.node, &extents, &[]).unwrap_or(tile.iter().product::<usize>() as f64)
    };
    for _ in 0..shares.next_power_of_two().ilog2() {
        let is_added = |k| matches!(step.node.kind, Kind::Scatter { axis: added, .. } if axis(k) == Some(added));
        let halves = (0..tile.len()).rev().filter(|&k| tile[k] > 1 && !is_added(k)).map(|k| {
            let mut half = tile.clone();
            half[k] = half[k].div_ceil(2);
            (cost(&half), half)
        });
        match halves.reduce(|a, b| if b.0 < a.0 * (1.0 - GAIN) { b } else { a }) {
            Some((less, half)) if less < 0.8 * cost(&tile) => tile = half,
            _ => break,
        }
    }
    tile
}

fn has_seamed_rows(edge: &Edge<'_>) -> bool {
    edge.source.step().filter(|step| step.place.get() == Place::Inline).is_some_and(|step| {
        let (Kind::Pieces(pieces), Some(&extent)) = (step.node.kind, step.shape.last()) else {
            return false;
        };
        matches!(step.work, Work::Kind) && pieces.stretch(step.shape.len() - 1, 0).len < extent
    })
}

impl Schedule {
    /// For working memory of `scratch` bytes, and at least `shares` tiles if threads are to share it.
    pub fn new(pass: &Pass<'_>, (scratch, shares): (usize, usize), tuning: &Tuning) -> Self {
        let streams = &mut Streams::new();
        streams::find(pass, streams);
        let inline = pass.source.step().filter(|step| step.place.get() == Place::Inline);
        let whole = |tile| Tiling { tile, ..Tiling::new(streams, usize::MAX, (1, 1)) };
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
            return Self::bare(whole(tile), Store::Cached, Fetch::Never);
        }
        let (target, updates) = (&streams[0], pass.updates());
        if !updates && can_stream(target, tuning) {
            if let (None, Source::Memory(_) | Source::Step(_)) = (inline, pass.source)
                && pass.held.is_empty()
                && let Some((tile, sides)) = sweep::panel(streams, tuning)
            {
                return Self::bare(
                    Tiling::with_tile(streams, tile),
                    Store::Swept(sides),
                    Fetch::Ahead,
                );
            }
            let schedule = Self::storing(Store::Streamed, pass, streams, (scratch, shares), tuning);
            let computing =
                inline.filter(|step| matches!(step.work, Work::Formula(_) | Work::Reduce(_)));
            let bytes = target.layout.count() * target.format.size;
            // A streamed row is written whole, so an operand with a seam in it would have to be copied.
            let is_worth = |step: &Step<'_>| {
                let is_heavy = matches!(step.work, Work::Formula(calls) if calls.effort() > 1)
                    || !pass.held.is_empty();
                bytes >= tuning.stream_arithmetic_from[usize::from(is_heavy)]
                    && step.edges.iter().filter(|edge| has_seamed_rows(edge)).count() < 2
            };
            let is_short = computing.is_some() && schedule.tiling.shortest_run(streams) < LONG_RUN;
            let pays = match tuning.streams_slowly {
                true => {
                    inline.is_none()
                        && !schedule.stages
                        && bytes >= tuning.stream_arithmetic_from[1]
                }
                false => computing.is_none_or(is_worth),
            };
            if (is_short && !favours_rows(streams, tuning)) || pays {
                return schedule;
            }
        }
        Self::storing(Store::Cached, pass, streams, (scratch, shares), tuning)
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
        let (target, inputs, streamed) = (&streams[0], &streams[1..], store == Store::Streamed);
        let inline = pass.source.step().filter(|step| step.place.get() == Place::Inline);
        let (size, count, needs) = (target.format.size, volume(pass.dims), pass.source.needs());
        let natural: AxisVec<usize> = (0..pass.dims.len()).collect();
        let reordered = inline.and_then(|_| inputs_order(streams, &natural, pass.updates()));
        let order = reordered.as_ref().unwrap_or(&natural);

        // The bytes of buffers for each element.
        let least = if inline.is_none() && streamed { DIRECT_COPY } else { DIRECT_READ };
        let strided = || inputs.iter().filter(|input| !has_rows(input, order, least));
        let through_buffer =
            inline.is_some_and(|step| streamed && !matches!(step.work, Work::Formula(_)));
        // Inputs that lie alike beneath a computed operand are rearranged as one.
        let is_new =
            |&(k, input): &(usize, &Access)| needs.each == 0 || !inputs[..k].contains(input);
        let own = inputs.iter().enumerate().filter(is_new).map(|(_, input)| input);
        let own = own.filter(|input| is_heavy(input) && !has_rows(input, order, least));
        // Of an input that is constant along long rows, only a stretch of each is staged.
        let is_constant = |input: &Access| {
            let row = order.first().map(|&axis| input.layout.modes[axis]);
            row.is_some_and(|row| row.stride == 0 && row.extent >= LONG_RUN)
        };
        let largest = strided()
            .filter(|input| !is_constant(input))
            .map(|input| input.format.size)
            .max()
            .unwrap_or(0);
        let mut weighty = needs.each + own.map(|input| input.format.size).sum::<usize>();
        let stages = weighty > 0 || reordered.is_some();
        if inline.is_some()
            && (reordered.is_some() || through_buffer || !has_rows(target, order, LINE))
        {
            weighty += size;
        }
        let staged = weighty.max(largest);
        let distant = streamed || count * size >= tuning.prefetch_from;
        let short_rows = streams.iter().any(|access| !has_rows(access, &natural, LONG_RUN));
        // A reduction has buffers of its own, and its result is little beside its operand.
        let reduces = needs.reads >= REPEATS;
        let buffered = staged > 0 && (streamed || (inline.is_some() && !reduces));
        // Carries and buffers share the working memory, of which large graphs leave less.
        let spare = scratch.saturating_sub(needs.floor + 2 * BAND);
        let most_carries = 1
            << (spare / if inline.is_some() { 4 } else { 2 } / size_of::<Carry>())
                .clamp(1, CARRIES)
                .ilog2();
        let widest =
            streams.iter().map(|access| access.format.size).fold(staged.max(1), usize::max);
        let contiguous = !streamed
            && staged == 0
            && pass.dims.len() < 2
            && streams.iter().all(|access| has_rows(access, order, usize::MAX));
        // A step that only streams through a buffer cuts its tiles to fit that.
        let cramped = (buffered || (short_rows && distant && (staged > 0 || inline.is_none())))
            && (stages || !through_buffer);
        // One long run alone keeps too few lines on their way.
        let is_led = distant && tuning.follows_runs;
        let most = if contiguous && needs.reads == 1 && !is_led {
            count
        } else if cramped {
            let turned = heavy(inputs).filter(|input| !has_rows(input, order, least));
            let turned = turned.map(|input| input.format.size).fold(1, usize::max);
            let carries = if streamed { most_carries * size_of::<Carry>() } else { 0 };
            let more = tuning.staged_bytes.min((spare + BAND).saturating_sub(carries));
            let bytes = tuning.tile_bytes.max(if inline.is_some() { more } else { 0 });
            // However many buffers there are, a tile has enough elements to be worth starting.
            (bytes / widest.div_ceil(UNSTAGED).max(staged))
                .min(tuning.tile_bytes / turned)
                .max((tuning.tile_bytes / 16).min(spare / widest))
        } else if is_led {
            UNSTAGED * tuning.tile_bytes / widest
        } else {
            (UNSTAGED * tuning.tile_bytes).max(tuning.block_bytes / 2) / widest
        };
        let weight = match reordered {
            _ if reduces && !streamed => (needs.reads, 1),
            Some(_) if !streamed => (1, 1),
            Some(_) if heavy(inputs).any(|input| !has_rows(input, order, least)) => (2, 1),
            Some(_) if lined_axis(target).is_none() => (2, 1),
            Some(_) => (READING_WEIGHT, 1),
            None if distant && inline.is_some() && favours_rows(streams, tuning) => {
                (1, WRITING_WEIGHT)
            }
            None if distant && inline.is_some() && favours_columns(streams, tuning) => {
                (READING_WEIGHT, 1)
            }
            None => (1, 1),
        };
        let mut tiling = match pass.block {
            [] => Tiling::new(streams, most.min(count.div_ceil(shares)).max(1), weight),
            block => Tiling {
                tile: block.iter().copied().collect(),
                ..Tiling::new(streams, usize::MAX, (1, 1))
            },
        };
        if is_led && inline.is_some() && pass.block.is_empty() {
            // A batch of small matrices is fetched a whole one at a time, which its step cuts to fit.
            let most = (UNSTAGED * tuning.tile_bytes / widest).min(count.div_ceil(shares));
            let wide = Tiling::new(streams, most.max(1), (1, 1));
            if tiling.shortest_run(streams) < LONG_RUN && wide.shortest_run(streams) >= PAGE {
                tiling = wide;
            }
        }
        let anchored = streamed && reordered.is_some() && pass.held.is_empty();
        if anchored {
            tiling.anchor(streams, order);
        }
        let dense = target.layout.dense_prefix().0;
        let whole =
            (0..dense).take_while(|&axis| tiling.tile[axis] == tiling.extents[axis]).count();
        let run: AxisVec<usize> = (0..dense.min(whole + 1)).collect();
        // Memory would stand idle while a buffer is worked on, and at the start of each short run.
        let idles = (buffered && weighty > 0) || !pass.held.is_empty();
        let short = if inline.is_some() { PAGE + 1 } else { LONG_RUN };
        let prefetch =
            streamed || is_led || (distant && (idles || tiling.shortest_run(streams) < short));
        if prefetch && !anchored && pass.held.is_empty() && !(tuning.follows_runs && weight.0 > 1) {
            tiling.extend_blocks(streams, &run, most_carries);
        }
        let computes = inline.is_some_and(|step| matches!(step.work, Work::Formula(_)));
        let fetch = match tuning.follows_runs
            && computes
            && pass.held.is_empty()
            && stages
            && tiling.shortest_run(streams) < LONG_RUN
            && !is_followed(&tiling, &streams[usize::from(streamed)..], tuning)
        {
            _ if !prefetch => Fetch::Never,
            true => Fetch::Late,
            false => Fetch::Ahead,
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
