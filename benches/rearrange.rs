//! `rearrange!` beside the permutation that moves the same elements. They should take the same time.

use std::hint::black_box;

use axisfuse::prelude::*;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

/// Every element is different, so that a wrong answer shows.
fn counting<const N: usize>(shape: [usize; N]) -> Tensor<f32, N> {
    let data = (0..shape.iter().product::<usize>()).map(|k| k as f32).collect();
    Tensor::from_vec(shape, data).unwrap()
}

/// Times both into the same buffer, so that alignment and page size favour neither.
fn compare<const N: usize, const M: usize>(
    criterion: &mut Criterion,
    name: &str,
    pattern: impl Expr<Elem = f32, Rank = Rank<N>>,
    permutation: impl Expr<Elem = f32, Rank = Rank<M>>,
) {
    let (plan, columns) = (permutation.plan(), permutation.shape()[M - 1]);
    let mut out = Tensor::<f32, N>::zeros(pattern.shape());
    let verify = |out: &mut [f32]| {
        let right = |(k, &value): (usize, &f32)| value == plan.eval(k / columns, k % columns);
        assert!(out.iter().enumerate().all(right), "{name} gives a wrong answer");
        out.fill(-1.0);
    };
    out.assign(pattern);
    verify(out.as_mut_slice());
    ViewMut::from_slice(permutation.shape(), out.as_mut_slice()).unwrap().assign(permutation);
    verify(out.as_mut_slice());

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Bytes(2 * size_of_val(out.as_slice()) as u64));
    group.bench_function("rearrange", |timer| timer.iter(|| out.assign(black_box(pattern))));
    let mut out = ViewMut::from_slice(permutation.shape(), out.as_mut_slice()).unwrap();
    group.bench_function("permute", |timer| timer.iter(|| out.assign(black_box(permutation))));
    group.finish();
}

fn patterns(criterion: &mut Criterion) {
    for batch in [1, 32] {
        let img = counting([batch, 3, 224, 224]);
        let split = View::from_slice([batch, 3, 14, 16, 14, 16], img.as_slice()).unwrap();
        compare(
            criterion,
            &format!("patches of {batch} images"),
            rearrange!(&img, "b c (h p) (w q) -> b (h w) (p q c)", p = 16, q = 16),
            split.permute(perm![0, 2, 4, 3, 5, 1]),
        );
    }

    let maps = counting([8, 64, 56, 56]);
    compare(
        criterion,
        "channels last",
        rearrange!(&maps, "b c ... -> b ... c"),
        maps.permute(perm![0, 2, 3, 1]),
    );
    let split = View::from_slice([8, 16, 2, 2, 56, 56], maps.as_slice()).unwrap();
    compare(
        criterion,
        "depth to space",
        rearrange!(&maps, "b (c p q) h w -> b c (h p) (w q)", p = 2, q = 2),
        split.permute(perm![0, 1, 4, 2, 5, 3]),
    );

    let tokens = counting([8, 512, 768]);
    let split = View::from_slice([8, 512, 12, 64], tokens.as_slice()).unwrap();
    compare(
        criterion,
        "attention heads",
        rearrange!(&tokens, "b n (h d) -> (b h) n d", h = 12),
        split.permute(perm![0, 2, 1, 3]),
    );
}

criterion_group!(benches, patterns);
criterion_main!(benches);
