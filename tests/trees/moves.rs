//! Axis moves over a tree.

use super::{
    grower::{Grower, Tree},
    values::Value,
};
use crate::{
    common::{Model, Sliding, Tracker, chain},
    prelude::*,
};

impl Grower {
    /// `tree` under up to four moves.
    pub fn moves<T: Value>(&mut self, mut tree: Tree<T>) -> Tree<T> {
        let count = if self.wide { 1 } else { self.dice.pick(&[0, 0, 1, 1, 1, 2, 2, 3, 4]) };
        for _ in 0..count {
            if let Some(moved) = self.one_move(&tree) {
                tree = moved;
            }
        }
        tree
    }

    /// `None` if the move that is drawn does not fit.
    fn one_move<T: Value>(&mut self, tree: &Tree<T>) -> Option<Tree<T>> {
        if !self.wide && self.dice.one_in(6) {
            return self.composite_move(tree);
        }
        let (expr, model) = (tree.expr, &tree.model);
        let mut tracker = Tracker::new(&model.shape, self.dice.below(usize::MAX) as u64);
        tracker.limit = self.limit / 4;
        macro_rules! one_of {
            ($($draw:pat => $step:ident,)*) => {
                match self.dice.below(if self.wide { 4 } else { 20 }) {
                    $($draw => {
                        let node = chain!(expr, tracker; $step);
                        self.note(format_args!(stringify!($step)));
                        Some(self.tree(node, tracker.gather(model)))
                    })*
                    _ => {
                        let windows = Sliding::drawn(&model.shape, &mut self.dice)?;
                        let node = expr.try_windows(windows.axes(), windows.window()).unwrap();
                        self.note(format_args!("{windows:?}"));
                        let model = windows.places().map(|place| model.data[place]);
                        (model.data.len() <= 4 * self.limit).then(|| self.tree(node, model))
                    }
                }
            };
        }
        one_of! {
            0..4 => permute,
            4 => swap,
            5 => moveaxis,
            6 | 7 => flip,
            8 | 9 => slice,
            10 => index,
            11 => diagonal,
            12 => broadcast,
            13 => insert,
            14 => squeeze,
            15 => split,
            16 => merge,
            17 | 18 => reshape,
        }
    }

    /// A move that the tracker does not know. Each is some lists of indices to the model.
    fn composite_move<T: Value>(&mut self, tree: &Tree<T>) -> Option<Tree<T>> {
        let (expr, model) = (tree.expr, &tree.model);
        let (shape, rank) = (&model.shape, model.shape.len());
        if !(1..8).contains(&rank) || !(1..=self.limit).contains(&model.data.len()) {
            return None;
        }
        let axis = self.dice.below(rank);
        let (given, extent) = (axis as isize, shape[axis]);
        let round = |before: usize, len: usize| {
            let indices: Vec<_> = (0..len).map(|i| (i + 8 * extent - before) % extent).collect();
            model.take(axis, &indices)
        };
        Some(match self.dice.below(6) {
            0 | 1 => {
                let shift = self.dice.below(2 * extent);
                self.note(format_args!("roll on {axis} by {shift}"));
                self.tree(expr.try_roll(given, shift).unwrap(), round(shift, extent))
            }
            2 => {
                let (mut widths, mut width) =
                    (vec![(0, 0); rank], || self.dice.pick(&[0, 1, 1, 5]));
                let (before, after) = (width(), width());
                widths[axis] = (before, after);
                self.note(format_args!("wrap by {widths:?}"));
                let node = expr.try_pad(&widths, Border::Wrap).unwrap();
                self.tree(node, round(before, before + extent + after))
            }
            3 if rank > 1 => {
                let (first, index) = (self.dice.below(shape[0]), self.dice.below(shape[1]));
                self.note(format_args!("at ({first}.., {index})"));
                let rows: Vec<_> = (first..shape[0]).collect();
                let left = [&[rows.len()], &shape[2..]].concat();
                let model = model.take(0, &rows).take(1, &[index]).reshape(&left);
                self.tree(expr.at((first.., index)), model)
            }
            4 => {
                let extents = [1 + self.dice.below(3), 1 + self.dice.below(extent)];
                let stored = Model::from_fn(&extents, |_| self.dice.below(extent));
                // Transposed indices are evaluated first.
                let turned = self.dice.one_in(2);
                let indices = stored.permute(if turned { &[1, 0] } else { &[0, 1] });
                let view = self.keep(stored).view();
                let view = if turned { view.transpose().into_view().unwrap() } else { view };
                self.note(format_args!("lookup on {axis} by {:?}", indices.data));
                let spliced = [&shape[..axis], &indices.shape, &shape[axis + 1..]].concat();
                let model = model.take(axis, &indices.data).reshape(&spliced);
                self.tree(expr.try_lookup(given, view).unwrap(), model)
            }
            _ => {
                let wider = [&[1 + self.dice.below(3)], &shape[..]].concat();
                self.note(format_args!("expand"));
                let node = constant(&wider, true).select(expr.expand(), model.data[0]);
                self.tree(node, Model::from_fn(&wider, |index| model.at(&index[1..])))
            }
        })
    }

    pub fn reshape<T: Element>(&mut self, tree: Tree<T>, shape: &[usize]) -> Tree<T> {
        self.note(format_args!("reshape"));
        let node = tree.expr.try_reshape(shape).unwrap();
        self.tree(node, tree.model.reshape(shape))
    }

    /// The first `count` indices of axis 0.
    pub fn first<T: Element>(&mut self, tree: Tree<T>, count: usize) -> Tree<T> {
        self.note(format_args!("slice"));
        let node = tree.expr.try_slice(0, ..count).unwrap();
        let model = tree.model.take(0, &(0..count).collect::<Vec<_>>());
        self.tree(node, model)
    }
}
