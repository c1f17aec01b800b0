//! Exponentials, logarithms, waves and the bell curve.

use super::{
    define::{function, unary_method},
    floating::{Floating, batches, of_float},
    inexact::Inexact,
};
use crate::{expr::Expr, simd::math};

/// Gives expressions [`exp`](Self::exp), [`ln`](Self::ln), [`tanh`](Self::tanh),
/// [`sigmoid`](Self::sigmoid), [`sin`](Self::sin), [`cos`](Self::cos), [`erf`](Self::erf) and
/// [`gelu`](Self::gelu).
///
/// They are vectorised, and give the same bits on every processor, which may differ in the last
/// place from those of `f32::exp` and its kin. Infinities, NaN, subnormal numbers and signed zeros
/// are handled as IEEE 754 asks.
///
/// Errors are in units in the last place (ULPs) of the exact result. Each bound holds for every
/// `f32`, and for the `f64`s that the tests sample from the whole range.
pub trait TranscendentalExt: Expr {
    unary_method! {
        /// `e` to the power of each element, within 1.1 ULPs. For a complex element, each part is
        /// within 5.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([0.0, f32::NEG_INFINITY, 100.0]);
        /// assert_eq!(t.exp().to_tensor(), Tensor::from([1.0, 0.0, f32::INFINITY]));
        /// ```
        exp: Exp if Inexact
    }

    unary_method! {
        /// The natural logarithm of each element, within 1 ULP. It is NaN below zero.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([1.0f64, 2.0, 0.0]);
        /// assert_eq!(t.ln().to_tensor(), Tensor::from([0.0, std::f64::consts::LN_2, f64::NEG_INFINITY]));
        /// ```
        ln: Ln if Floating
    }

    unary_method! {
        /// The hyperbolic tangent of each element, within 1.5 ULPs.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-50.0f32, 0.0, 1e-20]);
        /// assert_eq!(t.tanh().to_tensor(), Tensor::from([-1.0, 0.0, 1e-20]));
        /// ```
        tanh: Tanh if Floating
    }

    unary_method! {
        /// The logistic function `1 / (1 + exp(-x))` of each element, within 2.5 ULPs.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-200.0f32, 0.0, 200.0]);
        /// assert_eq!(t.sigmoid().to_tensor(), Tensor::from([0.0, 0.5, 1.0]));
        /// ```
        sigmoid: Sigmoid if Floating
    }

    unary_method! {
        /// The sine of each element, in radians, within 1 ULP however large the angle is. Angles
        /// beyond 2²⁷ are not vectorised.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([0.0, std::f32::consts::FRAC_PI_2]);
        /// assert_eq!(t.sin().to_tensor(), Tensor::from([0.0, 1.0]));
        /// ```
        sin: Sin if Floating
    }

    unary_method! {
        /// The cosine of each element, as accurate as [`sin`](Self::sin).
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([0.0, std::f32::consts::PI]);
        /// assert_eq!(t.cos().to_tensor(), Tensor::from([1.0, -1.0]));
        /// ```
        cos: Cos if Floating
    }

    unary_method! {
        /// The error function of each element, within 1.5 ULPs.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([-10.0f32, 0.0, 10.0]);
        /// assert_eq!(t.erf().to_tensor(), Tensor::from([-1.0, 0.0, 1.0]));
        /// ```
        erf: Erf if Floating
    }

    unary_method! {
        /// The Gaussian error linear unit `x * (1 + erf(x / √2)) / 2` of each element: the exact
        /// form, which is PyTorch's default. It is within 12 ULPs, in the negative tail too.
        ///
        /// ```
        /// use axisfuse::prelude::*;
        ///
        /// let t = Tensor::from([f32::NEG_INFINITY, 0.0, 10.0]);
        /// assert_eq!(t.gelu().to_tensor(), Tensor::from([0.0, 0.0, 10.0]));
        /// ```
        gelu: Gelu if Floating
    }
}

impl<E: Expr> TranscendentalExt for E {}

of_float! {
    Ln "ln" math::ln, costing 20;
    Tanh "tanh" math::tanh, costing 28;
    Sigmoid "sigmoid" math::sigmoid, costing 24;
    Erf "erf" math::erf, costing 36;
    Gelu "gelu" math::gelu, costing 40;
}

function! {
    Exp "exp" costing 16 device math::traced!(math::exp: a; math::complex::exp),
    [T: Inexact] (z: T) -> T {
        let [re, im] = z.to_parts();
        T::from_parts(if T::COMPLEX { math::complex::exp([re, im]) } else { [math::exp(re), im] })
    }

    batches!(math::exp);

    const DRAFTS: bool = T::COMPLEX;

    #[inline(always)]
    fn draft(&self, z: T) -> (T, bool) {
        if !T::COMPLEX {
            return (self.apply(z), false);
        }
        (T::from_parts(math::complex::exp_nearby(z.to_parts())), math::is_far(z.to_parts()[1]))
    }
}

macro_rules! waves {
    ($($Name:ident $method:literal $anywhere:path, $nearby:path;)*) => {$(
        function! {
            $Name $method costing 32 device math::traced!($anywhere: a),
            [T: Floating] (x: T) -> T { T::from_key($anywhere(x.to_key())) }

            const DRAFTS: bool = true;

            #[inline(always)]
            fn draft(&self, x: T) -> (T, bool) {
                (T::from_key($nearby(x.to_key())), math::is_far(x.to_key()))
            }
        }
    )*};
}

waves! {
    Sin "sin" math::sin, math::sin_nearby;
    Cos "cos" math::cos, math::cos_nearby;
}
