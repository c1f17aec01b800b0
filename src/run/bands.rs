//! Cuts a formula's cuboid along one loop into bands whose buffers stay near the first-level cache.
//!
//! All the bands share one choice of order, rows and buffers. That takes about as long as two thousand
//! elements do, and parts that were requests of their own would each make it anew.

use super::operand::Operand;
use crate::{
    layout::volume,
    plan::limits::{SHORT_RUN, VECTOR},
    simd::LINE,
};

/// What is left of the loop that is cut.
pub struct Bands {
    pub along: usize,
    /// The steps after the current band.
    left: usize,
}

/// The bytes of an operand's elements that are evenly apart in memory, with `extent` steps `along` one loop.
fn run(operand: &Operand<'_, '_>, along: usize, extent: usize) -> usize {
    let steps =
        || operand.dims.iter().map(|dim| if dim.extent > 1 { dim.from.unsigned_abs() } else { 0 });
    let (Some(least), mut count) = (steps().filter(|&it| it > 0).min(), 1) else {
        return usize::MAX;
    };
    while let Some(k) = steps().position(|it| it == least.saturating_mul(count)) {
        if k == along {
            return count * extent * operand.format.size;
        }
        count *= operand.dims[k].extent;
    }
    usize::MAX
}

impl Bands {
    /// Narrows `operands` to the first band, if they are in memory and would stage more than so many `bytes` in this
    /// `order`. A band leaves each a line at least, and four of those that are used in place.
    #[inline(never)]
    pub fn new(operands: &mut [Operand<'_, '_>], order: &[usize], bytes: usize) -> Option<Self> {
        let (heavy, whole) = (|| operands.iter().filter(|it| it.weight > 0), &*operands[0].dims);
        let staged = || operands.iter().filter(|it| it.reach(order).is_none());
        let each: usize = staged().filter(|it| it.weight > 0).map(|it| it.format.size).sum();
        if volume(whole).saturating_mul(each) <= bytes || operands.iter().any(|it| it.at.is_err()) {
            return None;
        }
        // What repeats along the short rows of a band fills a buffer too.
        let spread = staged().filter(|it| it.weight == 0 && it.is_spread(order));
        let each = each + spread.map(|it| it.format.size).sum::<usize>();
        let band = |&along: &usize| {
            // The rest is for the gaps between rows.
            let (all, room) = (whole[along].extent, bytes / 8 * 7 / each);
            let most = room / (volume(whole) / all);
            let grain = 1 << most.min(VECTOR).checked_ilog2()?;
            let extent = all.div_ceil(all.div_ceil(most / grain * grain)).next_multiple_of(grain);
            let merit = |it: &Operand<'_, '_>| match it.reach(order) {
                Some(_) => run(it, along, extent) / (SHORT_RUN / LINE),
                None => run(it, along, extent),
            };
            Some((heavy().map(merit).min()?, along, extent))
        };
        let best = order.iter().filter_map(band).max_by_key(|&(shortest, ..)| shortest);
        let (_, along, extent) =
            best.filter(|&(shortest, ..)| shortest >= LINE.min(bytes / LINE))?;
        let left = operands[0].dims[along].extent - extent;
        operands.iter_mut().for_each(|it| it.dims[along].extent = extent);
        Some(Self { along, left })
    }

    /// Moves `operands` on to the next band, if there is one.
    pub fn advance(&mut self, operands: &mut [Operand<'_, '_>]) -> bool {
        for operand in operands.iter_mut().filter(|it| it.dims[self.along].from != 0) {
            let dim = &mut operand.dims[self.along];
            operand.at = operand.at.map(|at| at.wrapping_offset(dim.extent as isize * dim.from));
            dim.extent = dim.extent.min(self.left);
        }
        let extent = operands[0].dims[self.along].extent;
        self.left -= extent;
        extent > 0
    }
}
