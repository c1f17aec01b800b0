//! The wave equation on a periodic grid, by leapfrog steps of one fused pass each.
//!
//! The field starts as a plane wave of the discrete equation, which travels at a known speed. The
//! program checks that, and that a hand-written loop gives the same bits, and then compares their
//! times. Run it with `--release`.

use std::{f64::consts::TAU, mem, time::Instant};

use axisfuse::prelude::*;

type Field = Tensor<f64, 2>;

const SHAPE: [usize; 2] = [384, 512];
const WAVES: [f64; 2] = [3.0, 5.0];
const STEPS: usize = 100;
/// The square of speed times time step over spacing. Above 0.5 the scheme is unstable.
const COURANT: f64 = 0.25;

/// Replaces the field of the last step with that of the next.
fn step(last: &mut Field, u: &Field) {
    let around = u.roll::<0>(1) + u.roll::<0>(-1) + u.roll::<1>(1) + u.roll::<1>(-1);
    last.assign_with(u * (2.0 - 4.0 * COURANT) + around * COURANT, |last, new| new - last);
}

fn step_by_hand(last: &mut Field, u: &Field) {
    let [rows, n] = u.shape();
    let row = |i: usize| &u.as_slice()[i % rows * n..][..n];
    for (i, last) in last.as_mut_slice().chunks_exact_mut(n).enumerate() {
        let (up, middle, down) = (row(i + rows - 1), row(i), row(i + 1));
        let next =
            |last: f64, u: f64, around: f64| u * (2.0 - 4.0 * COURANT) + around * COURANT - last;
        for (j, left, right) in [(0, n - 1, 1), (n - 1, n - 2, 0)] {
            last[j] = next(last[j], middle[j], up[j] + down[j] + middle[left] + middle[right]);
        }
        let inner = last[1..].iter_mut().zip(middle.windows(3)).zip(up[1..].iter().zip(&down[1..]));
        for ((last, three), (up, down)) in inner {
            *last = next(*last, three[1], up + down + three[0] + three[2]);
        }
    }
}

fn plane_wave(time: usize) -> Field {
    let [a, b] = [0, 1].map(|axis| TAU * WAVES[axis] / SHAPE[axis] as f64);
    let frequency = (1.0 - COURANT * (2.0 - a.cos() - b.cos())).acos();
    Tensor::from_fn(SHAPE, |[i, j]| (a * i as f64 + b * j as f64 - frequency * time as f64).sin())
}

/// The field after all the steps, and the seconds that the quickest of them took.
fn solve(step: fn(&mut Field, &Field)) -> (Field, f64) {
    let (mut last, mut u, mut seconds) = (plane_wave(0), plane_wave(1), f64::MAX);
    for _ in 1..STEPS {
        let start = Instant::now();
        step(&mut last, &u);
        seconds = seconds.min(start.elapsed().as_secs_f64());
        mem::swap(&mut last, &mut u);
    }
    (u, seconds)
}

fn main() {
    let ((u, fused), (expected, by_hand)) = (solve(step), solve(step_by_hand));
    let error = (&u - &plane_wave(STEPS)).abs().max();
    assert!(error < 1e-10, "the field differs from the exact solution by {error}");
    assert!(u == expected, "the field differs from the hand-written loop's");
    println!("after {STEPS} steps the wave is right to within {error:.1e}");
    println!("a step takes {:.0} µs, {:.2} of the loop's time", fused * 1e6, fused / by_hand);
}
