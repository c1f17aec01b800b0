//! Sharing a pass's tiles between the threads of rayon's current pool.

use core::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::pass::Job;
use crate::{
    Result,
    arena::{Arena, reserved},
    plan::{Pass, limits::SHARES},
    tuning::{Path, Report, Tuning},
};

/// How many shares `pass` is worth. Each is at least half the threshold, so a pass below that stays
/// on one thread.
pub fn shares(pass: &Pass<'_>, threads: usize, tuning: &Tuning) -> usize {
    (pass.work() / tuning.threads_from.div_ceil(2).max(1)).clamp(1, threads * SHARES)
}

struct Shared<'j>(&'j Job<'j>);

impl<'j> Shared<'j> {
    // A closure that named the field would capture it, and not the wrapper.
    fn get(&self) -> &'j Job<'j> {
        self.0
    }
}

// SAFETY: `run`'s caller vouches for the body and the elements, a plan is only read once it is
// made, and threads write disjoint tiles.
unsafe impl Sync for Shared<'_> {}

/// Runs all of `job`, in `shares`. Each thread's `scratch` bytes of working memory are its part of
/// `spilled`, or else on its own stack.
///
/// # Safety
///
/// That of [`Job::run`]. The body must be `Sync`, and all elements that are written must be `Send`.
pub unsafe fn run(
    job: &Job<'_>,
    (threads, shares): (usize, usize),
    scratch: usize,
    spilled: Option<Arena<'_>>,
) -> Result<Report> {
    let (steps, job, next) = (job.schedule.tiling.steps(), &Shared(job), AtomicUsize::new(0));
    let boundary = |share: usize| (steps as u128 * share as u128 / shares as u128) as usize;
    let work = |mut arena: Arena<'_>| {
        let mut report = Report::default();
        report.add(Path::Threaded);
        while let Some(share) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&share| share < shares)
        {
            // SAFETY: the caller's contract, and each step belongs to one share.
            report.0 |=
                unsafe { job.get().run(boundary(share)..boundary(share + 1), arena.lend()) }?.0;
        }
        Ok(report)
    };
    let both = |left: Report, right: Report| Ok(Report(left.0 | right.0));
    let Some(mut spilled) = spilled else {
        let on_stack = |_| {
            let mut result = Ok(Report::default());
            Arena::on_stack(scratch, &mut |arena| result = work(arena));
            result
        };
        return (0..threads.min(shares))
            .into_par_iter()
            .with_max_len(1)
            .map(on_stack)
            .try_reduce(Report::default, both);
    };
    reserved(spilled.uninit(threads * scratch))
        .par_chunks_exact_mut(scratch)
        .with_max_len(1)
        .map(|part| work(Arena::over(part)))
        .try_reduce(Report::default, both)
}
