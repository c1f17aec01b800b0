//! The shape of a tile, and of the block of tiles that is finished before the next.
//!
//! Memory is fast in long runs, and each operand has runs along different axes. A tile therefore
//! grows along the axes of whichever operand has the shortest run so far. A block then extends the
//! sources' runs to a page, so that each page is looked up once and not once for each tile.

use crate::{
    layout::{Access, AxisVec},
    simd::LINE,
};

const PAGE: usize = 4096;

/// Extents for each axis of an aligned job, innermost first.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub extents: AxisVec<usize>,
    pub tile: AxisVec<usize>,
    /// Tiles in a block.
    pub block: AxisVec<usize>,
    /// The axes on which a block has several tiles, in the order to visit them.
    pub block_axes: AxisVec<usize>,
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

/// The operands whose traffic counts: a broadcast one that is read many times stays in the cache.
pub fn heavy(accesses: &[Access]) -> impl Iterator<Item = &Access> + Clone {
    let repeats = |access: &Access| {
        access
            .layout
            .modes
            .iter()
            .filter(|mode| mode.stride == 0)
            .map(|mode| mode.extent)
            .product::<usize>()
    };
    accesses.iter().filter(move |access| repeats(access) < 16)
}

impl Tiling {
    /// Tiles of at most `volume` elements, each its own block.
    pub fn new(accesses: &[Access], volume: usize) -> Self {
        let extents: AxisVec<usize> =
            accesses[0].layout.modes.iter().map(|mode| mode.extent).collect();
        let ones: AxisVec<usize> = extents.iter().map(|_| 1).collect();
        let whole = accesses[0].layout.count() <= volume;
        let mut tiling = Self {
            tile: if whole { extents.clone() } else { ones.clone() },
            extents,
            block: ones,
            block_axes: AxisVec::new(),
        };
        if !whole {
            tiling.grow(accesses, volume);
            tiling.balance(accesses);
        }
        tiling
    }

    /// These tiles, evened out, each its own block.
    pub fn with_tile(accesses: &[Access], tile: AxisVec<usize>) -> Self {
        let mut tiling = Self { tile, ..Self::new(accesses, usize::MAX) };
        tiling.balance(accesses);
        tiling
    }

    fn grow(&mut self, accesses: &[Access], volume: usize) {
        let mut held = 1;
        loop {
            let candidates =
                heavy(accesses).filter_map(|access| frontier(access, |axis| self.tile[axis]));
            let wider = |axis: usize| {
                (2 * self.tile[axis]).min(self.extents[axis]).min(volume / (held / self.tile[axis]))
            };
            let Some((axis, _)) = candidates
                .filter(|&(axis, _)| wider(axis) > self.tile[axis])
                .min_by_key(|&(_, run)| run)
            else {
                return;
            };
            let extent = wider(axis);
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
            let steps = heavy(accesses)
                .map(|access| access.layout.modes[axis].stride.unsigned_abs() * access.format.size);
            let grain = steps
                .map(|bytes| LINE >> bytes.trailing_zeros().min(LINE.ilog2()))
                .filter(|&grain| grain <= *tile)
                .max()
                .unwrap_or(1);
            let widest = *tile / grain * grain;
            *tile = extent.div_ceil(extent.div_ceil(widest)).next_multiple_of(grain);
        }
    }

    /// Joins tiles into blocks that span at most `rows` of the destination's runs along `run_axis`.
    pub fn extend_blocks(&mut self, accesses: &[Access], run_axis: usize, rows: usize) {
        let mut spanned: usize = self.tile.iter().skip(run_axis + 1).product();
        loop {
            let inputs = heavy(&accesses[1..])
                .filter_map(|access| frontier(access, |axis| self.tile[axis] * self.block[axis]));
            let next = inputs
                .filter(|&(axis, run)| run < PAGE && axis > run_axis && self.block[axis] == 1)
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

    /// The bytes in the shortest run of any operand in a tile.
    pub fn shortest_run(&self, accesses: &[Access]) -> usize {
        heavy(accesses)
            .filter_map(|access| frontier(access, |axis| self.tile[axis]))
            .map(|(_, run)| run)
            .min()
            .unwrap_or(usize::MAX)
    }

    /// Blocks on `axis`.
    pub fn blocks(&self, axis: usize) -> usize {
        self.extents[axis].div_ceil(self.tile[axis] * self.block[axis])
    }

    /// Places for a tile in all the blocks. In a last block some may lie past the edge.
    pub fn steps(&self) -> usize {
        (0..self.extents.len()).map(|axis| self.blocks(axis) * self.block[axis]).product()
    }
}
