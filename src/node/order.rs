//! The order in which a reduction combines its elements.
//!
//! The work is a sequence of rows of *columns*, each column with its own partial result. The columns
//! are some results, times some *lanes*: reduced indices that are kept apart until the end, so that
//! rows are long even when results are few.
//!
//! All that is here fixes the bits of float sums, the constants included. It follows from the
//! layouts of the operand as it was written, and not from the tuning or from what is stored.

use crate::{
    arena::{Arena, Fits},
    layout::{Access, AxisSet, AxisVec, Dim, Dims, Layout, MAX_RANK, Mode, OrderBy, volume},
};

/// The bytes of a panel, from which the length of a block follows.
const PANEL_BYTES: usize = 16 << 10;

/// The longest block of a run that gives one partial result.
const BLOCK: usize = 2048;

/// Rows that are added to the partial results in one visit.
pub const ROWS: usize = 4;

/// Visits that follow one another before the cascade takes over.
const LEAF: usize = 4;

/// The shortest run that is reduced along itself. Shorter ones are transposed.
pub const LONG_RUN: usize = 16;

/// The same for a fold that chooses an element, which takes longer to finish a run. No order changes its choice.
pub const LONG_SEARCH: usize = 128;

/// The same in bytes of partial results, for a fold that does not round.
const LONG_RUN_BYTES: usize = 64;

/// The fewest results that fill vectors without the help of lanes.
pub const MANY_RESULTS: usize = 32;

/// Lanes widen a row to at least this size.
const ROW_BYTES: usize = 512;

/// Elements that make a panel worth its set-up.
pub const WORTHWHILE: usize = 512;

/// What the order depends on in a fold.
#[derive(Clone, Copy)]
pub struct Needs {
    /// The size of a partial result.
    pub size: usize,
    pub rounds: bool,
    pub indexed: bool,
    pub centred: bool,
}

/// Loops over reduced elements. Each `from` steps through the operand's [`Order::numbering`], and
/// each `to` through the index that is flattened over the reduced axes.
#[derive(Clone, Copy)]
pub struct Traversal<'g> {
    /// The first element's offset and index.
    pub start: (isize, isize),
    pub lanes: &'g [Dim],
    /// The loop that a panel takes a stretch of.
    pub run: Dim,
    pub outer: &'g [Dim],
}

#[derive(Clone, Copy)]
pub struct Order<'g> {
    /// A number for each of the operand's elements, in which every loop has one stride.
    pub numbering: (isize, &'g [Mode]),
    /// The modes that are not reduced, in logical order, with their strides in that numbering.
    pub kept: &'g [Mode],
    /// If set, the run is contiguous, and each block of this length gives a column one partial
    /// result. Otherwise the columns are contiguous, and each step of the run is a row.
    pub block: Option<usize>,
    pub main: Traversal<'g>,
    /// What is left where the lanes do not divide a mode. It has the first few of the lanes.
    pub tail: Option<Traversal<'g>>,
    /// Loops over all the elements of one result, from the start of `main`.
    pub reduced: &'g [Dim],
    /// Results that are interleaved in memory, and so should be computed at once.
    pub together: usize,
    /// Elements in the smallest panel that has room for any visit.
    pub room: usize,
    /// One result at a time reads memory in order.
    pub singly: bool,
    /// The inputs are contiguous along different modes.
    pub crossed: bool,
    /// One of those is so slow a mode that a panel has only one step of it.
    pub starved: bool,
    /// Few results lie side by side in memory.
    pub narrow: bool,
    pub needs: Needs,
}

/// Sorts strides from the fastest. A broadcast is slowest of all.
pub fn pace(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

/// The input with the most bytes, and the other modes along which others of some size are contiguous.
fn leader(inputs: &[Access]) -> ([isize; MAX_RANK], AxisSet) {
    let bytes = |access: &Access| {
        let modes = access.layout.modes.iter().filter(|mode| mode.stride != 0);
        modes.fold(access.format.size, |bytes, mode| bytes.saturating_mul(mode.extent))
    };
    let fastest = |access: &Access| {
        let modes = &access.layout.modes;
        (0..modes.len()).min_by_key(|&mode| pace(modes[mode].stride))
    };
    let mut strides = [0; MAX_RANK];
    let Some(lead) = inputs.iter().rev().max_by_key(|access| bytes(access)) else {
        return (strides, AxisSet::EMPTY);
    };
    strides.iter_mut().zip(&lead.layout.modes).for_each(|(slot, mode)| *slot = mode.stride);
    let crosses =
        |other: &&Access| bytes(other) >= bytes(lead) / 16 && fastest(other) != fastest(lead);
    (strides, inputs.iter().filter(crosses).filter_map(fastest).collect())
}

/// The axes of an operand of `shape` from the slowest, as a reduction goes through them. `accesses` are
/// as for [`Order::new`].
pub fn axes_in_order(accesses: &[Access], shape: &[usize]) -> AxisVec<usize> {
    let (modes, (lead, _)) = (&accesses[0].layout.modes, leader(&accesses[1..]));
    let fastest = |axis: usize| {
        let own = modes_on(modes, shape, AxisSet::EMPTY.with(axis));
        own.iter().map(|mode| pace(lead[mode])).min().unwrap_or(usize::MAX)
    };
    let mut axes: AxisVec<usize> = (0..shape.len()).collect();
    axes.order_by(|&axis| (usize::MAX - fastest(axis), axis));
    axes
}

/// Which of `modes`, none of which straddles two axes of `shape`, lie on `axes`.
fn modes_on(modes: &[Mode], shape: &[usize], axes: AxisSet) -> AxisSet {
    let (mut next, mut found) = (0, AxisSet::EMPTY);
    for (axis, mut left) in shape.iter().copied().enumerate().rev() {
        while left > 1 {
            assert!(left % modes[next].extent == 0, "no mode straddles two axes");
            left /= modes[next].extent;
            found = if axes.contains(axis) { found.with(next) } else { found };
            next += 1;
        }
    }
    found
}

impl<'g> Order<'g> {
    /// For reducing `axes` of an operand of `shape`. `accesses` are aligned: one for the operand, in
    /// logical order, and then its inputs. The numbering is dense, unless the operand is `direct`:
    /// then it is the offset in the only input.
    pub fn new(
        accesses: &[Access],
        (shape, axes): (&[usize], AxisSet),
        (needs, direct): (Needs, bool),
        arena: &mut Arena<'g>,
    ) -> Fits<Self> {
        let (modes, inputs) = (&accesses[0].layout.modes, &accesses[1..]);
        let ((lead, crossing), is_reduced) = (leader(inputs), modes_on(modes, shape, axes));
        let sign = |mode: usize| if lead[mode] < 0 { -1 } else { 1 };
        let (mut indices, mut count) = ([0; MAX_RANK], 1);
        for mode in is_reduced.iter() {
            indices[mode] = count;
            count *= modes[mode].extent as isize;
        }
        let mut sorted: AxisVec<usize> = (0..modes.len()).collect();
        sorted.order_by(|&mode| (pace(lead[mode]), mode));

        // A reduced mode joins the one before if it carries on from that in every input.
        let mut joined = AxisSet::EMPTY;
        let mut loops: AxisVec<(usize, usize)> = AxisVec::new();
        let reduced: AxisVec<usize> =
            sorted.iter().copied().filter(|&mode| is_reduced.contains(mode)).collect();
        for (i, &mode) in reduced.iter().enumerate() {
            let joins = |stride: &dyn Fn(usize) -> isize| {
                let inner = reduced[i - 1];
                (stride(inner) * sign(inner)).wrapping_mul(modes[inner].extent as isize)
                    == stride(mode) * sign(mode)
            };
            if let Some(last) = loops.last_mut()
                && inputs.iter().all(|input| joins(&|mode| input.layout.modes[mode].stride))
                && (!needs.indexed || joins(&|mode| indices[mode]))
            {
                (joined, last.1) = (joined.with(mode), last.1 * modes[mode].extent);
            } else {
                loops.push((mode, modes[mode].extent));
            }
        }

        let mut numbering = Layout { offset: 0, modes: modes.clone() };
        if direct {
            numbering.clone_from(&inputs[0].layout);
        } else {
            let mut stride = 1;
            for &head in sorted.iter().filter(|&&mode| !joined.contains(mode)) {
                let after = reduced.iter().skip_while(|&&mode| mode != head).skip(1);
                for &mode in [head].iter().chain(after.take_while(|&&mode| joined.contains(mode))) {
                    let extent = modes[mode].extent as isize;
                    numbering.modes[mode].stride = stride * sign(mode);
                    numbering.offset += if sign(mode) < 0 { stride * (extent - 1) } else { 0 };
                    stride *= extent;
                }
            }
        }
        let mut start = (0, 0);
        for mode in is_reduced.iter().filter(|&mode| sign(mode) < 0) {
            let last = modes[mode].extent as isize - 1;
            start = (start.0 + last * numbering.modes[mode].stride, start.1 + last * indices[mode]);
        }
        let dim = |&(mode, extent): &(usize, usize)| Dim {
            extent,
            from: numbering.modes[mode].stride * sign(mode),
            to: indices[mode] * sign(mode),
        };
        let reduced = &*arena.collect(loops.iter().map(dim))?;
        let kept = || (0..modes.len()).filter(|&mode| !is_reduced.contains(mode));

        // How many results lie within one step of a reduced loop.
        let within = |i: usize| -> usize {
            let limit = loops.get(i).map_or(usize::MAX, |&(mode, _)| pace(lead[mode]));
            kept().filter(|&mode| pace(lead[mode]) < limit).map(|mode| modes[mode].extent).product()
        };
        let (size, crossed) = (accesses[0].format.size.max(1), crossing.len() > 0);
        let starved = crossing.iter().any(|mode| {
            let faster = || sorted.iter().take_while(move |&&it| it != mode);
            loops.first().is_none_or(|&(run, _)| run != mode)
                && faster().count() > 1
                && faster().map(|&it| modes[it].extent).product::<usize>() > WORTHWHILE
        });
        let (first, mut inner) = (reduced.first().map_or(1, |dim| dim.extent), within(0));
        // Windows that slide a step at a time are folded side by side, where any order gives the same.
        let sliding = loops.first().and_then(|&(run, _)| {
            let slides =
                kept().filter(|&mode| lead[mode] != 0 && pace(lead[mode]) == pace(lead[run]));
            slides.map(|mode| modes[mode].extent).filter(|&it| it >= MANY_RESULTS).max()
        });
        if !needs.rounds && !needs.indexed {
            inner = inner.max(sliding.unwrap_or(1));
        }
        let room = (PANEL_BYTES / size).max(1);
        let (mut block, mut together, mut lanes) = (None, 1, 1);
        let results: usize = kept().map(|mode| modes[mode].extent).product();
        let least = match results >= MANY_RESULTS && !needs.rounds {
            true if needs.indexed => LONG_SEARCH,
            true => LONG_RUN.max(LONG_RUN_BYTES / needs.size.max(1)),
            false => LONG_RUN,
        };
        if inner == 1 && first >= least {
            // A crossed input needs several runs at once, to use the whole of each line.
            let longest = if crossed { room / 16 } else { room / 2 }.clamp(1, BLOCK);
            block = Some(longest);
            if within(1) < 16 && (crossed || first <= longest) {
                lanes = (room / first.min(longest)).min(16);
            }
        } else {
            let interleaved = inner > 1 && inner * first >= 2 * WORTHWHILE;
            let few = if interleaved { inner } else { results };
            if few < MANY_RESULTS {
                together = few;
                lanes = (ROW_BYTES / size.max(needs.size)).div_ceil(few).next_power_of_two();
            }
        }
        let (main, tail) = Traversal::new(start, reduced, (lanes, block.is_some()), arena)?;
        let lanes = volume(main.lanes);
        let singly = block.filter(|_| sliding.is_none()).is_some_and(|block| {
            !crossed && (first > block || (lanes > 1 && lanes * first >= WORTHWHILE))
        });
        let kept = &*arena.collect(kept().map(|mode| numbering.modes[mode]))?;
        let (numbering, narrow) =
            ((numbering.offset, arena.copy(&numbering.modes)?), inner < MANY_RESULTS);
        Ok(Self {
            numbering,
            kept,
            block,
            main,
            tail,
            reduced,
            together,
            room,
            singly,
            crossed,
            starved,
            narrow,
            needs,
        })
    }

    pub fn traversals(&self) -> impl Iterator<Item = &Traversal<'g>> {
        [&self.main].into_iter().chain(&self.tail)
    }

    /// How many steps of `run` are read as [`ROWS`] streams far apart, which memory serves faster
    /// than neighbouring rows. The rest follow in order.
    pub fn streamed(&self, run: &Dim) -> usize {
        let pays = self.block.is_none() && !self.crossed && run.extent >= 2 * LONG_RUN;
        if pays && !self.needs.indexed { run.extent / ROWS * ROWS } else { 0 }
    }

    /// Visits that go into one partial result before it is merged with others.
    pub fn leaf(&self) -> usize {
        match (self.needs.rounds, self.block) {
            (false, _) => usize::MAX,
            (true, None) => LEAF,
            (true, Some(_)) => 1,
        }
    }

    /// The most partial results that a column holds at once.
    pub fn depth(&self) -> usize {
        let visits = |Traversal { run, outer, .. }: &Traversal<'_>| match self.block {
            Some(block) => run.extent.div_ceil(block) * volume(outer),
            None => (run.extent / ROWS + run.extent % ROWS) * volume(outer),
        };
        self.traversals().map(visits).sum::<usize>().div_ceil(self.leaf()).ilog2() as usize + 1
    }

    /// The bytes of partial results for each result that is computed at once.
    pub fn partial_bytes(&self) -> usize {
        (self.depth() + usize::from(self.needs.centred)) * self.needs.size * volume(self.main.lanes)
    }
}

impl<'g> Traversal<'g> {
    /// The main traversal and its tail, with up to `wanted` lanes. They are the innermost of
    /// `reduced`, or the next after the first if that is to be the run.
    fn new(
        start: (isize, isize),
        reduced: &[Dim],
        (wanted, first_runs): (usize, bool),
        arena: &mut Arena<'g>,
    ) -> Fits<(Self, Option<Self>)> {
        let (first, mut rest) = reduced.split_at(usize::from(first_runs));
        let mut lanes = Dims::new();
        while let [next, others @ ..] = rest
            && next.extent <= wanted / volume(&lanes)
        {
            lanes.push(*next);
            rest = others;
        }
        let (split, others) = rest.split_first().unwrap_or((&Dim::ONCE, &[]));
        let width = (wanted / volume(&lanes)).min(split.extent);
        let mut traversal = |skipped: usize, width: usize, extent: usize| -> Fits<Self> {
            let start =
                (start.0 + skipped as isize * split.from, start.1 + skipped as isize * split.to);
            let more = (width > 1).then_some(Dim { extent: width, ..*split });
            let lanes = arena.collect(lanes.iter().copied().chain(more))?;
            let [from, to] = [split.from, split.to].map(|step| step.wrapping_mul(width as isize));
            let mut loops = first
                .iter()
                .copied()
                .chain([Dim { extent, from, to }])
                .chain(others.iter().copied());
            let run = loops.next().expect("there is one at least");
            Ok(Self {
                start,
                lanes,
                run,
                outer: arena.collect(loops.filter(|dim| dim.extent > 1))?,
            })
        };
        let left = split.extent % width;
        let main = traversal(0, width, split.extent / width)?;
        Ok((main, if left > 0 { Some(traversal(split.extent - left, left, 1)?) } else { None }))
    }

    /// The step from the first column of a panel for a `group` of results to its second, or 0 if it has only one.
    pub fn column_step(&self, group: &[Dim]) -> isize {
        group.iter().chain(self.lanes).find(|dim| dim.extent > 1).map_or(0, |dim| dim.from)
    }

    /// How far the offset and the index of `lane` are from those of the first.
    pub fn lane(&self, mut lane: usize) -> (isize, isize) {
        self.lanes.iter().fold((0, 0), |(offset, index), dim| {
            let steps = (lane % dim.extent) as isize;
            lane /= dim.extent;
            (offset + steps * dim.from, index + steps * dim.to)
        })
    }
}
