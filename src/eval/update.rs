//! A function applied to each element where it lies.

use core::marker::PhantomData;

use crate::{
    Element,
    arena::Fits,
    error::or_panic,
    graph::{Body, Graph, Node},
    layout::AnyRank,
    loops::{Apply1, Old},
    ops::Closure,
    run::{self, Part, Small, Typed},
    tensor::{TensorOf, ViewMutOf},
};

/// Replaces each element of type `T` with `F` of it.
struct Rewrite<'f, T, F>(Closure<&'f F>, PhantomData<fn(T)>);

impl<T: Element, F: Fn(T) -> T> Body for Rewrite<'_, T, F> {
    fn lower<'g>(&'g self, graph: &mut Graph<'g>, shape: Option<&[usize]>) -> Fits<&'g Node<'g>> {
        let old = graph.old::<T>(shape.expect("an update has a destination"))?;
        let new = graph.unary(&self.0, old)?;
        graph.finish(new)
    }
}

impl<'f, T: Element, F: Fn(T) -> T> Typed for Rewrite<'f, T, F> {
    type Elem = T;
    type Formula = Apply1<Closure<&'f F>, Old<T>>;

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        small.unary(&self.0, small.old())
    }
}

impl<T: Element, R: AnyRank> ViewMutOf<'_, T, R> {
    /// Replaces each element with `function` of it. The closure is vectorised as that of
    /// [`map`](crate::ops::MapExt::map) is, and called once for each element, in no fixed order.
    #[track_caller]
    #[inline]
    pub fn update(&mut self, function: impl Fn(T) -> T) {
        or_panic(run::assign(&Rewrite(Closure(&function), PhantomData), self.target()));
    }

    /// [`update`](Self::update) on rayon's current pool.
    #[cfg(feature = "rayon")]
    #[track_caller]
    #[inline]
    pub fn par_update(&mut self, function: impl Fn(T) -> T + Sync)
    where
        T: Send,
    {
        or_panic(run::assign_in_parallel(&Rewrite(Closure(&function), PhantomData), self.target()));
    }
}

impl<T: Element, R: AnyRank> TensorOf<T, R> {
    /// Replaces each element with `function` of it. The closure is vectorised as that of
    /// [`map`](crate::ops::MapExt::map) is, and called once for each element, in no fixed order.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let mut t = Tensor::from([-1.5f32, 2.0]);
    /// t.update(|x| x.max(0.0));
    /// assert_eq!(t, Tensor::from([0.0, 2.0]));
    /// ```
    #[track_caller]
    #[inline]
    pub fn update(&mut self, function: impl Fn(T) -> T) {
        self.view_mut().update(function);
    }

    /// [`update`](Self::update) on rayon's current pool.
    #[cfg(feature = "rayon")]
    #[track_caller]
    #[inline]
    pub fn par_update(&mut self, function: impl Fn(T) -> T + Sync)
    where
        T: Send,
    {
        self.view_mut().par_update(function);
    }
}
