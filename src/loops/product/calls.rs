//! Calls the kernels on the tiles of a block.

use core::array::from_fn;

use super::{
    axes::Group,
    batched::BLOCKED,
    blocks::Blocks,
    kernels::Kernels,
    tiles::{DOTS, Offsets, STREAMS, Tile},
};

/// The bytes of the batches in one call.
const TOGETHER: usize = 16 << 10;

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
    let kernel = |rows: usize, width: usize| {
        let registers = width.div_ceil(kernels.lanes);
        match group {
            Group::Batch if registers == BLOCKED.0 && rows > 1 && tables.lines.len() > 1 => {
                kernels.blocked
            }
            Group::Batch => kernels.batched[registers - 1],
            _ if (rows, registers) == (1, 1) => kernels.lone,
            _ => kernels.outer[registers - 1][(rows * kernels.parts - 1) / 2]
                .expect("a smaller tile fits the registers too"),
        }
    };
    // The tiles of a row that are whole, and one that is not.
    let whole = strips - usize::from(last < strip);
    let cuts = [(0, whole, strip), (whole, strips - whole, last)];
    // A call has as many batches as stay in the nearest cache until the next. If they do stay, or if one
    // kernel has all of a row, it has all the rows but those left over.
    let terms: isize = tables.terms.iter().map(|stretch| stretch[2]).sum();
    let (rows, columns) = (tables.rows.len(), tables.lines.len() * tables.width);
    let bytes = (rows * columns + terms as usize * (rows + columns)) * kernels.format.size;
    let has_all = bytes <= TOGETHER || whole == 0 || whole == strips;
    let each = if has_all { (rows / height).max(1) * height } else { height };
    let mut chosen = (0, [kernels.scaled; 2]);
    for batches in tables.batches.chunks((TOGETHER / bytes).max(1)) {
        tile.batches = batches;
        for rows in tables.rows.chunks(each) {
            let tall = rows.len().min(height);
            if tall != chosen.0 {
                chosen = (tall, [kernel(tall, strip), kernel(tall, last)]);
            }
            for (&(k, count, width), kernel) in cuts.iter().zip(chosen.1).filter(|it| it.0.1 > 0) {
                tile.starts =
                    from_fn(|t| firsts[t].wrapping_offset(k as isize * blocks.next_strip[t]));
                (tile.rows, tile.strips, tile.width) = (rows, (count, blocks.next_strip), width);
                // SAFETY: tiles of the block, with the kernel for their size.
                unsafe { kernel(&mut tile) };
            }
        }
    }
}

/// Computes a block whose row is in the second factor and the result, a whole row at a time.
///
/// # Safety
///
/// That of [`Loop::run`](super::tiles::Loop::run), for all the rows of the block.
pub unsafe fn rows<'t>(mut tile: Tile<'t>, tables: &Tables<'t>, kernels: &Kernels) {
    let (firsts, &Tables { batches, rows, lines, .. }) = (tile.starts, tables);
    let (batches, outer, inner) = match (rows.len(), lines.len()) {
        (1, 1) if tables.terms.len() <= STREAMS => (rows, lines, batches),
        (tall, wide) if tall < wide => (batches, rows, lines),
        _ => (batches, lines, rows),
    };
    tile.rows = inner;
    for batch in batches {
        for line in outer {
            tile.starts = from_fn(|t| firsts[t].wrapping_offset(batch[t] + line[t]));
            // SAFETY: the caller's contract.
            unsafe { (kernels.scaled)(&mut tile) };
        }
    }
}
