//! Patterns checked at compile time.

/// Splits, reorders and merges axes, in einops' notation: `rearrange!(operand, "pattern", name = extent, ..)`.
///
/// The result is an expression, and costs what the equal permutation does. Its rank is static if the
/// operand's is. Like any axis move it has [`into_view`](crate::ops::IntoViewExt::into_view) and a
/// [`gradient`](crate::ops::GradientExt::gradient).
///
/// A [`ViewMut`](crate::ViewMut) gives another, to write through. That panics at once if the extents
/// do not fit, or if the pattern merges axes that no one stride can step through.
///
/// | in a pattern | means |
/// | --- | --- |
/// | `h`, `patch_2` | an axis; each is on both sides, once |
/// | `(h p)` | one axis made of several, the first outermost; on the left, all but one need an extent |
/// | `1`, `()` | an axis of extent 1 |
/// | `...` | all the other axes; `(...)`, on the right, merges them |
/// | `2` | an axis of that extent with no name, for [`repeat!`](crate::repeat) and [`reduce!`](crate::reduce) |
///
/// A bad pattern, a named extent that is unknown or missing, and a rank that does not fit all fail
/// `cargo check`. An extent that does not divide or agree is an error when the expression is
/// evaluated. [`try_rearrange`](crate::ops::PatternExt::try_rearrange) takes a pattern at run time.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let img = Tensor::<f32, 4>::zeros([2, 3, 32, 48]);
/// let patches = rearrange!(&img, "b c (h p) (w q) -> b (h w) (p q c)", p = 16, q = 16);
/// assert_eq!(patches.shape(), [2, 6, 768]);
/// assert_eq!(rearrange!(&img, "b c ... -> b ... 1 c").shape(), [2, 32, 48, 1, 3]);
///
/// let error = rearrange!(&img, "b c (h p) w -> b c h p w", p = 5).try_shape().unwrap_err();
/// assert!(error.to_string().ends_with("the extent 32 of axis 2 does not divide into `(h p=5)`"));
/// ```
#[macro_export]
macro_rules! rearrange {
    ($operand:expr, $pattern:expr $(, $name:ident = $extent:expr)* $(,)?) => {
        $crate::ops::__patterns::apply(
            $operand,
            $crate::__signature!([Rearrange], $pattern $(, $name)*),
            [$($extent),*],
        )
    };
}

/// [`rearrange!`](crate::rearrange) that also repeats the operand along axes that only the right
/// side has. Each is a number, or a name with an extent. Nothing is copied until it is evaluated.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let t = Tensor::from([1, 2]);
/// assert_eq!(repeat!(&t, "w -> (w 2)").to_tensor(), Tensor::from([1, 1, 2, 2]));
/// assert_eq!(repeat!(&t, "w -> (n w)", n = 2).to_tensor(), Tensor::from([1, 2, 1, 2]));
/// ```
#[macro_export]
macro_rules! repeat {
    ($operand:expr, $pattern:expr $(, $name:ident = $extent:expr)* $(,)?) => {
        $crate::ops::__patterns::repeat(
            $operand,
            $crate::__signature!([Repeat], $pattern $(, $name)*),
            [$($extent),*],
        )
    };
}

/// [`rearrange!`](crate::rearrange) that also reduces the axes that only the left side has:
/// `reduce!(operand, "pattern", reduction, name = extent, ..)`.
///
/// The reduction is `sum`, `prod`, `mean`, `var`, `min`, `max`, `argmin`, `argmax`, `any` or `all`,
/// as in [`ReduceExt`](crate::ops::ReduceExt). An index counts in row-major order over the reduced
/// axes. Write `1` or `()` on the right to keep an axis that broadcasts.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let x = Tensor::from([[1.0f32, 2.0, 0.0, 1.0], [3.0, 6.0, 1.0, 2.0]]);
/// let pooled = reduce!(&x, "(h 2) (w k) -> h w", max, k = 2);
/// assert_eq!(pooled.to_tensor(), Tensor::from([[6.0, 2.0]]));
///
/// let centred = &x - reduce!(&x, "... w -> ... 1", mean);
/// assert_eq!(centred.to_tensor(), Tensor::from([[0.0, 1.0, -1.0, 0.0], [0.0, 3.0, -2.0, -1.0]]));
/// ```
#[macro_export]
macro_rules! reduce {
    ($operand:expr, $pattern:expr, $reduction:ident $(, $name:ident = $extent:expr)* $(,)?) => {
        $crate::__reduce!($reduction, [$operand, $pattern $(, $name = $extent)*])
    };
}

/// Finds a reduction's type, and whether it needs elements, by its name.
#[doc(hidden)]
#[macro_export]
macro_rules! __reduce {
    (sum, $rest:tt) => { $crate::__reduce!(@ Sum false $rest) };
    (prod, $rest:tt) => { $crate::__reduce!(@ Prod false $rest) };
    (mean, $rest:tt) => { $crate::__reduce!(@ Mean false $rest) };
    (var, $rest:tt) => { $crate::__reduce!(@ Var false $rest) };
    (min, $rest:tt) => { $crate::__reduce!(@ Min true $rest) };
    (max, $rest:tt) => { $crate::__reduce!(@ Max true $rest) };
    (argmin, $rest:tt) => { $crate::__reduce!(@ ArgMin true $rest) };
    (argmax, $rest:tt) => { $crate::__reduce!(@ ArgMax true $rest) };
    (any, $rest:tt) => { $crate::__reduce!(@ Any false $rest) };
    (all, $rest:tt) => { $crate::__reduce!(@ All false $rest) };
    ($other:ident, $rest:tt) => {
        ::core::compile_error!(::core::concat!(
            "reduce: `", ::core::stringify!($other), "` is not a reduction; ",
            "use sum, prod, mean, var, min, max, argmin, argmax, any or all"
        ))
    };
    (@ $Op:ident $needs:literal [$operand:expr, $pattern:expr $(, $name:ident = $extent:expr)*]) => {
        $crate::ops::__patterns::reduce::<$crate::ops::reduction::$Op, _>($crate::ops::__patterns::apply(
            $operand,
            $crate::__signature!([Reduce { needs_elements: $needs }], $pattern $(, $name)*),
            [$($extent),*],
        ))
    };
}

/// Parses a pattern in a constant of the user's crate, so that a fault is reported on their line.
#[doc(hidden)]
#[macro_export]
macro_rules! __signature {
    ([$($operation:tt)+], $pattern:expr $(, $name:ident)*) => {{
        // Items have no hygiene, so the name is one that `$pattern` will not mention.
        const __PATTERN: $crate::ops::__patterns::Pattern<'static> = {
            let (operation, text) = ($crate::ops::__patterns::Operation::$($operation)+, $pattern);
            match $crate::ops::__patterns::Pattern::parse(operation, text, &[$(::core::stringify!($name)),*]) {
                ::core::result::Result::Ok(pattern) => pattern,
                ::core::result::Result::Err(fault) => ::core::panic!("{}", fault.describe(operation, text).as_str()),
            }
        };
        $crate::ops::__patterns::Signature::<
            { __PATTERN.rank_before() },
            { __PATTERN.rank_after() },
            { __PATTERN.takes_more() },
            { __PATTERN.keeps_more() },
        >(&__PATTERN)
    }};
}
