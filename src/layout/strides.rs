//! Checks and arithmetic on strides, counted in elements.

use super::{AnyRank, AxisVec, OrderBy, PerAxis, shape};
use crate::{Result, error::error};

/// The strides of a contiguous row-major buffer. `shape` must have passed [`shape::count`].
#[inline]
pub fn row_major<R: AnyRank>(shape: &[usize]) -> R::Strides {
    let mut strides = R::Strides::build(shape.len(), |_| 0);
    let mut stride = 1;
    for (slot, &extent) in strides.as_mut().iter_mut().zip(shape).rev() {
        *slot = stride;
        stride *= extent.max(1) as isize;
    }
    strides
}

/// Whether the elements lie in row-major order with no gaps.
pub fn is_row_major(shape: &[usize], strides: &[isize]) -> bool {
    let mut expected = 1;
    let mut dense = true;
    for (&extent, &stride) in shape.iter().zip(strides).rev() {
        dense &= extent == 1 || stride == expected;
        expected *= extent as isize;
    }
    dense || expected == 0
}

/// The offset of the element at `index`, if there is one.
#[inline(always)]
pub fn offset(shape: &[usize], strides: &[isize], index: &[usize]) -> Option<isize> {
    if index.len() != shape.len() {
        return None;
    }
    let mut offset = 0isize;
    for ((&extent, &stride), &i) in shape.iter().zip(strides).zip(index) {
        if i >= extent {
            return None;
        }
        // An empty view may have any strides, and a later axis then refuses the index.
        offset = offset.wrapping_add((i as isize).wrapping_mul(stride));
    }
    Some(offset)
}

/// Checks that every element lies in a buffer of `len` elements, the first one at `offset`.
pub fn check_bounds(shape: &[usize], strides: &[isize], offset: usize, len: usize) -> Result<()> {
    if strides.len() != shape.len() {
        return Err(error!(Axis, "shape {shape:?} and strides {strides:?} differ in rank"));
    }
    if shape::count(shape)? == 0 {
        return match offset <= len {
            true => Ok(()),
            false => {
                Err(error!(Layout, "offset {offset} is past the end of a buffer of {len} elements"))
            }
        };
    }
    // The extents multiply to less than 2^63, so these sums stay far inside an i128.
    let (mut low, mut high) = (offset as i128, offset as i128);
    for (&extent, &stride) in shape.iter().zip(strides) {
        let reach = (extent - 1) as i128 * stride as i128;
        low += reach.min(0);
        high += reach.max(0);
    }
    if high.max(high - low) > isize::MAX as i128 {
        return Err(error!(
            Overflow,
            "the offsets of shape {shape:?} with strides {strides:?} from offset {offset} overflow"
        ));
    }
    if low < 0 || high >= len as i128 {
        return Err(error!(
            Layout,
            "shape {shape:?} with strides {strides:?} from offset {offset} reaches elements {low} to {high}, but the buffer has {len}"
        ));
    }
    Ok(())
}

/// Checks that no two indices share an element, for strides that passed [`check_bounds`].
///
/// Each stride must step over everything that the smaller ones reach. That also refuses a few
/// interleavings that happen not to collide, such as shape `[3, 2]` with strides `[2, 3]`; an exact
/// test is a subset-sum problem.
pub fn check_disjoint(shape: &[usize], strides: &[isize]) -> Result<()> {
    if shape.contains(&0) {
        return Ok(());
    }
    let axes = strides.iter().zip(shape).filter(|&(_, &extent)| extent > 1);
    let mut axes: AxisVec<_> =
        axes.map(|(stride, &extent)| (stride.unsigned_abs(), extent)).collect();
    axes.order_by(|&it| it);
    let mut reach = 0;
    for (stride, extent) in axes {
        if stride <= reach {
            return Err(error!(
                Layout,
                "a mutable view cannot have shape {shape:?} with strides {strides:?}: its axes overlap"
            ));
        }
        reach += stride * (extent - 1);
    }
    Ok(())
}
