//! Joining, padding, rolling, cropping and upsampling.

mod concat;
mod crop;
mod node;
mod pad;
mod parts;
mod roll;
mod stack;
mod upsample;
pub(crate) mod widths;

pub(crate) use self::node::{Arranged, Arrangement};
pub use self::{
    concat::{ConcatAllExt, ConcatExt},
    crop::CropExt,
    pad::{Border, PadExt},
    roll::RollExt,
    stack::{StackAllExt, StackExt},
    upsample::UpsampleExt,
};
#[cfg(feature = "cuda")]
pub(crate) use self::{
    crop::Crop,
    upsample::{Close, Spread},
};
