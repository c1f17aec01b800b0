//! Nested loops unrolled into a list of offsets.

use core::{
    mem::MaybeUninit,
    ops::{Deref, DerefMut},
    slice,
};

/// Up to `N` offsets. Tables are rebuilt between tiles, so this is a list that fills at vector speed.
pub struct Table<const N: usize> {
    len: usize,
    offsets: [MaybeUninit<isize>; N],
}

impl<const N: usize> Default for Table<N> {
    #[inline(always)]
    fn default() -> Self {
        Self { len: 0, offsets: [const { MaybeUninit::uninit() }; N] }
    }
}

impl<const N: usize> Deref for Table<N> {
    type Target = [isize];

    #[inline(always)]
    fn deref(&self) -> &[isize] {
        // SAFETY: the first `len` offsets have been written.
        unsafe { slice::from_raw_parts(self.offsets.as_ptr().cast(), self.len) }
    }
}

impl<const N: usize> Table<N> {
    pub const CAPACITY: usize = N;

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn push(&mut self, offset: isize) {
        self.offsets[self.len].write(offset);
        self.len += 1;
    }

    /// Wraps a loop of `extent` steps of `stride` around the offsets from `first` on, of which
    /// there must be at least one. It stops when the table is full.
    #[inline]
    pub fn repeat(&mut self, first: usize, extent: usize, stride: isize) {
        let inner = self.len - first;
        let end = inner.saturating_mul(extent).saturating_add(first).min(N);
        if inner == 1 {
            let mut offset = self[first];
            for slot in &mut self.offsets[first + 1..end] {
                offset = offset.wrapping_add(stride);
                slot.write(offset);
            }
            self.len = end;
        }
        // Each round doubles what is there.
        let mut shift = stride;
        while self.len < end {
            let (old, new) = self.offsets[first..end].split_at_mut(self.len - first);
            for (new, old) in new.iter_mut().zip(&*old) {
                // SAFETY: `old` is a part of the first `len` offsets.
                new.write(unsafe { old.assume_init() }.wrapping_add(shift));
            }
            self.len += old.len().min(new.len());
            shift = shift.wrapping_mul(2);
        }
    }
}

impl<const N: usize> DerefMut for Table<N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [isize] {
        // SAFETY: the first `len` offsets have been written.
        unsafe { slice::from_raw_parts_mut(self.offsets.as_mut_ptr().cast(), self.len) }
    }
}
