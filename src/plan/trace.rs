//! Following a request down through the steps, without computing anything.

use super::{
    limits::VECTOR,
    step::{Edge, Pass, Place, Source, Step, Work},
};
use crate::{
    arena::{Arena, Fits},
    graph::Kind,
    layout::{AxisVec, Dim, Dims, Span},
    node::{
        request::{Cuboid, Loop, Request, enclose, flatten},
        window::{halo, landing, reaching},
    },
};

/// Follows the request at `start` for as long as strides express it: through copies, and into the
/// one piece or slice that holds it. It gives the source at which that ends, and leaves its request in `dims`.
#[inline]
pub fn resolve<'g>(
    mut source: Source<'g>,
    mut start: isize,
    dims: &mut Dims,
) -> (Source<'g>, isize) {
    let cuboid = &mut Cuboid::default();
    while let Some(step) = source.inline() {
        let passes_on = step.copies()
            || matches!(step.node.kind, Kind::Pieces(_) | Kind::Take { axis: Some(_), .. });
        if !passes_on || !cuboid.fit(step.shape, Request { start, dims }) {
            break;
        }
        let (edge, first) = match (step.work, &step.node.kind) {
            (Work::Kind, Kind::Pieces(pieces)) => match pieces.locate(step.shape, cuboid, dims) {
                Some((operand, first)) => (&step.edges[operand], first),
                None => break,
            },
            (Work::Kind, &Kind::Take { axis: Some(axis), list, .. }) => {
                let (shape, (low, high)) = (step.node.operands[0].shape, cuboid.range(axis));
                if low < high {
                    break;
                }
                cuboid.index[axis] = list.0.get(low as usize, shape[axis]);
                dims.clear();
                (&step.edges[0], cuboid.flatten(shape, dims))
            }
            _ => {
                dims.clear();
                (&step.edges[0], cuboid.through(step.edges[0].strides, dims))
            }
        };
        (source, start) = (edge.source, edge.offset + first);
    }
    (source, start)
}

/// Visits `source` with `request`, and if that returns `true`, all that it is computed from.
pub fn trace<'g>(
    source: Source<'g>,
    request: Request<'_>,
    visit: &mut dyn FnMut(Source<'g>, Request<'_>) -> bool,
) {
    if let (true, Some(step)) = (visit(source, request), source.step()) {
        step.for_each_read(request, &mut |edge, request| trace(edge.source, request, visit));
    }
}

impl<'g> Step<'g> {
    /// Visits a request on each edge that holds all that `request` needs of it. Where a dim leads to
    /// one of the operand's, its target goes with it. Other targets are 0.
    pub fn for_each_read(
        &self,
        request: Request<'_>,
        visit: &mut dyn FnMut(&Edge<'g>, Request<'_>),
    ) {
        match self.work {
            Work::Kind => self.reads_of_kind(request, visit),
            _ => self.reads_of_loop(request, visit),
        }
    }

    /// If it is an inline pad or join, narrows the steps along each dim of `request` to those that lie in the same piece
    /// as the middle one.
    pub fn narrow_to_piece(&self, request: Request<'_>, interior: &mut [(usize, usize)]) {
        let (Work::Kind, Kind::Pieces(pieces)) = (self.work, self.node.kind) else { return };
        let cuboid = &mut Cuboid::default();
        if self.place.get() != Place::Inline || !cuboid.fit(self.shape, request) {
            return;
        }
        for (&Loop { axis, step, extent, .. }, (first, end)) in cuboid.loops.iter().zip(interior) {
            let middle = cuboid.index[axis].wrapping_add_signed((extent / 2) as isize * step);
            let stretch = pieces.stretch(axis, middle);
            if step != 0 && stretch.step == 1 {
                let [below, above] =
                    [stretch.first, stretch.len - 1].map(|it| it / step.unsigned_abs());
                let (before, after) = if step > 0 { (below, above) } else { (above, below) };
                *first = (extent / 2).saturating_sub(before).max(*first);
                *end = (extent / 2 + 1).saturating_add(after).min(*end);
            }
        }
    }

    #[inline(never)]
    fn reads_of_loop(&self, request: Request<'_>, visit: &mut dyn FnMut(&Edge<'g>, Request<'_>)) {
        let (cuboid, dims) = (&mut Cuboid::default(), &mut Dims::new());
        if !cuboid.fit(self.shape, request) {
            cuboid.enclose(self.shape, request);
        }
        for edge in self.edges {
            dims.clear();
            let mut start = edge.offset + cuboid.through(edge.strides, dims);
            if let Work::Reduce(order) = self.work {
                start += order.main.start.0;
                order.reduced.iter().for_each(|&dim| _ = dims.try_push(Dim { to: 0, ..dim }));
            }
            visit(edge, Request { start, dims });
        }
    }

    #[inline(never)]
    fn reads_of_kind(&self, request: Request<'_>, visit: &mut dyn FnMut(&Edge<'g>, Request<'_>)) {
        let (spans, dims) = (&mut AxisVec::new(), &mut Dims::new());
        enclose(self.shape, request, spans);
        let mut read = |operand: usize, shape: &[usize], spans: &[Span]| {
            dims.clear();
            let (edge, start) = (&self.edges[operand], flatten(shape, spans, dims));
            visit(edge, Request { start: edge.offset + start, dims });
        };
        let Some(shape) = self.node.operands.first().map(|operand| operand.shape) else { return };
        let (boxed, whole) = (&mut AxisVec::new(), |axis: usize| Span {
            start: 0,
            len: shape[axis],
            step: 1,
            to: 0,
        });
        match self.node.kind {
            Kind::Pieces(pieces) => return pieces.enclose(self.shape, spans, &mut read),
            Kind::Take { axis: Some(axis), .. } | Kind::Scatter { axis, .. } => {
                boxed.extend(spans.iter().copied());
                boxed[axis] = whole(axis);
            }
            Kind::Take { .. } => boxed.extend(spans.iter().copied().chain([whole(spans.len())])),
            Kind::Pool { windows, .. } => _ = halo(spans, windows.walks, boxed),
            Kind::Overlap { windows, .. } if reaching(spans, windows.walks, boxed) => {}
            Kind::Embed(how) if landing(spans, &how.remap(), boxed).is_some() => {}
            _ => return,
        }
        read(0, shape, boxed);
    }
}

/// For each step that a pass holds, the box of it that one block needs.
pub struct Regions<'r> {
    /// For each step, whether it is needed, and then the first index and the end on each axis.
    bounds: &'r mut [(usize, usize)],
}

impl<'r> Regions<'r> {
    pub fn new(pass: &Pass<'_>, arena: &mut Arena<'r>) -> Fits<Self> {
        Ok(Self { bounds: arena.collect((0..Self::len(pass.held)).map(|_| (0, 0)))? })
    }

    pub fn len(held: &[&Step<'_>]) -> usize {
        held.iter().map(|step| 1 + step.shape.len()).sum()
    }

    /// The first index and the end on each axis of a held step, unless none of it is needed.
    #[inline]
    pub fn of(&self, step: &Step<'_>) -> Option<&[(usize, usize)]> {
        let Place::Held { bounds, .. } = step.place.get() else { return None };
        (self.bounds[bounds].1 > 0).then(|| &self.bounds[bounds + 1..][..step.shape.len()])
    }

    pub fn volume(&self, step: &Step<'_>) -> usize {
        self.of(step).map_or(0, |bounds| bounds.iter().map(|(first, end)| end - first).product())
    }

    /// Adds to `dims` the request for a step's region, packed in row-major order, and gives its start.
    pub fn request(&self, step: &Step<'_>, dims: &mut Dims) -> Option<isize> {
        let (mut start, mut pitch, mut to) = (0, 1, step.node.format().size);
        for (&(first, end), &extent) in self.of(step)?.iter().zip(step.shape).rev() {
            if end - first > 1 {
                dims.push(Dim { extent: end - first, from: pitch as isize, to: to as isize });
            }
            (start, pitch, to) =
                (start + first * pitch, pitch * extent, to.saturating_mul(end - first));
        }
        Some(start as isize)
    }

    /// Finds the regions for a block of `pass`, and visits what it reads of memory.
    pub fn infer<'g>(
        &mut self,
        pass: &Pass<'g>,
        block: Request<'_>,
        reads: &mut dyn FnMut(Source<'g>, Request<'_>),
    ) {
        self.bounds.fill((0, 0));
        trace(pass.source, block, &mut |source, request| self.note(source, request, reads));
        let dims = &mut Dims::new();
        for step in pass.held {
            dims.clear();
            let Some(start) = self.request(step, dims) else { continue };
            step.for_each_read(Request { start, dims }, &mut |edge, request| {
                trace(edge.source, request, &mut |source, request| {
                    self.note(source, request, reads)
                });
            });
        }
    }

    /// Says whether the request is computed inline.
    fn note<'g>(
        &mut self,
        source: Source<'g>,
        request: Request<'_>,
        reads: &mut dyn FnMut(Source<'g>, Request<'_>),
    ) -> bool {
        match source.step().map(|step| (step, step.place.get())) {
            Some((_, Place::Inline)) => return true,
            Some((step, Place::Held { bounds, .. })) => {
                let (spans, fresh) =
                    (&mut AxisVec::new(), core::mem::replace(&mut self.bounds[bounds].1, 1) == 0);
                enclose(step.shape, request, spans);
                if !step.fallible {
                    widen(step, request, spans);
                }
                for (bound, span) in self.bounds[bounds + 1..].iter_mut().zip(&*spans) {
                    let (first, end) = (span.start, span.start + (span.len - 1) * span.step + 1);
                    *bound =
                        if fresh { (first, end) } else { (bound.0.min(first), bound.1.max(end)) };
                }
            }
            _ => reads(source, request),
        }
        false
    }
}

/// Makes the rows whole in the box that a `request` needs of a held step, if they nearly are, since they then join into
/// long ones. A fold fills its vectors only with those, if they are short.
fn widen(step: &Step<'_>, request: Request<'_>, spans: &mut [Span]) {
    let folds = step.node.kind.folds();
    for (k, (row, &len)) in spans.iter_mut().zip(step.shape).rev().enumerate() {
        let is_near = if folds { len < 2 * row.len.min(VECTOR) } else { row.len >= len - len / 8 };
        // The rows of a reshape go along several axes.
        if !is_near || (k > 0 && row.len < len && (folds || request.fits(step.shape))) {
            return;
        }
        *row = Span { start: 0, len, step: 1, ..*row };
    }
}
