//! Nodes that strides cannot express. They fill boxes in their own coordinates, so their neighbours
//! are tiled and vectorised as usual.

use core::marker::PhantomData;

use super::{context::Context, tuning::Path};
use crate::{
    Element,
    layout::{AxisVec, MAX_RANK, Span},
};

/// A node that computes its elements.
pub trait Source {
    type Item: Element;

    /// The node's shape.
    fn extents(&self) -> AxisVec<usize>;

    /// Writes all of `tile`.
    fn fill<'t>(&self, tile: Tile<'t, Self::Item>) -> Filled<'t>;
}

/// A box of a node, and uninitialised memory for its elements.
pub struct Tile<'t, T> {
    region: Region<'t>,
    element: PhantomData<*mut T>,
}

/// Proof that a [`Tile`] has been written. Its lifetime ties it to that tile.
pub struct Filled<'t>(PhantomData<fn(&'t ()) -> &'t ()>);

/// A [`Tile`] without its type. The spans' targets are byte offsets from `out`, all distinct.
pub struct Region<'t> {
    pub(super) shape: &'t [usize],
    pub(super) spans: &'t [Span],
    pub(super) out: *mut u8,
    pub(super) context: &'t Context,
}

/// A [`Source`] without its type.
pub trait Fill {
    fn shape(&self) -> AxisVec<usize>;

    /// # Safety
    ///
    /// The region must be writable memory for the source's elements.
    unsafe fn fill_region(&self, region: Region<'_>);
}

impl<S: Source> Fill for S {
    fn shape(&self) -> AxisVec<usize> {
        self.extents()
    }

    unsafe fn fill_region(&self, region: Region<'_>) {
        let Filled(_) = self.fill(Tile { region, element: PhantomData });
    }
}

impl<'t, T> Tile<'t, T> {
    /// Fills the tile with `eval(i, j)`, where `i` runs over the node's flattened leading axes and
    /// `j` over its last.
    #[inline]
    pub fn eval_each(self, eval: impl Fn(usize, usize) -> T) -> Filled<'t> {
        self.region.context.took(Path::Evaluated);
        self.region.for_each_row(&mut |i, columns, mut out| {
            for k in 0..columns.len {
                // SAFETY: a place in the tile, which is memory for `T`.
                unsafe { out.cast::<T>().write(eval(i, columns.start + k * columns.step)) };
                out = out.wrapping_offset(columns.to);
            }
        });
        Filled(PhantomData)
    }
}

impl Region<'_> {
    /// Visits each row of the box with its flattened leading index, its columns and its place.
    fn for_each_row(&self, visit: &mut dyn FnMut(usize, Span, *mut u8)) {
        let (&columns, leading) =
            self.spans.split_last().unwrap_or((&Span { start: 0, len: 1, step: 1, to: 0 }, &[]));
        let lens: AxisVec<usize> = leading.iter().map(|span| span.len).collect();
        let index = &mut [0; MAX_RANK][..leading.len()];
        loop {
            let (mut row, mut out) = (0, self.out);
            for ((span, &k), extent) in leading.iter().zip(&*index).zip(self.shape) {
                row = row * extent + span.start + k * span.step;
                out = out.wrapping_offset(k as isize * span.to);
            }
            visit(row, columns, out);
            if !crate::layout::shape::advance(&lens, index) {
                return;
            }
        }
    }
}
