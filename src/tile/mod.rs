//! The engine.
//!
//! An expression lowers to a `program`: one layout for each input, with every axis move folded in.
//! The `schedule` cuts the loop space into tiles. For each tile, the `worker` stages the inputs that
//! are not contiguous along its rows, runs the `fused` loop, and stores the result. Only `fused`
//! and `inputs` are compiled for each expression.

mod assignment;
mod context;
mod fused;
mod inputs;
mod job;
mod outlet;
#[cfg(feature = "rayon")]
mod parallel;
mod program;
mod schedule;
mod scratch;
mod source;
mod stage;
mod sweep;
mod tiling;
pub mod tuning;
mod walk;
mod worker;

pub(crate) use assignment::{Blueprint, initialise, run};
pub(crate) use fused::Body;
pub(crate) use inputs::{Input, Inputs, Pair, Reshaped};
#[cfg(feature = "rayon")]
pub(crate) use parallel::run_parallel;
pub(crate) use program::Slots;
pub(crate) use source::{Filled, Source, Tile};
