//! Runs the loop of a formula over rows that are ready, in pieces.
//!
//! Streaming stores and prefetches go out between the pieces, so that memory is never left idle for long.

use super::{calls::Bound, worker::Worker};
use crate::{
    kernel::copy_small,
    layout::Dim,
    plan::limits::LONG_RUN,
    simd::{LANE, LINE},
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
    /// The columns of the inputs that are periodic, if any is.
    pub stretch: Option<usize>,
    /// The buffer through which the result passes, if it is streamed or overwrites an input.
    pub outlet: Option<*mut u8>,
    pub streams: bool,
    /// The argument that lies beyond the near caches, if one does.
    pub distant: Option<usize>,
}

impl Worker<'_> {
    /// # Safety
    ///
    /// The cursors must be those of the calls' arguments, and they and `target` have the plane's rows.
    /// An outlet must have room for a piece and a line.
    #[inline(never)]
    pub unsafe fn plane(
        &mut self,
        plane: &Plane,
        (cursors, bound): (&[Cursor], &mut Bound<'_>),
        target: Cursor,
    ) {
        let (&Plane { rows, columns, piece, stretch, outlet, streams, distant }, size) =
            (plane, target.step);
        let paced = outlet.is_some() || self.ahead.is_busy();
        let piece = if paced { piece } else { usize::MAX };
        let (piece, effort) = (piece.min(bound.room), bound.calls.effort());
        // The compiler's check that rows do not overlap fails for a negative pitch, and takes scalar code.
        let goes_back = || cursors.iter().chain([&target]).any(|it| it.pitch < 0);
        let singly = stretch.is_some() || (columns >= LANE && goes_back());
        let height = if singly { 1 } else { (piece / columns).max(1) };
        // A row with a periodic input is folded into rows of one stretch.
        let fold = |it: &Cursor| if it.periodic { 0 } else { stretch.unwrap_or(0) * it.step };
        let pitch = |it: &Cursor| if singly { fold(it) as isize } else { it.pitch };
        bound.lanes.iter_mut().zip(cursors).for_each(|(lane, cursor)| lane.pitch = pitch(cursor));
        // The processor does not follow a run that a loop reads in short stretches.
        let distant = distant.filter(|&k| {
            let bytes = stretch.unwrap_or(columns) * cursors[k].step;
            bound.lanes[k].pitch as usize == bytes && (LINE..LONG_RUN).contains(&bytes)
        });
        let (mut row, mut column, mut phase) = (0, 0, 0);
        while row < rows {
            let at = |it: &Cursor| {
                let column = if it.periodic { phase } else { column };
                it.first.wrapping_offset(row as isize * it.pitch).wrapping_add(column * it.step)
            };
            bound.lanes.iter_mut().zip(cursors).for_each(|(lane, cursor)| lane.row = at(cursor));
            if let Some(lane) = distant.map(|k| bound.lanes[k]) {
                bound.fetched = (
                    lane.row.wrapping_add(self.ahead.in_loops),
                    (lane.pitch as usize).div_ceil(LINE),
                );
            }
            let (to, rows) = (at(&target).cast_mut(), height.min(rows - row));
            let mut count = piece.min(columns - column);
            if paced
                && stretch.is_none()
                && column + count < columns
                && LINE.is_multiple_of(size)
                && piece * size > LINE
            {
                // A piece ends on a line.
                count -= (to.addr() + count * size) % LINE / size;
            }
            let (folds, width) = match stretch {
                Some(stretch) if phase == 0 && count >= stretch => (count / stretch, stretch),
                Some(stretch) => (1, count.min(stretch - phase)),
                None => (1, count),
            };
            count = folds * width;
            let (out, pitch) =
                outlet.map_or((to, pitch(&target)), |buffer| (buffer, (width * size) as isize));
            // SAFETY: a piece of the caller's rows. One that is streamed fits the outlet.
            unsafe {
                bound.run(self.tuning.isa, (out, pitch), (rows * folds, width));
                self.ahead.advance(rows * count * size * (effort - usize::from(outlet.is_some())));
                let rows = Dim { extent: rows, from: pitch, to: target.pitch };
                if outlet.is_some() && streams {
                    self.stream(out, &[rows], count * size, to);
                } else if outlet.is_some() {
                    copy_small(out, to, &[rows], count * size);
                    self.ahead.advance(rows.extent * count * size);
                }
            }
            (column, phase) =
                (column + count, if Some(phase + width) == stretch { 0 } else { phase + width });
            if column == columns {
                (row, column, phase) = (row + rows, 0, 0);
            }
        }
    }
}
