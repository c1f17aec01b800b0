//! The device gives the CPU's answers, bit for bit.

mod arithmetic;
#[cfg(feature = "num-complex")]
mod complex;
mod huge;
mod moves;
mod storage;
mod structure;

use std::fmt::Debug;

use axisfuse::{TensorOf, cuda::CudaElement, rank::AnyRank};

trait Sample: CudaElement + Debug + PartialEq + bytemuck::NoUninit {
    /// The value with the low bits of `bits`.
    fn with_bits(bits: u64) -> Self;
}

macro_rules! samples {
    ($($T:ty),*) => {$(
        impl Sample for $T {
            fn with_bits(bits: u64) -> Self {
                bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
            }
        }
    )*};
}
samples!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64);
#[cfg(feature = "half")]
samples!(half::f16, half::bf16);

impl Sample for bool {
    fn with_bits(bits: u64) -> Self {
        bits & 1 == 1
    }
}

/// SplitMix64's output function.
fn scramble(seed: u64) -> u64 {
    let x = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// Values with random bits, so floats of every size, subnormals and NaNs.
fn noise<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    (0..len as u64).map(|i| T::with_bits(scramble(seed << 32 | i))).collect()
}

fn random<T: Sample, const N: usize>(shape: [usize; N], seed: u64) -> axisfuse::Tensor<T, N> {
    axisfuse::Tensor::from_vec(shape, noise(shape.iter().product(), seed)).unwrap()
}

/// Whether a NaN's sign and payload are compared. Only copies keep them.
#[derive(Clone, Copy, PartialEq)]
enum Nan {
    Kept,
    Computed,
}

#[track_caller]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
fn assert_bits<T: Sample>(found: &[T], expected: &[T], nan: Nan, what: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    for (i, (a, b)) in found.iter().zip(expected).enumerate() {
        let same = bytemuck::bytes_of(a) == bytemuck::bytes_of(b);
        assert!(
            same || (nan == Nan::Computed && a != a && b != b),
            "{what:?}: element {i} is {a:?}, not {b:?}"
        );
    }
}

#[track_caller]
fn assert_same<T: Sample, R: AnyRank>(
    found: &TensorOf<T, R>,
    expected: &TensorOf<T, R>,
    what: &str,
) {
    use axisfuse::Expr;
    assert_eq!(Expr::shape(&found), Expr::shape(&expected), "{what}");
    assert_bits(found.as_slice(), expected.as_slice(), Nan::Computed, what);
}

/// Evaluates one spelling over the named host tensors, and over copies of them on the device.
macro_rules! both {
    ([$($tensor:ident),*] $($expression:expr;)+) => {{
        let stream = crate::stream();
        let expected = ($($expression.to_tensor(),)+);
        $(let $tensor = CudaTensor::upload(&stream, &$tensor).unwrap();)*
        let found = ($($expression.download().unwrap(),)+);
        both!(@compare found expected [0 1 2 3 4 5 6 7 8 9 10 11] $($expression;)+);
    }};
    (@compare $found:ident $expected:ident [$i:tt $($later:tt)*] $expression:expr; $($rest:tt)*) => {
        super::assert_same(&$found.$i, &$expected.$i, stringify!($expression));
        both!(@compare $found $expected [$($later)*] $($rest)*);
    };
    (@compare $found:ident $expected:ident $later:tt) => {};
}
use both;
