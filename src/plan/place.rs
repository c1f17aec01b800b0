//! Decides where each step is computed: inline, once for each block, or once in all.

use arrayvec::ArrayVec;

use super::{
    block::Search,
    build::Builder,
    limits::{CACHED_TILES, HELD, LEAST_SHARE, ROUTINE_BLOCKS},
    step::{Edge, Keep, Pass, Place, Source, Step, Work},
    trace::Regions,
    usage::Usage,
};
use crate::{
    arena::{Arena, Fits},
    layout::Dim,
    node::request::pitch,
    simd::LINE,
    tuning::Tuning,
};

/// A step that is to be held, in a pass that has no block yet.
const UNDECIDED: Place = Place::Held { slot: usize::MAX, bounds: 0 };

/// The passes that read a step. A pass has the number of the step that it writes.
#[derive(Clone, Copy)]
struct Readers {
    earliest: usize,
    latest: usize,
    /// How many requests it gets for one of its pass's.
    requests: usize,
}

impl Readers {
    const NONE: Self = Self { earliest: usize::MAX, latest: 0, requests: 0 };
    const LAST: usize = usize::MAX;

    fn pass(number: usize) -> Self {
        Self { earliest: number, latest: number, requests: 1 }
    }

    fn add(&mut self, other: Self) {
        (self.earliest, self.latest) =
            (self.earliest.min(other.earliest), self.latest.max(other.latest));
        self.requests = self.requests.saturating_add(other.requests);
    }
}

pub struct Placer<'p, 'b, 'g> {
    pub builder: &'p mut Builder<'b, 'g>,
    pub steps: &'g [&'g Step<'g>],
    pub tuning: &'p Tuning,
    /// The bytes that may still be stored: any number, if the heap may be used.
    pub budget: usize,
    /// The most bytes that a block may hold, and the most that one does.
    pub room: usize,
    pub holds: usize,
    pub threads: usize,
}

impl<'g> Placer<'_, '_, 'g> {
    fn may_store(&self, step: &Step<'_>) -> bool {
        let Usage { demand, in_bulk, .. } = self.builder.usage[step.node.id];
        let all = step.node.count() as f64;
        step.keep.get() >= Keep::Once
            || (step.bytes() <= self.budget
                && (step.copies()
                    || in_bulk
                    || demand.reads >= all
                    || demand.distinct >= LEAST_SHARE * all))
    }

    /// For a step that is not to be held.
    fn store_if_allowed(&mut self, step: &Step<'_>) {
        let stores = self.may_store(step);
        if stores && self.budget < usize::MAX {
            self.budget =
                self.budget.saturating_sub(Arena::room(step.bytes(), step.node.format().align));
        }
        step.place.set(if stores { Place::Stored(0) } else { Place::Inline });
    }

    /// Finds each step's readers, and settles the steps that need no block to be settled.
    fn survey(&mut self, last: &Pass<'g>, readers: &mut [Readers]) {
        readers.fill(Readers::NONE);
        if let Some(step) = last.source.step() {
            readers[step.id] = Readers::pass(Readers::LAST);
        }
        for step in self.steps.iter().rev() {
            let (own, usage) = (readers[step.id], &self.builder.usage[step.node.id]);
            if step.place.get() == UNDECIDED {
                // Holding a small value gains only if others read what it is made from, and that is beyond the cache.
                let near = CACHED_TILES * self.tuning.tile_bytes;
                let is_cached =
                    !usage.shares || usage.touches <= near.max(self.tuning.prefetch_from);
                // But of one that is sliced, a block has only what is read.
                let read =
                    if step.is_routine() { usage.demand.reads } else { usage.demand.distinct };
                let is_sliced = !usage.demand.scattered && 2.0 * read <= step.node.count() as f64;
                let cached = step.bytes() <= near && is_cached && !is_sliced;
                // Blocks of its reader would have an awkward shape in it.
                let is_reshaped = match step.work {
                    Work::Reduce(_) => usage.demand.scattered && !usage.shares,
                    _ => usage.keep == Keep::No && !step.copies(),
                };
                let shared = step.keep.get() == Keep::Worth
                    && usage.keep == Keep::Worth
                    && !(usage.demand.repeated || usage.demand.scattered || usage.in_bulk);
                if shared && own.requests == 1 && !step.copies() {
                    // Its mentions have become one edge.
                    step.place.set(Place::Inline);
                } else if own.earliest != own.latest
                    || step.each
                    || ((cached || is_reshaped) && self.may_store(step))
                {
                    self.store_if_allowed(step);
                }
            }
            let passed = match step.place.get() {
                Place::Inline => own,
                Place::Held { .. } => Readers { requests: 1, ..own },
                Place::Stored(_) => Readers::pass(step.id),
                // These run after all that is stored.
                Place::Destination => Readers::pass(self.steps.len() + step.id),
            };
            // No block knows what a routine will ask for, so nothing beneath it is held.
            let passed = if step.is_routine() {
                Readers { earliest: 0, requests: 2, ..passed }
            } else if matches!(step.work, Work::Reduce(order) if order.needs.centred) {
                Readers { requests: 2, ..passed }
            } else {
                passed
            };
            step.edges
                .iter()
                .filter_map(|edge| edge.source.step())
                .for_each(|it| readers[it.id].add(passed));
        }
    }

    /// Chooses what `pass` holds, and its block.
    fn hold(
        &mut self,
        pass: &mut Pass<'g>,
        (number, last): (usize, &Pass<'g>),
        readers: &mut [Readers],
        arena: &mut Arena<'g>,
    ) -> Fits<()> {
        while self.steps.iter().any(|step| step.place.get() == UNDECIDED) {
            self.survey(last, readers);
            let mut held = ArrayVec::<_, HELD>::new();
            let mut own =
                self.steps.iter().rev().filter(|step| {
                    step.place.get() == UNDECIDED && readers[step.id].latest == number
                });
            held.extend(own.by_ref().take(HELD).copied());
            let whole =
                pass.source.inline().is_some_and(|step| step.node.is_whole() && !step.copies());
            let mut refused = own.next().copied().or(held.first().copied().filter(|_| whole));
            if held.is_empty() {
                break;
            }
            let mut block = [1; crate::layout::MAX_RANK];
            let block = &mut block[..pass.dims.len()];
            if refused.is_none() {
                for (slot, step) in held.iter().enumerate() {
                    step.place.set(Place::Held { slot, bounds: Regions::len(&held[..slot]) });
                }
                let (pass, usage) = (&Pass { held: &held, ..*pass }, self.builder.usage);
                let (scale, most) = match held.iter().any(|step| step.is_routine()) {
                    true => {
                        (ROUTINE_BLOCKS, crate::layout::volume(pass.dims).div_ceil(self.threads))
                    }
                    false => (1, usize::MAX),
                };
                let [room, cache] =
                    [self.room, self.tuning.block_bytes].map(|it| it.saturating_mul(scale));
                let search =
                    Search { pass, usage, room, cache, cached: self.tuning.prefetch_from, most };
                match search.choose(block, &|step| self.may_store(step), arena.lend())? {
                    Ok(bytes) => self.holds = self.holds.max(bytes),
                    Err(step) => refused = Some(self.steps[step.id]),
                }
            }
            let Some(refused) = refused else {
                (pass.held, pass.block) = (arena.copy(&held)?, arena.copy(block)?);
                break;
            };
            held.iter().for_each(|step| step.place.set(UNDECIDED));
            self.store_if_allowed(refused);
        }
        Ok(())
    }

    /// Places every step. It gives the passes in their order, and the bytes of all that is stored.
    pub fn passes(
        &mut self,
        last: Pass<'g>,
        arena: &mut Arena<'g>,
    ) -> Fits<(&'g [Pass<'g>], usize)> {
        for step in self.steps {
            step.place.set(match step.keep.get() {
                Keep::No | Keep::Apart => Place::Inline,
                Keep::Worth | Keep::Once => UNDECIDED,
                Keep::InDestination => Place::Destination,
                Keep::Whole => Place::Stored(0),
            });
        }
        let kept = self.steps.iter().filter(|step| step.keep.get() != Keep::No).count();
        if kept == 0 {
            return Ok((arena.copy(&[last])?, 0));
        }
        let (mut passes, readers) =
            (arena.list(kept + 1)?, arena.collect(self.steps.iter().map(|_| Readers::NONE))?);
        let mut pass = last;
        self.hold(&mut pass, (Readers::LAST, &last), readers, arena)?;
        passes.push(pass)?;
        for in_destination in [true, false] {
            for &step in self.steps.iter().rev() {
                let (mut pass, number) = match (step.place.get(), in_destination) {
                    (Place::Destination, true) => {
                        (self.builder.earlier_pass(step, arena)?, self.steps.len() + step.id)
                    }
                    (Place::Stored(_), false) => (stored_pass(step, arena)?, step.id),
                    _ => continue,
                };
                if pass.source.step().is_some_and(|source| source.id == step.id) {
                    // To its own pass, the step is one that is computed on request.
                    pass.source = Source::Step(
                        arena.put(Step { place: Place::Inline.into(), ..step.clone() })?,
                    );
                }
                self.hold(&mut pass, (number, &last), readers, arena)?;
                passes.push(pass)?;
            }
        }
        let passes = passes.into_items();
        passes.reverse();
        self.survey(&last, readers);
        Ok((passes, self.lay_out(readers)))
    }

    /// Gives each stored step its offset, which is that of an earlier one if that is no longer read.
    fn lay_out(&self, readers: &[Readers]) -> usize {
        // The offset and the size of recent buffers, and the last pass that reads each.
        let (mut buffers, mut end) = (ArrayVec::<(usize, usize, usize), 32>::new(), 0usize);
        for step in self.steps.iter().filter(|step| matches!(step.place.get(), Place::Stored(_))) {
            let bytes = Arena::room(step.bytes(), step.node.format().align) / LINE * LINE;
            let bytes =
                bytes.saturating_add(if step.node.format().align > LINE { LINE } else { 0 });
            let free = buffers.iter_mut().filter(|buffer| buffer.1 >= bytes && buffer.2 < step.id);
            if let Some(buffer) = free.min_by_key(|buffer| buffer.1) {
                buffer.2 = readers[step.id].latest;
                step.place.set(Place::Stored(buffer.0));
                continue;
            }
            if buffers.is_full() {
                buffers.remove(0);
            }
            buffers.push((end, bytes, readers[step.id].latest));
            step.place.set(Place::Stored(end));
            end = end.saturating_add(bytes);
        }
        end
    }
}

/// The pass that writes all of `step` in row-major order.
fn stored_pass<'g>(step: &'g Step<'g>, arena: &mut Arena<'g>) -> Fits<Pass<'g>> {
    let own = Edge { source: Source::Step(step), offset: 0, strides: &[], weight: 1 };
    let Edge { source, offset: start, strides, .. } =
        if step.copies() { step.edges[0] } else { own };
    // What is only reshaped is computed along its own axes.
    let (shape, strides) = step.reshapes().map_or((step.shape, strides), |it| (it.shape, &[]));
    let dim = |(axis, &extent): (usize, &usize)| {
        let to = pitch(shape, axis);
        (extent > 1).then(|| Dim { extent, from: strides.get(axis).copied().unwrap_or(to), to })
    };
    let dims = arena.collect(shape.iter().enumerate().rev().filter_map(dim))?;
    Ok(Pass { source, start, dims, first: 0, writes: Some(step), held: &[], block: &[] })
}
