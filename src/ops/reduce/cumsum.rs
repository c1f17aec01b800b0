//! Running sums.

use super::{numbers::Number, reducers::Sum};
use crate::{
    Result,
    expr::{Expr, ShapeOf},
    graph::{Graph, Lowered},
    layout::{AxisVec, shape},
    loops::{
        Fold, Input,
        lanes::{Lanes, Scan},
    },
    ops::{CHECKED, structure::Arrangement},
};

#[derive(Clone, Copy, Debug)]
pub struct Cumsum<E> {
    operand: E,
    axis: isize,
}

impl<E> Cumsum<E> {
    pub(super) fn new(operand: E, axis: isize) -> Self {
        Self { operand, axis }
    }
}

impl<T: Number, E: Expr<Elem = T>> Arrangement for Cumsum<E> {
    type Elem = T;
    type Rank = E::Rank;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        let shape = self.operand.try_shape()?;
        shape::resolve("cumsum", self.axis, shape.as_ref().len()).map(|_| shape)
    }

    fn element_at(&self, index: &[usize]) -> T {
        let axis = shape::resolve("cumsum", self.axis, index.len()).expect(CHECKED);
        let mut at = AxisVec::from_iter(index.iter().copied());
        let terms = (0..=index[axis]).map(|k| {
            at[axis] = k;
            self.operand.element_at(&at).to_wide()
        });
        T::from_wide(terms.reduce(<Sum as Fold<T>>::merge).expect("there is a term"))
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<T>> {
        let value = self.operand.lower(graph)?.into_input::<T>();
        let (value, zero) = (graph.settle(value)?, T::from_wide(T::ZERO));
        let shape = value.shape();
        let axis = shape::resolve("cumsum", self.axis, shape.len())?;
        let lanes = Lanes::new(shape, axis);
        let routine = (Scan::new(lanes, Sum::default()), &[axis][..]);
        graph.routine(routine, &[(value, &lanes.followed())], (shape, zero))
    }
}
