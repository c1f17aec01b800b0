//! Large passes that are cut at the seams of pads and joins.

use std::cell::Cell;

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};
use proptest::prelude::*;

use crate::common::*;

/// Shapes of three axes, with the widths of their borders.
fn cases() -> impl Strategy<Value = (Vec<usize>, [(usize, usize); 3])> {
    let width = || prop_oneof![3 => Just(0), 3 => 1..4usize, 1 => 4..12usize];
    (long_shapes(2..50, 2..3, 17_000..30_000), [(); 3].map(|()| (width(), width())))
}

#[test]
fn the_pieces_of_a_pad_reach_their_places() {
    let places = (placement(), placement(), orders());
    property(60, (cases(), 0..4usize, places), |((shape, widths), border, (from, to, order))| {
        let (a, order) = (Model::<u32>::random(&shape, 1), order_of(&order, 3));
        let (x, padded) = (Buffer::of(&a, &from), a.pad(&widths, BORDERS[border]));
        let line = x.view().try_pad(&widths, BORDERS[border]).unwrap();
        check(line.permute(&signed(&order)).unwrap(), &padded.permute(&order), &to);
        check(line * 3, &padded.map(|it| it.wrapping_mul(3)), &to);
    });
}

#[test]
fn those_of_nested_joins_are_computed_and_updated_once() {
    let places = (placement(), placement(), placement());
    let seams = (0..3usize, 1..60usize, 0..3usize, 0..100usize);
    property(60, (cases(), seams, places), |((shape, _), seams, (first, second, to))| {
        let ((axis, extent, rolled, share), mut other) = (seams, shape.clone());
        other[axis] = extent.min(2 * shape[axis]);
        let (a, b) = (Model::<u32>::random(&shape, 1), Model::<u32>::random(&other, 2));
        let joined = Model::concat(&[&a.map(|it| !it), &b], axis);
        let (all, shift) = (joined.shape[rolled], joined.shape[rolled] * share / 100);
        let wanted =
            joined.take(rolled, &Vec::from_iter((0..all).map(|k| (k + all - shift) % all)));
        let (x, y, calls) = (Buffer::of(&a, &first), Buffer::of(&b, &second), Cell::new(0));
        let counted = x.view().map(|it| (!it, calls.set(calls.get() + 1)).0);
        let line = counted.try_concat(axis as isize, y.view()).unwrap();
        let line = line.try_roll(rolled as isize, shift as isize).unwrap();
        let old = Model::<u32>::random(&wanted.shape, 3);
        let updated = Buffer::of(&old.zip(&wanted, |old, new| old ^ new), &to);
        for tuning in tunings() {
            let (mut found, mut target) = (updated.blank(), Buffer::of(&old, &to));
            tuning.scope(|| found.view_mut().assign(line));
            found.assert_same(&Buffer::of(&wanted, &to), &tuning);
            assert_eq!(calls.take(), a.data.len());
            let mut view = target.view_mut();
            tuning.scope(|| view ^= line);
            target.assert_same(&updated, &tuning);
            assert_eq!(calls.take(), a.data.len());
        }
    });
}

#[test]
fn a_transposed_piece_is_swept_as_a_tensor_is() {
    let a = Tensor::from_fn([512, 512], |[i, j]| (512 * i + j) as f32);
    let (b, mut found) = (Tensor::full([512, 16], -1.0), Tensor::zeros([512, 528]));
    let wanted = |scale: f32| {
        Tensor::from_fn([512, 528], |[i, j]| scale * if j < 512 { a[[j, i]] } else { -1.0 })
    };
    for isa in Isa::available().skip(1) {
        let tuning = Tuning::default().isa(isa).tile_bytes(8 << 10).stream_from(0);
        let line = a.transpose().concat::<1>(&b);
        assert!(tuning.scope(|| found.assign(line)).1.took(Path::Swept));
        assert_eq!(found, wanted(1.0));
        assert!(tuning.scope(|| found.assign(line * 2.0)).1.took(Path::Swept));
        assert_eq!(found, wanted(2.0));
    }
}
