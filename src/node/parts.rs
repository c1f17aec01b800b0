//! Requests cut into parts that fit a buffer.

use super::request::Request;
use crate::layout::{AxisVec, Dim, Dims, volume};

/// Which boxes of a source come fastest.
#[derive(Clone, Copy)]
pub struct Grain {
    /// The step through its positions that follows memory.
    pub direction: isize,
    /// It also reads memory along other axes, or has halos, so boxes should be short in none.
    pub compact: bool,
}

impl Grain {
    /// For a source of which nothing is known.
    pub const ANY: Self = Self { direction: 1, compact: true };
}

/// Visits even parts of `request`, of at most `most` elements, each with its offset in the target.
/// Along each dim they come in order.
pub fn for_each_part(
    request: Request<'_>,
    (most, grain): (usize, Grain),
    visit: &mut dyn FnMut(Request<'_>, isize),
) {
    /// How many times longer than its other sides a part's rows may be, in the target and in the source.
    const ROW: usize = 8;
    let (whole, mut part) = (request.dims, Dims::new());
    part.extend(whole.iter().copied());
    let row = whole.iter().filter(|dim| dim.extent > 1).min_by_key(|dim| dim.to.unsigned_abs());
    let first = row.unwrap_or(&Dim::ONCE);
    // A few channels make no row without the dim that goes on from them.
    let next = whole.iter().find(|dim| dim.extent > 1 && first.continues_as(**dim));
    let row = next.filter(|_| first.extent < 2 * ROW).unwrap_or(first);
    // Long rows that nothing rearranges are cut last of all.
    let is_straight =
        !grain.compact && first.from.abs() == grain.direction && row.extent >= 2 * ROW;
    while volume(&part) > most.max(1) {
        let is_row =
            |dim: &Dim| dim.to == first.to || dim.to == row.to || dim.from.abs() == grain.direction;
        let merit = |dim: &Dim| match is_row(dim) {
            _ if is_straight => 0,
            true => dim.extent,
            false => dim.extent.saturating_mul(ROW),
        };
        let long = part.iter_mut().filter(|dim| dim.extent > 1);
        let longest = long
            .max_by_key(|dim| (merit(dim), dim.to.unsigned_abs()))
            .expect("it is not one element");
        longest.extent = longest.extent.div_ceil(2);
    }
    for_each_like(request, &mut part, visit);
}

/// [`for_each_part`] for parts that have as many of the first dims whole as they can.
pub fn for_each_run(
    request: Request<'_>,
    mut most: usize,
    visit: &mut dyn FnMut(Request<'_>, isize),
) {
    let part = &mut request.dims.iter().copied().collect::<Dims>();
    for dim in part.iter_mut() {
        (dim.extent, most) = (dim.extent.min(most).max(1), most / dim.extent);
    }
    for_each_like(request, part, visit);
}

/// Visits the parts of `request` that have the extents of this `part`, or less at the ends.
#[inline(always)]
fn for_each_like(request: Request<'_>, part: &mut Dims, visit: &mut dyn FnMut(Request<'_>, isize)) {
    let (whole, mut done): (_, AxisVec<(usize, usize)>) = (request.dims, AxisVec::new());
    done.extend(part.iter().map(|dim| (0, dim.extent)));
    loop {
        let (mut start, mut target) = (request.start, 0);
        for ((dim, whole), &(first, most)) in part.iter_mut().zip(whole).zip(&done) {
            dim.extent = most.min(whole.extent - first);
            (start, target) = (start + first as isize * dim.from, target + first as isize * dim.to);
        }
        visit(Request { start, dims: part }, target);
        let goes_on = |&k: &usize| done[k].0 + done[k].1 < whole[k].extent;
        let Some(k) = (0..done.len()).find(goes_on) else { return };
        done[..k].iter_mut().for_each(|each| each.0 = 0);
        done[k].0 += done[k].1;
    }
}
