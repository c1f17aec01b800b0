//! Finds a size of block that fits the second-level cache, by a model of the time.
//!
//! A block starts as one tile, and grows along whichever axis saves most time for the room that it
//! takes. That makes the runs of each tensor long, and the factors of a large product square.

use super::{
    axes::{Axes, Group, List, RESULT},
    batched::BLOCKED,
    form::Form,
};
use crate::simd::LINE;

/// The cycles to bring a byte from beyond the second-level cache.
const BYTE: f64 = 0.15;

/// Starting on a run of memory costs as much as this many bytes.
const RUN: f64 = 256.0;

/// The cycles to start on a block.
const BLOCK: f64 = 1000.0;

/// The cycles to add a register to the result.
const ENDING: f64 = 7.0;

/// The share of the time for memory that ample arithmetic hides.
const OVERLAP: f64 = 0.7;

/// The bytes in a run of each tensor before a block starts to grow.
const SEED: usize = 2 * LINE;

/// A block stops growing when that would save less than this share of the time.
const GAIN: f64 = 0.002;

/// Starting on a stretch of terms costs as much as this many of them.
const STRETCH: f64 = 0.4;

/// The cycles beyond the least possible that repay trading one axis of a block for others.
const TRADE: f64 = 1.5e6;

/// What a block may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes of the cache, with those of the next block.
    pub cache: usize,
    /// Bytes of buffers.
    pub buffers: usize,
    /// Offsets in tables.
    pub entries: usize,
}

#[derive(Clone, Copy)]
pub struct Search<'s> {
    pub axes: &'s Axes,
    pub orders: &'s [List<u8>; 3],
    pub form: &'s Form,
    pub volumes: [f64; 4],
    /// The elements in a register.
    pub per_register: usize,
    pub limits: Limits,
    /// The result is left to the processor: it is not fetched, and needs no room in the cache.
    pub writes_through: bool,
}

#[derive(Clone, Copy)]
pub struct Estimate {
    cycles: f64,
    bytes: f64,
    entries: f64,
    /// The group whose blocks are walked first. The tensor that it misses stays in the cache.
    pub inner: Group,
    /// The time for work, over that for memory.
    pub intensity: f64,
}

/// The extents of a block.
type Choice = (List<usize>, Estimate);

fn quicker(best: Choice, other: Choice) -> Choice {
    if other.1.cycles < best.1.cycles { other } else { best }
}

impl Search<'_> {
    pub fn choose(&self) -> Choice {
        let all: List<usize> = self.axes.list.iter().map(|axis| axis.extent).collect();
        let whole = self.estimate(&all, Group::Terms);
        // Nothing is fetched beside a block that is the only one.
        if self.fits(&Estimate { bytes: whole.bytes / 1.5, intensity: 0.0, ..whole }) {
            return (all, whole);
        }
        let units = &self.units();
        let least = self.form.arithmetic.max(BYTE * self.axes.bytes().iter().sum::<f64>());
        let exists = |it: &Group| *it == Group::Terms || self.volumes[*it as usize] > 1.0;
        let groups = [Group::Rows, Group::Columns, Group::Terms].into_iter().filter(exists);
        let each = groups.map(|inner| {
            let mut best = self.grow(self.seed(units, inner), (units, inner), None);
            for k in (0..2 * units.len()).map(|it| it % units.len()) {
                if best.1.cycles - least > TRADE && best.0[k] > units[k] {
                    let mut extents = best.0.clone();
                    extents[k] =
                        self.share(k, 2 * self.axes.list[k].extent.div_ceil(extents[k]), units);
                    let (extents, _) = self.grow(extents, (units, inner), Some(k));
                    best = quicker(best, self.grow(extents, (units, inner), None));
                }
            }
            best
        });
        each.reduce(quicker).expect("there is a group")
    }

    fn fits(&self, it: &Estimate) -> bool {
        // Where lines stream through quickly, they push out more of what is still needed.
        let room = self.limits.cache as f64 * if it.intensity > 3.0 { 1.25 } else { 1.0 };
        it.bytes <= room && it.entries <= self.limits.entries as f64
    }

    /// The extents of a tile. A block's are multiples of them, or else whole axes.
    fn units(&self) -> List<usize> {
        let Self { axes, form, .. } = *self;
        let mut units: List<usize> = axes.list.iter().map(|_| 1).collect();
        let (&last, whole) = form.row.split_last().expect("a row has an axis");
        whole.iter().for_each(|&it| units[usize::from(it)] = axes[it].extent);
        let (inside, strip) = (units.iter().product::<usize>(), form.registers * self.per_register);
        units[usize::from(last)] =
            (1..strip).find(|count| (count * inside).is_multiple_of(strip)).unwrap_or(strip);
        if let (true, Some(rows)) = (form.is_blocked, axes.first(&self.orders[0], Group::Rows)) {
            units[usize::from(rows)] = BLOCKED.1;
        }
        if let (Some(wide), Some(columns)) = (
            form.grid.or(form.is_blocked.then_some(BLOCKED.2)),
            axes.first(&self.orders[1], Group::Columns),
        ) {
            units[usize::from(columns)] = wide;
        }
        if (axes[last].group == Group::Columns || form.grid.is_some())
            && let Some(rows) = axes.first(&self.orders[0], Group::Rows)
        {
            units[usize::from(rows)] = form.height;
        }
        units
    }

    /// The extent that cuts an axis into about `count` equal blocks.
    fn share(&self, axis: usize, count: usize, units: &[usize]) -> usize {
        let extent = self.axes.list[axis].extent;
        extent.div_ceil(count).next_multiple_of(units[axis]).min(extent)
    }

    /// The block to start from. Short axes gain little one at a time, so it has whole lines of every tensor.
    fn seed(&self, units: &[usize], inner: Group) -> List<usize> {
        let mut extents: List<usize> =
            (0..units.len()).map(|k| self.share(k, usize::MAX, units)).collect();
        for order in self.orders {
            let (mut wider, mut run) = (extents.clone(), self.axes.size);
            for k in order.iter().map(|&it| usize::from(it)) {
                let count = (self.axes.list[k].extent / SEED.div_ceil(run)).max(1);
                wider[k] = wider[k].max(self.share(k, count, units));
                run *= wider[k];
                if run >= SEED {
                    break;
                }
            }
            if self.fits(&self.estimate(&wider, inner)) {
                extents = wider;
            }
        }
        extents
    }

    fn grow(
        &self,
        mut extents: List<usize>,
        (units, inner): (&[usize], Group),
        fixed: Option<usize>,
    ) -> Choice {
        let mut now = self.estimate(&extents, inner);
        loop {
            let mut best: Option<(f64, usize, usize, Estimate)> = None;
            for k in (0..units.len()).filter(|&it| Some(it) != fixed) {
                let (old, count) = (extents[k], self.axes.list[k].extent.div_ceil(extents[k]));
                // Half as many blocks, or where that is too much, a fifth fewer.
                for count in [count / 2, count - count.div_ceil(5)].into_iter().filter(|&it| it > 0)
                {
                    let new = self.share(k, count, units);
                    extents[k] = new;
                    let then = self.estimate(&extents, inner);
                    extents[k] = old;
                    if self.fits(&then) {
                        let saved = now.cycles - then.cycles;
                        let worth = saved / (then.bytes - now.bytes).max(1.0);
                        if saved > GAIN * now.cycles && best.is_none_or(|best| worth > best.0) {
                            best = Some((worth, k, new, then));
                        }
                        break;
                    }
                }
            }
            let Some((_, k, extent, then)) = best else { return (extents, now) };
            (extents[k], now) = (extent, then);
        }
    }

    fn estimate(&self, extents: &[usize], inner: Group) -> Estimate {
        let Self { axes, form, volumes, .. } = *self;
        let (mut block, mut counts, size) = ([1.0; 4], [1.0; 4], axes.size as f64);
        for (axis, &extent) in axes.list.iter().zip(extents) {
            block[axis.group as usize] *= extent as f64;
            counts[axis.group as usize] *= axis.extent.div_ceil(extent) as f64;
        }
        let [all, one, blocks] = [volumes, block, counts].map(|it| it.iter().product::<f64>());
        // A packed result is written only once, when it has all its terms.
        let must_finish = form.packed[RESULT] && counts[RESULT] > 1.0;
        let inner = if must_finish { Group::Terms } else { inner };

        let (mut traffic, mut packing, mut bytes) = (0.0, 0.0, 0.0);
        for t in 0..3 {
            let (mut run, mut used) = (axes.size, size);
            for &axis in &self.orders[t] {
                let stride = axes[axis].strides[t].unsigned_abs();
                if stride > run.saturating_add(LINE / 2) {
                    break;
                }
                run = run.saturating_add(stride.saturating_mul(extents[usize::from(axis)] - 1));
                used *= extents[usize::from(axis)] as f64;
            }
            // The gaps in a run come with it.
            let spread = (run as f64 / used).max(1.0);
            // The group that it misses has `counts[t]` blocks, and it may be read again for each.
            let stays = blocks == counts[t] || (!inner.is_in(t) && counts[t] > 1.0);
            let is_read_once = stays || blocks == counts[t] * counts[Group::Batch as usize];
            let moved = size * all / volumes[t] * if is_read_once { 1.0 } else { counts[t] };
            let (run, own) = (run as f64, size * one / block[t]);
            let time =
                spread * moved * BYTE * (1.0 + RUN / run) * if t == RESULT { 1.5 } else { 1.0 };
            // No room is kept to fetch what stays, so the work waits for it.
            traffic += time;
            packing += spread * moved * form.packing[t] + if stays { time } else { 0.0 };
            if t == RESULT && self.writes_through {
                continue;
            }
            // Beside a buffer, or a tensor's block, is the block that is being fetched.
            let is_fetched = !stays && axes.in_memory[t];
            bytes += if form.packed[t] || !is_fetched { own } else { 0.0 };
            if is_fetched {
                bytes += 2.0 * spread * (own + own / run * LINE as f64);
            }
        }

        let (group, [columns, rows, terms, batch]) = (axes[form.row[0]].group, block);
        let row: f64 = form.row.iter().map(|&it| extents[usize::from(it)] as f64).product();
        let (ending, entries) = match group {
            _ if form.grid.is_some() => (ENDING, batch + rows + columns + terms / row),
            Group::Terms => (15.0, batch * rows * columns + terms / row),
            Group::Batch => {
                (ENDING / self.per_register as f64, batch / row + rows + columns + terms)
            }
            _ => (ENDING / self.per_register as f64, batch + rows + columns / row + terms),
        };
        let first_terms = axes.first(&self.orders[form.leader], Group::Terms);
        let stretch = match form.packed {
            [true, true, _] if group == Group::Columns => terms,
            _ => first_terms.map_or(1.0, |it| extents[usize::from(it)] as f64),
        };
        let work = form.arithmetic * (1.0 + STRETCH / stretch)
            + packing
            + ending * all / volumes[RESULT] * counts[RESULT];
        let hidden = OVERLAP * work * traffic / (work + traffic);
        let cycles = work + traffic - hidden + BLOCK * blocks;
        Estimate { cycles, bytes, entries: entries + 2.0, inner, intensity: work / traffic }
    }
}
