//! Reductions against index loops, for every layout.

use axisfuse::{ErrorKind, bounds::Ordered, ops::reduction::Reducer, prelude::*};
use proptest::prelude::*;

use crate::common::*;

fn sum(values: &[i32]) -> i32 {
    values.iter().fold(0, |sum, &x| sum.wrapping_add(x))
}

/// The index of the first NaN, or else of the first element that no other beats.
fn first_best<T: PartialOrd>(values: &[T], beats: impl Fn(&T, &T) -> bool) -> usize {
    let best = (0..values.len()).fold(0, |i, k| if beats(&values[k], &values[i]) { k } else { i });
    values.iter().position(|x| x.partial_cmp(x).is_none()).unwrap_or(best)
}

#[derive(Clone, Debug)]
struct Case {
    shape: Vec<usize>,
    axes: Vec<usize>,
    from: Placement,
    to: Placement,
}

fn cases(limit: usize) -> impl Strategy<Value = Case> {
    let long = (prop::collection::vec(1..6usize, 0..3), 300..limit / 4, any::<usize>()).prop_map(
        move |(mut shape, long, at)| {
            let long = long.min(limit / shape.iter().product::<usize>());
            shape.insert(at % (shape.len() + 1), long);
            shape
        },
    );
    (prop_oneof![3 => shapes(0..=5, limit), 1 => long], any::<u8>(), placement(), placement())
        .prop_map(|(shape, mask, from, to)| {
            let axes = (0..shape.len()).filter(|axis| mask >> axis & 1 == 1).collect();
            Case { shape, axes, from, to }
        })
}

/// [`check`], with few calls of `eval`, each of which is a reduction.
#[track_caller]
fn check_reduced<T: Sample>(
    expr: impl Expr<Elem = T, Rank = Dyn>,
    expected: &Model<T>,
    placement: &Placement,
) {
    let (plan, columns) = (expr.plan(), expected.shape.last().copied().unwrap_or(1));
    for (k, value) in expected.data.iter().enumerate().step_by(1 + expected.data.len() / 5) {
        assert_eq!(plan.eval(k / columns, k % columns), *value, "eval at {k}");
    }
    let wanted = Buffer::of(expected, placement);
    for tuning in tunings().into_iter().step_by(3) {
        let mut actual = wanted.blank();
        tuning.scope(|| actual.view_mut().assign(expr));
        actual.assert_same(&wanted, &tuning);
    }
}

#[test]
fn sums_match_the_reference_for_every_layout() {
    property(150, cases(12_000), |Case { shape, axes, from, to }| {
        let model = Model::<i32>::random(&shape, 1);
        let source = Buffer::of(&model, &from);
        let node = source.view().try_sum_axes(&signed(&axes)).unwrap();
        check_reduced(node, &model.reduce(&axes, sum), &to);
    });
}

#[test]
fn fused_operands_and_consumers_match_the_reference() {
    property(60, (cases(6000), placement(), any::<u8>()), |(case, other, mask)| {
        let Case { shape, axes, from, to } = case;
        let narrow: Vec<_> = shape
            .iter()
            .enumerate()
            .map(|(k, &n)| if mask >> (2 * k % 8) & 3 == 0 { 1 } else { n })
            .collect();
        let (a, b) = (Model::<i32>::random(&shape, 1), Model::<u8>::random(&narrow, 2));
        let (left, right) = (Buffer::of(&a, &from), Buffer::of(&b, &other));
        let node = (left.view() * right.view().cast::<i32>()).try_sum_axes(&signed(&axes)).unwrap();
        let expected = a.zip(&b, |a, b| a.wrapping_mul(b.into())).reduce(&axes, sum);
        check(node + 1, &expected.map(|x| x.wrapping_add(1)), &to);
    });
}

#[test]
fn reshapes_may_stand_on_either_side() {
    property(60, (cases(3000), orders()), |(Case { shape, axes, from, to }, order)| {
        let shuffled: Vec<_> = order_of(&order, shape.len()).iter().map(|&k| shape[k]).collect();
        let model = Model::<i32>::random(&shuffled, 1);
        let source = Buffer::of(&model, &from);
        let node = source.view().try_reshape(&shape).unwrap().try_sum_axes(&signed(&axes)).unwrap();
        let expected = model.reshape(&shape).reduce(&axes, sum);
        let reversed: Vec<_> = (0..expected.shape.len()).rev().collect();
        let expected = expected.permute(&reversed).reshape(&expected.shape);
        check_reduced(node.transpose().try_reshape(&expected.shape).unwrap(), &expected, &to);
    });
}

#[test]
fn the_first_extreme_wins_in_logical_order() {
    property(120, (cases(6000), 2..3000u32), |(Case { shape, axes, from, to }, range)| {
        let model = Model::<u32>::random(&shape, 1).map(|x| match x % range {
            1000 => f32::NAN,
            x => x as f32,
        });
        let (source, list) = (Buffer::of(&model, &from), signed(&axes));
        let least = model.reduce(&axes, |values| first_best(values, |a, b| a < b));
        check_reduced(source.view().try_argmin_axes(&list).unwrap(), &least, &to);
        let greatest = model.reduce(&axes, |values| values[first_best(values, |a, b| a > b)]);
        let node = source.view().try_max_axes(&list).unwrap();
        check_reduced(node.map(f32::to_bits), &greatest.map(f32::to_bits), &to);
    });
}

#[test]
fn float_results_are_accurate_and_have_the_same_bits_however_they_are_asked_for() {
    property(60, cases(12_000), |Case { shape, axes, from, to }| {
        let model = Model::<u32>::random(&shape, 1).map(|x| 1000.0 + x as f32 / 1e9);
        let (source, list) = (Buffer::of(&model, &from), signed(&axes));
        let mean_of = |values: &[f32]| {
            values.iter().map(|&x| f64::from(x)).sum::<f64>() / values.len() as f64
        };
        let var_of = |values: &[f32]| {
            let mean = mean_of(values);
            values.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum::<f64>() / values.len() as f64
        };
        let close = |result: DynTensor<f32>, exact: Model<f64>, tolerance: f64| {
            for (&x, y) in result.as_slice().iter().zip(&exact.data) {
                assert!((f64::from(x) - y).abs() <= tolerance, "{x} and not {y}");
            }
            Model { shape: exact.shape, data: result.into_vec() }
        };
        let mean = source.view().try_mean_axes(&list).unwrap();
        let means = close(mean.to_tensor(), model.reduce(&axes, mean_of), 4e-4);
        check_reduced(mean * 1.0, &means, &to);
        let shifted = Buffer::of(&model, &Placement { lead: from.lead + 1, ..from.clone() });
        let var = shifted.view().try_var_axes(&list).unwrap();
        let vars = close(var.to_tensor(), model.reduce(&axes, var_of), 1e-5);
        check_reduced(source.view().try_var_axes(&list).unwrap(), &vars, &to);
    });
}

#[test]
fn long_sums_do_not_drift() {
    const N: usize = 20_000_000;
    let ones = vec![1.0f32; 2 * N];
    for strides in [[2, 1], [1, N as isize]] {
        let view = View::with_strides([N, 2], strides, 0, &ones).unwrap();
        assert_eq!(view.mean_axis::<0>().to_tensor(), Tensor::from([1.0, 1.0]));
    }
    // One after another, these terms would be off by a part in a thousand.
    let tenths = Tensor::full([100_000, 32], 0.1f32);
    for total in tenths.sum_axis::<0>().to_tensor().into_vec() {
        assert!((total - 10_000.0).abs() < 4e-3, "{total}");
    }
}

#[test]
fn ranks_are_computed_in_the_type() -> axisfuse::Result<()> {
    let a = Tensor::from_fn([1, 2, 3], |[_, j, k]| (3 * j + k) as i32);
    let summed: Tensor<i32, 2> = a.transpose().sum_axis::<2>().to_tensor();
    assert_eq!(summed, Tensor::from([[0, 3], [1, 4], [2, 5]]));
    assert_eq!(a.sum_axes(axes![-1, 0]).to_tensor(), Tensor::from([3, 12]));
    assert_eq!(a.sum_axes(axes![2, 0]).keep_axes().to_tensor(), Tensor::from([[[3], [12]]]));
    assert_eq!(a.sum_axes(axes![]).to_tensor(), a);
    assert_eq!(a.try_sum_axis(-2)?.to_tensor(), Tensor::from([[3, 5, 7]]));
    assert_eq!(a.try_sum_axes(&[1])?.keep_axes().to_tensor(), Tensor::from([[[3, 5, 7]]]));
    assert_eq!(a.sum_axis::<1>().max_axis::<1>().sum_axis::<0>().sum(), 7);
    Ok(())
}

#[test]
fn integers_wrap_and_have_exact_means() {
    let bytes = Tensor::full([300], 201u8);
    assert_eq!((bytes.sum(), bytes.prod()), (201u8.wrapping_mul(44), 201u8.wrapping_pow(300)));
    assert_eq!((bytes.mean(), bytes.var()), (201.0, 0.0));
}

#[test]
fn extremes_can_be_the_ends_of_the_range() {
    fn run<T: Ordered + PartialEq + std::fmt::Debug>(low: T, high: T) {
        let (lows, highs) = (Tensor::full([70], low), Tensor::full([70], high));
        assert_eq!((lows.max(), lows.argmax(), highs.min(), highs.argmin()), (low, 0, high, 0));
    }
    run(f64::NEG_INFINITY, f64::INFINITY);
    run(i8::MIN, i8::MAX);
}

#[test]
fn any_and_all_see_every_element() {
    for odd_one in [0, 31, 32, 63, 100, 2047, 2048, 2099] {
        let t = Tensor::from_fn([3, 2100], |[i, j]| i == 1 && j == odd_one);
        assert_eq!(t.any_axis::<1>().to_tensor(), Tensor::from([false, true, false]));
        assert_eq!(t.map(|x| !x).all_axis::<1>().to_tensor(), Tensor::from([true, false, true]));
        assert_eq!(t.any_axis::<0>().argmax(), odd_one);
    }
}

#[cfg(feature = "half")]
#[test]
fn half_floats_accumulate_in_f32() {
    use half::{bf16, f16};
    assert_eq!(Tensor::full([100_000], f16::from_f32(3.0)).mean(), f16::from_f32(3.0));
    let t = Tensor::from_fn([40], |[i]| bf16::from_f32(if i == 0 { 256.0 } else { 0.5 }));
    assert_eq!(t.sum(), bf16::from_f32(275.5));
}

#[cfg(feature = "num-complex")]
#[test]
fn complex_numbers_have_means_and_products() {
    use num_complex::Complex;
    let t = Tensor::from([Complex::new(1.0f64, 2.0), Complex::new(3.0, -1.0)]);
    assert_eq!((t.mean(), t.prod()), (Complex::new(2.0, 0.5), Complex::new(5.0, 5.0)));
}

#[test]
fn empty_axes_give_identities_or_errors() {
    let t = Tensor::<f32, 2>::zeros([0, 3]);
    assert_eq!(t.sum_axis::<0>().to_tensor(), Tensor::from([0.0; 3]));
    assert_eq!((t.sum(), t.prod()), (0.0, 1.0));
    assert!(t.mean().is_nan() && t.var().is_nan());
    assert_eq!((t.map(|x| x > 0.0).any(), t.map(|x| x > 0.0).all()), (false, true));
    assert_eq!(t.max_axis::<1>().to_tensor().shape(), [0]);

    let message = "min: axis 0 of shape [0, 3] is empty, so there is no element to choose";
    let mut dst = Tensor::full([3], 7.0);
    let error = dst.try_assign(t.min_axis::<0>()).unwrap_err();
    assert!(error.kind() == ErrorKind::Shape && error.to_string().starts_with(message), "{error}");
    assert_eq!(dst, Tensor::full([3], 7.0));
    assert_eq!(panic_message(|| _ = t.min()), message);
    assert!(t.try_max().is_err() && t.try_argmin().is_err() && t.try_argmax_axis(0).is_err());
}

#[test]
fn too_few_degrees_of_freedom_divide_by_zero() {
    let t = Tensor::from([1.0f32, 3.0]);
    let var = |ddof| t.var_axis::<0>().ddof(ddof).to_tensor()[[]];
    assert_eq!([0, 1, 2, 3].map(var), [1.0, 2.0, f32::INFINITY, f32::INFINITY]);
}

#[test]
fn bad_axes_name_the_operation_the_axes_and_the_rank() {
    fn text<E: Expr, Op: Reducer<E::Elem>, X>(node: axisfuse::Result<Reduce<E, Op, X>>) -> String {
        let error = node.err().expect("the axes are refused");
        assert_eq!(error.kind(), ErrorKind::Axis);
        error.to_string()
    }
    let t = Tensor::<f32, 2>::zeros([2, 3]);
    assert_eq!(text(t.try_sum_axis(2)), "sum: axis 2 is out of range in axes [2] for rank 2");
    let repeated = text(t.try_mean_axes(&[1, -1]));
    assert!(
        repeated.starts_with("mean: ") && repeated.ends_with("repeated in axes [1, -1] for rank 2")
    );
    let error = t.view().into_dyn().max_axis::<-3>().try_shape().unwrap_err();
    assert_eq!(error.to_string(), "max: axis -3 is out of range in axes [-3] for rank 2");
}

#[test]
fn results_of_many_tiles_may_be_moved_and_combined() {
    let model = Model::<i32>::random(&[37, 3, 9, 41], 1);
    for order in permutations(4) {
        let source = Buffer::of(&model, &Placement { order, flips: 4, ..Placement::default() });
        let sums = source.view().sum_axis::<1>();
        let expected = model.reduce(&[1], sum);
        let moved = Model::from_fn(&[41, 9, 37], |i| expected.at(&[36 - i[2], i[1], i[0]]) ^ 1);
        let expr = sums.flip::<0>().transpose().map(|x| x ^ 1);
        assert_eq!(expr.to_tensor().as_slice(), moved.data);

        let mut dst = DynTensor::zeros(&[37, 1, 9, 41]);
        let prepared = Prepared::new(&dst, sums.keep_axes()).unwrap();
        prepared.try_assign_with(&mut dst, sums.keep_axes(), |old, new| old + new).unwrap();
        assert_eq!(dst.as_slice(), expected.data);
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn a_fused_reduction_fits_in_140_kib_of_stack() {
    let (a, b) = (Tensor::full([700, 200], 2.0f32), Tensor::full([200, 700], 3.0f32));
    let work = || ((&a * b.transpose()).sum_axis::<0>() + 1.0).to_tensor();
    let thread = std::thread::Builder::new().stack_size((128 + 12) << 10);
    // An overflow aborts the whole test run.
    let sums = std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join());
    assert_eq!(sums.unwrap(), Tensor::full([200], 4201.0));
}

/// Few values, so most are ties. Lanes lie along and across memory, forwards and backwards.
#[test]
fn the_first_extreme_or_nan_wins_among_many_ties() {
    for [rows, columns] in [[3, 37], [9, 16], [70, 131], [32, 127], [33, 128]] {
        let x = Tensor::from_fn([rows, columns], |[i, j]| match (i * 7 + j * j * 3) % 53 {
            0 if j % 3 == 0 => f32::NAN,
            k => [-0.0, 0.0, -1.0, f32::NEG_INFINITY][k % 4],
        });
        let backwards = x.flip::<0>().flip::<1>().into_view().unwrap();
        let views = [x.view(), backwards];
        for view in views.into_iter().chain(views.map(|it| it.transpose().into_view().unwrap())) {
            let [lanes, len] = view.shape();
            let first = |beats: fn(&f32, &f32) -> bool| {
                Tensor::from_fn([lanes], |[i]| {
                    let wins =
                        |new: f32, old: f32| !old.is_nan() && (new.is_nan() || beats(&new, &old));
                    (0..len).fold(
                        0,
                        |best, j| if wins(view[[i, j]], view[[i, best]]) { j } else { best },
                    )
                })
            };
            for tuning in tunings() {
                let (found, _) = tuning.scope(|| {
                    [view.argmax_axis::<1>().to_tensor(), view.argmin_axis::<1>().to_tensor()]
                });
                assert_eq!(found, [first(f32::gt), first(f32::lt)], "{rows}x{columns} {tuning:?}");
            }
        }
    }
}

/// Rows end before, with and after a vector or a block. Each has its extreme in another place, and again at the end.
#[test]
fn an_extreme_is_found_wherever_it_lies_in_a_row() {
    for len in [2, 15, 16, 17, 33, 100, 9000] {
        let rows = len.min(100);
        let place = |row: usize| row * (len - 1) / (rows - 1);
        let x = Tensor::from_fn([rows, len], |[i, j]| match j == place(i) || j == len - 1 {
            true => u8::MAX,
            false => (j * 7 % 255) as u8,
        });
        let wanted = Tensor::from_fn([rows], |[i]| place(i));
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                assert_eq!(x.argmax_axis::<1>().to_tensor(), wanted);
                assert_eq!((-x.cast::<f64>()).argmin_axis::<1>().to_tensor(), wanted);
                assert_eq!(x.flip::<1>().argmax_axis::<1>().to_tensor(), Tensor::zeros([rows]));
            });
        }
    }
}

/// Many rows of small elements are transposed up to a length that depends on their size.
#[test]
fn short_rows_of_small_integers_match_index_loops() {
    for len in [15, 16, 31, 32, 33, 48, 63, 64, 127, 128] {
        let wide = Model::<u16>::random(&[3, 111, len], 1);
        let bytes = wide.map(|it| it as u8 % 251);
        let largest = bytes.reduce(&[0, 2], |row| *row.iter().max().unwrap());
        check_reduced(bytes.view().try_max_axes(&[0, 2]).unwrap(), &largest, &Placement::default());
        let sums = wide.reduce(&[2], |row| row.iter().fold(0u16, |sum, &it| sum.wrapping_add(it)));
        check_reduced(wide.view().try_sum_axes(&[2]).unwrap(), &sums, &Placement::default());
    }
}

/// Lengths at the edges of the lanes, of a block, of a formula's buffer and of what needs no plan.
#[test]
fn a_small_total_has_the_bits_of_its_definition() {
    for shape in
        [[1, 1], [3, 5], [2, 8], [17, 1], [5, 7], [32, 64], [3, 683], [5, 3277], [3, 10923]]
    {
        let x = Tensor::from_fn(shape, |[i, j]| ((i * 31 + j * 17) % 101) as f32 / 7.0 - 3.0);
        let (squares, turned) = (&x * &x + 0.1, x.transpose());
        let wanted = [
            x.sum_axes(axes![0, 1]).plan().eval(0, 0),
            x.var_axes(axes![0, 1]).plan().eval(0, 0),
            squares.mean_axes(axes![0, 1]).plan().eval(0, 0),
            (turned * 0.3).sum_axes(axes![0, 1]).plan().eval(0, 0),
        ];
        let first = first_best(x.as_slice(), |a, b| a > b);
        let count = x.iter().filter(|&&it| it > 0.0).count();
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                let found = [x.sum(), x.var(), squares.mean(), (turned * 0.3).sum()];
                assert_eq!(found.map(f32::to_bits), wanted.map(f32::to_bits), "{shape:?}");
                assert_eq!((x.argmax(), x.greater(0.0).cast::<usize>().sum()), (first, count));
            });
        }
    }
}

#[test]
fn sums_over_all_pairs_match_index_loops() {
    for [many, more, terms] in [[70, 45, 3], [5, 300, 2], [300, 5, 12], [33, 40, 20]] {
        let a = Tensor::from_fn([many, 1, terms], |[i, _, k]| (i * 7 + k * k) as i32 % 23);
        let b = Tensor::from_fn([1, more, terms], |[_, j, k]| (j * 5 + k) as i32 % 19);
        let distance = |i, j| (0..terms).map(|k| (a[[i, 0, k]] - b[[0, j, k]]).abs()).sum::<i32>();
        let wanted = Tensor::from_fn([many, more], |[i, j]| distance(i, j));
        let distances = (&a - &b).abs().sum_axis::<2>();
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                assert_eq!(distances.to_tensor(), wanted);
                assert_eq!(distances.transpose().to_tensor(), wanted.transpose().to_tensor());
            });
        }
    }
}
