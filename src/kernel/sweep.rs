//! Transposes straight past the cache, a [`Strip`] at a time.
//!
//! Streaming stores cost the same wherever they go, and reads are fast only in long runs. So the
//! loop follows the source, and scatters whole lines.

use core::ops::Range;

use super::{
    Prefetcher,
    strip::{BUFFERS, Carried, SKIP, Sources, Strip, WIDTH, ring_bytes, width},
};
use crate::{
    layout::{Dim, MAX_RANK, volume},
    simd::{LANE, LINE, Supported, crowded},
};

/// The lines that are read at a time of rows that collide in the second-level cache.
const RING: usize = 8;

/// The bytes of close source rows that are fetched during the work on as many before them.
const WINDOW: usize = 128 << 10;

/// A box seen as a matrix whose rows are contiguous in the target and whose columns are contiguous
/// in the source. Strides are in bytes, innermost first.
pub struct Panel<'d> {
    pub from: *const u8,
    pub to: *mut u8,
    pub size: usize,
    /// The axes along a row, and down a column.
    pub across: &'d [Dim],
    pub down: &'d [Dim],
    /// Where the source of the next panel starts. With none, this one is in the cache.
    pub next: Option<*const u8>,
    /// The source rows of a strip would evict each other from the second-level cache too.
    pub collides: bool,
    /// They share pages, so they are fetched a [`WINDOW`] at a time and not by each strip.
    pub are_close: bool,
}

impl Panel<'_> {
    /// Whether there is a kernel for elements of `size` bytes.
    pub fn takes(size: usize) -> bool {
        size.is_power_of_two() && size <= LANE
    }

    /// Whether both sides have a line, and `scratch` bytes are enough to work in.
    pub fn can_be_swept(&self, scratch: usize) -> bool {
        let Self { across, down, size, .. } = *self;
        let buffers = if self.is_in_step() { WIDTH * LINE } else { BUFFERS + 2 * LINE * LINE };
        Self::takes(size)
            && volume(across).min(volume(down)) * size >= LINE
            && scratch >= buffers + volume(down) * size_of::<isize>()
    }

    /// Whether all rows start at the same place in a line, where whole elements reach the next line
    /// within the first axis. Otherwise each row's last bytes are carried from strip to strip.
    pub fn is_in_step(&self) -> bool {
        self.to.addr().is_multiple_of(self.size)
            && self.across[0].extent * self.size >= LINE
            && self.down.iter().all(|dim| dim.extent == 1 || dim.to % LINE as isize == 0)
    }

    /// The columns before the first whole line of a row and after the last, if the rows are in step.
    pub fn margins(&self) -> (usize, usize) {
        let (bytes, head) = (volume(self.across) * self.size, self.to.addr().wrapping_neg() % LINE);
        if self.is_in_step() {
            (head / self.size, (bytes - head) % LINE / self.size)
        } else {
            (0, 0)
        }
    }

    /// The axis of `down` along which each row ends where the next begins. The line that two such
    /// rows share is swept too.
    pub fn seam(&self) -> Option<usize> {
        let (bytes, height) = (volume(self.across) * self.size, volume(self.down) * self.size);
        let meets = |dim: &Dim| dim.to == bytes as isize && height >= dim.from as usize + LINE;
        self.down.iter().position(meets).filter(|_| {
            let (head, tail) = self.margins();
            head > 0 && (head + tail) * self.size == LINE
        })
    }

    /// Writes all of the panel but its margins, and the margins that meet at its seam.
    ///
    /// # Safety
    ///
    /// It must be [fit](Self::can_be_swept), and its elements valid on both sides, without padding and
    /// apart. Nothing may touch the target before a [`store_fence`](crate::simd::store_fence).
    /// `scratch` must be a buffer of those bytes, in whole lines.
    pub unsafe fn sweep(&self, isa: Supported, scratch: (*mut u8, usize), ahead: &mut Prefetcher) {
        let (height, mut rows) = (volume(self.down), Odometer::new(self.down, |dim| dim.to, 0));
        let room = scratch.1 - height * size_of::<isize>();
        // SAFETY: the end of the scratch has room for the table, which is written before it is borrowed.
        let table = unsafe {
            let table = scratch.0.add(room).cast::<isize>();
            table.write_bytes(0, height);
            core::slice::from_raw_parts_mut(table, height)
        };
        rows.take(0, table);
        // As many rows go together as there are carries for, in even shares of at least a line.
        let shares = if self.is_in_step() { 1 } else { height.div_ceil((room - BUFFERS) / LINE) };
        for share in 0..shares {
            let [first, end] = [share, share + 1].map(|share| height * share / shares);
            let [from, later] = [first, end].map(|row| self.from.wrapping_add(row * self.size));
            let next = if end < height { self.next.and(Some(later)) } else { self.next };
            // SAFETY: the caller's contract, for some of the rows.
            unsafe {
                self.strips((from, next), &mut table[first..end], (isa, scratch.0, room), ahead)
            };
        }
    }

    /// # Safety
    ///
    /// That of [`sweep`](Self::sweep), for the `rows` whose columns start at `from`.
    unsafe fn strips(
        &self,
        (from, next): (*const u8, Option<*const u8>),
        mut rows: &mut [isize],
        (isa, buffers, room): (Supported, *mut u8, usize),
        ahead: &mut Prefetcher,
    ) {
        let (size, (head, tail), seam) = (self.size, self.margins(), self.seam());
        let (end, lines) = (volume(self.across) - tail, buffers.wrapping_add(BUFFERS));
        // The columns from `first` on: a share of the row, or else the line across the seam.
        let take = |walk: &mut Odometer<'_>, first: usize, columns: &mut [isize; WIDTH]| {
            let count = match seam {
                Some(axis) if first == end => {
                    walk.take(0, &mut columns[..tail]);
                    walk.take(self.down[axis].from, &mut columns[tail..tail + head]);
                    tail + head
                }
                _ => walk.take(0, &mut columns[..width(size).min(end.saturating_sub(first))]),
            };
            let last = columns[count.saturating_sub(1)];
            columns[count..width(size)].fill(last);
            count
        };
        let (mut columns, mut coming) = (&mut [0; WIDTH], &mut [0; WIDTH]);
        let start = || Odometer::new(self.across, |dim| dim.from, head);
        let (walk, mut first) = (&mut start(), head);
        let mut count = take(walk, first, columns);
        let ring = match self.collides && self.is_in_step() {
            true => [RING, RING / 2].into_iter().find(|&lines| ring_bytes(size, lines) <= room),
            false => None,
        };
        let ring = ring.unwrap_or_else(|| crowded(columns[..count].iter().copied()).into());
        let (bytes, mut fetched) = (rows.len() * size, first);
        let window = WINDOW.div_ceil(bytes).next_multiple_of(width(size));
        while count > 0 {
            if let Some(next) = next.filter(|_| self.are_close && first == fetched && first < end) {
                fetched += window;
                let (from, skip) = if fetched < end { (from, fetched) } else { (next, 0) };
                self.queue(from, skip..end.min(skip + window), bytes, ahead);
                ahead.pace(window.min(end - first) * bytes);
            }
            let more = take(walk, first + count, coming);
            if more == 0 && next.is_some() {
                take(&mut start(), head, coming);
            }
            if let Some(axis) = seam.filter(|_| first == end) {
                rows = with_successors(rows, self.down, axis);
            }
            let carried = Carried { lines, is_first: first == 0, is_last: more == 0 };
            // SAFETY: the caller's contract. In step, the columns make whole lines of the rows, or of a
            // row and its neighbour across the seam, which leaves a line of rows.
            unsafe {
                isa.run(Strip {
                    sources: Sources { from, offsets: columns, count },
                    next: next.filter(|_| !self.are_close).map(|next| Sources {
                        from: if more > 0 { from } else { next },
                        offsets: coming,
                        count: more,
                    }),
                    to: self.to.add(first * size),
                    targets: rows,
                    carried: (!self.is_in_step()).then_some(carried),
                    ring,
                    size,
                    buffers,
                    ahead,
                });
            }
            (first, count) = (first + count, more);
            core::mem::swap(&mut columns, &mut coming);
        }
    }

    /// Has the first `bytes` of some source rows fetched, in place of what is in the queue.
    fn queue(&self, from: *const u8, columns: Range<usize>, bytes: usize, ahead: &mut Prefetcher) {
        let (walk, mut left) =
            (&mut Odometer::new(self.across, |dim| dim.from, columns.start), columns.len());
        ahead.clear();
        while left > 0 {
            let (offset, steps) = walk.pass(left);
            ahead.queue(
                from.wrapping_offset(offset),
                bytes,
                [(steps, self.across[0].from)].into_iter(),
            );
            left -= steps;
        }
    }
}

/// Leaves out the rows that have no successor along `axis`. Those at the end of the column go
/// altogether, since the column of a successor would reach past the panel.
fn with_successors<'r>(rows: &'r mut [isize], down: &[Dim], axis: usize) -> &'r mut [isize] {
    let (inner, len) = (volume(&down[..axis]), rows.len());
    for round in rows.chunks_mut(inner * down[axis].extent) {
        round[inner * (down[axis].extent - 1)..].fill(SKIP);
    }
    &mut rows[..len - inner]
}

/// Yields the offsets of successive steps of some dims, on one side, and starts again after the last.
struct Odometer<'d> {
    dims: &'d [Dim],
    stride: fn(&Dim) -> isize,
    index: [usize; MAX_RANK],
    offset: isize,
}

impl<'d> Odometer<'d> {
    fn new(dims: &'d [Dim], stride: fn(&Dim) -> isize, mut first: usize) -> Self {
        let (mut index, mut offset) = ([0; MAX_RANK], 0);
        for (dim, i) in dims.iter().zip(&mut index) {
            (*i, first) = (first % dim.extent, first / dim.extent);
            offset += *i as isize * stride(dim);
        }
        Self { dims, stride, index, offset }
    }

    /// Passes at `most` so many steps along the innermost dim. It gives the first offset, and their number.
    fn pass(&mut self, most: usize) -> (isize, usize) {
        let passed @ (_, mut steps) = (self.offset, most.min(self.dims[0].extent - self.index[0]));
        for (dim, i) in self.dims.iter().zip(&mut self.index) {
            *i += steps;
            self.offset += steps as isize * (self.stride)(dim);
            if *i < dim.extent {
                break;
            }
            self.offset -= *i as isize * (self.stride)(dim);
            (*i, steps) = (0, 1);
        }
        passed
    }

    /// Fills `columns` with the next offsets plus `shift`, and gives their number.
    fn take(&mut self, shift: isize, columns: &mut [isize]) -> usize {
        let (mut done, step) = (0, (self.stride)(&self.dims[0]));
        while done < columns.len() {
            let (offset, steps) = self.pass(columns.len() - done);
            for (k, column) in columns[done..done + steps].iter_mut().enumerate() {
                *column = shift.wrapping_add(offset + k as isize * step);
            }
            done += steps;
        }
        done
    }
}
