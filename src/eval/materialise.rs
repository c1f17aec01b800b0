//! Evaluation into memory that holds nothing yet. Each byte is written once.

use core::mem::MaybeUninit;

use super::assign::located;
use crate::{
    Element, Result,
    error::or_panic,
    expr::{Assign, Expr, Operand, check_operand},
    layout::AnyRank,
    run,
    tensor::{TensorOf, ViewMutOf},
};

#[inline(always)]
fn materialise<E: Expr>(expr: &E) -> Result<TensorOf<E::Elem, E::Rank>> {
    run::create(&Assign(expr))
}

/// Gives every expression [`to_tensor`](Self::to_tensor).
pub trait ToTensor: Expr {
    /// Evaluates the expression into a new tensor.
    ///
    /// # Panics
    ///
    /// If extents do not agree, or the tensor cannot be allocated.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([1, 2]);
    /// assert_eq!((&t * 3).to_tensor(), Tensor::from([3, 6]));
    /// ```
    #[track_caller]
    fn to_tensor(self) -> TensorOf<Self::Elem, Self::Rank> {
        or_panic(materialise(&self))
    }

    /// [`to_tensor`](Self::to_tensor), with an error in place of the panic.
    #[track_caller]
    fn try_to_tensor(self) -> Result<TensorOf<Self::Elem, Self::Rank>> {
        located(materialise(&self))
    }

    /// [`to_tensor`](Self::to_tensor) on rayon's current pool, with the same result.
    ///
    /// # Panics
    ///
    /// If extents do not agree, or the tensor cannot be allocated.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from_fn([600, 500], |[i, j]| i * 500 + j);
    /// assert_eq!(t.transpose().par_to_tensor()[[3, 2]], 1003);
    /// ```
    #[cfg(feature = "rayon")]
    #[track_caller]
    fn par_to_tensor(self) -> TensorOf<Self::Elem, Self::Rank>
    where
        Self: Sync,
        Self::Elem: Send,
    {
        or_panic(run::create_in_parallel(&Assign(&self)))
    }

    /// [`par_to_tensor`](Self::par_to_tensor), with an error in place of the panic.
    #[cfg(feature = "rayon")]
    #[track_caller]
    fn try_par_to_tensor(self) -> Result<TensorOf<Self::Elem, Self::Rank>>
    where
        Self: Sync,
        Self::Elem: Send,
    {
        located(run::create_in_parallel(&Assign(&self)))
    }
}

impl<E: Expr> ToTensor for E {}

impl<'a, T: Element, R: AnyRank> ViewMutOf<'a, MaybeUninit<T>, R> {
    /// Evaluates `source` into uninitialised memory, and returns a view of the new elements.
    ///
    /// # Panics
    ///
    /// If extents do not agree, before anything is written.
    ///
    /// ```
    /// use std::mem::MaybeUninit;
    /// use axisfuse::prelude::*;
    ///
    /// let src = Tensor::from([[1, 2], [3, 4]]);
    /// let mut memory = [MaybeUninit::uninit(); 4];
    /// let written = ViewMut::from_slice([2, 2], &mut memory)?.init(src.transpose());
    /// assert_eq!(written.as_slice(), Some(&[1, 3, 2, 4][..]));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[track_caller]
    pub fn init<O: Operand<T, R>>(self, source: O) -> ViewMutOf<'a, T, R> {
        check_operand!(O, T, R);
        or_panic(run::initialise(&Assign(&source.into_typed()), self))
    }

    /// [`init`](Self::init), with an error in place of the panic.
    #[track_caller]
    pub fn try_init<O: Operand<T, R>>(self, source: O) -> Result<ViewMutOf<'a, T, R>> {
        check_operand!(O, T, R);
        located(run::initialise(&Assign(&source.into_typed()), self))
    }
}
