//! Views of memory that another crate describes by a pointer and strides.

use core::ptr::NonNull;

use super::{ViewMutOf, ViewOf, raw::Raw};
use crate::{
    Result,
    layout::{AnyRank, PerAxis, shape},
};

fn raw<T, R: AnyRank>(first: *mut T, shape: &[usize], strides: &[isize]) -> Result<Raw<T, R>> {
    shape::count(shape)?;
    Ok(Raw {
        first: NonNull::new(first).expect("a view's pointer is not null"),
        shape: shape::from_slice::<R>(shape)?,
        // An axis that is never stepped along may come with any stride at all.
        strides: PerAxis::build(shape.len(), |axis| match shape[axis] {
            0 | 1 => strides[axis].clamp(0, i32::MAX as isize),
            _ => strides[axis],
        }),
    })
}

impl<T, R: AnyRank> ViewOf<'_, T, R> {
    /// # Safety
    ///
    /// `first` must be aligned and keep invariant 2 of [`Raw`]. The elements must not change for
    /// the view's lifetime.
    pub(crate) unsafe fn foreign(first: *const T, shape: &[usize], by: &[isize]) -> Result<Self> {
        // SAFETY: the caller's contract.
        raw(first.cast_mut(), shape, by).map(|raw| unsafe { Self::from_raw(raw) })
    }
}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    /// # Safety
    ///
    /// `first` must be aligned and keep invariants 2 and 3 of [`Raw`]. Nothing else may touch the
    /// elements for the view's lifetime.
    pub(crate) unsafe fn foreign(first: *mut T, shape: &[usize], by: &[isize]) -> Result<Self> {
        // SAFETY: the caller's contract.
        raw(first, shape, by).map(|raw| unsafe { Self::from_raw(raw) })
    }
}
