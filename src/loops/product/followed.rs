//! Blocks for a factor that is read once, where it lies, as a matrix is by a vector.
//!
//! Nothing of it need stay in the cache, and all the time goes to reading it. Processors do that best by
//! themselves, from a few long streams. So a block is one long run of that factor, which is not prefetched,
//! and the rows of each tile are spread evenly over it.

use super::{
    axes::{Group, List, RESULT},
    form::Form,
    search::Search,
};
use crate::simd::LINE;

/// The other factor may be packed if it is so many times smaller.
const SMALLER: f64 = 4.0;

/// That factor and the extents of a block, if the product has one with long runs.
pub fn block(
    &Search { axes, orders, form, limits, .. }: &Search<'_>,
) -> Option<(usize, List<usize>)> {
    let Form { row, packed, .. } = form;
    let group = axes[row[0]].group;
    let has_all = |t: usize| orders[t].len() == axes.list.len();
    let t = (0..RESULT).find(|&t| has_all(t) && !packed[t] && orders[t].starts_with(row))?;
    if packed[1 - t] && axes.bytes()[1 - t] > axes.bytes()[t] / SMALLER {
        return None;
    }
    let mut extents: List<usize> = axes.list.iter().map(|_| 1).collect();
    // The tables have other entries beside those of this factor.
    let (mut run, mut entries) = (axes.size, limits.entries / 2);
    // A row that is used again, of the other factor or of the result, must stay in the cache.
    let longest = if has_all(1 - t) { 2 * limits.cache } else { limits.cache / 4 };
    for (k, &it) in orders[t].iter().enumerate() {
        let (axis, stride) = (axes[it], axes[it].strides[t]);
        // A sum along the row may go on along one more axis.
        let is_stretch = k == row.len() && group == Group::Terms && axis.group == group;
        let most = match k < row.len() {
            true if k + 1 < row.len() => axis.extent,
            true => (longest / run).max(1).next_multiple_of(LINE),
            false if is_stretch => (longest / run).clamp(1, entries),
            // Along any other, its streams would jump.
            false if axis.group == Group::Terms && group == Group::Terms => break,
            false => entries,
        };
        if stride <= 0 || (stride as usize > run + LINE / 2 && run < longest / 2) {
            break;
        }
        let extent = axis.extent.min(most);
        (extents[usize::from(it)], run) = (extent, run.saturating_mul(extent));
        if k >= row.len() && !is_stretch {
            entries /= extent;
            if extent < axis.extent {
                break;
            }
        }
    }
    // Each term of a row of the result is a run of its own, and has an entry in a table of its own.
    if let Some(terms) = axes.first(&orders[t], Group::Terms).filter(|_| group == Group::Columns) {
        let extent = &mut extents[usize::from(terms)];
        *extent = axes[terms].extent.min(limits.entries / 4).max(*extent);
    }
    let own = row.iter().map(|&it| extents[usize::from(it)]);
    let has_row = own.clone().all(|extent| extent > 1)
        && match group {
            Group::Terms => true,
            Group::Columns => own.product::<usize>() * axes.size > 2 * LINE,
            Group::Batch | Group::Rows => false,
        };
    (has_row && run >= limits.cache / 16 && axes.bytes()[t] > limits.cache as f64)
        .then_some((t, extents))
}
