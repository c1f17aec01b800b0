//! The spellings of each reduction.

use core::panic::Location;

use super::{
    axes::{EveryAxis, OneAxis, RunTimeAxes, RunTimeAxis},
    node::Reduce,
    reducers::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Prod, Reducer, Sum, Var},
};
use crate::{
    Result,
    error::or_panic,
    expr::Expr,
    layout::{Axes, AxisList, AxisSet, HasAxes, HasAxis, RemoveAxes, Shrink},
};

fn check<E: Expr, Op: Reducer<E::Elem>>(operand: &E, axes: &[isize]) -> Result<AxisSet> {
    AxisSet::new(Op::NAME, axes, operand.try_shape()?.as_ref().len())
}

/// The six methods of one reduction. The example's `$rows` are the results for each row of its
/// `$matrix`, and `$whole` is the result for all of it.
macro_rules! methods {
    (
        $Op:ident, $what:literal, $notes:literal,
        $all:ident $try_all:ident $axis:ident $try_axis:ident $axes:ident $try_axes:ident,
        $matrix:literal => $rows:literal, $whole:literal
    ) => {
        #[doc = concat!($what, " all the elements. ", $notes)]
        ///
        /// # Panics
        ///
        #[doc = concat!("Where [`", stringify!($try_all), "`](Self::", stringify!($try_all), ") gives an error.")]
        ///
        #[doc = methods!(@example $matrix, $all, "()", $whole)]
        #[track_caller]
        fn $all(self) -> <$Op as Reducer<Self::Elem>>::Output
        where
            $Op: Reducer<Self::Elem>,
        {
            or_panic(Reduce::new(self, $Op::default(), EveryAxis).value())
        }

        #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), "), or an error if the expression cannot be evaluated or has no such result.")]
        ///
        #[doc = methods!(@example $matrix, $try_all, "()?", $whole)]
        #[track_caller]
        fn $try_all(self) -> Result<<$Op as Reducer<Self::Elem>>::Output>
        where
            $Op: Reducer<Self::Elem>,
        {
            let location = Location::caller();
            Reduce::new(self, $Op::default(), EveryAxis).value().map_err(|error| error.at(location))
        }

        #[doc = concat!($what, " the elements along axis `A`. ", $notes)]
        ///
        #[doc = methods!(@example $matrix, $axis, "::<1>().to_tensor().as_slice()", $rows)]
        #[inline(always)]
        fn $axis<const A: isize>(self) -> Reduce<Self, $Op, OneAxis<A>>
        where
            Self::Rank: HasAxis<A> + Shrink,
            $Op: Reducer<Self::Elem>,
        {
            Reduce::new(self, $Op::default(), OneAxis)
        }

        #[doc = concat!("[`", stringify!($axis), "`](Self::", stringify!($axis), ") for an axis known at run time, which is checked now.")]
        ///
        #[doc = methods!(@example $matrix, $try_axis, "(-1)?.to_tensor().as_slice()", $rows)]
        fn $try_axis(self, axis: isize) -> Result<Reduce<Self, $Op, RunTimeAxis>>
        where
            Self::Rank: Shrink,
            $Op: Reducer<Self::Elem>,
        {
            let axis = RunTimeAxis(check::<Self, $Op>(&self, &[axis])?);
            let node = Reduce::new(self, $Op::default(), axis);
            node.try_shape().map(|_| node)
        }

        #[doc = concat!($what, " the elements along `axes`, given in any order. ", $notes)]
        ///
        #[doc = methods!(@example $matrix, $axes, "(axes![0, -1]).to_tensor()[[]]", $whole)]
        #[inline(always)]
        fn $axes<L: AxisList, const K: usize>(
            self,
            axes: Axes<L, K>,
        ) -> Reduce<Self, $Op, Axes<L, K>>
        where
            Self::Rank: HasAxes<L> + RemoveAxes<K>,
            $Op: Reducer<Self::Elem>,
        {
            Reduce::new(self, $Op::default(), axes)
        }

        #[doc = concat!("[`", stringify!($axes), "`](Self::", stringify!($axes), ") for axes known at run time, which are checked now. The result's rank is [`Dyn`](crate::rank::Dyn), unless the axes are kept.")]
        ///
        #[doc = methods!(@example $matrix, $try_axes, "(&[1])?.to_tensor().as_slice()", $rows)]
        fn $try_axes(self, axes: &[isize]) -> Result<Reduce<Self, $Op, RunTimeAxes>>
        where
            $Op: Reducer<Self::Elem>,
        {
            let axes = RunTimeAxes(check::<Self, $Op>(&self, axes)?);
            let node = Reduce::new(self, $Op::default(), axes);
            node.try_shape().map(|_| node)
        }
    };
    (@example $matrix:literal, $method:ident, $call:literal, $result:literal) => {
        concat!(
            "```\n# use axisfuse::prelude::*;\nlet t = Tensor::from(", $matrix, ");\n",
            "assert_eq!(t.", stringify!($method), $call, ", ", $result, ");\n",
            "# Ok::<(), axisfuse::Error>(())\n```"
        )
    };
}

/// Gives every expression the reductions `sum`, `prod`, `mean`, `var`, `min`, `max`, `argmin`,
/// `argmax`, `any` and `all`.
///
/// | over | checked at compile time | checked at run time | gives |
/// | --- | --- | --- | --- |
/// | one axis | `e.sum_axis::<1>()` | `e.try_sum_axis(1)?` | an expression |
/// | several | `e.sum_axes(axes![0, 2])` | `e.try_sum_axes(&[0, 2])?` | an expression |
/// | all | `e.sum()` | `e.try_sum()?` | the value |
///
/// Negative axes count from the end, and [`keep_axes`](Reduce::keep_axes) leaves the reduced ones
/// in place with extent 1.
///
/// A reduction reads its operand in memory order, fused with whatever computes it. Float sums are
/// pairwise for every layout, and `f16` and `bf16` accumulate in `f32`. The order of the additions
/// depends on the operand's extents and strides alone, so a result has the same bits on every
/// processor, with any number of threads, and from [`Plan::eval`](crate::Plan::eval).
///
/// # Allocation
///
/// A reduction allocates nothing, unless it is broadcast. Then it is computed once, and the
/// assignment may allocate buffers for it and for other values that it reads again. It fails with
/// [`ErrorKind::Alloc`](crate::ErrorKind::Alloc) if there is no memory for those. In an optimised
/// build it adds up to 12 KiB to the 128 KiB of stack that an assignment may take.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let x = Tensor::from([[1.0f32, 3.0], [10.0, 20.0]]);
/// let (mean, var) = (x.mean_axis::<-1>().keep_axes(), x.var_axis::<-1>().keep_axes());
/// // Two buffers of two elements.
/// let normalised = ((&x - mean) / var.map(f32::sqrt)).to_tensor();
/// assert_eq!(normalised, Tensor::from([[-1.0, 1.0], [-1.0, 1.0]]));
/// ```
pub trait ReduceExt: Expr {
    methods!(
        Sum, "The sum of", "Integers wrap, and the sum of none is 0.",
        sum try_sum sum_axis try_sum_axis sum_axes try_sum_axes,
        "[[1, 2], [3, 4]]" => "[3, 7]", "10"
    );
    methods!(
        Prod, "The product of", "Integers wrap, and the product of none is 1.",
        prod try_prod prod_axis try_prod_axis prod_axes try_prod_axes,
        "[[1, 2], [3, 4]]" => "[2, 12]", "24"
    );
    methods!(
        Mean, "The mean of", "Integers give an `f64`, and the mean of none is NaN.",
        mean try_mean mean_axis try_mean_axis mean_axes try_mean_axes,
        "[[1.0f32, 2.0], [3.0, 4.0]]" => "[1.5, 3.5]", "2.5"
    );
    methods!(
        Var, "The population variance of",
        "It reads them twice, for the mean and for the distances from it. Integers give an `f64`, and complex numbers a real one. See also [`ddof`](Reduce::ddof).",
        var try_var var_axis try_var_axis var_axes try_var_axes,
        "[[1.0f32, 2.0], [3.0, 4.0]]" => "[0.25, 0.25]", "1.25"
    );
    methods!(
        Min, "The least of", "It is NaN if any of them is, and an error if there are none.",
        min try_min min_axis try_min_axis min_axes try_min_axes,
        "[[5, 2], [3, 4]]" => "[2, 3]", "2"
    );
    methods!(
        Max, "The greatest of", "It is NaN if any of them is, and an error if there are none.",
        max try_max max_axis try_max_axis max_axes try_max_axes,
        "[[5, 2], [3, 4]]" => "[5, 4]", "5"
    );
    methods!(
        ArgMin, "The index of the first NaN, or else the first least, of",
        "It counts in row-major order over the reduced axes, and is an error if they are empty.",
        argmin try_argmin argmin_axis try_argmin_axis argmin_axes try_argmin_axes,
        "[[5, 4], [3, 3]]" => "[1, 0]", "2"
    );
    methods!(
        ArgMax, "The index of the first NaN, or else the first greatest, of",
        "It counts in row-major order over the reduced axes, and is an error if they are empty.",
        argmax try_argmax argmax_axis try_argmax_axis argmax_axes try_argmax_axes,
        "[[1, 2], [3, 3]]" => "[1, 0]", "2"
    );
    methods!(
        Any, "Whether there is a `true` among", "It reads them all.",
        any try_any any_axis try_any_axis any_axes try_any_axes,
        "[[false, false], [false, true]]" => "[false, true]", "true"
    );
    methods!(
        All, "Whether there is no `false` among", "It reads them all.",
        all try_all all_axis try_all_axis all_axes try_all_axes,
        "[[true, true], [false, true]]" => "[true, false]", "false"
    );
}

impl<E: Expr> ReduceExt for E {}
