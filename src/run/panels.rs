//! Takes a group of a reduction's results through their operand, a panel of contiguous rows at a time.

use core::ptr::null;

use super::{
    terms::Terms,
    worker::{DENSE, Worker, pack},
};
use crate::{
    arena::Arena,
    kernel::Prefetcher,
    layout::{Dim, Dims, for_each_step, volume},
    loops::{Accumulate, Indices, Panel},
    node::{
        order::{Order, ROWS, Traversal},
        request::Request,
    },
    plan::Source,
};

/// Where the operand's panels are.
pub enum Panels<'p, 'w> {
    /// In memory, at their positions from this address.
    InPlace(*const u8, &'p mut Prefetcher),
    /// In this buffer, which has room for so many elements.
    Staged(&'p mut Worker<'w>, Source<'p>, *mut u8, usize),
    /// Nowhere as a whole: they are computed in pieces.
    Computed(&'p mut Worker<'w>, &'p mut Terms<'p>),
}

impl Panels<'_, '_> {
    fn ahead(&mut self) -> &mut Prefetcher {
        match self {
            Self::InPlace(_, ahead) => ahead,
            Self::Staged(worker, ..) | Self::Computed(worker, _) => worker.ahead,
        }
    }
}

/// What [`Worker::panel`] gives.
type Found = (*const u8, isize, isize);

/// The panels that a group has staged. If it has only one, its second pass finds that in the buffer.
enum Staged {
    None,
    One(Found),
    Several,
    Again(Found),
}

impl Staged {
    #[inline]
    fn or_next(&mut self, stage: impl FnOnce() -> Found) -> Found {
        if let Self::Again(found) = *self {
            return found;
        }
        let found = stage();
        *self = if let Self::None = self { Self::One(found) } else { Self::Several };
        found
    }
}

pub struct Reduction<'r, 'p, 'w> {
    pub order: &'r Order<'r>,
    /// Of the operand's elements.
    pub size: usize,
    pub panels: &'r mut Panels<'p, 'w>,
    pub cascade: &'r mut dyn Accumulate,
}

/// Whether `dims` visit positions at even steps of `step`.
fn is_even<'d>(dims: impl Iterator<Item = &'d Dim>, mut step: isize) -> bool {
    dims.filter(|dim| dim.extent > 1).all(|dim| {
        core::mem::replace(&mut step, dim.from.wrapping_mul(dim.extent as isize)) == dim.from
    })
}

impl Reduction<'_, '_, '_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker). The cascade and the panels must have been chosen for `kept`.
    pub unsafe fn group(&mut self, mut arena: Arena<'_>, kept: Request<'_>, out: *mut u8) {
        let (order, outputs) = (self.order, volume(kept.dims));
        let staged = &mut Staged::None;
        for centred in [false, true].into_iter().take(1 + usize::from(order.needs.centred)) {
            self.cascade.begin(outputs * volume(order.main.lanes), outputs, order.leaf(), centred);
            for traversal in order.traversals() {
                // SAFETY: the caller's contract, and a traversal stays within the reduced modes.
                unsafe { self.traverse(arena.lend(), (traversal, kept), staged) };
            }
            if let Staged::One(found) = *staged {
                *staged = Staged::Again(found);
            }
            self.cascade.total(&|lane| order.main.lane(lane).1);
        }
        // SAFETY: the caller's contract.
        unsafe { self.cascade.write(kept.dims, out) };
    }

    /// # Safety
    ///
    /// That of [`group`](Self::group).
    unsafe fn traverse(
        &mut self,
        mut arena: Arena<'_>,
        (traversal, kept): (&Traversal<'_>, Request<'_>),
        staged: &mut Staged,
    ) {
        let (&Traversal { start, lanes, run, outer }, Order { block, .. }) =
            (traversal, *self.order);
        let columns = volume(kept.dims) * volume(lanes);
        let (size, streamed) = (self.size as isize, self.order.streamed(&run));
        // Visits must not depend on where panels end. Where a whole run fits, so may several.
        let (length, batch) = match *self.panels {
            Panels::InPlace(..) | Panels::Computed(..) => (run.extent, 1),
            Panels::Staged(.., room) => match (room / columns, block.unwrap_or(ROWS)) {
                (fit, _) if fit >= run.extent => {
                    (run.extent, if streamed > 0 { 1 } else { fit / run.extent })
                }
                (fit, visit) => (fit / visit * visit, 1),
            },
        };
        assert!(length > 0, "groups are sized for the buffer");
        let ((&next, outer), dims) =
            (outer.split_first().unwrap_or((&Dim::ONCE, &[])), &mut Dims::new());
        for_each_step(outer, |position, index| {
            for first in (0..next.extent).step_by(batch) {
                let (next, mut done) = (Dim { extent: batch.min(next.extent - first), ..next }, 0);
                while done < run.extent {
                    // A panel has `length` steps of the run: in order, or from streams that are `apart`.
                    let apart = (done < streamed).then_some((streamed / ROWS) as isize);
                    let (skipped, end) =
                        if apart.is_some() { (done / ROWS, streamed) } else { (done, run.extent) };
                    let (length, (step, leap)) = (
                        length.min(end - done),
                        apart.map_or((1, ROWS as isize), |apart| (apart, 1)),
                    );
                    let at = kept.start
                        + start.0
                        + position
                        + first as isize * next.from
                        + skipped as isize * run.from;
                    let index =
                        start.1 + index + first as isize * next.to + skipped as isize * run.to;
                    let indices = Indices {
                        first: index,
                        step: step * run.to,
                        leap: leap.wrapping_mul(run.to),
                    };
                    let mut panel = Panel {
                        first: null(),
                        pitch: 0,
                        leap: 0,
                        columns,
                        length,
                        block,
                        beside: (0, 0),
                    };
                    let steps = || match traversal.column_step(kept.dims) {
                        across if block.is_some() => [run.from, across, 0],
                        across => [across, step * run.from, leap.wrapping_mul(run.from)],
                    };
                    done += length;
                    let between;
                    (panel.first, panel.pitch, panel.leap, between) = match *self.panels {
                        Panels::InPlace(memory, _) => {
                            let [_, pitch, leap] = steps().map(|it| it.wrapping_mul(size));
                            (memory.wrapping_offset(at * size), pitch, leap, 0)
                        }
                        Panels::Computed(ref mut worker, ref mut terms) => {
                            // SAFETY: a part of the traversal, for a group that was chosen for those terms.
                            unsafe {
                                terms.feed((worker, self.cascade), (at, steps()), (panel, indices))
                            };
                            continue;
                        }
                        Panels::Staged(ref mut worker, source, buffer, _) => {
                            let along = Dim {
                                extent: if apart.is_some() { length / ROWS } else { length },
                                ..run
                            };
                            dims.clear();
                            dims.extend(block.map(|_| along));
                            dims.extend(kept.dims.iter().chain(lanes).copied());
                            dims.extend(block.is_none().then_some(along));
                            dims.push(apart.map_or(next, |apart| Dim {
                                extent: ROWS,
                                from: apart * run.from,
                                to: 0,
                            }));
                            let row = if block.is_some() { 1 } else { dims.len() - 2 };
                            // SAFETY: a part of the traversal, which the buffer has room for.
                            let (first, row, last) = staged.or_next(|| unsafe {
                                worker.panel(source, (arena.lend(), buffer), (at, dims), row)
                            });
                            match apart {
                                Some(_) => (first, last, row, last),
                                None => (first, row, ROWS as isize * row, last),
                            }
                        }
                    };
                    for k in 0..next.extent as isize {
                        let indices = Indices { first: index + k * next.to, ..indices };
                        // SAFETY: the panel is in memory, and has no more columns than `begin` set.
                        unsafe { self.cascade.absorb(&panel, indices, self.panels.ahead()) };
                        panel.first = panel.first.wrapping_offset(between);
                    }
                }
            }
        });
    }
}

impl Worker<'_> {
    /// Finds a panel in memory, or else packs it into `buffer`. Its first `row` dims make a row, and the
    /// last leads to another panel. It gives the first element, and the bytes to the next row and panel.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The buffer must have room for the request.
    unsafe fn panel(
        &mut self,
        source: Source<'_>,
        (arena, buffer): (Arena<'_>, *mut u8),
        (start, dims): (isize, &mut Dims),
        row: usize,
    ) -> Found {
        let (format, last) = (source.format(), dims.len() - 1);
        pack(dims.iter_mut(), format, DENSE);
        let found = match self.locate(source, start, dims) {
            Ok(first) => {
                let pitch =
                    dims[row..last].iter().find(|dim| dim.extent > 1).map_or(0, |dim| dim.from);
                if is_even(dims[..row].iter(), format.size as isize)
                    && is_even(dims[row..last].iter(), pitch)
                {
                    return (first, pitch, dims[last].from);
                }
                Ok(first)
            }
            computed => computed,
        };
        // SAFETY: the caller's contract.
        unsafe { self.fill_found(arena, found, (dims, format), buffer) };
        (buffer, dims[row].to, dims[last].to)
    }
}
