//! A formula as the arithmetic of a sweep. All its inputs that are in memory are contiguous along the rows
//! that it computes.

use core::ops::Range;

use super::{
    calls::Bound,
    worker::{Memory, Worker},
};
use crate::{
    arena::{Arena, Fits},
    kernel::{Arithmetic, Patch, Prefetcher},
    layout::{Dim, Dims, volume},
    loops::{Fetched, Lane, Traffic},
    node::request::{Cuboid, Request},
    plan::{
        Argument, Calls, Edge, Sides, Source, Step, Work,
        limits::{COSTLY, LATE_ROWS},
    },
    simd::{LINE, Supported},
};

/// A panel, as a request for some source.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub source: Source<'a>,
    /// Its first position, and that of the next panel.
    pub starts: [isize; 2],
    /// Along a target row, and then down a column.
    pub dims: &'a [Dim],
}

/// The same in memory.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub firsts: [*const u8; 2],
    pub size: usize,
    /// Each `from` is a stride in bytes.
    pub dims: &'a [Dim],
}

pub struct Formula<'a> {
    isa: Supported,
    bound: Bound<'a>,
    /// One for each edge but a transposed one, and then the target if the formula updates that.
    operands: &'a [Option<Operand<'a>>],
    /// How many of them are fetched.
    fetched: usize,
    /// The loop asks for its rows instead, since those of a whole patch would not stay in the cache.
    is_late: bool,
    feeds: bool,
    /// The axes that number its rows.
    numbering: Range<usize>,
    /// The target rows.
    height: usize,
}

impl<'a> Reading<'a> {
    /// What an `edge` of its formula reads.
    pub fn beneath(self, edge: usize, arena: &mut Arena<'a>) -> Fits<Self> {
        let step = self.source.step().expect("it is a formula");
        let (Edge { source, offset, strides, .. }, dims) = (step.edges[edge], &mut Dims::new());
        let (request, cuboid) =
            (Request { start: self.starts[0], dims: self.dims }, &mut Cuboid::default());
        assert!(cuboid.fit(step.shape, request), "the whole pass fits");
        let starts = self.starts.map(|start| {
            cuboid.move_to(step.shape, start);
            dims.clear();
            offset + cuboid.through(strides, dims)
        });
        Ok(Self { source, starts, dims: arena.copy(dims)? })
    }

    pub fn locate(self, memory: Memory, arena: &mut Arena<'a>) -> Fits<Operand<'a>> {
        let (first, size) =
            (memory.of(self.source).expect("only memory is swept"), self.source.format().size);
        let firsts = self.starts.map(|it| first.wrapping_offset(it * size as isize).cast_const());
        let dims = self.dims.iter().map(|dim| Dim { from: dim.from * size as isize, ..*dim });
        Ok(Operand { firsts, size, dims: arena.collect(dims)? })
    }
}

impl Worker<'_> {
    /// The formula that `feeds` a sweep of these `sides`, or else drains it. This panel and the next have those `targets`.
    #[inline(never)]
    pub fn swept<'a>(
        &self,
        (panel, feeds): (Reading<'a>, bool),
        &Sides { unit, row, lead, gait, .. }: &Sides,
        targets: [*mut u8; 2],
        arena: &mut Arena<'a>,
    ) -> Fits<Formula<'a>> {
        let Some(&Step { work: Work::Formula(calls), edges, .. }) = panel.source.step() else {
            unreachable!("it is a formula")
        };
        let (mut operands, axes) = (arena.list(edges.len() + 1)?, row - unit);
        for edge in 0..edges.len() {
            let locate = || panel.beneath(edge, arena)?.locate(self.memory, arena);
            operands.push((feeds || edge != lead).then(locate).transpose()?)?;
        }
        if calls.updates {
            let dims = arena.collect(panel.dims.iter().map(|dim| Dim { from: dim.to, ..*dim }))?;
            let (firsts, size) = (targets.map(<*mut u8>::cast_const), panel.source.format().size);
            operands.push(Some(Operand { firsts, size, dims }))?;
        }
        let crowds = |it: &Operand<'_>| {
            self.tuning.crowd_last_level(gait.width, it.dims[0].from.unsigned_abs())
        };
        let is_late = feeds && edges.len() > 1 && operands.items().iter().flatten().any(crowds);
        let room = (self.tuning.piece_bytes / 2 / calls.size.max(1)).max(1);
        Ok(Formula {
            isa: self.tuning.isa,
            bound: Bound::new(calls, room, arena)?,
            operands: operands.into_items(),
            fetched: match (gait.drain, edges[0].source.bytes() >= self.tuning.prefetch_from) {
                _ if is_late => 0,
                (Some(_), _) => usize::MAX,
                // A transposition alone has time for one input, and the processor follows the other.
                (None, is_distant) => is_distant.into(),
            },
            is_late,
            feeds,
            numbering: if feeds { 0..axes } else { axes..panel.dims.len() },
            height: volume(&panel.dims[axes..]),
        })
    }
}

impl Formula<'_> {
    /// The rows of `patch`, and the columns of each.
    fn split(&self, Patch { across, down }: Patch) -> (Range<usize>, Range<usize>) {
        if self.feeds { (across, down) } else { (down, across) }
    }

    /// The address of an element of `operand` in this panel or the next, the bytes to the row after, and how many
    /// rows from there on are so far apart.
    #[inline]
    fn locate(
        &self,
        operand: &Operand<'_>,
        panel: usize,
        mut row: usize,
        column: usize,
    ) -> (*const u8, isize, usize) {
        let (last, inner) =
            operand.dims[self.numbering.clone()].split_last().expect("each side has an axis");
        let (mut offset, mut even) = ((column * operand.size) as isize, None);
        for dim in inner {
            even = even.or(Some((dim.from, dim.extent - row % dim.extent)));
            (offset, row) = (offset + (row % dim.extent) as isize * dim.from, row / dim.extent);
        }
        let (pitch, rows) = even.unwrap_or((last.from, usize::MAX));
        (operand.firsts[panel].wrapping_offset(offset + row as isize * last.from), pitch, rows)
    }
}

impl Arithmetic for Formula<'_> {
    unsafe fn run(&mut self, patch: Patch, from: *const u8, to: *mut u8, pitch: usize) {
        let (Calls { arguments, list, updates, cost, .. }, room) =
            (*self.bound.calls, self.bound.room);
        let ((rows, columns), size) = (self.split(patch), list[list.len() - 1].node.format().size);
        let (mut row, mut column) = (rows.start, columns.start);
        // A costly loop is slow on what fills no round of four vectors, so the last round moves back to end with the row.
        let vectors = 4 * LINE / size;
        let moves_back = cost >= COSTLY && !updates && vectors <= room.min(columns.len());
        let round = if moves_back { vectors } else { 1 };
        while row < rows.end && !columns.is_empty() {
            column = column.min(columns.end - round);
            let (width, mut count) =
                (room.min(columns.end - column) / round * round, rows.end - row);
            if count * columns.len() > room {
                count = (room / columns.len()).max(1);
            }
            let buffered = (row - rows.start) * pitch + (column - columns.start) * size;
            // With no operand, it is in a buffer.
            let mut place = |this: &Self, operand: Option<Operand<'_>>, buffer: *const u8| {
                let Some(operand) = operand else {
                    return (buffer.wrapping_add(buffered), pitch as isize);
                };
                let (first, pitch, even) = this.locate(&operand, 0, row, column);
                // The compiler's check that rows do not overlap fails for a negative pitch, and takes scalar code.
                count = count.min(if pitch < 0 { 1 } else { even });
                (first, pitch)
            };
            let mut traffic = self.is_late.then(Traffic::default);
            for (i, argument) in arguments.iter().enumerate() {
                if let Argument::Edge(k) = *argument {
                    let (row, pitch) = place(self, self.operands[k], from);
                    self.bound.lanes[i] = Lane { row, pitch };
                    if let (Some(traffic), Some(Operand { size, .. })) =
                        (&mut traffic, self.operands[k])
                    {
                        let next = row.wrapping_offset(pitch.wrapping_mul(LATE_ROWS));
                        _ = traffic.fetched.try_push(Fetched { next, bytes: width * size, pitch });
                    }
                }
            }
            let target = self.operands[self.operands.len() - 1].filter(|_| updates);
            let (out, pitch) = place(self, target, to);
            // SAFETY: a part of the caller's patch, for which the calls' buffers have room.
            unsafe {
                self.bound.run(self.isa, (out.cast_mut(), pitch), (count, width), traffic.as_mut())
            };
            column += width;
            if column == columns.end {
                (row, column) = (row + count, columns.start);
            }
        }
    }

    fn queue(&self, Patch { across, down }: Patch, ahead: &mut Prefetcher) {
        let panel = usize::from(down.start >= self.height);
        let first = down.start - panel * self.height;
        let (rows, columns) =
            self.split(Patch { across, down: first..self.height.min(first + down.len()) });
        for operand in self.operands.iter().flatten().take(self.fetched) {
            let mut row = rows.start;
            while row < rows.end && !columns.is_empty() {
                let (from, pitch, even) = self.locate(operand, panel, row, columns.start);
                let count = even.min(rows.end - row);
                ahead.queue_rows(from, columns.len() * operand.size, (count, pitch));
                row += count;
            }
        }
    }
}
