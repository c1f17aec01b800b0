//! Sorting several lanes at once, one in each part of a vector, by Batcher's bitonic network.

use crate::simd::Supported;

/// The lanes that are sorted at once: a cache line of entries.
pub const ABREAST: usize = 8;

/// An entry of each lane. The top bits are 001, so that entries are also normal floats in the same order,
/// and every instruction set has the minimum of those.
pub type Row = [u64; ABREAST];

/// A row that sorts last.
pub const FILLER: Row = [u64::MAX >> 2; ABREAST];

/// The rows that are worked on in registers.
pub const BLOCK: usize = 8;

type Block = [Row; BLOCK];

#[inline(always)]
fn ordered(mut low: Row, mut high: Row) -> (Row, Row) {
    for k in 0..ABREAST {
        let (a, b) = (f64::from_bits(low[k]), f64::from_bits(high[k]));
        let least = (if a < b { a } else { b }).to_bits();
        (low[k], high[k]) = (least, low[k] ^ high[k] ^ least);
    }
    (low, high)
}

/// Orders each row of a block with the one whose number differs in the bits of `PARTNER`.
#[inline(always)]
fn within<const PARTNER: usize>(mut block: Block) -> Block {
    for k in 0..BLOCK {
        if k < k ^ PARTNER {
            (block[k], block[k ^ PARTNER]) = ordered(block[k], block[k ^ PARTNER]);
        }
    }
    block
}

/// The same between two blocks.
#[inline(always)]
fn between<const PARTNER: usize>(low: &mut Block, high: &mut Block) {
    for k in 0..BLOCK {
        (low[k], high[k ^ PARTNER]) = ordered(low[k], high[k ^ PARTNER]);
    }
}

/// Sorts `blocks`, given that the first `half` are sorted and so are the rest, which are no more. It
/// acts as if fillers made those up to `half`, a power of two.
#[inline(always)]
fn merge(blocks: &mut [Block], half: usize) {
    let (low, high) = blocks.split_at_mut(half);
    for (low, high) in low.iter_mut().rev().zip(high) {
        between::<7>(low, high);
    }
    for gap in (0..half.ilog2()).rev().map(|level| 1 << level) {
        for pair in blocks.chunks_mut(2 * gap) {
            let (low, high) = pair.split_at_mut(gap.min(pair.len()));
            for (low, high) in low.iter_mut().zip(high) {
                between::<0>(low, high);
            }
        }
    }
    for block in blocks {
        *block = within::<1>(within::<2>(within::<4>(*block)));
    }
}

/// Sorts whole blocks of `rows`. Each merge comes as soon as its halves are sorted, while they are in
/// the cache.
#[inline]
pub fn sort(isa: Supported, rows: &mut [Row]) {
    let blocks = rows.as_chunks_mut::<BLOCK>().0;
    let len = blocks.len();
    isa.vectorised(
        #[inline(always)]
        || {
            for end in 1..=len.next_power_of_two() {
                if let Some(block) = blocks.get_mut(end - 1) {
                    let fours = within::<1>(within::<3>(within::<1>(*block)));
                    *block = within::<1>(within::<2>(within::<7>(fours)));
                }
                for half in (0..end.trailing_zeros()).map(|level| 1 << level) {
                    if end - half < len {
                        merge(&mut blocks[end - 2 * half..end.min(len)], half);
                    }
                }
            }
        },
    );
}
