//! What suits a processor that [follows runs](crate::simd::Caches::follows_runs). One long run alone
//! keeps few lines on their way there, so even work on long runs has small tiles, each fetched during
//! the one before.

use super::{
    limits::{FAR_READ, FOLLOWED_RUNS, LONG_RUN, REPEATS, SLAB},
    step::Pass,
    tiling::{Tiling, collides, heavy},
};
use crate::{
    layout::{Access, volume},
    tuning::Tuning,
};

/// When memory is asked for before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetch {
    Never,
    /// A tile ahead.
    Ahead,
    /// By each loop of a formula, just before its own reads.
    Late,
    /// Within the inner loops of formulas and reductions, where they read long runs in place.
    InLoops,
    /// Long runs in that way, and the rest a tile ahead.
    Both,
}

/// Whether the processor can follow all the short runs of a tile into the next.
pub fn is_followed(tiling: &Tiling, streams: &[Access], tuning: &Tuning) -> bool {
    let short = |access| Some(tiling.runs(access)).filter(|&(_, bytes)| bytes < LONG_RUN);
    heavy(streams).filter_map(short).map(|(count, _)| count).sum::<usize>() <= FOLLOWED_RUNS
        && !heavy(streams).any(|access| collides(access, 0, tuning))
}

/// Tiles of at `most` so many results for a large reduction, if each reads one slab of memory.
pub fn slabs(pass: &Pass<'_>, streams: &[Access], most: usize, tuning: &Tuning) -> Option<Tiling> {
    let (inputs, reads) = (heavy(&streams[1..]), pass.source.needs().reads);
    let each = inputs.clone().map(|input| input.format.size).sum::<usize>().saturating_mul(reads);
    let is_far = volume(pass.dims).saturating_mul(each) / FAR_READ > tuning.prefetch_from;
    if !(tuning.follows_runs && is_far && reads >= REPEATS && pass.held.is_empty()) {
        return None;
    }
    let results = Some(most.min(SLAB * tuning.tile_bytes / each)).filter(|&it| it > 1)?;
    let tiling = Tiling::new(streams, results, (reads, 1));
    let is_slab = |input: &Access| {
        let steps = input.layout.modes.iter().zip(&tiling.tile);
        let spans = steps.map(|(mode, tile)| mode.stride.unsigned_abs().saturating_mul(tile - 1));
        (results * reads / 4..=results * reads * 2).contains(&spans.fold(0, usize::saturating_add))
    };
    inputs.clone().all(is_slab).then_some(tiling)
}
