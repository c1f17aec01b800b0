//! Registers of one, two and four lanes, and the functions compiled for AVX2 and AVX-512. The
//! one-lane type serves both as their narrowest vector, so it may use AVX.

use core::arch::x86_64::*;

use super::{
    halves::{Batch, Halves},
    isa::Task,
    vector::{MAX_LANES, Vector, implement},
};

/// Defines an instruction set's entry point and its test from one list of features.
macro_rules! instruction_set {
    ($run:ident, $present:ident, $V:ty, $($feature:tt),*) => {
        /// # Safety
        ///
        /// The processor must have the features, and the task's own requirements must hold.
        $(#[target_feature(enable = $feature)])*
        pub unsafe fn $run<T: Task>(task: T) {
            // SAFETY: the features enabled here are those that the vector type needs.
            unsafe { task.run::<$V>() }
        }

        pub fn $present() -> bool {
            #[cfg(feature = "std")]
            return $(std::arch::is_x86_feature_detected!($feature))&&*;
            #[cfg(not(feature = "std"))]
            return cfg!(all($(target_feature = $feature),*));
        }
    };
}

instruction_set!(run_avx2, has_avx2, __m256i, "avx2", "fma", "f16c", "bmi1", "bmi2");
instruction_set!(
    run_avx512, has_avx512, __m512i, "avx512f", "avx512bw", "avx512dq", "avx512vl", "bmi1", "bmi2"
);

/// # Safety
///
/// The processor must have F16C, which AVX-512 implies.
#[inline(always)]
unsafe fn f16c() -> Halves {
    #[inline]
    #[target_feature(enable = "f16c")]
    fn widen(bits: Batch<u16>) -> Batch<f32> {
        bytemuck::cast(_mm256_cvtph_ps(bytemuck::cast(bits)))
    }

    #[inline]
    #[target_feature(enable = "f16c")]
    fn narrow(values: Batch<f32>) -> Batch<u16> {
        bytemuck::cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(values)))
    }
    // SAFETY: the caller's contract.
    unsafe { Halves::new(widen, narrow) }
}

implement! {
    __m128i, lanes: 1, half: __m128i,
    load(from: *const u8) -> Self = _mm_loadu_si128(from.cast());
    load_lanes(from: [*const u8; MAX_LANES]) -> Self = Self::load(from[0]);
    load_repeated(from: *const u8) -> Self = Self::load(from);
    store(self, to: *mut u8) = _mm_storeu_si128(to.cast(), self);
    store_lanes(self, to: [*mut u8; MAX_LANES]) = self.store(to[0]);
    // The intrinsic is always the old encoding, which is slow amid AVX code on Intel processors.
    stream(self, to: *mut u8) = core::arch::asm!("vmovntdq [{}], {}", in(reg) to, in(xmm_reg) self, options(nostack, preserves_flags));
    zip<SIZE>(self, other: Self) -> (Self, Self) = match SIZE {
        1 => (_mm_unpacklo_epi8(self, other), _mm_unpackhi_epi8(self, other)),
        2 => (_mm_unpacklo_epi16(self, other), _mm_unpackhi_epi16(self, other)),
        4 => (_mm_unpacklo_epi32(self, other), _mm_unpackhi_epi32(self, other)),
        _ => (_mm_unpacklo_epi64(self, other), _mm_unpackhi_epi64(self, other)),
    };
    shuffle(self, indices: Self) -> Self = _mm_shuffle_epi8(self, indices);
    or(self, other: Self) -> Self = _mm_or_si128(self, other);
    ordered(self, other: Self) -> (Self, Self) = {
        let (a, b) = (_mm_castsi128_pd(self), _mm_castsi128_pd(other));
        (_mm_castpd_si128(_mm_min_pd(a, b)), _mm_castpd_si128(_mm_max_pd(a, b)))
    };
    with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self = if lanes[0] == 0 { other } else { self };
}

implement! {
    __m256i, lanes: 2, half: __m128i,
    load(from: *const u8) -> Self = _mm256_loadu_si256(from.cast());
    load_lanes(from: [*const u8; MAX_LANES]) -> Self = _mm256_loadu2_m128i(from[1].cast(), from[0].cast());
    load_repeated(from: *const u8) -> Self = _mm256_broadcastsi128_si256(__m128i::load(from));
    store(self, to: *mut u8) = _mm256_storeu_si256(to.cast(), self);
    store_lanes(self, to: [*mut u8; MAX_LANES]) = _mm256_storeu2_m128i(to[1].cast(), to[0].cast(), self);
    stream(self, to: *mut u8) = _mm256_stream_si256(to.cast(), self);
    zip<SIZE>(self, other: Self) -> (Self, Self) = match SIZE {
        1 => (_mm256_unpacklo_epi8(self, other), _mm256_unpackhi_epi8(self, other)),
        2 => (_mm256_unpacklo_epi16(self, other), _mm256_unpackhi_epi16(self, other)),
        4 => (_mm256_unpacklo_epi32(self, other), _mm256_unpackhi_epi32(self, other)),
        _ => (_mm256_unpacklo_epi64(self, other), _mm256_unpackhi_epi64(self, other)),
    };
    shuffle(self, indices: Self) -> Self = _mm256_shuffle_epi8(self, indices);
    or(self, other: Self) -> Self = _mm256_or_si256(self, other);
    ordered(self, other: Self) -> (Self, Self) = {
        let (a, b) = (_mm256_castsi256_pd(self), _mm256_castsi256_pd(other));
        (_mm256_castpd_si256(_mm256_min_pd(a, b)), _mm256_castpd_si256(_mm256_max_pd(a, b)))
    };
    with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self = {
        let [low, high] = [lanes[0] as i32, lanes[1] as i32];
        let indices = _mm256_add_epi32(_mm256_set_m128i(_mm_set1_epi32(4 * (high & 1)), _mm_set1_epi32(4 * (low & 1))), _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3));
        let taken = _mm256_set_m128i(_mm_set1_epi8(-i8::from(lanes[1] < 2)), _mm_set1_epi8(-i8::from(lanes[0] < 2)));
        _mm256_blendv_epi8(self, _mm256_permutevar8x32_epi32(other, indices), taken)
    };
    halves() -> Option<Halves> = Some(f16c());
}

implement! {
    __m512i, lanes: 4, half: __m256i,
    load(from: *const u8) -> Self = _mm512_loadu_si512(from.cast());
    load_lanes(from: [*const u8; MAX_LANES]) -> Self = {
        let vector = _mm512_castsi256_si512(__m256i::load_lanes(from));
        let vector = _mm512_inserti32x4::<2>(vector, __m128i::load(from[2]));
        _mm512_inserti32x4::<3>(vector, __m128i::load(from[3]))
    };
    load_repeated(from: *const u8) -> Self = _mm512_broadcast_i32x4(__m128i::load(from));
    store(self, to: *mut u8) = _mm512_storeu_si512(to.cast(), self);
    store_lanes(self, to: [*mut u8; MAX_LANES]) = {
        _mm512_castsi512_si256(self).store_lanes(to);
        _mm512_extracti32x4_epi32::<2>(self).store(to[2]);
        _mm512_extracti32x4_epi32::<3>(self).store(to[3]);
    };
    stream(self, to: *mut u8) = _mm512_stream_si512(to.cast(), self);
    zip<SIZE>(self, other: Self) -> (Self, Self) = match SIZE {
        1 => (_mm512_unpacklo_epi8(self, other), _mm512_unpackhi_epi8(self, other)),
        2 => (_mm512_unpacklo_epi16(self, other), _mm512_unpackhi_epi16(self, other)),
        4 => (_mm512_unpacklo_epi32(self, other), _mm512_unpackhi_epi32(self, other)),
        _ => (_mm512_unpacklo_epi64(self, other), _mm512_unpackhi_epi64(self, other)),
    };
    shuffle(self, indices: Self) -> Self = _mm512_shuffle_epi8(self, indices);
    or(self, other: Self) -> Self = _mm512_or_si512(self, other);
    ordered(self, other: Self) -> (Self, Self) = {
        let (a, b) = (_mm512_castsi512_pd(self), _mm512_castsi512_pd(other));
        (_mm512_castpd_si512(_mm512_min_pd(a, b)), _mm512_castpd_si512(_mm512_max_pd(a, b)))
    };
    with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self = {
        let word = |l: usize| 2 * if lanes[l] < 4 { 4 + lanes[l] } else { l } as i64;
        let [a, b, c, d] = [word(0), word(1), word(2), word(3)];
        _mm512_permutex2var_epi64(self, _mm512_setr_epi64(a, a + 1, b, b + 1, c, c + 1, d, d + 1), other)
    };
    halves() -> Option<Halves> = Some(f16c());
}
