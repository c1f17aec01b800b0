//! The methods that work on each lane: the elements along one axis.

use super::{
    cumsum::Cumsum,
    numbers::{Number, Ordered},
    softmax::Softmax,
    sort::{Argsort, Sort},
};
use crate::{
    Result,
    expr::Expr,
    layout::HasAxis,
    ops::{elementwise::floating::Floating, structure::Arranged},
};

/// The values and the positions of [`top_k`](LaneExt::top_k).
type Top<E> = (Arranged<Sort<E>>, Arranged<Argsort<E>>);

/// A method with its axis in a turbofish, and the same with the axis as an argument.
macro_rules! along {
    ($(#[$doc:meta])* $method:ident $try_method:ident if $Bound:ident: $Node:ty = $new:expr) => {
        $(#[$doc])*
        #[inline]
        fn $method<const A: isize>(self) -> Arranged<$Node>
        where
            Self::Rank: HasAxis<A>,
            Self::Elem: $Bound,
        {
            Arranged($new(self, A))
        }

        #[doc = concat!("[`", stringify!($method), "`](Self::", stringify!($method), ") for an axis known at run time, which is checked now.")]
        ///
        /// ```
        /// # use axisfuse::prelude::*;
        /// let t = Tensor::from([[2.0f32, 1.0], [3.0, 4.0]]);
        #[doc = concat!("assert_eq!(t.", stringify!($try_method), "(-1)?.to_tensor(), t.", stringify!($method), "::<1>().to_tensor());")]
        #[doc = concat!("assert!(t.", stringify!($try_method), "(2).is_err());")]
        /// # Ok::<(), axisfuse::Error>(())
        /// ```
        #[inline]
        fn $try_method(self, axis: isize) -> Result<Arranged<$Node>>
        where
            Self::Elem: $Bound,
        {
            Arranged::checked($new(self, axis))
        }
    };
}

/// Gives every expression the operations that turn each *lane*, the elements along one axis, into
/// another: [`softmax`](Self::softmax), [`log_softmax`](Self::log_softmax), [`cumsum`](Self::cumsum),
/// [`sort`](Self::sort), [`argsort`](Self::argsort) and [`top_k`](Self::top_k).
///
/// An assignment that has one may allocate buffers. If that fails, nothing is written.
pub trait LaneExt: Expr {
    along! {
        /// The exponential of each element, over the sum of those along axis `A`.
        ///
        /// The lane's maximum is subtracted first, so nothing overflows. An element of `-inf` gives 0.
        /// A lane that has only those, or any NaN or `inf`, gives NaN throughout. `f16` and `bf16`
        /// compute in `f32`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let scores = Tensor::from([[1000.0f32, 1000.0], [0.0, f32::NEG_INFINITY]]);
        /// assert_eq!(scores.softmax::<-1>().to_tensor(), Tensor::from([[0.5, 0.5], [1.0, 0.0]]));
        /// ```
        softmax try_softmax if Floating: Softmax<Self, false> = Softmax::new
    }

    along! {
        /// The logarithm of [`softmax`](Self::softmax), which stays finite where that underflows.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let scores = Tensor::from([1000.0f32, 0.0]);
        /// assert_eq!(scores.log_softmax::<0>().to_tensor(), Tensor::from([0.0, -1000.0]));
        /// ```
        log_softmax try_log_softmax if Floating: Softmax<Self, true> = Softmax::new
    }

    along! {
        /// The sum of each element and all before it along axis `A`.
        ///
        /// The terms are added in order, as in NumPy. Integers wrap, and `f16` and `bf16` accumulate
        /// in `f32`.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([[1, 2, 3], [4, 5, 6]]);
        /// assert_eq!(t.cumsum::<1>().to_tensor(), Tensor::from([[1, 3, 6], [4, 9, 15]]));
        /// ```
        cumsum try_cumsum if Number: Cumsum<Self> = Cumsum::new
    }

    along! {
        /// The elements along axis `A` in ascending order, with NaN last. Equal ones, such as `0.0` and
        /// `-0.0`, keep their order.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([[3, 1, 2], [9, 8, 7]]);
        /// assert_eq!(t.sort::<1>().to_tensor(), Tensor::from([[1, 2, 3], [7, 8, 9]]));
        /// ```
        sort try_sort if Ordered: Sort<Self> = Sort::new
    }

    along! {
        /// The positions along axis `A` from which [`sort`](Self::sort) takes its elements.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([f32::NAN, 5.0, -1.0, 5.0]);
        /// assert_eq!(t.argsort::<0>().to_tensor(), Tensor::from([2, 1, 3, 0]));
        /// ```
        argsort try_argsort if Ordered: Argsort<Self> = Argsort::new
    }

    /// The `k` greatest elements along axis `A`, the greatest first, and their positions. NaN is
    /// greatest, and equal elements keep their order. It is an error if the axis has fewer than `k`.
    ///
    /// Each of the two expressions makes its own search when it is evaluated.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[3, 9, 1, 9]]);
    /// let (values, positions) = t.top_k::<1>(3);
    /// assert_eq!(values.to_tensor(), Tensor::from([[9, 9, 3]]));
    /// assert_eq!(positions.to_tensor(), Tensor::from([[1, 3, 0]]));
    /// ```
    #[inline]
    fn top_k<const A: isize>(self, k: usize) -> Top<Self>
    where
        Self::Rank: HasAxis<A>,
        Self::Elem: Ordered,
    {
        let values = Sort::top(self, A, k);
        (Arranged(values), Arranged(Argsort(values)))
    }

    /// [`top_k`](Self::top_k) for an axis known at run time. The axis and `k` are checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([3, 9, 1]);
    /// assert_eq!(t.try_top_k(0, 2)?.1.to_tensor(), Tensor::from([1, 0]));
    /// assert!(t.try_top_k(0, 4).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_top_k(self, axis: isize, k: usize) -> Result<Top<Self>>
    where
        Self::Elem: Ordered,
    {
        let values = Sort::top(self, axis, k);
        Ok((Arranged::checked(values)?, Arranged(Argsort(values))))
    }
}

impl<E: Expr> LaneExt for E {}
