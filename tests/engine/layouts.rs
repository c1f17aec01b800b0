//! The engine and `eval` against index loops, under every instruction set and tuning.

use axisfuse::prelude::*;
use proptest::prelude::*;

use crate::common::*;

fn check_permutation<T: Sample>(
    shape: &[usize],
    order: &[usize],
    from: &Placement,
    to: &Placement,
) {
    let model = Model::<T>::random(shape, 1);
    let source = Buffer::of(&model, from);
    check(source.view().permute(&signed(order)).unwrap(), &model.permute(order), to);
}

fn random_permutations<T: Sample>() {
    property(
        250,
        (shapes(0..=8, 12_000), orders(), placement(), placement()),
        |(shape, order, from, to)| {
            check_permutation::<T>(&shape, &order_of(&order, shape.len()), &from, &to);
        },
    );
}

fn every_permutation<T: Sample>() {
    let shapes: [&[usize]; 6] =
        [&[], &[70], &[33, 70], &[17, 5, 36], &[3, 18, 2, 33], &[4, 3, 17, 2, 9]];
    for shape in shapes {
        for order in thinned(permutations(shape.len())) {
            check_permutation::<T>(
                shape,
                &order,
                &Placement::default(),
                &Placement { lead: 5, ..Placement::default() },
            );
        }
    }
}

/// Every short extent against long ones on both sides of each block size, in both directions.
fn edges<T: Sample>() {
    let plain = Placement::default();
    for short in thinned((2..=18).chain([31, 32, 33, 64, 65, 1])) {
        for long in [15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 256, 257, 515] {
            check_permutation::<T>(&[short, long], &[1, 0], &plain, &plain);
            check_permutation::<T>(&[long, short], &[1, 0], &plain, &plain);
        }
        check_permutation::<T>(&[19, 37, short], &[1, 0, 2], &plain, &plain);
        check_permutation::<T>(&[70, 3, short], &[0, 2, 1], &plain, &plain);
        check_permutation::<T>(
            &[70, short],
            &[0, 1],
            &Placement { flips: 2, ..Placement::default() },
            &plain,
        );
    }
}

/// Batches of small blocks, on both sides of the lengths at which a kernel takes them. Their blocks adjoin, or do not.
fn small_blocks<T: Sample>() {
    let (plain, padded) =
        (Placement::default(), Placement { pads: vec![1, 0, 0], lead: 1, ..Placement::default() });
    let blocks =
        [[3, 3], [2, 5], [3, 5], [4, 4], [5, 5], [10, 3], [6, 6], [7, 7], [5, 8], [13, 6], [9, 9]];
    for ([rows, columns], batch) in
        thinned(blocks.into_iter().flat_map(|it| [7, 8, 17, 129, 300].map(|batch| (it, batch))))
    {
        check_permutation::<T>(&[batch, rows, columns], &[0, 2, 1], &plain, &padded);
        let backwards = Placement { flips: 1, ..Placement::default() };
        check_permutation::<T>(&[batch, rows, columns], &[0, 2, 1], &backwards, &plain);
        check_permutation::<T>(&[batch, 3, rows, columns], &[1, 0, 3, 2], &plain, &plain);
        check_permutation::<T>(&[batch, rows, 2, columns], &[0, 3, 2, 1], &plain, &plain);
        check_permutation::<T>(&[batch, rows, columns, 2], &[0, 2, 1, 3], &plain, &plain);
    }
}

fn tiny_axes<T: Sample>() {
    property(
        25,
        (prop::collection::vec(prop_oneof![4 => Just(2usize), 1 => Just(3)], 9..=12), orders()),
        |(shape, order)| {
            check_permutation::<T>(
                &shape,
                &order_of(&order, shape.len()),
                &Placement::default(),
                &Placement::default(),
            );
        },
    );
}

/// Copies of these inputs fill each buffer that there is without a plan, and then exceed it.
#[test]
fn small_formulas_of_inputs_that_are_no_rows() {
    for (rows, columns) in
        [(16, 16), (16, 17), (23, 23), (24, 32), (25, 31), (64, 85), (64, 86), (91, 90)]
    {
        let shapes = [[rows, columns], [columns, rows], [1, columns], [rows, 1]];
        let [a, b, row, column] = shapes.map(|shape| Model::<u32>::random(&shape, 1));
        let expected = Model::from_fn(&a.shape, |at| {
            let (i, j) = (at[0], at[1]);
            (a.at(at) ^ b.at(&[j, i]))
                .wrapping_mul(row.at(&[0, j]))
                .wrapping_sub(column.at(&[i, 0]))
        });
        let line = (a.view() ^ b.view().transpose()) * row.view() - column.view();
        check(line, &expected, &Placement::default());
    }
}

/// Their results fill the stack's buffer, then a static one, and then need a plan. More threads than there are static
/// buffers go on all the same.
#[test]
fn small_formulas_beneath_moves() {
    for (rows, columns) in
        [(64, 85), (128, 64), (129, 64), (128, 128), (129, 130), (128, 256), (129, 256)]
    {
        let [a, b] = [1, 2].map(|seed| Model::<u32>::random(&[rows, columns], seed));
        let c = Model::<u32>::random(&[columns, rows], 3);
        let sums = a.zip(&b, u32::wrapping_add).permute(&[1, 0]);
        let expected = sums.zip(&c, |sum, c| sum ^ c).permute(&[1, 0]).zip(&a, u32::wrapping_sub);
        let line = ((a.view() + b.view()).transpose() ^ c.view()).transpose() - a.view();
        check(line, &expected, &Placement::default());
        std::thread::scope(|scope| {
            for _ in 0..24 {
                scope.spawn(|| assert_eq!(line.to_tensor().as_slice(), expected.data));
            }
        });
    }
}

#[test]
fn small_formulas_of_parts_of_a_large_tensor() {
    let large = Model::<u32>::random(&[300, 20, 30], 1);
    let expected = Model::from_fn(&[20, 30], |at| {
        large.at(&[299, at[0], at[1]]).wrapping_sub(large.at(&[100 + at[1], at[0], 7]))
    });
    let across = large.view().transpose().slice::<2>(100..130).index_axis::<0>(7);
    check(large.view().index_axis::<0>(299) - across, &expected, &Placement::default());
}

/// Streamed rows of odd length at every alignment, so every split of a line is carried.
fn alignments<T: Sample>() {
    for lead in thinned(0..64) {
        check_permutation::<T>(
            &[301 + lead % 3, 19],
            &[1, 0],
            &Placement::default(),
            &Placement { lead, pads: vec![lead % 2], ..Placement::default() },
        );
    }
}

macro_rules! for_each_element {
    ($($module:ident: $T:ty),*) => {$(
        mod $module {
            for_each_element!(@tests $T, random_permutations, every_permutation, edges, small_blocks, tiny_axes, alignments);
        }
    )*};
    (@tests $T:ty, $($test:ident),*) => {$(
        #[test]
        fn $test() {
            super::$test::<$T>();
        }
    )*};
}
for_each_element!(one_byte: u8, two_bytes: u16, three_bytes: crate::common::Rgb, four_bytes: f32, eight_bytes: u64, sixteen_bytes: u128, padded: crate::common::Padded);

#[test]
fn over_aligned_elements() {
    property(
        40,
        (shapes(0..=4, 2000), orders(), placement(), placement()),
        |(shape, order, from, to)| {
            let (model, order) = (Model::<Wide>::random(&shape, 1), order_of(&order, shape.len()));
            let source = Buffer::of(&model, &from);
            let turn = |Wide([a, b, c])| Wide([c, a, b]);
            check(
                source.view().permute(&signed(&order)).unwrap().map(turn),
                &model.permute(&order).map(turn),
                &to,
            );
        },
    );
}

/// `shape` with the axes in `mask` at extent 1.
fn squashed(shape: &[usize], mask: u8) -> Vec<usize> {
    shape
        .iter()
        .enumerate()
        .map(|(axis, &extent)| if mask >> axis & 1 == 1 { 1 } else { extent })
        .collect()
}

fn masks() -> impl Strategy<Value = u8> {
    prop_oneof![Just(0), any::<u8>()]
}

#[test]
fn arithmetic_with_broadcasts_and_mixed_sizes() {
    property(
        500,
        (
            shapes(0..=5, 12_000),
            orders(),
            [placement(), placement(), placement(), placement()],
            [masks(), masks()],
        ),
        |(shape, order, at, masks)| {
            let order = order_of(&order, shape.len());
            let a = Model::<u8>::random(&shape, 1);
            let b = Model::<f32>::random(&squashed(&shape, masks[0]), 2);
            let c = Model::<u16>::random(&squashed(&a.permute(&order).shape, masks[1]), 3);
            let expected = a
                .zip(&b, |a, b| f32::from(a) + b)
                .permute(&order)
                .zip(&c, |x, c| x * 2.0 - f32::from(c));
            let (a, b, c) =
                (Buffer::of(&a, &at[0]), Buffer::of(&b, &at[1]), Buffer::of(&c, &at[2]));
            let sum = (a.view().cast::<f32>() + b.view()).permute(&signed(&order)).unwrap();
            check(sum * 2.0 - c.view().cast::<f32>(), &expected, &at[3]);
        },
    );
}

/// Rows on both sides of the lengths from which only a stretch of such an operand is staged.
#[test]
fn operands_that_repeat_along_a_row() {
    let lengths = [500, 512, 640, 1031, 5000, 255, 383];
    let cases =
        [1, 2, 3, 7, 16, 24, 100, 127].into_iter().flat_map(|it| lengths.map(|len| (it, len)));
    for (period, len) in thinned(cases) {
        let x = Model::<u8>::random(&[3, len / period + 1, period], 1);
        let shift = Model::<f32>::random(&[1, 1, period], 2);
        let scale = Model::<u16>::random(&[3, 1, 1], 3);
        let each = Model::<f32>::random(&[3, 1, period], 4);
        let to = Placement { lead: len % 5, ..Placement::default() };
        let shifted = x.zip(&shift, |x, shift| f32::from(x) - shift);
        let line = x.view().cast::<f32>() - shift.view();
        check(
            line * scale.view().cast::<f32>(),
            &shifted.zip(&scale, |x, by| x * f32::from(by)),
            &to,
        );
        // A shared value passes from loop to loop in pieces, which need not be whole stretches.
        let expected = shifted.zip(&each, |x, each| x.abs().sqrt() * each + x.abs().sqrt());
        check(line.abs().sqrt() * each.view() + line.abs().sqrt(), &expected, &to);
    }
}

#[test]
fn channels_are_interleaved_and_split_at_every_length() {
    fn run<T: Sample>() {
        let (plain, lengths) = (Placement::default(), (0..70).chain([255, 256, 257, 1100]));
        for (channels, len) in thinned(lengths.flat_map(|len| [2, 3, 4].map(|it| (it, len + 60)))) {
            let to = Placement { lead: len % 7, ..plain.clone() };
            check_permutation::<T>(&[channels, len], &[1, 0], &plain, &to);
            check_permutation::<T>(&[len, channels], &[1, 0], &plain, &to);
        }
    }
    run::<u8>();
    run::<u16>();
    run::<f32>();
    run::<u64>();
}

#[test]
fn channels_are_dropped_reversed_and_mirrored_at_every_length() {
    fn run<T: Sample>() {
        // The channels that are kept, and those that are skipped after them.
        let pixels = [(1, 1), (1, 2), (1, 3), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1), (4, 0)];
        let lengths = [15, 16, 17, 31, 32, 33, 63, 64, 65, 341, 1023, 1025, 1366, 4099];
        let cases = lengths.into_iter().flat_map(|len| pixels.map(|it| (it, len)));
        let cases = cases.flat_map(|case| [0, 1, 2, 4, 6].map(|flips| (case, flips)));
        for (((kept, skipped), len), flips) in thinned(cases) {
            let from = Placement { flips, pads: vec![skipped, len % 2], ..Placement::default() };
            let to = Placement { lead: len % 7, ..Placement::default() };
            check_permutation::<T>(&[3, len, kept], &[0, 1, 2], &from, &to);
        }
    }
    run::<u8>();
    run::<u16>();
    run::<f32>();
}

#[test]
fn separate_tensors_are_interleaved_at_every_length() {
    fn run<T: Sample>() {
        let cases =
            (0..40).chain([255, 1100]).flat_map(|len| [2, 3, 4, 5, 8, 17].map(|it| (it, len + 30)));
        for (count, len) in thinned(cases) {
            let planes =
                Vec::from_iter((0..count).map(|k| Model::<T>::random(&[3, len], k as u64)));
            let expected = Model::from_fn(&[3, len, count], |at| planes[at[2]].at(&at[..2]));
            let views = Vec::from_iter(planes.iter().map(Model::view));
            let backwards =
                Vec::from_iter(views.iter().map(|it| it.flip::<1>().into_view().unwrap()));
            // The last operand lies unlike the others.
            let turned = planes[count - 1].permute(&[1, 0]);
            let mut mixed = views.clone();
            mixed[count - 1] = turned.view().transpose().into_view().unwrap();
            for tuning in tunings() {
                let (results, _) = tuning.scope(|| {
                    [
                        views.as_slice().stack_all::<2>().to_tensor(),
                        backwards.as_slice().stack_all::<2>().flip::<1>().to_tensor(),
                        mixed.as_slice().stack_all::<2>().to_tensor(),
                        backwards.as_slice().stack_all::<2>().to_tensor().flip::<1>().to_tensor(),
                    ]
                });
                assert!(
                    results.iter().all(|it| it.view() == expected.view()),
                    "{count} of {len}, {tuning:?}"
                );
            }
        }
    }
    run::<u8>();
    run::<u16>();
    run::<f32>();
    run::<u64>();
}

#[test]
fn computed_elements_are_repeated_along_rows() {
    for (factor, columns) in thinned([2, 3, 4, 17].into_iter().flat_map(|it| [(it, 5), (it, 301)]))
    {
        let (x, widths) = (Model::<u16>::random(&[columns, 40], 1), [(1, 2), (2, 1)]);
        let turned = x.pad(&widths, Border::Edge).permute(&[1, 0]);
        let repeated = |len: usize, by: usize| (0..len * by).map(|k| k / by).collect::<Vec<_>>();
        let expected = turned.take(0, &repeated(43, 2)).take(1, &repeated(columns + 3, factor));
        let line = x.view().try_pad(&widths, Border::Edge).unwrap().transpose();
        check(line.try_upsample(&[2, factor]).unwrap(), &expected, &Placement::default());
    }
}

#[test]
fn a_lookup_generates_only_the_slices_that_it_takes() {
    let rows: Vec<usize> = (0..700).map(|k| k * 14 % 1000).collect();
    for width in [2, 3, 16, 17] {
        let even = from_index([1000, width], |[i, j]| {
            assert!(i % 2 == 0, "row {i} is not taken");
            (100 * i + j) as u32
        });
        let expected =
            Tensor::from_fn([700, width], |[i, j]| (100 * rows[i] + width - 1 - j) as u32);
        assert_eq!(even.take::<0>(&rows).flip::<1>().to_tensor(), expected);
    }
}

#[test]
fn compound_assignment() {
    property(
        300,
        (shapes(0..=5, 12_000), orders(), placement(), placement()),
        |(shape, order, from, to)| {
            let (a, order) = (Model::<i16>::random(&shape, 1), order_of(&order, shape.len()));
            let permuted = a.permute(&order);
            let old = Model::<i16>::random(&permuted.shape, 2);
            let wanted =
                Buffer::of(&old.zip(&permuted, |old, a| old.wrapping_sub(a.wrapping_mul(3))), &to);
            let (source, start) = (Buffer::of(&a, &from), Buffer::of(&old, &to));
            for tuning in tunings() {
                let mut actual = start.clone();
                let mut target = actual.view_mut();
                tuning.scope(|| target -= source.view().permute(&signed(&order)).unwrap() * 3);
                actual.assert_same(&wanted, &tuning);
            }
        },
    );
}

#[test]
fn a_transposed_tensor_is_repeated_along_any_axis() {
    property(
        60,
        (shapes(2..=3, 1500), 0..4usize, 2..6usize, placement()),
        |(shape, axis, times, to)| {
            let model = Model::<u8>::random(&shape, 1);
            let turned = model.permute(&Vec::from_iter((0..shape.len()).rev()));
            let axis = axis % shape.len();
            let places = Vec::from_iter((0..times * turned.shape[axis]).map(|k| k / times));
            let factors =
                Vec::from_iter((0..shape.len()).map(|k| if k == axis { times } else { 1 }));
            let repeated = model.view().transpose().try_upsample(&factors).unwrap();
            check(repeated, &turned.take(axis, &places), &to);
        },
    );
}

#[test]
fn sources_with_overlapping_and_zero_strides() {
    fn run<T: Sample>() {
        property(
            300,
            (shapes(1..=4, 6000), prop::collection::vec(-7..8isize, 4), placement()),
            |(shape, strides, to)| {
                let (data, strides) =
                    (Model::<T>::random(&[48_000], 1).data, &strides[..shape.len()]);
                let at = |index: &[usize]| {
                    24_000
                        + index
                            .iter()
                            .zip(strides)
                            .map(|(&i, stride)| i as isize * stride)
                            .sum::<isize>()
                };
                let expected = Model::from_fn(&shape, |index| data[at(index) as usize]);
                check(
                    DynView::with_strides(&shape, strides, 24_000, &data).unwrap(),
                    &expected,
                    &to,
                );
            },
        );
    }
    run::<u8>();
    run::<u32>();
}

/// A shape of rank 3 with the element count of `factors`, which go to the axes in `choices`.
fn grouped(factors: &[usize], choices: &[usize]) -> Vec<usize> {
    (0..3)
        .map(|axis| {
            factors
                .iter()
                .zip(choices)
                .filter(|&(_, &choice)| choice == axis)
                .map(|(factor, _)| factor)
                .product()
        })
        .collect()
}

#[test]
fn reshapes_between_permutations() {
    let factors = prop::collection::vec(prop::sample::select(vec![1usize, 2, 2, 3, 4, 5, 7, 8]), 6);
    let choices = prop::collection::vec(prop::collection::vec(0..3usize, 6), 4);
    property(
        600,
        (factors, choices, [orders(), orders(), orders()], placement(), placement()),
        |(factors, choices, orders, from, to)| {
            let [p, q, r] = orders.map(|order| order_of(&order, 3));
            let shapes: Vec<_> = choices.iter().map(|choices| grouped(&factors, choices)).collect();
            let (a, b) = (Model::<u32>::random(&shapes[0], 1), Model::<u32>::random(&shapes[3], 2));
            let source = Buffer::of(&a, &from);

            let once = source
                .view()
                .permute(&signed(&p))
                .unwrap()
                .try_reshape(&shapes[1])
                .unwrap()
                .permute(&signed(&q))
                .unwrap();
            let expected = a.permute(&p).reshape(&shapes[1]).permute(&q);
            check(once, &expected, &to);

            let other = b.view().transpose().try_reshape(&expected.shape).unwrap();
            let twice =
                (once + other).try_reshape(&shapes[2]).unwrap().permute(&signed(&r)).unwrap();
            let sum =
                expected.zip(&b.permute(&[2, 1, 0]).reshape(&expected.shape), u32::wrapping_add);
            check(twice, &sum.reshape(&shapes[2]).permute(&r), &to);
        },
    );
}

#[test]
fn reshapes_under_and_over_a_broadcast() {
    property(200, ([1..9usize, 1..9, 1..40], placement()), |([m, n, k], to)| {
        let (a, b) = (Model::<u32>::random(&[m, n], 1), Model::<u32>::random(&[m, k, n], 2));
        let expected = a
            .permute(&[1, 0])
            .reshape(&[m, 1, n])
            .zip(&b, u32::wrapping_add)
            .reshape(&[k, n * m])
            .permute(&[1, 0]);
        let sum = a.view().transpose().try_reshape(&[m, 1, n]).unwrap() + b.view();
        check(sum.try_reshape(&[k, n * m]).unwrap().transpose(), &expected, &to);
    });
}

struct Lookup(Model<u32>);

impl CustomNode<3> for Lookup {
    type Elem = u32;

    fn shape(&self) -> [usize; 3] {
        self.0.shape[..].try_into().unwrap()
    }

    fn eval(&self, i: usize, j: usize) -> u32 {
        assert!(j < self.0.shape[2]);
        self.0.data[i * self.0.shape[2] + j]
    }
}

#[test]
fn custom_nodes_under_permutations_reshapes_and_broadcasts() {
    property(
        300,
        (shapes(3..=3, 6000), orders(), masks(), placement()),
        |(shape, order, mask, to)| {
            let order = order_of(&order, 3);
            let (node, b) = (
                Lookup(Model::random(&squashed(&shape, mask), 1)),
                Model::<u32>::random(&shape, 2),
            );
            let leaf = custom(&node).try_reshape(&node.0.shape).unwrap();
            check(leaf.permute(&signed(&order)).unwrap(), &node.0.permute(&order), &to);

            let expected =
                node.0.zip(&b, u32::wrapping_sub).permute(&order).reshape(&shape).permute(&order);
            let difference = (leaf - b.view()).permute(&signed(&order)).unwrap();
            check(
                difference.try_reshape(&shape).unwrap().permute(&signed(&order)).unwrap(),
                &expected,
                &to,
            );
        },
    );
}

#[test]
fn rank_32() {
    let shape: Vec<usize> = (0..32).map(|axis| if axis % 3 == 0 { 2 } else { 1 }).collect();
    property(10, (orders(), placement()), |(order, to)| {
        check_permutation::<u16>(&shape, &order, &Placement::default(), &to)
    });
}

/// Large copies whose rows share one alignment: with and without a seam between rows, with short
/// and split sides, and at every place in a line.
#[test]
fn swept_transpositions() {
    fn run<T: Sample>() {
        let cases: [(&[usize], &[usize]); 7] = [
            (&[32, 301], &[1, 0]),
            (&[304, 70], &[1, 0]),
            (&[3, 48, 7, 35], &[0, 3, 2, 1]),
            (&[16, 5, 3, 9, 33], &[2, 4, 3, 1, 0]),
            (&[48, 11, 37], &[1, 2, 0]),
            (&[2, 4400, 35], &[0, 2, 1]),
            (&[261, 3, 41], &[2, 1, 0]),
        ];
        for (shape, order) in cases {
            let model = Model::<T>::random(shape, 1);
            let (expected, permuted) =
                (model.permute(order), model.view().permute(&signed(order)).unwrap());
            // Rows are padded to whole lines, or to one line more, which leaves no seam.
            let short = expected.shape.last().unwrap().wrapping_neg() % 16;
            for (lead, pad) in thinned(0..16).map(|lead| (lead, short + lead % 3 / 2 * 16)) {
                check(
                    permuted,
                    &expected,
                    &Placement { lead, pads: vec![pad], ..Placement::default() },
                );
            }
        }
    }
    run::<f32>();
    run::<u64>();
    run::<u128>();
}

/// Strides that are multiples of a page, on either side or both.
#[test]
fn rows_that_collide_in_the_cache() {
    fn run<T: Sample>() {
        for (rows, columns) in [(70, 64), (33, 129), (130, 300), (200, 63)] {
            let padded = |extent: usize| Placement {
                pads: vec![4096 / size_of::<T>() - extent % (4096 / size_of::<T>())],
                lead: 3,
                ..Placement::default()
            };
            for (from, to) in [
                (padded(columns), Placement::default()),
                (Placement::default(), padded(rows)),
                (padded(columns), padded(rows)),
            ] {
                check_permutation::<T>(&[rows, columns], &[1, 0], &from, &to);
            }
        }
    }
    run::<u8>();
    run::<u16>();
    run::<f32>();
}

/// Such target rows pass through a buffer, in pieces of up to 64 elements.
#[test]
fn colliding_target_rows_of_every_length_and_alignment() {
    fn run<T: Sample>() {
        let line = 64 / size_of::<T>();
        let lengths = [line, line + 1, 63, 64, 65, 96, 127, 128, 129, 255, 256];
        for (k, rows) in thinned(lengths.into_iter().enumerate()) {
            let padded = |extent: usize, lead: usize| Placement {
                pads: vec![4096 / size_of::<T>() - extent],
                lead,
                ..Placement::default()
            };
            for (columns, lead) in [(16, 0), (17 + k, 5 * k), (64 + line + k, 1)] {
                for from in [Placement::default(), padded(columns, k)] {
                    check_permutation::<T>(&[rows, columns], &[1, 0], &from, &padded(rows, lead));
                }
            }
        }
    }
    run::<u8>();
    run::<u16>();
    run::<f32>();
}

/// These are computed in their inputs' order, and the narrow result is rearranged.
#[test]
fn narrowing_under_a_permutation() {
    property(
        200,
        (shapes(2..=4, 12_000), orders(), placement(), placement(), masks()),
        |(shape, order, from, to, mask)| {
            let order = order_of(&order, shape.len());
            let (a, b) =
                (Model::<f32>::random(&shape, 1), Model::<f32>::random(&squashed(&shape, mask), 2));
            let expected = a.zip(&b, |a, b| (a + b) as u8).permute(&order);
            let a = Buffer::of(&a, &from);
            check(
                (a.view() + b.view()).permute(&signed(&order)).unwrap().cast::<u8>(),
                &expected,
                &to,
            );
        },
    );
}

#[test]
fn formulas_of_short_planes_whose_rows_go_backwards_or_between_the_targets() {
    for [rows, width] in [[2, 64], [3, 70], [5, 64]] {
        let shape = [3, 23, rows, 2 * width];
        let value = |[h, i, j, k]: [usize; 4]| (h * 1000 + i * 31 + j * 7 + k * k) as i32;
        let scale = Tensor::from_fn([1, 23, 1, width], |[_, i, _, k]| (i + k) as i32);
        let wanted = Tensor::from_fn(shape, |[h, i, j, k]| match k.checked_sub(width) {
            Some(k) => value([h, i, rows - 1 - j, k]) * (i + k) as i32 + value([h, i, j, k]),
            None => value([h, i, j, k]),
        });
        for tuning in tunings() {
            let mut both = Tensor::from_fn(shape, value);
            let (left, mut right) = both.view_mut().split_at::<3>(width);
            tuning.scope(|| right.assign(left.view().flip::<2>() * &scale + left.view()));
            assert_eq!(both, wanted, "{shape:?} {tuning:?}");
        }
    }
}
