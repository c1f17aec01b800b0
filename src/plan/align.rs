//! Brings a node and its inputs into one loop, in which each input has a stride for each mode.

use super::{
    build::{Aligned, Builder, Reach},
    calls::Writer,
    step::{Argument, Edge, Keep, Source, Step, Work},
};
use crate::{
    arena::{Arena, Fits, Stop},
    graph::{Kind, Mention, Node, detach, numbering, walk},
    layout::{Access, Dim, Dims, Layout, Level, Mode, Space, align, volume},
    node::request::{Request, whole_round},
};

impl<'g> Builder<'_, 'g> {
    /// Brings `own`, which is a layout of `top`, and the inputs of `top` into one loop.
    #[inline(never)]
    pub fn align(
        &mut self,
        top: &'g Node<'g>,
        reach: Reach,
        own: &Layout,
        arena: &mut Arena<'g>,
    ) -> Fits<Aligned<'g>> {
        let (usage, mut functions, mut ends) = (self.usage, 0, 0);
        let since = self.last.map_or(0, |step| step.id + 1);
        let enters = &|it: &Mention<'_, 'g>| Self::enters(usage, reach, it);
        walk(top, enters, &mut |it, entered| {
            let is_function = entered && !it.node.is_move();
            (functions, ends) =
                (functions + usize::from(is_function), ends + usize::from(!entered));
            Ok(())
        })?;
        arena.with_spare(|arena, mut spare, _| {
            let mut inputs = spare.list::<(&'g Node<'g>, Source<'g>, usize)>(ends)?;
            let mut calls = Writer::new(ends + functions, functions, &mut spare)?;
            let mut accesses = spare.rest();
            accesses.push(Access {
                layout: own.clone(),
                format: top.format(),
                space: Space::Node,
                reshaped: false,
            })?;
            walk(top, enters, &mut |it, entered| {
                let node = it.node;
                match node.kind {
                    Kind::Apply { .. } if entered => return calls.function(it, usage),
                    Kind::Scalar { .. } if it.inner => {
                        return calls.argument(Argument::Parameter(node));
                    }
                    _ if entered || matches!(node.kind, Kind::Old) => return Ok(()),
                    _ => {}
                }
                let mut access = it.own_access();
                let source = match self.built[node.id] {
                    Some(_)
                        if usage[node.id].keep == Keep::InDestination && reach != Reach::Step =>
                    {
                        (access.layout, access.reshaped) = (self.destination.clone(), false);
                        Source::Destination(node.format())
                    }
                    Some(&(step, order)) => {
                        (access.layout, access.reshaped) =
                            (numbering(node.shape, order, false), false);
                        Source::Step(step)
                    }
                    None => Source::Memory(node),
                };
                it.follow(&mut access, &mut |level| {
                    self.level((node, source), &level, since, arena)
                })?;
                let mut earlier = inputs.items().iter_mut().zip(&accesses.items()[1..]).enumerate();
                if let Some((k, (input, _))) =
                    earlier.find(|(_, (input, other))| input.0.id == node.id && **other == access)
                {
                    input.2 += 1;
                    return calls.argument(Argument::Edge(k));
                }
                calls.argument(Argument::Edge(inputs.items().len()))?;
                inputs.push((node, source, 1))?;
                accesses.push(access)
            })?;
            let (accesses, inputs) = (accesses.into_items(), inputs.into_items());
            let (first, mut result) = (accesses.as_ptr().addr(), Ok(()));
            align(accesses, &mut |access| {
                let (node, source, _) =
                    inputs[(core::ptr::from_mut(access).addr() - first) / size_of::<Access>() - 1];
                let mut fits = |level: Level| {
                    Ok::<_, Stop>(self.level((node, source), &level, since, arena).unwrap_or_else(
                        |stop| {
                            result = Err(stop);
                            0
                        },
                    ))
                };
                _ = detach(access, &[top.count()], &mut fits);
            });
            result?;
            for (input, access) in inputs.iter_mut().zip(&accesses[1..]) {
                input.1 = self.source_of(input.1, access.space);
            }
            for (k, (_, source, _)) in inputs.iter().enumerate() {
                if let Some(step) = source.step() {
                    self.keep_to_axes(step, k + 1, accesses, functions == 0);
                }
            }
            let mut edges = arena.list(inputs.len())?;
            for (&(_, source, mentions), Access { layout, .. }) in inputs.iter().zip(&accesses[1..])
            {
                let strides = arena.collect(layout.modes.iter().rev().map(|mode| mode.stride))?;
                let tensors = source
                    .step()
                    .map_or(1, |step| step.edges.iter().take(2).map(|it| it.weight).sum());
                edges.push(Edge {
                    source,
                    offset: layout.offset,
                    strides,
                    weight: (mentions * tensors).clamp(1, 2),
                })?;
            }
            let (offset, modes) =
                (accesses[0].layout.offset, arena.copy(&accesses[0].layout.modes)?);
            Ok(Aligned { offset, modes, edges: edges.into_items(), calls: calls.finish(arena)? })
        })
    }

    /// What the positions of an access count in, if it started out as one to `source`.
    fn source_of(&self, source: Source<'g>, space: Space) -> Source<'g> {
        let Space::Level(id) = space else { return source };
        let mut steps = core::iter::successors(self.last, |step| step.previous);
        Source::Step(steps.find(|step| step.id == id).expect("a level is a step"))
    }

    /// Makes a step of a layout over `node` that was set aside, and gives its number. Other mentions in the same loop, whose
    /// steps are those `since` some number, share it.
    fn level(
        &mut self,
        (node, source): (&'g Node<'g>, Source<'g>),
        level: &Level,
        since: usize,
        arena: &mut Arena<'g>,
    ) -> Fits<usize> {
        let (modes, source) =
            (level.layout.modes.iter().rev(), self.source_of(source, level.space));
        let is_same = |&&Step { node: other, shape, edges, .. }: &&Step<'_>| {
            let [own, theirs] = [source, edges[0].source].map(|it| it.step().map(|step| step.id));
            (other.id, theirs, edges[0].offset) == (node.id, own, level.layout.offset)
                && shape
                    .iter()
                    .zip(edges[0].strides)
                    .eq(modes.clone().map(|it| (&it.extent, &it.stride)))
        };
        let steps = core::iter::successors(self.last, |step| step.previous);
        if let Some(step) = steps.take_while(|step| step.id >= since).find(is_same) {
            return Ok(step.id);
        }
        if let Some(step) = source.step() {
            let dims =
                modes.clone().map(|mode| Dim { extent: mode.extent, from: mode.stride, to: 0 });
            let dims: Dims = dims.collect();
            if !(Request { start: level.layout.offset, dims: &dims }).fits(step.shape) {
                self.keep_if_dense(step, volume(&dims) as f64);
            }
        }
        let shape = arena.collect(modes.clone().map(|mode| mode.extent))?;
        let strides = arena.collect(modes.map(|mode| mode.stride))?;
        let edges =
            arena.copy(&[Edge { source, offset: level.layout.offset, strides, weight: 1 }])?;
        Ok(self.add(node, Work::Level, shape, edges, arena)?.id)
    }

    /// Splits the loop's modes where access `k` passes from one axis of `step` to the next. If its
    /// tiles would still reach the step in many small boxes, the step is worth keeping.
    fn keep_to_axes(&self, step: &Step<'_>, k: usize, accesses: &mut [Access], is_copy: bool) {
        let mut i = 0;
        while let Some(&Mode { extent, stride }) = accesses[k].layout.modes.get(i) {
            if let Some(round) = whole_round(step.shape, extent, stride)
                && !accesses[k].layout.modes.is_full()
            {
                for Access { layout, .. } in &mut *accesses {
                    layout.modes[i].extent = round;
                    layout.modes.insert(
                        i + 1,
                        Mode { extent: extent / round, stride: layout.modes[i].next_stride() },
                    );
                }
            }
            i += 1;
        }
        let Layout { offset, modes } = &accesses[k].layout;
        let dims: Dims = modes
            .iter()
            .map(|mode| Dim { extent: mode.extent, from: mode.stride, to: 0 })
            .collect();
        let request = Request { start: *offset, dims: &dims };
        // A kind with its own geometry takes one step along each axis, and a reduction ends its rows at a second. A few
        // more boxes cost a copy nothing, but a formula would stage them, where it reads what is held in place.
        let is_quick = match (step.work, step.node.kind) {
            (Work::Kind, Kind::Pieces(_)) if is_copy => request.nearly_fits(step.shape, true),
            (Work::Kind | Work::Reduce(_), _) => request.is_box(step.shape),
            _ if is_copy => request.nearly_fits(step.shape, false),
            _ => request.fits(step.shape),
        };
        if !is_quick && !matches!(dims[..], [Dim { from: 1, .. }]) {
            self.keep_if_dense(step, volume(&dims) as f64);
        }
    }
}
