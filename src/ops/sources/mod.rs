//! Expressions that make their elements from a few numbers, and read no tensor of their own shape.

pub(crate) mod arange;
mod constant;
mod from_index;
mod generated;
mod one_hot;
#[cfg(feature = "rand")]
mod random;

#[cfg(feature = "rand")]
pub use self::random::{normal, random, uniform};
pub(crate) use self::{arange::Arange, generated::Generated};
pub use self::{arange::arange, constant::constant, from_index::from_index, one_hot::OneHotExt};
