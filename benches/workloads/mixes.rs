//! Permutations and sums with arithmetic at drawn shapes and orders, from the first level of cache to memory.

use std::{array::from_fn, hint::black_box, time::Instant};

use axisfuse::prelude::*;

use crate::answers::{assert_right, floats, indices};

/// The least and the most bytes of a tensor, as powers of two.
pub const SIZES: [(f64, f64); 5] = [(12., 16.), (16., 17.), (17., 21.), (21., 24.), (24., 26.)];

const DRAWS: usize = 16;

/// The orders that move the last axis.
const ORDERS: [[usize; 3]; 4] = [[0, 2, 1], [2, 1, 0], [2, 0, 1], [1, 2, 0]];

type Cube = Tensor<f32, 3>;

/// `a` and `b` have the formula's shape under the order `p`, `c` under `q`, and `d` as it is.
struct Operands {
    a: Cube,
    b: Cube,
    c: Cube,
    d: Cube,
    bias: Cube,
    p: Permutation<3>,
    q: Permutation<3>,
    /// The axis that `bias` lies along, and that is summed.
    along: usize,
}

#[derive(Clone, Copy)]
pub struct Form {
    fused: fn(&Operands, &mut Cube),
    /// Its buffers have the shapes of `a`, and twice of the formula.
    steps: fn(&Operands, &mut Cube, &mut [Cube; 3]),
    /// From the elements of the five tensors.
    element: fn([f32; 5]) -> f32,
    sums: bool,
}

pub const ALL: &[(&str, Form)] = &[
    (
        "a' + d",
        Form {
            fused: |it, dst| dst.assign(it.a.permute(it.p) + &it.d),
            steps: |it, dst, [_, u, _]| {
                u.assign(it.a.permute(it.p));
                dst.assign(&*u + &it.d);
            },
            element: |[a, _, _, d, _]| a + d,
            sums: false,
        },
    ),
    (
        "relu(a' + bias)",
        Form {
            fused: |it, dst| dst.assign((it.a.permute(it.p) + &it.bias).maximum(0.0)),
            steps: |it, dst, [_, u, _]| {
                u.assign(it.a.permute(it.p));
                dst.assign((&*u + &it.bias).maximum(0.0));
            },
            element: |[a, .., bias]| (a + bias).max(0.0),
            sums: false,
        },
    ),
    (
        "a' + c''",
        Form {
            fused: |it, dst| dst.assign(it.a.permute(it.p) + it.c.permute(it.q)),
            steps: |it, dst, [_, u, v]| {
                u.assign(it.a.permute(it.p));
                v.assign(it.c.permute(it.q));
                dst.assign(&*u + &*v);
            },
            element: |[a, _, c, ..]| a + c,
            sums: false,
        },
    ),
    (
        "(a + b)'",
        Form {
            fused: |it, dst| dst.assign((&it.a + &it.b).permute(it.p)),
            steps: |it, dst, [t, ..]| {
                t.assign(&it.a + &it.b);
                dst.assign(t.permute(it.p));
            },
            element: |[a, b, ..]| a + b,
            sums: false,
        },
    ),
    (
        "(a * b)' + d",
        Form {
            fused: |it, dst| dst.assign((&it.a * &it.b).permute(it.p) + &it.d),
            steps: |it, dst, [t, u, _]| {
                t.assign(&it.a * &it.b);
                u.assign(t.permute(it.p));
                dst.assign(&*u + &it.d);
            },
            element: |[a, b, _, d, _]| a * b + d,
            sums: false,
        },
    ),
    (
        "(a + b)' * 2 - c''",
        Form {
            fused: |it, dst| dst.assign((&it.a + &it.b).permute(it.p) * 2.0 - it.c.permute(it.q)),
            steps: |it, dst, [t, u, v]| {
                t.assign(&it.a + &it.b);
                u.assign(t.permute(it.p));
                v.assign(it.c.permute(it.q));
                dst.assign(&*u * 2.0 - &*v);
            },
            element: |[a, b, c, ..]| (a + b) * 2.0 - c,
            sums: false,
        },
    ),
    (
        "sum((a - b)'^2)",
        Form {
            fused: |it, dst| sum_to(dst, (&it.a - &it.b).powi(2).permute(it.p), it.along),
            steps: |it, dst, [t, ..]| {
                t.assign((&it.a - &it.b).powi(2));
                sum_to(dst, t.permute(it.p), it.along);
            },
            element: |[a, b, ..]| (a - b).powi(2),
            sums: true,
        },
    ),
    (
        "sum(abs(d * bias))",
        Form {
            fused: |it, dst| sum_to(dst, (&it.d * &it.bias).abs(), it.along),
            steps: |it, dst, [_, u, _]| {
                u.assign((&it.d * &it.bias).abs());
                sum_to(dst, &*u, it.along);
            },
            element: |[.., d, bias]| (d * bias).abs(),
            sums: true,
        },
    ),
];

fn sum_to(dst: &mut Cube, terms: impl Expr<Elem = f32, Rank = Rank<3>>, axis: usize) {
    match axis {
        0 => dst.assign(terms.sum_axis::<0>().keep_axes()),
        1 => dst.assign(terms.sum_axis::<1>().keep_axes()),
        _ => dst.assign(terms.sum_axis::<2>().keep_axes()),
    }
}

/// What `order` makes `permuted` of.
fn unpermuted(permuted: [usize; 3], order: [usize; 3]) -> [usize; 3] {
    from_fn(|axis| permuted[order.iter().position(|&it| it == axis).expect("it is an order")])
}

/// The speed of the line over that of its steps, for one draw. Each runs a few times in a row, with its own data in the cache.
fn measure(form: Form, (least, most): (f64, f64), draw: usize) -> f64 {
    let dice = &indices(8 * DRAWS, 1000)[8 * draw..];
    let share = |k: usize| dice[k] as f64 / 1000.0;
    let (count, weights) =
        ((least + (most - least) * share(0)).exp2() / 4.0, [1, 2, 3].map(|k| 0.7 + 0.6 * share(k)));
    let shape = weights.map(|it| count.powf(it / weights.iter().sum::<f64>()) as usize);
    let shape = shape.map(|it| if share(4) < 0.4 && it > 32 { it / 32 * 32 } else { it });
    let (p, q, along) = (ORDERS[draw % 4], ORDERS[draw / 4 % 4], dice[5] % 3);
    let only =
        |index: [usize; 3], otherwise| from_fn(|k| if k == along { index[k] } else { otherwise });
    let order = |it: [usize; 3]| Permutation::new(it.map(|axis| axis as isize)).expect("it is one");
    let it = &Operands {
        a: floats(unpermuted(shape, p), 1),
        b: floats(unpermuted(shape, p), 2),
        c: floats(unpermuted(shape, q), 3),
        d: floats(shape, 4),
        bias: floats(only(shape, 1), 5),
        p: order(p),
        q: order(q),
        along,
    };
    let terms = if form.sums { only(shape, 1) } else { [1; 3] };
    let [mut fused, mut steps] = [from_fn(|k| shape[k] / terms[k]); 2].map(Tensor::zeros);
    let (buffers, mut best) = (&mut [it.a.shape(), shape, shape].map(Tensor::zeros), [f64::MAX; 2]);
    for round in 0..if count < 1e5 { 240 } else { 24 } {
        let (turn, start) = (round / 4 % 2, Instant::now());
        match turn {
            0 => (form.fused)(it, black_box(&mut fused)),
            _ => (form.steps)(it, black_box(&mut steps), buffers),
        }
        best[turn] = best[turn].min(start.elapsed().as_secs_f64());
    }
    let term = |at: [usize; 3]| {
        let (ab, c) = (unpermuted(at, p), unpermuted(at, q));
        (form.element)([it.a[ab], it.b[ab], it.c[c], it.d[at], it.bias[only(at, 0)]])
    };
    assert_right([&fused, &steps], |at| {
        (0..terms[along]).map(|k| term(from_fn(|axis| at[axis] + only([k; 3], 0)[axis]))).sum()
    });
    best[1] / best[0]
}

/// The geometric mean of the draws of one size.
pub fn speed(form: Form, size: (f64, f64)) -> f64 {
    ((0..DRAWS).map(|draw| measure(form, size, draw).ln()).sum::<f64>() / DRAWS as f64).exp()
}
