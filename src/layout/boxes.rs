//! Cuts a strided set of row-major positions into boxes of a shape.
//!
//! The loop sees a node that strides cannot express as a virtual row-major array. A tile of that
//! array reaches the node as a few boxes in the node's own coordinates.

use arrayvec::ArrayVec;

use super::{AxisVec, MAX_RANK};

/// One loop of a copy: `extent` steps, of `from` in the source and `to` in the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    pub extent: usize,
    pub from: isize,
    pub to: isize,
}

impl Dim {
    pub const ONCE: Self = Self { extent: 1, from: 0, to: 0 };

    /// Whether `outer` carries on where this ends, in the source.
    #[inline]
    pub fn reads_on(&self, outer: &Self) -> bool {
        self.from.wrapping_mul(self.extent as isize) == outer.from
    }

    /// The same on both sides.
    #[inline]
    pub fn continues_as(self, outer: Self) -> bool {
        self.reads_on(&outer) && self.to.wrapping_mul(self.extent as isize) == outer.to
    }
}

/// Makes each dim whose stride on that `side` is negative run the other way. It gives how far that moves the
/// start, on both sides.
#[inline]
pub fn make_forwards(dims: &mut [Dim], side: impl Fn(&Dim) -> isize) -> (isize, isize) {
    let mut moved = (0, 0);
    for dim in dims.iter_mut().filter(|dim| side(dim) < 0) {
        let last = dim.extent as isize - 1;
        moved = (moved.0 + last * dim.from, moved.1 + last * dim.to);
        (dim.from, dim.to) = (-dim.from, -dim.to);
    }
    moved
}

/// How many elements `dims` visit.
#[inline]
pub fn volume(dims: &[Dim]) -> usize {
    dims.iter().fold(1, |volume, dim| volume.saturating_mul(dim.extent))
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Calls `visit` with the offsets of each step of `dims`, the first of which counts fastest.
#[inline(always)]
pub fn for_each_step(dims: &[Dim], mut visit: impl FnMut(isize, isize)) {
    let mut steps: AxisVec<isize> = AxisVec::new();
    steps.extend(dims.iter().map(|_| 0));
    let (mut from, mut to) = (0, 0);
    'steps: loop {
        visit(from, to);
        for (dim, i) in dims.iter().zip(&mut steps) {
            let by = if *i + 1 < dim.extent as isize { 1 } else { -*i };
            *i += by;
            (from, to) = (from + by * dim.from, to + by * dim.to);
            if by == 1 {
                continue 'steps;
            }
        }
        return;
    }
}

/// The loops of a copy.
pub type Dims = AxisVec<Dim>;

/// One axis of a box: the indices `start + k * step` for `k < len`, which go to `k * to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub len: usize,
    pub step: usize,
    pub to: isize,
}

impl Span {
    /// The row-major position of [`point`](Self::point).
    pub fn position(shape: &[usize], index: &[usize]) -> usize {
        Self::point(shape, index)
            .iter()
            .zip(shape)
            .fold(0, |sum, (span, extent)| sum * extent + span.start)
    }

    /// The box of the one element at `index`, which may be anything on an extent-1 axis.
    pub fn point(shape: &[usize], index: &[usize]) -> AxisVec<Self> {
        let span = |(axis, &extent): (usize, &usize)| {
            let start = if extent == 1 { 0 } else { index[axis] };
            assert!(start < extent, "the index is within the shape");
            Self { start, len: 1, step: 1, to: 0 }
        };
        shape.iter().enumerate().map(span).collect()
    }
}

/// Calls `visit` with boxes of `shape`, each with its offset in the target, that together cover
/// the positions `start + sum(k * dim.from)` once. No `dim.from` may be zero.
pub fn for_each_box(
    shape: &[usize],
    mut start: isize,
    dims: &[Dim],
    visit: &mut dyn FnMut(&[Span], isize),
) {
    let mut cutter = Cutter { shape, dims: ArrayVec::new(), visit };
    let pitches = || {
        shape
            .iter()
            .rev()
            .scan(1, |pitch, &extent| Some(core::mem::replace(pitch, *pitch * extent)))
    };
    let (mut target, is_pitch) = (0, |from: isize| pitches().any(|pitch| pitch == from as usize));
    for &Dim { extent, from, to } in dims {
        if from < 0 {
            start += (extent - 1) as isize * from;
            target += (extent - 1) as isize * to;
        }
        let dim = Dim { extent, from: from.abs(), to: to * from.signum() };
        match cutter.dims.last_mut() {
            // Two dims on one axis would make many boxes.
            Some(last) if last.continues_as(dim) && !is_pitch(dim.from) => last.extent *= extent,
            _ => cutter.dims.push(dim),
        }
    }
    cutter.cut(start, target);
}

struct Cutter<'a> {
    shape: &'a [usize],
    // A dim that wraps round an axis gains a partner for the next axis out.
    dims: ArrayVec<Dim, { 2 * MAX_RANK }>,
    visit: &'a mut dyn FnMut(&[Span], isize),
}

/// Why the dims are not one box.
enum Obstacle {
    /// Only `room` steps of this dim can go together.
    After { dim: usize, room: usize },
    /// This dim is back at the same index of an axis after each `round` steps.
    Rounds { dim: usize, round: usize },
}

/// For a dim of some `extent`, with `room` for only so many of its steps on an axis of `len`. Steps that do not divide
/// that still come back to the same index after a round, and so make a box with the next axis out.
fn uneven((dim, extent): (usize, usize), step: usize, len: usize, room: usize) -> Obstacle {
    let common = gcd(len, step);
    match len / common {
        round if common < step && extent / 2 >= round => Obstacle::Rounds { dim, round },
        _ => Obstacle::After { dim, room },
    }
}

impl Cutter<'_> {
    fn cut(&mut self, mut start: isize, mut target: isize) {
        let Some(mut obstacle) = self.try_visit(start as usize, target) else { return };
        let (Obstacle::After { dim, .. } | Obstacle::Rounds { dim, .. }) = obstacle;
        let whole = self.dims[dim];
        loop {
            let left = self.dims[dim].extent;
            let done = match obstacle {
                Obstacle::Rounds { dim: at, round } if at == dim && !self.dims.is_full() => {
                    let (from, to) =
                        (whole.from * round as isize, whole.to.wrapping_mul(round as isize));
                    self.dims[dim].extent = round;
                    self.dims.push(Dim { extent: left / round, from, to });
                    self.cut(start, target);
                    self.dims.pop();
                    left - left % round
                }
                Obstacle::After { dim: at, room } | Obstacle::Rounds { dim: at, round: room } => {
                    let room = if at == dim { room } else { left };
                    self.dims[dim].extent = room;
                    self.cut(start, target);
                    room
                }
            };
            if done == left {
                break;
            }
            self.dims[dim].extent = left - done;
            start += done as isize * whole.from;
            target += done as isize * whole.to;
            match self.try_visit(start as usize, target) {
                Some(next) => obstacle = next,
                None => break,
            }
        }
        self.dims[dim] = whole;
    }

    // Not inlined, so that the recursion does not hold a box for each level.
    #[inline(never)]
    fn try_visit(&mut self, mut start: usize, target: isize) -> Option<Obstacle> {
        let mut spans = AxisVec::new();
        spans.extend(self.shape.iter().map(|_| Span { start: 0, len: 1, step: 1, to: 0 }));
        for (span, &extent) in spans.iter_mut().zip(self.shape).rev() {
            span.start = start % extent;
            start /= extent;
        }
        assert!(start == 0, "positions must lie in the shape");
        let mut owners = [0u8; MAX_RANK];
        for (dim, &Dim { extent, from, to }) in
            self.dims.iter().enumerate().filter(|(_, dim)| dim.extent > 1)
        {
            let (mut axis, mut step) = (self.shape.len() - 1, from as usize);
            while step >= self.shape[axis] {
                if step % self.shape[axis] != 0 {
                    return Some(uneven((dim, extent), step, self.shape[axis], 1));
                }
                step /= self.shape[axis];
                axis -= 1;
            }
            let span = &mut spans[axis];
            let room = (self.shape[axis] - span.start).div_ceil(step);
            if extent > room {
                let aligned = room * step == self.shape[axis];
                return Some(if aligned {
                    Obstacle::Rounds { dim, round: room }
                } else {
                    uneven((dim, extent), step, self.shape[axis], room)
                });
            }
            if span.len > 1 {
                let shorter = if span.len < extent { owners[axis].into() } else { dim };
                return Some(Obstacle::After { dim: shorter, room: 1 });
            }
            *span = Span { start: span.start, len: extent, step, to };
            owners[axis] = dim as u8;
        }
        (self.visit)(&spans, target);
        None
    }
}
