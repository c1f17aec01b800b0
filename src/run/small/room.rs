//! The memory of work that has no plan.

use core::mem::MaybeUninit;

use crate::{
    run::reserve::{RESERVE, Reserve},
    simd::LINE,
};

/// It starts on a line.
pub type Room<'a> = &'a mut [MaybeUninit<u8>];

/// The most bytes of the results of inner formulas: on the stack, and in any buffer.
pub const RESULTS: usize = 64 << 10;
pub const MOST_RESULTS: usize = if RESERVE == 0 { RESULTS } else { RESERVE / 2 };

/// What a large buffer has beside those, for the inputs that are copied.
pub const SPARE: usize = 8 << 10;

/// Room for tiny results of inner formulas, which are lost if the rest goes the long way, and for a few such inputs.
#[repr(align(64))]
pub struct Buffer<const BYTES: usize = { 48 * LINE }>(pub [MaybeUninit<u8>; BYTES]);

impl<const BYTES: usize> Buffer<BYTES> {
    pub const EMPTY: Self = Self([MaybeUninit::uninit(); BYTES]);
}

/// Lends `work` a large buffer. It is a static one if the stack's would not have so many `bytes`, and one is free.
#[inline(never)]
pub fn with_large(bytes: usize, work: &mut dyn FnMut(Room<'_>)) {
    let mut buffer = Buffer::<{ RESULTS + SPARE }>::EMPTY;
    let mut reserve = (bytes > buffer.0.len()).then(Reserve::take).flatten();
    work(reserve.as_mut().map_or(&mut buffer.0, Reserve::bytes))
}

/// Takes whole lines for so many `bytes`.
#[inline(always)]
pub fn take(room: &mut Room<'_>, bytes: usize) -> Option<*mut u8> {
    Some(room.split_off_mut(..bytes.checked_next_multiple_of(LINE)?)?.as_mut_ptr().cast())
}
