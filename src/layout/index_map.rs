//! What an axis move does to an operand whose shape is known.

use super::{AxisVec, Remap, shape};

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
}
