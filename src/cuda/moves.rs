//! The axis moves of device expressions and of mutable device views. Each is the host's.

use super::{CudaTensorOf, CudaValue, CudaViewMutOf, leaf::Leaf};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{AnyRank, DistinctAxes, Grow, HasAxis, Integer, IntoShape, Rank, Shrink, strides},
    ops::{moves::Selection, permute::IntoOrder, *},
};

/// Calls `$then!` with the moves that never repeat an element, for an operand `$N` of rank `$R`.
/// Each has a form with its axes in its type, and one with them as values.
macro_rules! for_each_move {
    ($then:ident, $N:ty, $R:ty) => {
        $then! {
            SwapAxisExt swapaxis[A1, A2]() where [$R: HasAxis<A1> + HasAxis<A2>] -> SwapAxis<$N, A1, A2>,
                try_swapaxis(first: isize, second: isize) where [] -> Moved<$N, Swap>, $R;
            MoveAxisExt moveaxis[FROM, TO]() where [$R: HasAxis<FROM> + HasAxis<TO>] -> Moved<$N, MoveAxis>,
                try_moveaxis(from: isize, to: isize) where [] -> Moved<$N, MoveAxis>, $R;
            FlipExt flip[A]() where [$R: HasAxis<A>] -> Moved<$N, Flip>,
                try_flip(axis: isize) where [] -> Moved<$N, Flip>, $R;
            SliceExt slice[A](range: impl Into<Slice>) where [$R: HasAxis<A>] -> Moved<$N, SliceAxis>,
                try_slice(axis: isize, range: impl Into<Slice>) where [] -> Moved<$N, SliceAxis>, $R;
            IndexAxisExt index_axis[A](index: impl Integer) where [$R: HasAxis<A> + Shrink] -> Moved<$N, IndexAxis>,
                try_index_axis(axis: isize, index: impl Integer) where [$R: Shrink] -> Moved<$N, IndexAxis>,
                <$R as Shrink>::Lower;
            DiagonalExt diagonal[A1, A2]()
                where [$R: HasAxis<A1> + HasAxis<A2> + DistinctAxes<A1, A2> + Shrink] -> Moved<$N, Diagonal>,
                try_diagonal(first: isize, second: isize) where [$R: Shrink] -> Moved<$N, Diagonal>,
                <$R as Shrink>::Lower;
            SqueezeExt squeeze[A]() where [$R: HasAxis<A> + Shrink] -> Moved<$N, Squeeze>,
                try_squeeze(axis: isize) where [$R: Shrink] -> Moved<$N, Squeeze>, <$R as Shrink>::Lower;
            MergeAxesExt merge_axes[A]() where [$R: Shrink<Lower: HasAxis<A>>] -> Moved<$N, MergeAxes>,
                try_merge_axes(axis: isize) where [$R: Shrink] -> Moved<$N, MergeAxes>, <$R as Shrink>::Lower;
            InsertAxisExt insert_axis[A]() where [$R: Grow<Higher: HasAxis<A>>] -> Moved<$N, InsertAxis>,
                try_insert_axis(axis: isize) where [$R: Grow] -> Moved<$N, InsertAxis>, <$R as Grow>::Higher;
            SplitAxisExt split_axis[A](extents: [usize; 2]) where [$R: HasAxis<A> + Grow] -> Moved<$N, SplitAxis>,
                try_split_axis(axis: isize, extents: [usize; 2]) where [$R: Grow] -> Moved<$N, SplitAxis>,
                <$R as Grow>::Higher;
        }
    };
}
pub(super) use for_each_move;

macro_rules! view_moves {
    ($(
        $Ext:ident $name:ident[$($A:ident),*]($($a:ident: $T:ty),*) where [$($bounds:tt)*] -> $Node:ty,
        $try_name:ident($($try_a:ident: $TryT:ty),*) where [$($try_bounds:tt)*] -> $TryNode:ty, $Rank:ty;
    )*) => {$(
        #[doc = concat!("[`", stringify!($Ext), "::", stringify!($name), "`] as a view to write through.")]
        ///
        /// # Panics
        ///
        #[doc = concat!("Where [`", stringify!($try_name), "`](Self::", stringify!($try_name), ") gives an error.")]
        #[track_caller]
        pub fn $name<$(const $A: isize),*>(self, $($a: $T),*) -> CudaViewMutOf<'a, T, $Rank>
        where
            $($bounds)*
        {
            let moved = self.place.$name::<$($A),*>($($a),*);
            or_panic(self.moved(moved))
        }

        #[doc = concat!("[`", stringify!($Ext), "::", stringify!($try_name), "`] as a view to write through.")]
        pub fn $try_name(self, $($try_a: $TryT),*) -> Result<CudaViewMutOf<'a, T, $Rank>>
        where
            $($try_bounds)*
        {
            let moved = self.place.$try_name($($try_a),*)?;
            self.moved(moved)
        }
    )*};
}

impl<'a, T: CudaValue, R: AnyRank> CudaViewMutOf<'a, T, R> {
    /// The view of `moved`, which is this one's place under an axis move.
    fn moved<E: Expr<Elem = T>>(self, moved: E) -> Result<CudaViewMutOf<'a, T, E::Rank>> {
        let place = Leaf::of(moved, self.place.buffer_len())?;
        strides::check_disjoint(place.shape.as_ref(), place.strides.as_ref())?;
        Ok(CudaViewMutOf { memory: self.memory, place })
    }

    for_each_move!(view_moves, (), R);

    /// [`PermuteExt::permute`] as a view to write through.
    ///
    /// # Panics
    ///
    /// If the rank or the permutation's length is known only at run time, and the two differ. A
    /// borrowed slice of axes gives an error instead.
    #[track_caller]
    pub fn permute<P: IntoOrder<R>>(self, order: P) -> P::Checked<Self> {
        // A closure cannot pass the user's line on to a panic, so the error carries it.
        let (place, line) = (self.place, core::panic::Location::caller());
        let reorder =
            |order| self.moved(Permute::new(place, order)).map_err(|error| error.at(line));
        order.check(|| Ok(place.shape.as_ref().len()), |order| or_panic(reorder(order)))
    }

    /// [`SliceExt::at`] as a view to write through. It panics where [`try_at`](Self::try_at) fails.
    #[track_caller]
    pub fn at<S: Selection<R>>(self, selection: S) -> CudaViewMutOf<'a, T, S::Rank> {
        or_panic(self.try_at(selection))
    }

    /// [`SliceExt::try_at`] as a view to write through.
    pub fn try_at<S: Selection<R>>(self, selection: S) -> Result<CudaViewMutOf<'a, T, S::Rank>> {
        let moved = self.place.try_at(selection)?;
        self.moved(moved)
    }

    /// [`PermuteExt::transpose`] as a view to write through.
    pub fn transpose(self) -> Self {
        let moved = self.place.transpose();
        self.moved(moved).expect("any axes can be reversed")
    }

    /// [`ReshapeExt::reshape`] as a view to write through.
    ///
    /// # Panics
    ///
    /// Where [`try_reshape`](Self::try_reshape) gives an error.
    #[track_caller]
    pub fn reshape<const M: usize>(self, shape: [usize; M]) -> CudaViewMutOf<'a, T, Rank<M>> {
        or_panic(self.try_reshape(shape))
    }

    /// The same elements in `shape`. It is an error if that holds another number of them, or if
    /// strides cannot express it.
    pub fn try_reshape<S: IntoShape>(self, shape: S) -> Result<CudaViewMutOf<'a, T, S::Rank>> {
        let moved = self.place.try_reshape(shape)?;
        self.moved(moved)
    }
}

impl<T: CudaValue, R: AnyRank> CudaTensorOf<T, R> {
    /// [`view_mut`](Self::view_mut), and then [`at`](CudaViewMutOf::at).
    #[track_caller]
    pub fn at_mut<S: Selection<R>>(&mut self, selection: S) -> CudaViewMutOf<'_, T, S::Rank> {
        self.view_mut().at(selection)
    }
}
