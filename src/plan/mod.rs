//! The planner: from a graph and the caches, it decides what is computed where, and in what order.
//!
//! It is not generic, and never follows an address. [`Plan::new`] has its stages.

mod align;
mod block;
mod build;
mod calls;
mod contiguity;
mod demand;
mod directions;
mod fetch;
pub mod limits;
mod needs;
mod parts;
mod place;
mod print;
mod schedule;
mod shares;
mod staging;
mod step;
mod streams;
mod sweep;
#[cfg(test)]
mod tests;
mod tiled;
mod tiles;
mod tiling;
mod trace;
mod usage;
mod whole;

pub(crate) use fetch::Fetch;
pub(crate) use schedule::{Schedule, Store};
pub(crate) use step::{Argument, Calls, Edge, Pass, Place, Source, Step, Work};
pub(crate) use sweep::Sides;
pub(crate) use tiles::{Tile, for_each_tile};
pub(crate) use tiling::Tiling;
pub(crate) use trace::{Regions, resolve, trace};
pub(crate) use whole::{Plan, Terms};
