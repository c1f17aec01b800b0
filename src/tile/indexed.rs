//! Filling a tile as a list of indices directs.

use core::ops::Range;

use super::{
    Body,
    gather::{Lookup, gather},
    operand::{Loops, Operand, Position, for_each_part},
    source::{Filled, Region, Tile},
};
use crate::{
    Element,
    layout::{AxisSet, AxisVec, Dim, MAX_RANK, Span},
};

/// Which of a span's indices `index` is, as an offset in the target.
fn place(span: Span, index: usize) -> Option<isize> {
    let past = index.checked_sub(span.start)?;
    let (k, between) =
        if span.step == 1 { (past, 0) } else { (past / span.step, past % span.step) };
    (between == 0 && k < span.len).then(|| k as isize * span.to)
}

/// Numbers `items` from `first`, and sets each to `item` of its number.
fn tabulate(first: usize, items: &mut [usize], item: impl Fn(usize) -> usize) {
    items.iter_mut().zip(first..).for_each(|(slot, k)| *slot = item(k));
}

// A node must pass the `operand` of these methods to its `Preparer` too.
impl<'t, T: Element> Tile<'t, T> {
    /// Fills the tile from `operand`, which has `shape`. The node's index `k` along `axis` is the
    /// operand's `index(k)`.
    pub fn take<B: Body<Elem = T>>(
        self,
        operand: &B,
        (shape, axis): (&[usize], usize),
        index: impl Fn(usize) -> usize,
    ) -> Filled<'t> {
        let Span { start, len, step, to } = self.region.spans[axis];
        let positions = &|first, items: &mut _| tabulate(first, items, |k| index(start + k * step));
        let lookup = Lookup { axes: AxisSet::only(axis), count: len, to, positions, merge: None };
        Operand::with(
            operand,
            shape,
            (self.region.stash, self.region.context),
            &mut |mut operand| {
                operand.streams = self.region.streams(size_of::<T>());
                // SAFETY: the operand has the tile's element type, and the entries are the axis's span.
                unsafe { self.region.look_up(&operand, (shape, axis), &lookup) }
            },
        );
        Filled::vouch()
    }

    /// Fills the tile from `operand`, which has `shape`. The node's element at row-major position
    /// `k` is the operand's at `position(k)`.
    pub fn pick<B: Body<Elem = T>>(
        self,
        operand: &B,
        shape: &[usize],
        position: impl Fn(usize) -> usize,
    ) -> Filled<'t> {
        let (axes, columns) = (AxisSet::all(shape.len()), self.region.shape.last().unwrap_or(&1));
        Operand::with(operand, shape, (self.region.stash, self.region.context), &mut |operand| {
            self.region.for_each_row(&mut |row, Span { start, len, step, to }, out| {
                let position = |k| position(row * columns + start + k * step);
                let positions = &|first, items: &mut _| tabulate(first, items, position);
                let lookup = Lookup { axes, count: len, to, positions, merge: None };
                // SAFETY: the operand has the tile's element type, and the entries are one row.
                unsafe { gather(&operand, (&[0; MAX_RANK], &mut Loops::new()), &lookup, out) }
            });
        });
        Filled::vouch()
    }

    /// The node's indices along `axis`, from the tile's first to its last.
    pub fn reach(&self, axis: usize) -> Range<usize> {
        let Span { start, len, step, .. } = self.region.spans[axis];
        start..start + (len - 1) * step + 1
    }

    /// The table in the node's stash, unless the node is evaluated with nothing prepared.
    pub fn table(&self) -> Option<&'t [usize]> {
        self.region.stash.table()
    }

    /// Fills the tile with `zero`, and adds `count` slices of `operand`, which has `shape`, in
    /// order. `term(k)` gives a slice's index along `axis` in the operand, and then in the node.
    pub fn accumulate<B: Body<Elem = T>>(
        self,
        (zero, add): (T, impl Fn(T, T) -> T),
        operand: &B,
        (shape, axis): (&[usize], usize),
        (count, term): (usize, impl Fn(usize) -> (usize, usize)),
    ) -> Filled<'t> {
        self.spread(zero);
        if count == 0 {
            return Filled::vouch();
        }
        let span = self.region.spans[axis];
        let merge =
            |first: usize, block: *const u8, [run, entries, outer]: [Dim; 3], out: *mut u8| {
                for k in 0..entries.extent {
                    let Some(place) = place(span, term(first + k).1) else { continue };
                    for i in 0..outer.extent as isize {
                        // SAFETY: a run of the block and its place in the tile. Both hold `T`s, since the
                        // whole tile has been written.
                        unsafe {
                            let from = block.offset(k as isize * entries.from + i * outer.from);
                            let to = out.offset(place + i * outer.to);
                            let add_run = |pitch: isize| {
                                for j in 0..run.extent {
                                    let sum = to.offset(j as isize * pitch).cast::<T>();
                                    *sum = add(*sum, *from.cast::<T>().add(j));
                                }
                            };
                            // A constant pitch lets the loop vectorise.
                            match run.to == size_of::<T>() as isize {
                                true => add_run(size_of::<T>() as isize),
                                false => add_run(run.to),
                            }
                        }
                    }
                }
            };
        let positions = &|first, items: &mut _| tabulate(first, items, |k| term(k).0);
        let lookup =
            Lookup { axes: AxisSet::only(axis), count, to: 0, positions, merge: Some(&merge) };
        Operand::with(operand, shape, (self.region.stash, self.region.context), &mut |operand| {
            // SAFETY: the operand has the tile's element type, and `merge` does the writing.
            unsafe { self.region.look_up(&operand, (shape, axis), &lookup) }
        });
        Filled::vouch()
    }

    /// Fills the tile with `background`, except for `mark` at `column(i)` of each row `i` of the
    /// node's flattened leading axes.
    pub fn mark(self, background: T, mark: T, column: impl Fn(usize) -> usize) -> Filled<'t> {
        self.spread(background);
        self.region.for_each_row(&mut |row, columns, out| {
            if let Some(place) = place(columns, column(row)) {
                // SAFETY: a place in the tile, which is memory for `T`.
                unsafe { out.offset(place).cast::<T>().write(mark) };
            }
        });
        Filled::vouch()
    }
}

impl Region<'_> {
    /// Gathers the region from an operand of `shape`, which is the node's except on `axis`.
    ///
    /// # Safety
    ///
    /// The region must be memory for the operand's elements, and the lookup write only to its span
    /// on `axis`.
    unsafe fn look_up(
        &self,
        operand: &Operand<'_>,
        (shape, axis): (&[usize], usize),
        lookup: &Lookup<'_>,
    ) {
        let others = || (0..shape.len()).filter(|&other| other != axis);
        assert!(shape.len() == self.shape.len() && others().all(|a| shape[a] == self.shape[a]));
        let kept: AxisVec<usize> = others().map(|other| shape[other]).collect();
        let axes = others().map(|other| self.spans[other]).map(|Span { start, len, step, to }| {
            (start, Dim { extent: len, from: step as isize, to })
        });
        let visit = &mut |at: &Position, loops: &mut Loops, target| {
            // SAFETY: a box of the other axes, with its own part of the region.
            unsafe { gather(operand, (at, loops), lookup, self.out.wrapping_offset(target)) }
        };
        for_each_part(&operand.modes(others().collect()), &kept, axes, visit);
    }
}
