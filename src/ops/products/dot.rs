//! Matrix products.

use num_traits::Float;

use super::{
    factor::{Factor, Multiplier},
    ranks::{DotRank, RightOf},
};
use crate::{
    Result,
    error::error,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{AxisVec, shape},
    loops::Input,
    ops::CHECKED,
};

/// The matrix product of `L` and `R`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Dot<L, R> {
    left: L,
    right: R,
}

/// Gives expressions of numbers [`dot`](Self::dot).
pub trait DotExt: Expr {
    /// The matrix product: NumPy's `@`.
    ///
    /// | `self` | `right` | result |
    /// | --- | --- | --- |
    /// | `[k]` | `[k]` | `[]` |
    /// | `[.., m, k]` | `[k]` | `[.., m]` |
    /// | `[k]` | `[.., k, n]` | `[.., n]` |
    /// | `[.., m, k]` | `[.., k, n]` | `[.., m, n]` |
    ///
    /// Batch axes are matched from the last, and broadcast where one is missing or has extent 1. A batch
    /// against one matrix is a single product. [`einsum!`](crate::einsum) takes axes in any order.
    /// Beside a batch, an operand whose rank is not yet known, as after `into_rank()`, gets the batch's.
    ///
    /// Operands are read in blocks that fit the cache, whatever their strides, and arithmetic on them or on
    /// the result is done block by block. The assignment may allocate the blocks. An operand that is more
    /// than arithmetic and axis moves is first evaluated whole.
    ///
    /// Integers wrap, and `f16` and `bf16` are summed in `f32`. The order of a float sum, and whether its
    /// multiplications are fused, depend on the processor, the strides and the threads. So results can
    /// differ in the last places, between machines and from those of [`Plan::eval`](crate::Plan::eval).
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let a = Tensor::from([[1.0f32, 2.0], [3.0, 4.0]]);
    /// let gram = a.transpose().dot(&a) + 0.5;
    /// assert_eq!(gram.to_tensor(), Tensor::from([[10.5, 14.5], [14.5, 20.5]]));
    /// let v = Tensor::from([1.0, -1.0]);
    /// assert_eq!(a.dot(&v).dot(&v).to_tensor()[[]], 0.0);
    /// ```
    #[inline(always)]
    fn dot<R: Expr<Elem = Self::Elem> + RightOf<Self::Rank>>(self, right: R) -> Dot<Self, R>
    where
        Self::Elem: Factor,
        Self::Rank: DotRank<R::Rank>,
    {
        Dot { left: self, right }
    }
}

impl<E: Expr> DotExt for E {}

/// `f32` and `f64`: the [`Factor`]s of processors' own floating point, which are [`Float`]s. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "elements of `f32` or `f64` are needed, not `{Self}`",
    note = "convert them with `.cast::<f32>()`"
)]
pub trait DotElement: Factor + Float {}

impl DotElement for f32 {}
impl DotElement for f64 {}

/// How the axes of two operands meet.
struct Shapes {
    result: AxisVec<usize>,
    terms: usize,
    /// For each axis of each operand, the result's, or for the summed one the result's rank. An axis
    /// that broadcasts has none.
    axes: [AxisVec<Option<usize>>; 2],
}

impl Shapes {
    fn new(left: &[usize], right: &[usize]) -> Result<Self> {
        if left.is_empty() || right.is_empty() {
            return Err(error!(
                Axis,
                "dot: shapes {left:?} and {right:?} are not vectors, matrices or batches of them"
            ));
        }
        let (a, matrix) = left.split_at(left.len().saturating_sub(2));
        let (b, other) = right.split_at(right.len().saturating_sub(2));
        let ((rows, terms), columns) = (matrix.split_at(matrix.len() - 1), &other[1..]);
        if terms[0] != other[0] {
            return Err(error!(
                Shape,
                "dot: shapes {left:?} and {right:?} differ on the summed axis, {} against {}",
                terms[0],
                other[0]
            ));
        }
        let batches = a.len().max(b.len());
        let padded = |own: &[usize]| -> AxisVec<usize> {
            core::iter::repeat_n(1, batches - own.len()).chain(own.iter().copied()).collect()
        };
        let mut result = padded(a);
        shape::broadcast("dot's batch axes", &mut result, &padded(b))?;
        result.extend(rows.iter().chain(columns).copied());
        shape::count(&result)?;

        let mut axes = [a, b].map(|own| {
            let numbered = own.iter().zip(batches - own.len()..);
            numbered
                .map(|(&extent, axis)| (extent == result[axis]).then_some(axis))
                .collect::<AxisVec<_>>()
        });
        let rank = result.len();
        axes[0].extend(rows.iter().map(|_| Some(batches)).chain([Some(rank)]));
        axes[1].extend([Some(rank)].into_iter().chain(columns.iter().map(|_| Some(rank - 1))));
        Ok(Self { result, terms: terms[0], axes })
    }

    /// An operand's index in one `term` of the element at `index`.
    fn source(&self, operand: usize, index: &[usize], term: usize) -> AxisVec<usize> {
        let at = |axis: usize| index.get(axis).copied().unwrap_or(term);
        self.axes[operand].iter().map(|axis| axis.map_or(0, at)).collect()
    }
}

impl<L: Expr, R: Expr> Dot<L, R> {
    fn shapes(&self) -> Result<Shapes> {
        Shapes::new(self.left.try_shape()?.as_ref(), self.right.try_shape()?.as_ref())
    }
}

impl<L: Expr<Elem: Factor, Rank: DotRank<R::Rank>>, R: Expr<Elem = L::Elem>> Expr for Dot<L, R> {
    type Elem = L::Elem;
    type Rank = <L::Rank as DotRank<R::Rank>>::Product;
    type Formula = Input<Self::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        shape::from_slice::<Self::Rank>(&self.shapes()?.result)
    }

    fn element_at(&self, index: &[usize]) -> L::Elem {
        let shapes = self.shapes().expect(CHECKED);
        let mut factors = (0..shapes.terms).flat_map(|term| {
            let [left, right] = [0, 1].map(|operand| shapes.source(operand, index, term));
            [self.left.element_at(&left), self.right.element_at(&right)]
        });
        <L::Elem as Factor>::Multiplier::total(2, &mut || factors.next())
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let Shapes { result, terms, axes: [left, right] } = &self.shapes()?;
        let operands = &|graph: &mut Graph<'g>, operand| match operand {
            0 => Ok(self.left.lower(graph)?.into_input()),
            _ => Ok(self.right.lower(graph)?.into_input()),
        };
        <L::Elem as Factor>::Multiplier::pair(graph, (operands, [left, right]), [result, &[*terms]])
    }
}

expression!([L, R] Dot<L, R>);
