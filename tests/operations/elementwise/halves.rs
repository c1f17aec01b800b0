//! The 16-bit floats round once, however many terms there are.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Tuning},
};
use half::{bf16, f16};

#[test]
fn mul_add_rounds_once() {
    // Each product lies halfway between two results, so the smallest addend decides.
    let x = Tensor::from([1.5, 1.5, -1.5, 1.5].map(f16::from_f32));
    let addend = Tensor::from([1, 0x8001, 0x8001, 0].map(f16::from_bits));
    let y = Tensor::from([1.5, 1.5, -1.5, 1.5].map(bf16::from_f32));
    let term = Tensor::from([1, 0x8001, 0x8001, 0].map(bf16::from_bits));
    for isa in Isa::available() {
        Tuning::default().isa(isa).scope(|| {
            let result = x.mul_add(f16::from_f64(1.0029296875), &addend).to_tensor();
            let expected = [1.5048828125, 1.50390625, -1.5048828125, 1.50390625];
            assert_eq!(result.as_slice(), expected.map(f16::from_f64));
            let result = y.mul_add(bf16::from_f64(1.0234375), &term).to_tensor();
            assert_eq!(
                result.as_slice(),
                [1.5390625, 1.53125, -1.5390625, 1.53125].map(bf16::from_f64)
            );
        });
    }
}

#[test]
fn mul_add_of_f16_agrees_with_exact_integers() {
    // Every finite f16 is a whole number of 2^-24.
    let units = |x: f16| (x.to_f64() * 16_777_216.0) as i128;
    let [x, factor, addend] = [0x9e37_79b9u32, 0x85eb_ca6b, 0xc2b2_ae35].map(|odd| {
        Tensor::from_fn([200_000], |[i]| {
            let bits =
                ((i as u32).wrapping_mul(odd).rotate_left(13).wrapping_mul(odd) >> 16) as u16;
            f16::from_bits((bits & 0x8000) | ((bits & 0x7fff) % 0x7c00))
        })
    });
    let result = x.mul_add(&factor, &addend).to_tensor();
    for (i, &actual) in result.iter().enumerate().filter(|(_, it)| it.is_finite()) {
        let exact = units(x[[i]]) * units(factor[[i]]) + (units(addend[[i]]) << 24);
        let error = |x: f16| ((units(x) << 24) - exact).abs();
        let bits = actual.to_bits();
        for other in [bits + 1, bits.wrapping_sub(1)].map(f16::from_bits) {
            let even_tie = || error(actual) == error(other) && bits % 2 == 0;
            assert!(!other.is_finite() || error(actual) < error(other) || even_tie(), "{i}");
        }
    }
}

/// A sum that is kept in bf16 stops at 256.
#[test]
fn every_sum_is_kept_in_f32() {
    let [one, thousand] = [1.0, 1000.0].map(bf16::from_f32);
    let (ones, window) = (Tensor::<_, 1>::full([1999], one), Window::new([1000]));
    let (first, square) = (ones.slice::<0>(..1000), Tensor::<_, 2>::full([1000, 1000], one));
    assert_eq!((first.sum(), first.mean()), (thousand, one));
    assert_eq!(square.sum_axis::<0>().to_tensor()[[7]], thousand);
    assert_eq!(ones.sum_pool(axes![0], window).to_tensor()[[7]], thousand);
    assert_eq!(ones.mean_pool(axes![0], window).to_tensor()[[7]], one);
    assert_eq!(square.overlap_add(axes![0], window, [1999]).to_tensor()[[999]], thousand);
    assert_eq!(first.broadcast([1000, 1000]).gradient(&square).to_tensor()[[7]], thousand);
    assert_eq!(ones.sum_pool(axes![0], window).gradient(first).to_tensor()[[999]], thousand);
    let signs = Tensor::from_fn([1000], |[i]| if i % 2 == 0 { one } else { -one });
    assert_eq!(signs.var(), one);
}

#[test]
fn scatter_add_rounds_once() {
    let ones = Tensor::full([5000], bf16::ONE);
    let bins: Vec<usize> = (0..5000).map(|k| usize::from(k >= 1000)).collect();
    let sums = ones.scatter_add::<0>(&bins, 3);
    assert_eq!(sums.to_tensor().as_slice(), [1000.0, 4000.0, 0.0].map(bf16::from_f32));
    assert_eq!(sums.plan().eval(0, 0), bf16::from_f32(1000.0));
    let sums = ones.cast::<f16>().scatter_add::<0>(&bins, 2).to_tensor();
    assert_eq!(sums.as_slice(), [1000.0, 4000.0].map(f16::from_f32));
}

#[test]
fn arithmetic_is_that_of_the_half_crate() {
    macro_rules! check {
        ($T:ident: $($operator:tt)*) => {$(
            let all = &Tensor::from_fn([1 << 16], |[i]| $T::from_bits(i as u16));
            let others = &all.map(|x| $T::from_bits(x.to_bits().wrapping_mul(40503) >> 1)).to_tensor();
            for isa in Isa::available() {
                let result = Tuning::default().isa(isa).scope(|| (all $operator others).to_tensor()).0;
                for ((&a, &b), actual) in all.iter().zip(others.iter()).zip(result.iter()) {
                    let expected = a $operator b;
                    let both_nan = actual.is_nan() && expected.is_nan();
                    assert!(actual.to_bits() == expected.to_bits() || both_nan, "{a} and {b}");
                }
            }
        )*};
    }
    check!(f16: + - * /);
    check!(bf16: + - * /);
}

/// Lines of `f16`s that the processor converts in batches, in rows that end within one.
#[test]
fn formulas_round_after_each_function() {
    const ROW: usize = 43;
    let bits = |odd: usize| {
        Tensor::from_fn([1525, ROW], |[i, j]| f16::from_bits(((i * ROW + j) * odd) as u16))
    };
    let (x, y, z) = (&bits(1), &bits(40503), f16::from_f32(0.3));
    let wide = |function: fn(f32) -> f32, a: f16| f16::from_f32(function(a.to_f32()));
    let most = |a: f16, b: f16| if b.is_nan() || b > a { b } else { a };
    let least = |a: f16, b: f16| if b.is_nan() || b < a { b } else { a };
    for (isa, columns) in Isa::available().flat_map(|isa| [7, 8, 9, 32, ROW].map(|it| (isa, it))) {
        let (x, y) = (x.slice::<1>(..columns), y.slice::<1>(..columns));
        let pairs = x.to_tensor().into_iter().zip(y.to_tensor()).collect::<Vec<_>>();
        // Which of two NaNs a sum keeps is not fixed.
        let check = |actual: Tensor<f16, 2>, expected: &dyn Fn(f16, f16) -> f16| {
            for (&(a, b), actual) in pairs.iter().zip(actual) {
                let (expected, is_free) =
                    (expected(a, b), a.is_nan() && b.is_nan() && actual.is_nan());
                assert!(
                    actual.to_bits() == expected.to_bits() || is_free,
                    "{a:?} and {b:?} gave {actual:?} with {isa:?}"
                );
            }
        };
        Tuning::default().isa(isa).scope(|| {
            check((x * z + y).to_tensor(), &|a, b| a * z + b);
            check((-(z / x).abs() - y).to_tensor(), &|a, b| -wide(f32::abs, z / a) - b);
            check((x * z).maximum(y).to_tensor(), &|a, b| most(a * z, b));
            check(y.minimum(x - z).to_tensor(), &|a, b| least(b, a - z));
            check(y.clamp(-z, x * z).to_tensor(), &|a, b| least(most(b, -z), a * z));
            check(x.greater(y).select(x * z, y).to_tensor(), &|a, b| if a > b { a * z } else { b });
            check(x.not_equal(-y).select(y, x + z).to_tensor(), &|a, b| {
                if a != -b { b } else { a + z }
            });
            check((x.floor() / z).to_tensor(), &|a, _| wide(f32::floor, a) / z);
            check((x.cast::<f32>() * 0.3 + 1.0).cast().to_tensor(), &|a, _| {
                wide(|a| a * 0.3 + 1.0, a)
            });
            check(x.cast::<f64>().cast().to_tensor(), &|a, _| wide(|a| a, a));
            check(x.cast::<i32>().cast().to_tensor(), &|a, _| wide(|a| a as i32 as f32, a));
            let mut sums = y.to_tensor();
            sums += x * z;
            check(sums, &|a, b| b + a * z);
        });
    }
}

#[test]
fn a_costly_function_is_that_of_f32_rounded() {
    let all = &Tensor::from_fn([1 << 16], |[i]| f16::from_bits(i as u16));
    let wide = &all.map(f16::to_f32).to_tensor();
    macro_rules! check {
        ($($function:ident)*) => {$(
            let expected = wide.$function().to_tensor();
            for isa in Isa::available() {
                let actual = Tuning::default().isa(isa).scope(|| all.$function().to_tensor()).0;
                let bits = expected.iter().map(|&x| f16::from_f32(x).to_bits());
                assert!(actual.iter().map(|x| x.to_bits()).eq(bits), "{} with {isa:?}", stringify!($function));
            }
        )*};
    }
    check!(exp ln sqrt tanh gelu round);
}
