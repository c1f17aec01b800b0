//! Cuts a product into blocks that fit the second-level cache, and lays out their buffers.
//!
//! A block starts as one tile, and grows along whichever axis saves most time for the room that it
//! takes. That makes the runs of each tensor long, and the factors of a large product square.

use super::{
    axes::{Axes, Group, List, RESULT},
    form::Form,
    kernels::Kernels,
    tiles::Offsets,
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

#[derive(Clone, Debug)]
pub struct Blocks {
    /// Of a whole block. Of the row's axes, only the last is cut.
    pub extents: List<usize>,
    /// The group whose blocks are walked first. The tensor that it misses stays in the cache.
    pub inner: Group,
    /// The strides that the kernels follow: those of a buffer, for a tensor that is packed.
    pub strides: List<Offsets>,
    /// The elements along a whole tile, and the bytes from one tile of a row to the next.
    pub strip: usize,
    pub next_strip: Offsets,
    pub buffers: [usize; 3],
    /// The terms between two turns of the prefetcher. Too many requests at once would stall the work.
    pub stretch: usize,
}

struct Search<'s> {
    axes: &'s Axes,
    form: &'s Form,
    orders: &'s [List<u8>; 3],
    volumes: [f64; 4],
    per_register: usize,
}

#[derive(Clone, Copy)]
struct Estimate {
    cycles: f64,
    bytes: f64,
    entries: f64,
    /// The time for work, over that for memory.
    intensity: f64,
}

impl Blocks {
    pub fn new(
        (axes, orders): (&Axes, &[List<u8>; 3]),
        form: &Form,
        kernels: &Kernels,
        limits: Limits,
    ) -> Self {
        let per_register = kernels.lanes / kernels.parts;
        let search = Search { axes, form, orders, volumes: axes.volumes(), per_register };
        let strip = form.registers * per_register;
        let mut extents: List<usize> = axes.list.iter().map(|axis| axis.extent).collect();
        let (mut estimate, mut inner) = (search.estimate(&extents, Group::Terms), Group::Terms);
        // Nothing is fetched beside a block that is the only one.
        if estimate.bytes > limits.cache as f64 * 1.5 || estimate.entries > limits.entries as f64 {
            let exists = |it: &Group| *it == Group::Terms || search.volumes[*it as usize] > 1.0;
            let groups = [Group::Rows, Group::Columns, Group::Terms].into_iter().filter(exists);
            let grown = groups.map(|inner| (search.grow(inner, strip, limits), inner));
            let best =
                grown.reduce(|best, it| if it.0.1.cycles < best.0.1.cycles { it } else { best });
            ((extents, estimate), inner) = best.expect("there is a group");
        }
        let stretch = ((8.0 * estimate.intensity) as usize).clamp(4, 32);
        let strides = List::new();
        let mut blocks =
            Self { extents, inner, strides, stretch, strip, next_strip: [0; 3], buffers: [0; 3] };
        // The search does not count padding.
        while blocks.lay_out(&search) > limits.buffers {
            let may_shrink = |&it: &u8| !form.row[..form.row.len() - 1].contains(&it);
            let extent = |&it: &u8| blocks.extents[usize::from(it)];
            let longest = (0..axes.list.len() as u8).filter(may_shrink).max_by_key(extent);
            let longest =
                &mut blocks.extents[usize::from(longest.expect("the row has a last axis"))];
            assert!(*longest > 1, "the buffers have room for a row");
            *longest = longest.div_ceil(2);
        }
        if form.packed[RESULT] && !blocks.has_all_terms(axes) {
            blocks.inner = Group::Terms;
        }
        blocks
    }

    fn has_all_terms(&self, axes: &Axes) -> bool {
        let mut pairs = axes.list.iter().zip(&self.extents);
        pairs.all(|(axis, &block)| axis.group != Group::Terms || block == axis.extent)
    }

    /// Sets the strides, and gives the bytes of all the buffers.
    fn lay_out(&mut self, &Search { axes, form, orders, .. }: &Search<'_>) -> usize {
        let group = axes[form.row[0]].group;
        self.strides = axes.list.iter().map(|axis| axis.strides).collect();
        self.next_strip =
            [0, 1, RESULT].map(|t| (self.strip * axes.size) as isize * group.is_in(t) as isize);
        for t in (0..3).filter(|&t| form.packed[t]) {
            let row = if group.is_in(t) { &form.row[..] } else { &[] };
            let mut others: List<u8> =
                orders[t].iter().copied().filter(|it| !row.contains(it)).collect();
            // Beside a row come its terms, in the order of their table, and batches come last.
            let place = |it: &u8| match axes[*it].group {
                Group::Batch => (2, orders[t].iter().position(|own| own == it)),
                Group::Terms => (0, orders[0].iter().position(|own| own == it)),
                _ => (1, orders[t].iter().position(|own| own == it)),
            };
            others.sort_unstable_by_key(place);
            // A long row of the second factor is cut into panels, so that a tile reads one run.
            let long = self.extents[usize::from(form.row[0])];
            let panels = (t == 1 && group == Group::Columns && row.len() == 1 && long > self.strip)
                .then(|| long.div_ceil(self.strip));
            let mut stride = axes.size;
            for (k, &axis) in row.iter().chain(&others).enumerate() {
                // Rows start on lines, and no stride crowds them into a few sets of the cache.
                if k >= row.len().max(1) && stride > LINE {
                    stride = stride.next_multiple_of(LINE);
                    stride += LINE * usize::from(stride.is_multiple_of(8 * LINE));
                }
                self.strides[usize::from(axis)][t] = stride as isize;
                let is_cut = k == 0 && panels.is_some();
                stride *= if is_cut { self.strip } else { self.extents[usize::from(axis)] };
            }
            self.buffers[t] = stride.next_multiple_of(LINE);
            if let Some(panels) = panels {
                self.next_strip[t] = self.buffers[t] as isize;
                self.buffers[t] *= panels;
            }
        }
        self.buffers.iter().sum()
    }
}

impl Search<'_> {
    /// The best block that it finds for walking the `inner` group first.
    fn grow(&self, inner: Group, strip: usize, limits: Limits) -> (List<usize>, Estimate) {
        let Self { axes, form, .. } = *self;
        let mut extents: List<usize> = axes.list.iter().map(|axis| axis.extent).collect();
        // Each extent is a multiple of its unit, or else the whole axis.
        let mut units: List<usize> = extents.iter().map(|_| 1).collect();
        let (&last, whole) = form.row.split_last().expect("a row has an axis");
        whole.iter().for_each(|&it| units[usize::from(it)] = axes[it].extent);
        let inside: usize = whole.iter().map(|&it| axes[it].extent).product();
        units[usize::from(last)] =
            (1..strip).find(|count| (count * inside).is_multiple_of(strip)).unwrap_or(strip);
        if axes[last].group == Group::Columns
            && let Some(&rows) = self.orders[0].iter().find(|&&it| axes[it].group == Group::Rows)
        {
            units[usize::from(rows)] = form.height;
        }
        extents.iter_mut().zip(&units).for_each(|(extent, &unit)| *extent = unit.min(*extent));

        // Short axes gain little alone, so every tensor first gets whole lines.
        let fits =
            |it: &Estimate| it.bytes <= limits.cache as f64 && it.entries <= limits.entries as f64;
        for order in self.orders {
            let (mut wider, mut run) = (extents.clone(), axes.size);
            for k in order.iter().map(|&it| usize::from(it)) {
                let (wanted, extent) = (SEED.div_ceil(run), axes.list[k].extent);
                let wanted =
                    if extent < 2 * wanted { extent } else { wanted.next_multiple_of(units[k]) };
                wider[k] = wider[k].max(wanted.min(extent));
                run *= wider[k];
                if run >= SEED {
                    break;
                }
            }
            if fits(&self.estimate(&wider, inner)) {
                extents = wider;
            }
        }

        let mut now = self.estimate(&extents, inner);
        loop {
            let mut best: Option<(f64, usize, usize, Estimate)> = None;
            for (k, axis) in axes.list.iter().enumerate() {
                let (old, count) = (extents[k], axis.extent.div_ceil(extents[k]));
                // Half as many blocks of equal size, or where that is too much, a fifth fewer.
                for count in [count / 2, count - count.div_ceil(5)].into_iter().filter(|&it| it > 0)
                {
                    let even = axis.extent.div_ceil(count);
                    extents[k] = even.next_multiple_of(units[k]).min(axis.extent);
                    let then = self.estimate(&extents, inner);
                    let (new, saved) =
                        (core::mem::replace(&mut extents[k], old), now.cycles - then.cycles);
                    if !fits(&then) {
                        continue;
                    }
                    let worth = saved / (then.bytes - now.bytes).max(1.0);
                    if saved > GAIN * now.cycles && best.is_none_or(|best| worth > best.0) {
                        best = Some((worth, k, new, then));
                    }
                    break;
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
            let mut run = axes.size;
            for &axis in &self.orders[t] {
                let stride = axes[axis].strides[t].unsigned_abs();
                if stride > run.saturating_add(LINE / 2) {
                    break;
                }
                run = run.saturating_add(stride.saturating_mul(extents[usize::from(axis)] - 1));
            }
            // The group that it misses has `counts[t]` blocks, and it may be read again for each.
            let stays = blocks == counts[t] || (!inner.is_in(t) && counts[t] > 1.0);
            let is_read_once = stays || blocks == counts[t] * counts[Group::Batch as usize];
            let moved = size * all / volumes[t] * if is_read_once { 1.0 } else { counts[t] };
            let (run, own) = (run as f64, size * one / block[t]);
            traffic += moved * BYTE * (1.0 + RUN / run) * if t == RESULT { 1.5 } else { 1.0 };
            packing += moved * form.packing[t];
            // Beside a buffer, or a tensor's block, is the block that is being fetched.
            let is_fetched = !stays && axes.in_memory[t];
            bytes += if form.packed[t] || !is_fetched { own } else { 0.0 };
            if is_fetched {
                bytes += 2.0 * (own + own / run * LINE as f64);
            }
        }

        let (group, [columns, rows, terms, batch]) = (axes[form.row[0]].group, block);
        let row: f64 = form.row.iter().map(|&it| extents[usize::from(it)] as f64).product();
        let (ending, entries) = match group {
            Group::Terms => (15.0, batch * rows * columns + terms / row),
            Group::Batch => {
                (ENDING / self.per_register as f64, batch / row + rows * columns + terms)
            }
            _ => (ENDING / self.per_register as f64, batch + rows + columns / row + terms),
        };
        let work = form.arithmetic + packing + ending * all / volumes[RESULT] * counts[RESULT];
        let hidden = OVERLAP * work * traffic / (work + traffic);
        let cycles = work + traffic - hidden + BLOCK * blocks;
        Estimate { cycles, bytes, entries: entries + 2.0, intensity: work / traffic }
    }
}
