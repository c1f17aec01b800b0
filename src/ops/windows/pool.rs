//! Pooling: one value for each window.

use super::slide::Slide;
use crate::{
    Result,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{Axes, AxisList, Dyn, HasAxes, Sliding, Span, Window, shape},
    loops::Input,
    node::window::CHAIN,
    ops::{
        Moved,
        reduce::definition,
        reduction::{Max, Mean, Reducer, Sum},
    },
};

/// Each window of `E` along `K` axes, reduced by `Op`. The methods of [`PoolExt`] make one.
///
/// Under a broadcast it is computed once into a buffer, as any reduction is.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Pool<E, Op, const K: usize> {
    pub(super) operand: E,
    pub(super) op: Op,
    pub(super) sliding: Sliding<K>,
}

macro_rules! pools {
    ($($(#[$doc:meta])* $name:ident, $try_name:ident, $Op:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name<L: AxisList, const K: usize>(
            self,
            _axes: Axes<L, K>,
            window: Window<K>,
        ) -> Pool<Self, $Op, K>
        where
            Self::Rank: HasAxes<L>,
            $Op: Reducer<Self::Elem>,
        {
            Pool::new(self, stringify!($name), Axes::<L, K>::AXES, window)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") for axes known at run time. All is checked now.")]
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::<f32, 3>::zeros([3, 4, 7]);
        #[doc = concat!("assert_eq!(t.", stringify!($try_name), "([-2, -1], Window::tiled([2, 2]))?.shape(), [3, 2, 3]);")]
        #[doc = concat!("assert!(t.", stringify!($try_name), "([0], Window::new([4])).is_err());")]
        /// # Ok::<(), axisfuse::Error>(())
        /// ```
        #[inline]
        fn $try_name<const K: usize>(
            self,
            axes: [isize; K],
            window: Window<K>,
        ) -> Result<Pool<Self, $Op, K>>
        where
            $Op: Reducer<Self::Elem>,
        {
            let node = Pool::new(self, stringify!($name), axes, window);
            node.try_shape().map(|_| node)
        }
    )*};
}

/// Gives every expression pooling, along any axes: those of space, or that of channels.
///
/// The result has the operand's rank, and a [`gradient`](Pool::gradient). For any other function of
/// a window, reduce the last axes of [`windows`](super::WindowsExt::windows).
pub trait PoolExt: Expr {
    pools! {
        /// The greatest element of each window along `axes`. NaN propagates.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let x = Tensor::from([[1, 5, 2, 0], [3, 4, 8, 6]]);
        /// let pooled = x.max_pool(axes![0, 1], Window::tiled([2, 2]));
        /// assert_eq!(pooled.to_tensor(), Tensor::from([[5, 8]]));
        /// ```
        max_pool, try_max_pool, Max;
        /// The sum of each window along `axes`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let channels = Tensor::from([[1, 2], [10, 20], [100, 200]]);
        /// let pooled = channels.sum_pool(axes![0], Window::new([2]));
        /// assert_eq!(pooled.to_tensor(), Tensor::from([[11, 22], [110, 220]]));
        /// ```
        sum_pool, try_sum_pool, Sum;
        /// The average of each window along `axes`. That of integers is an `f64`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let x = Tensor::from([1.0f32, 2.0, 4.0, 8.0, 16.0]);
        /// let pooled = x.mean_pool(axes![0], Window::tiled([2]));
        /// assert_eq!(pooled.to_tensor(), Tensor::from([1.5, 6.0]));
        /// ```
        mean_pool, try_mean_pool, Mean;
    }
}

impl<E: Expr> PoolExt for E {}

impl<E: Expr, Op, const K: usize> Pool<E, Op, K> {
    #[inline(always)]
    fn new(operand: E, name: &'static str, axes: [isize; K], window: Window<K>) -> Self
    where
        Op: Default,
    {
        Self { operand, op: Op::default(), sliding: Sliding { name, axes, window } }
    }

    pub(super) fn slide(&self) -> Slide<Dyn, K> {
        Slide::new(self.sliding)
    }
}

impl<E: Expr, Op: Reducer<E::Elem>, const K: usize> Expr for Pool<E, Op, K> {
    type Elem = Op::Output;
    type Rank = E::Rank;
    type Formula = Input<Self::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<E>> {
        shape::from_slice::<E::Rank>(&self.sliding.positions(self.operand.try_shape()?.as_ref())?)
    }

    fn element_at(&self, index: &[usize]) -> Op::Output {
        let (shape, windows) = (self.shape(), Moved::new(self.operand, self.slide()));
        let (rank, count) = (shape.as_ref().len(), self.sliding.count());
        let position = Span::position(shape.as_ref(), index);
        let has_stages = || self.sliding.stages(self.operand.shape().as_ref(), CHAIN).is_some();
        if count > CHAIN && !(Op::IS_EXTREME && has_stages()) {
            return definition::reduce(self.op, &windows, (rank..rank + K).collect(), position);
        }
        let (all, mut at) = (windows.shape(), windows.shape());
        let terms = (0..count).map(|k| {
            shape::unflatten(&all, position * count + k, &mut at);
            Op::lift(windows.element_at(&at), k)
        });
        self.op.finish(terms.reduce(Op::merge).expect("a window has elements"), count)
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let value = self.operand.lower(graph)?;
        let windows = self.sliding.remap(value.shape())?;
        if const { Op::IS_EXTREME }
            && let Some(stages) = self.sliding.stages(value.shape(), CHAIN)
        {
            let mut value = value.into_input::<E::Elem>();
            for stage in stages {
                let windows = stage.remap(value.shape())?;
                value = graph.pool(value, (self.op, &windows))?.into_input();
            }
            return Ok(value.into_input());
        }
        graph.pool(value, (self.op, &windows))
    }
}

expression!([E, Op, const K: usize] Pool<E, Op, K>);
