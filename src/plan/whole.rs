//! A whole plan.

use super::{
    build::Builder,
    contiguity::is_turned,
    directions::separate,
    limits::CACHED_TILES,
    place::Placer,
    step::{Keep, Pass, Step},
    usage::{Usage, analyse},
};
use crate::{
    arena::{Arena, Fits, STACK, Stop},
    element::is_built_in,
    graph::{Graph, Kind, Node},
    layout::{Layout, volume},
    node::request::{Cuboid, pitch},
    simd::LINE,
    tuning::Tuning,
};

/// What the caller allows.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The destination is new memory, which is dropped on an error. The heap may then be used too.
    pub fresh: bool,
    /// The last pass is asked for boxes of the caller's choice, within the caller's memory. So it
    /// holds nothing, and nothing is stored that need not be.
    pub cut: bool,
    /// At most. Only a `Sync` body with `Send` elements may have more than one.
    pub threads: usize,
    /// The bytes that can be had beside the arena, without the heap.
    pub reserve: usize,
}

impl Terms {
    /// One thread writes memory that exists.
    pub const PLAIN: Self = Self { fresh: false, cut: false, threads: 1, reserve: 0 };
}

pub struct Plan<'g> {
    /// The last writes the result.
    pub passes: &'g [Pass<'g>],
    pub steps: &'g [&'g Step<'g>],
    /// The bytes of all that is stored, and of each thread's working memory.
    pub store: usize,
    pub scratch: usize,
    /// Whether those two are beside the arena, or fit in what is left of it.
    pub stores_beside: bool,
    pub spills: bool,
    /// What is beside it comes from the heap, and not from the reserve.
    pub allocates: bool,
}

impl<'g> Plan<'g> {
    /// Plans the assignment of `root`, which is not empty, to a `destination`.
    pub fn new(
        graph: &mut Graph<'g>,
        root: &'g Node<'g>,
        destination: &Layout,
        terms: Terms,
        tuning: &Tuning,
    ) -> Fits<Self> {
        let (nodes, arena) = (graph.nodes(), graph.arena());
        let nodes = arena.collect(nodes)?;
        nodes.reverse();

        // Which values are worth keeping, and whether the heap may be used for that.
        let usage = arena.collect(nodes.iter().map(|_| Usage::default()))?;
        let cached = if terms.fresh { tuning.prefetch_from } else { 0 };
        let allocates = analyse(nodes, root, cached, usage) || terms.fresh || arena.is_on_heap();
        let updates = root.operands.first().is_some_and(|operand| operand.kind == Kind::Old);
        if root.bytes() >= tuning.tile_bytes && !terms.cut {
            // The destination may hold a value on the way only if nothing can fail afterwards.
            let is_free = !updates && !usage[root.id].fallible;
            separate(root, destination, (is_free, allocates), tuning, usage)?;
        }

        // A step for each loop, with the axis moves in its edges.
        let built = arena.collect(nodes.iter().map(|_| None))?;
        let mut builder = Builder { usage, built, last: None, destination };
        let last = if terms.cut {
            builder.open_pass(root, arena)
        } else {
            builder.last_pass(root, arena)
        }?;
        let steps = arena.collect(core::iter::successors(builder.last, |step| step.previous))?;
        steps.reverse();
        if let Some(step) = last.source.step().filter(|step| is_all_of(&last, step) && !terms.cut) {
            // It can be computed in the destination, unless that would leave something there on an error.
            let certain = || {
                matches!(step.node.kind, Kind::Scatter { checked: true, .. })
                    && !usage[step.node.operands[0].id].fallible
            };
            if step.is_routine() || (step.keep.get() == Keep::Whole && (terms.fresh || certain())) {
                step.keep.set(Keep::No);
            }
        }

        // Where each step is computed, in which passes, and in what blocks.
        let is_lone = steps.len() <= 1 && steps.iter().all(|it| it.keep.get() == Keep::No);
        let touches = usage.iter().map(|it| it.touches).max().unwrap_or(0);
        let is_large = !is_lone && touches >= tuning.tile_bytes;
        let is_lent = is_large && !allocates && tuning.reserves && terms.threads == 1;
        let lent = if is_lent { terms.reserve } else { 0 };
        let (shelf, on_stack) = (lent / 8 * 3, tuning.tile_bytes.min(arena.left() / 3));
        let reserve = lent - shelf;
        let (budget, room) = match (terms.cut, allocates) {
            (true, _) => (0, 0),
            (_, true) => (usize::MAX, tuning.block_bytes),
            (_, false) => (
                on_stack.max(shelf.min(CACHED_TILES * tuning.tile_bytes).saturating_sub(LINE)),
                tuning.block_bytes.min(arena.left().max(reserve) / 2),
            ),
        };
        let mut placer = Placer {
            builder: &mut builder,
            steps,
            tuning,
            budget,
            room,
            holds: 0,
            threads: terms.threads,
        };
        let (passes, store) = placer.passes(last, arena)?;

        // The working memory that all this needs.
        steps.iter().for_each(|step| step.measure(tuning));
        let mut floor = 0;
        for pass in passes {
            pass.source.step().inspect(|step| step.measure(tuning));
            floor = floor.max(pass.floor());
        }
        let least =
            floor.saturating_add(placer.holds + tuning.tile_bytes / if allocates { 2 } else { 8 });
        let stores_beside = allocates || (store > on_stack && Arena::room(store, LINE) <= shelf);
        let left =
            arena.left().saturating_sub(if stores_beside { 0 } else { Arena::room(store, 1) });
        // Steps that run within one another share it, and large work is worth more than the stack has.
        let is_roomy = touches >= tuning.block_bytes && steps.iter().any(|it| it.nests());
        let most = if allocates { usize::MAX } else { reserve };
        let spills = least <= most
            && (is_roomy || least.saturating_add(placer.holds.min(tuning.tile_bytes)) > left);
        if least > left && !spills {
            return Err(Stop::Full);
        }
        // A block that straddles a seam of what it holds needs more than those that were sampled.
        let straddling = placer.holds.saturating_mul(4).min(tuning.block_bytes);
        let more = straddling + if is_roomy { tuning.block_bytes / 2 } else { 0 } + STACK[1];
        let scratch = if spills { least.saturating_add(more).min(most) } else { left };
        Ok(Self { passes, steps, store, scratch, stores_beside, spills, allocates })
    }

    /// Whether it needs the reserve.
    pub fn borrows(&self) -> bool {
        (self.stores_beside || self.spills) && !self.allocates
    }

    /// Whether threads may share what is stored. Of a user's element type, that is not known.
    #[cfg_attr(not(any(feature = "rayon", feature = "mmap")), allow(dead_code))]
    pub fn is_shareable(&self) -> bool {
        self.passes
            .iter()
            .filter_map(|pass| pass.writes)
            .all(|step| is_built_in((step.node.element.id)()))
    }
}

/// Whether `pass` asks for each element of `step` once, with a dim for each axis. A scatter, or a routine that goes down
/// the columns of its operand, must also be written along its rows, or across very short ones.
fn is_all_of(pass: &Pass<'_>, step: &Step<'_>) -> bool {
    let cuboid = &mut Cuboid::default();
    let is_last = |axis: usize| axis + 1 >= step.shape.len() || !is_turned(pitch(step.shape, axis));
    let needs_rows = !step.is_routine()
        || matches!(step.node.kind, Kind::Routine { follows: [[.., Some(_)]], .. });
    volume(pass.dims) == step.count()
        && cuboid.fit(step.shape, pass.request())
        && cuboid.loops.first().is_none_or(|row| !needs_rows || is_last(row.axis))
        && cuboid.loops.iter().all(|each| each.step == 1 && each.extent == step.shape[each.axis])
        && (0..step.shape.len())
            .all(|axis| cuboid.loops.iter().filter(|each| each.axis == axis).count() < 2)
}
