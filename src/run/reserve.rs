//! Working memory for assignments that may not allocate, where the stack has too little.
//!
//! It is a few static buffers, which take no memory until they are first written. An assignment borrows one, and
//! makes do with the stack if all are in use.

use core::{
    cell::UnsafeCell,
    mem::MaybeUninit,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::arena::Arena;

/// Without an operating system there are none.
const COUNT: usize = if cfg!(all(feature = "std", any(unix, windows))) { 16 } else { 0 };

/// The bytes of each: a few small values, a block, and the buffers of the steps that read it.
const BYTES: usize = 1 << 20;

/// What a plan can count on, if one is free.
pub const RESERVE: usize = if COUNT == 0 { 0 } else { BYTES };

#[repr(align(64))]
struct Buffers(UnsafeCell<MaybeUninit<[[u8; BYTES]; COUNT]>>);

// SAFETY: each buffer is reached only by the `Reserve` that has set its flag.
unsafe impl Sync for Buffers {}

static BUFFERS: Buffers = Buffers(UnsafeCell::new(MaybeUninit::uninit()));
static LENT: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; COUNT];

/// One of the buffers, until it is dropped.
pub struct Reserve(usize);

impl Reserve {
    pub fn take() -> Option<Self> {
        let is_taken = |flag: &AtomicBool| !flag.swap(true, Ordering::Acquire);
        LENT.iter().position(is_taken).map(Self)
    }

    /// They start on a line.
    pub fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        let buffers = BUFFERS.0.get().cast::<[MaybeUninit<u8>; BYTES]>();
        // SAFETY: it is one of them, which nothing else reaches while this is borrowed.
        unsafe { &mut *buffers.add(self.0) }
    }

    pub fn arena(&mut self) -> Arena<'_> {
        Arena::over(self.bytes())
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        LENT[self.0].store(false, Ordering::Release);
    }
}
