//! The operations: for each, a node type and a trait that gives every expression its method.
//!
//! All of this is in the [prelude](crate::prelude).

mod cast;
mod custom;
#[cfg(feature = "matrixmultiply")]
mod dot;
mod elementwise;
mod indexing;
mod map;
mod moves;
mod patterns;
mod permute;
mod reduce;
mod reshape;
mod sources;
mod structure;
mod swapaxis;
mod windows;

pub use self::{
    cast::*,
    custom::*,
    elementwise::*,
    indexing::*,
    map::*,
    moves::*,
    patterns::*,
    permute::{AxisOrder, IntoOrder, Permute, PermuteExt, Reversed, permute, transpose},
    reduce::*,
    reshape::{Reshape, ReshapeExt},
    sources::*,
    structure::*,
    swapaxis::{SwapAxis, SwapAxisExt, Swappable, swapaxis},
    windows::*,
};
#[cfg(feature = "matrixmultiply")]
pub use dot::*;
