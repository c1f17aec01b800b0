//! Copies slices of memory at a list of positions.

use super::worker::{Out, Worker, shared_run};
use crate::{
    element::Format,
    kernel::{Call, Listed},
    layout::{AxisVec, Dim, Dims, for_each_step, volume},
    node::{
        entries::{Entry, follow, stay_within},
        request::{Cuboid, Request},
    },
    plan::{
        Source,
        limits::{FEW_ENTRIES, SPARSEST, WIDE_SLICE},
    },
    simd::LANE,
    tuning::Path,
};

impl Worker<'_> {
    /// Copies a slice of memory at each entry. All is in bytes, and `slice` in the order of its targets.
    ///
    /// # Safety
    ///
    /// Each slice must be readable and its target writable.
    pub unsafe fn copy_listed(
        &mut self,
        from: *const u8,
        offsets: &[Entry],
        (slice, format): (&[Dim], Format),
        out: Out,
    ) {
        let (count, bytes) = shared_run(slice, format.size);
        let has_rows = || {
            slice.iter().any(|it| it.from.unsigned_abs() <= SPARSEST * format.size)
                && slice.iter().any(|it| it.to.unsigned_abs() == format.size)
        };
        if bytes < LANE
            && volume(slice) >= WIDE_SLICE / 2
            && (offsets.len() <= FEW_ENTRIES || has_rows())
        {
            // A slice with rows on both sides is reversed, thinned or transposed within itself, which vectors can do.
            for &(source, target) in offsets {
                // SAFETY: the caller's contract. Runs this short are not streamed.
                unsafe {
                    self.copy(
                        from.wrapping_offset(source),
                        out.at.wrapping_offset(target),
                        slice,
                        format,
                    )
                };
            }
            return;
        }
        let (&outer, rest) = slice[count..]
            .split_first()
            .filter(|_| !out.streams)
            .unwrap_or((&Dim::ONCE, &slice[count..]));
        for_each_step(rest, |source, target| {
            let call = Call {
                from: from.wrapping_offset(source),
                to: out.at.wrapping_offset(target),
                offsets,
                ahead: self.ahead,
            };
            // SAFETY: the caller's contract.
            unsafe {
                match self.writer.as_mut().filter(|_| out.streams) {
                    Some(writer) => {
                        writer.streamer.write_listed(call, bytes);
                        self.report.add(Path::Streamed);
                    }
                    None => self.tuning.isa.run(Listed { call, bytes, outer }),
                }
            }
        });
    }

    /// The address that the slices at `entries` count from, if they are all in memory. Those are then in bytes, as are the
    /// `dims` that it adds for them.
    #[inline(never)]
    pub fn locate_each(
        &self,
        source: Source<'_>,
        entries: &mut [Entry],
        slice: &[Dim],
        dims: &mut Dims,
    ) -> Option<*const u8> {
        let flat = || {
            let (below, above) = Request { start: 0, dims: slice }.range();
            let ends = |(low, high): Entry, &(at, _): &Entry| (low.min(at), high.max(at));
            let (low, high) = entries.iter().fold((isize::MAX, 0), ends);
            let all = [Dim { extent: (high - low + above - below) as usize + 1, from: 1, to: 0 }];
            self.flat(source, Request { start: low + below, dims: &all })
        };
        if let Some(from) = self.memory.of(source).map(<*mut u8>::cast_const).or_else(flat) {
            let size = source.format().size as isize;
            dims.extend(slice.iter().map(|dim| Dim { from: dim.from * size, ..*dim }));
            entries.iter_mut().filter(|_| size != 1).for_each(|entry| entry.0 *= size);
            return Some(from);
        }
        let (step, strides, cuboid) = (source.step()?, &mut AxisVec::new(), &mut Cuboid::default());
        let (origin, bounds) = self.region(step, strides)?;
        (cuboid.fit(step.shape, Request { start: entries[0].0, dims: slice })
            && stay_within(entries, (step.shape, cuboid), &|axis| bounds[axis]))
        .then(|| {
            cuboid.through(strides, dims);
            follow(entries, step.shape, (0, strides));
            origin
        })
    }
}
