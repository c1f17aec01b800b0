//! Tensors that own their elements.

use alloc::vec::Vec;
use core::{ptr::NonNull, slice};

use super::{ViewMutOf, ViewOf, buffer, raw::Raw};
use crate::{
    Element, Result,
    error::or_panic,
    layout::{AnyRank, Dyn, PerAxis, Rank, shape, strides},
};

/// An owned, contiguous, row-major tensor. Use it through [`Tensor`] or [`DynTensor`].
#[derive(PartialEq, Eq, Hash)]
// The compiler quotes the next line for `a + b`. An impl of `Add` that only gives advice would take
// `a.add(&b)` away from the borrowed tensor.
#[rustfmt::skip]
pub struct TensorOf<T, R: AnyRank> { // help: borrow a tensor beside an operator: `&a + &b`
    // `shape` passes `shape::count`, which gives `data.len()`.
    pub(super) shape: R::Shape,
    pub(super) data: Vec<T>,
}

/// An owned, contiguous, row-major tensor of rank `N`. Its methods are on [`TensorOf`].
///
/// ```
/// use axisfuse::prelude::*;
///
/// let t = Tensor::from_fn([2, 3], |[i, j]| i * 3 + j);
/// assert_eq!(t, Tensor::from([[0, 1, 2], [3, 4, 5]]));
/// assert_eq!(t[[1, 0]], 3);
/// assert_eq!(t.to_string(), "[[0 1 2]\n [3 4 5]]");
/// ```
pub type Tensor<T, const N: usize> = TensorOf<T, Rank<N>>;

/// An owned, contiguous, row-major tensor of run-time rank. Its methods are on [`TensorOf`].
///
/// ```
/// use axisfuse::prelude::*;
///
/// let t = DynTensor::from_vec(&[2, 3], vec![0, 1, 2, 3, 4, 5])?;
/// let doubled = (t.permute(&[1, 0])? * 2).to_tensor();
/// assert_eq!(doubled.into_rank::<2>()?, Tensor::from([[0, 6], [2, 8], [4, 10]]));
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub type DynTensor<T> = TensorOf<T, Dyn>;

/// The constructors, which differ between the ranks only in how they take a shape.
macro_rules! constructors {
    ([$($generics:tt)*] $R:ty, $Shape:ty, |$index:ident| $as_shape:expr) => {
        impl<T, $($generics)*> TensorOf<T, $R> {
            /// A tensor of `T::default()`, which is zero for numbers and `false` for `bool`.
            ///
            /// # Panics
            ///
            /// If it cannot be allocated. [`try_zeros`](Self::try_zeros) returns an error instead.
            #[track_caller]
            pub fn zeros(shape: $Shape) -> Self
            where
                T: Element + Default,
            {
                or_panic(Self::try_zeros(shape))
            }

            /// [`zeros`](Self::zeros), or an error if the tensor cannot be allocated.
            pub fn try_zeros(shape: $Shape) -> Result<Self>
            where
                T: Element + Default,
            {
                Self::try_full(shape, T::default())
            }

            /// A tensor with `value` everywhere.
            ///
            /// # Panics
            ///
            /// If it cannot be allocated. [`try_full`](Self::try_full) returns an error instead.
            #[track_caller]
            pub fn full(shape: $Shape, value: T) -> Self
            where
                T: Element,
            {
                or_panic(Self::try_full(shape, value))
            }

            /// [`full`](Self::full), or an error if the tensor cannot be allocated.
            pub fn try_full(shape: $Shape, value: T) -> Result<Self>
            where
                T: Element,
            {
                Self::from_parts(&shape[..], buffer::filled(&shape[..], value)?)
            }

            /// A tensor of `element(index)`, called in row-major order.
            ///
            /// # Panics
            ///
            /// If it cannot be allocated. [`try_from_fn`](Self::try_from_fn) returns an error instead.
            #[track_caller]
            pub fn from_fn(shape: $Shape, element: impl FnMut($Shape) -> T) -> Self {
                or_panic(Self::try_from_fn(shape, element))
            }

            /// [`from_fn`](Self::from_fn), or an error if the tensor cannot be allocated.
            pub fn try_from_fn(shape: $Shape, mut element: impl FnMut($Shape) -> T) -> Result<Self> {
                Self::generate(&shape[..], |$index| element($as_shape))
            }

            /// Takes `data`, in row-major order, without a copy. Its length must be the shape's
            /// element count.
            pub fn from_vec(shape: $Shape, data: Vec<T>) -> Result<Self> {
                Self::from_parts(&shape[..], data)
            }

            /// The extent of each axis, outermost first.
            #[inline]
            pub fn shape(&self) -> $Shape {
                let $index = &self.shape;
                $as_shape
            }
        }
    };
}
constructors!([const N: usize] Rank<N>, [usize; N], |index| *index);
constructors!([] Dyn, &[usize], |index| index);

impl<T, R: AnyRank> TensorOf<T, R> {
    pub(crate) fn from_parts(shape: &[usize], data: Vec<T>) -> Result<Self> {
        shape::check_len(shape, data.len())?;
        Ok(Self { shape: shape::from_slice::<R>(shape)?, data })
    }

    fn generate(shape: &[usize], mut element: impl FnMut(&R::Shape) -> T) -> Result<Self> {
        shape::check_rank::<R>(shape.len())?;
        let mut data = buffer::reserve(shape)?;
        let mut index = R::Shape::build(shape.len(), |_| 0);
        data.extend((0..shape::count(shape)?).map(|_| {
            let value = element(&index);
            shape::advance(shape, index.as_mut());
            value
        }));
        Self::from_parts(shape, data)
    }

    /// A tensor whose elements `write` puts at the address that it is given, unless it returns `false`.
    ///
    /// # Safety
    ///
    /// If it returns `true`, it must have written every element.
    #[inline]
    pub(crate) unsafe fn written_by<E: From<crate::Error>>(
        shape: R::Shape,
        write: impl FnOnce(*mut u8) -> Result<bool, E>,
    ) -> Result<Option<Self>, E> {
        let mut data = buffer::reserve::<T>(shape.as_ref())?;
        Ok(write(data.as_mut_ptr().cast())?.then(|| {
            // SAFETY: the caller's contract.
            unsafe { data.set_len(shape.as_ref().iter().product()) };
            Self { shape, data }
        }))
    }

    #[inline]
    pub(crate) fn extents(&self) -> &R::Shape {
        &self.shape
    }

    /// Takes another shape of as many elements.
    pub(crate) fn set_extents(&mut self, shape: R::Shape) {
        or_panic(shape::check_len(shape.as_ref(), self.data.len()));
        self.shape = shape;
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.as_ref().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// Whether some extent is zero.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// The elements in row-major order.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The elements in row-major order, mutably.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// Gives up the buffer, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }

    /// The elements in row-major order.
    pub fn iter(&self) -> slice::Iter<'_, T> {
        self.data.iter()
    }

    /// The elements in row-major order, mutably.
    pub fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.data.iter_mut()
    }

    /// Borrows the whole tensor.
    #[inline]
    pub fn view(&self) -> ViewOf<'_, T, R> {
        // SAFETY: `data` holds exactly `shape`, and stays borrowed.
        unsafe { ViewOf::from_raw(Self::raw(&self.shape, NonNull::from(&self.data[..]))) }
    }

    /// Borrows the whole tensor mutably.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMutOf<'_, T, R> {
        // SAFETY: `data` holds exactly `shape`, stays borrowed, and row-major strides never overlap.
        unsafe { ViewMutOf::from_raw(Self::raw(&self.shape, NonNull::from(&mut self.data[..]))) }
    }

    #[inline]
    fn raw(shape: &R::Shape, data: NonNull<[T]>) -> Raw<T, R> {
        Raw { first: data.cast(), shape: *shape, strides: strides::row_major::<R>(shape.as_ref()) }
    }
}

impl<T: Clone, R: AnyRank> TensorOf<T, R> {
    /// A copy, or an error if it cannot be allocated, where `clone` panics.
    pub fn try_clone(&self) -> Result<Self> {
        let mut data = buffer::reserve(self.shape.as_ref())?;
        data.extend_from_slice(&self.data);
        Ok(Self { shape: self.shape, data })
    }
}

impl<T: Clone, R: AnyRank> Clone for TensorOf<T, R> {
    #[track_caller]
    fn clone(&self) -> Self {
        or_panic(self.try_clone())
    }
}
