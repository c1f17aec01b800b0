//! Reading and writing at lists of indices.

mod indices;
pub(crate) mod lookup;
mod pick;
mod put;
mod scatter_add;
mod take;

pub use self::{
    lookup::LookupExt, pick::PickExt, put::PutExt, scatter_add::ScatterAddExt, take::TakeExt,
};
