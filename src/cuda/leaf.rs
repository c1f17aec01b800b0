//! Where a view's elements lie in its buffer, as a leaf for the host's nodes.
//!
//! To the engine a leaf is the list of its buffer's indices, under an axis move. So lowering gives
//! layouts that count from the start of the buffer, and no device address ever reaches host code
//! that could follow it.

use core::{any::TypeId, fmt, marker::PhantomData, ptr};

use super::buffer::Memory;
use crate::{
    Element, Result,
    error::error,
    expr::{Assign, Expr, operand},
    graph::{Graph, Identity, Key, Kind, Lowered, Node, Written},
    layout::{AnyRank, AxisVec, PerAxis, Rank, Remap, Space, Walk, shape, strides},
    loops::{Elements, Input, Run},
};

/// Every index within `shape` gives an element of a buffer of `len`. `M` is that buffer, or `()` while
/// a mutable view is being moved.
#[derive(Clone, Copy)]
pub struct Leaf<M, T, R: AnyRank> {
    pub(super) memory: M,
    len: usize,
    pub(super) offset: usize,
    pub(super) shape: R::Shape,
    pub(super) strides: R::Strides,
    element: PhantomData<T>,
}

pub type Stored<'a, T, R> = Leaf<&'a dyn Memory, T, R>;

impl<T: Element, R: AnyRank> Leaf<(), T, R> {
    pub(super) fn new(shape: &[usize], by: &[isize], offset: usize, len: usize) -> Result<Self> {
        let extents = shape::from_slice::<R>(shape)?;
        strides::check_bounds(shape, by, offset, len)?;
        let strides = PerAxis::build(shape.len(), |axis| by[axis]);
        Ok(Self { memory: (), len, offset, shape: extents, strides, element: PhantomData })
    }

    pub(super) fn row_major(shape: &[usize], len: usize) -> Result<Self> {
        shape::check_rank::<R>(shape.len())?;
        // CUDA has no empty allocations, so an empty tensor takes any buffer.
        if shape::count(shape)? > 0 {
            shape::check_len(shape, len)?;
        }
        Self::new(shape, strides::row_major::<R>(shape).as_ref(), 0, len)
    }

    /// The place of `moved`, which is a leaf of a buffer of `len` under axis moves alone.
    pub(super) fn of(moved: impl Expr<Elem = T, Rank = R>, len: usize) -> Result<Self> {
        let shape = moved.try_shape()?;
        let shape = shape.as_ref();
        let Some(mut lowered) = Written::nonempty(&Assign(&moved), shape, None)? else {
            return Self::row_major(shape, len);
        };
        let access = &mut lowered.accesses[1];
        match access.layout.strides(shape) {
            Some(by) if access.space == Space::Node => {
                Self::new(shape, &by, access.layout.offset as usize, len)
            }
            _ => Err(error!(
                Layout,
                "after these axis moves, the elements cannot be viewed in shape {shape:?} without a copy"
            )),
        }
    }
}

impl<M, T, R: AnyRank> Leaf<M, T, R> {
    pub(super) fn within<N>(self, memory: N) -> Leaf<N, T, R> {
        let Self { len, offset, shape, strides, element, .. } = self;
        Leaf { memory, len, offset, shape, strides, element }
    }

    pub(super) fn buffer_len(&self) -> usize {
        self.len
    }
}

impl<M, T, R: AnyRank> fmt::Debug for Leaf<M, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, strides, offset, .. } = self;
        write!(f, "shape {shape:?}, strides {strides:?}, offset {offset}")
    }
}

const NOT_HERE: &str = "the elements of a device tensor cannot be read on the host";

#[diagnostic::do_not_recommend]
impl<M: Holder, T: Element, R: AnyRank> Expr for Leaf<M, T, R> {
    type Elem = T;
    type Rank = R;
    type Formula = Input<T>;

    fn try_shape(&self) -> Result<R::Shape> {
        Ok(self.shape)
    }

    fn element_at(&self, _: &[usize]) -> T {
        unreachable!("{NOT_HERE}")
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let walk = |(&extent, &step): (&usize, &isize)| match step {
            0 => Walk::in_place(extent),
            _ => Walk { step, ..Walk::along(0, extent) },
        };
        let walks = self.shape.as_ref().iter().zip(self.strides.as_ref()).map(walk).collect();
        let elements = graph.keep(Elsewhere::<T>(self.memory.get(), PhantomData))?;
        let address = elements.0.map_or(0, |memory| ptr::from_ref(memory).addr());
        let key =
            Identity::Given(TypeId::of::<Elsewhere<()>>(), graph.keep(address.to_ne_bytes())?);
        let buffer = graph.generate(elements, &[self.len], Some(key), None)?;
        graph.remap(buffer, &Remap { origin: AxisVec::from_iter([self.offset]), walks })
    }
}

/// The elements of a buffer on a device, of which the host needs only the positions.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Elsewhere<'a, T>(Option<&'a dyn Memory>, PhantomData<T>);

/// The buffer of a node that a leaf has added.
pub(super) fn memory_of<'g>(node: &Node<'g>) -> Option<&'g dyn Memory> {
    let Kind::Generate { elements, key: Key(Some(Identity::Given(kind, _))), .. } = node.kind
    else {
        return None;
    };
    // SAFETY: only `Leaf::lower` gives this key, to an `Elsewhere` that lasts as long as the graph.
    (kind == TypeId::of::<Elsewhere<()>>()).then(|| unsafe { *ptr::from_ref(elements.0).cast() })?
}

/// A buffer, or `()`.
pub trait Holder: Copy {
    fn get(&self) -> Option<&dyn Memory> {
        None
    }
}

impl Holder for () {}

impl Holder for &dyn Memory {
    fn get(&self) -> Option<&dyn Memory> {
        Some(*self)
    }
}

impl<T: Element> Elements for Elsewhere<'_, T> {
    type Elem = T;
    type Rank = Rank<1>;

    fn element(&self, _: &Run<Rank<1>>, _: usize) -> T {
        unreachable!("{NOT_HERE}")
    }
}

operand!([M, T, R: AnyRank] Leaf<M, T, R>);
