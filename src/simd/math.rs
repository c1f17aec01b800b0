//! Functions of floats, written without branches so that loops over them vectorise.
//!
//! They use only operations that IEEE 754 rounds exactly, and no fused multiply-add, so every
//! instruction set gives the same bits. Each polynomial interpolates its function at the Chebyshev
//! nodes of its interval, and lists the constant term first.

use num_traits::Float;

use crate::Element;

/// `f32` and `f64`. The names differ from those of [`Float`], whose methods call the platform's library.
pub trait Math: Element + Float {
    fn nearest_even(self) -> Self;
    fn exponential(self) -> Self;
    fn logarithm(self) -> Self;
    fn hyperbolic_tangent(self) -> Self;

    #[inline(always)]
    fn logistic(self) -> Self {
        // The exponential of a negative number cannot overflow, and keeps tiny results accurate.
        let small = (-self.abs()).exponential();
        (if self < Self::zero() { small } else { Self::one() }) / (Self::one() + small)
    }
}

#[inline(always)]
fn polynomial<F: Float, const N: usize>(x: F, coefficients: [F; N]) -> F {
    let (mut sum, mut k) = (coefficients[N - 1], N - 1);
    while k > 0 {
        k -= 1;
        sum = sum * x + coefficients[k];
    }
    sum
}

macro_rules! math {
    ($F:ident, $Bits:ty, ln_2: $ln_2:expr, limits: $limits:expr, exp: $exp:expr, ln: $ln:expr, tanh: $tanh:expr $(,)?) => {
        const _: () = {
            const FRACTION: u32 = $F::MANTISSA_DIGITS - 1;
            const BIAS: $Bits = $F::MAX_EXP as $Bits - 1;
            /// From here to its double, the last place is 1: a sum rounds to an integer, and its low
            /// bits are that integer.
            const WHOLE: $F = ((1 as $Bits) << FRACTION) as $F;
            /// In two parts. The first is short enough that its product with an exponent is exact.
            const LN_2: [$F; 2] = $ln_2;

            impl Math for $F {
                #[inline(always)]
                fn nearest_even(self) -> Self {
                    let size = self.abs();
                    if size < WHOLE { (size + WHOLE - WHOLE).copysign(self) } else { self }
                }

                /// With `x = n ln 2 + r`, this is `2^n e^r`. The polynomial is `(e^r - 1 - r) / r^2`.
                #[inline(always)]
                fn exponential(self) -> Self {
                    // Beyond the limits the result is 0 or infinite. NaN passes both tests.
                    let [low, high]: [$F; 2] = $limits;
                    let x = if self < low { low } else { self };
                    let x = if x > high { high } else { x };
                    const SHIFT: $F = 1.5 * WHOLE + (2 * BIAS) as $F;
                    let shifted = x * core::$F::consts::LOG2_E + SHIFT;
                    let n = shifted - SHIFT;
                    let r = x - n * LN_2[0] - n * LN_2[1];
                    let near_one = 1.0 + (r + r * r * polynomial(r, $exp));
                    // `2^n` may be out of range, so it goes in two factors. The low bits hold the sum
                    // of their biased exponents, and only the second product can round.
                    let both = shifted.to_bits();
                    let half = both >> 1;
                    near_one
                        * Self::from_bits(half << FRACTION)
                        * Self::from_bits((both - half) << FRACTION)
                }

                /// With `x = 2^n (1 + f)` and `s = f / (2 + f)`, this is `n ln 2 + 2 atanh s`. The
                /// polynomial is `(2 atanh s - 2 s) / s^3`, in `s^2`.
                #[inline(always)]
                fn logarithm(self) -> Self {
                    const LEAST: $Bits = core::$F::consts::FRAC_1_SQRT_2.to_bits();
                    let subnormal = self < Self::MIN_POSITIVE;
                    let normal = self * if subnormal { WHOLE } else { 1.0 };
                    // The exponent steps up at the square root of 2, so that `f` stays small.
                    let bits = normal.to_bits().wrapping_add((BIAS << FRACTION) - LEAST);
                    let f = Self::from_bits((bits & ((1 << FRACTION) - 1)) + LEAST) - 1.0;
                    let n = Self::from_bits(WHOLE.to_bits() | bits >> FRACTION)
                        - (WHOLE + BIAS as $F)
                        - if subnormal { FRACTION as $F } else { 0.0 };
                    let (s, half_square) = (f / (2.0 + f), 0.5 * f * f);
                    let tail = s * (half_square + s * s * polynomial(s * s, $ln)) + n * LN_2[1];
                    let ordinary = n * LN_2[0] + (f - (half_square - tail));
                    let special = if self < 0.0 { Self::NAN } else { self };
                    let special = if self == 0.0 { Self::NEG_INFINITY } else { special };
                    if (self > 0.0) & (self < Self::INFINITY) { ordinary } else { special }
                }

                /// Near 0 the form with an exponential cancels. The polynomial is
                /// `(tanh x - x) / x^3`, in `x^2`.
                #[inline(always)]
                fn hyperbolic_tangent(self) -> Self {
                    let (x, square) = (self.abs(), self * self);
                    let near = x + x * (square * polynomial(square, $tanh));
                    // From 20 on the result is 1, and the quotient would only become subnormal.
                    let double = 2.0 * if x > 20.0 { 20.0 } else { x };
                    let far = 1.0 - 2.0 / (double.exponential() + 1.0);
                    (if x < 0.625 { near } else { far }).copysign(self)
                }
            }
        };
    };
}

math! {
    f32, u32,
    ln_2: [0.69314575, 1.4286068e-6],
    limits: [-104.0, 89.0],
    exp: [0.5, 0.16666576, 0.041666556, 0.008363178, 0.0013926182],
    ln: [0.66666687, 0.39988777, 0.29580045],
    tanh: [-0.33333328, 0.1333277, -0.053850908, 0.02099718, -0.006096714],
}

math! {
    f64, u64,
    ln_2: [0.693147180559663, 2.8235290563031577e-13],
    limits: [-746.0, 710.0],
    exp: [
        0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326136, 0.001388888888888375,
        0.00019841269874815834, 2.480158732554432e-5, 2.7557255406285044e-6, 2.755727364745104e-7,
        2.5105214474751423e-8, 2.0914685161435765e-9,
    ],
    ln: [
        0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560723,
        0.18182889433757787, 0.15331711346664914, 0.14616576421735997,
    ],
    tanh: [
        -0.3333333333333333, 0.13333333333333042, -0.05396825396789699, 0.021869488519008305,
        -0.008863235103240878, 0.003592121751154962, -0.0014557754120478033, 0.0005896606577756938,
        -0.00023759064960552473, 9.257116129550858e-5, -3.120110142573423e-5, 6.485163482763807e-6,
    ],
}
