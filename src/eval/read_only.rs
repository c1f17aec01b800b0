//! Advice for an assignment to something that only reads.

use crate::{
    layout::AnyRank,
    ops::{Moved, Permute, Rearrange, Reshape, SwapAxis},
    tensor::ViewOf,
};

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "this only reads its elements, so it cannot be assigned to",
    label = "this needs a mutable view",
    note = "start from one, as in `t.view_mut().slice::<0>(1..).assign(e)`, or write `t.at_mut(1..).assign(e)`",
    note = "a mutable view has `crop` as `crop_mut`"
)]
pub trait Writable {}

/// A method on `&mut self` is tried last, so a user's own `assign` is still found.
macro_rules! read_only {
    ($([$($generics:tt)*] $Type:ty;)*) => {$(
        #[doc(hidden)]
        impl<E, $($generics)*> $Type {
            pub fn assign(&mut self, _: impl Sized) where Self: Writable {}
        }
    )*};
}
read_only! {
    [M] Moved<E, M>;
    [P] Permute<E, P>;
    [const A1: isize, const A2: isize] SwapAxis<E, A1, A2>;
    [R: AnyRank] Reshape<E, R>;
    [P, const REPEATS: bool] Rearrange<E, P, REPEATS>;
    [R: AnyRank] ViewOf<'_, E, R>;
}
