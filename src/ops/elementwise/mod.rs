//! Functions applied to each element. They all become part of the fused loop.

pub(crate) mod abs;
mod compare;
mod complex;
pub(crate) mod define;
mod extrema;
pub(crate) mod field;
pub(crate) mod floating;
mod inexact;
mod mul_add;
mod power;
mod round;
mod select;
mod transcendental;
mod zip;

pub use self::{
    abs::AbsExt, compare::CompareExt, complex::ComplexExt, extrema::ExtremaExt, mul_add::MulAddExt,
    power::PowerExt, round::RoundExt, select::SelectExt, transcendental::TranscendentalExt,
    zip::ZipExt,
};
pub(crate) use self::{compare::Equal, select::Select};
#[cfg(feature = "cuda")]
pub(crate) use self::{
    compare::{Greater, GreaterEqual, Less, LessEqual, NotEqual},
    extrema::{Clamp, Maximum, Minimum},
    mul_add::MulAdd,
    power::{Powf, Powi, Sqrt},
    round::{Ceil, Floor, Round, RoundTiesEven},
    transcendental::{Cos, Erf, Exp, Gelu, Ln, Sigmoid, Sin, Tanh},
};
