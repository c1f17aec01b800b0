//! The operations: for each, a node type and a trait that gives every expression its method.
//!
//! All of this is in the [prelude](crate::prelude).

mod cast;
mod custom;
mod map;
mod moves;
mod patterns;
mod permute;
mod reduce;
mod reshape;
mod swapaxis;

pub use self::{
    cast::*,
    custom::*,
    map::*,
    moves::*,
    patterns::*,
    permute::{AxisOrder, IntoOrder, Permute, PermuteExt, Reversed, permute, transpose},
    reduce::*,
    reshape::{Reshape, ReshapeExt},
    swapaxis::{SwapAxis, SwapAxisExt, Swappable, swapaxis},
};
