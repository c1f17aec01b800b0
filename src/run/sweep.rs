//! Runs a pass that is swept: a large transposition of a tensor, or of a formula.

use core::ops::Range;

use super::worker::{Out, Worker};
use crate::{
    arena::Arena,
    kernel::{Feed, Gait, Margins, Panel},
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
        &Sides { unit, row, ref down, gait }: &Sides,
        steps: Range<usize>,
    ) {
        let (whole, dims) = (&mut Dims::new(), &mut Dims::new());
        let size = pass.source.format().size * volume(&pass.dims[..unit]);
        let visit = |tile: &Tile, next: Option<&Tile>| {
            if next.is_some() {
                self.report.add(Path::Tiled);
            }
            let (next, (start, to)) =
                (request(next.unwrap_or(tile), whole).0, request(tile, whole));
            dims.clear();
            dims.extend(
                (unit..row).chain(down.iter().map(|&axis| axis.into())).map(|axis| whole[axis]),
            );
            let panel = (Request { start, dims }, row - unit, next);
            // SAFETY: the tile is the panel, and what is left is a part of it.
            unsafe {
                let swept = self.sweep_tile(arena.lend(), pass.source, panel, (to, size, gait));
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

    /// Sweeps `request`, whose first `row` dims lie along a target row, unless it is too thin or there is no room.
    /// The `next` starts at that position.
    ///
    /// # Safety
    ///
    /// That of [`sweep`](Self::sweep), for one of its tiles.
    #[inline(never)]
    unsafe fn sweep_tile<'a>(
        &mut self,
        mut arena: Arena<'a>,
        source: Source<'a>,
        tile @ (request, row, next): (Request<'_>, usize, isize),
        (to, size, gait): (*mut u8, usize, Gait),
    ) -> Option<Margins> {
        let mut feed =
            source.inline().map(|step| self.feed(step, tile, &mut arena)).transpose().ok()?;
        let (each, first) =
            (source.format().size as isize, self.memory.of(source).unwrap_or_default());
        let [from, next] =
            [request.start, next].map(|start| first.wrapping_offset(start * each).cast_const());
        let from = feed.as_ref().map_or(from, |feed| feed.lined(size));
        let dims = request.dims.iter().map(|dim| Dim { from: dim.from * each, ..*dim });
        let (dims, room) = (dims.collect::<Dims>(), (arena.left() / LINE).saturating_sub(1) * LINE);
        let (across, down) = dims.split_at(row);
        let panel = &Panel { from, to, size, across, down, next: Some(next), gait };
        panel.can_be_swept(room).then(|| {
            if gait.streams {
                self.report.add(Path::Swept);
            }
            if gait.is_fed {
                self.report.add(Path::Turned);
            }
            // SAFETY: the caller's contract.
            unsafe {
                self.sweep_panel(
                    panel,
                    (arena.buffer(room, LINE), room),
                    feed.as_mut().map(|it| it as _),
                )
            }
        })
    }

    /// # Safety
    ///
    /// That of [`Panel::sweep`].
    pub unsafe fn sweep_panel(
        &mut self,
        panel: &Panel<'_>,
        scratch: (*mut u8, usize),
        feed: Option<&mut dyn Feed>,
    ) -> Margins {
        self.report.add(Path::Transposed);
        if panel.gait.streams || !panel.is_in_step() {
            self.report.add(Path::Streamed);
        }
        // SAFETY: the caller's contract.
        unsafe { panel.sweep(self.tuning.isa, scratch, feed, self.ahead) }
    }
}
