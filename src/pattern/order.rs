//! The order in which three or more operands are multiplied, two at a time.

use arrayvec::ArrayVec;

use super::{
    network::{Axes, Network, members},
    subscripts::MAX_OPERANDS,
};

/// Every order of this many operands is tried. More are first paired greedily.
const EXHAUSTIVE: usize = 8;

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

    pub fn result_axes(&self) -> Axes {
        self.result().fold(0, |axes, axis| axes | 1 << axis)
    }

    fn volume(&self, axes: Axes) -> f64 {
        members(axes).map(|axis| self.extent(axis) as f64).product()
    }

    /// The products that leave the result in the place of operand 0.
    pub fn order(&self) -> Pairings {
        let mut tensors: ArrayVec<(usize, Axes), MAX_OPERANDS> =
            (0..self.count()).map(|operand| (operand, self.shared(operand))).collect();
        let (mut pairings, result) = (Pairings::new(), self.result_axes());
        while tensors.len() > EXHAUSTIVE || tensors.len() == 2 {
            // The pair that shrinks most, among those that have an axis in common.
            let (mut once, mut twice, mut thrice) = (result, 0, 0);
            for &(_, axes) in &tensors {
                (once, twice, thrice) = (once | axes, twice | once & axes, thrice | twice & axes);
            }
            let pairs = (0..tensors.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
            let rated = pairs.map(|(i, j)| {
                let (a, b) = (tensors[i].1, tensors[j].1);
                let kept = (a ^ b) | (a & b & thrice);
                ((a & b == 0, self.volume(kept) - self.volume(a) - self.volume(b)), i, j, kept)
            });
            let (_, i, j, kept) = rated
                .reduce(|best, it| if it.0 < best.0 { it } else { best })
                .expect("there are two");
            pairings.push(Pairing { left: tensors[i].0, right: tensors.remove(j).0, kept });
            tensors[i].1 = kept;
        }
        if tensors.len() > 2 {
            self.search(&tensors, &mut pairings);
        }
        pairings
    }

    /// Finds the cheapest way to multiply each subset of `tensors`, from those of its parts.
    #[inline(never)]
    fn search(&self, tensors: &[(usize, Axes)], pairings: &mut Pairings) {
        #[derive(Clone, Copy, Default)]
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
        let mut subsets = ArrayVec::<Subset, { 1 << EXHAUSTIVE }>::new();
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
