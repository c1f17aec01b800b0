//! `einsum!`: a pattern parsed at compile time, and the rank that it gives.

use core::marker::PhantomData;

use typenum::{Const, Max, Maximum, ToUInt, U};

use super::{
    einsum::Einsum,
    factor::Factor,
    operands::{Operands, Then},
};
use crate::{
    expr::Expr,
    layout::{AddAxes, AnyRank, Dyn, Rank, RemoveAxes, ToRank},
    pattern::Subscripts,
};

/// Multiplies operands, and sums over the axes that the result lacks: `einsum!("pattern", a, b, ..)`.
///
/// The pattern has a term for each operand, with commas between, then `->` and the result's term. If no
/// term has a space inside it, each letter is an axis, as in NumPy. Otherwise each word is, as in einops.
///
/// | pattern | is |
/// | --- | --- |
/// | `ij,jk->ik` | a matrix product |
/// | `b q h d, b k h d -> b h q k` | a batch of them, on axes in any order |
/// | `i,j->ij` | an outer product |
/// | `ii->i`, `ii->` | a diagonal and a trace |
/// | `...ij,...j->...i` | the same for any further axes, which broadcast from the last |
/// | `ij,jk` | `ij,jk->ik`: the result has `...`, then the axes named once, in alphabetical order |
///
/// An axis of extent 1 broadcasts against the same axis of another operand. The operands are any
/// expressions of one [`Factor`](crate::bounds::Factor) type, and so is the result. Its rank is static if
/// all of theirs are. Three or more are multiplied in pairs, in an order chosen from their extents.
///
/// A bad pattern, a wrong number of operands and a rank that does not fit all fail `cargo check`.
/// Extents that disagree are an error when the expression is evaluated.
/// [`try_einsum`](crate::ops::try_einsum) takes a pattern at run time. What
/// [`dot`](crate::ops::DotExt::dot) says of memory and of rounding holds here too.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let (q, k) = (Tensor::full([2, 5, 3, 4], 0.5f32), Tensor::full([2, 7, 3, 4], 3.0));
/// let scores = einsum!("b q h d, b k h d -> b h q k", &q, &k) / 2.0;
/// assert_eq!(scores.to_tensor(), Tensor::full([2, 3, 5, 7], 3.0));
///
/// let m = Tensor::from([[1, 2], [3, 4]]);
/// assert_eq!(einsum!("ii", &m).to_tensor()[[]], 5);
/// assert_eq!(einsum!("ij,kj", &m, -&m).to_tensor(), Tensor::from([[-5, -11], [-11, -25]]));
/// ```
#[macro_export]
macro_rules! einsum {
    ($pattern:expr, $first:expr $(, $operand:expr)* $(,)?) => {
        $crate::__einsum!($pattern, [$crate::ops::__products::first($first)] [0] [] $($operand,)*)
    };
    ($pattern:expr $(,)?) => {
        ::core::compile_error!("einsum: there must be at least one operand")
    };
}

/// Gathers the operands with their numbers, and then parses the pattern in a constant of the user's
/// crate, so that a fault is reported on their line.
#[doc(hidden)]
#[macro_export]
macro_rules! __einsum {
    (@terms $PATTERN:ident,) => { () };
    (@terms $PATTERN:ident, $last:expr, $($earlier:tt)*) => {
        $crate::ops::__products::Term<
            $crate::__einsum!(@terms $PATTERN, $($earlier)*),
            { $last },
            { $PATTERN.listed($last) },
            { $PATTERN.takes_more($last) },
        >
    };
    ($pattern:expr, [$list:expr] [$last:expr] [$($earlier:expr,)*] $next:expr, $($rest:tt)*) => {
        $crate::__einsum!(
            $pattern, [$crate::ops::__products::then($list, $next)] [$last + 1] [$last, $($earlier,)*] $($rest)*
        )
    };
    ($pattern:expr, [$list:expr] [$last:expr] [$($earlier:expr,)*]) => {
        $crate::ops::__products::apply($list, {
            // Items have no hygiene, so the name is one that `$pattern` will not mention.
            const __PATTERN: $crate::ops::__products::Subscripts<'static> =
                match $crate::ops::__products::Subscripts::parse($pattern, $last + 1) {
                    ::core::result::Result::Ok(pattern) => pattern,
                    ::core::result::Result::Err(fault) => ::core::panic!("{}", fault.as_str()),
                };
            $crate::ops::__products::Signature::<
                $crate::__einsum!(@terms __PATTERN, $last, $($earlier,)*),
                { __PATTERN.rank_after() },
            >(&__PATTERN, ::core::marker::PhantomData)
        })
    };
}

/// A pattern, with what it says of ranks in its type: its terms, and the axes listed for its result.
pub struct Signature<Terms, const AFTER: usize>(
    pub &'static Subscripts<'static>,
    pub PhantomData<Terms>,
);

/// The `Earlier` terms, and then that of operand `K`, which has `LISTED` axes and may have `MORE`.
pub struct Term<Earlier, const K: usize, const LISTED: usize, const MORE: bool>(
    PhantomData<Earlier>,
);

/// Ranks that a [`Term`] takes. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "rank mismatch: the pattern lists {LISTED} axes for operand {K}, which has `{Self}`",
    label = "this does not fit the pattern",
    note = "operands count from 0, and if no term has a space inside it, each letter is an axis",
    note = "`...` stands for any number of further axes, if the result has it too"
)]
pub trait FitsTerm<const K: usize, const LISTED: usize, const MORE: bool> {
    /// The rank of `...`.
    type More;
}

#[diagnostic::do_not_recommend]
impl<const K: usize, const LISTED: usize> FitsTerm<K, LISTED, false> for Rank<LISTED> {
    type More = Rank<0>;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const K: usize, const LISTED: usize> FitsTerm<K, LISTED, true> for Rank<N>
where
    Self: RemoveAxes<LISTED>,
{
    type More = <Self as RemoveAxes<LISTED>>::Remaining;
}

#[diagnostic::do_not_recommend]
impl<const K: usize, const LISTED: usize, const MORE: bool> FitsTerm<K, LISTED, MORE> for Dyn {
    type More = Self;
}

/// The higher of two ranks.
pub trait Higher<Other> {
    type Rank;
}

impl<const A: usize, const B: usize> Higher<Rank<B>> for Rank<A>
where
    Const<A>: ToUInt,
    Const<B>: ToUInt,
    U<A>: Max<U<B>, Output: ToRank>,
{
    type Rank = <Maximum<U<A>, U<B>> as ToRank>::Rank;
}

impl<const A: usize> Higher<Dyn> for Rank<A> {
    type Rank = Dyn;
}

impl<Other> Higher<Other> for Dyn {
    type Rank = Self;
}

/// Lists of operands that fit their terms.
pub trait Fits<Terms> {
    /// The rank of the longest `...`.
    type More;
}

impl<
    E: Expr<Rank: FitsTerm<K, LISTED, MORE>>,
    const K: usize,
    const LISTED: usize,
    const MORE: bool,
> Fits<Term<(), K, LISTED, MORE>> for (E,)
{
    type More = <E::Rank as FitsTerm<K, LISTED, MORE>>::More;
}

impl<L, E, Earlier, const K: usize, const LISTED: usize, const MORE: bool>
    Fits<Term<Earlier, K, LISTED, MORE>> for Then<L, E>
where
    E: Expr<Rank: FitsTerm<K, LISTED, MORE, More: Higher<L::More>>>,
    L: Fits<Earlier>,
{
    type More = <<E::Rank as FitsTerm<K, LISTED, MORE>>::More as Higher<L::More>>::Rank;
}

/// The rest of `einsum!`.
#[inline(always)]
pub fn apply<L, Terms, R: AnyRank, const AFTER: usize>(
    operands: L,
    signature: Signature<Terms, AFTER>,
) -> Einsum<L, &'static Subscripts<'static>, R>
where
    L: Operands<Elem: Factor> + Fits<Terms, More: AddAxes<AFTER, Extended = R>>,
{
    Einsum { operands, pattern: signature.0, rank: PhantomData }
}
