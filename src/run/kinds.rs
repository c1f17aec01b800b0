//! Runs a box of each kind of node that has its own geometry.

use arrayvec::ArrayVec;

use super::worker::{Out, Retry, Worker, lengthen_rows, pack};
use crate::{
    arena::Arena,
    graph::Kind,
    layout::{AxisVec, Dim, Dims, OrderBy, Span, for_each_step},
    loops::Adder,
    node::{
        parts::for_each_part,
        pieces::Pieces,
        request::{Cuboid, Request, axis_of, flatten, pitch, row_axis},
        window::landing,
    },
    plan::{Edge, Source, Step},
    simd::{LANE, LINE, PAGE},
    tuning::Path,
};

/// Whether `axis` has such short pieces that they are better first put side by side, in planes.
fn is_woven(step: &Step<'_>, axis: usize) -> bool {
    let (extent, size) = (step.shape[axis], step.node.format().size);
    // Planes of a few channels take the fewest shuffles, and are what a transposition can write.
    let is_transposed = || step.needs.get().grain.direction >= LINE as isize;
    let is_pixel = extent <= 4 && (matches!(size, 1 | 2) || (size == 4 && is_transposed()));
    match step.node.kind {
        Kind::Pieces(Pieces::Join { axis: seam, ends }) => {
            seam == axis && (1..=ends.len() * LANE / 2).contains(&(extent * size))
        }
        Kind::Pieces(pad) => is_pixel && pad.stretch(axis, 0).len < extent,
        Kind::Take { axis: along, .. } => is_pixel && along == Some(axis),
        _ => false,
    }
}

/// The axis along which a box is best computed, if its target's rows do not suit.
fn better_axis(step: &Step<'_>, spans: &[Span]) -> Option<usize> {
    let (row, size) = (row_axis(spans)?, step.node.format().size);
    let is_long = |axis: usize| spans[axis].len * size >= 2 * LANE;
    let direction = || axis_of(step.shape, step.needs.get().grain.direction).map(|(axis, _)| axis);
    let grain = || direction().filter(|&axis| axis != row && is_long(axis));
    match step.node.kind {
        _ if is_woven(step, row) => (0..spans.len())
            .filter(|&other| spans[other].len > 1 && !is_woven(step, other))
            .min_by_key(|&other| spans[other].to.unsigned_abs()),
        // A short slice takes one lookup, as each of its elements would.
        Kind::Take { axis: Some(taken), .. } if taken == row => {
            let is_run = |axis: usize| (2..=LANE / size.max(1)).contains(&spans[axis].len);
            direction().filter(|&axis| axis > row && is_run(axis)).or_else(grain)
        }
        // A slice may only repeat what lies along the indices.
        Kind::Take { axis: Some(taken), .. } => grain().filter(|&axis| {
            axis != taken || !step.edges[0].source.step().is_some_and(Step::expands)
        }),
        Kind::Overlap { .. } => grain(),
        // Its loop takes windows that start at most two apart, and writes forwards with no gaps.
        Kind::Pool { windows, .. } => {
            let is_close =
                |axis: usize| windows.walks[axis].step.unsigned_abs() * spans[axis].step <= 2;
            let is_awkward = spans[row].to != size as isize && is_long(row) && is_close(row);
            grain().filter(|&axis| is_close(axis) || !is_close(row)).or(is_awkward.then_some(row))
        }
        _ => None,
    }
}

/// Whether a box is copied in rows that can be streamed from where they lie.
fn has_long_rows(step: &Step<'_>, spans: &[Span]) -> bool {
    let size = step.node.format().size;
    let is_long = |pieces: &Pieces<'_>, axis: usize, span: &Span| {
        let stretch = pieces.stretch(axis, span.start + span.len / 2);
        let len = stretch.len.saturating_add(stretch.first).min(span.len);
        (span.to, span.step, stretch.step) == (size as isize, 1, 1) && len * size >= PAGE
    };
    match &step.node.kind {
        Kind::Pieces(pieces) => {
            spans.iter().enumerate().any(|(axis, span)| is_long(pieces, axis, span))
        }
        kind => matches!(kind, Kind::Take { axis: Some(_), .. }),
    }
}

impl Worker<'_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    pub unsafe fn kind(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        spans: &[Span],
        out: Out,
    ) -> Result<(), Retry> {
        let (edges, dims) = (step.edges, &mut Dims::new());
        let better = better_axis(step, spans);
        if out.streams && (better.is_some() || !has_long_rows(step, spans)) {
            return Err(Retry::InBuffer);
        }
        // SAFETY: the caller's box. Each request for an operand is what the node's kind makes of it.
        unsafe {
            if let Some(axis) = better {
                if let Kind::Pieces(pieces) = step.node.kind
                    && self.interleave(step, pieces, spans, out.at)
                {
                    return Ok(());
                }
                return self.along(arena, step, (axis, false), spans, out.at);
            }
            match step.node.kind {
                Kind::Generate { elements, .. } => {
                    if elements.0.is_single() {
                        self.report.add(Path::Evaluated);
                    }
                    elements.0.fill(self.tuning.isa, step.shape, spans, out.at);
                }
                Kind::Pieces(pieces) => {
                    let cuboid = &mut Cuboid::default();
                    pieces.for_each(spans, &mut |part, target| {
                        cuboid.set(part);
                        let (operand, start) =
                            pieces.locate(step.shape, cuboid, dims).expect("it lies in one piece");
                        let Edge { source, offset, .. } = edges[operand];
                        self.fill(
                            arena.lend(),
                            source,
                            Request { start: offset + start, dims },
                            out.offset(target),
                        );
                    });
                }
                Kind::Embed(how) => {
                    let count = |spans: &[Span]| spans.iter().map(|it| it.len).product::<usize>();
                    let landed = &mut AxisVec::new();
                    let target = landing(spans, &how.remap(), landed);
                    if target.is_none() || count(landed) < count(spans) {
                        self.spread(arena.lend(), edges[1].source, spans, out);
                    }
                    if let Some(target) = target {
                        let start =
                            edges[0].offset + flatten(step.node.operands[0].shape, landed, dims);
                        self.fill(
                            arena,
                            edges[0].source,
                            Request { start, dims },
                            out.offset(target),
                        );
                    }
                }
                Kind::Take { axis: Some(axis), list, .. } => {
                    if let Some(row) = self.take(arena.lend(), step, (axis, list.0), spans, out)? {
                        return self.along(arena, step, (row, spans[row].to > 0), spans, out.at);
                    }
                }
                Kind::Take { list, .. } => self.pick(arena, step, list.0, spans, out.at),
                Kind::Pool { windows, fold, .. } => {
                    return self.pool(arena, step, (windows.walks, fold.0), spans, out.at);
                }
                Kind::Overlap { windows, fold } => {
                    return self.overlap(arena, step, (&windows.remap(), fold.0), spans, out.at);
                }
                Kind::Scatter { axis, adder, .. } => {
                    self.spread(arena.lend(), edges[1].source, spans, out);
                    if !self.scatter(arena, step, (axis, adder.0.0), spans, out.at) {
                        self.failure = Some((adder.0.1)().expect_err("an index is out of range"));
                    }
                }
                Kind::Routine { routine, .. } => {
                    self.routine(arena, step, routine.0, spans, out.at)
                }
                _ => unreachable!("the other kinds are loops over their edges"),
            }
        }
        Ok(())
    }

    /// Writes a box of a join straight from its operands, if they lie alike in memory. It says whether it has.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    unsafe fn interleave(
        &mut self,
        step: &Step<'_>,
        pieces: Pieces<'_>,
        spans: &[Span],
        out: *mut u8,
    ) -> bool {
        let (cuboid, dims, shared) = (&mut Cuboid::default(), &mut Dims::new(), &mut Dims::new());
        let (mut sources, mut pitch, mut are_alike) = (ArrayVec::<_, LANE>::new(), 0, true);
        pieces.for_each(spans, &mut |part, target| {
            cuboid.set(part);
            let (operand, start) =
                pieces.locate(step.shape, cuboid, dims).expect("it lies in one piece");
            let Edge { source, offset, .. } = step.edges[operand];
            let first = self.locate(source, offset + start, dims);
            match sources.len() {
                0 => shared.clone_from(dims),
                1 => pitch = target,
                _ => {}
            }
            are_alike &= dims == shared
                && target == sources.len() as isize * pitch
                && first.is_ok_and(|first| sources.try_push(first).is_ok());
        });
        let how = (step.node.format(), self.tuning.isa);
        // SAFETY: the parts divide the caller's box.
        let is_done = are_alike
            && unsafe { self.mover.interleave((&sources, out, pitch), shared, how, self.ahead) };
        if is_done {
            self.report.add(Path::Shuffled);
        }
        is_done
    }

    /// Computes a box into a buffer whose rows are along `axis`, forwards or `backwards`, and copies that out.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    unsafe fn along(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (axis, backwards): (usize, bool),
        spans: &[Span],
        out: *mut u8,
    ) -> Result<(), Retry> {
        let (format, room) =
            (step.node.format(), self.room(&arena, step, Source::Step(step), 0) * 2 / 3);
        if spans.iter().map(|span| span.len).product::<usize>() > room {
            return Err(Retry::InParts(room));
        }
        // A lookup's slices stay whole if they go on beyond their rows.
        let is_sliced = |row: usize| {
            matches!(step.node.kind, Kind::Take { axis: Some(taken), .. } if taken == row)
                && (row + 1..axis).any(|it| spans[it].len > 1)
        };
        let seam = row_axis(spans).filter(|&row| is_woven(step, row) || is_sliced(row));
        let mut order: AxisVec<usize> = (0..spans.len()).filter(|&it| spans[it].len > 1).collect();
        // A pool reads more than it writes, and so follows its operand.
        let pace = |it: usize| match step.node.kind {
            Kind::Pool { .. } => pitch(step.shape, it),
            _ => spans[it].to.abs(),
        };
        order.order_by(|&it| (it != axis, Some(it) == seam, pace(it)));
        let mut dims: Dims =
            order.iter().map(|&it| Dim { extent: spans[it].len, ..Dim::ONCE }).collect();
        let mut buffer = arena.buffer(
            pack(dims.iter_mut(), format, if seam.is_some() { order.len() - 1 } else { 1 }),
            format.align,
        );
        if backwards {
            buffer = buffer.wrapping_add((dims[0].extent - 1) * format.size);
            dims[0].to = -dims[0].to;
        }
        let mut packed: AxisVec<Span> = spans.iter().copied().collect();
        for (dim, &it) in dims.iter_mut().zip(&order) {
            (packed[it].to, dim.from, dim.to) = (dim.to, dim.to, spans[it].to);
        }
        // SAFETY: the buffer has room for the box, and then holds it.
        unsafe {
            self.compute_box(arena, step, &packed, Out::cached(buffer));
            self.copy(buffer, out, &dims, format);
        }
        Ok(())
    }

    /// Fills a box with a scalar.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker).
    #[inline(never)]
    unsafe fn spread(&mut self, arena: Arena<'_>, scalar: Source<'_>, spans: &[Span], out: Out) {
        let dims: Dims =
            spans.iter().rev().map(|span| Dim { extent: span.len, from: 0, to: span.to }).collect();
        // SAFETY: the caller's contract.
        unsafe { self.fill(arena, scalar, Request { start: 0, dims: &dims }, out) };
    }

    /// Adds all the slices of the operand to a box that has the whole of `axis`, unless an index is
    /// out of range.
    ///
    /// # Safety
    ///
    /// See [`worker`](super::worker). The box must have been written.
    #[inline(never)]
    unsafe fn scatter(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        (axis, adder): (usize, &dyn Adder),
        spans: &[Span],
        out: *mut u8,
    ) -> bool {
        let (&Edge { source, offset, .. }, shape, sums) =
            (&step.edges[0], step.node.operands[0].shape, spans[axis]);
        assert!(sums.len == step.shape[axis], "the added axis is never cut");
        let (mut others, whole) =
            (spans.iter().copied().collect::<AxisVec<Span>>(), &mut Dims::new());
        others[axis] = Span { start: 0, len: 1, ..sums };
        let start = flatten(shape, &others, whole);
        whole.order_by(|dim| dim.to.unsigned_abs());
        lengthen_rows(whole);
        // A slice's run goes inside the loop over the indices, unless the sums are closer along those.
        let at = usize::from(
            whole.first().is_some_and(|run| sums.len == 1 || run.to.abs() < sums.to.abs()),
        );
        whole.insert(at, Dim { extent: shape[axis], from: pitch(shape, axis), to: sums.to });
        let in_memory = self.locate(source, offset + start, &mut whole.clone()).is_ok();
        let (most, mut in_range) =
            (if in_memory { usize::MAX } else { self.room(&arena, step, source, 0) }, true);
        for_each_part(
            Request { start, dims: whole },
            (most, source.needs().grain),
            &mut |part, target| {
                let first = part.start / pitch(shape, axis) % shape[axis] as isize;
                let (out, dims) = (
                    out.wrapping_offset(target - first * sums.to),
                    &mut part.dims.iter().copied().collect::<Dims>(),
                );
                // SAFETY: a part of the operand, with the part of each sum that it goes to.
                unsafe {
                    let terms = self.read(&mut arena.lend(), source, offset + part.start, dims);
                    let slices = Span {
                        start: first as usize,
                        len: dims[at].extent,
                        step: 1,
                        to: dims[at].from,
                    };
                    for_each_step(&dims[at + 1..], |from, to| {
                        let sums = (out.wrapping_offset(to), sums.to, sums.len);
                        let run = dims[..at].first().copied().unwrap_or(Dim::ONCE);
                        in_range = in_range
                            && adder.add(
                                self.tuning.isa,
                                (terms.wrapping_offset(from), slices),
                                sums,
                                run,
                            );
                    });
                }
            },
        );
        in_range
    }
}
