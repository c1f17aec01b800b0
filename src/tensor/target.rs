//! Memory that the engine may write.

use core::{marker::PhantomData, mem::MaybeUninit};

use super::{TensorOf, ViewMutOf, raw::Raw};
use crate::layout::AnyRank;

/// An exclusive borrow of a destination, with the invariants of [`Raw`], except that the elements
/// may be uninitialised. Only valid values of `T` may be written through it.
pub struct Target<'t, T> {
    first: *mut T,
    shape: &'t [usize],
    /// `None` for row-major.
    strides: Option<&'t [isize]>,
    initialised: bool,
    borrow: PhantomData<&'t mut T>,
}

impl<'t, T> Target<'t, T> {
    #[inline]
    pub fn first(&self) -> *mut T {
        self.first
    }

    #[inline]
    pub fn shape(&self) -> &'t [usize] {
        self.shape
    }

    #[inline]
    pub fn strides(&self) -> Option<&'t [isize]> {
        self.strides
    }

    #[inline]
    pub fn is_initialised(&self) -> bool {
        self.initialised
    }
}

impl<T, R: AnyRank> TensorOf<T, R> {
    #[inline]
    pub(crate) fn target(&mut self) -> Target<'_, T> {
        Target {
            first: self.data.as_mut_ptr(),
            shape: self.shape.as_ref(),
            strides: None,
            initialised: true,
            borrow: PhantomData,
        }
    }
}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    #[inline]
    pub(crate) fn target(&mut self) -> Target<'_, T> {
        let Raw { first, shape, strides } = &self.raw;
        Target {
            first: first.as_ptr(),
            shape: shape.as_ref(),
            strides: Some(strides.as_ref()),
            initialised: true,
            borrow: PhantomData,
        }
    }
}

impl<'a, T, R: AnyRank> ViewMutOf<'a, MaybeUninit<T>, R> {
    #[inline]
    pub(crate) fn uninit_target(&mut self) -> Target<'_, T> {
        let Target { first, shape, strides, .. } = self.target();
        Target { first: first.cast(), shape, strides, initialised: false, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// Every element must have been written.
    pub(crate) unsafe fn assume_init(self) -> ViewMutOf<'a, T, R> {
        let Raw { first, shape, strides } = self.raw;
        // SAFETY: the same elements, now valid, under the same borrow.
        unsafe { ViewMutOf::from_raw(Raw { first: first.cast(), shape, strides }) }
    }
}
