//! Work whose operands lie across one another or collide in the caches, and how it is planned.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

use crate::common::*;

/// With these tiles, rows collide if they are a multiple of 4 KiB apart.
fn colliding() -> impl Iterator<Item = Tuning> {
    Isa::available().map(|isa| Tuning::default().isa(isa).tile_bytes(4096).stream_from(0))
}

fn matrix(shape: [usize; 2], seed: u64) -> Tensor<u32, 2> {
    Model::<u32>::random(&shape, seed).view().into_rank::<2>().unwrap().to_tensor()
}

/// Assigns `line` at each of some places in a line of the cache, with guards on both sides.
fn assert_assigns<T: Sample, const N: usize>(
    line: impl Expr<Elem = T, Rank = Rank<N>>,
    wanted: &Tensor<T, N>,
    path: Path,
) {
    let count = wanted.len();
    for (tuning, offset) in thinned(colliding().flat_map(|it| [(it, 0), (it, 1), (it, 13)])) {
        let before = Model::<T>::random(&[count + 32], 9).data;
        let mut after = before.clone();
        let mut dst = ViewMut::from_slice(wanted.shape(), &mut after[offset..][..count]).unwrap();
        let (isa, report) = tuning.scope(|| {
            dst.assign(line);
            Isa::active()
        });
        assert!(report.took(path) || isa == Isa::Portable, "{report:?}");
        let expected = [&before[..offset], wanted.as_slice(), &before[offset + count..]].concat();
        assert!(after == expected, "{tuning:?} at {offset}");
    }
}

#[test]
fn rows_that_collide_are_swept_through_rings() {
    fn run<T: Sample>(rows: usize) {
        let pitch = 4096 / size_of::<T>();
        let source = Model::<T>::random(&[rows, pitch], 1);
        let source = source.view().into_rank::<2>().unwrap();
        // Less than a ring of lines, and some rings with a part of a line.
        for (first, columns) in [(0, pitch / 16), (3, pitch / 3)] {
            let wanted = Tensor::from_fn([columns, rows], |[i, j]| source[[j, first + i]]);
            assert_assigns(
                source.slice::<1>(first..first + columns).transpose(),
                &wanted,
                Path::Swept,
            );
        }
    }
    run::<u8>(192);
    run::<u16>(96);
    run::<u32>(80);
}

#[test]
fn a_turned_result_keeps_the_ends_of_its_rows() {
    for rows in [48, 64, 67] {
        let (a, b) = (matrix([rows, 150], 1), matrix([rows, 150], 2));
        let wanted = Tensor::from_fn([150, rows], |[i, j]| a[[j, i]].wrapping_add(b[[j, i]]));
        assert_assigns((&a + &b).transpose(), &wanted, Path::Turned);
    }
}

#[test]
fn an_input_that_collides_goes_to_the_destination_first_unless_the_rest_may_panic() {
    let (a, b) = (matrix([64, 1024], 1), matrix([100, 64], 2));
    let line = &b - a.slice::<1>(..100).transpose();
    let wanted = Tensor::from_fn([100, 64], |[i, j]| b[[i, j]].wrapping_sub(a[[j, i]]));
    assert_assigns(line, &wanted, Path::Swept);
    colliding().next().unwrap().scope(|| {
        let plan = Prepared::new(&wanted, line).unwrap().to_string();
        assert!(plan.contains("the destination") && plan.contains("pass 2"), "{plan}");
        assert!(!Prepared::new(&wanted, line.map(|x| x)).unwrap().to_string().contains("pass 2"));
    });
}

/// The plan of `line`, which may allocate, for tiles that are small beside it.
fn plan<const N: usize>(line: impl Expr<Elem = u32, Rank = Rank<N>>) -> String {
    let destination = Tensor::full(line.shape(), 0);
    let prepare = || Prepared::new(&destination, line).unwrap().to_string();
    Tuning::default().tile_bytes(1024).scope(prepare).0
}

#[test]
fn what_is_read_across_its_memory_is_rearranged_first() {
    let (a, indices) = (matrix([300, 200], 1), Vec::from_iter((0..200usize).rev()));
    let turned = (&a * 3).transpose();
    for plan in [plan(turned.scatter_add::<0>(&indices, 200)), plan(turned.sort::<1>())] {
        assert!(plan.lines().next().unwrap().contains("to a buffer of 240000 bytes"), "{plan}");
    }
    let along = plan(turned.sort::<0>());
    assert!(!along.contains("pass 2"), "{along}");

    let wanted = Tensor::from_fn([200, 300], |[i, j]| a[[j, 199 - i]].wrapping_mul(3));
    for tuning in tunings() {
        assert_eq!(tuning.scope(|| turned.take::<0>(&indices).to_tensor()).0, wanted);
        assert_eq!(tuning.scope(|| turned.scatter_add::<0>(&indices, 200).to_tensor()).0, wanted);
    }
}

#[test]
fn long_windows_slide_along_rows() {
    for (columns, window) in [(120, 33), (90, 59), (90, 60)] {
        let a = matrix([3, columns], 1);
        let greatest = |[i, j]: [usize; 2]| (j..j + window).map(|k| a[[i, k]]).max().unwrap();
        let wanted = Tensor::from_fn([3, columns + 1 - window], greatest);
        let window = Window::new([window]);
        for tuning in tunings() {
            tuning.scope(|| {
                assert_eq!(a.max_pool(axes![1], window).to_tensor(), wanted);
                assert_eq!(
                    (a.flip::<1>() + 0).max_pool(axes![1], window).flip::<1>().to_tensor(),
                    wanted
                );
            });
        }
    }
}

#[test]
fn rows_that_share_pages_are_swept_a_window_at_a_time() {
    // Several windows, with rows along one axis and along two.
    let a = matrix([1610, 48], 1);
    assert_assigns(a.transpose(), &Tensor::from_fn([48, 1610], |[i, j]| a[[j, i]]), Path::Swept);
    let b = a.reshape([35, 46, 48]).slice::<1>(..45).permute(perm![2, 0, 1]);
    let wanted = Tensor::from_fn([48, 35, 45], |[i, j, k]| a[[j * 46 + k, i]]);
    assert_assigns(b, &wanted, Path::Swept);
}

#[test]
fn many_long_rows_go_to_the_destination_first_and_few_or_short_ones_do_not() {
    for (rows, columns, passes) in [(65, 260, 2), (64, 260, 1), (65, 250, 1)] {
        let (a, b) = (matrix([rows, columns], 1), matrix([columns, rows], 2));
        let wanted = Tensor::from_fn(b.shape(), |[i, j]| b[[i, j]].wrapping_sub(a[[j, i]]));
        let line = &b - a.transpose();
        assert_assigns(line, &wanted, Path::Transposed);
        let prepare = || Prepared::new(&wanted, line).unwrap().to_string();
        let (plan, _) = colliding().next().unwrap().scope(prepare);
        assert_eq!(plan.matches("pass ").count(), passes, "{plan}");
    }
}

#[test]
fn a_tile_has_whole_small_matrices_which_its_formula_cuts_to_fit() {
    let (a, b) = (matrix([9 * 60, 50], 1), matrix([9 * 50, 60], 2));
    let line = a.reshape([9, 60, 50]).swapaxis::<1, 2>() ^ b.reshape([9, 50, 60]);
    let wanted = Tensor::from_fn([9, 50, 60], |[n, i, j]| a[[n * 60 + j, i]] ^ b[[n * 50 + i, j]]);
    assert_assigns(line, &wanted, Path::Tiled);
    let prepare = || Prepared::new(&wanted, line).unwrap().to_string();
    let (plan, _) = colliding().next().unwrap().scope(prepare);
    assert!(plan.contains("in blocks of [1, 50, 60]"), "{plan}");
}

#[test]
fn sums_along_rows_are_read_in_slabs_and_those_down_columns_are_not() {
    let a = matrix([300, 200], 1);
    let (along, down) = (a.sum_axis::<1>(), a.sum_axis::<0>());
    assert!(plan(along).contains("[300] in blocks of [10]"), "{}", plan(along));
    assert!(plan(down).contains("[200] in blocks of [200]"), "{}", plan(down));
    let wanted =
        Tensor::from_fn([300], |[i]| (0..200).fold(0, |sum, j| a[[i, j]].wrapping_add(sum)));
    for tuning in tunings() {
        assert_eq!(tuning.scope(|| along.to_tensor()).0, wanted);
    }
}

#[test]
fn a_pool_of_a_transposed_formula_is_staged_along_its_memory() {
    let a = matrix([12 * 37, 41], 1);
    let turned = (&a ^ 5).reshape([12, 37, 41]).swapaxis::<1, 2>();
    let greatest = |[n, i, j]: [usize; 3]| (4 * n..4 * n + 4).map(|n| a[[n * 37 + j, i]] ^ 5).max();
    let wanted = Tensor::from_fn([3, 41, 37], |index| greatest(index).unwrap());
    for tuning in tunings() {
        let pooled = turned.max_pool(axes![0], Window::new([4]).stride([4]));
        assert_eq!(tuning.scope(|| pooled.to_tensor()).0, wanted);
    }
}
