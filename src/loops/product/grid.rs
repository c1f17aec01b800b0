//! The tile of a thin product whose factors both lie along the terms.

#![allow(
    clippy::needless_range_loop,
    reason = "iterator adaptors are not reliably inlined into `target_feature` functions"
)]

use super::{
    registers::{Register, Scalar},
    tiles::{Loop, Offsets, PROGRESS, STRETCH, Tile, write_total},
};
use crate::kernel::Prefetcher;

/// The real rows of the first factor in a tile. It has half as many complex ones.
pub const TALL: usize = 4;

/// The row, of any width, runs through both factors and is summed. Each of the `rows` of the first
/// factor meets each of the `lines` of the second, `W` of those at a time.
pub struct Grid<const W: usize>;

impl<const W: usize> Loop for Grid<W> {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        let Tile { starts, batches, rows, lines, terms, step, width, adds, .. } = *tile;
        let parts = 1 + COMPLEX as usize;
        for batch in batches {
            for rows in rows.chunks(TALL / parts) {
                for lines in lines.chunks(W) {
                    // Spare registers repeat the last row or line, and are not stored.
                    let (mut first, mut second) = ([starts[0]; TALL], [starts[1]; W]);
                    for h in 0..TALL / parts {
                        first[h] =
                            first[h].wrapping_offset(batch[0] + rows[h.min(rows.len() - 1)][0]);
                    }
                    for w in 0..W {
                        let line = lines[w.min(lines.len() - 1)];
                        second[w] = second[w].wrapping_offset(batch[1] + line[1]);
                    }
                    // SAFETY: a tile of the caller's.
                    unsafe {
                        let sums = Self::sums::<R, COMPLEX>(
                            (first, second),
                            (terms, step, width),
                            tile.ahead,
                        );
                        for h in 0..TALL / parts {
                            for w in 0..W {
                                if h < rows.len() && w < lines.len() {
                                    let to = starts[2]
                                        .wrapping_offset(batch[2] + rows[h][2] + lines[w][2]);
                                    let crossed = sums[h + (parts - 1) * TALL / 2][w];
                                    write_total::<R, COMPLEX>([sums[h][w], crossed], to, adds);
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

impl<const W: usize> Grid<W> {
    /// For complex numbers, the second half has the sums with the parts of the first factor exchanged.
    #[inline(always)]
    unsafe fn sums<R: Register, const COMPLEX: bool>(
        (first, second): ([*mut u8; TALL], [*mut u8; W]),
        (terms, step, width): (&[Offsets], Offsets, usize),
        ahead: &mut Prefetcher,
    ) -> [[R; W]; TALL] {
        let (whole, rest) = (width / R::LANES, width % R::LANES);
        // SAFETY: the caller's rows and lines have `width` scalars at each term.
        unsafe {
            let mut sums = [[R::splat(R::Scalar::ZERO); W]; TALL];
            for &[to_first, to_second, count] in terms {
                for k in 0..count {
                    let term = [to_first + k * step[0], to_second + k * step[1]];
                    macro_rules! step {
                        ($at:expr, $load:ident $(, $lane:expr)*) => {
                            let place = |row: *mut u8, t: usize| {
                                row.wrapping_offset(term[t]).cast::<R::Scalar>().wrapping_add($at * R::LANES)
                            };
                            let mut line = sums[0];
                            for w in 0..W {
                                line[w] = R::$load(place(second[w], 1) $(, $lane)*);
                            }
                            for h in 0..TALL >> COMPLEX as usize {
                                let mut row = R::$load(place(first[h], 0) $(, $lane)*);
                                for part in 0..1 + COMPLEX as usize {
                                    let sums = &mut sums[h + part * TALL / 2];
                                    for w in 0..W {
                                        sums[w] = sums[w].add_product(row, line[w]).settle();
                                    }
                                    row = row.swap();
                                }
                            }
                        };
                    }
                    let mut at = 0;
                    while at < whole {
                        let end = whole.min(at + 2 * STRETCH);
                        ahead.advance((end - at) * TALL * W * PROGRESS);
                        while at < end {
                            step!(at, load);
                            at += 1;
                        }
                    }
                    if rest > 0 {
                        ahead.advance(TALL * W * PROGRESS);
                        step!(whole, load_part, 0, rest);
                    }
                }
            }
            sums
        }
    }
}
