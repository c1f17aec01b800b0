//! einops' notation: one parser, for const code and for run time.
//!
//! A [`Pattern`] numbers its elementary axes: those of its left side in order, then those that only
//! its right side has. `...` counts as one of them, because the axes that it stands for move
//! together. So everything but the extents is known without a shape.
//!
//! A reduction is a rearrangement that merges the axes to reduce into one more axis, the last.
//!
//! The pattern of an `einsum` has the same words, in a term for each operand.

mod fault;
#[cfg(feature = "matrixmultiply")]
pub(crate) mod network;
#[cfg(feature = "matrixmultiply")]
mod order;
mod parse;
mod steps;
#[cfg(feature = "matrixmultiply")]
mod subscripts;
mod token;

pub(crate) use steps::Steps;
#[cfg(feature = "matrixmultiply")]
pub(crate) use subscripts::MAX_OPERANDS;
#[cfg(feature = "matrixmultiply")]
pub use subscripts::Subscripts;

use crate::layout::MAX_RANK;

/// What a pattern may do with an axis that only one of its sides has.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// Nothing.
    Rearrange,
    /// Add it.
    Repeat,
    /// Remove it. Some reductions, such as `min`, have no result without elements.
    Reduce {
        /// An empty axis is an error.
        needs_elements: bool,
    },
}

impl Operation {
    const fn name(self) -> &'static str {
        match self {
            Self::Rearrange => "rearrange",
            Self::Repeat => "repeat",
            Self::Reduce { .. } => "reduce",
        }
    }
}

/// A pattern that is right for its operation and for the names of the extents given with it.
#[derive(Clone, Copy, Debug)]
pub struct Pattern<'t> {
    operation: Operation,
    text: &'t str,
    /// The first `count` are in use.
    axes: [Elementary<'t>; MAX_RANK],
    count: usize,
    left: Side,
    right: Side,
}

/// A name, a number other than 1, or `...`.
#[derive(Clone, Copy, Debug)]
struct Elementary<'t> {
    name: &'t str,
    extent: Extent,
}

/// Where an elementary axis gets its extent.
#[derive(Clone, Copy, Debug)]
enum Extent {
    /// From the operand's shape.
    Inferred,
    /// From the named extent at this position.
    Given(usize),
    /// From the number that spells it.
    Anonymous(usize),
}

/// One side of the arrow: elementary axes, in groups that are each one axis of a tensor.
#[derive(Clone, Copy, Debug)]
struct Side {
    /// The first `len` are in use.
    axes: [u8; MAX_RANK],
    len: usize,
    /// Group `g`, of `groups`, is `axes[bounds[g]..bounds[g + 1]]`.
    bounds: [u8; MAX_RANK + 1],
    groups: usize,
    /// The group that is `...` outside parentheses, and so any number of a tensor's axes.
    ellipsis: Option<usize>,
}

impl Side {
    const fn group(&self, group: usize) -> &[u8] {
        let through = self.axes.split_at(self.bounds[group + 1] as usize).0;
        through.split_at(self.bounds[group] as usize).1
    }

    const fn has(&self, axis: usize) -> bool {
        let mut i = 0;
        while i < self.len && self.axes[i] as usize != axis {
            i += 1;
        }
        i < self.len
    }

    const fn push(&mut self, axis: usize) {
        self.axes[self.len] = axis as u8;
        self.len += 1;
    }

    const fn listed(&self) -> usize {
        self.groups - self.ellipsis.is_some() as usize
    }
}

impl Pattern<'_> {
    /// The operand's rank, without the axes of `...`.
    pub const fn rank_before(&self) -> usize {
        self.left.listed()
    }

    /// The rank after rearranging, without the axes of `...`.
    pub const fn rank_after(&self) -> usize {
        self.right.listed()
    }

    /// Whether the operand may have more axes than are listed.
    pub const fn takes_more(&self) -> bool {
        self.left.ellipsis.is_some()
    }

    /// Whether the result has those further axes too, neither merged nor reduced.
    pub const fn keeps_more(&self) -> bool {
        self.right.ellipsis.is_some()
    }
}
