//! Formulas that stage more than their buffers hold, in tensors that stay in the cache.

use std::cell::Cell;

use axisfuse::{
    prelude::*,
    tuning::{Isa, Tuning},
};
use proptest::prelude::*;

use crate::common::*;

/// From a little more than one buffer of `u64`s, which needs no plan, to several tiles.
fn cases() -> impl Strategy<Value = (Vec<usize>, [Placement; 3], u32)> {
    let shape = (prop::collection::vec(1..60usize, 1..4), 9000..50_000usize, 0..4usize);
    let shape = shape.prop_map(|(mut shape, count, at)| {
        let long = count.div_ceil(shape.iter().product());
        shape.insert(at.min(shape.len()), long);
        shape
    });
    let turned = (orders(), placement()).prop_map(|(order, it)| Placement { order, ..it });
    (shape, (turned, placement(), placement()).prop_map(Into::into), 0..16u32)
}

#[test]
fn each_band_has_its_own_elements_and_shares_those_that_repeat() {
    property(200, cases(), |(shape, [across, along, target], repeated)| {
        let units = |k: usize| if repeated >> k & 1 == 1 { 1 } else { shape[k] };
        let few: Vec<usize> = (0..shape.len()).map(units).collect();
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
