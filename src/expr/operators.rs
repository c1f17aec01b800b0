//! The arithmetic and logical operators on expressions.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use super::{BinaryOp, UnaryOp};
use crate::{
    Element,
    loops::{Batching, GoesOn, batch_of, narrowed, widened},
    simd::{Batch, Halves, math::Form},
};

/// Declares a function that equals all others of its type: its label, and any further constants.
macro_rules! operation {
    ($([$($generics:tt)*])? $Op:ident$(<$T:ident>)?, $label:expr $(, $NAME:ident: $Type:ty = $value:expr)*) => {
        impl$(<$($generics)*>)? $crate::sealed::Sealed for $Op$(<$T>)? {}

        impl$(<$($generics)*>)? $crate::loops::Operation for $Op$(<$T>)? {
            const LABEL: &'static str = $label;
            $(const $NAME: $Type = $value;)*

            #[inline(always)]
            fn identity(&self) -> Option<(core::any::TypeId, usize)> {
                Some((core::any::TypeId::of::<Self>(), 0))
            }
        }
    };
}
pub(crate) use operation;

macro_rules! binary {
    ($($(#[$doc:meta])* $Op:ident, $Trait:ident, $function:ident $(or $draft:ident)? $(, floats $operator:tt)?, $symbol:literal, $device:expr $(, $NAME:ident: $Type:ty = $value:expr)*;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        #[non_exhaustive]
        pub struct $Op;

        operation!($Op, $symbol, DEVICE: Form = Form::Text($device) $(, $NAME: $Type = $value)*);

        impl<T: Element + $Trait<Output = T>> BinaryOp<T, T> for $Op {
            type Output = T;
            const NAME: &'static str = concat!("`", $symbol, "`");
            #[inline(always)]
            fn apply(&self, left: T, right: T) -> T {
                T::$function(left, right)
            }
            $(
                const DRAFTS: bool = matches!(T::TAG.as_bytes(), [.., b'>']);
                #[inline(always)]
                fn draft(&self, left: T, right: T) -> (T, bool) {
                    T::$draft(left, right)
                }
            )?
            $(
                const BATCHING: Batching = Batching::Faster.on::<T>();
                #[inline(always)]
                fn batch(&self, halves: Halves, left: Batch<T>, right: Batch<T>) -> Option<Batch<T>> {
                    let (left, right) = (widened(halves, left)?, widened(halves, right)?);
                    narrowed(halves, batch_of(#[inline(always)] |k| left[k] $operator right[k]))
                }
            )?
        }
    )*};
}

binary! {
    /// `a + b`. Integers wrap.
    Plus, Add, element_add, floats +, "+", "return wide(a) + wide(b);";
    /// `a - b`. Integers wrap.
    Minus, Sub, element_sub, floats -, "-", "return wide(a) - wide(b);";
    /// `a * b`. Integers wrap.
    Times, Mul, element_mul or draft_mul, floats *, "*", "return wide(a) * wide(b);";
    /// `a / b`. Integers round towards zero, wrap, and panic on division by zero.
    Divide, Div, element_div or draft_div, floats /, "/",
        "if constexpr (Is<T>::integer) {
            by_zero |= b == 0;
            return b == 0 ? (T)0 : Is<T>::signed_integer && b == (T)-1 ? (T)(0 - wide(a)) : (T)(a / b);
        } else return wide(a) / wide(b);",
        COST: u8 = 6, DIVIDES: bool = true;
    /// `a & b`, on `bool` or bit by bit.
    And, BitAnd, bitand, "&", "return wide(a) & wide(b);";
    /// `a | b`, on `bool` or bit by bit.
    Or, BitOr, bitor, "|", "return wide(a) | wide(b);";
    /// `a ^ b`, on `bool` or bit by bit.
    Xor, BitXor, bitxor, "^", "return wide(a) ^ wide(b);";
}

/// `-a`. Integers wrap.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Negate;

operation!(Negate, "neg", DEVICE: Form = Form::Text(
    "if constexpr (Is<T>::integer) return 0 - wide(a);
    else if constexpr (Is<T>::complex) return T{-a.re, -a.im};
    else return from_bits<T>(to_bits(a) ^ sign_bit<T>());"
));

impl<T: Element + Neg<Output = T>> UnaryOp<T> for Negate {
    type Output = T;
    type Ending = GoesOn;
    const BATCHING: Batching = Batching::Allowed.on::<T>();
    #[inline(always)]
    fn apply(&self, value: T) -> T {
        T::element_neg(value)
    }
}

/// `!a`, on `bool` or bit by bit.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Invert;

operation!(Invert, "!", DEVICE: Form = Form::Text("if constexpr (Is<T>::boolean) return !a; else return ~a;"));

impl<T: Element + Not<Output = T>> UnaryOp<T> for Invert {
    type Output = T;
    type Ending = GoesOn;
    #[inline(always)]
    fn apply(&self, value: T) -> T {
        !value
    }
}

/// Calls `$then!(.. Op, Trait, method)` for each binary arithmetic operator.
macro_rules! for_each_operator {
    ($($then:ident)::+ ! ($($arguments:tt)*)) => {
        $($then)::+!($($arguments)* Plus, Add, add);
        $($then)::+!($($arguments)* Minus, Sub, sub);
        $($then)::+!($($arguments)* Times, Mul, mul);
        $($then)::+!($($arguments)* Divide, Div, div);
    };
}
pub(crate) use for_each_operator;

/// Calls `$then!(.., Type)` for each type that may stand left of an operator. The orphan rule
/// allows no blanket impl there.
macro_rules! for_each_scalar {
    ($($then:ident)::+ ! $arguments:tt) => {
        $crate::expr::for_each_scalar!(@each [$($then)::+] $arguments f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
        #[cfg(feature = "half")]
        $crate::expr::for_each_scalar!(@each [$($then)::+] $arguments half::f16, half::bf16);
        #[cfg(feature = "num-complex")]
        $crate::expr::for_each_scalar!(@each [$($then)::+] $arguments num_complex::Complex<f32>, num_complex::Complex<f64>);
    };
    (@each $then:tt $arguments:tt $($Scalar:ty),*) => {
        $($crate::expr::for_each_scalar!(@one $then $arguments $Scalar);)*
    };
    (@one [$($then:tt)*] ($($arguments:tt)*) $Scalar:ty) => {
        $($then)*!($($arguments)*, $Scalar);
    };
}
pub(crate) use for_each_scalar;

/// The supertraits of `Expr`, which are all that a node needs if users never hold one.
macro_rules! operand {
    ([$($generics:tt)*] $Node:ty) => {
        impl<$($generics)*> $crate::sealed::Sealed for $Node {}

        impl<$($generics)*, Needed, NeededRank> $crate::expr::Operand<Needed, NeededRank> for $Node
        where
            Self: $crate::expr::Expr,
            <Self as $crate::expr::Expr>::Elem: $crate::expr::SameElement<Needed>,
            <Self as $crate::expr::Expr>::Rank: $crate::expr::SameRank<NeededRank>,
        {
            type Typed = <<Self as $crate::expr::Expr>::Rank as $crate::expr::SameRank<NeededRank>>::Same<
                <<Self as $crate::expr::Expr>::Elem as $crate::expr::SameElement<Needed>>::Same<Self>,
            >;
            const MISMATCH: Option<$crate::expr::Mismatch> = None;
            #[inline(always)]
            fn into_typed(self) -> Self::Typed {
                use $crate::expr::{Expr, SameElement, SameRank};
                <<Self as Expr>::Rank as SameRank<NeededRank>>::same(<<Self as Expr>::Elem as SameElement<Needed>>::same(self))
            }
        }
    };
}
pub(crate) use operand;

/// Gives a type that implements `Expr` all else that an expression has: `expression!([E, F] Map<E, F>)`.
macro_rules! expression {
    ([$($generics:tt)*] $Node:ty) => {
        $crate::expr::operand!([$($generics)*] $Node);

        $crate::expr::operators!(@prefix [$($generics)*] $Node, Negate, Neg, neg);
        $crate::expr::operators!(@prefix [$($generics)*] $Node, Invert, Not, not);
        // These commute, so a scalar can stand on the right, where it costs no impl of its own.
        $crate::expr::operators!(@infix [$($generics)*] $Node, And, BitAnd, bitand);
        $crate::expr::operators!(@infix [$($generics)*] $Node, Or, BitOr, bitor);
        $crate::expr::operators!(@infix [$($generics)*] $Node, Xor, BitXor, bitxor);
        $crate::expr::for_each_operator!(crate::expr::operators!([$($generics)*] $Node,));
    };
}
pub(crate) use expression;

/// One operator for one node: with anything on its right, and with a scalar on its left.
macro_rules! operators {
    (@prefix [$($generics:tt)*] $Node:ty, $Op:ident, $Trait:ident, $method:ident) => {
        impl<$($generics)*> core::ops::$Trait for $Node
        where
            Self: $crate::expr::Expr<Elem: core::ops::$Trait>,
        {
            type Output = $crate::expr::Unary<$crate::expr::$Op, Self>;
            #[inline(always)]
            fn $method(self) -> Self::Output {
                $crate::expr::Unary::new($crate::expr::$Op, self)
            }
        }
    };
    (@infix [$($generics:tt)*] $Node:ty, $Op:ident, $Trait:ident, $method:ident) => {
        impl<$($generics)*, Right> core::ops::$Trait<Right> for $Node
        where
            Self: $crate::expr::Expr<Elem: core::ops::$Trait>,
            Right: $crate::expr::Operand<<Self as $crate::expr::Expr>::Elem, <Self as $crate::expr::Expr>::Rank>,
        {
            type Output = $crate::expr::Binary<$crate::expr::$Op, Self, Right::Typed>;
            #[inline(always)]
            fn $method(self, right: Right) -> Self::Output {
                $crate::expr::check_operand!(Right, <Self as $crate::expr::Expr>::Elem, <Self as $crate::expr::Expr>::Rank);
                $crate::expr::Binary::new($crate::expr::$Op, self, right.into_typed())
            }
        }
    };
    ([$($generics:tt)*] $Node:ty, $Op:ident, $Trait:ident, $method:ident) => {
        $crate::expr::operators!(@infix [$($generics)*] $Node, $Op, $Trait, $method);
        $crate::expr::for_each_scalar!(crate::expr::operators!([$($generics)*] $Node, $Op, $Trait, $method));
    };
    ([$($generics:tt)*] $Node:ty, $Op:ident, $Trait:ident, $method:ident, $Scalar:ty) => {
        impl<$($generics)*> core::ops::$Trait<$Node> for $Scalar
        where
            $Node: $crate::expr::Expr<Elem = $Scalar>,
        {
            type Output = $crate::expr::Binary<$crate::expr::$Op, $crate::expr::Scalar<$Scalar, <$Node as $crate::expr::Expr>::Rank>, $Node>;
            #[inline(always)]
            fn $method(self, right: $Node) -> Self::Output {
                $crate::expr::Binary::new($crate::expr::$Op, $crate::expr::Scalar::new(self), right)
            }
        }
    };
}
pub(crate) use operators;
