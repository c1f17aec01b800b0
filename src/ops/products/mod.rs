//! Products that sum over axes.

pub(crate) mod dot;
mod einsum;
pub(crate) mod factor;
mod literal;
mod operands;
mod pair;
pub(crate) mod ranks;
mod steps;

pub use self::{dot::DotExt, einsum::try_einsum};
pub use crate::einsum;

/// What `einsum!` expands to.
#[doc(hidden)]
pub mod __products {
    pub use super::{
        literal::{Signature, Term, apply},
        operands::{first, then},
    };
    pub use crate::pattern::Subscripts;
}
