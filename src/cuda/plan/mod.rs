//! From aligned layouts to a launch: the tile, how each input is read, and the class of kernel.
//!
//! The CPU's `align` has already merged and ordered the modes, so mode 0 is the destination's
//! innermost. Nothing here touches the device.

mod operand;
mod padding;
mod tile;

use alloc::vec::Vec;

use self::padding::Usage;
pub(super) use self::{operand::Operand, padding::Padding, tile::Tile};
use crate::{
    Result,
    error::error,
    layout::{AxisVec, MAX_RANK},
};

/// The threads of a block.
pub(super) const THREADS: usize = 256;

/// The bytes of the widest operand in a tile: 64 for each thread.
const TILE_BYTES: usize = 16 << 10;

/// The bytes of all staged inputs in a tile. With half as many again, and the largest padding, they
/// fit in the 48 KiB of shared memory that a kernel gets without asking.
const STAGED_BYTES: usize = 24 << 10;

/// Smaller tensors get smaller tiles, until there are this many or each has this many elements.
const FEWEST_TILES: usize = 256;
const SMALLEST_TILE: usize = 1024;

/// The bytes of the widest access.
const PACK_BYTES: usize = 16;

/// The most elements in one access where tiles are staged, since each is then a read of its own.
const STAGED_WIDTH: usize = 8;

/// How a kernel reads one input: see `Direct` and `Staged` in `tiles.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    Direct { width: usize },
    Staged { width: usize, loads: usize },
}

/// What a kernel knows of its layouts when it is compiled. Counts are rounded up, so that few classes
/// serve all shapes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Class {
    /// Room for the modes of a tile.
    pub axes: usize,
    /// Room for the modes of the grid.
    pub modes: usize,
    /// The elements that a thread writes in one access: a run.
    pub width: usize,
    /// The runs whose loads are under way together.
    pub runs: usize,
    /// A run may cross from one row of the tile to the next, as in interleaving three channels.
    pub crosses: bool,
    /// Offsets within a tile have 64 bits. A tile's origin always has.
    pub wide: bool,
    pub inputs: Vec<Reading>,
}

/// An input's tile in shared memory.
pub(super) struct Stage {
    pub order: AxisVec<usize>,
    pub start: usize,
    pub padding: Padding,
}

pub(super) struct Plan<'a> {
    /// The destination, then each input.
    pub operands: &'a [Operand<'a>],
    pub tile: Tile,
    /// The tile's modes in the destination's order.
    pub order: AxisVec<usize>,
    /// For each operand.
    pub stages: Vec<Option<Stage>>,
    pub class: Class,
    pub blocks: u32,
    pub shared_bytes: u32,
}

/// The first of `most` elements, a word of them and one for which `packs` holds. Allowing the widths
/// between would gain little, and make more classes.
fn widest(most: usize, size: usize, packs: impl Fn(usize) -> bool) -> usize {
    [most, (4 / size).clamp(1, most)].into_iter().find(|&width| packs(width)).unwrap_or(1)
}

/// How many accesses of `bytes` a thread makes before it waits for the first.
fn in_flight(bytes: usize) -> usize {
    if bytes >= 8 { 4 } else { 8 }
}

fn room(needed: usize, steps: &[usize]) -> usize {
    steps.iter().copied().find(|&step| step >= needed).unwrap_or(MAX_RANK)
}

impl<'a> Plan<'a> {
    /// Plans a destination that is not empty.
    pub fn new(operands: &'a [Operand<'a>]) -> Result<Self> {
        let (output, inputs) = (&operands[0], &operands[1..]);
        let is_staged = |input: &Operand<'_>| input.streams() && !input.follows_destination();
        let streaming: Vec<_> =
            [output].into_iter().chain(inputs.iter().filter(|input| input.streams())).collect();
        let staged: usize = inputs.iter().filter(|i| is_staged(i)).map(|input| input.size).sum();

        let largest = streaming.iter().map(|operand| operand.size).fold(1, usize::max);
        let target = (TILE_BYTES / largest)
            .min(STAGED_BYTES / staged.max(1))
            .min((output.layout.count() / FEWEST_TILES).max(SMALLEST_TILE));
        let tile = Tile::grow(&streaming, target);
        let order = output.order_in(&tile);

        // A wide store beside narrow loads would scatter those, so all take one width.
        let direct = || streaming.iter().filter(|o| !is_staged(o) && !o.repeats());
        let size = direct().map(|operand| operand.size).fold(output.size, usize::max);
        let most = (PACK_BYTES / size).min(if staged > 0 { STAGED_WIDTH } else { usize::MAX });
        let width = widest(most, size, |width| {
            output.packs(&tile, &order, width) && direct().all(|o| o.packs(&tile, &order, width))
        });
        let crosses = order.first().is_some_and(|&mode| !tile.divides(mode, 1, width));

        let (mut stages, mut classes, mut shared_bytes) = (alloc::vec![None], Vec::new(), 0);
        for input in inputs {
            let size = input.size;
            let reading = if is_staged(input) {
                let own = input.order_in(&tile);
                let most = width.max(4 / size).min(PACK_BYTES / size);
                let packed = widest(most, size, |width| input.packs(&tile, &own, width));
                let axis = |&mode| (tile.extent(mode), tile.dense_stride(&own, mode));
                let axes = order.iter().map(axis).collect();
                let padding =
                    Usage { size, write_width: packed, read_width: width, axes }.padding();
                stages.push(Some(Stage { order: own, start: shared_bytes, padding }));
                shared_bytes += padding.apply(tile.volume() * size).next_multiple_of(8);
                Reading::Staged { width: packed, loads: in_flight(packed * size) }
            } else {
                stages.push(None);
                let packs = width * size <= PACK_BYTES && input.packs(&tile, &order, width);
                let same = input.repeats() && !crosses;
                Reading::Direct { width: if packs { width } else { usize::from(!same) } }
            };
            classes.push(reading);
        }

        let loaded = classes.iter().filter(|c| matches!(c, Reading::Direct { .. })).count();
        let class = Class {
            axes: room(order.len(), &[2, 3, 4, 6, 10, 15]),
            modes: room(tile.grid().count(), &[8]),
            width,
            // With no loads to overlap, more runs would only be more code.
            runs: if loaded == 0 {
                2
            } else {
                (in_flight(width * size) / loaded.div_ceil(2)).max(1)
            },
            crosses,
            wide: operands.iter().any(|operand| operand.is_wide(&tile)),
            inputs: classes,
        };
        let blocks: usize = tile.grid().map(|mode| tile.count(mode)).product();
        let blocks = i32::try_from(blocks).map_err(|_| {
            let count = output.layout.count();
            error!(Overflow, "{count} elements take {blocks} blocks, more than one launch can have")
        })?;
        let (blocks, shared_bytes) = (blocks as u32, shared_bytes as u32);
        Ok(Self { operands, tile, order, stages, class, blocks, shared_bytes })
    }
}
