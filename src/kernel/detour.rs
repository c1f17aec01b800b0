//! Copies that no vector kernel can make in one step, and two can through a buffer.

use core::cmp::Reverse;

use super::{
    nest::{Loop, Nest},
    sparse::Sparse,
};
use crate::{
    layout::{AxisVec, Dim, Dims, OrderBy},
    simd::{LANE, LINE},
};

/// Wider elements are as fast one at a time.
const WIDEST: usize = 4;

/// The bytes of a loop's step in the source, and in the target.
const SIDES: [fn(&Loop) -> usize; 2] = [|it| it.from.unsigned_abs(), |it| it.to.unsigned_abs()];

/// A contiguous run of a part, as far as it has grown.
#[derive(Clone, Copy)]
struct Run {
    /// Its last loop, and the bytes within that.
    along: Option<usize>,
    within: usize,
    is_open: bool,
}

impl Run {
    fn bytes(&self, loops: &[Loop]) -> usize {
        self.within * self.along.map_or(1, |k| loops[k].piece)
    }
}

/// The pieces of a nest's loops make a part that fits the buffer. These loops, a bit for each, make its rows there.
#[derive(Clone, Copy)]
pub struct Detour(u64);

impl Detour {
    fn has(self, k: usize) -> bool {
        self.0 >> k & 1 == 1
    }

    /// For short runs with gaps between them on one side, such as three channels of four, and long rows across them
    /// on the other. A gap may belong to someone else, so no vector may span it. In the buffer the runs adjoin.
    pub fn over_gaps(nest: &mut Nest, buffer: usize) -> Option<Self> {
        let size = nest.run;
        (0..2).filter(|_| size <= WIDEST).find_map(|side| {
            let (loops, own, other) = (&mut nest.loops, SIDES[side], SIDES[1 - side]);
            let run = loops.iter().position(|it| own(it) == size)?;
            let row = loops.iter().position(|it| other(it) == size && it.extent >= LINE)?;
            let (bytes, pitch) = (loops[run].extent * size, own(&loops[row]));
            // Where another loop leads to nearer runs, the gaps are not between these.
            let is_nearer = |k: usize| k != run && (1..pitch).contains(&own(&loops[k]));
            if bytes >= LANE || pitch <= bytes || (0..loops.len()).any(is_nearer) {
                return None;
            }
            loops[run].take(LANE);
            loops[row].take(buffer / bytes);
            if side == 0 && loops[run].from < 0 {
                nest.reverse(run);
            }
            Some(Self(1 << run))
        })
    }

    /// For source rows that are [`Sparse`], as one channel is, which the target reverses, interleaves or has across its own.
    /// In the buffer they are dense.
    pub fn thinned(nest: &mut Nest, buffer: usize) -> Option<Self> {
        let size = if nest.run == 3 { 1 } else { nest.run };
        let is_long = |it: &Loop| it.extent * size >= LINE;
        let is_thin = |it: &Loop| is_long(it) && Sparse::step(it.from.abs(), size).is_some();
        let mut thin = nest.loops.iter().position(is_thin)?;
        let (Loop { from, to, .. }, inner) = (nest.loops[thin], &nest.loops[..thin]);
        let group = inner.iter().fold(nest.run, |bytes, it| bytes.saturating_mul(it.extent));
        // Interleaving wider elements takes longer than picking them saves.
        let weaves = to == group as isize && group <= if size < WIDEST { LANE } else { size };
        let crosses = inner.first().is_some_and(|row| row.to == size as isize && is_long(row))
            && nest.loops.iter().all(|it| it.from.abs() >= from.abs());
        let bytes = if weaves {
            if size < nest.run {
                nest.split_run()?;
                thin += 1;
            }
            nest.loops[..thin].iter_mut().for_each(|it| it.piece = it.extent);
            group
        } else {
            crosses.then(|| size * nest.loops[0].take(LINE.min(2 * LINE / size)))?
        };
        nest.loops[thin].take(buffer / bytes);
        if nest.loops[thin].from < 0 {
            nest.reverse(thin);
        }
        Some(Self(1 << thin))
    }

    /// For two sides that soon need the same loop to go on, as in a batch of small matrices. The buffer has rows along
    /// loops that neither needs, or along one that they can be interleaved by.
    pub fn across(nest: &mut Nest, buffer: usize) -> Option<Self> {
        let run = Some(nest.run).filter(|&run| run <= WIDEST)?;
        if run == 3 {
            nest.split_run()?;
        }
        let mut firsts: AxisVec<usize> = (0..nest.loops.len()).collect();
        firsts.order_by(|&k| Reverse(nest.loops[k].nearness()));
        let mut best = (0, 0);
        for first in firsts {
            let (detour, speed) = Self::grow(nest, first, buffer);
            if speed >= 2 * LANE {
                return Some(detour);
            }
            best = best.max((speed, first));
        }
        if best.0 >= LANE {
            return Some(Self::grow(nest, best.1, buffer).0);
        }
        nest.release();
        if run == 3 {
            nest.run *= nest.loops.remove(0).extent;
        }
        None
    }

    /// Sets the pieces, by widening the shortest of the three runs in turn. The buffer's begins with loop `first`.
    /// It also gives the bytes that the slower of the two steps moves at a time.
    fn grow(nest: &mut Nest, first: usize, buffer: usize) -> (Self, usize) {
        let (size, mut rows, mut bytes) = (nest.run, Self(1 << first), nest.run);
        nest.release();
        let (loops, run) = (&mut nest.loops, |along| Run { within: size, along, is_open: true });
        let mut runs = [run(None), run(None), run(Some(first))];
        while let Some(side) =
            (0..3).rev().filter(|&it| runs[it].is_open).min_by_key(|&it| runs[it].bytes(loops))
        {
            let (within, taken) = (runs[side].bytes(loops), runs.map(|it| it.along));
            if let Some(k) = runs[side].along.filter(|&k| loops[k].piece < loops[k].extent) {
                let Loop { extent, piece, .. } = loops[k];
                let room = buffer / (bytes / piece);
                // Powers of two waste least of a vector, but a run must fill a lane.
                loops[k].piece = match extent < 4 * piece && extent <= room {
                    true => extent,
                    false if 2 * piece <= room || within < LANE => room.min(2 * piece),
                    false => piece,
                };
                (bytes, runs[side].is_open) =
                    (bytes / piece * loops[k].piece, loops[k].piece > piece);
                continue;
            }
            let mut free = (0..loops.len()).filter(|&k| !rows.has(k));
            let along = match SIDES.get(side) {
                Some(stride) => free.find(|&k| stride(&loops[k]) == within),
                None => free
                    .filter(|&k| within < LINE && loops[k].piece == 1 && !taken.contains(&Some(k)))
                    .max_by_key(|&k| loops[k].nearness())
                    .inspect(|k| rows.0 |= 1 << k),
            };
            runs[side] = Run { within, along, is_open: along.is_some() };
        }
        for each in loops.iter_mut() {
            let most = each.piece;
            each.piece = each.take(most).next_multiple_of(LINE / size).min(most);
        }
        let interleaves = |side: usize, run| {
            rows.0 == 1 << first
                && loops[first].piece >= LANE
                && SIDES.get(side).is_some_and(|stride| stride(&loops[first]) == run)
        };
        let speed = |side: usize| match runs[side].bytes(loops) {
            run @ LANE.. => run,
            // That takes a shuffle for each element of a run.
            run if interleaves(side, run) => (2 * LINE * size / run).max(LANE),
            _ => 0,
        };
        (rows, speed(0).min(speed(1)).min(speed(2)))
    }

    /// Sets `dims` to those of a part on its way into the buffer, or if `is_second` out of it.
    pub fn step(self, nest: &Nest, is_second: bool, dims: &mut Dims) {
        let part = |in_rows| (0..nest.loops.len()).filter(move |&k| self.has(k) == in_rows);
        let mut pitch = nest.run as isize;
        dims.clear();
        for Loop { piece: extent, from, to, .. } in
            part(true).chain(part(false)).map(|k| nest.loops[k])
        {
            dims.extend((extent > 1).then_some(match is_second {
                false => Dim { extent, from, to: pitch },
                true => Dim { extent, from: pitch, to },
            }));
            pitch *= extent as isize;
        }
    }
}
