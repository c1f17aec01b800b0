//! How often an element is computed. No cost grows exponentially with depth or with mentions.

use std::{cell::Cell, ops};

use axisfuse::{Element, prelude::*, tuning::Tuning};

use crate::{allocator::metered, common::*};

thread_local!(static PRODUCTS: Cell<usize> = const { Cell::new(0) });

/// A number whose multiplications are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counted(i32);

impl Element for Counted {}

impl ops::Mul for Counted {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        PRODUCTS.set(PRODUCTS.get().wrapping_add(1));
        Self(self.0.wrapping_mul(other.0))
    }
}

impl ops::Sub for Counted {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

const N: usize = 96;

fn matrix() -> Tensor<i32, 2> {
    Tensor::from_fn([N; 2], |[i, j]| ((i * i + 7 * j) % 23) as i32 - 9)
}

/// `x`, with each read of an element counted as a product.
fn counted(x: &Tensor<i32, 2>) -> impl Expr<Elem = i32, Rank = Rank<2>> {
    x.map(|x| (Counted(x) * Counted(1)).0)
}

/// Checks `line` against its definition, and gives the most products that any tuning took.
#[track_caller]
fn products<T: Element + PartialEq, const R: usize>(
    line: impl Expr<Elem = T, Rank = Rank<R>>,
    expected: &Tensor<T, R>,
) -> usize {
    let count = |tuning: Tuning| {
        PRODUCTS.set(0);
        assert!(tuning.scope(|| line.to_tensor()).0 == *expected, "{tuning:?}");
        PRODUCTS.get()
    };
    tunings().into_iter().map(count).max().unwrap()
}

#[test]
fn equal_subexpressions_are_computed_once() {
    let x = matrix().map(Counted).to_tensor();
    let (p, same) = (&x * x.transpose(), &x * x.transpose());
    let whole = p.to_tensor();
    assert_eq!(products(p - same.flip::<0>(), &(&whole - whole.flip::<0>()).to_tensor()), N * N);

    let four = (p * p) * (p * p);
    let sixteen = (four * four) * (four * four);
    let mut expected = whole.clone();
    for _ in 0..4 {
        expected = (&expected * &expected).to_tensor();
    }
    assert_eq!(products(sixteen, &expected), 5 * N * N);
}

#[test]
fn operands_that_differ_are_not_merged() {
    let (x, y) = (matrix(), (&matrix() + 1).to_tensor());
    let (rows, others) = ([3, 1, 2], [3, 1, 0]);
    let line = (&x * 2 - &x * 3) + (&x * 2 - &y * 2);
    assert_eq!(line.to_tensor(), (-&x - 2).to_tensor());
    let taken = (x.take::<0>(&rows) - x.take::<0>(&others)).to_tensor();
    assert_eq!(taken, Tensor::from_fn([3, N], |[i, j]| x[[rows[i], j]] - x[[others[i], j]]));
    let zeros = Tensor::full([N], -0.0f32);
    let signs = (1.0 / (&zeros + 0.0)).minimum(1.0 / (&zeros + -0.0)).to_tensor();
    assert_eq!(signs, Tensor::full([N], f32::NEG_INFINITY));
}

#[test]
fn a_broadcast_operand_is_computed_at_its_own_size() {
    let x = matrix().map(Counted).to_tensor();
    let row = x.slice::<0>(..1);
    let expected = (&x - &(row * row).to_tensor()).to_tensor();
    assert_eq!(products(&x - row * row, &expected), N);
}

#[test]
fn a_closure_is_called_for_each_mention_unless_it_is_cached() {
    let x = matrix();
    let (expected, plain) = ((&x - x.transpose()).to_tensor(), counted(&x).lazy());
    assert_eq!(products(plain - plain.transpose(), &expected), 2 * N * N);
    let cached = plain.cache();
    assert_eq!(products(cached - cached.transpose(), &expected), N * N);

    let (row, other) = (plain.slice::<0>(..1).cache(), (plain + 1).slice::<0>(..1).cache());
    assert_eq!(products(&x + other - row, &(&x + 1).to_tensor()), 2 * N);
}

#[test]
fn beneath_a_reduction_a_closure_with_no_state_is_shared() {
    let x = matrix();
    let (sums, expected) = (counted(&x).sum_axis::<0>(), (x.sum_axis::<0>() * 2).to_tensor());
    assert_eq!(products(sums + sums, &expected), N * N);

    let scaled = |by: i32| x.map(move |x| x * by).sum_axis::<0>();
    assert_eq!((scaled(3) - scaled(1)).to_tensor(), expected);
    let line = x.map(|x| x * 3).sum_axis::<0>() - x.map(|x| x).sum_axis::<0>();
    assert_eq!(line.to_tensor(), expected);
    let x = &x;
    let row = |by: i32| from_index([N, N], move |[i, j]| x[[i, j]] * by).sum_axis::<0>();
    assert_eq!((row(3) - row(1)).to_tensor(), expected);
}

#[test]
fn nodes_with_indices_are_equal_only_if_those_are() {
    let (x, rows) = (Tensor::<i32, 2>::zeros([2, 3]), [[0, 1], [2, 1]]);
    let puts = (x.put(&rows[0], 5) - x.put(&rows[1], 5)).to_tensor();
    assert_eq!(puts, Tensor::from([[5, 0, -5], [0, 0, 0]]));
    let [good, bad] = [[0, 1], [0, 3]].map(Tensor::from);
    assert!((good.one_hot::<i32>(3) + bad.one_hot::<i32>(3)).try_to_tensor().is_err());

    let marked = x.put(&rows[0], 5) + good.one_hot::<i32>(3);
    let plan = Prepared::new(&x, marked * marked).unwrap().to_string();
    assert_eq!([plan.matches("equal").count(), plan.matches("generate").count()], [0, 2], "{plan}");
}

#[test]
fn a_sum_along_three_directions_goes_through_the_destination_unless_it_may_panic() {
    let cube =
        |seed| Model::<u32>::random(&[24; 3], seed).view().into_rank::<3>().unwrap().to_tensor();
    let (a, b, mut dst) = (cube(1), cube(2), cube(3));
    let line = a.permute(perm![2, 1, 0]) * 2 - b.permute(perm![0, 2, 1]);
    let expected = Tensor::from_fn([24; 3], |[i, j, k]| line.plan().eval(24 * i + j, k));
    Tuning::default().tile_bytes(1024).scope(|| {
        let plan = Prepared::new(&dst, line).unwrap().to_string();
        assert!(plan.contains("], the destination"), "{plan}");
        assert!(!Prepared::new(&dst, line.map(|x| x)).unwrap().to_string().contains("pass 2"));
        assert_eq!(metered(|| dst.assign(line)), [0, 0]);
    });
    assert_eq!(dst, expected);
}

#[test]
fn chained_pools_cost_no_more_with_depth() {
    fn pool(x: impl Expr<Elem = i32, Rank = Rank<2>>) -> impl Expr<Elem = i32, Rank = Rank<2>> {
        x.pad([(1, 1); 2], Border::Constant(0)).sum_pool(axes![0, 1], Window::new([3, 3]))
    }
    let x = matrix();
    let mut expected = x.clone();
    for _ in 0..6 {
        expected = pool(&expected).to_tensor();
    }
    let line = pool(pool(pool(pool(pool(pool(counted(&x)))))));
    assert!(products(line, &expected) <= 2 * N * N);

    // With no heap, each block computes its own halo.
    let mut dst = Tensor::zeros([N; 2]);
    PRODUCTS.set(0);
    assert_eq!(metered(|| dst.assign(line)), [0, 0]);
    assert!(dst == expected && PRODUCTS.get() <= 4 * N * N, "{}", PRODUCTS.get());
}

#[test]
fn a_stencil_applied_again_and_again_costs_no_more_with_depth() {
    fn step<E: Expr<Elem = Counted, Rank = Rank<2>>>(
        x: E,
    ) -> impl Expr<Elem = Counted, Rank = Rank<2>> {
        x.slice::<0>(1..) * x.slice::<0>(..-1)
    }
    let x = matrix().map(Counted).to_tensor();
    let mut expected = x.clone();
    for _ in 0..6 {
        expected = step(&expected).to_tensor();
    }
    let line = step(step(step(step(step(step(&x))))));
    assert!(products(line, &expected) <= 8 * N * N);
}

#[test]
fn a_division_that_nothing_asks_for_does_not_trap() {
    let (x, divisors) = (matrix(), Tensor::from_fn([N; 2], |[i, _]| i as i32));
    let quotients = (&x / &divisors).slice::<0>(1..);
    let (few, divisors) = (Tensor::from([[5, 6], [7, 8]]), Tensor::from([[0, 2], [0, 4]]));
    assert_eq!((&few / &divisors).transpose().slice::<0>(1..).to_tensor(), Tensor::from([[3, 2]]));
    let window = Window::new([3, 3]);
    let (whole, line) = (quotients.to_tensor(), quotients.max_pool(axes![0, 1], window));
    assert_eq!(products(line, &whole.max_pool(axes![0, 1], window).to_tensor()), 0);
    assert_eq!(
        products(quotients - quotients.flip::<0>(), &(&whole - whole.flip::<0>()).to_tensor()),
        0
    );
}

#[test]
fn softmax_makes_one_pass_and_stores_nothing() {
    let x = Tensor::full([4096, 1024], 1f32);
    let powers = (&x - x.max_axis::<1>().keep_axes()).exp();
    let plan = Prepared::new(&x, powers / powers.sum_axis::<1>().keep_axes()).unwrap().to_string();
    assert!(!plan.contains("pass 2") && plan.contains("stores nothing"), "{plan}");
    assert_eq!(plan.matches("exp").count(), 1, "{plan}");
}

#[test]
#[cfg(feature = "matrixmultiply")]
fn a_product_that_is_mentioned_twice_is_computed_once() {
    let m = matrix().cast::<f32>().to_tensor();
    let (p, whole) = (m.dot(&m), m.dot(&m).to_tensor());
    let plan = Prepared::new(&m, p - p.transpose()).unwrap().to_string();
    assert_eq!(plan.matches("dot").count(), 1, "{plan}");
    assert_eq!((p - p.transpose()).to_tensor(), (&whole - whole.transpose()).to_tensor());
}

#[test]
#[cfg(feature = "matrixmultiply")]
fn a_slice_of_a_product_reads_only_its_rows() {
    let m = matrix();
    let expected = m.dot(&m).to_tensor().slice::<0>(40..44).to_tensor();
    assert!(products(counted(&m).dot(&m).slice::<0>(40..44), &expected) <= N * N / 4);
}

#[test]
fn a_plan_for_equal_operands_runs_different_ones() {
    let (p, q) = (matrix(), (&matrix() * 3).to_tensor());
    let mut dst = Tensor::zeros([N; 2]);
    let prepared = Prepared::new(&dst, p.transpose() + p.transpose()).unwrap();
    prepared.try_assign(&mut dst, p.transpose() + q.transpose()).unwrap();
    assert_eq!(dst, (p.transpose() * 4).to_tensor());
}

#[test]
fn a_closure_is_kept_beneath_a_lookup_only_if_that_asks_for_all_of_it() {
    for (list, asked) in [([2, 0, 1, 1, 0, 2, 2, 1, 0], 3), ([2, 0, 0, 2, 0, 2, 2, 0, 0], 2)] {
        let calls = [const { std::cell::Cell::new(0) }; 3];
        let counted = from_index([5000, 3], |[i, j]| {
            calls[j].set(calls[j].get() + 1);
            i * 3 + j
        });
        let expected = Tensor::from_fn([5000, 9], |[i, j]| i * 3 + list[j]);
        assert_eq!(counted.take::<1>(&list).to_tensor(), expected);
        assert_eq!(calls[1].get(), if asked == 3 { 5000 } else { 0 });
    }
}
