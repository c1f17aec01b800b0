//! What the integration tests share: a naive reference, buffers with awkward strides, and settings
//! that send small tensors down every path.

#![allow(dead_code, unused_imports, unused_macros, reason = "each test crate uses a part")]

mod buffers;
mod dice;
mod model;
mod samples;
mod tracker;
mod windows;

use axisfuse::tuning::{Isa, Path, Tuning};
pub use buffers::{Buffer, Placement, placement};
pub use dice::Dice;
pub use model::{BORDERS, Model, indices, permutations};
use proptest::{
    prelude::*,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
pub use samples::{Padded, Rgb, Sample, Wide};
pub use tracker::Tracker;
pub(crate) use tracker::chain;
pub use windows::Sliding;

pub const PATHS: [Path; 10] = {
    use Path::*;
    [
        Contiguous, Tiled, Transposed, Shuffled, Gathered, Evaluated, Streamed, Swept, Turned,
        Threaded,
    ]
};

/// Each instruction set with its defaults, with tiny tiles, and with streaming forced on.
pub fn tunings() -> Vec<Tuning> {
    let variants = |isa| {
        let base = Tuning::default().isa(isa);
        [
            base,
            base.tile_bytes(200),
            base.tile_bytes(4096).stream_from(0),
            base.tile_bytes(usize::MAX).stream_from(0),
        ]
    };
    Isa::available().flat_map(variants).collect()
}

/// Room for deep trees and large elements, in any build.
pub const STACK: usize = 64 << 20;

/// A pool of up to five threads.
#[cfg(feature = "rayon")]
pub fn pool(threads: usize) -> &'static rayon::ThreadPool {
    use std::sync::OnceLock;
    static POOLS: [OnceLock<rayon::ThreadPool>; 5] = [const { OnceLock::new() }; 5];
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK);
    POOLS[threads - 1].get_or_init(|| builder.build().unwrap())
}

/// The share of the cases to run. The default keeps an unoptimised run short, and CI runs them all.
fn scale() -> f64 {
    std::env::var("AXISFUSE_TEST_SCALE").map_or(0.05, |scale| scale.parse().unwrap())
}

/// A number of random cases, times `AXISFUSE_TEST_SCALE`.
pub fn scaled(cases: u32) -> u32 {
    (f64::from(cases) * scale()).ceil() as u32
}

/// All of an exhaustive list of cases, or that share of them if the scale is below 1. The step is
/// odd, so that it does not keep to one alignment.
pub fn thinned<I: IntoIterator>(cases: I) -> impl Iterator<Item = I::Item> {
    cases.into_iter().step_by(scale().recip() as usize | 1)
}

/// Runs a property on [`scaled`] `cases` inputs from a fixed seed.
pub fn property<S: Strategy>(cases: u32, inputs: S, test: impl Fn(S::Value)) {
    let cases = scaled(cases);
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result = runner.run(&inputs, |input| {
        test(input);
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
}

/// Shapes of up to `limit` elements, with extents around the kernels' block sizes.
pub fn shapes(
    ranks: std::ops::RangeInclusive<usize>,
    limit: usize,
) -> impl Strategy<Value = Vec<usize>> {
    let edges = prop::sample::select(vec![7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 257]);
    prop::collection::vec(
        prop_oneof![4 => 1..5usize, 2 => 1..20usize, 3 => edges, 1 => 1..700usize],
        ranks,
    )
    .prop_map(move |mut shape| {
        while shape.iter().product::<usize>() > limit {
            let longest = shape.iter_mut().max().unwrap();
            *longest = longest.div_ceil(2);
        }
        shape
    })
}

/// Any order of up to 32 axes. [`order_of`] cuts it down to a rank.
pub fn orders() -> impl Strategy<Value = Vec<usize>> {
    Just((0..32).collect::<Vec<usize>>()).prop_shuffle()
}

pub fn order_of(order: &[usize], rank: usize) -> Vec<usize> {
    order.iter().copied().filter(|&axis| axis < rank).collect()
}

/// Shapes of about `count` elements: some `others` axes with such `extents`, and a long one among them.
pub fn long_shapes(
    extents: std::ops::Range<usize>,
    others: std::ops::Range<usize>,
    count: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<usize>> {
    let places = 0..others.end;
    (prop::collection::vec(extents, others), count, places).prop_map(|(mut shape, count, at)| {
        let long = count.div_ceil(shape.iter().product());
        shape.insert(at.min(shape.len()), long);
        shape
    })
}

/// `shape` with an extent of 1 on each axis that has one of the `bits`.
pub fn with_units(shape: &[usize], bits: u32) -> Vec<usize> {
    (0..shape.len()).map(|axis| if bits >> axis & 1 == 1 { 1 } else { shape[axis] }).collect()
}

pub fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|&axis| axis as isize).collect()
}

/// The message of the panic that `work` must raise.
pub fn panic_message(work: impl FnOnce()) -> String {
    let payload =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).expect_err("no panic");
    payload
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}

/// Checks the shape of `expr`, its `eval`, and its assignment under every tuning to a destination
/// placed by `placement`, against `expected`.
#[track_caller]
pub fn check<T: Sample>(
    expr: impl axisfuse::Expr<Elem = T, Rank = axisfuse::rank::Dyn>,
    expected: &Model<T>,
    placement: &Placement,
) {
    use axisfuse::Plan;
    assert_eq!(expr.shape(), expected.shape);
    let (plan, columns) = (expr.plan(), expected.shape.last().copied().unwrap_or(1));
    // `eval` is slow, so large tensors are sampled.
    for (k, value) in expected.data.iter().enumerate().step_by(1 + expected.data.len() / 257) {
        assert_eq!(plan.eval(k / columns, k % columns), *value, "eval at {k}");
    }
    let wanted = Buffer::of(expected, placement);
    for tuning in tunings() {
        let mut actual = wanted.blank();
        tuning.scope(|| actual.view_mut().assign(expr));
        actual.assert_same(&wanted, &tuning);
    }
}
