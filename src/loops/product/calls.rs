//! Calls the kernels on the tiles of a block.

use core::array::from_fn;

use super::{
    axes::Group,
    blocks::Blocks,
    kernels::Kernels,
    tiles::{DOTS, Offsets, Tile},
};

/// The offsets of a block's tiles, from the outermost loop to the innermost.
#[derive(Clone, Copy, Default)]
pub struct Tables<'s> {
    pub batches: &'s [Offsets],
    pub rows: &'s [Offsets],
    /// The axes of the row's group that are not in the row.
    pub lines: &'s [Offsets],
    pub terms: &'s [Offsets],
    pub step: Offsets,
    /// The elements in the row.
    pub width: usize,
}

/// Computes a block whose row is summed, and of whose factors so many are `followed`.
///
/// # Safety
///
/// That of [`Loop::run`](super::tiles::Loop::run).
pub unsafe fn dots(mut tile: Tile<'_>, kernels: &Kernels, followed: usize) {
    let (kernel, width) = (kernels.dots[followed], tile.width);
    // A lone sum is cut into parts, which do not wait for one another.
    let parts = DOTS / followed.max(1);
    let part = width / parts / kernels.lanes * kernels.lanes;
    // SAFETY: the caller's block, or parts of its one row.
    unsafe {
        let (&[[first, second, result]], true) = (tile.rows, part >= DOTS * kernels.lanes) else {
            return kernel(&mut tile);
        };
        let bytes = |k: usize| (k * part / kernels.parts * kernels.format.size) as isize;
        let rows: [_; DOTS + 1] = from_fn(|k| [first + bytes(k), second + bytes(k), result]);
        let tile = &mut Tile { rows: &rows[..parts], width: part, ..tile };
        kernel(tile);
        if width > parts * part {
            (tile.rows, tile.width, tile.adds) = (&rows[parts..=parts], width - parts * part, true);
            kernel(tile);
        }
    }
}

/// Computes a block whose row, of that `group`, is in the result, in tiles of at most `height` rows.
///
/// # Safety
///
/// That of [`Loop::run`](super::tiles::Loop::run), for all the tiles of the block.
pub unsafe fn strips<'t>(
    mut tile: Tile<'t>,
    tables: &Tables<'t>,
    (group, height): (Group, usize),
    blocks: &Blocks,
    kernels: &Kernels,
) {
    let (firsts, width, strip) = (tile.starts, tile.width, blocks.strip * kernels.parts);
    let (strips, last) = (width.div_ceil(strip), (width - 1) % strip + 1);
    let kernel = |rows: &[Offsets], width: usize| {
        let registers = width.div_ceil(kernels.lanes);
        match group {
            Group::Batch => kernels.batched[registers - 1],
            _ => kernels.outer[registers - 1][(rows.len() * kernels.parts - 1) / 2]
                .expect("a smaller tile fits the registers too"),
        }
    };
    let mut chosen = (0, [kernels.scaled; 2]);
    for batch in tables.batches {
        for rows in tables.rows.chunks(height) {
            if rows.len() != chosen.0 {
                chosen = (rows.len(), [kernel(rows, strip), kernel(rows, last)]);
            }
            tile.rows = rows;
            for line in tables.lines {
                for k in 0..strips {
                    for t in 0..3 {
                        let offset = batch[t] + line[t] + k as isize * blocks.next_strip[t];
                        tile.starts[t] = firsts[t].wrapping_offset(offset);
                    }
                    let is_last = k + 1 == strips;
                    tile.width = if is_last { last } else { strip };
                    // SAFETY: a tile of the block, with the kernel for its size.
                    unsafe { chosen.1[usize::from(is_last)](&mut tile) };
                }
            }
        }
    }
}
