//! Windows that make no row for a vector, as with a few channels, short rows or long strides.
//!
//! A pool then folds the windows between them too, along a stretch of memory, and picks out those that are wanted.

use super::worker::Worker;
use crate::{
    arena::Arena,
    element::Format,
    layout::{Dim, Dims, OrderBy, for_each_step, volume},
    loops::{Pooler, STRIP, widest_step},
    plan::limits::{BAND, SPARSEST},
};

pub struct Stretch {
    /// The windows that are folded at a time.
    dense: Dim,
    /// The wanted ones among them, and the other loops. All step through the operand in elements.
    inner: Dims,
    outer: Dims,
    /// The whole of the last inner loop.
    extent: usize,
}

impl Stretch {
    /// For windows that start at `results`, within a box that has elements of `size` bytes at `terms`.
    /// There is `room` for so many results.
    #[inline(never)]
    pub fn new(results: &[Dim], terms: &[Dim], size: usize, room: usize) -> Option<Self> {
        // Nothing but the box's own elements may be read.
        let mut run = 1;
        while let Some(dim) =
            terms.iter().find(|dim| dim.extent > 1 && dim.from == (run * size) as isize)
        {
            run *= dim.extent;
        }
        let is_within = |dim: &Dim| (1..run as isize).contains(&dim.from);
        let (mut inner, mut outer) = (Dims::new(), results.iter().copied().collect::<Dims>());
        outer.order_by(|dim| (!is_within(dim), dim.from));
        let is_even = outer.iter().all(|dim| !is_within(dim) || dim.from % 2 == 0);
        let from = if is_even { widest_step(size) } else { 1 };
        let (most, mut len, mut extent) = (room.min(BAND / size.max(1)), 1, 1);
        while let Some(&dim) = outer.first().filter(|dim| is_within(dim) && len < STRIP * STRIP) {
            let pitch = (dim.from / from) as usize;
            let steps = dim.extent.min(most.saturating_sub(len) / pitch + 1);
            let steps = dim.extent.div_ceil(dim.extent.div_ceil(steps));
            if steps == 1 || pitch > SPARSEST * volume(&inner) {
                break;
            }
            inner.push(Dim { extent: steps, ..outer.remove(0) });
            (len, extent) = (len + (steps - 1) * pitch, dim.extent);
            if steps < extent {
                break;
            }
        }
        let dense = Dim { extent: len, from, to: 0 };
        (volume(&inner) >= 4 * STRIP).then_some(Self { dense, inner, outer, extent })
    }
}

impl Worker<'_> {
    /// Folds each stretch from the first window on, and copies out what is wanted. The last of a row moves back to
    /// end with it.
    ///
    /// # Safety
    ///
    /// That of [`Pooler::pool`] for the wanted windows, whose elements lie at `terms`. The stretch must have been
    /// made for them, for their box and for the room in the arena.
    #[inline(never)]
    pub unsafe fn pool_stretches(
        &mut self,
        mut arena: Arena<'_>,
        &Stretch { dense, ref inner, ref outer, extent }: &Stretch,
        (fold, terms): (&dyn Pooler, &[isize]),
        (from, out): (*const u8, *mut u8),
        [term, item]: [Format; 2],
    ) {
        let (buffer, size) =
            (arena.buffer(dense.extent * item.size, item.align), item.size as isize);
        let picked: Dims =
            inner.iter().map(|&dim| Dim { from: dim.from / dense.from * size, ..dim }).collect();
        let last = inner[inner.len() - 1];
        for_each_step(outer, |source, target| {
            for first in (0..extent).step_by(last.extent) {
                let first = first.min(extent - last.extent) as isize;
                // SAFETY: every window of a stretch lies in the box, and the buffer has room for its results.
                unsafe {
                    let from = from.offset((source + first * last.from) * term.size as isize);
                    fold.pool(self.tuning.isa, (from, buffer), terms, &[Dim { to: size, ..dense }]);
                    self.copy(buffer, out.offset(target + first * last.to), &picked, item);
                }
            }
        });
    }
}
