//! The 16-bit float formats, without branches or calls. All gives what the `half` crate does, in loops that vectorise.

use half::{bf16, f16};

use super::{Element, Padding};

/// The difference between the exponent biases of f32 and f16, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const INFINITY: u32 = 0xff << 23;
const QUIET: u32 = 1 << 22;
const SIGN: u32 = 1 << 31;

#[inline(always)]
pub fn f16_to_f32(bits: u16) -> f32 {
    const LEAST_NORMAL: f32 = 1.0 / 16_384.0;
    let spread = (i32::from(bits as i16) << 13) as u32;
    // The highest exponent becomes an f32's highest, and so stays infinite or NaN when all are scaled back.
    let raised = f32::from_bits((spread | (2 * REBIAS)) & !SIGN);
    let normal = raised * f32::from_bits((127 << 23) - REBIAS);
    // That has given a subnormal a leading 1, without which it is less.
    let subnormal = normal + normal - LEAST_NORMAL;
    let magnitude = if subnormal < normal { subnormal } else { normal };
    f32::from_bits(magnitude.to_bits() | spread & SIGN)
}

#[inline(always)]
pub fn f32_to_f16(x: f32) -> u16 {
    let magnitude = x.abs().to_bits();
    // Between 0.5 and 1 an f32's last place is an f16's smallest step, so the addition rounds.
    let subnormal = (x.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (magnitude.wrapping_sub(REBIAS).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13)
        .min(0x7c00);
    let finite = if magnitude < REBIAS + (1 << 23) { subnormal } else { normal };
    let narrowed = if magnitude > INFINITY { 0x7e00 | magnitude >> 13 & 0x3ff } else { finite };
    (narrowed | x.to_bits() >> 16 & 0x8000) as u16
}

#[inline(always)]
pub fn bf16_to_f32(bits: u16) -> f32 {
    let widened = u32::from(bits) << 16;
    f32::from_bits(if widened << 1 > INFINITY << 1 { widened | QUIET } else { widened })
}

#[inline(always)]
pub fn f32_to_bf16(x: f32) -> u16 {
    let rounded = if x.is_nan() { x.to_bits() | QUIET } else { round_to_bf16(x.to_bits()) };
    (rounded >> 16) as u16
}

#[inline(always)]
fn round_to_bf16(bits: u32) -> u32 {
    bits.wrapping_add(0x7fff + (bits >> 16 & 1))
}

/// For an operand of arithmetic, which makes a NaN quiet by itself.
#[inline(always)]
fn bf16_operand(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// For its result. On these processors a NaN has the payload of an operand or none, so rounding leaves it as it is.
#[inline(always)]
fn bf16_result(x: f32) -> u16 {
    match cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        true => (round_to_bf16(x.to_bits()) >> 16) as u16,
        false => f32_to_bf16(x),
    }
}

/// Narrows towards zero and sets the last bit if anything was lost. Rounding that to a 16-bit
/// float gives what rounding `x` directly would.
#[inline(always)]
pub fn f64_to_odd_f32(x: f64) -> f32 {
    let near = x as f32;
    let (bits, back) = (near.to_bits(), f64::from(near).abs());
    let (over, under) = (back > x.abs(), back < x.abs());
    f32::from_bits((bits - u32::from(over)) | u32::from(over | under))
}

/// The same for an integer too wide for an f64.
#[inline]
pub fn u128_to_odd_f32(x: u128) -> f32 {
    let lost = (u128::BITS - x.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let kept = (x >> lost) as u32 | u32::from(x.trailing_zeros() < lost);
    kept as f32 * f32::from_bits((127 + lost) << 23)
}

/// `x * factor + addend`, rounded in the same way. The product is exact in an f64.
#[inline(always)]
pub fn mul_add_to_odd_f32(x: f32, factor: f32, addend: f32) -> f32 {
    let (product, addend) = (f64::from(x) * f64::from(factor), f64::from(addend));
    let sum = product + addend;
    // Knuth's two-sum: exactly what the addition lost, or NaN if the sum is not finite.
    let kept = sum - product;
    let lost = (product - (sum - kept)) + (addend - kept);
    let inexact = lost.abs() > 0.0;
    let over = inexact & ((lost < 0.0) != (sum < 0.0));
    f64_to_odd_f32(f64::from_bits((sum.to_bits() - u64::from(over)) | u64::from(inexact)))
}

macro_rules! elements {
    ($($T:ident $tag:literal $widen:ident $narrow:ident),*) => {$(
        impl Element for $T {
            const PADDING: Padding<Self> = Padding::NONE;
            const TAG: &'static str = $tag;

            elements!($widen $narrow: element_add +, element_sub -, element_mul *, element_div /);
        }
    )*};
    ($widen:ident $narrow:ident: $($name:ident $operator:tt),*) => {$(
        #[inline(always)]
        fn $name(a: Self, b: Self) -> Self {
            Self::from_bits($narrow($widen(a.to_bits()) $operator $widen(b.to_bits())))
        }
    )*};
}

elements!(f16 "half::f16" f16_to_f32 f32_to_f16, bf16 "half::bf16" bf16_operand bf16_result);
