//! Constructors for code that is generic over the rank.

use super::{TensorOf, buffer};
use crate::{Element, Result, error::or_panic, layout::AnyRank, sealed::Seal};

/// Gives a tensor of a generic rank the constructors that [`Tensor`](crate::Tensor) and
/// [`DynTensor`](crate::DynTensor) each have for their own kind of shape. The trait is sealed.
///
/// The rank must be named. Without it, the compiler takes `zeros` for one of those two.
///
/// ```
/// use axisfuse::{TensorOf, prelude::*};
///
/// fn zeros_like<E: Expr<Elem = f32>>(e: E) -> TensorOf<f32, E::Rank> {
///     TensorOf::<_, E::Rank>::zeros(e.shape())
/// }
/// assert_eq!(zeros_like(&Tensor::full([2, 3], 1.0)), Tensor::zeros([2, 3]));
/// ```
pub trait FromShape<T, R: AnyRank>: Sized {
    #[doc(hidden)]
    const SEAL: Seal;

    /// A tensor with `value` everywhere, or an error if it cannot be allocated.
    fn try_full(shape: R::Shape, value: T) -> Result<Self>;

    /// [`try_full`](Self::try_full), which panics on an error.
    #[track_caller]
    fn full(shape: R::Shape, value: T) -> Self {
        or_panic(Self::try_full(shape, value))
    }

    /// [`full`](Self::full) of `T::default()`.
    #[track_caller]
    fn zeros(shape: R::Shape) -> Self
    where
        T: Default,
    {
        Self::full(shape, T::default())
    }
}

impl<T: Element, R: AnyRank> FromShape<T, R> for TensorOf<T, R> {
    const SEAL: Seal = Seal;

    fn try_full(shape: R::Shape, value: T) -> Result<Self> {
        Self::from_parts(shape.as_ref(), buffer::filled(shape.as_ref(), value)?)
    }
}
