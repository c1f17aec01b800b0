//! Patterns parsed at run time.

use super::node::Rearrange;
use crate::{
    Result,
    expr::Expr,
    ops::{
        Reduce,
        reduction::{OneAxis, Reducer},
    },
    pattern::{Operation, Steps},
};

/// Gives every expression the forms of [`rearrange!`](crate::rearrange), [`repeat!`](crate::repeat)
/// and [`reduce!`](crate::reduce) that take their pattern at run time.
///
/// They check the pattern, the named extents and the operand's shape at once. The result has rank
/// [`Dyn`](crate::rank::Dyn), and borrows neither the pattern nor the names.
pub trait PatternExt: Expr {
    /// Splits, reorders and merges axes, as [`rearrange!`](crate::rearrange) does.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([0, 1, 2, 3, 4, 5]);
    /// let columns = t.try_rearrange("(h w) -> w h", &[("w", 3)])?.to_tensor();
    /// assert_eq!(columns.as_slice(), [0, 3, 1, 4, 2, 5]);
    /// assert!(t.try_rearrange("(h w) -> w h", &[("w", 4)]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_rearrange(self, pattern: &str, extents: &[(&str, usize)]) -> Result<Rearrange<Self>> {
        parse(self, Operation::Rearrange, pattern, extents)
    }

    /// Repeats the elements along new axes, as [`repeat!`](crate::repeat) does.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let grey = Tensor::<u8, 2>::zeros([4, 6]);
    /// assert_eq!(grey.try_repeat("h w -> h w c", &[("c", 3)])?.shape(), [4, 6, 3]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_repeat(
        self,
        pattern: &str,
        extents: &[(&str, usize)],
    ) -> Result<Rearrange<Self, Steps, true>> {
        parse(self, Operation::Repeat, pattern, extents)
    }

    /// Reduces the axes that only the left side has, as [`reduce!`](crate::reduce) does. `Op` is one
    /// of the reducers in [`reduction`](crate::ops::reduction).
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([3, 1, 4, 1, 5, 9]);
    /// let pooled = t.try_reduce::<reduction::Max>("(w k) -> w", &[("k", 2)])?;
    /// assert_eq!(pooled.to_tensor().as_slice(), [3, 4, 9]);
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_reduce<Op: Reducer<Self::Elem> + Default>(
        self,
        pattern: &str,
        extents: &[(&str, usize)],
    ) -> Result<Reduce<Rearrange<Self>, Op, OneAxis<-1>>> {
        let operation = Operation::Reduce { needs_elements: Op::NEEDS_ELEMENTS };
        Ok(Reduce::new(parse(self, operation, pattern, extents)?, Op::default(), OneAxis))
    }
}

impl<E: Expr> PatternExt for E {}

#[inline]
fn parse<E: Expr, const REPEATS: bool>(
    operand: E,
    operation: Operation,
    pattern: &str,
    extents: &[(&str, usize)],
) -> Result<Rearrange<E, Steps, REPEATS>> {
    let recipe = Steps::parse(operation, pattern, extents, operand.try_shape()?.as_ref())?;
    Ok(Rearrange { operand, recipe })
}
