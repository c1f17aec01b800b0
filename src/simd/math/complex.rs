//! Functions of a complex number, which is its real part and its imaginary part.

use super::{exact::Exact, exponential, trigonometric};

/// The absolute value. Parts are scaled by a power of two where their squares would leave the range.
#[inline(always)]
pub fn norm<X: Exact>([re, im]: [X; 2]) -> X {
    let (k, re, im) = (X::of, re.size(), im.size());
    let two_to = |n: i64| X::with_bits(X::word(X::BIAS.wrapping_add_signed(n) << X::FRACTION));
    let (limit, step, larger) =
        (X::BIAS as i64 / 3, X::BIAS as i64 * 3 / 4, X::pick(re.below(im), im, re));
    let (huge, tiny) = (two_to(limit).below(larger), larger.below(two_to(-limit)));
    let scale = |n: i64| X::pick(huge, two_to(-n), X::pick(tiny, two_to(n), k(1.0)));
    let (a, b, infinity) = (re * scale(step), im * scale(step), k(f64::INFINITY));
    let ordinary = (a * a + b * b).root() * scale(-step);
    X::pick(re.equals(infinity) | im.equals(infinity), infinity, ordinary)
}

#[inline(always)]
pub fn exp<X: Exact>([re, im]: [X; 2]) -> [X; 2] {
    turned([re, im], trigonometric::cos(im), trigonometric::sin(im))
}

/// [`exp`], unless the imaginary part [`is_far`](trigonometric::is_far).
#[inline(always)]
pub fn exp_nearby<X: Exact>([re, im]: [X; 2]) -> [X; 2] {
    turned([re, im], trigonometric::cos_nearby(im), trigonometric::sin_nearby(im))
}

/// The exponential, given the cosine and the sine. The special cases are those of C's `cexp`.
#[inline(always)]
fn turned<X: Exact>([re, im]: [X; 2], cosine: X, sine: X) -> [X; 2] {
    let (k, zero, infinity) = (X::of, X::of(0.0), X::of(f64::INFINITY));
    // The radius can overflow where a part does not, so then it goes in two factors.
    let large = k(if X::SINGLE { 88.0 } else { 709.0 }).below(re);
    let radius = exponential::exp(re * X::pick(large, k(0.5), k(1.0)));
    let again = X::pick(large, radius, k(1.0));
    let (x, y) = (radius * cosine * again, radius * sine * again);
    let no_angle = !im.size().below(infinity) & re.size().equals(infinity);
    let y = X::pick(no_angle & re.below(zero), zero.signed_as(im), y);
    [X::pick(no_angle, radius, x), X::pick(im.equals(zero), im, y)]
}
