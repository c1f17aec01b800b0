//! The results of a reduction that are computed at once. How they are grouped has no effect on any of them.

use super::panels::{Panels, Reduction};
use crate::{
    arena::Arena,
    graph::Kind,
    layout::{Dim, Dims, for_each_step, volume},
    node::{
        order::{MANY_RESULTS, Order, WORTHWHILE},
        request::Request,
    },
    plan::Step,
    simd::Supported,
};

/// Whether the second dim goes on in the operand from where the first ends.
pub type Joins<'j> = &'j dyn Fn(&Dim, &Dim) -> bool;

/// Each has the first `whole` of the `kept` dims, and a `piece` of the next.
pub struct Groups<'g> {
    order: &'g Order<'g>,
    kept: &'g [Dim],
    whole: usize,
    piece: usize,
}

impl<'g> Groups<'g> {
    /// Of at `most` so many results. An operand that is not in memory takes long to start.
    pub fn new(
        order: &'g Order<'g>,
        kept: &'g [Dim],
        most: usize,
        (is_in_memory, joins): (bool, Joins<'_>),
    ) -> Self {
        let (lanes, most) = (
            volume(order.main.lanes),
            if order.singly && (is_in_memory || order.block < Some(order.main.run.extent)) {
                1
            } else {
                most.max(order.together)
            },
        );
        let mut held = 1;
        for (i, dim) in kept.iter().enumerate() {
            let columns = held * lanes;
            let panel = columns.saturating_mul(order.main.run.extent);
            // Past a gap the panel would have to be staged, or a computed one be cut into the runs between its lanes.
            let enough = match is_in_memory {
                true => panel >= WORTHWHILE && (order.block.is_some() || columns >= MANY_RESULTS),
                false => panel >= 4 * WORTHWHILE && lanes > 1 && order.block.is_none(),
            };
            if enough && kept[..i].last().is_some_and(|before| !joins(before, dim)) {
                return Self { order, kept, whole: i, piece: 1 };
            }
            let fit = most / held;
            if dim.extent > fit {
                let grain = if fit >= MANY_RESULTS { MANY_RESULTS } else { 1 };
                let pieces = dim.extent.div_ceil(fit / grain * grain);
                let piece = dim.extent.div_ceil(pieces).next_multiple_of(grain);
                return Self { order, kept, whole: i, piece };
            }
            held *= dim.extent;
        }
        Self { order, kept, whole: kept.len(), piece: 1 }
    }

    /// *Slabs*: results whose terms are all of one stretch of the operand, of at most `room` elements.
    pub fn slabs(order: &'g Order<'g>, kept: &'g [Dim], room: usize) -> Option<Self> {
        let (mut reduced, mut whole, mut held) = (order.reduced.iter().peekable(), 0, 1usize);
        loop {
            let goes_on = |dim: &&Dim| dim.from == held as isize;
            let fit = room / held;
            if let Some(dim) = reduced.next_if(goes_on) {
                held = (dim.extent <= fit).then(|| held * dim.extent)?;
            } else if let Some(dim) =
                kept.get(whole).filter(goes_on).filter(|dim| dim.extent <= fit)
            {
                (whole, held) = (whole + 1, held * dim.extent);
            } else {
                let next = kept.get(whole).filter(goes_on);
                let piece = next.map_or(1, |dim| dim.extent.div_ceil(dim.extent.div_ceil(fit)));
                let pays = whole == kept.len() || held * piece >= 4 * WORTHWHILE;
                return (reduced.peek().is_none() && pays).then_some(Self {
                    order,
                    kept,
                    whole,
                    piece,
                });
            }
        }
    }

    /// The same groups of other `kept` dims, which have the same extents.
    pub fn of(self, kept: &'g [Dim]) -> Self {
        Self { kept, ..self }
    }

    /// The most columns of a panel.
    pub fn columns(&self) -> usize {
        volume(&self.kept[..self.whole]) * self.piece * volume(self.order.main.lanes)
    }

    /// Sets `group` to the dims of one that has so many `steps` of the dim that is cut.
    fn set(&self, group: &mut Dims, steps: usize) {
        group.clear();
        group.extend(self.kept[..self.whole].iter().copied());
        group.extend(
            self.kept
                .get(self.whole)
                .filter(|_| steps > 1)
                .map(|&dim| Dim { extent: steps, ..dim }),
        );
    }

    /// Whether the dims of each group pass a `test`.
    pub fn all(&self, test: impl Fn(&[Dim]) -> bool) -> bool {
        let last = self.kept.get(self.whole).map_or(1, |cut| (cut.extent - 1) % self.piece + 1);
        let group = &mut Dims::new();
        [self.piece, last].into_iter().all(|steps| {
            self.set(group, steps);
            test(group)
        })
    }

    /// Visits the results of each group, from position `start`, with their first target.
    #[inline]
    pub fn for_each(
        &self,
        (start, out): (isize, *mut u8),
        mut visit: impl FnMut(Request<'_>, *mut u8),
    ) {
        let (&Self { kept, whole, piece, .. }, group) = (self, &mut Dims::new());
        let cut = kept.get(whole).copied().unwrap_or(Dim::ONCE);
        for_each_step(kept.get(whole + 1..).unwrap_or(&[]), |position, target| {
            for first in (0..cut.extent).step_by(piece) {
                self.set(group, piece.min(cut.extent - first));
                let start = start + position + first as isize * cut.from;
                visit(
                    Request { start, dims: group },
                    out.wrapping_offset(target + first as isize * cut.to),
                );
            }
        });
    }

    /// Whether all panels have even columns, and rows with steps of `along`.
    pub fn have_rows(&self, along: isize, joins: Joins<'_>) -> bool {
        self.all(|group| {
            self.order.traversals().all(|traversal| {
                let columns = group.iter().chain(traversal.lanes).filter(|dim| dim.extent > 1);
                let row = if self.order.block.is_some() {
                    Some(&traversal.run)
                } else {
                    columns.clone().next()
                };
                row.is_none_or(|row| row.from == along)
                    && columns.clone().zip(columns.skip(1)).all(|(dim, next)| joins(dim, next))
            })
        })
    }

    /// Computes them all for a reduction's `step`, from position `start` of the `panels`.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The groups must have been chosen for the panels, and the arena have room for the
    /// partial results of one.
    pub unsafe fn run(
        &self,
        step: &Step<'_>,
        panels: &mut Panels<'_, '_>,
        (start, out): (isize, *mut u8),
        place: (Supported, Arena<'_>),
    ) {
        let Kind::Reduce { fold, .. } = step.node.kind else { unreachable!("it is a reduction") };
        let order = self.order;
        let (room, size) = ((order.depth(), self.columns()), step.edges[0].source.format().size);
        fold.0.cascade(volume(order.reduced), room, place, &mut |cascade, mut arena| {
            let mut reduction = Reduction { order, size, panels, cascade };
            // SAFETY: a part of the caller's results, which the cascade and the panels have room for.
            self.for_each((start, out), |group, out| unsafe {
                reduction.group(arena.lend(), group, out)
            });
        });
    }
}
