//! The nodes that strides cannot express, over a tree.

#[path = "../operations/elementwise/by_lane.rs"]
mod by_lane;

use self::by_lane::{by_lane, order};
use super::{
    erased::Erased,
    grower::{Grower, Tree},
    values::{Value, greatest, mix_zeros, sum_exactly, total},
};
use crate::{
    bounds::Floating,
    common::{Model, Sliding, signed},
    prelude::*,
};

impl Grower {
    /// A node over `operand`. Any other operand has at most `depth` nodes.
    pub fn node<T: Value>(&mut self, operand: Tree<T>, depth: usize) -> Tree<T> {
        if self.dice.one_in(5)
            && let Some(product) = T::product(self, &operand, depth)
        {
            return product;
        }
        let Tree { expr, model } = &operand;
        let (shape, rank) = (&model.shape, model.shape.len());
        let some_axes: Vec<_> = (0..rank).filter(|_| self.dice.one_in(3)).collect();
        let (axis, kept) = (self.dice.below(rank.max(1)), self.dice.one_in(2));
        let filled = rank > 0 && !model.data.is_empty();
        let small = model.data.len() <= 2 * self.limit;
        match (self.dice.below(16), Sliding::drawn(shape, &mut self.dice)) {
            (0 | 1, _) if small => self.pad(&operand),
            (2, _) if rank > 0 && small => {
                let mut other = shape.clone();
                other[axis] = self.dice.below(shape[axis] + 3);
                let other = self.shaped::<T>(&other, depth);
                self.note(format_args!("concat on {axis}"));
                let node = expr.try_concat(axis as isize, other.expr).unwrap();
                self.tree(node, Model::concat(&[model, &other.model], axis))
            }
            (3, _) if small => {
                let (other, axis) = (self.shaped::<T>(shape, depth), self.dice.below(rank + 1));
                self.note(format_args!("stack on {axis}"));
                let raised = [&shape[..axis], &[1], &shape[axis..]].concat();
                let parts = [&other.model.reshape(&raised), &model.reshape(&raised)];
                let node = other.expr.try_stack(axis as isize, *expr).unwrap();
                self.tree(node, Model::concat(&parts, axis))
            }
            (4, _) if filled => {
                let count = self.dice.below(shape[axis] + 3);
                self.take(operand, axis, count)
            }
            (5, _) if filled => {
                let (&columns, leading) = shape.split_last().unwrap();
                let indices = self.indices(model.data.len() / columns, columns);
                self.note(format_args!("pick"));
                let data =
                    model.data.chunks(columns).zip(indices).map(|(row, &j)| row[j]).collect();
                self.tree(expr.pick(indices), Model { shape: leading.to_vec(), data })
            }
            (6, _) if filled => {
                let extent = 1 + self.dice.below(shape[axis] + 2);
                let indices = self.indices(shape[axis], extent);
                self.note(format_args!("scatter_add on {axis} by {indices:?}"));
                let node = expr.try_scatter_add(axis as isize, indices, extent).unwrap();
                self.exact &= sum_exactly(&model.data);
                self.tree(node, model.scatter(axis, indices, extent, total))
            }
            (7, Some(windows)) => {
                self.note(format_args!("max_pool of {windows:?}"));
                let node = expr.try_max_pool(windows.axes(), windows.window()).unwrap();
                self.signed_zeros &= !mix_zeros(&model.data);
                self.tree(node, windows.pool(model, greatest))
            }
            (8, Some(windows)) => {
                self.note(format_args!("sum_pool of {windows:?}"));
                let node = expr.try_sum_pool(windows.axes(), windows.window()).unwrap();
                self.exact &= sum_exactly(&model.data);
                // It starts from its first term and not from 0, so negative zeros keep their sign.
                let sum = |terms: &[T]| terms.iter().copied().reduce(T::plus).unwrap();
                self.tree(node, windows.pool(model, sum))
            }
            (9, _) if rank >= 4 && filled && small => self.overlap_add(&operand),
            (10, _) if filled => {
                self.note(format_args!("max over {some_axes:?}"));
                let node = expr.try_max_axes(&signed(&some_axes)).unwrap();
                self.signed_zeros &= !mix_zeros(&model.data);
                self.tree(node, model.reduce(&some_axes, greatest))
            }
            (11..14, _) if filled => self.along(&operand, axis),
            _ => self.sum(operand, &some_axes, kept),
        }
    }

    /// An operation on each lane along `axis`, or a function of floats.
    fn along<T: Value>(&mut self, operand: &Tree<T>, axis: usize) -> Tree<T> {
        let (Tree { expr, model }, along) = (operand, axis as isize);
        let (choice, len) = (self.dice.below(7), model.shape[axis]);
        match choice {
            0 | 1 if self.signed_zeros => {
                if let Some(tree) = T::of_floats(self, operand, axis) {
                    return tree;
                }
            }
            2 | 3 => {
                self.note(format_args!("cumsum on {axis}"));
                self.exact &= sum_exactly(&model.data);
                let sums = by_lane(model, axis, len, |lane| {
                    let mut sums = lane.to_vec();
                    (1..len).for_each(|k| sums[k] = sums[k - 1].plus(sums[k]));
                    sums
                });
                return self.tree(expr.try_cumsum(along).unwrap(), sums);
            }
            _ => {}
        }
        let top = self.dice.one_in(2).then(|| self.dice.below(len + 1));
        self.note(format_args!("sort on {axis}, top {top:?}"));
        let nodes = match top {
            Some(k) => expr.try_top_k(along, k).unwrap(),
            None => (expr.try_sort(along).unwrap(), expr.try_argsort(along).unwrap()),
        };
        let (len, order) = (top.unwrap_or(len), |lane: &[T]| order(lane, top.is_some()));
        if choice % 2 == 0 {
            let positions = by_lane(model, axis, len, order).map(T::counted);
            return self.tree(nodes.1.map(T::counted), positions);
        }
        let values = |lane: &[T]| order(lane).iter().map(|&k| lane[k]).collect();
        self.tree(nodes.0, by_lane(model, axis, len, values))
    }

    fn indices(&mut self, count: usize, extent: usize) -> &'static [usize] {
        // Neighbours are moved as runs.
        let (mut index, scattered) = (0, self.dice.one_in(2));
        let next = |_| {
            let jumps = scattered || self.dice.one_in(6);
            index = if jumps { self.dice.below(extent) } else { (index + 1) % extent };
            index
        };
        let indices: Vec<_> = (0..count).map(next).collect();
        self.keep(indices).as_slice()
    }

    pub fn take<T: Value>(&mut self, operand: Tree<T>, axis: usize, count: usize) -> Tree<T> {
        let indices = self.indices(count, operand.model.shape[axis]);
        self.note(format_args!("take on {axis}"));
        let node = operand.expr.try_take(axis as isize, indices).unwrap();
        self.tree(node, operand.model.take(axis, indices))
    }

    pub fn sum<T: Value>(&mut self, operand: Tree<T>, axes: &[usize], kept: bool) -> Tree<T> {
        self.note(format_args!("sum over {axes:?}"));
        let node = operand.expr.try_sum_axes(&signed(axes)).unwrap();
        self.exact &= sum_exactly(&operand.model.data);
        let sums = operand.model.reduce(axes, total);
        if !kept {
            return self.tree(node, sums);
        }
        let mut shape = operand.model.shape;
        axes.iter().for_each(|&axis| shape[axis] = 1);
        self.tree(node.keep_axes(), sums.reshape(&shape))
    }

    /// A function of floats, made whole again so that sums stay exact. Other tests check the functions
    /// themselves, so the reference is the same one on a plain copy of the operand.
    pub fn of_floats<T: Value + Floating>(&mut self, operand: &Tree<T>, axis: usize) -> Tree<T> {
        let (choice, model) = (self.dice.below(7), &operand.model);
        let plain = self.keep(model.clone()).view();
        let plain = self.tree(plain, model.clone());
        self.note(format_args!("function {choice} on {axis}"));
        let [expr, reference] = [operand.expr, plain.expr].map(|x| {
            // Every power is then 0 or 1, so the order of their sum does not matter.
            let (apart, along) = (x * T::counted(1 << 10), axis as isize);
            let y = match choice {
                0 => Erased(self.keep(x.sin())),
                1 => Erased(self.keep(x.cos())),
                2 => Erased(self.keep(x.erf())),
                3 => Erased(self.keep(x.gelu())),
                4 => Erased(self.keep(x.powf(T::counted(2)))),
                5 => Erased(self.keep(apart.try_softmax(along).unwrap())),
                _ => Erased(self.keep(apart.try_log_softmax(along).unwrap())),
            };
            (y * T::counted(8)).floor() - y.ceil()
        });
        self.tree(
            expr,
            Model { shape: model.shape.clone(), data: reference.to_tensor().into_vec() },
        )
    }

    fn pad<T: Value>(&mut self, Tree { expr, model }: &Tree<T>) -> Tree<T> {
        let constant = T::drawn(&[], &mut self.dice).data[0];
        let borders = [Border::Constant(constant), Border::Edge, Border::Reflect];
        let border = if model.data.is_empty() { borders[0] } else { self.dice.pick(&borders) };
        let mut widths = vec![(0, 0); model.shape.len()];
        for axis in self.dice.order(widths.len()).into_iter().take(2) {
            let mut width = || self.dice.pick(&[0, 0, 1, 1, 2, 5]);
            widths[axis] = (width(), width());
        }
        self.note(format_args!("pad by {widths:?}, {border:?}"));
        self.tree(expr.try_pad(&widths, border).unwrap(), model.pad(&widths, border))
    }

    /// Takes the operand's last two axes for those within windows.
    fn overlap_add<T: Value>(&mut self, operand: &Tree<T>) -> Tree<T> {
        let (positions, &size) = operand.model.shape.split_last_chunk().unwrap();
        let order = self.dice.order(positions.len());
        let mut steps = || [0; 2].map(|_| 1 + self.dice.below(2));
        let (axes, stride, dilation) = ([order[0], order[1]], steps(), steps());
        let mut shape = positions.to_vec();
        for (k, axis) in axes.into_iter().enumerate() {
            let reach = (size[k] - 1) * dilation[k] + 1;
            shape[axis] = (shape[axis] - 1) * stride[k] + reach + self.dice.below(stride[k]);
        }
        let extents = axes.map(|axis| shape[axis]);
        let windows = Sliding { shape, axes, size, stride, dilation };
        self.note(format_args!("overlap_add of {windows:?}"));
        let node = operand.expr.try_overlap_add(windows.axes(), windows.window(), extents).unwrap();
        self.exact &= sum_exactly(&operand.model.data);
        let mut sums = Model::from_fn(&windows.shape, |_| T::zero());
        for (place, &term) in windows.places().data.into_iter().zip(&operand.model.data) {
            sums.data[place] = sums.data[place].plus(term);
        }
        self.tree(node, sums)
    }
}
