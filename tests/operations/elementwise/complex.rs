//! Complex arithmetic, up to the ends of the range, and code that is generic over it.

use axisfuse::{
    bounds::{Field, Floating, Number, Real},
    prelude::*,
    tuning::{Isa, Tuning},
};
use num_complex::{Complex, c32, c64};

fn one<T: Element>(value: T) -> Tensor<T, 1> {
    Tensor::from([value])
}

#[test]
fn quotients_in_range_are_found() {
    for (z, w, quotient) in [
        (c32(2e19, 0.0), c32(2e19, 0.0), c32(1.0, 0.0)),
        (c32(0.0, 0.0), c32(1e-36, 0.0), c32(0.0, 0.0)),
        (c32(1.0, 0.0), c32(1e-23, 0.0), c32(1.0 / 1e-23f32, 0.0)),
        (c32(f32::MAX, f32::MAX), c32(f32::MAX, f32::MAX), c32(1.0, 0.0)),
        (c32(1e-45, 1e-45), c32(1e-45, -1e-45), c32(0.0, 1.0)),
        (c32(1e38, 1e-38), c32(1.0, 0.0), c32(1e38, 1e-38)),
        (c32(1.0, 2.0), c32(f32::INFINITY, 0.0), c32(0.0, 0.0)),
        (c32(1.0, -2.0), c32(0.0, 0.0), c32(f32::INFINITY, f32::NEG_INFINITY)),
    ] {
        assert_eq!((&one(z) / w).to_tensor()[[0]], quotient, "{z} / {w}");
    }
    let two = |n: i32| 2f64.powi(n / 2) * 2f64.powi(n - n / 2);
    for (z, w, quotient) in [
        (c64(1.0, 0.0), c64(0.0, 1e200), c64(0.0, -1e-200)),
        (c64(1.0, 1.0), c64(1.0, two(1023)), c64(two(-1023), -two(-1023))),
        (c64(two(1023), two(-1023)), c64(two(677), two(-677)), c64(two(346), -two(-1008))),
        (c64(two(-1074), two(-1074)), c64(two(-1073), two(-1074)), c64(0.6, 0.2)),
    ] {
        let mut result = one(z);
        result /= w;
        assert_eq!(result[[0]], quotient, "{z} / {w}");
    }
}

#[test]
fn products_in_range_are_found() {
    let (x, inf) = (2f32.powi(62), f32::INFINITY);
    for (z, w, product) in [
        (c32(4.0 * x, x), c32(4.0 * x, x), c32(15.0 * x * x, 8.0 * x * x)),
        (c32(1e30, 1e30), c32(1e30, 1e30), c32(0.0, inf)),
        (c32(inf, 0.0), c32(1e-40, 1e-40), c32(inf, inf)),
    ] {
        assert_eq!((&one(z) * w).to_tensor()[[0]], product, "{z} * {w}");
    }
    let (x, z) = (2f64.powi(510), c64(4.0, 1.0) * 2f64.powi(510));
    assert_eq!(Tensor::from([z, z]).prod(), c64(15.0 * x * x, 8.0 * x * x));
}

/// Every pair of numbers whose parts are among `parts`.
fn pairs(parts: &[f32]) -> [Tensor<Complex<f32>, 1>; 2] {
    let part = |i: usize, digit| parts[i / parts.len().pow(digit) % parts.len()];
    [0, 2].map(|k| Tensor::from_fn([parts.len().pow(4)], |[i]| c32(part(i, k), part(i, k + 1))))
}

#[test]
fn results_agree_with_double_precision_at_every_size() {
    let [z, w] =
        pairs(&[0.0, 3e-44, -1.7e-38, 1.3e-23, -7e-19, 0.3, -5.0, 1.9e19, -2e19, 7e27, 3e38]);
    let wide = |z: &Complex<f32>| c64(z.re, z.im);
    let is_near = |actual: &Complex<f32>, exact: Complex<f64>| {
        let slack = 4.0 * f64::from(f32::EPSILON) * exact.l1_norm() + 3e-45;
        [(actual.re, exact.re), (actual.im, exact.im)].into_iter().all(|(actual, exact)| {
            actual == exact as f32 || (f64::from(actual) - exact).abs() <= slack
        })
    };
    for isa in Isa::available() {
        let both = || [(&z * &w).to_tensor(), (&z / &w).to_tensor()];
        let ([products, quotients], _) = Tuning::default().isa(isa).scope(both);
        for ((z, w), (product, quotient)) in z.iter().zip(&w).zip(products.iter().zip(&quotients)) {
            assert!(is_near(product, wide(z) * wide(w)), "{z:e} * {w:e} = {product:e}");
            let exact = wide(z) / wide(w);
            assert!(exact.is_nan() || is_near(quotient, exact), "{z:e} / {w:e} = {quotient:e}");
        }
    }
}

/// The loop drafts a stretch without the guards, and goes back for the elements that need them.
#[test]
fn extremes_within_a_formula_are_found_among_ordinary_numbers() {
    let big = 2f32.powi(62);
    let scale = |i: usize| if i % 300 == 255 || i == 999 { big } else { 1.0 + i as f32 };
    let z = Tensor::from_fn([1000], |[i]| c32(4.0, 1.0) * scale(i));
    let squares = Tensor::from_fn([1000], |[i]| c32(15.0, 8.0) * scale(i) * scale(i));
    let [zeros, ones] = [0.0, 1.0].map(|re| Tensor::from_fn([1000], |_| c32(re, 0.0)));
    for isa in Isa::available() {
        Tuning::default().isa(isa).scope(|| {
            assert_eq!((&z * &z - &squares).to_tensor(), zeros);
            let mut result = z.clone();
            result *= &z;
            assert_eq!(result, squares);
            result /= &z * &z;
            assert_eq!(result, ones);

            let seen = std::cell::RefCell::new(Vec::new());
            result.assign((&z * &z).map(|it| (it, seen.borrow_mut().push(it)).0) - &squares);
            assert_eq!((&result, &seen.take()[..]), (&zeros, squares.as_slice()));
        });
    }
}

#[test]
fn the_schoolbook_formulas_keep_their_bits_where_they_hold() {
    // The last two are beyond the quick test for a safe quotient, and still safe.
    let [z, w] = pairs(&[0.0, -0.0, 0.3, -7.1, 1e-9, 12345.678, 1.5e-19, -9e18]);
    let bits = |z: Complex<f32>| (z.re.to_bits(), z.im.to_bits());
    let (products, quotients) = ((&z * &w).to_tensor(), (&z / &w).to_tensor());
    for ((z, w), (product, quotient)) in z.iter().zip(&w).zip(products.iter().zip(&quotients)) {
        assert_eq!(bits(*product), bits(z * w), "{z:e} * {w:e}");
        assert!(w.norm_sqr() == 0.0 || bits(*quotient) == bits(z / w), "{z:e} / {w:e}");
    }
}

#[test]
fn exp_and_norm_have_the_special_cases_of_c() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (z, power, norm) in [
        (c64(0.0, -0.0), c64(1.0, -0.0), 0.0),
        (c64(inf, 0.0), c64(inf, 0.0), inf),
        (c64(nan, 0.0), c64(nan, 0.0), nan),
        (c64(inf, 3.0), c64(-inf, inf), inf),
        (c64(-inf, 3.0), c64(-0.0, 0.0), inf),
        (c64(-inf, inf), c64(0.0, 0.0), inf),
        (c64(inf, nan), c64(inf, nan), inf),
        (c64(1.0, inf), c64(nan, nan), inf),
        (c64(1.0, nan), c64(nan, nan), nan),
    ] {
        let actual = (one(z).exp().to_tensor()[[0]], one(z).norm().to_tensor()[[0]]);
        assert_eq!(format!("{actual:?}"), format!("{:?}", (power, norm)), "{z}");
    }
}

#[test]
fn the_variance_is_real() {
    let z = Tensor::from([[c32(1.0, 2.0), c32(3.0, -2.0)], [c32(1e4, 1e4), c32(1e4, 1e4 + 2.0)]]);
    assert_eq!(z.var_axis::<1>().to_tensor(), Tensor::from([5.0f32, 1.0]));
    assert_eq!(z.transpose().var_axis::<0>().ddof(1).to_tensor(), Tensor::from([10.0, 2.0]));
    let long = Tensor::from_fn([1000], |[k]| c64(k as f64, (k % 7) as f64));
    assert!((long.var() - (long.re().var() + long.im().var())).abs() < 1e-9);
}

/// Each line is what the notes of a compile error say to write.
#[test]
fn the_hints_compile_and_give_the_right_answers() {
    let (z, x, counts) = (one(c64(3.0, 4.0)), one(2.0), one(4));
    // `&z * 0.5` and `&z / 2.0`.
    assert_eq!(z.scale(0.5).to_tensor(), one(c64(1.5, 2.0)));
    assert_eq!(z.unscale(2.0).to_tensor(), one(c64(1.5, 2.0)));
    // `&z * &x`, `&z / &x` and `&x + &z`.
    assert_eq!(z.scale(&x).to_tensor(), one(c64(6.0, 8.0)));
    assert_eq!(z.unscale(&x).to_tensor(), one(c64(1.5, 2.0)));
    assert_eq!((x.with_im(0.0) + &z).to_tensor(), one(c64(5.0, 4.0)));
    // `&x * &counts` and `counts.sqrt()`.
    assert_eq!((&x * counts.cast::<f64>()).to_tensor(), one(8.0));
    assert_eq!(counts.cast::<f32>().sqrt().to_tensor(), one(2.0));
    // `z.abs()`, `z.max()` and `z.sqrt()`.
    assert_eq!((z.norm().max(), z.re().max(), z.im().max()), (5.0, 3.0, 4.0));
    assert_eq!(z.map(|z| z.sqrt()).to_tensor(), one(c64(2.0, 1.0)));
    // `z.exp()` needs no hint.
    assert!((z.exp().sum() - c64(3.0, 4.0).exp()).norm() < 1e-13);
}

#[test]
fn bounds_for_real_numbers_keep_what_they_imply() {
    fn power<T: Floating>(x: &Tensor<T, 1>) -> Tensor<T, 1> {
        x.exp().to_tensor()
    }
    fn variance<T: Real>(x: &Tensor<T, 1>) -> T::Mean {
        x.var()
    }
    fn of_integers<T: Number<Mean = f64>>(x: &Tensor<T, 1>) -> [f64; 2] {
        [x.var(), variance(x)]
    }
    assert_eq!((power(&one(0.0)), of_integers(&Tensor::from([1u8, 5]))), (one(1.0), [4.0; 2]));
}

#[test]
fn one_bound_serves_real_and_complex_elements() {
    fn work<T: Field>(v: &Tensor<T, 1>) -> (T, T::Real, T::Real) {
        let mut w = Tensor::<T, 1>::zeros(v.shape());
        w -= -(v.conj() * v) / T::from_f64(2.0).unwrap() + (v - v).exp() - T::one();
        #[cfg(feature = "matrixmultiply")]
        assert_eq!(v.conj().dot(v).sum(), T::from_u8(25).unwrap());
        let length = v.norm_sqr().sum_axis::<0>().keep_axes().sqrt();
        (w.cumsum::<0>().mean(), v.unscale(length).scale(v.re().abs()).norm().max(), v.var())
    }
    assert_eq!(work(&Tensor::from([3.0f32, 4.0])), (8.5, 3.2, 0.25));
    assert_eq!(work(&Tensor::from([c64(0.0, 3.0), c64(4.0, 0.0)])), (c64(8.5, 0.0), 3.2, 6.25));
    assert_eq!(one(-3).conj().to_tensor(), one(-3));
    assert_eq!((one(-3.0f32).norm().sum(), one(-3.0f32).im().sum()), (3.0, 0.0));
}
