//! Ranks as types, and the compile-time checks on them.

use core::{
    fmt::{self, Debug},
    hash::Hash,
    ops::{Deref, DerefMut, Sub},
};

use alloc::vec::Vec;
use typenum::{Const, ToUInt, U};

use crate::sealed::Sealed;

/// The highest rank, static or dynamic.
pub const MAX_RANK: usize = 32;

/// A rank known at compile time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rank<const N: usize>;

/// A rank known only at run time, up to [`MAX_RANK`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dyn;

/// [`Rank<N>`] or [`Dyn`].
pub trait AnyRank: Sealed + Copy + Debug + Default + Eq + Hash + Send + Sync + 'static {
    /// Extents or an index: `[usize; N]`, or [`DynAxes<usize>`].
    type Shape: PerAxis<usize> + super::IntoShape<Rank = Self>;
    /// Strides: `[isize; N]`, or [`DynAxes<isize>`].
    type Strides: PerAxis<isize>;
    /// The rank, if the type fixes it.
    const STATIC: Option<usize>;
}

impl<const N: usize> Sealed for Rank<N> {}
impl<const N: usize> AnyRank for Rank<N> {
    type Shape = [usize; N];
    type Strides = [isize; N];
    const STATIC: Option<usize> = Some(N);
}

impl Sealed for Dyn {}
impl AnyRank for Dyn {
    type Shape = DynAxes<usize>;
    type Strides = DynAxes<isize>;
    const STATIC: Option<usize> = None;
}

/// One value for each axis.
pub trait PerAxis<X>:
    Copy + Debug + Eq + Hash + Send + Sync + AsRef<[X]> + AsMut<[X]> + 'static
{
    /// Builds the list. `rank` must be one that the type can hold.
    #[doc(hidden)]
    fn build(rank: usize, value: impl FnMut(usize) -> X) -> Self;
}

impl<X: Copy + Debug + Default + Eq + Hash + Send + Sync + 'static, const N: usize> PerAxis<X>
    for [X; N]
{
    #[inline(always)]
    fn build(rank: usize, mut value: impl FnMut(usize) -> X) -> Self {
        const { assert!(N <= MAX_RANK, "the highest rank is 32") };
        debug_assert_eq!(rank, N);
        let mut values = [X::default(); N];
        let mut axis = 0;
        while axis < N {
            values[axis] = value(axis);
            axis += 1;
        }
        values
    }
}

impl<X: Copy + Debug + Default + Eq + Hash + Send + Sync + 'static> PerAxis<X> for DynAxes<X> {
    #[inline]
    fn build(rank: usize, mut value: impl FnMut(usize) -> X) -> Self {
        let mut values = [X::default(); MAX_RANK];
        for (axis, slot) in values[..rank].iter_mut().enumerate() {
            *slot = value(axis);
        }
        Self { rank, values }
    }
}

/// A shape or strides of run-time rank. It reads as a slice, and is `Copy` because it is held inline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DynAxes<X> {
    rank: usize,
    // Zero past `rank`, so that the derived comparisons hold.
    values: [X; MAX_RANK],
}

impl<X> Deref for DynAxes<X> {
    type Target = [X];
    #[inline]
    fn deref(&self) -> &[X] {
        &self.values[..self.rank]
    }
}

impl<X> DerefMut for DynAxes<X> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [X] {
        &mut self.values[..self.rank]
    }
}

impl<X> AsRef<[X]> for DynAxes<X> {
    #[inline]
    fn as_ref(&self) -> &[X] {
        self
    }
}

impl<X> AsMut<[X]> for DynAxes<X> {
    #[inline]
    fn as_mut(&mut self) -> &mut [X] {
        self
    }
}

impl<X: Debug> Debug for DynAxes<X> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

macro_rules! compare_with {
    ($([$($generics:tt)*] $Other:ty),*) => {$(
        impl<X: PartialEq, $($generics)*> PartialEq<$Other> for DynAxes<X> {
            fn eq(&self, other: &$Other) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}
compare_with!([] [X], [] &[X], [] Vec<X>, [const N: usize] [X; N], [const N: usize] &[X; N]);

/// Ranks that have an axis `A`, where `-1` is the last. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "axis {A} is out of range for an expression of `{Self}`",
    label = "there is no axis {A}",
    note = "rank N has the axes 0 to N-1, or -N to -1 counting from the end"
)]
pub trait HasAxis<const A: isize>: AnyRank {}

#[diagnostic::do_not_recommend]
impl<const N: usize, const A: isize> HasAxis<A> for Rank<N>
where
    Const<N>: ToUInt,
    Signed<A>: LeastRank,
    U<N>: Sub<<Signed<A> as LeastRank>::Value>,
{
}

#[diagnostic::do_not_recommend]
impl<const A: isize> HasAxis<A> for Dyn {}

/// An axis number as a type.
pub struct Signed<const A: isize>;

/// The lowest rank that has this axis.
pub trait LeastRank {
    type Value;
}

macro_rules! least_rank {
    ($($rank:literal)*) => {$(
        impl LeastRank for Signed<{ $rank - 1 }> {
            type Value = U<$rank>;
        }
        impl LeastRank for Signed<{ -$rank }> {
            type Value = U<$rank>;
        }
    )*};
}
least_rank!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// Ranks that a permutation of `N` axes fits. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "wrong length: a permutation of {N} axes cannot reorder an expression of `{Self}`",
    label = "this lists {N} axes",
    note = "a permutation names every axis exactly once"
)]
pub trait HasLength<const N: usize>: AnyRank {}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasLength<N> for Rank<N> {}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasLength<N> for Dyn {}
