//! Casts against `as`, and 16-bit floats against the `half` crate.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Tuning},
};

use crate::common::*;

/// Compares `cast` with `reference` through `key`, on every instruction set.
macro_rules! compare {
    ($values:expr, $To:ty, $reference:expr, $key:expr) => {
        for isa in Isa::available() {
            let view = View::from_slice([$values.len()], &$values[..]).unwrap();
            let cast = Tuning::default().isa(isa).scope(|| view.cast::<$To>().to_tensor()).0;
            for (&x, &y) in $values.iter().zip(cast.iter()) {
                assert_eq!(
                    $key(y),
                    $key($reference(x)),
                    "{x:?} as {} with {isa:?}",
                    stringify!($To)
                );
            }
        }
    };
}

macro_rules! compare_as {
    ($values:expr, $($To:ty),*) => {$(
        compare!($values, $To, |x| x as $To, |y: $To| y);
    )*};
}

/// Both sides of every power of two, halves, specials, and random bit patterns.
fn awkward() -> Vec<f64> {
    let near = (-30..70)
        .flat_map(|power| [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0].map(|step| 2f64.powi(power) + step));
    let near = near.flat_map(|x| [x, x.next_down(), f64::from((x as f32).next_down())]);
    let random = (0..20_000).map(|k| f64::from(f32::from_bits(u32::scrambled(k))));
    near.chain(random)
        .chain([0.0, f64::NAN, f64::INFINITY, f64::MAX])
        .flat_map(|x| [x, -x])
        .collect()
}

#[test]
fn floats_to_integers_saturate() {
    let doubles = awkward();
    let singles: Vec<f32> = doubles.iter().map(|&x| x as f32).collect();
    compare_as!(singles, u8, i8, u16, i16, u32, i32, i64, u64);
    compare_as!(doubles, u8, i8, u16, i16, u32, i32, i64, u64);
}

#[test]
fn integers_wrap_and_round() {
    let (wide, flags) = (Model::<i64>::random(&[1000], 1).data, [true, false]);
    compare_as!(wide, u8, i16, u128, f32);
    compare_as!(flags, u8, i64);
}

#[cfg(feature = "half")]
mod halves {
    use half::{bf16, f16};

    use super::*;

    macro_rules! format_tests {
        ($module:ident, $Half:ty) => {
            mod $module {
                use super::*;

                fn all() -> Vec<$Half> {
                    (0..=u16::MAX).map(<$Half>::from_bits).collect()
                }

                /// Each pair of neighbours, and the tie between them.
                fn ties() -> impl Iterator<Item = ($Half, f64, $Half)> {
                    let pairs = (0..<$Half>::MAX.to_bits())
                        .map(|bits| (<$Half>::from_bits(bits), <$Half>::from_bits(bits + 1)));
                    pairs.map(|(low, high)| (low, (low.to_f64() + high.to_f64()) / 2.0, high))
                }

                #[test]
                fn every_value_widens() {
                    let all = all();
                    compare!(all, f32, <$Half>::to_f32, f32::to_bits);
                    compare!(all, u8, |x: $Half| x.to_f32() as u8, |y: u8| y);
                    compare!(all, i64, |x: $Half| x.to_f32() as i64, |y: i64| y);
                }

                #[test]
                fn singles_round_to_nearest_even() {
                    let near = ties().flat_map(|(_, tie, _)| {
                        [(tie as f32).next_down(), tie as f32, (tie as f32).next_up()]
                    });
                    let singles: Vec<f32> = near
                        .chain(awkward().into_iter().map(|x| x as f32))
                        .chain([65519.99, 65520.0])
                        .collect();
                    compare!(singles, $Half, <$Half>::from_f32, <$Half>::to_bits);
                }

                #[test]
                fn wider_types_round_only_once() {
                    let (doubles, nearest): (Vec<f64>, Vec<$Half>) = ties()
                        .flat_map(|(low, tie, high)| {
                            [(tie.next_down(), low), (-tie.next_up(), -high)]
                        })
                        .unzip();
                    assert_eq!(
                        View::from_slice([doubles.len()], &doubles)
                            .unwrap()
                            .cast::<$Half>()
                            .to_tensor()
                            .into_vec(),
                        nearest
                    );
                    let large = ties().filter(|(_, tie, _)| (4096.0..1e18).contains(tie));
                    let (integers, nearest): (Vec<i64>, Vec<$Half>) = large
                        .flat_map(|(low, tie, high)| {
                            [(tie as i64 - 1, low), (-1 - tie as i64, -high)]
                        })
                        .unzip();
                    assert_eq!(
                        View::from_slice([integers.len()], &integers)
                            .unwrap()
                            .cast::<$Half>()
                            .to_tensor()
                            .into_vec(),
                        nearest
                    );
                }

                #[test]
                fn arithmetic() {
                    let h = <$Half>::from_f32;
                    let t = Tensor::from([[h(1.0), h(2.0)]]);
                    assert_eq!(
                        (h(3.0) * t.transpose() - h(0.5)).to_tensor(),
                        Tensor::from([[h(2.5)], [h(5.5)]])
                    );
                }
            }
        };
    }
    format_tests!(ieee, f16);
    format_tests!(brain, bf16);
}

#[test]
#[cfg(feature = "num-complex")]
fn complex_elements() {
    use num_complex::Complex;
    let t = Tensor::from_fn([40, 50], |[i, j]| Complex::new(i as f64, j as f64));
    let turned = (Complex::<f64>::I * t.transpose()).to_tensor();
    assert_eq!(turned, Tensor::from_fn([50, 40], |[j, i]| Complex::new(-(j as f64), i as f64)));
}
