//! Kernels that move bytes. They know an element's size and not its type, so they are compiled once
//! for all expressions.
//!
//! [`Mover`] copies a box that fits in the cache, by register transposes, byte shuffles or runs.
//! [`Streamer`] writes rows past the cache, and a [`Panel`] is transposed with no buffer for its result.
//! [`Prefetcher`] fetches the next tile meanwhile.

#![allow(
    clippy::needless_range_loop,
    reason = "iterator adaptors are not reliably inlined into `target_feature` functions"
)]

mod buffer;
mod choice;
mod detour;
mod drain;
mod feed;
mod mover;
mod nest;
mod odometer;
mod panel;
mod patch;
mod periodic;
mod plan;
mod prefetch;
mod registers;
mod runs;
mod shuffle;
mod sources;
mod sparse;
mod stream;
mod strip;
mod sweep;
mod table;
mod transpose;
mod triples;

pub(crate) use mover::Mover;
pub(crate) use nest::Call;
pub(crate) use panel::{Gait, Margins, Panel};
pub(crate) use patch::{Arithmetic, Drain, Patch};
pub(crate) use plan::Method;
pub(crate) use prefetch::Prefetcher;
pub(crate) use registers::move_line;
pub(crate) use runs::{Listed, copy_each, copy_small};
pub(crate) use stream::{Block, CARRIES, Carry, Streamer, unshadowed};
