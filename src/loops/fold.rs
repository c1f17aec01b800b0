//! What a reduction supplies.

use core::marker::PhantomData;

use crate::Element;

/// A fold, with the type of the elements that it takes.
#[derive(Clone, Copy)]
pub struct Folding<T, F>(pub F, pub PhantomData<fn(T)>);

/// How a reduction combines elements of `T`. Every function but `finish` must be
/// `#[inline(always)]` to be vectorised.
pub trait Fold<T>: Copy + 'static {
    /// A partial result.
    type Partial: Copy + 'static;
    /// The result.
    type Item: Element;

    /// The partial result of no elements.
    const IDENTITY: Self::Partial;
    /// Merging rounds, so long chains of merges lose accuracy.
    const ROUNDS: bool;
    /// Partial results hold indices.
    const INDEXED: bool = false;
    /// The result is the first extreme element, so that overlapping parts may be folded first.
    const IS_EXTREME: bool = false;
    /// There is a second pass, which measures each element from a centre that the first one finds.
    const CENTRED: bool = false;

    /// The partial result of one element, whose index is flattened over the reduced axes.
    fn lift(value: T, index: usize) -> Self::Partial;

    fn merge(left: Self::Partial, right: Self::Partial) -> Self::Partial;

    fn finish(self, total: Self::Partial, count: usize) -> Self::Item;

    /// What tells it from other folds of its type.
    fn parameter(self) -> usize {
        0
    }

    /// The same partial result, of elements whose indices are `by` higher.
    #[inline(always)]
    fn shift(partial: Self::Partial, _by: isize) -> Self::Partial {
        partial
    }

    /// Merges some rows, each with its index, into a partial result for each column. A fold
    /// that is indexed does so with no branch.
    #[inline(always)]
    fn choose<const W: usize>(partials: &mut [Self::Partial; W], rows: &[(&[T; W], usize)])
    where
        T: Copy,
    {
        for &(row, index) in rows {
            (0..W).for_each(|k| partials[k] = Self::merge(partials[k], Self::lift(row[k], index)));
        }
    }

    /// Where in `run` the element is that an indexed fold chooses, unless `partial` outranks it. Their indices are at
    /// least so high, and may go backwards. There are from 1 to `i32::MAX`.
    #[inline(always)]
    fn find(_partial: Self::Partial, _run: &[T], _indices: (usize, bool)) -> Option<usize> {
        unreachable!("the fold is not indexed")
    }

    /// Whether merging `value`, whose index is at `least` that, would certainly leave `partial` as it is.
    #[inline(always)]
    fn outranks(_partial: Self::Partial, _value: T, _least: usize) -> bool {
        false
    }

    /// The centre, from the first pass.
    #[inline(always)]
    fn centre(total: Self::Partial, _count: usize) -> Self::Partial {
        total
    }

    /// `lift` for the second pass.
    #[inline(always)]
    fn lift_about(value: T, _centre: Self::Partial) -> Self::Partial {
        Self::lift(value, 0)
    }
}

/// Visits the sources and targets of a row, in a loop that can be vectorised if that is contiguous.
#[inline(always)]
pub(super) fn each<A, B>(
    from: *const A,
    to: *mut B,
    len: usize,
    pitch: isize,
    visit: impl Fn(*const A, *mut B),
) {
    if pitch == size_of::<B>() as isize {
        for k in 0..len {
            visit(from.wrapping_add(k), to.wrapping_add(k));
        }
    } else {
        for k in 0..len {
            visit(from.wrapping_add(k), to.wrapping_byte_offset(k as isize * pitch));
        }
    }
}
