//! The elements that are real or complex floats.

use num_traits::Zero;

use super::floating::Floating;
use crate::Element;

/// What `exp` and the methods of complex numbers take. Both [`Floating`] and `Field` imply it.
#[diagnostic::on_unimplemented(
    message = "elements of `{Self}` are not real or complex floating-point numbers",
    note = "convert integers with `.cast::<f32>()`"
)]
pub trait Inexact: Element {
    type Part: Floating;
    const COMPLEX: bool;
    fn to_parts(self) -> Parts<Self>;
    /// A real number is its first part.
    fn from_parts(parts: Parts<Self>) -> Self;
}

/// The real part and the imaginary, in the type that they compute in.
type Parts<Z> = [<<Z as Inexact>::Part as Floating>::Computed; 2];

#[diagnostic::do_not_recommend]
impl<T: Floating> Inexact for T {
    type Part = T;
    const COMPLEX: bool = false;

    #[inline(always)]
    fn to_parts(self) -> Parts<T> {
        [self.to_key(), Zero::zero()]
    }

    #[inline(always)]
    fn from_parts([re, _]: Parts<T>) -> T {
        T::from_key(re)
    }
}

/// `f32` and `f64`.
#[cfg(feature = "num-complex")]
#[diagnostic::on_unimplemented(message = "elements of `{Self}` are not parts of complex numbers")]
pub trait Part: Floating {
    type Whole: Inexact<Part = Self>;
}

#[cfg(feature = "num-complex")]
macro_rules! complex {
    ($($T:ty),*) => {$(
        impl Part for $T {
            type Whole = num_complex::Complex<$T>;
        }

        #[diagnostic::do_not_recommend]
        impl Inexact for num_complex::Complex<$T> {
            type Part = $T;
            const COMPLEX: bool = true;

            #[inline(always)]
            fn to_parts(self) -> [$T; 2] {
                [self.re, self.im]
            }

            #[inline(always)]
            fn from_parts([re, im]: [$T; 2]) -> Self {
                Self { re, im }
            }
        }
    )*};
}
#[cfg(feature = "num-complex")]
complex!(f32, f64);
