//! Complex products and quotients that overflow or underflow only if their results do.
//!
//! Both are the schoolbook formulas, with the bits that those give while no step leaves the range.
//! Beyond it they scale by powers of two, which rounds nothing. `complex.cuh` takes the same steps on a GPU.

use num_complex::Complex;
use num_traits::Float;

pub trait Part: Float {
    /// Every finite number is below 2 to this power.
    const MAX_EXP: i32;

    /// 2 to the power `exponent`, which must give a normal number.
    fn power_of_two(exponent: i32) -> Self;
}

macro_rules! parts {
    ($($F:ident: $Bits:ty),*) => {$(
        impl Part for $F {
            const MAX_EXP: i32 = $F::MAX_EXP;

            #[inline(always)]
            fn power_of_two(exponent: i32) -> Self {
                $F::from_bits(((exponent + $F::MAX_EXP - 1) as $Bits) << ($F::MANTISSA_DIGITS - 1))
            }
        }
    )*};
}
parts!(f32: u32, f64: u64);

/// It has no branches, so that loops over it vectorise.
#[inline(always)]
pub fn multiply<F: Part>(z: Complex<F>, w: Complex<F>) -> Complex<F> {
    let plain = z * w;
    // Scaling ordinary numbers down would make their products subnormal, which is slow.
    let fits = plain.re.is_finite() & plain.im.is_finite();
    let factor = |exponent| if fits { F::one() } else { F::power_of_two(exponent) };
    let (down, up) = (factor(-F::MAX_EXP / 2 - 1), factor(F::MAX_EXP / 2 + 1));
    let scaled = z.scale(down) * w.scale(down);
    let better = |plain: F, scaled: F| {
        if plain.is_finite() | scaled.is_nan() { plain } else { scaled * up * up }
    };
    Complex::new(better(plain.re, scaled.re), better(plain.im, scaled.im))
}

/// Whether no step of the schoolbook's `z / w` leaves the range.
#[inline(always)]
pub fn divides_plainly<F: Part>(z: Complex<F>, w: Complex<F>) -> bool {
    let (low, high) = (F::power_of_two(2 - F::MAX_EXP / 2), F::power_of_two(F::MAX_EXP / 2 - 2));
    let fits = |x: F| ((x.abs() >= low) | x.is_zero()) & (x.abs() <= high);
    fits(z.re) & fits(z.im) & fits(w.re) & fits(w.im) & !(w.re.is_zero() & w.im.is_zero())
}

#[inline(always)]
pub fn divide<F: Part>(z: Complex<F>, w: Complex<F>) -> Complex<F> {
    if divides_plainly(z, w) { z / w } else { divide_extremes(z, w) }
}

#[cold]
#[inline(never)]
fn divide_extremes<F: Part>(z: Complex<F>, w: Complex<F>) -> Complex<F> {
    if w.re.is_zero() && w.im.is_zero() {
        return z.unscale(F::zero());
    }
    if ![z.re, z.im, w.re, w.im].into_iter().all(F::is_finite) {
        // Smith's formula, which gives NumPy's infinities, zeros and NaNs.
        return if w.re.abs() >= w.im.abs() {
            let ratio = w.im / w.re;
            Complex::new(z.re + z.im * ratio, z.im - z.re * ratio).unscale(w.re + w.im * ratio)
        } else {
            let ratio = w.re / w.im;
            Complex::new(z.re * ratio + z.im, z.im * ratio - z.re).unscale(w.im + w.re * ratio)
        };
    }
    let [a, minus_a, b, c, d] = [z.re, -z.re, z.im, w.re, w.im].map(Unbounded::new);
    let norm = c.times(c).plus(d.times(d));
    let (re, im) = (a.times(c).plus(b.times(d)), b.times(c).plus(minus_a.times(d)));
    Complex::new(re.over(norm), im.over(norm))
}

/// A finite number as a factor near 1 and a power of two. It rounds as `F` does, in any range.
#[derive(Clone, Copy)]
struct Unbounded<F>(F, i32);

impl<F: Part> Unbounded<F> {
    fn new(x: F) -> Self {
        let (digits, exponent, _) = x.integer_decode();
        if x.is_zero() {
            // Below any product of other numbers, so that it never decides a sum's power.
            return Self(x, -8 * F::MAX_EXP);
        }
        let exponent = i32::from(exponent) + digits.ilog2() as i32;
        Self(
            x * F::power_of_two(-exponent / 2) * F::power_of_two(exponent / 2 - exponent),
            exponent,
        )
    }

    /// The quotient. Each operand takes half of its power, so that it is rounded only once.
    fn over(self, divisor: Self) -> F {
        // Beyond this it is zero or infinite anyway.
        let limit = F::MAX_EXP * 4 / 3;
        let exponent = (self.1 - divisor.1).clamp(-limit, limit);
        self.0 * F::power_of_two(exponent / 2)
            / (divisor.0 * F::power_of_two(exponent / 2 - exponent))
    }

    fn plus(self, other: Self) -> Self {
        // A term that is further below the other than this is lost in the rounding.
        const NEGLIGIBLE: i32 = -100;
        let exponent = self.1.max(other.1);
        let aligned = |term: Self| term.0 * F::power_of_two((term.1 - exponent).max(NEGLIGIBLE));
        Self(aligned(self) + aligned(other), exponent)
    }

    fn times(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 + other.1)
    }
}
