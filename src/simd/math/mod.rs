//! Functions of floats, written without branches so that loops over them vectorise.
//!
//! They use only the operations of [`Exact`], which IEEE 754 rounds exactly, and no fused
//! multiply-add, so every processor gives the same bits. Each polynomial is fitted to its function at
//! the Chebyshev nodes of its interval, and lists the constant term first.

pub mod complex;
mod device;
mod exact;
mod exponential;
mod gaussian;
mod power;
mod round;
#[cfg(feature = "cuda")]
pub mod trace;
mod trigonometric;

pub(crate) use self::device::traced;
pub use self::{
    device::Form,
    exact::{Exact, Math},
    exponential::{exp, exp_lifted, ln, sigmoid, tanh},
    gaussian::{erf, gelu},
    power::powf,
    round::{ceil, floor, round, round_ties_even},
    trigonometric::{cos, cos_nearby, is_far, sin, sin_nearby},
};
