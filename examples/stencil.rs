//! Five-point heat diffusion on an insulated plate, one fused pass for each step.
//!
//! The plate starts as a cosine mode of the discrete equation, which keeps its shape and decays by
//! a known factor at each step. The program checks that, and that no heat is lost.

use std::{f64::consts::PI, mem};

use axisfuse::prelude::*;

const SHAPE: [usize; 2] = [96, 128];
const HALF_WAVES: [f64; 2] = [3.0, 2.0];
const AMBIENT: f64 = 20.0;
const STEPS: i32 = 200;
/// Diffusivity times the time step over the squared spacing. Above 0.25 the scheme is unstable.
const RATE: f64 = 0.2;

fn step(next: &mut Tensor<f64, 2>, plate: &Tensor<f64, 2>) {
    // A cell beyond the edge is as warm as the one inside it, so no heat crosses.
    let framed = plate.pad([(1, 1), (1, 1)], Border::Edge);
    let shifted = |row: usize, column: usize| framed.crop([(row, 2 - row), (column, 2 - column)]);
    let neighbours = shifted(0, 1) + shifted(2, 1) + shifted(1, 0) + shifted(1, 2);
    next.assign(plate + (neighbours - plate * 4.0) * RATE);
}

fn main() {
    let frequency = |axis: usize| PI * HALF_WAVES[axis] / SHAPE[axis] as f64;
    let wave = |axis, index: usize| (frequency(axis) * (index as f64 + 0.5)).cos();
    let mode = Tensor::from_fn(SHAPE, |[i, j]| wave(0, i) * wave(1, j));

    let (mut plate, mut next) = ((&mode + AMBIENT).to_tensor(), Tensor::zeros(SHAPE));
    for _ in 0..STEPS {
        step(&mut next, &plate);
        mem::swap(&mut plate, &mut next);
    }

    let decay = 1.0 - RATE * (4.0 - 2.0 * frequency(0).cos() - 2.0 * frequency(1).cos());
    let amplitude = decay.powi(STEPS);
    let error = (&plate - (&mode * amplitude + AMBIENT)).abs().max();
    let drift = plate.mean() - AMBIENT;
    println!("after {STEPS} steps the amplitude is {amplitude:.4}, to within {error:.1e}");
    assert!(error < 1e-10, "the plate differs from the exact solution by {error}");
    assert!(drift.abs() < 1e-10, "the mean temperature moved by {drift}");
}
