//! Several operands, joined along an old axis or a new one.

use super::Arrangement;
use crate::{
    Element, Result,
    error::error,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{AnyRank, AxisVec, shape},
    loops::Input,
    ops::CHECKED,
    tensor::TensorOf,
};

/// A list of operands, of at most two types. It cannot be named outside the crate.
pub trait Parts: Copy {
    type Left: Expr;
    type Right: Expr<Elem = <Self::Left as Expr>::Elem, Rank = RankOf<Self>>;

    fn count(&self) -> usize;

    fn part(&self, number: usize) -> Part<Self::Left, Self::Right>;
}

pub type RankOf<P> = <<P as Parts>::Left as Expr>::Rank;

pub enum Part<L, R> {
    Left(L),
    Right(R),
}

/// Evaluates `$body` with `$part` bound to one of the parts, whichever its type.
macro_rules! with_part {
    ($parts:expr, $number:expr, |$part:ident| $body:expr) => {
        match $parts.part($number) {
            Part::Left($part) => $body,
            Part::Right($part) => $body,
        }
    };
}

/// Two operands.
#[derive(Clone, Copy, Debug)]
pub struct Both<L, R>(pub(super) L, pub(super) R);

impl<L: Expr, R: Expr<Elem = L::Elem, Rank = L::Rank>> Parts for Both<L, R> {
    type Left = L;
    type Right = R;

    fn count(&self) -> usize {
        2
    }

    fn part(&self, number: usize) -> Part<L, R> {
        if number == 0 { Part::Left(self.0) } else { Part::Right(self.1) }
    }
}

macro_rules! list {
    ([$($generics:tt)*] $List:ty, $Item:ty, |$list:ident, $number:ident| $item:expr) => {
        impl<$($generics)*> Parts for $List {
            type Left = $Item;
            type Right = $Item;

            fn count(&self) -> usize {
                self.len()
            }

            fn part(&self, $number: usize) -> Part<$Item, $Item> {
                let $list = self;
                Part::Left($item)
            }
        }
    };
}
list!([E: Expr, const N: usize] [E; N], E, |list, number| list[number]);
list!([E: Expr] &[E], E, |list, number| list[number]);
list!(['t, T: Element, R: AnyRank] &'t [TensorOf<T, R>], &'t TensorOf<T, R>, |list, number| &list[number]);

/// The parts `P` side by side, in a result of rank `R`.
#[derive(Clone, Copy, Debug)]
pub struct Join<P, R: AnyRank> {
    parts: P,
    seam: Seam,
    /// `None` if the parts do not fit. Each node above asks for it, which must not cost a pass over
    /// the list.
    shape: Option<R::Shape>,
}

/// Where the parts meet.
#[derive(Clone, Copy, Debug)]
pub struct Seam {
    pub axis: isize,
    /// The axis is new, and each part is one index of it.
    pub stacked: bool,
}

impl Seam {
    fn name(self) -> &'static str {
        if self.stacked { "stack" } else { "concat" }
    }

    /// The axis in the result, for parts of `rank`.
    fn position(self, rank: usize) -> Result<usize> {
        if self.stacked {
            shape::check_room("stack", rank)?;
        }
        shape::resolve(self.name(), self.axis, rank + usize::from(self.stacked))
    }

    /// Checks the shape of a part against the first's, and adds its extent along `axis` to `total`.
    fn add(
        self,
        total: usize,
        axis: usize,
        first: &[usize],
        (number, shape): (usize, &[usize]),
    ) -> Result<usize> {
        let name = self.name();
        if shape.len() != first.len() {
            return Err(error!(
                Axis,
                "{name}: shapes {first:?} and {shape:?}, of operands 0 and {number}, differ in rank"
            ));
        }
        let differs = |&at: &usize| shape[at] != first[at] && (self.stacked || at != axis);
        if let Some(at) = (0..shape.len()).find(differs) {
            return Err(error!(
                Shape,
                "{name}: shapes {first:?} and {shape:?}, of operands 0 and {number}, differ on axis {at}"
            ));
        }
        total.checked_add(if self.stacked { 1 } else { shape[axis] }).ok_or_else(|| {
            error!(Overflow, "{name}: operand {number}, of shape {shape:?}, overflows axis {axis}")
        })
    }
}

impl<P: Parts, R: AnyRank> Join<P, R> {
    #[inline(always)]
    pub(super) fn new(parts: P, seam: Seam) -> Self {
        let unmeasured = Self { parts, seam, shape: None };
        Self { shape: unmeasured.measure().ok(), ..unmeasured }
    }

    fn shape_of(&self, number: usize) -> Result<ShapeOf<P::Left>> {
        with_part!(self.parts, number, |part| part.try_shape())
    }

    fn measure(&self) -> Result<R::Shape> {
        if self.parts.count() == 0 {
            return Err(error!(Shape, "{}: there must be at least one operand", self.seam.name()));
        }
        let first = self.shape_of(0)?;
        let first = first.as_ref();
        let axis = self.seam.position(first.len())?;
        let mut total = self.seam.add(0, axis, first, (0, first))?;
        for number in 1..self.parts.count() {
            total = self.seam.add(total, axis, first, (number, self.shape_of(number)?.as_ref()))?;
        }
        let mut joined: AxisVec<usize> = first.iter().copied().collect();
        if self.seam.stacked {
            joined.insert(axis, total)
        } else {
            joined[axis] = total
        }
        shape::count(&joined)?;
        shape::from_slice::<R>(&joined)
    }

    /// The seam's axis, once the node has been checked.
    fn axis(&self) -> usize {
        let rank = self.shape.expect(CHECKED).as_ref().len();
        shape::resolve(self.seam.name(), self.seam.axis, rank).expect(CHECKED)
    }

    /// The extent of a part along the seam's `axis`, which it must have.
    fn extent(&self, number: usize, axis: usize) -> usize {
        self.shape_of(number).expect(CHECKED).as_ref()[axis]
    }
}

impl<P: Parts, R: AnyRank> Arrangement for Join<P, R> {
    type Elem = <P::Left as Expr>::Elem;
    type Rank = R;

    fn try_shape(&self) -> Result<R::Shape> {
        self.shape.map_or_else(|| self.measure(), Ok)
    }

    fn element_at(&self, index: &[usize]) -> Self::Elem {
        let (axis, mut number) = (self.axis(), 0);
        let mut index: AxisVec<usize> = index.iter().copied().collect();
        if self.seam.stacked {
            number = index.remove(axis);
        } else {
            while let Some(past) = index[axis].checked_sub(self.extent(number, axis)) {
                (index[axis], number) = (past, number + 1);
            }
        }
        with_part!(self.parts, number, |part| part.element_at(&index))
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<Self::Elem>> {
        let shape = self.try_shape()?;
        let how = (self.parts.count(), self.axis(), self.seam.stacked);
        graph.join(how, shape.as_ref(), &|graph, number| {
            with_part!(self.parts, number, |part| Ok(graph.keep(part)?.lower(graph)?.into_input()))
        })
    }
}
