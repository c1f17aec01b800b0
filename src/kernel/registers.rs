//! Rearranging one block in registers.

use crate::simd::{LINE, MAX_LANES, Vector};

/// `for $k in 0..$count`, for a constant of at most 16. The compiler does not unroll the longest of
/// these loops by itself, and their vectors then live in memory.
macro_rules! unrolled {
    ($k:ident < $count:expr => $body:expr) => {
        unrolled!($k < $count => $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($k:ident < $count:expr => $body:expr; $($each:literal)*) => {$(
        if const { $each < $count } {
            let $k: usize = $each;
            $body;
        }
    )*};
}
pub(super) use unrolled;

/// Reads a lane of each of the rows that vector `k` of a block has. There are `K * LANES` of them, at the offsets
/// that `rows` lists. Those would not fit the registers, so a copy of the list would only take time.
#[inline(always)]
pub unsafe fn load_rows<V: Vector, const K: usize>(
    from: *const u8,
    rows: *const isize,
    k: usize,
) -> V {
    // SAFETY: the caller passes that many offsets of valid rows.
    unsafe {
        let mut lanes = [0; MAX_LANES];
        unrolled!(lane < V::LANES => lanes[lane] = *rows.add(lane * K + k); 0 1 2 3);
        load(from, lanes)
    }
}

/// Reads a lane of each of those rows, and returns a vector for each of the `K` columns.
#[inline(always)]
pub unsafe fn block<V: Vector, const SIZE: usize, const K: usize>(
    from: *const u8,
    rows: *const isize,
) -> [V; K] {
    // SAFETY: the caller passes one block of a valid matrix.
    unsafe {
        let mut vectors = [load_rows::<V, K>(from, rows, 0); K];
        unrolled!(k < K - 1 => vectors[k + 1] = load_rows::<V, K>(from, rows, k + 1));
        riffled::<V, SIZE, K>(vectors)
    }
}

/// Transposes the `K` by `K` elements in each lane.
#[inline(always)]
pub unsafe fn riffled<V: Vector, const SIZE: usize, const K: usize>(mut vectors: [V; K]) -> [V; K] {
    // Each perfect shuffle rotates the bits of (row, column) by one; log2(K) of them swap the two.
    // SAFETY: the caller has checked the instruction set.
    unsafe {
        unrolled!(_round < K.ilog2() => vectors = riffle::<V, SIZE, K>(vectors); 0 1 2 3);
    }
    vectors
}

/// Reads a lane at each of these offsets.
#[inline(always)]
pub unsafe fn load<V: Vector>(from: *const u8, [a, b, c, d]: [isize; MAX_LANES]) -> V {
    // SAFETY: the offsets of the lanes that `V` has are those of valid rows.
    unsafe {
        V::load_lanes([
            from.wrapping_offset(a),
            from.wrapping_offset(b),
            from.wrapping_offset(c),
            from.wrapping_offset(d),
        ])
    }
}

#[inline(always)]
unsafe fn riffle<V: Vector, const SIZE: usize, const K: usize>(vectors: [V; K]) -> [V; K] {
    let mut out = vectors;
    // SAFETY: the caller has checked the instruction set.
    unsafe {
        unrolled!(k < K / 2 => (out[2 * k], out[2 * k + 1]) = vectors[k].zip::<SIZE>(vectors[k + K / 2]));
    }
    out
}

/// Deals the lanes of at most four vectors out to them in turn, or to `PACK` them, does the reverse.
#[inline(always)]
pub unsafe fn regrouped<V: Vector, const K: usize, const PACK: bool>(vectors: [V; K]) -> [V; K] {
    /// The lanes that vector `to` takes of vector `from`.
    #[inline(always)]
    const fn lanes(
        to: usize,
        from: usize,
        (count, width, pack): (usize, usize, bool),
    ) -> [usize; MAX_LANES] {
        let (mut lanes, mut l) = ([MAX_LANES; MAX_LANES], 0);
        while l < width {
            let (n, m) = (to * width + l, l * count + to);
            let (vector, lane) = if pack { (n % count, n / count) } else { (m / width, m % width) };
            if vector == from {
                lanes[l] = lane;
            }
            l += 1;
        }
        lanes
    }
    let mut out = vectors;
    // SAFETY: the caller has checked the instruction set.
    unsafe {
        unrolled!(to < K => unrolled!(from < K => {
            out[to] = out[to].with_lanes(vectors[from], lanes(to, from, (K, V::LANES, PACK)))
        }; 0 1 2 3); 0 1 2 3);
    }
    out
}

/// # Safety
///
/// That of [`Vector::load`], and of `store` or `stream`.
#[inline(always)]
pub unsafe fn move_line<V: Vector, const STREAM: bool>(from: *const u8, to: *mut u8) {
    for i in 0..LINE / V::BYTES {
        // SAFETY: the caller's contract.
        unsafe {
            let (vector, to) = (V::load(from.add(i * V::BYTES)), to.add(i * V::BYTES));
            if STREAM { vector.stream(to) } else { vector.store(to) }
        }
    }
}
