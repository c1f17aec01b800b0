//! Rounding to whole numbers. The steps here are for a GPU, and for a build without `std`.

use super::exact::{Exact, Rounding};

#[inline(always)]
pub fn round_ties_even<X: Exact>(x: X) -> X {
    x.rounded(
        Rounding::Even,
        #[inline(always)]
        || {
            let (size, whole) = (x.size(), X::of(X::WHOLE));
            X::pick(size.below(whole), (size + whole - whole).signed_as(x), x)
        },
    )
}

#[inline(always)]
pub fn round<X: Exact>(x: X) -> X {
    x.rounded(
        Rounding::Away,
        #[inline(always)]
        || {
            let even = round_ties_even(x.size());
            let fell_half = (x.size() - even).equals(X::of(0.5));
            X::pick(fell_half, even + X::of(1.0), even).signed_as(x)
        },
    )
}

#[inline(always)]
pub fn floor<X: Exact>(x: X) -> X {
    x.rounded(
        Rounding::Down,
        #[inline(always)]
        || {
            let nearest = round_ties_even(x);
            X::pick(x.below(nearest), nearest - X::of(1.0), nearest)
        },
    )
}

#[inline(always)]
pub fn ceil<X: Exact>(x: X) -> X {
    -floor(-x)
}
