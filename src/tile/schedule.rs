//! The planner. It is not generic and holds no pointers.

use super::{sweep, tiling::Tiling, tuning::Tuning};
use crate::{
    layout::{Access, AxisVec, Space},
    simd::LINE,
};

/// The shortest run that is read in place. Staging shorter ones joins them into longer rows.
const DIRECT_READ: usize = 4 * LINE;

/// Rows take in further axes until they have this many bytes.
const LONG_ROW: usize = 8 * LINE;

/// The processor's own prefetcher keeps up with runs this long.
const LONG_RUN: usize = 32 * LINE;

/// Tiles that fill no buffer can be this many times larger.
pub const UNSTAGED: usize = 4;

/// The most rows that can have a partial line waiting to be streamed.
const CARRIES: usize = 512;

/// Above this many inputs, their layouts take the stack space of half the carries and staging.
const MANY_INPUTS: usize = 8;

/// How a tile reaches the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// The only input is staged straight into it.
    Move,
    /// The fused loop writes its rows.
    Rows,
    /// Rows are streamed past the cache.
    Stream,
    /// It has no useful rows, so the tile is computed in a buffer and copied out.
    Scatter,
    /// The only input is transposed straight past the cache, this many source rows at a time. The
    /// tile is a panel, whose row axes are those contiguous in the destination.
    Sweep(usize),
}

/// How to run an aligned job.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub tiling: Tiling,
    /// How many of the innermost axes together make a row. A tile cuts at most the last of them.
    pub row_axes: usize,
    /// The axis on which a tile's contiguous runs in the destination end.
    pub run_axis: usize,
    pub store: Store,
    pub prefetch: bool,
    /// Carries for streaming: a power of two, or zero.
    pub carries: usize,
}

/// How many inner axes of an operand can be used in place, if its runs have `least` bytes.
fn reach(access: &Access, least: usize) -> Option<usize> {
    let (axes, run) = access.layout.dense_prefix();
    (access.space == Space::Memory
        && (run * access.format.size >= least || axes == access.layout.modes.len()))
    .then_some(axes)
}

impl Schedule {
    pub fn new(accesses: &[Access], copies: bool, updates: bool, tuning: &Tuning) -> Self {
        let target = &accesses[0];
        let bytes = target.layout.count() * target.format.size;
        if !updates
            && target.format.plain
            && bytes >= tuning.stream_from
            && reach(target, 4 * LINE).is_some()
        {
            let swept = if copies { sweep::schedule(accesses, tuning) } else { None };
            let schedule = swept.unwrap_or_else(|| Self::storing(Store::Stream, accesses, tuning));
            // Ordinary stores to long runs overlap with arithmetic, and streaming ones do not. They
            // win until the destination is far too large for the cache.
            if copies
                || bytes / 4 >= tuning.stream_from
                || schedule.tiling.shortest_run(accesses) < LONG_RUN
            {
                return schedule;
            }
        }
        let store = match reach(target, LINE) {
            _ if copies => Store::Move,
            Some(_) => Store::Rows,
            None => Store::Scatter,
        };
        Self::storing(store, accesses, tuning)
    }

    fn storing(store: Store, accesses: &[Access], tuning: &Tuning) -> Self {
        let (target, inputs) = (&accesses[0], &accesses[1..]);
        let (bytes, streams) = (target.layout.count() * target.format.size, store == Store::Stream);
        let mut row_limit = if store == Store::Scatter {
            target.layout.modes.len()
        } else {
            target.layout.dense_prefix().0
        };
        let mut staged = if store == Store::Scatter { target.format.size } else { 0 };
        for input in inputs {
            match reach(input, DIRECT_READ) {
                Some(axes) => row_limit = row_limit.min(axes),
                None => staged += input.format.size,
            }
        }
        let short_rows = accesses.iter().any(|access| reach(access, LONG_RUN).is_none());
        let share = if inputs.len() > MANY_INPUTS { 2 } else { 1 };
        let widest = accesses.iter().map(|access| access.format.size).fold(1, usize::max);
        let distant = streams || bytes >= tuning.prefetch_from;
        let buffered = store != Store::Move && staged > 0;
        let budget = if buffered || (short_rows && distant) {
            tuning.tile_bytes / share
        } else {
            tuning.tile_bytes.saturating_mul(UNSTAGED)
        };
        let mut tiling = Tiling::new(accesses, (budget / staged.max(widest)).max(1));

        let whole_axes = tiling
            .tile
            .iter()
            .zip(&tiling.extents)
            .take_while(|(tile, extent)| tile == extent)
            .count();
        let (mut row_axes, mut row_bytes) = (0, target.format.size);
        while row_axes < row_limit.min(whole_axes + 1) && row_bytes < LONG_ROW {
            row_bytes *= tiling.tile[row_axes];
            row_axes += 1;
        }
        let run_axis = whole_axes.min(target.layout.dense_prefix().0.saturating_sub(1));
        let prefetch = streams || (distant && tiling.shortest_run(accesses) < LONG_RUN);
        if prefetch {
            tiling.extend_blocks(accesses, run_axis, CARRIES / share);
        }
        let mut schedule = Self { tiling, row_axes, run_axis, store, prefetch, carries: 0 };
        if streams {
            schedule.carries = schedule.carry_pitches().1.min(CARRIES / share).next_power_of_two();
        }
        schedule
    }

    /// Whether the rows of an input, or of the destination, are used where they lie.
    pub fn in_place(&self, access: &Access) -> bool {
        access.space == Space::Memory && access.layout.dense_prefix().0 >= self.row_axes
    }

    /// The byte strides of an operand's staging buffer, and its size.
    pub fn staging(&self, access: &Access) -> (AxisVec<isize>, usize) {
        let mut strides = AxisVec::new();
        let mut bytes = access.format.size;
        for (axis, &extent) in self.tiling.tile.iter().enumerate() {
            // A transposition writes down columns, which must not all fall in a few cache sets.
            if axis == self.row_axes && access.format.align <= LINE / 2 {
                bytes = match bytes {
                    ..128 => bytes,
                    _ if bytes.is_multiple_of(4 * LINE) => bytes + LINE,
                    _ => bytes.next_multiple_of(LINE / 2),
                };
            }
            let repeats = axis >= self.row_axes && access.layout.modes[axis].stride == 0;
            strides.push(if repeats { 0 } else { bytes as isize });
            bytes *= if repeats { 1 } else { extent };
        }
        (strides, bytes)
    }

    /// Numbers the destination's runs in a block: the step for each axis, and how many there are.
    pub fn carry_pitches(&self) -> (AxisVec<usize>, usize) {
        let mut pitches = AxisVec::new();
        let mut runs = 1;
        for (axis, (tile, block)) in self.tiling.tile.iter().zip(&self.tiling.block).enumerate() {
            let span = if axis > self.run_axis { tile * block } else { 1 };
            pitches.push(if span > 1 { runs } else { 0 });
            runs *= span;
        }
        (pitches, runs)
    }
}
