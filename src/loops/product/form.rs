//! Chooses the axis that registers lie along, and with it the kernel and what must be packed.

use super::{
    axes::{Axes, Group, List, RESULT},
    batched::BLOCKED,
    grid::TALL,
    kernels::{Kernels, WIDEST},
    tiles::{DOTS, STREAMS},
};
use crate::simd::{LINE, PAGE};

/// The cycles to start and end a call of a kernel. A further tile of that call takes half as many.
const CALL: f64 = 30.0;

/// The cycles until a sum can be added to again.
const LATENCY: f64 = 4.0;

/// The cycles for a term of a tile of one register. Each such tile of a row goes through all the lines of the others.
const LONE: f64 = 3.0;

/// The cycles for a multiplication in a grid, and to add up the lanes of one of its sums.
const MULTIPLY: f64 = 0.6;
const TOTAL: f64 = 5.0;

/// A grid has at most a register's worth of columns, within these bounds. With more, its second factor
/// would leave the nearest cache, and a row along them would waste few lanes.
const THIN: (usize, usize) = (6, 15);

/// The cycles to store a register, and a part of one.
const STORE: f64 = 2.0;
const MASKED: f64 = 6.0;

/// The cycles to pack a byte in the order that it has, and in another.
const COPY: f64 = 0.1;
const TRANSPOSE: f64 = 0.2;

/// A tile is slower by this factor if each term has its scalars in another line.
const ACROSS: f64 = 1.25;

/// Tiles of batches that read both factors again and again are slower by the first factor. Each of those that is not packed adds
/// the second, or the third if its terms compete for a few places in the cache.
const REREAD: (f64, f64, f64) = (1.2, 0.3, 1.2);

/// The second is also added if a matrix of the first factor has more elements than this, whose lines fill the nearest cache.
const NEAR: f64 = 512.0;

/// A packed result stays while all its terms go by. With more terms than a block has, the factors are
/// then packed again and again, which slows the arithmetic by this factor.
const DEEP: f64 = 256.0;
const CRAMPED: f64 = 1.15;

/// The cycles to look at the other forms.
const SEARCH: f64 = 1500.0;

/// A row takes in further axes until it has this many registers.
const LONG_ROW: usize = 8;

/// The registers that make up for starting on a row, where a tile is no more than that.
const WHOLE_ROW: usize = 16;

/// A factor that so many rows or columns read is worth a copy that suits the cache.
pub const REUSE: f64 = 64.0;

/// A factor so many times larger than the other has its terms taken in its own order.
const LARGER: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Form {
    /// The axes of the row, innermost first. They are of one group, which is not [`Group::Rows`].
    pub row: List<u8>,
    /// Which tensors go through a buffer.
    pub packed: [bool; 3],
    /// The factor in whose order the terms are taken.
    pub leader: usize,
    /// The cycles that this takes for each of their bytes.
    pub packing: [f64; 3],
    /// The registers along a whole tile, and its rows.
    pub registers: usize,
    pub height: usize,
    /// There are so few terms that a tile is one row, with its scalars in registers.
    pub has_whole_rows: bool,
    /// The columns in a tile, if the row is summed and each row of the first factor meets several.
    pub grid: Option<usize>,
    /// The row is of batches, and its tile is [`BLOCKED`].
    pub is_blocked: bool,
    /// The estimated time of the kernels, and of all.
    pub arithmetic: f64,
    cycles: f64,
}

impl Form {
    /// The quickest form, which may need the factors exchanged. It says whether they were.
    pub fn choose(axes: &mut Axes, kernels: &Kernels) -> (Self, bool) {
        let best = |axes: &Axes, groups: &[Group]| {
            let (mut best, orders) = (None::<Self>, &[0, 1, RESULT].map(|it| axes.of(it)));
            let is_first = axes.bytes()[0] < axes.bytes()[1];
            let smaller = [is_first, !is_first, false];
            for lead in (0..axes.list.len() as u8).filter(|&it| groups.contains(&axes[it].group)) {
                // Packing a tensor can make a row longer, or put matrices of batches in order.
                for forced in [[false; 3], smaller, [true, true, false], [true; 3]] {
                    let (form, is_final) = Self::along(lead, forced, (axes, orders), kernels);
                    best = best.filter(|best| best.cycles <= form.cycles).or(Some(form));
                    if best.as_ref().is_some_and(Self::is_quick) {
                        return best;
                    }
                    if is_final {
                        break;
                    }
                }
            }
            best
        };
        // Neighbouring tiles of batches share the second factor, which is read only once if it is the larger.
        let is_first_larger = axes.bytes()[0] > axes.bytes()[1];
        let groups = |has_batch: bool| {
            &[Group::Columns, Group::Terms, Group::Batch][..2 + usize::from(has_batch)]
        };
        let straight = best(axes, groups(!is_first_larger));
        if let Some(form) = straight.clone().filter(Self::is_quick) {
            return (form, false);
        }
        axes.swap();
        match (straight, best(axes, groups(is_first_larger))) {
            (Some(form), other) if other.as_ref().is_none_or(|it| form.cycles <= it.cycles) => {
                axes.swap();
                (form, false)
            }
            (_, swapped) => (swapped.expect("there is an axis"), true),
        }
    }

    /// Whether whole rows go straight to the result in runs of a page, given the first factor's `order`.
    pub fn writes_long_runs(&self, axes: &Axes, order: &[u8]) -> bool {
        let bytes =
            self.row.iter().fold(axes.size, |bytes, &it| bytes.saturating_mul(axes[it].extent));
        let next = axes.first(order, Group::Rows).or_else(|| axes.first(order, Group::Batch));
        let rows = next
            .filter(|&it| axes[it].strides[RESULT] == bytes as isize)
            .map_or(1, |it| axes[it].extent);
        self.has_whole_rows && !self.packed[RESULT] && bytes * rows >= PAGE
    }

    fn is_quick(&self) -> bool {
        self.cycles < SEARCH
    }

    /// The form whose row starts with `lead`, and whether packing more can gain nothing.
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
            packed[0] |= is_scattered(axes, &orders[0], volumes)
                || has_short_stretches(axes, &orders[0], volumes);
            packed[1] |= volumes[Group::Rows as usize] >= REUSE
                || is_crowded(axes, &orders[1], volumes, kernels);
        }

        let per_register = kernels.lanes / kernels.parts;
        let (mut row, mut len) = (List::from_iter([lead]), axes[lead].extent);
        let has_few_terms =
            group == Group::Columns && volumes[Group::Terms as usize] <= STREAMS as f64;
        let long = per_register * if has_few_terms { WHOLE_ROW } else { LONG_ROW };
        while len < long {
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
        let has_terms_first = terms == 1.0 || axes[orders[0][0]].group == Group::Terms;
        let (mut registers, mut height) = (WIDEST.min(needed), usize::MAX);
        let has_whole_rows = has_few_terms && needed > 1;
        let (mut grid, mut is_blocked) = (None, false);
        let are_reread = group == Group::Batch && rows.min(columns) > 1.0;
        let arithmetic = match group {
            _ if has_whole_rows => {
                (registers, height) = (WHOLE_ROW, 1);
                let step = (terms * parts / 2.0 + parts - 1.0).max(1.0);
                batch * lines * rows * (CALL / 2.0 + needed as f64 * step)
            }
            Group::Terms => {
                (registers, height) = (WIDEST, DOTS);
                let tiles = (batch * rows * columns / DOTS as f64).max(1.0);
                let steps = lines * (needed as f64 + 1.5);
                // Finding the rows of each pair takes two steps more.
                let pairs =
                    tiles * (1.5 * CALL + (steps + 2.0 * lines) * (LATENCY + parts * parts));
                match quickest_grid(volumes, steps, kernels).filter(|it| it.1 < pairs) {
                    Some((wide, cycles)) => {
                        (grid, height) = (Some(wide), TALL / kernels.parts);
                        cycles
                    }
                    None => pairs,
                }
            }
            Group::Batch => {
                let time = |v: f64| CALL / 2.0 + terms * (parts * v + 1.0).max(LATENCY);
                let single = rows * columns * cut(registers, &time);
                let (long, tall, wide) = BLOCKED;
                let tiles = (rows as usize).div_ceil(tall / kernels.parts) as f64
                    * (columns as usize).div_ceil(wide) as f64;
                let blocked = cut(long, &|v: f64| match v < long as f64 {
                    true => rows * columns * time(v),
                    false => {
                        tiles * (CALL + (long * tall * wide) as f64 * (STORE + terms * MULTIPLY))
                    }
                });
                is_blocked = are_reread && blocked < single;
                if is_blocked {
                    registers = long;
                }
                let strain = if are_reread { strain(axes, orders, packed) } else { 1.0 };
                lines * strain * if is_blocked { blocked } else { single }
            }
            _ => {
                let (mut least, store) =
                    (f64::INFINITY, if len < per_register { MASKED } else { STORE });
                let tile = |tall: usize, v: f64| {
                    let across = (tall * kernels.parts).next_multiple_of(2) as f64;
                    // Two multiplications go in a cycle, or two loads. Those of the row are slower,
                    // and a lone one is masked.
                    let step = (across * v).max(across + 4.0 * v) / 2.0
                        + v / 4.0
                        + if v == 1.0 { 2.0 } else { 1.0 };
                    let sums = tall as f64 * v;
                    let each = if sums == 1.0 { LONE + parts / 2.0 } else { step.max(LATENCY) };
                    CALL / 2.0 + store * sums + terms * each
                };
                for wide in (1..=registers).filter(|&it| kernels.height(it) > 0) {
                    let (rows, tall) = (rows as usize, kernels.height(wide));
                    // The rows that are left over have a lower tile, which is not much quicker.
                    let time = |v: f64| {
                        let rest = if rows % tall > 0 { tile(rows % tall, v) } else { 0.0 };
                        (rows / tall) as f64 * tile(tall, v) + rest
                    };
                    let total = batch * lines * cut(wide, &time);
                    if total < least {
                        (least, registers, height) = (total, wide, kernels.height(wide));
                    }
                }
                least * if packed[0] || has_terms_first { 1.0 } else { ACROSS }
            }
        };
        let packing = [0, 1, RESULT].map(|t| {
            let is_short = axes[lead].extent < LINE / size;
            let turns = match group.is_in(t) {
                true => is_short || orders[t].first() != Some(&lead),
                false => !has_terms_first,
            };
            if !packed[t] {
                0.0
            } else if turns {
                TRANSPOSE
            } else {
                COPY
            }
        });
        let bytes = axes.bytes();
        let leader = match packed {
            [true, false, _] => 1,
            [false, false, _] => usize::from(bytes[1] > LARGER * bytes[0]),
            _ => 0,
        };
        let is_cramped = packed[RESULT] && terms > DEEP;
        let cycles = arithmetic * if is_cramped { CRAMPED } else { 1.0 }
            + (0..3).map(|t| packing[t] * bytes[t]).sum::<f64>();
        (
            Self {
                row,
                packed,
                leader,
                packing,
                registers,
                height,
                has_whole_rows,
                grid,
                is_blocked,
                arithmetic,
                cycles,
            },
            len >= long && !are_reread,
        )
    }
}

/// The factor of [`REREAD`].
fn strain(axes: &Axes, orders: &[List<u8>; 3], packed: [bool; 3]) -> f64 {
    let is_crowded = |t: usize| {
        let mut across = orders[t].iter().filter(|&&it| axes[it].group != Group::Batch);
        across.all(|&it| axes[it].strides[t].unsigned_abs().is_multiple_of(8 * LINE))
    };
    let unpacked = (0..RESULT).filter(|&t| !packed[t]);
    let [_, rows, terms, _] = axes.volumes();
    let least = REREAD.0 + if rows * terms > NEAR { REREAD.1 } else { 0.0 };
    unpacked.fold(least, |sum, t| sum + if is_crowded(t) { REREAD.2 } else { REREAD.1 })
}

/// The columns in a tile of a thin product, and the cycles for all, given the `steps` along each sum.
fn quickest_grid(
    [columns, rows, _, batch]: [f64; 4],
    steps: f64,
    kernels: &Kernels,
) -> Option<(usize, f64)> {
    let most = (kernels.lanes / kernels.parts).clamp(THIN.0, THIN.1) as f64;
    let is_thin = (2.0..=rows.min(most)).contains(&columns);
    let each = (2..).zip(kernels.grids).filter(|it| is_thin && it.1.is_some()).map(|(wide, _)| {
        let down = (rows as usize).div_ceil(TALL / kernels.parts) as f64;
        let tiles = batch * down * (columns as usize).div_ceil(wide) as f64;
        (wide, tiles * (CALL + (TALL * wide) as f64 * (TOTAL + steps * MULTIPLY)))
    });
    each.min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Whether the factor that is read a scalar at a time is worth packing with its terms side by side.
/// Otherwise each term is in another line, which is worse still if each row is too,
/// or if all the terms compete for a few places in the cache. Lines that are of other batches never pay.
fn is_scattered(axes: &Axes, order: &[u8], [columns, _, terms, _]: [f64; 4]) -> bool {
    let stride =
        |group: Group| axes.first(order, group).map(|it| axes[it].strides[0].unsigned_abs());
    let are_apart = |group: Group, least: usize| stride(group).is_none_or(|it| it >= least);
    let Some(term) = stride(Group::Terms).filter(|&it| it >= LINE / 2) else { return false };
    if are_apart(Group::Rows, LINE / 2) && !are_apart(Group::Batch, LINE / 2) {
        return true;
    }
    let is_worse = are_apart(Group::Rows, LINE) || term % (PAGE / 2) == 0;
    match is_worse {
        _ if term < LINE => false,
        true => columns >= REUSE,
        false => terms >= 16.0 && columns * axes.size as f64 >= 16.0 * REUSE,
    }
}

/// Whether both factors are read so often, and their terms come so few at a time, that buffers should join those.
fn has_short_stretches(axes: &Axes, order: &[u8], [columns, rows, terms, _]: [f64; 4]) -> bool {
    let first = axes.first(order, Group::Terms).map(|it| axes[it]);
    columns.min(rows) >= REUSE
        && first.is_some_and(|axis| axis.extent < 16 && terms >= 4.0 * axis.extent as f64)
}

/// Whether the factor along the row is worth packing for a few tiles, because its terms compete for a few
/// places in the cache and would be gone before the next tile reads them.
fn is_crowded(axes: &Axes, order: &[u8], [_, rows, terms, _]: [f64; 4], kernels: &Kernels) -> bool {
    let Some(term) = axes.first(order, Group::Terms) else {
        return false;
    };
    let (stride, tiles) = (axes[term].strides[1].unsigned_abs(), rows / kernels.height(2) as f64);
    terms >= 16.0
        && ((stride % (PAGE / 2) == 0 && tiles > 2.0) || (stride % (4 * PAGE) == 0 && tiles > 1.0))
}
