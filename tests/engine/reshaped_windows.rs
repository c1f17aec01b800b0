//! Windows over a value whose axes a reshape has split or merged.

use axisfuse::{prelude::*, rank::Dyn};

use crate::common::*;

/// Checks a `max_pool` over the first two axes of `line`, whose elements are `all`, and its windows along the first.
fn check_windows(line: impl Expr<Elem = u32, Rank = Dyn>, all: &Model<u32>, dice: &mut Dice) {
    let sides = [0, 1].map(|axis| dice.pick(&[2, 3, 7]).min(all.shape[axis]));
    let mut shape = all.shape.clone();
    (0..2).for_each(|axis| shape[axis] -= sides[axis] - 1);
    let pooled = Model::from_fn(&shape, |at| {
        let term =
            |k: usize| all.at(&[&[at[0] + k / sides[1], at[1] + k % sides[1]], &at[2..]].concat());
        (0..sides[0] * sides[1]).map(term).max().unwrap()
    });
    let place = dice.placement(shape.len());
    check(line.try_max_pool([0, 1], Window::new(sides)).unwrap(), &pooled, &place);

    let (rank, rows) = (shape.len(), shape[0]);
    let shape = [&[rows], &all.shape[1..], &[sides[0]]].concat();
    let windows =
        Model::from_fn(&shape, |at| all.at(&[&[at[0] + at[rank]], &at[1..rank]].concat()));
    let place = dice.placement(shape.len());
    check(line.try_windows([0], Window::new([sides[0]])).unwrap(), &windows, &place);
}

#[test]
fn windows_cross_the_axes_of_what_is_reshaped() {
    for seed in 0..scaled(24) {
        let dice = &mut Dice::new(seed.into());
        let [p, q, r, s] = [(); 4].map(|()| 3 + dice.below(14));
        let (a, order) = (Model::<u32>::random(&[p, q, r * s], 1), dice.order(3));
        let shape =
            [vec![s * q, r * p], vec![r, p * s, q], vec![p * q, r, s]][dice.below(3)].clone();
        let x = Buffer::of(&a, &dice.placement(3));
        let (moved, all) =
            (x.view().permute(&signed(&order)).unwrap(), a.permute(&order).reshape(&shape));
        check_windows(moved.try_reshape(&shape[..]).unwrap(), &all, dice);
        check_windows((!moved).try_reshape(&shape[..]).unwrap(), &all.map(|it| !it), dice);
    }
}
