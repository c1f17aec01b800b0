//! The error of the functions of floats, in units in the last place.
//!
//! `cargo test --release --test operations accuracy -- --include-ignored --nocapture` prints it.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use axisfuse::{
    bounds::Floating,
    prelude::*,
    tuning::{Isa, Tuning},
};

use super::double::{self, Double, exp_parts, normal_from_zero, normal_tail, scale};

#[derive(Clone, Copy, Debug)]
enum Function {
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Sin,
    Cos,
    Erf,
    Gelu,
}
use Function::*;

/// The bounds that the documentation states.
const BOUNDS: [(Function, f64); 8] = [
    (Exp, 1.1),
    (Ln, 1.0),
    (Tanh, 1.5),
    (Sigmoid, 2.5),
    (Sin, 1.0),
    (Cos, 1.0),
    (Erf, 1.5),
    (Gelu, 12.0),
];

impl Function {
    fn of<T: Floating>(self, x: &Tensor<T, 1>) -> Tensor<T, 1> {
        match self {
            Exp => x.exp().to_tensor(),
            Ln => x.ln().to_tensor(),
            Tanh => x.tanh().to_tensor(),
            Sigmoid => x.sigmoid().to_tensor(),
            Sin => x.sin().to_tensor(),
            Cos => x.cos().to_tensor(),
            Erf => x.erf().to_tensor(),
            Gelu => x.gelu().to_tensor(),
        }
    }

    fn by_std(self, x: f64) -> f64 {
        match self {
            Exp => x.exp(),
            Ln => x.ln(),
            Tanh => x.tanh(),
            Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Sin => x.sin(),
            Cos => x.cos(),
            // The platform has neither.
            Erf | Gelu => match self.exactly(x) {
                Some((value, n)) => scale(value.0, n),
                None if x == 0.0 || x.is_nan() => x,
                None if matches!(self, Erf) => x.signum(),
                None => x.max(-0.0),
            },
        }
    }

    /// The result as `value * 2^scale`, where that is neither exact nor out of range.
    fn exactly(self, x: f64) -> Option<(Double, i32)> {
        let one = Double::of(1.0);
        match self {
            Exp if (-745.0..709.78).contains(&x) => {
                let (fraction, n) = exp_parts(Double::of(x));
                Some((one + fraction, n))
            }
            Ln if x > 0.0 && x.is_finite() && x != 1.0 => Some((double::ln(x), 0)),
            Tanh if (1e-200..30.0).contains(&x.abs()) => {
                let (fraction, n) = exp_parts(Double::of(2.0 * x));
                let power = Double::of(scale(1.0, n));
                let less_one = power + Double::of(-1.0) + power * fraction;
                Some((less_one / (less_one + Double::of(2.0)), 0))
            }
            Sigmoid if x.abs() < 745.0 => {
                let (fraction, n) = exp_parts(Double::of(-x.abs()));
                let sum = one + (one + fraction) * Double::of(scale(1.0, n));
                Some(if x < 0.0 { ((one + fraction) / sum, n) } else { (one / sum, 0) })
            }
            Sin | Cos if (1e-200..1e12).contains(&x.abs()) => {
                Some((double::sin(x, matches!(self, Cos).into()), 0))
            }
            // The platform's result is itself within one place.
            Sin | Cos if x.abs() >= 1e12 && x.is_finite() => Some((Double::of(self.by_std(x)), 0)),
            Erf | Gelu if x == 0.0 => None,
            Erf if x.abs() < 1e-100 => Some((
                Double::of(scale(x, 200)) * Double(FRAC_2_SQRT_PI, 1.533545961316588e-17),
                -200,
            )),
            Erf if x.abs() < 6.2 => {
                Some((normal_from_zero(Double::of(x) * Double(SQRT_2, -9.667293313452913e-17)), 1))
            }
            Gelu if x.abs() < 1e-100 => Some((Double::of(scale(x, 200)), -201)),
            Gelu if (-4.0..9.0).contains(&x) => {
                Some((Double::of(x) * (Double::of(0.5) + normal_from_zero(Double::of(x))), 0))
            }
            Gelu if (-40.0..0.0).contains(&x) => {
                let (tail, n) = normal_tail(Double::of(-x));
                Some((Double::of(x) * tail, n))
            }
            _ => None,
        }
    }
}

/// The power of two at or below a normal number's size.
fn binade(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & 0x7ff << 52)
}

/// An `f64` is as good as exact beside an `f32`. A wrong NaN, infinity or sign is an infinite error.
#[inline(always)]
fn error_of_f32(actual: f32, exact: f64) -> f64 {
    let rounded = exact as f32;
    let same_sign = actual.is_sign_negative() == rounded.is_sign_negative();
    let unit = binade(exact).max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON);
    if actual.is_finite() && rounded.is_finite() && same_sign {
        (f64::from(actual) - exact).abs() / unit
    } else if actual.to_bits() == rounded.to_bits() || actual.is_nan() && exact.is_nan() {
        0.0
    } else {
        f64::INFINITY
    }
}

fn error_of_f64(function: Function, x: f64, actual: f64) -> f64 {
    let Some((exact, n)) = function.exactly(x) else {
        let wanted = function.by_std(x);
        let same = actual.to_bits() == wanted.to_bits() || actual.is_nan() && wanted.is_nan();
        return if same { 0.0 } else { f64::INFINITY };
    };
    error_from((exact, n), actual)
}

/// The error from `exact * 2^n`.
fn error_from((exact, n): (Double, i32), actual: f64) -> f64 {
    let unit = binade(exact.0).max(scale(f64::MIN_POSITIVE, -n)) * f64::EPSILON;
    (exact + Double::of(-scale(actual, -n))).0.abs() / unit
}

/// Special values, every kind of bit pattern, and even spreads over the ranges that matter.
fn samples(of_bits: fn(u64) -> f64, reach: f64, count: u64) -> Tensor<f64, 1> {
    let mut all = vec![0.0, 1.0, 0.625, f64::INFINITY, f64::NAN, of_bits(1), f64::MAX];
    for bits in (1..=count).map(|k| k.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
        let unit = bits as f64 / u64::MAX as f64;
        all.extend([of_bits(bits), of_bits(bits >> 12 & !(0x1ff << 23)), 1.0 + (unit - 0.5) / 1e3]);
        all.extend([unit * reach, unit * 20.0, unit * 2.0]);
        // As near as can be to a whole number of quarter turns, on both sides of where angles are far.
        all.push((bits >> (34 + bits % 28)) as f64 * std::f64::consts::FRAC_PI_2);
    }
    all.extend(all.clone().iter().map(|x| -x));
    Tensor::from_vec([all.len()], all).unwrap()
}

fn assert_within(what: &str, bound: f64, errors: impl Iterator<Item = (f64, f64)>) {
    let (error, x) = errors.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).unwrap();
    println!("{what}: {error:.3} ULPs at {x:e}");
    assert!(error <= bound, "{what} is off by {error} ULPs at {x:e}");
}

fn samples_of_f32() -> Tensor<f32, 1> {
    samples(|bits| f32::from_bits(bits as u32).into(), 110.0, 4000).cast().to_tensor()
}

#[test]
fn f32_is_within_its_bounds() {
    let x = samples_of_f32();
    for (function, bound) in BOUNDS {
        let error = |(&x, y): (&f32, f32)| (error_of_f32(y, function.by_std(x.into())), x.into());
        let errors = x.iter().zip(function.of(&x).into_vec()).map(error);
        assert_within(&format!("f32 {function:?}"), bound, errors);
    }
}

#[test]
fn f64_is_within_its_bounds() {
    let x = samples(f64::from_bits, 760.0, if cfg!(debug_assertions) { 2000 } else { 200_000 });
    for (function, bound) in BOUNDS {
        // The next test has the two slivers where the range ends.
        let decided = |&(&x, _): &(&f64, f64)| {
            !(-746.0..=-745.0).contains(&x) && !(709.78..709.79).contains(&x)
        };
        let pairs = x.iter().zip(function.of(&x).into_vec()).filter(decided);
        let errors = pairs.map(|(&x, y)| (error_of_f64(function, x, y), x));
        assert_within(&format!("f64 {function:?}"), bound, errors);
    }
}

#[test]
fn exp_overflows_and_underflows_where_the_exact_result_does() {
    let (largest, least) = (709.782712893384, -745.1332191019411);
    let x = Tensor::from([largest, f64::next_up(largest), least, f64::next_down(least)]);
    let y = x.exp().to_tensor();
    assert!(y[[0]].is_finite() && y[[0]] > 1.797e308);
    assert_eq!(y.as_slice()[1..], [f64::INFINITY, f64::from_bits(1), 0.0]);
}

/// No `f64` is nearer to a whole number of quarter turns. Some platforms miss by several places.
#[test]
fn the_hardest_angle_is_reduced_exactly() {
    let x = Tensor::from([scale(6381956970095103.0, 797)]);
    assert_eq!((x.sin().sum(), x.cos().sum()), (1.0, -4.687165924254628e-19));
}

/// The reference is the `f64` function, which is checked above and fast enough for this.
#[test]
#[ignore = "takes minutes in a release build"]
fn every_f32_is_within_its_bounds() {
    const BLOCK: usize = 1 << 12;
    for (function, bound) in BOUNDS {
        let worst_of = |block: usize| {
            let x =
                from_index([BLOCK], |[k]| f32::from_bits((block * BLOCK + k) as u32)).to_tensor();
            let (actual, exact) = (function.of(&x), function.of(&x.cast::<f64>().to_tensor()));
            (actual.zip(&exact, error_of_f32).max(), x[[0]].into())
        };
        assert_within(&format!("every f32 {function:?}"), bound, (0..1 << 20).map(worst_of));
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let (singles, doubles) = (samples_of_f32(), samples(f64::from_bits, 760.0, 1000));
    let bits = |y: f64| if y.is_nan() { u64::MAX } else { y.to_bits() };
    for (function, _) in BOUNDS {
        let results = |isa| {
            let both = || {
                (
                    function.of(&singles).cast().map(bits).to_tensor(),
                    function.of(&doubles).map(bits).to_tensor(),
                )
            };
            Tuning::default().isa(isa).scope(both).0
        };
        let portable = results(Isa::Portable);
        for isa in Isa::available().skip(1) {
            assert!(results(isa) == portable, "{function:?} on {isa:?}");
        }
    }
}

/// Bases of every size, each with an exponent that puts its power anywhere in `e^±reach`.
fn powers(of_bits: fn(u64) -> f64, reach: f64) -> [Tensor<f64, 1>; 2] {
    let count = if cfg!(debug_assertions) { 1000 } else { 100_000 };
    let mut x = samples(of_bits, 10.0, count).into_vec();
    x.retain(|&x| x > 0.0 && x.is_finite() && x != 1.0);
    let exponent = |[k]: [usize; 1]| (k as f64 * SQRT_2 % 2.0 - 1.0) * reach / x[k].ln();
    let y = Tensor::from_fn([x.len()], exponent);
    [Tensor::from_vec([x.len()], x).unwrap(), y]
}

#[test]
fn powf_is_within_one_place_on_every_instruction_set() {
    let [x, y] = powers(f64::from_bits, 760.0);
    let [a, b] = powers(|bits| f32::from_bits(bits as u32).into(), 110.0);
    let (a, b) = (a.cast::<f32>().to_tensor(), b.cast::<f32>().to_tensor());
    let both = || (x.powf(&y).to_tensor(), a.powf(&b).to_tensor());
    let (doubles, singles) = both();
    let error = |((&x, &y), &power): ((&f64, &f64), &f64)| {
        let (fraction, n) = exp_parts(double::ln(x) * Double::of(y));
        match x.powf(y) {
            f64::INFINITY => (if power == f64::INFINITY { 0.0 } else { f64::INFINITY }, x),
            _ => (error_from((Double::of(1.0) + fraction, n), power), x),
        }
    };
    assert_within("f64 powf", 1.0, x.iter().zip(&y).zip(&doubles).map(error));
    let error = |((&a, &b), &power): ((&f32, &f32), &f32)| {
        (error_of_f32(power, f64::from(a).powf(b.into())), a.into())
    };
    assert_within("f32 powf", 1.0, a.iter().zip(&b).zip(&singles).map(error));
    for isa in Isa::available() {
        let (other_doubles, other_singles) = Tuning::default().isa(isa).scope(both).0;
        assert!(other_doubles == doubles && other_singles == singles, "{isa:?}");
    }
}

#[test]
fn powf_has_the_special_cases_of_ieee_and_finds_exact_powers() {
    let sizes = [0.0, 0.25, 1.0, 2.0, 3.0, 4.0, 9.0, 16777215.0, 1e30, f32::INFINITY, f32::NAN];
    let x = Tensor::from_fn([2 * sizes.len(), 1], |[k, _]| sizes[k / 2] * [1.0, -1.0][k % 2]);
    let (wide, bits) = (x.cast::<f64>(), |y: f64| if y.is_nan() { u64::MAX } else { y.to_bits() });
    let (singles, doubles) =
        (x.powf(x.transpose()).to_tensor(), wide.powf(wide.transpose()).to_tensor());
    for (i, &base) in x.iter().enumerate() {
        for (j, &exponent) in x.iter().enumerate() {
            let wanted = f64::from(base).powf(exponent.into());
            // The others are rounded, and the test above has them.
            if wanted.is_nan() || f64::from(wanted as f32) == wanted {
                let actual = [singles[[i, j]].into(), doubles[[i, j]]];
                assert_eq!(actual.map(bits), [bits(wanted); 2], "{base} to the power {exponent}");
            }
        }
    }
}

#[cfg(feature = "num-complex")]
#[test]
fn complex_norm_and_exp_are_within_their_bounds_on_every_instruction_set() {
    let re = samples(f64::from_bits, 760.0, 1000);
    // Neighbours of every size, and of about the same.
    let z = Tensor::from_fn(re.shape(), |[k]| num_complex::c64(re[[k]], re[[k - k % 9]] * 0.7));
    let w = z.re().cast::<f32>().with_im(z.im().cast::<f32>()).to_tensor();
    let results = || {
        let (of_z, of_w) = (z.exp().to_tensor(), w.exp().to_tensor());
        let doubles = [z.norm().to_tensor(), of_z.re().to_tensor(), of_z.im().to_tensor()];
        (doubles, [w.norm().to_tensor(), of_w.re().to_tensor(), of_w.im().to_tensor()])
    };
    let (doubles, singles) = results();
    for (k, (z, w)) in z.iter().zip(&w).enumerate().filter(|(_, (z, _))| z.is_finite()) {
        let n = z.re.abs().max(z.im.abs()).log2().max(-1074.0) as i32;
        let [a, b] = [z.re, z.im].map(|part| Double::of(scale(part, -n)));
        let (square, guess) = (a * a + b * b, Double::of(a.0.hypot(b.0)));
        let norm = (guess + square / guess) * Double::of(0.5);
        let error = error_from((norm, n), doubles[0][[k]]);
        assert!(error <= 1.5 || doubles[0][[k]] == z.norm(), "norm of {z:e}: {error}");
        if z.re.abs() < 760.0 && (1e-200..1e12).contains(&z.im.abs()) {
            let (fraction, n) = exp_parts(Double::of(z.re));
            for (ahead, actual) in [(1, doubles[1][[k]]), (0, doubles[2][[k]])] {
                let exact = (Double::of(1.0) + fraction) * double::sin(z.im, ahead);
                let error = error_from((exact, n), actual);
                assert!(error <= 5.0 || actual == scale(exact.0, n), "exp of {z:e}: {error}");
            }
        }
        let w = num_complex::c64(w.re, w.im);
        if w.is_finite() {
            assert!(error_of_f32(singles[0][[k]], w.norm()) <= 1.5, "norm of {w:e}");
            let parts = [(1, w.exp().re), (2, w.exp().im)];
            let errors = parts.map(|(part, exact)| error_of_f32(singles[part][[k]], exact));
            let in_range = w.re < 170.0 && w.im != 0.0;
            assert!(!in_range || errors[0].max(errors[1]) <= 5.0, "exp of {w:e}: {errors:?}");
        }
    }
    let bits = |(doubles, singles): ([Tensor<f64, 1>; 3], [Tensor<f32, 1>; 3])| -> Vec<u64> {
        let all =
            doubles.iter().flatten().copied().chain(singles.iter().flatten().map(|&x| x.into()));
        all.map(|y| if y.is_nan() { u64::MAX } else { y.to_bits() }).collect()
    };
    let wanted = bits((doubles, singles));
    for isa in Isa::available() {
        assert!(bits(Tuning::default().isa(isa).scope(results).0) == wanted, "{isa:?}");
    }
}

#[test]
fn floor_and_ceil_have_the_bits_of_rust() {
    let (doubles, singles) = (samples(f64::from_bits, 1e16, 1000), samples_of_f32());
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for isa in Isa::available() {
        let all = || {
            let of_doubles = [doubles.floor().to_tensor(), doubles.ceil().to_tensor()];
            (of_doubles, [singles.floor().to_tensor(), singles.ceil().to_tensor()])
        };
        let (([down, up], [low, high]), _) = Tuning::default().isa(isa).scope(all);
        for (k, x) in doubles.iter().enumerate() {
            assert!(same(down[[k]], x.floor()) && same(up[[k]], x.ceil()), "{x:e}");
        }
        for (k, x) in singles.iter().map(|&x| f64::from(x)).enumerate() {
            assert!(same(low[[k]].into(), x.floor()) && same(high[[k]].into(), x.ceil()), "{x:e}");
        }
    }
}
