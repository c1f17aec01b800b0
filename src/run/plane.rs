//! Runs the loop of a formula over rows that are ready, in pieces.
//!
//! Streaming stores and prefetches go out between the pieces, so that memory is never left idle for long.

use arrayvec::ArrayVec;

use super::{calls::Bound, worker::Worker};
use crate::{
    kernel::{copy_small, unshadowed},
    layout::Dim,
    loops::{FETCHED, Fetched, Lane, Streamed, Traffic},
    plan::limits::{LONG_RUN, SHORT_RUN},
    simd::{LINE, PAGE},
    tuning::Path,
};

/// An argument or the result: its first element, and the bytes to the next row and to the next column.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub first: *const u8,
    pub pitch: isize,
    pub step: usize,
    /// It has only the first stretch of each row, which the rest repeats.
    pub periodic: bool,
}

pub struct Plane {
    pub rows: usize,
    pub columns: usize,
    /// The most elements between two turns of the prefetcher, or in the outlet.
    pub piece: usize,
    /// Each row is folded into stretches of so many columns, which is all that a periodic input has.
    pub stretch: Option<usize>,
    /// The buffer through which the result passes, if it is streamed or overwrites an input.
    pub outlet: Option<*mut u8>,
    pub streams: bool,
    /// The arguments that the loop asks for, since they lie beyond the near caches.
    pub distant: ArrayVec<usize, FETCHED>,
}

impl Plane {
    /// The folds of the next piece of a row, and the columns of each. It starts at `column`, whose target is `skew`
    /// bytes into a line, and at that `phase` of the inputs that are periodic, if any is.
    #[inline(always)]
    fn cut(
        &self,
        most: usize,
        (column, phase): (usize, Option<usize>),
        (skew, size): (usize, usize),
    ) -> (usize, usize) {
        let mut count = most.min(self.columns - column);
        if phase.is_none()
            && column + count < self.columns
            && LINE.is_multiple_of(size)
            && count * size > LINE
        {
            // A piece ends on a line. What fills no fold goes first, so that later folds start on one.
            count -= (skew + count * size) % LINE / size;
            let rest = self.stretch.map_or(0, |stretch| count % stretch);
            count = if skew > 0 && rest * size >= LINE { rest } else { count };
        }
        match (self.stretch, phase.unwrap_or(0)) {
            (Some(stretch), 0) if count >= stretch => (count / stretch, stretch),
            (Some(stretch), phase) => (1, count.min(stretch - phase)),
            (None, _) => (1, count),
        }
    }
}

impl Worker<'_> {
    /// The arguments that the loop asks for, since the processor does not follow a run that is read in short stretches.
    /// Each has the bytes by which the requests lead, and those of one request.
    fn leads(
        &self,
        plane: &Plane,
        cursors: &[Cursor],
        lanes: &[Lane],
    ) -> ArrayVec<(usize, isize, usize), FETCHED> {
        let skips = self.held.is_empty() && self.ahead.runs() == 0;
        let adjoin =
            |bytes: usize, pitch: isize| (bytes..=bytes + LINE).contains(&(pitch as usize));
        let stretch = |k: usize| plane.stretch.unwrap_or(plane.columns) * cursors[k].step;
        let request = |&k: &usize| {
            let (bytes, pitch) = (stretch(k), lanes[k].pitch);
            match (LINE..LONG_RUN).contains(&bytes) {
                true if adjoin(bytes, pitch) => Some((k, pitch as usize)),
                true if skips && pitch.unsigned_abs() >= bytes => Some((k, bytes + LINE - 1)),
                _ => None,
            }
        };
        let asked = plane.distant.iter().filter_map(request);
        let share = self.ahead.in_loops / asked.clone().count().max(1);
        let lead = |Cursor { pitch, step, .. }| {
            let row = plane.columns * step;
            match self.held_run {
                Some(run) => (run * step) as isize,
                // What follows a short row in memory is not what is read next.
                None if skips && row < 4 * PAGE && pitch != 0 && !adjoin(row, pitch) => {
                    pitch.wrapping_mul(share.div_ceil(row) as isize)
                }
                None => share as isize,
            }
        };
        asked.map(|(k, bytes)| (k, lead(cursors[k]), bytes)).collect()
    }

    /// Runs a plane, and another for as long as `next` moves the cursors and the target on to one.
    ///
    /// # Safety
    ///
    /// The cursors must be those of the calls' arguments, and they and `target` have the plane's rows.
    /// An outlet must have [`OUTLET`](crate::plan::limits::OUTLET) bytes.
    #[inline(always)]
    pub unsafe fn planes(
        &mut self,
        plane: &Plane,
        (cursors, bound): (&mut [Cursor], &mut Bound<'_>),
        mut target: Cursor,
        mut next: impl FnMut(&mut [Cursor], &mut Cursor) -> bool,
    ) {
        let (&Plane { rows, columns, piece, stretch, outlet, streams, .. }, size) =
            (plane, target.step);
        let piece = if outlet.is_some() || self.ahead.is_busy() { piece } else { usize::MAX };
        let (piece, effort) = (piece.min(bound.room), bound.calls.effort());
        let singly = stretch.is_some();
        let height = if singly { 1 } else { (piece / columns).max(1) };
        let fold = |it: &Cursor| if it.periodic { 0 } else { stretch.unwrap_or(0) * it.step };
        let pitch = |it: &Cursor| if singly { fold(it) as isize } else { it.pitch };
        bound.lanes.iter_mut().zip(&*cursors).for_each(|(lane, cursor)| lane.pitch = pitch(cursor));

        let distant = self.leads(plane, cursors, bound.lanes);
        // Such a loop also streams its rows, if a panic in it could tear no element.
        let gap = if height > 1 { (target.pitch as usize).wrapping_sub(columns * size) } else { 0 };
        let may_stream = streams
            && !distant.is_empty()
            && LINE.is_multiple_of(size)
            && (target.pitch as usize).is_multiple_of(size)
            && (gap == 0 || (gap as isize > 0 && columns * size >= SHORT_RUN));

        let (mut row, mut column, mut phase) =
            (0, 0, cursors.iter().any(|it| it.periodic).then_some(0));
        loop {
            let at = |it: &Cursor| {
                let column = phase.filter(|_| it.periodic).unwrap_or(column);
                it.first.wrapping_offset(row as isize * it.pitch).wrapping_add(column * it.step)
            };
            bound.lanes.iter_mut().zip(&*cursors).for_each(|(lane, cursor)| lane.row = at(cursor));
            let (to, rows, traffic) =
                (at(&target).cast_mut(), height.min(rows - row), &mut Traffic::default());
            let (skew, head) = (to.addr() % LINE, to.addr().wrapping_neg() % LINE);
            let loop_streams = may_stream && skew & (size - 1) == 0;
            let (folds, width) = plane.cut(piece, (column, phase), (skew, size));
            let (count, bytes) = (folds * width, folds * width * size);
            let outlet = outlet.map(|it| if size <= LINE { unshadowed(it, to) } else { it });
            let (out, pitch) = match outlet {
                // Rows start on its lines, since a store across two would hold up those that are streamed.
                Some(buffer) if loop_streams => {
                    let (from, to) = (buffer.wrapping_add(head), to.wrapping_add(head));
                    traffic.streamed = Some(Streamed { from, to, gap });
                    (
                        buffer,
                        (width * size).next_multiple_of(if gap > 0 { LINE } else { 1 }) as isize,
                    )
                }
                Some(buffer) => (buffer, (width * size) as isize),
                None => (to, pitch(&target)),
            };
            for &(k, lead, bytes) in &distant {
                let Lane { row, pitch } = bound.lanes[k];
                traffic.fetched.push(Fetched { next: row.wrapping_offset(lead), bytes, pitch });
            }
            // SAFETY: a piece of the caller's rows. One that is streamed fits the outlet.
            unsafe {
                bound.run(
                    self.tuning.isa,
                    (out, pitch),
                    (rows * folds, width),
                    Some(traffic).filter(|_| !distant.is_empty()),
                );
                self.ahead.advance(rows * bytes * (effort - usize::from(outlet.is_some())));
                let across = [Dim { extent: rows, from: pitch, to: target.pitch }];
                match (outlet, &mut self.writer) {
                    (None, _) => {}
                    (_, Some(writer)) if loop_streams => {
                        self.report.add(Path::Streamed);
                        let (rows, bytes) =
                            if gap == 0 { (1, rows * bytes) } else { (rows as isize, bytes) };
                        for k in 0..rows {
                            writer.write_ends(
                                out.offset(k * pitch),
                                to.offset(k * target.pitch),
                                bytes,
                                self.ahead,
                            );
                        }
                    }
                    _ if streams => self.stream(out, &across, bytes, to),
                    _ => {
                        copy_small(out, to, &across, bytes);
                        self.ahead.advance(rows * bytes);
                    }
                }
            }
            (column, phase) = (
                column + count,
                phase.map(|it| if Some(it + width) == stretch { 0 } else { it + width }),
            );
            if column == columns {
                (row, column, phase) = (row + rows, 0, phase.map(|_| 0));
            }
            if row == plane.rows {
                if !next(cursors, &mut target) {
                    return;
                }
                row = 0;
            }
        }
    }
}
