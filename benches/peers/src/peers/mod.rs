//! The contenders other than axisfuse, one file each.

#[cfg(feature = "eigen")]
pub mod eigen;
#[cfg(feature = "eigen-windows")]
pub mod eigen_windows;
#[cfg(any(feature = "hptt", feature = "eigen"))]
mod foreign;
pub mod hand;
#[cfg(feature = "hptt")]
pub mod hptt;
#[cfg(feature = "libyuv")]
pub mod libyuv;
pub mod memcpy;
pub mod ndarray;
pub mod python;
pub mod strided;
pub mod transpose;
