//! Real powers, as `e^(y ln x)`. The exponential magnifies the logarithm's error up to 750 times, so
//! the steps between carry extra digits.

use super::{
    exact::Exact,
    exponential::{Binade, curve, limits, ln_2, split},
    round::round_ties_even,
};

/// The special cases are those of IEEE 754's `pow`.
#[inline(always)]
pub fn powf<X: Exact>(x: X, y: X) -> X {
    let (k, size) = (X::of, x.size());
    let (zero, one, infinity) = (k(0.0), k(1.0), k(f64::INFINITY));
    // No larger exponent gives another result, and no product with this one overflows.
    let ((n, f), bounded) = (split(size), y.within(-1e19, 1e19));
    let ordinary = match X::SINGLE {
        true => X::narrowed(of_singles(n.double(), f.double(), bounded.double())),
        false => of_doubles(n, f, bounded),
    };
    let (whole, half) = (round_ties_even(y).equals(y), k(0.5) * y);
    let odd = whole & !round_ties_even(half).equals(half);
    let real = X::pick(x.below(zero) & !whole, k(f64::NAN), ordinary);
    // The size is 0, infinite or NaN.
    let inverse = X::pick(size.equals(zero), infinity, X::pick(size.equals(infinity), zero, size));
    let extreme = X::pick(y.below(zero), inverse, X::pick(y.equals(y), size, y));
    let unsigned = X::pick(zero.below(size) & size.below(infinity), real, extreme);
    X::pick(y.equals(zero) | x.equals(one), one, X::pick(odd, unsigned.signed_as(x), unsigned))
}

/// `(2^n (1 + f))^y` in double precision, to 31 bits. The polynomials are `2 atanh s / (s ln 2)`, in
/// `s^2`, and `(2^r - 1) / r`.
#[inline(always)]
fn of_singles<X: Exact>(n: X, f: X, y: X) -> X {
    #[rustfmt::skip]
    let (logarithm, power) = (
        [2.8853900817901255, 0.9617966732842056, 0.5770835972889002, 0.41167191097763556, 0.3407461775445552],
        [
            0.6931471805459305, 0.24022651084149668, 0.05550410941215453, 0.009618035958601058,
            0.0013333450560384466, 0.00015467364972853427, 1.5310081143138152e-5,
        ],
    );
    let (s, shift) = (f / (X::of(2.0) + f), X::of(1.5 * X::WHOLE + X::BIAS as f64));
    let exponent = (y * (n + s * (s * s).polynomial(logarithm))).within(-160.0, 160.0);
    let shifted = exponent + shift;
    let r = exponent - (shifted - shift);
    (X::of(1.0) + r * r.polynomial(power)) * X::with_bits(shifted.bits() << X::FRACTION)
}

#[inline(always)]
fn of_doubles<X: Exact>(n: X, f: X, y: X) -> X {
    let ((log, log_rest), y_head) = (logarithm(n, f), y.leading(26));
    let (most, rest) = (y_head * log).plus_exactly((y - y_head) * log + y * log_rest);
    let bounded = most.within(limits::<X>().0, limits::<X>().1);
    let rest = X::pick(bounded.equals(most), rest, X::of(0.0));
    let (binade, (high, low)) = (Binade::of(bounded), ln_2::<X>());
    let (r, r_rest) = (bounded - binade.n * high).plus_exactly(rest - binade.n * low);
    // Only the last sum rounds by much, so a power that a float can hold comes out exactly.
    let (near_one, lost) = X::of(1.0).plus_exactly(r);
    binade.times(near_one + (lost + r_rest * near_one + curve(r)))
}

/// `ln(2^n (1 + f))` to 64 bits: its first 26, and the rest.
///
/// It is `n ln 2 + 2 atanh s + 2 atanh d`, where `s` is so short that its cube is exact, and `d` is
/// what that leaves. The polynomial is `(2 atanh s - 2 s - 2 s^3 / 3) / s^5`, in `s^2`.
#[inline(always)]
fn logarithm<X: Exact>(n: X, f: X) -> (X, X) {
    #[rustfmt::skip]
    let series = [
        0.39999999999999974, 0.28571428571445867, 0.22222222217378998, 0.18181818887288204,
        0.1538455583288141, 0.13336353782514312, 0.11674138209614518, 0.11994286157538796,
    ];
    let (k, (high, low), f_head) = (X::of, ln_2::<X>(), f.leading(26));
    let s = (f / (k(2.0) + f)).leading(17);
    let d = (f - (s + s) - s * f_head - s * (f - f_head)) / (k(2.0) + f - f * s);
    let (square, cube) = (s * s, s * s * s);
    let third = (cube * k(2.0 / 3.0)).leading(26);
    let third_rest = (cube + cube - k(3.0) * third) * k(1.0 / 3.0);
    let small = d * (k(2.0) + d * d * k(2.0 / 3.0)) + third_rest + n * low;
    let (sum, lost) = (n * high).plus_exactly(s + s);
    let (sum, also_lost) = sum.plus_exactly(third);
    let rest = cube * square * square.polynomial(series) + (small + (lost + also_lost));
    let head = (sum + rest).leading(26);
    (head, sum - head + rest)
}
