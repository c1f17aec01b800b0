//! The shape of a tile, and of the block of tiles that is finished before the next.
//!
//! Memory is fast in long runs, and each operand has runs along different axes. A tile therefore
//! grows along the axes of whichever operand has the shortest run so far. A block then extends the
//! sources' runs to a page, so that each page is looked up once and not once for each tile.

use arrayvec::ArrayVec;

use super::limits::{REPEATS, SHORT_RUN};
use crate::{
    layout::{Access, AxisVec, Space},
    simd::{LINE, PAGE},
    tuning::Tuning,
};

/// An axis whose tiles move back by up to `slack` elements, to start at the lines of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub axis: usize,
    pub operand: usize,
    pub slack: usize,
}

/// Extents for each axis of an aligned job, innermost first.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub extents: AxisVec<usize>,
    pub tile: AxisVec<usize>,
    /// Tiles in a block.
    pub block: AxisVec<usize>,
    /// The axes on which a block has several tiles, in the order to visit them.
    pub block_axes: AxisVec<usize>,
    /// All axes, in the order to visit blocks in.
    pub order: AxisVec<usize>,
    /// Axes on which tiles start at the lines of an operand, wherever it lies.
    pub anchors: ArrayVec<Anchor, 3>,
}

/// The axis along which an operand's run continues past a box of `size`, and that run in bytes.
fn frontier(access: &Access, size: impl Fn(usize) -> usize) -> Option<(usize, usize)> {
    let modes = access.layout.modes.iter().enumerate().filter(|(_, mode)| mode.stride != 0);
    let (axis, edge) = modes
        .clone()
        .filter(|&(axis, mode)| size(axis) < mode.extent)
        .min_by_key(|(_, mode)| mode.stride.unsigned_abs())?;
    let inside = modes.filter(|(_, mode)| mode.stride.unsigned_abs() <= edge.stride.unsigned_abs());
    Some((
        axis,
        inside.fold(access.format.size.max(1), |run, (axis, mode)| {
            run.saturating_mul(size(axis).min(mode.extent))
        }),
    ))
}

/// An operand's contiguous axis, if all its runs along it start at the same place in a line.
pub fn lined_axis(access: &Access) -> Option<usize> {
    let (modes, size) = (&access.layout.modes, access.format.size);
    let axis = modes.iter().position(|mode| mode.stride == 1)?;
    let ragged = modes
        .iter()
        .filter(|mode| !mode.stride.unsigned_abs().wrapping_mul(size).is_multiple_of(LINE));
    (access.space == Space::Memory && LINE.is_multiple_of(size) && ragged.count() == 1)
        .then_some(axis)
}

/// Whether an operand's traffic counts: a broadcast one that is read many times stays in the cache.
pub fn is_heavy(access: &Access) -> bool {
    let repeated = access.layout.modes.iter().filter(|mode| mode.stride == 0);
    repeated.map(|mode| mode.extent).product::<usize>() < REPEATS
}

/// Whether an operand's runs [collide](Tuning::collide), as a loop along its mode `axis` meets them.
pub fn collides(access: &Access, axis: usize, tuning: &Tuning) -> bool {
    let pitch = |stride: isize| stride.unsigned_abs().wrapping_mul(access.format.size);
    let mode = access.layout.modes.get(axis).filter(|mode| mode.stride != 0);
    mode.is_some_and(|mode| tuning.collide(mode.extent.min(LINE), pitch(mode.stride)))
}

/// Whether an operand is read backwards in runs that are too short for the processor to follow.
pub fn turns_back(access: &Access) -> bool {
    access.layout.modes.iter().filter(|mode| mode.stride < 0).any(|mode| {
        (2 * LINE..2 * PAGE).contains(
            &(mode.stride.unsigned_abs() * mode.extent).saturating_mul(access.format.size),
        )
    })
}

pub fn heavy(accesses: &[Access]) -> impl Iterator<Item = &Access> + Clone {
    accesses.iter().filter(|access| is_heavy(access))
}

impl Tiling {
    /// Tiles of at most `volume` elements, each its own block, in which the sources' runs are to the
    /// destination's as the two weights are.
    pub fn new(accesses: &[Access], volume: usize, weight: (usize, usize)) -> Self {
        Self::at_least(&|_| 1, accesses, volume, weight)
    }

    /// The same, grown from a tile that has the `least` extent on each axis.
    pub fn at_least(
        least: &dyn Fn(usize) -> usize,
        accesses: &[Access],
        volume: usize,
        weight: (usize, usize),
    ) -> Self {
        let mut tiling = Self::whole(accesses[0].layout.modes.iter().map(|mode| mode.extent));
        if accesses[0].layout.count() > volume {
            tiling.tile.iter_mut().enumerate().for_each(|(axis, it)| *it = least(axis).min(*it));
            tiling.grow(accesses, volume, weight);
            tiling.balance(accesses);
        }
        tiling
    }

    /// One tile of these extents.
    #[inline]
    pub fn whole(extents: impl ExactSizeIterator<Item = usize> + Clone) -> Self {
        Self {
            order: (0..extents.len()).collect(),
            anchors: ArrayVec::new(),
            tile: extents.clone().collect(),
            block: extents.clone().map(|_| 1).collect(),
            extents: extents.collect(),
            block_axes: AxisVec::new(),
        }
    }

    /// These tiles, each its own block.
    pub fn exactly(accesses: &[Access], tile: AxisVec<usize>) -> Self {
        Self { tile, ..Self::new(accesses, usize::MAX, (1, 1)) }
    }

    /// The same, evened out.
    pub fn with_tile(accesses: &[Access], tile: AxisVec<usize>) -> Self {
        let mut tiling = Self::exactly(accesses, tile);
        tiling.balance(accesses);
        tiling
    }

    fn grow(&mut self, accesses: &[Access], volume: usize, weight: (usize, usize)) {
        let mut held: usize = self.tile.iter().product();
        loop {
            let frontier = |access| frontier(access, |axis| self.tile[axis]);
            // Among equal runs the destination's goes first, unless they are short and of one weight.
            let target = frontier(&accesses[0]).map(|(axis, run)| {
                let yields = run < SHORT_RUN && weight == (1, 1);
                (
                    axis,
                    (run.saturating_mul(weight.0) / weight.1).saturating_add(usize::from(yields)),
                )
            });
            let candidates = target.into_iter().chain(heavy(&accesses[1..]).filter_map(frontier));
            let wider = |axis: usize| {
                (2 * self.tile[axis]).min(self.extents[axis]).min(volume / (held / self.tile[axis]))
            };
            let Some((axis, _)) = candidates
                .filter(|&(axis, _)| wider(axis) > self.tile[axis])
                .min_by_key(|&(_, run)| run)
            else {
                return;
            };
            // An axis that would be cut in two is taken whole, so that its runs join.
            let (all, is_target) = (self.extents[axis], target.is_some_and(|it| it.0 == axis));
            let reach = wider(axis) * if is_target { 4 } else { 3 } / 2;
            let extent =
                if all <= reach.min(volume / (held / self.tile[axis])) { all } else { wider(axis) };
            held = held / self.tile[axis] * extent;
            self.tile[axis] = extent;
        }
    }

    /// Evens out the tiles on each axis, keeping whole lines where an operand is contiguous.
    fn balance(&mut self, accesses: &[Access]) {
        for (axis, (tile, &extent)) in self.tile.iter_mut().zip(&self.extents).enumerate() {
            if *tile == 1 || *tile == extent {
                continue;
            }
            let steps = heavy(accesses).map(|access| {
                access.layout.modes[axis].stride.unsigned_abs().wrapping_mul(access.format.size)
            });
            let grain = steps
                .map(|bytes| LINE >> bytes.trailing_zeros().min(LINE.ilog2()))
                .filter(|&grain| grain <= *tile)
                .max()
                .unwrap_or(1);
            let widest = *tile / grain * grain;
            *tile = extent.div_ceil(extent.div_ceil(widest)).next_multiple_of(grain);
        }
    }

    /// Anchors the axes on which a tile has few lines of an operand. Otherwise each of its runs
    /// would straddle one line more, and share it with a tile that may come much later.
    pub fn anchor(&mut self, accesses: &[Access], order: &[usize]) {
        for (operand, access) in accesses.iter().enumerate() {
            let Some(axis) = lined_axis(access) else { continue };
            let (size, tile) = (access.format.size, self.tile[axis]);
            if tile < self.extents[axis]
                && (tile * size).is_multiple_of(LINE)
                && tile * size <= SHORT_RUN
                && self.anchors.iter().all(|anchor| anchor.axis != axis)
            {
                _ = self.anchors.try_push(Anchor { axis, operand, slack: LINE / size - 1 });
            }
        }
        // No tile then leaves a line for the next to complete, so they can follow the inputs.
        if self.anchors_target() {
            self.order = order.iter().copied().collect();
        }
    }

    /// Whether tiles start at the destination's lines.
    pub fn anchors_target(&self) -> bool {
        self.anchors.first().is_some_and(|anchor| anchor.operand == 0)
    }

    /// Joins tiles into blocks that span at most `rows` of the destination's runs along `run_axis`.
    pub fn extend_blocks(&mut self, accesses: &[Access], runs: &[usize], rows: usize) {
        let across = (0..self.tile.len()).filter(|axis| !runs.contains(axis));
        let mut spanned: usize = across.map(|axis| self.tile[axis]).product();
        loop {
            let inputs = heavy(&accesses[1..])
                .filter_map(|access| frontier(access, |axis| self.tile[axis] * self.block[axis]));
            let next = inputs
                .filter(|&(axis, run)| run < PAGE && !runs.contains(&axis) && self.block[axis] == 1)
                .min_by_key(|&(_, run)| run);
            let Some((axis, run)) = next else { return };
            let tiles = self.extents[axis].div_ceil(self.tile[axis]);
            let most = PAGE.div_ceil(run).min(rows / spanned);
            if most < 2 {
                return;
            }
            self.block[axis] = tiles.div_ceil(tiles.div_ceil(most));
            self.block_axes.push(axis);
            spanned *= self.block[axis];
        }
    }

    /// How many runs an operand has in a tile, and the bytes of each.
    pub fn runs(&self, access: &Access) -> (usize, usize) {
        let run = frontier(access, |axis| self.tile[axis]).map_or(usize::MAX, |(_, run)| run);
        (self.tile.iter().product::<usize>().saturating_mul(access.format.size).div_ceil(run), run)
    }

    /// The bytes in the shortest run of any operand in a tile.
    pub fn shortest_run(&self, accesses: &[Access]) -> usize {
        heavy(accesses).map(|access| self.runs(access).1).min().unwrap_or(usize::MAX)
    }

    /// The same as the processor's prefetcher finds it, to which a run that [`turns_back`] is short.
    pub fn followed_run(&self, accesses: &[Access]) -> usize {
        let most = if heavy(accesses).any(turns_back) { SHORT_RUN } else { usize::MAX };
        self.shortest_run(accesses).min(most)
    }

    /// Blocks on `axis`.
    pub fn blocks(&self, axis: usize) -> usize {
        let slack =
            self.anchors.iter().find(|anchor| anchor.axis == axis).map_or(0, |anchor| anchor.slack);
        (self.extents[axis] + slack).div_ceil(self.tile[axis] * self.block[axis])
    }

    /// Places for a tile in all the blocks. In a last block some may lie past the edge.
    pub fn steps(&self) -> usize {
        (0..self.extents.len()).map(|axis| self.blocks(axis) * self.block[axis]).product()
    }
}
