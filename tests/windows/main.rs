//! Sliding windows, their sums, pooling and its gradients.

#[path = "../common/mod.rs"]
mod common;

mod errors;
mod examples;
mod properties;
