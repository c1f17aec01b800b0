//! The bound for generic arithmetic.

use core::{fmt::Debug, ops::Neg};

use num_traits::{Float, FromPrimitive, NumAssign};

use super::{floating::Floating, inexact::Inexact};
#[cfg(not(feature = "matrixmultiply"))]
use crate::Element as Factor;
#[cfg(feature = "matrixmultiply")]
use crate::ops::products::factor::Factor;
use crate::ops::reduce::numbers::Number;

/// One bound for code that works on real and complex numbers alike: `f32`, `f64`, `f16`, `bf16`,
/// `Complex<f32>` and `Complex<f64>`. The trait is sealed.
///
/// It gives expressions their operators, `exp`, the [methods of complex numbers](super::ComplexExt),
/// sums, means, variances, `dot` and `einsum!`. Elements have the operators too, `T::zero()`, `T::one()`
/// and `T::from_f64(x)`.
///
/// ```
/// use axisfuse::{bounds::Field, prelude::*};
///
/// fn normalised<T: Field>(v: &Tensor<T, 1>) -> Tensor<T, 1> {
///     let length = v.norm_sqr().sum_axis::<0>().keep_axes().sqrt();
///     v.conj().unscale(length).to_tensor()
/// }
/// assert_eq!(normalised(&Tensor::from([3.0, 4.0])), Tensor::from([0.6, 0.8]));
/// # #[cfg(feature = "num-complex")] {
/// # use num_complex::c64;
/// assert_eq!(normalised(&Tensor::from([c64(3.0, 4.0)])), Tensor::from([c64(0.6, -0.8)]));
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` are not real or complex floating-point numbers",
    note = "convert integers with `.cast::<f32>()`"
)]
pub trait Field:
    Inexact<Part = <Self as Field>::Real>
    + Number<Mean = Self, RealPart = <Self as Field>::Real>
    + Factor
    + NumAssign
    + Neg<Output = Self>
    + FromPrimitive
    + Default
    + Debug
    + Send
{
    /// The type of its parts, its norm and its variance. It has all the functions of real numbers.
    type Real: Field<Real = Self::Real> + Floating + Float;
}

macro_rules! fields {
    ($($T:ty: $Real:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Field for $T {
            type Real = $Real;
        }
    )*};
}
fields!(f32: f32, f64: f64);
#[cfg(feature = "half")]
fields!(half::f16: Self, half::bf16: Self);
#[cfg(feature = "num-complex")]
fields!(num_complex::Complex<f32>: f32, num_complex::Complex<f64>: f64);
