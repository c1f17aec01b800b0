//! Complex numbers and their parts.

#[cfg(feature = "num-complex")]
use super::inexact::Part;
use super::{
    define::{binary_method, function, unary_method},
    inexact::Inexact,
};
use crate::{
    expr::Expr,
    ops::reduce::numbers::{Number, Ordered},
    simd::math::{self, Exact, Form},
};

/// Gives expressions the methods of complex numbers, under the names that `num_complex` has for them.
///
/// They also take real floats, whose imaginary part is 0, so that one function can serve any
/// [`Field`](crate::bounds::Field). Complex elements need the feature `num-complex`.
pub trait ComplexExt: Expr {
    unary_method! {
        /// The real part of each element.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.re().to_tensor(), Tensor::from([3.0]));
        /// # }
        /// ```
        re: Re if Inexact
    }

    unary_method! {
        /// The imaginary part of each element.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.im().to_tensor(), Tensor::from([4.0]));
        /// # }
        /// ```
        im: Im if Inexact
    }

    unary_method! {
        /// The conjugate of each element. A real number, or an integer, stays as it is.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.conj().to_tensor(), Tensor::from([Complex::new(3.0, -4.0)]));
        /// # }
        /// ```
        conj: Conj if Number
    }

    unary_method! {
        /// The square of each element's absolute value.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.norm_sqr().to_tensor(), Tensor::from([25.0]));
        /// # }
        /// ```
        norm_sqr: NormSqr if Inexact
    }

    unary_method! {
        /// The absolute value of each element, within 1.5 units in the last place. It overflows or
        /// underflows only if the result does.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.norm().to_tensor(), Tensor::from([5.0]));
        /// # }
        /// ```
        norm: Norm if Inexact
    }

    binary_method! {
        /// Each element times `other`, a real expression or scalar.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.scale(0.5).to_tensor(), Tensor::from([Complex::new(1.5, 2.0)]));
        /// # }
        /// ```
        scale: Scale if Inexact, with <Self::Elem as Inexact>::Part
    }

    binary_method! {
        /// Each element over `other`, a real expression or scalar.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let z = Tensor::from([Complex::new(3.0f32, 4.0)]);
        /// assert_eq!(z.unscale(z.norm()).to_tensor(), Tensor::from([Complex::new(0.6, 0.8)]));
        /// # }
        /// ```
        unscale: Unscale if Inexact, with <Self::Elem as Inexact>::Part
    }

    #[cfg(feature = "num-complex")]
    binary_method! {
        /// The complex numbers with these real parts, and `other` as their imaginary parts.
        ///
        /// ```
        /// # #[cfg(feature = "num-complex")] {
        /// # use {axisfuse::prelude::*, num_complex::Complex};
        /// let x = Tensor::from([3.0f32]);
        /// assert_eq!(x.with_im(4.0).to_tensor(), Tensor::from([Complex::new(3.0, 4.0)]));
        /// # }
        /// ```
        with_im: WithIm if Part
    }
}

impl<E: Expr> ComplexExt for E {}

function!(Re "re" device Form::Text("return re(a);"), [Z: Inexact] (z: Z) -> Z::Part { Ordered::from_key(z.to_parts()[0]) });
function!(Im "im" device Form::Text("return im(a);"), [Z: Inexact] (z: Z) -> Z::Part { Ordered::from_key(z.to_parts()[1]) });
function! {
    Conj "conj" device Form::Text("if constexpr (Is<T>::complex) return T{a.re, -a.im}; else return a;"),
    [Z: Number] (z: Z) -> Z { z.conjugated() }
}
function!(NormSqr "norm_sqr" device Form::Text("return re(a) * re(a) + im(a) * im(a);"), [Z: Inexact] (z: Z) -> Z::Part {
    let [re, im] = z.to_parts();
    Ordered::from_key(if Z::COMPLEX { re * re + im * im } else { re * re })
});
function!(Norm "norm" costing 16 device math::traced!(Exact::size: a; math::complex::norm), [Z: Inexact] (z: Z) -> Z::Part {
    let [re, im] = z.to_parts();
    Ordered::from_key(if Z::COMPLEX { math::complex::norm([re, im]) } else { re.size() })
});
function!(Scale "scale" device Form::Text("return whole<T>(re(a) * widen(b), im(a) * widen(b));"),
[Z: Inexact] (z: Z, factor: Z::Part) -> Z {
    let [re, im] = z.to_parts();
    Z::from_parts([re * factor.to_key(), im * factor.to_key()])
});
function!(Unscale "unscale" costing 6 device Form::Text("return whole<T>(re(a) / widen(b), im(a) / widen(b));"),
[Z: Inexact] (z: Z, divisor: Z::Part) -> Z {
    let [re, im] = z.to_parts();
    Z::from_parts([re / divisor.to_key(), im / divisor.to_key()])
});
#[cfg(feature = "num-complex")]
function!(WithIm "with_im" device Form::Text("return Out{a, b};"), [T: Part] (re: T, im: T) -> T::Whole {
    Inexact::from_parts([re.to_key(), im.to_key()])
});
