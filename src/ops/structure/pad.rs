//! Adding a border.

use super::{
    Arranged, Arrangement,
    widths::{HasRank, Widths},
};
use crate::{
    Result,
    error::error,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{AnyRank, Rank, shape},
    loops::Input,
    node::pieces::{Beyond, Stretch},
    ops::CHECKED,
};

/// What [`pad`](PadExt::pad) puts in the border. These are NumPy's modes of the same names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border<T> {
    /// This value: `0 0 | 1 2 3 | 0 0`.
    Constant(T),
    /// The nearest element: `1 1 | 1 2 3 | 3 3`.
    Edge,
    /// The mirror image about the nearest element, `3 2 | 1 2 3 | 2 1`, and so on back and forth if
    /// the border is wider than the axis.
    Reflect,
    /// The other end of the axis, `2 3 | 1 2 3 | 1 2`, and so on round if the border is wider.
    Wrap,
}

/// Gives every expression [`pad`](Self::pad).
pub trait PadExt: Expr {
    /// Adds elements before and after each axis: NumPy's `pad`. Only a constant can extend an empty
    /// axis.
    ///
    /// With a border that is not constant, a reduction in the operand is computed once, into a
    /// buffer that the assignment may allocate.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[1, 2, 3]]);
    /// let framed = t.pad([(0, 1), (1, 0)], Border::Constant(0));
    /// assert_eq!(framed.to_tensor(), Tensor::from([[0, 1, 2, 3], [0, 0, 0, 0]]));
    /// let mirrored = t.pad([(0, 0), (2, 1)], Border::Reflect);
    /// assert_eq!(mirrored.to_tensor(), Tensor::from([[3, 2, 1, 2, 3, 2]]));
    /// ```
    #[inline]
    fn pad<const N: usize>(
        self,
        widths: [(usize, usize); N],
        border: Border<Self::Elem>,
    ) -> Arranged<Pad<Self, Rank<N>>>
    where
        Self::Rank: HasRank<N>,
    {
        Arranged(Pad { operand: self, widths: Widths::new(&widths), border })
    }

    /// [`pad`](Self::pad) for a number of axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([1, 2]);
    /// assert_eq!(t.try_pad(&[(2, 1)], Border::Edge)?.to_tensor(), Tensor::from([1, 1, 1, 2, 2]));
    /// assert!(t.try_pad(&[(1, 1), (1, 1)], Border::Edge).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_pad(
        self,
        widths: &[(usize, usize)],
        border: Border<Self::Elem>,
    ) -> Result<Arranged<Pad<Self, Self::Rank>>> {
        let widths = Widths::checked("pad", widths, self.try_shape()?.as_ref())?;
        Arranged::checked(Pad { operand: self, widths, border })
    }
}

impl<E: Expr> PadExt for E {}

#[derive(Clone, Copy, Debug)]
pub struct Pad<E: Expr, W: AnyRank> {
    operand: E,
    widths: Widths<W>,
    border: Border<E::Elem>,
}

impl<T: Copy> Border<T> {
    /// Its kind, and its constant if it has one.
    fn split(self) -> (Beyond, Option<T>) {
        match self {
            Self::Constant(value) => (Beyond::Constant, Some(value)),
            Self::Edge => (Beyond::Edge, None),
            Self::Reflect => (Beyond::Reflect, None),
            Self::Wrap => (Beyond::Wrap, None),
        }
    }
}

impl<E: Expr, W: AnyRank> Pad<E, W> {
    fn shape_over(&self, operand: &[usize]) -> Result<ShapeOf<E>> {
        let (mut shape, widths) =
            (shape::from_slice::<E::Rank>(operand)?, self.widths.for_shape("pad", operand)?);
        widen(shape.as_mut(), widths, self.border.split().1.is_some()).map(|()| shape)
    }
}

fn widen(shape: &mut [usize], [before, after]: [&[usize]; 2], constant: bool) -> Result<()> {
    let widened = |axis: usize| shape[axis].checked_add(before[axis])?.checked_add(after[axis]);
    for axis in 0..shape.len() {
        let widths = (before[axis], after[axis]);
        if widened(axis).is_none() {
            return Err(error!(
                Overflow,
                "pad: widths {widths:?} overflow axis {axis} of shape {shape:?}"
            ));
        }
        if shape[axis] == 0 && widths != (0, 0) && !constant {
            return Err(error!(
                Shape,
                "pad: axis {axis} of shape {shape:?} is empty, so only a constant can extend it"
            ));
        }
    }
    (0..shape.len()).for_each(|axis| shape[axis] += before[axis] + after[axis]);
    shape::count(shape).map(drop)
}

impl<E: Expr, W: AnyRank> Arrangement for Pad<E, W> {
    type Elem = E::Elem;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        self.shape_over(self.operand.try_shape()?.as_ref())
    }

    fn element_at(&self, index: &[usize]) -> E::Elem {
        let mut source = self.operand.shape();
        let [before, _] = self.widths.for_shape("pad", source.as_ref()).expect(CHECKED);
        let (beyond, constant) = self.border.split();
        for (axis, extent) in source.as_mut().iter_mut().enumerate() {
            match (beyond.stretch(before[axis], *extent, index[axis]), constant) {
                (Stretch { operand: 1, .. }, Some(constant)) => return constant,
                (Stretch { first, .. }, _) => *extent = first,
            }
        }
        self.operand.element_at(source.as_ref())
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<Self::Elem>> {
        let value = self.operand.lower(graph)?;
        let (shape, [before, _]) =
            (self.shape_over(value.shape())?, self.widths.for_shape("pad", value.shape())?);
        graph.pad(value, (before, shape.as_ref()), self.border.split())
    }
}
