//! Axis moves and reductions in einops' notation.

mod chain;
mod literal;
mod macros;
pub(crate) mod node;
mod parsed;
mod target;

pub use self::parsed::PatternExt;
pub use crate::{rearrange, reduce, repeat};

/// What the macros expand to.
#[doc(hidden)]
pub mod __patterns {
    pub use super::literal::{Signature, apply, reduce, repeat};
    pub use crate::pattern::{Operation, Pattern};
}
