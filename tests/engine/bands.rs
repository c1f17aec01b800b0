//! Formulas that copy more than their buffers hold, in tensors that stay in the cache.

use std::cell::Cell;

use axisfuse::{
    prelude::*,
    tuning::{Isa, Tuning},
};
use proptest::prelude::*;

use crate::common::*;

/// From a little more than one buffer of `u64`s, which needs no plan, to several tiles.
fn cases() -> impl Strategy<Value = (Vec<usize>, [Placement; 3], u32)> {
    let shape = long_shapes(1..60, 1..4, 9000..50_000);
    let turned = (orders(), placement()).prop_map(|(order, it)| Placement { order, ..it });
    (shape, (turned, placement(), placement()).prop_map(Into::into), 0..16u32)
}

#[test]
fn each_band_has_its_own_elements_and_shares_those_that_repeat() {
    property(200, cases(), |(shape, [across, along, target], repeated)| {
        let few = with_units(&shape, repeated);
        let [a, old] = [1, 2].map(|seed| Model::<u64>::random(&shape, seed));
        let (b, c) = (Model::<u8>::random(&shape, 3), Model::<u64>::random(&few, 4));
        let line = |at: &[usize]| {
            let first: Vec<usize> = at.iter().zip(&few).map(|(&i, extent)| i % extent).collect();
            (a.at(at) ^ u64::from(b.at(at))).wrapping_mul(c.at(&first))
        };
        let assigned = Buffer::of(&Model::from_fn(&shape, line), &target);
        let added = Model::from_fn(&shape, |at| old.at(at).wrapping_add(line(at)));
        let (x, y, z) = (Buffer::of(&a, &across), Buffer::of(&b, &along), Buffer::of(&c, &across));
        let line = (x.view() ^ y.view().cast::<u64>()) * z.view();
        for isa in Isa::available() {
            Tuning::default().isa(isa).scope(|| {
                let mut actual = assigned.blank();
                actual.view_mut().assign(line);
                actual.assert_same(&assigned, &isa);

                let (mut actual, calls) = (Buffer::of(&old, &target), Cell::new(0));
                let mut view = actual.view_mut();
                view += line.map(|it| (it, calls.set(calls.get() + 1)).0);
                actual.assert_same(&Buffer::of(&added, &target), &isa);
                assert_eq!(calls.get(), old.data.len());
            });
        }
    });
}

/// Results of inner formulas at the edges of both buffers that there are without a plan.
#[test]
fn small_formulas_beneath_a_permutation() {
    let shapes = [[3, 16, 16], [7, 10, 11], [2, 45, 91], [16, 32, 32], [113, 5, 29], [9, 40, 50]];
    for (shape, order) in thinned(
        shapes.iter().flat_map(|it| permutations(3).into_iter().map(move |order| (it, order))),
    ) {
        let [a, b] = [1, 2].map(|seed| Model::<u32>::random(shape, seed));
        let inner = Model::from_fn(shape, |at| a.at(at).wrapping_add(b.at(at))).permute(&order);
        let c = Model::<u32>::random(&inner.shape, 3);
        let flipped =
            Buffer::of(&c, &Placement { flips: 1, pads: vec![1, 2], ..Placement::default() });
        let turned = (a.view() + b.view()).permute(&signed(&order)).unwrap();
        check(turned, &inner, &Placement::default());
        let expected = Model::from_fn(&inner.shape, |at| inner.at(at).wrapping_mul(3) ^ c.at(at));
        check((turned * 3) ^ flipped.view(), &expected, &Placement::default());
        check(
            (turned * 3) ^ c.view(),
            &expected,
            &Placement { pads: vec![1], ..Placement::default() },
        );
        assert_eq!(((turned * 3) ^ c.view()).to_tensor().as_slice(), expected.data);
    }
}

/// Rows at the edges of what is read in place, beside inputs that repeat along them and across them.
#[test]
fn small_formulas_of_rows_with_gaps() {
    for (columns, rows) in
        thinned([15, 16, 17, 31, 32, 33, 100].into_iter().flat_map(|it| [(it, 1), (it, 7)]))
    {
        let shape = [5, 3, rows, columns];
        let wide = Model::<u32>::random(&[5, 4, rows, columns + 2], 1);
        let (row, column) = (
            Model::<u32>::random(&[1, 3, 1, columns], 2),
            Model::<u32>::random(&[5, 1, rows, 1], 3),
        );
        let expected = Model::from_fn(&shape, |at| {
            let &[n, h, i, j] = at else { unreachable!() };
            wide.at(&[n, h + 1, i, j + 2]).wrapping_mul(row.at(&[0, h, 0, j]))
                ^ column.at(&[n, 0, i, 0])
        });
        let inside = wide.view().slice::<1>(1..).slice::<3>(2..);
        check((inside * row.view()) ^ column.view(), &expected, &Placement::default());
    }
}

/// The second operand is staged once for all bands, and the first for each, with its elements repeated along the rows.
#[test]
fn staging_an_operand_leaves_the_buffers_of_the_others() {
    for length in thinned([65, 130, 700, 2100]) {
        let a = Tensor::from_fn([2, length, 3], |[i, j, k]| (9001 * i + 7 * j + k) as u32);
        let b = Tensor::from_fn([2, 3], |[i, k]| (50 * i + 11 * k + 3) as u32);
        let wanted = |[k, j, _, i]: [usize; 4]| a[[i, j, k]] + b[[i, k]];
        let wanted = Tensor::from_fn([3, length, 2, 2], wanted);
        let sum = a.insert_axis::<1>().broadcast([2, 2, length, 3]) + b.reshape([2, 1, 1, 3]);
        for tile in [300, 855, 2000, 4096, 32 << 10] {
            let mut found = Tensor::zeros(wanted.shape());
            axisfuse::tuning::Tuning::default()
                .tile_bytes(tile)
                .scope(|| found.assign(sum.transpose()));
            assert!(found == wanted, "{length} in tiles of {tile}");
        }
    }
}
