//! Comparing elements. `==` and `<` must give one `bool`, so these are methods.

use super::define::{binary_method, function};
use crate::{
    Element,
    expr::Expr,
    loops::{Batching, batch_of, widened},
    simd::{Batch, Halves, math::Form},
};

macro_rules! comparisons {
    ($($method:ident $name:literal $Name:ident $Bound:ident $symbol:tt $result:literal;)*) => {
        /// Gives expressions the comparisons, which make masks: expressions of `bool`.
        ///
        /// The other side is an expression or a scalar. NaN is unequal to everything, and neither
        /// less nor greater. Masks combine with `&`, `|`, `^` and `!`, and choose elements with
        /// [`select`](super::SelectExt::select).
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([1, 2, 3, 4]);
        /// let inside = t.greater(1) & !t.equal(4);
        /// assert_eq!(inside.to_tensor(), Tensor::from([false, true, true, false]));
        /// ```
        pub trait CompareExt: Expr {$(
            binary_method! {
                #[doc = concat!("`self ", stringify!($symbol), " other`, for each element.")]
                ///
                /// ```
                /// use axisfuse::prelude::*;
                ///
                /// let t = Tensor::from([1, 2, 3]);
                #[doc = concat!("assert_eq!(t.", $name, "(2).to_tensor(), Tensor::from(", $result, "));")]
                /// ```
                $method: $Name if $Bound
            }
        )*}

        $(function! {
            $Name $name device Form::Text(concat!("return widen(a) ", stringify!($symbol), " widen(b);")),
            [T: Element + $Bound] (a: T, b: T) -> bool { a $symbol b }

            const BATCHING: Batching = Batching::Allowed.on::<T>();

            #[inline(always)]
            fn batch(&self, halves: Halves, a: Batch<T>, b: Batch<T>) -> Option<Batch<bool>> {
                let (a, b) = (widened(halves, a)?, widened(halves, b)?);
                Some(batch_of(#[inline(always)] |k| a[k] $symbol b[k]))
            }
        })*
    };
}

comparisons! {
    equal "equal" Equal PartialEq == "[false, true, false]";
    not_equal "not_equal" NotEqual PartialEq != "[true, false, true]";
    less "less" Less PartialOrd < "[true, false, false]";
    less_equal "less_equal" LessEqual PartialOrd <= "[true, true, false]";
    greater "greater" Greater PartialOrd > "[false, false, true]";
    greater_equal "greater_equal" GreaterEqual PartialOrd >= "[false, true, true]";
}

impl<E: Expr> CompareExt for E {}
