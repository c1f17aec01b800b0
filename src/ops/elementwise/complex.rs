//! Complex numbers and their parts.

use num_complex::Complex;

use super::define::{binary_method, function, unary_method};
use crate::{Element, expr::Expr};

/// `Complex<f32>` and `Complex<f64>`.
#[diagnostic::on_unimplemented(message = "elements of `{Self}` are not complex numbers")]
pub trait Whole: Element + From<Complex<Self::Part>> + Into<Complex<Self::Part>> {
    type Part: Part;
}

/// `f32` and `f64`.
#[diagnostic::on_unimplemented(message = "elements of `{Self}` are not parts of complex numbers")]
pub trait Part: Element + num_traits::Float {
    type Whole: Whole<Part = Self>;
}

macro_rules! parts {
    ($($T:ty),*) => {$(
        impl Whole for Complex<$T> {
            type Part = $T;
        }

        impl Part for $T {
            type Whole = Complex<$T>;
        }
    )*};
}
parts!(f32, f64);

/// Gives expressions of `Complex<f32>` and `Complex<f64>` their parts, and makes them from parts.
pub trait ComplexExt: Expr {
    unary_method! {
        /// The real part of each element.
        ///
        /// ```
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.re().to_tensor(), Tensor::from([3.0]));
        /// ```
        re: Re if Whole
    }

    unary_method! {
        /// The imaginary part of each element.
        ///
        /// ```
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.im().to_tensor(), Tensor::from([4.0]));
        /// ```
        im: Im if Whole
    }

    unary_method! {
        /// The conjugate of each element.
        ///
        /// ```
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.conj().to_tensor(), Tensor::from([Complex::new(3.0, -4.0)]));
        /// ```
        conj: Conj if Whole
    }

    unary_method! {
        /// The square of each element's absolute value.
        ///
        /// ```
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.norm_sqr().to_tensor(), Tensor::from([25.0]));
        /// ```
        norm_sqr: NormSqr if Whole
    }

    binary_method! {
        /// The complex numbers with these real parts, and `other` as their imaginary parts.
        ///
        /// ```
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let x = Tensor::from([3.0f32]);
        /// assert_eq!(x.with_im(4.0).to_tensor(), Tensor::from([Complex::new(3.0, 4.0)]));
        /// ```
        with_im: WithIm if Part
    }
}

impl<E: Expr> ComplexExt for E {}

function!(Re "re" [Z: Whole] (z: Z) -> Z::Part { z.into().re });
function!(Im "im" [Z: Whole] (z: Z) -> Z::Part { z.into().im });
function!(Conj "conj" [Z: Whole] (z: Z) -> Z { z.into().conj().into() });
function!(NormSqr "norm_sqr" [Z: Whole] (z: Z) -> Z::Part { z.into().norm_sqr() });
function!(WithIm "with_im" [T: Part] (re: T, im: T) -> T::Whole { Complex::new(re, im).into() });
