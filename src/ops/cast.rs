//! Converting elements as `as` does.

use core::marker::PhantomData;

use num_traits::AsPrimitive;

use crate::{
    Element,
    element::same_type,
    expr::{Expr, Unary, UnaryOp, operation},
    loops::GoesOn,
    simd::{convert, math::Form},
};

/// The function of a cast to `U`.
#[derive(Clone, Copy, Debug)]
pub struct CastTo<U>(PhantomData<fn() -> U>);

/// Gives every expression [`cast`](Self::cast).
pub trait CastExt: Expr {
    /// Converts each element as `as` does: a float goes to an integer by truncating and saturating,
    /// with NaN as 0, and an integer narrows by wrapping.
    ///
    /// `f16` and `bf16` round to nearest, ties to even. A type of your own casts wherever it
    /// implements [`AsPrimitive`]. A `bool` casts only to integers; `select` makes floats of it.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([-1.0f32, 2.9, 300.0, f32::NAN]);
    /// assert_eq!(t.cast::<u8>().to_tensor(), Tensor::from([0, 2, 255, 0]));
    /// assert_eq!(t.greater(0.0).select(1.0f32, 0.0).mean(), 0.5);
    /// ```
    #[inline(always)]
    fn cast<U: Element>(self) -> Unary<CastTo<U>, Self>
    where
        Self::Elem: AsPrimitive<U>,
    {
        Unary::new(CastTo(PhantomData), self)
    }
}

impl<E: Expr> CastExt for E {}

operation!([U: Element] CastTo<U>, "cast", DEVICE: Form = Form::Text("return cast<Out>(a);"));

/// Returns through the first function whose argument and result have the types of the cast. The
/// tags rule the others out before code is generated for them.
macro_rules! prefer {
    ($value:ident: $T:ident => $U:ident, $($From:ty => $To:ty: $function:expr,)*) => {$(
        if const { crate::element::same_tag::<$T, $From>() && crate::element::same_tag::<$U, $To>() }
            && let Some(result) = same_type::<$T, $From>($value).map($function).and_then(same_type::<$To, $U>)
        {
            return result;
        }
    )*};
}

impl<T: Element + AsPrimitive<U>, U: Element> UnaryOp<T> for CastTo<U> {
    type Output = U;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T) -> U {
        prefer! { value: T => U,
            f32 => u8: convert::f32_to_u8,
            f32 => i8: convert::f32_to_i8,
            f32 => u16: convert::f32_to_u16,
            f32 => i16: convert::f32_to_i16,
            f32 => u32: convert::f32_to_u32,
            f32 => i32: convert::f32_to_i32,
            f32 => i64: convert::f32_to_i64,
            f64 => u8: convert::f64_to_u8,
            f64 => i8: convert::f64_to_i8,
            f64 => u16: convert::f64_to_u16,
            f64 => i16: convert::f64_to_i16,
            f64 => u32: convert::f64_to_u32,
            f64 => i32: convert::f64_to_i32,
            f64 => i64: convert::f64_to_i64,
        }
        #[cfg(feature = "half")]
        if let Some(result) = halves::cast(value) {
            return result;
        }
        value.as_()
    }

    #[cfg(feature = "half")]
    const BATCHING: crate::loops::Batching = halves::batching::<T, U>();

    #[cfg(feature = "half")]
    #[inline(always)]
    fn batch(
        &self,
        halves: crate::simd::Halves,
        values: crate::simd::Batch<T>,
    ) -> Option<crate::simd::Batch<U>> {
        halves::batch(halves, values)
    }
}

/// Casts from and to 16-bit floats go through f32, in forms that vectorise.
#[cfg(feature = "half")]
mod halves {
    use half::{bf16, f16};

    use crate::{
        Element,
        element::{half::*, same_tag, same_type},
        loops::{Batching, batch_of, narrowed, widened},
        simd::{Batch, Halves, convert},
    };

    /// Narrower results, and 64-bit integers, do not vectorise in a batch.
    pub const fn batching<T: Element, U: Element>() -> Batching {
        match U::TAG.as_bytes() {
            b"f32" | b"f64" | b"i32" => Batching::Faster.on::<T>(),
            _ if same_tag::<T, U>() => Batching::Never,
            _ => Batching::Faster.on::<U>(),
        }
    }

    #[inline(always)]
    pub fn batch<T: Element, U: Element>(halves: Halves, values: Batch<T>) -> Option<Batch<U>> {
        if const { matches!(batching::<T, U>(), Batching::Never) } {
            None
        } else if let Some(wide) = widened(halves, values) {
            let wide = halves.veil(wide);
            let first = narrow(wide[0])?;
            Some(batch_of(
                #[inline(always)]
                |k| narrow(wide[k]).unwrap_or(first),
            ))
        } else {
            let first = widen(values[0])?;
            narrowed(
                halves,
                batch_of(
                    #[inline(always)]
                    |k| widen(values[k]).unwrap_or(first),
                ),
            )
        }
    }

    #[inline(always)]
    pub fn cast<T: Element, U: Element>(value: T) -> Option<U> {
        if const { same_tag::<T, U>() } {
            None
        } else if const {
            same_tag::<T, f16>()
                || same_tag::<T, bf16>()
                || same_tag::<U, f16>()
                || same_tag::<U, bf16>()
        } {
            narrow(widen(value)?)
        } else {
            None
        }
    }

    /// Evaluates the arm for the type of `$value`.
    macro_rules! by_source {
        ($value:ident: $T:ident, $($($From:ty)|+ => |$x:ident| $result:expr,)*) => {$($(
            if const { same_tag::<$T, $From>() } {
                let $x = same_type::<$T, $From>($value)?;
                return Some($result);
            }
        )+)*};
    }

    /// The value exactly, or else rounded to odd, so that it is in effect rounded only once.
    #[inline(always)]
    fn widen<T: Element>(value: T) -> Option<f32> {
        by_source! { value: T,
            f16 => |x| f16_to_f32(x.to_bits()),
            bf16 => |x| bf16_to_f32(x.to_bits()),
            f32 => |x| x,
            f64 => |x| f64_to_odd_f32(x),
            u8 | i8 | u16 | i16 => |x| f32::from(x),
            u32 | i32 => |x| f64_to_odd_f32(f64::from(x)),
            u64 | usize | u128 => |x| u128_to_odd_f32(x as u128),
            i64 | isize | i128 => |x| u128_to_odd_f32(i128::unsigned_abs(x as _)).copysign(x as f32),
        }
        None
    }

    #[inline(always)]
    fn narrow<U: Element>(x: f32) -> Option<U> {
        macro_rules! by_target {
            ($($To:ty => $result:expr,)*) => {$(
                if const { same_tag::<U, $To>() } {
                    return same_type::<$To, U>($result);
                }
            )*};
        }
        by_target! {
            f16 => f16::from_bits(f32_to_f16(x)),
            bf16 => bf16::from_bits(f32_to_bf16(x)),
            f32 => x,
            f64 => f64::from(x),
            u8 => convert::f32_to_u8(x),
            i8 => convert::f32_to_i8(x),
            u16 => convert::f32_to_u16(x),
            i16 => convert::f32_to_i16(x),
            i32 => convert::f32_to_i32(x),
        }
        None
    }
}
