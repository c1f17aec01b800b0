//! The form that a function of elements has on a GPU, and a way to get it from the Rust.

/// The body of a function in CUDA C++, with the helpers of `cuda/kernel/elements.cuh`. Its arguments are
/// `a`, `b` and `c`, `T` is the type of the first, and what it returns is converted to `Out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(dead_code, reason = "only the feature `cuda` reads it")]
#[allow(unpredictable_function_pointer_comparisons, reason = "at worst a kernel is compiled twice")]
pub enum Form {
    Absent,
    Text(&'static str),
    /// It is written for the type that `T` names.
    Traced(fn(element: &str) -> alloc::string::String),
}

/// The [`Form`] of a function that is generic over [`Exact`](super::Exact), from the steps that it takes.
/// A second function takes the parts of a complex number.
macro_rules! traced {
    ($function:path: $($argument:ident),* $(; $complex:path)?) => {{
        #[cfg(feature = "cuda")]
        let form = $crate::simd::math::Form::Traced(|element| {
            use $crate::simd::math::trace::{Returned, Symbol};
            match element {
                $(
                    "Complex<f32>" => $complex(["a.re", "a.im"].map(Symbol::<32>::argument)).returned(),
                    "Complex<f64>" => $complex(["a.re", "a.im"].map(Symbol::<64>::argument)).returned(),
                )?
                "f64" => $function($(Symbol::<64>::argument(stringify!($argument))),*).returned(),
                _ => $function($(Symbol::<32>::argument(stringify!($argument))),*).returned(),
            }
        });
        #[cfg(not(feature = "cuda"))]
        let form = $crate::simd::math::Form::Absent;
        form
    }};
}
pub(crate) use traced;
