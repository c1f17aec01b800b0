//! Conversions that copy no elements: between ranks and shapes, to views, and from nested arrays.

use alloc::vec::Vec;

use super::{DynTensor, DynView, DynViewMut, Tensor, TensorOf, View, ViewMut, ViewMutOf, ViewOf};
use crate::{
    Element, Error, Result,
    error::or_panic,
    layout::{AnyRank, Dyn, IntoShape, Rank, shape},
};

impl<T, R: AnyRank> TensorOf<T, R> {
    /// The same buffer in `shape`, which must hold as many elements. An array gives a static rank,
    /// and a borrowed slice a run-time rank.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2, 3, 4, 5]).into_shape([2, 3])?;
    /// assert_eq!(t, Tensor::from([[0, 1, 2], [3, 4, 5]]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    pub fn into_shape<S: IntoShape>(self, shape: S) -> Result<TensorOf<T, S::Rank>> {
        let shape = shape.into_shape()?;
        shape::check_reshape(self.shape.as_ref(), shape.as_ref())?;
        Ok(TensorOf { shape, data: self.data })
    }

    fn with_rank<S: AnyRank>(self) -> Result<TensorOf<T, S>> {
        TensorOf::from_parts(self.shape.as_ref(), self.data)
    }
}

impl<'a, T, R: AnyRank> ViewOf<'a, T, R> {
    pub(crate) fn with_rank<S: AnyRank>(self) -> Result<ViewOf<'a, T, S>> {
        // SAFETY: the same elements under the same borrow.
        Ok(unsafe { ViewOf::from_raw(self.raw.with_rank()?) })
    }
}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    fn with_rank<S: AnyRank>(self) -> Result<ViewMutOf<'a, T, S>> {
        // SAFETY: the same elements under the same borrow, which `self` gives up.
        Ok(unsafe { ViewMutOf::from_raw(self.raw.with_rank()?) })
    }
}

macro_rules! between_ranks {
    ($Static:ty, $Dynamic:ty) => {
        impl<'a, T, const N: usize> $Static {
            /// Moves the rank from the type to run time, without a copy.
            pub fn into_dyn(self) -> $Dynamic {
                or_panic(self.with_rank::<Dyn>())
            }
        }

        impl<'a, T> $Dynamic {
            /// Moves the rank into the type, without a copy. It is an error if the rank is not `N`.
            pub fn into_rank<const N: usize>(self) -> Result<$Static> {
                self.with_rank::<Rank<N>>()
            }
        }

        impl<'a, T, const N: usize> From<$Static> for $Dynamic {
            fn from(value: $Static) -> Self {
                value.into_dyn()
            }
        }

        impl<'a, T, const N: usize> TryFrom<$Dynamic> for $Static {
            type Error = Error;
            fn try_from(value: $Dynamic) -> Result<Self> {
                value.into_rank()
            }
        }
    };
}
between_ranks!(Tensor<T, N>, DynTensor<T>);
between_ranks!(View<'a, T, N>, DynView<'a, T>);
between_ranks!(ViewMut<'a, T, N>, DynViewMut<'a, T>);

macro_rules! borrow {
    ($($From:ty => $To:ty, $method:ident;)*) => {$(
        impl<'a, T, R: AnyRank> From<$From> for $To {
            #[inline]
            fn from(value: $From) -> Self {
                value.$method()
            }
        }
    )*};
}
borrow! {
    &'a TensorOf<T, R> => ViewOf<'a, T, R>, view;
    &'a ViewMutOf<'_, T, R> => ViewOf<'a, T, R>, view;
    &'a mut TensorOf<T, R> => ViewMutOf<'a, T, R>, view_mut;
    &'a mut ViewMutOf<'_, T, R> => ViewMutOf<'a, T, R>, view_mut;
}

macro_rules! from_nested {
    ($rank:literal, $Array:ty, [$($extent:ident),*] $(, $flatten:ident)*) => {
        impl<T: Element, $(const $extent: usize),*> From<$Array> for Tensor<T, $rank> {
            fn from(array: $Array) -> Self {
                or_panic(Self::from_vec([$($extent),*], Vec::from(array)$(.$flatten())*))
            }
        }
    };
}
from_nested!(1, [T; A], [A]);
from_nested!(2, [[T; B]; A], [A, B], into_flattened);
from_nested!(3, [[[T; C]; B]; A], [A, B, C], into_flattened, into_flattened);
from_nested!(
    4,
    [[[[T; D]; C]; B]; A],
    [A, B, C, D],
    into_flattened,
    into_flattened,
    into_flattened
);
