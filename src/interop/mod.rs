//! Conversions to and from the types of other crates. They are all impls of standard traits.

#[cfg(feature = "image")]
mod image;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "serde")]
mod serde;

#[cfg(all(doctest, feature = "image", feature = "ndarray", feature = "serde"))]
#[doc = include_str!("../../docs/interop.md")]
struct Guide;
