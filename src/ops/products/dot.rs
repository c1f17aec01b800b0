//! Matrix products.

use num_traits::Zero;

use crate::{
    Result,
    error::error,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{AnyRank, AxisVec, Dyn, Rank, shape},
    loops::{Gemm, Input},
    ops::CHECKED,
    sealed::Seal,
};

/// The matrix product of `L` and `R`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Dot<L, R> {
    left: L,
    right: R,
}

/// Gives expressions of `f32` and `f64` [`dot`](Self::dot).
pub trait DotExt: Expr {
    /// The matrix product: NumPy's `@`.
    ///
    /// | `self` | `right` | result |
    /// | --- | --- | --- |
    /// | `[k]` | `[k]` | `[]` |
    /// | `[m, k]` | `[k]` | `[m]` |
    /// | `[k]` | `[k, n]` | `[n]` |
    /// | `[.., m, k]` | `[.., k, n]` | `[.., m, n]` |
    ///
    /// Batches have equal ranks, and broadcast their extent-1 axes.
    ///
    /// The product is computed before anything is written, into a buffer that the assignment
    /// allocates and frees, and the rest of the expression reads that. An operand that is a tensor
    /// under axis moves is read in place through its strides, unless a reshape has merged axes that
    /// no one stride steps through, or neither axis of a matrix is contiguous. Any other is first evaluated into a buffer too.
    ///
    /// The `matrixmultiply` crate does the arithmetic, and allocates working space of its own. Its
    /// rounding depends on the processor, so results can differ in the last places between machines,
    /// and from those of [`Plan::eval`](crate::Plan::eval).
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
    fn dot<R: Expr<Elem = Self::Elem>>(self, right: R) -> Dot<Self, R>
    where
        Self::Elem: DotElement,
        Self::Rank: DotRank<R::Rank>,
    {
        Dot { left: self, right }
    }
}

impl<E: Expr> DotExt for E {}

/// The elements that [`dot`](DotExt::dot) takes: `f32` and `f64`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`dot` needs elements of `f32` or `f64`, not `{Self}`",
    note = "convert them with `.cast::<f32>()`"
)]
pub trait DotElement: Gemm {}

impl DotElement for f32 {}
impl DotElement for f64 {}

/// Ranks that have a [`dot`](DotExt::dot) with `Right`. Two [`Dyn`]s pass, and are checked at run
/// time. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "rank mismatch: `dot` cannot multiply an expression of `{Self}` by one of `{Right}`",
    note = "it takes vectors and matrices, or two batches of one rank",
    note = "to use one matrix for a whole batch, give it an axis with `.insert_axis::<0>()`"
)]
pub trait DotRank<Right>: AnyRank {
    /// The rank of the product.
    type Product: AnyRank;

    #[doc(hidden)]
    const SEAL: Seal;
}

macro_rules! ranks {
    ($($Left:ty, $Right:ty => $Product:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl DotRank<$Right> for $Left {
            type Product = $Product;
            const SEAL: Seal = Seal;
        }
    )*};
    (@batches $($rank:literal)*) => {
        ranks!($(Rank<$rank>, Rank<$rank> => Rank<$rank>;)*);
    };
}
ranks! {
    Rank<1>, Rank<1> => Rank<0>;
    Rank<2>, Rank<1> => Rank<1>;
    Rank<1>, Rank<2> => Rank<1>;
    Dyn, Dyn => Dyn;
}
ranks!(@batches 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// The shapes of a product, with a vector on the left as a row and one on the right as a column.
struct Shapes {
    left: AxisVec<usize>,
    right: AxisVec<usize>,
    product: AxisVec<usize>,
    /// The product without the axes that vectors gained.
    result: AxisVec<usize>,
}

impl Shapes {
    fn new(left: &[usize], right: &[usize]) -> Result<Self> {
        let matrices = |shape: &[usize], gained: usize| {
            let mut matrices: AxisVec<usize> = shape.iter().copied().collect();
            if shape.len() == 1 {
                matrices.insert(gained, 1);
            }
            matrices
        };
        let (a, b) = (matrices(left, 0), matrices(right, 1));
        let (true, [batch @ .., _, columns], [other @ .., rows, n]) =
            (a.len() == b.len(), &a[..], &b[..])
        else {
            return Err(error!(
                Axis,
                "dot: shapes {left:?} and {right:?} are not vectors, matrices, or batches of one rank"
            ));
        };
        if columns != rows {
            return Err(error!(
                Shape,
                "dot: shapes {left:?} and {right:?} differ on the summed axis, {columns} against {rows}"
            ));
        }
        let (mut product, row) = (a.clone(), batch.len());
        shape::broadcast("dot's batch axes", &mut product[..row], other)?;
        product[row + 1] = *n;
        shape::count(&product)?;
        let kept = usize::from(left.len() == 1)..product.len() - usize::from(right.len() == 1);
        let result = product[kept].iter().copied().collect();
        Ok(Self { left: a, right: b, product, result })
    }
}

impl<L: Expr, R: Expr> Dot<L, R> {
    fn shapes(&self) -> Result<(ShapeOf<L>, ShapeOf<R>, Shapes)> {
        let (left, right) = (self.left.try_shape()?, self.right.try_shape()?);
        Ok((left, right, Shapes::new(left.as_ref(), right.as_ref())?))
    }
}

impl<L: Expr<Elem: DotElement, Rank: DotRank<R::Rank>>, R: Expr<Elem = L::Elem>> Expr
    for Dot<L, R>
{
    type Elem = L::Elem;
    type Rank = <L::Rank as DotRank<R::Rank>>::Product;
    type Formula = Input<Self::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        shape::from_slice::<Self::Rank>(&self.shapes()?.2.result)
    }

    fn element_at(&self, index: &[usize]) -> L::Elem {
        // Each operand's shape becomes an index into it.
        let (mut left, mut right, _) = self.shapes().expect(CHECKED);
        let (left, right) = (left.as_mut(), right.as_mut());
        let (last, summed) = (left.len() - 1, right.len().saturating_sub(2));
        let terms = left[last];
        left[..last].copy_from_slice(&index[..last]);
        right[..summed].copy_from_slice(&index[..summed]);
        if let Some(column) = right.get_mut(summed + 1) {
            *column = index[index.len() - 1];
        }
        (0..terms).fold(L::Elem::zero(), |sum, k| {
            (left[last], right[summed]) = (k, k);
            sum + self.left.element_at(left) * self.right.element_at(right)
        })
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let left = self.left.lower(graph)?.into_input();
        let (left, right) = (graph.settle(left)?, self.right.lower(graph)?.into_input());
        let shapes = Shapes::new(left.shape(), right.shape())?;
        graph.product((left, right), [&shapes.left, &shapes.right, &shapes.product], &shapes.result)
    }
}

expression!([L, R] Dot<L, R>);
