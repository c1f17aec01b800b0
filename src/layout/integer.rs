//! Indices and axes as users have them.

use crate::sealed::Seal;

/// An integer type that an index, a bound or an axis may be given in: a primitive one of up to 64
/// bits. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer type for indices and axes",
    note = "use an integer of up to 64 bits, such as `usize` or `i32`"
)]
pub trait Integer: Copy + Ord + 'static {
    #[doc(hidden)]
    const SEAL: Seal;

    /// The value in a type that holds all of them, so that errors show what was given.
    #[doc(hidden)]
    fn widen(self) -> i128;
}

macro_rules! integer {
    ($($T:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Integer for $T {
            const SEAL: Seal = Seal;

            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}
integer!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
