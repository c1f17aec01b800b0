//! Parts of views: halves, the slices along an axis and crops, and updates through them.

use std::cell::Cell;

use axisfuse::{Result, prelude::*};

use super::message;
use crate::common::{Buffer, Model, panic_message, placement, property, shapes, tunings};

fn model_of(view: DynView<'_, u16>) -> (Vec<usize>, Vec<u16>) {
    (view.shape().to_vec(), view.iter().copied().collect())
}

#[test]
fn halves_and_slices_hold_their_own_elements() {
    property(
        300,
        (shapes(1..=4, 600), 0..4usize, 0..1000usize, placement()),
        |(shape, axis, cut, placement)| {
            let (model, axis) = (Model::<u16>::random(&shape, 1), axis % shape.len());
            let (mut buffer, cut) = (Buffer::of(&model, &placement), cut % (shape[axis] + 1));
            let (first, second) = buffer.view().try_split_at(axis as isize, cut).unwrap();
            for (half, range) in [(first, 0..cut), (second, cut..shape[axis])] {
                let Model { shape, data } = model.take(axis, &range.collect::<Vec<_>>());
                assert_eq!(model_of(half), (shape, data));
            }
            let lower = [&shape[..axis], &shape[axis + 1..]].concat();
            let slices = buffer.view().try_axis_iter(axis as isize).unwrap();
            assert_eq!(slices.len(), shape[axis]);
            for (index, slice) in slices.enumerate().rev() {
                assert_eq!(model_of(slice), (lower.clone(), model.take(axis, &[index]).data));
            }

            let (mut first, second) = buffer.view_mut().try_split_at(axis as isize, cut).unwrap();
            let slices: Vec<_> = second.try_axis_iter_mut(axis as isize).unwrap().collect();
            first.assign(1000);
            slices.into_iter().zip(0..).for_each(|(mut slice, index)| slice.assign(index));
            let expected =
                Model::from_fn(&shape, |at| at[axis].checked_sub(cut).unwrap_or(1000) as u16);
            buffer.assert_same(&Buffer::of(&expected, &placement), &placement);
        },
    );
}

#[test]
fn one_part_is_assigned_from_another() {
    let mut t = Tensor::from([[0, 0, 1, 2], [0, 0, 3, 4]]);
    let (mut left, right) = t.view_mut().split_at::<-1>(-2);
    left.assign(right.transpose());
    assert_eq!(t, Tensor::from([[1, 3, 1, 2], [2, 4, 3, 4]]));
    assert_eq!(t.axis_iter::<1>().nth(1).unwrap(), Tensor::from([3, 4]));
    assert!(t.axis_iter_mut::<0>().nth(2).is_none());
}

#[test]
fn empty_parts_and_bad_cuts() {
    let mut empty = Tensor::<i32, 2>::zeros([3, 0]);
    assert_eq!(empty.axis_iter::<0>().map(|row| row.shape()).collect::<Vec<_>>(), [[0]; 3]);
    assert_eq!(empty.axis_iter_mut::<1>().len(), 0);
    assert_eq!(empty.view().split_at::<0>(2).1.shape(), [1, 0]);
    assert_eq!(
        message(empty.view_mut().try_split_at(0, 4)),
        "split_at: bound 4 is out of range for axis 0 of shape [3, 0]"
    );
    assert_eq!(message(empty.try_axis_iter(-3)), "axis_iter: axis -3 is out of range for rank 2");
}

#[test]
fn a_crop_is_written_through() -> Result<()> {
    let mut t = Tensor::zeros([3, 4]);
    t.view_mut().crop_mut([(1, 0), (1, 1)]).assign(1);
    t.view_mut().into_dyn().try_crop_mut(&[(0, 2), (3, 0)])?.assign(2);
    assert_eq!(t, Tensor::from([[0, 0, 0, 2], [0, 1, 1, 0], [0, 1, 1, 0]]));
    assert!(t.view_mut().try_crop_mut(&[(2, 2), (0, 0)]).is_err());
    assert!(t.view_mut().try_crop_mut(&[(0, 0)]).is_err());
    Ok(())
}

#[test]
fn a_pattern_is_written_through() -> Result<()> {
    let patches = Tensor::from_fn([2, 3, 2, 2], |[h, w, p, q]| 1000 * h + 100 * w + 10 * p + q);
    let expected = rearrange!(&patches, "h w p q -> (h p) (w q)").to_tensor();
    let (mut image, mut parsed) = (Tensor::zeros([4, 6]), Tensor::zeros([4, 6]));
    rearrange!(image.view_mut(), "(h p) (w q) -> h w p q", p = 2, q = 2).assign(&patches);
    let mut view =
        parsed.view_mut().try_rearrange_mut("(h p) (w q) -> h 1 w p q", &[("p", 2), ("q", 2)])?;
    view.assign(patches.insert_axis::<1>().expand());
    assert_eq!([&image, &parsed], [&expected; 2]);

    assert_eq!(
        message(image.view_mut().try_rearrange_mut("h w -> (w h)", &[])),
        "rearrange: elements with extents [6, 4] and strides [1, 6] cannot be viewed in shape [24] without a copy"
    );
    let misfit = panic_message(|| _ = rearrange!(image.view_mut(), "(h p) w -> h p w", p = 3));
    assert!(misfit.ends_with("does not divide into `(h p=3)`"), "{misfit}");
    Ok(())
}

#[test]
fn an_update_sees_each_element_once_and_writes_no_other() {
    property(200, (shapes(0..=4, 5000), placement()), |(shape, placement)| {
        let model = Model::<u16>::random(&shape, 1);
        let wanted = Buffer::of(&model.map(|x| x / 3 + 1), &placement);
        for tuning in tunings() {
            let (mut buffer, calls) = (Buffer::of(&model, &placement), Cell::new(0));
            let counted = |x| {
                calls.set(calls.get() + 1);
                x / 3 + 1
            };
            tuning.scope(|| buffer.view_mut().update(counted));
            buffer.assert_same(&wanted, &tuning);
            assert_eq!(calls.get(), model.data.len());
        }
    });
    Tensor::<u8, 1>::zeros([0]).update(|_| unreachable!());
}

#[cfg(feature = "rayon")]
#[test]
fn threads_update_and_create_tensors() {
    use axisfuse::tuning::{Path, Tuning};
    let (mut t, tuning) =
        (Tensor::from_fn([300, 270], |[i, j]| i * 1000 + j), Tuning::default().threads_from(0));
    crate::common::pool(3).install(|| {
        let ((), updated) = tuning.scope(|| t.par_update(|x| x * 2));
        let (turned, created) = tuning.scope(|| (t.transpose() + 1).par_to_tensor());
        assert_eq!(turned, Tensor::from_fn([270, 300], |[j, i]| (i * 1000 + j) * 2 + 1));
        assert!(updated.took(Path::Threaded) && created.took(Path::Threaded));
        assert!((&t + &turned).try_par_to_tensor().is_err());
    });
}

#[test]
fn crop_and_try_rearrange_only_borrow_a_mutable_view() {
    let mut t = Tensor::from([[1, 2], [3, 4]]);
    let mut view = t.view_mut();
    let corner = (view.crop([(1, 0); 2]) * 2).to_tensor();
    let column = (view.try_rearrange("h w -> (w h)", &[]).unwrap() + 1).to_tensor();
    view.assign(corner.expand());
    assert_eq!((t.into_vec(), column.into_vec()), (vec![8; 4], vec![2, 4, 3, 5]));
}
