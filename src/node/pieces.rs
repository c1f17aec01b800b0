//! Nodes that are made of pieces of their operands, each of which strides can express.

use core::ops::Range;

use super::request::{Cuboid, Loop};
use crate::layout::{AxisVec, Dim, Dims, Span};

/// What lies beyond the ends of a padded axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beyond {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

/// Where a node's next `len` indices along one axis come from.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub len: usize,
    pub operand: usize,
    /// The operand's first index, and its step.
    pub first: usize,
    pub step: isize,
}

impl Beyond {
    /// The stretch at `index` of an axis of `extent` with `before` added. Operand 1 is the constant.
    #[inline]
    pub fn stretch(self, before: usize, extent: usize, index: usize) -> Stretch {
        let stretch = |len, first, step| Stretch { len, operand: 0, first, step };
        let (len, nearest) = match index.checked_sub(before) {
            Some(at) if at < extent => return stretch(extent - at, at, 1),
            Some(_) => (usize::MAX, extent.saturating_sub(1)),
            None => (before - index, 0),
        };
        match self {
            Self::Constant => Stretch { operand: 1, ..stretch(len, 0, 0) },
            Self::Wrap if extent > 1 => {
                let distance = index.abs_diff(before) % extent;
                let phase =
                    if index < before && distance > 0 { extent - distance } else { distance };
                stretch(extent - phase, phase, 1)
            }
            Self::Reflect if extent > 1 => {
                let (last, period) = (extent - 1, 2 * (extent - 1));
                let distance = index.abs_diff(before) % period;
                let phase =
                    if index < before && distance > 0 { period - distance } else { distance };
                match phase < last {
                    true => stretch(len.min(last - phase), phase, 1),
                    false => stretch(len.min(period - phase), period - phase, -1),
                }
            }
            Self::Edge | Self::Reflect | Self::Wrap => stretch(len, nearest, 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pieces<'g> {
    /// An operand of shape `inner`, and then the constant if there is one. The node may end before
    /// the operand does, as a roll does.
    Pad { before: &'g [usize], inner: &'g [usize], beyond: Beyond },
    /// Operands one after another along `axis`, each of which ends at one of `ends`. None is empty.
    Join { axis: usize, ends: &'g [usize] },
}

/// Where an operand of a join starts.
#[inline]
fn start(ends: &[usize], operand: usize) -> usize {
    ends[..operand].last().map_or(0, |&end| end)
}

impl Pieces<'_> {
    /// Whether the rows of a node of `shape`, which is not empty, have several pieces.
    pub fn cut_rows(&self, shape: &[usize]) -> bool {
        shape.last().is_some_and(|&extent| self.stretch(shape.len() - 1, 0).len < extent)
    }

    #[inline(always)]
    pub fn stretch(&self, axis: usize, index: usize) -> Stretch {
        match *self {
            Self::Pad { before, inner, beyond } => beyond.stretch(before[axis], inner[axis], index),
            Self::Join { axis: seam, ends } if axis == seam => {
                let operand = ends.partition_point(|&end| end <= index);
                let first = index - start(ends, operand);
                Stretch { len: ends[operand] - index, operand, first, step: 1 }
            }
            Self::Join { .. } => Stretch { len: usize::MAX, operand: 0, first: index, step: 1 },
        }
    }

    #[inline]
    fn is_constant(&self, operand: usize) -> bool {
        operand == 1 && matches!(self, Self::Pad { .. })
    }

    /// The extent of an operand on `axis`, or 0 for the constant. `shape` is the node's.
    #[inline]
    fn extent(&self, shape: &[usize], operand: usize, axis: usize) -> usize {
        match *self {
            Self::Pad { inner, .. } => inner[axis] * usize::from(operand == 0),
            Self::Join { axis: seam, ends } if axis == seam => ends[operand] - start(ends, operand),
            Self::Join { .. } => shape[axis],
        }
    }

    /// The operand that holds all of `cuboid` and the start of the request for it, if it lies in
    /// one piece. Only then is `dims` set to that request's, one for each loop.
    pub fn locate(
        &self,
        shape: &[usize],
        cuboid: &Cuboid,
        dims: &mut Dims,
    ) -> Option<(usize, isize)> {
        let (mut stretches, mut operand, mut whole) = (AxisVec::new(), 0, true);
        for (axis, &index) in cuboid.index.iter().enumerate() {
            let (low, high) = cuboid.range(axis);
            let stretch = self.stretch(axis, low as usize);
            let within = stretch.len > (high - low) as usize;
            if within && self.is_constant(stretch.operand) {
                dims.clear();
                dims.extend(cuboid.loops.iter().map(|each| Dim {
                    extent: each.extent,
                    from: 0,
                    to: each.to,
                }));
                return Some((1, 0));
            }
            (operand, whole) = (operand.max(stretch.operand), whole && within);
            stretches.push((
                stretch.first as isize + (index as isize - low) * stretch.step,
                stretch.step,
            ));
        }
        if !whole {
            return None;
        }
        let (mut start, mut pitch) = (0, 1);
        for (axis, (first, step)) in stretches.iter_mut().enumerate().rev() {
            (start, *step) = (start + *first * pitch, *step * pitch);
            pitch *= self.extent(shape, operand, axis) as isize;
        }
        dims.clear();
        for each in &cuboid.loops {
            let from = if each.step == 0 { 0 } else { each.step * stretches[each.axis].1 };
            dims.push(Dim { extent: each.extent, from, to: each.to });
        }
        Some((operand, start))
    }

    /// The indices on `axis` whose elements lie in one piece with that at `index`. `shape` is the node's.
    pub fn around(&self, shape: &[usize], axis: usize, index: usize) -> Range<usize> {
        let Stretch { len, first, step, .. } = self.stretch(axis, index);
        let earlier = match *self {
            Self::Pad { inner, .. } if step < 0 => inner[axis] - 1 - first,
            Self::Pad { before, .. } if step == 0 && index < before[axis] => index,
            Self::Pad { before, inner, .. } if step == 0 => index - before[axis] - inner[axis],
            _ => first,
        };
        index.saturating_sub(earlier)..index.saturating_add(len).min(shape[axis])
    }

    /// The operand that has the element at `index`, and its position there. It sets `strides` to those of its piece.
    pub fn piece(
        &self,
        shape: &[usize],
        index: &[usize],
        strides: &mut AxisVec<isize>,
    ) -> (usize, isize) {
        let (cuboid, dims) = (&mut Cuboid::default(), &mut Dims::new());
        cuboid.index.extend(index.iter().copied());
        cuboid.loops.extend((0..shape.len()).map(|axis| Loop { axis, step: 1, extent: 1, to: 0 }));
        let found = self.locate(shape, cuboid, dims).expect("an element lies in one piece");
        strides.clear();
        strides.extend(dims.iter().map(|dim| dim.from));
        found
    }

    /// Cuts a box into parts that each lie in one piece, and visits them with their targets.
    pub fn for_each(&self, spans: &[Span], visit: &mut dyn FnMut(&[Span], isize)) {
        let mut part = AxisVec::new();
        part.extend(spans.iter().copied());
        self.cut(&mut part, 0, 0, visit);
    }

    fn cut(
        &self,
        part: &mut [Span],
        axis: usize,
        target: isize,
        visit: &mut dyn FnMut(&[Span], isize),
    ) {
        let Some(&whole) = part.get(axis) else { return visit(part, target) };
        let mut done = 0;
        while done < whole.len {
            let start = whole.start + done * whole.step;
            let stretch = self.stretch(axis, start);
            let len = stretch.len.div_ceil(whole.step).min(whole.len - done);
            let constant = self.is_constant(stretch.operand);
            part[axis] = Span { start, len, ..whole };
            let next = if constant { part.len() } else { axis + 1 };
            self.cut(part, next, target + done as isize * whole.to, visit);
            done += len;
        }
        part[axis] = whole;
    }

    /// Visits a box of each operand that holds what `spans` need of it, with the operand's shape.
    pub fn enclose(
        &self,
        shape: &[usize],
        spans: &[Span],
        visit: &mut impl FnMut(usize, &[usize], &[Span]),
    ) {
        let mut needed = AxisVec::new();
        let Self::Pad { before, inner, beyond } = *self else {
            let mut extents = AxisVec::new();
            return self.for_each(spans, &mut |part, _| {
                let stretch = |axis: usize| self.stretch(axis, part[axis].start);
                let operand = (0..part.len()).map(|axis| stretch(axis).operand).max().unwrap_or(0);
                needed.clear();
                needed.extend(
                    (0..part.len()).map(|axis| Span { start: stretch(axis).first, ..part[axis] }),
                );
                extents.clear();
                extents.extend((0..part.len()).map(|axis| self.extent(shape, operand, axis)));
                visit(operand, &extents, &needed);
            });
        };
        for ((span, &before), &extent) in spans.iter().zip(before).zip(inner) {
            let (mut low, last) = (span.start as i128 - before as i128, extent as i128 - 1);
            let mut high = low + ((span.len - 1) * span.step) as i128;
            match beyond {
                Beyond::Constant if high < 0 || low > last => return,
                Beyond::Reflect => (low, high) = (low.min(2 * last - high), high.max(-low)),
                Beyond::Wrap => {
                    let shift = low - low.rem_euclid(last + 1);
                    (low, high) =
                        if high - shift > last { (0, last) } else { (low - shift, high - shift) };
                }
                _ => {}
            }
            let [low, high] = [low, high].map(|end| end.clamp(0, last) as usize);
            needed.push(Span { start: low, len: high - low + 1, step: 1, to: span.to });
        }
        visit(0, inner, &needed);
    }
}
