//! Formulas that fetch and stream their own rows: with any pitch on either side, and targets on both sides of where
//! the buffer moves within its page.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

use crate::common::*;

const PAGE: usize = 1024;

/// Both families of AMD's processors, and the others.
fn streaming() -> impl Iterator<Item = Tuning> {
    Isa::available().flat_map(|isa| {
        [2048, 4096, 8192].map(|tile| Tuning::default().isa(isa).tile_bytes(tile).stream_from(0))
    })
}

fn numbers(count: usize, seed: u64) -> Vec<u32> {
    (0..count as u64).map(|k| u32::scrambled(k + (seed << 32))).collect()
}

#[test]
fn rows_of_any_pitch_reach_their_places_and_no_others() {
    const ROWS: usize = 24;
    let columns = [64, 77, 128, 250, 256, 384, 513, 1024, 1100];
    let cases =
        columns.into_iter().flat_map(|it| [0, 1, 4, 16, 50, 64, 65].map(|place| (it, place)));
    for (columns, place) in thinned(cases) {
        let dice = &mut Dice::new((columns * place) as u64);
        let [from, to] = [(); 2].map(|()| columns + [0, 0, 3, 16, 200][dice.below(5)]);
        let (x, y, each) =
            (numbers(2 * ROWS * from, 1), numbers(2 * ROWS * columns, 2), numbers(ROWS, 3));
        let backwards = dice.one_in(3);
        let row = |i: usize, j: usize| 2 * if backwards { ROWS - 1 - j } else { j } + i;
        let (shape, pitch) = ([2, ROWS, columns], if backwards { -2 } else { 2 } * from as isize);
        let swapped =
            View::with_strides(shape, [from as isize, pitch, 1], row(0, 0) * from, &x).unwrap();
        let (plain, column) =
            (View::from_slice(shape, &y).unwrap(), View::from_slice([1, ROWS, 1], &each).unwrap());

        for (tuning, repeats) in streaming().flat_map(|it| [(it, false), (it, true)]) {
            let mut buffer = vec![7u32; 2 * ROWS * to + 2 * PAGE];
            let first = buffer.as_ptr().align_offset(4 * PAGE) + place;
            let mut wanted = buffer.clone();
            for (at, k) in (0..2 * ROWS).flat_map(|at| (0..columns).map(move |k| (at, k))) {
                let other = if repeats { each[at % ROWS] } else { y[at * columns + k] };
                wanted[first + at * to + k] =
                    x[row(at / ROWS, at % ROWS) * from + k].wrapping_sub(other);
            }
            let strides = [ROWS * to, to, 1].map(|it| it as isize);
            let mut target = ViewMut::with_strides(shape, strides, first, &mut buffer).unwrap();
            tuning.scope(|| match repeats {
                true => target.assign(swapped - column),
                false => target.assign(swapped - plain),
            });
            assert!(
                buffer == wanted,
                "{columns} columns, {from} and {to} apart, at {place}: {tuning:?}"
            );
        }
    }
}

/// Source rows that are 32 KiB apart get narrower strips, and a formula of two inputs asks for them itself.
#[test]
fn sweeps_of_rows_that_crowd_the_last_level() {
    fn run<T: Sample + Default + std::ops::BitXor<Output = T>>() {
        let (rows, columns, pitch) = (512, 1100 / size_of::<T>(), (32 << 10) / size_of::<T>());
        let mut memory = vec![T::default(); rows * pitch];
        for (i, j) in (0..rows).flat_map(|i| (0..2 * columns).map(move |j| (i, j))) {
            memory[i * pitch + j] = T::scrambled((i * pitch + j) as u64);
        }
        let [a, b] = [0, columns].map(|it| {
            View::with_strides([rows, columns], [pitch as isize, 1], it, &memory).unwrap()
        });
        let at = |[j, i]: [usize; 2], skip: usize| memory[i * pitch + j + skip];
        let moved = Tensor::from_fn([columns, rows], |index| at(index, 0));
        let mixed = Tensor::from_fn([columns, rows], |index| at(index, 0) ^ at(index, columns));
        for isa in Isa::available().filter(|&isa| isa != Isa::Portable) {
            let tuning = Tuning::default().isa(isa).tile_bytes(8192).stream_from(0);
            let mut target = Tensor::full([columns, rows], T::default());
            let ((), report) = tuning.scope(|| target.assign(a.transpose()));
            assert!(target == moved && report.took(Path::Swept), "{tuning:?}: {report:?}");
            let ((), report) = tuning.scope(|| target.assign((a ^ b).transpose()));
            assert!(target == mixed && report.took(Path::Swept), "{tuning:?}: {report:?}");
        }
    }
    run::<u8>();
    run::<u16>();
    run::<u32>();
}
