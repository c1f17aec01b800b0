//! Lowering of general axis moves.

use core::ops::Range;

use super::{Inputs, Slots, program::Program};
use crate::layout::Remap;

impl Program<'_, '_> {
    #[inline(never)]
    fn remap(&mut self, slots: Range<usize>, shape: &[usize], remap: &Remap) {
        // Whatever is made from an empty result is empty too, so these layouts are never followed.
        if !remap.is_empty() {
            self.apply(slots, shape, |layout| layout.remap(shape, remap));
        }
    }
}

impl<I: Inputs> Slots<'_, '_, '_, I> {
    /// Applies an affine move to an operand of `shape`.
    #[inline(always)]
    pub fn remap(&mut self, shape: &[usize], remap: &Remap) {
        self.program.remap(self.first..self.first + I::COUNT, shape, remap);
    }
}
