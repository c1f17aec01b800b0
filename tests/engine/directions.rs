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
