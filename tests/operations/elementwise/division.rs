//! Narrow integers are divided through floats, which must give what the machine's division does.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Tuning},
};

/// Multiples of each divisor and their neighbours, at both ends of the range, by a scalar and by a tensor.
macro_rules! exact {
    ($($name:ident: $T:ty;)*) => {$(
        #[test]
        fn $name() {
            let powers = (0..<$T>::BITS).map(|bit| (1 as $T) << bit);
            let near = |x: $T| [x.wrapping_sub(1), x, x.wrapping_add(1), x.wrapping_neg()];
            let divisors: Vec<$T> = powers.chain([7, 10, 97, <$T>::MAX / 3, <$T>::MAX]).flat_map(near).collect();
            for &b in divisors.iter().filter(|&&b| b != 0) {
                let multiples = [<$T>::MIN, <$T>::MAX / 2, <$T>::MAX].map(|it| it.wrapping_div(b).wrapping_mul(b));
                let all: Vec<$T> = multiples.into_iter().chain(divisors.iter().copied()).flat_map(near).collect();
                let expected: Vec<$T> = all.iter().map(|a| a.wrapping_div(b)).collect();
                let a = View::from_slice([all.len()], &all).unwrap();
                for isa in Isa::available() {
                    Tuning::default().isa(isa).scope(|| {
                        assert_eq!((a / b).to_tensor().into_vec(), expected, "by {b}");
                        assert_eq!((a / &Tensor::full(a.shape(), b)).to_tensor().into_vec(), expected, "by {b}");
                    });
                }
            }
        }
    )*};
}

exact! {
    of_u8: u8;
    of_i8: i8;
    of_u16: u16;
    of_i16: i16;
    of_u32: u32;
    of_i32: i32;
}
