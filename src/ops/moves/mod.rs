//! Axis moves beyond permutations, and their gradients.
//!
//! Each move is a strategy that turns its operand's shape into an index map. The same strategy
//! drives the lazy node, the method of mutable views, `into_view` and the gradient.

mod broadcast;
mod diagonal;
mod expand;
mod flip;
mod gradient;
mod index_axis;
mod insert_axis;
mod into_view;
mod merge_axes;
mod moveaxis;
mod node;
mod selection;
mod slice;
mod split_axis;
mod squeeze;
mod strategy;

pub(crate) use self::{
    broadcast::Broadcast,
    gradient::{Adjoint, Step},
    strategy::{AxisMove, Link, Rearranges, Repeats, Selects},
};
pub use self::{
    broadcast::BroadcastExt,
    diagonal::DiagonalExt,
    expand::Expand,
    flip::FlipExt,
    gradient::{Chain, GradientExt},
    index_axis::IndexAxisExt,
    insert_axis::InsertAxisExt,
    into_view::{IntoViewExt, Strided},
    merge_axes::MergeAxesExt,
    moveaxis::MoveAxisExt,
    node::Moved,
    selection::{Selection, Slice},
    slice::SliceExt,
    split_axis::SplitAxisExt,
    squeeze::SqueezeExt,
};
#[cfg(feature = "cuda")]
pub(crate) use self::{
    diagonal::Diagonal, flip::Flip, index_axis::IndexAxis, insert_axis::InsertAxis,
    merge_axes::MergeAxes, moveaxis::MoveAxis, selection::At, slice::SliceAxis,
    split_axis::SplitAxis, squeeze::Squeeze,
};
