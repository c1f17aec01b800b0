//! Transposes the result of a tile past the cache.

use super::worker::{DENSE, Worker, pack, sort_by_target};
use crate::{
    element::Format,
    kernel::{Gait, Panel},
    layout::{AxisVec, Dim, Dims, OrderBy, for_each_step, volume},
    plan::limits::{BAND, OUTLET},
    simd::{Isa, LANE, LINE},
    tuning::Path,
};

impl Worker<'_> {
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
            let dims = &across.iter().chain(down).copied().collect::<Dims>();
            for_each_step(outer, |source, target| {
                let (from, to) = (from.wrapping_offset(source), to.wrapping_offset(target));
                // SAFETY: a part of the caller's box. The pass's writer fences in the end.
                unsafe {
                    let margins =
                        self.sweep_panel(&Panel { from, to, ..panel }, (via, OUTLET), [None, None]);
                    margins.for_each(dims, &mut |source, target, dims| {
                        self.copy(
                            from.wrapping_offset(source),
                            to.wrapping_offset(target),
                            dims,
                            format,
                        )
                    });
                }
            });
        }
        sweeps
    }
}
