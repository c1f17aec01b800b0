//! Short rows of a reshaped value that is too large to store, read in another order than its own.

use axisfuse::prelude::*;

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
