//! The call into the C++ adapters.

use crate::cases::Case;
use crate::contender::{Contender, Role};
use std::ffi::c_int;
use std::time::Duration;

/// Mirrors `Job` in cpp/job.h.
#[repr(C)]
pub struct Job {
    src: *const u8,
    dst: *mut u8,
    shape: *const c_int,
    perm: *const c_int,
    rank: c_int,
    element_size: c_int,
    threads: c_int,
    calls: u64,
}

/// `adapter` returns the seconds it took, or a negative number to decline. In the job it is given,
/// `src` and `dst` are distinct, aligned for the element and as long as the shape says, and
/// `shape` and `perm` hold `rank` numbers.
pub fn contender<'a>(
    name: &'static str,
    case: &'a Case,
    src: &'a [u8],
    threads: usize,
    adapter: impl Fn(&Job) -> f64 + 'a,
) -> Contender<'a> {
    let int = |number: usize| c_int::try_from(number).expect("extents fit a C int");
    let layout = case.layout.merged();
    let shape: Vec<_> = layout.shape.into_iter().map(int).collect();
    let perm: Vec<_> = layout.perm.into_iter().map(int).collect();
    Contender::new(name, Role::Peer, move |dst: &mut [u8], batch| {
        let alignment = case.element_size().min(8);
        for buffer in [src, dst] {
            assert!(buffer.len() == case.bytes() && buffer.as_ptr().addr() % alignment == 0);
        }
        let seconds = adapter(&Job {
            src: src.as_ptr(),
            dst: dst.as_mut_ptr(),
            shape: shape.as_ptr(),
            perm: perm.as_ptr(),
            rank: int(shape.len()),
            element_size: int(case.element_size()),
            threads: int(threads),
            calls: batch.calls,
        });
        Duration::try_from_secs_f64(seconds).ok()
    })
}
