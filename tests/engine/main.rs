//! The engine and its kernels. These are the tests that also run on other processors and under valgrind.

#[path = "../common/mod.rs"]
mod common;

mod allocator;
mod bands;
mod broadcast_reductions;
mod directions;
mod evaluations;
#[cfg(target_os = "linux")]
mod guards;
#[cfg(target_pointer_width = "64")]
mod huge;
mod in_place;
mod layouts;
mod lookups;
mod memory;
#[cfg(feature = "rayon")]
mod parallel;
mod parts;
mod paths;
mod pinned_sums;
#[cfg(target_pointer_width = "64")]
mod pixels;
mod plans;
mod prepared;
mod reshaped_rows;
mod reshaped_windows;
mod semantics;
mod streamed_rows;
#[cfg(target_os = "linux")]
mod sweeps;
mod terms;
