//! Joining, padding, cropping and upsampling.

mod concat;
mod crop;
mod node;
mod pad;
mod parts;
mod stack;
mod upsample;
mod widths;

pub(crate) use self::node::{Arrangement, CHECKED};
pub use self::{
    concat::{ConcatAllExt, ConcatExt},
    crop::CropExt,
    node::Arranged,
    pad::{Border, PadExt},
    stack::{StackAllExt, StackExt},
    upsample::UpsampleExt,
    widths::HasRank,
};
