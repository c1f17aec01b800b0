//! A pattern as the three axis moves that it stands for, which gives it a view and a gradient.

use core::marker::PhantomData;

use super::node::{Rearrange, Recipe};
use crate::{
    Result,
    expr::Expr,
    layout::{AnyRank, Dyn, IndexMap, Remap, Walk},
    ops::moves::{AxisMove, Link, Moved, Rearranges, Repeats},
    pattern::Steps,
};

/// From the operand's axes to its elementary ones. It is the move that reports a misfit.
#[derive(Clone, Copy, Debug)]
pub struct Split<P>(P);

/// From those to the elementary axes of the right side.
#[derive(Clone, Copy, Debug)]
pub struct Arrange<const REPEATS: bool>(Option<Steps>);

/// From those to the result's axes.
#[derive(Clone, Copy, Debug)]
pub struct Merge<R>(Option<Steps>, PhantomData<R>);

const SPLIT: &str = "the split came first, so the pattern fits";

impl<R: AnyRank, P: Recipe> AxisMove<R> for Split<P> {
    type Rank = Dyn;
    type Effect = Rearranges;
    const NAME: &'static str = "rearrange";

    fn map(&self, shape: &[usize]) -> Result<IndexMap> {
        let steps = self.0.steps(shape)?;
        Ok(IndexMap::Regrouped(steps.extents[..steps.own].iter().copied().collect()))
    }
}

fn arrange(steps: &Steps, shape: &[usize]) -> IndexMap {
    let walk = |&axis: &usize| match shape.get(axis) {
        Some(&extent) => Walk::along(axis, extent),
        None => Walk::in_place(steps.extents[axis]),
    };
    IndexMap::Affine(Remap {
        walks: steps.order.iter().map(walk).collect(),
        ..Remap::identity(shape)
    })
}

macro_rules! arrangements {
    ($($repeats:literal $Effect:ident $name:literal),*) => {$(
        impl AxisMove<Dyn> for Arrange<$repeats> {
            type Rank = Dyn;
            type Effect = $Effect;
            const NAME: &'static str = $name;

            fn map(&self, shape: &[usize]) -> Result<IndexMap> {
                Ok(arrange(self.0.as_ref().expect(SPLIT), shape))
            }
        }
    )*};
}
arrangements!(false Rearranges "rearrange", true Repeats "repeat");

impl<R: AnyRank> AxisMove<Dyn> for Merge<R> {
    type Rank = R;
    type Effect = Rearranges;
    const NAME: &'static str = "rearrange";

    fn map(&self, _: &[usize]) -> Result<IndexMap> {
        Ok(IndexMap::Regrouped(self.0.as_ref().expect(SPLIT).shape.iter().copied().collect()))
    }
}

impl<E: Expr, P: Recipe, const REPEATS: bool> Link for Rearrange<E, P, REPEATS>
where
    Arrange<REPEATS>: AxisMove<Dyn, Rank = Dyn>,
{
    type Operand = Moved<Moved<E, Split<P>>, Arrange<REPEATS>>;
    type Move = Merge<P::Rank>;

    fn unlink(self) -> (Self::Operand, Self::Move) {
        let steps = self.steps().ok();
        let split = Moved::new(self.operand, Split(self.recipe));
        (Moved::new(split, Arrange(steps)), Merge(steps, PhantomData))
    }
}
