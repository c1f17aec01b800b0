//! Checks and arithmetic on extents.

use super::{AnyRank, Dyn, DynAxes, MAX_RANK, PerAxis, Rank};
use crate::{Result, error::error, sealed::Seal};

/// The number of elements. As in NumPy, the non-zero extents of an empty shape must not overflow
/// either, so that its strides exist.
#[inline]
pub fn count(shape: &[usize]) -> Result<usize> {
    let mut product = 1usize;
    let mut empty = false;
    for &extent in shape {
        empty |= extent == 0;
        product = product.saturating_mul(extent.max(1));
    }
    if product > isize::MAX as usize {
        return Err(error!(Overflow, "the element count of shape {shape:?} overflows"));
    }
    Ok(if empty { 0 } else { product })
}

/// Checks that a buffer of `len` elements holds exactly `shape`.
#[inline]
pub fn check_len(shape: &[usize], len: usize) -> Result<()> {
    match count(shape)? {
        count if count == len => Ok(()),
        count => {
            Err(error!(Shape, "shape {shape:?} has {count} elements, but the buffer has {len}"))
        }
    }
}

/// Checks that two shapes have as many elements.
pub fn check_reshape(from: &[usize], to: &[usize]) -> Result<()> {
    match (count(from)?, count(to)?) {
        (old, new) if old == new => Ok(()),
        (old, new) => Err(error!(
            Shape,
            "cannot reshape {from:?}, with {old} elements, to {to:?}, with {new}"
        )),
    }
}

/// Checks that `R` can be the rank of something with `rank` axes.
#[inline]
pub fn check_rank<R: AnyRank>(rank: usize) -> Result<()> {
    match R::STATIC {
        Some(needed) if needed != rank => {
            Err(error!(Axis, "rank {needed} is needed, but there are {rank} axes"))
        }
        _ if rank > MAX_RANK => {
            Err(error!(Axis, "rank {rank} is above the highest rank, {MAX_RANK}"))
        }
        _ => Ok(()),
    }
}

/// A slice of extents as the shape type of `R`.
#[inline]
pub fn from_slice<R: AnyRank>(shape: &[usize]) -> Result<R::Shape> {
    check_rank::<R>(shape.len())?;
    Ok(R::Shape::build(shape.len(), |axis| shape[axis]))
}

/// The position of `axis`, which counts from the end if negative.
#[inline]
pub const fn position(axis: isize, rank: usize) -> Option<usize> {
    let position = if axis < 0 { axis + rank as isize } else { axis } as usize;
    if position < rank { Some(position) } else { None }
}

/// [`position`], with an error that names `operation`.
#[inline]
pub fn resolve(operation: &str, axis: isize, rank: usize) -> Result<usize> {
    position(axis, rank)
        .ok_or_else(|| error!(Axis, "{operation}: axis {axis} is out of range for rank {rank}"))
}

/// Widens `left` to the shape that it and `right` broadcast to.
pub fn broadcast(operation: &str, left: &mut [usize], right: &[usize]) -> Result<()> {
    if left.len() != right.len() {
        return Err(error!(
            Axis,
            "{operation}: shapes {left:?} and {right:?} differ in rank; `.expand()` gives the shorter one leading axes"
        ));
    }
    let clash = |(&a, &b): (&usize, &usize)| a != b && a != 1 && b != 1;
    if let Some(axis) = left.iter().zip(right).position(clash) {
        return Err(error!(
            Shape,
            "{operation}: shapes {left:?} and {right:?} differ on axis {axis}, and neither extent is 1"
        ));
    }
    for (a, &b) in left.iter_mut().zip(right) {
        if *a == 1 {
            *a = b;
        }
    }
    count(left).map(drop)
}

/// The row-major position of `index`. Extent-1 axes ignore their index, which is how they broadcast.
#[inline(always)]
pub fn flatten(shape: &[usize], index: &[usize]) -> usize {
    let step =
        |flat, (&extent, &i): (&usize, &usize)| if extent == 1 { flat } else { flat * extent + i };
    shape.iter().zip(index).fold(0, step)
}

/// Writes the index at row-major position `flat`. A position past the end leaves the first axis
/// out of range.
#[inline(always)]
pub fn unflatten(shape: &[usize], mut flat: usize, index: &mut [usize]) {
    for axis in (1..shape.len()).rev() {
        index[axis] = flat % shape[axis];
        flat /= shape[axis];
    }
    if let Some(first) = index.first_mut() {
        *first = flat;
    }
}

/// Steps `index` on in row-major order. After the last index it returns to zero and gives `false`.
#[inline]
pub fn advance(shape: &[usize], index: &mut [usize]) -> bool {
    for (i, &extent) in index.iter_mut().zip(shape).rev() {
        *i += 1;
        if *i < extent {
            return true;
        }
        *i = 0;
    }
    false
}

/// Checks that `operation` can add an axis to `rank`.
pub fn check_room(operation: &str, rank: usize) -> Result<()> {
    match rank < MAX_RANK {
        true => Ok(()),
        false => Err(error!(Axis, "{operation}: rank {rank} is already the highest rank")),
    }
}

/// The place of `bound` on an axis of `extent`, from 0 to `extent` itself. It counts from the end if
/// negative.
pub fn from_end(bound: i128, extent: usize) -> Option<usize> {
    let place = if bound < 0 { bound + extent as i128 } else { bound };
    usize::try_from(place).ok().filter(|&place| place <= extent)
}

/// The place of `index` on `axis` of `shape`, which the user has `given` that number. It counts from
/// the end if negative.
pub fn index(
    operation: &str,
    index: i128,
    (given, axis): (isize, usize),
    shape: &[usize],
) -> Result<usize> {
    from_end(index, shape[axis]).filter(|&place| place < shape[axis]).ok_or_else(|| {
        error!(
            Index,
            "{operation}: index {index} is out of range for axis {given} of shape {shape:?}"
        )
    })
}

/// A shape as an argument: `[usize; N]` for rank `N`, or a borrowed slice, array or vector for a
/// run-time rank, or the shape of any expression. It cannot be implemented outside the crate.
pub trait IntoShape {
    /// The shape's rank.
    type Rank: AnyRank;

    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn into_shape(self) -> Result<<Self::Rank as AnyRank>::Shape>;
}

impl<const N: usize> IntoShape for [usize; N] {
    type Rank = Rank<N>;
    const SEAL: Seal = Seal;

    #[inline]
    fn into_shape(self) -> Result<Self> {
        from_slice::<Rank<N>>(&self)
    }
}

impl<A: AsRef<[usize]> + ?Sized> IntoShape for &A {
    type Rank = Dyn;
    const SEAL: Seal = Seal;

    #[inline]
    fn into_shape(self) -> Result<DynAxes<usize>> {
        from_slice::<Dyn>(self.as_ref())
    }
}

impl IntoShape for DynAxes<usize> {
    type Rank = Dyn;
    const SEAL: Seal = Seal;

    #[inline]
    fn into_shape(self) -> Result<Self> {
        Ok(self)
    }
}
