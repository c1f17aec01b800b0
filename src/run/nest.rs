//! Runs the loops of a formula whose operands are in memory: a plane at each step of the outer ones.

use arrayvec::ArrayVec;

use super::{
    calls::Bound,
    operand::{Operand, Row},
    plane::{Cursor, Plane},
    worker::Worker,
};
use crate::{
    layout::AxisVec,
    loops::FETCHED,
    plan::{
        Argument, Calls, Place, Step,
        limits::{COSTLY, FOLD, LONG_RUN},
    },
};

/// The loops of a cuboid, in the order that they run in.
#[derive(Clone, Copy)]
pub struct Nest<'n> {
    pub order: &'n [usize],
    pub row: &'n Row,
}

impl Worker<'_> {
    /// The arguments of `step` that its loop is to ask for.
    fn distant(
        &self,
        step: &Step<'_>,
        inputs: &[Operand<'_, '_>],
        calls: &Calls<'_>,
        Nest { order, row }: Nest<'_>,
    ) -> ArrayVec<usize, FETCHED> {
        let place = |k: usize| {
            let source = step.edges[k].source;
            let is_distant =
                inputs[k].staged.is_none() && source.bytes() >= self.tuning.prefetch_from;
            let is_held =
                source.step().is_some_and(|it| matches!(it.place.get(), Place::Held { .. }));
            inputs[k].at.ok().filter(|_| is_distant && !is_held)
        };
        let places = || (0..inputs.len()).filter_map(|k| Some((k, place(k)?.addr())));
        // Of a stencil's inputs, all but the furthest were read before. But not if that lies between their rows.
        let is_behind = |k: usize, own: usize| {
            let pitch =
                order.get(row.loops).map_or(0, |&it| inputs[k].dims[it].from.unsigned_abs());
            let gap = row.columns * inputs[k].format.size..pitch;
            let mut ahead = places().map(|(_, it)| it.wrapping_sub(own));
            ahead.any(|it| (1..self.tuning.block_bytes).contains(&it) && !(gap.contains(&it)))
        };
        let argument = |k| {
            calls.arguments.iter().position(|it| matches!(*it, Argument::Edge(own) if own == k))
        };
        places()
            .filter(|&(k, own)| !is_behind(k, own))
            .filter_map(|(k, _)| argument(k))
            .take(FETCHED)
            .collect()
    }

    pub fn plane_of(
        &self,
        step: &Step<'_>,
        (operands, calls): (&[Operand<'_, '_>], &Calls<'_>),
        nest @ Nest { order, row }: Nest<'_>,
        (outlet, streams): (Option<*mut u8>, bool),
    ) -> Plane {
        // In a streamed block that holds values, reads hide only behind the streaming or a costly function.
        let has_time = self.writer.is_none() || streams || calls.cost >= COSTLY;
        let fetches = self.ahead.in_loops > 0 && (self.held.is_empty() || has_time);
        let distant =
            if fetches { self.distant(step, &operands[1..], calls, nest) } else { ArrayVec::new() };
        // The processor takes too long to start on a part of a run, and stops while that is streamed. So
        // those are folded and fetched too.
        let bytes = row.columns * row.widest;
        let folds = !distant.is_empty()
            && bytes >= LONG_RUN
            && (streams || bytes < self.tuning.block_bytes);
        Plane {
            rows: order.get(row.loops).map_or(1, |&k| operands[0].dims[k].extent),
            columns: row.columns,
            piece: (self.tuning.piece_bytes / row.widest).max(1),
            stretch: match operands.iter().any(|it| it.periodic) {
                true => Some(row.steps * row.period),
                false => folds.then(|| FOLD.div_ceil(row.widest)),
            },
            outlet: outlet.filter(|_| operands[0].staged.is_none()),
            streams,
            distant,
        }
    }

    /// Runs a `plane` at each step of the other loops.
    ///
    /// # Safety
    ///
    /// That of [`planes`](Self::planes). Each operand must be in memory, with the nest's rows.
    #[inline(never)]
    pub unsafe fn run_nest(
        &mut self,
        plane: &Plane,
        operands: &[Operand<'_, '_>],
        Nest { order, row }: Nest<'_>,
        (cursors, bound): (&mut [Cursor], &mut Bound<'_>),
    ) {
        let (across, outer) = order[row.loops..].split_first().unzip();
        let (outer, mut index) = (outer.unwrap_or(&[]), AxisVec::new());
        index.extend(outer.iter().map(|_| 0));
        let cursor = |operand: &Operand<'_, '_>| Cursor {
            first: operand.first(),
            pitch: across.map_or(0, |&k| operand.stride(k)),
            step: operand.format.size,
            periodic: operand.periodic,
        };
        let arguments = bound.calls.arguments;
        let each = |cursors: &mut [Cursor], visit: &dyn Fn(&mut Cursor, &Operand<'_, '_>)| {
            for (own, argument) in cursors.iter_mut().zip(arguments) {
                if let Argument::Edge(k) = *argument {
                    visit(own, &operands[k + 1]);
                }
            }
        };
        each(cursors, &|own, operand| *own = cursor(operand));
        let next = |cursors: &mut [Cursor], target: &mut Cursor| {
            index.iter_mut().zip(outer).any(|(done, &k)| {
                let goes_on = *done + 1 < operands[0].dims[k].extent as isize;
                let steps = if goes_on { 1 } else { -*done };
                let step = |own: &mut Cursor, operand: &Operand<'_, '_>| {
                    own.first = own.first.wrapping_offset(steps * operand.stride(k))
                };
                each(cursors, &step);
                step(target, &operands[0]);
                *done += steps;
                goes_on
            })
        };
        // SAFETY: the caller's planes.
        unsafe { self.planes(plane, (cursors, bound), cursor(&operands[0]), next) };
    }
}
