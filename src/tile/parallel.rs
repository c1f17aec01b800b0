//! Sharing a job's tiles between the threads of rayon's current pool.

use core::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::{
    Body,
    assignment::{Assignment, cost, delegates, schedule},
    context::Context,
    job::Job,
    tuning::{Path, Report},
};
use crate::{Result, tensor::Target};

/// [`run`](super::run), on several threads if the job is large enough.
#[inline]
pub fn run_parallel<B: Body<Elem: Send> + Sync>(
    body: &B,
    target: Target<'_, B::Elem>,
) -> Result<()> {
    // SAFETY: a `Sync` body can lend its inputs to other threads, which may write `Send` elements.
    Assignment::with(body, target, &mut |assignment| unsafe { share(assignment) })
}

struct Shared<'j>(&'j Job<'j>);

impl<'j> Shared<'j> {
    // A closure that named the field would capture it, and not the wrapper.
    fn get(&self) -> &'j Job<'j> {
        self.0
    }
}

// SAFETY: `share`'s caller vouches for the body and the elements, and threads write disjoint tiles.
unsafe impl Sync for Shared<'_> {}

/// Shares of the work for each thread. A few let the others make up for one that is late or busy.
const SHARES: usize = 8;

unsafe fn share(assignment: Assignment<'_, '_, '_>) -> Result<()> {
    assignment.run_with(&|job, context| {
        let (tuning, threads) = (context.tuning, rayon::current_num_threads());
        let cost = cost(job).or(delegates(job).then_some(1));
        // Each share is at least half the threshold, so a job below it stays on this thread.
        let worth =
            job.bytes().saturating_mul(cost.unwrap_or(1)) / tuning.threads_from.div_ceil(2).max(1);
        // A reduction's few results would fit in one tile, but narrow tiles read short runs.
        let limit = match cost {
            Some(_) if threads > 1 && worth > 1 => job.bytes().div_ceil(worth.min(2 * threads)),
            _ => usize::MAX,
        };
        let schedule = schedule(job, job.kernel.updates, &tuning, limit);
        let steps = schedule.tiling.steps();
        let shares = worth.min(steps).min(threads * SHARES);
        if threads < 2 || shares < 2 {
            // SAFETY: the job is aligned, and its target is borrowed exclusively.
            return unsafe { job.run_tiles(&schedule, 0..steps, context) };
        }
        let (job, paths) = (&Shared(job), AtomicU32::new(0));
        let boundary = |share: usize| (steps as u128 * share as u128 / shares as u128) as usize;
        (0..shares).into_par_iter().with_max_len(1).for_each(|share| {
            let context = Context::new(tuning);
            let job = job.get();
            // SAFETY: as above, and each step belongs to one share.
            unsafe { job.run_tiles(&schedule, boundary(share)..boundary(share + 1), &context) };
            paths.fetch_or(context.report.get().0, Ordering::Relaxed);
        });
        context.absorb(Report(paths.into_inner()));
        context.took(Path::Threaded);
    })
}
