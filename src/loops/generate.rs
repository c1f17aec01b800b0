//! Filling a box from the indices of its elements alone, in runs that vectorise.

use crate::{
    layout::{AnyRank, AxisVec, MAX_RANK, PerAxis, Span, shape},
    simd::{Supported, Task, Vector},
};

/// Elements as a function of their index.
pub trait Elements: Copy {
    type Elem;
    type Rank: AnyRank;

    /// They are evaluated one at a time, and in runs along the last axis.
    const SINGLY: bool = false;
    /// They take a run's [`index`](Run::index), and are worth a loop of their own for rows.
    const INDEXES: bool = false;

    /// Element `k` of a run. It must be `#[inline(always)]` to be vectorised.
    fn element(&self, run: &Run<Self::Rank>, k: usize) -> Self::Elem;
}

/// [`Elements`] without their type.
pub trait Generate {
    fn is_single(&self) -> bool;

    /// # Safety
    ///
    /// The targets of `spans` from `out` must be writable memory for the elements.
    unsafe fn fill(&self, isa: Supported, shape: &[usize], spans: &[Span], out: *mut u8);

    /// Writes the element at each row-major position to its offset from `out`.
    ///
    /// # Safety
    ///
    /// Those must be writable memory for the elements.
    unsafe fn fill_listed(&self, shape: &[usize], entries: &[(isize, isize)], out: *mut u8);
}

impl<E: Elements> Generate for E {
    fn is_single(&self) -> bool {
        E::SINGLY
    }

    unsafe fn fill(&self, isa: Supported, shape: &[usize], spans: &[Span], out: *mut u8) {
        // A copy can stay in registers, since the compiler sees that no store reaches it.
        // SAFETY: the caller's contract.
        unsafe { isa.run(Runs { elements: *self, shape, spans, out }) }
    }

    unsafe fn fill_listed(&self, shape: &[usize], entries: &[(isize, isize)], out: *mut u8) {
        let index = &mut [0; MAX_RANK][..shape.len()];
        for &(position, target) in entries {
            shape::unflatten(shape, position as usize, index);
            let element = self.element(&Run::at(shape, index), 0);
            // SAFETY: the caller's contract.
            unsafe { out.offset(target).cast::<E::Elem>().write(element) };
        }
    }
}

/// A contiguous run shorter than this costs more to start than vectors save.
const SHORT: usize = 8;

/// A row of this length fills the widest vectors that the compiler takes for a loop of its own.
const LONG: usize = 32;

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

/// The axis to run along, with its span, and the lengths of the box without that axis.
fn run_axis(spans: &[Span], size: usize, singly: bool) -> (usize, Span, AxisVec<usize>) {
    let merit = |span: &Span| {
        (!singly).then_some((span.to == size as isize && span.len >= SHORT, span.len))
    };
    let best = spans.iter().copied().enumerate().max_by_key(|(_, span)| merit(span));
    let (along, span) = best.unwrap_or((0, Span { start: 0, len: 1, step: 1, to: 0 }));
    let len = |(axis, span): (usize, &Span)| if axis == along { 1 } else { span.len };
    (along, span, spans.iter().enumerate().map(len).collect())
}

/// Needs what [`Generate::fill`] needs.
struct Runs<'r, E> {
    elements: E,
    shape: &'r [usize],
    spans: &'r [Span],
    out: *mut u8,
}

impl<T, R: AnyRank, E: Elements<Elem = T, Rank = R>> Task for Runs<'_, E> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { elements, shape: extents, spans, out } = self;
        let (along, Span { len, step, to, .. }, lens) = run_axis(spans, size_of::<T>(), E::SINGLY);
        let rank = lens.len();
        let steps = PerAxis::build(rank, |axis| if axis == along { step } else { 0 });
        let is_row = along + 1 == rank && step == 1 && len >= LONG;
        let stride = step * extents.iter().skip(along + 1).product::<usize>();
        let place = &mut [0; MAX_RANK][..rank];
        loop {
            let mut out = out;
            let first: R::Shape = PerAxis::build(rank, |axis| {
                let span = spans[axis];
                out = out.wrapping_offset(place[axis] as isize * span.to);
                span.start + place[axis] * span.step
            });
            let position = shape::flatten(extents, first.as_ref());
            let run = Run { first, steps, position, stride };
            // SAFETY: the places of one span of the box.
            unsafe {
                if is_row && to == size_of::<T>() as isize && const { E::INDEXES } {
                    // With these constant, only the last index changes in the loop.
                    let rank = first.as_ref().len();
                    let run = Run {
                        steps: PerAxis::build(rank, |axis| usize::from(axis + 1 == rank)),
                        ..run
                    };
                    for k in 0..len {
                        out.cast::<T>().add(k).write(elements.element(&run, k));
                    }
                } else if to == size_of::<T>() as isize {
                    for k in 0..len {
                        out.cast::<T>().add(k).write(elements.element(&run, k));
                    }
                } else {
                    for k in 0..len {
                        out.offset(k as isize * to).cast::<T>().write(elements.element(&run, k));
                    }
                }
            }
            if !shape::advance(&lens, place) {
                return;
            }
        }
    }
}
