//! Assignment on several threads.

use std::{
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    time::{Duration, Instant},
};

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

use crate::common::*;

#[test]
fn any_number_of_threads_gives_the_reference() {
    let pools = [1, 2, 5].map(pool);
    property(
        120,
        (shapes(0..=5, 20_000), orders(), placement(), placement(), 0..3usize),
        |(shape, order, from, to, pool)| {
            let (a, order) = (Model::<u16>::random(&shape, 1), order_of(&order, shape.len()));
            let wanted = [1, 4]
                .map(|factor| Buffer::of(&a.permute(&order).map(|x| x.wrapping_mul(factor)), &to));
            let source = Buffer::of(&a, &from);
            let permuted = source.view().permute(&signed(&order)).unwrap();
            for tuning in tunings().into_iter().map(|tuning| tuning.threads_from(0)) {
                let mut actual = wanted[0].blank();
                pools[pool].install(|| tuning.scope(|| actual.view_mut().par_assign(permuted)));
                actual.assert_same(&wanted[0], &tuning);
                pools[pool]
                    .install(|| tuning.scope(|| actual.view_mut().par_add_assign(permuted * 3)));
                actual.assert_same(&wanted[1], &tuning);
            }
        },
    );
}

/// Shares that overlapped would compute an element twice, and one that left a streamed line waiting
/// would lose it.
#[test]
fn threads_share_each_path_and_compute_each_element_once() {
    let (isa, count) = (Isa::available().last().unwrap(), 96 * 301);
    let (model, tiles) =
        (Model::<u32>::random(&[96, 301], 1), Tuning::default().isa(isa).tile_bytes(2048));
    let (turned, transposed) = (model.view().transpose(), model.permute(&[1, 0]));
    let copy = model.clone();
    let gathered = turned.try_reshape(&[96, 301]).unwrap().transpose();
    let positions = Model { shape: model.shape.clone(), data: (0..count as u32).collect() };
    let visits: Vec<_> = (0..count).map(|_| AtomicU8::new(0)).collect();
    let counted = positions.view().transpose().map(|k| {
        assert_eq!(visits[k as usize].fetch_add(1, Relaxed), 0, "element {k}");
        model.data[k as usize]
    });
    for (lead, threads) in (0..16).zip([2, 3, 5].into_iter().cycle()) {
        let check =
            |expected, tuning: Tuning, path, assign: &(dyn Fn(DynViewMut<'_, u32>) + Sync)| {
                let wanted = Buffer::of(expected, &Placement { lead, ..Placement::default() });
                let (mut actual, tuning) = (wanted.blank(), tuning.threads_from(0));
                let ((), report) =
                    pool(threads).install(|| tuning.scope(|| assign(actual.view_mut())));
                assert!(report.took(Path::Threaded) && report.took(path), "{path:?}: {report:?}");
                actual.assert_same(&wanted, &(path, threads));
            };
        for (tuning, path) in [(tiles, Path::Tiled), (tiles.stream_from(0), Path::Streamed)] {
            check(&transposed, tuning, path, &|mut dst| dst.par_assign(counted));
            assert!(visits.iter().all(|visits| visits.swap(0, Relaxed) == 1));
        }
        let twice = turned * 2 - copy.view().transpose();
        check(&transposed, tiles.stream_from(0), Path::Turned, &|mut dst| dst.par_assign(twice));
        if isa != Isa::Portable {
            check(&transposed, tiles.stream_from(0), Path::Swept, &|mut dst| {
                dst.par_assign(turned)
            });
        }
        let expected = transposed.reshape(&[96, 301]).permute(&[1, 0]);
        check(&expected, tiles, Path::Gathered, &|mut dst| dst.par_assign(gathered));
    }
}

/// No thread goes on until all have come, so one that never gets work leaves the others waiting.
#[test]
fn every_thread_takes_part_wherever_the_working_memory_is() {
    let x = Tensor::<f32, 2>::zeros([1024, 1024]);
    for (threads, on_heap) in [(2, false), (2, true), (3, true)] {
        let (seen, patience) = (AtomicU8::new(0), Instant::now() + Duration::from_secs(120));
        let met = x.map(|x| {
            seen.fetch_or(1 << rayon::current_thread_index().unwrap(), Relaxed);
            while seen.load(Relaxed).count_ones() < threads && Instant::now() < patience {
                std::thread::yield_now();
            }
            x
        });
        let (mut dst, softmax) = (x.clone(), met.softmax::<1>());
        assert!(Prepared::new(&dst, softmax).unwrap().to_string().contains("works on the heap"));
        let work = || if on_heap { dst.par_assign(softmax) } else { dst.par_assign(met) };
        pool(threads as usize).install(|| Tuning::default().threads_from(1 << 20).scope(work).0);
        assert_eq!(seen.load(Relaxed).count_ones(), threads, "on the heap: {on_heap}");
    }
}

#[test]
fn only_large_jobs_leave_the_calling_thread() {
    let threaded = |threads, n| {
        let (a, mut dst) = (Tensor::full([n, n], 1.0f32), Tensor::zeros([n, n]));
        pool(threads).install(|| {
            Tuning::default().scope(|| dst.par_assign(a.transpose())).1.took(Path::Threaded)
        })
    };
    assert_eq!([threaded(2, 100), threaded(2, 2000), threaded(1, 2000)], [false, true, false]);
}

#[test]
fn every_form() {
    let (a, mut dst) = (Tensor::from([[1, 2], [3, 4]]), Tensor::zeros([2, 2]));
    dst.try_par_assign(swapaxis::<1, 0>(&a)).unwrap();
    dst.par_mul_assign(10);
    dst.par_sub_assign(&a);
    dst.par_div_assign(2);
    dst.par_assign_with(&a * 4, i32::max);
    assert!(
        dst.try_par_assign(a.reshape([1, 4])).is_err()
            && dst.try_par_assign_with(a.reshape([4, 1]), i32::min).is_err()
    );
    assert_eq!(dst, Tensor::from([[4, 14], [12, 18]]));
}

#[test]
fn a_panic_on_a_worker_reaches_the_caller() {
    let (a, mut dst) = (Tensor::from_fn([900, 800], |[i, j]| i * j), Tensor::zeros([800, 900]));
    let fail = |x| if x == 899 * 799 { panic!("last") } else { x };
    assert_eq!(
        panic_message(|| pool(3).install(|| dst.par_assign(a.transpose().map(fail)))),
        "last"
    );
}
