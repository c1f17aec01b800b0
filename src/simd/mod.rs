//! The processor: its instruction sets, its caches, and one vector trait over them.
//!
//! A kernel is written once, as a [`Task`] generic over [`Vector`]. [`Isa::run`] inlines it into a
//! function compiled for the chosen instruction set, so no `RUSTFLAGS` are needed.

mod caches;
pub(crate) mod convert;
mod halves;
mod isa;
pub(crate) mod math;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;
mod portable;
mod vector;
// A target without SSE, such as a kernel's, must leave the vector registers alone.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[cfg_attr(axisfuse_wide_model, allow(dead_code))]
mod x86;

pub(crate) use caches::{
    Caches, LINE, PAGE, crowded, overfill, prefetch, prefetch_near, store_fence,
};
pub(crate) use halves::{BATCH, Batch, Halves};
pub use isa::Isa;
pub(crate) use isa::{Supported, Task};
pub(crate) use math::Math;
pub(crate) use vector::{LANE, MAX_LANES, Vector};
