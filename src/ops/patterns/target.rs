//! What a pattern rearranges: an expression lazily, and a mutable view at once.

use super::node::{Rearrange, Recipe};
use crate::{
    Result,
    error::or_panic,
    expr::{Expr, Placed},
    layout::{AnyRank, Dyn, IndexMap, Remap},
    pattern::{Operation, Steps},
    tensor::ViewMutOf,
};

/// The operand of [`rearrange!`](crate::rearrange).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an expression with a known element type and rank, nor a mutable view",
    note = "the function `swapaxis::<A, B>(e)` hides both; use the method form, `e.swapaxis::<A, B>()`",
    note = "an owned tensor becomes an expression when borrowed: `&tensor`"
)]
pub trait Rearrangeable {
    type Rank: AnyRank;
    type Output<P: Recipe>;

    fn rearranged<P: Recipe>(self, recipe: P) -> Self::Output<P>;
}

#[diagnostic::do_not_recommend]
impl<E: Placed> Rearrangeable for E {
    type Rank = <E::Node as Expr>::Rank;
    type Output<P: Recipe> = E::Alike<Rearrange<E::Node, P>>;

    #[inline(always)]
    fn rearranged<P: Recipe>(self, recipe: P) -> Self::Output<P> {
        E::alike(Rearrange { operand: self.node(), recipe })
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T, R: AnyRank> Rearrangeable for ViewMutOf<'a, T, R> {
    type Rank = R;
    type Output<P: Recipe> = ViewMutOf<'a, T, P::Rank>;

    #[track_caller]
    fn rearranged<P: Recipe>(self, recipe: P) -> Self::Output<P> {
        let steps = recipe.steps(self.extents().as_ref());
        or_panic(steps.and_then(|steps| self.follow("rearrange", &moves(&steps))))
    }
}

impl<'a, T, R: AnyRank> ViewMutOf<'a, T, R> {
    /// [`PatternExt::try_rearrange`](super::PatternExt::try_rearrange) as a view to write through.
    /// It is also an error if the pattern merges axes that no one stride can step through.
    pub fn try_rearrange_mut(
        self,
        pattern: &str,
        extents: &[(&str, usize)],
    ) -> Result<ViewMutOf<'a, T, Dyn>> {
        let steps = Steps::parse(Operation::Rearrange, pattern, extents, self.extents().as_ref())?;
        self.follow("rearrange", &moves(&steps))
    }
}

/// The split, the permutation and the merge of `steps`, which repeat nothing.
fn moves(steps: &Steps) -> [IndexMap; 3] {
    let regrouped = |shape: &[usize]| IndexMap::Regrouped(shape.iter().copied().collect());
    let permuted = Remap::reordering(&steps.extents, steps.order.iter().copied());
    [regrouped(&steps.extents), IndexMap::Affine(permuted), regrouped(&steps.shape)]
}
