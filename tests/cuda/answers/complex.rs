//! Complex elements: their storage, their moves and their arithmetic.

use axisfuse::{cuda::complex::CudaComplexExpr, prelude::*};
use num_complex::Complex;

use super::{Nan, arithmetic::operands, assert_bits};

/// As `both!`, but part by part, since one NaN must not excuse the other part.
macro_rules! parts {
    ($F:ty, [$($tensor:ident),*] $($expression:expr;)+) => {{
        let stream = crate::stream();
        let expected = [$(bytemuck::cast_slice::<_, $F>($expression.to_tensor().as_slice()).to_vec()),+];
        $(let $tensor = CudaTensor::upload(&stream, &$tensor).unwrap();)*
        let mut expected = expected.iter();
        $(
            let found = $expression.download().unwrap();
            let found = bytemuck::cast_slice(found.as_slice());
            assert_bits(found, expected.next().unwrap(), Nan::Computed, stringify!($expression));
        )+
    }};
}

macro_rules! suite {
    ($($name:ident: $F:ty),*) => {$(mod $name {
        use super::*;

        #[test]
        fn arithmetic_has_the_bits_of_the_cpu() {
            let ordinary = Tensor::from_fn([1000], |[k]| (k as $F - 500.0) * 0.0317);
            let [a, b, c] = operands::<$F>();
            let [a, b, c] = [(a, 0), (b, 7), (c, 311)]
                .map(|(x, shift)| x.concat::<0>(ordinary.roll::<0>(shift)).to_tensor());
            let (z, w) = (a.with_im(&b).to_tensor(), c.with_im(b.roll::<0>(49)).to_tensor());
            let k = Complex::new(0.3 as $F, -7.0);
            parts! { $F, [z, w, c]
                (&z + &w).concat::<0>(k - &w).concat::<0>(-z.conj());
                (&z * &w).concat::<0>(&z / &w).concat::<0>(&w / &z * k);
                z.exp().concat::<0>(z.scale(&c)).concat::<0>(z.unscale(&c));
                z.norm().with_im(z.norm_sqr()).concat::<0>(z.im().with_im(w.re()));
                z.equal(&w).select(k, z.not_equal(&z).select(&w, &z));
                c.norm().scale(c.norm_sqr()).concat::<0>(c.conj().re().unscale(3.0) + c.im());
            }
        }

        #[test]
        fn moves_and_writes_keep_both_parts() {
            let z = Tensor::from_fn([3, 70, 45], |[i, j, k]| Complex::new((i + 3 * j) as $F, k as $F));
            let (phase, k) = (z.at((0, 0, ..)).to_tensor(), Complex::new(0.5 as $F, 2.0));
            parts! { $F, [z, phase]
                z.swapaxis::<2, 0>();
                (z.flip::<2>() * phase.expand()).permute(perm![0, 2, 1]);
                z.at((1, 1.., 1..)).pad([(1, 2), (3, 0)], Border::Constant(k)).roll::<0>(5);
            }
            let stream = crate::stream();
            let (src, mut dst) = (CudaTensor::upload(&stream, &z).unwrap(), CudaTensor::zeros(&stream, [45, 70, 3]).unwrap());
            dst += swapaxis::<2, 0>(&src);
            dst *= k;
            assert_eq!(dst.download().unwrap(), (z.transpose() * k).to_tensor());
            let buffer = src.into_buffer();
            let view = CudaView::from_buffer([210, 45], &buffer).unwrap();
            assert_eq!(view.download().unwrap().as_slice(), z.as_slice());
        }
    })*};
}
suite!(single: f32, double: f64);
