//! ndarray's `assign` and `Zip`, with a static rank wherever it has one.

use crate::cases::Layout;
use crate::contender::{Batch, Contender, Role};
use crate::suites::fused::{Formula, Operands};
use ::ndarray::{ArrayView, ArrayViewMut, Dimension, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn, Zip};
use bytemuck::Pod;
use std::time::Duration;

macro_rules! at_rank {
    ($layout:expr, $function:ident($($argument:expr),*)) => {
        match $layout.shape.len() {
            2 => $function::<Ix2, _>($($argument),*),
            3 => $function::<Ix3, _>($($argument),*),
            4 => $function::<Ix4, _>($($argument),*),
            5 => $function::<Ix5, _>($($argument),*),
            6 => $function::<Ix6, _>($($argument),*),
            _ => $function::<IxDyn, _>($($argument),*),
        }
    };
}

pub fn permute<'a, T: Pod + Send + Sync>(
    layout: &Layout,
    src: &'a [T],
    threads: usize,
) -> Contender<'a> {
    let layout = layout.merged();
    Contender::new("ndarray", Role::Peer, move |dst: &mut [T], batch| {
        at_rank!(layout, assign(&layout, src, dst, threads, batch))
    })
}

pub fn fused<'a>(formula: Formula, layout: &Layout, operands: Operands<'a>) -> Contender<'a> {
    let layout = layout.merged();
    Contender::new("ndarray", Role::Peer, move |dst: &mut [f32], batch| {
        at_rank!(layout, zip(formula, &layout, [operands.a, operands.b, operands.c], dst, batch))
    })
}

fn assign<D: Dimension, T: Copy + Send + Sync>(
    layout: &Layout,
    src: &[T],
    dst: &mut [T],
    threads: usize,
    batch: Batch,
) -> Duration {
    let (src, mut dst) = (permuted::<D, T>(layout, src), destination::<D, T>(layout, dst));
    if threads == 1 {
        batch.time(|| dst.assign(&src))
    } else {
        batch.time(|| Zip::from(&mut dst).and(&src).par_for_each(|dst, &src| *dst = src))
    }
}

fn zip<D: Dimension, T: ::ndarray::LinalgScalar>(
    formula: Formula,
    layout: &Layout,
    [a, b, c]: [&[T]; 3],
    dst: &mut [T],
    batch: Batch,
) -> Duration {
    let mut dst = destination::<D, T>(layout, dst);
    let shape = dst.raw_dim();
    let plain = |data| ArrayView::from_shape(shape.clone(), data).unwrap();
    let a = permuted::<D, T>(layout, a);
    match formula {
        Formula::Add => {
            let b = plain(b);
            batch.time(|| Zip::from(&mut dst).and(&a).and(&b).for_each(|dst, &a, &b| *dst = a + b))
        }
        Formula::AddMultiply => {
            let (b, c) = (permuted::<D, T>(layout, b), plain(c));
            batch.time(|| {
                let zip = Zip::from(&mut dst).and(&a).and(&b).and(&c);
                zip.for_each(|dst, &a, &b, &c| *dst = (a + b) * c);
            })
        }
    }
}

fn permuted<'a, D: Dimension, T>(layout: &Layout, data: &'a [T]) -> ArrayView<'a, T, D> {
    let view = ArrayView::from_shape(&layout.shape[..], data).unwrap();
    view.permuted_axes(&layout.perm[..]).into_dimensionality().unwrap()
}

fn destination<'a, D: Dimension, T>(layout: &Layout, data: &'a mut [T]) -> ArrayViewMut<'a, T, D> {
    let view = ArrayViewMut::from_shape(layout.dst_shape(), data).unwrap();
    view.into_dimensionality().unwrap()
}
