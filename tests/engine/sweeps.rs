//! Sweeps of several shares and strips, whose rows are carried, collide, or meet at a seam along the inner
//! or the outer axis of a column. Sources lie against pages that fault, and targets anywhere in a line.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Tuning},
};
use bytemuck::Pod;

use crate::{common::*, guards::Fenced};

/// Narrow, wide and buffered strips, in small shares and in large ones.
fn sweeping() -> impl Iterator<Item = Tuning> {
    let bases = Isa::available().filter(|&isa| isa != Isa::Portable);
    bases.flat_map(|isa| {
        [2048, 4096, 8192, usize::MAX]
            .map(|tile| Tuning::default().isa(isa).tile_bytes(tile).stream_from(0))
    })
}

/// Checks `assign`, which is given the source and an order for it, against `function` of each element.
fn sweeps<T: Sample + Pod, U: Sample + Pod>(
    assign: impl Fn(DynViewMut<'_, U>, DynView<'_, T>, &[isize]),
    function: impl Fn(T) -> U,
) {
    beside(0, |dst, src, order, _| assign(dst, src, order), |x, _, _| function(x));
}

/// The same with sides of so many `more` lines, for a `function` of the source, of a tensor that lies as the
/// target does, and of what that held.
fn beside<T: Sample + Pod, U: Sample + Pod>(
    more: usize,
    assign: impl Fn(DynViewMut<'_, U>, DynView<'_, T>, &[isize], DynView<'_, U>),
    function: impl Fn(T, U, U) -> U,
) {
    let (line, mut memory, mut swept) = (64 / size_of::<U>(), Fenced::new(8 << 20), [0; 7]);
    let mut fenced = Fenced::new(8 << 20);
    for extra in thinned(0..8) {
        let dice = &mut Dice::new(extra as u64);
        let (row, short) =
            ((more + 3 + dice.below(4)) * line, (more + 4 + extra % 2) * line + extra);
        let cases: [(&[usize], &[usize]); 7] = [
            (&[(more + 3) * line, 64 * line], &[1, 0]),
            (&[row.min(192 + more * line), 66 * line + dice.below(line)], &[1, 0]),
            (&[16 * line + 1 + extra, 9 * line + extra], &[1, 0]),
            (&[32 * line, 17 * line + extra], &[1, 0]),
            (&[row, 2 + extra % 3, short], &[2, 1, 0]),
            (&[2, row, 5, short], &[2, 0, 3, 1]),
            (&[row, 9 * line + extra, 2], &[2, 1, 0]),
        ];
        for ((shape, order), swept) in cases.into_iter().zip(&mut swept) {
            let model = Model::<T>::random(shape, 1);
            let permuted = model.permute(order);
            let [other, old] = [2, 3].map(|seed| Model::<U>::random(&permuted.shape, seed));
            let expected =
                permuted.zip(&other, |x, y| (x, y)).zip(&old, |(x, y), z| function(x, y, z));
            let count = expected.data.len();
            let elements = fenced.slice(count, extra % 2 == 0);
            elements.copy_from_slice(&other.data);
            let other = DynView::from_slice(&other.shape, elements).unwrap();
            for tuning in sweeping() {
                // The same elements, with the first axis forwards or backwards in memory.
                let (source, flips) = (memory.slice(count, dice.one_in(2)), dice.one_in(3));
                let slabs = source.chunks_mut(count / shape[0]).enumerate();
                for (k, slab) in slabs {
                    let k = if flips { shape[0] - 1 - k } else { k };
                    slab.copy_from_slice(&model.data[k * slab.len()..][..slab.len()]);
                }
                let source = DynView::from_slice(shape, source).unwrap();
                let source = if flips { source.flip::<0>().into_view().unwrap() } else { source };
                let (first, mut buffer) = (dice.below(line), vec![U::zeroed(); count + line]);
                let mut wanted = buffer.clone();
                buffer[first..first + count].copy_from_slice(&old.data);
                wanted[first..first + count].copy_from_slice(&expected.data);
                let target =
                    DynViewMut::from_slice(&expected.shape, &mut buffer[first..first + count]);
                let ((), report) =
                    tuning.scope(|| assign(target.unwrap(), source, &signed(order), other));
                let bytes = bytemuck::cast_slice::<U, u8>;
                assert!(bytes(&buffer) == bytes(&wanted), "{shape:?} from {first}, {tuning:?}");
                *swept += usize::from(report.took(Path::Swept));
            }
        }
    }
    assert!(!swept.contains(&0) || sweeping().count() == 0, "{swept:?}");
}

fn copies<T: Sample + Pod>() {
    sweeps::<T, T>(|mut dst, src, order| dst.assign(src.permute(order).unwrap()), |x| x);
}

#[test]
fn copies_of_1_byte() {
    copies::<u8>();
}

#[test]
fn copies_of_wider_elements() {
    copies::<u16>();
    copies::<u32>();
    copies::<u64>();
    copies::<u128>();
}

#[test]
fn formulas_above_and_beneath_the_move() {
    sweeps(
        |mut dst, src, order| dst.assign(src.permute(order).unwrap() * 3),
        |x: u32| x.wrapping_mul(3),
    );
    sweeps(
        |mut dst, src, order| dst.assign((src * src).permute(order).unwrap()),
        |x: u64| x.wrapping_mul(x),
    );
}

#[test]
fn formulas_that_change_the_size() {
    sweeps(
        |mut dst, src, order| dst.assign(src.permute(order).unwrap().cast::<f64>()),
        |x: u8| f64::from(x),
    );
    sweeps(
        |mut dst, src, order| dst.assign(src.permute(order).unwrap().cast::<u16>()),
        |x: u32| x as u16,
    );
}

#[test]
fn formulas_of_several_calls() {
    sweeps(
        |mut dst, src, order| {
            let x = src.permute(order).unwrap().cast::<f32>();
            dst.assign((x * 0.0).exp() + x);
        },
        |x: u16| 1.0 + f32::from(x),
    );
}

#[test]
fn formulas_of_a_transposed_input_and_others() {
    beside(
        5,
        |mut dst, src, order, other| dst.assign(other * 3 - src.permute(order).unwrap()),
        |x: u32, y: u32, _| y.wrapping_mul(3).wrapping_sub(x),
    );
    beside(
        5,
        |mut dst, src, order, other| {
            let x = src.permute(order).unwrap();
            dst.assign(((x & 0).cast::<f32>().exp().cast::<u16>() + other) ^ x);
        },
        |x: u16, y: u16, _| y.wrapping_add(1) ^ x,
    );
}

#[test]
fn compound_assignments_apply_once() {
    beside(
        5,
        |mut dst, src, order, _| dst += src.permute(order).unwrap(),
        |x: u32, _, old: u32| old.wrapping_add(x),
    );
    beside(
        5,
        |mut dst, src, order, other| dst -= src.permute(order).unwrap() * other,
        |x: u128, y, old: u128| old.wrapping_sub(x.wrapping_mul(y)),
    );
    // Any other costly formula computes the ends of its rows twice.
    beside(
        5,
        |mut dst, src, order, _| {
            dst += (src.permute(order).unwrap() & 0).cast::<f32>().exp().cast::<u32>()
        },
        |_: u32, _, old: u32| old.wrapping_add(1),
    );
}

#[test]
fn formulas_on_both_sides_of_the_move() {
    beside(
        5,
        |mut dst, src, order, other| dst.assign(other * 3 - (src * src).permute(order).unwrap()),
        |x: u32, y: u32, _| y.wrapping_mul(3).wrapping_sub(x.wrapping_mul(x)),
    );
    beside(
        5,
        |mut dst, src, order, other| dst += src.cast::<u16>().permute(order).unwrap() ^ other,
        |x: u64, y, old: u16| old.wrapping_add(x as u16 ^ y),
    );
}

/// Rows of 256 collide in these small caches, so a lone input of that kind goes to the destination first.
#[test]
fn two_transposed_inputs_beside_a_third_that_lies_any_way() {
    for shape in [[256, 3, 256], [131, 2, 300], [128, 128, 144]] {
        let [a, b] = [1, 2].map(|seed| Model::<u32>::random(&shape, seed));
        let sum = a.zip(&b, u32::wrapping_add).permute(&[2, 1, 0]);
        let (a, b, mut swept) = (a.view(), b.view(), false);
        for (order, back) in [([0, 1, 2], [0, 1, 2]), ([2, 0, 1], [1, 2, 0])] {
            let c = Model::<u32>::random(&sum.shape, 3);
            let (expected, c) = (sum.zip(&c, u32::wrapping_sub), c.permute(&order));
            let c = c.view().permute(&back).unwrap();
            for tuning in sweeping() {
                let (results, report) = tuning.scope(|| {
                    [
                        ((a + b).transpose() - c).to_tensor(),
                        (a.transpose() + b.transpose() - c).to_tensor(),
                    ]
                });
                assert!(
                    results.iter().all(|it| it.view() == expected.view()),
                    "{shape:?} {tuning:?}"
                );
                swept |= report.took(Path::Swept);
            }
        }
        assert!(swept || sweeping().count() == 0, "{shape:?}");
    }
}

#[test]
fn a_bias_and_a_second_direction() {
    let [a, b] = [[160, 130, 144], [144, 160, 130]].map(|shape| Model::<u32>::random(&shape, 1));
    let bias = Model::<u32>::random(&[1, 1, 160], 2);
    let turned = a.permute(&[2, 1, 0]);
    let biased =
        Model::from_fn(&turned.shape, |at| turned.at(at).wrapping_add(bias.at(&[0, 0, at[2]])));
    let crossed = turned.zip(&b.permute(&[0, 2, 1]), u32::wrapping_sub);
    for tuning in thinned(sweeping()) {
        let (a, b) = (a.view().transpose(), b.view().permute(&[0, 2, 1]).unwrap());
        assert!(
            tuning.scope(|| (a + bias.view()).to_tensor()).0.view() == biased.view(),
            "{tuning:?}"
        );
        assert!(tuning.scope(|| (a - b).to_tensor()).0.view() == crossed.view(), "{tuning:?}");
    }
}

#[test]
fn inputs_that_lie_differently_across_the_rows() {
    let (a, b) = (Model::<u32>::random(&[80, 3, 200], 1), Model::<u32>::random(&[3, 80, 200], 2));
    let expected = a.permute(&[2, 1, 0]).zip(&b.permute(&[2, 0, 1]), u32::wrapping_sub);
    let mut swept = 0;
    for tuning in sweeping() {
        let difference = a.view().transpose() - b.view().permute(&[2, 0, 1]).unwrap();
        let (result, report) = tuning.scope(|| difference.to_tensor());
        assert!(result.view() == expected.view(), "{tuning:?}");
        swept += usize::from(report.took(Path::Swept));
    }
    assert!(swept > 0 || sweeping().count() == 0);
}

#[test]
fn four_transposed_inputs() {
    let models = [1, 2, 3, 4].map(|seed| Model::<u32>::random(&[512, 300], seed));
    let [a, b, c, d] = &models;
    let expected = a.zip(b, u32::wrapping_mul).zip(&c.zip(d, u32::wrapping_mul), u32::wrapping_sub);
    let ([a, b, c, d], expected) = (models.each_ref().map(Model::view), expected.permute(&[1, 0]));
    let mut swept = 0;
    for tuning in sweeping() {
        let (result, report) = tuning.scope(|| (a * b - c * d).transpose().to_tensor());
        assert!(result.view() == expected.view(), "{tuning:?}");
        swept += usize::from(report.took(Path::Swept));
    }
    assert!(swept > 0 || sweeping().count() == 0);
}

#[test]
fn a_value_for_each_row_is_not_taken_for_a_transposed_input() {
    let source = Tensor::from_fn([300, 512], |[i, j]| (i * 512 + j) as u32);
    let each = Tensor::from_fn([300, 1], |[i, _]| i as u32);
    for tuning in sweeping() {
        let (mut result, report) = tuning.scope(|| (&source - &each).to_tensor());
        let ((), update) = tuning.scope(|| result -= each.expand());
        assert!(result == Tensor::from_fn([300, 512], |[i, j]| (i * 510 + j) as u32));
        assert!(!report.took(Path::Swept) && !update.took(Path::Swept), "{tuning:?}");
    }
}

/// A sweep computes some elements twice, which a closure would notice.
#[test]
fn a_closure_is_called_once_for_each_element() {
    let source = Model::<u32>::random(&[80, 601], 1);
    for tuning in sweeping() {
        let calls = std::cell::Cell::new(0);
        let counted = source.view().transpose().map(|_| calls.replace(calls.get() + 1u32));
        _ = tuning.scope(|| counted.to_tensor());
        assert_eq!(calls.get(), 80 * 601);
    }
}

/// Those are swept by ordinary stores where strips are wide.
#[test]
fn cached_copies_of_small_elements_and_of_crowded_rows() {
    fn check<T: Sample>(shape: &[usize]) {
        let (source, mut swept) = (Model::<T>::random(shape, 1), false);
        for tuning in sweeping().map(|tuning| tuning.stream_from(usize::MAX)) {
            let (result, report) = tuning.scope(|| source.view().transpose().to_tensor());
            assert!(result.view() == source.permute(&[1, 0]).view(), "{shape:?} {tuning:?}");
            assert!(!report.took(Path::Streamed), "{report:?}");
            swept |= report.took(Path::Swept);
        }
        assert!(swept || sweeping().count() == 0, "{shape:?}");
    }
    check::<u8>(&[192, 333]);
    check::<u16>(&[160, 259]);
    check::<u32>(&[512, 77]);
}
