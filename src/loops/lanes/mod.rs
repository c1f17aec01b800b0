//! Routines that work on each lane: the elements along one axis, at one index of all the others.

mod bundle;
mod entries;
mod network;
mod scan;
mod softmax;
mod sort;

pub(crate) use self::{
    bundle::Lanes,
    entries::Sortable,
    scan::Scan,
    softmax::{PARTIALS, ROW_LENGTHS, RowSoftmax, SEGMENT, normaliser},
    sort::Sorting,
};
