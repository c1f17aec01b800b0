//! What a tensor can hold.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "half")]
pub(crate) mod half;

/// The device's form of `complex`. Kernels of real numbers call some of it too.
#[cfg(feature = "cuda")]
pub(crate) const COMPLEX_ON_DEVICE: &str = include_str!("element/complex.cuh");

use core::{
    any::{Any, TypeId},
    marker::PhantomData,
    ops::{Add, Div, Mul, Neg, Sub},
};

use num_traits::{WrappingAdd, WrappingMul, WrappingNeg, WrappingSub};

/// A type that tensors can hold: any primitive number, `bool`, or a `Copy` type of your own.
///
/// Arithmetic on your type uses its own `core::ops` impls.
///
/// ```
/// use axisfuse::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// struct Sample(u8, f32);
/// impl Element for Sample {}
///
/// let t = Tensor::from_fn([2, 3], |[i, j]| Sample(i as u8, j as f32));
/// assert_eq!(t.transpose().to_tensor()[[2, 1]], Sample(1, 2.0));
/// ```
pub trait Element: Copy + 'static {
    /// Whether the type may pass through vector registers as bytes, which register transposes and
    /// streaming stores need. Set it to [`Padding::NONE`] if your type has no padding.
    const PADDING: Padding<Self> = Padding::POSSIBLE;

    /// Tells built-in types apart in compile-time diagnostics. Soundness never rests on it.
    #[doc(hidden)]
    const TAG: &'static str = "";

    #[doc(hidden)]
    #[inline(always)]
    fn element_add(a: Self, b: Self) -> Self
    where
        Self: Add<Output = Self>,
    {
        a + b
    }

    #[doc(hidden)]
    #[inline(always)]
    fn element_sub(a: Self, b: Self) -> Self
    where
        Self: Sub<Output = Self>,
    {
        a - b
    }

    #[doc(hidden)]
    #[inline(always)]
    fn element_mul(a: Self, b: Self) -> Self
    where
        Self: Mul<Output = Self>,
    {
        a * b
    }

    #[doc(hidden)]
    #[inline(always)]
    fn element_div(a: Self, b: Self) -> Self
    where
        Self: Div<Output = Self>,
    {
        a / b
    }

    /// A product or a quotient without the steps that rare values need, and whether these may be such.
    #[doc(hidden)]
    #[inline(always)]
    fn draft_mul(a: Self, b: Self) -> (Self, bool)
    where
        Self: Mul<Output = Self>,
    {
        (Self::element_mul(a, b), false)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn draft_div(a: Self, b: Self) -> (Self, bool)
    where
        Self: Div<Output = Self>,
    {
        (Self::element_div(a, b), false)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn element_neg(a: Self) -> Self
    where
        Self: Neg<Output = Self>,
    {
        -a
    }
}

/// What is known about padding bytes in `T`. See [`Element::PADDING`].
///
/// The claim that there are none needs `T: bytemuck::NoUninit` and cannot be borrowed from another
/// type, so safe code cannot make it falsely.
///
/// ```
/// use axisfuse::{Padding, prelude::*};
///
/// #[derive(Clone, Copy)]
/// #[repr(transparent)]
/// struct Rgba([u8; 4]);
/// // SAFETY: four bytes and no padding. `#[derive(bytemuck::NoUninit)]` checks this for you.
/// unsafe impl bytemuck::NoUninit for Rgba {}
///
/// impl Element for Rgba {
///     const PADDING: Padding<Self> = Padding::NONE;
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Padding<T> {
    absent: bool,
    element: PhantomData<fn(T) -> T>,
}

impl<T> Padding<T> {
    /// The type may have padding, so it moves one element or one run at a time.
    pub const POSSIBLE: Self = Self { absent: false, element: PhantomData };
}

impl<T: bytemuck::NoUninit> Padding<T> {
    /// Every byte of the type is data.
    pub const NONE: Self = Self { absent: true, element: PhantomData };
}

/// All that the type-erased parts of the engine know about an element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub size: usize,
    pub align: usize,
    /// No byte is padding.
    pub plain: bool,
}

impl Format {
    pub const fn of<T: Element>() -> Self {
        Self { size: size_of::<T>(), align: align_of::<T>(), plain: T::PADDING.absent }
    }
}

/// Whether a type is one of this crate's own elements, all of which are `Send` and `Sync`.
pub(crate) fn is_built_in(id: TypeId) -> bool {
    macro_rules! among {
        ($($T:ty),*) => { [$(TypeId::of::<$T>()),*].contains(&id) };
    }
    #[cfg(feature = "half")]
    if among!(::half::f16, ::half::bf16) {
        return true;
    }
    #[cfg(feature = "num-complex")]
    if among!(num_complex::Complex<f32>, num_complex::Complex<f64>) {
        return true;
    }
    among!(f32, f64, bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize)
}

/// Whether `T` may be `U`, as far as can be told at compile time.
pub(crate) const fn same_tag<T: Element, U: Element>() -> bool {
    let (a, b) = (T::TAG.as_bytes(), U::TAG.as_bytes());
    let mut i = 0;
    while i < a.len() && i < b.len() && a[i] == b[i] {
        i += 1;
    }
    i == a.len() && i == b.len() && size_of::<T>() == size_of::<U>()
}

/// `value` as a `U`, if `T` is `U`. It costs nothing once optimised.
#[inline(always)]
pub(crate) fn same_type<T: Copy + 'static, U: Copy + 'static>(value: T) -> Option<U> {
    (&value as &dyn Any).downcast_ref().copied()
}

macro_rules! plain {
    ($($T:ty),*) => {$(
        impl Element for $T {
            const PADDING: Padding<Self> = Padding::NONE;
            const TAG: &'static str = stringify!($T);
        }
    )*};
}

plain!(f32, f64, bool, char);

#[cfg(feature = "num-complex")]
macro_rules! complex {
    ($($T:ty),*) => {$(
        impl Element for $T {
            const PADDING: Padding<Self> = Padding::NONE;
            const TAG: &'static str = stringify!($T);

            #[inline(always)]
            fn element_mul(a: Self, b: Self) -> Self {
                complex::multiply(a, b)
            }
            #[inline(always)]
            fn element_div(a: Self, b: Self) -> Self {
                complex::divide(a, b)
            }
            #[inline(always)]
            fn draft_mul(a: Self, b: Self) -> (Self, bool) {
                let product = a * b;
                (product, !(product.re + product.im).is_finite())
            }
            #[inline(always)]
            fn draft_div(a: Self, b: Self) -> (Self, bool) {
                (a / b, !complex::divides_plainly(a, b))
            }
        }
    )*};
}
#[cfg(feature = "num-complex")]
complex!(num_complex::Complex<f32>, num_complex::Complex<f64>);

/// `a / b` for integers of so many `bits`, if floats can give it. x86 and NEON divide no vectors of integers.
///
/// `(a + 0.5) / b` is further from any whole number than it can be rounded by, so half less rounds to its floor.
#[inline(always)]
fn quotient(a: u32, b: u32, bits: u32) -> Option<u32> {
    match bits {
        _ if b == 0 || !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) => None,
        ..=16 => {
            let rounded = (a as i32 as f32 + 0.5) / b as i32 as f32 - 0.5 + 12_582_912.0;
            Some(rounded.to_bits() & 0x3f_ffff)
        }
        32 => {
            Some(((f64::from(a) + 0.5) / f64::from(b) - 0.5 + 6_755_399_441_055_744.0).to_bits()
                as u32)
        }
        _ => None,
    }
}

// Integers wrap in every build: an overflow check would stop vectorisation, and would make debug
// and release builds disagree.
macro_rules! integer {
    ($($T:ty),*) => {$(
        impl Element for $T {
            const PADDING: Padding<Self> = Padding::NONE;
            const TAG: &'static str = stringify!($T);

            #[inline(always)]
            fn element_add(a: Self, b: Self) -> Self {
                WrappingAdd::wrapping_add(&a, &b)
            }
            #[inline(always)]
            fn element_sub(a: Self, b: Self) -> Self {
                WrappingSub::wrapping_sub(&a, &b)
            }
            #[inline(always)]
            fn element_mul(a: Self, b: Self) -> Self {
                WrappingMul::wrapping_mul(&a, &b)
            }
            #[inline(always)]
            fn element_div(a: Self, b: Self) -> Self {
                match quotient(a.abs_diff(0) as u32, b.abs_diff(0) as u32, Self::BITS) {
                    Some(it) if (a ^ b).leading_zeros() == 0 && Self::MIN != 0 => it.wrapping_neg() as Self,
                    Some(it) => it as Self,
                    None => a.wrapping_div(b),
                }
            }
            #[inline(always)]
            fn element_neg(a: Self) -> Self {
                WrappingNeg::wrapping_neg(&a)
            }
        }
    )*};
}

integer!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
