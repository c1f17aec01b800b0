//! `pad`, `concat`, `stack`, `crop` and `upsample` against index loops.

use axisfuse::prelude::*;
use proptest::{collection::vec, prelude::*};

use super::{scattered, settings};
use crate::common::{Buffer, Model, Padded, Sample, property, shapes};

fn widths() -> impl Strategy<Value = Vec<(usize, usize)>> {
    let width = || prop_oneof![2 => Just(0usize), 3 => 1..3usize, 1 => 3..9usize];
    vec((width(), width()), 3)
}

fn pads<T: Sample>(cases: u32) {
    property(
        cases,
        (shapes(0..=3, 2000), widths(), 0..3usize, settings()),
        |(shape, widths, mode, setting)| {
            let (model, widths) = (Model::<T>::random(&shape, 1), &widths[..shape.len()]);
            let border = [Border::Constant(T::scrambled(5)), Border::Edge, Border::Reflect][mode];
            let source = Buffer::of(&model, &setting.source);
            setting
                .check(source.view().try_pad(widths, border).unwrap(), &model.pad(widths, border));
        },
    );
}

#[test]
fn pad_matches_index_loops() {
    pads::<u32>(60);
    pads::<Padded>(10);
}

#[test]
fn pad_gives_numpys_answers_beyond_the_axis() {
    let t = Tensor::from([1, 2, 3]);
    let wide = t.pad([(7, 6)], Border::Reflect).to_tensor();
    assert_eq!(wide.as_slice(), [2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1]);
    assert_eq!(Tensor::from([9]).pad([(2, 1)], Border::Reflect).to_tensor().as_slice(), [9; 4]);
    let empty = Tensor::<i32, 2>::zeros([0, 1]);
    assert_eq!(
        empty.pad([(1, 0), (0, 1)], Border::Constant(7)).to_tensor(),
        Tensor::from([[7, 7]])
    );
    assert_eq!(empty.pad([(0, 0), (1, 1)], Border::Edge).to_tensor().shape(), [0, 3]);
}

#[test]
fn pad_reads_arithmetic_reshapes_and_other_nodes() {
    property(
        30,
        (shapes(2..=3, 150), widths(), 0..2usize, settings()),
        |(shape, widths, mode, setting)| {
            let (model, widths) = (Model::<u32>::random(&shape, 1), &widths[..shape.len()]);
            let reversed: Vec<_> = (0..shape.len()).rev().collect();
            let other = model.permute(&reversed).reshape(&shape);
            let sum = model.view() + model.view().transpose().try_reshape(&shape).unwrap();
            let inner = Model::concat(&[&model.zip(&other, u32::wrapping_add), &model], 1);
            let border = [Border::Edge, Border::Reflect][mode];
            let node = sum.concat::<1>(model.view()).try_pad(widths, border).unwrap();
            setting.check(node, &inner.pad(widths, border));
        },
    );
}

#[test]
fn concat_matches_index_loops() {
    let inputs = (shapes(1..=4, 1500), 0..4usize, vec(0..4usize, 1..5), settings());
    property(50, inputs, |(shape, axis, scales, setting)| {
        let axis = axis % shape.len();
        let part = |(seed, &scale): (usize, &usize)| {
            let mut shape = shape.clone();
            shape[axis] = [0, 1, shape[axis], shape[axis] / 2 + 1][scale];
            Model::<u32>::random(&shape, seed as u64)
        };
        let models: Vec<_> = scales.iter().enumerate().map(part).collect();
        let buffers: Vec<_> =
            models.iter().map(|model| Buffer::of(model, &setting.source)).collect();
        let views: Vec<_> = buffers.iter().map(Buffer::view).collect();
        let expected = Model::concat(&models.iter().collect::<Vec<_>>(), axis);
        setting.check(views.try_concat_all(axis as isize).unwrap(), &expected);
    });
}

#[test]
fn stack_matches_index_loops() {
    property(40, (shapes(0..=3, 1500), 0..4usize, settings()), |(shape, axis, setting)| {
        let axis = axis % (shape.len() + 1);
        let (a, b) = (Model::<u8>::random(&shape, 1), Model::<u8>::random(&shape, 2));
        let mut raised = shape.clone();
        raised.insert(axis, 1);
        let sum = a.zip(&b, u8::wrapping_add);
        let expected = Model::concat(&[&a.reshape(&raised), &sum.reshape(&raised)], axis);
        let source = Buffer::of(&a, &setting.source);
        let from_end = axis as isize - raised.len() as isize;
        setting.check(source.view().try_stack(from_end, a.view() + b.view()).unwrap(), &expected);
    });
}

#[test]
fn upsample_and_crop_match_index_loops() {
    let inputs = (shapes(0..=3, 500), vec(1..4usize, 3), widths(), settings());
    property(30, inputs, |(shape, factors, widths, setting)| {
        let model = Model::<u32>::random(&shape, 1);
        let (mut expected, mut margins) = (model.clone(), Vec::new());
        for (axis, &extent) in shape.iter().enumerate() {
            let (whole, (before, after)) = (extent * factors[axis], widths[axis]);
            margins.push((before.min(whole / 2), after.min(whole / 3)));
            let kept = margins[axis].0..whole - margins[axis].1;
            expected = expected.take(axis, &kept.map(|i| i / factors[axis]).collect::<Vec<_>>());
        }
        let source = Buffer::of(&model, &setting.source);
        let larger = source.view().try_upsample(&factors[..shape.len()]).unwrap();
        setting.check(larger.try_crop(&margins).unwrap(), &expected);
    });
}

#[test]
fn upsample_and_crop_have_gradients() {
    let (x, upstream) =
        (Tensor::<i32, 2>::zeros([1, 2]), Tensor::from([[1, 2, 3, 4], [5, 6, 7, 8]]));
    assert_eq!(x.upsample([2, 2]).gradient(&upstream).to_tensor(), Tensor::from([[14, 22]]));
    let gradient = upstream.crop([(1, 0), (1, 1)]).gradient(&x + 1);
    assert_eq!(gradient.to_tensor(), Tensor::from([[0, 0, 0, 0], [0, 1, 1, 0]]));
}

/// Small pixels gain and change channels by way of planes.
#[test]
fn the_channels_of_small_pixels_are_padded_and_taken() {
    fn pixels<T: Sample>() {
        let cases =
            (1..60usize, prop_oneof![1..4usize, 4..200usize], 1..4usize, 0..3usize, settings());
        property(20, cases, |(height, width, channels, mode, setting)| {
            let model = Model::<T>::random(&[height, width, channels], 1);
            let border = [Border::Constant(T::scrambled(5)), Border::Edge, Border::Reflect][mode];
            let widths = [(0, 0), (width % 2, 0), (usize::from(channels < 3), 1)];
            let source = Buffer::of(&model, &setting.source);
            let padded = source.view().try_pad(&widths, border).unwrap();
            setting.check(padded, &model.pad(&widths, border));
            let (given, plain) = scattered(2 + mode, channels);
            setting.check(source.view().take::<2>(&given), &model.take(2, &plain));
        });
    }
    pixels::<u8>();
    pixels::<u16>();
}
