//! The order in which three or more operands are multiplied, two at a time.

use alloc::vec::Vec;

use arrayvec::ArrayVec;

use super::{
    network::{Axes, Network, members},
    subscripts::MAX_OPERANDS,
};

/// Every order of this many operands is always tried. More are first paired greedily.
const FEW: usize = 6;

/// The most operands of which every order is tried, where the products are large enough to repay that.
const MANY: usize = 14;

/// To repay trying one way to split a set of operands, they must have this many multiplications.
const SPLIT: f64 = 5000.0;

/// Reading or writing an element takes as long as this many multiplications.
const MOVE: f64 = 16.0;

/// One product, which takes the place of the operand `left`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pairing {
    pub left: usize,
    pub right: usize,
    /// The axes that are still needed afterwards.
    pub kept: Axes,
}

type Pairings = ArrayVec<Pairing, MAX_OPERANDS>;

impl Network {
    /// The axes of an operand that the result or another operand has too. The rest are summed first.
    pub fn shared(&self, operand: usize) -> Axes {
        let others = (0..self.count()).filter(|&it| it != operand);
        self.axes_of(operand) & others.fold(self.result_axes(), |axes, it| axes | self.axes_of(it))
    }

    /// Whether there is nothing to multiply or to add.
    pub fn only_moves(&self) -> bool {
        self.count() == 1 && self.summed() == 0
    }

    pub fn summed(&self) -> Axes {
        (0..self.count()).fold(0, |axes, it| axes | self.axes_of(it)) & !self.result_axes()
    }

    fn result_axes(&self) -> Axes {
        self.result().fold(0, |axes, axis| axes | 1 << axis)
    }

    fn volume(&self, axes: Axes) -> f64 {
        members(axes).map(|axis| self.extent(axis) as f64).product()
    }

    /// The time for the product of two tensors.
    fn cost(&self, [a, b]: [Axes; 2], kept: Axes) -> f64 {
        self.volume(a | b) + MOVE * (self.volume(a) + self.volume(b) + self.volume(kept))
    }

    /// The products that leave the result in the place of operand 0.
    pub fn order(&self) -> Pairings {
        let mut best = self.attempt(FEW, 0.0);
        if self.count() > FEW {
            let repays = |count: &usize| SPLIT * 3usize.pow(*count as u32) as f64 <= best.1;
            let exhaustive = (FEW..=MANY).rfind(repays).unwrap_or(FEW);
            for (other, cost) in [1.0 / MOVE, 0.0].map(|weight| self.attempt(exhaustive, weight)) {
                if cost < best.1 {
                    best = (other, cost);
                }
            }
        }
        best.0
    }

    /// An order and its cost. Until `exhaustive` tensors are left, it takes the pair that shrinks most,
    /// less `weight` for each multiplication, among those that have an axis in common.
    fn attempt(&self, exhaustive: usize, weight: f64) -> (Pairings, f64) {
        let mut tensors: ArrayVec<(usize, Axes), MAX_OPERANDS> =
            (0..self.count()).map(|operand| (operand, self.shared(operand))).collect();
        let (mut pairings, mut cost) = (Pairings::new(), 0.0);
        while tensors.len() > 1 {
            if (3..=exhaustive).contains(&tensors.len())
                && let Some(rest) = self.search(&tensors, &mut pairings)
            {
                return (pairings, cost + rest);
            }
            let (mut once, mut twice, mut thrice) = (self.result_axes(), 0, 0);
            for &(_, axes) in &tensors {
                (once, twice, thrice) = (once | axes, twice | once & axes, thrice | twice & axes);
            }
            let pairs = (0..tensors.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
            let rated = pairs.map(|(i, j)| {
                let (a, b) = (tensors[i].1, tensors[j].1);
                let kept = (a ^ b) | (a & b & thrice);
                let growth = self.volume(kept) - self.volume(a) - self.volume(b);
                ((a & b == 0, growth + weight * self.volume(a | b)), i, j, kept)
            });
            let best = rated.reduce(|best, it| if it.0 < best.0 { it } else { best });
            let (_, i, j, kept) = best.expect("there are two");
            cost += self.cost([tensors[i].1, tensors[j].1], kept);
            pairings.push(Pairing { left: tensors[i].0, right: tensors.remove(j).0, kept });
            tensors[i].1 = kept;
        }
        (pairings, cost)
    }

    /// Finds the cheapest way to multiply each subset of `tensors`, from those of its parts. It gives the
    /// cost for all of them, unless there is no memory for the search.
    fn search(&self, tensors: &[(usize, Axes)], pairings: &mut Pairings) -> Option<f64> {
        #[derive(Clone, Copy)]
        struct Subset {
            kept: Axes,
            volume: f64,
            cost: f64,
            /// The part that has its first member.
            left: usize,
        }

        fn list(
            set: usize,
            subsets: &[Subset],
            tensors: &[(usize, Axes)],
            pairings: &mut Pairings,
        ) {
            let Subset { left, kept, .. } = subsets[set];
            if !set.is_power_of_two() {
                let [left, right] = [left, set ^ left].map(|part| {
                    list(part, subsets, tensors, pairings);
                    tensors[part.trailing_zeros() as usize].0
                });
                pairings.push(Pairing { left, right, kept });
            }
        }

        let (all, result) = ((1 << tensors.len()) - 1, self.result_axes());
        let axes_of = |set: usize| members(set as u64).fold(0, |axes, it| axes | tensors[it].1);
        let mut subsets = Vec::<Subset>::new();
        subsets.try_reserve_exact(all + 1).ok()?;
        for set in 0..=all {
            let kept = axes_of(set) & (result | axes_of(all ^ set));
            let mut best = Subset { kept, volume: self.volume(kept), cost: 0.0, left: 0 };
            let later = set & set.wrapping_sub(1);
            let mut right = later;
            while right > 0 {
                let (a, b) = (subsets[set ^ right], subsets[right]);
                let products = best.volume * self.volume(a.kept & b.kept & !kept);
                let cost = a.cost + b.cost + products + MOVE * (a.volume + b.volume + best.volume);
                if best.left == 0 || cost < best.cost {
                    (best.cost, best.left) = (cost, set ^ right);
                }
                right = (right - 1) & later;
            }
            subsets.push(best);
        }
        list(all, &subsets, tensors, pairings);
        Some(subsets[all].cost)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Subscripts;

    /// The operands of each product.
    fn order(pattern: &str, extent: fn(u8) -> usize) -> Vec<(usize, usize)> {
        let terms: Vec<_> = pattern.split("->").next().unwrap().split(',').collect();
        let shape = |operand: usize| Ok(terms[operand].bytes().map(extent).collect());
        let network = Subscripts::parse(pattern, terms.len()).ok().unwrap().apply(&shape).unwrap();
        network.order().iter().map(|it| (it.left, it.right)).collect()
    }

    #[test]
    fn a_chain_starts_from_its_thin_end() {
        let thin_last = |axis| if axis == b'l' { 2 } else { 100 };
        assert_eq!(order("ij,jk,kl->il", thin_last), [(1, 2), (0, 1)]);
        let thin_first = |axis| if axis == b'i' { 2 } else { 100 };
        assert_eq!(order("ij,jk,kl->il", thin_first), [(0, 1), (0, 2)]);
    }

    #[test]
    fn a_long_chain_is_applied_to_its_vector() {
        let pairs = order("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,l->a", |_| 50);
        assert_eq!(pairs, (0..11).rev().map(|k| (k, k + 1)).collect::<Vec<_>>());
    }
}
