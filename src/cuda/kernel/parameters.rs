//! The kernel's argument: the structures of `tiles.cuh` and `assign.cuh`, word by word.

use alloc::vec::Vec;

use crate::cuda::{
    formula::{Formula, Word},
    plan::{Padding, Plan},
};

/// Where things are on the device.
pub(in crate::cuda) struct Addresses<'a> {
    /// The start of each buffer, the destination's first.
    pub buffers: &'a [u64],
    /// The word that a division by zero sets, if the kernel reports that.
    pub fault: u64,
}

/// The multiplier and the shift that divide by `divisor` in arithmetic of `bits` bits.
fn reciprocal(divisor: usize, bits: u32) -> [u64; 2] {
    let (divisor, shift) = (divisor as u128, divisor.next_power_of_two().trailing_zeros());
    [(((((1 << shift) - divisor) << bits) / divisor) + 1) as u64, shift.into()]
}

struct Words<'p> {
    plan: &'p Plan<'p>,
    /// The modes that take more than one tile.
    grid: Vec<usize>,
    words: Vec<u64>,
}

impl Words<'_> {
    fn grid(&mut self) {
        let Plan { operands, tile, .. } = self.plan;
        self.words.extend(operands.iter().map(|operand| operand.layout.offset as u64));
        self.words.push(self.grid.len() as u64);
        for i in 0..self.grid.len() {
            let mode = self.grid[i];
            self.words.push(tile.count(mode) as u64);
            self.words.extend(reciprocal(tile.count(mode), u32::BITS));
            let step = tile.extent(mode) as isize;
            self.words.extend(operands.iter().map(|operand| (operand.stride(mode) * step) as u64));
        }
        let unused = (self.plan.class.modes - self.grid.len()) * (3 + operands.len());
        self.words.resize(self.words.len() + unused, 0);
    }

    /// The tile's modes in `order`, with the strides of `count` operands.
    fn order(&mut self, order: &[usize], count: usize, stride: impl Fn(usize, usize) -> isize) {
        let tile = &self.plan.tile;
        for axis in 0..self.plan.class.axes {
            let mode = order.get(axis).copied();
            let (extent, last) = mode.map_or((1, 1), |mode| (tile.extent(mode), tile.last(mode)));
            let edge = self.grid.iter().position(|&m| Some(m) == mode).map_or(0, |bit| 1 << bit);
            // Exact, since no thread numbers an element as high as 2^31 / extent.
            let magic = (1 << 31) / extent as u64 + 1;
            self.words.extend([extent as u64, magic, edge, last as u64]);
            self.words.extend((0..count).map(|k| mode.map_or(0, |mode| stride(k, mode)) as u64));
        }
    }
}

pub(in crate::cuda) fn parameters(
    plan: &Plan<'_>,
    at: &Addresses<'_>,
    formula: &Formula<'_>,
) -> Vec<u64> {
    let Plan { operands, tile, stages, .. } = plan;
    let mut out = Words { plan, grid: tile.grid().collect(), words: Vec::with_capacity(128) };
    out.grid();
    out.order(&plan.order, operands.len(), |k, mode| match &stages[k] {
        Some(stage) => (tile.dense_stride(&stage.order, mode) * operands[k].size) as isize,
        None => operands[k].stride(mode),
    });
    out.words.extend([tile.volume() as u64, at.buffers[0], at.fault]);
    for (k, operand) in operands.iter().enumerate().skip(1) {
        let bits = if plan.class.wide { u64::BITS } else { u32::BITS };
        out.words.extend(formula.sources[k - 1].words.iter().map(|&word| match word {
            Word::Plain(word) => word,
            Word::Address(buffer) => at.buffers[buffer],
            Word::Magic(divisor) => reciprocal(divisor, bits)[0],
            Word::Shift(divisor) => reciprocal(divisor, bits)[1],
        }));
        if let Some(stage) = &stages[k] {
            out.order(&stage.order, 1, |_, mode| operand.stride(mode));
            let Padding { row_gap, shift, gap } = stage.padding;
            out.words.extend([stage.start, row_gap, shift, gap].map(|word| word as u64));
        }
    }
    // C++ has no empty arrays, so there is one spare.
    out.words.extend(formula.scalars.iter().chain(&[0]));
    out.words
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_divide_exactly_up_to_the_sign_bit() {
        for bits in [32, 64] {
            let top = (1u128 << (bits - 1)) - 1;
            for divisor in [2, 3, 7, 64, 641, 65_537, top / 3, top / 2, top / 2 + 2, top] {
                let [magic, shift] = reciprocal(divisor as usize, bits).map(u128::from);
                let last = top / divisor * divisor;
                for n in [0, divisor - 1, divisor, last - 1, last, top] {
                    let sum = ((n * magic) >> bits) + n;
                    assert_eq!((magic >> bits, sum >> bits, sum >> shift), (0, 0, n / divisor));
                }
            }
        }
    }
}
