//! Assignment and compound assignment.

use core::{
    ops::{
        Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div,
        DivAssign, Mul, MulAssign, Sub, SubAssign,
    },
    panic::Location,
};

use crate::{
    Element, Result,
    error::or_panic,
    expr::{And, Assign, Divide, Minus, Mismatch, Operand, Or, Plus, Times, Update, Xor},
    layout::AnyRank,
    ops::Closure,
    run,
    tensor::{TensorOf, ViewMutOf},
};

/// Adds the user's line to an error.
#[track_caller]
#[inline(always)]
pub(crate) fn located<T>(result: Result<T>) -> Result<T> {
    let location = Location::caller();
    result.map_err(|error| error.at(location))
}

// These are spelt out, since a macro would double the length of each compile error that names them.
impl<T: Element, R: AnyRank> TensorOf<T, R> {
    /// Evaluates `source` into `self`. `source` is an expression of the same shape, a scalar, or
    /// the result of [`expand`](crate::ops::BroadcastExt::expand). Nothing is allocated, except by the
    /// few nodes that say so, such as a reduction under a broadcast.
    ///
    /// # Panics
    ///
    /// If extents do not agree, before anything is written.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let a = Tensor::from([[1, 2], [3, 4]]);
    /// let mut dst = Tensor::zeros([2, 2]);
    /// dst.assign(a.transpose() * 10 + &a);
    /// dst += 100;
    /// assert_eq!(dst, Tensor::from([[111, 132], [123, 144]]));
    /// ```
    #[track_caller]
    #[inline]
    pub fn assign<O: Operand<T, R>>(&mut self, source: O) {
        const { Mismatch::refuse(O::MISMATCH) };
        or_panic(run::assign(&Assign(&source.into_typed()), self.target()));
    }

    /// [`assign`](Self::assign), with an error in place of the panic.
    #[track_caller]
    #[inline]
    pub fn try_assign<O: Operand<T, R>>(&mut self, source: O) -> Result<()> {
        const { Mismatch::refuse(O::MISMATCH) };
        located(run::assign(&Assign(&source.into_typed()), self.target()))
    }

    /// Replaces each element with `combine(old, new)`: the general form of `+=`.
    ///
    /// # Panics
    ///
    /// If extents do not agree, before anything is written.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut peak = Tensor::from([1, 5]);
    /// peak.assign_with(&Tensor::from([3, 2]), i32::max);
    /// assert_eq!(peak, Tensor::from([3, 5]));
    /// ```
    #[track_caller]
    #[inline]
    pub fn assign_with<O: Operand<T, R>>(&mut self, source: O, combine: impl Fn(T, T) -> T) {
        const { Mismatch::refuse(O::MISMATCH) };
        or_panic(run::assign(&Update(Closure(&combine), &source.into_typed()), self.target()));
    }

    /// [`assign_with`](Self::assign_with), with an error in place of the panic.
    #[track_caller]
    #[inline]
    pub fn try_assign_with<O: Operand<T, R>>(
        &mut self,
        source: O,
        combine: impl Fn(T, T) -> T,
    ) -> Result<()> {
        const { Mismatch::refuse(O::MISMATCH) };
        located(run::assign(&Update(Closure(&combine), &source.into_typed()), self.target()))
    }
}

impl<T: Element, R: AnyRank> ViewMutOf<'_, T, R> {
    /// [`TensorOf::assign`] to the elements of this view.
    ///
    /// # Panics
    ///
    /// If extents do not agree, before anything is written.
    #[track_caller]
    #[inline]
    pub fn assign<O: Operand<T, R>>(&mut self, source: O) {
        const { Mismatch::refuse(O::MISMATCH) };
        or_panic(run::assign(&Assign(&source.into_typed()), self.target()));
    }

    /// [`assign`](Self::assign), with an error in place of the panic.
    #[track_caller]
    #[inline]
    pub fn try_assign<O: Operand<T, R>>(&mut self, source: O) -> Result<()> {
        const { Mismatch::refuse(O::MISMATCH) };
        located(run::assign(&Assign(&source.into_typed()), self.target()))
    }

    /// [`TensorOf::assign_with`] on the elements of this view.
    ///
    /// # Panics
    ///
    /// If extents do not agree, before anything is written.
    #[track_caller]
    #[inline]
    pub fn assign_with<O: Operand<T, R>>(&mut self, source: O, combine: impl Fn(T, T) -> T) {
        const { Mismatch::refuse(O::MISMATCH) };
        or_panic(run::assign(&Update(Closure(&combine), &source.into_typed()), self.target()));
    }

    /// [`assign_with`](Self::assign_with), with an error in place of the panic.
    #[track_caller]
    #[inline]
    pub fn try_assign_with<O: Operand<T, R>>(
        &mut self,
        source: O,
        combine: impl Fn(T, T) -> T,
    ) -> Result<()> {
        const { Mismatch::refuse(O::MISMATCH) };
        located(run::assign(&Update(Closure(&combine), &source.into_typed()), self.target()))
    }
}

macro_rules! compound {
    ($($Compound:ident $method:ident $Trait:ident $Op:ident;)*) => {$(
        compound!(TensorOf<T, R>, $Compound $method $Trait $Op);
        compound!(ViewMutOf<'_, T, R>, $Compound $method $Trait $Op);
    )*};
    ($Destination:ty, $Compound:ident $method:ident $Trait:ident $Op:ident) => {
        impl<T: Element + $Trait<Output = T>, R: AnyRank, O: Operand<T, R>> $Compound<O>
            for $Destination
        {
            #[track_caller]
            #[inline]
            fn $method(&mut self, source: O) {
                const { Mismatch::refuse(O::MISMATCH) };
                or_panic(run::assign(&Update($Op, &source.into_typed()), self.target()));
            }
        }
    };
}
compound! {
    AddAssign add_assign Add Plus;
    SubAssign sub_assign Sub Minus;
    MulAssign mul_assign Mul Times;
    DivAssign div_assign Div Divide;
    BitAndAssign bitand_assign BitAnd And;
    BitOrAssign bitor_assign BitOr Or;
    BitXorAssign bitxor_assign BitXor Xor;
}
