//! Routines that work on each lane: the elements along one axis, at one index of all the others.

mod bundle;
mod network;
mod scan;
mod sort;

pub(crate) use self::{
    bundle::Lanes,
    scan::Scan,
    sort::{Sortable, Sorting},
};
