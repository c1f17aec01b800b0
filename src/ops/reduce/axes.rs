//! Which axes a reduction runs over, and the rank that leaves.

use crate::{
    Result,
    layout::{AnyRank, Axes, AxisList, AxisSet, Dyn, Rank, RemoveAxes, Shrink},
    sealed::Seal,
};

/// A choice of axes to reduce in an operand of rank `R`. The trait is sealed.
pub trait ReducedAxes<R: AnyRank>: Copy {
    /// The result's rank.
    type Rank: AnyRank;

    #[doc(hidden)]
    const SEAL: Seal;

    /// The reduced axes stay, with extent 1.
    #[doc(hidden)]
    const KEPT: bool = false;

    #[doc(hidden)]
    fn resolve(&self, operation: &str, rank: usize) -> Result<AxisSet>;
}

/// The axis `A`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OneAxis<const A: isize>;

/// One axis, chosen at run time.
#[derive(Clone, Copy, Debug)]
pub struct RunTimeAxis(pub(super) AxisSet);

/// Any number of axes, chosen at run time.
#[derive(Clone, Copy, Debug)]
pub struct RunTimeAxes(pub(super) AxisSet);

/// The axes `X`, which stay in the result with extent 1.
#[derive(Clone, Copy, Debug)]
pub struct Kept<X>(pub(super) X);

#[derive(Clone, Copy, Debug)]
pub struct EveryAxis;

/// Implements [`ReducedAxes`], given the result's rank and a way to find the axes.
macro_rules! choices {
    ($([$($generics:tt)*] $Axes:ty => $Rank:ty, |$this:pat_param, $operation:pat_param, $rank:pat_param| $resolve:expr;)*) => {$(
        impl<$($generics)*> ReducedAxes<R> for $Axes {
            type Rank = $Rank;
            const SEAL: Seal = Seal;

            #[inline]
            fn resolve(&self, $operation: &str, $rank: usize) -> Result<AxisSet> {
                let $this = self;
                $resolve
            }
        }
    )*};
}

// The run-time choices were checked against the operand when the node was built.
choices! {
    [R: Shrink, const A: isize] OneAxis<A> => R::Lower,
        |_, operation, rank| AxisSet::new(operation, &[A], rank);
    [R: RemoveAxes<K>, L: AxisList, const K: usize] Axes<L, K> => R::Remaining,
        |_, operation, rank| AxisSet::new(operation, &Self::AXES, rank);
    [R: Shrink] RunTimeAxis => R::Lower, |this, _, _| Ok(this.0);
    [R: AnyRank] RunTimeAxes => Dyn, |this, _, _| Ok(this.0);
    [R: AnyRank] EveryAxis => Rank<0>, |_, _, rank| Ok(AxisSet::all(rank));
}

impl<R: AnyRank, X: ReducedAxes<R>> ReducedAxes<R> for Kept<X> {
    type Rank = R;
    const SEAL: Seal = Seal;
    const KEPT: bool = true;

    #[inline]
    fn resolve(&self, operation: &str, rank: usize) -> Result<AxisSet> {
        self.0.resolve(operation, rank)
    }
}
