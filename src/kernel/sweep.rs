//! Transposes a [`Panel`] from registers straight to its target: a share of its target rows at a time, and each share a
//! [`Strip`] at a time.
//!
//! Streaming stores cost about the same wherever they go, and reads are fast only in long runs. So the
//! loop follows the source, and scatters whole lines.

use core::{mem::swap, ops::Range};

use super::{
    Gait, Margins, Panel, Prefetcher, drain, feed,
    odometer::Odometer,
    patch::{Arithmetic, Patches},
    sources::{BURST, Blocks, DEEPEST, Ring, Sources},
    strip::{Carried, SKIP, Strip, piece_bytes},
};
use crate::{
    layout::volume,
    simd::{LINE, Supported},
};

/// The bytes of close source rows that are fetched during the work on as many before them.
const WINDOW: usize = 128 << 10;

/// The most blocks that are fed at a time.
const PATCH: usize = 8;

/// Which target rows a strip writes.
#[derive(Clone, Copy)]
enum Rows {
    All,
    /// Those that have a successor along this axis, or those that have none.
    Seamed(usize),
    Last(usize),
}

/// The work on one panel.
#[derive(Clone, Copy)]
struct Sweep<'s> {
    panel: &'s Panel<'s>,
    isa: Supported,
    /// See [`Strip`].
    ring: usize,
    buffers: *mut u8,
    carries: Option<*mut u8>,
    margins: Margins,
    /// The source rows of each strip but the last.
    width: usize,
}

impl Panel<'_> {
    /// The bytes of scratch that a sweep with this `ring` needs at least, and for each block of a share.
    fn needs(&self, ring: usize) -> (usize, usize) {
        let (width, tall) = (self.gait.width, LINE / self.size);
        let carry = if self.is_in_step() { 0 } else { LINE };
        let pieces = if carry > 0 || self.gait.by_rows { piece_bytes(width, self.size) } else { 0 };
        (
            Ring::bytes(width, ring) + pieces + 2 * width * size_of::<isize>(),
            tall * (size_of::<isize>() + carry),
        )
    }

    fn least(&self, ring: usize) -> usize {
        let (fixed, each) = self.needs(ring);
        fixed + BURST * each
    }

    /// The bytes for feeding it so many `blocks` at a time, and for draining it.
    fn patch_bytes(&self, blocks: usize) -> [usize; 2] {
        let Gait { width, is_fed, drain, .. } = self.gait;
        [
            if is_fed { width * feed::pitch(blocks) } else { 0 },
            drain.map_or(0, |_| drain::bytes(width, self.size)),
        ]
    }

    /// Whether both sides have a line, and `scratch` bytes are enough to work in.
    pub fn can_be_swept(&self, scratch: usize) -> bool {
        Self::takes(self.size)
            && volume(self.across).min(volume(self.down)) * self.size >= LINE
            && self.least(0) + self.patch_bytes(1).iter().sum::<usize>() <= scratch
    }

    /// Writes all of the panel but the margins that it gives.
    ///
    /// # Safety
    ///
    /// It must be [fit](Self::can_be_swept), and its elements valid on both sides, without padding and
    /// apart. Nothing may touch the target before a [`store_fence`](crate::simd::store_fence).
    /// The scratch must be a buffer of those bytes, in whole lines. There must be `arithmetic` to feed it and to drain
    /// it, exactly as its gait says.
    pub unsafe fn sweep(
        &self,
        isa: Supported,
        (buffers, mut room): (*mut u8, usize),
        arithmetic: [Option<&mut dyn Arithmetic>; 2],
        ahead: &mut Prefetcher,
    ) -> Margins {
        let (width, tall, margins) = (self.gait.width, LINE / self.size, self.margins());
        // Carries need some of the room too.
        let spare = room - self.patch_bytes(1)[1];
        let most = (spare / 8 * if self.is_in_step() { 7 } else { 5 }).min(spare - self.least(0));
        let blocks = ((most / width / LINE).saturating_sub(1) & !1).clamp(1, PATCH);
        let wraps =
            (volume(self.across), margins.seam.map_or(0, |axis| volume(&self.down[..axis])));
        let mut sizes = self.patch_bytes(blocks).into_iter();
        let patches = &mut arithmetic.map(|arithmetic| {
            room -= sizes.next()?;
            Some(Patches {
                arithmetic: arithmetic?,
                buffer: buffers.wrapping_add(room),
                blocks,
                wraps,
            })
        });
        let rings: &[usize] = match self.gait.collides && self.is_in_step() {
            true => &[DEEPEST, BURST, 1],
            false if self.gait.crowded => &[1],
            false => &[],
        };
        let ring = rings.iter().copied().find(|&ring| self.least(ring) <= room).unwrap_or(0);

        // Shares are even, and whole bursts.
        let ((fixed, each), count) = (self.needs(ring), self.blocks(volume(self.down)).count);
        let most = ((room - fixed) / each).min(self.gait.height / tall + BURST) / BURST * BURST;
        let share = count.div_ceil(count.div_ceil(most)).next_multiple_of(BURST);
        let len = 2 * width + share * tall;
        // SAFETY: the end of the scratch has room for the tables, which are written before they are borrowed.
        let (columns, targets) = unsafe {
            let first = buffers.add(room).cast::<isize>().sub(len);
            first.write_bytes(0, len);
            core::slice::from_raw_parts_mut(first, len).split_at_mut(2 * width)
        };
        let carries =
            buffers.wrapping_add(Ring::bytes(width, ring) + piece_bytes(width, self.size));
        let carries = (!self.is_in_step()).then_some(carries);
        let lines = volume(self.across).div_ceil(tall);
        let width = lines.div_ceil(lines.div_ceil(width / tall)) * tall;
        let sweep = Sweep { panel: self, isa, ring, buffers, carries, margins, width };
        for first in (0..count).step_by(share) {
            let end = count.min(first + share);
            let later = self.from.wrapping_add(end * LINE);
            let next = if end < count { self.next.and(Some(later)) } else { self.next };
            // SAFETY: the caller's contract, for some of the blocks.
            unsafe { sweep.share((first..end, next), (columns, targets), patches, ahead) };
        }
        margins
    }

    /// The blocks of the first so many target `rows`.
    fn blocks(&self, rows: usize) -> Blocks {
        Blocks::new(self.from, rows * self.size, self.size)
    }

    /// Has the first `bytes` of some source rows fetched, in place of what is in the queue.
    fn queue(&self, from: *const u8, columns: Range<usize>, bytes: usize, ahead: &mut Prefetcher) {
        let (walk, mut left) =
            (&mut Odometer::new(self.across, |dim| dim.from, columns.start), columns.len());
        ahead.clear();
        while left > 0 {
            let (offset, steps) = walk.pass(left);
            ahead.queue(
                from.wrapping_offset(offset),
                bytes,
                [(steps, self.across[0].from)].into_iter(),
            );
            left -= steps;
        }
    }
}

impl Sweep<'_> {
    /// The blocks with these `numbers` that have such `rows`. It writes the offset of each row of each, unless
    /// the row is not wanted or was in the block before.
    fn targets(&self, mut numbers: Range<usize>, rows: Rows, table: &mut [isize]) -> Blocks {
        let (Panel { down, size, .. }, height) = (*self.panel, volume(self.panel.down));
        let (tall, shift) = (LINE >> size.ilog2(), size.ilog2());
        // The column of a successor would reach past the panel.
        let (least, inner, period) = match rows {
            Rows::All => (0, 0, height),
            Rows::Seamed(axis) => (0, volume(&down[..axis]), volume(&down[..=axis])),
            Rows::Last(axis) => (height - volume(&down[..axis]), 0, height),
        };
        let all = self.panel.blocks(height - inner);
        numbers.start = numbers.start.max(least / tall);
        numbers.end = numbers.end.min(all.count);
        let start = |number| all.start(number) as usize >> shift;
        // The blocks between the first and the last adjoin.
        let (mut number, mut table) = (numbers.start, table);
        while number < numbers.end {
            let adjoining = if number == 0 && start(1) < tall { 1 } else { all.count - 1 };
            let (end, first) = (adjoining.clamp(number + 1, numbers.end), start(number));
            let offsets = table.split_off_mut(..(end - number) * tall).expect("a share fits");
            Odometer::new(down, |dim| dim.to, first).take(0, offsets);
            let done = number.checked_sub(1).map_or(0, |before| start(before) + tall).max(least);
            offsets.iter_mut().take(done - first).for_each(|offset| *offset = SKIP);
            number = end;
            if period < height {
                let mut phase = first % period;
                for offset in offsets {
                    if phase + inner >= period {
                        *offset = SKIP;
                    }
                    phase = if phase + 1 == period { 0 } else { phase + 1 };
                }
            }
        }
        all.part(numbers)
    }

    /// Sets `columns` to those from `first` on, and gives their number. The line across the seam follows a
    /// row's own. It has a strip to itself if rows without a successor are all over the panel.
    fn columns(&self, walk: &mut Odometer<'_>, first: usize, columns: &mut [isize]) -> usize {
        let (Panel { across, down, .. }, Margins { head, tail, seam, .. }) =
            (*self.panel, self.margins);
        let (end, width) = (volume(across) - tail, self.width);
        let mut count = walk.take(0, &mut columns[..width.min(end.saturating_sub(first))]);
        if let Some(axis) = seam
            && first + count == end
            && (count == 0 || (count < width && volume(&down[axis + 1..]) == 1))
        {
            count += walk.take(0, &mut columns[count..count + tail]);
            count += walk.take(down[axis].from, &mut columns[count..count + head]);
        }
        let last = columns[count.saturating_sub(1)];
        columns[count..].fill(last);
        count
    }

    /// # Safety
    ///
    /// That of [`Panel::sweep`], for the blocks with these `numbers`. The table must have room for them.
    unsafe fn share(
        &self,
        (numbers, next): (Range<usize>, Option<*const u8>),
        (columns, table): (&mut [isize], &mut [isize]),
        [fed, drained]: &mut [Option<Patches<'_>>; 2],
        ahead: &mut Prefetcher,
    ) {
        let (panel @ &Panel { size, gait, .. }, Margins { head, tail, seam, .. }) =
            (self.panel, self.margins);
        let (from, end) =
            (panel.from.wrapping_add(numbers.start * LINE), volume(panel.across) - tail);
        let (mut columns, mut coming) = columns.split_at_mut(gait.width);
        let start = || Odometer::new(panel.across, |dim| dim.from, head);
        let (walk, mut first) = (&mut start(), head);
        let mut count = self.columns(walk, first, columns);
        let (bytes, mut fetched) = (numbers.len() * LINE, first);
        let window = WINDOW.div_ceil(bytes).next_multiple_of(gait.width);
        let blocks = self.targets(numbers.clone(), Rows::All, table);
        while count > 0 {
            if let Some(next) = next.filter(|_| gait.are_close && first == fetched && first < end) {
                fetched += window;
                let (from, skip) = if fetched < end { (from, fetched) } else { (next, 0) };
                panel.queue(from, skip..end.min(skip + window), bytes, ahead);
                ahead.pace(window.min(end - first) * bytes);
            }
            let more = self.columns(walk, first + count, coming);
            let wraps = more == 0 && next.is_some();
            let fetched = if wraps { self.columns(&mut start(), head, coming) } else { more };
            let next = next.filter(|_| !gait.are_close).map(|next| Sources {
                from: if more > 0 { from } else { next },
                offsets: coming,
                count: fetched,
            });
            let carried = self.carries.map(|lines| Carried {
                lines,
                is_first: first == 0,
                is_last: more == 0,
            });
            let carried = carried.or(gait.by_rows.then_some(Carried::NOTHING));
            let course = match more {
                0 => (first, head..head + fetched, blocks.bytes().end / size),
                _ => (first, first + count..first + count + more, blocks.bytes().start / size),
            };
            if let Some(patches) = fed {
                let pitch = feed::pitch(patches.blocks);
                (0..)
                    .zip(&mut *columns)
                    .for_each(|(k, it)| *it = (k.min(count - 1) * pitch) as isize);
            }
            let mut strip = |(blocks, targets): (Blocks, &[isize]), count, next| {
                if blocks.count > 0 && count > 0 {
                    let from = panel.from.wrapping_add(blocks.first * LINE);
                    let sources = Sources { from, offsets: columns, count };
                    let (to, Self { ring, buffers, .. }) =
                        (panel.to.wrapping_add(first * size), *self);
                    let gait = &panel.gait;
                    let strip = Strip {
                        gait,
                        sources,
                        next,
                        to,
                        targets,
                        blocks,
                        carried,
                        ring,
                        size,
                        buffers,
                        ahead,
                        drain: None,
                    };
                    // SAFETY: the caller's contract. In step, the columns make whole lines of the rows, or
                    // of a row and its successor.
                    unsafe {
                        match (fed.as_mut(), drained.as_mut()) {
                            (Some(fed), it) => {
                                feed::run(self.isa, strip, (fed, it), course.clone())
                            }
                            (None, Some(it)) => {
                                drain::run(self.isa, strip, it, course.clone(), &|_, _| {})
                            }
                            (None, None) => self.isa.run(strip),
                        }
                    };
                }
            };
            // The share may end before the first row that has no successor.
            let has_last = |&axis: &usize| {
                (numbers.end * LINE / size)
                    > volume(&panel.down[..=axis]) - volume(&panel.down[..axis])
            };
            match seam.filter(|_| first + count > end).filter(has_last) {
                Some(axis) => {
                    strip(
                        (self.targets(numbers.clone(), Rows::Seamed(axis), table), table),
                        count,
                        next,
                    );
                    if first < end {
                        strip(
                            (self.targets(numbers.clone(), Rows::Last(axis), table), table),
                            end - first,
                            None,
                        );
                    }
                }
                None => strip((blocks, table), count, next),
            }
            (first, count) = (first + count, more);
            swap(&mut columns, &mut coming);
        }
    }
}
