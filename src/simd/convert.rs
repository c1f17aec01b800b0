//! Conversions that give what `as` gives, written so that loops over them vectorise.

/// Defines `x as Int` for a float `x`. The compiler's own saturating conversion goes one element at
/// a time on x86, while clamping first leaves it a conversion that it can vectorise.
macro_rules! truncate {
    ($($name:ident: $Float:ty => $Int:ty),*) => {$(
        #[inline(always)]
        pub fn $name(x: $Float) -> $Int {
            const LOW: $Float = <$Int>::MIN as $Float;
            const HIGH: $Float = <$Int>::MAX as $Float;
            // `i32::MAX` rounds up in an f32, and the conversion must stay below that.
            const EXACT: bool = HIGH as i128 == <$Int>::MAX as i128;
            const LIMIT: $Float = if EXACT { HIGH } else { HIGH.next_down() };
            let number = if LOW != 0.0 && x.is_nan() { 0.0 } else { x };
            let clamped = if number > LOW { number } else { LOW };
            let clamped = if clamped < LIMIT { clamped } else { LIMIT };
            // SAFETY: `clamped` is finite and inside the range of the integer; NaN has become 0.
            let whole = unsafe { clamped.to_int_unchecked::<$Int>() };
            if !EXACT && x >= HIGH { <$Int>::MAX } else { whole }
        }
    )*};
}

truncate!(
    f32_to_u8: f32 => u8, f32_to_u16: f32 => u16, f32_to_u32: f32 => u32,
    f32_to_i8: f32 => i8, f32_to_i16: f32 => i16, f32_to_i32: f32 => i32, f32_to_i64: f32 => i64,
    f64_to_u8: f64 => u8, f64_to_u16: f64 => u16, f64_to_u32: f64 => u32,
    f64_to_i8: f64 => i8, f64_to_i16: f64 => i16, f64_to_i32: f64 => i32, f64_to_i64: f64 => i64
);
