//! What an axis move does to an operand whose shape is known.

use super::{AxisSet, AxisVec, Remap, Walk, shape};

/// Where each element of a move's result comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "lowering must not allocate")]
pub enum IndexMap {
    /// From an affine function of its index.
    Affine(Remap),
    /// From the same row-major position. This is the result's shape.
    Regrouped(AxisVec<usize>),
}

impl IndexMap {
    /// The result's shape.
    pub fn shape(&self) -> AxisVec<usize> {
        match self {
            Self::Affine(remap) => remap.shape(),
            Self::Regrouped(shape) => shape.clone(),
        }
    }

    /// The index in an operand of shape `from` of the result's `index`.
    pub fn source(&self, from: &[usize], index: &[usize]) -> AxisVec<usize> {
        match self {
            Self::Affine(remap) => remap.source(index),
            Self::Regrouped(to) => {
                let mut source: AxisVec<usize> = from.iter().copied().collect();
                shape::unflatten(from, shape::flatten(to, index), &mut source);
                source
            }
        }
    }

    /// The result's axes along which one element repeats.
    pub fn repeated_axes(&self) -> AxisSet {
        let Self::Affine(Remap { walks, .. }) = self else { return AxisSet::EMPTY };
        (0..walks.len()).filter(|&axis| walks[axis].axes == AxisSet::EMPTY).collect()
    }

    /// The way back to an operand of shape `from`, for a map that leaves no element out and walks
    /// each axis in one piece. It reads the first of any repeats.
    pub fn inverse(&self, from: &[usize]) -> Self {
        let Self::Affine(Remap { walks, .. }) = self else {
            return Self::Regrouped(from.iter().copied().collect());
        };
        let first = |walk: &Walk| if walk.step < 0 { walk.extent.saturating_sub(1) } else { 0 };
        let back = |(axis, &extent): (usize, &usize)| match walks
            .iter()
            .position(|walk| walk.axes.contains(axis) && walk.extent == extent)
        {
            Some(k) => Walk { step: walks[k].step, ..Walk::along(k, extent) },
            None if extent == 1 => Walk::in_place(1),
            None => panic!("only a move that walks each axis whole has an inverse"),
        };
        Self::Affine(Remap {
            origin: walks.iter().map(first).collect(),
            walks: from.iter().enumerate().map(back).collect(),
        })
    }
}
