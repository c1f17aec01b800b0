//! The node of every reduction.

use core::mem::MaybeUninit;

use super::{
    axes::{EveryAxis, Kept, ReducedAxes, RunTimeAxes},
    definition,
    reducers::{Reducer, Var},
};
use crate::{
    Result,
    error::error,
    expr::{Assign, Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{AxisSet, AxisVec, Span, shape},
    loops::Input,
    ops::CHECKED,
    run::{self, Small},
    tensor::ViewMut,
    tuning::Tuning,
};

/// `E` reduced by `Op` over the axes `X`. The methods of [`ReduceExt`](super::ReduceExt) make one.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Reduce<E, Op, X> {
    operand: E,
    op: Op,
    axes: X,
}

impl<E, Op, X> Reduce<E, Op, X> {
    #[inline(always)]
    pub(crate) fn new(operand: E, op: Op, axes: X) -> Self {
        Self { operand, op, axes }
    }

    /// Keeps the reduced axes with extent 1, so that the result broadcasts against its operand.
    ///
    /// A reduction that is broadcast is computed once, into a buffer that the assignment may
    /// allocate. If that fails, nothing is written.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let x = Tensor::from([[1.0f32, 3.0], [10.0, 20.0]]);
    /// let centred = &x - x.mean_axis::<1>().keep_axes();
    /// assert_eq!(centred.to_tensor(), Tensor::from([[-1.0, 1.0], [-5.0, 5.0]]));
    /// ```
    #[inline(always)]
    pub fn keep_axes(self) -> Reduce<E, Op, Kept<X>> {
        Reduce::new(self.operand, self.op, Kept(self.axes))
    }
}

impl<E, Op> Reduce<E, Op, Kept<RunTimeAxes>> {
    /// Reduces `axes`, which the operand must have, and keeps them. `Op` may be `Sum::default()`.
    #[inline(always)]
    pub(crate) fn keeping(operand: E, op: Op, axes: AxisSet) -> Self {
        Self::new(operand, op, Kept(RunTimeAxes(axes)))
    }
}

impl<E, X> Reduce<E, Var, X> {
    /// Divides by the number of elements less `ddof`, or by zero if that is negative. The default
    /// is 0, for a population's variance; 1 estimates it from a sample.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let x = Tensor::from([[1.0f32, 3.0], [10.0, 20.0]]);
    /// assert_eq!(x.var_axis::<1>().ddof(1).to_tensor(), Tensor::from([2.0, 50.0]));
    /// assert_eq!(x.var_axes(axes![0, 1]).ddof(2).to_tensor()[[]], 110.5);
    /// ```
    #[inline(always)]
    pub fn ddof(self, ddof: usize) -> Self {
        Self { op: Var { ddof }, ..self }
    }
}

impl<E: Expr, Op: Reducer<E::Elem>> Reduce<E, Op, EveryAxis> {
    pub(super) fn value(self) -> Result<Op::Output> {
        let tuning = &Tuning::current();
        let mut small = Small::new(tuning, &mut []);
        if let Some(total) =
            self.operand.lower_small(&mut small).and_then(|it| small.total(it, self.op))
        {
            return Ok(total);
        }
        let mut memory = [MaybeUninit::uninit()];
        Ok(run::initialise(&Assign(&self), ViewMut::from_slice([], &mut memory)?)?[[]])
    }
}

impl<E: Expr, Op: Reducer<E::Elem>, X: ReducedAxes<E::Rank>> Reduce<E, Op, X> {
    /// The operand's shape, and the axes to reduce in it.
    fn resolve(&self) -> Result<(ShapeOf<E>, AxisSet)> {
        let shape = self.operand.try_shape()?;
        Ok((shape, self.axes.resolve(Op::NAME, shape.as_ref().len())?))
    }
}

fn reduced_shape(
    (name, needs_elements): (&str, bool),
    shape: &[usize],
    axes: AxisSet,
    kept: bool,
) -> Result<AxisVec<usize>> {
    if needs_elements && let Some(axis) = axes.iter().find(|&axis| shape[axis] == 0) {
        return Err(error!(
            Shape,
            "{name}: axis {axis} of shape {shape:?} is empty, so there is no element to choose"
        ));
    }
    let extent =
        |(axis, &extent)| if axes.contains(axis) { kept.then_some(1) } else { Some(extent) };
    Ok(shape.iter().enumerate().filter_map(extent).collect())
}

impl<E: Expr, Op: Reducer<E::Elem>, X: ReducedAxes<E::Rank>> Expr for Reduce<E, Op, X> {
    type Elem = Op::Output;
    type Rank = X::Rank;
    type Formula = Input<Self::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        let (shape, axes) = self.resolve()?;
        let shape = reduced_shape((Op::NAME, Op::NEEDS_ELEMENTS), shape.as_ref(), axes, X::KEPT)?;
        shape::from_slice::<X::Rank>(&shape)
    }

    fn element_at(&self, index: &[usize]) -> Op::Output {
        let (position, (_, axes)) =
            (Span::position(self.shape().as_ref(), index), self.resolve().expect(CHECKED));
        definition::reduce(self.op, &self.operand, axes, position)
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.operand.lower(graph)?;
        let axes = self.axes.resolve(Op::NAME, value.shape().len())?;
        let shape = reduced_shape((Op::NAME, Op::NEEDS_ELEMENTS), value.shape(), axes, X::KEPT)?;
        shape::check_rank::<X::Rank>(shape.len())?;
        graph.reduce(value, (self.op, axes), &shape)
    }
}

expression!([E, Op, X] Reduce<E, Op, X>);
