//! The order in which a pass computes a tile, and the buffers that this takes.

use super::{
    limits::{LONG_ROW, LONG_RUN, SHORT_RUN},
    step::{Pass, Step, Work},
    tiling::{heavy, is_heavy},
};
use crate::{
    graph::Kind,
    layout::{Access, AxisVec, OrderBy, Space},
    simd::LINE,
    tuning::Tuning,
};

/// Whether a loop with its axes in this order reads an operand in runs of `least` bytes, or in one.
pub fn has_rows(access: &Access, order: &[usize], least: usize) -> bool {
    let mut run = 1;
    for mode in order.iter().map(|&axis| access.layout.modes[axis]) {
        if mode.stride != run as isize {
            return access.space == Space::Memory && run * access.format.size >= least;
        }
        run *= mode.extent;
    }
    access.space == Space::Memory
}

/// The destination's order of axes, in which every operand of a pass lists them.
pub fn natural(streams: &[Access]) -> AxisVec<usize> {
    (0..streams[0].layout.modes.len()).collect()
}

/// An input's order of axes, if computing in that and rearranging the result stages fewer bytes than
/// the destination's order does. `transpose(a + b)` then takes one transposition and not two.
fn inputs_order(streams: &[Access], updates: bool) -> Option<AxisVec<usize>> {
    let (inputs, natural) = (|| heavy(&streams[1..]), natural(streams));
    let staged = |order: &[usize]| -> usize {
        inputs()
            .filter(|input| !has_rows(input, order, SHORT_RUN))
            .map(|input| input.format.size)
            .sum()
    };
    let orders = inputs().map(|input| {
        let mut order = natural.clone();
        order.order_by(|&axis| (crate::node::order::pace(input.layout.modes[axis].stride), axis));
        order
    });
    // An old value has to be rearranged on the way in as well.
    let rearranged = streams[0].format.size * (1 + usize::from(updates));
    orders
        .min_by_key(|order| staged(order))
        .filter(|order| staged(order) + rearranged < staged(&natural))
}

/// Whether `step` has some operands computed, and all of those are pieces of memory.
fn only_joins(step: &Step<'_>) -> bool {
    fn computed<'g>(step: &Step<'g>) -> impl Iterator<Item = &'g Step<'g>> {
        step.edges.iter().filter_map(|edge| edge.source.inline())
    }
    let joins = |it| computed(it).next().is_none() && matches!(it.node.kind, Kind::Pieces(_));
    computed(step).next().is_some() && computed(step).all(joins)
}

/// Sizes are the bytes for each element of a tile.
pub struct Staging {
    pub order: AxisVec<usize>,
    /// That is an input's order, and not the destination's.
    pub is_reordered: bool,
    /// Something is rearranged in a buffer.
    pub rearranges: bool,
    /// All the buffers, and those of the operands whose traffic counts.
    pub size: usize,
    pub heavy_size: usize,
    /// The widest of those inputs that is rearranged, if any is.
    pub turned_size: Option<usize>,
}

impl Staging {
    pub fn new(pass: &Pass<'_>, streams: &[Access], streamed: bool, tuning: &Tuning) -> Self {
        let (target, inputs, inline) = (&streams[0], &streams[1..], pass.source.inline());
        let reordered = inline.and_then(|_| inputs_order(streams, pass.updates()));
        let (is_reordered, order) =
            (reordered.is_some(), reordered.unwrap_or_else(|| natural(streams)));
        let least =
            if inline.is_none() && streamed { tuning.direct_copy } else { tuning.direct_read() };
        let is_staged = |input: &&Access| {
            !has_rows(input, &order, if is_heavy(input) { least } else { SHORT_RUN })
        };
        let size = |input: &Access| input.format.size;

        // Inputs that lie alike beneath a computed operand are rearranged as one.
        let each = pass.source.needs().each;
        let is_new = |&(k, input): &(usize, &Access)| each == 0 || !inputs[..k].contains(input);
        let own = inputs.iter().enumerate().filter(is_new).map(|(_, input)| input);
        // The rows of a pad or a join are all copied to its one buffer.
        let (joins, mut joined, mut apart) = (inline.is_some_and(only_joins), each, 0);
        for input in own.filter(|input| is_heavy(input)).filter(is_staged) {
            match joins && input.layout.modes.first().is_some_and(|row| row.stride == 1) {
                true => joined = joined.max(size(input)),
                false => apart += size(input),
            }
        }
        let read = joined + apart;
        let through_buffer =
            inline.is_some_and(|step| streamed && !matches!(step.work, Work::Formula(_)));
        let buffers_result =
            inline.is_some() && (is_reordered || through_buffer || !has_rows(target, &order, LINE));
        let heavy_size = read + if buffers_result { size(target) } else { 0 };

        // Of an input that repeats along long rows, only a stretch of each is staged.
        let folds = |bytes| match inline.map(|step| step.work) {
            Some(Work::Formula(calls)) => calls.folds(bytes, streamed, tuning),
            _ => bytes >= LONG_RUN,
        };
        let varies = |input: &&Access| {
            let (mut bytes, mut modes) =
                (size(target), order.iter().map(|&it| input.layout.modes[it]));
            let last = modes.find(|mode| {
                bytes *= mode.extent;
                bytes >= LONG_ROW
            });
            last.is_none_or(|last| last.stride != 0 || !folds(bytes))
        };
        Self {
            is_reordered,
            rearranges: read > 0 || is_reordered,
            size: inputs
                .iter()
                .filter(is_staged)
                .filter(varies)
                .map(size)
                .fold(heavy_size, usize::max),
            heavy_size,
            turned_size: heavy(inputs).filter(is_staged).map(size).max(),
            order,
        }
    }
}
