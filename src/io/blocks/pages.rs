//! Which memory is a mapped file, and giving its pages back.
//!
//! An expression holds plain views, and dropping the pages of any other memory would erase it. So
//! every mapping enters itself in one list.

use core::{ops::Range, time::Duration};
use std::{
    sync::{PoisonError, RwLock, RwLockReadGuard, mpsc},
    thread,
    vec::Vec,
};

/// The most that touching one byte makes resident. A fault maps its neighbours too, up to a whole
/// huge page of the page cache, but never crosses a multiple of this.
pub const GRANULE: usize = 2 << 20;

/// Every address.
pub const ANYWHERE: Range<usize> = 0..usize::MAX;

static MAPPINGS: RwLock<Vec<Range<usize>>> = RwLock::new(Vec::new());

fn mappings() -> RwLockReadGuard<'static, Vec<Range<usize>>> {
    MAPPINGS.read().unwrap_or_else(PoisonError::into_inner)
}

/// A mapping's entry in the list.
#[derive(Debug)]
pub struct Listed(Range<usize>);

impl Listed {
    /// # Safety
    ///
    /// `bytes` must be a whole read-only mapping of a file, and stay mapped until this is dropped.
    pub unsafe fn new(bytes: &[u8]) -> Self {
        let Range { start, end } = bytes.as_ptr_range();
        let range = start.expose_provenance()..end.addr();
        MAPPINGS.write().unwrap_or_else(PoisonError::into_inner).push(range.clone());
        Self(range)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        MAPPINGS.write().unwrap_or_else(PoisonError::into_inner).retain(|range| *range != self.0);
    }
}

/// The length of the mapping that `address` lies in, or 0.
pub fn mapped_around(address: usize) -> usize {
    mappings().iter().find(|range| range.contains(&address)).map_or(0, Range::len)
}

/// Gives back all mapped pages that reading `range` may have made resident.
pub fn release(range: Range<usize>) {
    let start = range.start / GRANULE * GRANULE;
    let end = range.end.checked_next_multiple_of(GRANULE).unwrap_or(usize::MAX);
    for mapping in mappings().iter() {
        let part = start.max(mapping.start)..end.min(mapping.end);
        #[cfg(target_os = "linux")]
        if !part.is_empty() {
            let first = core::ptr::with_exposed_provenance_mut(part.start);
            // SAFETY: the lock keeps the mapping listed, and so alive. It is read-only, so the next
            // read finds the same bytes in the file.
            unsafe { libc::madvise(first, part.len(), libc::MADV_DONTNEED) };
        }
        #[cfg(not(target_os = "linux"))]
        let _ = part;
    }
}

/// Runs `work`, whose reads cannot be foreseen, while another thread keeps releasing pages.
pub fn sweeping(work: &mut dyn FnMut()) {
    const PERIOD: Duration = Duration::from_micros(500);
    if mappings().is_empty() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(PERIOD) == Err(mpsc::RecvTimeoutError::Timeout) {
                release(ANYWHERE);
            }
        });
        work();
    });
    release(ANYWHERE);
}
