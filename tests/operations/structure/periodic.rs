//! Rolls, and borders that wrap.

use axisfuse::prelude::*;
use proptest::prelude::*;

use super::settings;
use crate::common::{Buffer, Model, property, shapes, tunings};

/// `len` indices of an axis of `extent`, going round from `first`.
fn round(first: isize, len: usize, extent: usize) -> Vec<usize> {
    (first..).take(len).map(|index| index.rem_euclid(extent as isize) as usize).collect()
}

#[test]
fn a_roll_matches_index_loops() {
    let cases = (shapes(1..=4, 3000), 0..4usize, -70..70isize, settings());
    property(300, cases, |(shape, axis, shift, setting)| {
        let (model, axis) = (Model::<u16>::random(&shape, 1), axis % shape.len());
        let source = Buffer::of(&model, &setting.source);
        let expected = model.take(axis, &round(-shift, shape[axis], shape[axis]));
        setting.check(source.view().try_roll(axis as isize, shift).unwrap(), &expected);
    });
}

#[test]
fn a_border_that_wraps_matches_index_loops() {
    let widths = prop::collection::vec((0..7usize, 0..7usize), 3);
    property(300, (shapes(1..=3, 2000), widths, settings()), |(shape, widths, setting)| {
        let (model, widths) = (Model::<u16>::random(&shape, 1), &widths[..shape.len()]);
        let source = Buffer::of(&model, &setting.source);
        let expected = widths.iter().enumerate().fold(model, |model, (axis, &(before, after))| {
            model.take(axis, &round(-(before as isize), before + shape[axis] + after, shape[axis]))
        });
        setting.check(source.view().try_pad(widths, Border::Wrap).unwrap(), &expected);
    });
}

/// Blocks at the seam need both ends of the value that is held for them.
#[test]
fn a_periodic_stencil_of_a_costly_value_matches_its_steps() {
    let x = Tensor::from_fn([300, 270], |[i, j]| ((i * 7 + j * 3) % 19) as f32 / 8.0);
    let (lazy, stored) = (x.exp(), x.exp().to_tensor());
    let at = |i: usize, j: usize| stored[[i % 300, j % 270]];
    let expected =
        Tensor::from_fn([300, 270], |[i, j]| at(i + 299, j) + at(i + 1, j) - at(i, j + 2));
    for tuning in tunings() {
        let mut actual = Tensor::zeros([300, 270]);
        tuning.scope(|| actual.assign(lazy.roll::<0>(1) + lazy.roll::<0>(-1) - lazy.roll::<1>(-2)));
        assert_eq!(actual, expected, "{tuning:?}");
    }
}

#[test]
fn empty_axes_and_huge_shifts() {
    let (empty, t) = (Tensor::<i32, 2>::zeros([0, 3]), Tensor::from([1, 2, 3]));
    assert_eq!(empty.roll::<0>(5).roll::<1>(1).to_tensor(), empty);
    assert!(empty.pad([(1, 0), (0, 0)], Border::Wrap).try_shape().is_err());
    assert_eq!(t.roll::<0>(i64::MIN).to_tensor(), Tensor::from([3, 1, 2]));
    assert_eq!(t.roll::<0>(u64::MAX).to_tensor(), t);
    let error = t.try_roll(1, 1).unwrap_err();
    assert_eq!(error.to_string(), "roll: axis 1 is out of range for rank 1");
}
