//! The pointer, shape and strides that both kinds of view are made of.

use core::ptr::NonNull;

use crate::{
    Result,
    layout::{AnyRank, PerAxis, shape, strides},
};

/// Unsafe code relies on these invariants:
///
/// 1. `shape` and `strides` have one length, and `shape` passes [`shape::count`].
/// 2. For every index within `shape`, `first` plus the sum of index times stride points to an
///    initialised `T`, and all of those lie in one allocation.
/// 3. In a mutable view, different indices give different elements.
///
/// Memory between the elements may belong to someone else, and is never read or written.
pub(super) struct Raw<T, R: AnyRank> {
    pub first: NonNull<T>,
    pub shape: R::Shape,
    pub strides: R::Strides,
}

impl<T, R: AnyRank> Clone for Raw<T, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, R: AnyRank> Copy for Raw<T, R> {}

impl<T, R: AnyRank> Raw<T, R> {
    #[inline]
    pub fn row_major(shape: &[usize], data: NonNull<[T]>) -> Result<Self> {
        let extents = shape::from_slice::<R>(shape)?;
        shape::check_len(shape, data.len())?;
        Ok(Self { first: data.cast(), shape: extents, strides: strides::row_major::<R>(shape) })
    }

    /// Establishes invariants 1 and 2, if `data` is valid.
    pub fn strided(
        shape: &[usize],
        strides: &[isize],
        offset: usize,
        data: NonNull<[T]>,
    ) -> Result<Self> {
        let extents = shape::from_slice::<R>(shape)?;
        strides::check_bounds(shape, strides, offset, data.len())?;
        // SAFETY: `offset` is at most the length of `data`.
        let first = unsafe { data.cast::<T>().add(offset) };
        Ok(Self {
            first,
            shape: extents,
            strides: R::Strides::build(shape.len(), |axis| strides[axis]),
        })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.as_ref().iter().product()
    }

    #[inline]
    pub fn element(&self, index: &[usize]) -> Option<NonNull<T>> {
        let offset = strides::offset(self.shape.as_ref(), self.strides.as_ref(), index)?;
        // SAFETY: invariant 2, for an index within the shape.
        Some(unsafe { self.first.offset(offset) })
    }

    /// All the elements, if they are contiguous and in order.
    pub fn slice(&self) -> Option<NonNull<[T]>> {
        strides::is_row_major(self.shape.as_ref(), self.strides.as_ref())
            .then(|| NonNull::slice_from_raw_parts(self.first, self.len()))
    }

    #[inline]
    pub fn with_rank<S: AnyRank>(&self) -> Result<Raw<T, S>> {
        let (shape, strides) =
            (shape::from_slice::<S>(self.shape.as_ref())?, self.strides.as_ref());
        Ok(Raw {
            first: self.first,
            shape,
            strides: S::Strides::build(strides.len(), |axis| strides[axis]),
        })
    }
}
