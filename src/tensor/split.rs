//! Cutting a view along an axis: in two, or into all its slices.

use core::{fmt, iter::FusedIterator, ops::Range};

use super::{TensorOf, ViewMutOf, ViewOf, raw::Raw};
use crate::{
    Result,
    error::{error, or_panic},
    layout::{AnyRank, HasAxis, Integer, PerAxis, Shrink, shape},
};

impl<T, R: AnyRank> Raw<T, R> {
    /// The elements whose index on `axis` is in `range`.
    fn part(mut self, axis: usize, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.shape.as_ref()[axis]);
        self.shape.as_mut()[axis] = range.len();
        if self.len() > 0 {
            // SAFETY: invariant 2, for the index that is `range.start` on `axis` and 0 elsewhere.
            self.first =
                unsafe { self.first.offset(range.start as isize * self.strides.as_ref()[axis]) };
        }
        self
    }

    fn halves(self, given: isize, index: i128) -> Result<[Self; 2]> {
        let shape = self.shape.as_ref();
        let axis = shape::resolve("split_at", given, shape.len())?;
        let middle = shape::from_end(index, shape[axis]).ok_or_else(|| {
            error!(
                Shape,
                "split_at: bound {index} is out of range for axis {given} of shape {shape:?}"
            )
        })?;
        Ok([self.part(axis, 0..middle), self.part(axis, middle..shape[axis])])
    }
}

impl<T, R: Shrink> Raw<T, R> {
    /// The elements at `index` on `axis`, without that axis.
    fn lowered(self, axis: usize, index: usize) -> Raw<T, R::Lower> {
        let Self { first, shape, strides } = self.part(axis, index..index + 1);
        let stride = |kept: usize| strides.as_ref()[kept + usize::from(kept >= axis)];
        Raw {
            first,
            shape: R::remove(shape, axis),
            strides: PerAxis::build(shape.as_ref().len() - 1, stride),
        }
    }
}

macro_rules! cuts {
    ($View:ident, $Iter:ident, $axis_iter:ident, $try_axis_iter:ident, $(#[$example:meta])*) => {
        impl<'a, T, R: AnyRank> $View<'a, T, R> {
            /// The parts before `index` on axis `A`, and from it on. A negative index counts from
            /// the end.
            ///
            /// # Panics
            ///
            /// Where [`try_split_at`](Self::try_split_at) gives an error.
            ///
            $(#[$example])*
            #[track_caller]
            pub fn split_at<const A: isize>(self, index: impl Integer) -> (Self, Self)
            where
                R: HasAxis<A>,
            {
                or_panic(self.try_split_at(A, index))
            }

            /// [`split_at`](Self::split_at) for an axis known at run time. It is an error if the
            /// axis is out of range, or the index beyond either of its ends.
            pub fn try_split_at(self, axis: isize, index: impl Integer) -> Result<(Self, Self)> {
                let [first, second] = self.raw.halves(axis, index.widen())?;
                // SAFETY: they share no index of `self`, which gives them its borrow.
                Ok(unsafe { (Self::from_raw(first), Self::from_raw(second)) })
            }
        }

        impl<'a, T, R: Shrink> $View<'a, T, R> {
            /// A view for each index of axis `A`, without that axis.
            ///
            /// # Panics
            ///
            /// If the rank is known only at run time, and has no such axis.
            #[track_caller]
            pub fn $axis_iter<const A: isize>(self) -> $Iter<'a, T, R>
            where
                R: HasAxis<A>,
            {
                or_panic(self.$try_axis_iter(A))
            }

            #[doc = concat!("[`", stringify!($axis_iter), "`](Self::", stringify!($axis_iter), ") for an axis known at run time.")]
            pub fn $try_axis_iter(self, axis: isize) -> Result<$Iter<'a, T, R>> {
                let axis = shape::resolve(stringify!($axis_iter), axis, self.rank())?;
                Ok($Iter { left: 0..self.extents().as_ref()[axis], axis, whole: self })
            }
        }

        #[doc = concat!("The views that [`", stringify!($View), "::", stringify!($axis_iter), "`] gives.")]
        #[must_use = "an iterator does nothing until it is consumed"]
        pub struct $Iter<'a, T, R: AnyRank> {
            /// Only its slices at `left` are still ours.
            whole: $View<'a, T, R>,
            axis: usize,
            left: Range<usize>,
        }

        impl<'a, T, R: Shrink> $Iter<'a, T, R> {
            /// The slice at the index that `take` removes from those that are left.
            #[inline]
            fn give(&mut self, take: impl FnOnce(&mut Range<usize>) -> Option<usize>) -> Option<$View<'a, T, R::Lower>> {
                let raw = self.whole.raw.lowered(self.axis, take(&mut self.left)?);
                // SAFETY: `whole` lent its elements for `'a`, and each index is given out once.
                Some(unsafe { $View::from_raw(raw) })
            }
        }

        impl<'a, T, R: Shrink> Iterator for $Iter<'a, T, R> {
            type Item = $View<'a, T, R::Lower>;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                self.give(Range::next)
            }

            #[inline]
            fn nth(&mut self, n: usize) -> Option<Self::Item> {
                self.give(|left| left.nth(n))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.left.size_hint()
            }
        }

        impl<T, R: Shrink> DoubleEndedIterator for $Iter<'_, T, R> {
            #[inline]
            fn next_back(&mut self) -> Option<Self::Item> {
                self.give(Range::next_back)
            }
        }

        impl<T, R: Shrink> ExactSizeIterator for $Iter<'_, T, R> {}
        impl<T, R: Shrink> FusedIterator for $Iter<'_, T, R> {}

        impl<T, R: AnyRank> fmt::Debug for $Iter<'_, T, R> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($Iter)).field("axis", &self.axis).field("left", &self.left).finish_non_exhaustive()
            }
        }
    };
}
cuts!(ViewOf, AxisIter, axis_iter, try_axis_iter,);
cuts!(
    ViewMutOf, AxisIterMut, axis_iter_mut, try_axis_iter_mut,
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut t = Tensor::from([[0, 0], [1, 2], [3, 4]]);
    /// let (mut first, rest) = t.view_mut().split_at::<0>(1);
    /// first.assign(rest.sum_axis::<0>().keep_axes());
    /// assert_eq!(t, Tensor::from([[4, 6], [1, 2], [3, 4]]));
    /// ```
);

impl<T, R: AnyRank> Clone for AxisIter<'_, T, R> {
    fn clone(&self) -> Self {
        Self { left: self.left.clone(), ..*self }
    }
}

impl<T, R: Shrink> TensorOf<T, R> {
    /// A view for each index of axis `A`, without that axis.
    ///
    /// # Panics
    ///
    /// If the rank is known only at run time, and has no such axis.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut t = Tensor::from([[1, 2], [3, 4]]);
    /// assert_eq!(t.axis_iter::<1>().map(|column| column.sum()).collect::<Vec<_>>(), [4, 6]);
    /// for (mut row, factor) in t.axis_iter_mut::<0>().zip([10, 100]) {
    ///     row *= factor;
    /// }
    /// assert_eq!(t, Tensor::from([[10, 20], [300, 400]]));
    /// ```
    #[track_caller]
    pub fn axis_iter<const A: isize>(&self) -> AxisIter<'_, T, R>
    where
        R: HasAxis<A>,
    {
        self.view().axis_iter::<A>()
    }

    /// [`axis_iter`](Self::axis_iter) for an axis known at run time.
    pub fn try_axis_iter(&self, axis: isize) -> Result<AxisIter<'_, T, R>> {
        self.view().try_axis_iter(axis)
    }

    /// [`axis_iter`](Self::axis_iter) with views to write through.
    ///
    /// # Panics
    ///
    /// If the rank is known only at run time, and has no such axis.
    #[track_caller]
    pub fn axis_iter_mut<const A: isize>(&mut self) -> AxisIterMut<'_, T, R>
    where
        R: HasAxis<A>,
    {
        self.view_mut().axis_iter_mut::<A>()
    }

    /// [`axis_iter_mut`](Self::axis_iter_mut) for an axis known at run time.
    pub fn try_axis_iter_mut(&mut self, axis: isize) -> Result<AxisIterMut<'_, T, R>> {
        self.view_mut().try_axis_iter_mut(axis)
    }
}
