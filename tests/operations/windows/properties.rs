//! Random windows over awkward layouts, against index loops.

use axisfuse::prelude::*;
use proptest::prelude::*;

use crate::common::*;

fn cases() -> impl Strategy<Value = Sliding> {
    let sizes = prop_oneof![4 => [1..4usize, 1..4usize], 1 => [4..9usize, 5..12usize]];
    let steps = || [1..4usize, 1..4usize];
    let dilations = prop_oneof![2 => Just([1, 1]), 1 => steps()];
    (shapes(2..=4, 500), orders(), sizes, steps(), dilations).prop_map(
        |(mut shape, order, size, stride, dilation)| {
            let order = order_of(&order, shape.len());
            let axes = [order[0], order[1]];
            for k in 0..2 {
                shape[axes[k]] = shape[axes[k]].max((size[k] - 1) * dilation[k] + 1 + order[1 - k]);
            }
            Sliding { shape, axes, size, stride, dilation }
        },
    )
}

fn total(values: &[i32]) -> i32 {
    values.iter().copied().fold(0, i32::wrapping_add)
}

#[test]
fn windows_and_their_sum() {
    property(30, (cases(), placement(), placement()), |(case, from, to)| {
        let (x, places) = (Model::<i32>::random(&case.shape, 1), case.places());
        let stored = Buffer::of(&x, &from);
        let windows = stored.view().try_windows(case.axes(), case.window()).unwrap();
        check(windows, &places.map(|place| x.data[place]), &to);

        let terms = Model::<i32>::random(&places.shape, 2);
        let expected = case.sum(places.data.iter().copied().zip(terms.data.iter().copied()));
        let (terms, extents) = (Buffer::of(&terms, &from), case.axes.map(|axis| case.shape[axis]));
        let sum = terms.view().try_overlap_add(case.axes(), case.window(), extents).unwrap();
        check(sum, &expected, &to);
        assert_eq!(windows.gradient(terms.view()).to_tensor().as_slice(), expected.data);
    });
}

#[test]
fn pooling() {
    property(40, (cases(), placement(), placement()), |(case, from, to)| {
        let (axes, window) = (case.axes(), case.window());
        let x = Model::<u8>::random(&case.shape, 1);
        let greatest = case.pool(&x, |values| *values.iter().max().unwrap());
        check(Buffer::of(&x, &from).view().try_max_pool(axes, window).unwrap(), &greatest, &to);

        // These sums are exact, in any order.
        let x = Model::<f32>::random(&case.shape, 2);
        let means = case.pool(&x, |values| values.iter().sum::<f32>() / values.len() as f32);
        check(Buffer::of(&x, &from).view().try_mean_pool(axes, window).unwrap(), &means, &to);
    });
}

#[test]
fn pooling_between_other_operations() {
    property(25, (cases(), orders(), placement()), |(case, order, to)| {
        // The reshape leaves an operand that strides cannot express.
        let order = order_of(&order, case.shape.len());
        let x = Model::<i32>::random(&case.shape, 1);
        let moved = x.view().permute(&signed(&order)).unwrap().try_reshape(&case.shape).unwrap();
        let operand = x.permute(&order).reshape(&case.shape).zip(&x, i32::wrapping_sub);
        let pooled = (moved - x.view()).try_sum_pool(case.axes(), case.window()).unwrap();
        let expected = case.pool(&operand, total).permute(&order).map(i32::wrapping_neg);
        check(-pooled.permute(&signed(&order)).unwrap(), &expected, &to);
    });
}

#[test]
fn gradients_of_pooling() {
    property(25, (cases(), placement(), placement()), |(case, from, to)| {
        let (axes, window, places) = (case.axes(), case.window(), case.places());
        // Few values, so that most windows have ties.
        let x = Model::<i32>::random(&case.shape, 1).map(|value| value % 3);
        let dy = Model::<i32>::random(&case.pooled_shape(), 2);
        let (stored, upstream) = (Buffer::of(&x, &from), Buffer::of(&dy, &to));
        let windows = || places.data.chunks(case.count()).zip(&dy.data);

        let first_max = |all: &[usize]| *all.iter().rev().max_by_key(|&&at| x.data[at]).unwrap();
        let expected = case.sum(windows().map(|(all, &dy)| (first_max(all), dy)));
        let pooled = stored.view().try_max_pool(axes, window).unwrap();
        check(pooled.gradient(upstream.view()), &expected, &to);

        let expected =
            case.sum(windows().flat_map(|(all, &dy)| all.iter().map(move |&at| (at, dy))));
        let pooled = stored.view().try_sum_pool(axes, window).unwrap();
        check(pooled.gradient(upstream.view()), &expected, &to);
    });
}

/// Slices and flips reach the nodes as boxes with steps, and with targets that run backwards.
#[test]
fn stepped_parts_of_a_sum() {
    property(25, (cases(), 1..5usize, placement()), |(case, every, to)| {
        let (places, axis) = (case.places(), case.axes[0]);
        let terms = Model::<i32>::random(&places.shape, 1);
        let whole = case.sum(places.data.iter().copied().zip(terms.data.iter().copied()));
        let mut shape = case.shape.clone();
        shape[axis] = shape[axis].div_ceil(every);
        let expected = Model::from_fn(&shape, |index| {
            let mut index = index.to_vec();
            index[axis] = case.shape[axis] - 1 - index[axis] * every;
            whole.at(&index)
        });
        let extents = case.axes.map(|axis| case.shape[axis]);
        let sum = terms.view().try_overlap_add(case.axes(), case.window(), extents).unwrap();
        let stepped = Window::new([1]).stride([every]);
        let part = sum.try_flip(axis as isize).unwrap().try_sum_pool([axis as isize], stepped);
        check(part.unwrap(), &expected, &to);
    });
}

/// Rows around the width of a strip of registers, in place and packed, and the same as columns.
#[test]
fn long_rows() {
    for (positions, step) in [(15, 1), (16, 2), (17, 1), (33, 1), (33, 2), (37, 3)] {
        let shape = vec![5, (positions - 1) * step + 3];
        let case =
            Sliding { shape, axes: [0, 1], size: [2, 3], stride: [2, step], dilation: [1, 1] };
        let (x, to) = (Model::<i32>::random(&case.shape, 1), Placement::default());
        let pooled = x.view().try_sum_pool(case.axes(), case.window()).unwrap();
        check(pooled, &case.pool(&x, total), &to);
        let windows = x.view().try_windows(case.axes(), case.window()).unwrap();
        let expected = case.places().map(|place| x.data[place]).permute(&[2, 3, 0, 1]);
        check(windows.permute(&[2isize, 3, 0, 1][..]).unwrap(), &expected, &to);
    }
}

/// Vectors take windows that start two apart, unless the elements between them are not the operand's.
#[test]
fn every_second_window_in_each_size() {
    fn greatest<T: Sample + Ord + axisfuse::bounds::Ordered>() {
        for (positions, width) in
            [15, 16, 17, 63, 64, 65].into_iter().flat_map(|it| [(it, 1), (it, 2), (it, 3)])
        {
            let shape = vec![4, (positions - 1) * 2 + width];
            let case =
                Sliding { shape, axes: [0, 1], size: [2, width], stride: [2, 2], dilation: [1, 1] };
            let (x, to) = (Model::<T>::random(&case.shape, 1), &Placement::default());
            let expected = case.pool(&x, |values| *values.iter().max().unwrap());
            check(x.view().try_max_pool(case.axes(), case.window()).unwrap(), &expected, to);
        }
    }
    _ = (greatest::<u16>(), greatest::<i32>(), greatest::<i64>());
}

/// Rows with enough windows for vectors in each phase, of terms that lie window by window or in planes.
#[test]
fn sums_along_long_rows_keep_the_order_of_the_elements_of_a_window() {
    let cases = [(7, 2), (8, 2), (9, 3), (16, 1), (17, 2), (33, 1), (40, 4), (700, 2)];
    for ((positions, step), channels) in
        thinned(cases.into_iter().flat_map(|it| [1, 3, 17].map(|k| (it, k))))
    {
        let shape = vec![9, (positions - 1) * step + 3 + positions % step, channels];
        let case =
            Sliding { shape, axes: [0, 1], size: [3, 3], stride: [2, step], dilation: [1, 1] };
        let places = case.places();
        let terms = Model::<u16>::random(&places.shape, 1).map(|it| f32::from(it) / 7.0);
        let mut expected = Model::from_fn(&case.shape, |_| 0.0f32);
        for k in (0..9).flat_map(|within| (within..places.data.len()).step_by(9)) {
            expected.data[places.data[k]] += terms.data[k];
        }
        let (planes, extents) = (terms.permute(&[3, 4, 0, 1, 2]), [9, case.shape[1]]);
        for terms in [
            terms.view(),
            planes.view().permute(&[2isize, 3, 4, 0, 1][..]).unwrap().into_view().unwrap(),
        ] {
            let to = &Placement::default();
            check(
                terms.try_overlap_add(case.axes(), case.window(), extents).unwrap(),
                &expected,
                to,
            );
            check(
                (terms * 1.0).try_overlap_add(case.axes(), case.window(), extents).unwrap(),
                &expected,
                to,
            );
        }
    }
}

/// Windows that make no row for a vector, with and without gaps between the rows of the operand.
#[test]
fn few_channels_short_rows_and_long_strides() {
    let shapes = [[9, 70, 3], [5, 131, 1], [6, 45, 4], [40, 11, 1], [3, 3000, 2], [7, 40, 6]];
    let strides = [[1, 1], [2, 2], [1, 3], [2, 4], [3, 5]];
    let padded = Placement { pads: vec![0, 3], lead: 1, ..Placement::default() };
    let cases = shapes.into_iter().flat_map(|shape| strides.map(|stride| (shape, stride)));
    for (k, (shape, stride)) in thinned(cases.enumerate()) {
        let (size, dilation) = ([2, 2 + k % 2], [1, 1 + k % 3 / 2]);
        let case = Sliding { shape: shape.to_vec(), axes: [0, 1], size, stride, dilation };
        let (axes, window) = (case.axes(), case.window());
        let (bytes, words) = (Model::<u8>::random(&shape, 1), Model::<i32>::random(&shape, 2));
        let greatest = case.pool(&bytes, |values| *values.iter().max().unwrap());
        let sums = case.pool(&words, total);
        for at in [&Placement::default(), &padded] {
            check(Buffer::of(&bytes, at).view().try_max_pool(axes, window).unwrap(), &greatest, at);
            check(Buffer::of(&words, at).view().try_sum_pool(axes, window).unwrap(), &sums, at);
        }
        let negated = (-words.view()).try_sum_pool(axes, window).unwrap();
        check(negated, &sums.map(i32::wrapping_neg), &padded);
    }
}

/// Long and wide windows, whose maxima are found in stages.
#[test]
fn large_windows() {
    let sizes = prop_oneof![[6..12usize, 6..12usize], [1..3usize, 33..90usize], Just([700, 1])];
    let steps = || [1..3usize, 1..3usize];
    property(20, (sizes, steps(), steps(), any::<bool>(), placement()), |drawn| {
        let (size, stride, dilation, is_turned, to) = drawn;
        let mut shape = [0, 1].map(|k| size[k] * dilation[k] + 11 + 40 * usize::from(size[k] > 32));
        let axes = if is_turned { [1, 0] } else { [0, 1] };
        shape = axes.map(|axis| shape[axis]);
        let case = Sliding { shape: shape.to_vec(), axes, size, stride, dilation };
        let x = Model::<u32>::random(&shape, 1);
        let pooled = x.view().try_max_pool(case.axes(), case.window()).unwrap();
        check(pooled, &case.pool(&x, |values| *values.iter().max().unwrap()), &to);
    });
}

#[test]
fn a_wide_window_reads_each_element_a_few_times() {
    let calls = std::cell::Cell::new(0);
    let counted = from_index([90, 90], |[i, j]| {
        calls.set(calls.get() + 1);
        (i * j) as i32
    });
    let pooled = counted.max_pool(axes![0, 1], Window::new([31, 31])).to_tensor();
    assert_eq!(pooled, Tensor::from_fn([60, 60], |[i, j]| ((i + 30) * (j + 30)) as i32));
    assert!(calls.get() <= 4 * 90 * 90, "{} calls", calls.get());
}

#[test]
fn stages_keep_the_first_of_equal_zeros() {
    let (shape, size) = (vec![30, 150], [9, 50]);
    let case = Sliding { shape, axes: [0, 1], size, stride: [1; 2], dilation: [1; 2] };
    let x = Model::<u32>::random(&case.shape, 1).map(|bits| [0.0, -0.0, -1.0][bits as usize % 3]);
    let first = case.pool(&x, |all: &[f32]| *all.iter().find(|&&it| it == 0.0).unwrap());
    let pooled = x.view().try_max_pool(case.axes(), case.window()).unwrap();
    check(pooled.map(f32::to_bits), &first.map(f32::to_bits), &Placement::default());
}
