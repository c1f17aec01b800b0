//! The operations: for each, a node type and a trait that gives every expression its method.
//!
//! All of this is in the [prelude](crate::prelude).

mod cast;
mod custom;
mod map;
mod permute;
mod reshape;
mod swapaxis;

pub use self::{cast::*, custom::*, map::*, permute::*, reshape::*, swapaxis::*};
