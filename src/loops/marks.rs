//! A mask that is set at one listed place in each row.

use super::{generate::Generate, indices::position};
use crate::{
    layout::{Dim, Dims, Integer, OrderBy, Span, for_each_step},
    node::request::flatten,
    simd::Supported,
};

/// Its elements are `bool`s, and it has an index for each row.
#[derive(Clone, Copy)]
pub struct Marks<'i, I>(pub &'i [I]);

impl<I: Integer> Generate for Marks<'_, I> {
    fn is_single(&self) -> bool {
        false
    }

    unsafe fn fill(&self, _: Supported, shape: &[usize], spans: &[Span], out: *mut u8) {
        let (last, rows) = (spans.len() - 1, &mut Dims::new());
        let (first, Span { start, len, step, to }) =
            (flatten(&shape[..last], &spans[..last], rows), spans[last]);
        // SAFETY: the places of the box.
        unsafe {
            clear(spans, out);
            for_each_step(rows, |row, target| {
                let past =
                    position(self.0[(first + row) as usize], shape[last]).wrapping_sub(start);
                let k = if step == 1 { past } else { past / step };
                if k < len && k * step == past {
                    out.offset(target + k as isize * to).write(true.into());
                }
            });
        }
    }

    unsafe fn fill_listed(&self, shape: &[usize], entries: &[(isize, isize)], out: *mut u8) {
        let columns = shape[shape.len() - 1];
        for &(at, target) in entries {
            let (row, column) = (at as usize / columns, at as usize % columns);
            // SAFETY: the caller's contract.
            unsafe { out.offset(target).write((position(self.0[row], columns) == column).into()) };
        }
    }
}

/// # Safety
///
/// The targets of `spans` from `out` must be writable bytes.
unsafe fn clear(spans: &[Span], out: *mut u8) {
    let long = spans.iter().filter(|span| span.len > 1);
    let mut dims: Dims = long.map(|span| Dim { extent: span.len, from: 0, to: span.to }).collect();
    dims.order_by(|dim| dim.to.unsigned_abs());
    let (mut run, mut outer) = (1, &dims[..]);
    while let [next, others @ ..] = outer
        && next.to == run as isize
    {
        (run, outer) = (run * next.extent, others);
    }
    // SAFETY: the caller's contract.
    for_each_step(outer, |_, target| unsafe { out.offset(target).write_bytes(0, run) });
}
