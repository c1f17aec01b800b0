//! strided-perm. Its interface plans inside every call.

use crate::cases::{Layout, strides};
use crate::contender::{Contender, Role};
use bytemuck::Pod;
use strided_view::{StridedView, StridedViewMut};
use threadteam::{Exec, Pool};

/// Runs on all of `pool`, or on the calling thread if there is none.
pub fn contender<'a, T: Pod + Send + Sync>(
    layout: &'a Layout,
    src: &'a [T],
    pool: Option<&'a Pool>,
) -> Contender<'a> {
    let signed_strides = |shape: &[usize]| -> Vec<isize> {
        strides(shape).into_iter().map(|stride| stride as isize).collect()
    };
    Contender::new("strided-perm", Role::Peer, move |dst: &mut [T], batch| {
        let src: StridedView<T> =
            StridedView::new(src, &layout.shape, &signed_strides(&layout.shape), 0).unwrap();
        let src = src.permute(&layout.perm).unwrap();
        let shape = layout.dst_shape();
        let mut dst = StridedViewMut::new(dst, &shape, &signed_strides(&shape), 0).unwrap();
        let mut exec = match pool {
            Some(pool) => Exec::new(pool, pool.width().get()).unwrap(),
            None => Exec::serial(),
        };
        batch.time(|| strided_perm::copy_into(&mut dst, &src, exec.reborrow()).unwrap())
    })
}
