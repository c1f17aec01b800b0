//! The operands of a formula over one cuboid: whose order the loops take, and how long the rows are.

use arrayvec::ArrayVec;

use super::worker::{Retry, pack};
use crate::{
    element::Format,
    layout::{AxisVec, Dim, Dims, OrderBy},
    node::{order::pace, request::Request},
    plan::{
        Step,
        limits::{LONG_ROW, LONG_RUN, SHORT_PLANE, SHORT_RUN, STRETCH, VECTOR},
    },
    simd::LINE,
    tuning::Tuning,
};

/// An input of the formula, or its result.
pub struct Operand<'a, 'g> {
    /// Its first element, or else the request for it.
    pub at: Result<*const u8, (&'g Step<'g>, isize)>,
    /// One for each loop. Each `from` counts bytes in memory, and otherwise positions.
    pub dims: &'a mut [Dim],
    pub format: Format,
    /// What rearranging it costs.
    pub weight: usize,
    /// The shortest run in which it is used where it lies.
    pub least: usize,
    /// The formula is costly, and so are the elements that end a row without filling a vector.
    pub costly: bool,
    /// Its buffer has one stretch of each row, which the rest repeats.
    pub periodic: bool,
    /// The bytes of that buffer, if it needs one.
    pub staged: Option<usize>,
    /// Where that is. Each `to` of the dims then counts bytes in it.
    pub buffer: *mut u8,
}

/// Whether much of a row of so many `elements` of `size` bytes may be left over from its vectors, or from the
/// four that a costly formula works on together.
pub fn is_ragged(elements: usize, size: usize) -> bool {
    let bytes = elements * size;
    elements < VECTOR * VECTOR * 2
        && (!elements.is_multiple_of(VECTOR) || bytes % (4 * LINE) * 3 >= bytes)
}

impl Operand<'_, '_> {
    /// Where the loop finds it, and the bytes of a step of loop `k` there.
    #[inline]
    pub fn first(&self) -> *const u8 {
        if self.staged.is_some() { self.buffer } else { self.at.unwrap_or(core::ptr::null()) }
    }

    #[inline]
    pub fn stride(&self, k: usize) -> isize {
        if self.staged.is_some() { self.dims[k].to } else { self.dims[k].from }
    }

    /// How many of the first loops of `order` make rows that can be used where they lie.
    pub fn reach(&self, order: &[usize]) -> Option<usize> {
        let (mut count, mut bytes) = (0, self.format.size);
        while order.get(count).is_some_and(|&k| self.dims[k].from == bytes as isize) {
            (count, bytes) = (count + 1, bytes * self.dims[order[count]].extent);
        }
        (self.at.is_ok()
            && self.least < usize::MAX
            && (count == order.len()
                || (bytes >= self.least
                    && !(self.costly
                        && is_ragged(bytes / self.format.size.max(1), self.format.size)))))
        .then_some(count)
    }

    /// Whether one element repeats along the first loop of `order`.
    pub fn is_spread(&self, order: &[usize]) -> bool {
        order.first().is_some_and(|&k| self.dims[k].from == 0)
    }

    /// Whether it comes in this order without being rearranged.
    fn follows(&self, order: &[usize]) -> bool {
        match self.at {
            Ok(_) => self.reach(order).is_some(),
            Err((step, _)) => order
                .first()
                .is_none_or(|&k| self.dims[k].from.abs() == step.needs.get().grain.direction),
        }
    }

    fn own_order(&self, order: &mut [usize]) {
        let direction = self.at.map_or_else(|(step, _)| step.needs.get().grain.direction, |_| 0);
        order.order_by(|&k| {
            (
                self.dims[k].from.abs() != direction.max(1) || self.at.is_ok(),
                pace(self.dims[k].from),
                k,
            )
        });
    }

    /// Unless it has rows in this order, gives its dims the targets of a buffer, in which an element that
    /// repeats from row to row is there once.
    #[inline(never)]
    pub fn pack(&mut self, order: &[usize], &Row { loops: row, steps, .. }: &Row) {
        if self.reach(order).is_some() {
            return;
        }
        let each = self.at.is_err_and(|(step, _)| step.each);
        if let Some(last) = order[..row].last().map(|&k| &mut self.dims[k])
            && last.from == 0
            && last.extent > steps
            && !each
        {
            (self.periodic, last.extent) = (true, steps);
        }
        let packed = &mut Dims::new();
        for (i, &k) in order.iter().enumerate() {
            if i >= row && !each && self.dims[k].from == 0 {
                self.dims[k].extent = 1;
            }
            packed.push(self.dims[k]);
        }
        self.staged = Some(pack(packed.iter_mut(), self.format, row));
        order
            .iter()
            .zip(&*packed)
            .for_each(|(&k, dim)| self.dims[k].to = if dim.extent > 1 { dim.to } else { 0 });
    }
}

/// Reverses each loop along which more bytes lie backwards than forwards, so that fewer are mirrored. It says whether it has.
#[inline(never)]
pub fn choose_directions(operands: &mut [Operand<'_, '_>]) -> bool {
    let mut has_turned = false;
    for k in 0..operands[0].dims.len() {
        let vote = |it: &Operand<'_, '_>| {
            let (from, unit) = (it.dims[k].from, if it.at.is_ok() { 1 } else { it.format.size });
            if from.unsigned_abs().saturating_mul(unit) < SHORT_RUN {
                from.signum() * it.weight as isize
            } else {
                0
            }
        };
        if operands.iter().map(vote).sum::<isize>() < 0 {
            for Operand { at, dims, .. } in &mut *operands {
                let last = dims[k].from * (dims[k].extent as isize - 1);
                *at = at
                    .map(|at| at.wrapping_offset(last))
                    .map_err(|(step, start)| (step, start + last));
                dims[k].from = -dims[k].from;
            }
            has_turned = true;
        }
    }
    has_turned
}

/// Sets `order` to that of the operand, the result first, whose order rearranges the fewest bytes. Unless the result
/// `streams`, filling rows with a repeated element counts a little too.
#[inline(never)]
pub fn choose_order(operands: &[Operand<'_, '_>], order: &mut AxisVec<usize>, streams: bool) {
    let cost = |order: &[usize]| -> usize {
        let weight =
            |it: &Operand<'_, '_>| it.weight.max(usize::from(!streams && it.is_spread(order)));
        operands.iter().filter(|it| !it.follows(order)).map(weight).sum()
    };
    order.extend(0..operands[0].dims.len());
    operands[0].own_order(order);
    let mut least = cost(order);
    if least > operands[0].weight || !operands[0].follows(order) {
        let mut other = order.clone();
        for operand in operands[1..].iter().filter(|it| it.weight > 0).take(4) {
            operand.own_order(&mut other);
            if cost(&other) < least {
                least = cost(&other);
                order.clone_from(&other);
            }
        }
    }
}

/// Has the loop take one element at a time where it lies, if each would be staged from a line of its own, as at the
/// ends of a stencil's rows. It says whether it has.
pub fn take_singly(operands: &mut [Operand<'_, '_>], order: &[usize]) -> bool {
    let is_apart = |it: &Operand<'_, '_>| {
        let pitch = order.first().map_or(0, |&k| it.dims[k].from);
        it.at.is_ok()
            && it.least < usize::MAX
            && !it.costly
            && pitch >= LINE.max(it.format.size + 1) as isize
            && order.iter().all(|&k| it.dims[k].from.abs() >= pitch)
    };
    let are_apart = operands.iter().all(is_apart);
    operands.iter_mut().filter(|_| are_apart).for_each(|it| it.least = 0);
    are_apart
}

/// How the first loops of an order make the rows of a formula.
pub struct Row {
    pub loops: usize,
    pub columns: usize,
    /// The bytes of the widest element.
    pub widest: usize,
    /// A stretch has so many `steps` of the last loop, each of `period` columns.
    pub steps: usize,
    pub period: usize,
}

impl Row {
    /// Rows are as long as the operands that are used in place allow. Transposed ones end sooner, at a gap,
    /// and so does one that repeats from there on, which is then staged once. One that repeats along a row ends it
    /// if it [`folds`](crate::plan::Calls::folds). A loop that is `cut` into bands is a row's last.
    #[inline(never)]
    pub fn of(
        operands: &[Operand<'_, '_>],
        (order, cut): (&[usize], Option<usize>),
        folds: impl Fn(usize) -> bool,
    ) -> Self {
        let limit = order.iter().position(|&k| Some(k) == cut).map_or(order.len(), |at| at + 1);
        let limit = operands.iter().filter_map(|it| it.reach(order)).fold(limit, usize::min);
        let (Operand { dims, format, costly, .. }, mut loops) = (&operands[0], 0);
        let (mut columns, mut period) = (1, 1);
        while loops < limit {
            let bytes = columns * format.size;
            let is_spread = |it: &Operand<'_, '_>| {
                it.is_spread(order) && it.dims[order[loops]].from != 0 && !folds(bytes)
            };
            let is_short = bytes < LONG_ROW || (*costly && is_ragged(columns, format.size));
            if !is_short && operands.iter().any(|it| it.reach(order).is_none() && !is_spread(it)) {
                break;
            }
            (loops, period, columns) = (loops + 1, columns, columns * dims[order[loops]].extent);
        }
        let widest = operands.iter().map(|it| it.format.size).fold(1, usize::max);
        // A stretch is whole periods, and whole pairs of vectors. A short row is not worth a call of its own.
        let pairs = (2 * VECTOR).div_ceil(1 << period.trailing_zeros());
        let steps = match columns.saturating_mul(widest) {
            bytes if !folds(bytes) => usize::MAX,
            ..LONG_RUN => (STRETCH / 2).div_ceil(widest * period).next_multiple_of(pairs),
            _ => STRETCH.div_ceil(widest * period).next_multiple_of(pairs),
        };
        Self { loops, columns, widest, steps, period }
    }

    /// Moves a longer one of `dims` up to follow the rows in `order`, if the plane of those and the next loop would be
    /// mostly starting.
    #[inline(never)]
    pub fn lengthen_plane(&self, dims: &[Dim], order: &mut [usize]) {
        let outer = &mut order[self.loops..];
        let rows = outer.first().map_or(1, |&k| dims[k].extent);
        if rows * self.columns * self.widest < SHORT_PLANE
            && let Some(at) = outer.iter().position(|&k| dims[k].extent >= 2 * rows)
        {
            outer[..=at].rotate_right(1);
        }
    }
}

/// The box in which every operand is one piece, if it is most of the loop and has rows to read in
/// place. Short rows stay whole if the result `streams`.
#[inline(never)]
pub fn interior(
    operands: &[Operand<'_, '_>],
    order: &[usize],
    streams: bool,
    tuning: &Tuning,
) -> Option<Retry> {
    let least = if streams { tuning.cut_rows_from } else { 0 };
    let (whole, mut cuts, mut inside) =
        (&*operands[0].dims, ArrayVec::new(), operands[0].format.size);
    let steps = &mut whole.iter().map(|dim| (0, dim.extent)).collect::<AxisVec<_>>();
    for Operand { at, dims, .. } in operands {
        if let &Err((step, start)) = at {
            step.narrow_to_piece(Request { start, dims }, steps);
        }
    }
    for &k in order {
        let ((first, end), extent) = (steps[k], whole[k].extent);
        if end - first < extent {
            let too_short =
                (end - first) * inside < tuning.direct_read() || end - first < extent / 4;
            if !(too_short || (inside < SHORT_RUN && extent * inside < least)) {
                _ = cuts.try_push((k, first, end));
            }
        }
        inside = inside.saturating_mul(end - first);
    }
    (!cuts.is_empty()).then_some(Retry::Around(cuts))
}
