//! Turns nodes into steps. Axis moves become the strides of edges, and the functions of a formula
//! become calls of loops.

use core::cell::Cell;

use super::{
    limits::{LEAST_SHARE, SHORT_AXIS},
    step::{Calls, Edge, Keep, Needs, Pass, Place, Source, Step, Work},
    usage::Usage,
};
use crate::{
    arena::{Arena, Fits},
    graph::{Kind, Mention, Node, numbering, walk, with_inputs},
    layout::{AxisVec, Dim, Layout, Mode, OrderBy, Space},
    node::{
        order::{Order, axes_in_order},
        request::{axis_of, nests, pitch},
    },
    simd::LANE,
};

/// How far a loop goes down from its node.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Not at all: it reads the node's step.
    Step,
    /// Through axis moves.
    Moves,
    /// Through the node itself, whatever is to be kept of it, and then through axis moves.
    Node,
    /// The same, and through all of the node's formula and those that are joined to it.
    Formula,
}

/// A loop with its inputs.
pub struct Aligned<'g> {
    /// The loop's own layout.
    pub offset: isize,
    pub modes: &'g [Mode],
    pub edges: &'g [Edge<'g>],
    pub calls: Option<&'g Calls<'g>>,
}

pub struct Builder<'b, 'g> {
    pub usage: &'b [Usage],
    /// For each node, its step, and the order of its axes there unless that is row-major.
    pub built: &'b mut [Option<&'g (&'g Step<'g>, &'g [usize])>],
    pub last: Option<&'g Step<'g>>,
    pub destination: &'b Layout,
}

impl<'g> Builder<'_, 'g> {
    /// The pass that writes `root` to the destination.
    pub fn last_pass(&mut self, root: &'g Node<'g>, arena: &mut Arena<'g>) -> Fits<Pass<'g>> {
        self.below(root, Reach::Moves, arena)?;
        self.pass(root, Reach::Moves, arena)
    }

    /// A pass whose source has the row-major positions of `root`, to take parts from.
    pub fn open_pass(&mut self, root: &'g Node<'g>, arena: &mut Arena<'g>) -> Fits<Pass<'g>> {
        self.below(root, Reach::Moves, arena)?;
        let Edge { source, offset: start, .. } = self.numbered(root, self.destination, arena)?;
        let dims = arena.copy(&[Dim { extent: root.count(), from: 1, to: 1 }])?;
        Ok(Pass { source, start, dims, first: 0, writes: None, held: &[], block: &[] })
    }

    /// The pass that leaves a step's elements in the destination.
    pub fn earlier_pass(&mut self, step: &'g Step<'g>, arena: &mut Arena<'g>) -> Fits<Pass<'g>> {
        // A copy reads its source directly, and so can be swept. But no step can be added now.
        if step.copies() {
            let (last, own) = (self.last, self.built[step.node.id].take());
            let pass = self.pass(step.node, Reach::Node, arena)?;
            let added = core::mem::replace(&mut self.last, last);
            self.built[step.node.id] = own;
            if added.map(|it| it.id) == last.map(|it| it.id) {
                return Ok(Pass { writes: Some(step), ..pass });
            }
        }
        Ok(Pass { writes: Some(step), ..self.pass(step.node, Reach::Step, arena)? })
    }

    fn pass(&mut self, node: &'g Node<'g>, reach: Reach, arena: &mut Arena<'g>) -> Fits<Pass<'g>> {
        let Aligned { offset: first, modes, edges, .. } =
            self.align(node, reach, self.destination, arena)?;
        let Edge { source, offset: start, strides, .. } = edges[0];
        let dim = |(mode, &from): (&Mode, _)| Dim { extent: mode.extent, from, to: mode.stride };
        let dims = arena.collect(modes.iter().zip(strides.iter().rev()).map(dim))?;
        Ok(Pass { source, start, dims, first, writes: None, held: &[], block: &[] })
    }

    pub fn enters(usage: &[Usage], reach: Reach, it: &Mention<'_, '_>) -> bool {
        let node = it.node;
        match (reach, it.consumer) {
            (Reach::Step, _) => false,
            (Reach::Node | Reach::Formula, None) => !node.is_leaf(),
            _ if usage[node.id].keep != Keep::No => false,
            _ => {
                node.is_move()
                    || (reach == Reach::Formula
                        && ((it.inner && !node.operands.is_empty()) || usage[node.id].joined))
            }
        }
    }

    fn reach(node: &Node<'_>) -> Reach {
        if let Kind::Apply { .. } = node.kind { Reach::Formula } else { Reach::Node }
    }

    /// Builds the steps that a loop over `node` reads. All the recursion is here, where frames are small.
    fn below(&mut self, node: &'g Node<'g>, reach: Reach, arena: &mut Arena<'g>) -> Fits<()> {
        let usage = self.usage;
        walk(node, &|it| Self::enters(usage, reach, it), &mut |it, entered| {
            let node = it.node;
            let is_read =
                node.is_leaf() && usage[node.id].keep == Keep::No || matches!(node.kind, Kind::Old);
            let is_own = it.consumer.is_none() && reach != Reach::Moves;
            if entered || is_read || is_own || self.built[node.id].is_some() {
                return Ok(());
            }
            match node.kind {
                Kind::Reduce { .. } if self.is_free_formula(node.operands[0]) => {
                    self.below(node.operands[0], Self::reach(node.operands[0]), arena)?
                }
                _ if Self::is_loop(node) => self.below(node, Self::reach(node), arena)?,
                _ => node.operands.iter().try_for_each(|it| self.below(it, Reach::Moves, arena))?,
            }
            let built = self.step(node, arena)?;
            self.built[node.id] = Some(arena.put(built)?);
            Ok(())
        })
    }

    fn is_loop(node: &Node<'_>) -> bool {
        node.is_leaf() || node.is_move() || matches!(node.kind, Kind::Apply { .. })
    }

    /// Whether `node` is a formula that its consumer may number as it likes.
    fn is_free_formula(&self, node: &Node<'_>) -> bool {
        matches!(node.kind, Kind::Apply { .. }) && self.usage[node.id].keep == Keep::No
    }

    #[inline(never)]
    fn step(
        &mut self,
        node: &'g Node<'g>,
        arena: &mut Arena<'g>,
    ) -> Fits<(&'g Step<'g>, &'g [usize])> {
        let Usage { keep, demand, in_bulk, .. } = self.usage[node.id];
        let (mut layout, mut order) = (Layout::default(), &[][..]);
        let step = if Self::is_loop(node) {
            // What reductions read is kept in their order, and only the last reader transposes.
            let is_for_sums = demand.reduced && !demand.listed && !(node.is_leaf() && in_bulk);
            if matches!(keep, Keep::Worth | Keep::Once) && is_for_sums {
                order = with_inputs(node, arena, |accesses, arena| {
                    arena.copy(&axes_in_order(accesses, node.shape))
                })?;
            }
            // The bounds of what is held follow the node's own axes.
            layout = numbering(node.shape, order, keep != Keep::No);
            let step = self.looped(node, Self::reach(node), &layout, arena)?;
            match keep == Keep::Worth && in_bulk && demand.windowed && !demand.listed {
                true => self.unsplit(step, order, arena)?,
                false => step,
            }
        } else if let Kind::Reduce { .. } = node.kind {
            self.reduction(node, arena)?
        } else {
            let mut edges = arena.list(node.operands.len())?;
            for &operand in node.operands {
                layout.set_row_major(operand.shape);
                edges.push(self.numbered(operand, &layout, arena)?)?;
            }
            // Following a list down costs more for each element than computing a few does, or copying a lane.
            if let (Kind::Take { axis: None, .. }, Some(step)) =
                (node.kind, edges.items().first().and_then(|edge| edge.source.step()))
                && (step.bytes() / LANE <= node.count() || !step.copies())
            {
                self.keep_if_dense(step, demand.distinct);
            }
            self.add(node, Work::Kind, node.shape, edges.into_items(), arena)?
        };
        step.keep.set(keep);
        Ok((step, order))
    }

    /// `step`, or if that has split its node's axes, a copy that has them whole and in this `order`. Windows go across
    /// the splits.
    fn unsplit(
        &mut self,
        step: &'g Step<'g>,
        order: &[usize],
        arena: &mut Arena<'g>,
    ) -> Fits<&'g Step<'g>> {
        let all = step.node.shape;
        let extents = (0..all.len()).map(|k| all[order.get(k).copied().unwrap_or(k)]);
        let shape = arena.collect(extents.filter(|&extent| extent > 1))?;
        if let Some(level) = step.reshapes().filter(|it| matches!(it.work, Work::Level)) {
            // It has no other reader.
            level.keep.set(Keep::No);
        }
        if shape == step.shape {
            return Ok(step);
        }
        let strides = arena.collect((0..shape.len()).map(|axis| pitch(shape, axis)))?;
        let edge = Edge { source: Source::Step(step), offset: 0, strides, weight: 1 };
        self.add(step.node, Work::Copy, shape, arena.copy(&[edge])?, arena)
    }

    pub fn add(
        &mut self,
        node: &'g Node<'g>,
        work: Work<'g>,
        shape: &'g [usize],
        edges: &'g [Edge<'g>],
        arena: &mut Arena<'g>,
    ) -> Fits<&'g Step<'g>> {
        let (usage, previous) = (&self.usage[node.id], self.last);
        let (keep, place, needs) =
            (Cell::new(Keep::No), Cell::new(Place::Inline), Cell::new(Needs::NONE));
        let (id, each) = (previous.map_or(0, |step| step.id + 1), usage.each());
        let fallible = usage.fallible;
        let step = arena.put(Step {
            id,
            node,
            work,
            shape,
            edges,
            keep,
            place,
            needs,
            each,
            fallible,
            previous,
        })?;
        Ok(*self.last.insert(step))
    }

    /// The step of a formula or a copy, which gives its node those `positions`.
    fn looped(
        &mut self,
        node: &'g Node<'g>,
        reach: Reach,
        positions: &Layout,
        arena: &mut Arena<'g>,
    ) -> Fits<&'g Step<'g>> {
        let aligned = self.align(node, reach, positions, arena)?;
        self.add_loop(node, aligned, arena)
    }

    fn add_loop(
        &mut self,
        node: &'g Node<'g>,
        aligned: Aligned<'g>,
        arena: &mut Arena<'g>,
    ) -> Fits<&'g Step<'g>> {
        let Aligned { modes, edges, calls, .. } = aligned;
        let work = calls.map_or(Work::Copy, Work::Formula);
        let shape = arena.collect(modes.iter().rev().map(|mode| mode.extent))?;
        self.add(node, work, shape, edges, arena)
    }

    /// An edge without strides, on which `node` has those `positions`.
    fn numbered(
        &mut self,
        node: &'g Node<'g>,
        positions: &Layout,
        arena: &mut Arena<'g>,
    ) -> Fits<Edge<'g>> {
        let aligned = self.align(node, Reach::Moves, positions, arena)?;
        let mut edge = Edge { strides: &[], ..aligned.edges[0] };
        if aligned.modes.iter().map(|mode| &mode.stride).ne(aligned.edges[0].strides.iter().rev()) {
            let copy = self.add_loop(node, aligned, arena)?;
            edge = Edge { source: Source::Step(copy), offset: 0, ..edge };
        }
        let Some(step) = edge.source.step() else { return Ok(edge) };
        let is_row_major = positions.modes.is_sorted_by_key(|mode| mode.stride);
        let mut sorted = positions.clone();
        sorted.modes.iter_mut().for_each(|mode| mode.stride = mode.stride.abs());
        sorted.modes.order_by(|mode| mode.stride);
        let extents: AxisVec<usize> = sorted.modes.iter().rev().map(|mode| mode.extent).collect();
        // Where memory is contiguous across the middle of an axis, no box of the node follows that.
        let is_hidden = |axis: usize| {
            step.edges.iter().any(|edge| edge.strides.get(axis).is_some_and(|it| it.abs() == 1))
                && axis_of(node.shape, pitch(step.shape, axis))
                    .is_none_or(|(_, by)| by > SHORT_AXIS as isize)
        };
        // A lookup reads a copy in place only if that has the node's axes.
        let is_split = step.copies() && step.shape.len() > node.shape.len();
        // Where its axes end within the node's, a box of the node is many small ones of it.
        let is_awkward = !nests(&extents, step.shape)
            || (is_split && self.usage[node.id].demand.listed)
            || (is_row_major && (0..step.shape.len()).any(is_hidden));
        if is_awkward
            && sorted.dense_prefix().1 == node.count()
            && (is_row_major || !step.expands())
        {
            self.keep_if_dense(step, self.usage[node.id].demand.distinct);
        }
        Ok(edge)
    }

    fn reduction(&mut self, node: &'g Node<'g>, arena: &mut Arena<'g>) -> Fits<&'g Step<'g>> {
        let (Kind::Reduce { axes, fold, .. }, &[operand]) = (node.kind, node.operands) else {
            unreachable!()
        };
        let (Usage { keep, in_bulk, .. }, mut direct) = (self.usage[operand.id], false);
        let order = with_inputs(operand, arena, |accesses, arena| {
            direct = matches!(operand.kind, Kind::Memory { .. })
                && accesses[1].space == Space::Memory
                && (keep == Keep::No || in_bulk);
            Order::new(accesses, (operand.shape, axes), (fold.0.needs(), direct), arena)
        })?;
        let (first, modes) = order.numbering;
        let numbering = &Layout { offset: first, modes: modes.iter().copied().collect() };
        let whole = |source| Edge { source, offset: 0, strides: &[], weight: 1 };
        let edge = if direct {
            whole(Source::Memory(operand))
        } else if self.is_free_formula(operand) {
            whole(Source::Step(self.looped(operand, Self::reach(operand), numbering, arena)?))
        } else {
            self.numbered(operand, numbering, arena)?
        };
        // A generator takes one step along each axis, so a panel across those of a reshape is many boxes of it.
        let is_split = |step: &Step<'_>| {
            (step.edges.is_empty() && step.shape.len() < modes.len())
                && !matches!(order.reduced, [] | [Dim { from: 1, .. }])
        };
        let is_slow = |step: &&Step<'_>| (order.starved && !step.expands()) || is_split(step);
        if let Some(step) = edge.source.step().filter(is_slow) {
            self.keep_if_dense(step, self.usage[operand.id].demand.distinct);
        }
        let strides = arena.collect(order.kept.iter().rev().map(|mode| mode.stride))?;
        let shape = arena.collect(order.kept.iter().rev().map(|mode| mode.extent))?;
        let edges = arena.copy(&[Edge { offset: edge.offset + first, strides, ..edge }])?;
        self.add(node, Work::Reduce(arena.put(order)?), shape, edges, arena)
    }

    /// Makes `step` worth keeping, if that is allowed and so many `reads` are a fair share of it.
    pub fn keep_if_dense(&self, step: &Step<'_>, reads: f64) {
        if !matches!(step.work, Work::Formula(Calls { updates: true, .. }))
            && self.usage[step.node.id].may_keep()
            && reads >= LEAST_SHARE * step.count() as f64
        {
            step.keep.set(step.keep.get().max(Keep::Worth));
        }
    }
}
