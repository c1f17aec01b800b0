//! The loops of a copy, which a kernel takes its share of, leaving the rest to run around it.

use arrayvec::ArrayVec;

use crate::layout::{AxisVec, Dim, MAX_RANK, OrderBy};

/// A loop, in bytes, that advances `piece` indices at a time.
///
/// The last piece moves back to end at the extent. Copying some elements twice is harmless, and
/// spares every kernel a remainder loop.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub extent: usize,
    pub piece: usize,
    pub from: isize,
    pub to: isize,
}

impl Loop {
    pub const ONCE: Self = Self { extent: 1, piece: 1, from: 0, to: 0 };

    pub fn count(&self) -> usize {
        self.extent.div_ceil(self.piece)
    }

    /// The smaller of its strides.
    pub fn nearness(&self) -> usize {
        self.from.unsigned_abs().min(self.to.unsigned_abs())
    }

    /// The offsets of step `i`. Steps past the last repeat it.
    #[inline(always)]
    pub fn offsets(&self, i: usize) -> (isize, isize) {
        let index = (i * self.piece).min(self.extent - self.piece) as isize;
        (index * self.from, index * self.to)
    }

    /// Hands a kernel the whole loop, or an even share of at most `limit` indices.
    pub fn take(&mut self, limit: usize) -> usize {
        self.piece = if self.extent <= limit {
            self.extent
        } else {
            self.extent.div_ceil(self.extent.div_ceil(limit))
        };
        self.piece
    }
}

/// Offsets in the source and in the target.
pub type Offsets = ArrayVec<(isize, isize), 128>;

/// A copy in its simplest form: nested loops around one contiguous run.
#[derive(Default)]
pub struct Nest {
    /// In ascending order of their strides in the target.
    pub loops: AxisVec<Loop>,
    /// Bytes that are contiguous on both sides.
    pub run: usize,
    /// The offsets of the first run.
    pub start: (isize, isize),
}

impl Nest {
    pub fn set(&mut self, dims: &[Dim], size: usize) {
        self.loops.clear();
        self.start = (0, 0);
        for &Dim { extent, from, to } in dims.iter().filter(|dim| dim.extent > 1) {
            self.loops.push(Loop { extent, piece: 1, from, to });
            if to < 0 {
                self.reverse(self.loops.len() - 1);
            }
        }
        self.loops.order_by(|each| each.to);
        for i in (1..self.loops.len()).rev() {
            let (inner, outer) = (self.loops[i - 1], self.loops[i]);
            let extent = inner.extent as isize;
            if inner.from.wrapping_mul(extent) == outer.from
                && inner.to.wrapping_mul(extent) == outer.to
            {
                self.loops[i - 1].extent *= outer.extent;
                self.loops.remove(i);
            }
        }
        self.run = size;
        if self
            .loops
            .first()
            .is_some_and(|first| first.from == size as isize && first.to == size as isize)
        {
            self.run *= self.loops.remove(0).extent;
        }
    }

    /// Makes the bytes of the run a loop, if there is room for one.
    pub fn split_run(&mut self) -> Option<()> {
        self.loops.try_insert(0, Loop { extent: self.run, piece: 1, from: 1, to: 1 }).ok()?;
        self.run = 1;
        Some(())
    }

    /// Takes back all that a kernel was handed.
    pub fn release(&mut self) {
        self.loops.iter_mut().for_each(|each| each.piece = 1);
    }

    /// Runs loop `i` backwards.
    pub fn reverse(&mut self, i: usize) {
        let each = &mut self.loops[i];
        let last = (each.extent - 1) as isize;
        self.start = (self.start.0 + last * each.from, self.start.1 + last * each.to);
        (each.from, each.to) = (-each.from, -each.to);
    }

    /// Unrolls the innermost loops that are left into a table, so that a kernel can run many tiny
    /// loops as one.
    pub fn tabulate(&mut self, table: &mut Offsets) {
        table.clear();
        table.push((0, 0));
        self.loops.retain(|each| each.piece < each.extent);
        for each in &mut self.loops {
            let (len, room) = (table.len(), table.capacity() / table.len());
            let unrolled = *each;
            let steps = match each.count() {
                count if count <= room => {
                    each.piece = each.extent;
                    count
                }
                _ if each.piece == 1 && room >= 8 => each.take(room),
                _ => break,
            };
            for (from, to) in (1..steps).map(|i| unrolled.offsets(i)) {
                for k in 0..len {
                    table.push((table[k].0 + from, table[k].1 + to));
                }
            }
        }
        self.loops.retain(|each| each.piece < each.extent);
    }

    /// Calls `visit` with the offsets of each step of the loops.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(isize, isize)) {
        if self.loops.is_empty() {
            return visit(self.start.0, self.start.1);
        }
        let mut steps = [0; MAX_RANK];
        'steps: loop {
            let offsets = self.loops.iter().zip(&steps).map(|(each, &i)| each.offsets(i));
            let (from, to) = offsets.fold(self.start, |sum, step| (sum.0 + step.0, sum.1 + step.1));
            visit(from, to);
            for (each, i) in self.loops.iter().zip(&mut steps) {
                *i += 1;
                if *i * each.piece < each.extent {
                    continue 'steps;
                }
                *i = 0;
            }
            return;
        }
    }
}

/// What every kernel is called with: it repeats its work at each of `offsets`.
pub struct Call<'a> {
    pub from: *const u8,
    pub to: *mut u8,
    pub offsets: &'a [(isize, isize)],
    pub ahead: &'a mut super::Prefetcher,
}
