//! Moving a few lanes at a time into a buffer, and their results out of one.

use crate::{
    element::Format,
    layout::{AxisVec, Dim, Dims, DynAxes, OrderBy, PerAxis, Span, for_each_step, volume},
    loops::routine::Engine,
};

/// The lanes of an operand.
#[derive(Clone, Copy)]
pub struct Lanes {
    shape: DynAxes<usize>,
    axis: usize,
}

impl Lanes {
    pub fn new(shape: &[usize], axis: usize) -> Self {
        assert!(axis < shape.len());
        Self { shape: PerAxis::build(shape.len(), |axis| shape[axis]), axis }
    }

    /// For each axis of the operand, the one of the result that it follows.
    pub fn followed(&self) -> AxisVec<Option<usize>> {
        (0..self.shape.len()).map(|axis| (axis != self.axis).then_some(axis)).collect()
    }

    pub(super) fn axis(&self) -> usize {
        self.axis
    }

    /// The elements of one.
    pub(super) fn len(&self) -> usize {
        self.shape[self.axis]
    }

    /// How many a box of these extents crosses.
    pub(super) fn crossed_by(&self, extents: &[usize]) -> usize {
        extents.iter().enumerate().filter(|&(axis, _)| axis != self.axis).map(|it| it.1).product()
    }

    pub(super) fn count(&self) -> usize {
        self.crossed_by(&self.shape)
    }

    /// The positions from one index of `axis` to the next.
    pub(super) fn pitch(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }

    /// Whether these are the lanes of the only operand, and each gives `results` elements of `shape`.
    pub(super) fn fit(&self, operands: &[&[usize]], shape: &[usize], results: usize) -> bool {
        let mut wanted = self.shape;
        wanted[self.axis] = results;
        operands == [&self.shape[..]] && shape == &wanted[..]
    }

    /// Visits the lanes that a box crosses, at most `most` at a time, and neighbours in the target
    /// together.
    pub(super) fn for_each_bundle(
        &self,
        (spans, out): (&[Span], *mut u8),
        most: usize,
        visit: &mut dyn FnMut(&Bundle),
    ) {
        let (mut start, mut dims) = (0, Dims::new());
        for (axis, span) in spans.iter().enumerate().filter(|&(axis, _)| axis != self.axis) {
            start += (span.start * self.pitch(axis)) as isize;
            if span.len > 1 {
                let from = (span.step * self.pitch(axis)) as isize;
                dims.push(Dim { extent: span.len, from, to: span.to });
            }
        }
        dims.sort_unstable_by_key(|dim| dim.to.unsigned_abs());
        let whole = (1..=dims.len()).take_while(|&k| volume(&dims[..k]) <= most).count();
        let (inner, outer) = dims.split_at(whole);
        let (&cut, outer) = outer.split_first().unwrap_or((&Dim::ONCE, &[]));
        let (share, pitch) = (most / volume(inner), self.pitch(self.axis) as isize);
        for_each_step(outer, |from, to| {
            for first in (0..cut.extent).step_by(share) {
                let part = Dim { extent: share.min(cut.extent - first), ..cut };
                visit(&Bundle {
                    start: start + from + first as isize * cut.from,
                    out: out.wrapping_offset(to + first as isize * cut.to),
                    dims: inner.iter().copied().chain([part]).collect(),
                    pitch,
                });
            }
        });
    }
}

/// Where elements lie in a buffer: the bytes to the next lane, and to the next element of a lane.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub across: usize,
    pub along: usize,
}

/// Some of the lanes of a box.
pub(super) struct Bundle {
    start: isize,
    out: *mut u8,
    /// From lane to lane, in the operand's positions and the target's bytes.
    dims: Dims,
    pitch: isize,
}

impl Bundle {
    pub fn count(&self) -> usize {
        volume(&self.dims)
    }

    /// `along`, and what `dim` makes of each of the bundle's with its stride in a buffer.
    fn loops(&self, along: Dim, mut across: usize, dim: fn(Dim, isize) -> Dim) -> Dims {
        let lanes = self.dims.iter().map(|&own| {
            let next = across * own.extent;
            dim(own, core::mem::replace(&mut across, next) as isize)
        });
        let mut dims: Dims = lanes.chain([along]).filter(|dim| dim.extent > 1).collect();
        dims.sort_unstable_by_key(|dim| dim.to.unsigned_abs());
        dims
    }

    /// Evaluates `len` elements of each lane, from `first` on.
    ///
    /// # Safety
    ///
    /// The lanes must have those elements, and the buffer a distinct, aligned place for each.
    pub unsafe fn read(
        &self,
        engine: &mut dyn Engine,
        (first, len): (usize, usize),
        (buffer, spacing): (*mut u8, Spacing),
    ) {
        let along = Dim { extent: len, from: self.pitch, to: spacing.along as isize };
        let dims = self.loops(along, spacing.across, |dim, to| Dim { to, ..dim });
        // SAFETY: the caller's contract, and the bundle's lanes are the operand's.
        unsafe { engine.read(0, self.start + first as isize * self.pitch, &dims, buffer) }
    }

    /// Visits the lanes' first `len` elements as rows, in memory or else in the box itself, where it
    /// evaluates them. Each visit has the first row, its target, and the bytes to those of the others.
    ///
    /// # Safety
    ///
    /// The box must have those elements side by side, in the operand's type of `size` bytes.
    pub unsafe fn for_each_rows(
        &self,
        engine: &mut dyn Engine,
        (len, size): (usize, isize),
        visit: &mut dyn FnMut(*const u8, *mut u8, Dim),
    ) {
        let all =
            [Dim { extent: len, from: self.pitch, to: size }].into_iter().chain(self.dims.clone());
        let wanted: Dims = all.filter(|dim| dim.extent > 1).collect();
        let mut dims = wanted.clone();
        let first = engine.locate(0, self.start, &mut dims).filter(|_| dims[0].from == size);
        let first = first.unwrap_or_else(|| {
            // SAFETY: the caller's contract, and the bundle's lanes are the operand's and the box's.
            unsafe { engine.read(0, self.start, &wanted, self.out) };
            dims = wanted.iter().map(|&dim| Dim { from: dim.to, ..dim }).collect();
            self.out
        });
        // Only the rows of one visit can go side by side.
        dims[1..].order_by(|dim| usize::MAX - dim.extent);
        let (&rows, outer) = dims[1..].split_first().unwrap_or((&Dim::ONCE, &[]));
        for_each_step(outer, |from, to| {
            visit(first.wrapping_offset(from), self.out.wrapping_offset(to), rows)
        });
    }

    /// [`write`](Self::write) for all of `span`, from a buffer of whole lanes.
    ///
    /// # Safety
    ///
    /// That of `write`.
    pub unsafe fn write_span(
        &self,
        engine: &mut dyn Engine,
        (buffer, spacing, format): (*const u8, Spacing, Format),
        span: Span,
    ) {
        let first = buffer.wrapping_add(span.start * spacing.along);
        let spacing = Spacing { along: spacing.along.wrapping_mul(span.step), ..spacing };
        // SAFETY: the caller's contract.
        unsafe { self.write(engine, (first, spacing, format), (span, 0, span.len)) }
    }

    /// Copies `len` results of each lane to the box, from step `first` of its `span` on.
    ///
    /// # Safety
    ///
    /// `span` must be the box's along the lanes and have those steps. The buffer must hold the
    /// results, which have the node's `format`.
    pub unsafe fn write(
        &self,
        engine: &mut dyn Engine,
        (buffer, spacing, format): (*const u8, Spacing, Format),
        (span, first, len): (Span, usize, usize),
    ) {
        let along = Dim { extent: len, from: spacing.along as isize, to: span.to };
        let dims = self.loops(along, spacing.across, |dim, from| Dim { from, ..dim });
        // SAFETY: the caller's contract, and the bundle's lanes are the box's.
        unsafe { engine.copy(buffer, self.out.offset(first as isize * span.to), &dims, format) }
    }
}
