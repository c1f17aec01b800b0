//! The form that a function of elements has on a GPU, and a way to get it from the Rust.

/// The body of a function in CUDA C++, with the helpers of `cuda/kernel/elements.cuh`. Its arguments are
/// `a`, `b` and `c`, `T` is the type of the first, and what it returns is converted to `Out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(dead_code, reason = "only the feature `cuda` reads it")]
#[allow(unpredictable_function_pointer_comparisons, reason = "at worst a kernel is compiled twice")]
pub enum Form {
    Absent,
    Text(&'static str),
    /// It is written for single precision, or else for double.
    Traced(fn(single: bool) -> alloc::string::String),
}

/// The [`Form`] of a function that is generic over [`Exact`](super::Exact), from the steps that it takes.
macro_rules! traced {
    ($function:path: $($argument:ident),*) => {{
        #[cfg(feature = "cuda")]
        let form = $crate::simd::math::Form::Traced(|single| {
            use $crate::simd::math::trace::Symbol;
            match single {
                true => $function($(Symbol::<32>::argument(stringify!($argument))),*).returned(),
                false => $function($(Symbol::<64>::argument(stringify!($argument))),*).returned(),
            }
        });
        #[cfg(not(feature = "cuda"))]
        let form = $crate::simd::math::Form::Absent;
        form
    }};
}
pub(crate) use traced;
