//! Register transposes of elements of 3 and 6 bytes, such as RGB pixels.
//!
//! Each lane that is loaded has its elements widened by a third, so that they transpose as those of 4 and
//! 8 bytes do, and is narrowed again before it is stored. A lane then holds [`USED`] bytes, and each load
//! and store covers a few more of the same row.

use core::{mem::MaybeUninit, ptr::copy_nonoverlapping};

use super::{
    nest::Call,
    registers::{load_rows, riffled, unrolled},
};
use crate::simd::{LANE, MAX_LANES, Task, Vector};

const USED: usize = LANE / 4 * 3;

/// The fewest elements along either side.
pub const SIDE: usize = 16;

/// Needs what [`transpose`](super::transpose::transpose) needs, and a [`SIDE`] of rows on both sides.
/// Widened, an element has `SIZE` bytes, and `K` of them fill a lane.
pub struct Triples<'a, const SIZE: usize, const K: usize> {
    pub call: Call<'a>,
    pub source_rows: &'a [isize],
    pub target_rows: &'a [isize],
}

/// The shuffle that takes elements `from` bytes apart, after `skipped` bytes, to `to` bytes apart.
const fn spacing(skipped: usize, from: usize, to: usize) -> [u8; LANE] {
    let (mut indices, mut i) = ([0; LANE], 0);
    while i < LANE {
        indices[i] = ((skipped + i / to * from + i % to) % LANE) as u8;
        i += 1;
    }
    indices
}

impl<const SIZE: usize, const K: usize> Task for Triples<'_, SIZE, K> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { from, to, offsets, ahead }, source_rows, target_rows } = self;
        let (size, tall) = (SIZE / 4 * 3, K * V::LANES);
        let (height, width) = (source_rows.len(), target_rows.len());
        let mut last = [const { MaybeUninit::<u8>::uninit() }; MAX_LANES * LANE];
        let last = last.as_mut_ptr().cast::<u8>();
        // SAFETY: the type's contract. Blocks at the edges move back to fit. A load that would pass the
        // end of its row starts earlier, and such a store goes through `last`. What any other store writes
        // beyond its elements is in the same row, and a later lane or strip writes it again.
        unsafe {
            let widen = V::load_repeated(const { spacing(0, SIZE / 4 * 3, SIZE) }.as_ptr());
            let widen_last =
                V::load_repeated(const { spacing(LANE - USED, SIZE / 4 * 3, SIZE) }.as_ptr());
            let narrow = V::load_repeated(const { spacing(0, SIZE, SIZE / 4 * 3) }.as_ptr());
            for offset in offsets {
                let (from, to) = (from.wrapping_offset(offset.0), to.wrapping_offset(offset.1));
                for strip in 0..height.div_ceil(tall) {
                    let i = (strip * tall).min(height - tall);
                    let rows = source_rows.as_ptr().add(i);
                    let is_last = (height - i - tall) * size < LANE - USED;
                    for block in 0..width.div_ceil(K) {
                        let j = (block * K).min(width - K);
                        let (from, widen) = match (width - j) * size < LANE {
                            true => (from.wrapping_add(j * size - (LANE - USED)), widen_last),
                            false => (from.wrapping_add(j * size), widen),
                        };
                        let mut vectors = [widen; K];
                        unrolled!(k < K => vectors[k] = load_rows::<V, K>(from, rows, k).shuffle(widen));
                        let vectors = riffled::<V, SIZE, K>(vectors);
                        unrolled!(k < K => {
                            let to = to.wrapping_add(i * size).offset(*target_rows.as_ptr().add(j + k));
                            let at = if is_last { last } else { to };
                            let lanes = [at, at.wrapping_add(USED), at.wrapping_add(2 * USED), at.wrapping_add(3 * USED)];
                            vectors[k].shuffle(narrow).store_lanes(lanes);
                            if is_last {
                                copy_nonoverlapping(last, to, V::LANES * USED);
                            }
                        });
                        if block % 8 == 0 {
                            ahead.advance(8.min(width.div_ceil(K) - block) * K * V::LANES * USED);
                        }
                    }
                }
            }
        }
    }
}
