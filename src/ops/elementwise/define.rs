//! Declaring the function of an elementwise node.

/// `function!(Name "method" [generics] (a: A, ..) -> Output { .. })`, with one to three arguments.
///
/// A costly function says `costing` and its cost in additions. If it has one argument it ends its
/// formula. Further items of its `UnaryOp` or `BinaryOp` may follow the body. One that a GPU has too says
/// `device` and its [`Form`](crate::simd::math::Form).
macro_rules! function {
    (@marker $Name:ident $method:literal $($cost:literal)?, $($form:expr)?) => {
        #[doc = concat!("The function of `", $method, "`.")]
        #[derive(Clone, Copy, Debug, Default)]
        #[non_exhaustive]
        pub struct $Name;

        $crate::expr::operation!($Name, $method $(, COST: u8 = $cost)? $(, DEVICE: $crate::simd::math::Form = $form)?);
    };
    (@ending) => { $crate::loops::GoesOn };
    (@ending $cost:literal) => { $crate::loops::Ends };
    ($Name:ident $method:literal $(costing $cost:literal)? $(device $form:expr,)? [$($generics:tt)*] ($a:ident: $A:ty) -> $Output:ty $body:block $($more:tt)*) => {
        $crate::ops::elementwise::define::function!(@marker $Name $method $($cost)?, $($form)?);

        impl<$($generics)*> $crate::expr::UnaryOp<$A> for $Name {
            type Output = $Output;
            type Ending = $crate::ops::elementwise::define::function!(@ending $($cost)?);
            #[inline(always)]
            fn apply(&self, $a: $A) -> $Output $body
            $($more)*
        }
    };
    ($Name:ident $method:literal $(costing $cost:literal)? $(device $form:expr,)? [$($generics:tt)*] ($a:ident: $A:ty, $b:ident: $B:ty) -> $Output:ty $body:block $($more:tt)*) => {
        $crate::ops::elementwise::define::function!(@marker $Name $method $($cost)?, $($form)?);

        impl<$($generics)*> $crate::expr::BinaryOp<$A, $B> for $Name {
            type Output = $Output;
            const NAME: &'static str = $method;
            #[inline(always)]
            fn apply(&self, $a: $A, $b: $B) -> $Output $body
            $($more)*
        }
    };
    ($Name:ident $method:literal $(device $form:expr,)? [$($generics:tt)*] ($a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty) -> $Output:ty $body:block $($more:tt)*) => {
        $crate::ops::elementwise::define::function!($Name $method $(device $form,)? [$($generics)*] (both: $crate::expr::Both<$A, $B>, $c: $C) -> $Output {
            let $crate::expr::Both($a, $b) = both;
            $body
        } $($more)*);

        impl $crate::expr::Threefold for $Name {
            const CALLED: &'static str = $method;
        }
    };
}
pub(crate) use function;

/// A method that applies `$Name` to the expression alone, if its elements are `$Bound`.
macro_rules! unary_method {
    ($(#[$doc:meta])* $method:ident: $Name:ident if $Bound:path) => {
        $(#[$doc])*
        #[inline(always)]
        fn $method(self) -> $crate::expr::Unary<$Name, Self>
        where
            Self::Elem: $Bound,
        {
            $crate::expr::Unary::new($Name, self)
        }
    };
}
pub(super) use unary_method;

/// A method that applies `$Name` to the expression and an operand, if their elements are `$Bound`.
/// The operand's are of the same type, or of the one after `with`.
macro_rules! binary_method {
    ($(#[$doc:meta])* $method:ident: $Name:ident if $Bound:path) => {
        super::define::binary_method!($(#[$doc])* $method: $Name if $Bound, with Self::Elem);
    };
    ($(#[$doc:meta])* $method:ident: $Name:ident if $Bound:path, with $Other:ty) => {
        $(#[$doc])*
        #[inline(always)]
        fn $method<O: $crate::expr::Operand<$Other, Self::Rank>>(
            self,
            other: O,
        ) -> $crate::expr::Binary<$Name, Self, O::Typed>
        where
            Self::Elem: $Bound,
        {
            $crate::expr::check_operand!(O, $Other, Self::Rank);
            $crate::expr::Binary::new($Name, self, other.into_typed())
        }
    };
}
pub(super) use binary_method;
