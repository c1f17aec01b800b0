//! Folds over sliding windows, in both directions.

use core::{array, marker::PhantomData, mem::transmute_copy};

use super::fold::{Fold, Folding, each};
use crate::{
    element::Format,
    layout::{Dim, for_each_step},
    simd::{LINE, Supported, Task, Vector, prefetch},
};

/// A pooling's [`Fold`] without its types.
pub trait Pooler {
    /// Folds the windows that start at `dims` from `from`, whose terms lie at `offsets` from there.
    /// Terms count elements and results bytes.
    ///
    /// # Safety
    ///
    /// The terms must be the fold's, and the targets writable for its results. The first dim must
    /// be contiguous in the results, and step by 1 term or by the [`widest_step`]. What lies between
    /// its steps must be terms too.
    unsafe fn pool(
        &self,
        isa: Supported,
        ends: (*const u8, *mut u8),
        offsets: &[isize],
        dims: &[Dim],
    );
}

/// The most terms of `size` bytes from one window to the next that vector loads can take.
pub const fn widest_step(size: usize) -> isize {
    if size > 1 { 2 } else { 1 }
}

impl<T: Copy, F: Fold<T>> Pooler for Folding<T, F> {
    unsafe fn pool(
        &self,
        isa: Supported,
        ends: (*const u8, *mut u8),
        offsets: &[isize],
        dims: &[Dim],
    ) {
        let (from, to, fold) = (ends.0.cast::<T>(), ends.1.cast::<F::Item>(), self.0);
        let lead = lead(dims, size_of::<T>());
        // SAFETY: the caller's contract.
        unsafe {
            if const { widest_step(size_of::<T>()) == 2 } && dims[0].from == 2 {
                isa.run(Rows {
                    from,
                    to,
                    dims,
                    unit: 1,
                    step: Pooling::<F, 2>(fold, offsets, lead),
                })
            } else {
                isa.run(Rows {
                    from,
                    to,
                    dims,
                    unit: 1,
                    step: Pooling::<F, 1>(fold, offsets, lead),
                })
            }
        }
    }
}

/// A [`Fold`] of terms that land on partial results, without its types. It must depend on neither
/// indices nor their number. The first of any `dims` must be contiguous in their source.
pub trait Merger {
    /// Of a partial result, of which only the size and the alignment are known.
    fn partial(&self) -> Format;

    /// # Safety
    ///
    /// There must be room for `count` partial results.
    unsafe fn clear(&self, partials: *mut u8, count: usize);

    /// Merges terms into partial results. Both sides of `dims` count elements.
    ///
    /// # Safety
    ///
    /// The dims must reach terms of the fold, and partial results that have been cleared.
    unsafe fn merge(&self, isa: Supported, ends: (*const u8, *mut u8), dims: &[Dim]);

    /// Writes the results. The targets of `dims` count bytes.
    ///
    /// # Safety
    ///
    /// The dims must reach partial results that have been cleared, and room for the results.
    unsafe fn finish(&self, isa: Supported, ends: (*const u8, *mut u8), dims: &[Dim]);
}

impl<T: Copy, F: Fold<T>> Merger for Folding<T, F> {
    fn partial(&self) -> Format {
        Format { size: size_of::<F::Partial>(), align: align_of::<F::Partial>(), plain: false }
    }

    unsafe fn clear(&self, partials: *mut u8, count: usize) {
        // SAFETY: the caller's contract.
        (0..count).for_each(|k| unsafe { partials.cast::<F::Partial>().add(k).write(F::IDENTITY) });
    }

    unsafe fn merge(&self, isa: Supported, (from, to): (*const u8, *mut u8), dims: &[Dim]) {
        let (unit, step) = (size_of::<F::Partial>() as isize, Merging::<F>(PhantomData));
        // SAFETY: the caller's contract.
        unsafe { isa.run(Rows { from: from.cast::<T>(), to: to.cast(), dims, unit, step }) }
    }

    unsafe fn finish(&self, isa: Supported, (from, to): (*const u8, *mut u8), dims: &[Dim]) {
        let step = Finishing::<T, F>(self.0, PhantomData);
        // SAFETY: the caller's contract.
        unsafe { isa.run(Rows { from: from.cast(), to: to.cast(), dims, unit: 1, step }) }
    }
}

/// The windows whose partial results are held in registers together. The compiler would keep more
/// in memory, unless they have only 1 or 2 bytes.
pub const STRIP: usize = 16;

/// What [`Rows`] does to each row.
trait Step<A, B>: Copy {
    /// # Safety
    ///
    /// There must be `len` sources, contiguous unless said, and as many targets `pitch` bytes
    /// apart, which are as the implementing type says.
    unsafe fn row(self, from: *const A, to: *mut B, len: usize, pitch: isize);
}

/// Merges each term into its target, which is initialised.
#[derive(Clone, Copy)]
struct Merging<F>(PhantomData<F>);

impl<F> Merging<F> {
    /// # Safety
    ///
    /// There must be `N` terms, and as many partial results.
    #[inline(always)]
    unsafe fn strip<T, const N: usize>(from: *const T, to: *const F::Partial) -> [F::Partial; N]
    where
        F: Fold<T>,
    {
        array::from_fn(
            #[inline(always)]
            // SAFETY: the caller's contract.
            |k| unsafe { F::merge(to.add(k).read(), F::lift(from.add(k).read(), 0)) },
        )
    }
}

impl<T, F: Fold<T>> Step<T, F::Partial> for Merging<F> {
    #[inline(always)]
    unsafe fn row(self, from: *const T, to: *mut F::Partial, len: usize, pitch: isize) {
        const N: usize = STRIP / 2;
        if pitch == size_of::<F::Partial>() as isize && len >= N {
            // SAFETY: strips of the caller's row. The last moves back to end with it, and is read before any is written.
            unsafe {
                let last = Self::strip::<T, N>(from.add(len - N), to.add(len - N));
                for k in (0..len - N).step_by(N) {
                    *to.add(k).cast() = Self::strip::<T, N>(from.add(k), to.add(k));
                }
                return *to.add(len - N).cast() = last;
            }
        }
        // SAFETY: the caller's contract.
        each(
            from,
            to,
            len,
            pitch,
            #[inline(always)]
            |term, to| unsafe {
                to.write(F::merge(to.read(), F::lift(term.read(), 0)));
            },
        );
    }
}

/// Writes the results of folds that do not depend on how many elements they had.
#[derive(Clone, Copy)]
struct Finishing<T, F>(F, PhantomData<T>);

impl<T: Copy, F: Fold<T>> Step<F::Partial, F::Item> for Finishing<T, F> {
    #[inline(always)]
    unsafe fn row(self, from: *const F::Partial, to: *mut F::Item, len: usize, pitch: isize) {
        // SAFETY: the caller's contract.
        each(
            from,
            to,
            len,
            pitch,
            #[inline(always)]
            |total, to| unsafe {
                to.write(self.0.finish(total.read(), 1));
            },
        );
    }
}

/// Folds the window that starts at each source, whose elements lie at these offsets from there, in
/// order. The sources are `STEP` elements apart, and the targets contiguous. It asks for what lies so many bytes on.
#[derive(Clone, Copy)]
struct Pooling<'o, F, const STEP: usize>(F, &'o [isize], isize);

impl<F, const STEP: usize> Pooling<'_, F, STEP> {
    #[inline(always)]
    unsafe fn strip<T: Copy, const N: usize>(self, from: *const T, to: *mut F::Item)
    where
        F: Fold<T>,
    {
        let Self(fold, offsets, lead) = self;
        // SAFETY: the caller has `N` windows and targets.
        unsafe {
            let first = from.offset(offsets[0]);
            // The windows above have read the earlier rows of one that is not tiny.
            if offsets.len() <= 4 {
                fetch(first.wrapping_byte_offset(lead), N * STEP);
            }
            fetch(from.offset(offsets[offsets.len() - 1]).wrapping_byte_offset(lead), N * STEP);
            let partials: [_; N] = F::down(
                offsets.len(),
                #[inline(always)]
                |index| {
                    let terms = from.offset(offsets[index]);
                    array::from_fn(
                        #[inline(always)]
                        |k| match (STEP, N) {
                            (2, 2..) if k < N / 2 => of_pair::<T, 0>(terms.add(2 * k)),
                            (2, 2..) => of_pair::<T, 1>(terms.add(2 * k - 1)),
                            _ => terms.add(k * STEP).read(),
                        },
                    )
                },
            );
            for (k, &partial) in partials.iter().enumerate() {
                to.add(k).write(fold.finish(partial, offsets.len()));
            }
        }
    }

    /// A row of at least `N` windows. The last strip moves back to end with it.
    #[inline(always)]
    unsafe fn strips<T: Copy, const N: usize>(self, from: *const T, to: *mut F::Item, len: usize)
    where
        F: Fold<T>,
    {
        for strip in 0..len.div_ceil(N) {
            let k = (strip * N).min(len - N);
            // SAFETY: a part of the caller's row.
            unsafe { self.strip::<T, N>(from.add(k * STEP), to.add(k)) };
        }
    }
}

/// Element `K` of the two at `pair`. Reading both lets the compiler load whole vectors of such pairs.
///
/// # Safety
///
/// Both must be readable, and have no padding.
#[inline(always)]
unsafe fn of_pair<T: Copy, const K: usize>(pair: *const T) -> T {
    // SAFETY: the caller's contract, and the bytes are those of a `T`.
    unsafe {
        match size_of::<T>() {
            2 => transmute_copy(&((u32::from_le_bytes(*pair.cast()) >> (16 * K)) as u16).to_le()),
            4 => transmute_copy(&((u64::from_le_bytes(*pair.cast()) >> (32 * K)) as u32).to_le()),
            _ => pair.add(K).read(),
        }
    }
}

/// The bytes from the terms of a window to those that it asks for, which have `size` bytes each. The hardware's own
/// prefetcher stops at each page, and does not follow short rows.
fn lead(dims: &[Dim], size: usize) -> isize {
    const AHEAD: usize = 48 * LINE;
    let row = (dims[0].extent * dims[0].from as usize * size).max(1);
    match dims.get(1).filter(|_| row < 2 * AHEAD) {
        Some(next) => next.from.wrapping_mul((AHEAD.div_ceil(row).min(8) * size) as isize),
        None => AHEAD as isize,
    }
}

#[inline(always)]
fn fetch<T>(terms: *const T, count: usize) {
    for line in 0..count * size_of::<T>() / LINE {
        prefetch(terms.cast::<u8>().wrapping_add(line * LINE));
    }
}

impl<T: Copy, F: Fold<T>, const STEP: usize> Step<T, F::Item> for Pooling<'_, F, STEP> {
    #[inline(always)]
    unsafe fn row(self, from: *const T, to: *mut F::Item, len: usize, _: isize) {
        // SAFETY: the caller's contract.
        unsafe {
            match len {
                ..STRIP => self.strips::<T, 1>(from, to, len),
                LINE.. if const { size_of::<F::Partial>() <= 2 } => {
                    self.strips::<T, LINE>(from, to, len)
                }
                _ => self.strips::<T, STRIP>(from, to, len),
            }
        }
    }
}

/// Takes a step on each row of a box, all of which must be fit for it. The dims count elements in
/// the source, and `unit` bytes in the target.
struct Rows<'d, A, B, S> {
    from: *const A,
    to: *mut B,
    dims: &'d [Dim],
    unit: isize,
    step: S,
}

impl<A, B, S: Step<A, B>> Task for Rows<'_, A, B, S> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { from, to, dims, unit, step } = self;
        let (row, outer) = dims.split_first().unwrap_or((&Dim::ONCE, &[]));
        for_each_step(
            outer,
            #[inline(always)]
            |source, target| {
                let to = to.wrapping_byte_offset(target * unit);
                // SAFETY: a row of the box, and its targets.
                unsafe { step.row(from.wrapping_offset(source), to, row.extent, row.to * unit) };
            },
        );
    }
}
