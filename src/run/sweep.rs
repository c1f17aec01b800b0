//! Runs a pass that is swept: a large transposition of a tensor, or of a formula.

use core::{ops::Range, ptr};

use super::{
    swept::Reading,
    worker::{Out, Worker},
};
use crate::{
    arena::Arena,
    kernel::{Arithmetic, Margins, Panel},
    layout::{Dim, Dims, volume},
    node::request::Request,
    plan::{Pass, Sides, Source, Tile, Tiling, for_each_tile},
    simd::{LINE, store_fence},
    tuning::Path,
};

impl Worker<'_> {
    /// `request` gives the dims, the start and the first target of a tile.
    ///
    /// # Safety
    ///
    /// That of [`Job::run`](super::pass::Job::run), for a schedule that sweeps.
    #[inline(never)]
    pub unsafe fn sweep(
        &mut self,
        mut arena: Arena<'_>,
        request: &dyn Fn(&Tile, &mut Dims) -> (isize, *mut u8),
        (pass, tiling): (&Pass<'_>, &Tiling),
        sides @ &Sides { unit, row, ref down, .. }: &Sides,
        steps: Range<usize>,
    ) {
        let (whole, dims) = (&mut Dims::new(), &mut Dims::new());
        let size = pass.source.format().size * volume(&pass.dims[..unit]);
        let visit = |tile: &Tile, next: Option<&Tile>| {
            if next.is_some() {
                self.report.add(Path::Tiled);
            }
            let (next, (start, to)) = (request(next.unwrap_or(tile), whole), request(tile, whole));
            dims.clear();
            dims.extend(
                (unit..row).chain(down.iter().map(|&axis| axis.into())).map(|axis| whole[axis]),
            );
            let panel = (Request { start, dims }, to);
            // SAFETY: the tile is the panel, and what is left is a part of it.
            unsafe {
                let swept = self.sweep_tile(arena.lend(), (pass.source, sides, size), panel, next);
                let mut fill = |offset, target, dims: &[Dim]| {
                    let dims = &whole[..unit].iter().chain(dims).copied().collect::<Dims>();
                    let (request, out) =
                        (Request { start: start + offset, dims }, to.wrapping_offset(target));
                    self.fill(arena.lend(), pass.source, request, Out::cached(out));
                };
                match swept {
                    Some(margins) => margins.for_each(dims, &mut fill),
                    None => fill(0, 0, dims),
                }
            }
        };
        for_each_tile(tiling, steps, |_| 0, visit);
        store_fence();
    }

    /// Sweeps a `tile` in elements of `size` bytes, unless it is too thin or there is no room. Its first target is `to`, and
    /// the `next` has that position and target.
    ///
    /// # Safety
    ///
    /// That of [`sweep`](Self::sweep), for one of its tiles.
    #[inline(never)]
    unsafe fn sweep_tile<'a>(
        &mut self,
        mut arena: Arena<'a>,
        (source, sides, size): (Source<'a>, &Sides, usize),
        (request, to): (Request<'_>, *mut u8),
        next: (isize, *mut u8),
    ) -> Option<Margins> {
        let (gait, axes, arena) = (sides.gait, sides.row - sides.unit, &mut arena);
        let dims = arena.copy(request.dims).ok()?;
        let mut reading = Reading { source, starts: [request.start, next.0], dims };
        let [mut feed, mut drain] = [None, None];
        if gait.drain.is_some() {
            drain = Some(self.swept((reading, false), sides, [to, next.1], arena).ok()?);
            reading = reading.beneath(sides.lead, arena).ok()?;
        }
        if gait.is_fed {
            feed = Some(self.swept((reading, true), sides, [to, next.1], arena).ok()?);
            reading = reading.beneath(0, arena).ok()?;
        }
        let lead = reading.locate(self.memory, arena).ok()?;
        // Blocks follow the lines of an input only if its elements are as wide.
        let [from, next] =
            if gait.is_fed && lead.size != size { [ptr::null(); 2] } else { lead.firsts };
        let (across, down) = lead.dims.split_at(axes);
        let panel = &Panel { from, to, size, across, down, next: Some(next), gait };
        let room = (arena.left() / LINE).saturating_sub(1) * LINE;
        panel.can_be_swept(room).then(|| {
            self.report.add(Path::Swept);
            if gait.is_fed {
                self.report.add(Path::Turned);
            }
            let formulas = [&mut feed, &mut drain].map(|it| it.as_mut().map(|it| it as _));
            // SAFETY: the caller's contract.
            unsafe { self.sweep_panel(panel, (arena.buffer(room, LINE), room), formulas) }
        })
    }

    /// # Safety
    ///
    /// That of [`Panel::sweep`].
    pub unsafe fn sweep_panel(
        &mut self,
        panel: &Panel<'_>,
        scratch: (*mut u8, usize),
        arithmetic: [Option<&mut dyn Arithmetic>; 2],
    ) -> Margins {
        self.report.add(Path::Transposed);
        if panel.gait.streams || (panel.gait.drain.is_none() && !panel.is_in_step()) {
            self.report.add(Path::Streamed);
        }
        // SAFETY: the caller's contract.
        unsafe { panel.sweep(self.tuning.isa, scratch, arithmetic, self.ahead) }
    }
}
