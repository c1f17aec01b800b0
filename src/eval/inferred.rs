//! What the result of the function `swapaxis` can give, without a name for its element type or rank.

use super::materialise::ToTensor;
use crate::{
    Element, Result,
    error::or_panic,
    expr::{Expr, Hidden, Inferred, Operand, check_operand},
    layout::{AnyRank, Dyn, DynAxes, shape},
    ops::{
        ReduceExt,
        reduction::{Max, Mean, Min, Prod, Reducer, Sum},
    },
    tensor::TensorOf,
};

impl<D> Inferred<D> {
    /// Evaluates the expression into a new tensor, whose type the context must give.
    ///
    /// # Panics
    ///
    /// If extents do not agree, or the tensor cannot be allocated.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t: Tensor<i32, 2> = swapaxis::<1, 0>(&Tensor::from([[1, 2]])).to_tensor();
    /// assert_eq!(t.shape(), [2, 1]);
    /// ```
    #[track_caller]
    pub fn to_tensor<T, R: AnyRank>(self) -> TensorOf<T, R>
    where
        Self: Operand<T, R>,
    {
        check_operand!(Self, T, R);
        self.into_typed().to_tensor()
    }

    /// [`to_tensor`](Self::to_tensor), with an error in place of the panic.
    #[track_caller]
    pub fn try_to_tensor<T, R: AnyRank>(self) -> Result<TensorOf<T, R>>
    where
        Self: Operand<T, R>,
    {
        check_operand!(Self, T, R);
        self.into_typed().try_to_tensor()
    }
}

macro_rules! reductions {
    ($($method:ident $Op:ident $result:literal),*) => {$(
        #[doc = concat!("[`ReduceExt::", stringify!($method), "`]. As with [`Iterator::sum`], the context or a turbofish must give the element type.")]
        ///
        /// # Panics
        ///
        /// Where that does.
        ///
        /// ```
        /// # use axisfuse::prelude::*;
        /// let t = Tensor::from([[1.0f32, 2.0], [3.0, 6.0]]);
        #[doc = concat!("assert_eq!(swapaxis::<1, 0>(&t).", stringify!($method), "::<f32>(), ", $result, ");")]
        /// ```
        #[track_caller]
        pub fn $method<T: Element>(self) -> T
        where
            $Op: Reducer<T, Output = T>,
        {
            check_operand!(Self, T, E::Rank);
            Operand::<T, E::Rank>::into_typed(self).$method()
        }
    )*};
}

impl<E: Expr> Inferred<Hidden<E>> {
    /// The shape. It reads as a slice, and compares with an array.
    ///
    /// # Panics
    ///
    /// If extents somewhere in the expression do not agree.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(swapaxis::<2, 0>(&Tensor::<f32, 3>::zeros([2, 3, 4])).shape(), [4, 3, 2]);
    /// ```
    #[track_caller]
    pub fn shape(&self) -> DynAxes<usize> {
        or_panic(self.try_shape())
    }

    /// [`shape`](Self::shape), with an error in place of the panic.
    pub fn try_shape(&self) -> Result<DynAxes<usize>> {
        shape::from_slice::<Dyn>(self.0.0.try_shape()?.as_ref())
    }

    reductions!(sum Sum "12.0", prod Prod "36.0", mean Mean "3.0", min Min "1.0", max Max "6.0");
}
