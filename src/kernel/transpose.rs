//! Register transposes, for elements of 1, 2, 4, 8 and 16 bytes, and for [`Triples`].
//!
//! The matrix is virtual. Its source rows are contiguous and may start anywhere, and so are its
//! target rows. That lets short axes combine into one long side.

use arrayvec::ArrayVec;

use super::{
    Prefetcher,
    buffer::SMALL,
    nest::{Call, Nest},
    registers::{block, unrolled},
    runs::copy_long,
    table::Table,
    triples::{SIDE, Triples},
};
use crate::simd::{LANE, LINE, Supported, Task, Vector, crowded, overfill, prefetch_near};

/// The ways of a first-level cache, at the least.
const WAYS: usize = 8;

type Rows = Table<256>;

/// The offsets of so many crowded `rows` in a buffer, which has a line for each of the most in a block.
const fn bounced(rows: usize) -> [isize; LINE] {
    let (mut offsets, mut row) = ([0; LINE], 0);
    while row < rows {
        offsets[row] = (SMALL / rows * row) as isize;
        row += 1;
    }
    offsets
}

/// Whether a block of so many source `rows` is worth a buffer if they are crowded.
const fn is_tall(rows: usize, size: usize) -> bool {
    rows > 2 * WAYS || (rows > WAYS && size < 4)
}

/// The [`SMALL`] buffers that crowded rows pass through: the source's, and the target's.
pub type Buffers = [Option<*mut u8>; 2];

/// Element `j` of source row `i` becomes element `i` of target row `j`.
#[derive(Default)]
pub struct Matrix {
    source_rows: Rows,
    target_rows: Rows,
    size: usize,
    /// The source rows of a block would evict each other, even from the second level.
    pub crowded_source: bool,
    /// The target rows would evict each other.
    crowded_target: bool,
    /// They would between the vectors of a line, even in one band.
    pub spills: bool,
}

/// The loops that are contiguous in the target, whose indices are source rows; then the reverse.
pub struct Sides([ArrayVec<u8, 8>; 2]);

impl Sides {
    /// Takes loops from `nest` for both sides, or leaves it alone if either would not fill a lane, or
    /// a source row would not have `least` bytes.
    pub fn plan(nest: &mut Nest, lanes: usize, least: usize) -> Option<Self> {
        let (size, mut sides) = (nest.run, [ArrayVec::new(), ArrayVec::new()]);
        let shortest = shortest_side(size)?;
        let mut lens = [1, 1];
        let mut open = [true, true];
        while open != [false, false] {
            // Target rows want a whole vector, and source rows only a lane, but they must have that.
            let is_short = lens[1] < shortest || lens[1] * size < least;
            let behind = lens[1] * lanes < lens[0]
                || (lens[1] == 1 && lens[0] > 1)
                || (is_short && lens[0] >= shortest);
            let side = usize::from(!open[0] || (open[1] && behind));
            let (stride, room) = ((lens[side] * size) as isize, Rows::CAPACITY / lens[side]);
            // Windows that overlap offer several.
            let loops = nest.loops.iter().enumerate();
            let next =
                loops.filter(|(_, it)| it.piece == 1 && stride == [it.to, it.from.abs()][side]);
            match next.max_by_key(|(_, it)| it.extent).map(|(i, _)| i) {
                Some(i) if room >= 2 => {
                    lens[side] *= nest.loops[i].take(room);
                    sides[side].push(i as u8);
                    open[side] = nest.loops[i].piece == nest.loops[i].extent;
                }
                _ => open[side] = false,
            }
        }
        if lens[0].min(lens[1]) < shortest || lens[1] * size < least {
            nest.release();
            return None;
        }
        Some(Self(sides))
    }
}

impl Matrix {
    pub fn set(&mut self, nest: &mut Nest, Sides(sides): &Sides, lanes: usize) {
        self.size = nest.run;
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
        self.find_crowding(lanes);
    }

    fn find_crowding(&mut self, lanes: usize) {
        // Rows within four pages put at most four lines in a set.
        let are_apart = |rows: &[isize]| rows[rows.len() - 1].unsigned_abs() > 16 << 10;
        let collide = |rows: &[isize]| are_apart(rows) && crowded(rows.iter().copied());
        let overflow = |rows: &[isize]| overfill(rows.iter().copied(), WAYS);
        let (size, targets) = (self.size, &self.target_rows);
        let tall = LANE / size * lanes;
        self.crowded_source = (self.source_rows.get(..tall).filter(|_| is_tall(tall, size)))
            .is_some_and(|rows| collide(rows) && (tall > 2 * WAYS || overflow(rows)));
        self.crowded_target = collide(&targets[..targets.len().min(32)]);
        self.spills = (self.crowded_target && lanes * LANE < LINE && size.is_power_of_two())
            && self.source_rows.len() * size >= LINE
            && overflow(&targets[..targets.len().min(LINE / size)]);
    }
}

/// The fewest elements along either side, if there is a kernel for this size.
fn shortest_side(size: usize) -> Option<usize> {
    match size {
        3 | 6 => Some(SIDE),
        1 | 2 | 4 | 8 | 16 => Some((LANE / size).max(2)),
        _ => None,
    }
}

/// Transposes the matrix at each offset of the call.
///
/// # Safety
///
/// Its elements must be valid on both sides, without padding, and the sides must not overlap. The `buffers`
/// must have their sizes.
pub unsafe fn transpose(isa: Supported, call: Call<'_>, matrix: &Matrix, buffers: Buffers) {
    let (source_rows, target_rows) = (&matrix.source_rows[..], &matrix.target_rows[..]);
    // SAFETY: the caller's contract, with the size that the matrix was planned for.
    unsafe {
        match matrix.size {
            1 => isa.run(Transpose::<1, 16> { call, matrix, buffers }),
            2 => isa.run(Transpose::<2, 8> { call, matrix, buffers }),
            3 => isa.run(Triples::<4, 4> { call, source_rows, target_rows }),
            6 => isa.run(Triples::<8, 2> { call, source_rows, target_rows }),
            4 => isa.run(Transpose::<4, 4> { call, matrix, buffers }),
            8 => isa.run(Transpose::<8, 2> { call, matrix, buffers }),
            _ => isa.run(Transpose::<16, 1> { call, matrix, buffers }),
        }
    }
}

/// [`transpose`] for elements of `SIZE` bytes, of which `K` fill a lane.
struct Transpose<'a, const SIZE: usize, const K: usize> {
    call: Call<'a>,
    matrix: &'a Matrix,
    buffers: Buffers,
}

impl<const SIZE: usize, const K: usize> Task for Transpose<'_, SIZE, K> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let target_row_bytes = self.matrix.source_rows.len() * SIZE;
        // SAFETY: the type's contract; the vector is no wider than a target row, which `plan` made
        // at least a lane, and narrower vectors need no more instructions.
        unsafe {
            if const { V::LANES == 1 } || target_row_bytes >= V::BYTES {
                self.blocks::<V>();
            } else if const { V::LANES == 2 } || target_row_bytes >= V::Half::BYTES {
                self.blocks::<V::Half>();
            } else {
                self.blocks::<<V::Half as Vector>::Half>();
            }
        }
    }
}

impl<const SIZE: usize, const K: usize> Transpose<'_, SIZE, K> {
    /// A block reads one lane from each of `K * LANES` source rows and writes one vector to each of
    /// `K` target rows. The loads do the part of the transposition that crosses lanes. Blocks at
    /// the edges move back to fit.
    #[inline(always)]
    unsafe fn blocks<V: Vector>(self) {
        let Self { call: Call { from, to, offsets, ahead }, matrix, buffers: [buffer, outlet] } =
            self;
        // Aligning the stores takes one more strip, which pays if the rows are long and all alike.
        let anchors = matrix.source_rows.len() * SIZE >= 3 * V::BYTES
            && matrix.target_rows[1].unsigned_abs().is_multiple_of(V::BYTES);
        let (height, width, tall) =
            (matrix.source_rows.len(), matrix.target_rows.len(), K * V::LANES);
        // Crowded target rows are finished a few at a time, while their lines are still there, or else in the outlet.
        let mut band = if matrix.crowded_target { LINE / SIZE } else { width };
        // Crowded source rows pass through a buffer, so that a line is fetched once and not for each lane.
        let buffer =
            buffer.filter(|_| const { is_tall(K * V::LANES, SIZE) } && width * SIZE >= LINE);
        let (bounces, pitch) = (buffer.is_some(), SMALL / tall);
        let outlet = outlet.filter(|_| const { V::BYTES < LINE } && matrix.crowded_target);
        if bounces {
            band = band.min(pitch / SIZE);
        }
        for offset in offsets {
            let (from, to) = (from.wrapping_offset(offset.0), to.wrapping_offset(offset.1));
            let skew = if anchors { to.addr() % V::BYTES / SIZE } else { 0 };
            let mut j = 0;
            while j < width {
                let first = j.min(width - if bounces { LINE / SIZE } else { K });
                let band = band.min(width - first);
                let (mut next, mut done) = (0, 0);
                while next < height + skew {
                    let i = next.saturating_sub(skew).min(height - tall);
                    next += tall;
                    // SAFETY: both sides hold a whole block, so `i` and `first` keep the strip inside the matrix.
                    // A bounced band has at least a line, and fits the buffer's pitch. The outlet has a row for each of
                    // a band's, and is emptied before one would overflow.
                    unsafe {
                        let mut source =
                            (from.add(first * SIZE), matrix.source_rows.as_ptr().add(i));
                        if let Some(buffer) = buffer {
                            for row in 0..tall {
                                let from = source.0.offset(*source.1.add(row));
                                copy_long(from, buffer.add(row * pitch), band * SIZE);
                            }
                            source = (buffer, const { &bounced(K * V::LANES) }.as_ptr());
                        }
                        let rows = matrix.target_rows.as_ptr().add(first);
                        let target = match outlet {
                            Some(outlet) => {
                                done = done.min(i);
                                (
                                    outlet.add((i - done) * SIZE),
                                    const { &bounced(LINE / SIZE) }.as_ptr(),
                                )
                            }
                            None => (to.add(i * SIZE), rows),
                        };
                        strip::<V, SIZE, K>(source, target, band, ahead);
                        if let Some(outlet) = outlet
                            && (next >= height + skew || i + 2 * tall - done > SMALL / LINE)
                        {
                            for row in 0..band {
                                let from = outlet.add(row * (SMALL / LINE * SIZE));
                                let to = to.add(done * SIZE).offset(*rows.add(row));
                                copy_vectors::<V>(from, to, (i + tall - done) * SIZE);
                            }
                            done = i + tall;
                        }
                    }
                }
                j = first + band;
            }
        }
    }
}

/// Copies at least a vector. The last moves back to fit.
#[inline(always)]
unsafe fn copy_vectors<V: Vector>(from: *const u8, to: *mut u8, bytes: usize) {
    let mut done = 0;
    while done < bytes {
        let at = done.min(bytes - V::BYTES);
        // SAFETY: it lies within the run, which the caller vouches for.
        unsafe { V::load(from.add(at)).store(to.add(at)) };
        done += V::BYTES;
    }
}

/// Transposes `K * LANES` source rows of `width` elements, at least `K`. Each side is a base and
/// the offsets of its rows.
#[inline(always)]
unsafe fn strip<V: Vector, const SIZE: usize, const K: usize>(
    (from, rows): (*const u8, *const isize),
    (to, targets): (*mut u8, *const isize),
    width: usize,
    ahead: &mut Prefetcher,
) {
    // SAFETY: the caller passes a strip of a valid matrix, and each block lies inside it.
    unsafe {
        let (mut j, asks, few) = (0, ahead.follows_runs, &mut [0; 8]);
        // So few offsets stay in registers, once no store can alias them.
        let rows = match const { K * V::LANES <= 8 } {
            true => {
                unrolled!(k < K * V::LANES => few[k % 8] = *rows.add(k));
                few.as_ptr()
            }
            false => rows,
        };
        while j < width {
            // The last block moves back to fit.
            j = j.min(width - K);
            let end = (j + 32).min(width);
            ahead.advance((end - j) * V::BYTES);
            while j + K <= end {
                let vectors = block::<V, SIZE, K>(from.add(j * SIZE), rows);
                unrolled!(k < K => vectors[k].store(to.offset(*targets.add(j + k))));
                // Stores wait for their lines one after another, so the next strip's are asked for now.
                if asks {
                    unrolled!(k < K => prefetch_near(to.wrapping_offset(*targets.add(j + k) + LINE as isize)));
                }
                j += K;
            }
        }
    }
}
