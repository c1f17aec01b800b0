//! Lists of positions in a node: where they lead in its operand, and which lie in a part of it.

use core::ops::Range;

use super::request::{Cuboid, pitch};
use crate::layout::{AxisVec, Divisor};

/// Where a slice starts in its source, and in the target.
pub type Entry = (isize, isize);

/// Turns the positions of `entries` in `shape` into offsets with those `strides`, from `start`.
#[inline(never)]
pub fn follow(entries: &mut [Entry], shape: &[usize], (start, strides): (isize, &[isize])) {
    // Each axis that does not carry on from the one within adds a leap for each of its steps.
    let (mut leaps, mut pitch, mut next, mut first) = (AxisVec::new(), 1, 0, 0);
    for (&extent, &stride) in shape.iter().zip(strides).rev().filter(|it| *it.0 > 1) {
        match stride.wrapping_sub(next) {
            _ if pitch == 1 => first = stride,
            0 => {}
            leap => leaps.push((Divisor::new(pitch), leap)),
        }
        (pitch, next) = (pitch * extent, stride.wrapping_mul(extent as isize));
    }
    let mut with = |leaps: &[(Divisor, isize)]| {
        for (position, _) in &mut *entries {
            let own = start.wrapping_add(position.wrapping_mul(first));
            *position = leaps.iter().fold(own, |sum, (pitch, leap)| {
                sum.wrapping_add(pitch.quotient(*position).wrapping_mul(*leap))
            });
        }
    };
    // A few stay in registers.
    match leaps[..] {
        [] if (start, first) == (0, 1) => {}
        [] => with(&[]),
        [a] => with(&[a]),
        [a, b] => with(&[a, b]),
        [a, b, c] => with(&[a, b, c]),
        _ => with(&leaps),
    }
}

/// Whether a position in `shape` has one of some `indices` on an `axis`.
pub fn is_within(shape: &[usize], axis: usize, indices: Range<usize>) -> impl Fn(isize) -> bool {
    let pitch = pitch(shape, axis) as usize;
    let (slab, first, len) = (shape[axis] * pitch, indices.start * pitch, indices.len() * pitch);
    let slabs = Divisor::new(slab);
    #[inline(always)]
    move |position| {
        (position as usize - slabs.quotient(position) as usize * slab).wrapping_sub(first) < len
    }
}

/// Moves the entries whose positions pass a `test` to the front, in their order, and counts them.
pub fn partition(entries: &mut [Entry], test: impl Fn(isize) -> bool) -> usize {
    let first = entries.iter().take_while(|entry| test(entry.0)).count();
    let mut count = first;
    for k in first..entries.len() {
        // A lookup's indices would make a branch unpredictable.
        let passes = test(entries[k].0);
        entries.swap(k, count);
        count += usize::from(passes);
    }
    count
}

/// Whether the slice at each of `entries`, with the loops of the first's `cuboid`, stays within the `bounds` of each axis.
pub fn stay_within(
    entries: &[Entry],
    (shape, cuboid): (&[usize], &Cuboid),
    bounds: &dyn Fn(usize) -> (usize, usize),
) -> bool {
    cuboid.index.iter().enumerate().all(|(axis, &own)| {
        let ((low, high), (first, end)) = (cuboid.range(axis), bounds(axis));
        let starts = first + (own - low as usize)..end.saturating_sub(high as usize - own);
        starts.len() == shape[axis] || {
            let test = is_within(shape, axis, starts);
            entries.iter().all(|entry| test(entry.0))
        }
    })
}
