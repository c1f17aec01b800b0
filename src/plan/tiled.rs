//! The size and the shape of the tiles of an ordinary pass, and how they are fetched.

use super::{
    fetch::{Fetch, is_followed, slabs},
    limits::{
        BAND, BANDS, FEW_INPUTS, LONG_RUN, READING_WEIGHT, REPEATS, SHORT_RUN, UNSTAGED,
        WRITING_WEIGHT,
    },
    staging::{Staging, has_rows, natural},
    step::{Pass, Step, Work},
    tiling::{Tiling, collides, heavy, lined_axis},
};
use crate::{
    graph::Kind,
    kernel::{CARRIES, Carry},
    layout::{Access, AxisVec, volume},
    simd::PAGE,
    tuning::Tuning,
};

/// Whether ordinary stores along long rows beat streaming short ones: the processor streams slowly,
/// and no more bytes lie across the destination's rows than it has.
pub fn favours_rows(streams: &[Access], tuning: &Tuning) -> bool {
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
pub fn tiles(pass: &Pass<'_>, streams: &[Access], most: usize, weight: (usize, usize)) -> Tiling {
    match pass.block {
        [] => Tiling::new(streams, most.max(1), weight),
        block => Tiling::exactly(streams, block.iter().copied().collect()),
    }
}

/// What the choices depend on.
pub struct Tiled<'t, 'g> {
    pass: &'t Pass<'g>,
    streams: &'t [Access],
    tuning: &'t Tuning,
    pub staging: Staging,
    /// The step that computes a tile, unless that is only copied. It may be a `formula`.
    inline: Option<&'g Step<'g>>,
    formula: Option<&'g Step<'g>>,
    streamed: bool,
    /// The tensors lie beyond the caches.
    distant: bool,
    /// It is a reduction, which has buffers of its own, and whose result is little beside its operand.
    reduces: bool,
    /// The bytes of working memory that carries and buffers share. Large graphs leave less.
    spare: usize,
    /// The bytes for each element of a tile, in the widest tensor or in all the buffers.
    widest: usize,
}

impl<'t, 'g> Tiled<'t, 'g> {
    pub fn new(
        pass: &'t Pass<'g>,
        streams: &'t [Access],
        (streamed, scratch): (bool, usize),
        tuning: &'t Tuning,
    ) -> Self {
        let (staging, needs) = (Staging::new(pass, streams, streamed, tuning), pass.source.needs());
        let (inline, size) = (pass.source.inline(), streams[0].format.size);
        // Narrow inputs leave a target more of the cache.
        let input = staging.turned_size.unwrap_or(size).min(size);
        Self {
            pass,
            streams,
            tuning,
            inline,
            formula: inline.filter(|step| matches!(step.work, Work::Formula(_))),
            streamed,
            distant: streamed || volume(pass.dims) * (size + input) / 2 >= tuning.prefetch_from,
            reduces: needs.reads >= REPEATS,
            spare: scratch.saturating_sub(needs.floor + 2 * BAND),
            widest: streams.iter().map(|it| it.format.size).fold(staging.size.max(1), usize::max),
            staging,
        }
    }

    /// The tiles for so many `shares`, the axes along their runs in the destination, and how they are fetched.
    pub fn choose(&self, shares: usize) -> (Tiling, AxisVec<usize>, Fetch) {
        let Self { pass, streams, tuning, streamed, .. } = *self;
        let (share, weight) = (volume(pass.dims).div_ceil(shares), self.weight());
        let slabs = if streamed { None } else { slabs(pass, streams, share, tuning) };
        let is_led = self.is_led() || slabs.is_some();
        let mut tiling =
            slabs.unwrap_or_else(|| tiles(pass, streams, self.elements().min(share), weight));
        let may_widen = is_led && self.inline.is_some() && !self.reduces && pass.block.is_empty();
        if may_widen && tiling.shortest_run(streams) < LONG_RUN {
            // A batch of small matrices is fetched a whole one at a time, which its step cuts to fit.
            let wide = Tiling::new(streams, self.unstaged().min(share).max(1), (1, 1));
            if wide.shortest_run(streams) >= PAGE {
                tiling = wide;
            }
        }
        let anchored = streamed && self.staging.is_reordered && pass.held.is_empty();
        if anchored {
            tiling.anchor(streams, &self.staging.order);
        }
        let dense = streams[0].layout.dense_prefix().0;
        let whole =
            (0..dense).take_while(|&axis| tiling.tile[axis] == tiling.extents[axis]).count();
        let run: AxisVec<usize> = (0..dense.min(whole + 1)).collect();

        let shortest = tiling.followed_run(streams);
        if !(streamed || is_led || (self.distant && self.idles(shortest))) {
            return (tiling, run, if tuning.runs_ahead { Fetch::InLoops } else { Fetch::Never });
        }
        if !anchored && pass.held.is_empty() && !(tuning.follows_runs && weight.0 > 1) {
            tiling.extend_blocks(streams, &run, self.most_carries());
        }
        let fetch = self.fetch(&tiling, shortest);
        (tiling, run, fetch)
    }

    /// Whether everything is one row.
    pub fn is_contiguous(&self) -> bool {
        (!self.streamed && self.staging.size == 0 && self.pass.dims.len() < 2)
            && self.streams.iter().all(|access| has_rows(access, &self.staging.order, usize::MAX))
    }

    pub fn most_carries(&self) -> usize {
        let bytes = self.spare / if self.inline.is_some() { 4 } else { 2 };
        1 << (bytes / size_of::<Carry>()).clamp(1, CARRIES).ilog2()
    }

    /// Whether even long runs are fetched a tile ahead.
    fn is_led(&self) -> bool {
        self.distant && self.tuning.follows_runs && heavy(&self.streams[1..]).count() <= FEW_INPUTS
    }

    fn is_buffered(&self) -> bool {
        self.staging.size > 0 && (self.streamed || (self.inline.is_some() && !self.reduces))
    }

    /// The formula, if the pass holds nothing for it.
    fn lone_formula(&self) -> Option<&Step<'_>> {
        self.formula.filter(|_| self.pass.held.is_empty())
    }

    /// Whether a formula is left to cut its tile to fit. A fold beneath it would cut the parts again.
    fn is_banded(&self) -> bool {
        self.lone_formula().is_some()
            && (self.staging.rearranges && !self.distant && self.pass.source.needs().reads == 1)
    }

    /// Whether a formula fetches rows of any pitch itself. It is then best with long runs of the destination.
    fn leads_itself(&self) -> bool {
        let reads_memory =
            |step: &Step<'_>| step.edges.iter().all(|it| it.source.inline().is_none());
        (self.tuning.likes_rows && self.streamed && !self.staging.rearranges)
            && self.lone_formula().is_some_and(reads_memory)
    }

    fn unstaged(&self) -> usize {
        UNSTAGED * self.tuning.tile_bytes / self.widest
    }

    /// The most elements in a tile.
    fn elements(&self) -> usize {
        let Self { pass, streams, tuning, ref staging, inline, widest, spare, .. } = *self;
        let is_pool = inline.is_some_and(|step| matches!(step.node.kind, Kind::Pool { .. }));
        let has_short_rows = || streams.iter().any(|it| !has_rows(it, &natural(streams), LONG_RUN));
        // Other steps cut their tiles to fit, and would spend a small one mostly on starting their operands.
        let is_cramped = (inline.is_none()
            || self.formula.is_some()
            || (staging.rearranges && is_pool))
            && (self.is_buffered()
                || (self.distant && (staging.size > 0 || inline.is_none()) && has_short_rows()));
        if self.is_contiguous() && pass.source.needs().reads == 1 && !self.is_led() {
            volume(pass.dims)
        } else if is_cramped {
            let carries = if self.streamed { self.most_carries() * size_of::<Carry>() } else { 0 };
            let more = tuning.staged_bytes.min((spare + BAND).saturating_sub(carries));
            let bytes = tuning.tile_bytes.max(if inline.is_some() { more } else { 0 });
            // However many buffers there are, a tile has enough elements to be worth starting.
            let buffered = (bytes / widest.div_ceil(UNSTAGED).max(staging.size))
                .min(tuning.tile_bytes / staging.turned_size.unwrap_or(1).max(1))
                .max((tuning.tile_bytes / 16).min(spare / widest));
            buffered * if self.is_banded() { BANDS } else { self.formula.map_or(1, Step::scale) }
        } else if self.is_led() {
            self.unstaged()
        } else {
            // A tile with seams is several boxes, each of which starts the operands anew. A pool only cuts it again.
            let scale = if inline.is_some() && !is_pool { BANDS } else { 1 };
            self.unstaged().max(tuning.block_bytes / 2 / widest) * scale
        }
    }

    /// As the runs of the sources are to those of the destination.
    fn weight(&self) -> (usize, usize) {
        let Self { streams, tuning, ref staging, streamed, .. } = *self;
        let writes_bytes = self.formula.is_some() && streams[0].format.size == 1;
        match staging.is_reordered {
            _ if self.leads_itself() => (1, WRITING_WEIGHT),
            _ if self.reduces && !streamed => (self.pass.source.needs().reads, 1),
            true if !streamed => (1, 1),
            true if staging.turned_size.is_some() || lined_axis(&streams[0]).is_none() => (2, 1),
            true => (READING_WEIGHT, 1),
            false if self.is_banded() || writes_bytes => (1, 2),
            false if !self.distant || self.inline.is_none() => (1, 1),
            false if favours_rows(streams, tuning) => (1, WRITING_WEIGHT),
            false if favours_columns(streams, tuning) => (READING_WEIGHT, 1),
            false => (1, 1),
        }
    }

    /// Whether memory would stand idle: while a buffer is worked on, or at the start of each of the `shortest` runs.
    fn idles(&self, shortest: usize) -> bool {
        (self.is_buffered() && self.staging.heavy_size > 0)
            || (!self.pass.held.is_empty() && !self.tuning.runs_ahead)
            || shortest < if self.inline.is_some() { PAGE + 1 } else { LONG_RUN }
    }

    /// For tiles that are to be fetched in some way.
    fn fetch(&self, tiling: &Tiling, shortest: usize) -> Fetch {
        let Self { streams, tuning, ref staging, streamed, .. } = *self;
        let is_long = match streamed {
            true => {
                let is_direct = self.inline.is_some() && !staging.rearranges;
                shortest >= 4 * PAGE
                    && (staging.is_reordered || !self.pass.held.is_empty() || is_direct)
            }
            false => shortest >= 2 * PAGE,
        };
        let is_late = || {
            (tuning.follows_runs && staging.rearranges && shortest < LONG_RUN)
                && !is_followed(tiling, &streams[usize::from(streamed)..], tuning)
        };
        match self.lone_formula() {
            _ if self.leads_itself() || (is_long && tuning.likes_bursts) => Fetch::InLoops,
            Some(_) if is_late() => Fetch::Late,
            Some(_) if tuning.likes_rows => Fetch::Both,
            _ => Fetch::Ahead,
        }
    }
}
