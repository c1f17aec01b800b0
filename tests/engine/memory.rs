//! Assignment uses no heap and little stack.

use axisfuse::prelude::*;

use crate::{allocator::metered, common::*};

#[test]
fn assignment_allocates_nothing() {
    let (a, bytes) = (Tensor::full([70, 50, 90], 1.0f32), Tensor::full([50, 70, 90], 1u8));
    let (mut dst, mut spaced) = (Tensor::zeros([90, 50, 70]), vec![0.0; 2 * a.len()]);
    let prepared = Prepared::new(&dst, a.transpose()).unwrap();
    for tuning in tunings() {
        let work = || {
            dst.assign(swapaxis::<2, 0>(&a));
            dst.assign((&a + &a).transpose() * 2.0 - bytes.permute(perm![2, 0, 1]).cast::<f32>());
            dst += a.transpose().reshape([70, 50, 90]).transpose();
            prepared.try_assign(&mut dst, a.transpose()).unwrap();
            dst.view_mut()
                .into_dyn()
                .try_assign(a.view().into_dyn().permute(&[2, 1, 0]).unwrap())
                .unwrap();
            ViewMut::with_strides([90, 50, 70], [7000, 140, 2], 0, &mut spaced)
                .unwrap()
                .assign(-a.transpose());
        };
        assert_eq!(metered(|| _ = tuning.scope(work)), [0, 0], "{tuning:?}");
    }
    assert_eq!(metered(|| drop(a.transpose().to_tensor())), [4 * a.len(); 2]);
}

/// Each level of the closure holds a static buffer, until the innermost have none.
#[test]
fn nested_assignments_share_no_working_memory_and_take_no_heap() {
    fn pool_within(inputs: &[Tensor<u32, 2>], outputs: &mut [Tensor<u32, 2>]) {
        let ([input, inputs @ ..], [output, outputs @ ..]) = (inputs, outputs) else { return };
        let rest = std::cell::RefCell::new(Some(outputs));
        let counted = input.map(|x| {
            // By now some of this level's block has been computed.
            if x % 100_000 == 5000
                && let Some(outputs) = rest.take()
            {
                pool_within(inputs, outputs);
            }
            x + 1
        });
        output.assign(counted.max_pool(axes![0, 1], Window::new([3, 3])));
    }
    let value = |level: usize, [i, j]: [usize; 2]| (100_000 * level + 315 * i + j) as u32;
    let inputs: Vec<_> =
        (0..20).map(|level| Tensor::from_fn([315, 315], |at| value(level, at))).collect();
    let mut outputs = vec![Tensor::zeros([313, 313]); inputs.len()];
    on_a_stack_of(STACK, || assert_eq!(metered(|| pool_within(&inputs, &mut outputs)), [0, 0]));
    for (level, output) in outputs.iter().enumerate() {
        assert!(*output == Tensor::from_fn([313, 313], |[i, j]| value(level, [i + 2, j + 2]) + 1));
    }
    let line = inputs[0].map(|x| x + 1).max_pool(axes![0, 1], Window::new([3, 3]));
    let plan = Prepared::new(&outputs[0], line).unwrap().to_string();
    assert_eq!(plan.contains("works in a static buffer"), cfg!(any(unix, windows)), "{plan}");
}

#[test]
fn a_small_value_is_stored_in_a_static_buffer() {
    let input = Tensor::from_fn([300, 500], |[i, j]| (i * j % 1009) as u32);
    let columns = Vec::from_iter((0..300usize).map(|i| i * i % 100));
    let line = input.max_pool(axes![1], Window::new([5]).stride([5]));
    let line = line.pick(&columns) + line.sum_axis::<1>();
    let mut output = Tensor::zeros([300]);
    assert_eq!(metered(|| output.assign(line)), [0, 0]);
    let pooled = |i: usize, j: usize| (0..5).map(|k| input[[i, 5 * j + k]]).max().unwrap();
    let sum = |i: usize| (0..100).map(|j| pooled(i, j)).sum::<u32>();
    assert_eq!(output, Tensor::from_fn([300], |[i]| pooled(i, columns[i]) + sum(i)));
    let plan = Prepared::new(&output, line).unwrap().to_string();
    assert_eq!(plan.contains("bytes in a static buffer"), cfg!(any(unix, windows)), "{plan}");
}

#[test]
fn the_windows_and_broadcasts_that_a_reduction_reads_are_not_stored() {
    let (a, rows) = (Tensor::full([96, 40, 96], 1.0f32), Tensor::full([300, 1, 200], 1.0f32));
    let pooled = (&a + a.transpose()).exp().max_pool(axes![0, 2], Window::new([7, 7]));
    let [bytes, _] = metered(|| assert_eq!(pooled.to_tensor()[[89, 39, 89]].round(), 7.0));
    assert!(bytes < 8 * 4 * a.len(), "{bytes}");

    let columns = Tensor::full([1, 200, 300], 2.0f32);
    let terms = &rows * columns.swapaxis::<1, 2>();
    let sums =
        || [terms.sum_axis::<0>().to_tensor()[[0, 0]], terms.sum_axis::<2>().to_tensor()[[0, 0]]];
    let [bytes, _] = metered(|| assert_eq!(sums(), [600.0, 400.0]));
    assert!(bytes < 300 * 300 * 200, "{bytes}");
}

#[test]
fn a_panic_while_materialising_leaks_nothing() {
    let a = Tensor::full([70, 90], 1);
    let fail = |_| -> i32 { std::panic::resume_unwind(Box::new(())) };
    let [allocated, freed] = metered(|| {
        assert!(std::panic::catch_unwind(|| a.transpose().map(fail).to_tensor()).is_err())
    });
    assert_eq!(allocated, freed);
}

/// An overflow aborts the whole test run.
fn on_a_stack_of(bytes: usize, work: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(bytes);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap());
}

#[test]
#[ignore = "needs an optimised build"]
fn thirty_two_leaves_fit_in_128_kib_of_stack() {
    let in_small_thread = |work: &mut (dyn FnMut() + Send)| on_a_stack_of(128 << 10, work);
    let (a, mut dst) = (Tensor::full([300, 600], 1.0f64), Tensor::zeros([600, 300]));
    let t = a.transpose();
    let eight = ((t + t) + (t + t)) + ((t + t) + (t + t));
    for tuning in tunings() {
        in_small_thread(&mut || _ = tuning.scope(|| dst.assign(eight)));
        assert_eq!(dst[[599, 299]], 8.0);
        in_small_thread(&mut || _ = tuning.scope(|| dst.assign((eight + eight) + (eight + eight))));
        assert_eq!(dst[[599, 299]], 32.0);
    }

    let nested = ((&a + &a).transpose() + t).transpose() * 2.0;
    let mut like = a.clone();
    for tuning in tunings() {
        in_small_thread(&mut || _ = tuning.scope(|| like.assign(nested)));
        assert_eq!(like[[299, 599]], 6.0);
    }

    // An axis move, or a costly function, after each of 31 additions.
    let (tall, mut square) = (Tensor::full([232, 200], 1.0f64), Tensor::zeros([200, 200]));
    let part = |k: usize| tall.slice::<0>(k..k + 200);
    macro_rules! chain {
        ($then:ident) => {
            chain!($then, part(0); 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
        };
        ($then:ident, $x:expr;) => { $x };
        ($then:ident, $x:expr; $k:tt $($rest:tt)*) => { chain!($then, ($x + part($k)).$then(); $($rest)*) };
    }
    let (turned, squashed) = (chain!(transpose), chain!(tanh));
    let settled = (0..31).fold(1.0f64, |x, _| (x + 1.0).tanh());
    for tuning in tunings() {
        in_small_thread(&mut || _ = tuning.scope(|| square.assign(turned)));
        assert_eq!(square[[199, 198]], 32.0);
        in_small_thread(&mut || _ = tuning.scope(|| square.assign(squashed)));
        assert!((square[[199, 198]] - settled).abs() < 1e-12);
    }

    // The largest that need no plan, with a buffer for inner results and for copied inputs.
    let (bytes, mut few) = (Tensor::full([1330, 7, 7], 1u8), Tensor::zeros([1330, 7, 7]));
    let turned = bytes.swapaxis::<1, 2>();
    in_small_thread(&mut || few.assign((&bytes + &bytes).swapaxis::<1, 2>() + turned));
    assert_eq!(few[[1329, 6, 5]], 3);

    // No two of these are equal.
    let wide = Tensor::full([332, 600], 1.0f64);
    let two = |k: usize| {
        wide.slice::<0>(k..k + 300).transpose() + wide.slice::<0>(k + 1..k + 301).transpose()
    };
    let eight = |k| (two(k) + two(k + 2)) + (two(k + 4) + two(k + 6));
    let line = (eight(0) + eight(8)) - (eight(16) - eight(24));
    for tuning in tunings() {
        in_small_thread(&mut || _ = tuning.scope(|| dst.assign(line)));
        assert_eq!(dst[[599, 299]], 16.0);
    }
}

/// Batches of small matrices of bytes pass through a buffer on the stack, and a high rank makes a large graph.
#[test]
#[ignore = "needs an optimised build"]
fn thirty_two_leaves_of_a_high_rank_fit_there_too() {
    let (batch, mut dst) =
        (Tensor::full([72, 2, 3, 20, 7, 7], 1u8), Tensor::zeros([40, 2, 3, 20, 7, 7]));
    let (some, mut few) = (Tensor::full([1200, 7, 7], 1u8), Tensor::zeros([1200, 7, 7]));
    let part = |k: usize| batch.slice::<0>(k..k + 40);
    macro_rules! chain {
        ($x:expr;) => { $x };
        ($x:expr; $k:tt $($rest:tt)*) => { chain!(($x + part($k)).swapaxis::<4, 5>(); $($rest)*) };
    }
    let (short, turned) = (chain!(part(0); 1 2 3), |k| part(k).swapaxis::<4, 5>());
    let nested =
        (((turned(0) + part(1)).swapaxis::<4, 5>() + part(2)).swapaxis::<4, 5>() + part(3)) * short;
    let long = chain!(short; 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    for tuning in tunings() {
        on_a_stack_of(128 << 10, || _ = tuning.scope(|| dst.assign(turned(0))));
        assert_eq!(dst[[39, 1, 2, 19, 6, 5]], 1);
        on_a_stack_of(128 << 10, || {
            _ = tuning.scope(|| few.assign(&some + some.swapaxis::<1, 2>()))
        });
        assert_eq!(few[[1199, 6, 5]], 2);
        on_a_stack_of(128 << 10, || _ = tuning.scope(|| dst.assign(nested)));
        assert_eq!(dst[[39, 1, 2, 19, 6, 5]], 16);
        on_a_stack_of(128 << 10, || _ = tuning.scope(|| dst.assign(long)));
        assert_eq!(dst[[39, 1, 2, 19, 6, 5]], 32);
    }
}

/// A large pass is cut at seams, and its parts run beneath the frames that cut it.
#[test]
#[ignore = "needs an optimised build"]
fn a_level_of_pads_or_joins_adds_at_most_12_kib() {
    let (a, mut dst) = (Tensor::full([104, 60, 70], 1.0f32), Tensor::zeros([72, 62, 74]));
    let turned = |k: usize| a.slice::<0>(k..k + 72).transpose();
    let padded = |k: usize| turned(k).pad([(1, 1); 3], Border::Edge);
    let pads = |k| (padded(k) + padded(k + 1)) + (padded(k + 2) + padded(k + 3));
    let four = |k| (turned(k) + turned(k + 1)) + (turned(k + 2) + turned(k + 3));
    let sixteen = |k| (four(k) + four(k + 4)) + (four(k + 8) + four(k + 12));
    let many_pads = pads(0) + pads(4);
    let one_pad = (sixteen(0) + sixteen(16)).pad([(1, 1); 3], Border::Constant(0.0));
    let (join, mut joined) = (sixteen(0).concat::<0>(sixteen(16)), Tensor::zeros([140, 60, 72]));
    let (deep, mut wider) =
        (Tensor::full([300, 4, 3, 3, 3, 3, 3], 1.0f32), Tensor::zeros([5, 5, 5, 5, 5, 6, 300]));
    let mut widths = [(1, 1); 7];
    widths[6] = (0, 0);
    let many_cuts = deep.transpose().pad(widths, Border::Constant(0.0));
    for tuning in tunings() {
        on_a_stack_of(140 << 10, || _ = tuning.scope(|| dst.assign(many_pads)));
        assert_eq!(dst[[71, 61, 73]], 8.0);
        on_a_stack_of(140 << 10, || _ = tuning.scope(|| dst.assign(one_pad)));
        assert_eq!([dst[[70, 60, 72]], dst[[71, 61, 73]]], [32.0, 0.0]);
        on_a_stack_of(140 << 10, || _ = tuning.scope(|| joined.assign(join)));
        assert_eq!(joined[[139, 59, 71]], 16.0);
        on_a_stack_of(140 << 10, || _ = tuning.scope(|| wider.assign(many_cuts)));
        assert_eq!(wider.view().sum(), deep.len() as f32);
    }
}

#[test]
fn fifty_levels_fit_in_2_mib_of_stack_and_need_no_heap() {
    macro_rules! padded {
        ($x:expr;) => { $x };
        ($x:expr; $level:tt $($levels:tt)*) => {
            padded!($x.pad([(1, 0), (0, 1)], Border::Constant($level)); $($levels)*)
        };
    }
    on_a_stack_of(2 << 20, || {
        let (x, mut dst) = (Tensor::full([40, 40], 0), Tensor::zeros([90, 90]));
        let line = padded!(&x;
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25
            26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50);
        assert_eq!(metered(|| dst.assign(line)), [0, 0]);
        assert_eq!(
            dst,
            Tensor::from_fn([90, 90], |[i, j]| (50 - i as i32).max(j as i32 - 39).max(0))
        );
    });
}
