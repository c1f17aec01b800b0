//! A formula as the arithmetic of a sweep. All its inputs that are in memory are contiguous along the rows
//! that it computes.

use core::ops::Range;

use super::{calls::Bound, worker::Worker};
use crate::{
    arena::{Arena, Fits},
    kernel::{Arithmetic, Patch, Prefetcher, Side},
    layout::{Dim, Dims, volume},
    node::request::{Cuboid, Request},
    plan::{Argument, Calls, Sides, Step, Work},
    simd::Supported,
};

/// An input, or the target.
pub struct Operand<'a> {
    /// Its first element in this panel and in the next.
    pub firsts: [*const u8; 2],
    pub size: usize,
    /// The panel's axes, along a target row and then down a column. Each `from` is its stride in bytes.
    pub dims: &'a [Dim],
}

pub struct Formula<'a> {
    isa: Supported,
    bound: Bound<'a>,
    side: Side,
    /// One for each edge, and then the target if the formula updates that.
    pub operands: &'a [Operand<'a>],
    /// The edge that comes transposed, in a buffer.
    turned: Option<usize>,
    /// The axes that number its rows.
    numbering: Range<usize>,
    /// The target rows.
    height: usize,
}

impl Worker<'_> {
    /// For the panel `request` of `step`. Its first target is `to`, and the `next` has that position and target.
    #[inline(never)]
    pub fn swept<'a>(
        &self,
        (step, sides): (&Step<'a>, &Sides),
        (request, to): (Request<'_>, *mut u8),
        next: (isize, *mut u8),
        arena: &mut Arena<'a>,
    ) -> Fits<Formula<'a>> {
        let (Work::Formula(calls), Some(side)) = (step.work, sides.gait.side) else {
            unreachable!("it is a formula, and has a side")
        };
        let (cuboid, dims) = (&mut Cuboid::default(), &mut Dims::new());
        assert!(cuboid.fit(step.shape, request), "the whole pass fits");
        let mut operands = arena.list(step.edges.len() + 1)?;
        for edge in step.edges {
            let (size, first) = (
                edge.source.format().size,
                self.memory.of(edge.source).expect("only memory is swept"),
            );
            let firsts = [request.start, next.0].map(|start| {
                cuboid.move_to(step.shape, start);
                dims.clear();
                let start = edge.offset + cuboid.through(edge.strides, dims);
                first.wrapping_offset(start * size as isize).cast_const()
            });
            let dims = arena
                .collect(dims.iter().map(|dim| Dim { from: dim.from * size as isize, ..*dim }))?;
            operands.push(Operand { firsts, size, dims })?;
        }
        if side == Side::InPlace {
            let dims =
                arena.collect(request.dims.iter().map(|dim| Dim { from: dim.to, ..*dim }))?;
            operands.push(Operand {
                firsts: [to, next.1].map(<*mut u8>::cast_const),
                size: step.node.format().size,
                dims,
            })?;
        }
        let (row, all) = (sides.row - sides.unit, request.dims.len());
        Ok(Formula {
            isa: self.tuning.isa,
            bound: Bound::new(
                calls,
                (self.tuning.piece_bytes / 2 / calls.size.max(1)).max(1),
                arena,
            )?,
            side,
            operands: operands.into_items(),
            turned: (side != Side::Before).then_some(sides.lead),
            numbering: if side == Side::Before { 0..row } else { row..all },
            height: volume(&request.dims[row..]),
        })
    }
}

impl Formula<'_> {
    /// The rows of `patch`, and the columns of each.
    fn split(&self, Patch { across, down }: Patch) -> (Range<usize>, Range<usize>) {
        if self.side == Side::Before { (across, down) } else { (down, across) }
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
        let (Calls { arguments, list, .. }, room) = (*self.bound.calls, self.bound.room);
        let ((rows, columns), size) = (self.split(patch), list[list.len() - 1].node.format().size);
        let (mut row, mut column) = (rows.start, columns.start);
        while row < rows.end {
            let (width, mut count) = (room.min(columns.end - column), rows.end - row);
            if count * columns.len() > room {
                count = (room / columns.len()).max(1);
            }
            let buffered = (row - rows.start) * pitch + (column - columns.start) * size;
            let mut place = |this: &Self, k: usize| {
                let (first, pitch, even) = this.locate(&this.operands[k], 0, row, column);
                // The compiler's check that rows do not overlap fails for a negative pitch, and takes scalar code.
                count = count.min(if pitch < 0 { 1 } else { even });
                (first, pitch)
            };
            for (i, argument) in arguments.iter().enumerate() {
                if let Argument::Edge(k) = *argument {
                    let (row, pitch) = match self.turned == Some(k) {
                        true => (from.wrapping_add(buffered), pitch as isize),
                        false => place(self, k),
                    };
                    (self.bound.lanes[i].row, self.bound.lanes[i].pitch) = (row, pitch);
                }
            }
            let (out, pitch) = match self.side {
                Side::InPlace => place(self, self.operands.len() - 1),
                _ => (to.wrapping_add(buffered).cast_const(), pitch as isize),
            };
            // SAFETY: a part of the caller's patch, for which the calls' buffers have room.
            unsafe { self.bound.run(self.isa, (out.cast_mut(), pitch), (count, width)) };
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
        for (_, operand) in
            self.operands.iter().enumerate().filter(|&(k, _)| self.turned != Some(k))
        {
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
