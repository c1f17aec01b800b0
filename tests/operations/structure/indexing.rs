//! `take`, `scatter_add`, `pick` and `put` against index loops.

use axisfuse::prelude::*;
use proptest::prelude::*;

use super::{scattered, settings};
use crate::common::{Buffer, Model, Padded, Sample, check, placement, property, shapes};

/// A shape, one of its axes, and a number of indices for it.
fn lookups(limit: usize) -> impl Strategy<Value = (Vec<usize>, usize, usize)> {
    (shapes(1..=4, limit), 0..4usize, prop_oneof![0..5usize, 5..80usize, 250..600usize]).prop_map(
        move |(shape, axis, count)| {
            let axis = axis % shape.len();
            let most = 2 * limit / (shape.iter().product::<usize>() / shape[axis]);
            (shape, axis, count.min(most))
        },
    )
}

fn takes<T: Sample>(cases: u32) {
    property(cases, (lookups(4000), settings()), |((shape, axis, count), setting)| {
        let (model, (given, plain)) =
            (Model::<T>::random(&shape, 1), scattered(count, shape[axis]));
        let source = Buffer::of(&model, &setting.source);
        setting.check(
            source.view().try_take(axis as isize, &given).unwrap(),
            &model.take(axis, &plain),
        );
    });
}

#[test]
fn take_matches_index_loops() {
    takes::<u32>(80);
    takes::<Padded>(15);
}

#[test]
fn take_of_long_rows_matches_in_both_orders() {
    property(6, (placement(), 64..200usize), |(placement, columns)| {
        let (model, (given, plain)) = (Model::<u32>::random(&[20, columns], 1), scattered(150, 20));
        let (node, expected) = (model.view().take::<0>(&given), model.take(0, &plain));
        check(node, &expected, &placement);
        check(node.transpose(), &expected.permute(&[1, 0]), &placement);
    });
}

#[test]
fn wide_slices_are_thinned_as_they_are_taken() {
    property(12, (placement(), 2..6usize, 250..300usize), |(placement, step, columns)| {
        let (model, (given, plain)) =
            (Model::<u16>::random(&[9, step * columns], 1), scattered(12, 9));
        let kept: Vec<_> = (0..columns).map(|k| k * step).collect();
        let node = model.view().take::<0>(&given).slice::<1>(Slice::new(.., step as isize));
        check(node, &model.take(0, &plain).take(1, &kept), &placement);
    });
}

#[test]
fn take_reads_arithmetic_reshapes_and_other_nodes() {
    property(40, (lookups(200), settings()), |((shape, axis, count), setting)| {
        let (model, (given, plain)) =
            (Model::<u32>::random(&shape, 1), scattered(count, shape[axis]));
        let narrow = Model::<u8>::random(&shape, 2);
        let reversed: Vec<_> = (0..shape.len()).rev().collect();
        let other = narrow.permute(&reversed).reshape(&shape).map(u32::from);
        let node = model.view().try_pad(&vec![(0, 0); shape.len()], Border::Edge).unwrap();
        let sum = node + narrow.view().transpose().try_reshape(&shape).unwrap().cast::<u32>();
        let expected = model.zip(&other, u32::wrapping_add).take(axis, &plain);
        setting.check(sum.try_take(axis as isize, &given).unwrap(), &expected);
    });
}

/// A closure is not stored, so the list goes down through each piece.
#[test]
fn lookups_pass_through_borders_and_seams() {
    let borders = prop::sample::select(vec![
        Border::Constant(7),
        Border::Edge,
        Border::Reflect,
        Border::Wrap,
    ]);
    let widths = prop::collection::vec((0..4usize, 0..3usize), 4);
    property(
        60,
        (lookups(300), 0..4usize, widths, borders, settings()),
        |((shape, axis, count), seam, widths, border, setting)| {
            let (seam, widths) = (seam % shape.len(), &widths[..shape.len()]);
            let [a, b] = [1, 2].map(|seed| Model::<u32>::random(&shape, seed));
            let model = Model::concat(&[&a, &b], seam).pad(widths, border);
            let joined = a.view().map(|it| it).try_concat(seam as isize, b.view()).unwrap();
            let node = joined.try_pad(widths, border).unwrap();

            let (given, plain) = scattered(count, model.shape[axis]);
            setting.check(node.try_take(axis as isize, &given).unwrap(), &model.take(axis, &plain));
            let (&columns, leading) = model.shape.split_last().unwrap();
            let (given, plain) = scattered(leading.iter().product(), columns);
            let data =
                plain.iter().enumerate().map(|(row, k)| model.data[row * columns + k]).collect();
            setting.check(node.pick(&given), &Model { shape: leading.to_vec(), data });
        },
    );
}

/// Sums of these floats round, so equal bits mean an equal order.
#[test]
fn scatter_add_adds_in_the_order_of_the_indices() {
    property(60, (lookups(4000), settings()), |((shape, axis, extent), setting)| {
        let model = Model::<u32>::random(&shape, 1).map(|bits| bits as f32 / 7.0);
        let extent = extent + 1;
        let (given, plain) = scattered(shape[axis], extent);
        let expected =
            model.scatter(axis, &plain, extent, |terms| terms.iter().fold(0.0, |a, b| a + b));
        let source = Buffer::of(&model, &setting.source);
        setting.check(
            source.view().try_scatter_add(axis as isize, &given, extent).unwrap(),
            &expected,
        );
    });
}

#[test]
fn scatter_add_wraps_and_needs_no_table() {
    let t = Tensor::from([[200u8, 1], [100, 2], [5, 3]]);
    let node = t.scatter_add::<0>(&[1, 1, 0], 3);
    assert_eq!(node.to_tensor(), Tensor::from([[5, 3], [44, 3], [0, 0]]));
    // A reduction evaluates single elements with nothing prepared.
    assert_eq!(node.sum_axis::<1>().plan().eval(0, 1), 47);
    let none = Tensor::<u8, 1>::zeros([0]);
    assert_eq!(none.scatter_add::<0>(&[0; 0], 2).to_tensor(), Tensor::from([0, 0]));
}

#[test]
fn pick_and_put_match_index_loops() {
    property(40, (shapes(1..=4, 3000), settings()), |(shape, setting)| {
        let (&columns, leading) = shape.split_last().unwrap();
        let (model, values) = (Model::<u32>::random(&shape, 1), Model::<u32>::random(leading, 2));
        let (given, plain) = scattered(values.data.len(), columns);
        let (mut picked, mut replaced) = (values.clone(), model.clone());
        for (row, column) in plain.into_iter().enumerate() {
            picked.data[row] = model.data[row * columns + column];
            replaced.data[row * columns + column] = values.data[row];
        }
        let source = Buffer::of(&model, &setting.source);
        setting.check(source.view().pick(&given), &picked);
        setting.check(source.view().put(&given, values.view()), &replaced);
    });
}

#[test]
fn lookups_find_what_put_replaced_and_what_it_left() {
    let (rows, columns) = (7, 3000);
    let (t, (given, plain)) = (Tensor::<i32, 2>::zeros([rows, columns]), scattered(rows, columns));
    let replaced = t.put(&given, 1);
    let asked: Vec<_> = (0..rows).map(|row| (plain[row] + row % 2) % columns).collect();
    assert_eq!(replaced.pick(&asked).to_tensor(), Tensor::from([1, 0, 1, 0, 1, 0, 1]));
    let expected = Tensor::from_fn([rows, rows], |[row, k]| i32::from(plain[row] == asked[k]));
    assert_eq!(replaced.take::<1>(&asked).to_tensor(), expected);
}

#[test]
fn put_broadcasts_its_values_and_is_broadcast() {
    let (t, values) = (Tensor::<i32, 3>::zeros([2, 2, 2]), Tensor::from([[7, 8]]));
    let expected = Tensor::from([[[7, 0], [0, 8]], [[0, 7], [8, 0]]]);
    assert_eq!(t.put(&[0, 1, 1, 0], &values).to_tensor(), expected);
    let column = Tensor::from([[0], [10]]);
    let sum = values.put(&[-1], 1) + &column;
    assert_eq!((sum.to_tensor(), sum.plan().eval(1, 1)), (Tensor::from([[7, 1], [17, 11]]), 11));
}

/// Resizing by nearest neighbours, up and down, of pixels that are in memory or are computed.
#[test]
fn a_take_of_a_take_matches_index_loops() {
    let extents = || (1..12usize, prop_oneof![1..40usize, 60..300usize]);
    let cases = (extents(), extents(), 1..5usize, settings());
    property(30, cases, |((height, width), (rows, columns), channels, setting)| {
        let model = Model::<u8>::random(&[height, width, channels], 1);
        let ((ys, plain_ys), (xs, plain_xs)) = (scattered(rows, height), scattered(columns, width));
        let expected = model.take(0, &plain_ys).take(1, &plain_xs);
        let source = Buffer::of(&model, &setting.source);
        setting.check(source.view().take::<0>(&ys).take::<1>(&xs), &expected);
        let widened = source.view().take::<0>(&ys).cast::<u32>() * 3;
        setting.check(widened.take::<1>(&xs), &expected.map(|it| u32::from(it) * 3));
    });
}
