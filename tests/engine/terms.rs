//! Reductions whose terms are computed: in pieces, or a slab at a time.

use std::cell::Cell;

use axisfuse::prelude::*;
use proptest::prelude::*;

use crate::common::*;

/// From a part of one piece to several, with the axes that are reduced and those along which an input repeats.
fn cases() -> impl Strategy<Value = (Vec<usize>, u32, u32)> {
    let shape = long_shapes(1..70, 0..3, 500..30_000);
    (shape, 1..8u32, 0..8u32)
}

fn axes_of(shape: &[usize], bits: u32) -> Vec<usize> {
    (0..shape.len()).filter(|axis| bits >> axis & 1 == 1).collect()
}

#[test]
fn each_term_is_taken_once_and_with_its_index() {
    let placements = (placement(), placement());
    property(150, (cases(), placements), |((shape, reduced, repeated), (first, second))| {
        // Inputs that cross go another way.
        let second = Placement { order: first.order.clone(), ..second };
        let (axes, few) = (axes_of(&shape, reduced), with_units(&shape, repeated));
        let (a, b) = (Model::<u32>::random(&shape, 1), Model::<u8>::random(&few, 2));
        let terms = a.zip(&b, |a, b| a ^ u32::from(b));
        let sums = terms.reduce(&axes, |it| it.iter().copied().fold(0, u32::wrapping_add));
        let places = terms.reduce(&axes, |it| (0..it.len()).rev().max_by_key(|&k| it[k]).unwrap());
        let (x, y, axes) = (Buffer::of(&a, &first), Buffer::of(&b, &second), signed(&axes));
        let calls = Cell::new(0);
        let line = x.view() ^ y.view().cast::<u32>();
        let counted = line.map(|it| (it, calls.set(calls.get() + 1)).0);
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                assert_eq!(counted.try_sum_axes(&axes).unwrap().to_tensor().as_slice(), sums.data);
                assert_eq!(calls.take(), terms.data.len());
                let mut found = DynTensor::zeros(&places.shape[..]);
                found.assign(line.try_argmax_axes(&axes).unwrap());
                assert_eq!(found.as_slice(), places.data);
            });
        }
    });
}

#[test]
fn sums_and_variances_have_the_bits_of_those_of_the_stored_terms() {
    property(150, cases(), |(shape, reduced, _)| {
        let axes = signed(&axes_of(&shape, reduced));
        let [a, b] =
            [1, 2].map(|seed| Model::<u16>::random(&shape, seed).map(|it| f32::from(it) / 7.0));
        let stored = a.zip(&b, |a, b| a * b);
        let wanted = stored.view().try_sum_axes(&axes).unwrap().to_tensor();
        let mut found = DynTensor::zeros(wanted.shape());
        found.assign((a.view() * b.view()).try_sum_axes(&axes).unwrap());
        assert_eq!(found, wanted);
        found.assign((a.view() * b.view()).try_var_axes(&axes).unwrap());
        assert_eq!(found, stored.view().try_var_axes(&axes).unwrap().to_tensor());
    });
}

#[test]
fn the_slabs_of_a_join_have_each_term_once_and_with_its_index() {
    property(100, (cases(), 0..3usize), |((shape, reduced, _), seam)| {
        let (axes, seam) = (axes_of(&shape, reduced), seam % shape.len());
        let a = Model::<u32>::random(&shape, 1);
        let terms =
            a.take(seam, &(0..2 * shape[seam]).map(|k| k % shape[seam]).collect::<Vec<_>>());
        let sums = terms.reduce(&axes, |it| it.iter().copied().fold(0, u32::wrapping_add));
        let places = terms.reduce(&axes, |it| (0..it.len()).rev().max_by_key(|&k| it[k]).unwrap());
        let (line, axes) = (a.view().try_concat(seam as isize, a.view()).unwrap(), signed(&axes));
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                assert_eq!(line.try_sum_axes(&axes).unwrap().to_tensor().as_slice(), sums.data);
                let mut found = DynTensor::zeros(&places.shape[..]);
                found.assign(line.try_argmax_axes(&axes).unwrap());
                assert_eq!(found.as_slice(), places.data);
            });
        }
    });
}
