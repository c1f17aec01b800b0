//! Runs a plan. [`evaluate::evaluate`] follows one assignment from its expression to memory.
//!
//! A `pass` walks the tiles of its schedule, and asks a `worker` to fill each. The worker reads what
//! is in memory where it lies, and has every other step computed by the file for its kind. Those
//! ask for their operands in turn.

mod assign;
mod bands;
mod calls;
mod create;
#[cfg(all(feature = "mmap", any(feature = "npy", feature = "safetensors")))]
pub(crate) mod cutter;
mod evaluate;
mod exchange;
mod formula;
mod gather;
mod groups;
mod kinds;
mod listed;
mod lookup;
mod nest;
mod operand;
mod overlap;
mod panels;
mod pass;
mod plane;
mod prefetch;
mod prepared;
mod reduce;
mod reorder;
mod repeats;
mod reserve;
mod retry;
mod routine;
mod small;
mod stream;
mod stretch;
mod sweep;
mod swept;
mod terms;
#[cfg(feature = "rayon")]
mod threads;
mod turn;
mod window;
mod worker;
mod write;

pub(crate) use assign::{Typed, assign, initialise};
pub(crate) use create::create;
pub(crate) use exchange::exchange;
pub(crate) use prepared::Blueprint;
pub(crate) use small::{Part, Small};
#[cfg(feature = "rayon")]
pub(crate) use {assign::assign_in_parallel, create::create_in_parallel};
