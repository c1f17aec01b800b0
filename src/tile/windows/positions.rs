//! Numbering the elements of a window.

use crate::tile::{Filled, Tile};

impl<'t> Tile<'t, usize> {
    /// Fills the tile with each element's row-major position in the node.
    pub fn positions(self) -> Filled<'t> {
        let width = self.region.shape.last().copied().unwrap_or(1);
        self.region.for_each_row(&mut |row, columns, out| {
            for k in 0..columns.len {
                let position = row * width + columns.start + k * columns.step;
                // SAFETY: a place in the tile, which is memory for `usize`.
                unsafe { out.offset(k as isize * columns.to).cast::<usize>().write(position) };
            }
        });
        Filled::vouch()
    }
}
