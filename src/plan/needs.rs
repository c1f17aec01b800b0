//! The working memory of each step, and the direction in which it is fastest.

use super::{
    demand::coverage,
    limits::{MOVE_COST, OUTLET, SHORT_AXIS},
    step::{Edge, Needs, Pass, Step, Work},
    trace::{Regions, resolve},
    usage::routine_cost,
};
use crate::{
    arena::Arena,
    element::Format,
    graph::Kind,
    layout::{Dim, Dims},
    node::{
        parts::Grain,
        request::{axis_of, pitch},
        window::CHAIN,
    },
    simd::LINE,
    tuning::Tuning,
};

/// Room for the lists and the alignment that go with one edge, and for those of one argument.
const BOOKKEEPING: usize = 3 * LINE;
const ARGUMENT: usize = 5 * size_of::<usize>();

/// More than can be allocated, and yet safe to add to.
const ABSURD: usize = usize::MAX / 4 * 3;

/// Room for a buffer of one element, and for a list of one entry.
fn least(format: Format) -> usize {
    Arena::room(format.size, format.align) + BOOKKEEPING
}

impl Pass<'_> {
    /// The working memory that it needs at the least, beside its carries and what it holds.
    pub fn floor(&self) -> usize {
        let regions =
            2 * Regions::len(self.held) * size_of::<(usize, usize)>() + self.held.len() * LINE;
        self.source.needs().floor + regions + 3 * least(self.source.format()) + OUTLET + 2 * LINE
    }

    /// About how many bytes it reads or writes.
    #[cfg(feature = "rayon")]
    pub fn work(&self) -> usize {
        let count = crate::layout::volume(self.dims).saturating_mul(self.source.format().size);
        let held = self.held.iter().map(|step| step.needs.get().reads).max().unwrap_or(1);
        count.saturating_mul(self.source.needs().reads.max(held))
    }
}

/// Whether a run along `axis` from the middle of a step can be read from an edge in place.
fn has_rows(step: &Step<'_>, edge: &Edge<'_>, axis: Option<usize>, tuning: &Tuning) -> bool {
    let (mut start, dims) = (edge.offset, &mut Dims::new());
    for (at, (&extent, &from)) in step.shape.iter().zip(edge.strides).enumerate() {
        if Some(at) == axis {
            let run = tuning.direct_read().div_ceil(edge.source.format().size.max(1)).min(extent);
            // Seams are likeliest just before the middle, and near the end.
            start += (extent / 2).min((extent - run) / 4 * 3) as isize * from;
            dims.push(Dim { extent: run, from, to: 0 })
        } else {
            start += (extent / 2) as isize * from
        }
    }
    resolve(edge.source, start, dims).0.inline().is_none()
}

impl Step<'_> {
    /// Sets the step's needs, once its sources have theirs.
    pub fn measure(&self, tuning: &Tuning) {
        let (format, edges) = (self.node.format(), self.edges);
        let below = |part: fn(Needs) -> usize| {
            edges.iter().map(|edge| part(edge.source.needs())).max().unwrap_or(0)
        };
        let (mut floor, mut each) = (below(|it| it.floor) + 3 * least(format), below(|it| it.each));
        let term = edges.first().map_or(format, |edge| edge.source.format());
        let mut compact = edges.iter().any(|edge| edge.source.needs().grain.compact);
        let direction = if let Work::Kind = self.work {
            compact |= match self.node.kind {
                Kind::Pieces(_) | Kind::Generate { .. } => false,
                Kind::Take { axis: Some(axis), .. } => self.shape[axis] >= SHORT_AXIS,
                Kind::Pool { windows, .. } => {
                    coverage(windows.walks, windows.origin, self.node.operands[0].shape).1
                }
                _ => true,
            };
            let along = |operand: &&crate::graph::Node<'_>| {
                // A copy knows the direction of its memory, and the operand's axes are the node's.
                let (axis, _) = axis_of(operand.shape, edges[0].source.needs().grain.direction)?;
                (operand.shape.len() == self.shape.len() && !self.node.is_whole())
                    .then(|| pitch(self.shape, axis))
            };
            self.node.operands.first().and_then(along).unwrap_or(1)
        } else {
            // What is broadcast has a say only where nothing else does.
            let votes = |axis: usize| -> f64 {
                let fast = edges
                    .iter()
                    .filter(|edge| edge.strides[axis].abs() == edge.source.needs().grain.direction);
                let bytes = |edge: &Edge<'_>| {
                    let moving =
                        self.shape.iter().zip(edge.strides).filter(|(_, stride)| **stride != 0);
                    let each = (edge.weight * edge.source.format().size) as f64;
                    moving.fold(each, |bytes, (&extent, _)| bytes * extent as f64)
                };
                fast.map(bytes).sum()
            };
            let axis = (0..self.shape.len()).max_by_key(|&axis| votes(axis) as u64);
            compact |= axis.is_some_and(|axis| {
                let along = |edge: &Edge<'_>| {
                    [0, edge.source.needs().grain.direction].contains(&edge.strides[axis].abs())
                };
                !edges.iter().all(along)
            });
            if let Work::Formula(calls) = self.work {
                floor += calls.arguments.len() * ARGUMENT
                    + Arena::room(calls.buffers * calls.size, calls.align)
                    + edges.iter().map(|edge| least(edge.source.format())).sum::<usize>();
                let computed = edges.iter().filter(|edge| {
                    edge.source.step().is_some() && !has_rows(self, edge, axis, tuning)
                });
                each += computed.map(|edge| edge.source.format().size).sum::<usize>();
            }
            axis.map_or(1, |axis| pitch(self.shape, axis))
        };
        match (self.work, &self.node.kind) {
            (Work::Reduce(order), _) => {
                floor += Arena::room(order.room * term.size, term.align)
                    + order.together * order.partial_bytes()
                    + BOOKKEEPING;
                each = 0;
            }
            (Work::Kind, Kind::Pool { .. }) => floor += 2 * CHAIN * least(term),
            (Work::Kind, Kind::Overlap { .. } | Kind::Scatter { .. }) => floor += 2 * least(term),
            (Work::Kind, Kind::Routine { routine, .. }) => {
                floor =
                    floor.saturating_add(Arena::room(routine.0.scratch(tuning), LINE)).min(ABSURD)
            }
            _ => {}
        }
        let terms = match self.node.operands.first().filter(|_| !self.copies()) {
            _ if self.is_routine() => {
                let cost = routine_cost(self.node, self.shape, &[]).expect("it is one");
                (cost / MOVE_COST / self.count() as f64) as usize
            }
            Some(operand) if !matches!(self.node.kind, Kind::Take { .. }) => {
                operand.count() / self.count()
            }
            _ => 1,
        };
        let reads = below(|it| it.reads).max(1).saturating_mul(terms.max(1));
        self.needs.set(Needs { floor, each, reads, grain: Grain { direction, compact } });
    }
}
