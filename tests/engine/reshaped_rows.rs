//! Rows of a reshaped value that are not those beneath it.

use axisfuse::{prelude::*, rank::Dyn};

use crate::common::*;

#[test]
fn rows_that_cross_those_beneath_are_flipped_and_permuted() {
    let (x, bias) = (Model::<u32>::random(&[151, 755], 1), Model::<u32>::random(&[1, 755], 2));
    let sums = Model::from_fn(&x.shape, |at| x.at(at).wrapping_add(bias.at(&[0, at[1]])));
    let rest = Model::<u32>::random(&[99, 5], 3);
    let all = Model::concat(&[&sums.reshape(&[22801, 5]), &rest], 0);
    let line = (x.view() + bias.view())
        .try_reshape(&[22801, 5])
        .unwrap()
        .try_concat(0, rest.view())
        .unwrap();
    let backwards = |flips| Placement { flips, lead: 3, ..Placement::default() };
    let flipped = Model::from_fn(&all.shape, |at| all.at(&[22899 - at[0], at[1]]));
    let mirrored = all.zip(&flipped, u32::wrapping_add);
    for flips in thinned([0, 1, 2]) {
        check(line, &all, &backwards(flips));
        check(line.try_flip(0).unwrap() + line, &mirrored, &backwards(flips));
    }
    check(line.permute(&[1isize, 0][..]).unwrap(), &all.permute(&[1, 0]), &Placement::default());
}

#[test]
fn a_reduction_takes_panels_across_the_rows_beneath() {
    let (x, y) =
        (Model::<u32>::random(&[16, 1, 16, 431], 1), Model::<u32>::random(&[16, 2, 16, 1], 2));
    let all = Model::from_fn(&[16, 2, 16, 431], |at| {
        x.at(&[at[0], 0, at[2], at[3]]).max(y.at(&[at[0], at[1], at[2], 0]))
    });
    let expected = all
        .reshape(&[431, 4, 16, 8])
        .reduce(&[0, 2], |values| values.iter().fold(0u32, |sum, &it| sum.wrapping_add(it)));
    let (x, y) = (x.view().into_rank::<4>().unwrap(), y.view().into_rank::<4>().unwrap());
    let mut sums = Tensor::zeros([4, 8]);
    for tuning in tunings() {
        tuning.scope(|| sums.assign(x.maximum(y).reshape([431, 4, 16, 8]).sum_axes(axes![0, 2])));
        assert_eq!(sums.as_slice(), expected.data, "{tuning:?}");
        sums.as_mut_slice().fill(0);
    }
}

/// Checks windows of `line`, whose elements are `all`. They begin and end within the rows beneath.
fn check_parts(line: impl Expr<Elem = u32, Rank = Dyn>, all: &Model<u32>, dice: &mut Dice) {
    let widths = Vec::from_iter(
        all.shape
            .iter()
            .map(|&it| (dice.below(it.min(8) / 2 + 1), dice.below(it.min(8).div_ceil(2)))),
    );
    let window = |widths: &[(usize, usize)]| {
        let axes = widths.iter().zip(&all.shape).enumerate();
        axes.fold(all.clone(), |part, (axis, (&(before, after), &extent))| {
            part.take(axis, &Vec::from_iter(before..extent - after))
        })
    };
    let (part, expected) = (line.try_crop(&widths).unwrap(), window(&widths));
    let (order, rank) = (dice.order(widths.len()), widths.len());
    check(part.permute(&signed(&order)).unwrap(), &expected.permute(&order), &dice.placement(rank));

    let mirrored = Vec::from_iter(widths.iter().map(|&(before, after)| (after, before)));
    let differences = expected.zip(&window(&mirrored), u32::wrapping_sub);
    check(part.lazy() - line.try_crop(&mirrored).unwrap(), &differences, &dice.placement(rank));

    let rows = Vec::from_iter((0..9).map(|_| dice.below(all.shape[1])));
    check(line.try_take(1, &rows).unwrap(), &all.take(1, &rows), &dice.placement(rank));
}

#[test]
fn windows_of_repeated_interleaved_and_regrouped_rows() {
    for seed in 0..scaled(12) {
        let dice = &mut Dice::new(seed.into());
        let (batch, height, width) =
            (1 + dice.below(2), dice.pick(&[3, 20]), dice.pick(&[9, 19, 130]));
        let [a, b] = [1, 2].map(|seed| Model::<u32>::random(&[batch, height, width], seed));
        let [x, y] = [&a, &b].map(|it| Buffer::of(it, &dice.placement(3)));

        let (down, along) = (1 + dice.below(2), 2 + dice.below(2));
        let repeated = Model::from_fn(&[batch, height * down, width * along], |at| {
            a.at(&[at[0], at[1] / down, at[2] / along])
        });
        check_parts(x.view().try_upsample(&[1, down, along]).unwrap(), &repeated, dice);
        let line = (!x.view()).try_upsample(&[1, down, along]).unwrap();
        check_parts(line, &repeated.map(|it| !it), dice);

        let shape = [batch, height, 2 * width];
        let woven = Model::from_fn(&shape, |at| [&a, &b][at[2] % 2].at(&[at[0], at[1], at[2] / 2]));
        let [x, y] = [&x, &y].map(|it| it.view().try_insert_axis(3).unwrap());
        check_parts(x.try_concat(3, y).unwrap().try_reshape(&shape).unwrap(), &woven, dice);

        let heads = Model::<u32>::random(&[batch, 2, height, width], 3);
        let line =
            heads.view().permute(&[0isize, 2, 1, 3][..]).unwrap().try_reshape(&shape).unwrap();
        check_parts(line, &heads.permute(&[0, 2, 1, 3]).reshape(&shape), dice);
    }
}
