//! NEON registers.

use core::arch::aarch64::*;

use super::vector::{MAX_LANES, Vector, implement};

macro_rules! both_as {
    ($a:expr, $b:expr, $widen:ident, $low:ident, $high:ident, $narrow:ident) => {{
        let (a, b) = ($widen($a), $widen($b));
        ($narrow($low(a, b)), $narrow($high(a, b)))
    }};
}

implement! {
    uint8x16_t, lanes: 1, half: uint8x16_t,
    load(from: *const u8) -> Self = vld1q_u8(from);
    load_lanes(from: [*const u8; MAX_LANES]) -> Self = Self::load(from[0]);
    load_repeated(from: *const u8) -> Self = Self::load(from);
    store(self, to: *mut u8) = vst1q_u8(to, self);
    store_lanes(self, to: [*mut u8; MAX_LANES]) = self.store(to[0]);
    // Arm cores notice whole lines being written and stop fetching them.
    stream(self, to: *mut u8) = self.store(to);
    zip<SIZE>(self, other: Self) -> (Self, Self) = match SIZE {
        1 => (vzip1q_u8(self, other), vzip2q_u8(self, other)),
        2 => both_as!(self, other, vreinterpretq_u16_u8, vzip1q_u16, vzip2q_u16, vreinterpretq_u8_u16),
        4 => both_as!(self, other, vreinterpretq_u32_u8, vzip1q_u32, vzip2q_u32, vreinterpretq_u8_u32),
        _ => both_as!(self, other, vreinterpretq_u64_u8, vzip1q_u64, vzip2q_u64, vreinterpretq_u8_u64),
    };
    shuffle(self, indices: Self) -> Self = vqtbl1q_u8(self, indices);
    or(self, other: Self) -> Self = vorrq_u8(self, other);
    ordered(self, other: Self) -> (Self, Self) = both_as!(self, other, vreinterpretq_f64_u8, vminq_f64, vmaxq_f64, vreinterpretq_u8_f64);
    with_lanes(self, other: Self, lanes: [usize; MAX_LANES]) -> Self = if lanes[0] == 0 { other } else { self };
}
