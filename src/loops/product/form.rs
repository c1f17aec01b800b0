//! Chooses the axis that registers lie along, and with it the kernel and what must be packed.

use super::{
    axes::{Axes, Group, List, RESULT},
    kernels::{Kernels, WIDEST},
    tiles::DOTS,
};
use crate::simd::{LINE, PAGE};

/// The cycles to start and end a call of a kernel.
const CALL: f64 = 30.0;

/// The cycles until a sum can be added to again.
const LATENCY: f64 = 4.0;

/// The cycles to pack a byte in the order that it has, and in another.
const COPY: f64 = 0.05;
const TRANSPOSE: f64 = 0.15;

/// A row takes in further axes until it has this many registers.
const LONG_ROW: usize = 8;

/// A factor that so many rows or columns read is worth a copy that suits the cache.
const REUSE: f64 = 64.0;

#[derive(Clone, Debug)]
pub struct Form {
    /// The axes of the row, innermost first. They are of one group, which is not [`Group::Rows`].
    pub row: List<u8>,
    /// Which tensors go through a buffer.
    pub packed: [bool; 3],
    /// The registers along a whole tile, and its rows.
    pub registers: usize,
    pub height: usize,
    /// The estimated time of the kernels, and of all.
    pub arithmetic: f64,
    cycles: f64,
}

impl Form {
    /// The quickest form, which may need the factors exchanged. It says whether they were.
    pub fn choose(axes: &mut Axes, kernels: &Kernels) -> (Self, bool) {
        let best = |axes: &Axes, groups: &[Group]| {
            let (mut best, orders) = (None::<Self>, &[0, 1, RESULT].map(|it| axes.of(it)));
            for lead in (0..axes.list.len() as u8).filter(|&it| groups.contains(&axes[it].group)) {
                // A row that ends early in a tensor can be made longer by packing that.
                for forced in [[false; 3], [true, true, false], [true; 3]] {
                    let (form, is_long) = Self::along(lead, forced, (axes, orders), kernels);
                    best = best.filter(|best| best.cycles <= form.cycles).or(Some(form));
                    if is_long {
                        break;
                    }
                }
            }
            best
        };
        let straight = best(axes, &[Group::Columns, Group::Terms, Group::Batch]);
        axes.swap();
        match (straight, best(axes, &[Group::Columns])) {
            (Some(form), other) if other.as_ref().is_none_or(|it| form.cycles <= it.cycles) => {
                axes.swap();
                (form, false)
            }
            (_, swapped) => (swapped.expect("there is an axis"), true),
        }
    }

    /// The form whose row starts with `lead`, and whether that row is as long as it need be.
    fn along(
        lead: u8,
        forced: [bool; 3],
        (axes, orders): (&Axes, &[List<u8>; 3]),
        kernels: &Kernels,
    ) -> (Self, bool) {
        let (group, size, volumes) = (axes[lead].group, axes.size, axes.volumes());
        let mut packed = [0, 1, RESULT].map(|t| {
            let breaks = forced[t] || axes[lead].strides[t] != size as isize;
            !axes.in_memory[t] || (group.is_in(t) && breaks)
        });
        if group == Group::Columns {
            packed[0] |= is_scattered(axes, &orders[0], volumes[Group::Columns as usize]);
            packed[1] |= volumes[Group::Rows as usize] >= REUSE;
        }

        let per_register = kernels.lanes / kernels.parts;
        let (mut row, mut len) = (List::from_iter([lead]), axes[lead].extent);
        let is_long = |len: usize| {
            len >= LONG_ROW * per_register
                || (len >= 3 * per_register && len.is_multiple_of(per_register))
        };
        while !is_long(len) {
            let continues = |it: &&u8| {
                let lies_next = |t: usize| axes[**it].strides[t] == (len * size) as isize;
                let fits = |t: usize| packed[t] || !group.is_in(t) || lies_next(t);
                axes[**it].group == group && !row.contains(it) && (0..3).all(fits)
            };
            let Some(&next) = orders[1].iter().find(continues) else { break };
            row.push(next);
            len = len.saturating_mul(axes[next].extent);
        }

        let (needed, [columns, rows, terms, batch]) = (len.div_ceil(per_register), volumes);
        let (lines, parts) = (volumes[group as usize] / len as f64, kernels.parts as f64);
        // The time for all of a row, in tiles of so many `registers`, and for the tile that is left.
        let cut = |registers: usize, time: &dyn Fn(f64) -> f64| {
            let rest = if needed % registers > 0 { time((needed % registers) as f64) } else { 0.0 };
            (needed / registers) as f64 * time(registers as f64) + rest
        };
        let (mut registers, mut height) = (WIDEST.min(needed), usize::MAX);
        let arithmetic = match group {
            Group::Terms => {
                (registers, height) = (WIDEST, DOTS);
                let tiles = (batch * rows * columns / DOTS as f64).max(1.0);
                tiles * (2.0 * CALL + lines * (needed as f64 + 1.5) * (LATENCY + parts))
            }
            Group::Batch => {
                let time = |v: f64| CALL / 2.0 + terms * (parts * v + 1.0).max(LATENCY);
                lines * rows * columns * cut(registers, &time)
            }
            _ => {
                let mut least = f64::INFINITY;
                for wide in (1..=registers).filter(|&it| kernels.height(it) > 0) {
                    let tall = (kernels.height(wide) as f64).min(rows);
                    let across = (tall as usize * kernels.parts).next_multiple_of(2) as f64;
                    // Two multiplications go in a cycle, or two loads. Those of the row are slower.
                    let step = |v: f64| (across * v).max(across + 4.0 * v) / 2.0 + v / 4.0;
                    let time = |v: f64| CALL + 2.0 * tall * v + terms * step(v).max(LATENCY);
                    let total = batch * lines * rows / tall * cut(wide, &time);
                    if total < least {
                        (least, registers, height) = (total, wide, kernels.height(wide));
                    }
                }
                least
            }
        };
        let packing = |t: usize| {
            let keeps_order = !group.is_in(t) || orders[t].first() == Some(&lead);
            let bytes = size as f64 * volumes.iter().product::<f64>() / volumes[t];
            let is_short = group.is_in(t) && axes[lead].extent < LINE / size;
            bytes * if keeps_order && !is_short { COPY } else { TRANSPOSE }
        };
        let cycles = arithmetic + (0..3).filter(|&t| packed[t]).map(packing).sum::<f64>();
        (Self { row, packed, registers, height, arithmetic, cycles }, is_long(len))
    }
}

/// Whether the factor that is read a scalar at a time would waste the cache where it lies: if its
/// lines are shared with other batches, or its terms compete for the same few places in the cache.
fn is_scattered(axes: &Axes, order: &[u8], columns: f64) -> bool {
    let stride = |axis: u8| axes[axis].strides[0].unsigned_abs();
    let Some(&first) = order.iter().find(|&&it| axes[it].group != Group::Batch) else {
        return false;
    };
    let term = order.iter().find(|&&it| axes[it].group == Group::Terms);
    let collides = term.is_some_and(|&it| stride(it) > 0 && stride(it) % (PAGE / 2) == 0);
    columns >= REUSE && (stride(first) >= LINE || collides)
}
