//! Requests as boxes of a shape.

use crate::layout::{AxisSet, AxisVec, Dim, Dims, Span, for_each_box};

/// The elements at `start` plus any steps of `dims`.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub start: isize,
    pub dims: &'r [Dim],
}

impl Request<'_> {
    /// Whether it is a [`Cuboid`] of `shape`.
    #[inline(never)]
    pub fn fits(self, shape: &[usize]) -> bool {
        Cuboid::default().fit(shape, self)
    }

    /// Whether it is one with at most one loop for each axis.
    #[inline(never)]
    pub fn is_box(self, shape: &[usize]) -> bool {
        let cuboid = &mut Cuboid::default();
        cuboid.fit(shape, self) && {
            let axes = cuboid.loops.iter().filter(|each| each.step != 0).map(|each| each.axis);
            axes.clone().collect::<AxisSet>().len() == axes.count()
        }
    }

    /// Whether it is a cuboid but for the ends of one or two long dims, and so is cut into only a few. Those are
    /// boxes too if it is `boxed`.
    pub fn nearly_fits(self, shape: &[usize], boxed: bool) -> bool {
        const LONG: usize = 32;
        let (mut wrapping, mut taken) = (0, AxisSet::EMPTY);
        self.dims.iter().filter(|dim| dim.from != 0).all(|dim| {
            axis_of(shape, dim.from).is_some_and(|(axis, step)| {
                let last = (0..=axis).rfind(|&it| !self.wraps(shape, it)).unwrap_or(0);
                let is_alone = (last..=axis).all(|it| !taken.contains(it));
                taken = (last..=axis).fold(taken, AxisSet::with);
                wrapping += usize::from(last < axis);
                (last == axis || (wrapping <= 2 && step.abs() == 1 && dim.extent >= LONG))
                    && (is_alone || !boxed)
            })
        })
    }

    /// Whether any of its steps crosses the end of `axis`.
    fn wraps(self, shape: &[usize], axis: usize) -> bool {
        let end = pitch(shape, axis) * shape[axis] as isize;
        let dims = &self.dims.iter().copied().filter(|dim| dim.from % end != 0).collect::<Dims>();
        let (low, high) = Request { start: self.start % end, dims }.range();
        low < 0 || high >= end
    }

    /// The least and the greatest position.
    #[inline]
    pub fn range(&self) -> (isize, isize) {
        self.dims.iter().fold((self.start, self.start), |(low, high), dim| {
            let reach = (dim.extent as isize - 1) * dim.from;
            (low + reach.min(0), high + reach.max(0))
        })
    }
}

/// `extent` steps, each `step` along one axis and `to` through the target.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub axis: usize,
    pub step: isize,
    pub extent: usize,
    pub to: isize,
}

/// A request whose dims each keep to one axis of a shape. Several may share an axis.
pub struct Cuboid {
    pub index: AxisVec<usize>,
    pub loops: AxisVec<Loop>,
}

impl Default for Cuboid {
    #[inline(always)]
    fn default() -> Self {
        Self { index: AxisVec::new(), loops: AxisVec::new() }
    }
}

/// The axis of `shape` along which positions are `from` apart, and how many indices that is.
#[inline]
pub fn axis_of(shape: &[usize], from: isize) -> Option<(usize, isize)> {
    let (step, mut pitch) = (from.unsigned_abs(), 1usize);
    for (axis, &extent) in shape.iter().enumerate().rev() {
        let next = pitch.saturating_mul(extent);
        // Most steps are of one index, and need no division.
        if step == pitch && extent > 1 {
            return Some((axis, from.signum()));
        } else if step < next {
            return step.is_multiple_of(pitch).then(|| (axis, from / pitch as isize));
        }
        pitch = next;
    }
    None
}

/// The axis of a box along which its targets are closest.
pub fn row_axis(spans: &[Span]) -> Option<usize> {
    let long = (0..spans.len()).filter(|&axis| spans[axis].len > 1);
    long.min_by_key(|&axis| spans[axis].to.unsigned_abs())
}

/// The positions from one index of `axis` to the next.
#[inline]
pub fn pitch(shape: &[usize], axis: usize) -> isize {
    shape[axis + 1..].iter().product::<usize>() as isize
}

/// Whether the axes of two shapes of one size end at places that divide one another.
pub fn nests(shape: &[usize], other: &[usize]) -> bool {
    let divides = |a: isize, b: isize| a.max(b) % a.min(b) == 0;
    (0..shape.len()).all(|a| (0..other.len()).all(|b| divides(pitch(shape, a), pitch(other, b))))
}

impl Cuboid {
    /// Becomes `request`, with a loop for each dim, or returns `false` if one of them wraps round.
    #[inline]
    pub fn fit(&mut self, shape: &[usize], request: Request<'_>) -> bool {
        self.loops.clear();
        for &Dim { extent, from, to } in request.dims {
            let along = if from == 0 || extent == 1 { Some((0, 0)) } else { axis_of(shape, from) };
            let Some((axis, step)) = along else { return false };
            self.loops.push(Loop { axis, step, extent, to });
        }
        self.move_to(shape, request.start);
        (0..shape.len()).all(|axis| {
            let (low, high) = self.range(axis);
            low >= 0 && (high as usize) < shape[axis]
        })
    }

    /// Starts at the row-major `position`.
    #[inline]
    pub fn move_to(&mut self, shape: &[usize], position: isize) {
        self.index.clear();
        self.index.extend(shape.iter().map(|_| 0));
        crate::layout::shape::unflatten(shape, position as usize, &mut self.index);
    }

    pub fn set(&mut self, spans: &[Span]) {
        self.index.clear();
        self.loops.clear();
        for (axis, &Span { start, len, step, to }) in spans.iter().enumerate() {
            self.index.push(start);
            if len > 1 {
                self.loops.insert(0, Loop { axis, step: step as isize, extent: len, to });
            }
        }
    }

    /// The least and the greatest index on `axis`.
    #[inline]
    pub fn range(&self, axis: usize) -> (isize, isize) {
        let first = self.index[axis] as isize;
        let along = self.loops.iter().filter(|each| each.axis == axis);
        along.fold((first, first), |(low, high), each| {
            let reach = (each.extent as isize - 1) * each.step;
            (low + reach.min(0), high + reach.max(0))
        })
    }

    /// Adds to `dims` the request for an operand with these strides, and gives its start.
    #[inline]
    pub fn through(&self, strides: &[isize], dims: &mut Dims) -> isize {
        for &Loop { axis, step, extent, to } in &self.loops {
            dims.push(Dim { extent, from: if step == 0 { 0 } else { step * strides[axis] }, to });
        }
        self.index.iter().zip(strides).map(|(&i, stride)| i as isize * stride).sum()
    }

    /// Becomes the box that [`enclose`] gives.
    #[inline(never)]
    pub fn enclose(&mut self, shape: &[usize], request: Request<'_>) {
        let spans = &mut AxisVec::new();
        enclose(shape, request, spans);
        self.set(spans);
    }

    /// [`through`](Self::through) the row-major positions of `shape`.
    pub fn flatten(&self, shape: &[usize], dims: &mut Dims) -> isize {
        let pitches: AxisVec<isize> = (0..shape.len()).map(|axis| pitch(shape, axis)).collect();
        self.through(&pitches, dims)
    }
}

/// Visits cuboids of `shape` that cover `request` once, each with its offset in the target.
pub fn for_each_cuboid(
    shape: &[usize],
    request: Request<'_>,
    visit: &mut dyn FnMut(&Cuboid, isize),
) {
    let cuboid = &mut Cuboid::default();
    if cuboid.fit(shape, request) {
        return visit(cuboid, 0);
    }
    cut(shape, request, cuboid, visit);
}

/// The steps of `from` in one round of an axis of `shape`, if `extent` of them make several whole rounds.
#[inline]
pub fn whole_round(shape: &[usize], extent: usize, from: isize) -> Option<usize> {
    let (axis, step) = axis_of(shape, from).filter(|_| from != 0)?;
    let (round, rest) = (shape[axis] / step.unsigned_abs(), shape[axis] % step.unsigned_abs());
    (rest == 0 && extent > round && extent.is_multiple_of(round)).then_some(round)
}

/// Adds the `whole` dims to `dims`. One that makes whole rounds of an axis becomes two, which may share their axes with others.
pub fn split_rounds(shape: &[usize], whole: &[Dim], dims: &mut Dims) {
    dims.extend(whole.iter().copied());
    let mut k = 0;
    while let Some(&Dim { extent, from, to }) = dims.get(k).filter(|_| !dims.is_full()) {
        if let Some(round) = whole_round(shape, extent, from).filter(|_| from > 0) {
            let [from, to] = [from, to].map(|it| it.wrapping_mul(round as isize));
            dims[k].extent = round;
            dims.insert(k + 1, Dim { extent: extent / round, from, to });
        }
        k += 1;
    }
}

// Here and in the steps' recursion, what is seldom needed has a stack frame of its own.
#[inline(never)]
fn cut(
    shape: &[usize],
    request: Request<'_>,
    cuboid: &mut Cuboid,
    visit: &mut dyn FnMut(&Cuboid, isize),
) {
    let dims = &mut Dims::new();
    split_rounds(shape, request.dims, dims);
    if cuboid.fit(shape, Request { dims, ..request }) {
        return visit(cuboid, 0);
    }
    // A box has one loop for each axis, so those that no cut concerns are set aside. Rows stay as long as they are.
    let whole = &mut AxisVec::new();
    dims.clear();
    for &dim @ Dim { extent, from, to } in request.dims {
        let goes_on = dims.last().is_some_and(|last| last.continues_as(dim));
        match axis_of(shape, from) {
            _ if from == 0 => whole.push(Loop { axis: 0, step: 0, extent, to }),
            Some((axis, step)) if !goes_on && !request.wraps(shape, axis) => {
                whole.push(Loop { axis, step, extent, to })
            }
            _ => dims.push(dim),
        }
    }
    for_each_box(shape, request.start, dims, &mut |spans, target| {
        cuboid.set(spans);
        cuboid.loops.extend(whole.iter().copied());
        visit(cuboid, target);
    });
}

/// Adds to `dims` the request for a box of `shape`, innermost first, and gives its start.
#[inline]
pub fn flatten(shape: &[usize], spans: &[Span], dims: &mut Dims) -> isize {
    let (mut start, mut pitch) = (0, 1);
    for (&Span { start: first, len, step, to }, &extent) in spans.iter().zip(shape).rev() {
        start += first * pitch;
        if len > 1 {
            dims.push(Dim { extent: len, from: (step * pitch) as isize, to });
        }
        pitch *= extent;
    }
    start as isize
}

/// Sets `spans` to a box of `shape` that holds `request`. Each has the target of its shortest step.
#[inline(never)]
pub fn enclose(shape: &[usize], request: Request<'_>, spans: &mut AxisVec<Span>) {
    let cuboid = &mut Cuboid::default();
    spans.clear();
    if cuboid.fit(shape, request) {
        for axis in 0..shape.len() {
            let (low, high) = cuboid.range(axis);
            let along = || cuboid.loops.iter().filter(|each| each.axis == axis && each.step != 0);
            let least = along().min_by_key(|each| each.step.unsigned_abs());
            let step = least.filter(|_| along().count() == 1).map_or(1, |each| each.step.abs());
            let (len, to) = ((high - low) / step + 1, least.map_or(0, |each| each.to));
            spans.push(Span { start: low as usize, len: len as usize, step: step as usize, to });
        }
        return;
    }
    // Each step has a digit on each axis. An axis is whole if those carry to the next.
    let mut steps: AxisVec<usize> =
        request.dims.iter().map(|dim| dim.from.unsigned_abs()).collect();
    let [mut low, mut high] = [request.range().0 as usize; 2];
    for &extent in shape.iter().rev() {
        for (step, dim) in steps.iter_mut().zip(request.dims) {
            (high, *step) = (high + *step % extent * (dim.extent - 1), *step / extent);
        }
        let carries = low / extent < high / extent;
        let (start, len) = if carries { (0, extent) } else { (low % extent, high - low + 1) };
        spans.insert(0, Span { start, len, step: 1, to: 0 });
        (low, high) = (low / extent, high / extent);
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::layout::{
        for_each_step,
        shape::unflatten,
        tests::{layout, lists, offsets},
    };

    fn enclosed(shape: &[usize], start: isize, steps: &[(usize, isize)]) -> AxisVec<Span> {
        let dims: Dims = steps.iter().map(|&(extent, from)| Dim { extent, from, to: 0 }).collect();
        let mut spans = AxisVec::new();
        enclose(shape, Request { start, dims: &dims }, &mut spans);
        spans
    }

    #[test]
    fn the_enclosing_box_has_every_position_and_no_more_than_the_shape() {
        let steps = [(2, 1), (7, 1), (8, -2), (5, 3), (3, 4), (3, -12), (4, 5), (2, 13), (3, 0)];
        for shape in [&[60][..], &[5, 3, 4], &[2, 1, 5, 6]] {
            for (steps, start) in
                lists(&steps, 2).iter().flat_map(|it| (0..60).map(move |k| (it, k)))
            {
                let all = offsets(&layout(start, steps));
                if all.iter().any(|position| !(0..60).contains(position)) {
                    continue;
                }
                let (spans, index) = (enclosed(shape, start, steps), &mut [0; 4][..shape.len()]);
                for position in all {
                    unflatten(shape, position as usize, index);
                    for ((span, i), extent) in spans.iter().zip(&*index).zip(shape) {
                        let mut places = (0..span.len).map(|k| span.start + k * span.step);
                        assert!(places.clone().all(|it| it < *extent) && places.any(|it| it == *i));
                    }
                }
            }
        }
    }

    /// The position for each target of the cuboids of a request, whose targets are row-major, and how many those are.
    fn cut_up(shape: &[usize], start: isize, steps: &[(usize, isize)]) -> (Vec<isize>, usize) {
        let (mut dims, mut count, mut cuboids) = (Dims::new(), 1, 0);
        for &(extent, from) in steps {
            dims.push(Dim { extent, from, to: count as isize });
            count *= extent;
        }
        let mut positions = alloc::vec![-1; count];
        for_each_cuboid(shape, Request { start, dims: &dims }, &mut |cuboid, target| {
            let dims = &mut Dims::new();
            let first = cuboid.flatten(shape, dims);
            assert!(Request { start: first, dims }.fits(shape));
            for_each_step(dims, |from, to| {
                let old = core::mem::replace(&mut positions[(target + to) as usize], first + from);
                assert_eq!(old, -1);
            });
            cuboids += 1;
        });
        (positions, cuboids)
    }

    #[test]
    fn cuboids_have_each_element_of_a_request_once() {
        let steps =
            [(2, 1), (7, 1), (8, -2), (5, 3), (3, 4), (2, 8), (3, -12), (4, 5), (2, 30), (3, 0)];
        for shape in [&[15, 4][..], &[5, 3, 4], &[2, 1, 5, 6]] {
            for (steps, start) in
                lists(&steps, 3).iter().flat_map(|it| (0..60).step_by(7).map(move |k| (it, k)))
            {
                let all = offsets(&layout(start, steps));
                if all.iter().all(|position| (0..60).contains(position)) {
                    assert_eq!(cut_up(shape, start, steps).0, all, "{shape:?}, {start}, {steps:?}");
                }
            }
        }
    }

    #[test]
    fn rows_that_end_within_an_axis_are_cut_together() {
        assert_eq!(cut_up(&[1000, 4], 1, &[(38, 1), (100, 40)]).1, 3);
    }

    #[test]
    fn only_an_axis_that_is_crossed_is_taken_whole() {
        let spans = enclosed(&[9, 2, 50], 110, &[(5, 1), (4, 50)]);
        assert!(spans.iter().map(|it| (it.start, it.len)).eq([(1, 2), (0, 2), (10, 5)]));
    }
}
