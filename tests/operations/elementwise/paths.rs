//! No node here is evaluated an element at a time, or stops its neighbours from being tiled.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

const SIDE: usize = 100;

/// Evaluates `node`, a square, under a permutation and beside one.
#[track_caller]
fn assert_fused(node: impl Expr<Elem = f32, Rank = Rank<2>>) {
    let (other, mut dst) = (Tensor::full([SIDE; 2], 1.0), Tensor::zeros([SIDE; 2]));
    for isa in Isa::available() {
        let tuning = Tuning::default().isa(isa).tile_bytes(4096);
        let under = tuning.scope(|| dst.assign(node.maximum(&other).transpose())).1;
        let beside = tuning.scope(|| dst.assign(node.maximum(other.transpose()))).1;
        for report in [under, beside] {
            assert!(!report.took(Path::Evaluated), "{report:?}");
            assert!(report.took(Path::Transposed) || isa == Isa::Portable, "{report:?}");
        }
    }
}

#[test]
fn functions_of_elements_stay_in_the_fused_loop() {
    let a = Tensor::full([SIDE; 2], 0.5f32);
    let (a, b) = (&a, a.transpose());
    assert_fused(a.exp().ln().tanh().sigmoid().sqrt().powi(3).abs().round().round_ties_even());
    assert_fused(a.sin().cos().erf().gelu().floor().ceil().powf(b));
    assert_fused(a.minimum(b).maximum(0.0).clamp(b, 1.0).mul_add(b, 2.0));
    assert_fused(a.zip(b, f32::copysign).zip3(b, 2.0f32, |a, b, c| a - b * c));
    let (low, high) = (a.less(b) & a.less_equal(1.0), a.greater(b) | a.greater_equal(1.0));
    assert_fused((!low ^ high ^ a.equal(0.0) ^ a.not_equal(1.0)).select(b, 0.0));
    #[cfg(feature = "num-complex")]
    assert_fused(a.with_im(b).conj().im() + a.with_im(0.0).re() + b.with_im(1.0).norm_sqr());
}

#[test]
fn sources_fill_runs() {
    assert_fused(constant([SIDE; 2], 1.0));
    assert_fused(arange(0.0, (SIDE * SIDE) as f32, 1.0).reshape([SIDE; 2]));
    assert_fused(from_index([SIDE; 2], |[i, j]| (i * j) as f32));
    assert_fused(arange(0, SIDE, 1).one_hot(SIDE));
    #[cfg(feature = "rand")]
    {
        let rng = &mut <rand::rngs::SmallRng as rand::SeedableRng>::seed_from_u64(1);
        let noise = normal([SIDE; 2], 0.0, 1.0, rng).unwrap();
        assert_fused(noise + uniform([SIDE; 2], 0.0f32..1.0, rng).unwrap());
    }
}

#[cfg(feature = "matrixmultiply")]
#[test]
fn products_are_computed_ahead() {
    let a = Tensor::full([SIDE, 2], 0.5f32);
    let product = a.exp().dot(a.transpose());
    assert_fused(product / product.sum_axis::<1>().keep_axes());
}

/// Two powers cannot share a loop, so the sums beneath them each have one.
#[test]
fn the_parts_of_a_formula_that_has_no_loop_give_its_values() {
    let a = Tensor::from_fn([SIDE; 2], |[i, j]| (i * 3 + j) as f32 / 8.0);
    let (sum, difference) = (&a * 2.0 + a.transpose(), &a - a.transpose() * 0.5);
    let expected = Tensor::from_fn([SIDE; 2], |[i, j]| {
        let (sum, difference) = (a[[i, j]] * 2.0 + a[[j, i]], a[[i, j]] - a[[j, i]] * 0.5);
        (sum * sum + difference * difference).sqrt() - sum
    });
    for isa in Isa::available() {
        let line = (sum.powi(2) + difference.powi(2)).sqrt() - sum;
        assert_eq!(Tuning::default().isa(isa).scope(|| line.to_tensor()).0, expected);
    }
}
