//! One way to compute a case.

use bytemuck::Pod;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// axisfuse, doing what the suite measures.
    Subject,
    /// A yardstick such as memcpy, which never counts as the best peer.
    Baseline,
    Peer,
}

/// What a contender is asked to time.
#[derive(Clone, Copy)]
pub struct Batch {
    pub calls: u64,
    /// The destination will be checked, so a contender in another process must send it back.
    pub checked: bool,
}

impl Batch {
    /// Times the calls. Views and plans are built before this, outside the timed region.
    pub fn time(self, mut work: impl FnMut()) -> Duration {
        let start = Instant::now();
        for _ in 0..self.calls {
            work();
            std::hint::black_box(&mut work);
        }
        start.elapsed()
    }
}

type Run<'a> = Box<dyn FnMut(&mut [u8], Batch) -> Option<Duration> + 'a>;

pub struct Contender<'a> {
    pub name: &'static str,
    pub role: Role,
    /// The right answer, for a baseline that computes something other than the case.
    pub own_answer: Option<&'a [u8]>,
    /// Runs a batch into the destination, or declines a case that the contender cannot do.
    pub run: Run<'a>,
}

impl<'a> Contender<'a> {
    pub fn new<T: Pod, R: Into<Option<Duration>>>(
        name: &'static str,
        role: Role,
        mut run: impl FnMut(&mut [T], Batch) -> R + 'a,
    ) -> Self {
        let run: Run<'a> =
            Box::new(move |dst, batch| run(bytemuck::cast_slice_mut(dst), batch).into());
        Self { name, role, own_answer: None, run }
    }

    pub fn answering(mut self, answer: &'a [u8]) -> Self {
        self.own_answer = Some(answer);
        self
    }
}
