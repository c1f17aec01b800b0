//! Tensors so small that planning would take longer than the work.
//!
//! Tensors, arithmetic and axis moves are lowered straight to the arguments of a formula. An
//! expression that has anything else, or is in error, gives `None` and goes the long way.

mod compute;
mod moved;
mod room;
mod slabs;
mod total;

use core::{any::TypeId, array::from_fn, marker::PhantomData, ptr};

use arrayvec::ArrayVec;

pub use self::room::{Buffer, Room, with_large};
use self::room::{MOST_RESULTS, SPARE, take};
use crate::{
    Element,
    element::Format,
    layout::{AnyRank, AxisSet, Dim, IndexMap, Remap, Walk, shape},
    loops::{
        Apply1, Apply2, BinaryOp, Ending, Fixed, Formula, Input, Lane, Old, Operation, UnaryOp,
        kernel, traps,
    },
    plan::limits::UNSTAGED,
    simd::LINE,
    tensor::{TensorOf, ViewOf},
    tuning::Tuning,
};

const RANK: usize = 4;
const ARGUMENTS: usize = 16;

/// Extents, with ones after the last axis.
type Shape = [usize; RANK];

/// How an argument is laid out. A scalar or a function has no size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strided {
    size: usize,
    /// In bytes, and 0 on an axis of extent 1.
    strides: [isize; RANK],
}

/// A lowered expression, whose arguments are those from `first` on.
pub struct Part<'a, F> {
    first: usize,
    /// A scalar has no rank.
    rank: Option<usize>,
    shape: Shape,
    /// It calls a closure or may trap, so it must see just the elements of the destination.
    impure: bool,
    formula: PhantomData<(F, &'a ())>,
}

impl<'a, F> Part<'a, F> {
    #[inline(always)]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank.unwrap_or(0)]
    }

    #[inline(always)]
    fn retyped<G>(self) -> Part<'a, G> {
        Part {
            first: self.first,
            rank: self.rank,
            shape: self.shape,
            impure: self.impure,
            formula: PhantomData,
        }
    }
}

impl<'a, U: Element> Part<'a, Input<U>> {
    #[inline(always)]
    pub fn of_type<T: Element>(self) -> Option<Part<'a, Input<T>>> {
        (TypeId::of::<T>() == TypeId::of::<U>()).then(|| self.retyped())
    }
}

pub struct Small<'a> {
    tuning: &'a Tuning,
    lanes: ArrayVec<Lane, ARGUMENTS>,
    pub layouts: ArrayVec<Strided, ARGUMENTS>,
    /// No input may have padding.
    are_plain: bool,
    /// What is left of the buffer. With none, nothing is computed while lowering.
    free: Room<'a>,
    /// The bytes of the results of inner formulas. If the buffer `lacks` room for some, those are not computed.
    results: usize,
    lacks: bool,
}

// These loops have fixed lengths and no branches, so that their arrays stay in registers.

#[inline(always)]
fn bytes_of(shape: &Shape, size: usize) -> usize {
    shape.iter().fold(size, |bytes, &extent| bytes.saturating_mul(extent))
}

#[inline(always)]
fn strided(shape: &[usize], strides: Option<&[isize]>, size: usize) -> Option<(Shape, Strided)> {
    let extents: Shape = from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
    let mut layout = Strided::dense(&extents, size);
    if let Some(strides) = strides {
        let stride = |axis: usize| strides.get(axis).filter(|_| extents[axis] != 1);
        layout.strides =
            from_fn(|axis| stride(axis).map_or(0, |it| it.wrapping_mul(size as isize)));
    }
    (shape.len() <= RANK).then_some((extents, layout))
}

impl Strided {
    #[inline(always)]
    fn dense(&[first, second, third, last]: &Shape, size: usize) -> Self {
        let (row, plane) = (size.wrapping_mul(last), size.wrapping_mul(last).wrapping_mul(third));
        let stride = |extent: usize, bytes: usize| if extent == 1 { 0 } else { bytes as isize };
        let outer = stride(first, plane.wrapping_mul(second));
        Self {
            size,
            strides: [outer, stride(second, plane), stride(third, row), stride(last, size)],
        }
    }

    /// This layout of bytes, for elements of `size`.
    #[inline(always)]
    fn widened(&self, size: usize) -> Self {
        let [a, b, c, d] = self.strides;
        let wide = |stride: isize| stride.wrapping_mul(size as isize);
        Self { size, strides: [wide(a), wide(b), wide(c), wide(d)] }
    }

    #[inline(always)]
    fn steps_as(&self, other: &Self) -> bool {
        (0..RANK).fold(0, |bits, axis| bits | self.strides[axis] ^ other.strides[axis]) == 0
    }

    #[inline(always)]
    fn is_dense(&self, shape: &Shape) -> bool {
        self.steps_as(&Self::dense(shape, self.size))
    }

    /// The loops of a copy from here to `target`.
    #[inline(always)]
    fn dims(&self, target: &Self, shape: &Shape) -> [Dim; RANK] {
        let dim = |axis: usize| Dim {
            extent: shape[axis],
            from: self.strides[axis],
            to: target.strides[axis],
        };
        [dim(3), dim(2), dim(1), dim(0)]
    }
}

impl<'a> Small<'a> {
    #[inline(always)]
    pub fn new(tuning: &'a Tuning, free: Room<'a>) -> Self {
        Self {
            tuning,
            lanes: ArrayVec::new(),
            layouts: ArrayVec::new(),
            are_plain: true,
            free,
            results: 0,
            lacks: false,
        }
    }

    /// Whether some formula has run already, or should have.
    #[inline(always)]
    pub fn has_computed(&self) -> bool {
        self.results > 0
    }

    /// The bytes that it needs, if the expression must be lowered again [with a large buffer](with_large).
    #[inline(always)]
    pub fn lacking(&self) -> Option<usize> {
        self.lacks.then_some(self.results + SPARE)
    }

    #[inline(always)]
    fn push(&mut self, row: *const u8, layout: Strided) -> Option<()> {
        self.lanes.try_push(Lane { row, pitch: 0 }).ok()?;
        self.layouts.try_push(layout).ok()
    }

    #[inline(always)]
    fn parameter<P>(&mut self, value: &'a P) -> Option<()> {
        self.push(ptr::from_ref(value).cast(), Strided { size: 0, strides: [0; RANK] })
    }

    #[inline(always)]
    fn memory<T: Element>(
        &mut self,
        first: *const T,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Option<Part<'a, Input<T>>> {
        let (extents, layout) = strided(shape, strides, size_of::<T>())?;
        // A user's arithmetic may be costly, and is then worth the search for what is computed twice.
        if T::TAG.is_empty()
            || size_of::<T>() == 0
            || align_of::<T>() > LINE
            || extents.contains(&0)
        {
            return None;
        }
        let part = Part {
            first: self.lanes.len(),
            rank: Some(shape.len()),
            shape: extents,
            impure: false,
            formula: PhantomData,
        };
        self.are_plain &= Format::of::<T>().plain;
        self.push(first.cast(), layout).map(|()| part)
    }

    #[inline(always)]
    fn is_small(&self, shape: &Shape, size: usize) -> bool {
        let (bytes, tuning) = (bytes_of(shape, size), self.tuning);
        let most = (UNSTAGED * tuning.tile_bytes)
            .min(tuning.stream_from.min(tuning.threads_from).saturating_sub(1));
        (1..=most).contains(&bytes) && tuning.small > 0
    }

    /// Whether `part` is worth a new tensor, which is lost if it then goes the long way.
    #[inline(always)]
    pub fn may_finish<F: Formula>(&self, part: &Part<'a, F>) -> bool {
        self.is_small(&part.shape, size_of::<F::Elem>())
    }

    #[inline(always)]
    pub fn tensor<T: Element, R: AnyRank>(
        &mut self,
        tensor: &'a TensorOf<T, R>,
    ) -> Option<Part<'a, Input<T>>> {
        self.memory(tensor.as_slice().as_ptr(), tensor.extents().as_ref(), None)
    }

    #[inline(always)]
    pub fn view<T: Element, R: AnyRank>(
        &mut self,
        view: &ViewOf<'a, T, R>,
    ) -> Option<Part<'a, Input<T>>> {
        let (first, shape, strides) = view.parts();
        self.memory(first.as_ptr(), shape, Some(strides))
    }

    #[inline(always)]
    fn shapeless<F>(&self) -> Part<'a, F> {
        Part {
            first: self.lanes.len(),
            rank: None,
            shape: [1; RANK],
            impure: false,
            formula: PhantomData,
        }
    }

    #[inline(always)]
    pub fn scalar<T: Element>(&mut self, value: &'a T) -> Option<Part<'a, Fixed<T>>> {
        let part = self.shapeless();
        self.parameter(value).map(|()| part)
    }

    /// Only the last function of a body may take this.
    #[inline(always)]
    pub fn old<T>(&self) -> Part<'a, Old<T>> {
        self.shapeless()
    }

    #[inline(always)]
    fn function<Op: Operation, F, G: Formula>(
        &mut self,
        op: &'a Op,
        mut part: Part<'a, F>,
    ) -> Option<Part<'a, G>> {
        if size_of::<Op>() > 0 {
            self.parameter(op)?;
        }
        // A plan would give each function a loop, which soon pays for it.
        if const { !G::MIX.fuses() } && bytes_of(&part.shape, 1) > self.tuning.small {
            return None;
        }
        part.impure |= op.identity().is_none() || const { traps::<Op, G::Elem>() };
        Some(part.retyped())
    }

    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "it is the formula of a unary node")]
    pub fn unary<Op: UnaryOp<F::Elem>, F: Formula>(
        &mut self,
        op: &'a Op,
        operand: Part<'a, F>,
    ) -> Option<Part<'a, <Op::Ending as Ending>::Of<Apply1<Op, F>>>> {
        let part: Part<'a, Apply1<Op, F>> = self.function(op, operand)?;
        if const { Op::Ending::ENDS } {
            self.end(part).map(Part::retyped)
        } else {
            Some(part.retyped())
        }
    }

    /// `left` must have been lowered just before `right`.
    #[inline(always)]
    pub fn binary<Op: BinaryOp<L::Elem, R::Elem>, L: Formula, R: Formula>(
        &mut self,
        op: &'a Op,
        mut left: Part<'a, L>,
        right: Part<'a, R>,
    ) -> Option<Part<'a, Apply2<Op, L, R>>> {
        assert!(left.first <= right.first);
        if left.rank.zip(right.rank).is_some_and(|(left, right)| left != right) {
            return None;
        }
        for (extent, other) in left.shape.iter_mut().zip(right.shape) {
            *extent = if *extent == 1 || *extent == other {
                other
            } else {
                (other == 1).then_some(*extent)?
            };
        }
        (left.rank, left.impure) = (left.rank.or(right.rank), left.impure || right.impure);
        self.function(op, left)
    }

    /// Computes the part that was lowered last, unless it is an input already.
    #[inline(always)]
    pub fn end<F: Formula>(&mut self, part: Part<'a, F>) -> Option<Part<'a, Input<F::Elem>>> {
        if const { F::INNER } {
            let format = Format::of::<F::Elem>();
            let (bytes, is_first) = (bytes_of(&part.shape, format.size), self.results == 0);
            self.results = self.results.saturating_add(bytes.checked_next_multiple_of(LINE)?);
            let fits = self.is_small(&part.shape, format.size) && self.results <= MOST_RESULTS;
            if !(F::APPLIES && fits && format.align <= LINE) || part.impure || self.free.is_empty()
            {
                return None;
            }
            let out = take(&mut self.free, bytes).filter(|_| !self.lacks);
            match out {
                // SAFETY: the arguments from `first` on are those of `F`, and the buffer has its shape.
                Some(out) => unsafe {
                    self.compute(kernel::<F>, part.first, &part.shape, (out, format.size))?;
                },
                // A plan would find out whether a costly function has run before.
                None if F::IS_LONG && !is_first => return None,
                None => self.lacks = true,
            }
            let out = out.unwrap_or(ptr::null_mut());
            self.are_plain &= format.plain;
            self.lanes.truncate(part.first);
            self.layouts.truncate(part.first);
            self.push(out, Strided::dense(&part.shape, format.size))?;
        }
        Some(part.retyped())
    }

    #[inline(always)]
    pub fn permute<F: Formula>(
        &mut self,
        operand: Part<'a, F>,
        order: &[usize],
    ) -> Option<Part<'a, Input<F::Elem>>> {
        let mut part = self.end(operand)?;
        assert!(
            Some(order.len()) == part.rank
                && AxisSet::from_iter(order.iter().copied()) == AxisSet::all(order.len())
        );
        let (layout, shape) = (&mut self.layouts[part.first], part.shape);
        // They have just been stored singly, and loading them as one would stall.
        let [a, b, c, d] = layout.strides;
        for (axis, &from) in order.iter().enumerate() {
            (part.shape[axis], layout.strides[axis]) = (shape[from], [a, b, c, d][from]);
        }
        Some(part)
    }

    /// Any other axis move of the part that was lowered last.
    #[inline(always)]
    pub fn moved<F: Formula>(
        &mut self,
        operand: Part<'a, F>,
        map: &IndexMap,
    ) -> Option<Part<'a, Input<F::Elem>>> {
        let part = self.end(operand)?;
        let (rank, shape) = self.remap(part.shape(), part.first, map)?;
        Some(Part { rank: Some(rank), shape, ..part })
    }

    fn remap(&mut self, from: &[usize], k: usize, map: &IndexMap) -> Option<(usize, Shape)> {
        let (old, (extents, _)) = (self.layouts[k], strided(from, None, 0)?);
        let (rank, (shape, layout)) = match map {
            IndexMap::Regrouped(to) => {
                let fits = old.is_dense(&extents)
                    && shape::count(to).ok()? == from.iter().product::<usize>();
                (to.len(), strided(to, None, old.size).filter(|_| fits)?)
            }
            IndexMap::Affine(remap @ Remap { origin, walks }) => {
                let stride = |walk: &Walk| {
                    walk.axes
                        .iter()
                        .map(|axis| old.strides[axis].wrapping_mul(walk.step))
                        .fold(0, isize::wrapping_add)
                };
                (walks.len() <= RANK && !remap.is_empty() && remap.stays_within(from))
                    .then_some(())?;
                let moving = |axis: usize| walks.get(axis).filter(|walk| walk.extent > 1);
                let skipped: isize =
                    origin.iter().zip(old.strides).map(|(&i, stride)| i as isize * stride).sum();
                self.lanes[k].row = self.lanes[k].row.wrapping_offset(skipped);
                let layout =
                    Strided { strides: from_fn(|axis| moving(axis).map_or(0, stride)), ..old };
                (walks.len(), (from_fn(|axis| moving(axis).map_or(1, |walk| walk.extent)), layout))
            }
        };
        self.layouts[k] = layout;
        // What is large may yet be sliced, but must not grow beyond what can be counted.
        (bytes_of(&shape, 1) <= bytes_of(&extents, 1) || self.is_small(&shape, old.size))
            .then_some((rank, shape))
    }
}
