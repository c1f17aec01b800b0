//! Lists of indices of any integer type: reading them, and adding at them.

use core::marker::PhantomData;

use crate::{
    kernel::copy_each,
    layout::{Dim, Integer, Span},
    node::entries::Entry,
    simd::Supported,
};

/// Where `index` is on an axis of `extent`. It counts from the end if negative, and the result is
/// `extent` or more if it is out of range.
#[inline(always)]
pub fn position<I: Integer>(index: I, extent: usize) -> usize {
    let index = index.widen();
    let from_start = (index as u64).wrapping_add(if index < 0 { extent as u64 } else { 0 });
    usize::try_from(from_start).unwrap_or(usize::MAX)
}

/// Gives the offset of an index on `axis`. Indices are checked with the shape, and a bound in place of a second
/// check leaves a loop no branch.
#[inline(always)]
fn offsets<I: Integer>(axis: Dim) -> impl Fn(I) -> isize + Copy {
    let last = axis.extent.checked_sub(1).expect("an empty axis has no index");
    #[inline(always)]
    move |index| (position(index, axis.extent).min(last) as isize).wrapping_mul(axis.from)
}

/// A slice of integers without their type.
pub trait IndexList {
    /// The [`position`] of index `k`.
    fn get(&self, k: usize, extent: usize) -> usize;

    /// Sets `pairs` to the offsets of the steps `along` a loop from `start`. To each source offset it adds the
    /// [`position`] of an index on an `axis`, times that one's `from`. It takes every `step`th index from `first`.
    /// There must be a pair, and a step of at least 1 unless there is only one.
    fn read(
        &self,
        isa: Supported,
        from: (usize, usize),
        axis: Dim,
        along: ((isize, isize), Dim),
        pairs: &mut [Entry],
    );

    /// Adds to each of `entries` the offset on an `axis` of the index with its number in `numbers`.
    fn add_offsets(&self, numbers: &[usize], axis: Dim, entries: &mut [Entry]);

    /// Copies the slice that each of some consecutive indices names on an `axis` from `from`. A slice is one run of
    /// `bytes`, at most a [`LANE`](crate::simd::LANE). The axis' `from` and the `to` of the indices count bytes.
    ///
    /// # Safety
    ///
    /// The whole axis must be readable and the targets writable, and they must not overlap.
    unsafe fn copy(&self, ends: (*const u8, *mut u8), axis: Dim, indices: Span, bytes: usize);
}

impl<I: Integer> IndexList for &[I] {
    fn get(&self, k: usize, extent: usize) -> usize {
        let at = position(self[k], extent);
        assert!(at < extent, "indices are checked with the shape");
        at
    }

    fn read(
        &self,
        isa: Supported,
        (first, step): (usize, usize),
        axis: Dim,
        (mut start, along): ((isize, isize), Dim),
        pairs: &mut [Entry],
    ) {
        let offset = offsets(axis);
        let mut set = core::convert::identity(
            #[inline(always)]
            move |(pair, &index): (&mut (isize, isize), &I)| {
                *pair = (start.0.wrapping_add(offset(index)), start.1);
                start = (start.0.wrapping_add(along.from), start.1.wrapping_add(along.to));
            },
        );
        let list = &self[first..=first + (pairs.len() - 1) * step];
        if list.len() > pairs.len() {
            return pairs.iter_mut().zip(list.iter().step_by(step)).for_each(set);
        }
        isa.vectorised(
            #[inline(always)]
            move || {
                for k in 0..list.len().min(pairs.len()) {
                    set((&mut pairs[k], &list[k]));
                }
            },
        );
    }

    fn add_offsets(&self, numbers: &[usize], axis: Dim, entries: &mut [Entry]) {
        let (list, offset) = (*self, offsets(axis));
        entries.iter_mut().zip(numbers).for_each(|(entry, &k)| entry.0 += offset(list[k]));
    }

    unsafe fn copy(
        &self,
        (from, to): (*const u8, *mut u8),
        axis: Dim,
        indices: Span,
        bytes: usize,
    ) {
        let (list, offset) = (&self[indices.start..][..indices.len], offsets(axis));
        let sources = list.iter().map(|&index| from.wrapping_offset(offset(index)));
        // SAFETY: the caller's contract, for places within the axis.
        unsafe { copy_each(sources, (to, indices.to), bytes) }
    }
}

/// Adds slices of terms to the slices of sums that a list of indices names.
pub trait Adder {
    /// Adds a slice for each index of `terms`, whose `to` is in bytes, along an axis of `extent`.
    /// A slice is a `run`, and the sums' are `pitch` bytes apart. It stops and returns `false` at an
    /// index that is out of range.
    ///
    /// # Safety
    ///
    /// Those slices must hold elements of the adder's type, and so must all `extent` of the sums.
    unsafe fn add(
        &self,
        isa: Supported,
        terms: (*const u8, Span),
        sums: (*mut u8, isize, usize),
        run: Dim,
    ) -> bool;
}

/// The [`Adder`] of elements of `T`, by the function `F`.
#[derive(Clone, Copy)]
pub struct Adding<'i, I, T, F>(pub &'i [I], pub F, pub PhantomData<fn(T)>);

impl<I: Integer, T: Copy, F: Fn(T, T) -> T + Copy> Adder for Adding<'_, I, T, F> {
    unsafe fn add(
        &self,
        isa: Supported,
        (terms, slices): (*const u8, Span),
        (sums, pitch, extent): (*mut u8, isize, usize),
        run: Dim,
    ) -> bool {
        let (indices, add, size) = (&self.0[slices.start..][..slices.len], self.1, size_of::<T>());
        let each = core::convert::identity(
            #[inline(always)]
            move |run: Dim| {
                // Read through the closure, these would be loaded again after each store, and no loop vectorised.
                let (mut terms, sums, pitch, extent, apart) =
                    (terms, sums, pitch, extent, slices.to);
                for &index in indices {
                    let at = position(index, extent);
                    if at >= extent {
                        return false;
                    }
                    let sums = sums.wrapping_offset(at as isize * pitch);
                    for k in 0..run.extent as isize {
                        // SAFETY: the caller's contract, for an index within the extent.
                        unsafe {
                            let sum = sums.offset(k * run.to).cast::<T>();
                            *sum = add(*sum, *terms.offset(k * run.from).cast::<T>());
                        }
                    }
                    terms = terms.wrapping_offset(apart);
                }
                true
            },
        );
        let mut in_range = false;
        // With its strides constant, a run needs no loop or else a vector one.
        match run {
            Dim { extent: 1, .. } => in_range = each(Dim::ONCE),
            Dim { from, to, .. } if from == to && to == size as isize => isa.vectorised(
                #[inline(always)]
                || {
                    in_range = each(Dim {
                        from: size_of::<T>() as isize,
                        to: size_of::<T>() as isize,
                        ..run
                    })
                },
            ),
            _ => in_range = each(run),
        }
        in_range
    }
}
