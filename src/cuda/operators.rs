//! The device's expression types, with their operators and their way into the shared functions.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

#[cfg(feature = "num-complex")]
use super::complex::CudaComplexExpr;
use super::{
    CudaExpr, CudaOperand, CudaTensorOf, CudaValue, CudaViewMutOf, CudaViewOf,
    expr::{AnyExpr, OnDevice},
    leaf::Stored,
    node::Marked,
    operand::check,
    refusals::OnHost,
};
use crate::{
    Element,
    expr::{
        And, Binary, Divide, Expr, Hidden, Invert, Minus, Mismatch, Negate, Operand, Or, Placed,
        Plus, SameElement, SameRank, Scalar, Times, Unary, Xor, for_each_operator, for_each_scalar,
        inferred::{Checked, Deferred},
    },
    layout::AnyRank,
    ops::moves::Expand,
    sealed::Sealed,
};

macro_rules! operator {
    (@prefix [$($generics:tt)*] $Expr:ty, $Op:ident, $Trait:ident, $method:ident) => {
        impl<$($generics)*> $Trait for $Expr
        where
            <Self as AnyExpr>::DeviceElem: $Trait,
        {
            type Output = OnDevice<Unary<$Op, <Self as AnyExpr>::DeviceNode>>;
            fn $method(self) -> Self::Output {
                OnDevice(Unary::new($Op, AnyExpr::device_node(self)))
            }
        }
    };
    (@infix [$($generics:tt)*] $Expr:ty, $Op:ident, $Trait:ident, $method:ident) => {
        impl<$($generics)*, Right> $Trait<Right> for $Expr
        where
            <Self as AnyExpr>::DeviceElem: $Trait,
            Right: CudaOperand<<Self as AnyExpr>::DeviceElem, <Self as AnyExpr>::DeviceRank>,
        {
            type Output = OnDevice<Binary<$Op, <Self as AnyExpr>::DeviceNode, Right::Typed>>;
            fn $method(self, right: Right) -> Self::Output {
                check!(Right, <Self as AnyExpr>::DeviceElem, <Self as AnyExpr>::DeviceRank);
                OnDevice(Binary::new($Op, AnyExpr::device_node(self), right.into_typed()))
            }
        }
    };
    ([$($generics:tt)*] $Expr:ty, $Op:ident, $Trait:ident, $method:ident) => {
        operator!(@infix [$($generics)*] $Expr, $Op, $Trait, $method);
        for_each_scalar!(operator!(@left [$($generics)*] $Expr, $Op, $Trait, $method));
    };
    // Either public trait implies the bound, whichever a program names in its own `where`.
    (@left [$($generics:tt)*] $Expr:ty, $Op:ident, $Trait:ident, $method:ident, $Scalar:ty) => {
        impl<$($generics)*> $Trait<$Expr> for $Scalar
        where
            $Expr: AnyExpr<DeviceElem = $Scalar>,
        {
            type Output = OnDevice<Binary<$Op, Scalar<$Scalar, <$Expr as AnyExpr>::DeviceRank>, <$Expr as AnyExpr>::DeviceNode>>;
            fn $method(self, right: $Expr) -> Self::Output {
                OnDevice(Binary::new($Op, Scalar::new(self), AnyExpr::device_node(right)))
            }
        }
    };
}

macro_rules! expression {
    (@as $Trait:path, if $Bound:path, [$($generics:tt)*] $Expr:ty => $Node:ty, $T:ty, $R:ty) => {
        impl<$($generics)*> $Trait for $Expr where $T: $Bound {
            type Elem = $T;
            type Rank = $R;
            type Node = $Node;

            fn into_node(self) -> $Node {
                AnyExpr::device_node(self)
            }
        }
    };
    ([$($generics:tt)*] $Expr:ty => $Node:ty, $T:ty, $R:ty, |$this:ident| $node:expr) => {
        impl<$($generics)*> Sealed for $Expr {}

        impl<$($generics)*> AnyExpr for $Expr {
            type DeviceElem = $T;
            type DeviceRank = $R;
            type DeviceNode = $Node;

            fn device_node($this: Self) -> $Node {
                $node
            }
        }

        expression!(@as CudaExpr, if super::CudaElement, [$($generics)*] $Expr => $Node, $T, $R);
        #[cfg(feature = "num-complex")]
        expression!(@as CudaComplexExpr, if super::complex::CudaComplex, [$($generics)*] $Expr => $Node, $T, $R);

        impl<$($generics)*, Needed: CudaValue, NeededRank: AnyRank> CudaOperand<Needed, NeededRank> for $Expr
        where
            $T: SameElement<Needed>,
            $R: SameRank<NeededRank>,
        {
            type Typed = Checked<Marked<$Node>, Needed, NeededRank>;
            const MISMATCH: Option<Mismatch> = None;

            fn into_typed(self) -> Self::Typed {
                Hidden(Marked(AnyExpr::device_node(self))).resolve()
            }
        }

        // This never applies. It gives a mix its own message, which the compiler shows only
        // for a bound on another type than `Self`.
        impl<$($generics)*, Needed: Element, NeededRank: AnyRank> Operand<Needed, NeededRank> for $Expr
        where
            $R: OnHost,
        {
            type Typed = Scalar<Needed, NeededRank>;
            const MISMATCH: Option<Mismatch> = None;

            fn into_typed(self) -> Self::Typed {
                <$R as OnHost>::never()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Placed for $Expr {
            type Node = $Node;
            type Alike<M> = OnDevice<M>;
            type Opaque = Marked<$Node>;

            fn node(self) -> $Node {
                AnyExpr::device_node(self)
            }

            fn alike<M>(node: M) -> OnDevice<M> {
                OnDevice(node)
            }

            fn opaque(self) -> Self::Opaque {
                Marked(AnyExpr::device_node(self))
            }
        }

        operator!(@prefix [$($generics)*] $Expr, Negate, Neg, neg);
        operator!(@prefix [$($generics)*] $Expr, Invert, Not, not);
        operator!(@infix [$($generics)*] $Expr, And, BitAnd, bitand);
        operator!(@infix [$($generics)*] $Expr, Or, BitOr, bitor);
        operator!(@infix [$($generics)*] $Expr, Xor, BitXor, bitxor);
        for_each_operator!(operator!([$($generics)*] $Expr,));
    };
    (stored [$($lifetimes:tt)*] $Expr:ty, |$this:ident| $view:expr) => {
        expression!([$($lifetimes)*, T: CudaValue, R: AnyRank] $Expr => Stored<'a, T, R>, T, R, |$this| $view.0);
    };
}

expression!(stored ['a] &'a CudaTensorOf<T, R>, |tensor| tensor.view());
expression!(stored ['a] CudaViewOf<'a, T, R>, |view| view);
expression!(stored ['a, 'r] &'r CudaViewOf<'a, T, R>, |view| view);
expression!(stored ['a, 'v] &'a CudaViewMutOf<'v, T, R>, |view| view.view());
expression!([N: Expr<Elem: CudaValue>] OnDevice<N> => N, N::Elem, N::Rank, |wrapped| wrapped.0);

/// An operator with an expanding operand on its left.
macro_rules! expanding {
    ($($Trait:ident $method:ident),*) => {$(
        impl<N, Right: AnyExpr> $Trait<Right> for OnDevice<Expand<N>>
        where
            Expand<N>: $Trait<Right::DeviceNode>,
        {
            type Output = OnDevice<<Expand<N> as $Trait<Right::DeviceNode>>::Output>;
            fn $method(self, right: Right) -> Self::Output {
                OnDevice(self.0.$method(AnyExpr::device_node(right)))
            }
        }
    )*};
}
expanding!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor, BitXor bitxor);
