//! A buffer that only the calls which need it have on their stack.

use core::mem::MaybeUninit;

use crate::simd::LINE;

/// The bytes that the stack has left beneath any steps, and beneath a plain copy.
pub const SMALL: usize = 64 * LINE;
pub const LARGE: usize = 3 * SMALL;

/// Lends `work` a buffer of [`SMALL`] bytes, or of [`LARGE`] ones, that starts on a line.
pub fn with_buffer(is_large: bool, work: &mut dyn FnMut(*mut u8)) {
    #[repr(align(64))]
    struct Lines<const BYTES: usize>([u8; BYTES]);

    #[inline(never)]
    fn sized<const BYTES: usize>(work: &mut dyn FnMut(*mut u8)) {
        work(MaybeUninit::<Lines<BYTES>>::uninit().as_mut_ptr().cast());
    }
    if is_large { sized::<LARGE>(work) } else { sized::<SMALL>(work) }
}
