//! A view's iterators and its equality, which go a row at a time, against the order of its indices.

use axisfuse::prelude::*;
use proptest::prelude::*;

use crate::common::*;

#[test]
fn a_fold_goes_on_where_next_has_stopped() {
    property(400, (shapes(0..=4, 600), placement(), 0..40usize), |(shape, at, skipped)| {
        let model = Model::<i32>::random(&shape, 1);
        let (mut buffer, skipped) = (Buffer::of(&model, &at), skipped.min(model.data.len()));
        let (mut rest, mut seen) = (buffer.view().iter(), Vec::new());
        (0..skipped).for_each(|_| seen.push(*rest.next().unwrap()));
        assert_eq!(rest.len(), model.data.len() - skipped);
        rest.for_each(|&x| seen.push(x));
        assert_eq!(seen, model.data);

        buffer.view_mut().into_iter().enumerate().for_each(|(k, x)| *x ^= k as i32);
        let data = model.data.iter().zip(0..).map(|(x, k)| x ^ k).collect();
        buffer.assert_same(&Buffer::of(&Model { shape, data }, &at), &at);
    });
}

#[test]
fn views_that_differ_in_one_element_are_unequal_in_any_layouts() {
    property(
        400,
        (shapes(0..=4, 600), placement(), placement(), any::<usize>()),
        |(shape, a, b, k)| {
            let mut model = Model::<i32>::random(&shape, 1);
            let left = Buffer::of(&model, &a);
            assert!(left.view() == Buffer::of(&model, &b).view());
            let Some(last) = model.data.len().checked_sub(1) else { return };
            for place in [0, k % (last + 1), last] {
                model.data[place] ^= 1;
                assert!(left.view() != Buffer::of(&model, &b).view(), "at {place}");
                model.data[place] ^= 1;
            }
        },
    );
}

#[test]
fn repeated_elements_are_yielded_and_compared_each_time() {
    let data = [1.0, 2.0, f32::NAN];
    let rows = View::with_strides([2, 1, 3], [1, isize::MAX, 0], 0, &data).unwrap();
    assert_eq!(rows.iter().sum::<f32>(), 9.0);
    assert_eq!(rows, Tensor::from([[[1.0; 3]], [[2.0; 3]]]));
    let all = View::from_slice([3], &data).unwrap();
    assert_ne!(all, all);
}
