//! Each operation's results, spellings and errors. One program holds them all, so that the generic
//! code that they share is compiled once.

#[path = "../common/mod.rs"]
mod common;

mod axes;
mod casts;
mod contract;
mod display;
mod elementwise;
mod errors;
mod hints;
mod interop;
mod iteration;
mod moves;
mod patterns;
mod porting;
mod reductions;
mod structure;
mod windows;
