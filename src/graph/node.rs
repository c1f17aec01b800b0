//! The nodes of a graph.

use core::{any::TypeId, cell::Cell};

use super::name::Name;
use crate::{
    Element, Result,
    element::Format,
    layout::{AxisSet, Mode, Remap, Walk},
    loops::{Adder, Generate, IndexList, Kernel, Merger, Pooler, Reducing, Routine},
    node::pieces::Pieces,
};

/// An element type, as data.
pub struct ElementType {
    pub format: Format,
    pub id: fn() -> TypeId,
    /// [`Element::TAG`]. It is empty for a user's type, whose arithmetic may be slow and may panic.
    pub tag: &'static str,
}

impl ElementType {
    #[inline(always)]
    pub fn of<T: Element>() -> &'static Self {
        const { &Self { format: Format::of::<T>(), id: TypeId::of::<T>, tag: T::TAG } }
    }
}

/// A part of a node that equality passes over.
#[derive(Clone, Copy)]
pub struct Code<T>(pub T);

impl<T> PartialEq for Code<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What tells a node from others of its kind. Without one, it is equal to nothing.
#[derive(Clone, Copy)]
pub struct Key<T>(pub Option<T>);

impl<T: PartialEq> PartialEq for Key<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_some() && self.0 == other.0
    }
}

/// What all uses of a function of elements have in common.
pub struct Function {
    pub label: &'static str,
    pub cost: u8,
    pub divides: bool,
    /// It is an argument of its formula.
    pub has_size: bool,
    /// The loop of this function alone.
    pub alone: Kernel,
    #[cfg(feature = "cuda")]
    pub device: crate::simd::math::Form,
}

/// A [`Remap`] in an arena.
#[derive(Clone, Copy, PartialEq)]
pub struct Move<'g> {
    pub origin: &'g [usize],
    pub walks: &'g [Walk],
}

impl Move<'_> {
    pub fn remap(&self) -> Remap {
        let (origin, walks) = (self.origin.iter().copied(), self.walks.iter().copied());
        Remap { origin: origin.collect(), walks: walks.collect() }
    }
}

/// A list of indices, by its type, its address and its length.
pub type ListKey = (TypeId, usize, usize);

/// What tells elements that are made from their indices from others.
#[derive(Clone, Copy)]
pub enum Identity<'g> {
    /// A type, and all its parameters.
    Given(TypeId, &'g [u8]),
    Named(Name),
    /// They come from a closure, so they are equal only beneath a node that [`folds`](Kind::folds).
    Impure(Name),
}

impl PartialEq for Identity<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Given(kind, bytes), Self::Given(other, theirs)) => {
                kind == other && bytes == theirs
            }
            (Self::Named(name), Self::Named(other)) => name == other,
            _ => false,
        }
    }
}

/// Finds what is wrong with a node's data, if anything is.
pub type Check<'g> = &'g dyn Fn() -> Result<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'g> {
    /// A tensor, with the axis moves that could be folded into its layout.
    Memory {
        start: *const u8,
        offset: isize,
        modes: &'g [Mode],
        reshaped: bool,
    },
    /// One value, in any shape.
    Scalar {
        value: Code<*const u8>,
        bytes: Key<&'g [u8]>,
    },
    /// What the destination holds.
    Old,
    /// A function of one operand or two. An `inner` operand is a part of the same formula.
    Apply {
        function: Code<(&'static Function, *const u8)>,
        key: Key<(TypeId, usize)>,
        inner: [bool; 2],
    },
    Move(Move<'g>),
    Reshape,
    /// Its operand, which must not be computed twice.
    Cache(Name),
    /// Its operand, which a reduction above takes for one row-major input.
    Opaque,
    /// Elements from their indices. The check runs before anything is written.
    Generate {
        elements: Code<&'g dyn Generate>,
        key: Key<Identity<'g>>,
        check: Code<Option<Check<'g>>>,
    },
    Pieces(Pieces<'g>),
    /// The second operand, a scalar, except for the first at the places that the move reads.
    Embed(Move<'g>),
    /// Slices along an axis, or with none, one element of each row.
    Take {
        axis: Option<usize>,
        list: Code<&'g dyn IndexList>,
        key: ListKey,
    },
    Reduce {
        axes: AxisSet,
        fold: Code<&'g dyn Reducing>,
        key: (TypeId, usize),
    },
    /// A fold of each window that the move makes.
    Pool {
        windows: Move<'g>,
        fold: Code<&'g dyn Pooler>,
        key: TypeId,
    },
    /// The sum of the terms that the move reads at each place.
    Overlap {
        windows: Move<'g>,
        fold: Code<&'g dyn Merger>,
    },
    /// The first operand's slices, added at their indices to the second, a scalar. Unless the
    /// indices are `checked`, the additions do that.
    Scatter {
        axis: usize,
        adder: Code<(&'g dyn Adder, Check<'g>)>,
        key: ListKey,
        checked: bool,
    },
    /// For each axis of each operand, `follows` has the axis of the node whose indices it shares.
    /// Where it has none, every box needs all of that axis.
    Routine {
        routine: Code<&'g dyn Routine>,
        key: &'g (TypeId, &'g [usize]),
        follows: &'g [&'g [Option<usize>]],
    },
}

impl Kind<'_> {
    /// Whether a result has many terms. How often closures are called for those is not promised.
    pub fn folds(&self) -> bool {
        matches!(
            self,
            Self::Reduce { .. } | Self::Pool { .. } | Self::Overlap { .. } | Self::Routine { .. }
        )
    }

    /// Whether both apply the same machine code, and nothing else tells them apart.
    pub(super) fn has_the_code_of(&self, other: &Self) -> bool {
        let code = |kind: &Self| match *kind {
            Self::Apply { function: Code((function, _)), inner, .. } if !function.has_size => {
                Some((function.alone as usize, Some(inner)))
            }
            Self::Generate { key: Key(Some(Identity::Impure(name))), .. } => Some((name.0, None)),
            _ => None,
        };
        code(self).is_some_and(|own| Some(own) == code(other))
    }
}

/// Its elements are numbered in the row-major order of its shape. Unless it is empty, none of its
/// operands is.
pub struct Node<'g> {
    /// Operands have lower numbers than their consumers.
    pub id: usize,
    /// The number of the first node that would be equal to it if closures with no state were pure.
    /// Beneath a node that [`folds`](Kind::folds), that is equal enough.
    pub(super) class: usize,
    pub kind: Kind<'g>,
    pub operands: &'g [&'g Node<'g>],
    pub shape: &'g [usize],
    pub element: &'static ElementType,
    /// The loop of the whole formula that ends here, if one does.
    pub fused: Cell<Option<Kernel>>,
    /// The node with the number before.
    pub previous: Option<&'g Node<'g>>,
    /// The latest earlier node with the same hash.
    pub(super) alike: Option<&'g Node<'g>>,
}

impl Node<'_> {
    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.count().saturating_mul(self.format().size)
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.element.format
    }

    /// Whether it has an address.
    pub fn is_leaf(&self) -> bool {
        matches!(self.kind, Kind::Memory { .. } | Kind::Scalar { .. })
    }

    /// Whether its elements are those of its operand, in an order that layouts express.
    pub fn is_move(&self) -> bool {
        matches!(self.kind, Kind::Move(_) | Kind::Reshape | Kind::Cache(_) | Kind::Opaque)
    }

    /// Whether it is computed all at once, or in the few large boxes that a plan gives it.
    pub fn is_whole(&self) -> bool {
        matches!(self.kind, Kind::Scatter { .. } | Kind::Routine { .. })
    }
}
