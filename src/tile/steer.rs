//! Chooses whose order the fused loop runs in.
//!
//! It is the destination's unless that means staging more bytes than computing in an input's order
//! and rearranging the result: planar `f32` to interleaved `u8` shuffles a quarter as much that way.

use super::{tiling::heavy, tuning::Tuning};
use crate::{
    layout::{Access, Space},
    simd::LINE,
};

/// Reorders the axes of an aligned job that computes something, if that saves staging.
pub fn steer(accesses: &mut [Access], tuning: &Tuning) {
    let (target, inputs) = (&accesses[0], &accesses[1..]);
    // A rearranged result cannot be streamed, which matters more.
    if target.layout.count() * target.format.size >= tuning.stream_from
        || target.layout.modes.len() < 2
    {
        return;
    }
    let contiguous = |access: &Access, axis: usize| {
        access.space == Space::Memory && access.layout.modes[axis].stride == 1
    };
    let staged = |axis: usize| {
        heavy(accesses)
            .filter(|access| !contiguous(access, axis))
            .map(|access| access.format.size)
            .sum::<usize>()
    };
    let modes = &target.layout.modes;
    let candidates = (1..modes.len()).filter(|&axis| {
        modes[axis].extent >= LINE && inputs.iter().any(|input| contiguous(input, axis))
    });
    if let Some(axis) =
        candidates.min_by_key(|&axis| staged(axis)).filter(|&axis| 2 * staged(axis) < staged(0))
    {
        accesses.iter_mut().for_each(|access| access.layout.modes[..=axis].rotate_right(1));
    }
}
