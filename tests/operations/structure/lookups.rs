//! Lookups by a tensor of indices.

use axisfuse::{ErrorKind, prelude::*};

use super::{scattered, settings};
use crate::common::{Buffer, Model, property, shapes};

#[test]
fn a_lookup_matches_index_loops() {
    let cases = (shapes(1..=3, 200), shapes(0..=3, 40), 0..3usize, settings());
    property(300, cases, |(shape, of_indices, axis, setting)| {
        let (model, axis) = (Model::<u16>::random(&shape, 1), axis % shape.len());
        let (given, plain) = scattered(of_indices.iter().product(), shape[axis]);
        let spliced = [&shape[..axis], &of_indices, &shape[axis + 1..]].concat();
        let expected = model.take(axis, &plain).reshape(&spliced);
        // Most placements are not contiguous, and those indices are evaluated first.
        let given = Model { shape: of_indices, data: given.iter().map(|&i| i as i16).collect() };
        let (source, indices) =
            (Buffer::of(&model, &setting.source), Buffer::of(&given, &setting.target));
        setting.check(source.view().try_lookup(axis as isize, indices.view()).unwrap(), &expected);
    });
}

#[test]
fn short_slices_of_every_width_are_looked_up() {
    for width in 1..=17 {
        let table = Tensor::from_fn([40, width], |[i, j]| (i * 17 + j) as u8);
        let ids = Tensor::from_fn([700], |[k]| ((k * k % 80) as i8) - 40);
        let wanted = |k: usize, j: usize| table[[ids[[k]].rem_euclid(40) as usize, j]];
        let rows = table.lookup::<0>(&ids);
        assert_eq!(rows.to_tensor(), Tensor::from_fn([700, width], |[k, j]| wanted(k, j)));
        let part = rows.slice::<0>(3..).flip::<0>().to_tensor();
        assert_eq!(part, Tensor::from_fn([697, width], |[k, j]| wanted(699 - k, j)));
        let (mirrored, backwards) = (table.flip::<1>().lookup::<0>(&ids), rows.flip::<1>());
        let expected = Tensor::from_fn([700, width], |[k, j]| wanted(k, width - 1 - j));
        assert_eq!(mirrored.to_tensor(), expected);
        assert_eq!(backwards.to_tensor(), expected);
        assert_eq!(mirrored.flip::<1>().to_tensor(), rows.to_tensor());
    }
}

#[test]
fn the_rank_is_in_the_type_and_indices_may_be_computed() {
    let (table, scores) =
        (Tensor::from([[0, 1], [10, 11], [20, 21]]), Tensor::from([[1, 5, 2], [0, 0, 9]]));
    let best: Tensor<i32, 2> = table.lookup::<0>(scores.argmax_axis::<1>()).to_tensor();
    assert_eq!(best, Tensor::from([[10, 11], [20, 21]]));
    let columns: Tensor<i32, 3> = table.lookup::<-1>(&Tensor::from([[1u8], [0]])).to_tensor();
    assert_eq!(columns, Tensor::from([[[1], [0]], [[11], [10]], [[21], [20]]]));
    assert_eq!(table.lookup::<0>(&Tensor::full([], -1i8)).to_tensor(), Tensor::from([20, 21]));
    assert_eq!(table.lookup::<0>(&Tensor::<u32, 2>::zeros([4, 0])).to_tensor().shape(), [4, 0, 2]);
}

#[test]
fn computed_indices_may_outgrow_the_stack() {
    let (table, ids) =
        (Tensor::from([5u8, 6, 7]), Tensor::from_fn([400, 500], |[i, j]| (i + 2 * j) % 3));
    let expected = Tensor::from_fn([500, 400], |[j, i]| 5 + ids[[i, j]] as u8);
    assert_eq!(table.lookup::<0>(ids.transpose()).to_tensor(), expected);
}

#[test]
fn an_index_out_of_range_is_named_before_any_write() {
    let (table, ids) = (Tensor::full([3, 2], 1), Tensor::from([[0, 1], [3, 2]]));
    let mut out = Tensor::full([2, 2, 2], -1);
    let errors = [
        (2, table.lookup::<0>(&ids).try_shape().unwrap_err()),
        (2, out.try_assign(table.lookup::<0>(&ids)).unwrap_err()),
        (1, out.try_assign(table.lookup::<0>(ids.transpose())).unwrap_err()),
        (1, table.try_lookup(0, ids.transpose()).unwrap_err()),
    ];
    for (position, error) in errors {
        let text = format!(
            "lookup: index 3, at position {position}, is out of range for axis 0 of shape [3, 2]"
        );
        assert!(
            error.kind() == ErrorKind::Index && error.to_string().starts_with(&text),
            "{error}"
        );
    }
    assert!(out.iter().all(|&value| value == -1));
    assert_eq!(table.try_lookup(2, &ids).unwrap_err().kind(), ErrorKind::Axis);
    let (deep, ids) = (DynTensor::full(&[1; 32], 0), ids.into_dyn());
    assert_eq!(deep.try_lookup(0, &ids * 0).unwrap_err().kind(), ErrorKind::Axis);
}
