//! libyuv's hand-written kernels, for bytes: it splits and merges two to four channels, and
//! transposes a plane.

use crate::cases::Layout;
use crate::contender::{Contender, Role};
use std::ffi::c_int as Int;

type In = *const u8;
type Out = *mut u8;

// Each pointer comes with the stride of its rows. The width and the height are last.
#[link(name = "yuv")]
#[rustfmt::skip]
unsafe extern "C" {
    fn TransposePlane(_: In, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn SplitUVPlane(_: In, _: Int, _: Out, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn SplitRGBPlane(_: In, _: Int, _: Out, _: Int, _: Out, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn SplitARGBPlane(_: In, _: Int, _: Out, _: Int, _: Out, _: Int, _: Out, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn MergeUVPlane(_: In, _: Int, _: In, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn MergeRGBPlane(_: In, _: Int, _: In, _: Int, _: In, _: Int, _: Out, _: Int, _: Int, _: Int);
    fn MergeARGBPlane(_: In, _: Int, _: In, _: Int, _: In, _: Int, _: In, _: Int, _: Out, _: Int, _: Int, _: Int);
}

/// For a case whose elements are bytes.
pub fn contender<'a>(layout: &Layout, src: &'a [u8]) -> Contender<'a> {
    let Layout { shape, perm } = layout.merged();
    Contender::new("libyuv", Role::Peer, move |dst: &mut [u8], batch| {
        let (([1, 0], &[rows, columns]) | ([0, 2, 1], &[_, rows, columns])) =
            (&perm[..], &shape[..])
        else {
            return None;
        };
        let len = rows * columns;
        Int::try_from(len).ok()?;
        Some(batch.time(|| {
            for (src, dst) in src.chunks_exact(len).zip(dst.chunks_exact_mut(len)) {
                transpose(src, dst, rows, columns);
            }
        }))
    })
}

/// Planes are passed as one long row. In memory, libyuv's ARGB is blue, green, red and alpha.
#[rustfmt::skip]
fn transpose(src: &[u8], dst: &mut [u8], rows: usize, columns: usize) {
    assert!([src.len(), dst.len()] == [rows * columns; 2]);
    let (from, to, r, c) = (src.as_ptr(), dst.as_mut_ptr(), rows as Int, columns as Int);
    let (input, output) = (|k| from.wrapping_add(k * columns), |k| to.wrapping_add(k * rows));
    // SAFETY: both sides hold the matrix, and each call covers it once.
    unsafe {
        match (rows, columns) {
            (_, 2) => SplitUVPlane(from, 0, to, 0, output(1), 0, r, 1),
            (_, 3) => SplitRGBPlane(from, 0, to, 0, output(1), 0, output(2), 0, r, 1),
            (_, 4) => SplitARGBPlane(from, 0, output(2), 0, output(1), 0, to, 0, output(3), 0, r, 1),
            (2, _) => MergeUVPlane(from, 0, input(1), 0, to, 0, c, 1),
            (3, _) => MergeRGBPlane(from, 0, input(1), 0, input(2), 0, to, 0, c, 1),
            (4, _) => MergeARGBPlane(input(2), 0, input(1), 0, from, 0, input(3), 0, to, 0, c, 1),
            _ => TransposePlane(from, c, to, r, c, r),
        }
    }
}
