//! Repeating an expression to a larger shape.

use super::{AxisMove, Expand, Moved, strategy::Repeats};
use crate::{
    Result,
    error::error,
    expr::Expr,
    layout::{AnyRank, Dyn, IndexMap, IntoShape, Rank, Remap, Walk, shape},
};

/// Gives every expression [`expand`](Self::expand) and [`broadcast`](Self::broadcast).
pub trait BroadcastExt: Expr {
    /// Says that the expression is meant to gain leading axes, and to repeat along those and along
    /// its own of extent 1, to fit where it is used: NumPy's broadcasting.
    ///
    /// The result can be assigned, stand on either side of an operator, and be the argument of a
    /// method such as `maximum` or `select`. Its only method is [`select`](Expand::select), so call it last. Where the
    /// rank that is needed is lower than the expression's, `cargo build` fails.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (x, gain, bias) = (Tensor::from([[1, 2], [3, 4]]), Tensor::from([10, 100]), Tensor::from([5, 6]));
    /// let mut y = (&x * gain.expand()).to_tensor();
    /// y += bias.expand();
    /// assert_eq!(y, Tensor::from([[15, 206], [35, 406]]));
    /// ```
    #[inline(always)]
    fn expand(self) -> Expand<Self> {
        Expand(self)
    }

    /// Repeats the axes of extent 1 to their extents in `shape`: NumPy's `broadcast_to`. A longer
    /// shape adds axes at the front.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let row = Tensor::from([1, 2]);
    /// assert_eq!(row.broadcast([2, 2]).to_tensor(), Tensor::from([[1, 2], [1, 2]]));
    /// ```
    #[inline(always)]
    fn broadcast<const M: usize>(self, shape: [usize; M]) -> Moved<Self, Broadcast<Rank<M>>> {
        const {
            if let Some(rank) = Self::Rank::STATIC {
                assert!(rank <= M, "`broadcast` cannot lower the rank");
            }
        }
        Moved::new(self, Broadcast(shape))
    }

    /// [`broadcast`](Self::broadcast), checked now. An array gives a static rank, and a borrowed
    /// slice a run-time rank.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let column = Tensor::from([[1], [2]]);
    /// assert_eq!(column.try_broadcast(&vec![4, 2, 3])?.shape(), [4, 2, 3]);
    /// assert!(column.try_broadcast([3, 3]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_broadcast<S: IntoShape>(self, shape: S) -> Result<Moved<Self, Broadcast<S::Rank>>> {
        Moved::checked(self, Broadcast(shape.into_shape()?))
    }
}

impl<E: Expr> BroadcastExt for E {}

#[derive(Clone, Copy, Debug)]
pub struct Broadcast<R: AnyRank>(pub(crate) R::Shape);

impl<R: AnyRank, S: AnyRank> AxisMove<R> for Broadcast<S> {
    type Rank = S;
    type Effect = Repeats;
    const NAME: &'static str = "broadcast";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        widen(shape, self.0.as_ref())
    }
}

fn widen(from: &[usize], to: &[usize]) -> Result<IndexMap> {
    shape::check_rank::<Dyn>(to.len())?;
    shape::count(to)?;
    let added = to
        .len()
        .checked_sub(from.len())
        .ok_or_else(|| error!(Axis, "broadcast: shape {from:?} has more axes than {to:?}"))?;
    let mut remap = Remap::reordering(from, 0..0);
    remap.walks.extend(to[..added].iter().copied().map(Walk::in_place));
    for (axis, (&old, &new)) in from.iter().zip(&to[added..]).enumerate() {
        remap.walks.push(match old {
            _ if old == new => Walk::along(axis, new),
            1 => Walk::in_place(new),
            _ => {
                return Err(error!(
                    Shape,
                    "broadcast: shape {from:?} cannot become {to:?}: axis {axis} has extent {old}, which is neither {new} nor 1"
                ));
            }
        });
    }
    Ok(IndexMap::Affine(remap))
}
