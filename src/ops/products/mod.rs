//! Products that sum over axes.

pub(crate) mod dot;

pub use self::dot::DotExt;
