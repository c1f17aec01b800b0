//! Joining along a new axis.

use super::{
    Arranged,
    parts::{Both, Join, Parts, RankOf, Seam},
};
use crate::{
    Result,
    expr::{Expr, Operand, check_operand},
    layout::{AnyRank, Grow, HasAxis},
};

fn join<P: Parts, R: AnyRank>(parts: P, axis: isize) -> Join<P, R> {
    Join::new(parts, Seam { axis, stacked: true })
}

type Stack<P> = Arranged<Join<P, <RankOf<P> as Grow>::Higher>>;

/// Gives every expression [`stack`](Self::stack), with an operand of type `O`.
pub trait StackExt<O>: Expr {
    /// Makes this and `other`, which must have the same shape, indices 0 and 1 of a new axis. That
    /// is axis `A` of the result.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let v = Tensor::from([1, 2, 3]);
    /// assert_eq!(v.stack::<-1>(-&v).to_tensor(), Tensor::from([[1, -1], [2, -2], [3, -3]]));
    /// ```
    #[inline]
    fn stack<const A: isize>(self, other: O) -> Stack<Both<Self, O::Typed>>
    where
        Self::Rank: Grow<Higher: HasAxis<A>>,
        O: Operand<Self::Elem, Self::Rank>,
    {
        check_operand!(O, Self::Elem, Self::Rank);
        Arranged(join(Both(self, other.into_typed()), A))
    }

    /// [`stack`](Self::stack) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::<f32, 2>::zeros([3, 4]);
    /// assert_eq!(t.try_stack(1, &t + 1.0)?.shape(), [3, 2, 4]);
    /// assert!(t.try_stack(0, t.transpose()).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_stack(self, axis: isize, other: O) -> Result<Stack<Both<Self, O::Typed>>>
    where
        Self::Rank: Grow,
        O: Operand<Self::Elem, Self::Rank>,
    {
        check_operand!(O, Self::Elem, Self::Rank);
        Arranged::checked(join(Both(self, other.into_typed()), axis))
    }
}

impl<E: Expr, O> StackExt<O> for E {}

/// Gives arrays and slices of expressions, and slices of tensors, [`stack_all`](Self::stack_all).
pub trait StackAllExt: Parts {
    /// Makes one or more operands of one shape the indices of a new axis, which is axis `A` of the
    /// result: NumPy's `stack`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (r, g, b) = (Tensor::from([1, 2]), Tensor::from([3, 4]), Tensor::from([5, 6]));
    /// assert_eq!([&r, &g, &b].stack_all::<1>().to_tensor(), Tensor::from([[1, 3, 5], [2, 4, 6]]));
    /// ```
    #[inline]
    fn stack_all<const A: isize>(self) -> Stack<Self>
    where
        RankOf<Self>: Grow<Higher: HasAxis<A>>,
    {
        Arranged(join(self, A))
    }

    /// [`stack_all`](Self::stack_all) for an axis known at run time. It is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let images = vec![Tensor::<u8, 2>::zeros([3, 4]); 5];
    /// assert_eq!(images.try_stack_all(0)?.shape(), [5, 3, 4]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_stack_all(self, axis: isize) -> Result<Stack<Self>>
    where
        RankOf<Self>: Grow,
    {
        Arranged::checked(join(self, axis))
    }
}

impl<P: Parts> StackAllExt for P {}
