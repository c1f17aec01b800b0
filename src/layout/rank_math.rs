//! Ranks computed in types, and the matching operations on shapes.

use core::ops::{Add, Sub};

use generic_array::{
    GenericArray,
    sequence::{Lengthen, Remove},
};
use typenum::{Const, Diff, Sum, ToUInt, U};

use super::{AnyRank, Dyn, PerAxis, Rank};

/// Ranks that can lose one axis. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(message = "an expression of `{Self}` has no axis to remove")]
pub trait Shrink: AnyRank {
    /// The rank one lower.
    type Lower: AnyRank;

    /// `shape` without `axis`, which it must have.
    #[doc(hidden)]
    fn remove(shape: Self::Shape, axis: usize) -> <Self::Lower as AnyRank>::Shape;
}

/// Ranks that can gain one axis. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(message = "an expression of `{Self}` cannot gain an axis")]
pub trait Grow: AnyRank {
    /// The rank one higher.
    type Higher: AnyRank;

    /// `shape`, which must be below the highest rank, with `value` at `axis`.
    #[doc(hidden)]
    fn insert(shape: Self::Shape, axis: usize, value: usize) -> <Self::Higher as AnyRank>::Shape;
}

/// Ranks that can lose `K` axes. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(message = "an expression of `{Self}` does not have {K} axes")]
pub trait RemoveAxes<const K: usize>: AnyRank {
    /// The rank `K` lower.
    type Remaining: AnyRank;
}

/// Ranks that can gain `K` axes. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(message = "an expression of `{Self}` cannot gain {K} axes")]
pub trait AddAxes<const K: usize>: AnyRank {
    /// The rank `K` higher.
    type Extended: AnyRank;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const K: usize> AddAxes<K> for Rank<N>
where
    Const<N>: ToUInt,
    Const<K>: ToUInt,
    U<N>: Add<U<K>, Output: ToRank>,
{
    type Extended = <Sum<U<N>, U<K>> as ToRank>::Rank;
}

impl<const K: usize> AddAxes<K> for Dyn {
    type Extended = Self;
}

/// The way back from a type-level number.
pub trait ToRank {
    type Rank: AnyRank;
}

#[diagnostic::do_not_recommend]
impl<const N: usize, const K: usize> RemoveAxes<K> for Rank<N>
where
    Const<N>: ToUInt,
    Const<K>: ToUInt,
    U<N>: Sub<U<K>, Output: ToRank>,
{
    type Remaining = <Diff<U<N>, U<K>> as ToRank>::Rank;
}

impl ToRank for typenum::U0 {
    type Rank = Rank<0>;
}

macro_rules! neighbours {
    ($($rank:literal $Number:ident)*) => {$(
        impl ToRank for typenum::$Number {
            type Rank = Rank<$rank>;
        }

        #[diagnostic::do_not_recommend]
        impl Shrink for Rank<$rank> {
            type Lower = Rank<{ $rank - 1 }>;

            #[inline]
            fn remove(shape: [usize; $rank], axis: usize) -> [usize; $rank - 1] {
                GenericArray::<_, U<$rank>>::from_array(shape).remove(axis).1.into_array()
            }
        }

        #[diagnostic::do_not_recommend]
        impl Grow for Rank<{ $rank - 1 }> {
            type Higher = Rank<$rank>;

            #[inline]
            fn insert(shape: [usize; $rank - 1], axis: usize, value: usize) -> [usize; $rank] {
                let mut longer = GenericArray::<_, U<{ $rank - 1 }>>::from_array(shape).append(value);
                longer[axis..].rotate_right(1);
                longer.into_array()
            }
        }
    )*};
}
neighbours!(
    1 U1 2 U2 3 U3 4 U4 5 U5 6 U6 7 U7 8 U8 9 U9 10 U10 11 U11
    12 U12 13 U13 14 U14 15 U15 16 U16 17 U17 18 U18 19 U19 20 U20 21 U21 22 U22
    23 U23 24 U24 25 U25 26 U26 27 U27 28 U28 29 U29 30 U30 31 U31 32 U32
);

impl Shrink for Dyn {
    type Lower = Self;

    fn remove(shape: Self::Shape, axis: usize) -> Self::Shape {
        PerAxis::build(shape.len() - 1, |i| shape[i + usize::from(i >= axis)])
    }
}

impl Grow for Dyn {
    type Higher = Self;

    fn insert(shape: Self::Shape, axis: usize, value: usize) -> Self::Shape {
        PerAxis::build(shape.len() + 1, |i| {
            if i == axis { value } else { shape[i - usize::from(i > axis)] }
        })
    }
}

impl<const K: usize> RemoveAxes<K> for Dyn {
    type Remaining = Self;
}
