//! Borders, seams and operands that expand.

use axisfuse::{ErrorKind, prelude::*};

use super::{assert_same, both, random};
use crate::stream;

#[test]
fn every_border_has_the_hosts_elements_at_any_width() {
    let stream = stream();
    for shape in [[1, 1], [2, 3], [37, 70]] {
        let host = random::<u16, 2>(shape, 1);
        let device = CudaTensor::upload(&stream, &host).unwrap();
        for border in [Border::Constant(7), Border::Edge, Border::Reflect, Border::Wrap] {
            for widths in [[(1, 1), (2, 0)], [(0, 9), (8, 200)]] {
                let found = device.pad(widths, border).download().unwrap();
                let what = format!("{shape:?} by {widths:?}, {border:?}");
                assert_same(&found, &host.pad(widths, border).to_tensor(), &what);
            }
        }
    }
}

#[test]
fn pieces_nest_in_moves_in_arithmetic_and_in_each_other() {
    let (a, b) = (random::<i32, 3>([3, 40, 36], 1), random::<i32, 3>([3, 36, 40], 2));
    let (bias, none) = (random::<i32, 1>([36], 3), random::<i32, 3>([3, 0, 36], 4));
    both! { [a, b, bias, none]
        a.concat::<1>(b.swapaxis::<1, 2>() * 3 - &a).transpose();
        a.roll::<2>(1) + a.roll::<1>(-43) - 2 * a.try_roll(0, 3).unwrap();
        (a.flip::<2>() + bias.expand()).pad([(0, 0), (1, 1), (0, 0)], Border::Edge).at((1, -9..-1, ..));
        a.transpose().reshape([40, 108]).transpose().roll::<0>(5).try_concat(0, b.reshape([108, 40])).unwrap().reshape([96, 90]).transpose();
        none.concat::<1>(none.try_pad(&[(0, 0), (2, 1), (0, 0)], Border::Constant(-4)).unwrap()) + 1;
        (bias.expand() * b.at((.., 0, ..36)).into_view().unwrap()).maximum(bias.expand());
    }
}

#[test]
fn a_border_counts_past_32_bits() {
    let a = random::<u32, 2>([1, 11], 1);
    both! { [a]
        a.broadcast([3 << 33, 11]).pad([(5, 1 << 34), (2, 2)], Border::Reflect).slice::<0>(Slice::new(.., 1 << 30));
        a.broadcast([3 << 33, 11]).concat::<0>(a.flip::<1>()).at((-3.., ..));
    }
}

#[test]
fn parts_are_written_and_mistakes_write_nothing() {
    let (stream, mut host, row) =
        (stream(), random::<i32, 2>([9, 20], 1), random::<i32, 1>([10], 2));
    let mut device = CudaTensor::upload(&stream, &host).unwrap();
    let uploaded = CudaTensor::upload(&stream, &row).unwrap();
    host.at_mut((-8..-1, 5..15)).assign(row.expand());
    device.at_mut((-8..-1, 5..15)).assign(uploaded.expand());
    host -= row.concat::<0>(&row).expand();
    device -= uploaded.concat::<0>(&uploaded).expand();
    assert_eq!(device.try_assign(uploaded.expand()).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(device.download().unwrap(), host);

    let zeros = CudaTensor::<i32, 1>::zeros(&stream, [10]).unwrap();
    let error = (&uploaded / &zeros).roll::<0>(1).download().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
}
