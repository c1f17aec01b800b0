//! Eigen's `shuffle`, built for this CPU, on its thread pool when there are several threads.

use super::foreign::{self, Job};
use crate::{cases::Case, contender::Contender};

unsafe extern "C" {
    fn peers_eigen(job: &Job) -> f64;
    safe fn peers_eigen_version() -> std::ffi::c_int;
}

pub fn contender<'a>(case: &'a Case, src: &'a [u8], threads: usize) -> Contender<'a> {
    foreign::contender("eigen", case, src, threads, |job| {
        // SAFETY: `foreign::contender` passes a valid job, and Eigen stays within its buffers.
        unsafe { peers_eigen(job) }
    })
}

pub fn version() -> String {
    let number = peers_eigen_version();
    format!("{}.{}.{}", number / 10000, number / 100 % 100, number % 100)
}
