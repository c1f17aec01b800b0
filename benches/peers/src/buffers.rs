//! Plain `Vec` buffers, allocated once for a suite: no special alignment and no huge pages.

use crate::cases::Case;
use bytemuck::{cast_slice, cast_slice_mut};

/// Large enough for the allocator to map fresh pages, so that a case starts at the same place in
/// a cache line whichever other cases were selected.
const SMALLEST: usize = 1 << 20;

pub struct Buffer(Vec<u64>);

/// The bytes that a buffer needs to hold any one of the cases.
pub fn capacity(cases: &[Case]) -> usize {
    let end = |case: &Case| case.bytes() + case.src_offset.max(case.dst_offset);
    cases.iter().map(end).fold(SMALLEST, usize::max)
}

impl Buffer {
    /// Untouched pages, which cost nothing unless they are used.
    pub fn lazy(bytes: usize) -> Self {
        Self(vec![0; bytes.div_ceil(8)])
    }

    /// Touched pages, so that no contender pays for the page faults.
    pub fn resident(bytes: usize) -> Self {
        Self(vec![u64::MAX; bytes.div_ceil(8)])
    }

    /// Random bits that serve every element type. Read as `f32` or `f64` they are normal numbers
    /// of moderate size, which arithmetic neither slows down on nor overflows.
    pub fn random(bytes: usize, seed: u64) -> Self {
        let word = |index: u64| {
            let mut bits = (index + (seed << 40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            bits = (bits ^ (bits >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
            bits ^= bits >> 32;
            // Leaves each half an exponent from -31 to 32.
            (bits & 0x9fff_ffff_9fff_ffff) + 0x3000_0000_3000_0000
        };
        Self((0..bytes.div_ceil(8) as u64).map(word).collect())
    }

    pub fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        &cast_slice(&self.0)[offset..][..len]
    }

    pub fn bytes_mut(&mut self, offset: usize, len: usize) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.0)[offset..][..len]
    }

    pub fn floats(&self, len: usize) -> &[f32] {
        &cast_slice(&self.0)[..len]
    }

    pub fn floats_mut(&mut self, len: usize) -> &mut [f32] {
        &mut cast_slice_mut(&mut self.0)[..len]
    }
}
