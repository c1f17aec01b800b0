//! Operators, functions and casts, at the values where C++ and Rust part ways.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use axisfuse::{
    ErrorKind,
    bounds::{Floating, Signed},
    prelude::*,
};
use num_traits::AsPrimitive;

use super::{Sample, assert_same, both, noise, random, scramble};
use crate::{common::panic_message, stream};

/// Each power of two that matters to some type, its neighbours and the ties beside it, as a `T` has
/// them; then random bits.
fn awkward<T: Sample>() -> Vec<T>
where
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    let mut values: Vec<T> =
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0].map(f64::as_).into();
    for power in
        [-1074, -149, -133, -126, -25, -24, -14, -1, 0, 1, 7, 8, 15, 16, 31, 32, 63, 64, 128]
    {
        let ties = [8, 11, 24].map(|digits| 1.0 + 0.5f64.powi(digits));
        for factor in ties.into_iter().chain([1.0, 1.25, 1.5, 2.0 - 0.5f64.powi(11)]) {
            let x = factor * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
            values.extend([x, x.next_up(), x.next_down(), -x, -x.next_up()].map(f64::as_));
        }
    }
    for (high, digits) in [(30, 8), (30, 24), (40, 11), (62, 8), (62, 24), (62, 53)] {
        let tie = (1i64 << high) + (1 << (high - digits));
        values.extend([tie, tie + 1, tie - 1, -tie, -tie - 1, (tie << 1) + 1].map(i64::as_));
    }
    values.extend(noise::<T>(999, 7));
    values.truncate(1500);
    values
}

/// Three operands that pair the extremes with each other, and the rest at random.
pub(super) fn operands<T: Sample>() -> [Tensor<T, 1>; 3]
where
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    let values = awkward::<T>();
    let extremes = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0, -1.0, 1.0];
    [0, 1, 2].map(|k| {
        let paired = (0..343).map(|i| extremes[i / 7usize.pow(k) % 7].as_());
        let pick =
            |i: usize| if k == 0 { i } else { scramble((i << k) as u64) as usize % values.len() };
        let all: Vec<T> = paired.chain((0..values.len()).map(|i| values[pick(i)])).collect();
        Tensor::from_vec([all.len()], all).unwrap()
    })
}

/// Chooses among expressions by `which`, so that one kernel tests them all.
macro_rules! each_of {
    ($which:ident, $n:expr, $only:expr) => { $only };
    ($which:ident, $n:expr, $first:expr, $($rest:expr),+) => {
        $which.equal($n).select($first, each_of!($which, $n + 1, $($rest),+))
    };
}

/// Checks expressions of the same element type over the named vectors.
macro_rules! all_of {
    ([$($vector:ident),*] $($expression:expr),+) => {{
        let which = Tensor::from_fn([[$(stringify!($expression)),+].len(), 1], |[i, _]| i as u8);
        $(let $vector = $vector.insert_axis::<0>().to_tensor();)*
        both!([which $(, $vector)*] each_of!(which, 0, $($expression),+););
    }};
}

fn integers<T>()
where
    T: Sample + PartialOrd + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
    T: BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T> + Not<Output = T>,
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    let [a, b, c] = operands::<T>();
    let d = b.equal(T::default()).select(T::with_bits(3), &b).to_tensor();
    all_of!(
        [a, b, c, d] & a + &b,
        &a - &b,
        &a * &b,
        &a / &d,
        (&a & &b) | (!&a ^ &c),
        a.clamp(&b, &c)
    );
}

fn signed<T: Sample + Signed + Neg<Output = T>>()
where
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    let [a, ..] = operands::<T>();
    all_of!([a] - &a, a.abs());
}

fn floats<T>()
where
    T: Sample + Floating + PartialOrd + Neg<Output = T>,
    T: Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    let [a, b, c] = operands::<T>();
    // With a fused multiply-add, the last would be the product's rounding error and not zero.
    let product = (&a * &b).to_tensor();
    all_of!([a, b, product] & a + &b, &a - &b, &a * &b, &a / &b, -&a, &a * &b - &product);
    all_of!([a, b, c] a.abs(), a.sqrt(), a.round(), a.round_ties_even(), a.minimum(&b), a.maximum(&b), a.mul_add(&b, &c));
}

fn functions<T: Sample + Floating>()
where
    f64: AsPrimitive<T>,
    i64: AsPrimitive<T>,
{
    // Most random bits are far beyond where these functions change.
    let ordinary = Tensor::from_fn([1000], |[k]| ((k as f64 - 500.0) * 0.0317).as_());
    let [a, b, _] = operands::<T>().map(|x| x.concat::<0>(&ordinary).to_tensor());
    let b = b.roll::<0>(7).to_tensor();
    all_of!([a] a.exp(), a.ln(), a.tanh(), a.sigmoid(), a.sin(), a.cos());
    all_of!([a, b] a.erf(), a.gelu(), a.powf(&b), a.floor(), a.ceil(), a.powi(3), a.powi(-21));
}

#[test]
fn functions_have_the_bits_of_the_cpu() {
    functions::<f32>();
    functions::<f64>();
    #[cfg(feature = "half")]
    functions::<half::f16>();
}

#[cfg(feature = "half")]
#[test]
fn half_mul_add_rounds_once() {
    use half::{bf16, f16};
    // Each product lies halfway between two results, so the smallest addend decides.
    macro_rules! check {
        ($T:ident, $factor:literal) => {
            let a = Tensor::from([1.5, 1.5, -1.5].map($T::from_f64));
            let b = Tensor::from([$factor; 3].map($T::from_f64));
            let c = Tensor::from([1, 0x8001, 0x8001].map($T::from_bits));
            both!([a, b, c] a.mul_add(&b, &c););
        };
    }
    check!(f16, 1.0029296875);
    check!(bf16, 1.0234375);
}

#[test]
fn integers_wrap() {
    integers::<i8>();
    integers::<u16>();
    integers::<i32>();
    integers::<i64>();
    integers::<u64>();
    signed::<i8>();
    signed::<i32>();
    signed::<i64>();
}

#[test]
fn floats_round_each_step() {
    floats::<f32>();
    floats::<f64>();
}

#[cfg(feature = "half")]
#[test]
fn halves_round_each_step() {
    floats::<half::f16>();
    floats::<half::bf16>();
    let f16s = Tensor::from_fn([1 << 16], |[bits]| half::f16::from_bits(bits as u16));
    both!([f16s] f16s.cast::<f32>(););
}

#[test]
fn comparisons_and_masks() {
    let [a, b, _] = operands::<f32>();
    all_of!([a, b] a.equal(&b), a.not_equal(&b), a.less(&b), a.less_equal(&b), a.greater(&b), a.greater_equal(&b));
    let (p, q) = (random::<bool, 1>([99], 1), random::<bool, 1>([99], 2));
    both!([p, q] ((&p & !&q) ^ true | &q).cast::<i32>(););
}

/// One kernel casts to every type. Going on to f64 or i64 is exact, so it hides nothing.
macro_rules! casts {
    ($($(#[$only:meta])* $test:ident: $($From:ty),*;)*) => {$(
        $(#[$only])*
        #[test]
        fn $test() {$(
            let [a, ..] = operands::<$From>();
            casts!(@to a, i64: i8, u8, i16, u16, i32, u32, i64, u64);
            #[cfg(not(feature = "half"))]
            casts!(@to a, f64: f32, f64);
            #[cfg(feature = "half")]
            casts!(@to a, f64: f32, f64, half::f16, half::bf16);
        )*}
    )*};
    (@to $a:ident, $Wide:ty: $($To:ty),*) => { all_of!([$a] $($a.cast::<$To>().cast::<$Wide>()),*) };
}

casts! {
    floats_cast_with_saturation: f32, f64;
    integers_cast_by_wrapping_or_rounding_once: i8, u16, i32, u32, i64, usize;
    #[cfg(feature = "half")]
    halves_cast: half::f16, half::bf16;
}

#[test]
fn scalars_stand_on_either_side() {
    let (x, n) = (random::<f64, 1>([99], 1), random::<i16, 1>([99], 2));
    both! { [x, n]
        (1.5 - &x) / 255.0 + 3.0 / (0.1 * &x);
        -7 * (&n / -3) + i16::MIN;
    }
}

#[test]
fn compound_assignment() {
    let (stream, b) = (stream(), (&random::<i32, 2>([33, 20], 2) | 1).to_tensor());
    let mut host = random::<i32, 2>([20, 33], 1);
    let mut device = CudaTensor::upload(&stream, &host).unwrap();
    let uploaded = CudaTensor::upload(&stream, &b).unwrap();
    macro_rules! steps {
        ($($op:tt $try_form:ident $scalar:literal),*) => {$(
            host $op b.transpose();
            device $op uploaded.transpose();
            assert_same(&device.download().unwrap(), &host, stringify!($op));
            host $op $scalar;
            device.view_mut().$try_form($scalar).unwrap();
            assert_same(&device.download().unwrap(), &host, stringify!($try_form));
        )*};
    }
    steps!(+= try_add_assign 5, -= try_sub_assign 9, *= try_mul_assign 77, ^= try_bitxor_assign 85);
    steps!(|= try_bitor_assign 64, /= try_div_assign -1, &= try_bitand_assign 6);
}

#[test]
fn integer_division_by_zero_is_reported() {
    let stream = stream();
    let divisors = Tensor::from_fn([50, 41], |[i, j]| i32::from((i, j) != (49, 40)));
    let divisors = CudaTensor::upload(&stream, &divisors).unwrap();
    let mut dst = CudaTensor::upload(&stream, &Tensor::full([50, 41], 9)).unwrap();

    let error = dst.try_div_assign(0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
    assert!(error.to_string().starts_with("attempt to divide by zero"), "{error}");
    assert_eq!(dst.download().unwrap(), Tensor::full([50, 41], 9));

    assert_eq!(dst.try_assign(6 / &divisors).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(panic_message(|| dst.assign(6 / &divisors)), "attempt to divide by zero");
    // The zero is in the tile, but not in the slice.
    dst.view_mut().slice::<0>(..49).try_assign(8 / divisors.slice::<0>(..49)).unwrap();
    assert_eq!(dst.download().unwrap()[[48, 40]], 8);
}
