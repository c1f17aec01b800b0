//! Permutations as values: their inverses, compositions and lists of swaps.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::{
    AnyRank, AxisList, AxisVec, Dyn, DynPermutation, Integer, MAX_RANK, PerAxis, Perm, Permutation,
    PermutationOf, shape,
};
use crate::{Error, Result, error::error, sealed::Sealed};

impl<R: AnyRank> PermutationOf<R> {
    /// `axis` must give each axis of `rank` once.
    #[inline]
    fn build(rank: usize, axis: impl FnMut(usize) -> usize) -> Self {
        Self { axes: PerAxis::build(rank, axis) }
    }

    /// Checks axes of any integer type, as a model file has them. Negative axes count from the end.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(Permutation::<3>::from_slice(&[-1i64, 0, 1])?.as_slice(), [2, 0, 1]);
    /// assert!(Permutation::<2>::from_slice(&[-1i64, 0, 1]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    pub fn from_slice<I: Integer>(axes: &[I]) -> Result<Self> {
        Self::from_integers(axes.len(), |i| axes[i].widen())
    }

    pub(crate) fn from_integers(len: usize, axis: impl Fn(usize) -> i128) -> Result<Self> {
        if len > MAX_RANK {
            return Err(error!(
                Axis,
                "a permutation of {len} axes is above the highest rank, {MAX_RANK}"
            ));
        }
        let rank = R::STATIC.unwrap_or(len);
        let given: AxisVec<i128> = (0..len).map(axis).collect();
        let narrow = |&axis: &i128| {
            isize::try_from(axis).map_err(|_| {
                error!(
                    Axis,
                    "{given:?} is not a permutation for rank {rank}: axis {axis} is out of range"
                )
            })
        };
        Self::for_rank(&given.iter().map(narrow).collect::<Result<AxisVec<_>>>()?, rank)
    }

    /// The permutation that undoes this one: `inverse[self[i]] = i`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(Permutation::new([-1, 0, 1])?.inverse().as_slice(), [1, 2, 0]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[must_use]
    pub fn inverse(self) -> Self {
        let mut inverse = self;
        for (i, &axis) in self.as_slice().iter().enumerate() {
            inverse.axes.as_mut()[axis] = i;
        }
        inverse
    }

    /// Whether every axis stays where it is.
    pub fn is_identity(self) -> bool {
        self.as_slice().iter().enumerate().all(|(i, &axis)| i == axis)
    }

    /// A shortest list of swaps of axes that, made in order, equal this permutation. It has as many
    /// as the rank less the number of cycles.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let order = Permutation::new([3, 4, 2, 0, 1])?;
    /// assert_eq!(order.to_swaps(), [(0, 3), (1, 4)]);
    /// assert_eq!(Permutation::from_swaps(&order.to_swaps())?, order);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    pub fn to_swaps(self) -> Vec<(usize, usize)> {
        let mut current: AxisVec<usize> = (0..self.as_slice().len()).collect();
        let mut swaps = Vec::new();
        // Each swap puts one axis in its place, and the last swap of a cycle two.
        for (i, axis) in self.as_slice().iter().enumerate() {
            if let Some(j) = (i + 1..current.len()).find(|&j| current[j] == *axis) {
                current.swap(i, j);
                swaps.push((i, j));
            }
        }
        swaps
    }

    fn followed_by(self, next: Self) -> Self {
        Self::build(next.as_slice().len(), |i| self.as_slice()[next.as_slice()[i]])
    }

    fn after_swaps<I: Integer>(mut self, swaps: &[(I, I)]) -> Result<Self> {
        let rank = self.as_slice().len();
        for &(first, second) in swaps {
            let (first, second) = (first.widen(), second.widen());
            let position = |axis| {
                shape::from_end(axis, rank).filter(|&at| at < rank).ok_or_else(|| {
                    error!(
                        Axis,
                        "from_swaps: axis {axis} of swap ({first}, {second}) is out of range for rank {rank}"
                    )
                })
            };
            self.axes.as_mut().swap(position(first)?, position(second)?);
        }
        Ok(self)
    }
}

impl<const N: usize> Permutation<N> {
    /// The permutation that moves nothing.
    pub fn identity() -> Self {
        Self::build(N, |i| i)
    }

    /// The permutation that reverses the axes, as `transpose` does.
    pub fn reversal() -> Self {
        Self::build(N, |i| N - 1 - i)
    }

    /// The permutation that equals these swaps of axes, made in order.
    pub fn from_swaps<I: Integer>(swaps: &[(I, I)]) -> Result<Self> {
        Self::identity().after_swaps(swaps)
    }

    /// The composition: `e.permute(p.then(q))` is `e.permute(p).permute(q)`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let order = Permutation::new([2, 0, 1])?;
    /// assert_eq!(order.then(Permutation::reversal()).as_slice(), [1, 0, 2]);
    /// assert_eq!(order.then(order.inverse()), Permutation::identity());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[must_use]
    pub fn then(self, next: impl Into<Self>) -> Self {
        self.followed_by(next.into())
    }
}

impl DynPermutation {
    /// The permutation of `rank` axes that moves nothing.
    pub fn identity(rank: usize) -> Result<Self> {
        shape::check_rank::<Dyn>(rank).map(|()| Self::build(rank, |i| i))
    }

    /// The permutation that reverses `rank` axes, as `transpose` does.
    pub fn reversal(rank: usize) -> Result<Self> {
        let mut order = Self::identity(rank)?;
        order.axes.reverse();
        Ok(order)
    }

    /// The permutation of `rank` axes that equals these swaps, made in order.
    pub fn from_swaps<I: Integer>(swaps: &[(I, I)], rank: usize) -> Result<Self> {
        Self::identity(rank)?.after_swaps(swaps)
    }

    /// The composition: `e.permute(p.then(q)?)` is `e.permute(p).permute(q)`. It is an error if the
    /// lengths differ.
    pub fn then(self, next: impl Into<Self>) -> Result<Self> {
        let next = next.into();
        let (first, second) = (self.as_slice(), next.as_slice());
        if first.len() != second.len() {
            return Err(error!(
                Axis,
                "permutations {first:?} and {second:?} cannot be composed: they differ in rank"
            ));
        }
        Ok(self.followed_by(next))
    }
}

impl<const N: usize> From<Permutation<N>> for DynPermutation {
    fn from(order: Permutation<N>) -> Self {
        Self::build(N, |i| order.axes[i])
    }
}

impl<const N: usize> TryFrom<DynPermutation> for Permutation<N> {
    type Error = Error;

    fn try_from(order: DynPermutation) -> Result<Self> {
        Self::from_slice(order.as_slice())
    }
}

impl<L: AxisList, const N: usize> From<Perm<L, N>> for Permutation<N> {
    fn from(_: Perm<L, N>) -> Self {
        Self::build(N, |i| Perm::<L, N>::AXES[i])
    }
}

impl<L: AxisList, const N: usize> From<Perm<L, N>> for DynPermutation {
    fn from(order: Perm<L, N>) -> Self {
        Permutation::from(order).into()
    }
}

impl<L: AxisList, const N: usize> Perm<L, N> {
    /// The permutation that undoes this one, computed in the type.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(perm![-1, 0, 1].inverse(), perm![1, 2, 0]);
    /// ```
    #[must_use]
    pub const fn inverse(self) -> Perm<Inverse<L, N>, N> {
        Perm::VALUE
    }

    /// The composition, computed in the type: `e.permute(p.then(q))` is `e.permute(p).permute(q)`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// assert_eq!(perm![2, 0, 1].then(perm![2, 1, 0]), perm![1, 0, 2]);
    /// ```
    #[must_use]
    pub const fn then<M: AxisList>(self, _next: Perm<M, N>) -> Perm<Composed<L, M, N>, N> {
        Perm::VALUE
    }
}

impl<L: AxisList, M: AxisList, const N: usize> PartialEq<Perm<M, N>> for Perm<L, N> {
    fn eq(&self, _: &Perm<M, N>) -> bool {
        Self::AXES == Perm::<M, N>::AXES
    }
}

impl<L: AxisList, const N: usize> Eq for Perm<L, N> {}

/// The list of the permutation that undoes `Perm<L, N>`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inverse<L, const N: usize>(PhantomData<L>);

impl<L, const N: usize> Sealed for Inverse<L, N> {}
impl<L: AxisList, const N: usize> AxisList for Inverse<L, N> {
    const LEN: usize = N;
    const AXES: [isize; MAX_RANK] = {
        let mut axes = [0; MAX_RANK];
        let mut i = 0;
        while i < N {
            axes[Perm::<L, N>::AXES[i]] = i as isize;
            i += 1;
        }
        axes
    };
}

/// The list of the permutation that equals `Perm<L, N>` followed by `Perm<M, N>`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Composed<L, M, const N: usize>(PhantomData<(L, M)>);

impl<L, M, const N: usize> Sealed for Composed<L, M, N> {}
impl<L: AxisList, M: AxisList, const N: usize> AxisList for Composed<L, M, N> {
    const LEN: usize = N;
    const AXES: [isize; MAX_RANK] = {
        let mut axes = [0; MAX_RANK];
        let mut i = 0;
        while i < N {
            axes[i] = Perm::<L, N>::AXES[Perm::<M, N>::AXES[i]] as isize;
            i += 1;
        }
        axes
    };
}
