//! Register transposes, for elements of 1, 2, 4, 8 and 16 bytes.
//!
//! The matrix is virtual. Its source rows are contiguous and may start anywhere, and so are its
//! target rows. That lets short axes combine into one long side.

use arrayvec::ArrayVec;

use super::{
    nest::{Call, Nest},
    table::Table,
};
use crate::simd::{LANE, LINE, MAX_LANES, Task, Vector, crowded};

type Rows = Table<256>;

/// Element `j` of source row `i` becomes element `i` of target row `j`.
#[derive(Default)]
pub struct Matrix {
    source_rows: Rows,
    target_rows: Rows,
    size: usize,
    /// The target rows would evict each other.
    crowded: bool,
}

impl Matrix {
    /// Takes loops from `nest` for both sides, or leaves it alone if either would not fill a lane.
    pub fn plan(&mut self, nest: &mut Nest, lanes: usize) -> bool {
        let size = nest.run;
        if !size.is_power_of_two() || size > LANE {
            return false;
        }
        // Loops contiguous in the target, whose indices are source rows; then the reverse.
        let mut sides = [ArrayVec::<u8, 8>::new(), ArrayVec::new()];
        let mut lens = [1, 1];
        let mut open = [true, true];
        while open != [false, false] {
            // Target rows want a whole vector, and source rows only a lane.
            let behind = lens[1] * lanes < lens[0] || (lens[1] == 1 && lens[0] > 1);
            let side = usize::from(!open[0] || (open[1] && behind));
            let (stride, room) = ((lens[side] * size) as isize, Rows::CAPACITY / lens[side]);
            let next = nest
                .loops
                .iter()
                .position(|each| each.piece == 1 && stride == [each.to, each.from.abs()][side]);
            match next {
                Some(i) if room >= 2 => {
                    lens[side] *= nest.loops[i].take(room);
                    sides[side].push(i as u8);
                    open[side] = nest.loops[i].piece == nest.loops[i].extent;
                }
                _ => open[side] = false,
            }
        }
        if lens[0].min(lens[1]) < (LANE / size).max(2) {
            nest.loops.iter_mut().for_each(|each| each.piece = 1);
            return false;
        }
        self.size = size;
        for (side, rows) in [&mut self.source_rows, &mut self.target_rows].into_iter().enumerate() {
            rows.clear();
            rows.push(0);
            for i in sides[side].iter().map(|&i| usize::from(i)) {
                if side == 1 && nest.loops[i].from < 0 {
                    nest.reverse(i);
                }
                let each = nest.loops[i];
                rows.repeat(0, each.piece, [each.from, each.to][side]);
            }
        }
        self.crowded = crowded(self.target_rows.iter().copied().take(32));
        true
    }
}

/// Transposes the matrix at each offset of the call. Its elements must be valid on both sides,
/// without padding, and the sides must not overlap.
pub struct Transpose<'a> {
    pub call: Call<'a>,
    pub matrix: &'a Matrix,
}

impl Task for Transpose<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let target_row_bytes = self.matrix.source_rows.len() * self.matrix.size;
        // SAFETY: the type's contract; the vector is no wider than a target row, which `plan` made
        // at least a lane, and narrower vectors need no more instructions.
        unsafe {
            if target_row_bytes >= V::BYTES {
                self.by_size::<V>();
            } else if target_row_bytes >= V::Half::BYTES {
                self.by_size::<V::Half>();
            } else {
                self.by_size::<<V::Half as Vector>::Half>();
            }
        }
    }
}

impl Transpose<'_> {
    #[inline(always)]
    unsafe fn by_size<V: Vector>(self) {
        // SAFETY: the caller's contract, with the size that the matrix was planned for.
        unsafe {
            match self.matrix.size {
                1 => self.blocks::<V, 1, 16>(),
                2 => self.blocks::<V, 2, 8>(),
                4 => self.blocks::<V, 4, 4>(),
                8 => self.blocks::<V, 8, 2>(),
                _ => self.blocks::<V, 16, 1>(),
            }
        }
    }

    /// `K` elements of `SIZE` bytes fill a lane. A block reads one lane from each of `K * LANES`
    /// source rows and writes one vector to each of `K` target rows. The loads do the part of the
    /// transposition that crosses lanes. Blocks at the edges move back to fit.
    #[inline(always)]
    unsafe fn blocks<V: Vector, const SIZE: usize, const K: usize>(self) {
        let Self { call: Call { from, to, offsets, ahead }, matrix } = self;
        let (height, width) = (matrix.source_rows.len(), matrix.target_rows.len());
        // Crowded target rows are finished a few at a time, while their lines are still there.
        let band = if matrix.crowded { LINE / SIZE } else { LINE };
        for offset in offsets {
            for j in (0..width).step_by(band) {
                let j = j.min(width - K);
                for i in (0..height).step_by(K * V::LANES) {
                    let (i, band) = (i.min(height - K * V::LANES), band.min(width - j));
                    // SAFETY: both sides hold a whole block, so `i` and `j` keep the strip inside the matrix.
                    unsafe {
                        let source = (
                            from.offset(offset.0).add(j * SIZE),
                            matrix.source_rows.as_ptr().add(i),
                        );
                        let target =
                            (to.offset(offset.1).add(i * SIZE), matrix.target_rows.as_ptr().add(j));
                        strip::<V, SIZE, K>(source, target, band);
                    }
                    ahead.advance(band * V::BYTES);
                }
            }
        }
    }
}

/// Transposes `K * LANES` source rows of `width` elements, at least `K`. Each side is a base and
/// the offsets of its rows.
#[inline(always)]
unsafe fn strip<V: Vector, const SIZE: usize, const K: usize>(
    (from, sources): (*const u8, *const isize),
    (to, targets): (*mut u8, *const isize),
    width: usize,
) {
    // SAFETY: the caller passes a strip of a valid matrix, and `at` keeps each block inside it.
    unsafe {
        let rows = lane_rows::<V, K>(sources);
        let mut j = 0;
        while j < width {
            let at = j.min(width - K);
            let vectors = block::<V, SIZE, K>(from.add(at * SIZE), &rows);
            for k in 0..K {
                vectors[k].store(to.offset(*targets.add(at + k)));
            }
            j += K;
        }
    }
}

/// Deals `K * LANES` row offsets out to the lanes of `K` vectors.
#[inline(always)]
pub(super) unsafe fn lane_rows<V: Vector, const K: usize>(
    offsets: *const isize,
) -> [[isize; MAX_LANES]; K] {
    let mut rows = [[0; MAX_LANES]; K];
    for (k, lanes) in rows.iter_mut().enumerate() {
        for (lane, row) in lanes[..V::LANES].iter_mut().enumerate() {
            // SAFETY: the caller passes that many offsets.
            *row = unsafe { *offsets.add(lane * K + k) };
        }
    }
    rows
}

/// Reads a lane of each row, and returns a vector for each of the `K` columns.
#[inline(always)]
pub(super) unsafe fn block<V: Vector, const SIZE: usize, const K: usize>(
    from: *const u8,
    rows: &[[isize; MAX_LANES]; K],
) -> [V; K] {
    // SAFETY: the caller passes one block of a valid matrix.
    unsafe {
        let mut vectors = [load::<V>(from, rows[0]); K];
        for k in 1..K {
            vectors[k] = load(from, rows[k]);
        }
        // Each perfect shuffle rotates the bits of (row, column) by one; log2(K) of them swap the
        // two. The rounds are spelt out because the compiler would not unroll the largest.
        if K >= 2 {
            vectors = riffle::<V, SIZE, K>(vectors);
        }
        if K >= 4 {
            vectors = riffle::<V, SIZE, K>(vectors);
        }
        if K >= 8 {
            vectors = riffle::<V, SIZE, K>(vectors);
        }
        if K >= 16 {
            vectors = riffle::<V, SIZE, K>(vectors);
        }
        vectors
    }
}

#[inline(always)]
unsafe fn load<V: Vector>(from: *const u8, [a, b, c, d]: [isize; MAX_LANES]) -> V {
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
    for k in 0..K / 2 {
        // SAFETY: the caller has checked the instruction set.
        (out[2 * k], out[2 * k + 1]) = unsafe { vectors[k].zip::<SIZE>(vectors[k + K / 2]) };
    }
    out
}
