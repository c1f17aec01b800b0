//! One thread's way to read a source, and its way to write.
//!
//! The unsafe methods of a [`Worker`], in this file and the others, share one contract:
//!
//! 1. A request lies within its source, which belongs to the pass that the worker was made for.
//! 2. Its targets are distinct, aligned and writable memory for the source's elements, and overlap
//!    nothing that it reads. They are initialised if the pass updates them.
//! 3. The arena has at least the source's floor.

use super::stream::Writer;
use crate::{
    Error,
    arena::Arena,
    element::Format,
    graph::Kind,
    kernel::{Method, Mover, Prefetcher},
    layout::{AxisVec, Dim, Dims, OrderBy, Span, for_each_box, make_forwards},
    node::request::{Cuboid, Request, flatten, for_each_cuboid},
    plan::{
        Place, Regions, Source, Step, Work,
        limits::{BUFFERS, UNSTAGED},
        resolve,
    },
    simd::LINE,
    tuning::{Path, Report, Tuning},
};

/// Where the offsets of the destination and of stored steps count from.
#[derive(Clone, Copy)]
pub struct Memory {
    pub destination: *mut u8,
    pub store: *mut u8,
}

impl Memory {
    /// The address of position 0 of a source that is all in memory.
    #[inline]
    pub fn of(self, source: Source<'_>) -> Option<*mut u8> {
        match source {
            Source::Memory(node) => match node.kind {
                Kind::Memory { start, .. } => Some(start.cast_mut()),
                Kind::Scalar { value, .. } => Some(value.0.cast_mut()),
                _ => unreachable!("only a leaf is in memory"),
            },
            Source::Destination(_) => Some(self.destination),
            Source::Step(step) => {
                let Place::Stored(offset) = step.place.get() else { return None };
                let start = self.store.wrapping_add(offset);
                Some(start.wrapping_add(start.addr().wrapping_neg() & (source.format().align - 1)))
            }
        }
    }
}

/// Where a request's targets count from.
#[derive(Clone, Copy)]
pub struct Out {
    pub at: *mut u8,
    /// They are in the pass's output, and go past the cache. They cannot be read back.
    pub streams: bool,
}

impl Out {
    pub fn cached(at: *mut u8) -> Self {
        Self { at, streams: false }
    }

    pub fn offset(self, bytes: isize) -> Self {
        Self { at: self.at.wrapping_offset(bytes), ..self }
    }
}

/// Why a step has written nothing of a box.
pub enum Retry {
    /// It has room for only about this many elements, which is fewer than the box has.
    InParts(usize),
    /// It is faster apart from its borders. These are some dims, each with its first step and its end.
    Around(arrayvec::ArrayVec<(usize, usize, usize), 3>),
    /// It cannot stream them.
    InBuffer,
}

/// The buffer of a step's region in the current block.
#[derive(Clone, Copy)]
pub struct Held {
    pub buffer: *const u8,
    /// Its positions, if they are consecutive.
    pub positions: Option<(isize, isize)>,
}

pub struct Worker<'w> {
    pub tuning: &'w Tuning,
    pub report: Report,
    /// What was found wrong with the data. Nothing that is written counts then.
    pub failure: Option<Error>,
    pub memory: Memory,
    pub mover: &'w mut Mover,
    pub ahead: &'w mut Prefetcher,
    pub writer: Option<Writer<'w>>,
    pub regions: Regions<'w>,
    pub held: &'w mut [Option<Held>],
    /// The elements in a run of a block that holds values. It has mostly been read before its formulas run, so
    /// those ask for the next one.
    pub held_run: Option<usize>,
}

/// Gives `dims` the targets of a buffer in their order, and returns its bytes. There is a gap after
/// the first `row` of them: a transposition writes down columns, which must not all fall in a few
/// cache sets.
pub fn pack<'d>(dims: impl Iterator<Item = &'d mut Dim>, format: Format, row: usize) -> usize {
    let mut bytes = format.size;
    for (k, dim) in dims.enumerate() {
        if k == row && format.align <= LINE / 2 && bytes >= 2 * LINE {
            bytes = if bytes.is_multiple_of(4 * LINE) {
                bytes + LINE
            } else {
                bytes.next_multiple_of(LINE / 2)
            };
        }
        dim.to = bytes as isize;
        bytes = bytes.saturating_mul(dim.extent);
    }
    bytes
}

/// No gap, for [`pack`].
pub const DENSE: usize = usize::MAX;

/// Makes the targets of `dims` positive and ascending. It gives how far that moves both their starts.
pub fn sort_by_target(dims: &mut [Dim]) -> (isize, isize) {
    let moved = make_forwards(dims, |dim| dim.to);
    dims.order_by(|dim| dim.to);
    moved
}

/// Joins the dims that carry on from each other.
pub fn lengthen_rows(dims: &mut Dims) {
    for k in (1..dims.len()).rev() {
        if dims[k - 1].continues_as(dims[k]) {
            dims[k - 1].extent *= dims.remove(k).extent;
        }
    }
}

/// How many of the first `dims` are one run on both sides, and its bytes.
#[inline]
pub fn shared_run(dims: &[Dim], mut bytes: usize) -> (usize, usize) {
    let mut count = 0;
    while dims.get(count).is_some_and(|dim| dim.from == bytes as isize && dim.to == bytes as isize)
    {
        (count, bytes) = (count + 1, bytes * dims[count].extent);
    }
    (count, bytes)
}

impl Worker<'_> {
    /// The address of position 0 of `source`, if `request` can be read at its positions from there.
    #[inline]
    pub fn flat(&self, source: Source<'_>, request: Request<'_>) -> Option<*const u8> {
        if let Some(Place::Held { slot, .. }) = source.step().map(|step| step.place.get()) {
            let (Held { buffer, positions }, (low, high)) = (self.held[slot]?, request.range());
            let (first, _) = positions.filter(|&(first, end)| first <= low && high < end)?;
            return Some(buffer.wrapping_offset(-first * source.format().size as isize));
        }
        self.memory.of(source).map(<*mut u8>::cast_const)
    }

    /// The address of the request at `start`, if strides can express it in memory. Each `from` then
    /// counts bytes. Otherwise `dims` and the result are a request that has the same elements.
    #[inline(never)]
    pub fn locate<'g>(
        &self,
        source: Source<'g>,
        start: isize,
        dims: &mut Dims,
    ) -> Result<*const u8, (&'g Step<'g>, isize)> {
        let (source, start) = resolve(source, start, dims);
        let size = source.format().size as isize;
        if let Some(first) = self.flat(source, Request { start, dims }) {
            dims.iter_mut().for_each(|dim| dim.from = dim.from.wrapping_mul(size));
            return Ok(first.wrapping_offset(start.wrapping_mul(size)));
        }
        let step = source.step().expect("all else is in memory");
        self.locate_held(step, start, dims).ok_or((step, start))
    }

    fn locate_held(&self, step: &Step<'_>, start: isize, dims: &mut Dims) -> Option<*const u8> {
        let (strides, cuboid) = (&mut AxisVec::new(), &mut Cuboid::default());
        let (origin, bounds) = self.region(step, strides)?;
        cuboid.fit(step.shape, Request { start, dims }).then_some(())?;
        for (axis, &(first, end)) in bounds.iter().enumerate() {
            let (low, high) = cuboid.range(axis);
            (low >= first as isize && high < end as isize).then_some(())?;
        }
        dims.clear();
        Some(origin.wrapping_offset(cuboid.through(strides, dims)))
    }

    /// Where a held step would have its first element, and the bounds of those that it has. It adds their `strides`, in bytes.
    #[inline]
    pub fn region(
        &self,
        step: &Step<'_>,
        strides: &mut AxisVec<isize>,
    ) -> Option<(*const u8, &[(usize, usize)])> {
        let Place::Held { slot, .. } = step.place.get() else { return None };
        let (mut origin, bounds) = (self.held[slot]?.buffer, self.regions.of(step)?);
        let mut bytes = step.node.format().size as isize;
        for &(first, end) in bounds.iter().rev() {
            strides.insert(0, bytes);
            origin = origin.wrapping_offset(-(first as isize) * bytes);
            bytes *= (end - first) as isize;
        }
        Some((origin, bounds))
    }

    /// The most elements of `source` that a step can have in a buffer, with `more` bytes for each.
    pub fn room(
        &self,
        arena: &Arena<'_>,
        step: &Step<'_>,
        source: Source<'_>,
        more: usize,
    ) -> usize {
        let spare = source.needs().share(arena.left().saturating_sub(step.needs.get().floor));
        let own = (source.format().size + more).max(1);
        let most = (self.tuning.block_bytes / BUFFERS).max(UNSTAGED * self.tuning.tile_bytes);
        (spare / (own + source.needs().each)).min(most / own).max(1)
    }

    /// [`locate`](Self::locate), or else the same for a buffer that it fills, in the order of `dims`.
    ///
    /// # Safety
    ///
    /// See the module. The targets are not used, and the arena must have room for the buffer too.
    pub unsafe fn read(
        &mut self,
        arena: &mut Arena<'_>,
        source: Source<'_>,
        start: isize,
        dims: &mut Dims,
    ) -> *const u8 {
        // SAFETY: the caller's contract.
        self.locate(source, start, dims).unwrap_or_else(|(step, start)| unsafe {
            self.stage(arena, Source::Step(step), start, dims)
        })
    }

    /// [`read`](Self::read), always into a buffer.
    ///
    /// # Safety
    ///
    /// That of `read`.
    pub unsafe fn stage(
        &mut self,
        arena: &mut Arena<'_>,
        source: Source<'_>,
        start: isize,
        dims: &mut Dims,
    ) -> *const u8 {
        let (format, mut packed) = (source.format(), dims.clone());
        let buffer = arena.buffer(pack(packed.iter_mut(), format, DENSE), format.align);
        // SAFETY: the caller's request, to a buffer of its size.
        unsafe {
            self.fill(arena.lend(), source, Request { start, dims: &packed }, Out::cached(buffer))
        };
        dims.iter_mut().zip(&packed).for_each(|(dim, packed)| dim.from = packed.to);
        buffer
    }

    /// Fills a `buffer` with what [`locate`](Self::locate) has `found`, and left in `dims`.
    ///
    /// # Safety
    ///
    /// See the module. The targets of `dims` must lie in the buffer.
    #[inline(always)]
    pub unsafe fn fill_found(
        &mut self,
        arena: Arena<'_>,
        found: Result<*const u8, (&Step<'_>, isize)>,
        (dims, format): (&[Dim], Format),
        buffer: *mut u8,
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            match found {
                Ok(first) => self.copy_once(arena, (first, buffer), dims, format),
                Err((step, start)) => self.fill(
                    arena,
                    Source::Step(step),
                    Request { start, dims },
                    Out::cached(buffer),
                ),
            }
        }
    }

    /// Writes the elements of `request`.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn fill(
        &mut self,
        arena: Arena<'_>,
        source: Source<'_>,
        request: Request<'_>,
        out: Out,
    ) {
        let (dims, format) = (&mut Dims::new(), source.format());
        dims.extend(request.dims.iter().copied().filter(|dim| dim.extent > 1));
        // SAFETY: each call is for the caller's request, or for a part of it.
        unsafe {
            let (step, start) = match self.locate(source, request.start, dims) {
                Ok(from) => return self.write(arena, from, dims, format, out),
                Err(computed) => computed,
            };
            let request = Request { start, dims };
            let repeats = dims.iter().any(|dim| dim.from == 0)
                && (!step.each || matches!(step.work, Work::Kind | Work::Reduce(_)));
            let is_held = step.place.get() != Place::Inline;
            if out.streams && (repeats || is_held) {
                self.in_buffer(arena, step, request, out);
            } else if repeats {
                self.with_repeats(arena, step, request, out.at);
            } else if is_held && !request.fits(step.shape) {
                self.in_boxes(arena, step, request, out);
            } else {
                self.compute(arena, step, request, out);
            }
        }
    }

    /// Cuts `request` into boxes of a held step, which can be read from its buffer.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline(never)]
    unsafe fn in_boxes(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        request: Request<'_>,
        out: Out,
    ) {
        for_each_box(step.shape, request.start, request.dims, &mut |spans, target| {
            let dims = &mut Dims::new();
            let part = Request { start: flatten(step.shape, spans, dims), dims };
            // SAFETY: a part of the caller's request.
            unsafe { self.fill(arena.lend(), Source::Step(step), part, out.offset(target)) };
        });
    }

    /// Computes `request`, wherever the step is placed. No dim has extent 1, and only a step that
    /// is computed for each read gets any that repeat.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn compute(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        request: Request<'_>,
        out: Out,
    ) {
        // The pieces of a request that is cut would have short rows.
        let may_stream = || match step.work {
            Work::Formula(_) => request.fits(step.shape),
            Work::Kind => request.is_box(step.shape),
            _ => false,
        };
        // SAFETY: the cuboids and the boxes divide the caller's request.
        unsafe {
            if out.streams && !may_stream() {
                return self.in_buffer(arena, step, request, out);
            }
            if !out.streams
                && request.dims.len() > 1
                && self.reordered(arena.lend(), step, request, out.at)
            {
                return;
            }
            if let Work::Kind = step.work {
                return for_each_box(
                    step.shape,
                    request.start,
                    request.dims,
                    &mut |spans, target| {
                        self.compute_box(arena.lend(), step, spans, out.offset(target));
                    },
                );
            }
            for_each_cuboid(step.shape, request, &mut |cuboid, target| {
                let out = out.offset(target);
                if !matches!(step.work, Work::Formula(_)) {
                    self.pass_on(arena.lend(), step, cuboid, out);
                } else if let Err(retry) = self.formula(arena.lend(), step, cuboid, out) {
                    self.retry(
                        arena.lend(),
                        step,
                        &|dims| cuboid.flatten(step.shape, dims),
                        out,
                        retry,
                    );
                }
            });
        }
    }

    /// [`compute`](Self::compute) for a cuboid of a copy or of a reduction.
    ///
    /// # Safety
    ///
    /// See the module.
    #[inline(never)]
    unsafe fn pass_on(&mut self, arena: Arena<'_>, step: &Step<'_>, cuboid: &Cuboid, out: Out) {
        let (edge, dims) = (&step.edges[0], &mut Dims::new());
        let start = edge.offset + cuboid.through(edge.strides, dims);
        // SAFETY: the caller's cuboid, as the step's edge reads it.
        unsafe {
            match step.work {
                Work::Reduce(order) => {
                    self.reduce_in_order(arena, step, order, (start, dims), out.at)
                }
                _ => self.fill(arena, edge.source, Request { start, dims }, out),
            }
        }
    }

    /// [`compute`](Self::compute) for a box of a step whose kind has its own geometry.
    ///
    /// # Safety
    ///
    /// See the module.
    pub unsafe fn compute_box(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        spans: &[Span],
        out: Out,
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            if let Err(retry) = self.kind(arena.lend(), step, spans, out) {
                self.retry(arena, step, &|dims| flatten(step.shape, spans, dims), out, retry);
            }
        }
    }

    /// # Safety
    ///
    /// That of [`Writer::write`].
    pub unsafe fn stream(&mut self, from: *const u8, dims: &[Dim], size: usize, to: *mut u8) {
        self.report.add(Path::Streamed);
        let writer = self.writer.as_mut().expect("a pass that streams has a writer");
        // SAFETY: the caller's contract.
        unsafe { writer.write(from, dims, size, to, self.ahead) };
    }

    /// # Safety
    ///
    /// That of [`Mover::copy`].
    #[inline]
    pub unsafe fn copy(&mut self, from: *const u8, to: *mut u8, dims: &[Dim], format: Format) {
        // SAFETY: the caller's contract.
        unsafe {
            copy(
                (self.mover, self.ahead),
                (from, to),
                dims,
                format,
                (self.tuning, &mut self.report),
            )
        }
    }
}

/// [`Mover::copy`], which reports its path.
///
/// # Safety
///
/// That of `Mover::copy`.
pub unsafe fn copy(
    (mover, ahead): (&mut Mover, &mut Prefetcher),
    ends: (*const u8, *mut u8),
    dims: &[Dim],
    format: Format,
    (tuning, report): (&Tuning, &mut Report),
) {
    // SAFETY: the caller's contract.
    match unsafe { mover.copy(ends, dims, format, (tuning.isa, tuning.small), ahead) } {
        Method::Transpose => report.add(Path::Transposed),
        Method::Shuffle => report.add(Path::Shuffled),
        Method::Runs => {}
    }
}
