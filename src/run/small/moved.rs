//! Copies a small box, with a mover only if that repays its tables.

use super::RANK;
use crate::{
    element::Format,
    kernel::{Mover, Prefetcher, copy_small},
    layout::{Dim, volume},
    run::worker::copy,
    tuning::{Report, Tuning},
};

/// The stack `is_shallow` if it has no large buffer.
///
/// # Safety
///
/// That of [`Mover::copy`].
#[inline(always)]
pub(super) unsafe fn moved(
    (from, to): (*const u8, *mut u8),
    dims: &[Dim; RANK],
    format: Format,
    context: (&Tuning, &mut Report),
    is_shallow: bool,
) {
    /// Not inlined, so that only those who need a mover pay for its stack.
    #[inline(never)]
    unsafe fn by_kernels(
        ends: (*const u8, *mut u8),
        dims: &[Dim],
        format: Format,
        context: (&Tuning, &mut Report),
        is_shallow: bool,
    ) {
        let (mover, ahead) = (&mut Mover::default(), &mut Prefetcher::new(context.0.follows_runs));
        mover.is_shallow = is_shallow;
        // SAFETY: the caller's contract.
        unsafe { copy((mover, ahead), ends, dims, format, context) }
    }
    // SAFETY: the caller's contract.
    unsafe {
        match volume(dims) <= 4 * context.0.small {
            true => copy_small(from, to, dims, format.size),
            false => by_kernels((from, to), dims, format, context, is_shallow),
        }
    }
}
