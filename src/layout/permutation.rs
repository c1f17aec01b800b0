//! Permutations known at run time.

use core::fmt;

use super::{AnyRank, Dyn, Message, PerAxis, Rank, shape};
use crate::{Result, error::error};

/// An order of axes, checked once at run time: `out.shape[i] = in.shape[perm[i]]`.
///
/// Use it through [`Permutation`] or [`DynPermutation`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PermutationOf<R: AnyRank> {
    pub(super) axes: R::Shape,
}

/// An order of `N` axes, known at run time.
pub type Permutation<const N: usize> = PermutationOf<Rank<N>>;

/// An order of any number of axes, known at run time.
pub type DynPermutation = PermutationOf<Dyn>;

/// Why a list of axes is not a set of axes of some rank.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    OutOfRange(isize),
    Repeated(isize),
}

impl Fault {
    /// The first fault in `axes`. `rank` is at most [`MAX_RANK`](super::MAX_RANK).
    #[inline]
    pub const fn find(axes: &[isize], rank: usize) -> Option<Self> {
        let mut seen = 0u64;
        let mut i = 0;
        while i < axes.len() {
            match shape::position(axes[i], rank) {
                None => return Some(Self::OutOfRange(axes[i])),
                Some(axis) if seen >> axis & 1 == 1 => return Some(Self::Repeated(axes[i])),
                Some(axis) => seen |= 1 << axis,
            }
            i += 1;
        }
        None
    }

    pub const fn describe(self) -> Message {
        match self {
            Self::OutOfRange(axis) => Message::new("axis ").number(axis).text(" is out of range"),
            Self::Repeated(axis) => Message::new("axis ").number(axis).text(" is repeated"),
        }
    }
}

impl<const N: usize> Permutation<N> {
    /// Checks that `axes` names each axis once. Negative axes count from the end.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(Permutation::new([-1, 0, 1])?.as_slice(), [2, 0, 1]);
    /// assert!(Permutation::new([0, 0, 1]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    pub fn new(axes: [isize; N]) -> Result<Self> {
        Self::for_rank(&axes, N)
    }
}

impl DynPermutation {
    /// Checks that `axes` names each axis once. Negative axes count from the end.
    #[inline]
    pub fn new(axes: &[isize]) -> Result<Self> {
        Self::for_rank(axes, axes.len())
    }
}

impl<R: AnyRank> PermutationOf<R> {
    #[inline]
    pub(crate) fn for_rank(axes: &[isize], rank: usize) -> Result<Self> {
        shape::check_rank::<R>(rank)?;
        check(axes, rank)?;
        let position =
            |i: usize| if axes[i] < 0 { axes[i] + rank as isize } else { axes[i] } as usize;
        Ok(Self { axes: R::Shape::build(rank, position) })
    }

    /// The axes, all counted from the front.
    #[inline]
    pub fn as_slice(&self) -> &[usize] {
        self.axes.as_ref()
    }
}

#[inline]
fn check(axes: &[isize], rank: usize) -> Result<()> {
    if axes.len() != rank {
        return Err(error!(
            Axis,
            "permutation {axes:?} has {} axes, but the rank is {rank}",
            axes.len()
        ));
    }
    match Fault::find(axes, rank) {
        Some(fault) => Err(error!(
            Axis,
            "{axes:?} is not a permutation for rank {rank}: {}",
            fault.describe().as_str()
        )),
        None => Ok(()),
    }
}

impl<R: AnyRank> fmt::Debug for PermutationOf<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Permutation({:?})", self.axes)
    }
}
