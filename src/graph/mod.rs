//! Lowering: an expression becomes a graph of nodes, in which equal nodes are one.
//!
//! An operation adds its node through the methods of [`Graph`], which check that the node fits its
//! operands. So a mistake in an operation gives a wrong result or a panic, and never an access out
//! of bounds.

mod builder;
mod kinds;
mod mention;
mod name;
mod node;
mod written;

pub(crate) use builder::{Body, Graph, Lowered, Value};
pub(crate) use mention::{Mention, detach, walk};
pub(crate) use name::Name;
pub(crate) use node::{Identity, Key, Kind, Node};
pub(crate) use written::{Written, for_each_input, numbering, with_inputs};
