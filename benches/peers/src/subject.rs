//! Every call to axisfuse. Each function builds its views, then times a batch.

use crate::cases::Layout;
use crate::contender::Batch;
use crate::suites::fused::{Formula, Operands};
use crate::suites::image::{DEV, HEIGHT, MEAN, Rounding, WIDTH};
use crate::suites::windows::{Task, Work};
use axisfuse::prelude::*;
use num_complex::Complex;
use std::hint::black_box;
use std::time::Duration;

/// The instruction set in use, in lower case.
pub fn isa() -> String {
    crate::log::word(axisfuse::tuning::Isa::active())
}

fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|&axis| axis as isize).collect()
}

/// An element type of the case tables.
pub trait Permuted: bytemuck::Pod {
    fn permute(
        layout: &Layout,
        src: &[Self],
        dst: &mut [Self],
        parallel: bool,
        batch: Batch,
    ) -> Duration;
}

macro_rules! permuted {
    ($($element:ty),*) => {$(
        impl Permuted for $element {
            fn permute(
                layout: &Layout,
                src: &[Self],
                dst: &mut [Self],
                parallel: bool,
                batch: Batch,
            ) -> Duration {
                let (shape, axes) = (layout.dst_shape(), signed(&layout.perm));
                let src = DynView::from_slice(&layout.shape, src).unwrap();
                let mut dst = DynViewMut::from_slice(&shape, dst).unwrap();
                let permuted = src.permute(&axes).unwrap();
                if parallel {
                    batch.time(|| dst.par_assign(permuted))
                } else {
                    batch.time(|| dst.try_assign(permuted).unwrap())
                }
            }
        }
    )*};
}
permuted!(u8, u16, f32, f64, Complex<f32>, Complex<f64>);

/// Swaps axes 2 and 0 with static ranks. The extents stay hidden from the optimiser.
pub fn static_swap(shape: [usize; 3], src: &[f32], dst: &mut [f32], batch: Batch) -> Duration {
    let [a, b, c] = black_box(shape);
    let src = View::from_slice([a, b, c], src).unwrap();
    let mut dst = ViewMut::from_slice([c, b, a], dst).unwrap();
    let swapped = src.swapaxis::<2, 0>();
    batch.time(|| dst.assign(swapped))
}

pub fn accumulate(layout: &Layout, src: &[f32], dst: &mut [f32], batch: Batch) -> Duration {
    let (shape, axes) = (layout.dst_shape(), signed(&layout.perm));
    let src = DynView::from_slice(&layout.shape, src).unwrap();
    let mut dst = DynViewMut::from_slice(&shape, dst).unwrap();
    let permuted = src.permute(&axes).unwrap();
    batch.time(|| dst += 2.0f32 * permuted)
}

pub fn fused(
    formula: Formula,
    layout: &Layout,
    operands: Operands,
    dst: &mut [f32],
    batch: Batch,
) -> Duration {
    macro_rules! at_rank {
        ($rank:literal) => {{
            let from: [usize; $rank] = layout.shape[..].try_into().unwrap();
            let to: [usize; $rank] = layout.dst_shape().try_into().unwrap();
            let axes: [_; $rank] = std::array::from_fn(|axis| layout.perm[axis] as _);
            let perm = Permutation::new(axes).unwrap();
            let [a, b] = [operands.a, operands.b].map(|x| View::from_slice(from, x).unwrap());
            let mut dst = ViewMut::from_slice(to, dst).unwrap();
            match formula {
                Formula::Add => {
                    let b = View::from_slice(to, operands.b).unwrap();
                    batch.time(|| dst.assign(a.permute(perm) + b))
                }
                Formula::AddMultiply => {
                    let c = View::from_slice(to, operands.c).unwrap();
                    batch.time(|| dst.assign((a + b).permute(perm) * c))
                }
            }
        }};
    }
    match layout.shape.len() {
        2 => at_rank!(2),
        3 => at_rank!(3),
        4 => at_rank!(4),
        rank => panic!("the fused suite is not compiled for rank {rank}"),
    }
}

/// The same arithmetic as `fused`, with no permutation.
pub fn unpermuted(formula: Formula, operands: Operands, dst: &mut [f32], batch: Batch) -> Duration {
    let shape = [dst.len()];
    let [a, b, c] =
        [operands.a, operands.b, operands.c].map(|x| View::from_slice(shape, x).unwrap());
    let mut dst = ViewMut::from_slice(shape, dst).unwrap();
    match formula {
        Formula::Add => batch.time(|| dst.assign(a + b)),
        Formula::AddMultiply => batch.time(|| dst.assign((a + b) * c)),
    }
}

fn per_channel(values: &[f32; 3]) -> View<'_, f32, 3> {
    View::from_slice([3, 1, 1], &values[..]).unwrap()
}

pub fn normalise(pixels: &[u8], planes: &mut [f32], batch: Batch) -> Duration {
    let (mean, dev) = (per_channel(&MEAN), per_channel(&DEV));
    let src = View::from_slice([HEIGHT, WIDTH, 3], pixels).unwrap();
    let mut dst = ViewMut::from_slice([3, HEIGHT, WIDTH], planes).unwrap();
    let planar = src.permute(perm![2, 0, 1]).cast::<f32>();
    batch.time(|| dst.assign((planar / 255.0 - mean) / dev))
}

pub fn restore(rounding: Rounding, planes: &[f32], pixels: &mut [u8], batch: Batch) -> Duration {
    let (mean, dev) = (per_channel(&MEAN), per_channel(&DEV));
    let src = View::from_slice([3, HEIGHT, WIDTH], planes).unwrap();
    let mut dst = ViewMut::from_slice([HEIGHT, WIDTH, 3], pixels).unwrap();
    let levels = ((src * dev + mean) * 255.0).permute(perm![1, 2, 0]);
    match rounding {
        Rounding::Away => batch.time(|| dst.assign(levels.map(f32::round).cast::<u8>())),
        Rounding::Even => batch.time(|| dst.assign(levels.map(f32::round_ties_even).cast::<u8>())),
    }
}

pub fn windows(task: Task, src: &[f32], dst: &mut [f32], batch: Batch) -> Duration {
    let Task { work, images, side, depth, size, stride } = task;
    let src = View::from_slice([images, side, side, depth], src).expect("the task's source");
    let (space, window) = (axes![1, 2], Window::new([size; 2]).stride([stride; 2]));
    let n = task.positions();
    if work == Work::Columns {
        let order = if depth == 1 { [0, 3, 4, 5, 1, 2] } else { [0, 1, 2, 4, 5, 3] };
        let order = Permutation::new(order).expect("a permutation");
        let shape: [usize; 3] = task.dst_shape().try_into().expect("columns have three axes");
        let mut dst = ViewMut::from_slice(shape, dst).expect("the task's destination");
        return batch.time(|| dst.assign(src.windows(space, window).permute(order).reshape(shape)));
    }
    let mut dst = ViewMut::from_slice([images, n, n, depth], dst).expect("the task's destination");
    match work {
        Work::Max => batch.time(|| dst.assign(src.max_pool(space, window))),
        _ => batch.time(|| dst.assign(src.mean_pool(space, window))),
    }
}
