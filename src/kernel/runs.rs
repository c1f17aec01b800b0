//! Copies of contiguous runs, down to single elements. They are untyped, so padding is allowed.

use core::ptr::copy_nonoverlapping;

use super::nest::{Call, Nest};
use crate::{
    layout::Dim,
    simd::{LANE, LINE, PAGE, Task, Vector, prefetch_near},
};

/// Copies between `N` and `2 * N` bytes as two pieces that may overlap, or exactly `N` as one.
#[inline(always)]
unsafe fn copy_ends<const N: usize, const EXACT: bool>(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: both pieces lie inside the run, which the caller vouches for.
    unsafe {
        copy_nonoverlapping(from, to, N);
        if !EXACT {
            copy_nonoverlapping(from.add(bytes - N), to.add(bytes - N), N);
        }
    }
}

/// Copies `N` bytes and then the last 32, which may overlap them.
#[inline(always)]
unsafe fn copy_and_tail<const N: usize>(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: both pieces lie inside the run, which the caller vouches for.
    unsafe {
        copy_nonoverlapping(from, to, N);
        copy_nonoverlapping(from.add(bytes - 32), to.add(bytes - 32), 32);
    }
}

/// Copies at least a line. Calling memcpy pays only for much longer runs. On Zen 3 it takes fifteen times as long if
/// the target is a few bytes further into its page than the source, as it often is for neighbours on the heap.
#[inline(always)]
pub unsafe fn copy_long(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: every piece lies inside the run, which the caller vouches for.
    unsafe {
        let further = to.addr().wrapping_sub(from.addr()) % PAGE;
        if bytes > 1024 && !(1..LINE / 2).contains(&further) {
            return copy_nonoverlapping(from, to, bytes);
        }
        // After the first piece the stores are aligned, until the last moves back to fit.
        copy_nonoverlapping(from, to, LINE);
        let mut done = LINE - to.addr() % LINE;
        while done < bytes {
            let at = done.min(bytes - LINE);
            copy_nonoverlapping(from.add(at), to.add(at), LINE);
            done += LINE;
        }
    }
}

/// Evaluates `$body` with `$copy` bound to the best function for runs of `$bytes`.
macro_rules! with_copy {
    ($bytes:expr, |$copy:ident| $body:expr) => {
        with_copy!(@ $bytes, $copy, $body,
            1 => copy_ends::<1, true>, 2 => copy_ends::<2, true>, 3 => copy_ends::<2, false>,
            4 => copy_ends::<4, true>, 5..8 => copy_ends::<4, false>,
            8 => copy_ends::<8, true>, 9..16 => copy_ends::<8, false>,
            16 => copy_ends::<16, true>, 17..=32 => copy_ends::<16, false>,
            33..=64 => copy_ends::<32, false>, 65..=96 => copy_and_tail::<64>, 97..=128 => copy_ends::<64, false>,
            129.. => copy_long)
    };
    (@ $bytes:expr, $copy:ident, $body:expr, $($sizes:pat => $function:expr),*) => {
        match $bytes {
            0 => {}
            $($sizes => {
                let $copy = $function;
                $body
            })*
        }
    };
}

/// Copies `bytes` at each step `along` a loop, from each offset of the call. Those runs must be valid and must not overlap.
pub struct Runs<'a> {
    pub call: Call<'a>,
    pub bytes: usize,
    pub along: Dim,
}

impl Runs<'_> {
    /// Takes a piece of the innermost loop of `nest` that repays starting: one of eight steps, among the first three.
    pub fn take(nest: &mut Nest) -> Dim {
        let most = (PAGE / nest.run).max(1);
        let loops = nest.loops.iter_mut().take(3).rev();
        let Some(each) = loops.max_by_key(|it| it.extent.min(most).min(8)) else {
            return Dim::ONCE;
        };
        Dim { extent: each.take(most), from: each.from, to: each.to }
    }
}

impl Task for Runs<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { from, to, offsets, ahead }, bytes, along } = self;
        with_copy!(bytes, |copy| for offset in offsets {
            let (mut from, mut to) = (from.wrapping_offset(offset.0), to.wrapping_offset(offset.1));
            for _ in 0..along.extent {
                // SAFETY: the type's contract.
                unsafe { copy(from, to, bytes) };
                (from, to) = (from.wrapping_offset(along.from), to.wrapping_offset(along.to));
            }
            ahead.advance(along.extent * bytes);
        })
    }
}

/// Repeats the `size` bytes at each source offset `count` times, contiguously. `size` is a power of
/// two up to 16 with no padding, and the repeats cover at least 16 valid bytes.
pub struct Repeat<'a> {
    pub call: Call<'a>,
    pub size: usize,
    pub count: usize,
}

impl Task for Repeat<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { from, to, offsets, ahead }, size, count } = self;
        let bytes = size * count;
        macro_rules! repeat {
            ($T:ty) => {
                for offsets in offsets.chunks((512 / bytes).max(1)) {
                    for offset in offsets {
                        // SAFETY: the type's contract. Every store starts at a multiple of `size`.
                        unsafe {
                            let (from, to) = (from.offset(offset.0), to.offset(offset.1));
                            let lane = [from.cast::<$T>().read_unaligned(); LANE / size_of::<$T>()];
                            if bytes < V::BYTES {
                                let ends =
                                    [0, LANE, 2 * LANE, 3 * LANE].map(|at| at.min(bytes - LANE));
                                for &at in &ends[..V::BYTES / LANE] {
                                    to.add(at)
                                        .cast::<[$T; LANE / size_of::<$T>()]>()
                                        .write_unaligned(lane);
                                }
                                continue;
                            }
                            let (value, mut done) = (V::load_repeated(lane.as_ptr().cast()), 0);
                            while done + V::BYTES < bytes {
                                value.store(to.add(done));
                                done += V::BYTES;
                            }
                            value.store(to.add(bytes - V::BYTES));
                        }
                    }
                    ahead.advance(offsets.len() * bytes);
                }
            };
        }
        match size {
            1 => repeat!(u8),
            2 => repeat!(u16),
            4 => repeat!(u32),
            8 => repeat!(u64),
            _ => repeat!(u128),
        }
    }
}

/// Copies a box of `size`-byte elements with no set-up, which is fastest for few elements.
/// Strides are in bytes, innermost first.
///
/// # Safety
///
/// The source must be readable and the target writable at every index, and they must not overlap.
#[inline]
pub unsafe fn copy_small(from: *const u8, to: *mut u8, mut dims: &[Dim], mut size: usize) {
    while let [first, rest @ ..] = dims
        && (first.extent == 1 || (first.from == size as isize && first.to == size as isize))
    {
        size *= first.extent;
        dims = rest;
    }
    // SAFETY: the caller's contract; the folded dims were contiguous on both sides.
    with_copy!(size, |copy| unsafe { nested(from, to, dims, &|from, to| copy(from, to, size)) })
}

/// Copies a run of `bytes` at each pair of offsets, and does so again at each further step of
/// `outer`. All are in bytes. The runs must be valid on both sides and must not overlap.
pub struct Listed<'a> {
    pub call: Call<'a>,
    pub bytes: usize,
    pub outer: Dim,
}

impl Task for Listed<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { mut from, mut to, offsets, ahead }, bytes, outer } = self;
        let lead = if bytes < LINE { 0 } else { lead(bytes) };
        with_copy!(bytes, |copy| for _ in 0..outer.extent {
            for (k, offset) in offsets.iter().enumerate() {
                if bytes >= LINE {
                    fetch_listed(from, offsets, k, (lead, bytes));
                }
                // SAFETY: the type's contract.
                unsafe {
                    copy(from.wrapping_offset(offset.0), to.wrapping_offset(offset.1), bytes)
                };
            }
            (from, to) = (from.wrapping_offset(outer.from), to.wrapping_offset(outer.to));
            ahead.advance(offsets.len() * bytes);
        })
    }
}

/// Copies a run of `bytes`, at most a [`LANE`], from each of `sources` to targets that are `pitch` apart.
///
/// # Safety
///
/// The runs must be valid on both sides and must not overlap.
#[inline(always)]
pub unsafe fn copy_each(
    sources: impl Iterator<Item = *const u8>,
    (mut to, pitch): (*mut u8, isize),
    bytes: usize,
) {
    assert!(bytes <= LANE);
    with_copy!(bytes, |copy| for from in sources {
        // SAFETY: the caller's contract.
        unsafe { copy(from, to, bytes) };
        to = to.wrapping_offset(pitch);
    })
}

/// How many listed runs of `bytes` to fetch ahead. The processor follows long ones by itself.
pub fn lead(bytes: usize) -> usize {
    if bytes <= PAGE / 2 { PAGE / bytes.max(LINE) } else { 0 }
}

/// Asks for the run that is `lead` after run `k`, since the processor cannot guess where it starts.
#[inline(always)]
pub fn fetch_listed(
    from: *const u8,
    offsets: &[(isize, isize)],
    k: usize,
    (lead, bytes): (usize, usize),
) {
    if lead > 0 && k + lead < offsets.len() {
        let run = from.wrapping_offset(offsets[k + lead].0);
        for line in 0..(run.addr() % LINE + bytes).div_ceil(LINE) {
            prefetch_near(run.wrapping_add(line * LINE));
        }
    }
}

unsafe fn nested(from: *const u8, to: *mut u8, dims: &[Dim], copy: &impl Fn(*const u8, *mut u8)) {
    let step = |(from, to): (*const u8, *mut u8), dim: Dim| {
        (from.wrapping_offset(dim.from), to.wrapping_offset(dim.to))
    };
    if let [inner @ .., outer] = dims
        && inner.len() >= 3
    {
        let mut at = (from, to);
        for _ in 0..outer.extent {
            // SAFETY: a part of the caller's box.
            unsafe { nested(at.0, at.1, inner, copy) };
            at = step(at, *outer);
        }
        return;
    }
    let dim = |i: usize| dims.get(i).copied().unwrap_or(Dim::ONCE);
    let (x, y, z) = (dim(0), dim(1), dim(2));
    // Short inner loops are unrolled whole, since their overhead would exceed their work.
    let rows = core::convert::identity(
        #[inline(always)]
        |extent: usize| {
            let mut plane = (from, to);
            for _ in 0..z.extent {
                let mut row = plane;
                for _ in 0..y.extent {
                    let mut at = row;
                    for _ in 0..extent {
                        copy(at.0, at.1);
                        at = step(at, x);
                    }
                    row = step(row, y);
                }
                plane = step(plane, z);
            }
        },
    );
    match x.extent {
        2 => rows(2),
        3 => rows(3),
        4 => rows(4),
        extent => rows(extent),
    }
}
