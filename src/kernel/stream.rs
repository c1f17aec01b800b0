//! Writes rows past the cache, whole lines only, at any alignment.
//!
//! A streaming store spares the read that an ordinary store needs, but only for a whole line. When
//! a row ends inside a line, its last bytes wait in a [`Carry`] until a later tile continues the
//! row. So only the lines at the two ends of a contiguous stretch are written the ordinary way.

use core::{mem::MaybeUninit, ptr};

use super::{
    Prefetcher,
    nest::Call,
    registers::move_line,
    runs::{fetch_listed, lead},
};
use crate::simd::{LANE, LINE, PAGE, Supported, Task, Vector, prefetch_near, store_fence};

/// The most rows that have a partial line waiting to be streamed. Their carries are on the stack.
pub const CARRIES: usize = 512;

/// A load waits for a store just before it that has the same place in another page. So a target must not be up to so
/// many bytes further into its page than what is streamed to it.
const SHADOW: usize = 4 * LINE;

/// The first line of `buffer` that is clear of the [`SHADOW`] of streaming to `target`. It skips at most that many bytes.
#[inline]
pub fn unshadowed(buffer: *mut u8, target: *const u8) -> *mut u8 {
    let further = target.addr().wrapping_sub(buffer.addr()) % PAGE;
    buffer.wrapping_add(if further <= SHADOW { further.next_multiple_of(LINE) } else { 0 })
}

/// The end of a row, not yet written.
#[repr(C)]
pub struct Carry {
    /// Where the row ends, or null. The bytes from the start of that line are pending.
    end: *mut u8,
    /// The last `LINE` bytes of the row.
    bytes: MaybeUninit<[u8; LINE]>,
}

impl Carry {
    /// Writes the pending bytes with ordinary stores.
    #[inline(always)]
    unsafe fn spill(&mut self) {
        if !self.end.is_null() {
            let pending = self.end.addr() % LINE;
            // SAFETY: these bytes were part of a row given to `Streamer::write`.
            unsafe {
                ptr::copy_nonoverlapping(
                    self.bytes.as_ptr().cast::<u8>().add(LINE - pending),
                    self.end.sub(pending),
                    pending,
                )
            };
            self.end = ptr::null_mut();
        }
    }
}

/// Rows of equal length, with their pitches in bytes.
#[derive(Clone, Copy)]
pub struct Block {
    pub from: *const u8,
    pub from_pitch: isize,
    pub to: *mut u8,
    pub to_pitch: isize,
    pub rows: usize,
    pub bytes: usize,
    /// The carry of the first row. A row can stream its first line only if the row that it
    /// continues used the same carry; the choice affects speed alone.
    pub carry: usize,
    pub carry_pitch: usize,
}

/// Dropping it writes what is pending and fences, so an unwinding caller leaves no element torn.
pub struct Streamer<'a> {
    carries: &'a mut [Carry],
    isa: Supported,
}

impl<'a> Streamer<'a> {
    /// `carries` must have a power-of-two length.
    pub fn new(carries: &'a mut [MaybeUninit<Carry>], isa: Supported) -> Self {
        assert!(carries.len().is_power_of_two());
        for carry in &mut *carries {
            carry.write(Carry { end: ptr::null_mut(), bytes: MaybeUninit::uninit() });
        }
        // SAFETY: every carry has just been written.
        Self { carries: unsafe { &mut *(ptr::from_mut(carries) as *mut [Carry]) }, isa }
    }

    /// # Safety
    ///
    /// The source rows must be readable and free of padding. The target rows must be writable, and
    /// nothing else may touch them until `self` is dropped.
    #[inline]
    pub unsafe fn write(&mut self, block: Block, ahead: &mut Prefetcher) {
        // SAFETY: the caller's contract.
        unsafe { self.isa.run(Write { block, carries: self.carries, ahead }) }
    }

    /// [`write`](Self::write) for one row, with that `carry`, whose whole lines have been streamed already.
    ///
    /// # Safety
    ///
    /// That of `write`.
    #[inline]
    pub unsafe fn write_ends(
        &mut self,
        (from, to): (*const u8, *mut u8),
        bytes: usize,
        carry: usize,
        ahead: &mut Prefetcher,
    ) {
        let carry = &mut self.carries[carry & (self.carries.len() - 1)];
        // SAFETY: the caller's contract.
        unsafe { self.isa.run(WriteRow::<false> { from, to, bytes, carry, ahead }) }
    }

    /// [`write`](Self::write) for rows of `bytes` at each pair of offsets, which share one carry.
    ///
    /// # Safety
    ///
    /// That of `write`.
    pub unsafe fn write_listed(&mut self, call: Call<'_>, bytes: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.isa.run(WriteListed { call, bytes, carry: &mut self.carries[0] }) }
    }
}

impl Drop for Streamer<'_> {
    fn drop(&mut self) {
        for carry in &mut *self.carries {
            // SAFETY: `write`'s caller keeps its rows writable until now.
            unsafe { carry.spill() };
        }
        store_fence();
    }
}

/// Needs what [`Streamer::write`] needs.
struct Write<'a> {
    block: Block,
    carries: &'a mut [Carry],
    ahead: &'a mut Prefetcher,
}

impl Task for Write<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { block, carries, ahead } = self;
        let (mut from, mut to, mut slot) = (block.from, block.to, block.carry);
        let last = carries.len() - 1;
        for _ in 0..block.rows {
            // SAFETY: one row of the block.
            unsafe {
                WriteRow::<true> {
                    from,
                    to,
                    bytes: block.bytes,
                    carry: &mut carries[slot & last],
                    ahead,
                }
                .run::<V>()
            };
            from = from.wrapping_offset(block.from_pitch);
            to = to.wrapping_offset(block.to_pitch);
            slot = slot.wrapping_add(block.carry_pitch);
        }
    }
}

/// Needs what [`Streamer::write`] needs.
struct WriteListed<'a> {
    call: Call<'a>,
    bytes: usize,
    carry: &'a mut Carry,
}

impl Task for WriteListed<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { from, to, offsets, ahead }, bytes, carry } = self;
        let lead = lead(bytes);
        for (k, offset) in offsets.iter().enumerate() {
            fetch_listed(from, offsets, k, (lead, bytes));
            let (from, to) = (from.wrapping_offset(offset.0), to.wrapping_offset(offset.1));
            // SAFETY: one of the rows.
            unsafe { WriteRow::<true> { from, to, bytes, carry, ahead }.run::<V>() };
        }
    }
}

/// Needs what [`Streamer::write`] needs. It writes the row's ends, and its `WHOLE` lines if asked to.
struct WriteRow<'a, const WHOLE: bool> {
    from: *const u8,
    to: *mut u8,
    bytes: usize,
    carry: &'a mut Carry,
    ahead: &'a mut Prefetcher,
}

impl<const WHOLE: bool> Task for WriteRow<'_, WHOLE> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { from, to, bytes, carry, ahead } = self;
        // SAFETY: every access lies in the row or in the pending bytes just before it, and every
        // streaming store is to a whole aligned line of those.
        unsafe {
            if bytes < LINE {
                carry.spill();
                return ptr::copy_nonoverlapping(from, to, bytes);
            }
            // On Zen 3 a load across two lines waits very long if it is the first to ask for the second.
            prefetch_near(from.add(bytes - 1));
            let mut done = to.addr().wrapping_neg() % LINE;
            if carry.end == to {
                stream_joined::<V>(carry, from, LINE - done);
                carry.end = ptr::null_mut();
            } else {
                carry.spill();
                if done > 0 {
                    ptr::copy_nonoverlapping(from, to, done);
                }
            }
            let mut reported = 0;
            if !WHOLE {
                done += (bytes - done) / LINE * LINE;
            }
            while done + LINE <= bytes {
                move_line::<V, true>(from.add(done), to.add(done));
                done += LINE;
                if done - reported >= 8 * LINE {
                    ahead.advance(done - reported);
                    reported = done;
                }
            }
            ahead.advance(bytes - reported);
            if done < bytes {
                ptr::copy_nonoverlapping(
                    from.add(bytes - LINE),
                    carry.bytes.as_mut_ptr().cast(),
                    LINE,
                );
                carry.end = to.add(bytes);
            }
        }
    }
}

/// Streams the line made of the carry's `pending` bytes and the first bytes of `from`.
#[inline(always)]
unsafe fn stream_joined<V: Vector>(carry: &Carry, from: *const u8, pending: usize) {
    /// A window on these bytes shifts a lane up or down, and blanks the rest.
    static SLIDE: [u8; 3 * LANE] = {
        let mut slide = [0x80; 3 * LANE];
        let mut i = 0;
        while i < LANE {
            slide[LANE + i] = i as u8;
            i += 1;
        }
        slide
    };
    type Lane<V> = <<V as Vector>::Half as Vector>::Half;
    // SAFETY: the carry holds `LINE` bytes, `from` has at least as many, and the line is aligned
    // and belongs to the two rows. Each load stays inside its own buffer.
    unsafe {
        let (old, line) = (carry.bytes.as_ptr().cast::<u8>(), carry.end.sub(pending));
        for at in (0..LINE).step_by(LANE) {
            let lane = if at + LANE <= pending {
                Lane::<V>::load(old.add(LINE - pending + at))
            } else if at >= pending {
                Lane::<V>::load(from.add(at - pending))
            } else {
                let kept = pending - at;
                let low = Lane::<V>::load(old.add(LINE - LANE))
                    .shuffle(Lane::<V>::load(SLIDE.as_ptr().add(2 * LANE - kept)));
                low.or(
                    Lane::<V>::load(from).shuffle(Lane::<V>::load(SLIDE.as_ptr().add(LANE - kept)))
                )
            };
            lane.stream(line.add(at));
        }
    }
}
