//! Functions applied to each element. They all become part of the fused loop.

mod abs;
mod compare;
#[cfg(feature = "num-complex")]
mod complex;
mod define;
mod extrema;
mod floating;
mod mul_add;
mod power;
mod round;
mod select;
mod transcendental;
mod zip;

#[cfg(feature = "num-complex")]
pub use self::complex::ComplexExt;
pub use self::{
    abs::AbsExt, compare::CompareExt, extrema::ExtremaExt, mul_add::MulAddExt, power::PowerExt,
    round::RoundExt, select::SelectExt, transcendental::TranscendentalExt, zip::ZipExt,
};

pub mod function {
    //! The functions of elementwise nodes, and the elements that they take. Only generic code needs
    //! to name them. All the traits are sealed.

    #[cfg(feature = "num-complex")]
    pub use super::complex::{Conj, Im, NormSqr, Re, WithIm};
    pub use super::{
        abs::{Abs, Signed},
        compare::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual},
        extrema::{Clamp, Maximum, Minimum},
        floating::Floating,
        mul_add::MulAdd,
        power::{Powi, Sqrt},
        round::{Round, RoundTiesEven},
        select::Select,
        transcendental::{Exp, Ln, Sigmoid, Tanh},
        zip::Closure3,
    };
}
