//! The innermost loops of a product, which keep a tile of the result in registers.
//!
//! They find their elements through tables of offsets. So one loop serves any number of axes with any
//! strides, in a tensor or in a packed copy. Only the *row*, which the registers lie along, must be
//! contiguous. There is a loop for each kind of axis that the row can be, here and in [`batched`](super::batched), and a [`grid`](super::grid).

#![allow(
    clippy::needless_range_loop,
    reason = "iterator adaptors are not reliably inlined into `target_feature` functions"
)]

use super::registers::{Register, Scalar};
use crate::{
    kernel::Prefetcher,
    simd::{LINE, PAGE, prefetch_near},
};

/// Bytes into the first factor, the second and the result.
pub type Offsets = [isize; 3];

/// The results that [`Dots`] computes at once, unless both factors are followed.
pub const DOTS: usize = 4;

/// The long runs that are followed at once.
pub const STREAMS: usize = 4;

/// The registers along each row of [`Dots`] between two turns of the prefetcher.
pub const STRETCH: usize = 4;

/// What one multiplication of registers counts as for the prefetcher: the bytes that a copy moves in
/// the same time.
pub const PROGRESS: usize = 8;

/// The work of one call.
pub struct Tile<'t> {
    /// Where the offsets count from.
    pub starts: [*mut u8; 3],
    /// The rest is done for each of these. [`Dots`] and [`Scaled`] take neither them nor the `lines`.
    pub batches: &'t [Offsets],
    /// The rows of the result, or for [`Dots`] its elements. There is at least one.
    pub rows: &'t [Offsets],
    /// Where each part of those rows starts, and how many tiles lie along it, each so far after the
    /// last. For a grid, and for a row of batches, they are the columns of the result.
    pub lines: &'t [Offsets],
    pub strips: (usize, Offsets),
    /// What is summed over, beside the row of [`Dots`], in stretches between which the prefetcher
    /// has a turn. Each has a count in place of an offset into the result, of terms a `step` apart.
    pub terms: &'t [Offsets],
    pub step: Offsets,
    /// The scalars in the row.
    pub width: usize,
    /// The result holds the sum of earlier terms.
    pub adds: bool,
    pub ahead: &'t mut Prefetcher,
}

impl Tile<'_> {
    /// Where the tensors start for tile `k` of a line of a batch.
    #[inline(always)]
    pub fn strip(&self, batch: &Offsets, line: &Offsets, k: usize) -> [*mut u8; 3] {
        let at = |t: usize| {
            self.starts[t].wrapping_offset(batch[t] + line[t] + k as isize * self.strips.1[t])
        };
        [at(0), at(1), at(2)]
    }
}

/// A loop for elements of one scalar or, if they are `COMPLEX`, of two.
pub trait Loop {
    /// # Safety
    ///
    /// The processor must have `R`, and the tile have the size that the type documents. The factors
    /// must hold an element at each row and term, with the whole width where the row runs through
    /// them. The result must be likewise writable, apart from them, and initialised if it is added to.
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>);
}

/// Loads register `v` of a row. The last of several is moved back to end with the row.
///
/// # Safety
///
/// The processor must have `R`, and the row `width` scalars, which need `V` registers.
#[inline(always)]
pub unsafe fn load<R: Register, const V: usize>(row: *const u8, v: usize, width: usize) -> R {
    let row = row.cast::<R::Scalar>();
    // SAFETY: the caller's contract.
    unsafe {
        match V {
            1 => R::load_part(row, 0, width),
            _ => R::load(row.add(if v + 1 == V { width - R::LANES } else { v * R::LANES })),
        }
    }
}

/// Writes a row, or adds to it. All is read before anything is written, as registers may overlap.
///
/// # Safety
///
/// That of [`load`], and the row must be writable.
#[inline(always)]
pub unsafe fn finish<R: Register, const V: usize>(
    mut sums: [R; V],
    row: *mut u8,
    (width, adds): (usize, bool),
) {
    // SAFETY: the caller's contract.
    unsafe {
        if adds {
            for v in 0..V {
                sums[v] = sums[v].add(load::<R, V>(row, v, width));
            }
        }
        let row = row.cast::<R::Scalar>();
        // Some processors take long over a masked store.
        if V == 1 && width < R::LANES {
            return sums[0].store_first(row, width);
        }
        for v in 0..V {
            sums[v].store(row.add(if v + 1 == V { width - R::LANES } else { v * R::LANES }));
        }
    }
}

/// Complex numbers from the sums of `a * b` and of `a * b.swap()`.
///
/// # Safety
///
/// The processor must have `R`.
#[inline(always)]
pub unsafe fn complex<R: Register>(straight: R, crossed: R) -> R {
    // SAFETY: the caller has `R`.
    unsafe { straight.sub(straight.swap()).alternate(crossed.add(crossed.swap())) }
}

/// Writes the element that all the lanes add up to, or adds it. Only complex ones have `crossed` sums.
///
/// # Safety
///
/// The processor must have `R`. The element must be writable, and initialised if it is added to.
#[inline(always)]
pub unsafe fn write_total<R: Register, const COMPLEX: bool>(
    [straight, crossed]: [R; 2],
    to: *mut u8,
    adds: bool,
) {
    // SAFETY: the caller's contract.
    unsafe {
        let mut total = if COMPLEX { complex(straight, crossed) } else { straight }.totals();
        if !COMPLEX {
            total[0] = total[0].plus(total[1]);
        }
        for part in 0..1 + COMPLEX as usize {
            let (to, sum) = (to.cast::<R::Scalar>().add(part), total[part]);
            to.write(if adds { sum.plus(*to) } else { sum });
        }
    }
}

/// The row runs through the second factor and the result, and needs `V` registers. The first factor
/// gives one scalar to each of `H` rows at a time, or two to half as many.
pub struct Outer<const H: usize, const V: usize>;

impl<const H: usize, const V: usize> Loop for Outer<H, V> {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        for batch in tile.batches {
            for rows in tile.rows.chunks(if COMPLEX { H / 2 } else { H }) {
                // SAFETY: tiles of the caller's.
                unsafe { Self::rows::<R, COMPLEX>(batch, rows, tile) };
            }
        }
    }
}

impl<const H: usize, const V: usize> Outer<H, V> {
    /// All the tiles along some rows.
    #[inline(always)]
    unsafe fn rows<R: Register, const COMPLEX: bool>(
        batch: &Offsets,
        rows: &[Offsets],
        tile: &mut Tile<'_>,
    ) {
        let Tile { lines, terms, step, width, adds, .. } = *tile;
        let (first, parts) = (tile.starts[0].wrapping_offset(batch[0]), 1 + COMPLEX as usize);
        // Spare registers repeat the last row, and are not stored.
        let mut scalars = [first.cast::<R::Scalar>(); H];
        for h in 0..H {
            let row = rows[(h / parts).min(rows.len() - 1)];
            scalars[h] = scalars[h].wrapping_byte_offset(row[0]).wrapping_add(h % parts);
        }
        for line in lines {
            for k in 0..tile.strips.0 {
                let [_, second, result] = tile.strip(batch, line, k);
                // SAFETY: a tile of the caller's.
                unsafe {
                    let sums =
                        Self::sums::<R>((&scalars, second), (terms, step, width), tile.ahead);
                    for h in 0..H / parts {
                        let mut row = sums[h * parts];
                        for v in 0..V * COMPLEX as usize {
                            let turned = sums[h * parts + parts - 1][v].swap();
                            row[v] = row[v].sub(turned).alternate(row[v].add(turned));
                        }
                        if h < rows.len() {
                            finish(row, result.wrapping_offset(rows[h][2]), (width, adds));
                        }
                    }
                }
            }
        }
    }

    /// The sums for one tile, whose rows have their `scalars` there.
    #[inline(always)]
    unsafe fn sums<R: Register>(
        (scalars, second): (&[*mut R::Scalar; H], *mut u8),
        (terms, step, width): (&[Offsets], Offsets, usize),
        ahead: &mut Prefetcher,
    ) -> [[R; V]; H] {
        // SAFETY: a tile of the caller's.
        unsafe {
            let mut sums = [[R::splat(R::Scalar::ZERO); V]; H];
            for &[mut at, to_row, count] in terms {
                ahead.advance(count as usize * H * V * PROGRESS);
                let mut from = second.wrapping_offset(to_row);
                for _ in 0..count {
                    let mut row = sums[0];
                    for v in 0..V {
                        row[v] = load::<R, V>(from, v, width);
                    }
                    for h in 0..H {
                        let scalar = R::splat(*scalars[h].wrapping_byte_offset(at));
                        for v in 0..V {
                            sums[h][v] = sums[h][v].add_product(scalar, row[v]).settle();
                        }
                    }
                    (at, from) = (at + step[0], from.wrapping_offset(step[1]));
                }
            }
            sums
        }
    }
}

/// [`Outer`] for a row of one register that meets one scalar at a time. Its terms take turns at several
/// sums, which do not wait for one another.
pub struct Lone;

impl Loop for Lone {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        for batch in tile.batches {
            for line in tile.lines {
                for k in 0..tile.strips.0 {
                    // SAFETY: a tile of the caller's.
                    unsafe { Self::rows::<R, COMPLEX>(tile.strip(batch, line, k), tile) };
                }
            }
        }
    }
}

impl Lone {
    /// # Safety
    ///
    /// That of [`Loop::run`], for the tile at those starts.
    #[inline(always)]
    unsafe fn rows<R: Register, const COMPLEX: bool>(
        [first, second, result]: [*mut u8; 3],
        tile: &mut Tile<'_>,
    ) {
        let Tile { rows, terms, step, width, adds, .. } = *tile;
        for row in rows {
            // SAFETY: the caller's tile.
            unsafe {
                let [mut sums, mut crossed] = [[R::splat(R::Scalar::ZERO); STREAMS]; 2];
                for &[to_scalar, to_row, mut count] in terms {
                    tile.ahead.advance(count as usize * 2 * PROGRESS);
                    let mut scalar = first.wrapping_offset(row[0] + to_scalar).cast::<R::Scalar>();
                    let mut from = second.wrapping_offset(to_row);
                    while count > 0 {
                        for n in 0..STREAMS {
                            if count > 0 {
                                let term = load::<R, 1>(from, 0, width);
                                sums[n] = sums[n].add_product(R::splat(*scalar), term);
                                if COMPLEX {
                                    crossed[n] =
                                        crossed[n].add_product(R::splat(*scalar.add(1)), term);
                                }
                                (scalar, from) = (
                                    scalar.wrapping_byte_offset(step[0]),
                                    from.wrapping_offset(step[1]),
                                );
                                count -= 1;
                            }
                        }
                    }
                }
                let mut sum = sums[0].add(sums[1]).add(sums[2].add(sums[3]));
                if COMPLEX {
                    let turned = crossed[0].add(crossed[1]).add(crossed[2].add(crossed[3])).swap();
                    sum = sum.sub(turned).alternate(sum.add(turned));
                }
                finish([sum], result.wrapping_offset(row[2]), (width, adds));
            }
        }
    }
}

/// The row, of any width, runs through both factors and is summed, for any number of results, `N` at
/// a time. Those that have the place of the first among them add to it.
///
/// If they are `FOLLOWED`, nothing is fetched, and the results that go together are spread evenly over the table.
pub struct Dots<const N: usize, const FOLLOWED: bool>;

impl<const N: usize, const FOLLOWED: bool> Loop for Dots<N, FOLLOWED> {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        let is_long = tile.width >= 4 * STRETCH * R::LANES;
        // SAFETY: the caller's tile.
        unsafe {
            match tile.terms {
                // Most of the time for one short row would go to finding it.
                [[0, 0, 1]] if !is_long => Self::sum::<R, COMPLEX>(tile, &[[0, 0, 1]], false),
                terms => Self::sum::<R, COMPLEX>(tile, terms, is_long),
            }
        }
    }
}

impl<const N: usize, const FOLLOWED: bool> Dots<N, FOLLOWED> {
    #[inline(always)]
    unsafe fn sum<R: Register, const COMPLEX: bool>(
        tile: &mut Tile<'_>,
        terms: &[Offsets],
        is_long: bool,
    ) {
        let Tile { starts: [first, second, result], rows, step, width, adds, .. } = *tile;
        let tiles = rows.len().div_ceil(N);
        let (size, parts) = (size_of::<R::Scalar>(), 1 + COMPLEX as usize);
        // A factor with one row for all results, as a vector has, goes second and is loaded once for them.
        let is_shared =
            |t: &usize| FOLLOWED && is_long && rows.iter().all(|it| it[*t] == rows[0][*t]);
        let shared = (0..2).find(is_shared);
        let (first, second, t) =
            if shared == Some(0) { (second, first, 1) } else { (first, second, 0) };
        for i in 0..tiles {
            let number = |d: usize| if FOLLOWED { i + d * tiles } else { i * N + d };
            // SAFETY: the caller's tile. Spare registers repeat its last result, and are not stored.
            unsafe {
                let mut own = [rows.get_unchecked(number(0)); N];
                for d in 1..N {
                    own[d] = rows.get_unchecked(number(d).min(rows.len() - 1));
                }
                // Long rows start part of the way into a register, so that one row's loads straddle no
                // line. That only rotates the lanes.
                let start = first.addr().wrapping_add_signed(own[0][t] + terms[0][t]);
                let skew = if is_long { start / size % R::LANES / parts * parts } else { 0 };
                let (whole, rest) = ((skew + width) / R::LANES, (skew + width) % R::LANES);
                let [first, second] =
                    [first.wrapping_sub(skew * size), second.wrapping_sub(skew * size)];
                let [mut sums, mut crossed] = [[R::splat(R::Scalar::ZERO); N]; 2];
                let (mut stretch, mut k) = (0, 0);
                while let Some(&[to_first, to_second, count]) = terms.get(stretch) {
                    let term = [to_first + k * step[0], to_second + k * step[1]];
                    (stretch, k) = if k + 1 < count { (stretch, k + 1) } else { (stretch + 1, 0) };
                    let mut pairs = [[first.cast::<R::Scalar>(); 2]; N];
                    for d in 0..N {
                        pairs[d][0] = first.wrapping_offset(own[d][t] + term[t]).cast();
                        pairs[d][1] = second.wrapping_offset(own[d][1 - t] + term[1 - t]).cast();
                    }
                    // Between such short rows is so much else that few of their lines would be on the way.
                    if FOLLOWED && N == STREAMS && width * size <= 2 * LINE {
                        for row in pairs.as_flattened() {
                            prefetch_near(row.cast::<u8>().wrapping_add(PAGE / 2));
                            prefetch_near(row.cast::<u8>().wrapping_add(PAGE / 2 + LINE));
                        }
                    }
                    macro_rules! step {
                        ($at:expr, $shared:literal, $load:ident $(, $lane:expr)*) => {
                            let mut b = R::$load(pairs[0][1].wrapping_add($at * R::LANES) $(, $lane)*);
                            for d in 0..N {
                                let a = R::$load(pairs[d][0].wrapping_add($at * R::LANES) $(, $lane)*);
                                if d > 0 && !$shared {
                                    b = R::$load(pairs[d][1].wrapping_add($at * R::LANES) $(, $lane)*);
                                }
                                // Unrolled, each load would move less evenly.
                                sums[d] = sums[d].add_product(a, b).settle();
                                if COMPLEX {
                                    crossed[d] = crossed[d].add_product(a, b.swap());
                                }
                            }
                        };
                    }
                    let mut at = 0;
                    if skew > 0 {
                        step!(0, false, load_part, skew, R::LANES);
                        at = 1;
                    }
                    while shared.is_some() && at < whole {
                        step!(at, true, load);
                        at += 1;
                    }
                    while at < whole {
                        let end = if FOLLOWED { whole } else { whole.min(at + STRETCH) };
                        if !FOLLOWED {
                            tile.ahead.advance((end - at) * 2 * N * PROGRESS);
                        }
                        while at < end {
                            step!(at, false, load);
                            at += 1;
                        }
                    }
                    if rest > 0 {
                        if !FOLLOWED {
                            tile.ahead.advance(2 * N * PROGRESS);
                        }
                        step!(whole, false, load_part, 0, rest);
                    }
                }
                for d in 0..N {
                    if number(d) < rows.len() {
                        let adds = adds || (d > 0 && own[d][2] == own[0][2]);
                        let to = result.wrapping_offset(own[d][2]);
                        write_total::<R, COMPLEX>([sums[d], crossed[d]], to, adds);
                    }
                }
            }
        }
    }
}

/// The row, of any width, runs through the second factor and the result, and the first gives a scalar
/// for each term of each of any number of rows. Each stretch is one term.
///
/// A few terms, spread evenly over the table, are read side by side, from end to end, by a load each: some processors follow only a load
/// that moves evenly.
pub struct Scaled;

impl Scaled {
    /// All the rows, for `N` of the `terms`, which are so far `apart`.
    #[inline(always)]
    unsafe fn rows<R: Register, const COMPLEX: bool, const N: usize>(
        tile: &mut Tile<'_>,
        (terms, apart): (&[Offsets], usize),
        adds: bool,
    ) {
        let Tile { starts: [first, second, result], rows, width, .. } = *tile;
        for row in rows {
            if tile.ahead.is_busy() {
                tile.ahead.advance(N * width.div_ceil(R::LANES) * PROGRESS);
            }
            // SAFETY: a row of the caller's tile, and some of its terms.
            unsafe {
                let zero = R::splat(R::Scalar::ZERO);
                let result = result.wrapping_offset(row[2]).cast::<R::Scalar>();
                // A complex scalar is its real part, and what multiplies a row with its parts exchanged.
                let (mut scalars, mut from) = ([[zero; 2]; N], [result; N]);
                for n in 0..N {
                    let scalar =
                        first.wrapping_offset(row[0] + terms[n * apart][0]).cast::<R::Scalar>();
                    scalars[n][0] = R::splat(*scalar);
                    if COMPLEX {
                        let imaginary = R::splat(*scalar.add(1));
                        scalars[n][1] = zero.sub(imaginary).alternate(imaginary);
                    }
                    from[n] = second.wrapping_offset(row[1] + terms[n * apart][1]).cast();
                }
                macro_rules! total {
                    ($at:expr, $load:ident $(, $lane:expr)*; $earlier:expr) => {{
                        let (mut sum, mut crossed) = (zero, zero);
                        for n in 0..N {
                            let row = R::$load(from[n].add($at) $(, $lane)*);
                            sum = sum.add_product(scalars[n][0], row);
                            if COMPLEX {
                                crossed = crossed.add_product(scalars[n][1], row.swap());
                            }
                        }
                        // Unrolled, the loop would take long to start.
                        let sum = if COMPLEX { sum.add(crossed) } else { sum }.settle();
                        if adds { sum.add($earlier) } else { sum }
                    }};
                }
                if width < R::LANES {
                    let sum = total!(0, load_part, 0, width; R::load_part(result, 0, width));
                    sum.store_first(result, width);
                    continue;
                }
                // The last register is moved back to end with the row, so it is read before any is written.
                let (mut at, end) = (0, width - R::LANES);
                let last = if adds { R::load(result.add(end)) } else { zero };
                while at < end {
                    total!(at, load; R::load(result.add(at))).store(result.add(at));
                    at += R::LANES;
                }
                total!(end, load; last).store(result.add(end));
            }
        }
    }
}

impl Loop for Scaled {
    #[inline(always)]
    unsafe fn run<R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
        let Tile { terms, mut adds, .. } = *tile;
        let apart = terms.len().div_ceil(STREAMS);
        for first in 0..apart {
            let terms = &terms[first..];
            // SAFETY: some terms of the caller's tile.
            unsafe {
                match terms.len().div_ceil(apart) {
                    STREAMS => Self::rows::<R, COMPLEX, STREAMS>(tile, (terms, apart), adds),
                    3 => Self::rows::<R, COMPLEX, 3>(tile, (terms, apart), adds),
                    2 => Self::rows::<R, COMPLEX, 2>(tile, (terms, apart), adds),
                    _ => Self::rows::<R, COMPLEX, 1>(tile, (terms, apart), adds),
                }
            }
            adds = true;
        }
    }
}
