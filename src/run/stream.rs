//! Writing the output of a pass past the cache.

use crate::{
    arena::{Arena, reserved},
    kernel::{Block, Prefetcher, Streamer},
    layout::{AxisVec, Dim},
    plan::{Pass, Schedule},
    simd::{LINE, Supported},
};

/// A row that ends inside a line leaves those bytes in a carry, for the tile that continues it. The
/// writer knows from an address which carry that is.
pub struct Writer<'w> {
    pub streamer: Streamer<'w>,
    first: usize,
    /// From the outermost, the bytes and the carries from one index to the next.
    axes: AxisVec<(usize, usize)>,
}

impl<'w> Writer<'w> {
    /// `first` is the address of the pass's first target.
    #[inline(never)]
    pub fn new(
        pass: &Pass<'_>,
        schedule: &Schedule,
        first: *mut u8,
        isa: Supported,
        arena: &mut Arena<'w>,
    ) -> Self {
        let (size, pitches) = (pass.source.format().size, schedule.carry_pitches().0);
        let axes =
            pass.dims.iter().zip(pitches).map(|(dim, pitch)| (dim.to as usize * size, pitch));
        let mut axes: AxisVec<_> = axes.skip_while(|axis| axis.1 == 0).collect();
        axes.reverse();
        Self {
            streamer: Streamer::new(reserved(arena.uninit(schedule.carries)), isa),
            first: first.addr(),
            axes,
        }
    }

    #[inline]
    fn carry(&self, at: *mut u8) -> usize {
        let mut offset = at.addr().wrapping_sub(self.first);
        self.axes.iter().fold(0, |carry: usize, &(bytes, pitch)| {
            let index = offset / bytes;
            offset %= bytes;
            carry.wrapping_add(index.wrapping_mul(pitch))
        })
    }

    /// # Safety
    ///
    /// That of [`Streamer::write_ends`].
    #[inline]
    pub unsafe fn write_ends(
        &mut self,
        from: *const u8,
        to: *mut u8,
        bytes: usize,
        ahead: &mut Prefetcher,
    ) {
        if !(to.addr() | bytes).is_multiple_of(LINE) {
            // SAFETY: the caller's contract.
            unsafe { self.streamer.write_ends((from, to), bytes, self.carry(to), ahead) };
        }
    }

    /// Streams a box whose dims count bytes, and come in the order of their targets.
    ///
    /// # Safety
    ///
    /// Its rows must be as [`Streamer::write`] needs them.
    pub unsafe fn write(
        &mut self,
        from: *const u8,
        mut dims: &[Dim],
        mut bytes: usize,
        to: *mut u8,
        ahead: &mut Prefetcher,
    ) {
        while let [dim, rest @ ..] = dims
            && (dim.extent == 1 || (dim.from == bytes as isize && dim.to == bytes as isize))
        {
            (dims, bytes) = (rest, bytes * dim.extent);
        }
        let (&Dim { extent: rows, from: from_pitch, to: to_pitch }, outer) =
            dims.split_first().unwrap_or((&Dim::ONCE, &[]));
        // The carries from each step of a dim to the next.
        let pitch = |bytes: isize| {
            let axis = self.axes.iter().find(|axis| axis.0 <= bytes as usize);
            axis.map_or(0, |&(each, pitch)| (bytes as usize / each).wrapping_mul(pitch))
        };
        let (carry, carry_pitch) = (self.carry(to), pitch(to_pitch));
        let mut block = Block { from, from_pitch, to, to_pitch, rows, bytes, carry, carry_pitch };
        let mut steps = AxisVec::new();
        steps.extend(outer.iter().map(|dim| (0, pitch(dim.to))));
        'blocks: loop {
            // SAFETY: rows of the caller's box.
            unsafe { self.streamer.write(block, ahead) };
            for (dim, (i, pitch)) in outer.iter().zip(&mut steps) {
                let by = if *i + 1 < dim.extent as isize { 1 } else { -*i };
                *i += by;
                (block.from, block.to) = (
                    block.from.wrapping_offset(by * dim.from),
                    block.to.wrapping_offset(by * dim.to),
                );
                block.carry = block.carry.wrapping_add(pitch.wrapping_mul(by as usize));
                if by == 1 {
                    continue 'blocks;
                }
            }
            return;
        }
    }
}
