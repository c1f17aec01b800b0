//! The partial results of a block.

use core::{marker::PhantomData, mem::MaybeUninit};

use super::{
    blocks::{Block, for_each_block},
    rows::{Finishing, Merging, Pooling, Rows, Step},
};
use crate::{
    Element,
    layout::Dim,
    simd::Supported,
    tile::{Fold, scratch::Scratch, source::Region},
};

/// The most bytes of terms and partial results together.
const BYTES: usize = 42 << 10;

/// Elements between boxes in the buffer, which keep those out of each other's cache sets.
pub const GAP: usize = 16;

/// A block's partial results, without their type. Offsets and dims count elements.
///
/// For both methods, `terms` must be the fold's, and all that is
/// reached inside them and the block.
pub trait Merge {
    /// Merges terms into the partial results that `dims` reach from `first`.
    ///
    /// # Safety
    ///
    /// See the trait. The first of `dims` must be contiguous in the terms.
    unsafe fn merge(&mut self, terms: *const u8, first: isize, dims: &[Dim]);

    /// Sets each partial result to that of a window, whose terms lie at `offsets` from its place.
    ///
    /// # Safety
    ///
    /// See the trait. The first of `dims` must be contiguous in the block. It panics unless that
    /// steps by 1 or 2 terms, which vector loads can take.
    unsafe fn pool(&mut self, terms: *const u8, offsets: &[isize], dims: &[Dim]);
}

/// Merges all of a block's terms. It is given a buffer for them.
pub type Work<'w> = dyn FnMut(&Block, *mut u8, &mut dyn Merge) + 'w;

struct Partials<T, F: Fold<T>> {
    first: *mut F::Partial,
    isa: Supported,
    terms: PhantomData<T>,
}

impl<T, F: Fold<T>> Partials<T, F> {
    unsafe fn run(
        &self,
        terms: *const u8,
        first: isize,
        dims: &[Dim],
        step: impl Step<T, F::Partial>,
    ) {
        let unit = size_of::<F::Partial>() as isize;
        // SAFETY: the contract of `Merge`, and a block's partial results are initialised.
        unsafe {
            self.isa.run(Rows {
                from: terms.cast(),
                to: self.first.offset(first),
                dims,
                unit,
                step,
            })
        }
    }
}

impl<T, F: Fold<T>> Merge for Partials<T, F> {
    unsafe fn merge(&mut self, terms: *const u8, first: isize, dims: &[Dim]) {
        // SAFETY: the caller's contract.
        unsafe { self.run(terms, first, dims, Merging::<F>(PhantomData)) }
    }

    unsafe fn pool(&mut self, terms: *const u8, offsets: &[isize], dims: &[Dim]) {
        // SAFETY: the caller's contract.
        unsafe {
            match dims[0].from {
                1 => self.run(terms, 0, dims, Pooling::<F, 1>(offsets, PhantomData)),
                2 => self.run(terms, 0, dims, Pooling::<F, 2>(offsets, PhantomData)),
                step => unreachable!("rows with a step of {step} are packed first"),
            }
        }
    }
}

/// Fills `region` a block at a time, as folds of `count` elements. `work` gets a buffer with room for
/// `boxes` times the block's volume and a [`GAP`].
///
/// # Safety
///
/// The region's elements must be `F::Item`.
pub unsafe fn fold_blocks<T: Element, F: Fold<T>>(
    (fold, count): (F, usize),
    region: &Region<'_>,
    boxes: usize,
    work: &mut Work<'_>,
) {
    let tuning = region.context.tuning;
    let each = (boxes * size_of::<T>() + size_of::<F::Partial>()).max(1);
    let bytes = (2 * tuning.tile_bytes).min(BYTES).saturating_sub(boxes * GAP * size_of::<T>());
    let room = (bytes / each).clamp(1, region.spans.iter().map(|span| span.len).product());
    let terms = boxes * (room + GAP);
    let scratch = Scratch::room(terms * size_of::<T>(), align_of::<T>())
        + Scratch::room(room * size_of::<F::Partial>(), align_of::<F::Partial>());
    Scratch::with(scratch, &mut |mut scratch| {
        let (terms, partials) = (scratch.array::<T>(terms), scratch.array::<F::Partial>(room));
        for_each_block(region.spans, room, &mut |block| {
            partials[..block.volume].fill(MaybeUninit::new(F::IDENTITY));
            let (first, isa) = (partials.as_mut_ptr().cast(), tuning.isa);
            let merge = &mut Partials::<T, F> { first, isa, terms: PhantomData };
            work(block, terms.as_mut_ptr().cast(), merge);
            let to = region.out.wrapping_offset(block.target).cast::<F::Item>();
            let step = Finishing(fold, count, PhantomData);
            // SAFETY: the block's dims lead from its partial results to its part of the region.
            unsafe { isa.run(Rows { from: first, to, dims: &block.dims, unit: 1, step }) };
        });
    });
}
