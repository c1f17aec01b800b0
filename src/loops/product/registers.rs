//! Registers of numbers, as the tiles of a product need them.

use core::array::from_fn;

/// A real number that products accumulate in. Integers wrap.
pub trait Scalar: Copy + 'static {
    const ZERO: Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! scalars {
    ($($T:ty),*: $zero:literal, $plus:expr, $minus:expr, $times:expr) => {$(
        impl Scalar for $T {
            const ZERO: Self = $zero;
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                $minus(self, other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )*};
}
scalars!(f32, f64: 0.0, |a, b| a + b, |a, b| a - b, |a, b| a * b);
scalars!(u8, u16, u32, u64, u128, usize: 0, Self::wrapping_add, Self::wrapping_sub, Self::wrapping_mul);

/// An even number of lanes. A complex number takes an even lane and the odd one after it.
///
/// # Safety
///
/// Every method needs the implementing type's instruction set. Pointers must be aligned for a scalar,
/// and valid for the lanes that they read or write.
pub trait Register: Copy {
    type Scalar: Scalar;
    const LANES: usize;
    /// How many of them a tile can count on.
    const AVAILABLE: usize;

    unsafe fn splat(value: Self::Scalar) -> Self;
    unsafe fn load(from: *const Self::Scalar) -> Self;
    /// Reads only the lanes from `start` to `end`. The others are zero.
    unsafe fn load_part(from: *const Self::Scalar, start: usize, end: usize) -> Self;
    unsafe fn store(self, to: *mut Self::Scalar);
    unsafe fn store_first(self, to: *mut Self::Scalar, count: usize);
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn sub(self, other: Self) -> Self;
    /// `self + a * b`, rounded once or twice.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    /// The same value, computed before any later load. Left alone, the compiler loads all the scalars of
    /// a tile first, and runs out of registers.
    #[inline(always)]
    unsafe fn settle(self) -> Self {
        self
    }
    /// Exchanges each even lane with the next.
    unsafe fn swap(self) -> Self;
    /// The even lanes of `self`, with the odd lanes of `other`.
    unsafe fn alternate(self, other: Self) -> Self;
    /// The sums of the even lanes and of the odd ones. They are added half to half, so rotating the
    /// lanes changes no bit.
    unsafe fn totals(self) -> [Self::Scalar; 2];
}

/// Implements [`Register`] from one expression for each method.
macro_rules! implement {
    (
        [$($generics:tt)*] $R:ty: [$T:ty; $lanes:expr], available: $available:literal,
        $($method:ident($($argument:tt)*) $(-> $Output:ty)? = $body:expr;)*
    ) => {
        impl<$($generics)*> Register for $R {
            type Scalar = $T;
            const LANES: usize = $lanes;
            const AVAILABLE: usize = $available;
            $(
                #[inline(always)]
                unsafe fn $method($($argument)*) $(-> $Output)? {
                    // SAFETY: the caller upholds the trait's contract, which is all that the
                    // intrinsics need.
                    #[allow(unused_unsafe)]
                    unsafe { $body }
                }
            )*
        }
    };
}

// The compiler vectorises these. It needs some registers for products that are not yet added.
implement! {
    [T: Scalar, const N: usize] [T; N]: [T; N], available: 12,
    splat(value: T) -> Self = [value; N];
    load(from: *const T) -> Self = from.cast::<Self>().read();
    load_part(from: *const T, start: usize, end: usize) -> Self = match end - start == N {
        true => Self::load(from),
        false => from_fn(|i| if (start..end).contains(&i) { *from.wrapping_add(i) } else { T::ZERO }),
    };
    store(self, to: *mut T) = to.cast::<Self>().write(self);
    store_first(self, to: *mut T, count: usize) = to.copy_from_nonoverlapping(self.as_ptr(), count);
    add(self, other: Self) -> Self = from_fn(|i| self[i].plus(other[i]));
    sub(self, other: Self) -> Self = from_fn(|i| self[i].minus(other[i]));
    add_product(self, a: Self, b: Self) -> Self = {
        let (mut sum, mut i) = (self, 0);
        while i < N {
            sum[i] = sum[i].plus(a[i].times(b[i]));
            i += 1;
        }
        sum
    };
    swap(self) -> Self = from_fn(|i| self[i ^ 1]);
    alternate(self, other: Self) -> Self = from_fn(|i| if i % 2 == 0 { self[i] } else { other[i] });
    totals(self) -> [T; 2] = {
        let mut sums = self;
        for half in (1..N.ilog2()).rev().map(|level| 1 << level) {
            (0..half).for_each(|i| sums[i] = sums[i].plus(sums[half + i]));
        }
        [sums[0], sums[1]]
    };
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86 {
    use core::{
        arch::{asm, x86_64::*},
        mem::transmute,
    };

    use super::Register;

    macro_rules! barriers {
        ($($name:ident: $R:ty, $class:ident, $feature:literal;)*) => {$(
            #[inline]
            #[target_feature(enable = $feature)]
            fn $name(mut value: $R) -> $R {
                // SAFETY: it has no instruction.
                unsafe { asm!("/* {} */", inout($class) value, options(nostack, preserves_flags)) };
                value
            }
        )*};
    }
    barriers! {
        settle_256: __m256, ymm_reg, "avx";
        settle_256d: __m256d, ymm_reg, "avx";
        settle_512: __m512, zmm_reg, "avx512f";
        settle_512d: __m512d, zmm_reg, "avx512f";
    }

    /// The first `count` of eight 32-bit lanes.
    #[inline(always)]
    unsafe fn first(count: usize) -> __m256i {
        // SAFETY: the caller has AVX2.
        unsafe {
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), lanes)
        }
    }

    implement! {
        [] __m256: [f32; 8], available: 16,
        splat(value: f32) -> Self = _mm256_set1_ps(value);
        load(from: *const f32) -> Self = _mm256_loadu_ps(from);
        load_part(from: *const f32, start: usize, end: usize) -> Self = _mm256_maskload_ps(from, _mm256_xor_si256(first(start), first(end)));
        store(self, to: *mut f32) = _mm256_storeu_ps(to, self);
        store_first(self, to: *mut f32, count: usize) = _mm256_maskstore_ps(to, first(count), self);
        add(self, other: Self) -> Self = _mm256_add_ps(self, other);
        sub(self, other: Self) -> Self = _mm256_sub_ps(self, other);
        add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_ps(a, b, self);
        settle(self) -> Self = settle_256(self);
        swap(self) -> Self = _mm256_permute_ps::<0xb1>(self);
        alternate(self, other: Self) -> Self = _mm256_blend_ps::<0xaa>(self, other);
        totals(self) -> [f32; 2] = {
            let half = _mm_add_ps(_mm256_castps256_ps128(self), _mm256_extractf128_ps::<1>(self));
            let [even, odd, ..] = transmute::<__m128, [f32; 4]>(_mm_add_ps(half, _mm_movehl_ps(half, half)));
            [even, odd]
        };
    }

    implement! {
        [] __m256d: [f64; 4], available: 16,
        splat(value: f64) -> Self = _mm256_set1_pd(value);
        load(from: *const f64) -> Self = _mm256_loadu_pd(from);
        load_part(from: *const f64, start: usize, end: usize) -> Self = _mm256_maskload_pd(from, _mm256_xor_si256(first(2 * start), first(2 * end)));
        store(self, to: *mut f64) = _mm256_storeu_pd(to, self);
        store_first(self, to: *mut f64, count: usize) = _mm256_maskstore_pd(to, first(2 * count), self);
        add(self, other: Self) -> Self = _mm256_add_pd(self, other);
        sub(self, other: Self) -> Self = _mm256_sub_pd(self, other);
        add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_pd(a, b, self);
        settle(self) -> Self = settle_256d(self);
        swap(self) -> Self = _mm256_permute_pd::<0x5>(self);
        alternate(self, other: Self) -> Self = _mm256_blend_pd::<0xa>(self, other);
        totals(self) -> [f64; 2] = transmute::<__m128d, [f64; 2]>(_mm_add_pd(_mm256_castpd256_pd128(self), _mm256_extractf128_pd::<1>(self)));
    }

    implement! {
        [] __m512: [f32; 16], available: 32,
        splat(value: f32) -> Self = _mm512_set1_ps(value);
        load(from: *const f32) -> Self = _mm512_loadu_ps(from);
        load_part(from: *const f32, start: usize, end: usize) -> Self = _mm512_maskz_loadu_ps(((1u32 << end) - (1 << start)) as u16, from);
        store(self, to: *mut f32) = _mm512_storeu_ps(to, self);
        store_first(self, to: *mut f32, count: usize) = _mm512_mask_storeu_ps(to, ((1u32 << count) - 1) as u16, self);
        add(self, other: Self) -> Self = _mm512_add_ps(self, other);
        sub(self, other: Self) -> Self = _mm512_sub_ps(self, other);
        add_product(self, a: Self, b: Self) -> Self = _mm512_fmadd_ps(a, b, self);
        settle(self) -> Self = settle_512(self);
        swap(self) -> Self = _mm512_permute_ps::<0xb1>(self);
        alternate(self, other: Self) -> Self = _mm512_mask_blend_ps(0xaaaa, self, other);
        totals(self) -> [f32; 2] = _mm512_castps512_ps256(self).add(_mm512_extractf32x8_ps::<1>(self)).totals();
    }

    implement! {
        [] __m512d: [f64; 8], available: 32,
        splat(value: f64) -> Self = _mm512_set1_pd(value);
        load(from: *const f64) -> Self = _mm512_loadu_pd(from);
        load_part(from: *const f64, start: usize, end: usize) -> Self = _mm512_maskz_loadu_pd(((1u32 << end) - (1 << start)) as u8, from);
        store(self, to: *mut f64) = _mm512_storeu_pd(to, self);
        store_first(self, to: *mut f64, count: usize) = _mm512_mask_storeu_pd(to, ((1u32 << count) - 1) as u8, self);
        add(self, other: Self) -> Self = _mm512_add_pd(self, other);
        sub(self, other: Self) -> Self = _mm512_sub_pd(self, other);
        add_product(self, a: Self, b: Self) -> Self = _mm512_fmadd_pd(a, b, self);
        settle(self) -> Self = settle_512d(self);
        swap(self) -> Self = _mm512_permute_pd::<0x55>(self);
        alternate(self, other: Self) -> Self = _mm512_mask_blend_pd(0xaa, self, other);
        totals(self) -> [f64; 2] = _mm512_castpd512_pd256(self).add(_mm512_extractf64x4_pd::<1>(self)).totals();
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use core::{arch::aarch64::*, mem::transmute};

    use super::Register;

    implement! {
        [] float32x4_t: [f32; 4], available: 32,
        splat(value: f32) -> Self = vdupq_n_f32(value);
        load(from: *const f32) -> Self = vld1q_f32(from);
        load_part(from: *const f32, start: usize, end: usize) -> Self = vld1q_f32(<[f32; 4]>::load_part(from, start, end).as_ptr());
        store(self, to: *mut f32) = vst1q_f32(to, self);
        store_first(self, to: *mut f32, count: usize) = transmute::<Self, [f32; 4]>(self).store_first(to, count);
        add(self, other: Self) -> Self = vaddq_f32(self, other);
        sub(self, other: Self) -> Self = vsubq_f32(self, other);
        add_product(self, a: Self, b: Self) -> Self = vfmaq_f32(self, a, b);
        swap(self) -> Self = vrev64q_f32(self);
        alternate(self, other: Self) -> Self = vtrn2q_f32(self.swap(), other);
        totals(self) -> [f32; 2] = transmute::<Self, [f32; 4]>(self).totals();
    }

    implement! {
        [] float64x2_t: [f64; 2], available: 32,
        splat(value: f64) -> Self = vdupq_n_f64(value);
        load(from: *const f64) -> Self = vld1q_f64(from);
        load_part(from: *const f64, start: usize, end: usize) -> Self = vld1q_f64(<[f64; 2]>::load_part(from, start, end).as_ptr());
        store(self, to: *mut f64) = vst1q_f64(to, self);
        store_first(self, to: *mut f64, count: usize) = transmute::<Self, [f64; 2]>(self).store_first(to, count);
        add(self, other: Self) -> Self = vaddq_f64(self, other);
        sub(self, other: Self) -> Self = vsubq_f64(self, other);
        add_product(self, a: Self, b: Self) -> Self = vfmaq_f64(self, a, b);
        swap(self) -> Self = vextq_f64::<1>(self, self);
        alternate(self, other: Self) -> Self = vtrn2q_f64(self.swap(), other);
        totals(self) -> [f64; 2] = transmute::<Self, [f64; 2]>(self);
    }
}
