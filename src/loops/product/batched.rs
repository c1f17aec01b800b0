//! The tile of a product whose registers lie along its batch, so that each lane has a matrix of its own.

#![allow(clippy::needless_range_loop, reason = "as in `tiles`")]

use super::{
    registers::{Register, Scalar},
    tiles::{Loop, Offsets, PROGRESS, Tile, complex, finish, load},
};

/// The registers along a tile that has several results, its rows of real elements, and its columns.
pub const BLOCKED: (usize, usize, usize) = (2, 2, 3);

/// The row runs through all three tensors, and needs `V` registers. Of any number of rows and columns, it takes `H` and
/// `W` at a time.
pub struct Batched<const V: usize, const H: usize = 1, const W: usize = 1>;

impl<const V: usize, const H: usize, const W: usize> Loop for Batched<V, H, W> {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        for batch in tile.batches {
            for k in 0..tile.strips.0 {
                let starts = tile.strip(batch, &[0; 3], k);
                for columns in tile.lines.chunks(W) {
                    for rows in tile.rows.chunks(H) {
                        // SAFETY: a tile of the caller's.
                        unsafe { Self::tile::<R, COMPLEX>(starts, (rows, columns), tile) };
                    }
                }
            }
        }
    }
}

impl<const V: usize, const H: usize, const W: usize> Batched<V, H, W> {
    /// If there are too few `rows` or `columns`, the last is computed again and not written.
    ///
    /// # Safety
    ///
    /// That of [`Loop::run`], for the tile at those starts.
    #[inline(always)]
    unsafe fn tile<R: Register, const COMPLEX: bool>(
        [first, second, result]: [*mut u8; 3],
        (rows, columns): (&[Offsets], &[Offsets]),
        tile: &mut Tile<'_>,
    ) {
        let Tile { terms, step, width, adds, .. } = *tile;
        let (mut left, mut right) = ([first; H], [second; W]);
        for h in 0..H {
            left[h] = first.wrapping_offset(rows[h.min(rows.len() - 1)][0]);
        }
        for w in 0..W {
            right[w] = second.wrapping_offset(columns[w.min(columns.len() - 1)][1]);
        }
        // SAFETY: the caller's tile.
        unsafe {
            let zero = R::splat(R::Scalar::ZERO);
            let [mut sums, mut crossed] = [[[[zero; V]; W]; H]; 2];
            for stretch in terms {
                tile.ahead.advance(stretch[2] as usize * (H * W + 1) * V * PROGRESS);
                for k in 0..stretch[2] {
                    let term = [stretch[0] + k * step[0], stretch[1] + k * step[1]];
                    for v in 0..V {
                        let mut a = [zero; H];
                        for h in 0..H {
                            a[h] = load::<R, V>(left[h].wrapping_offset(term[0]), v, width);
                        }
                        for w in 0..W {
                            let b = load::<R, V>(right[w].wrapping_offset(term[1]), v, width);
                            for h in 0..H {
                                sums[h][w][v] = sums[h][w][v].add_product(a[h], b);
                                if COMPLEX {
                                    crossed[h][w][v] = crossed[h][w][v].add_product(a[h].swap(), b);
                                }
                            }
                        }
                    }
                }
            }
            for w in 0..W {
                for h in 0..H {
                    if h < rows.len() && w < columns.len() {
                        for v in 0..V * COMPLEX as usize {
                            sums[h][w][v] = complex(sums[h][w][v], crossed[h][w][v]);
                        }
                        let to = result.wrapping_offset(rows[h][2] + columns[w][2]);
                        finish(sums[h][w], to, (width, adds));
                    }
                }
            }
        }
    }
}
