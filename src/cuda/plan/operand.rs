//! What planning asks of one operand's layout.

use super::Tile;
use crate::layout::{Access, AxisVec, Layout};

/// The threads that access memory together.
pub(super) const WARP: usize = 32;

/// The bytes of a cache line. A warp that reads runs of this length wastes none.
const LINE: usize = 128;

/// An operand of at most these bytes stays in the first-level cache, however it is read.
const SMALL: usize = 1024;

/// The destination or an input, in the loop space that they share.
pub(in crate::cuda) struct Operand<'a> {
    pub layout: &'a Layout,
    /// The largest position in a source that computes its elements, or 0 for a buffer.
    reach: usize,
    pub size: usize,
    address: u64,
    /// The modes along which it moves, by ascending stride.
    pub(super) order: AxisVec<usize>,
}

impl<'a> Operand<'a> {
    pub fn new(access: &'a Access, address: u64, reach: usize) -> Self {
        let layout = &access.layout;
        let stride = |mode: &usize| layout.modes[*mode].stride.unsigned_abs();
        let mut order: AxisVec<_> = (0..layout.modes.len()).filter(|m| stride(m) != 0).collect();
        order.sort_by_key(stride);
        Self { layout, reach, size: access.format.size, address, order }
    }

    pub fn stride(&self, mode: usize) -> isize {
        self.layout.modes[mode].stride
    }

    /// Whether it stays on one element along the destination's innermost mode.
    pub(super) fn repeats(&self) -> bool {
        self.order.iter().all(|&mode| mode != 0)
    }

    /// Whether the order in which it is read matters. It does not for a small operand, or for one
    /// that gives a whole warp one element.
    pub(super) fn streams(&self) -> bool {
        let modes = &self.layout.modes;
        let distinct: usize = self.order.iter().map(|&mode| modes[mode].extent).product();
        let repeats: usize = modes.iter().take_while(|m| m.stride == 0).map(|m| m.extent).product();
        distinct > SMALL / self.size && repeats < WARP
    }

    /// Whether the destination's order reads it in whole lines, or as well as any order can.
    pub(super) fn follows_destination(&self) -> bool {
        let (mut run, mut repeats, mut own) = (1, 1, self.order.iter());
        for (index, mode) in self.layout.modes.iter().enumerate() {
            if run >= LINE / self.size || repeats >= WARP {
                break;
            } else if mode.stride == 0 {
                repeats *= mode.extent;
            } else if own.next() == Some(&index) {
                run *= mode.extent;
            } else {
                return false;
            }
        }
        true
    }

    /// The modes of `tile` in this operand's order, with those along which it repeats last.
    pub(super) fn order_in(&self, tile: &Tile) -> AxisVec<usize> {
        let repeated = (0..self.layout.modes.len()).filter(|&mode| self.stride(mode) == 0);
        self.order.iter().copied().chain(repeated).filter(|&mode| tile.extent(mode) > 1).collect()
    }

    /// Whether, with every tile numbered in `order`, each `width` elements are one aligned access
    /// that is all inside the tensor or all outside.
    pub(super) fn packs(&self, tile: &Tile, order: &[usize], width: usize) -> bool {
        if width == 1 {
            return true;
        }
        let first =
            self.address.wrapping_add((self.layout.offset as u64).wrapping_mul(self.size as u64));
        if self.reach > 0 || !first.is_multiple_of((width * self.size) as u64) {
            return false;
        }
        let mut run = 1;
        for (axis, &mode) in order.iter().enumerate() {
            if self.stride(mode) != run as isize {
                return false;
            }
            if tile.divides(mode, run, width) {
                let mut others = self.order.iter().filter(|mode| !order[..=axis].contains(mode));
                return others.all(|&mode| self.stride(mode) % width as isize == 0);
            }
            if tile.count(mode) > 1 {
                return false;
            }
            run *= tile.extent(mode);
        }
        false
    }

    /// Whether an offset within a tile, or a position in its source, needs more than 31 bits.
    pub(super) fn is_wide(&self, tile: &Tile) -> bool {
        let modes = self.layout.modes.iter().enumerate();
        let in_tile =
            modes.map(|(index, mode)| (tile.extent(index) - 1) * mode.stride.unsigned_abs());
        self.reach.max(in_tile.sum()) > i32::MAX as usize
    }
}
