//! Folding each window into one element.

use arrayvec::ArrayVec;

use super::{
    blocks::Block,
    partials::{GAP, Merge, fold_blocks},
    reader::Reader,
    rows::STRIP,
};
use crate::{
    Element,
    layout::{AxisVec, Dim, Dims, Span},
    tile::{Body, Filled, Fold, Tile, operand::Operand},
};

/// The most elements in a window that are merged one after another. The general reduction does
/// better with more: blocks would be small, and long chains of sums lose accuracy.
const CHAIN: usize = 32;

impl<'t, U: Element> Tile<'t, U> {
    /// Fills the tile by folding `windows`, whose `shape` is the node's and then that of a window.
    /// The node must pass `windows` to its [`Preparer`](crate::tile::Preparer) too.
    pub fn pool<B: Body, F: Fold<B::Elem, Item = U>>(
        self,
        fold: F,
        windows: &B,
        shape: &[usize],
    ) -> Filled<'t> {
        let (region, rank) = (&self.region, self.region.shape.len());
        let window = shape.strip_prefix(region.shape).expect("there is a window for each element");
        let count = window.iter().product();
        if F::CENTRED || !(1..=CHAIN).contains(&count) {
            return self.fold(fold, windows, shape, (rank..shape.len()).collect());
        }
        Operand::with(windows, shape, (region.stash, region.context), &mut |operand| {
            let reader = &mut Reader::new(operand, shape);
            // SAFETY: the region has the fold's elements and the reader the body's. The buffer has
            // a box for each element of a window.
            unsafe {
                fold_blocks((fold, count), region, count, &mut |block, buffer, partials| {
                    pool_block(reader, window, block, buffer, partials);
                });
            }
        });
        Filled::vouch()
    }
}

/// The offsets of a window's elements in row-major order, from the strides of its axes.
fn offsets(window: &[usize], strides: &[isize]) -> ArrayVec<isize, CHAIN> {
    let mut offsets = ArrayVec::from_iter([0]);
    for (&extent, stride) in window.iter().zip(strides).rev() {
        let inner = offsets.len();
        for k in inner..inner * extent {
            offsets.push(offsets[k - inner] + stride);
        }
    }
    offsets
}

/// The dims from a source with `strides` to `block`, if they have rows that are worth reading there.
fn long_rows(block: &Block, strides: &[isize]) -> Option<Dims> {
    let dim = |(span, stride): (&Span, &isize)| {
        (span.len > 1).then(|| Dim {
            extent: span.len,
            from: span.step as isize * stride,
            to: span.to,
        })
    };
    let mut dims: Dims = block.spans.iter().zip(strides).filter_map(dim).collect();
    dims.sort_unstable_by_key(|dim| dim.to);
    while let [row, next, ..] = &mut dims[..]
        && next.from == row.from * row.extent as isize
    {
        row.extent *= next.extent;
        dims.remove(1);
    }
    dims.first().is_some_and(|row| matches!(row.from, 1 | 2) && row.extent >= STRIP).then_some(dims)
}

/// Folds the windows of `block`: where they lie, or from a packed box for each element of a `window`.
///
/// # Safety
///
/// The block must be one of the reader's leading axes, and `buffer` have room for the boxes, each
/// with its gap. The partial results must be the block's, and take the reader's elements.
unsafe fn pool_block(
    reader: &mut Reader<'_, '_>,
    window: &[usize],
    block: &Block,
    buffer: *mut u8,
    partials: &mut dyn Merge,
) {
    let rank = block.spans.len();
    if let Some((first, strides)) = reader.in_place(block.spans.iter().map(|span| span.start))
        && let Some(dims) = long_rows(block, &strides)
    {
        // SAFETY: the caller's contract, with the operand's own strides.
        return unsafe { partials.pool(first, &offsets(window, &strides[rank..]), &dims) };
    }
    let axis =
        |&Span { start, len, step, to }| (start, Dim { extent: len, from: step as isize, to });
    let mut axes: AxisVec<(usize, Dim)> = block.spans.iter().map(axis).collect();
    let mut pitch = (block.volume + GAP) / GAP * GAP;
    for &extent in window.iter().rev() {
        axes.insert(rank, (0, Dim { extent, from: 1, to: pitch as isize }));
        pitch *= extent;
    }
    let strides: AxisVec<isize> = axes[rank..].iter().map(|(_, dim)| dim.to).collect();
    let whole = [Dim { extent: block.volume, from: 1, to: 1 }];
    // SAFETY: the caller's contract, and reading fills the boxes.
    unsafe {
        reader.read(&axes, buffer);
        partials.pool(buffer, &offsets(window, &strides), &whole);
    }
}
