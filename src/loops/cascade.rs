//! Partial results, merged pairwise.
//!
//! Each column has a stack of them. The top one takes in a leaf's worth of visits, and then merges
//! downwards as a carry runs through a binary counter.

use core::{array, marker::PhantomData, slice};

use super::{
    fold::{Fold, Folding, each},
    lift::{CHOSEN_ROWS, Lift, merge_into},
    sliding::{overlaps_much, slide},
};
use crate::{
    arena::{Arena, reserved},
    kernel::Prefetcher,
    layout::{Dim, for_each_step},
    node::order::{Needs, ROWS},
    simd::{LINE, Supported, Task, Vector},
};

/// A reduction's [`Fold`] without its types.
pub trait Reducing {
    fn needs(&self) -> Needs;

    /// Lends `work` a cascade of `room`, as rows and columns, for results of `count` elements.
    fn cascade(
        &self,
        count: usize,
        room: (usize, usize),
        place: (Supported, Arena<'_>),
        work: &mut dyn FnMut(&mut dyn Accumulate, Arena<'_>),
    );
}

impl<T: Copy, F: Fold<T>> Reducing for Folding<T, F> {
    fn needs(&self) -> Needs {
        let size = size_of::<F::Partial>();
        Needs { size, rounds: F::ROUNDS, indexed: F::INDEXED, centred: F::CENTRED }
    }

    fn cascade(
        &self,
        count: usize,
        room: (usize, usize),
        (isa, mut arena): (Supported, Arena<'_>),
        work: &mut dyn FnMut(&mut dyn Accumulate, Arena<'_>),
    ) {
        work(&mut Cascade::new(self.0, count, isa, &mut arena, room), arena);
    }
}

/// `length` steps of a reduction's run, for each of `columns`.
#[derive(Clone, Copy)]
pub struct Panel {
    pub first: *const u8,
    /// The bytes from each contiguous row to the next.
    pub pitch: isize,
    /// The bytes from the first row of one visit to that of the next.
    pub leap: isize,
    pub columns: usize,
    pub length: usize,
    /// If set, each row is one column's stretch of the run, in blocks of this length. Otherwise it
    /// is one step of every column.
    pub block: Option<usize>,
    /// A panel of one block may come in parts. So many columns are in earlier ones, and in later ones.
    pub beside: (usize, usize),
}

/// The first lane's index at a panel's start, and its steps from row to row and from visit to visit.
#[derive(Clone, Copy)]
pub struct Indices {
    pub first: isize,
    pub step: isize,
    pub leap: isize,
}

/// A [`Cascade`] without its types.
pub trait Accumulate {
    /// Starts a pass over `columns`, which are `outputs` results for each lane. A centred pass
    /// follows a plain one.
    fn begin(&mut self, columns: usize, outputs: usize, leaf: usize, centred: bool);

    /// Takes in a panel.
    ///
    /// # Safety
    ///
    /// The panel must be readable, and have the cascade's elements.
    unsafe fn absorb(&mut self, panel: &Panel, indices: Indices, ahead: &mut Prefetcher);

    /// Ends a pass, with one partial result for each output.
    fn total(&mut self, lane_index: &dyn Fn(usize) -> isize);

    /// Writes the results.
    ///
    /// # Safety
    ///
    /// The targets of `kept` must be writable memory for them.
    unsafe fn write(&mut self, kept: &[Dim], out: *mut u8);
}

struct Cascade<'m, T, F: Fold<T>> {
    fold: F,
    /// Elements in each result.
    count: usize,
    isa: Supported,
    /// Rows of `columns` partial results.
    stack: &'m mut [F::Partial],
    centres: &'m mut [F::Partial],
    centred: bool,
    columns: usize,
    outputs: usize,
    leaf: usize,
    /// Rows of the stack in use.
    height: usize,
    leaves: usize,
    /// Visits that the top of the stack can still take.
    left: usize,
    element: PhantomData<T>,
}

impl<'m, T: Copy, F: Fold<T>> Cascade<'m, T, F> {
    fn new(
        fold: F,
        count: usize,
        isa: Supported,
        arena: &mut Arena<'m>,
        (depth, width): (usize, usize),
    ) -> Self {
        let mut rows = |rows: usize| {
            arena.buffer(0, 1);
            reserved(arena.collect((0..rows * width).map(|_| F::IDENTITY)))
        };
        Self {
            fold,
            count,
            isa,
            stack: rows(depth),
            centres: rows(usize::from(F::CENTRED)),
            centred: false,
            columns: 0,
            outputs: 0,
            leaf: 0,
            height: 0,
            leaves: 0,
            left: 0,
            element: PhantomData,
        }
    }

    /// Merges the top of the stack into the row below.
    #[inline(always)]
    fn pop(&mut self) {
        self.height -= 1;
        let (below, top) =
            self.stack[(self.height - 1) * self.columns..].split_at_mut(self.columns);
        merge_into::<T, F>(below, top);
    }

    /// Makes sure that the top of the stack can take a visit.
    #[inline(always)]
    fn open(&mut self) {
        if self.left == 0 {
            self.stack[self.height * self.columns..][..self.columns].fill(F::IDENTITY);
            self.height += 1;
            self.left = self.leaf;
        }
    }

    #[inline(always)]
    fn close(&mut self, visits: usize) {
        self.left -= visits;
        if self.left == 0 {
            self.leaves += 1;
            for _ in 0..self.leaves.trailing_zeros() {
                self.pop();
            }
        }
    }

    /// # Safety
    ///
    /// That of [`Accumulate::absorb`].
    #[inline(always)]
    unsafe fn take_in<const CENTRED: bool>(
        &mut self,
        panel: &Panel,
        indices: Indices,
        ahead: &mut Prefetcher,
    ) {
        let &Panel { first, pitch, leap, columns, length, block, beside: (before, after) } = panel;
        let row = |offset: isize, len: usize| {
            // SAFETY: the caller's contract, for a row of the panel.
            unsafe { slice::from_raw_parts(first.offset(offset).cast::<T>(), len) }
        };
        let is_unbroken = columns == 1 || pitch as usize <= length * size_of::<T>() + LINE;
        let (mut done, lead) = (0, if is_unbroken { ahead.in_loops } else { 0 });
        while done < length {
            let (is_new, mut visits) = (self.left == 0, 1);
            self.open();
            let top = &mut self.stack[(self.height - 1) * self.columns..][..self.columns][before..]
                [..columns];
            let centres = if CENTRED { &self.centres[before..][..columns] } else { &[] };
            let (visit, within) = ((done / ROWS) as isize, (done % ROWS) as isize);
            let lift = Lift::<T, F, CENTRED> {
                index: indices.first + visit * indices.leap + within * indices.step,
                step: indices.step,
                lead,
                fold: PhantomData,
            };

            if let Some(block) = block {
                let (taken, step) =
                    (block.min(length - done), pitch as usize / size_of::<T>().max(1));
                let run = |column: usize| {
                    row(column as isize * pitch + (done * size_of::<T>()) as isize, taken)
                };
                if F::INDEXED {
                    for (column, partial) in top.iter_mut().enumerate() {
                        ahead.advance(taken * size_of::<T>());
                        *partial = lift.search(*partial, run(column));
                    }
                } else if const { F::ROUNDS && !F::CENTRED } && overlaps_much(columns, taken, step)
                {
                    let terms = &row(0, (columns - 1) * step + length)[done..];
                    slide::<T, F>(self.isa, top, terms, (taken, step));
                } else {
                    lift.along(top, (run, taken), centres, ahead);
                }
                done += taken;
            } else if F::INDEXED {
                let taken = CHOSEN_ROWS.min(length - done);
                lift.choose((top, is_new), taken, |i| row((done + i) as isize * pitch, columns));
                ahead.advance(taken * columns * size_of::<T>());
                done += taken;
            } else if length - done >= ROWS {
                let rows: [_; ROWS] =
                    array::from_fn(|i| row(visit * leap + i as isize * pitch, columns));
                lift.across(top, (ROWS, |i| rows[i]), centres);
                ahead.advance(ROWS * columns * size_of::<T>());
                done += ROWS;
            } else {
                // Each row that is left is a visit.
                let own = |i: usize| row(visit * leap + (within + i as isize) * pitch, columns);
                visits = (length - done).min(self.left);
                lift.across(top, (visits, own), centres);
                done += visits;
            }
            if after == 0 {
                self.close(visits);
            }
        }
    }
}

/// Needs what [`Accumulate::absorb`] needs.
struct Absorb<'a, 'm, T, F: Fold<T>>(
    &'a mut Cascade<'m, T, F>,
    &'a Panel,
    Indices,
    &'a mut Prefetcher,
);

impl<T: Copy, F: Fold<T>> Task for Absorb<'_, '_, T, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self(cascade, panel, indices, ahead) = self;
        // SAFETY: the type's contract.
        unsafe {
            if const { F::CENTRED } && cascade.centred {
                cascade.take_in::<true>(panel, indices, ahead);
            } else {
                cascade.take_in::<false>(panel, indices, ahead);
            }
        }
    }
}

impl<T: Copy, F: Fold<T>> Accumulate for Cascade<'_, T, F> {
    fn begin(&mut self, columns: usize, outputs: usize, leaf: usize, centred: bool) {
        if centred {
            for lane in self.centres[..columns].chunks_mut(outputs) {
                for (centre, &total) in lane.iter_mut().zip(&*self.stack) {
                    *centre = F::centre(total, self.count);
                }
            }
        }
        (self.columns, self.outputs, self.leaf, self.centred) = (columns, outputs, leaf, centred);
        (self.height, self.leaves, self.left) = (0, 0, 0);
    }

    unsafe fn absorb(&mut self, panel: &Panel, indices: Indices, ahead: &mut Prefetcher) {
        // SAFETY: the caller's contract.
        unsafe { self.isa.run(Absorb(self, panel, indices, ahead)) }
    }

    fn total(&mut self, lane_index: &dyn Fn(usize) -> isize) {
        while self.height > 1 {
            self.pop();
        }
        let (partials, outputs) = (&mut self.stack[..self.columns], self.outputs);
        if F::INDEXED {
            for (lane, partials) in partials.chunks_mut(outputs).enumerate().skip(1) {
                let by = lane_index(lane);
                let shifted = |index: usize| index.wrapping_add_signed(by);
                partials.iter_mut().for_each(|partial| *partial = F::renumber(*partial, shifted));
            }
        }
        let mut lanes = self.columns / outputs;
        while lanes > 1 {
            let (low, high) = partials[..lanes * outputs].split_at_mut(lanes.div_ceil(2) * outputs);
            merge_into::<T, F>(low, high);
            lanes = lanes.div_ceil(2);
        }
    }

    unsafe fn write(&mut self, kept: &[Dim], out: *mut u8) {
        let (mut row, mut outer) = kept.split_first().map_or((Dim::ONCE, kept), |(&a, b)| (a, b));
        while let [next, others @ ..] = outer
            && next.to == row.to * row.extent as isize
        {
            row.extent *= next.extent;
            outer = others;
        }
        let (fold, count) = (self.fold, self.count);
        let mut rows = self.stack[..self.outputs].chunks_exact(row.extent);
        let isa = self.isa;
        for_each_step(outer, |_, target| {
            let out = out.wrapping_offset(target).cast::<F::Item>();
            let totals = rows.next().expect("the loops have as many steps as there are outputs");
            let (from, len, pitch) = (totals.as_ptr(), totals.len(), row.to);
            isa.vectorised(
                #[inline(always)]
                move || {
                    // SAFETY: one of the totals, and by the caller's contract its target.
                    each(
                        from,
                        out,
                        len,
                        pitch,
                        #[inline(always)]
                        |total, to| unsafe {
                            to.write(fold.finish(total.read(), count));
                        },
                    )
                },
            );
        });
    }
}
