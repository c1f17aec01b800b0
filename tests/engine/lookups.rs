//! Lookups whose lists of positions pass down through other nodes.

use axisfuse::{prelude::*, rank::Dyn};

use crate::common::*;

fn list(dice: &mut Dice, count: usize, extent: usize) -> Vec<usize> {
    (0..count).map(|_| dice.below(extent)).collect()
}

/// Checks a `pick` of `line`, whose elements are `all`, and a `take` along some axis.
fn check_lookups(line: impl Expr<Elem = u32, Rank = Dyn>, all: &Model<u32>, dice: &mut Dice) {
    let (&columns, rows) = all.shape.split_last().unwrap();
    let picks = Model { shape: rows.to_vec(), data: list(dice, all.data.len() / columns, columns) };
    let picked = Model::from_fn(rows, |at| all.at(&[at, &[picks.at(at)]].concat()));
    check(line.pick(&picks.data), &picked, &dice.placement(rows.len()));

    // So few indices leave nothing worth keeping.
    let (axis, rank) = (dice.below(all.shape.len()), all.shape.len());
    let indices = list(dice, 2 + all.shape[axis] / 10, all.shape[axis]);
    let taken = line.try_take(axis as isize, &indices).unwrap();
    check(taken, &all.take(axis, &indices), &dice.placement(rank));
}

/// One axis is long, and the others make short slices.
fn shape(dice: &mut Dice) -> Vec<usize> {
    let mut shape = Vec::from_iter((0..2 + dice.below(3)).map(|_| 1 + dice.below(5)));
    let long = dice.below(shape.len());
    shape[long] = 100 + dice.below(600);
    shape
}

#[test]
fn each_entry_finds_its_piece_of_a_pad() {
    for seed in 0..scaled(80) {
        let dice = &mut Dice::new(seed.into());
        let (a, border) = (Model::<u32>::random(&shape(dice), 1), dice.pick(&BORDERS));
        let mut width = |extent: usize| dice.pick(&[0, 0, 1, 2, 2 * extent.min(40) + 1]);
        let widths = Vec::from_iter(a.shape.iter().map(|&it| (width(it), width(it.min(1)))));
        let x = Buffer::of(&a, &dice.placement(a.shape.len()));
        check_lookups(x.view().try_pad(&widths, border).unwrap(), &a.pad(&widths, border), dice);
    }
}

#[test]
fn each_entry_finds_its_operand_of_a_join() {
    for seed in 0..scaled(80) {
        let dice = &mut Dice::new(seed.into());
        let (first, mut second) = {
            let it = shape(dice);
            (it.clone(), it)
        };
        let (axis, order) = (dice.below(first.len()), dice.order(first.len()));
        second[axis] = 1 + dice.below(first[axis]);
        let (a, b) = (Model::<u32>::random(&first, 1), Model::<u32>::random(&second, 2));
        let [x, y] = [&a, &b].map(|it| Buffer::of(it, &dice.placement(first.len())));
        let line = (!x.view()).try_concat(axis as isize, y.view()).unwrap();
        let all = Model::concat(&[&a.map(|it| !it), &b], axis).permute(&order);
        check_lookups(line.permute(&signed(&order)).unwrap(), &all, dice);
    }
}

#[test]
fn long_rows_cross_the_pieces_of_pads_and_joins() {
    for seed in 0..scaled(12) {
        let dice = &mut Dice::new(seed.into());
        let [a, b] = [1, 2].map(|seed| Model::<u32>::random(&[7, 250 + dice.below(12)], seed));
        let (widths, border) = ([(1, 2), (dice.below(4), dice.below(4))], dice.pick(&BORDERS));
        let all = Model::concat(&[&a, &b.map(|it| !it)], 1).pad(&widths, border);
        let ([x, y], rows) =
            ([&a, &b].map(|it| Buffer::of(it, &dice.placement(2))), list(dice, 12, 10));
        let line = x.view().try_concat(1, !y.view()).unwrap().try_pad(&widths, border).unwrap();
        check(line.try_take(0, &rows).unwrap(), &all.take(0, &rows), &dice.placement(2));
    }
}

#[test]
fn slices_may_go_along_the_axis_of_another_lookup() {
    for seed in 0..scaled(80) {
        let dice = &mut Dice::new(seed.into());
        let a = Model::<u32>::random(&shape(dice), 1);
        let (axis, x) = (dice.below(a.shape.len()), Buffer::of(&a, &dice.placement(a.shape.len())));
        let inner = list(dice, a.shape[axis] + 2, a.shape[axis]);
        let line = x.view().try_take(axis as isize, &inner).unwrap();
        check_lookups(line, &a.take(axis, &inner), dice);
    }
}

/// The pool is held, in boxes that are no one stretch of it.
#[test]
fn a_transposed_pick_reads_the_blocks_of_a_pool() {
    let dice = &mut Dice::new(1);
    let a = Model::<u32>::random(&[70, 90, 24], 1);
    let picks = list(dice, 70 * 89, 23);
    let wanted = Model::from_fn(&[89, 70], |at| {
        let term = |k: usize| a.at(&[at[1], at[0] + k / 2, picks[at[1] * 89 + at[0]] + k % 2]);
        (0..4).map(term).max().unwrap()
    });
    let pooled = a.view().try_max_pool([1, 2], Window::new([2, 2])).unwrap();
    check(pooled.pick(&picks).transpose(), &wanted, &dice.placement(2));
}
