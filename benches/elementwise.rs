//! Functions of elements, operations along an axis, sources and `dot` on one thread, each beside the
//! plain loop that it replaces.
//!
//! `cargo bench --bench elementwise --all-features` checks the answers, and prints how many times
//! as fast as the loop each is. `benches/lanes.py` times NumPy and PyTorch along the same axes.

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
    compare_over(name, expr.shape().iter().product(), expr, by_hand);
}

/// The same, with the time shared among `count` elements.
fn compare_over<T: Element + Default + Into<f64>, const N: usize>(
    name: &str,
    count: usize,
    expr: impl Expr<Elem = T, Rank = Rank<N>>,
    by_hand: impl Fn(&mut [T]),
) {
    let mut ours = Tensor::<T, N>::full(expr.shape(), T::default());
    let mut theirs = ours.clone();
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

/// The loops take the half crate's operators.
#[cfg(feature = "half")]
fn halves(count: usize) {
    use half::f16;
    let x = Tensor::from_fn([count], |[k]| f16::from_f32((k % 9973) as f32 / 1e3));
    let [scale, shift] = [0.3, -1.0].map(f16::from_f32);
    compare("f16 square", &x * &x, each(&x, |x| x * x));
    let relu = (&x * scale + shift).maximum(f16::ZERO);
    compare("f16 relu(ax + b)", relu, each(&x, |x| (x * scale + shift).max(f16::ZERO)));
}

/// A loop that gives `work` each lane of `x`, and writes its results.
fn by_lane(x: &Tensor<f32, 2>, axis: usize, work: fn(&mut Vec<f32>)) -> impl Fn(&mut [f32]) {
    move |out| {
        let (len, count, mut lane) = (x.shape()[axis], x.shape()[1 - axis], Vec::new());
        for i in 0..count {
            let place = |k, len| if axis == 0 { k * count + i } else { i * len + k };
            lane.clear();
            lane.extend((0..len).map(|k| x.as_slice()[place(k, len)]));
            work(&mut lane);
            lane.iter().enumerate().for_each(|(k, &y)| out[place(k, lane.len())] = y);
        }
    }
}

fn lanes(shape: [usize; 2], axis: usize) -> axisfuse::Result<()> {
    println!("{shape:?} along {axis}");
    let scramble = |k: u64| (k ^ k >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let unit = |k| (scramble(scramble(k as u64)) >> 40) as f32 / (1 << 24) as f32;
    let (x, along) = (Tensor::from_fn(shape, |[i, j]| unit(i * shape[1] + j)), axis as isize);
    let softmax = by_lane(&x, axis, |lane| {
        let greatest = lane.iter().copied().fold(f32::MIN, f32::max);
        lane.iter_mut().for_each(|x| *x = (*x - greatest).exp());
        let total = lane.iter().map(|&x| f64::from(x)).sum::<f64>() as f32;
        lane.iter_mut().for_each(|x| *x /= total);
    });
    compare("softmax", x.try_softmax(along)?, softmax);
    let cumsum = by_lane(&x, axis, |lane| (1..lane.len()).for_each(|k| lane[k] += lane[k - 1]));
    compare("cumsum", x.try_cumsum(along)?, cumsum);
    compare("sort", x.try_sort(along)?, by_lane(&x, axis, |lane| lane.sort_by(f32::total_cmp)));
    let argsort = by_lane(&x, axis, |lane| {
        let mut order: Vec<_> = (0..lane.len()).collect();
        order.sort_by(|&i, &j| lane[i].total_cmp(&lane[j]));
        *lane = order.iter().map(|&k| k as f32).collect();
    });
    compare("argsort", x.try_argsort(along)?.cast::<f32>(), argsort);
    let top = by_lane(&x, axis, |lane| {
        lane.select_nth_unstable_by(10, |a, b| b.total_cmp(a));
        lane.truncate(10);
        lane.sort_by(|a, b| b.total_cmp(a));
    });
    compare_over("top_k, 10", x.len(), x.try_top_k(along, 10)?.0, top);
    Ok(())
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
        #[cfg(feature = "half")]
        halves(count);
        sources(count / 256);
    }
    for (shape, axis) in [([2048, 1024], 1), ([2048, 1024], 0), ([16384, 128], 1), ([32, 65536], 1)]
    {
        lanes(shape, axis).expect("a matrix has both axes");
    }
    #[cfg(feature = "matrixmultiply")]
    product();
}
