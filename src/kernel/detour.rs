//! Copies that no vector kernel can make in one step, and two can through a buffer.

use core::cmp::Reverse;

use super::nest::{BUFFER, Loop, Nest};
use crate::{
    layout::{AxisVec, Dim, Dims, OrderBy},
    simd::{LANE, LINE},
};

/// Wider elements are as fast one at a time.
const WIDEST: usize = 4;

/// The bytes of a loop's step in the source, and in the target.
const SIDES: [fn(&Loop) -> usize; 2] = [|it| it.from.unsigned_abs(), |it| it.to.unsigned_abs()];

/// The pieces of a nest's loops make a part that fits the buffer. These loops, a bit for each, make its rows there.
#[derive(Clone, Copy)]
pub struct Detour(u64);

impl Detour {
    fn has(self, k: usize) -> bool {
        self.0 >> k & 1 == 1
    }

    /// For short runs with gaps between them on one side, such as three channels of four, and long rows across them
    /// on the other. A gap may belong to someone else, so no vector may span it. In the buffer the runs adjoin.
    pub fn over_gaps(nest: &mut Nest) -> Option<Self> {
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
            loops[row].take(BUFFER / bytes);
            if side == 0 && loops[run].from < 0 {
                nest.reverse(run);
            }
            Some(Self(1 << run))
        })
    }

    /// For two sides that soon need the same loop to go on, as in a batch of small matrices. The buffer has rows along
    /// loops that neither needs, or along one that they can be interleaved by.
    pub fn across(nest: &mut Nest) -> Option<Self> {
        let run = Some(nest.run).filter(|&run| run <= WIDEST)?;
        if run == 3 {
            nest.loops.try_insert(0, Loop { extent: run, piece: 1, from: 1, to: 1 }).ok()?;
            nest.run = 1;
        }
        let mut firsts: AxisVec<usize> = (0..nest.loops.len()).collect();
        firsts.order_by(|&k| Reverse(nest.loops[k].nearness()));
        let mut best = (0, 0);
        for first in firsts {
            let (detour, speed) = Self::grow(nest, first);
            if speed >= 2 * LANE {
                return Some(detour);
            }
            best = best.max((speed, first));
        }
        if best.0 >= LANE {
            return Some(Self::grow(nest, best.1).0);
        }
        nest.loops.iter_mut().for_each(|each| each.piece = 1);
        if run == 3 {
            nest.run *= nest.loops.remove(0).extent;
        }
        None
    }

    /// Sets the pieces, by widening the shortest of the three runs in turn. The buffer's begins with loop `first`.
    /// It also gives the bytes that the slower of the two steps moves at a time.
    fn grow(nest: &mut Nest, first: usize) -> (Self, usize) {
        let (size, loops, mut rows) = (nest.run, &mut nest.loops, Self(1 << first));
        loops.iter_mut().for_each(|each| each.piece = 1);
        // Each run has its bytes so far, the loop that goes on with it, and the bytes within that one.
        let mut runs = [(size, None); 3];
        let (mut bytes, mut open) = (size, [true; 3]);
        runs[2].1 = Some(first);
        while let Some(side) = (0..3)
            .rev()
            .filter(|&side| open[side])
            .min_by_key(|&side| runs[side].0 * runs[side].1.map_or(1, |k: usize| loops[k].piece))
        {
            let (inner, along) = &mut runs[side];
            if let Some(k) = along.filter(|&k| loops[k].piece < loops[k].extent) {
                let (Loop { extent, piece, .. }, others) = (loops[k], bytes / loops[k].piece);
                let wider = if extent < 4 * piece.max(LANE / size / 2) && others * extent <= BUFFER
                {
                    extent
                } else {
                    2 * piece
                };
                open[side] = others * wider <= BUFFER;
                if open[side] {
                    (loops[k].piece, bytes) = (wider, others * wider);
                }
                continue;
            }
            *inner *= along.map_or(1, |k| loops[k].piece);
            let free = (0..loops.len()).filter(|&k| !rows.has(k));
            let (inner, others) = (*inner, [runs[0].1, runs[1].1]);
            runs[side].1 = match SIDES.get(side) {
                Some(stride) => free.clone().find(|&k| stride(&loops[k]) == inner),
                None => free
                    .filter(|&k| inner < LINE && loops[k].piece == 1 && !others.contains(&Some(k)))
                    .max_by_key(|&k| loops[k].nearness())
                    .inspect(|k| rows.0 |= 1 << k),
            };
            open[side] = runs[side].1.is_some();
        }
        for each in loops.iter_mut() {
            let most = each.piece;
            each.piece = each.take(most).next_multiple_of(LINE / size).min(most);
        }
        let speed = |side: usize| match runs[side].0 * runs[side].1.map_or(1, |k| loops[k].piece) {
            run @ LANE.. => run,
            // Interleaving takes a shuffle for each element of a run.
            run if side < 2
                && run == SIDES[side](&loops[first])
                && rows.0 == 1 << first
                && loops[first].piece >= LANE =>
            {
                (2 * LINE * size / run).max(LANE)
            }
            _ => 0,
        };
        (rows, (0..3).map(speed).min().unwrap_or(0))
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
