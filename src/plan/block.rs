//! Chooses the block of a pass that holds values: the box of its loop for which they are computed
//! at a time, with their halos.

use super::{
    limits::{
        BYTE_COST, GAIN, HALO, LIST_COST, MINOR, RUN_COST, SHORT_RUN, SLIVER, STEP_COST,
        STORE_COST, VECTOR,
    },
    step::{Keep, Pass, Source, Step},
    trace::Regions,
    usage::{Usage, routine_cost},
};
use crate::{
    arena::{Arena, Fits},
    graph::Kind,
    layout::{AxisVec, Dim, Dims, OrderBy, volume},
    node::request::Request,
    simd::{LINE, PAGE},
};

/// What one block takes.
#[derive(Clone, Copy, Default)]
struct Sample {
    /// For each of its elements, in additions.
    cost: f64,
    /// The part of that which is memory and starting.
    overhead: f64,
    /// The bytes of what is held, and of the largest read of memory.
    held: usize,
    read: usize,
    /// Some read is in runs too short for memory, or something is generated in rows too short for vectors.
    ragged: bool,
    /// It spends much of its time on lines that it writes in part, or starting on it takes longer than the work.
    cramped: bool,
}

pub struct Search<'s, 'g> {
    pub pass: &'s Pass<'g>,
    pub usage: &'s [Usage],
    /// The most bytes to hold, and to read of one tensor.
    pub room: usize,
    pub cache: usize,
    /// So many stay in the last level of cache.
    pub cached: usize,
    /// The most elements in a block.
    pub most: usize,
}

/// The elements of a request that lie side by side, and all its different ones. Those in gaps of under `near` count too.
fn runs(dims: &[Dim], near: usize) -> (usize, usize) {
    let mut steps: AxisVec<(usize, usize)> = AxisVec::new();
    steps.extend(
        dims.iter().filter(|dim| dim.from != 0).map(|dim| (dim.from.unsigned_abs(), dim.extent)),
    );
    steps.order_by(|&it| it);
    let (mut run, mut count) = (1, 1usize);
    for (step, extent) in steps {
        if step < run + near {
            run += step * (extent - 1)
        } else {
            count = count.saturating_mul(extent)
        }
    }
    (run, count.saturating_mul(run))
}

impl<'g> Search<'_, 'g> {
    /// The block with `number` along each dim. The last moves back to fit.
    fn sample(
        &self,
        block: &[usize],
        number: &dyn Fn(usize, usize) -> usize,
        regions: &mut Regions<'_>,
    ) -> Sample {
        let (mut start, dims) = (self.pass.start, &mut Dims::new());
        for (k, (dim, &extent)) in self.pass.dims.iter().zip(block).enumerate() {
            let first = number(k, dim.extent.div_ceil(extent)) * extent;
            start += first.min(dim.extent - extent) as isize * dim.from;
            dims.push(Dim { extent, ..*dim });
        }
        let mut sample = Sample::default();
        let traffic = |(run, count): (usize, usize), size: usize| {
            (count / run) as f64
                * (RUN_COST + (run * size).next_multiple_of(LINE) as f64 * BYTE_COST)
        };
        regions.infer(self.pass, Request { start, dims }, &mut |source, request| {
            let size = source.format().size;
            let (run, count) = runs(request.dims, (LINE / size.max(1)).max(1));
            if source.bytes() > self.cache || matches!(source, Source::Destination(_)) {
                sample.cost += traffic((run, count), size);
                sample.read = sample.read.max(count.saturating_mul(size));
                sample.ragged |= run < count && run * size <= PAGE;
            }
        });
        dims.iter_mut().for_each(|dim| dim.from = dim.to);
        let ((run, count), size) = (runs(dims, 1), self.pass.source.format().size);
        let writing = traffic((run, count), size);
        sample.cost += writing;
        let (memory, mut starting) = (sample.cost, STEP_COST);
        for step in self.pass.held {
            let (count, format) = (regions.volume(step), step.node.format());
            // Each element of a window is a round of its own.
            let rounds = match step.node.kind {
                Kind::Overlap { .. } => {
                    step.node.operands[0].shape[step.shape.len()..].iter().product()
                }
                _ => 1usize,
            };
            starting += STEP_COST * rounds.div_ceil(4) as f64;
            sample.cost += self.cost(step, regions);
            if let (Kind::Generate { .. }, Some([.., (first, end)]), Some(&len)) =
                (step.node.kind, regions.of(step), step.shape.last())
            {
                sample.ragged |= end - first < len.min(VECTOR);
            }
            sample.held = sample
                .held
                .saturating_add(Arena::room(count.saturating_mul(format.size), format.align));
        }
        let bytes = sample.held.saturating_add(volume(dims) * size);
        let is_sliver =
            bytes < self.cache / SLIVER && volume(dims) < volume(self.pass.dims) / SLIVER;
        let cuts_lines = run < count && run * size < SHORT_RUN / 2 && writing > sample.cost * MINOR;
        sample.cramped = cuts_lines || starting > sample.cost || is_sliver;
        let [cost, overhead] =
            [sample.cost, memory].map(|it| (starting + it) / volume(dims) as f64);
        Sample { cost, overhead, ..sample }
    }

    /// The cost of the region of a held step.
    fn cost(&self, step: &Step<'_>, regions: &Regions<'_>) -> f64 {
        let bounds = regions.of(step).filter(|_| step.is_routine());
        let extents =
            bounds.map(|it| it.iter().map(|(first, end)| end - first).collect::<AxisVec<_>>());
        extents
            .and_then(|extents| routine_cost(step.node, &extents, self.usage))
            .unwrap_or_else(|| regions.volume(step) as f64 * (1.0 + self.usage[step.node.id].cost))
    }

    /// The cost of all of a held step.
    fn whole_cost(&self, step: &Step<'_>) -> f64 {
        let shape = step.is_routine().then_some(step.shape);
        let routine = shape.and_then(|shape| routine_cost(step.node, shape, self.usage));
        routine.unwrap_or(step.count() as f64 * (1.0 + self.usage[step.node.id].cost))
    }

    /// How many times that its blocks may take, before it is better stored.
    fn halo(&self, step: &Step<'_>) -> f64 {
        let storing = step.bytes() as f64 * STORE_COST / self.whole_cost(step);
        if step.bytes() <= self.cached { HALO.min(1.0 + storing) } else { HALO }
    }

    /// A typical block. It is a little off the centre and off the diagonals, where operands often meet.
    fn middle(&self, block: &[usize], regions: &mut Regions<'_>) -> Sample {
        self.sample(block, &|k, blocks| blocks / 2 - blocks.saturating_mul(1 + k % 4) / 11, regions)
    }

    /// Grows the block along whichever dim saves most, for as long as it fits and that pays.
    fn grow(&self, block: &mut [usize], regions: &mut Regions<'_>) -> Sample {
        let mut best = self.middle(block, regions);
        for factor in [8, 2] {
            loop {
                let mut chosen: Option<(usize, usize, Sample)> = None;
                for (k, dim) in self.pass.dims.iter().enumerate() {
                    let (old, new) = (block[k], block[k].saturating_mul(factor).min(dim.extent));
                    if new > old && block.iter().product::<usize>() / old * new <= self.most {
                        block[k] = new;
                        let sample = self.middle(block, regions);
                        block[k] = old;
                        // A large step must leave room for the small ones to choose.
                        let slack = if factor > 2 { 4 } else { 1 };
                        let fits = sample.held <= self.room / slack
                            && sample.read <= best.read.max(self.cache / slack);
                        if fits && chosen.is_none_or(|(.., other)| sample.cost < other.cost) {
                            chosen = Some((k, new, sample));
                        }
                    }
                }
                let pays = |&(k, new, sample): &(usize, usize, Sample)| {
                    sample.cost
                        < best.cost * (1.0 - GAIN * (new - block[k]) as f64 / block[k] as f64)
                };
                let Some((k, new, sample)) = chosen.filter(pays) else { break };
                (block[k], best) = (new, sample);
            }
        }
        self.leap(block, best, regions)
    }

    /// Beneath a reshape, growing may gain nothing until a block has many rows of what it holds, or whole axes. So blocks
    /// that fill the inner dims are tried too, and a small one is also stretched along each dim.
    fn leap(&self, block: &mut [usize], mut best: Sample, regions: &mut Regions<'_>) -> Sample {
        let is_small = best.held.max(best.read) < self.room.min(self.cache) / 4;
        let (rows, grown) =
            (&mut block.iter().map(|_| 1).collect::<AxisVec<_>>(), &mut AxisVec::new());
        grown.extend(block.iter().copied());
        let least = best.cost / 2.0;
        let mut fits = |other: &[usize]| {
            let sample = self.middle(other, regions);
            let fits = sample.held <= self.room && other.iter().product::<usize>() <= self.most;
            // Reading a tensor twice is better than starting on slivers.
            let most = if sample.read <= self.cache { least } else { least / 4.0 };
            if fits && sample.cost < most.min(best.cost * (1.0 - GAIN)) {
                block.copy_from_slice(other);
                best = sample;
            }
            fits
        };
        for (k, dim) in self.pass.dims.iter().enumerate() {
            rows[k] = dim.extent;
            if !fits(rows) {
                break;
            }
        }
        for (k, dim) in self.pass.dims.iter().enumerate().filter(|_| is_small) {
            let old = grown[k];
            while grown[k] < dim.extent {
                grown[k] =
                    dim.extent.min(grown[k].saturating_mul(if grown[k] == old { 4 } else { 2 }));
                if !fits(grown) {
                    break;
                }
            }
            grown[k] = old;
        }
        best
    }

    /// How many elements of `step` all blocks compute, if they are like the one in `regions`.
    fn total(&self, step: &Step<'_>, block: &[usize], regions: &Regions<'_>) -> f64 {
        let blocks = self
            .pass
            .dims
            .iter()
            .zip(block)
            .map(|(dim, &extent)| dim.extent as f64 / extent as f64);
        regions.volume(step) as f64 * blocks.product::<f64>()
    }

    /// Whether no two blocks need the same element of `step`: each dim moves its region, as it is,
    /// past all that the dims before it cover.
    fn is_exact(&self, step: &Step<'_>, block: &[usize], regions: &mut Regions<'_>) -> bool {
        let mut region = |number: &dyn Fn(usize, usize) -> usize| {
            let fits = self.sample(block, number, regions).held <= self.room;
            regions
                .of(step)
                .filter(|_| fits)
                .map(|bounds| bounds.iter().copied().collect::<AxisVec<_>>())
        };
        let Some(first) = region(&|_, _| 0) else { return false };
        let mut moves = AxisVec::new();
        let mut last = first.clone();
        for (k, (dim, &extent)) in self
            .pass
            .dims
            .iter()
            .zip(block)
            .enumerate()
            .filter(|(_, (dim, extent))| dim.extent > **extent)
        {
            let Some(far) = region(&|at, blocks| if at == k { blocks } else { 0 }) else {
                return false;
            };
            let mut moved = (0..first.len()).filter(|&axis| far[axis] != first[axis]);
            let (Some(axis), None) = (moved.next(), moved.next()) else { return false };
            let (shift, steps) = (far[axis].0.abs_diff(first[axis].0), dim.extent - extent);
            if far[axis].1 - far[axis].0 != first[axis].1 - first[axis].0 || shift % steps != 0 {
                return false;
            }
            let by = far[axis].0.wrapping_sub(first[axis].0);
            last[axis] = (last[axis].0.wrapping_add(by), last[axis].1.wrapping_add(by));
            moves.push((axis, shift / steps * extent, shift));
        }
        moves.order_by(|&it| it);
        let mut covered: AxisVec<usize> = first.iter().map(|(first, end)| end - first).collect();
        let apart = moves.iter().all(|&(axis, next, all)| {
            covered[axis] += all;
            next >= covered[axis] - all
        });
        apart && region(&|_, blocks| blocks) == Some(last)
    }

    /// Sets `block`, and gives the bytes that it holds. Or else it gives a step that it cannot hold
    /// well. `may_store` says whether a step could be stored instead.
    pub fn choose(
        &self,
        block: &mut [usize],
        may_store: &dyn Fn(&Step<'_>) -> bool,
        mut arena: Arena<'_>,
    ) -> Fits<Result<usize, &'g Step<'g>>> {
        let (regions, held) = (&mut Regions::new(self.pass, &mut arena)?, self.pass.held);
        let worst = |among: &dyn Fn(&Step<'_>) -> Option<f64>| {
            let scored = held.iter().filter_map(|&step| Some((among(step)?, step)));
            scored.reduce(|a, b| if b.0 > a.0 { b } else { a }).map(|(_, step)| step)
        };
        let excess = |step: &Step<'_>, block: &[usize], regions: &Regions<'_>| {
            let usage = &self.usage[step.node.id];
            if step.is_routine() {
                let each = self.cost(step, regions) / regions.volume(step).max(1) as f64;
                return self.total(step, block, regions) * each / self.whole_cost(step);
            }
            // All of it may take less than following a list does, or than starting a fold for each position.
            let unread = (step.count() as f64 / usage.demand.distinct - 1.0) * usage.cost;
            let is_cheap = unread < usage.starts * LIST_COST;
            let is_whole = (usage.in_bulk && usage.demand.listed)
                && (step.node.kind.folds() || (is_cheap && !may_store(step)));
            let needed =
                if is_whole || step.copies() { step.count() as f64 } else { usage.demand.distinct };
            self.total(step, block, regions) / needed
        };
        block.fill(1);
        let sample = self.grow(block, regions);
        self.middle(block, regions);
        if sample.held > self.room {
            return Ok(Err(
                worst(&|step| Some(regions.volume(step) as f64)).expect("some step is held")
            ));
        }
        // Nothing is known of a value that only some piece of a join needs.
        if let Some(step) =
            worst(&|step| (regions.of(step).is_none() && may_store(step)).then_some(0.0))
        {
            return Ok(Err(step));
        }
        let wasteful = |regions: &Regions<'_>| {
            worst(&|step| {
                let (excess, demand) =
                    (excess(step, block, regions), self.usage[step.node.id].demand);
                // Without a buffer, the choice is between a halo and computing every read.
                let limit = if may_store(step) {
                    self.halo(step)
                } else {
                    (demand.reads / demand.distinct).max(2.0 * HALO)
                };
                (excess > limit).then_some(excess)
            })
        };
        // With few blocks the middle is near every diagonal, where a value meets its own transposition.
        let cut = |dims: usize| (0..dims).filter(|&k| block[k] < self.pass.dims[k].extent).count();
        let wasteful = wasteful(regions).or_else(|| {
            (0..cut(block.len()).next_power_of_two().ilog2()).find_map(|bit| {
                self.sample(
                    block,
                    &|k, blocks| blocks / 4 + (cut(k) >> bit & 1) * (blocks / 2),
                    regions,
                );
                wasteful(regions)
            })
        });
        let mut once = held.iter().rev().copied().filter(|step| step.keep.get() == Keep::Once);
        if let Some(step) =
            wasteful.or_else(|| once.find(|step| !self.is_exact(step, block, regions)))
        {
            return Ok(Err(step));
        }
        // What is read only once, or is cheap, saves too little to be held at that price, even if it cannot be stored.
        let saves_little = |step: &Step<'_>| {
            let Usage { demand, cost, .. } = self.usage[step.node.id];
            let saved =
                (demand.reads - demand.distinct) * (1.0 + cost) / volume(self.pass.dims) as f64;
            step.keep.get() < Keep::Once && (step.copies() || saved <= sample.overhead * MINOR)
        };
        if let Some(step) = worst(&|step| (sample.cramped && saves_little(step)).then_some(0.0)) {
            return Ok(Err(step));
        }
        if sample.ragged || sample.cramped || sample.read > self.cache {
            // The step that made the block narrow or too large for the cache is the one that wide blocks would compute most often.
            let (mut wide, mut left) = (AxisVec::new(), block.iter().product::<usize>());
            for dim in self.pass.dims {
                wide.push(dim.extent.min(left).max(1));
                left /= dim.extent;
            }
            self.middle(&wide, regions);
            if let Some(step) = worst(&|step| may_store(step).then(|| excess(step, &wide, regions)))
            {
                return Ok(Err(step));
            }
        }
        let ends = [0, 1].map(|end| self.sample(block, &|_, blocks| end * blocks, regions).held);
        Ok(Ok(sample.held.max(ends[0]).max(ends[1]).min(self.room)))
    }
}
