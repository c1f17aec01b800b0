//! Eigen's `extract_image_patches`, and the same work written as shifted slices.

use crate::contender::{Contender, Role};
use crate::suites::windows::Task;
use std::ffi::{c_int, c_long};
use std::time::Duration;

/// Mirrors `WindowJob` in cpp/eigen_windows.cpp.
#[repr(C)]
struct Job {
    src: *const f32,
    dst: *mut f32,
    numbers: [c_long; 5],
    work: c_int,
    by_slices: bool,
    calls: u64,
}

unsafe extern "C" {
    fn peers_eigen_windows(job: &Job) -> f64;
}

pub fn contenders(task: Task, src: &[f32]) -> [Contender<'_>; 2] {
    [("eigen", false), ("eigen-slices", true)].map(|(name, by_slices)| {
        Contender::new(name, Role::Peer, move |dst: &mut [f32], batch| {
            assert!(src.len() == task.src_len() && dst.len() == task.dst_shape().iter().product());
            let job = Job {
                src: src.as_ptr(),
                dst: dst.as_mut_ptr(),
                numbers: task.numbers().map(|number| number as c_long),
                work: task.work as c_int,
                by_slices,
                calls: batch.calls,
            };
            // SAFETY: the buffers have the task's lengths, and Eigen stays within them.
            Duration::try_from_secs_f64(unsafe { peers_eigen_windows(&job) }).ok()
        })
    })
}
