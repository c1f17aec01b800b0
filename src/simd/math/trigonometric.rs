//! The sine and the cosine. An angle is reduced by a multiple of π/2 in double precision.

use core::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2};

use super::exact::Exact;

/// π/2 in parts of 26 bits, whose products with a count of quarter turns are exact, and the rest.
#[rustfmt::skip]
const QUARTER: [f64; 5] = [
    1.5707963407039642, -1.3909067675399456e-8, 6.123234262925839e-17, -2.671890720037679e-24,
    -1.382333654893748e-32,
];

/// What the first two parts leave, and also what `FRAC_PI_2` does.
const QUARTER_REST: f64 = 6.123233995736766e-17;

/// The binary digits of 2/π, after a word for those before the point.
#[rustfmt::skip]
static TWO_OVER_PI: [u64; 20] = [
    0,
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// Whether `x` has too many quarter turns for [`QUARTER`].
#[inline(always)]
pub fn is_far<X: Exact>(x: X) -> X::Mask {
    X::of((1 << 27) as f64).below(x.size())
}

#[inline(always)]
pub fn sin<X: Exact>(x: X) -> X {
    X::rarely(is_far(x), || odd(x, X::narrowed(far(x.size().double(), 0))), sin_nearby(x))
}

#[inline(always)]
pub fn cos<X: Exact>(x: X) -> X {
    X::rarely(is_far(x), || X::narrowed(far(x.size().double(), 1)), cos_nearby(x))
}

/// [`sin`], unless `x` [`is_far`].
#[inline(always)]
pub fn sin_nearby<X: Exact>(x: X) -> X {
    odd(x, nearby::<X, 0>(x.size()))
}

/// [`cos`], unless `x` [`is_far`].
#[inline(always)]
pub fn cos_nearby<X: Exact>(x: X) -> X {
    nearby::<X, 1>(x.size())
}

/// An odd function of `x`, given its value at the size of `x`.
#[inline(always)]
fn odd<X: Exact>(x: X, value: X) -> X {
    X::with_bits(value.bits() ^ (x.bits() & X::of(-0.0).bits()))
}

/// The sine of `AHEAD` quarter turns more than `x`.
#[inline(always)]
fn nearby<X: Exact, const AHEAD: u64>(x: X) -> X {
    if X::SINGLE {
        return X::narrowed(of_single::<_, AHEAD>(x.double()));
    }
    let (k, shift) = (X::of, X::of(1.5 * X::WHOLE));
    let shifted = x * k(FRAC_2_PI) + shift;
    let n = shifted - shift;
    let (r, lost) = (x - n * k(QUARTER[0]) - n * k(QUARTER[1])).plus_exactly(n * k(-QUARTER[2]));
    let (r, also_lost) = r.plus_exactly(n * k(-QUARTER[3]));
    after_quarters(shifted.bits() + X::word(AHEAD), r, lost + also_lost - n * k(QUARTER[4]))
}

/// The same to 35 bits, which needs only half turns and one polynomial: `(sin r - r) / r^3`, in `r^2`.
#[inline(always)]
fn of_single<X: Exact, const AHEAD: u64>(x: X) -> X {
    #[rustfmt::skip]
    let series = [
        -0.1666666663233559, 0.008333331341001005, -0.00019840895761583503, 2.7526681831050264e-6,
        -2.391006830826438e-8,
    ];
    let (k, shift, halves) = (X::of, X::of(1.5 * X::WHOLE), x * X::of(FRAC_1_PI));
    let shifted = if AHEAD == 0 { halves } else { halves + k(0.5) } + shift;
    let n = shifted - shift - k(0.5 * AHEAD as f64);
    let r = x - n * k(2.0 * QUARTER[0]) - n * k(2.0 * QUARTER[1]) - n * k(2.0 * QUARTER_REST);
    let sine = r + r * (r * r) * (r * r).polynomial(series);
    X::with_bits(sine.bits() ^ shifted.bits() << 63)
}

/// The sine of `quarters` quarter turns and `r + rest`, in double precision. The polynomials are
/// `(sin r - r) / r^3` and `(cos r - 1 + r^2 / 2) / r^4`, in `r^2`.
#[inline(always)]
fn after_quarters<X: Exact>(quarters: X::Bits, r: X, rest: X) -> X {
    #[rustfmt::skip]
    let (of_sine, of_cosine) = (
        [
            -0.1666666666666663, 0.008333333333322163, -0.00019841269829635886,
            2.7557313638646975e-6, -2.5050750457922032e-8, 1.5896380489058125e-10,
        ],
        [
            0.041666666666666595, -0.0013888888888873544, 2.480158728915706e-5,
            -2.755731426635828e-7, 2.0875712413598632e-9, -1.1359119378157048e-11,
        ],
    );
    let square = r * r;
    let (parabola, lost) = X::of(1.0).plus_exactly(X::of(-0.5) * square);
    let sine = r + (r * square * square.polynomial(of_sine) + rest * parabola);
    let cosine = parabola + (lost + (square * square * square.polynomial(of_cosine) - r * rest));
    let if_odd = X::word(0) - (quarters & X::word(1));
    X::with_bits(sine.bits() ^ ((sine.bits() ^ cosine.bits()) & if_odd) ^ (quarters >> 1) << 63)
}

/// [`nearby`] for the far angles, in double precision, by the method of Payne and Hanek: `x` is an
/// integer times a power of two, and only 192 digits of 2/π matter to the product's last turn.
#[cold]
#[inline(never)]
fn far<X: Exact>(x: X, ahead: u64) -> X {
    let (k, w) = (X::of, X::word);
    let low = |bits: X::Bits, count: usize| bits & w((1 << count) - 1);
    let upper_half = |a: X::Bits, b: X::Bits| {
        let middle = (a >> 32) * low(b, 32) + ((low(a, 32) * low(b, 32)) >> 32);
        let other = low(a, 32) * (b >> 32) + low(middle, 32);
        (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32)
    };
    let (integer, first) = (low(x.bits(), 52) | w(1 << 52), (x.bits() >> 52) - w(1075 - 62));
    let digits = [0, 64, 128].map(|skip| X::window(&TWO_OVER_PI, first + w(skip)));
    // Quarter turns, with 2 bits before the point and 126 after. Half of one is added, to round them.
    let (a, b) = (integer * digits[1], upper_half(integer, digits[2]));
    let carry = ((a >> 1) + (b >> 1) + (a & b & w(1))) >> 63;
    let (top, bottom) =
        (integer * digits[0] + upper_half(integer, digits[1]) + carry + w(1 << 61), a + b);
    let part = |bits: X::Bits, unit: f64| {
        (X::with_bits(k(X::WHOLE).bits() | low(bits, 42)) - k(X::WHOLE)) * k(unit)
    };
    const STEP: f64 = 1.0 / (1u64 << 42) as f64;
    let (turn, lost) =
        (part(top >> 20, STEP) - k(0.5)).plus_exactly(part(top << 22 | bottom >> 42, STEP * STEP));
    let (head, rest) = (turn.leading(26), lost + part(bottom, STEP * STEP * STEP));
    let small = head * k(QUARTER[1] + QUARTER_REST) + (turn - head + rest) * k(FRAC_PI_2);
    let (r, rest) = (head * k(QUARTER[0])).plus_exactly(small);
    // The difference makes NaN of an infinite angle.
    after_quarters((top >> 62) + w(ahead), r, rest) + (x + -x)
}
