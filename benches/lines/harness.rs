//! What the program that `run.py` writes has besides its lines: inputs, the check and the clock.

use std::{hint::black_box, time::Instant};

use axisfuse::prelude::*;
use rand::{Rng, SeedableRng, rngs::SmallRng};

use crate::race::race;

/// Rounding after a sum can widen an error by a few units in the last place.
const RELATIVE: f64 = 1e-5;

/// The ranges are `BOUNDS` in `leaves.py`.
pub trait Value: Element + Default + Into<f64> {
    fn draw(rng: &mut SmallRng) -> Self;
}

macro_rules! values {
    ($($T:ty: $range:expr),*) => {$(
        impl Value for $T {
            fn draw(rng: &mut SmallRng) -> Self {
                rng.random_range($range)
            }
        }
    )*};
}
values!(f32: -1.0..1.0, f64: -1.0..1.0, u8: 0..=255, i32: -1000..=1000);

pub fn rng(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

#[inline(never)]
pub fn tensor<T: Value, const N: usize>(shape: [usize; N], seed: u64) -> Tensor<T, N> {
    let (mut tensor, mut rng) = (Tensor::full(shape, T::default()), rng(seed));
    tensor.as_mut_slice().fill_with(|| T::draw(&mut rng));
    tensor
}

#[inline(never)]
pub fn indices(count: usize, extent: usize, seed: u64) -> Vec<usize> {
    let mut rng = rng(seed);
    (0..count).map(|_| rng.random_range(0..extent)).collect()
}

pub fn labels<const N: usize>(shape: [usize; N], classes: usize) -> Tensor<usize, N> {
    Tensor::from_vec(shape, indices(shape.iter().product(), classes, 0)).expect("one for each")
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e3)
}

/// With no `error` allowed, the two results must be equal.
fn check<T: Value>(actual: &[T], wanted: &[T], error: f64) {
    for (k, (&a, &b)) in actual.iter().zip(wanted).enumerate() {
        let (a, b): (f64, f64) = (a.into(), b.into());
        let slack = if error == 0.0 { 0.0 } else { error + RELATIVE * b.abs() };
        assert!((a - b).abs() <= slack, "element {k} is {a} fused, and {b} in steps");
    }
}

/// Prints each time as soon as it is known, since a slow line is stopped part of the way through.
#[inline(never)]
pub fn compare_new<T: Value, const N: usize>(
    fused: &dyn Fn() -> Tensor<T, N>,
    steps: &dyn Fn() -> Tensor<T, N>,
    shape: [usize; N],
    error: f64,
) {
    let (wanted, time) = timed(steps);
    println!("steps {time}");
    let (actual, time) = timed(fused);
    assert_eq!([actual.shape(), wanted.shape()], [shape; 2]);
    check(actual.as_slice(), wanted.as_slice(), error);
    println!("fused {time}");
    drop((actual, wanted));

    let [fused, steps] = race([&mut || drop(black_box(fused())), &mut || drop(black_box(steps()))]);
    println!("steps {steps}\nfused {fused}");
}

/// [`compare_new`] for lines that assign, each to a tensor of its own.
#[inline(never)]
pub fn compare_assigned<T: Value, const N: usize>(
    fused: &dyn Fn(&mut Tensor<T, N>),
    steps: &mut dyn FnMut(&mut Tensor<T, N>),
    shape: [usize; N],
    error: f64,
) {
    // They start unequal, so that an element which is not written shows.
    let (mut actual, mut wanted) = (tensor(shape, 1), tensor(shape, 2));
    println!("steps {}", timed(|| steps(&mut wanted)).1);
    let ((), time) = timed(|| fused(&mut actual));
    check(actual.as_slice(), wanted.as_slice(), error);
    println!("fused {time}");

    let [fused, steps] = race([&mut || fused(&mut actual), &mut || steps(&mut wanted)]);
    println!("steps {steps}\nfused {fused}");
}

/// Runs the line that the first argument numbers.
pub fn run(lines: &[(usize, fn())]) {
    let number = std::env::args().nth(1).and_then(|text| text.parse().ok());
    lines.iter().find(|line| Some(line.0) == number).expect("the number of a line").1();
}
