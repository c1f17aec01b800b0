//! Evaluating an operand at a list of positions, with no planning for each.
//!
//! The lookup is pushed down to the operand's inputs. A block of each is gathered into a buffer,
//! the fused loop runs over those, and the result is moved to its place. A plain copy skips the
//! buffers where it can.

use super::{
    fused::Pass,
    inputs::Lane,
    operand::{Loop, Loops, Operand, Position, for_each_step, offset, stride, volume},
    scratch::Scratch,
    stage::{Feed, Stager},
    tuning::Path,
};
use crate::{
    kernel::{Block, Carry, Mover, Prefetcher, Streamer, copy_gathered},
    layout::{AxisSet, Dim, Dims, Layout, Mode, Space},
    simd::{LINE, prefetch},
};

/// The most entries in a block.
const ENTRIES: usize = 256;

/// The most rows of a block that can have a partial line waiting to be streamed.
const CARRIES: usize = 128;

/// The shortest run that is worth streaming.
const STREAMED_RUN: usize = 4 * LINE;

/// Given a block's first entry, its elements, its dims and the target of its box.
type Merge<'m> = &'m dyn Fn(usize, *const u8, [Dim; 3], *mut u8);

/// A list of `count` entries, each a row-major position in some `axes` of an operand.
#[derive(Clone, Copy)]
pub struct Lookup<'l> {
    pub axes: AxisSet,
    pub count: usize,
    /// Bytes through the target from one entry to the next.
    pub to: isize,
    /// Writes the positions from some entry on.
    pub positions: &'l dyn Fn(usize, &mut [usize]),
    /// Takes each block in place of the target. An element's entries come in order.
    pub merge: Option<Merge<'l>>,
}

/// Evaluates the box that `loops` span from `at`, at each entry of the lookup.
///
/// # Safety
///
/// The box must lie inside the operand, and at index 0 of the lookup's axes. Unless the lookup
/// merges, the targets must be distinct, writable memory for the operand's elements.
pub unsafe fn gather(
    operand: &Operand<'_>,
    (at, loops): (&Position, &mut Loops),
    lookup: &Lookup<'_>,
    out: *mut u8,
) {
    let (job, modes) = (&operand.job, operand.modes(lookup.axes));
    let format = job.accesses[0].format;
    let [run, outer] = choose_loops(operand, loops, &modes);
    // A copy's only buffer is its result. Half of a tile leaves room for moving that.
    let buffered = &job.accesses[usize::from(job.kernel.copies())..];
    let sizes: usize = buffered.iter().map(|access| access.format.size).sum();
    let room = (operand.context.tuning.tile_bytes / 2 / sizes.max(1)).max(1);
    let entries = Loop { extent: lookup.count.min(ENTRIES), to: lookup.to, ..Loop::ONCE };
    let block = block_extents([run, entries, outer], room, lookup.merge.is_some());
    let held: usize = block.iter().product();

    let streams = operand.streams && format.plain;
    let (carries, spare) = if streams { (CARRIES, held * format.size) } else { (0, 0) };
    let buffers =
        buffered.iter().map(|each| Scratch::room(held * each.format.size, each.format.align));
    let bytes = buffers.sum::<usize>()
        + Scratch::room(spare, format.align)
        + Scratch::room(carries * size_of::<Carry>(), LINE)
        + Scratch::room(job.origins.len() * size_of::<Lane>(), LINE);
    let (mut mover, mut ahead) = (Mover::default(), Prefetcher::default());
    Scratch::with(bytes, &mut |mut scratch| {
        let lanes = scratch.collect(job.origins.len(), |scratch, input| {
            let format = operand.inputs()[input].format;
            Lane { row: scratch.bytes(held * format.size, format.align), pitch: 0 }
        });
        let mut gatherer = Gatherer {
            operand,
            lookup,
            modes: &modes,
            stager: Stager {
                context: operand.context,
                levels: job.levels,
                mover: &mut mover,
                ahead: &mut ahead,
            },
            result: match job.kernel.copies() {
                true => lanes[0].row.cast_mut(),
                false => scratch.bytes(held * format.size, format.align),
            },
            lanes,
            spare: scratch.bytes(spare, format.align),
            streamer: streams
                .then(|| Streamer::new(scratch.array(carries), operand.context.tuning.isa)),
        };
        for_each_step(loops, &mut { *at }, &mut |at, target| {
            for (outer, at, skipped) in cut(outer, block[2], *at) {
                for (run, at, within) in cut(run, block[0], at) {
                    let out = out.wrapping_offset(target + skipped + within);
                    // SAFETY: a part of the caller's box, and each buffer has room for a block.
                    unsafe { gatherer.strip(&at, [run, outer], block[1], out) };
                }
            }
        });
    });
}

/// Cuts a loop from `at` into pieces of `extent`, each with its start and its offset in the target.
fn cut(whole: Loop, extent: usize, at: Position) -> impl Iterator<Item = (Loop, Position, isize)> {
    (0..whole.extent).step_by(extent).map(move |first| {
        let mut at = at;
        at[whole.mode] += first as isize * whole.step;
        (Loop { extent: extent.min(whole.extent - first), ..whole }, at, first as isize * whole.to)
    })
}

/// Takes the two loops of a block out of `loops`: the one along the source's runs, if those lie
/// inside the looked-up `modes`, and then the one that is fastest in the target.
fn choose_loops(operand: &Operand<'_>, loops: &mut Loops, modes: &[Loop]) -> [Loop; 2] {
    let inputs = operand.inputs();
    let source = inputs.first().unwrap_or(&operand.job.accesses[0]);
    // A broadcast loop has no runs, and comes last.
    let distance = |each: &Loop| stride(source, each).unsigned_abs().wrapping_sub(1);
    loops.sort_unstable_by_key(distance);
    for k in (1..loops.len()).rev() {
        let (inner, outer) = (loops[k - 1], loops[k]);
        let continues =
            |inside: isize, outside| inside.wrapping_mul(inner.extent as isize) == outside;
        if continues(inner.to, outer.to)
            && inputs.iter().all(|input| continues(stride(input, &inner), stride(input, &outer)))
        {
            loops[k - 1].extent *= loops.remove(k).extent;
        }
    }
    let inside = |first: &Loop| modes.iter().all(|mode| distance(first) < distance(mode));
    let run = if loops.first().is_some_and(inside) { loops.remove(0) } else { Loop::ONCE };
    loops.sort_unstable_by_key(|each| each.to.unsigned_abs());
    [run, loops.pop_at(0).unwrap_or(Loop::ONCE)]
}

/// The extents of a block of at most `room` elements. Where the source and the target have their
/// runs along different loops, both get a share.
fn block_extents(loops: [Loop; 3], mut room: usize, merges: bool) -> [usize; 3] {
    let long = || (0..3).filter(|&k| loops[k].extent > 1);
    let reading = long().next().unwrap_or(0);
    let writing =
        long().min_by_key(|&k| loops[k].to.unsigned_abs()).filter(|_| !merges).unwrap_or(reading);
    let mut block = [1; 3];
    let reserved = if reading == writing { 1 } else { loops[reading].extent.min(room.isqrt()) };
    block[writing] = loops[writing].extent.min(room / reserved);
    room /= block[writing];
    for k in (0..3).filter(|&k| k != writing) {
        block[k] = loops[k].extent.min(room);
        room /= block[k];
    }
    block
}

struct Gatherer<'g> {
    operand: &'g Operand<'g>,
    lookup: &'g Lookup<'g>,
    /// The modes that an entry is a position in.
    modes: &'g [Loop],
    stager: Stager<'g>,
    /// A buffer for each input. Like the result, it holds a run, then entries, then outer steps.
    lanes: &'g [Lane],
    result: *mut u8,
    /// Room for the result in the target's order, on its way to the streamer.
    spare: *mut u8,
    streamer: Option<Streamer<'g>>,
}

// The unsafe methods below need what `gather` needs, and a block that fits the buffers.
impl Gatherer<'_> {
    /// Turns positions into offsets in an input, in units of `1 / scale` elements.
    fn offsets<'o>(
        &self,
        input: usize,
        positions: &[usize],
        scale: usize,
        room: &'o mut [isize],
    ) -> &'o [isize] {
        let (access, offsets) = (&self.operand.inputs()[input], &mut room[..positions.len()]);
        let mode = |each: &Loop| Mode {
            extent: each.extent,
            stride: stride(access, each) * scale as isize,
        };
        let mut layout = Layout { offset: 0, modes: self.modes.iter().map(mode).collect() };
        layout.coalesce();
        let last = layout.modes.pop().map_or(0, |mode| mode.stride);
        for (offset, &(mut position)) in offsets.iter_mut().zip(positions) {
            let mut sum = 0;
            for mode in &layout.modes {
                sum += (position % mode.extent) as isize * mode.stride;
                position /= mode.extent;
            }
            *offset = sum + position as isize * last;
        }
        offsets
    }

    /// Evaluates one piece of the box at all the entries, `height` at a time.
    unsafe fn strip(
        &mut self,
        at: &Position,
        [run, outer]: [Loop; 2],
        height: usize,
        out: *mut u8,
    ) {
        let (Lookup { count, to, positions, .. }, limit) = (*self.lookup, volume(self.modes));
        let (mut now, mut next) = (&mut [0; ENTRIES], &mut [0; ENTRIES]);
        let read = |first: usize, room: &mut [usize; ENTRIES]| {
            let entries = &mut room[..height.min(count.saturating_sub(first))];
            positions(first, entries);
            assert!(
                entries.iter().fold(0, |most, &each| each.max(most)) < limit,
                "entries lie in the operand"
            );
            entries.len()
        };
        let (mut len, room) = (read(0, now), &mut [0; ENTRIES]);
        for first in (0..count).step_by(height) {
            let following = read(first + height, next);
            self.fetch(at, [run, outer], (&now[..len], &next[..following]), room);
            let out = out.wrapping_offset(first as isize * to);
            // SAFETY: the entries have been checked.
            unsafe { self.block(at, [run, outer], (first, &now[..len]), out, room) };
            (now, next, len) = (next, now, following);
        }
    }

    /// An input's address at `at`, if its runs are contiguous memory, and their bytes.
    fn runs(&self, input: usize, at: &Position, run: Loop) -> Option<(*const u8, usize)> {
        let access = self.operand.inputs().get(input)?;
        (access.space == Space::Memory && (run.extent == 1 || stride(access, &run) == 1)).then(
            || {
                (
                    self.operand.job.address(input + 1, offset(access, at)).cast_const(),
                    run.extent * access.format.size,
                )
            },
        )
    }

    /// Asks for memory ahead of its use, since the processor cannot guess where a run will start.
    fn fetch(
        &mut self,
        at: &Position,
        [run, outer]: [Loop; 2],
        (now, next): (&[usize], &[usize]),
        room: &mut [isize],
    ) {
        for input in 0..self.lanes.len() {
            let Some((start, bytes)) = self.runs(input, at, run).filter(|runs| runs.1 >= LINE)
            else {
                continue;
            };
            let size = bytes / run.extent;
            if input == 0 && outer.extent == 1 && self.streamer.is_some() {
                // The next block is fetched while this one's stores drain.
                let offsets = self.offsets(input, next, size, room);
                self.stager.ahead.set_runs(start, offsets, bytes);
                self.stager.ahead.pace(now.len() * bytes);
                continue;
            }
            for &offset in self.offsets(input, now, size, room) {
                let lines = (0..bytes.min(4 * LINE)).step_by(LINE);
                lines.for_each(|line| prefetch(start.wrapping_offset(offset).wrapping_add(line)));
            }
        }
    }

    unsafe fn block(
        &mut self,
        at: &Position,
        [run, outer]: [Loop; 2],
        (first, entries): (usize, &[usize]),
        out: *mut u8,
        room: &mut [isize],
    ) {
        let (job, Lookup { to, merge, .. }) = (&self.operand.job, *self.lookup);
        let size = job.accesses[0].format.size;
        let dense = |size: usize| {
            let pitches =
                [1, run.extent, run.extent * entries.len()].map(|count| (count * size) as isize);
            [
                Dim { extent: run.extent, from: pitches[0], to: run.to },
                Dim { extent: entries.len(), from: pitches[1], to },
                Dim { extent: outer.extent, from: pitches[2], to: outer.to },
            ]
        };
        let across = |input: usize, to| {
            let access = &job.accesses[input + 1];
            Dim {
                extent: outer.extent,
                from: stride(access, &outer) * access.format.size as isize,
                to,
            }
        };
        // SAFETY: the box at each entry lies inside every input. The buffers are dense blocks.
        unsafe {
            let in_order = if run.extent > 1 { run.to } else { to } == size as isize;
            if job.kernel.copies()
                && merge.is_none()
                && in_order
                && let Some((start, bytes)) = self.runs(0, at, run)
            {
                let (offsets, outer) = (self.offsets(0, entries, size, room), across(0, outer.to));
                match &mut self.streamer {
                    None => return copy_gathered((start, offsets), (out, to), bytes, outer),
                    Some(streamer) if bytes >= STREAMED_RUN => {
                        self.stager.context.took(Path::Streamed);
                        for (k, &offset) in offsets.iter().enumerate() {
                            let ends = (start.offset(offset), out.offset(k as isize * to));
                            streamer.write(rows(ends, bytes, outer, 0), self.stager.ahead);
                        }
                        return;
                    }
                    Some(_) => {}
                }
            }
            for (input, access) in self.operand.inputs().iter().enumerate() {
                let (buffer, format) = (self.lanes[input].row.cast_mut(), access.format);
                let [along, pitch, apart] = dense(format.size).map(|dim| dim.from);
                if let Some((start, bytes)) = self.runs(input, at, run) {
                    let offsets = self.offsets(input, entries, format.size, room);
                    copy_gathered((start, offsets), (buffer, pitch), bytes, across(input, apart));
                    continue;
                }
                let feed = Feed { origin: job.origins[input], space: access.space, format };
                let dims =
                    [(run, along), (outer, apart)].into_iter().filter(|(each, _)| each.extent > 1);
                let dims = dims.map(|(each, to)| Dim {
                    extent: each.extent,
                    from: stride(access, &each),
                    to,
                });
                for (k, entry) in self.offsets(input, entries, 1, room).iter().enumerate() {
                    let (mut dims, to): (Dims, _) =
                        (dims.clone().collect(), buffer.offset(k as isize * pitch));
                    self.stager.stage(feed, offset(access, at) + entry, &mut dims, to);
                }
            }
            if !job.kernel.copies() {
                let columns = run.extent * entries.len() * outer.extent;
                let pass = Pass { lanes: self.lanes, out: self.result, pitch: 0, rows: 1, columns };
                job.kernel.run(self.stager.context.tuning.isa, size, &pass);
            }
            match merge {
                Some(merge) => merge(first, self.result, dense(size), out),
                None => self.store(dense(size), out),
            }
        }
    }

    /// Moves the result to the target.
    unsafe fn store(&mut self, dims: [Dim; 3], out: *mut u8) {
        let format = self.operand.job.accesses[0].format;
        let mut dims: Dims = dims.into_iter().filter(|dim| dim.extent > 1).collect();
        dims.sort_unstable_by_key(|dim| dim.to.unsigned_abs());
        // The block, packed in the target's order. Its first `joined` dims are one run in both.
        let (mut packed, mut pitch, mut joined, mut bytes) =
            (dims.clone(), format.size, 0, format.size);
        for (k, dim) in packed.iter_mut().enumerate() {
            if joined == k && dim.to == pitch as isize {
                (joined, bytes) = (k + 1, pitch * dim.extent);
            }
            (dim.to, pitch) = (pitch as isize, pitch * dim.extent);
        }
        // SAFETY: the result holds the block, and `spare` has room for it whenever there is a streamer.
        unsafe {
            if self.streamer.is_none() || bytes < STREAMED_RUN || joined == 0 {
                return self.stager.copy(self.result, out, &dims, format);
            }
            let mut from = self.result;
            if packed.iter().any(|dim| dim.from != dim.to) {
                self.stager.copy(from, self.spare, &packed, format);
                from = self.spare;
            }
            let mut rest = packed
                .iter()
                .zip(&dims)
                .skip(joined)
                .map(|(packed, dim)| Dim { from: packed.to, ..*dim });
            let [plane, planes] =
                [(); 2].map(|()| rest.next().unwrap_or(Dim { extent: 1, from: 0, to: 0 }));
            let Some(streamer) = &mut self.streamer else { unreachable!() };
            self.stager.context.took(Path::Streamed);
            for k in 0..planes.extent {
                let ends = (
                    from.offset(k as isize * planes.from).cast_const(),
                    out.offset(k as isize * planes.to),
                );
                streamer.write(rows(ends, bytes, plane, k * plane.extent), self.stager.ahead);
            }
        }
    }
}

/// Rows of `bytes` along `dim`, with a carry each from `carry` on.
fn rows((from, to): (*const u8, *mut u8), bytes: usize, dim: Dim, carry: usize) -> Block {
    Block {
        from,
        from_pitch: dim.from,
        to,
        to_pitch: dim.to,
        rows: dim.extent,
        bytes,
        carry,
        carry_pitch: 1,
    }
}
