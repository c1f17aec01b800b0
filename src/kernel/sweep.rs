//! Transposes from registers straight past the cache.
//!
//! With no buffer between, a line costs half the instructions of staging and streaming, and no
//! ordinary store queues up behind a streaming one. It needs all target rows to start at the same
//! place in a line, and source rows that do not evict each other.

use super::{
    Prefetcher,
    table::Table,
    transpose::{block, lane_rows},
};
use crate::{
    layout::{Dim, MAX_RANK},
    simd::{LANE, LINE, Supported, Task, Vector, store_fence},
};

/// The offset of a target row that is not to be written.
const SKIP: isize = isize::MIN;

type Rows = Table<{ Sweeper::MAX_HEIGHT }>;
type Columns = Table<{ Sweeper::MAX_WIDTH }>;

/// A box seen as a matrix whose rows are contiguous in the target and whose columns are contiguous
/// in the source. Strides are in bytes, innermost first.
pub struct Panel<'d> {
    pub from: *const u8,
    pub to: *mut u8,
    /// The axes along a row.
    pub across: &'d [Dim],
    /// The axes down a column. Their strides in the target are multiples of a line.
    pub down: &'d [Dim],
    /// Where the source of the next panel starts, if there is one.
    pub next: Option<*const u8>,
}

impl Panel<'_> {
    /// The columns before the first whole line of a row and after the last.
    pub fn margins(&self, size: usize) -> (usize, usize) {
        let bytes = self.across.iter().map(|dim| dim.extent).product::<usize>() * size;
        let head = (self.to.addr().wrapping_neg() % LINE).min(bytes);
        (head / size, (bytes - head) % LINE / size)
    }

    /// The axis of `down` along which each row ends where the next begins. The line that two such
    /// rows share is swept too.
    pub fn seam(&self, size: usize) -> Option<usize> {
        let bytes = self.across.iter().map(|dim| dim.extent).product::<usize>() * size;
        let height: usize = self.down.iter().map(|dim| dim.extent).product();
        self.down
            .iter()
            .position(|dim| dim.to == bytes as isize && height * size >= dim.from as usize + LANE)
    }
}

/// Dropping it fences.
pub struct Sweeper {
    isa: Supported,
    size: usize,
    width: usize,

    ahead: Prefetcher,
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        store_fence();
    }
}

impl Sweeper {
    /// The most rows in a panel. Their pages must stay in the TLB during a sweep.
    pub const MAX_HEIGHT: usize = 1024;
    /// The most columns taken at a time.
    pub const MAX_WIDTH: usize = 32;
    /// The element sizes that can be swept. A line of smaller ones does not fit in the registers.
    pub const SIZES: [usize; 3] = [4, 8, 16];

    /// For elements of `size` bytes, which is one of `SIZES`, and `width` columns at a time, which
    /// must make whole lines.
    pub fn new(isa: Supported, size: usize, width: usize) -> Self {
        assert!(
            Self::SIZES.contains(&size)
                && (width * size).is_multiple_of(LINE)
                && width <= Self::MAX_WIDTH
        );
        Self { isa, size, width, ahead: Prefetcher::default() }
    }

    /// Writes all of the panel but its margins, and the margins that meet at its seam.
    ///
    /// # Safety
    ///
    /// The panel's elements must be valid on both sides, without padding, and must not overlap. Its
    /// target must be aligned to the element size, and untouched by others until `self` is dropped.
    /// A column must have at least a lane of elements, and at most `MAX_HEIGHT`.
    pub unsafe fn sweep(&mut self, panel: &Panel<'_>) {
        let (size, width) = (self.size, self.width);
        let (head, tail) = panel.margins(size);
        let end = panel.across.iter().map(|dim| dim.extent).product::<usize>() - tail;
        let seam = panel.seam(size).filter(|_| head > 0);
        let mut rows = Rows::default();
        rows.push(0);
        panel.down.iter().for_each(|dim| rows.repeat(0, dim.extent, dim.to));
        let column_bytes = rows.len() * size;

        // The columns from `first` on: a share of the row, or else the line across the seam.
        let mut walk = Odometer::new(panel.across, head);
        let mut take = |first: usize, columns: &mut Columns| {
            columns.clear();
            if first < end {
                walk.take(width.min(end - first), 0, columns);
            } else if let Some(axis) = seam.filter(|_| first == end) {
                walk.take(tail, 0, columns);
                walk.take(head, panel.down[axis].from, columns);
            }
        };
        let (mut columns, mut next) = (&mut Columns::default(), &mut Columns::default());
        let mut first = head;
        take(first, columns);
        while !columns.is_empty() {
            take(first + columns.len(), next);
            match panel.next {
                Some(from) if next.is_empty() => {
                    let mut opening = Columns::default();
                    Odometer::new(panel.across, head).take(width.min(end - head), 0, &mut opening);
                    self.ahead.set_runs(from, &opening, column_bytes);
                }
                _ => self.ahead.set_runs(panel.from, next, column_bytes),
            }
            self.ahead.pace(columns.len() * column_bytes);
            if let Some(axis) = seam.filter(|_| first == end) {
                skip_last_rows(&mut rows, panel.down, axis);
            }
            // SAFETY: the caller's contract. The columns make whole lines of the rows, or of a row and
            // its neighbour across the seam, and `seam` leaves at least a lane of rows.
            unsafe {
                let to = panel.to.add(first * size);
                self.isa.run(Lines {
                    from: panel.from,
                    to,
                    columns,
                    rows: &rows,
                    size,
                    ahead: &mut self.ahead,
                });
            }
            first += columns.len();
            core::mem::swap(&mut columns, &mut next);
        }
    }
}

/// Leaves out the rows that have no successor along `axis`. Those at the end of the column go
/// altogether, since the column of a successor would reach past the panel.
fn skip_last_rows(rows: &mut Rows, down: &[Dim], axis: usize) {
    let inner: usize = down[..axis].iter().map(|dim| dim.extent).product();
    for round in rows.chunks_mut(inner * down[axis].extent) {
        round[inner * (down[axis].extent - 1)..].fill(SKIP);
    }
    rows.truncate(rows.len() - inner);
}

/// Yields the source offsets of successive columns, and starts again after the last.
struct Odometer<'d> {
    dims: &'d [Dim],
    index: [usize; MAX_RANK],
    offset: isize,
}

impl<'d> Odometer<'d> {
    /// `first` must be within the innermost axis.
    fn new(dims: &'d [Dim], first: usize) -> Self {
        let mut index = [0; MAX_RANK];
        index[0] = first;
        Self { dims, index, offset: first as isize * dims[0].from }
    }

    fn take(&mut self, mut count: usize, shift: isize, columns: &mut Columns) {
        while count > 0 {
            let steps = count.min(self.dims[0].extent - self.index[0]);
            if steps > 0 {
                columns.push(self.offset + shift);
                columns.repeat(columns.len() - 1, steps, self.dims[0].from);
                count -= steps;
            }
            let mut steps = steps;
            for (dim, i) in self.dims.iter().zip(&mut self.index) {
                *i += steps;
                self.offset += steps as isize * dim.from;
                if *i < dim.extent {
                    break;
                }
                self.offset -= *i as isize * dim.from;
                (*i, steps) = (0, 1);
            }
        }
    }
}

/// Streams the lines that `columns` make in each of `rows`, at least a lane of them. Both are
/// offsets, from `from` and from the line-aligned `to`.
struct Lines<'a> {
    from: *const u8,
    to: *mut u8,
    columns: &'a [isize],
    rows: &'a [isize],
    size: usize,
    ahead: &'a mut Prefetcher,
}

impl Task for Lines<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the type's contract, with its own size.
        unsafe {
            match self.size {
                4 => self.blocks::<V, 4, 4>(),
                8 => self.blocks::<V, 8, 2>(),
                _ => self.blocks::<V, 16, 1>(),
            }
        }
    }
}

impl Lines<'_> {
    /// A block is one line of each of `K` rows, so that no line is left half written.
    #[inline(always)]
    unsafe fn blocks<V: Vector, const SIZE: usize, const K: usize>(self) {
        let Self { from, to, columns, rows, ahead, .. } = self;
        for wanted in (0..rows.len()).step_by(K) {
            // SAFETY: the type's contract. The last block moves back to fit, and skips what is done.
            unsafe {
                let first = wanted.min(rows.len() - K);
                let from = from.add(first * SIZE);
                let mut targets = *rows.as_ptr().add(first).cast::<[isize; K]>();
                if first < wanted {
                    targets =
                        core::array::from_fn(
                            |k| if first + k < wanted { SKIP } else { targets[k] },
                        );
                }
                for (i, line) in columns.chunks_exact(LINE / SIZE).enumerate() {
                    let mut parts =
                        [block::<V, SIZE, K>(from, &lane_rows::<V, K>(line.as_ptr())); LINE / LANE];
                    for part in 1..LINE / V::BYTES {
                        parts[part] = block::<V, SIZE, K>(
                            from,
                            &lane_rows::<V, K>(line.as_ptr().add(part * K * V::LANES)),
                        );
                    }
                    for k in 0..K {
                        if targets[k] != SKIP {
                            for part in 0..LINE / V::BYTES {
                                parts[part][k]
                                    .stream(to.offset(targets[k]).add(i * LINE + part * V::BYTES));
                            }
                        }
                    }
                    ahead.advance(K * LINE);
                }
            }
        }
    }
}
