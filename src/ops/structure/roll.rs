//! Rotating one axis.

use super::{Arranged, Arrangement};
use crate::{
    Result,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{AxisVec, HasAxis, Integer, shape},
    loops::Input,
    node::pieces::Beyond,
    ops::CHECKED,
};

/// Gives every expression [`roll`](Self::roll).
pub trait RollExt: Expr {
    /// Moves each element `shift` places along axis `A`, and those that pass its end to its start:
    /// NumPy's `roll`. The shift may be negative, or longer than the axis.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([1, 2, 3, 4]);
    /// assert_eq!(t.roll::<0>(1).to_tensor(), Tensor::from([4, 1, 2, 3]));
    /// assert_eq!(t.roll::<0>(-1).to_tensor(), Tensor::from([2, 3, 4, 1]));
    /// ```
    #[inline(always)]
    fn roll<const A: isize>(self, shift: impl Integer) -> Arranged<Roll<Self>>
    where
        Self::Rank: HasAxis<A>,
    {
        Arranged(Roll(self, Rotation { axis: A, shift: shift.widen() }))
    }

    /// [`roll`](Self::roll) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[1, 2, 3], [4, 5, 6]]);
    /// assert_eq!(t.try_roll(-1, 2)?.to_tensor(), Tensor::from([[2, 3, 1], [5, 6, 4]]));
    /// assert!(t.try_roll(2, 1).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_roll(self, axis: isize, shift: impl Integer) -> Result<Arranged<Roll<Self>>> {
        Arranged::checked(Roll(self, Rotation { axis, shift: shift.widen() }))
    }
}

impl<E: Expr> RollExt for E {}

#[derive(Clone, Copy, Debug)]
pub struct Roll<E>(E, Rotation);

#[derive(Clone, Copy, Debug)]
struct Rotation {
    axis: isize,
    shift: i128,
}

impl Rotation {
    /// Where the first element of an operand of `shape` lands.
    fn origin(self, shape: &[usize]) -> Result<AxisVec<usize>> {
        let axis = shape::resolve("roll", self.axis, shape.len())?;
        let mut origin: AxisVec<usize> = shape.iter().map(|_| 0).collect();
        origin[axis] = self.shift.rem_euclid(shape[axis].max(1) as i128) as usize;
        Ok(origin)
    }
}

impl<E: Expr> Arrangement for Roll<E> {
    type Elem = E::Elem;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let shape = self.0.try_shape()?;
        self.1.origin(shape.as_ref()).map(|_| shape)
    }

    fn element_at(&self, index: &[usize]) -> E::Elem {
        let mut source = self.0.shape();
        let origin = self.1.origin(source.as_ref()).expect(CHECKED);
        for (axis, extent) in source.as_mut().iter_mut().enumerate() {
            *extent = (index[axis] + *extent - origin[axis]) % *extent;
        }
        self.0.element_at(source.as_ref())
    }

    /// It is a border that wraps, cut off at the operand's own extents.
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<Self::Elem>> {
        let value = self.0.lower(graph)?;
        let (shape, origin) = (value.shape(), self.1.origin(value.shape())?);
        graph.pad(value, (&origin, shape), (Beyond::Wrap, None))
    }
}
