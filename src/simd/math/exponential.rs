//! The exponential, the logarithm, and the functions that come straight from them.

use core::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::exact::Exact;

/// In two parts. The first is short enough that its product with an exponent is exact.
#[inline(always)]
pub(super) fn ln_2<X: Exact>() -> (X, X) {
    match X::SINGLE {
        true => (X::of(0.69314575), X::of(1.4286068e-6)),
        false => (X::of(0.693147180559663), X::of(2.8235290563031577e-13)),
    }
}

/// Beyond these an exponential is 0 or infinite.
#[inline(always)]
pub(super) fn limits<X: Exact>() -> (f64, f64) {
    if X::SINGLE { (-104.0, 89.0) } else { (-746.0, 710.0) }
}

/// The power `2^n` that is nearest to some `e^x`.
pub(super) struct Binade<X> {
    pub n: X,
    /// Its low bits are `n` plus twice the bias.
    shifted: X,
}

impl<X: Exact> Binade<X> {
    /// `x` must be within the [`limits`].
    #[inline(always)]
    pub fn of(x: X) -> Self {
        let shift = X::of(1.5 * X::WHOLE + (2 * X::BIAS) as f64);
        let shifted = x * X::of(LOG2_E) + shift;
        Self { n: shifted - shift, shifted }
    }

    /// `2^n` may be out of range, so it goes in two factors. Only the second product can round.
    #[inline(always)]
    pub fn times(&self, value: X) -> X {
        let both = self.shifted.bits();
        let half = both >> 1;
        value * X::with_bits(half << X::FRACTION) * X::with_bits((both - half) << X::FRACTION)
    }
}

/// `e^r - 1 - r`, for `r` within half of `ln 2`.
#[inline(always)]
pub(super) fn curve<X: Exact>(r: X) -> X {
    let single = [0.5, 0.16666576, 0.041666556, 0.008363178, 0.0013926182];
    #[rustfmt::skip]
    let double = [
        0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326136, 0.001388888888888375,
        0.00019841269874815834, 2.480158732554432e-5, 2.7557255406285044e-6, 2.755727364745104e-7,
        2.5105214474751423e-8, 2.0914685161435765e-9,
    ];
    r * r * r.fitted(single, double)
}

/// With `x = n ln 2 + r`, this is `2^n e^r`.
#[inline(always)]
pub fn exp<X: Exact>(x: X) -> X {
    let (vanishes, binade, near_one) = reduced(x.at_most(X::of(limits::<X>().1)));
    X::pick(vanishes, X::of(0.0), binade.times(near_one))
}

/// `2^64 e^x`, for `x` up to 0. No result is subnormal, so it needs only one factor.
#[inline(always)]
pub fn exp_lifted<X: Exact>(x: X) -> X {
    let (vanishes, binade, near_one) = reduced(x);
    let exponent = binade.shifted.bits() - X::word(X::BIAS - 64);
    X::pick(vanishes, X::of(0.0), near_one * X::with_bits(exponent << X::FRACTION))
}

/// Whether `e^x` rounds to 0, and otherwise its `2^n` and `e^r`. Getting to 0 by underflow
/// would be slow, and masks are full of `-inf`.
#[inline(always)]
fn reduced<X: Exact>(x: X) -> (X::Mask, Binade<X>, X) {
    let vanishes = x.below(X::of(limits::<X>().0));
    let x = X::pick(vanishes, X::of(0.0), x);
    let (binade, (high, low)) = (Binade::of(x), ln_2::<X>());
    let r = x - binade.n * high - binade.n * low;
    (vanishes, binade, X::of(1.0) + (r + curve(r)))
}

/// `n` and `f` such that a positive finite `x` is `2^n (1 + f)`. The exponent steps up at the square
/// root of 2, so that `f` stays small.
#[inline(always)]
pub(super) fn split<X: Exact>(x: X) -> (X, X) {
    let (k, least) = (X::of, X::of(FRAC_1_SQRT_2).bits());
    let subnormal = x.below(X::with_bits(X::word(1 << X::FRACTION)));
    let normal = x * X::pick(subnormal, k(X::WHOLE), k(1.0));
    let bits = normal.bits() + (k(1.0).bits() - least);
    let f = X::with_bits((bits & X::word((1 << X::FRACTION) - 1)) + least) - k(1.0);
    let n = X::with_bits(k(X::WHOLE).bits() | bits >> X::FRACTION)
        - k(X::WHOLE + X::BIAS as f64)
        - X::pick(subnormal, k(X::FRACTION as f64), k(0.0));
    (n, f)
}

/// With `s = f / (2 + f)`, this is `n ln 2 + 2 atanh s`. The polynomial is `(2 atanh s - 2 s) / s^3`,
/// in `s^2`.
#[inline(always)]
pub fn ln<X: Exact>(x: X) -> X {
    let single = [0.66666687, 0.39988777, 0.29580045];
    #[rustfmt::skip]
    let double = [
        0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560723,
        0.18182889433757787, 0.15331711346664914, 0.14616576421735997,
    ];
    let (k, (n, f), (high, low)) = (X::of, split(x), ln_2::<X>());
    let (s, half_square) = (f / (k(2.0) + f), k(0.5) * f * f);
    let tail = s * (half_square + s * s * (s * s).fitted(single, double)) + n * low;
    let ordinary = n * high + (f - (half_square - tail));
    let special = X::pick(x.below(k(0.0)), k(f64::NAN), x);
    let special = X::pick(x.equals(k(0.0)), k(f64::NEG_INFINITY), special);
    X::pick(k(0.0).below(x) & x.below(k(f64::INFINITY)), ordinary, special)
}

/// Near 0 the form with an exponential cancels. The polynomial is `(tanh x - x) / x^3`, in `x^2`.
#[inline(always)]
pub fn tanh<X: Exact>(x: X) -> X {
    let single = [-0.33333328, 0.1333277, -0.053850908, 0.02099718, -0.006096714];
    #[rustfmt::skip]
    let double = [
        -0.3333333333333333, 0.13333333333333042, -0.05396825396789699, 0.021869488519008305,
        -0.008863235103240878, 0.003592121751154962, -0.0014557754120478033, 0.0005896606577756938,
        -0.00023759064960552473, 9.257116129550858e-5, -3.120110142573423e-5, 6.485163482763807e-6,
    ];
    let (k, size, square) = (X::of, x.size(), x * x);
    let near = size + size * (square * square.fitted(single, double));
    // From 20 on the result is 1, and the quotient would only become subnormal.
    let far = k(1.0) - k(2.0) / (exp(k(2.0) * size.at_most(k(20.0))) + k(1.0));
    X::pick(size.below(k(0.625)), near, far).signed_as(x)
}

#[inline(always)]
pub fn sigmoid<X: Exact>(x: X) -> X {
    // The exponential of a negative number cannot overflow, and keeps tiny results accurate.
    let (small, one) = (exp(-x.size()), X::of(1.0));
    X::pick(x.below(X::of(0.0)), small, one) / (one + small)
}
