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

    /// The same partial result, of elements that have other indices.
    #[inline(always)]
    fn renumber(partial: Self::Partial, _index: impl Fn(usize) -> usize) -> Self::Partial {
        partial
    }

    /// Folds each column of `count` rows in order, with a row's number as its index. There are from 1 to `u32::MAX`.
    #[inline(always)]
    fn down<const W: usize>(count: usize, row: impl Fn(usize) -> [T; W]) -> [Self::Partial; W]
    where
        T: Copy,
    {
        let first = row(0);
        let mut partials = core::array::from_fn(
            #[inline(always)]
            |k| Self::lift(first[k], 0),
        );
        for index in 1..count {
            let row = row(index);
            (0..W).for_each(|k| partials[k] = Self::merge(partials[k], Self::lift(row[k], index)));
        }
        partials
    }

    /// Where in `run` the element is that an indexed fold chooses, unless `partial` outranks it. Their indices are at
    /// least so high, and may go backwards. There are from 1 to `i32::MAX`.
    #[inline(always)]
    fn find(_partial: Self::Partial, _run: &[T], _indices: (usize, bool)) -> Option<usize> {
        unreachable!("the fold is not indexed")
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
