//! Filling a tile from the indices of its elements alone, in runs that vectorise.

use core::marker::PhantomData;

use super::source::{Filled, Region, Tile};
use crate::{
    layout::{AnyRank, AxisVec, MAX_RANK, PerAxis, Span, shape},
    simd::{Task, Vector},
};

/// A contiguous run shorter than this costs more to start than vectors save.
const SHORT: usize = 8;

/// Elements of a node at even steps along one axis.
pub struct Run<R: AnyRank> {
    first: R::Shape,
    steps: R::Shape,
    position: usize,
    stride: usize,
}

impl<R: AnyRank> Run<R> {
    /// The run that starts at `index`. Any index is allowed on an extent-1 axis.
    #[inline]
    pub fn at(shape: &[usize], index: &[usize]) -> Self {
        let first =
            PerAxis::build(shape.len(), |axis| if shape[axis] == 1 { 0 } else { index[axis] });
        let steps = PerAxis::build(shape.len(), |_| 0);
        Self { first, steps, position: shape::flatten(shape, index), stride: 0 }
    }

    /// The index of element `k`.
    #[inline(always)]
    pub fn index(&self, k: usize) -> R::Shape {
        let (first, steps) = (self.first.as_ref(), self.steps.as_ref());
        PerAxis::build(first.len(), |axis| first[axis] + k * steps[axis])
    }

    /// The row-major position of element `k`.
    #[inline(always)]
    pub fn position(&self, k: usize) -> usize {
        self.position + k * self.stride
    }
}

impl<'t, T> Tile<'t, T> {
    /// Fills the tile of a node of rank `R` with `element(run, k)`, which must be
    /// `#[inline(always)]` to be vectorised.
    #[inline]
    pub fn generate<R: AnyRank>(self, element: impl Fn(&Run<R>, usize) -> T) -> Filled<'t> {
        let task = Runs { region: &self.region, element, rank: PhantomData };
        // SAFETY: a tile's region is memory for `T`.
        unsafe { self.region.context.tuning.isa.run(task) };
        Filled::vouch()
    }
}

impl Region<'_> {
    /// The axis to run along, with its span, and the lengths of the box without that axis.
    fn run_axis(&self, size: usize) -> (usize, Span, AxisVec<usize>) {
        let merit = |span: &Span| (span.to == size as isize && span.len >= SHORT, span.len);
        let best = self.spans.iter().copied().enumerate().max_by_key(|(_, span)| merit(span));
        let (along, span) = best.unwrap_or((0, Span { start: 0, len: 1, step: 1, to: 0 }));
        let len = |(axis, span): (usize, &Span)| if axis == along { 1 } else { span.len };
        (along, span, self.spans.iter().enumerate().map(len).collect())
    }
}

/// The region must be writable memory for the results of `element`.
struct Runs<'r, R, F> {
    region: &'r Region<'r>,
    element: F,
    rank: PhantomData<R>,
}

impl<R: AnyRank, T, F: Fn(&Run<R>, usize) -> T> Task for Runs<'_, R, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { region, element, rank: _ } = self;
        let (along, Span { len, step, to, .. }, lens) = region.run_axis(size_of::<T>());
        let rank = lens.len();
        let steps = PerAxis::build(rank, |axis| if axis == along { step } else { 0 });
        let stride = step * region.shape.iter().skip(along + 1).product::<usize>();
        let place = &mut [0; MAX_RANK][..rank];
        loop {
            let mut out = region.out;
            let first: R::Shape = PerAxis::build(rank, |axis| {
                let span = region.spans[axis];
                out = out.wrapping_offset(place[axis] as isize * span.to);
                span.start + place[axis] * span.step
            });
            let position = shape::flatten(region.shape, first.as_ref());
            let run = Run { first, steps, position, stride };
            // SAFETY: the places of one span of the region.
            unsafe {
                if to == size_of::<T>() as isize {
                    for k in 0..len {
                        out.cast::<T>().add(k).write(element(&run, k));
                    }
                } else {
                    for k in 0..len {
                        out.offset(k as isize * to).cast::<T>().write(element(&run, k));
                    }
                }
            }
            if !shape::advance(&lens, place) {
                return;
            }
        }
    }
}
