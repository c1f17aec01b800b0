//! Filling a tile with a constant, and with an operand at the places that an axis move reads.

use super::{
    Body,
    operand::{Loop, Loops, Operand, for_each_part, for_each_step},
    source::{Filled, Tile},
};
use crate::{
    Element,
    layout::{AxisSet, AxisVec, Dim, MAX_RANK, Remap, Span, Walk},
};

impl<'t, T: Element> Tile<'t, T> {
    /// Fills the tile with `value`.
    pub fn constant(self, value: T) -> Filled<'t> {
        self.spread(value);
        Filled::vouch()
    }

    /// Fills the tile with `background`, except where `remap` reads a tensor of the node's shape.
    /// There it puts the elements of `operand`, which has the shape of that move's result.
    ///
    /// The move must read no element twice: a walk along no axis has extent 1. The node must pass
    /// `operand` to its [`Preparer`](super::Preparer) too.
    pub fn scatter<B: Body<Elem = T>>(
        self,
        background: T,
        operand: &B,
        remap: &Remap,
    ) -> Filled<'t> {
        let region = &self.region;
        let Some((axes, target)) = overlap(region.spans, remap) else {
            return self.constant(background);
        };
        let covered: usize = axes.iter().map(|(_, dim)| dim.extent).product();
        if covered < region.spans.iter().map(|span| span.len).product() {
            self.spread(background);
        }
        let shape = remap.shape();
        Operand::with(operand, &shape, (region.stash, region.context), &mut |mut operand| {
            let modes = operand.modes(AxisSet::all(shape.len()));
            for_each_part(&modes, &shape, axes.iter().copied(), &mut |at, loops, part| {
                // SAFETY: `overlap` gives elements of the operand with distinct places in the tile.
                unsafe { operand.evaluate(at, loops, region.out.wrapping_offset(target + part)) };
            });
        });
        // Either the background was written, or as many distinct places as the tile has.
        Filled::vouch()
    }

    pub(super) fn spread(&self, value: T) {
        let spans = self.region.spans.iter().filter(|span| span.len > 1);
        let mut loops: Loops =
            spans.map(|span| Loop { extent: span.len, to: span.to, ..Loop::ONCE }).collect();
        loops.sort_unstable_by_key(|each| each.to.unsigned_abs());
        let (mut run, mut joined) = (1, 0);
        while loops.get(joined).is_some_and(|each| each.to == (run * size_of::<T>()) as isize) {
            run *= loops[joined].extent;
            joined += 1;
        }
        for_each_step(&loops[joined..], &mut [0; MAX_RANK], &mut |_, target| {
            let first = self.region.out.wrapping_offset(target).cast::<T>();
            // SAFETY: a contiguous run of the tile, which is memory for `T`.
            (0..run).for_each(|k| unsafe { first.add(k).write(value) });
        });
    }
}

/// The box of the move's result that lands in `spans`, if any does: for each axis its first index
/// and its steps, and then the offset of its first element in the target.
pub(super) fn overlap(spans: &[Span], remap: &Remap) -> Option<(AxisVec<(usize, Dim)>, isize)> {
    // Which of the span's indices is `k` steps along the axis.
    let place = |axis: usize, k: usize, step: isize| {
        let Span { start, len, step: every, .. } = spans[axis];
        let past = remap.origin[axis].checked_add_signed(k as isize * step)?.checked_sub(start)?;
        (past % every == 0 && past / every < len).then_some((past / every) as isize)
    };
    let (mut axes, mut target, mut walked) = (AxisVec::new(), 0, AxisSet::EMPTY);
    for &Walk { extent, axes: along, step } in &remap.walks {
        if extent <= 1 {
            axes.push((extent.checked_sub(1)?, Dim { extent, from: 1, to: 0 }));
            continue;
        }
        assert!(
            step != 0 && along.len() > 0 && !along.iter().any(|axis| walked.contains(axis)),
            "a scattered move reads no element twice"
        );
        let (mut low, mut end) = (0, extent);
        for axis in along.iter() {
            walked = walked.with(axis);
            let Span { start, len, step: every, .. } = spans[axis];
            let ends = [start, start + (len - 1) * every]
                .map(|index| (index as isize - remap.origin[axis] as isize) * step.signum());
            let (near, far) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            low = low.max((near.max(0) as usize).div_ceil(step.unsigned_abs()));
            end = end.min(usize::try_from(far).ok()? / step.unsigned_abs() + 1);
        }
        let offset = |k: usize| -> Option<isize> {
            along.iter().map(|axis| Some(place(axis, k, step)? * spans[axis].to)).sum()
        };
        // Where arithmetic progressions meet is another, so two hits give them all.
        let mut hits = (low..end).filter_map(|k| Some((k, offset(k)?)));
        let (first, to) = hits.next()?;
        let (second, next) = hits.next().unwrap_or((end, to));
        let extent = (end - first).div_ceil(second - first);
        axes.push((first, Dim { extent, from: (second - first) as isize, to: next - to }));
        target += to;
    }
    for axis in (0..spans.len()).filter(|&axis| !walked.contains(axis)) {
        target += place(axis, 0, 0)? * spans[axis].to;
    }
    Some((axes, target))
}
