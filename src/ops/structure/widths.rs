//! Arguments with one item for each axis.

use crate::{
    Result,
    error::error,
    layout::{AnyRank, Dyn, PerAxis, Rank, shape},
};

/// Ranks with exactly `N` axes. [`Dyn`] passes, and is checked at run time.
#[diagnostic::on_unimplemented(
    message = "wrong length: this list is for {N} axes, but the expression has `{Self}`",
    note = "give one item for every axis"
)]
pub trait HasRank<const N: usize>: AnyRank {}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasRank<N> for Rank<N> {}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasRank<N> for Dyn {}

/// Checks that `operation` was given one of its `items` for each axis of `shape`.
pub fn check_len(operation: &str, items: &str, len: usize, shape: &[usize]) -> Result<()> {
    match len == shape.len() {
        true => Ok(()),
        false => Err(error!(
            Axis,
            "{operation}: shape {shape:?} has rank {}, but there are {items} for {len} axes",
            shape.len()
        )),
    }
}

/// A number of elements at each end of each axis.
#[derive(Clone, Copy, Debug)]
pub struct Widths<R: AnyRank> {
    before: R::Shape,
    after: R::Shape,
}

impl<R: AnyRank> Widths<R> {
    /// There must be as many pairs as `R` can have axes.
    #[inline]
    pub fn new(pairs: &[(usize, usize)]) -> Self {
        Self {
            before: R::Shape::build(pairs.len(), |axis| pairs[axis].0),
            after: R::Shape::build(pairs.len(), |axis| pairs[axis].1),
        }
    }

    /// [`new`](Self::new) for any number of pairs, which must suit an operand of `shape`.
    pub fn checked(operation: &str, pairs: &[(usize, usize)], shape: &[usize]) -> Result<Self> {
        check_len(operation, "widths", pairs.len(), shape)?;
        shape::check_rank::<R>(pairs.len()).map(|()| Self::new(pairs))
    }

    /// The widths before and after, if they suit an operand of `shape`.
    pub fn for_shape(&self, operation: &str, shape: &[usize]) -> Result<[&[usize]; 2]> {
        check_len(operation, "widths", self.before.as_ref().len(), shape)?;
        Ok([self.before.as_ref(), self.after.as_ref()])
    }
}
