//! Iteration in logical order, whatever the strides.

use core::{fmt, iter::FusedIterator, marker::PhantomData, mem::replace, ptr::NonNull, slice};

use super::{TensorOf, ViewMutOf, ViewOf, raw::Raw};
use crate::layout::{AnyRank, PerAxis};

/// Yields each element's address once.
struct Cursor<T, R: AnyRank> {
    raw: Raw<T, R>,
    index: R::Shape,
    offset: isize,
    left: usize,
}

impl<T, R: AnyRank> Cursor<T, R> {
    /// Its last axis takes in those that it goes on along, so that rows are long.
    fn new(mut raw: Raw<T, R>) -> Self {
        let (left, rank) = (raw.len(), raw.shape.as_ref().len());
        let mut axes = raw.shape.as_mut().iter_mut().zip(raw.strides.as_mut()).rev();
        if let Some((len, step)) = axes.next().filter(|_| left > 0) {
            for (extent, &mut stride) in axes.filter(|it| *it.0 > 1) {
                *step = if *len == 1 { stride } else { *step };
                if step.checked_mul(*len as isize) != Some(stride) {
                    break;
                }
                *len *= replace(extent, 1);
            }
        }
        Self { index: R::Shape::build(rank, |_| 0), offset: 0, left, raw }
    }

    #[inline]
    fn next(&mut self) -> Option<NonNull<T>> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: `offset` is that of `index`, which is within the shape while elements are left.
        let element = unsafe { self.raw.first.offset(self.offset) };
        let axes = self.raw.shape.as_ref().iter().zip(self.raw.strides.as_ref());
        for (i, (&extent, &stride)) in self.index.as_mut().iter_mut().zip(axes).rev() {
            if *i + 1 < extent {
                *i += 1;
                self.offset += stride;
                break;
            }
            self.offset -= *i as isize * stride;
            *i = 0;
        }
        Some(element)
    }

    /// The elements that are left in this row, and the stride between them.
    #[inline]
    fn row(&self) -> (usize, isize) {
        let last = self.index.as_ref().len().checked_sub(1).filter(|_| self.left > 0);
        last.map_or((self.left, 0), |axis| {
            (
                self.raw.shape.as_ref()[axis] - self.index.as_ref()[axis],
                self.raw.strides.as_ref()[axis],
            )
        })
    }

    /// Yields up to `most` elements of a row together: the first, their number, and the stride.
    #[inline]
    fn run(&mut self, most: usize) -> Option<(NonNull<T>, usize, isize)> {
        let (len, stride) = self.row();
        let skipped = len.min(most).checked_sub(1)?;
        // SAFETY: as in `next`.
        let first = unsafe { self.raw.first.offset(self.offset) };
        self.index.as_mut().last_mut().into_iter().for_each(|i| *i += skipped);
        (self.offset, self.left) = (self.offset + skipped as isize * stride, self.left - skipped);
        self.next().map(|_| (first, skipped + 1, stride))
    }

    #[inline]
    fn fold<B>(mut self, mut total: B, mut add: impl FnMut(B, NonNull<T>) -> B) -> B {
        while let Some((first, len, stride)) = self.run(usize::MAX) {
            // SAFETY: an element of that run.
            let mut at = |total, offset| add(total, unsafe { first.offset(offset) });
            total = match stride {
                1 => (0..len as isize).fold(total, at),
                _ => (0..len as isize).fold(total, |total, k| at(total, k * stride)),
            };
        }
        total
    }
}

macro_rules! iterator {
    ($(#[$doc:meta])* $Iter:ident, $Item:ty, $borrow:ident, $Send:ident) => {
        $(#[$doc])*
        #[must_use = "an iterator does nothing until it is consumed"]
        pub struct $Iter<'a, T, R: AnyRank>(Cursor<T, R>, PhantomData<$Item>);

        // SAFETY: the iterator is a borrow of the kind that it yields.
        unsafe impl<T: $Send, R: AnyRank> Send for $Iter<'_, T, R> {}
        // SAFETY: as above.
        unsafe impl<T: Sync, R: AnyRank> Sync for $Iter<'_, T, R> {}

        impl<'a, T, R: AnyRank> Iterator for $Iter<'a, T, R> {
            type Item = $Item;

            #[inline]
            #[allow(unused_mut)]
            fn next(&mut self) -> Option<$Item> {
                // SAFETY: the view lent its elements for `'a`, each is yielded once, and those of a
                // mutable view are distinct.
                self.0.next().map(|mut element| unsafe { element.$borrow() })
            }

            #[inline]
            #[allow(unused_mut)]
            fn fold<B, F: FnMut(B, $Item) -> B>(self, first: B, mut add: F) -> B {
                // SAFETY: as in `next`.
                self.0.fold(first, |total, mut element| add(total, unsafe { element.$borrow() }))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.0.left, Some(self.0.left))
            }
        }

        impl<T, R: AnyRank> ExactSizeIterator for $Iter<'_, T, R> {}
        impl<T, R: AnyRank> FusedIterator for $Iter<'_, T, R> {}

        impl<T, R: AnyRank> fmt::Debug for $Iter<'_, T, R> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($Iter)).field("len", &self.0.left).finish_non_exhaustive()
            }
        }
    };
}
iterator!(
    /// The elements of a view, in logical row-major order.
    Iter, &'a T, as_ref, Sync
);
iterator!(
    /// The elements of a mutable view, in logical row-major order.
    IterMut, &'a mut T, as_mut, Send
);

impl<T, R: AnyRank> Clone for Iter<'_, T, R> {
    fn clone(&self) -> Self {
        Self(Cursor { ..self.0 }, PhantomData)
    }
}

impl<T: PartialEq, R: AnyRank> Iter<'_, T, R> {
    /// `eq` for one of the same length, a run at a time.
    fn equals(mut self, mut other: Iter<'_, T, R>) -> bool {
        while let Some((left, len, step)) = self.0.run(other.0.row().0) {
            let Some((right, _, stride)) = other.0.run(len) else {
                unreachable!("its row has as many")
            };
            // SAFETY: both runs have so many elements, which the views have lent.
            let are_equal = unsafe {
                match (step, stride) {
                    (1, 1) => {
                        slice::from_raw_parts(left.as_ptr(), len)
                            == slice::from_raw_parts(right.as_ptr(), len)
                    }
                    _ => (0..len as isize).all(|k| {
                        left.offset(k * step).as_ref() == right.offset(k * stride).as_ref()
                    }),
                }
            };
            if !are_equal {
                return false;
            }
        }
        true
    }
}

impl<'a, T, R: AnyRank> ViewOf<'a, T, R> {
    /// The elements in logical row-major order.
    pub fn iter(&self) -> Iter<'a, T, R> {
        Iter(Cursor::new(self.raw), PhantomData)
    }
}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    /// The elements in logical row-major order.
    pub fn iter(&self) -> Iter<'_, T, R> {
        self.view().iter()
    }

    /// The elements in logical row-major order, mutably.
    pub fn iter_mut(&mut self) -> IterMut<'_, T, R> {
        self.view_mut().into_iter()
    }
}

macro_rules! into_iterator {
    ($($Type:ty => $Iter:ty, |$this:ident| $iter:expr;)*) => {$(
        impl<'a, T, R: AnyRank> IntoIterator for $Type {
            type Item = <$Iter as Iterator>::Item;
            type IntoIter = $Iter;
            fn into_iter(self) -> $Iter {
                let $this = self;
                $iter
            }
        }
    )*};
}
into_iterator! {
    TensorOf<T, R> => alloc::vec::IntoIter<T>, |tensor| tensor.into_vec().into_iter();
    &'a TensorOf<T, R> => slice::Iter<'a, T>, |tensor| tensor.iter();
    &'a mut TensorOf<T, R> => slice::IterMut<'a, T>, |tensor| tensor.iter_mut();
    ViewOf<'a, T, R> => Iter<'a, T, R>, |view| view.iter();
    &ViewOf<'a, T, R> => Iter<'a, T, R>, |view| view.iter();
    ViewMutOf<'a, T, R> => IterMut<'a, T, R>, |view| IterMut(Cursor::new(view.raw), PhantomData);
    &'a ViewMutOf<'_, T, R> => Iter<'a, T, R>, |view| view.iter();
    &'a mut ViewMutOf<'_, T, R> => IterMut<'a, T, R>, |view| view.iter_mut();
}

macro_rules! equality {
    ($($Left:ty $(as $left:ident)?, $Right:ty $(as $right:ident)?;)*) => {$(
        impl<T: PartialEq, R: AnyRank> PartialEq<$Right> for $Left {
            fn eq(&self, other: &$Right) -> bool {
                self.extents() == other.extents() && self$(.$left())?.iter().equals(other$(.$right())?.iter())
            }
        }
    )*};
}
equality! {
    TensorOf<T, R> as view, ViewOf<'_, T, R>;
    TensorOf<T, R> as view, ViewMutOf<'_, T, R>;
    ViewOf<'_, T, R>, TensorOf<T, R> as view;
    ViewOf<'_, T, R>, ViewOf<'_, T, R>;
    ViewOf<'_, T, R>, ViewMutOf<'_, T, R>;
    ViewMutOf<'_, T, R>, TensorOf<T, R> as view;
    ViewMutOf<'_, T, R>, ViewOf<'_, T, R>;
    ViewMutOf<'_, T, R>, ViewMutOf<'_, T, R>;
}

impl<T: Eq, R: AnyRank> Eq for ViewOf<'_, T, R> {}
impl<T: Eq, R: AnyRank> Eq for ViewMutOf<'_, T, R> {}
