//! Routines that work on each lane: the elements along one axis, at one index of all the others.

mod bundle;
mod entries;
mod network;
mod scan;
mod short_softmax;
mod softmax;
mod sort;

pub(crate) use self::{
    bundle::Lanes,
    entries::Sortable,
    scan::Scan,
    short_softmax::ShortSoftmax,
    softmax::{PARTIALS, ROW_LENGTHS, RowSoftmax, SEGMENT, normaliser},
    sort::Sorting,
};
