//! Absolute values.

use num_traits::Float;

use super::{
    define::{function, unary_method},
    floating::{Floating, batches},
};
use crate::{Element, expr::Expr, sealed::Seal, simd::math::Form};

/// Gives expressions [`abs`](Self::abs).
pub trait AbsExt: Expr {
    unary_method! {
        /// The absolute value of each element. The least integer of its type wraps to itself.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-3i8, 2, -128]);
        /// assert_eq!(t.abs().to_tensor(), Tensor::from([3, 2, -128]));
        /// ```
        abs: Abs if Signed
    }
}

impl<E: Expr> AbsExt for E {}

function! {
    Abs "abs"
    device Form::Text(
        "if constexpr (Is<T>::integer) return a < 0 ? (T)(0 - wide(a)) : a;
        else return from_bits<T>(to_bits(a) & ~sign_bit<T>());"
    ),
    [T: Signed] (x: T) -> T { x.without_sign() }

    batches!(Float::abs);
}

/// The signed integers and the [`Floating`] types. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` have no sign to remove",
    note = "the absolute value of a complex number is `.norm()`"
)]
pub trait Signed: Element {
    #[doc(hidden)]
    const SEAL: Seal;
    #[doc(hidden)]
    fn without_sign(self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Floating> Signed for T {
    const SEAL: Seal = Seal;
    #[inline(always)]
    fn without_sign(self) -> T {
        T::from_key(self.to_key().abs())
    }
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        impl Signed for $T {
            const SEAL: Seal = Seal;
            #[inline(always)]
            fn without_sign(self) -> Self {
                self.wrapping_abs()
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128, isize);
