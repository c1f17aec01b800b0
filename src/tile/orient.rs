//! Shows the planner which way a costly node's memory runs.
//!
//! A node passes for a row-major array, so its tiles are long in its last axis. If its operand is
//! contiguous along another, they would read a line here and a line there. With that axis numbered
//! last, the planner sees a transposition, and makes tiles that are long both ways.

use super::program::{Origin, Program};
use crate::layout::Space;

/// A node with fewer elements than this is about one tile.
const FEW: usize = 1024;

impl Program<'_, '_> {
    /// Renumbers the positions of the nodes that gain by it. The program must not be aligned yet.
    pub(super) fn orient_nodes(&mut self) {
        for (origin, access) in
            self.origins.items_mut().iter_mut().zip(&mut self.accesses.items_mut()[1..])
        {
            let Origin::Node(computed) = origin else { continue };
            // After a reshape, a step need not be the same along the node's axes everywhere.
            if access.space != Space::Node || access.reshaped || access.layout.count() < FEW {
                continue;
            }
            let Some(axis) = computed.node.contiguous_axis() else { continue };
            let shape = computed.node.shape();
            let extent = shape[axis] as isize;
            let pitch = shape[axis + 1..].iter().product::<usize>() as isize;
            let renumber = |position: isize| {
                let (outer, inner) = (position / pitch, position % pitch);
                (outer / extent * pitch + inner) * extent + outer % extent
            };
            let first = access.layout.offset;
            access.layout.offset = renumber(first);
            for mode in &mut access.layout.modes {
                mode.stride = renumber(first + mode.stride) - renumber(first);
            }
            computed.last_axis = Some(axis);
        }
    }
}
