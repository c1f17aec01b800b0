//! Functions to about 30 digits, by series that the library does not use.

use std::{
    f64::consts::FRAC_PI_2,
    ops::{Add, Div, Mul},
};

/// The unevaluated sum of two floats, which has about 32 digits.
#[derive(Clone, Copy)]
pub struct Double(pub f64, pub f64);

impl Double {
    pub fn of(x: f64) -> Self {
        Self(x, 0.0)
    }

    fn sum(a: f64, b: f64) -> Self {
        let taken = (a + b) - a;
        Self(a + b, (a - ((a + b) - taken)) + (b - taken))
    }
}

impl Add for Double {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let Self(high, low) = Self::sum(self.0, other.0);
        Self::sum(high, low + self.1 + other.1)
    }
}

impl Mul for Double {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self::sum(high, self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Double {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let high = self.0 / other.0;
        Self::sum(high, (self + other * Self::of(-high)).0 / other.0)
    }
}

pub fn scale(x: f64, n: i32) -> f64 {
    x * 2f64.powi(n / 2) * 2f64.powi(n - n / 2)
}

/// `e^x` as `(1 + fraction) * 2^n`, by Taylor's series.
pub fn exp_parts(x: Double) -> (Double, i32) {
    let ln_2 = Double(std::f64::consts::LN_2, 2.3190468138462996e-17);
    let n = (x.0 / ln_2.0).round();
    let r = x + ln_2 * Double::of(-n);
    let term = |rest, k: i32| (Double::of(1.0) + rest) * r / Double::of(k.into());
    ((1..20).rev().fold(Double::of(0.0), term), n as i32)
}

/// One step of Newton's method doubles the digits of the platform's answer.
pub fn ln(x: f64) -> Double {
    let (fraction, n) = exp_parts(Double::of(-x.ln()));
    let near_one = Double::of(scale(x, n));
    Double::of(x.ln()) + (near_one + Double::of(-1.0) + near_one * fraction)
}

/// The sine of `ahead` quarter turns more than `x`, by Taylor's series.
pub fn sin(x: f64, ahead: i64) -> Double {
    let n = (x / FRAC_PI_2).round();
    let quarter = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
    let r = quarter.iter().fold(Double::of(x), |r, &part| r + Double::of(part) * Double::of(-n));
    let (quarters, one) = ((n as i64 + ahead).rem_euclid(4), Double::of(1.0));
    let term = |rest, k: i64| {
        let power = 2 * k + 1 - quarters % 2;
        one + rest * r * r / Double::of((-power * (power - 1)) as f64)
    };
    let size = (1..14).rev().fold(one, term) * if quarters % 2 == 0 { r } else { one };
    size * Double::of(if quarters < 2 { 1.0 } else { -1.0 })
}

/// The standard normal density at `t`, as `value * 2^scale`.
fn density(t: Double) -> (Double, i32) {
    let (fraction, n) = exp_parts(t * t * Double::of(-0.5));
    (Double(0.3989422804014327, -2.49232720227773e-17) * (Double::of(1.0) + fraction), n)
}

/// The probability between 0 and `t`, for `t` up to 9.
pub fn normal_from_zero(t: Double) -> Double {
    let term = |rest, k: i32| Double::of(1.0) + rest * t * t / Double::of((2 * k + 1).into());
    let (density, n) = density(t);
    let terms = 12 + (16.0 * t.0.abs()) as i32;
    t * (1..terms).rev().fold(Double::of(1.0), term) * density * Double::of(scale(1.0, n))
}

/// The probability beyond `t`, as `value * 2^scale`, by Laplace's continued fraction. `t` is from 4 on.
pub fn normal_tail(t: Double) -> (Double, i32) {
    let (density, n) = density(t);
    (density / (1..50).rev().fold(t, |rest, k| t + Double::of(k.into()) / rest), n)
}
