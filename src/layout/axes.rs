//! Sets of axes known at compile time.

use core::{marker::PhantomData, ops::Add};

use typenum::{Const, IsEqual, Sum, ToUInt, U};

use super::{AnyRank, Axis, AxisList, Dyn, End, HasAxis, MAX_RANK, Message, Rank, rank::Signed};

/// `K` distinct axes known at compile time. [`axes!`](crate::axes!) makes them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axes<L, const K: usize>(PhantomData<L>);

impl<L: AxisList, const K: usize> Axes<L, K> {
    /// The axes as they were written: negative ones count from the end.
    pub const AXES: [isize; K] = {
        assert!(L::LEN == K, "the list's length differs from its number of axes");
        *L::AXES.first_chunk().expect("no list is longer than the highest rank")
    };

    #[doc(hidden)]
    pub const VALUE: Self = Self(PhantomData);

    /// What is wrong with the list at every rank. The macro panics with it, so that the error is on
    /// the user's line.
    #[doc(hidden)]
    pub const fn fault() -> Option<Message> {
        let mut i = 0;
        while i < K {
            let (axis, rest) = (Self::AXES[i], i + 1);
            if axis.unsigned_abs() > MAX_RANK || axis == MAX_RANK as isize {
                return Some(Message::new("axis ").number(axis).text(" is out of range"));
            }
            let mut j = rest;
            while j < K {
                if Self::AXES[j] == axis {
                    return Some(Message::new("axis ").number(axis).text(" is repeated"));
                }
                j += 1;
            }
            i = rest;
        }
        None
    }
}

/// A list of axes checked at compile time, for the operations that take several.
///
/// Negative axes count from the end. A repeated axis and an axis out of range both fail
/// `cargo check`.
///
/// ```
/// use axisfuse::{prelude::*, rank::{Axes, AxisList, HasAxes}};
///
/// fn count<L: AxisList, const K: usize>(_: Axes<L, K>) -> usize
/// where
///     Rank<3>: HasAxes<L>,
/// {
///     K
/// }
/// assert_eq!(count(axes![0, -1]), 2);
/// ```
#[macro_export]
macro_rules! axes {
    ($($axis:expr),* $(,)?) => { $crate::__checked_list!(Axes, $($axis),*) };
}

/// Ranks that have every axis in the list `L`, and in which those are distinct. [`Dyn`] passes, and
/// is checked at run time.
pub trait HasAxes<L>: AnyRank {}

impl<R: AnyRank> HasAxes<End> for R {}

// The parts are bounds on `()`. Were they on the rank, the compiler would report the whole list in
// place of the part that fails.
impl<R: HasAxes<Rest>, const A: isize, Rest> HasAxes<Axis<A, Rest>> for R where
    (): InRange<R, A> + DiffersFromAll<R, A, Rest>
{
}

#[diagnostic::on_unimplemented(
    message = "axis {A} is out of range for an expression of `{R}`",
    label = "this lists axis {A}"
)]
pub trait InRange<R, const A: isize> {}

#[diagnostic::do_not_recommend]
impl<R: HasAxis<A>, const A: isize> InRange<R, A> for () {}

#[diagnostic::on_unimplemented(
    message = "an axis is repeated: {A} and {B} are the same axis of an expression of `{R}`",
    label = "this lists both"
)]
pub trait Differs<R, const A: isize, const B: isize> {}

#[diagnostic::do_not_recommend]
impl<R: DistinctAxes<A, B>, const A: isize, const B: isize> Differs<R, A, B> for () {}

/// In rank `R`, axis `A` is none of those in the list `L`.
pub trait DiffersFromAll<R, const A: isize, L> {}

impl<R, const A: isize> DiffersFromAll<R, A, End> for () {}

impl<R, const A: isize, const B: isize, Rest> DiffersFromAll<R, A, Axis<B, Rest>> for () where
    (): Differs<R, A, B> + DiffersFromAll<R, A, Rest>
{
}

/// Ranks in which `A` and `B` are not the same axis. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "an axis is repeated: {A} and {B} are the same axis of an expression of `{Self}`",
    label = "these axes must differ"
)]
pub trait DistinctAxes<const A: isize, const B: isize>: AnyRank {}

#[diagnostic::do_not_recommend]
impl<const N: usize, const A: isize, const B: isize> DistinctAxes<A, B> for Rank<N>
where
    Const<N>: ToUInt,
    Signed<A>: Place<U<N>>,
    Signed<B>: Place<U<N>>,
    <Signed<A> as Place<U<N>>>::Value:
        IsEqual<<Signed<B> as Place<U<N>>>::Value, Output = typenum::False>,
{
}

#[diagnostic::do_not_recommend]
impl<const A: isize, const B: isize> DistinctAxes<A, B> for Dyn {}

/// An axis's position in rank `N`, plus the highest rank. An axis out of range has one too, so it
/// is not also reported as repeated.
pub trait Place<N> {
    type Value;
}

macro_rules! places {
    ($($k:literal)*) => {$(
        impl<N> Place<N> for Signed<$k> {
            type Value = U<{ MAX_RANK + $k }>;
        }
        impl<N: Add<U<{ MAX_RANK - 1 - $k }>>> Place<N> for Signed<{ -1 - $k }> {
            type Value = Sum<N, U<{ MAX_RANK - 1 - $k }>>;
        }
    )*};
}
places!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
