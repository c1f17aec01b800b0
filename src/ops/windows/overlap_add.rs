//! Adding windows back into the places that they were read from.

use core::cmp::Reverse;

use crate::{
    Element, Result,
    error::error,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{
        AnyRank, Axes, AxisList, AxisVec, HasAxes, IndexMap, MAX_RANK, OrderBy, Remap, RemoveAxes,
        Sliding, Span, Walk, Window, gcd, shape,
    },
    loops::Input,
    node::window::for_each_landing,
    ops::{
        CHECKED,
        elementwise::define::function,
        moves::{Adjoint, AxisMove, Step},
        reduction::{Number, Sum},
    },
};

/// The sum of the windows `U`, each in the place that `P` gives it. The methods of [`OverlapAddExt`]
/// make one, and so do the gradients of windows and of pooling.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct OverlapAdd<U, P> {
    pub(super) windows: U,
    pub(super) places: P,
}

/// Gives every expression [`overlap_add`](Self::overlap_add).
pub trait OverlapAddExt: Expr {
    /// The adjoint of [`windows`](super::WindowsExt::windows), known as col2im or fold: adds each
    /// window into its place in a tensor whose `axes` have `extents`. What no window covers is zero.
    ///
    /// The operand must have the shape of that tensor's windows. The order of each sum follows from
    /// the shapes alone. Under a broadcast it is computed once into a buffer, as a reduction is.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let frames = Tensor::from([[1, 2, 3], [10, 20, 30]]);
    /// let signal = frames.overlap_add(axes![0], Window::new([3]).stride([2]), [6]);
    /// assert_eq!(signal.to_tensor(), Tensor::from([1, 2, 13, 20, 30, 0]));
    /// ```
    #[inline(always)]
    fn overlap_add<L: AxisList, const K: usize>(
        self,
        _axes: Axes<L, K>,
        window: Window<K>,
        extents: [usize; K],
    ) -> OverlapAdd<Self, Extents<K>>
    where
        Self::Elem: Number,
        Self::Rank: RemoveAxes<K, Remaining: HasAxes<L>>,
    {
        OverlapAdd { windows: self, places: Extents::new(Axes::<L, K>::AXES, window, extents) }
    }

    /// [`overlap_add`](Self::overlap_add) for axes known at run time. All is checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let frames = Tensor::<f32, 3>::zeros([2, 4, 3]);
    /// assert_eq!(frames.try_overlap_add([-1], Window::new([3]), [6])?.shape(), [2, 6]);
    /// assert!(frames.try_overlap_add([-1], Window::new([3]), [7]).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_overlap_add<const K: usize>(
        self,
        axes: [isize; K],
        window: Window<K>,
        extents: [usize; K],
    ) -> Result<OverlapAdd<Self, Extents<K>>>
    where
        Self::Elem: Number,
        Self::Rank: RemoveAxes<K>,
    {
        let node = OverlapAdd { windows: self, places: Extents::new(axes, window, extents) };
        node.try_shape().map(|_| node)
    }
}

impl<E: Expr> OverlapAddExt for E {}

/// Where windows of rank `R` belong. It cannot be named outside the crate.
pub trait Places<R>: Copy {
    /// The sum's rank.
    type Rank: AnyRank;

    /// Checks the shape of the `windows`. Gives that of their sum, and the move from it to them.
    fn resolve(&self, windows: &[usize]) -> Result<(AxisVec<usize>, Remap)>;
}

/// The sum has these extents on the axes that the window slides along.
#[derive(Clone, Copy, Debug)]
pub struct Extents<const K: usize>(Sliding<K>, [usize; K]);

impl<const K: usize> Extents<K> {
    #[inline(always)]
    fn new(axes: [isize; K], window: Window<K>, extents: [usize; K]) -> Self {
        Self(Sliding { name: "overlap_add", axes, window }, extents)
    }
}

impl<R: RemoveAxes<K>, const K: usize> Places<R> for Extents<K> {
    type Rank = R::Remaining;

    fn resolve(&self, windows: &[usize]) -> Result<(AxisVec<usize>, Remap)> {
        let Self(sliding, extents) = self;
        let rank = windows.len().checked_sub(K).ok_or_else(|| {
            error!(Axis, "overlap_add: shape {windows:?} does not end in {K} window axes")
        })?;
        let mut sum: AxisVec<usize> = windows[..rank].iter().copied().collect();
        for (axis, &extent) in sliding.resolve(rank)?.into_iter().zip(extents) {
            sum[axis] = extent;
        }
        shape::count(&sum)?;
        let remap = sliding.remap(&sum)?;
        match remap.shape() {
            needed if needed[..] == *windows => Ok((sum, remap)),
            needed => Err(error!(
                Shape,
                "overlap_add: the windows of shape {sum:?} have shape {needed:?}, but the operand has shape {windows:?}"
            )),
        }
    }
}

/// The windows are the upstream gradient of a move, and were checked against it.
impl<R: AnyRank, M: AxisMove<R>> Places<M::Rank> for Step<R, M> {
    type Rank = R;

    fn resolve(&self, _: &[usize]) -> Result<(AxisVec<usize>, Remap)> {
        let IndexMap::Affine(remap) = self.index_map()? else { unreachable!("windows are affine") };
        Ok((self.operand_shape().as_ref().iter().copied().collect(), remap))
    }
}

/// The effect of a move whose result may have each of the operand's elements any number of times.
pub struct Overlaps;

impl Adjoint for Overlaps {
    type Node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>> =
        OverlapAdd<U, Step<R, M>>;

    #[inline]
    fn node<R: AnyRank, M: AxisMove<R>, U: Expr<Elem: Number, Rank = M::Rank>>(
        places: Step<R, M>,
        windows: U,
    ) -> Self::Node<R, M, U> {
        OverlapAdd { windows, places }
    }
}

impl<U: Expr, P: Places<U::Rank>> OverlapAdd<U, P> {
    fn resolve(&self) -> Result<(AxisVec<usize>, Remap)> {
        self.places.resolve(self.windows.try_shape()?.as_ref())
    }
}

impl<U: Expr<Elem: Number>, P: Places<U::Rank>> Expr for OverlapAdd<U, P> {
    type Elem = U::Elem;
    type Rank = P::Rank;
    type Formula = Input<Self::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        shape::from_slice::<P::Rank>(&self.resolve()?.0)
    }

    fn element_at(&self, index: &[usize]) -> U::Elem {
        let ((shape, remap), mut sum) = (self.resolve().expect(CHECKED), U::Elem::ZERO);
        for_each_landing(&Span::point(&shape, index), &remap, &mut |term, _| {
            let term = self
                .windows
                .element_at(&term.iter().map(|span| span.start).collect::<AxisVec<_>>());
            sum = Element::element_add(sum, term.to_wide());
        });
        U::Elem::from_wide(sum)
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let terms = self.windows.lower(graph)?;
        let (shape, windows) = self.places.resolve(terms.shape())?;
        shape::check_rank::<P::Rank>(shape.len())?;
        let sums = if let Some(order) = tiling(&windows, &shape) {
            // Each sum has one term, so this only moves them.
            let sums = graph.unary(&FromZero, terms)?;
            graph.permute(sums, &order)?
        } else if let Some(Hops { terms: cut, order, windows, places }) = hops(&windows, &shape) {
            let terms = graph.reshape(terms, &cut)?;
            let terms = graph.permute(terms, &order)?;
            graph.overlap(terms, (Sum::default(), &windows), &places)?
        } else {
            return graph.overlap(terms, (Sum::default(), &windows), &shape);
        };
        let sums = graph.reshape(sums, &shape)?;
        graph.opaque(sums)
    }
}

/// The order of the axes in which `windows` cover `shape` once and in row-major order, if there is one.
fn tiling(windows: &Remap, shape: &[usize]) -> Option<AxisVec<usize>> {
    let mut order: AxisVec<usize> = (0..windows.walks.len()).collect();
    order.order_by(|&k| (windows.walks[k].axes.iter().next(), Reverse(windows.walks[k].step)));
    let covers = |(axis, &extent): (usize, &usize)| {
        let walks = order.iter().rev().map(|&k| &windows.walks[k]);
        let mut along = walks.filter(|walk| walk.extent > 1 && walk.axes.contains(axis));
        along.try_fold(1, |done, walk| (walk.step == done as isize).then(|| done * walk.extent))
            == Some(extent)
    };
    (!windows.is_empty() && shape.iter().enumerate().all(covers)).then_some(order)
}

/// The same sums in the same order, with the last axis of the windows cut into pieces that are added whole.
struct Hops {
    /// The shape of the terms once they are cut, and the order that `windows` has their axes in.
    terms: AxisVec<usize>,
    order: AxisVec<usize>,
    windows: Remap,
    /// The shape of the sums, cut likewise.
    places: AxisVec<usize>,
}

/// Many windows are added one element of each at a time. If they start whole pieces apart, that can
/// be a piece of each.
fn hops(windows: &Remap, shape: &[usize]) -> Option<Hops> {
    /// Shorter pieces fill no vector.
    const LEAST: usize = 8;
    /// So long a window is better added whole, unless a tile has very many.
    const LONG: usize = 384;
    let (within, rank) = (*windows.walks[shape.len()..].last()?, windows.walks.len());
    let axis = within.axes.iter().next()?;
    let Walk { extent: count, step, .. } = windows.walks[axis];
    let piece = gcd(gcd(within.extent, step as usize), shape[axis]);
    let is_long = within.extent >= LONG && step as usize >= 4 * LEAST;
    if piece < LEAST || is_long || within.step != 1 || within.extent > count || rank == MAX_RANK {
        return None;
    }
    let (mut terms, mut places) = (windows.shape(), AxisVec::from_iter(shape.iter().copied()));
    for (extents, cut) in [(&mut terms, rank - 1), (&mut places, axis)] {
        extents[cut] /= piece;
        extents.insert(cut + 1, piece);
    }
    let (mut order, mut hopping) = (AxisVec::from_iter(0..rank), Remap::identity(&places));
    order.insert(axis + 1, rank);
    for (&k, at) in order.iter().zip(0..).filter(|(k, _)| **k < rank) {
        let own = windows.walks[k].axes.iter().next()?;
        let step = windows.walks[k].step / if k == axis { piece as isize } else { 1 };
        let walk = Walk { step, ..Walk::along(own + usize::from(own > axis), terms[k]) };
        match hopping.walks.get_mut(at) {
            Some(slot) => *slot = walk,
            None => hopping.walks.push(walk),
        }
    }
    Some(Hops { terms, order, windows: hopping, places })
}

// As in any sum, a negative zero becomes positive.
function!(FromZero "overlap_add" [T: Number] (term: T) -> T {
    T::from_wide(Element::element_add(T::ZERO, term.to_wide()))
});

expression!([U, P] OverlapAdd<U, P>);
