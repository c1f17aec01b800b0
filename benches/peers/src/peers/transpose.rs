//! The `transpose` crate, wherever a case is a batch of matrix transpositions.

use crate::cases::Layout;
use crate::contender::{Batch, Contender, Role};
use bytemuck::Pod;
use std::time::Duration;

pub fn contender<'a, T: Pod>(layout: &Layout, src: &'a [T]) -> Contender<'a> {
    let Layout { shape, perm } = layout.merged();
    Contender::new("transpose", Role::Peer, move |dst: &mut [T], batch| {
        let (rows, columns, kept) = match (&perm[..], &shape[..]) {
            ([1, 0], &[rows, columns]) | ([0, 2, 1], &[_, rows, columns]) => (rows, columns, 1),
            ([1, 0, 2], &[rows, columns, kept]) | ([0, 2, 1, 3], &[_, rows, columns, kept]) => {
                (rows, columns, kept)
            }
            _ => return None,
        };
        // A short kept last axis becomes part of the element, as a pixel type would make it.
        let run = match kept {
            1 => matrices::<T, 1>,
            2 => matrices::<T, 2>,
            3 => matrices::<T, 3>,
            4 => matrices::<T, 4>,
            20 => matrices::<T, 20>,
            64 => matrices::<T, 64>,
            _ => return None,
        };
        Some(run(src, dst, rows, columns, batch))
    })
}

fn matrices<T: Copy, const KEPT: usize>(
    src: &[T],
    dst: &mut [T],
    rows: usize,
    columns: usize,
    batch: Batch,
) -> Duration {
    let (src, dst) = (src.as_chunks::<KEPT>().0, dst.as_chunks_mut::<KEPT>().0);
    let len = rows * columns;
    batch.time(|| {
        for (src, dst) in src.chunks(len).zip(dst.chunks_mut(len)) {
            ::transpose::transpose(src, dst, columns, rows);
        }
    })
}
