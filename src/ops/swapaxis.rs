//! Exchanging two axes.

use core::marker::PhantomData;

use super::moves::{AxisMove, Link, Moved, Rearranges};
use crate::{
    Result,
    error::or_panic,
    expr::{Expr, Hidden, Inferred, Placed, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{AnyRank, HasAxis, IndexMap, Message, PerAxis, Remap, shape},
    loops::Input,
    run::{Part, Small},
    tensor::ViewMutOf,
};

/// `E` with the axes `A1` and `A2` exchanged.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct SwapAxis<E, const A1: isize, const A2: isize>(E);

/// Gives every expression [`swapaxis`](Self::swapaxis).
pub trait SwapAxisExt: Expr {
    /// Exchanges two axes, given in either order. Negative axes count from the end.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from_fn([2, 3, 4], |[i, j, k]| 100 * i + 10 * j + k);
    /// let swapped = t.swapaxis::<-1, 0>().to_tensor();
    /// assert_eq!((swapped.shape(), swapped[[3, 2, 1]]), ([4, 3, 2], 123));
    /// ```
    #[inline(always)]
    fn swapaxis<const A1: isize, const A2: isize>(self) -> SwapAxis<Self, A1, A2>
    where
        Self::Rank: HasAxis<A1> + HasAxis<A2>,
    {
        SwapAxis(self)
    }

    /// [`swapaxis`](Self::swapaxis) for axes known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    /// assert_eq!(t.try_swapaxis(0, -1)?.shape(), [4, 3, 2]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_swapaxis(self, first: isize, second: isize) -> Result<Moved<Self, Swap>> {
        Moved::checked(self, Swap(first, second))
    }
}

impl<E: Expr> SwapAxisExt for E {}

impl<T, R: AnyRank> ViewMutOf<'_, T, R> {
    /// [`SwapAxisExt::swapaxis`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_swapaxis`](Self::try_swapaxis) gives an error.
    #[track_caller]
    pub fn swapaxis<const A1: isize, const A2: isize>(self) -> Self
    where
        R: HasAxis<A1> + HasAxis<A2>,
    {
        or_panic(self.try_swapaxis(A1, A2))
    }

    /// [`SwapAxisExt::try_swapaxis`] as a view to write through.
    pub fn try_swapaxis(self, first: isize, second: isize) -> Result<Self> {
        self.moved(Swap(first, second))
    }
}

/// Exchanges two axes, in mshadow's spelling.
///
/// The result takes its element type and rank from where it is used, as a scalar does, and a
/// mismatch fails `cargo build`. It can be assigned, stand on either side of an operator, be swapped
/// again, give its shape, and be materialised or summed into a variable of a stated type. A literal
/// on its left may need a suffix. For anything else use the method, [`SwapAxisExt::swapaxis`].
///
/// ```
/// use axisfuse::prelude::*;
///
/// let src = Tensor::from_fn([2, 3, 4], |[i, j, k]| (100 * i + 10 * j + k) as f32);
/// let mut dst = Tensor::zeros([4, 3, 2]);
/// dst.assign(swapaxis::<2, 0>(&src) * 2.0f32);
/// assert_eq!(dst[[3, 2, 1]], 246.0);
/// ```
#[inline(always)]
pub fn swapaxis<const A1: isize, const A2: isize>(
    source: impl Swappable<A1, A2>,
) -> Inferred<Hidden<SwapAxis<impl Expr, A1, A2>>> {
    // The check must be in this function for the compiler to show the user's line. The operand's
    // type has no name here, so inference carries it in.
    let checked = const { check_axes(A1, A2) };
    Inferred(Hidden(swapped(source.into_inner(), checked)))
}

/// Catches what the bounds cannot: a bad axis of an operand whose rank is hidden.
const fn check_axes<E: Expr>(first: isize, second: isize) -> PhantomData<E> {
    if let Some(rank) = E::Rank::STATIC {
        let axis = if shape::position(first, rank).is_none() { first } else { second };
        if shape::position(axis, rank).is_none() {
            let message = Message::new("axis ").number(axis);
            let message = message.text(" is out of range for an expression of rank ");
            panic!("{}", message.number(rank as isize).as_str())
        }
    }
    PhantomData
}

#[inline(always)]
fn swapped<E, const A1: isize, const A2: isize>(
    operand: E,
    _: PhantomData<E>,
) -> SwapAxis<E, A1, A2> {
    SwapAxis(operand)
}

/// What the function [`swapaxis`] takes: an expression with both axes, or another of its results.
#[diagnostic::on_unimplemented(
    message = "the function `swapaxis` cannot take `{Self}`, whose element type and rank are not known here",
    note = "use the method form, `e.swapaxis::<A, B>()`, for the swaps inside this argument",
    note = "an owned tensor becomes an expression when borrowed: `&tensor`"
)]
pub trait Swappable<const A1: isize, const A2: isize>: crate::sealed::Sealed {
    #[doc(hidden)]
    type Inner: Expr;
    #[doc(hidden)]
    fn into_inner(self) -> Self::Inner;
}

impl<E, const A1: isize, const A2: isize> Swappable<A1, A2> for E
where
    E: Placed<Node: Expr<Rank: HasAxis<A1> + HasAxis<A2>>>,
{
    type Inner = E::Opaque;
    #[inline(always)]
    fn into_inner(self) -> E::Opaque {
        self.opaque()
    }
}

impl<E: Expr, const A1: isize, const A2: isize> Swappable<A1, A2> for Inferred<Hidden<E>> {
    type Inner = E;
    #[inline(always)]
    fn into_inner(self) -> E {
        self.0.0
    }
}

impl<E: Expr, const A1: isize, const A2: isize> SwapAxis<E, A1, A2> {
    /// Exchanges the two axes' entries in a shape, an index or an order.
    #[inline(always)]
    fn exchange(mut values: ShapeOf<E>) -> Result<ShapeOf<E>> {
        Swap(A1, A2).exchange(values.as_mut())?;
        Ok(values)
    }
}

impl<E: Expr, const A1: isize, const A2: isize> Expr for SwapAxis<E, A1, A2> {
    type Elem = E::Elem;
    type Rank = E::Rank;
    type Formula = Input<E::Elem>;
    const ON_DEVICE: bool = E::ON_DEVICE;

    #[inline]
    fn try_shape(&self) -> Result<ShapeOf<E>> {
        Self::exchange(self.0.try_shape()?)
    }

    #[inline]
    fn element_at(&self, index: &[usize]) -> E::Elem {
        let index = Self::exchange(PerAxis::build(index.len(), |axis| index[axis]));
        self.0.element_at(index.expect("the axes were checked with the shape").as_ref())
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.0.lower(graph)?;
        let order = Self::exchange(PerAxis::build(value.shape().len(), |axis| axis))?;
        graph.permute(value, order.as_ref())
    }

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let part = self.0.lower_small(small)?;
        let order = Self::exchange(PerAxis::build(part.shape().len(), |axis| axis)).ok()?;
        small.permute(part, order.as_ref())
    }
}

impl<E: Expr, const A1: isize, const A2: isize> Link for SwapAxis<E, A1, A2> {
    type Operand = E;
    type Move = Swap;

    #[inline(always)]
    fn unlink(self) -> (E, Swap) {
        (self.0, Swap(A1, A2))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Swap(isize, isize);

impl Swap {
    #[inline(always)]
    fn exchange<X>(self, values: &mut [X]) -> Result<()> {
        let rank = values.len();
        let position = |axis| shape::resolve("swapaxis", axis, rank);
        values.swap(position(self.0)?, position(self.1)?);
        Ok(())
    }
}

impl<R: AnyRank> AxisMove<R> for Swap {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "swapaxis";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let mut remap = Remap::identity(shape);
        self.exchange(&mut remap.walks)?;
        Ok(IndexMap::Affine(remap))
    }
}

expression!([E, const A1: isize, const A2: isize] SwapAxis<E, A1, A2>);
