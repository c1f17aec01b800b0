//! Swapping two axes of equal extent in place.
//!
//! The two axes are cut into blocks. Each block and its mirror image across the diagonal are
//! transposed into two tiles on the stack, and then written back in each other's place.

use super::worker;
use crate::{
    Element,
    arena::Arena,
    element::Format,
    error::or_panic,
    kernel::{Mover, Prefetcher},
    layout::{AnyRank, AxisVec, Dim, Dims, OrderBy, shape},
    tensor::ViewMutOf,
    tuning::{Path, Report, Tuning},
};

/// The widest register transpose, in elements of four bytes. Sides are multiples of it if they can be.
const KERNEL_SIDE: usize = 16;

/// An axis, with its stride in bytes, and the most of it that one block takes.
#[derive(Clone, Copy)]
struct Loop {
    axis: usize,
    extent: usize,
    stride: isize,
    block: usize,
}

/// A box of the tensor: its offset in bytes, and its length along each loop.
#[derive(Clone)]
struct Block {
    offset: isize,
    lens: AxisVec<usize>,
}

struct Blocking {
    /// Innermost in memory first.
    loops: AxisVec<Loop>,
    /// The loops of the two axes.
    pair: [usize; 2],
    format: Format,
}

/// Exchanges two different axes of `view`, which have the same extent.
pub fn exchange<T: Element, R: AnyRank>(view: &mut ViewMutOf<'_, T, R>, axes: [usize; 2]) {
    let target = view.target();
    let (shape, strides) = (target.shape(), target.strides().expect("a view has strides"));
    assert!(axes[0] != axes[1] && shape[axes[0]] == shape[axes[1]]);
    if shape[axes[0]] > 1 && !shape.contains(&0) && size_of::<T>() > 0 {
        let (tuning, mut report) = (&Tuning::current(), Report::default());
        let blocking = Blocking::new(shape, strides, axes, Format::of::<T>(), tuning);
        // SAFETY: the view's own layout, and it is borrowed exclusively.
        unsafe { blocking.run(target.first().cast(), tuning, &mut report) };
        report.publish();
    }
}

impl Blocking {
    fn new(
        shape: &[usize],
        strides: &[isize],
        axes: [usize; 2],
        format: Format,
        tuning: &Tuning,
    ) -> Self {
        let as_loop = |axis: usize| Loop {
            axis,
            extent: shape[axis],
            stride: strides[axis] * format.size as isize,
            block: 1,
        };
        let mut loops: AxisVec<Loop> =
            (0..shape.len()).filter(|&axis| shape[axis] > 1).map(as_loop).collect();
        loops.order_by(|each| each.stride.unsigned_abs());
        let mut swapped = (0..loops.len()).filter(|&k| axes.contains(&loops[k].axis));
        let pair = [(); 2].map(|()| swapped.next().expect("both axes are longer than 1"));

        // Inner axes come first, because they make the runs. Outer ones fill up small blocks.
        let mut room = (tuning.tile_bytes / 2 / format.size).max(1);
        for k in (0..loops.len()).filter(|&k| k != pair[1]) {
            if k == pair[0] {
                let side = match room.isqrt() {
                    side if side >= loops[k].extent => loops[k].extent,
                    side if side > KERNEL_SIDE => side - side % KERNEL_SIDE,
                    side => side,
                };
                (loops[k].block, loops[pair[1]].block) = (side, side);
                room /= side * side;
            } else {
                loops[k].block = loops[k].extent.min(room);
                room /= loops[k].block;
            }
        }
        Self { loops, pair, format }
    }

    /// The block with this number along each loop.
    fn block(&self, numbers: &[usize]) -> Block {
        let mut block = Block { offset: 0, lens: AxisVec::new() };
        for (each, number) in self.loops.iter().zip(numbers) {
            let start = number * each.block;
            block.offset += start as isize * each.stride;
            block.lens.push(each.block.min(each.extent - start));
        }
        block
    }

    /// Each block on or above the diagonal, with its mirror image.
    fn pairs(&self) -> impl Iterator<Item = [Block; 2]> {
        let [inner, outer] = self.pair;
        // The swapped axes count fastest, so that one plane is finished before the next begins.
        let mut order: AxisVec<usize> =
            (0..self.loops.len()).rev().filter(|k| !self.pair.contains(k)).collect();
        order.extend([outer, inner]);
        let counts: AxisVec<usize> =
            order.iter().map(|&k| self.loops[k].extent.div_ceil(self.loops[k].block)).collect();
        let mut counter: AxisVec<usize> = counts.iter().map(|_| 0).collect();
        let mut more = true;
        core::iter::from_fn(move || {
            more.then(|| {
                let mut numbers = counter.clone();
                order.iter().zip(&counter).for_each(|(&k, &number)| numbers[k] = number);
                let block = self.block(&numbers);
                numbers.swap(inner, outer);
                more = shape::advance(&counts, &mut counter);
                // A new row of blocks starts on the diagonal.
                if let [.., row, column] = &mut counter[..] {
                    *column = (*column).max(*row);
                }
                [block, self.block(&numbers)]
            })
        })
    }

    /// The loops that copy a dense tile to `block`, with the tile's axes in the tensor's order.
    fn storing(&self, block: &Block) -> Dims {
        let mut dense = self.format.size as isize;
        let dim = |(each, &extent): (&Loop, &usize)| {
            let from = dense;
            dense *= extent as isize;
            Dim { extent, from, to: each.stride }
        };
        self.loops.iter().zip(&block.lens).map(dim).collect()
    }

    /// The loops that fill a tile, which `storing` will copy to a block, from that block's mirror.
    fn loading(&self, storing: &Dims) -> Dims {
        let [inner, outer] = self.pair;
        let mut dims: Dims =
            storing.iter().map(|dim| Dim { from: dim.to, to: dim.from, ..*dim }).collect();
        (dims[inner].from, dims[outer].from) = (dims[outer].from, dims[inner].from);
        dims
    }

    /// # Safety
    ///
    /// The loops must reach distinct elements of the format from `first`, which nothing else uses.
    unsafe fn run(&self, first: *mut u8, tuning: &Tuning, report: &mut Report) {
        let Format { size, align, .. } = self.format;
        let bytes = size * self.loops.iter().map(|each| each.block).product::<usize>();
        let whole = size * self.loops.iter().map(|each| each.extent).product::<usize>();
        // One mover for each direction, so that each keeps its plan from block to block.
        let (mut loader, mut storer) = (Mover::default(), Mover::default());
        let mut ahead = Prefetcher::new(tuning.follows_runs);
        or_panic(Arena::growing(2 * Arena::room(bytes, align), &mut |mut arena| {
            let tiles = [(); 2].map(|()| arena.buffer(bytes, align));
            let mut pairs = self.pairs().peekable();
            while let Some(blocks) = pairs.next() {
                ahead.clear();
                if let Some(next) = pairs.peek() {
                    report.add(Path::Tiled);
                    if whole >= tuning.prefetch_from {
                        for block in next {
                            let strides = self.loops.iter().map(|each| each.stride);
                            let axes = block.lens.iter().copied().zip(strides);
                            ahead.queue(first.wrapping_offset(block.offset), size, axes);
                        }
                        ahead.pace(4 * bytes);
                    }
                }
                let count = if blocks[0].offset == blocks[1].offset { 1 } else { 2 };
                let storing = blocks.each_ref().map(|block| self.storing(block));
                let mut copy = |mover: &mut Mover, from: *mut u8, to: *mut u8, mut dims: Dims| {
                    dims.retain(|dim| dim.extent > 1);
                    // SAFETY: one side is a block of the tensor, and the other a tile of its size.
                    unsafe {
                        worker::copy(
                            (mover, &mut ahead),
                            (from, to),
                            &dims,
                            self.format,
                            (tuning, report),
                        )
                    };
                };
                let place = |k: usize| first.wrapping_offset(blocks[k].offset);
                for k in 0..count {
                    copy(&mut loader, place(1 - k), tiles[k], self.loading(&storing[k]));
                }
                for k in 0..count {
                    copy(&mut storer, tiles[k], place(k), storing[k].clone());
                }
            }
            Ok(())
        }));
    }
}
