//! Nodes that read an operand through an axis move, or add one back through it.

use crate::layout::{AxisSet, AxisVec, MAX_RANK, Remap, Span, Walk, gcd, shape};

/// The most elements in a window that are merged one after another. The general reduction does
/// better with more: blocks would be small, and long chains of sums lose accuracy.
pub const CHAIN: usize = 32;

/// Sets `boxed` to the box of the operand that holds the windows at `spans`, and says whether they
/// read all of it. `walks` are one for each of the operand's axes, and then those within a window.
pub fn halo(spans: &[Span], walks: &[Walk], boxed: &mut AxisVec<Span>) -> bool {
    let mut gapless = true;
    for (axis, (span, walk)) in spans.iter().zip(walks).enumerate() {
        let (start, step) = (span.start * walk.step as usize, span.step * walk.step as usize);
        let within = walks[spans.len()..].iter().find(|it| it.axes.contains(axis) && it.extent > 1);
        boxed.push(match within {
            None => Span { start, step, ..*span },
            Some(&Walk { extent, step: dilation, .. }) => {
                gapless &= dilation == 1 && (span.len == 1 || step <= extent);
                let len = (span.len - 1) * step + (extent - 1) * dilation as usize + 1;
                Span { start, len, step: 1, to: span.to }
            }
        });
    }
    gapless
}

/// Visits the elements of the move's result that land in `spans`, as [`landing`] gives them, in
/// boxes that have at most one for each place. Of the walks along one axis a box takes the longest,
/// and the boxes go through the others in row-major order, which fixes the bits of their sum.
pub fn for_each_landing(spans: &[Span], remap: &Remap, visit: &mut dyn FnMut(&mut [Span], isize)) {
    let (mut part, mut near) = (remap.clone(), AxisVec::new());
    if remap.is_empty() || !reaching(spans, &remap.walks, &mut near) {
        return;
    }
    let reached = near.clone();
    for (k, walk) in remap.walks.iter().enumerate() {
        let mut rivals = remap.walks.iter().enumerate().filter(|(_, it)| it.axes == walk.axes);
        if rivals.any(|(j, rival)| (rival.extent, k) > (walk.extent, j)) {
            part.walks[k].extent = 1;
        } else {
            (near[k].start, near[k].len) = (0, 1);
        }
    }
    // A place gets its terms in the same order from the last walk as from its windows backwards, which may be fewer.
    let last = near.len().saturating_sub(1);
    let is_fewer = |&k: &usize| {
        remap.walks[k].axes == remap.walks[last].axes && reached[k].len < near[last].len
    };
    let backwards = (0..last).find(is_fewer);
    if let Some(k) = backwards {
        (part.walks[k].extent, part.walks[last].extent) = (1, remap.walks[last].extent);
        near[last] = reached[k];
    }
    let rounds: AxisVec<usize> = near.iter().map(|span| span.len).collect();
    let (round, boxed) = (&mut [0; MAX_RANK][..rounds.len()], &mut AxisVec::new());
    loop {
        let mut first: AxisVec<usize> =
            near.iter().zip(&*round).map(|(it, i)| it.start + i).collect();
        if let Some(k) = backwards {
            (first[k], first[last]) = (near[last].start + near[last].len - 1 - round[last], 0);
        }
        part.origin = remap.source(&first);
        if let Some(target) = landing(spans, &part, boxed) {
            boxed.iter_mut().zip(&first).for_each(|(span, i)| span.start += i);
            visit(boxed, target);
        }
        if !shape::advance(&rounds, round) {
            return;
        }
    }
}

/// Sets `axes` to the box of the move's result that lands in `spans`, if any does, and gives the offset of its first
/// element in the target. The move must read no element twice.
#[inline(never)]
pub fn landing(spans: &[Span], remap: &Remap, axes: &mut AxisVec<Span>) -> Option<isize> {
    // Which of the span's indices is `k` steps along the axis.
    let place = |axis: usize, k: usize, step: isize| {
        let Span { start, len, step: every, .. } = spans[axis];
        let past = remap.origin[axis].checked_add_signed(k as isize * step)?.checked_sub(start)?;
        (past % every == 0 && past / every < len).then_some((past / every) as isize)
    };
    let (mut target, mut walked) = (0, AxisSet::EMPTY);
    axes.clear();
    for &Walk { extent, axes: along, step } in &remap.walks {
        if extent <= 1 {
            axes.push(Span { start: extent.checked_sub(1)?, len: 1, step: 1, to: 0 });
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
        // Where arithmetic progressions meet is another, so two hits give them all. Its period divides that of the spans.
        let period = |axis: usize| spans[axis].step / gcd(spans[axis].step, step.unsigned_abs());
        let periods = along.iter().map(period).fold(2, usize::saturating_mul);
        let mut hits = (low..end).take(periods).filter_map(|k| Some((k, offset(k)?)));
        let (first, to) = hits.next()?;
        let (second, next) = hits.next().unwrap_or((end, to));
        let len = (end - first).div_ceil(second - first);
        axes.push(Span { start: first, len, step: second - first, to: next - to });
        target += to;
    }
    for axis in (0..spans.len()).filter(|&axis| !walked.contains(axis)) {
        target += place(axis, 0, 0)? * spans[axis].to;
    }
    Some(target)
}

/// Sets `boxed` to a box of the windows that holds all their elements that land in `spans`, or
/// returns `false` if none does. Each of the `walks` goes forwards along one axis.
pub fn reaching(spans: &[Span], walks: &[Walk], boxed: &mut AxisVec<Span>) -> bool {
    for (k, walk) in walks.iter().enumerate() {
        let (span, step) =
            (spans[walk.axes.iter().next().expect("it has an axis")], walk.step as usize);
        let others =
            walks.iter().enumerate().filter(|&(j, other)| j != k && other.axes == walk.axes);
        let reach: usize = others.map(|(_, other)| (other.extent - 1) * other.step as usize).sum();
        let start = span.start.saturating_sub(reach).div_ceil(step);
        let end = ((span.start + (span.len - 1) * span.step) / step + 1).min(walk.extent);
        if end <= start {
            return false;
        }
        boxed.push(Span {
            start,
            len: end - start,
            step: 1,
            to: if k < spans.len() { span.to } else { 0 },
        });
    }
    true
}
