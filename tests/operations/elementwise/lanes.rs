//! The softmax, running sums and sorting, against index loops.

use axisfuse::{
    ErrorKind,
    prelude::*,
    rank::AnyRank,
    tuning::{Isa, Tuning},
};
use proptest::prelude::*;

use super::{
    assert_refused,
    by_lane::{by_lane, order as positions},
};
use crate::common::*;

#[test]
fn running_sums_match_for_any_axis_layout_and_part() {
    let cases = (shapes(1..=4, 3000), any::<usize>(), placement(), placement());
    property(300, cases, |(shape, choice, from, to)| {
        let (model, axis) = (Model::<u32>::random(&shape, 1), choice % shape.len());
        let running = |lane: &[u32]| {
            let add = |sum: &mut u32, &x: &u32| {
                *sum = sum.wrapping_add(x);
                Some(*sum)
            };
            lane.iter().scan(0, add).collect()
        };
        let (buffer, sums) =
            (Buffer::of(&model, &from), by_lane(&model, axis, shape[axis], running));
        let node = buffer.view().try_cumsum(axis as isize).unwrap();
        check(node, &sums, &to);
        let (first, step) = (choice / 8 % shape[axis], 1 + choice / 64 % 3);
        let part = node.try_slice(axis as isize, Slice::new(first as isize.., step as isize));
        let steps: Vec<_> = (first..shape[axis]).step_by(step).collect();
        check(part.unwrap(), &sums.take(axis, &steps), &to);
    });
}

#[test]
fn running_sums_of_floats_add_in_order() {
    let x = Tensor::from_fn([37, 300], |[i, j]| if j == 0 { -0.0 } else { (i * j) as f32 / 7.0 });
    let mut wanted = x.clone();
    for row in wanted.as_mut_slice().chunks_mut(300) {
        (1..300).for_each(|j| row[j] += row[j - 1]);
    }
    for tuning in tunings() {
        let (sums, _) = tuning.scope(|| x.cumsum::<1>().to_tensor());
        assert!(sums.iter().map(|x| x.to_bits()).eq(wanted.iter().map(|x| x.to_bits())));
    }
    #[cfg(feature = "half")]
    assert_eq!(
        Tensor::full([1000], half::bf16::ONE).cumsum::<0>().to_tensor()[[999]].to_f32(),
        1e3
    );
}

/// A vector of a few columns runs on into the next rows, and past the end of each batch of them.
#[test]
fn running_sums_down_a_few_columns_keep_apart() {
    for (columns, tuning) in (1..=18).zip(tunings().iter().cycle()) {
        let x = Tensor::from_fn([2, 4200 / columns, columns], |[_, i, j]| match (i, j) {
            (0, _) => -0.0,
            (3, 1) => f32::INFINITY,
            _ => (i * j % 23) as f32 / 7.0,
        });
        let mut wanted = x.clone();
        for matrix in wanted.as_mut_slice().chunks_mut(x.len() / 2) {
            (columns..matrix.len()).for_each(|k| matrix[k] += matrix[k - columns]);
        }
        let (sums, _) = tuning.scope(|| x.cumsum::<1>().to_tensor());
        let are_equal = sums.iter().map(|x| x.to_bits()).eq(wanted.iter().map(|x| x.to_bits()));
        assert!(are_equal, "{columns} columns with {tuning:?}");
    }
}

#[test]
fn sorting_matches_for_any_axis_and_layout() {
    let cases = (shapes(1..=4, 1000), any::<usize>(), placement(), placement());
    property(200, cases, |(shape, choice, from, to)| {
        // Ties, and differences that only the last digits show.
        let kept = [u64::MAX, 7, 1 << 63 | 0xff][choice / 4 % 3];
        let (model, axis) =
            (Model::<u64>::random(&shape, 1).map(|x| x & kept), choice % shape.len());
        let (buffer, len) = (Buffer::of(&model, &from), shape[axis]);
        let expected = |len: usize, descending| {
            let at = |lane: &[u64]| positions(lane, descending);
            let values = |lane: &[u64]| at(lane).iter().map(|&i| lane[i]).collect();
            (by_lane(&model, axis, len, values), by_lane(&model, axis, len, at).map(|i| i as u64))
        };
        let (x, (values, at)) = (buffer.view(), expected(len, false));
        check(x.try_sort(axis as isize).unwrap(), &values, &to);
        check(x.try_argsort(axis as isize).unwrap().cast::<u64>(), &at, &to);
        let k = choice / 16 % [len + 1, len.min(5) + 1][choice / 2 % 2];
        let (top, (values, at)) = (x.try_top_k(axis as isize, k).unwrap(), expected(k, true));
        check(top.0, &values, &to);
        check(top.1.cast::<u64>(), &at, &to);
    });
}

/// A network's passes depend on each bit of the length, and its last lanes may not fill a vector.
#[test]
fn lanes_of_every_length_are_sorted_side_by_side() {
    for len in (1..=136).chain(thinned([255, 257, 513, 1030, 4099])) {
        let lanes = [4, 9, 19][len % 3];
        let model = Model::<u16>::random(&[lanes, len], len as u64).map(|x| x >> 6);
        let wanted = by_lane(&model, 1, len, |lane| positions(lane, false));
        let x = View::from_slice([lanes, len], &model.data).unwrap();
        for isa in Isa::available() {
            let (order, _) = Tuning::default().isa(isa).scope(|| x.argsort::<1>().to_tensor());
            assert_eq!(order.as_slice(), wanted.data, "{lanes} lanes of {len} on {isa:?}");
        }
    }
}

/// Long lanes of `values`, in no order and in both orders.
fn assert_ordered<T: axisfuse::bounds::Ordered + PartialOrd + std::fmt::Debug>(values: &[T]) {
    let mixed: Vec<_> = (0..700).map(|k| values[k * k / 3 % values.len()]).collect();
    let sorted = |descending| positions(&mixed, descending).iter().map(|&i| mixed[i]).collect();
    for lane in [sorted(false), sorted(true), mixed.clone()] {
        let x = Tensor::from_vec([700], lane.clone()).unwrap();
        let order = positions(&lane, false);
        // Several lanes take another way than one does.
        let many = x.broadcast([11, 700]);
        assert!(many.argsort::<1>().to_tensor().as_slice().chunks(700).all(|row| row == order));
        let top = many.top_k::<1>(150).1.to_tensor();
        assert!(top.as_slice().chunks(150).all(|row| row == &positions(&lane, true)[..150]));
        assert_eq!(x.argsort::<0>().to_tensor().as_slice(), order);
        // The text tells zeros apart.
        let wanted: Vec<_> = order.iter().map(|&i| lane[i]).collect();
        assert_eq!(format!("{:?}", x.sort::<0>().to_tensor().as_slice()), format!("{wanted:?}"));
        for (k, tuning) in
            [1, 2, 40, 150, 333, 334, 699, 700].into_iter().zip(tunings().iter().cycle())
        {
            let (top, _) = tuning.scope(|| x.top_k::<0>(k).1.to_tensor());
            assert_eq!(top.as_slice(), &positions(&lane, true)[..k]);
        }
    }
}

#[test]
fn nan_is_greatest_and_ties_keep_their_order() {
    let inf = f32::INFINITY;
    assert_ordered(&[0.0, -0.0, f32::NAN, -f32::NAN, inf, -inf, 1e-45, -1e-45, 2.5, -2.5, 0.0]);
    assert_ordered(&[0.0, -0.0, -f64::NAN, 1.0, 1.0f64.next_up(), -1.0, -1.0f64.next_up()]);
    assert_ordered(&[i128::MIN, -1, 0, 1, 2, 1 << 70, i128::MAX]);
    assert_ordered(&[i8::MIN, -1, 0, 1, i8::MAX]);
}

#[test]
fn top_k_of_distinct_elements_starts_from_a_bar() {
    // The last order raises the bar again and again, and the longest lanes go past where it was chosen.
    let orders: [fn(usize) -> usize; 3] = [|i| i * 7919 % 10_007, |i| 10_007 - i, |i| i];
    for (len, order) in
        thinned([150, 1023, 1057, 3000].into_iter().flat_map(|it| orders.map(|order| (it, order))))
    {
        let mut lane: Vec<f64> = (0..len).map(|i| order(i) as f64 - 99.5).collect();
        lane[len / 3] = f64::NAN;
        // The entries have no room for the digits in which these two differ.
        lane[len - 1] = lane[len - 2].next_up();
        let (x, wanted) = (Tensor::from_vec([len], lane.clone()).unwrap(), positions(&lane, true));
        for (k, isa) in
            [1, 2, 7, 8, 40].into_iter().flat_map(|k| Isa::available().map(move |isa| (k, isa)))
        {
            let (top, _) = Tuning::default().isa(isa).scope(|| x.top_k::<0>(k).1.to_tensor());
            assert_eq!(top.as_slice(), &wanted[..k], "{k} of {len} on {isa:?}");
        }
    }
}

#[test]
fn the_softmax_matches_double_precision_for_any_axis_and_layout() {
    property(100, (shapes(1..=3, 600), any::<usize>(), placement()), |(shape, choice, from)| {
        let model = Model::<u8>::random(&shape, 1).map(|x| f32::from(x) / 8.0 + 1e4);
        let (buffer, axis) = (Buffer::of(&model, &from), choice % shape.len());
        let logs = by_lane(&model, axis, shape[axis], |lane| {
            let total: f64 = lane.iter().map(|&x| (f64::from(x) - 1e4).exp()).sum();
            lane.iter().map(|&x| f64::from(x) - 1e4 - total.ln()).collect()
        });
        let x = buffer.view();
        let (shares, log) =
            (x.try_softmax(axis as isize).unwrap(), x.try_log_softmax(axis as isize).unwrap());
        let (actual, actual_logs) = (shares.to_tensor(), log.to_tensor());
        for ((&share, &log), exact) in actual.iter().zip(&actual_logs).zip(logs.data) {
            assert!((f64::from(share) / exact.exp() - 1.0).abs() < 1e-6, "{share} for {exact}");
            assert!(
                (f64::from(log) - exact).abs() < 1e-6 * exact.abs().max(1.0),
                "{log} for {exact}"
            );
        }
        // The definition has the same bits.
        let last = (actual.len() / shape[shape.len() - 1] - 1, shape[shape.len() - 1] - 1);
        assert_eq!(Some(&shares.plan().eval(last.0, last.1)), actual.iter().last());
        assert_eq!(Some(&log.plan().eval(last.0, last.1)), actual_logs.iter().last());
    });
}

/// Rows on both sides of each length at which the work changes, whole and in parts, to any layout.
#[test]
fn the_softmax_of_rows_matches_at_every_edge() {
    let short = [2, 3, 5, 8, 15, 16, 17, 31, 32, 33, 47, 48, 63, 64, 65];
    let lengths = short.into_iter().chain([100, 1023, 2047, 2048, 2049, 4096, 4097, 8300]);
    for (len, rows) in thinned(lengths.flat_map(|len| [(len, 4), (len, 4 + 9000 / len)])) {
        let mut x =
            Tensor::from_fn([rows, len], |[i, j]| ((i * 31 + j * 17) % 97) as f64 / 4.0 - 700.0);
        (x[[0, len - 1]], x[[1, 3 % len]], x[[2, len - 2]]) = (-600.0, f64::NEG_INFINITY, f64::NAN);
        let mut logs = x.clone();
        for row in logs.as_mut_slice().chunks_mut(len) {
            let total: f64 = row.iter().map(|x| (x + 650.0).exp()).sum();
            row.iter_mut().for_each(|x| *x = *x + 650.0 - total.ln());
        }
        let is_near = |a: f64, b: f64| {
            a == b || (a - b).abs() < 1e-12 * b.abs().max(1e-3) || (a.is_nan() && b.is_nan())
        };
        let bits = |t: &Tensor<f64, 2>| {
            t.iter().map(|x| if x.is_nan() { 1 } else { x.to_bits() }).collect::<Vec<_>>()
        };
        let (shares, log) = (x.softmax::<1>().to_tensor(), x.log_softmax::<1>().to_tensor());
        assert!(shares.iter().zip(&logs).all(|(&a, &b)| is_near(a, b.exp())), "{len}");
        assert!(log.iter().zip(&logs).all(|(&a, &b)| is_near(a - 1.0, b - 1.0)), "{len}");
        assert_eq!(x.softmax::<1>().plan().eval(3, len - 1), shares[[3, len - 1]]);
        assert_eq!(x.log_softmax::<1>().plan().eval(1, 0), log[[1, 0]]);
        let part = Slice::new(2.., 3);
        let (turned, parts) = (shares.transpose().to_tensor(), log.slice::<1>(part).to_tensor());
        for tuning in tunings() {
            tuning.scope(|| {
                assert!(bits(&x.map(|x| x).softmax::<1>().to_tensor()) == bits(&shares));
                assert!(bits(&x.softmax::<1>().transpose().to_tensor()) == bits(&turned));
                assert!(bits(&x.log_softmax::<1>().slice::<1>(part).to_tensor()) == bits(&parts));
            });
        }
    }
}

#[test]
fn the_softmax_of_very_long_rows_stays_accurate() {
    for len in [1 << 18, (1 << 18) + 1] {
        let x = Tensor::from_fn([len], |[k]| (k * 17 % 97) as f32 / 16.0);
        let total: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
        let error = |(&share, &x): (&f32, &f32)| {
            (f64::from(share) * total / f64::from(x).exp() - 1.0).abs()
        };
        let worst = x.softmax::<0>().to_tensor().iter().zip(&x).map(error).fold(0.0, f64::max);
        assert!(worst < 2e-6, "{worst} for {len}");
    }
}

#[test]
fn the_softmax_serves_any_rank_and_any_scores() {
    fn last<R: AnyRank + HasAxis<-1>>(x: impl Expr<Elem = f32, Rank = R>) -> Vec<f32> {
        x.softmax::<-1>().to_tensor().into_vec()
    }
    let inf = f32::INFINITY;
    assert_eq!(last(&Tensor::from([3e38, -3e38, -inf])), [1.0, 0.0, 0.0]);
    let undefined = Tensor::from([[-inf, -inf], [inf, 0.0], [f32::NAN, 0.0]]);
    assert!(last(&undefined).iter().all(|x| x.is_nan()));
    assert_eq!(last(Tensor::full([50, 2, 4], 1.0f32).map(f32::sin)), [0.25; 400]);
    // A sum in f16 would overflow.
    #[cfg(feature = "half")]
    assert_eq!(
        Tensor::full([1 << 17], half::f16::ONE).softmax::<0>().to_tensor()[[7]].to_f32(),
        0.5f32.powi(17)
    );
}

#[test]
fn empty_lanes_give_empty_results() {
    let x = Tensor::<f32, 2>::zeros([3, 0]);
    assert_eq!(x.softmax::<1>().to_tensor(), x);
    assert_eq!(x.log_softmax::<0>().to_tensor(), x);
    assert_eq!(x.cumsum::<1>().sort::<0>().sort::<1>().to_tensor(), x);
    assert_eq!(x.top_k::<0>(2).1.to_tensor().shape(), [2, 0]);
}

#[test]
fn mistakes_are_named() {
    let x = Tensor::<f32, 2>::zeros([2, 3]);
    let too_many = "top_k: k is 4, but axis 1 of shape [2, 3] has only 3 elements";
    assert_refused(x.top_k::<1>(4).0, [2, 4], (ErrorKind::Shape, too_many));
    assert_eq!(x.try_top_k(-1, 4).unwrap_err().to_string(), too_many);
    for (name, error) in [
        ("softmax", x.try_softmax(2).unwrap_err()),
        ("log_softmax", x.try_log_softmax(2).unwrap_err()),
        ("cumsum", x.try_cumsum(2).unwrap_err()),
        ("sort", x.try_sort(2).unwrap_err()),
        ("argsort", x.try_argsort(2).unwrap_err()),
        ("top_k", x.try_top_k(2, 1).unwrap_err()),
    ] {
        assert!(error.kind() == ErrorKind::Axis && error.to_string().starts_with(name), "{error}");
    }
    // A lane that no memory could hold is refused before anything is written.
    let (endless, mut dst) = (constant([usize::MAX / 16], 1.0f32), Tensor::from([7.0]));
    let error = dst.try_assign(endless.sort::<0>().slice::<0>(..1)).unwrap_err();
    assert_eq!((error.kind(), dst[[0]]), (ErrorKind::Alloc, 7.0));
}
