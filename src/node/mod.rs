//! The geometry of each kind of node: which elements of its operands a part of it is made from.
//!
//! Every node numbers its elements in row-major order. A *request* for some of them is a first
//! position and a list of [`Dim`](crate::layout::Dim)s, whose `from` steps through those positions
//! and whose `to` steps through the memory that is to receive them.

pub mod entries;
pub mod order;
pub mod parts;
pub mod pieces;
pub mod request;
pub mod window;
