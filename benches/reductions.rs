//! f32 sums on one thread, beside a contiguous read of the same bytes and beside ndarray.
//!
//! `cargo bench --bench reductions` runs criterion and then prints each case's speed as a fraction
//! of the read's. `benches/reductions.py` times NumPy on the same cases.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use axisfuse::prelude::*;
use criterion::{Criterion, Throughput};
use ndarray::{ArrayView3, Axis};

const COUNT: usize = 1 << 24;

/// A shape, an order for its axes, and the axis of the result to sum over.
type Case = ([usize; 3], [usize; 3], usize);

fn cases() -> Vec<Case> {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let cubes =
        orders.into_iter().flat_map(|order| (0..3).map(move |axis| ([256; 3], order, axis)));
    let short = [2, 16]
        .into_iter()
        .flat_map(|extent| [1, 2].map(|axis| ([1, COUNT / extent, extent], [0, 1, 2], axis)));
    cubes.chain(short).collect()
}

/// The yardstick: every byte is read once, in order, with enough partial sums to hide latency.
fn read(data: &[f32]) -> f32 {
    let mut sums = [0.0; 32];
    for chunk in data.as_chunks::<32>().0 {
        sums = std::array::from_fn(|k| sums[k] + chunk[k]);
    }
    black_box(sums).iter().sum()
}

/// The best time of each contender. They take turns, so that all meet the same machine.
fn race<const N: usize>(mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..9 {
        for (best, run) in best.iter_mut().zip(&mut contenders) {
            let start = Instant::now();
            run();
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    best
}

fn main() -> axisfuse::Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    // Zeros and ones have exact sums in any order, so the answers can be compared exactly.
    let source = Tensor::from_fn([COUNT], |[i]| (i.wrapping_mul(2_654_435_761) >> 13 & 1) as f32);
    let data = source.as_slice();
    let mut group = criterion.benchmark_group("sum");
    group.throughput(Throughput::Bytes(size_of_val(data) as u64));
    let mut baseline = || _ = black_box(read(black_box(data)));
    group.bench_function("contiguous read", |bencher| bencher.iter(&mut baseline));

    let mut table = Vec::new();
    for (shape, order, axis) in cases() {
        let name = format!("{shape:?} by {order:?} over {axis}");
        let permutation = Permutation::new(order.map(|axis| axis as isize))?;
        let sums =
            View::from_slice(shape, data)?.permute(permutation).try_sum_axis(axis as isize)?;
        let array = ArrayView3::from_shape(shape, data).expect("the counts agree");
        let array = array.permuted_axes(order);
        let mut dst = sums.to_tensor();
        assert!(array.sum_axis(Axis(axis)).iter().eq(dst.as_slice()), "{name}: the sums differ");

        let mut ours = || black_box(&mut dst).assign(black_box(sums));
        let mut theirs = || _ = black_box(black_box(&array).sum_axis(Axis(axis)));
        let mut selected = false;
        group.bench_function(format!("{name}/axisfuse"), |bencher| {
            selected = true;
            bencher.iter(&mut ours);
        });
        group.bench_function(format!("{name}/ndarray"), |bencher| bencher.iter(&mut theirs));
        if selected {
            table.push((name, race([&mut baseline, &mut ours, &mut theirs])));
        }
    }
    group.finish();
    criterion.final_summary();

    println!("| case | axisfuse, ms | of a read | ndarray, ms | of a read |");
    println!("| --- | --- | --- | --- | --- |");
    for (name, [read, ours, theirs]) in table {
        let cells = |time: f64| format!("{:.2} | {:.2}", time * 1e3, read / time);
        println!("| {name} | {} | {} |", cells(ours), cells(theirs));
    }
    Ok(())
}
