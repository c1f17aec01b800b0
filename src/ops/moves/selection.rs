//! What users write between NumPy's square brackets: ranges, indices and tuples of them.

use alloc::vec::Vec;
use core::{
    marker::PhantomData,
    ops::{Bound, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive},
};

use super::strategy::{AxisMove, Selects};
use crate::{
    Result,
    error::error,
    layout::{AnyRank, AxisSet, HasAxis, IndexMap, Integer, Remap, Shrink, Walk, shape},
};

/// A range with a step: Python's `start:end:step`. Any range of [`Integer`]s converts to one with
/// step 1.
///
/// Negative bounds count from the end. With a negative step the slice runs down from `start`, which
/// is by default the last index, so `Slice::new(3.., -1)` is 3, 2, 1, 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    start: Option<i128>,
    end: Bound<i128>,
    step: isize,
}

impl Slice {
    /// Every `step`th index of `range`. A step of 0 is an error where the slice is used.
    #[inline]
    pub fn new(range: impl Into<Self>, step: isize) -> Self {
        Self { step, ..range.into() }
    }

    /// The first index and the number of indices on an axis of `extent`, or the bound that is out of
    /// range. The step must not be 0.
    fn resolve(self, extent: usize) -> Result<(usize, usize), i128> {
        let at = |bound| shape::from_end(bound, extent).map(|at| at as i128).ok_or(bound);
        let (length, direction) = (extent as i128, self.step.signum() as i128);
        let (first, past) = if direction > 0 { (0, length) } else { (length - 1, -1) };
        let start = match self.start {
            Some(bound) if direction > 0 => at(bound)?,
            Some(bound) => at(bound)?.min(first),
            None => first,
        };
        let end = match self.end {
            Bound::Included(bound) if bound == length => return Err(bound),
            Bound::Included(bound) => at(bound)? + direction,
            Bound::Excluded(bound) => at(bound)?,
            Bound::Unbounded => past,
        };
        let span = ((end - start) * direction).max(0) as usize;
        Ok((start.max(0) as usize, span.div_ceil(self.step.unsigned_abs())))
    }

    /// Makes `remap` take this slice of `axis` of `shape`, which the user has `given` that number.
    pub(super) fn narrow(
        self,
        operation: &str,
        (given, axis): (isize, usize),
        shape: &[usize],
        remap: &mut Remap,
    ) -> Result<()> {
        if self.step == 0 {
            return Err(error!(
                Argument,
                "{operation}: the step is 0 for axis {given} of shape {shape:?}"
            ));
        }
        let (start, extent) = self.resolve(shape[axis]).map_err(|bound| {
            error!(
                Shape,
                "{operation}: bound {bound} is out of range for axis {given} of shape {shape:?}"
            )
        })?;
        remap.origin[axis] = start;
        remap.walks[axis] = Walk { step: self.step, ..Walk::along(axis, extent) };
        Ok(())
    }
}

impl From<RangeFull> for Slice {
    #[inline]
    fn from(_: RangeFull) -> Self {
        Self { start: None, end: Bound::Unbounded, step: 1 }
    }
}

/// Converts each kind of range to a [`Slice`], and makes it a [`Selection`] of one axis.
macro_rules! ranges {
    ($([$($generics:tt)*] $Range:ty $(, |$range:ident| $start:expr, $end:expr)?;)*) => {$(
        ranges!(@from [$($generics)*] $Range $(, |$range| $start, $end)?);

        #[diagnostic::do_not_recommend]
        impl<R: AnyRank, $($generics)*> Selection<R> for $Range {
            type Rank = R;
            type List = [Slice; 1];

            #[inline(always)]
            fn into_move(self) -> At<[Slice; 1], R> {
                At::new([self.into()], AxisSet::EMPTY)
            }
        }
    )*};
    (@from [] $Range:ty) => {};
    (@from [$($generics:tt)*] $Range:ty, |$range:ident| $start:expr, $end:expr) => {
        impl<$($generics)*> From<$Range> for Slice {
            #[inline]
            fn from($range: $Range) -> Self {
                Self { start: $start.map(I::widen), end: $end.map(I::widen), step: 1 }
            }
        }
    };
}
ranges! {
    [] Slice;
    [] RangeFull;
    [I: Integer] Range<I>, |range| Some(range.start), Bound::Excluded(range.end);
    [I: Integer] RangeFrom<I>, |range| Some(range.start), Bound::Unbounded;
    [I: Integer] RangeTo<I>, |range| None, Bound::Excluded(range.end);
    [I: Integer] RangeInclusive<I>, |range| Some(*range.start()), Bound::Included(*range.end());
    [I: Integer] RangeToInclusive<I>, |range| None, Bound::Included(range.end);
}

/// What [`at`](super::SliceExt::at) takes of an operand of rank `R`: a range, a [`Slice`] or an
/// [`Integer`] for axis 0, a tuple of up to 12 of those for the leading axes, or a borrowed list of
/// `Slice`s. It cannot be implemented outside the crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not select from an expression of `{R}`",
    label = "expected a range, a `Slice` or an index for each axis, as a tuple",
    note = "there may be fewer items than axes, but not more"
)]
pub trait Selection<R> {
    /// The result's rank.
    type Rank: AnyRank;

    #[doc(hidden)]
    type List: AsRef<[Slice]> + Copy;

    #[doc(hidden)]
    fn into_move(self) -> At<Self::List, Self::Rank>;
}

#[diagnostic::do_not_recommend]
impl<R: Shrink, I: Integer> Selection<R> for I {
    type Rank = R::Lower;
    type List = [Slice; 1];

    #[inline(always)]
    fn into_move(self) -> At<[Slice; 1], R::Lower> {
        At::new([Slice::from(self..)], AxisSet::only(0))
    }
}

#[diagnostic::do_not_recommend]
impl<R: AnyRank> Selection<R> for &[Slice] {
    type Rank = R;
    type List = Self;

    #[inline(always)]
    fn into_move(self) -> At<Self, R> {
        At::new(self, AxisSet::EMPTY)
    }
}

#[diagnostic::do_not_recommend]
impl<'s, R: AnyRank> Selection<R> for &'s Vec<Slice> {
    type Rank = R;
    type List = &'s [Slice];

    #[inline(always)]
    fn into_move(self) -> At<&'s [Slice], R> {
        At::new(self, AxisSet::EMPTY)
    }
}

/// Implements [`Selection`] for a tuple and for each shorter one. Each item meets the rank that
/// those before it have left.
macro_rules! tuples {
    ([$($done:tt)*] $Rank:ty;) => {};
    ([$($k:tt $Item:ident $Before:ty,)*] $Rank:ty; $last:tt $Last:ident $($rest:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<R: HasAxis<$last>, $($Item,)* $Last> Selection<R> for ($($Item,)* $Last,)
        where
            $($Item: Selection<$Before, List = [Slice; 1]>,)*
            $Last: Selection<$Rank, List = [Slice; 1]>,
        {
            type Rank = <$Last as Selection<$Rank>>::Rank;
            type List = [Slice; $last + 1];

            #[inline(always)]
            fn into_move(self) -> At<Self::List, Self::Rank> {
                let mut dropped = AxisSet::EMPTY;
                let list = [
                    $(self.$k.into_move().place($k, &mut dropped),)*
                    self.$last.into_move().place($last, &mut dropped),
                ];
                At::new(list, dropped)
            }
        }

        tuples!([$($k $Item $Before,)* $last $Last $Rank,] <$Last as Selection<$Rank>>::Rank; $($rest)*);
    };
}
tuples!([] R; 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);

/// A slice of each of the leading axes, which gives rank `R`.
#[derive(Clone, Copy, Debug)]
pub struct At<L, R> {
    list: L,
    /// The axes that are fixed at the start of their slices.
    dropped: AxisSet,
    rank: PhantomData<R>,
}

impl<L, R> At<L, R> {
    #[inline(always)]
    fn new(list: L, dropped: AxisSet) -> Self {
        Self { list, dropped, rank: PhantomData }
    }
}

impl<R> At<[Slice; 1], R> {
    /// The slice, as that of `axis` in a longer list.
    #[inline(always)]
    fn place(self, axis: usize, dropped: &mut AxisSet) -> Slice {
        if self.dropped.contains(0) {
            *dropped = dropped.with(axis);
        }
        self.list[0]
    }
}

impl<R: AnyRank, L: AsRef<[Slice]> + Copy, S: AnyRank> AxisMove<R> for At<L, S> {
    type Rank = S;
    type Effect = Selects;
    const NAME: &'static str = "at";

    #[inline]
    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        select(self.list.as_ref(), self.dropped, shape)
    }
}

fn select(list: &[Slice], dropped: AxisSet, shape: &[usize]) -> Result<IndexMap> {
    if list.len() > shape.len() {
        let (rank, items) = (shape.len(), list.len());
        return Err(error!(
            Axis,
            "at: shape {shape:?} has rank {rank}, but there are items for {items} axes"
        ));
    }
    let mut remap = Remap::identity(shape);
    for (axis, slice) in list.iter().enumerate() {
        match slice.start.filter(|_| dropped.contains(axis)) {
            Some(index) => {
                remap.origin[axis] = shape::index("at", index, (axis as isize, axis), shape)?
            }
            None => slice.narrow("at", (axis as isize, axis), shape, &mut remap)?,
        }
    }
    remap.walks.retain(|walk| !dropped.iter().any(|axis| walk.axes.contains(axis)));
    Ok(IndexMap::Affine(remap))
}
