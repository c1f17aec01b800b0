//! Walks the blocks of a product: packs what must be packed, and calls the kernels on the tiles.

use core::{mem::MaybeUninit, slice};

use super::{
    axes::{Axes, Axis, Group, List, RESULT},
    blocks::Blocks,
    calls::{self, Tables},
    form::Form,
    grid::TALL,
    kernels::Kernels,
    search::{Limits, Search},
    tiles::{DOTS, Offsets, PROGRESS, Tile},
};
use crate::{
    kernel::{Mover, Prefetcher},
    layout::{Dim, Dims},
    loops::routine::Engine,
    simd::LINE,
    tuning::Tuning,
};

/// Where the first element of a tensor's box is.
#[derive(Clone, Copy)]
pub enum Origin {
    Memory(*mut u8),
    /// At a position in an operand that the engine computes.
    Computed {
        operand: usize,
        start: isize,
    },
}

/// The bytes of working memory for blocks within `limits`.
pub fn scratch(limits: Limits) -> usize {
    limits.buffers + limits.entries * size_of::<Offsets>()
}

/// One block: where it starts along each axis, and its extents.
#[derive(Clone, PartialEq)]
struct Block {
    starts: List<usize>,
    extents: List<usize>,
}

struct Walk<'w> {
    axes: &'w Axes,
    orders: &'w [List<u8>; 3],
    form: &'w Form,
    blocks: &'w Blocks,
    kernels: &'w Kernels,
    tuning: &'w Tuning,
    origins: [Origin; 3],
    buffers: [*mut u8; 3],
    /// One for each tensor, so that each keeps its tables.
    movers: [&'w mut Option<Mover>; 3],
    ahead: &'w mut Prefetcher,
}

/// Writes the product that `axes` describe.
///
/// # Safety
///
/// From their `origins`, the axes must stay within the factors, and reach distinct, writable places of
/// the result. `kernels` must be for their elements and for this processor. `memory` must start on a
/// cache line and have the [`scratch`] of `limits`.
pub unsafe fn multiply(
    (axes, mut origins): (&mut Axes, [Origin; 3]),
    (kernels, tuning): (&Kernels, &Tuning),
    (memory, limits): (*mut u8, Limits),
    engine: &mut dyn Engine,
) {
    let (form, swapped) = &Form::choose(axes, kernels);
    if *swapped {
        origins.swap(0, 1);
    }
    let (axes, orders) = (&*axes, &[0, 1, RESULT].map(|it| axes.of(it)));
    let (volumes, per_register) = (axes.volumes(), kernels.lanes / kernels.parts);
    let writes_through = !tuning.follows_runs && form.writes_long_runs(axes, &orders[0]);
    let blocks =
        &Blocks::new(&Search { axes, orders, form, volumes, per_register, limits, writes_through });
    let [first, second, _] = blocks.buffers;
    let buffers = [0, first, first + second].map(|at| memory.wrapping_add(at));
    let (movers, ahead) =
        ([&mut None, &mut None, &mut None], &mut Prefetcher::new(tuning.follows_runs));
    let mut walk =
        Walk { axes, orders, form, blocks, kernels, tuning, origins, buffers, movers, ahead };
    // SAFETY: the tables have the memory after the buffers, and the rest is the caller's contract.
    unsafe {
        let room = slice::from_raw_parts_mut(memory.add(limits.buffers).cast(), limits.entries);
        walk.run(room, engine);
    }
}

impl Walk<'_> {
    /// # Safety
    ///
    /// That of [`multiply`].
    unsafe fn run(&mut self, room: &mut [MaybeUninit<Offsets>], engine: &mut dyn Engine) {
        let Self { axes, form, blocks, .. } = *self;
        let mut order: List<u8> = (0..axes.list.len() as u8).collect();
        order.sort_unstable_by_key(|&it| {
            let nearest = axes[it].strides.iter().map(|it| it.unsigned_abs().wrapping_sub(1)).min();
            (axes[it].group != blocks.inner, axes[it].group as u8, nearest)
        });
        // The processor fetches from the last level best by itself.
        let near = 2.0 * self.tuning.prefetch_from as f64;
        let is_large =
            axes.bytes().iter().sum::<f64>() + axes.outside >= near && blocks.followed.is_none();
        let starts = blocks.extents.iter().map(|_| 0).collect();
        let mut block = Block { starts, extents: blocks.extents.clone() };
        let (mut tables, mut fresh, mut reshaped) = (Tables::default(), [true; 3], true);
        loop {
            let next = self.after(&block, &order);
            let changes = [0, 1, RESULT].map(|t| {
                let moves = |next: &Block| {
                    self.orders[t]
                        .iter()
                        .any(|&it| next.starts[it as usize] != block.starts[it as usize])
                };
                next.as_ref().is_none_or(moves)
            });
            if reshaped {
                tables = self.tabulate(&block, room);
            }
            let moved = [fresh[0], fresh[1], changes[RESULT]];
            self.ahead.clear();
            if let Some(next) = next.as_ref().filter(|_| is_large) {
                self.look_ahead((&block, &tables, moved), next, changes);
            }
            let is_later =
                |(axis, &start): (&Axis, &usize)| axis.group == Group::Terms && start > 0;
            let adds = axes.list.iter().zip(&block.starts).any(is_later);
            // SAFETY: the block lies in the caller's box, and its buffers are laid out for it. The first
            // terms of each result come first, and those of a packed one follow with no others between.
            unsafe {
                for t in (0..RESULT).filter(|&t| form.packed[t] && moved[t]) {
                    self.transfer(t, &block, engine);
                }
                self.compute(&block, &tables, adds);
                if form.packed[RESULT] && moved[RESULT] {
                    self.transfer(RESULT, &block, engine);
                }
            }
            let Some(next) = next else { return };
            (reshaped, fresh) = (next.extents != block.extents, changes);
            block = next;
        }
    }

    fn after(&self, block: &Block, order: &[u8]) -> Option<Block> {
        if block.extents.iter().eq(self.axes.list.iter().map(|axis| &axis.extent)) {
            return None;
        }
        let mut next = block.clone();
        for &axis in order {
            let (k, extent) = (usize::from(axis), self.axes[axis].extent);
            next.starts[k] = (next.starts[k] + next.extents[k]) % extent;
            next.extents[k] = self.blocks.extents[k].min(extent - next.starts[k]);
            if next.starts[k] > 0 {
                return Some(next);
            }
        }
        None
    }

    /// Where a block starts in a tensor.
    fn origin(&self, t: usize, block: &Block) -> Origin {
        let offset: isize =
            (0..).zip(&block.starts).map(|(axis, &i)| self.axes.step(t, axis) * i as isize).sum();
        match self.origins[t] {
            Origin::Memory(first) => Origin::Memory(first.wrapping_offset(offset)),
            Origin::Computed { operand, start } => {
                Origin::Computed { operand, start: start + offset }
            }
        }
    }

    fn tabulate<'s>(&self, block: &Block, mut room: &'s mut [MaybeUninit<Offsets>]) -> Tables<'s> {
        let Self { axes, form, orders, blocks, .. } = *self;
        let beside_row = |(t, group): (usize, Group)| {
            orders[t]
                .iter()
                .copied()
                .filter(move |it| axes[*it].group == group && !form.row.contains(it))
        };
        // `first` repeated along each of the axes.
        let mut expand = |first: &mut dyn Iterator<Item = Offsets>,
                          axes: &mut dyn Iterator<Item = u8>| {
            let mut len = 0;
            for offsets in first {
                room[len].write(offsets);
                len += 1;
            }
            for axis in axes {
                let (strides, inner) = (blocks.strides[usize::from(axis)], len);
                len *= block.extents[usize::from(axis)];
                for k in inner..len {
                    // SAFETY: all before `k` have been written.
                    let before = unsafe { room[k - inner].assume_init() };
                    room[k].write([0, 1, RESULT].map(|t| before[t] + strides[t]));
                }
            }
            let table = room.split_off_mut(..len).expect("they were written");
            // SAFETY: they were.
            unsafe { slice::from_raw_parts(table.as_ptr().cast::<Offsets>(), len) }
        };
        let mut summed = beside_row((form.leader, Group::Terms))
            .filter(|&it| block.extents[usize::from(it)] > 1)
            .peekable();
        // Axes that continue one another in both factors, as they do in buffers, are one stretch.
        let (mut count, step) =
            (1, summed.peek().map_or([0; 3], |&it| blocks.strides[usize::from(it)]));
        while let Some(axis) = summed
            .next_if(|&it| blocks.strides[usize::from(it)] == step.map(|it| it * count as isize))
        {
            count *= block.extents[usize::from(axis)];
        }
        let stretch = |first: usize, len: usize| {
            [first as isize * step[0], first as isize * step[1], len as isize]
        };
        let width: usize = form.row.iter().map(|&it| block.extents[usize::from(it)]).product();
        let is_dot = axes[form.row[0]].group == Group::Terms;
        let terms = if form.has_whole_rows || (blocks.followed.is_some() && !is_dot) {
            expand(&mut (0..count).map(|k| stretch(k, 1)), &mut summed)
        } else {
            // Too many requests at once would stall the work, but narrow rows have few each.
            let least = (16 * LINE).div_ceil(width * axes.size).min(128);
            let most = ((8.0 * blocks.intensity) as usize).clamp(4, 32).max(least);
            let len = count.div_ceil(count.div_ceil(most));
            expand(
                &mut (0..count).step_by(len).map(|k| stretch(k, len.min(count - k))),
                &mut summed,
            )
        };

        if let Some(t) = blocks.followed {
            // What lies beyond the terms is walked outside them.
            let is_kept = |it: &u8| axes[*it].group != Group::Terms;
            let beyond = orders[t][form.row.len()..].iter().copied();
            let mut kept = beyond.skip_while(|it| is_dot && !is_kept(it));
            let rows = expand(&mut [[0; 3]].into_iter(), &mut kept.by_ref().take_while(is_kept));
            let batches = expand(&mut [[0; 3]].into_iter(), &mut kept.filter(is_kept));
            return Tables { batches, rows, lines: &[[0; 3]], terms, step, width };
        }
        let mut table = |groups: &[(usize, Group)]| {
            expand(&mut [[0; 3]].into_iter(), &mut groups.iter().copied().flat_map(beside_row))
        };
        let (rows, columns, batch) = ((0, Group::Rows), (1, Group::Columns), (1, Group::Batch));
        // Neighbouring tiles share the larger factor, so that it is read only once.
        let [wide, tall, ..] = axes.volumes();
        let [near, far] = if wide < tall { [columns, rows] } else { [rows, columns] };
        let (batches, rows, lines) = match axes[form.row[0]].group {
            Group::Terms if form.grid.is_none() => {
                (table(&[]), table(&[near, far, batch]), table(&[]))
            }
            Group::Terms | Group::Batch => (table(&[batch]), table(&[rows]), table(&[columns])),
            _ => (table(&[batch]), table(&[rows]), table(&[(RESULT, Group::Columns)])),
        };
        Tables { batches, rows, lines, terms, step, width }
    }

    /// Has what changes in the `next` block fetched during the work on this one.
    fn look_ahead(
        &mut self,
        (block, tables, moved): (&Block, &Tables<'_>, [bool; 3]),
        next: &Block,
        changes: [bool; 3],
    ) {
        let Self { axes, orders, form, kernels, .. } = *self;
        let bytes = |t: usize, block: &Block| {
            orders[t].iter().map(|&it| block.extents[usize::from(it)]).product::<usize>()
                * axes.size
        };
        let tensors = if self.blocks.writes_through { 0..RESULT } else { 0..3 };
        for t in tensors.filter(|&t| changes[t] && bytes(t, next) <= self.tuning.block_bytes / 2) {
            if let Origin::Memory(first) = self.origin(t, next) {
                let own = orders[t]
                    .iter()
                    .map(|&it| (next.extents[usize::from(it)], axes[it].strides[t]));
                self.ahead.queue(first, axes.size, own);
            }
        }
        let rows = match axes[form.row[0]].group {
            _ if form.grid.is_some() => (tables.rows.len() * kernels.parts).next_multiple_of(TALL),
            Group::Terms => 2 * tables.rows.len().next_multiple_of(DOTS),
            Group::Batch if form.is_blocked => tables.rows.len().next_multiple_of(2),
            Group::Batch => 2 * tables.rows.len(),
            _ if form.has_whole_rows => tables.rows.len(),
            _ => (tables.rows.len() * kernels.parts).next_multiple_of(2),
        };
        let registers = (tables.width * kernels.parts).div_ceil(kernels.lanes);
        let terms = tables.terms.iter().map(|stretch| stretch[2] as usize).sum();
        let others = [tables.batches.len(), tables.lines.len(), terms];
        let work = others.into_iter().fold(rows * registers * PROGRESS, usize::saturating_mul);
        let is_copied = |&t: &usize| form.packed[t] && moved[t] && axes.in_memory[t];
        self.ahead.pace(
            (0..3).filter(is_copied).map(|t| bytes(t, block)).fold(work, usize::saturating_add),
        );
    }

    /// Packs a block of a factor, or unpacks one of the result.
    ///
    /// # Safety
    ///
    /// That of [`multiply`]. A result must have been computed.
    unsafe fn transfer(&mut self, t: usize, block: &Block, engine: &mut dyn Engine) {
        let Self { axes, blocks, tuning, .. } = *self;
        let (origin, format, lead) = (self.origin(t, block), self.kernels.format, self.form.row[0]);
        let dim = |&it: &u8| Dim {
            extent: block.extents[usize::from(it)],
            from: axes.step(t, it),
            to: blocks.strides[usize::from(it)][t],
        };
        let (mover, ahead, buffer) =
            (self.movers[t].get_or_insert_default(), &mut *self.ahead, self.buffers[t]);
        let mut copy = |from: isize, to: isize, dims: &mut dyn Iterator<Item = Dim>| {
            let mut dims: Dims = dims.filter(|dim| dim.extent > 1).collect();
            dims.sort_unstable_by_key(|dim| {
                if t == RESULT { dim.from } else { dim.to }.unsigned_abs()
            });
            let (packed, how) = (buffer.wrapping_offset(to), (tuning.isa, tuning.small));
            // SAFETY: a part of the block, and its place in the buffer.
            unsafe {
                match origin {
                    Origin::Memory(first) if t == RESULT => {
                        dims.iter_mut().for_each(|dim| (dim.from, dim.to) = (dim.to, dim.from));
                        mover.copy((packed, first), &dims, format, how, ahead);
                    }
                    Origin::Memory(first) => {
                        mover.copy((first.offset(from), packed), &dims, format, how, ahead);
                    }
                    Origin::Computed { operand, start } => {
                        engine.read(operand, start + from, &dims, packed)
                    }
                }
            }
        };
        let (row, strip, panel) = (dim(&lead), blocks.strip, blocks.next_strip[t]);
        if panel == 0 || panel == (strip * axes.size) as isize {
            return copy(0, 0, &mut self.orders[t].iter().map(dim));
        }
        let others = || self.orders[t].iter().filter(|&&it| it != lead).map(dim);
        let panels = Dim { extent: row.extent / strip, from: row.from * strip as isize, to: panel };
        if panels.extent > 0 {
            copy(0, 0, &mut others().chain([Dim { extent: strip, ..row }, panels]));
        }
        if row.extent % strip > 0 {
            let (whole, rest) = (panels.extent as isize, Dim { extent: row.extent % strip, ..row });
            copy(whole * panels.from, whole * panels.to, &mut others().chain([rest]));
        }
    }

    /// # Safety
    ///
    /// That of [`multiply`]. The factors must have been packed, and `tables` be those of the block. If
    /// it `adds`, the result must have been written.
    unsafe fn compute(&mut self, block: &Block, tables: &Tables<'_>, adds: bool) {
        let Self { form, blocks, kernels, .. } = *self;
        let starts = [0, 1, RESULT].map(|t| match self.origin(t, block) {
            Origin::Memory(first) if !form.packed[t] => first,
            _ => self.buffers[t],
        });
        let (Tables { batches, rows, lines, terms, step, .. }, width) =
            (*tables, tables.width * kernels.parts);
        let (strips, ahead) = ((1, [0; 3]), &mut *self.ahead);
        let tile = Tile { starts, batches, rows, lines, strips, terms, step, width, adds, ahead };
        let group = self.axes[form.row[0]].group;
        // SAFETY: the caller's contract.
        unsafe {
            match (group, form.grid) {
                (_, Some(wide)) => kernels.grids[wide - 2].expect("the form has it")(&mut { tile }),
                (Group::Terms, None) => {
                    let is_whole = |order: &&List<u8>| order.len() == self.axes.list.len();
                    let whole = self.orders[..RESULT].iter().filter(is_whole).count();
                    calls::dots(tile, kernels, blocks.followed.map_or(0, |_| whole))
                }
                _ if form.has_whole_rows || blocks.followed.is_some() => {
                    calls::rows(tile, tables, kernels)
                }
                _ => calls::strips(tile, tables, (group, form.height), blocks, kernels),
            }
        }
    }
}
