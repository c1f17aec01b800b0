//! Bookkeeping for code that works along a list of axes, such as a reduction of your own.
//!
//! Negative axes count from the end. An axis that is repeated or out of range is an error that names
//! the function, the axes and the rank.
//!
//! ```
//! use axisfuse::{axes, prelude::*};
//!
//! let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
//! let order = axes::make_innermost(&[2, 0], 3)?.expect("they are not innermost yet");
//! assert_eq!(t.permute(order).shape(), [3, 4, 2]);
//! assert_eq!(t.permute(order).permute(order.inverse()).shape(), [2, 3, 4]);
//! # Ok::<(), axisfuse::Error>(())
//! ```

use crate::{
    Result,
    error::error,
    layout::{AxisSet, AxisVec, DynAxes, DynPermutation, PerAxis, shape},
};

/// Whether `axes` are the last axes of `rank`, in order. Invalid axes are not.
///
/// ```
/// use axisfuse::axes::are_innermost;
///
/// assert!(are_innermost(&[1, -1], 3) && !are_innermost(&[2, 1], 3));
/// ```
pub fn are_innermost(axes: &[isize], rank: usize) -> bool {
    let mut from_last = axes.iter().rev().zip((0..rank).rev());
    axes.len() <= rank && from_last.all(|(&axis, at)| shape::position(axis, rank) == Some(at))
}

/// [`are_innermost`], with an error that names `operation`.
///
/// ```
/// let error = axisfuse::axes::check_innermost("softmax", &[0], 2).unwrap_err();
/// assert_eq!(error.to_string(), "softmax: axes [0] are not the innermost of rank 2, in order");
/// ```
pub fn check_innermost(operation: &str, axes: &[isize], rank: usize) -> Result<()> {
    AxisSet::new(operation, axes, rank)?;
    match are_innermost(axes, rank) {
        true => Ok(()),
        false => Err(error!(
            Axis,
            "{operation}: axes {axes:?} are not the innermost of rank {rank}, in order"
        )),
    }
}

/// The last `count` axes of `rank`.
///
/// ```
/// assert_eq!(axisfuse::axes::innermost(2, 4)?, [2, 3]);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn innermost(count: usize, rank: usize) -> Result<DynAxes<isize>> {
    AxisSet::new("innermost", &[], rank)?;
    match rank.checked_sub(count) {
        Some(first) => Ok(PerAxis::build(count, |i| (first + i) as isize)),
        None => Err(error!(Axis, "innermost: rank {rank} does not have {count} axes")),
    }
}

/// The permutation that puts `axes` last, in the order given, or `None` if they are there already.
///
/// ```
/// use axisfuse::axes::make_innermost;
///
/// assert_eq!(make_innermost(&[0], 3)?.unwrap().as_slice(), [1, 2, 0]);
/// assert_eq!(make_innermost(&[2], 3)?, None);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn make_innermost(axes: &[isize], rank: usize) -> Result<Option<DynPermutation>> {
    let order = kept_then_listed("make_innermost", axes, rank)?;
    Ok((!are_innermost(axes, rank)).then_some(order))
}

/// The permutation that undoes `permutation`: `inverse[permutation[i]] = i`.
///
/// ```
/// assert_eq!(axisfuse::axes::inverse(&[-1, 0, 1])?.as_slice(), [1, 2, 0]);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn inverse(permutation: &[isize]) -> Result<DynPermutation> {
    Ok(kept_then_listed("inverse", permutation, permutation.len())?.inverse())
}

/// The extents that a reduction over `axes` keeps, and those that it reduces, in the order of `axes`.
/// It splits an index in the same way.
///
/// ```
/// let (kept, reduced) = axisfuse::axes::split_shape(&[2, 3, 4], &[2, 0])?;
/// assert!(kept == [3] && reduced == [4, 2]);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn split_shape(shape: &[usize], axes: &[isize]) -> Result<(DynAxes<usize>, DynAxes<usize>)> {
    let order = kept_then_listed("split_shape", axes, shape.len())?;
    let (kept, reduced) = order.as_slice().split_at(shape.len() - axes.len());
    let extents = |axes: &[usize]| PerAxis::build(axes.len(), |i| shape[axes[i]]);
    Ok((extents(kept), extents(reduced)))
}

/// Undoes [`split_shape`]: the index that has `reduced[i]` on `axes[i]`, and `kept` on the others.
///
/// ```
/// assert_eq!(axisfuse::axes::combine_locations(&[3], &[4, 2], &[2, 0])?, [2, 3, 4]);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn combine_locations(
    kept: &[usize],
    reduced: &[usize],
    axes: &[isize],
) -> Result<DynAxes<usize>> {
    if reduced.len() != axes.len() {
        return Err(error!(
            Axis,
            "combine_locations: location {reduced:?} does not have one index for each of axes {axes:?}"
        ));
    }
    interleave("combine_locations", kept, axes, |i| reduced[i])
}

/// The shape that a reduction over `axes` has if it keeps them, from the one that it has if not.
///
/// ```
/// assert_eq!(axisfuse::axes::restore_reduced(&[3], &[0, 2])?, [1, 3, 1]);
/// # Ok::<(), axisfuse::Error>(())
/// ```
pub fn restore_reduced(kept: &[usize], axes: &[isize]) -> Result<DynAxes<usize>> {
    interleave("restore_reduced", kept, axes, |_| 1)
}

fn interleave(
    operation: &str,
    kept: &[usize],
    axes: &[isize],
    reduced: impl Fn(usize) -> usize,
) -> Result<DynAxes<usize>> {
    let rank = kept.len() + axes.len();
    let places = kept_then_listed(operation, axes, rank)?.inverse();
    Ok(PerAxis::build(rank, |axis| match places.as_slice()[axis] {
        place if place < kept.len() => kept[place],
        place => reduced(place - kept.len()),
    }))
}

/// The other axes of `rank` in ascending order, then `axes`.
fn kept_then_listed(operation: &str, axes: &[isize], rank: usize) -> Result<DynPermutation> {
    let listed = AxisSet::new(operation, axes, rank)?;
    let kept = (0..rank).filter(|&axis| !listed.contains(axis)).map(|axis| axis as isize);
    let order: AxisVec<isize> = kept.chain(axes.iter().copied()).collect();
    DynPermutation::new(&order)
}
