//! The suites. Each allocates its buffers once, then races its contenders on every case.

pub mod accumulate;
pub mod fused;
pub mod image;
pub mod permute;
pub mod windows;
