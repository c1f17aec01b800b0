//! One line of ours against another way of getting its result.

use std::hint::black_box;

use axisfuse::prelude::*;
use ndarray::Array2;

use crate::{
    answers::{Answer, assert_agree, bytes, floats, indices},
    hand, images,
    race::race,
    stencils::{self, Grid},
};

/// Our time and the rival's.
type Times = [f64; 2];
type Case = (&'static str, fn() -> Times);

pub const ALL: &[Case] = &[
    ("scatter_add, against a loop", scatter_add),
    ("interleave, against a loop", interleave),
    ("3x3 transposes, against a loop", transposes),
    ("stencil by pad, against ghost cells", || stencil(stencils::by_pad)),
    ("stencil by concat, against ghost cells", || stencil(stencils::by_concat)),
    ("pixels to planes, against a loop", to_planes),
    ("planes to pixels, against a loop", to_pixels),
    ("transformer layer, against stages", crate::transformer::against_stages),
    ("10000 3x3 assign, against ndarray", tiny_assign),
    ("10000 3x3 to_tensor, against ndarray", tiny_to_tensor),
];

fn measure<T: Answer, const N: usize>(
    shape: [usize; N],
    mut ours: impl FnMut(&mut Tensor<T, N>),
    mut rival: impl FnMut(&mut Tensor<T, N>),
) -> Times {
    let [mut a, mut b] = [(); 2].map(|()| Tensor::full(shape, T::default()));
    let times = race([&mut || ours(black_box(&mut a)), &mut || rival(black_box(&mut b))]);
    assert_agree(a.as_slice(), b.as_slice());
    times
}

fn scatter_add() -> Times {
    const BINS: usize = 256;
    let (v, at) = (floats([1 << 20], 1), indices(1 << 20, BINS));
    measure(
        [BINS],
        |dst| dst.assign(v.scatter_add::<0>(&at, BINS)),
        |dst| hand::scatter_add(dst.as_mut_slice(), v.as_slice(), &at),
    )
}

fn interleave() -> Times {
    let [a, b] = [1, 2].map(|seed| floats([1 << 20], seed));
    measure(
        [2 << 20],
        |dst| dst.assign(a.stack::<1>(&b).merge_axes::<0>()),
        |dst| hand::interleave(dst.as_mut_slice(), a.as_slice(), b.as_slice()),
    )
}

fn transposes() -> Times {
    let batch = floats([1 << 20, 3, 3], 1);
    measure(
        batch.shape(),
        |dst| dst.assign(batch.swapaxis::<1, 2>()),
        |dst| hand::transposes(dst.as_mut_slice(), batch.as_slice()),
    )
}

fn stencil(spelling: fn(&mut Grid, &Grid)) -> Times {
    let u = floats(stencils::SHAPE, 1);
    let frame = stencils::framed(&u).to_tensor();
    measure(u.shape(), |dst| spelling(dst, &u), |dst| stencils::over_ghost_cells(dst, &frame))
}

fn to_planes() -> Times {
    let pixels = bytes(images::PIXELS, 1);
    measure(
        images::PLANES,
        |dst| images::to_planes(dst, &pixels),
        |dst| hand::to_planes(dst.as_mut_slice(), pixels.as_slice()),
    )
}

fn to_pixels() -> Times {
    let planes = floats(images::PLANES, 1);
    measure(
        images::PIXELS,
        |dst| images::to_pixels(dst, &planes),
        |dst| hand::to_pixels(dst.as_mut_slice(), planes.as_slice()),
    )
}

type Matrix = Tensor<f32, 2>;

/// `a + bᵀ`, often enough for the clock.
fn tiny(ours: impl Fn(&mut Matrix, &Matrix, &Matrix)) -> Times {
    const CALLS: usize = 10_000;
    let [a, b] = [1, 2].map(|seed| floats([3, 3], seed));
    let [x, y] = [&a, &b].map(|m| Array2::from_shape_fn((3, 3), |(i, j)| m[[i, j]]));
    let (mut dst, mut sum) = (Tensor::zeros([3, 3]), Array2::zeros((3, 3)));
    let times = race([
        &mut || (0..CALLS).for_each(|_| ours(black_box(&mut dst), black_box(&a), black_box(&b))),
        &mut || (0..CALLS).for_each(|_| *black_box(&mut sum) = black_box(&x) + &black_box(&y).t()),
    ]);
    assert_agree(dst.as_slice(), &sum.into_iter().collect::<Vec<_>>());
    times
}

fn tiny_assign() -> Times {
    tiny(|dst, a, b| dst.assign(a + b.transpose()))
}

fn tiny_to_tensor() -> Times {
    tiny(|dst, a, b| *dst = (a + b.transpose()).to_tensor())
}
