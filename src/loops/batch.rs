//! Functions of `f16`s on a batch of elements, which the processor converts.

use core::array::from_fn;

use crate::{
    Element,
    simd::{Batch, Halves},
};

/// How a function does in a batch.
#[derive(Clone, Copy)]
pub enum Batching {
    /// It does not vectorise there, if it takes or gives 16-bit floats.
    Never,
    /// It does, but is no faster.
    Allowed,
    /// It converts `f16`s.
    Faster,
}

impl Batching {
    /// Itself if a `T` is an `f16`.
    pub const fn on<T: Element>(self) -> Self {
        if is_f16::<T>() { self } else { Self::Never }
    }
}

const fn is_f16<T: Element>() -> bool {
    matches!(T::TAG.as_bytes(), b"half::f16")
}

/// The function of each place in a batch. From a loop, bytes would be taken out of one integer.
#[inline(always)]
pub fn batch_of<T>(mut function: impl FnMut(usize) -> T) -> Batch<T> {
    [
        function(0),
        function(1),
        function(2),
        function(3),
        function(4),
        function(5),
        function(6),
        function(7),
    ]
}

/// The values of `f16`s, if that is what a `T` is.
#[inline(always)]
#[cfg_attr(not(feature = "half"), allow(unused_variables))]
pub fn widened<T: Element>(halves: Halves, values: Batch<T>) -> Option<Batch<f32>> {
    #[cfg(feature = "half")]
    if const { is_f16::<T>() } {
        let values: Batch<half::f16> = crate::element::same_type(values)?;
        return Some(halves.widen(bytemuck::cast(values)));
    }
    None
}

/// The reverse, which rounds.
#[inline(always)]
#[cfg_attr(not(feature = "half"), allow(unused_variables))]
pub fn narrowed<T: Element>(halves: Halves, values: Batch<f32>) -> Option<Batch<T>> {
    #[cfg(feature = "half")]
    if const { is_f16::<T>() } {
        return crate::element::same_type::<Batch<half::f16>, _>(bytemuck::cast(
            halves.narrow(values),
        ));
    }
    None
}

/// Applies a function of `f32`s to `f16`s, and rounds its results. A cheap one may be a rounding, and needs the [`veil`](Halves::veil).
#[inline(always)]
pub fn in_f32<T: Element>(
    halves: Halves,
    values: Batch<T>,
    (function, cost): (impl Fn(f32) -> f32, u8),
) -> Option<Batch<T>> {
    let values = widened(halves, values)?;
    let values = if cost > 1 { values } else { halves.veil(values) };
    narrowed(
        halves,
        from_fn(
            #[inline(always)]
            |k| function(values[k]),
        ),
    )
}
