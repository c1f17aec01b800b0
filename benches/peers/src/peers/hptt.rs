//! HPTT, with its plan built outside the timed region. It has no 1- or 2-byte elements.

use super::foreign::{self, Job};
use crate::{cases::Case, contender::Contender};
// The crate builds and links the library that the adapter calls.
use ::hptt as _;

unsafe extern "C" {
    fn peers_hptt(job: &Job, alpha: f64, beta: f64) -> f64;
}

/// Computes `dst = alpha * permute(src) + beta * dst`.
pub fn contender<'a>(
    case: &'a Case,
    src: &'a [u8],
    threads: usize,
    alpha: f64,
    beta: f64,
) -> Contender<'a> {
    foreign::contender("hptt", case, src, threads, move |job| {
        // SAFETY: `foreign::contender` passes a valid job, and HPTT stays within its buffers.
        unsafe { peers_hptt(job, alpha, beta) }
    })
}
