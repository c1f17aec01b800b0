//! The rank of a matrix product, and that of an operand which does not say its own.

use core::ops::{Add, Sub};

use typenum::{B1, Const, Max, Maximum, Min, Minimum, Sub1, Sum, ToUInt, U, U1};

use crate::{
    expr::Expr,
    layout::{AnyRank, Dyn, Rank, ToRank},
    sealed::Seal,
};

/// Ranks that have a [`dot`](crate::ops::DotExt::dot) with `Right`: any but 0. [`Dyn`] passes, and is
/// checked at run time. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "rank mismatch: `dot` cannot multiply an expression of `{Self}` by one of `{Right}`",
    note = "it takes vectors, matrices and batches of matrices; multiply by a scalar with `*`"
)]
pub trait DotRank<Right>: AnyRank + Hints {
    /// The rank of the product.
    type Product: AnyRank;

    #[doc(hidden)]
    const SEAL: Seal;
}

/// The axes beside the summed one.
type Free<const N: usize> = Sub1<U<N>>;

/// The higher rank, less one if either is a vector's.
#[diagnostic::do_not_recommend]
impl<const A: usize, const B: usize> DotRank<Rank<B>> for Rank<A>
where
    Self: Hints,
    Rank<B>: Hints<Hint: Suggests<Self, Taken = ()>>,
    Const<A>: ToUInt<Output: Sub<B1>>,
    Const<B>: ToUInt<Output: Sub<B1>>,
    Free<A>: Max<Free<B>> + Min<Free<B>, Output: Min<U1>>,
    Maximum<Free<A>, Free<B>>: Add<Minimum<Minimum<Free<A>, Free<B>>, U1>, Output: ToRank>,
{
    type Product =
        <Sum<Maximum<Free<A>, Free<B>>, Minimum<Minimum<Free<A>, Free<B>>, U1>> as ToRank>::Rank;
    const SEAL: Seal = Seal;
}

#[diagnostic::do_not_recommend]
impl<const A: usize> DotRank<Dyn> for Rank<A>
where
    Self: Hints,
{
    type Product = Dyn;
    const SEAL: Seal = Seal;
}

#[diagnostic::do_not_recommend]
impl<Right: AnyRank> DotRank<Right> for Dyn {
    type Product = Self;
    const SEAL: Seal = Seal;
}

/// Holds for every type and every `R`, so it refuses nothing. But to find `Taken` for a `dyn Suggests<X>` and an
/// `R` that is not yet known, the compiler looks at the object's own bound first, and so infers `X`. Without
/// the associated type it finds the two impls ambiguous.
pub trait Suggests<R> {
    type Taken;
}

impl<T: ?Sized, R> Suggests<R> for T {
    type Taken = ();
}

/// What a rank [suggests](Suggests) for the other operand: a batch and a run-time rank themselves.
pub trait Hints {
    type Hint: ?Sized;
}

impl Hints for Dyn {
    type Hint = dyn Suggests<Self, Taken = ()>;
}

macro_rules! hints {
    ($Hint:ty: $($rank:literal)*) => {$(
        impl Hints for Rank<$rank> {
            type Hint = $Hint;
        }
    )*};
}
hints!((): 0 1 2);
hints!(dyn Suggests<Self, Taken = ()>: 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// Any expression. As a bound it holds the suggestion of `Left` back until the expression's type is known.
pub trait RightOf<Left> {}

#[diagnostic::do_not_recommend]
impl<E: Expr, Left: Hints<Hint: Suggests<E::Rank, Taken = ()>>> RightOf<Left> for E {}
