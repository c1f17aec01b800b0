//! Transposing past the cache: a large plain copy, or the result of a tile.

use core::ops::Range;

use super::worker::{DENSE, Worker, pack, sort_by_target};
use crate::{
    arena::Arena,
    element::Format,
    kernel::{Gait, Panel},
    layout::{AxisVec, Dim, Dims, OrderBy, for_each_step, volume},
    plan::{
        Pass, Sides, Tile, Tiling, for_each_tile,
        limits::{BAND, OUTLET},
    },
    simd::{Isa, LANE, LINE, store_fence},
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
        Sides { unit, row, gait }: Sides,
        steps: Range<usize>,
    ) {
        let (each, source) =
            (pass.source.format(), self.memory.of(pass.source).expect("only memory is swept"));
        let format = Format { size: each.size * volume(&pass.dims[..unit]), ..each };
        let (size, dims, room) = (format.size, &mut Dims::new(), arena.left() / LINE * LINE - LINE);
        let scratch = (arena.buffer(room, LINE), room);
        let address =
            |start: isize| source.wrapping_offset(start * each.size as isize).cast_const();
        let visit = |tile: &Tile, next: Option<&Tile>| {
            if next.is_some() {
                self.report.add(Path::Tiled);
            }
            let next = Some(address(request(next.unwrap_or(tile), dims).0));
            let (start, to) = request(tile, dims);
            let (from, row, mut axis) = (address(start), row - unit, 0..);
            dims.retain(|dim| {
                dim.from *= each.size as isize;
                axis.next().is_some_and(|axis| {
                    axis >= unit && (axis < row + unit || tiling.tile[axis] > 1)
                })
            });
            dims[row..].order_by(|dim| dim.from);
            let (across, down) = dims.split_at(row);
            let panel = Panel { from, to, size, across, down, next, gait };
            // SAFETY: the tile is the panel.
            unsafe {
                // A tile at an edge may be too thin.
                if !panel.can_be_swept(room) {
                    return self.copy(from, to, dims, format);
                }
                self.sweep_panel(&panel, format, scratch);
                if gait.streams {
                    self.report.add(Path::Swept);
                }
            }
        };
        for_each_tile(tiling, steps, |_| 0, visit);
        store_fence();
    }

    /// Sweeps the whole lines of a panel, and copies its margins.
    ///
    /// # Safety
    ///
    /// That of [`Panel::sweep`].
    unsafe fn sweep_panel(&mut self, panel: &Panel<'_>, format: Format, scratch: (*mut u8, usize)) {
        self.report.add(Path::Transposed);
        if panel.gait.streams || !panel.is_in_step() {
            self.report.add(Path::Streamed);
        }
        let (&Panel { from, to, across, down, .. }, (head, tail)) = (panel, panel.margins());
        // SAFETY: the caller's contract.
        unsafe { panel.sweep(self.tuning.isa, scratch, self.ahead) };
        if head + tail == 0 {
            return;
        }
        let dims = &mut Dims::new();
        dims.extend(across.iter().chain(down).copied());
        // Across a seam, only the first row's head and the last row's tail are left.
        let (mut last_from, mut last_to) = (from, to);
        for axis in (0..across.len()).chain(panel.seam().map(|axis| across.len() + axis)) {
            let Dim { extent, from, to } = dims[axis];
            let last = (extent - if axis == 0 { tail } else { 1 }) as isize;
            (last_from, last_to) =
                (last_from.wrapping_offset(last * from), last_to.wrapping_offset(last * to));
            dims[axis].extent = 1;
        }
        for (from, to, columns) in [(from, to, head), (last_from, last_to, tail)] {
            dims[0].extent = columns;
            if columns > 0 {
                // SAFETY: a margin of the caller's panel, which the sweep has left.
                unsafe { self.copy(from, to, dims, format) };
            }
        }
    }

    /// Streams a result that lies across the target's rows, by a sweep or else a band at a time through `via`. Its
    /// `dims` count bytes, and come in the order of the result.
    ///
    /// # Safety
    ///
    /// That of [`stream`](Self::stream), and `via` must be an outlet.
    #[inline(never)]
    pub unsafe fn turn(
        &mut self,
        (from, via, to): (*const u8, *mut u8, *mut u8),
        dims: &mut Dims,
        format: Format,
    ) {
        self.report.add(Path::Turned);
        let (skipped, first) = sort_by_target(dims);
        let (mut run, mut bytes) = (0, format.size);
        while dims.get(run).is_some_and(|dim| dim.to == bytes as isize) {
            (run, bytes) = (run + 1, bytes * dims[run].extent);
        }
        dims[run..].order_by(|dim| dim.from.unsigned_abs());
        let (from, to) = (from.wrapping_offset(skipped), to.wrapping_offset(first));
        // SAFETY: the caller's contract.
        unsafe {
            // Such rows have no whole line, or little else.
            if bytes < LINE {
                return self.copy(from, to, dims, format);
            } else if run > 0 && self.sweep_lines((from, via, to), dims.split_at(run), format) {
                return;
            }
        }
        // A band has enough rows for a register transpose of any element, and then the longest runs.
        let (band, steps) = (&mut dims.clone(), &mut Dims::new());
        let mut share = |axes: core::ops::Range<usize>, mut room: usize| {
            for dim in &mut band[axes.clone()] {
                (dim.extent, room) = (dim.extent.min(room), (room / dim.extent).max(1));
            }
            volume(&band[axes])
        };
        let rows = share(run..dims.len(), LANE.min(BAND / format.size));
        share(0..run, BAND / format.size / rows);
        let most: AxisVec<usize> = band.iter().map(|dim| dim.extent).collect();
        let mut done: AxisVec<usize> = dims.iter().map(|_| 0).collect();
        loop {
            let (mut from, mut to) = (from, to);
            for (((part, dim), &done), &most) in band.iter_mut().zip(&*dims).zip(&done).zip(&most) {
                (from, to) = (
                    from.wrapping_offset(done as isize * dim.from),
                    to.wrapping_offset(done as isize * dim.to),
                );
                part.extent = most.min(dim.extent - done);
            }
            pack(band.iter_mut(), format, DENSE);
            steps.clear();
            steps.extend(band.iter().zip(&*dims).map(|(part, dim)| Dim {
                extent: part.extent,
                from: part.to,
                to: dim.to,
            }));
            // SAFETY: a part of the caller's box, which fits the band.
            unsafe {
                self.copy(from, via, band, format);
                self.stream(via, steps, format.size, to);
            }
            let Some(k) = (0..dims.len()).find(|&k| done[k] + most[k] < dims[k].extent) else {
                return;
            };
            done[..k].fill(0);
            done[k] += most[k];
        }
    }

    /// [`turn`](Self::turn), if the target's rows along `across` are in step. The `rest` of the dims
    /// come in the order of the result.
    ///
    /// # Safety
    ///
    /// That of `turn`.
    unsafe fn sweep_lines(
        &mut self,
        (from, via, to): (*const u8, *mut u8, *mut u8),
        (across, rest): (&[Dim], &[Dim]),
        format: Format,
    ) -> bool {
        let size = format.size;
        let continues = |&k: &usize| rest[k].from == (volume(&rest[..k]) * size) as isize;
        let (down, outer) = rest.split_at((0..rest.len()).take_while(continues).count());
        let panel = Panel {
            from,
            to,
            size,
            across,
            down,
            next: None,
            gait: Gait::new(Gait::narrowest(size), volume(down)),
        };
        let sweeps = self.tuning.isa.isa() != Isa::Portable
            && panel.can_be_swept(OUTLET)
            && Panel { down: rest, ..panel }.is_in_step();
        if sweeps {
            for_each_step(outer, |source, target| {
                let (from, to) = (from.wrapping_offset(source), to.wrapping_offset(target));
                // SAFETY: a part of the caller's box. The pass's writer fences in the end.
                unsafe { self.sweep_panel(&Panel { from, to, ..panel }, format, (via, OUTLET)) }
            });
        }
        sweeps
    }
}
