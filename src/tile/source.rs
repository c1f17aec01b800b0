//! Nodes that strides cannot express. They fill boxes in their own coordinates, so their neighbours
//! are tiled and vectorised as usual.

use core::{any::TypeId, marker::PhantomData, mem::MaybeUninit};

use super::{
    Body, Input, Slots,
    assignment::Assignment,
    context::Context,
    stash::{Preparer, Stash},
    tuning::{Path, Tuning},
};
use crate::{
    Element, Result,
    layout::{AxisVec, MAX_RANK, Span},
};

/// A node that computes its elements.
pub trait Source {
    type Item: Element;

    /// `prepare` computes all the elements and stashes them, so `fill` serves only [`element_of`].
    const AHEAD: bool = false;

    /// The node's shape.
    fn extents(&self) -> AxisVec<usize>;

    /// How many elements are read for each of the node's, if it must not compute one twice. Threads
    /// fill and share the buffer that prevents that, so the elements must be `Send` and `Sync`.
    fn cost(&self) -> Option<usize> {
        None
    }

    /// Whether the node hands its boxes on to the engine, which tiles and streams them itself. A
    /// plain copy of such a node gives it the real destination, in the largest boxes.
    fn delegates(&self) -> bool {
        false
    }

    /// The axis along which the memory that the node reads is contiguous, if it has one.
    fn memory_axis(&self) -> Option<usize> {
        None
    }

    /// Runs before any write. A node that evaluates an operand hands it to `preparer`.
    fn prepare(&self, _preparer: Preparer<'_>) -> Result<Stash> {
        Ok(Stash::default())
    }

    /// Writes all of `tile`.
    fn fill<'t>(&self, tile: Tile<'t, Self::Item>) -> Filled<'t>;
}

/// A box of a node, and uninitialised memory for its elements.
pub struct Tile<'t, T> {
    pub(super) region: Region<'t>,
    pub(super) element: PhantomData<*mut T>,
}

/// Proof that a [`Tile`] has been written. Its lifetime ties it to that tile.
pub struct Filled<'t>(PhantomData<fn(&'t ()) -> &'t ()>);

impl Filled<'_> {
    /// Only for a method that consumes a tile, once it has written all of it.
    pub(super) fn vouch() -> Self {
        Self(PhantomData)
    }
}

/// A [`Tile`] without its type. The spans' targets are byte offsets from `out`, all distinct.
#[derive(Clone, Copy)]
pub struct Region<'t> {
    pub(super) shape: &'t [usize],
    pub(super) spans: &'t [Span],
    pub(super) out: *mut u8,
    pub(super) context: &'t Context,
    /// What was prepared for the node's operand.
    pub(super) stash: &'t Stash,
}

/// A [`Source`] without its type.
pub trait Fill {
    fn shape(&self) -> AxisVec<usize>;

    fn element(&self) -> TypeId;

    fn reads(&self) -> Option<usize>;

    fn is_ahead(&self) -> bool;

    fn tiles_itself(&self) -> bool;

    fn contiguous_axis(&self) -> Option<usize>;

    /// Lowers the assignment of the whole node to row-major memory at `out`.
    fn lower_whole(&self, out: *mut u8, then: &mut dyn FnMut(Assignment<'_, '_, '_>));

    fn prepare_operand(&self, preparer: Preparer<'_>) -> Result<Stash>;

    /// # Safety
    ///
    /// The region must be writable memory for the source's elements.
    unsafe fn fill_region(&self, region: Region<'_>);
}

impl<S: Source> Fill for S {
    fn shape(&self) -> AxisVec<usize> {
        self.extents()
    }

    fn element(&self) -> TypeId {
        TypeId::of::<S::Item>()
    }

    fn contiguous_axis(&self) -> Option<usize> {
        self.memory_axis()
    }

    fn reads(&self) -> Option<usize> {
        self.cost()
    }

    fn is_ahead(&self) -> bool {
        S::AHEAD
    }

    fn tiles_itself(&self) -> bool {
        self.delegates()
    }

    fn lower_whole(&self, out: *mut u8, then: &mut dyn FnMut(Assignment<'_, '_, '_>)) {
        Assignment::lower(&Whole(self), (out, &self.extents(), None), &mut |assignment| {
            then(assignment);
            Ok(())
        })
        .expect("a node has its own shape");
    }

    fn prepare_operand(&self, preparer: Preparer<'_>) -> Result<Stash> {
        self.prepare(preparer)
    }

    unsafe fn fill_region(&self, region: Region<'_>) {
        let Filled(_) = self.fill(Tile { region, element: PhantomData });
    }
}

/// A copy of a node.
struct Whole<'n, S>(&'n S);

impl<S: Source> Body for Whole<'_, S> {
    type Inputs = Input<S::Item>;
    type Elem = S::Item;
    const COPIES: bool = true;
    const UPDATES: bool = false;

    fn lower<'a>(&'a self, slots: Slots<'_, '_, 'a, Self::Inputs>, shape: &[usize]) -> Result<()> {
        slots.node(self.0, shape);
        Ok(())
    }

    fn element(&self, value: S::Item, _: Option<S::Item>) -> S::Item {
        value
    }
}

/// One element of a node, computed as in an assignment but with nothing prepared. Any index is
/// allowed on an extent-1 axis.
pub fn element_of<S: Source>(node: &S, index: &[usize]) -> S::Item {
    let shape = node.extents();
    let span = |(axis, &extent): (usize, &usize)| {
        let start = if extent == 1 { 0 } else { index[axis] };
        assert!(start < extent, "the index is within the shape");
        Span { start, len: 1, step: 1, to: 0 }
    };
    let spans: AxisVec<Span> = shape.iter().enumerate().map(span).collect();
    let (context, stash) = (&Context::new(Tuning::current()), &Stash::default());
    let mut element = MaybeUninit::<S::Item>::uninit();
    let out = element.as_mut_ptr().cast();
    // SAFETY: the region is that one element, and filling writes it.
    unsafe {
        node.fill_region(Region { shape: &shape, spans: &spans, out, context, stash });
        element.assume_init()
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
        Filled::vouch()
    }
}

impl Region<'_> {
    /// Whether to write past the cache: the node is large, and this is no staging buffer.
    pub(super) fn streams(&self, size: usize) -> bool {
        let tuning = &self.context.tuning;
        let held: usize = self.spans.iter().map(|span| span.len).product();
        held * size > tuning.tile_bytes
            && self.shape.iter().product::<usize>().saturating_mul(size) >= tuning.stream_from
    }

    /// Visits each row of the box with its flattened leading index, its columns and its place.
    pub(super) fn for_each_row(&self, visit: &mut dyn FnMut(usize, Span, *mut u8)) {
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
