//! The adjoint of one axis move.

use super::scatter::Scatter;
use crate::{
    Result,
    expr::Expr,
    layout::{AnyRank, AxisSet, IndexMap},
    ops::{
        Reduce,
        moves::{AxisMove, Moved, Rearranges, Repeats, Selects},
        reduction::{Kept, Number, RunTimeAxes, Sum},
    },
};

/// The move `M`, with the shape of the operand that it was made on.
#[derive(Clone, Copy, Debug)]
pub struct Step<R: AnyRank, M> {
    /// `None` if an earlier move does not fit. The gradient's first move then reports that.
    from: Option<R::Shape>,
    how: M,
}

impl<R: AnyRank, M: AxisMove<R>> Step<R, M> {
    pub(crate) fn new(from: Option<R::Shape>, how: M) -> Self {
        Self { from, how }
    }

    pub(crate) fn operand_shape(&self) -> &R::Shape {
        self.from.as_ref().expect("the route was checked with the upstream gradient")
    }

    pub(crate) fn index_map(&self) -> Result<IndexMap> {
        self.how.map(self.operand_shape().as_ref())
    }

    /// Empty if the move does not fit, which is reported before any axes are summed.
    fn repeated_axes(&self) -> AxisSet {
        let map = self.from.and_then(|from| self.how.map(from.as_ref()).ok());
        map.map_or(AxisSet::EMPTY, |map| map.repeated_axes())
    }
}

/// As a move, a step goes backwards: from its result, with one of any repeats, to its operand.
impl<R: AnyRank, M: AxisMove<R>> AxisMove<M::Rank> for Step<R, M> {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "gradient";

    fn map(&self, _: &[usize]) -> Result<IndexMap> {
        Ok(self.index_map()?.inverse(self.operand_shape().as_ref()))
    }
}

/// What a kind of move does to a gradient.
pub trait Adjoint {
    type Node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>>: Expr<Elem = U::Elem, Rank = R>;

    fn node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>>(
        step: Step<R, M>,
        upstream: U,
    ) -> Self::Node<R, M, U>;
}

macro_rules! adjoints {
    ($($Effect:ty => $Node:ty, |$step:ident, $upstream:ident| $node:expr;)*) => {$(
        impl Adjoint for $Effect {
            type Node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>> = $Node;

            #[inline]
            fn node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>>(
                $step: Step<R, M>,
                $upstream: U,
            ) -> $Node {
                $node
            }
        }
    )*};
}
adjoints! {
    Rearranges => Moved<U, Step<R, M>>, |step, upstream| Moved::new(upstream, step);
    Selects => Scatter<U, R, M>, |step, upstream| Scatter { upstream, step };
    Repeats => Moved<Reduce<U, Sum, Kept<RunTimeAxes>>, Step<R, M>>,
        |step, upstream| Moved::new(Reduce::keeping(upstream, Sum::default(), step.repeated_axes()), step);
}
