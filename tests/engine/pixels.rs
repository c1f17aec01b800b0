//! Computed values with a few channels, beneath moves that keep those together.

use axisfuse::prelude::*;

use crate::common::*;

/// Assigns `$line` in each way, and compares it with `$wanted` at each index.
macro_rules! agree {
    ($line:expr, $wanted:expr) => {
        let expected = Tensor::from_fn($line.shape(), $wanted);
        let twice = Tensor::from_fn(expected.shape(), |index| 2 * expected[index]);
        for tuning in thinned(tunings()) {
            tuning.scope(|| {
                assert!($line.to_tensor() == expected, "{tuning:?}");
                let mut found = Tensor::full(expected.shape(), -1);
                found.assign($line);
                assert!(found == expected, "{tuning:?}");
                found += $line;
                assert!(found == twice, "{tuning:?}");
            });
        }
    };
}

fn numbered<const N: usize>(shape: [usize; N], seed: u64) -> Tensor<i32, N> {
    let values = Model::<u16>::random(&shape, seed).map(i32::from);
    Tensor::from_vec(shape, values.data).unwrap()
}

const SHAPES: [[usize; 3]; 4] = [[131, 97, 3], [61, 300, 2], [150, 257, 1], [37, 53, 19]];

#[test]
fn a_formula_is_mirrored_along_any_axis() {
    for shape @ [h, w, c] in SHAPES {
        let [a, b, d] = [1, 2, 3].map(|seed| numbered(shape, seed));
        let (sum, at) = (&a + &b * 3, |index| a[index] + b[index] * 3);
        agree!(sum.flip::<1>(), |[y, x, k]| at([y, w - 1 - x, k]));
        agree!(sum.flip::<2>() - &d, |[y, x, k]| at([y, x, c - 1 - k]) - d[[y, x, k]]);
        agree!(sum.flip::<0>().flip::<1>().transpose(), |[k, x, y]| at([h - 1 - y, w - 1 - x, k]));
    }
}

#[test]
fn a_sum_of_few_terms_is_written_in_any_order() {
    for [h, w, c] in SHAPES {
        let frames = numbered([3, h, w, c], 1);
        let (sum, at) = (frames.sum_axis::<0>(), |[y, x, k]: [usize; 3]| {
            (0..3).map(|t| frames[[t, y, x, k]]).sum::<i32>()
        });
        agree!(sum.swapaxis::<0, 1>() + 1, |[x, y, k]| at([y, x, k]) + 1);
        agree!(sum.flip::<1>(), |[y, x, k]| at([y, w - 1 - x, k]));
    }
}

#[test]
fn a_moved_value_is_broadcast_or_interleaved() {
    for shape @ [h, w, c] in SHAPES {
        let ([a, b], batch) = ([1, 2].map(|seed| numbered(shape, seed)), numbered([2, h, w, c], 3));
        let (sum, at) = (&a + &b, |index| a[index] + b[index]);
        agree!(&batch - sum.flip::<2>().expand(), |[n, y, x, k]| {
            batch[[n, y, x, k]] - at([y, x, c - 1 - k])
        });
        agree!(batch.transpose() - sum.transpose().insert_axis::<3>(), |[k, x, y, n]| {
            batch[[n, y, x, k]] - at([y, x, k])
        });
        agree!(sum.stack::<3>(&a) - batch.permute(perm![1, 2, 3, 0]), |[y, x, k, n]| {
            [at([y, x, k]), a[[y, x, k]]][n] - batch[[n, y, x, k]]
        });
    }
}

#[test]
fn a_transposed_image_is_upsampled_or_gains_channels() {
    for shape @ [_, _, c] in SHAPES {
        let a = numbered(shape, 1);
        let turned = a.permute(perm![2, 1, 0]);
        agree!(turned.upsample([1, 2, 3]), |[k, x, y]| a[[y / 3, x / 2, k]]);
        agree!(turned.upsample([1, 1, 2]) + 1, |[k, x, y]| a[[y / 2, x, k]] + 1);
        let planes = turned.to_tensor();
        let padded = planes.transpose().pad([(0, 0), (0, 0), (1, 0)], Border::Constant(7));
        agree!(padded, |[y, x, k]| if (1..=c).contains(&k) { a[[y, x, k - 1]] } else { 7 });
    }
}

#[test]
fn looked_up_slices_go_last_or_cross_the_rows_beneath() {
    for shape @ [h, w, c] in SHAPES {
        let (a, rows) = (numbered(shape, 1), Vec::from_iter((0..70).map(|k| k * k % h)));
        agree!(a.take::<0>(&rows).permute(perm![1, 2, 0]), |[x, k, n]| a[[rows[n], x, k]]);

        let signal = a.reshape([h * w * c]).to_tensor();
        let windows = signal.upsample([4]).windows(axes![0], Window::new([3]).stride([2]));
        let starts = Vec::from_iter((0..333).map(|k| k * k * 37 % windows.shape()[0]));
        agree!(windows.take::<0>(&starts), |[n, k]| signal[[(2 * starts[n] + k) / 4]]);
    }
}
