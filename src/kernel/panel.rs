//! The geometry of a transposition that goes from registers straight to its target.

use super::{odometer::Odometer, patch::Drain};
use crate::{
    layout::{Dim, Dims, volume},
    simd::{LANE, LINE, crowded},
};

/// About how many lines are on their way at a time.
const IN_FLIGHT: usize = 128;

/// How a panel is gone through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gait {
    /// The source rows of a strip: a power of two up to [`WIDEST`](Self::WIDEST), which make whole lines of a target row.
    pub width: usize,
    /// About how many target rows are finished together.
    pub height: usize,
    /// Rows that are in step go past the cache. Others always do.
    pub streams: bool,
    /// They then pass through a buffer, as others do, so that the lines of a row go out one after another.
    pub by_rows: bool,
    /// It has arithmetic before the transposition, and after it.
    pub is_fed: bool,
    pub drain: Option<Drain>,
    /// The lines by which requests lead the reads.
    pub lead: usize,
    /// A request is for several lines of a row.
    pub bursts: bool,
    /// The source rows of a strip would evict each other from the first-level cache.
    pub crowded: bool,
    /// They would from the second too.
    pub collides: bool,
    /// They share pages, so a window of them is fetched at a time, and not by each strip.
    pub are_close: bool,
}

impl Gait {
    pub const WIDEST: usize = 256;

    /// The width that gives two lines of each target row, which stream faster than one, or one of bytes.
    pub fn narrowest(size: usize) -> usize {
        2 * LINE / size.max(2)
    }

    /// For a source that is not crowded.
    pub fn new(width: usize, height: usize) -> Self {
        let (lead, streams) = (IN_FLIGHT / width, true);
        Self {
            width,
            height,
            streams,
            lead,
            by_rows: false,
            is_fed: false,
            drain: None,
            bursts: false,
            crowded: false,
            collides: false,
            are_close: false,
        }
    }

    /// For a source with these axes along a row of the panel.
    pub fn reading(self, across: &[Dim]) -> Self {
        let mut rows = Odometer::new(across, |dim| dim.from, 0);
        Self {
            crowded: crowded((0..self.width.min(volume(across))).map(|_| rows.pass(1).0)),
            ..self
        }
    }
}

/// A box seen as a matrix whose rows are contiguous in the target and whose columns are contiguous
/// in the source. Strides are in bytes, innermost first.
#[derive(Clone, Copy)]
pub struct Panel<'d> {
    /// Of a source that is computed, only its place in a line matters.
    pub from: *const u8,
    pub to: *mut u8,
    pub size: usize,
    /// The axes along a row, and down a column.
    pub across: &'d [Dim],
    pub down: &'d [Dim],
    /// Where the source of the next panel starts. With none, this one is in the cache.
    pub next: Option<*const u8>,
    pub gait: Gait,
}

impl Panel<'_> {
    /// Whether there is a kernel for elements of `size` bytes.
    pub fn takes(size: usize) -> bool {
        size.is_power_of_two() && size <= LANE
    }

    /// Whether all rows start at the same place in a line, where whole elements reach the next line
    /// within the first axis. Otherwise each row's last bytes are carried from strip to strip.
    pub fn is_in_step(&self) -> bool {
        self.to.addr().is_multiple_of(self.size)
            && self.across[0].extent * self.size >= LINE
            && self.down.iter().all(|dim| dim.extent == 1 || dim.to % LINE as isize == 0)
    }

    pub(super) fn margins(&self) -> Margins {
        let (size, row) = (self.size, self.across.len());
        let (bytes, head) = (volume(self.across) * size, self.to.addr().wrapping_neg() % LINE);
        let (head, tail) = if self.is_in_step() { (head, (bytes - head) % LINE) } else { (0, 0) };
        let meets = |&axis: &usize| {
            let successors = volume(self.down) - volume(&self.down[..axis]);
            head > 0
                && head + tail == LINE
                && self.down[axis].to == bytes as isize
                && successors * size >= LINE
        };
        Margins {
            head: head / size,
            tail: tail / size,
            row,
            seam: (0..self.down.len()).find(meets),
        }
    }
}

/// The columns before the first whole line of a row and after the last, if the rows are in step.
#[derive(Clone, Copy)]
pub struct Margins {
    pub(super) head: usize,
    pub(super) tail: usize,
    /// The axis of `down` along which each row ends where the next begins. The line that two such
    /// rows share is swept too.
    pub(super) seam: Option<usize>,
    /// How many axes a row has.
    row: usize,
}

impl Margins {
    /// Visits the boxes that a sweep leaves of a panel with these `dims`, each with its offsets on both sides.
    pub fn for_each(self, dims: &[Dim], visit: &mut dyn FnMut(isize, isize, &[Dim])) {
        if self.head + self.tail == 0 {
            return;
        }
        let (dims, mut last) = (&mut dims.iter().copied().collect::<Dims>(), (0, 0));
        // Across a seam, only the first row's head and the last row's tail are left.
        for axis in (0..self.row).chain(self.seam.map(|axis| self.row + axis)) {
            let Dim { extent, from, to } = dims[axis];
            let steps = (extent - if axis == 0 { self.tail } else { 1 }) as isize;
            (last, dims[axis].extent) = ((last.0 + steps * from, last.1 + steps * to), 1);
        }
        for ((from, to), columns) in [((0, 0), self.head), (last, self.tail)] {
            dims[0].extent = columns;
            if columns > 0 {
                visit(from, to, dims);
            }
        }
    }
}
