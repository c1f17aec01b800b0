//! Sets of axes known at run time.

use super::{MAX_RANK, permutation::Fault, shape};
use crate::{Result, error::error};

/// Distinct axes, counted from the front.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AxisSet(u32);

impl AxisSet {
    pub const EMPTY: Self = Self(0);

    /// Checks that `axes` are distinct axes of `rank`, with an error that names `operation`.
    /// Negative axes count from the end.
    pub fn new(operation: &str, axes: &[isize], rank: usize) -> Result<Self> {
        if rank > MAX_RANK {
            return Err(error!(
                Axis,
                "{operation}: rank {rank} is above the highest rank, {MAX_RANK}"
            ));
        }
        match Fault::find(axes, rank) {
            Some(fault) => Err(error!(
                Axis,
                "{operation}: {} in axes {axes:?} for rank {rank}",
                fault.describe().as_str()
            )),
            None => Ok(axes.iter().filter_map(|&axis| shape::position(axis, rank)).collect()),
        }
    }

    /// Every axis of `rank`.
    #[inline]
    pub fn all(rank: usize) -> Self {
        (0..rank).collect()
    }

    #[inline]
    pub fn only(axis: usize) -> Self {
        Self::EMPTY.with(axis)
    }

    #[inline]
    pub fn with(self, axis: usize) -> Self {
        Self(self.0 | 1 << axis)
    }

    #[inline]
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The axes in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        core::iter::from_fn(move || {
            let axis = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(axis)
        })
    }
}

impl FromIterator<usize> for AxisSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        axes.into_iter().fold(Self::EMPTY, Self::with)
    }
}
