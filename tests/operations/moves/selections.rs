//! Ranges and indices of several axes at once.

#![allow(clippy::reversed_empty_ranges, reason = "a negative bound counts from the end")]

use axisfuse::{ErrorKind, Result, prelude::*};

use super::message;

fn cube() -> Tensor<usize, 3> {
    Tensor::from_fn([4, 3, 5], |[i, j, k]| 100 * i + 10 * j + k)
}

#[test]
fn ranges_keep_their_axes_and_indices_drop_them() -> Result<()> {
    let x = cube();
    let expected = Tensor::from_fn([2, 3], |[i, j]| 100 * (i + 1) + 10 * j + 2);
    assert_eq!(x.at((1..-1, .., 2)).to_tensor(), expected);
    assert_eq!(x.at((1..=2usize, 0..3u8, -3i64)).into_view()?, expected);
    assert_eq!((&x + 0).at((1..3, ..=-1, 2)).to_tensor(), expected);
    assert_eq!(x.view().into_dyn().at((1..-1, .., 2)).to_tensor(), expected.into_dyn());

    assert_eq!(x.at((-1, 1, Slice::new(.., -2))).to_tensor(), Tensor::from([314, 312, 310]));
    assert_eq!(x.at((3, 2, 1)).to_tensor()[[]], 321);
    assert_eq!(
        (x.at(2).shape(), x.at((2,)).shape(), x.at(2..).shape()),
        ([3, 5], [3, 5], [2, 3, 5])
    );
    assert_eq!((x.at((.., 1)).shape(), x.at((3..1, 0)).shape()), ([4, 5], [0, 5]));
    assert_eq!(x.try_at(&[Slice::from(1..), Slice::new(.., 2)][..])?.shape(), [3, 2, 5]);
    Ok(())
}

#[test]
fn the_gradient_is_zero_where_nothing_was_taken() {
    let x = Tensor::<i32, 2>::zeros([2, 3]);
    let gradient = x.at((1, 1..)).gradient(&Tensor::from([5, 6])).to_tensor();
    assert_eq!(gradient, Tensor::from([[0, 0, 0], [0, 5, 6]]));
}

#[test]
fn only_the_selection_is_written() -> Result<()> {
    let (mut t, ones) = (cube(), Tensor::full([3, 4], 1));
    t.at_mut((0, .., 1..)).assign(&ones);
    let mut view = t.view_mut();
    view.at_mut((1, 1)).assign(2);
    view.try_at_mut((2, Slice::new(.., -2), -1))?.assign(&Tensor::from([3, 4]));
    view.at((3.., 0, 0)).assign(5);
    let expected = Tensor::from_fn([4, 3, 5], |index| match index {
        [0, _, 1..5] => 1,
        [1, 1, _] => 2,
        [2, 2, 4] => 3,
        [2, 0, 4] => 4,
        [3, 0, 0] => 5,
        _ => cube()[index],
    });
    assert_eq!(t, expected);
    Ok(())
}

#[test]
fn bad_selections_are_named() {
    let mut x = cube();
    let shape = "of shape [4, 3, 5]";
    assert_eq!(
        message(x.try_at((.., -4))),
        format!("at: index -4 is out of range for axis 1 {shape}")
    );
    assert_eq!(
        message(x.try_at((0, .., ..6))),
        format!("at: bound 6 is out of range for axis 2 {shape}")
    );
    assert_eq!(
        message(x.try_at(Slice::new(.., 0))),
        format!("at: the step is 0 for axis 0 {shape}")
    );
    assert_eq!(x.at((4, ..)).try_to_tensor().unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(x.try_at_mut((0, 0, 5)).unwrap_err().kind(), ErrorKind::Index);
    assert_eq!(
        message(x.into_dyn().try_at((0, 0, 0, 0))),
        "at: shape [4, 3, 5] has rank 3, but there are items for 4 axes"
    );
}
