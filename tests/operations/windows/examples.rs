//! Particular results, and the paths that they take.

use axisfuse::{prelude::*, tuning::Path};

use crate::common::{thinned, tunings};

/// Values whose sums round.
fn images() -> Tensor<f32, 3> {
    Tensor::from_fn([3, 37, 70], |[c, y, x]| ((c * 5003 + y * 71 + x) as f32).sin())
}

#[test]
fn every_tuning_gives_the_same_bits_without_eval() {
    let x = images();
    let (space, window) = (axes![1, 2], Window::new([3, 3]).stride([2, 1]));
    let (windows, max) = (x.windows(space, window), x.max_pool(space, window));
    let (sum, mean) = (x.sum_pool(space, window), x.mean_pool(space, window));
    let dy = mean.to_tensor();
    let results = || {
        [
            windows.transpose().to_tensor().into_vec(),
            windows.overlap_add(space, window, [37, 70]).transpose().to_tensor().into_vec(),
            (max - sum).transpose().to_tensor().into_vec(),
            mean.to_tensor().into_vec(),
            x.mean_pool(space, Window::new([30, 60])).to_tensor().into_vec(),
            max.gradient(&dy).to_tensor().into_vec(),
            sum.gradient(&dy).to_tensor().into_vec(),
            mean.gradient(&dy).to_tensor().into_vec(),
        ]
    };
    let expected = results();
    for tuning in tunings() {
        let (actual, report) = tuning.scope(results);
        assert!(actual == expected, "{tuning:?}");
        assert!(!report.took(Path::Evaluated), "{tuning:?}");
    }
}

#[test]
fn pools_have_the_same_values_in_any_order() {
    let x = images();
    for stride in [[1, 1], [2, 3], [3, 2], [3, 3]] {
        let (space, window) = (axes![1, 2], Window::new([3, 2]).stride(stride));
        let (pool, turned) = (x.max_pool(space, window), x.transpose().to_tensor());
        let [_, rows, columns] = pool.shape();
        let expected = Tensor::from_fn([3, rows, columns], |[c, i, j]| {
            let each = (0..6).map(|k| x[[c, i * stride[0] + k / 2, j * stride[1] + k % 2]]);
            each.fold(f32::MIN, f32::max)
        });
        let flipped = expected.flip::<2>().to_tensor();
        for tuning in tunings() {
            assert_eq!(tuning.scope(|| pool.flip::<2>().to_tensor()).0, flipped);
            let across = turned.transpose().max_pool(space, window);
            assert_eq!(tuning.scope(|| across.to_tensor()).0, expected);
        }
    }
}

#[test]
fn windows_are_a_view() {
    let x = images();
    let window = Window::new([2, 3]).stride([4, 5]).dilation([6, 7]);
    let view = x.windows(axes![-1, 1], window).into_view().unwrap();
    assert_eq!((view.shape(), view.strides()), ([3, 5, 16, 2, 3], [2590, 350, 4, 6, 490]));
}

#[test]
fn nan_wins_a_window_and_its_gradient() {
    let x = Tensor::from([1.0, f32::NAN, f32::NAN, 2.0, f32::NEG_INFINITY, f32::NEG_INFINITY]);
    let pooled = x.max_pool(axes![0], Window::new([2]));
    assert_eq!(format!("{:?}", pooled.to_tensor().as_slice()), "[NaN, NaN, NaN, 2.0, -inf]");
    // What loses gets zero, and not zero times the gradient.
    let dy = Tensor::from([1.0, 2.0, 4.0, f32::INFINITY, 16.0]);
    let dx = Tensor::from([0.0, 3.0, 4.0, f32::INFINITY, 16.0, 0.0]);
    assert_eq!(pooled.gradient(&dy).to_tensor(), dx);
}

#[test]
fn the_gradient_of_a_mean_shares_evenly() {
    let (x, dy) = (Tensor::<u8, 2>::zeros([2, 3]), Tensor::from([[4.0, 40.0]]));
    let dx = x.mean_pool(axes![0, 1], Window::new([2, 2])).gradient(&dy);
    assert_eq!(dx.to_tensor(), Tensor::from([[1.0, 11.0, 10.0]; 2]));
}

#[test]
fn the_gradient_of_windows_has_a_gradient() {
    let (x, dy) = (Tensor::from([1, 2, 3]), Tensor::from([[1, 2], [4, 8]]));
    let dx = x.windows(axes![0], Window::new([2])).gradient(&dy);
    assert_eq!(dx.to_tensor(), Tensor::from([1, 6, 8]));
    assert_eq!(dx.gradient(&x).to_tensor(), Tensor::from([[1, 2], [2, 3]]));
}

#[test]
fn a_broadcast_pool_reads_its_operand_once() {
    let (x, reads) = (Tensor::from([[1, 5], [3, 2]]), std::cell::Cell::new(0));
    let counted = x.map(|value| {
        reads.set(reads.get() + 1);
        value
    });
    let peak = counted.max_pool(axes![0, 1], Window::new([2, 2]));
    let wide = Tensor::<i32, 2>::zeros([300, 300]);
    assert!((&wide + peak).to_tensor().iter().all(|&value| value == 5));
    assert_eq!(reads.get(), 4);
}

#[test]
fn edge_shapes_work() {
    let (none, window) = (Tensor::<f32, 2>::zeros([0, 4]), Window::tiled([2]));
    let pooled = none.max_pool(axes![1], window);
    assert_eq!(pooled.to_tensor().shape(), [0, 2]);
    assert_eq!(pooled.gradient(pooled).to_tensor().shape(), [0, 4]);

    let x = Tensor::from([3, 1, 2]);
    let once = Window::new([1]).stride([usize::MAX]).dilation([usize::MAX]);
    let first = x.max_pool(axes![0], once);
    assert_eq!(first.gradient(first).to_tensor(), Tensor::from([3, 0, 0]));
    assert_eq!(x.sum_pool(axes![], Window::new([])).to_tensor(), x);
}

#[cfg(feature = "rayon")]
#[test]
fn threads_give_the_same_bits() {
    let x = images();
    let pooled = x.max_pool(axes![1, 2], Window::new([3, 3]));
    let (dx, mut actual) = (pooled.gradient(pooled), Tensor::zeros(x.shape()));
    let tuning = axisfuse::tuning::Tuning::default().tile_bytes(512).threads_from(0);
    tuning.scope(|| actual.par_assign(dx));
    assert_eq!(actual, dx.to_tensor());
}

/// Each place takes its terms by their position in the window, or by their window if those are fewer.
#[test]
fn frames_are_added_in_order_whatever_their_hop() {
    for (frames, size, hop, spare) in [
        (70, 64, 16, 0),
        (45, 40, 16, 8),
        (45, 40, 16, 3),
        (32, 32, 24, 0),
        (31, 32, 8, 0),
        (20, 16, 40, 8),
        (39, 37, 13, 2),
        (24, 23, 29, 0),
    ] {
        let len = (frames - 1) * hop + size + spare;
        let term =
            |[y, f, c, dy, k]: [usize; 5]| 1.0 / (1 + y + 3 * f + 5 * c + 7 * dy + 11 * k) as f32;
        let terms = Tensor::from_fn([4, frames, 3, 2, size], term);
        let mut expected = Tensor::<f32, 3>::zeros([5, len, 3]);
        let by_frame = frames < size;
        let mut all = Vec::from_iter(
            (0..2 * frames * size).map(|i| (i / size / frames, i / size % frames, i % size)),
        );
        all.sort_by_key(|&(dy, f, k)| if by_frame { (f, dy) } else { (dy, k) });
        for (dy, f, k) in all {
            for (y, c) in (0..12).map(|i| (i / 3, i % 3)) {
                expected[[y + dy, f * hop + k, c]] += term([y, f, c, dy, k]);
            }
        }
        let sums =
            terms.overlap_add(axes![0, 1], Window::new([2, size]).stride([1, hop]), [5, len]);
        for tuning in tunings() {
            assert_eq!(
                tuning.scope(|| sums.to_tensor()).0,
                expected,
                "{frames} of {size}, {hop} apart"
            );
            let part = tuning.scope(|| sums.slice::<1>(Slice::new(5.., 3)).to_tensor()).0;
            assert_eq!(part, expected.slice::<1>(Slice::new(5.., 3)).to_tensor());
        }
    }
}

#[test]
fn windows_that_tile_are_only_moved_back_but_their_zeros_are_those_of_a_sum() {
    let x = Tensor::from_fn([3, 12, 20], |[c, y, x]| -((c * 240 + y * 20 + x) as f32));
    let (space, window) = (axes![2, 1], Window::new([5, 2]).stride([5, 2]));
    let tiles = x.windows(space, window).to_tensor();
    let sums = tiles.overlap_add(space, window, [20, 12]);
    let plan = Prepared::new(&x, sums).unwrap().to_string();
    assert!(plan.contains("formula overlap_add"), "{plan}");
    for tuning in tunings() {
        let (sums, _) = tuning.scope(|| sums.to_tensor());
        assert_eq!(sums, x);
        assert!(x[[0; 3]].is_sign_negative() && sums[[0; 3]].is_sign_positive());
    }
    // One more row is left over, and stays zero.
    let wider = tiles.overlap_add(space, window, [20, 13]).to_tensor();
    assert_eq!(wider, x.pad([(0, 0), (0, 1), (0, 0)], Border::Constant(0.0)).to_tensor());
}

/// Windows at the edges of the lanes, of a stretch and of a block. Nearly every addition rounds.
#[test]
fn a_moving_sum_has_the_bits_of_its_definition() {
    let windows = [16, 23, 24, 31, 32, 33, 40, 47, 64, 95, 512, 545, 2048, 2067];
    let cases = windows.into_iter().flat_map(|len| [(len, 1), (len, 2), (len, 3), (len, 8)]);
    for ((len, stride), count) in thinned(cases.zip([7, 8, 353, 352, 45].into_iter().cycle())) {
        let term = |[i, j]: [usize; 2]| ((i * 31 + j * j * 17) % 101) as f32 / 7.0 - 3.0;
        let x = Tensor::from_fn([2, len + (count - 1) * stride], term);
        let window = Window::new([len]).stride([stride]);
        let sums = x.windows(axes![1], window).sum_axis::<2>();
        let means = (&x * &x).windows(axes![1], window).mean_axis::<2>();
        let found =
            tunings().into_iter().map(|it| it.scope(|| [sums.to_tensor(), means.to_tensor()]).0);
        let found: Vec<_> = found.collect();
        assert!(found.iter().all(|it| *it == found[0]), "{len} by {stride}");
        for k in (0..count).step_by(13).chain([count - 1]) {
            let wanted = [sums.plan().eval(1, k), means.plan().eval(1, k)];
            assert_eq!(
                found[0].each_ref().map(|it| it[[1, k]]),
                wanted,
                "{len} by {stride} at {k}"
            );
        }
    }
}

#[test]
fn a_wide_box_filter_adds_up_its_rows() {
    let x = Tensor::from_fn([30, 400], |[i, j]| (i * i + j * 7 % 13) as u8);
    let sum = |[i, j]: [usize; 2]| {
        (0..5 * 21).map(|k| f64::from(x[[i + k / 21, j + k % 21]])).sum::<f64>()
    };
    let wanted = Tensor::from_fn([26, 380], |index| sum(index) / 105.0);
    for tuning in thinned(tunings()) {
        let blurred = x.mean_pool(axes![0, 1], Window::new([5, 21]));
        assert_eq!(tuning.scope(|| blurred.to_tensor()).0, wanted);
    }
}
