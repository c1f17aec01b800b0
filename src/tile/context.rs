//! What one thread carries through one call.

use core::cell::Cell;

use super::tuning::{Path, Report, Tuning};

pub struct Context {
    pub tuning: Tuning,
    pub report: Cell<Report>,
}

impl Context {
    #[inline]
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning, report: Cell::default() }
    }

    #[inline]
    pub fn took(&self, path: Path) {
        self.report.set(Report(self.report.get().0 | 1 << path as u32));
    }

    /// Adds the paths that were taken in another context.
    #[inline]
    pub fn absorb(&self, report: Report) {
        self.report.set(Report(self.report.get().0 | report.0));
    }

    #[inline]
    pub fn finish(&self) {
        self.report.get().publish();
    }
}
