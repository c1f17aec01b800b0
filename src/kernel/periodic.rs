//! Byte shuffles for a batch of small blocks that are each rearranged within themselves, such as 3×3 matrices.
//!
//! A lane of the target then takes its bytes from a few *windows* of the source, however long the block is. The
//! [`Pattern`](super::shuffle::Pattern) of such a batch would shuffle each of its lanes for each other.

use arrayvec::ArrayVec;

use super::{
    nest::{Call, Loop, Nest},
    registers::load,
    shuffle::BLANK,
};
use crate::simd::{LANE, MAX_LANES, Supported, Task, Vector, prefetch_near};

/// The most lanes in a period, and windows for each.
const LANES: usize = 20;
const WINDOWS: usize = 4;

/// The periods that get one lane before any gets the next. They stay in the first-level cache.
const ABREAST: usize = 16;

/// Where a lane of the source starts, and the shuffle indices for it.
type Window = (u16, [u8; LANE]);

/// Whole blocks that are one run on both sides, and the loop that steps from one such *period* to the next.
pub struct Periods {
    bytes: usize,
    /// Those of each lane. The last lane moves back to end with the period.
    windows: ArrayVec<[Window; WINDOWS], LANES>,
    /// The most that any lane needs.
    used: usize,
    along: Loop,
}

impl Default for Periods {
    fn default() -> Self {
        Self { bytes: 0, windows: ArrayVec::new(), used: 0, along: Loop::ONCE }
    }
}

impl Periods {
    /// Takes a period from `nest` and gives the place of its loop, or leaves it alone if it has none.
    pub fn plan(nest: &mut Nest) -> Option<usize> {
        let (mut block, mut count) = (nest.run, 0);
        // The target's innermost loops, up to where they are one run of the source too.
        while count == 0 || source_run(nest.run, &nest.loops[..count]) != block {
            let next = nest.loops.get(count).filter(|it| it.to == block as isize)?;
            block = Some(block.saturating_mul(next.extent)).filter(|&it| it <= LANES * LANE)?;
            count += 1;
        }
        // A few whole lanes are faster as a group.
        let is_group = block.is_multiple_of(LANE) && block <= 4 * LANE;
        let along = *nest.loops.get(count).filter(|_| nest.run <= LANE / 2 && !is_group)?;
        let adjoin = (along.from, along.to) == (block as isize, block as isize);
        let most = if adjoin { LANES * LANE / block } else { 1 };
        let waste =
            |blocks: &usize| (blocks * block).next_multiple_of(LANE) * LANE / (blocks * block);
        let blocks =
            (LANE.div_ceil(block)..=most.min(along.extent / (2 * MAX_LANES))).min_by_key(waste)?;
        nest.loops[..count].iter_mut().for_each(|it| it.piece = it.extent);
        nest.loops[count].piece = blocks;
        let fits = trace(nest, &mut |_, _| {}).is_some();
        if !fits {
            nest.release();
        }
        fits.then_some(count)
    }

    /// Traces that period, and takes its loop.
    pub fn set(&mut self, nest: &mut Nest, along: usize) {
        self.windows.clear();
        self.used = 0;
        let bytes = trace(nest, &mut |windows, used| {
            self.windows.push(*windows);
            self.used = self.used.max(used);
        });
        (self.bytes, self.along) = (bytes.expect("it was traced before"), nest.loops.remove(along));
    }
}

/// The bytes that are contiguous in the source, from a `run` and whole `loops`.
fn source_run(mut run: usize, loops: &[Loop]) -> usize {
    while let Some(next) = loops.iter().find(|it| it.from == run as isize) {
        run *= next.extent;
    }
    run
}

/// Visits the windows of each lane of the period, and how many it uses. It gives the period's bytes, unless a lane
/// needs too many.
fn trace(nest: &Nest, visit: &mut dyn FnMut(&[Window; WINDOWS], usize)) -> Option<usize> {
    let mut sources = const { ArrayVec::<u16, { LANES * LANE }>::new_const() };
    sources.extend(0..nest.run as u16);
    for each in &nest.loops {
        let len = sources.len();
        (len..len * each.piece).for_each(|i| sources.push(sources[i - len] + each.from as u16));
    }
    let last = sources.len() - LANE;
    for first in (0..sources.len()).step_by(LANE) {
        let lane = &sources[first.min(last)..][..LANE];
        let (mut windows, mut used, mut end) = ([(0, [BLANK; LANE]); WINDOWS], 0, 0);
        while let Some(&lowest) = lane.iter().filter(|&&from| from >= end).min() {
            let (start, indices) = windows.get_mut(used)?;
            *start = lowest.min(last as u16);
            (used, end) = (used + 1, *start + LANE as u16);
            for (index, from) in
                indices.iter_mut().zip(lane).filter(|it| (lowest..end).contains(it.1))
            {
                *index = (from - *start) as u8;
            }
        }
        visit(&windows, used);
    }
    Some(sources.len())
}

/// Runs the loop of the `periods` at each offset of the call.
///
/// # Safety
///
/// They must be valid on both sides, without padding, and the sides must not overlap.
pub unsafe fn rearrange(isa: Supported, call: Call<'_>, periods: &Periods) {
    // SAFETY: the caller's contract, with at least the windows that are used.
    unsafe {
        match periods.used {
            ..=2 => isa.run(Rearrange::<2>(call, periods)),
            3 => isa.run(Rearrange::<3>(call, periods)),
            _ => isa.run(Rearrange::<WINDOWS>(call, periods)),
        }
    }
}

/// [`rearrange`] with the first `K` windows of each lane. The lanes of a vector take neighbouring periods.
struct Rearrange<'a, const K: usize>(Call<'a>, &'a Periods);

impl<const K: usize> Task for Rearrange<'_, K> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self(Call { from, to, offsets, ahead }, &Periods { bytes, ref windows, along, .. }) =
            self;
        let Loop { extent, piece, .. } = along;
        let step = (along.from * piece as isize, along.to * piece as isize);
        let count = ABREAST.min(extent / piece) / V::LANES * V::LANES;
        for offset in offsets {
            for first in (0..extent).step_by(count * piece) {
                // The last periods move back to fit.
                let first = first.min(extent - count * piece) as isize;
                ahead.advance(count * bytes);
                let from = from.wrapping_offset(offset.0 + first * along.from);
                let to = to.wrapping_offset(offset.1 + first * along.to);
                // The processor does not follow so many passes, so the next periods are asked for in order.
                let mut later = count * bytes;
                for (lane, windows) in windows.iter().enumerate() {
                    let starts = (from, to);
                    let (mut from, mut to) =
                        (from, to.wrapping_add((lane * LANE).min(bytes - LANE)));
                    // SAFETY: the type's contract. A lane and its windows lie within a period.
                    unsafe {
                        let mut own = [(0, V::load_repeated(windows[0].1.as_ptr())); K];
                        for k in 0..K {
                            own[k] = (
                                usize::from(windows[k].0),
                                V::load_repeated(windows[k].1.as_ptr()),
                            );
                        }
                        let apart = [0, 1, 2, 3].map(|it| step.0.wrapping_mul(it));
                        for _ in 0..count / V::LANES {
                            prefetch_near(starts.0.wrapping_add(later));
                            prefetch_near(starts.1.wrapping_add(later));
                            later += V::BYTES;
                            let mut result = load::<V>(from.add(own[0].0), apart).shuffle(own[0].1);
                            for &(start, indices) in &own[1..] {
                                result =
                                    result.or(load::<V>(from.add(start), apart).shuffle(indices));
                            }
                            result.store_lanes(
                                [0, 1, 2, 3].map(|it| to.wrapping_offset(step.1.wrapping_mul(it))),
                            );
                            from = from.wrapping_offset(step.0.wrapping_mul(V::LANES as isize));
                            to = to.wrapping_offset(step.1.wrapping_mul(V::LANES as isize));
                        }
                    }
                }
            }
        }
    }
}
