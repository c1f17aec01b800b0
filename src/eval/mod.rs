//! Evaluating expressions: into a destination, into new memory, or by a plan made before.

mod assign;
mod in_place;
mod inferred;
mod materialise;
#[cfg(feature = "rayon")]
mod parallel;
mod permutation;
mod prepared;
mod read_only;
mod update;

#[cfg(feature = "cuda")]
pub(crate) use assign::located;
pub use materialise::ToTensor;
pub use prepared::Prepared;
