//! The operations. Each is a trait that gives every expression its method, or a function.
//!
//! All of this is in the [prelude](crate::prelude). The types of most nodes cannot be named, so that
//! they are free to change: write `impl Expr` for them.

#[cfg(target_has_atomic = "ptr")]
mod cache;
mod cast;
mod custom;
pub(crate) mod elementwise;
pub(crate) mod indexing;
mod lazy;
mod map;
pub(crate) mod moves;
mod patterns;
pub(crate) mod permute;
#[cfg(feature = "matrixmultiply")]
pub(crate) mod products;
pub(crate) mod reduce;
mod reshape;
pub(crate) mod sources;
pub(crate) mod structure;
mod swapaxis;
mod windows;

#[cfg(target_has_atomic = "ptr")]
pub use self::cache::CacheExt;
pub use self::lazy::{Lazy, LazyExt};
#[cfg(feature = "matrixmultiply")]
pub use self::products::*;
pub use self::{
    cast::CastExt,
    custom::{CustomNode, custom},
    elementwise::*,
    indexing::*,
    map::MapExt,
    moves::{
        BroadcastExt, DiagonalExt, Expand, FlipExt, GradientExt, IndexAxisExt, InsertAxisExt,
        IntoViewExt, MergeAxesExt, MoveAxisExt, Slice, SliceExt, SplitAxisExt, SqueezeExt,
    },
    patterns::*,
    permute::{Permute, PermuteExt, Reversed, permute, transpose},
    reduce::*,
    reshape::ReshapeExt,
    sources::*,
    structure::*,
    swapaxis::{SwapAxis, SwapAxisExt, swapaxis},
    windows::*,
};
#[cfg(feature = "cuda")]
pub(crate) use self::{cast::CastTo, swapaxis::Swap};
pub(crate) use self::{map::Closure, moves::Moved, patterns::node::Rearrange, reshape::Reshape};

/// Why evaluation may unwrap what `try_shape` checks.
pub(crate) const CHECKED: &str = "the node was checked before it is evaluated";
