//! Functions applied to each element. They all become part of the fused loop.

pub(crate) mod abs;
mod compare;
mod complex;
pub(crate) mod define;
mod extrema;
pub(crate) mod field;
pub(crate) mod floating;
pub(crate) mod inexact;
mod mul_add;
mod power;
mod round;
mod select;
mod transcendental;
mod zip;

#[cfg(all(feature = "cuda", feature = "num-complex"))]
pub(crate) use self::complex::WithIm;
pub use self::{
    abs::AbsExt, compare::CompareExt, complex::ComplexExt, extrema::ExtremaExt, mul_add::MulAddExt,
    power::PowerExt, round::RoundExt, select::SelectExt, transcendental::TranscendentalExt,
    zip::ZipExt,
};
pub(crate) use self::{compare::Equal, select::Select};
#[cfg(feature = "cuda")]
pub(crate) use self::{
    compare::{Greater, GreaterEqual, Less, LessEqual, NotEqual},
    complex::{Conj, Im, Norm, NormSqr, Re, Scale, Unscale},
    extrema::{Clamp, Maximum, Minimum},
    mul_add::MulAdd,
    power::{Powf, Powi, Sqrt},
    round::{Ceil, Floor, Round, RoundTiesEven},
    transcendental::{Cos, Erf, Exp, Gelu, Ln, Sigmoid, Sin, Tanh},
};
