//! Reading and writing one element.

use core::ops::{Index, IndexMut};

use super::{TensorOf, ViewMutOf, ViewOf};
use crate::{
    layout::{AnyRank, Dyn, Rank, shape},
    sealed::Seal,
};

/// An index into a tensor of rank `R`: `[usize; N]`, or for [`Dyn`] any array, slice or vector of `usize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index for a tensor of `{R}`",
    label = "expected one `usize` for each axis"
)]
pub trait IndexFor<R>: AsRef<[usize]> {
    #[doc(hidden)]
    const SEAL: Seal;
}

#[diagnostic::do_not_recommend]
impl<const N: usize> IndexFor<Rank<N>> for [usize; N] {
    const SEAL: Seal = Seal;
}

#[diagnostic::do_not_recommend]
impl<I: AsRef<[usize]>> IndexFor<Dyn> for I {
    const SEAL: Seal = Seal;
}

impl<T, R: AnyRank> TensorOf<T, R> {
    #[inline]
    fn position(&self, index: &[usize]) -> Option<usize> {
        let shape = self.shape.as_ref();
        let inside =
            index.len() == shape.len() && index.iter().zip(shape).all(|(i, extent)| i < extent);
        inside.then(|| shape::flatten(shape, index))
    }

    #[inline]
    fn element(&self, index: &[usize]) -> Option<&T> {
        self.data.get(self.position(index)?)
    }

    #[inline]
    fn element_mut(&mut self, index: &[usize]) -> Option<&mut T> {
        let position = self.position(index)?;
        self.data.get_mut(position)
    }
}

impl<'a, T, R: AnyRank> ViewOf<'a, T, R> {
    #[inline]
    pub(crate) fn element(&self, index: &[usize]) -> Option<&'a T> {
        // SAFETY: an element of the view, borrowed for `'a`.
        self.raw.element(index).map(|element| unsafe { element.as_ref() })
    }
}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    #[inline]
    fn element(&self, index: &[usize]) -> Option<&T> {
        // SAFETY: an element of the view, and `self` stays borrowed.
        self.raw.element(index).map(|element| unsafe { element.as_ref() })
    }

    #[inline]
    fn element_mut(&mut self, index: &[usize]) -> Option<&mut T> {
        // SAFETY: an element of the view, and `self` stays borrowed exclusively.
        self.raw.element(index).map(|mut element| unsafe { element.as_mut() })
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: &[usize], shape: &[usize]) -> ! {
    panic!("index {index:?} is out of bounds for shape {shape:?}")
}

macro_rules! index {
    ($Type:ty, $Element:ty $(, $mutable:ident)?) => {
        impl<'a, T, R: AnyRank> $Type {
            /// The element at `index`, or `None` if that is out of bounds.
            #[inline]
            pub fn get(&self, index: impl IndexFor<R>) -> Option<$Element> {
                self.element(index.as_ref())
            }
        }

        // The second bound makes literals `usize` while the rank is unknown. As `i32` they would be
        // refused by a message about `Dyn`.
        impl<'a, T, R: AnyRank, I: IndexFor<R> + AsRef<[usize]>> Index<I> for $Type {
            type Output = T;
            #[inline]
            #[track_caller]
            fn index(&self, index: I) -> &T {
                match self.element(index.as_ref()) {
                    Some(element) => element,
                    None => out_of_bounds(index.as_ref(), self.extents().as_ref()),
                }
            }
        }

        $(impl<'a, T, R: AnyRank> $Type {
            /// The element at `index`, mutably, or `None` if that is out of bounds.
            #[inline]
            pub fn get_mut(&mut self, index: impl IndexFor<R>) -> Option<&mut T> {
                self.element_mut(index.as_ref())
            }
        }

        impl<'a, T, R: AnyRank, I: IndexFor<R>> $mutable<I> for $Type {
            #[inline]
            #[track_caller]
            fn index_mut(&mut self, index: I) -> &mut T {
                let shape = *self.extents();
                match self.element_mut(index.as_ref()) {
                    Some(element) => element,
                    None => out_of_bounds(index.as_ref(), shape.as_ref()),
                }
            }
        })?
    };
}
index!(TensorOf<T, R>, &T, IndexMut);
index!(ViewOf<'a, T, R>, &'a T);
index!(ViewMutOf<'a, T, R>, &T, IndexMut);
