//! Functions of elements, sources and `dot` on one thread, each beside the plain loop that it replaces.
//!
//! `cargo bench --bench elementwise --all-features` checks the answers, and prints how many times
//! as fast as the loop each is.

use std::{hint::black_box, time::Instant};

use axisfuse::prelude::*;

/// Elements that stay in the second-level cache, and elements far beyond the last.
const COUNTS: [usize; 2] = [1 << 14, 1 << 25];

fn seconds(repeats: usize, mut work: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..repeats).for_each(|_| work());
    start.elapsed().as_secs_f64() / repeats as f64
}

/// Times `expr` and `by_hand` in turn, so that both meet the same machine, and keeps the best of each.
fn compare<T: Element + Default + Into<f64>, const N: usize>(
    name: &str,
    expr: impl Expr<Elem = T, Rank = Rank<N>>,
    by_hand: impl Fn(&mut [T]),
) {
    let mut ours = Tensor::<T, N>::full(expr.shape(), T::default());
    let (mut theirs, count) = (ours.clone(), ours.len());
    let (repeats, mut fused, mut plain) = ((1 << 18) / count + 1, f64::MAX, f64::MAX);
    for _ in 0..3 {
        fused = fused.min(seconds(repeats, || ours.assign(black_box(expr))));
        plain = plain.min(seconds(repeats, || by_hand(black_box(theirs.as_mut_slice()))));
    }
    let close = |a: f64, b: f64| (a - b).abs() <= 1e-5 * b.abs();
    assert!(ours.zip(&theirs, |a, b: T| close(a.into(), b.into())).all(), "{name} is wrong");
    let each = fused / count as f64 * 1e9;
    println!(
        "{name:<16} {count:>9} elements {each:>7.3} ns each {:>6.1} x the loop",
        plain / fused
    );
}

fn each<T: Copy>(x: &Tensor<T, 1>, function: impl Fn(T) -> T) -> impl Fn(&mut [T]) {
    move |out| out.iter_mut().zip(x.iter()).for_each(|(y, &x)| *y = function(x))
}

fn indexed(function: impl Fn(usize) -> f32) -> impl Fn(&mut [f32]) {
    move |out| out.iter_mut().enumerate().for_each(|(k, y)| *y = function(k))
}

fn functions(count: usize) {
    let x = Tensor::from_fn([count], |[k]| (k.wrapping_mul(2_654_435_761) % 9973 + 1) as f32 / 1e3);
    compare("f32 exp", x.exp(), each(&x, f32::exp));
    compare("f32 ln", x.ln(), each(&x, f32::ln));
    compare("f32 tanh", x.tanh(), each(&x, f32::tanh));
    compare("f32 sigmoid", x.sigmoid(), each(&x, |x| 1.0 / (1.0 + (-x).exp())));
    if count > COUNTS[0] {
        return;
    }
    let n = black_box(3);
    compare("f32 powi", x.powi(n), each(&x, |x| x.powi(n)));
    compare("f32 sin", x.sin(), each(&x, f32::sin));
    compare("f32 powf", x.powf(0.7), each(&x, |x| x.powf(0.7)));
    compare("f32 floor", x.floor(), each(&x, f32::floor));
    compare("f32 round", x.round(), each(&x, f32::round));
    compare("f32 mul_add", x.mul_add(&x, 1.0), each(&x, |x| x.mul_add(x, 1.0)));
    let leaky = x.greater(5.0).select(&x, &x * 0.1);
    compare("f32 select", leaky, each(&x, |x| if x > 5.0 { x } else { x * 0.1 }));
    let x = x.cast::<f64>().to_tensor();
    compare("f64 exp", x.exp(), each(&x, f64::exp));
    compare("f64 ln", x.ln(), each(&x, f64::ln));
    compare("f64 tanh", x.tanh(), each(&x, f64::tanh));
    compare("f64 sin", x.sin(), each(&x, f64::sin));
    compare("f64 powf", x.powf(0.7), each(&x, |x| x.powf(0.7)));
}

fn sources(rows: usize) {
    const COLUMNS: usize = 256;
    compare("arange", arange(0.0, (rows * COLUMNS) as f32, 1.0), indexed(|k| k as f32));
    let grid = |[i, j]: [usize; 2]| (i as i32 - j as i32) as f32;
    compare(
        "from_index",
        from_index([rows, COLUMNS], grid),
        indexed(|k| grid([k / COLUMNS, k % COLUMNS])),
    );
    let labels = Tensor::from_fn([rows], |[i]| (i * 37 % COLUMNS) as u32);
    compare("one_hot", labels.one_hot::<f32>(COLUMNS), |out| {
        for (row, &label) in out.chunks_mut(COLUMNS).zip(labels.iter()) {
            row.fill(0.0);
            row[label as usize] = 1.0;
        }
    });
}

#[cfg(feature = "matrixmultiply")]
fn product() {
    const SIDE: usize = 512;
    let a = Tensor::from_fn([SIDE; 2], |[i, j]| ((i * 7 + j * 3) % 5) as f32);
    compare("dot, transposed", a.transpose().dot(&a), |out| {
        out.fill(0.0);
        for row in a.as_slice().chunks(SIDE) {
            for (sums, factor) in out.chunks_mut(SIDE).zip(row) {
                sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += factor * x);
            }
        }
    });
}

fn main() {
    for count in COUNTS {
        functions(count);
        sources(count / 256);
    }
    #[cfg(feature = "matrixmultiply")]
    product();
}
