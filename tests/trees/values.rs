//! The element types, with values for which every order of evaluation has the one right answer.

use std::ops::{Mul, Sub};

use num_traits::{AsPrimitive, Zero};

use super::grower::{Grower, Tree};
use crate::{
    bounds::{Number, Ordered},
    common::{Dice, Model, Sample},
};

/// Integers wrap. Floats are whole numbers, zeros of either sign, infinities and NaN, and their sums
/// are exact while they stay small.
pub trait Value:
    Sample + Number + Ordered + Zero + PartialOrd + Sub<Output = Self> + Mul<Output = Self>
{
    /// A type of another size, which arithmetic mixes in.
    type Other: Value + AsPrimitive<Self>;

    fn drawn(shape: &[usize], dice: &mut Dice) -> Model<Self>;

    fn plus(self, other: Self) -> Self;

    fn minus(self, other: Self) -> Self;

    fn times(self, other: Self) -> Self;

    /// Its bits, except that every NaN has the same.
    fn key(self) -> u64;

    /// A position or another small count.
    fn counted(count: usize) -> Self;

    /// A function of `operand` that only floats have.
    fn of_floats(_: &mut Grower, _: &Tree<Self>, _axis: usize) -> Option<Tree<Self>> {
        None
    }

    /// The share that it takes of the range in which sums are exact.
    fn weight(self) -> f64 {
        0.0
    }

    /// A matrix product of `operand`, if the type has products and the shape suits one.
    fn product(_: &mut Grower, _: &Tree<Self>, _: usize) -> Option<Tree<Self>> {
        None
    }
}

macro_rules! integers {
    ($($T:ty: $Other:ty),*) => {$(
        impl Value for $T {
            type Other = $Other;

            fn drawn(shape: &[usize], dice: &mut Dice) -> Model<Self> {
                Model::random(shape, dice.below(1 << 20) as u64)
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            fn key(self) -> u64 {
                self.into()
            }

            fn counted(count: usize) -> Self {
                count as $T
            }
        }
    )*};
}
integers!(u8: u64, u16: u32, u32: u8, u64: u16);

/// Most tensors have few special values or none, or every sum would be NaN.
fn floats(shape: &[usize], dice: &mut Dice) -> Model<f64> {
    const SPECIAL: [f64; 5] = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let count = shape.iter().product::<usize>().max(1);
    let (special, one_in) = match dice.below(12) {
        0 => (&SPECIAL[1..2], 1),
        1 => (&SPECIAL[..2], 1),
        2 => (&SPECIAL[..], 6),
        3..6 => (&SPECIAL[2..], count),
        _ => (&SPECIAL[1..2], 16),
    };
    Model::from_fn(shape, |_| match dice.one_in(one_in) {
        true => dice.pick(special),
        false => dice.below(41) as f64 - 20.0,
    })
}

macro_rules! floats {
    ($($T:ty: $Other:ty),*) => {$(
        impl Value for $T {
            type Other = $Other;

            fn drawn(shape: &[usize], dice: &mut Dice) -> Model<Self> {
                floats(shape, dice).map(AsPrimitive::as_)
            }

            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn minus(self, other: Self) -> Self {
                self - other
            }

            fn times(self, other: Self) -> Self {
                self * other
            }

            fn key(self) -> u64 {
                if self.is_nan() { u64::MAX } else { self.to_bits().into() }
            }

            fn counted(count: usize) -> Self {
                count as $T
            }

            fn of_floats(grower: &mut Grower, operand: &Tree<Self>, axis: usize) -> Option<Tree<Self>> {
                Some(grower.of_floats(operand, axis))
            }

            fn weight(self) -> f64 {
                let exact = (1u64 << Self::MANTISSA_DIGITS) as f64;
                if self.is_finite() { f64::from(self.abs()) / exact } else { 0.0 }
            }

            #[cfg(feature = "matrixmultiply")]
            fn product(
                grower: &mut Grower,
                operand: &Tree<Self>,
                depth: usize,
            ) -> Option<Tree<Self>> {
                grower.product(operand, depth)
            }
        }
    )*};
}
floats!(f32: f64, f64: f32);

pub fn total<T: Value>(values: &[T]) -> T {
    values.iter().fold(T::zero(), |sum, &value| sum.plus(value))
}

/// NaN, if any of them is.
pub fn greatest<T: Value>(values: &[T]) -> T {
    let wins = |value: T, best: T| value > best || value.partial_cmp(&value).is_none();
    values
        .iter()
        .copied()
        .reduce(|best, value| if wins(value, best) { value } else { best })
        .unwrap()
}

/// Whether every sum of some of `terms` is exact, in any order.
pub fn sum_exactly<T: Value>(terms: &[T]) -> bool {
    terms.iter().map(|term| term.weight()).sum::<f64>() < 1.0
}

/// Whether there are zeros of both signs, either of which may be taken for the greater.
pub fn mix_zeros<T: Value>(values: &[T]) -> bool {
    let mut zeros = values.iter().filter(|value| value.is_zero()).map(|zero| zero.key());
    zeros.next().is_some_and(|first| zeros.any(|key| key != first))
}
