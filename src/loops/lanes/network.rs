//! Sorting several lanes at once, one in each part of a vector, by Batcher's bitonic network.

use crate::simd::{Supported, Task, Vector};

/// The lanes in a row are a multiple of this: a cache line of entries.
pub const ABREAST: usize = 8;

/// An entry that sorts last. The top bits of all are 001, so that they are also normal floats in the same order,
/// and every instruction set has the minimum of those.
const FILLER: u64 = u64::MAX >> 2;

/// The rows that are worked on in registers.
const BLOCK: usize = 8;

/// Orders each row of a block with the one whose number differs in the bits of `PARTNER`.
///
/// # Safety
///
/// The processor must support `V`.
#[inline(always)]
unsafe fn within<V: Vector, const PARTNER: usize>(block: &mut [V; BLOCK]) {
    for k in 0..BLOCK {
        if k < k ^ PARTNER {
            // SAFETY: the caller's contract.
            (block[k], block[k ^ PARTNER]) = unsafe { block[k].ordered(block[k ^ PARTNER]) };
        }
    }
}

/// So many rows of entries, and then one of fillers that stands for all beyond.
struct Rows {
    first: *mut u8,
    len: usize,
    bytes: usize,
}

impl Rows {
    /// Takes those at `places` through three stages of a merge, the first of them with that `PARTNER`. If they are
    /// `NEW`, it sorts both halves before.
    ///
    /// # Safety
    ///
    /// The processor must support `V`, and the rows be writable and have whole vectors.
    #[inline(always)]
    unsafe fn merge<V: Vector, const PARTNER: usize, const NEW: bool>(
        &self,
        mut places: [usize; BLOCK],
    ) {
        for place in &mut places {
            *place = self.len.min(*place) * self.bytes;
        }
        for part in 0..self.bytes / V::BYTES {
            // SAFETY: the caller's contract. Each access is to a part of one of the rows.
            unsafe {
                let first = self.first.add(part * V::BYTES);
                let block = &mut [V::load(first); BLOCK];
                for k in 0..BLOCK {
                    block[k] = V::load(first.add(places[k]));
                }
                if NEW {
                    within::<V, 1>(block);
                    within::<V, 3>(block);
                    within::<V, 1>(block);
                }
                within::<V, PARTNER>(block);
                within::<V, 2>(block);
                within::<V, 1>(block);
                for k in 0..BLOCK {
                    block[k].store(first.add(places[k]));
                }
            }
        }
    }
}

/// A block's places, `apart` from one another. Each half has its own first.
#[inline(always)]
fn places([low, high]: [usize; 2], apart: usize) -> [usize; BLOCK] {
    let mut places = [0; BLOCK];
    for (k, place) in places.iter_mut().enumerate() {
        *place = if k < BLOCK / 2 { low } else { high } + k * apart;
    }
    places
}

/// Needs rows as [`Rows::merge`] does.
impl Task for Rows {
    /// Each merge comes as soon as its halves are sorted, while they are in the cache. The last three stages go together
    /// even if some have been done, which changes nothing.
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        for done in (0..self.len.next_power_of_two()).step_by(BLOCK) {
            let end = done + BLOCK;
            // SAFETY: the caller's contract.
            unsafe {
                if done < self.len {
                    self.merge::<V, 7, true>(places([done; 2], 1));
                }
                for level in BLOCK.ilog2()..end.trailing_zeros() {
                    let (start, mut apart) = (end - (2 << level), (2 << level) / BLOCK);
                    if end - (1 << level) >= self.len {
                        continue;
                    }
                    for step in 0..apart {
                        let firsts = [start + step, start + apart - 1 - step];
                        self.merge::<V, 7, false>(places(firsts, apart));
                    }
                    while apart > 1 {
                        apart = apart.div_ceil(BLOCK);
                        for part in (start..end.min(self.len)).step_by(BLOCK * apart) {
                            for first in part..part + apart {
                                self.merge::<V, 4, false>(places([first; 2], apart));
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Sorts each column of rows of `width` entries. The last row is only working memory.
#[inline]
pub fn sort(isa: Supported, rows: &mut [u64], width: usize) {
    let len = rows.len() / width - 1;
    assert!(width.is_multiple_of(ABREAST));
    rows[len * width..].fill(FILLER);
    // SAFETY: there are so many rows and one more, each of whole lines.
    unsafe { isa.run(Rows { first: rows.as_mut_ptr().cast(), len, bytes: 8 * width }) }
}
