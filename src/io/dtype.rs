//! The element types that files name, and the Rust types that hold them.

use core::fmt;

use bytemuck::{CheckedBitPattern, NoUninit, Pod};

use crate::{Element, sealed::Seal};

macro_rules! dtypes {
    ($($Variant:ident $name:literal $bits:literal,)*) => {
        /// The element type of a stored array. It prints as Rust spells it: `f32`, `bf16`.
        ///
        /// The floats of 8 bits and fewer have no Rust type here. They can be listed and copied.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`")] $Variant,)*
        }

        impl DType {
            /// The size of one element in bits.
            pub const fn bits(self) -> usize {
                match self {
                    $(Self::$Variant => $bits,)*
                }
            }
        }

        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$Variant => $name,)*
                })
            }
        }
    };
}

dtypes! {
    Bool "bool" 8,
    U8 "u8" 8,
    U16 "u16" 16,
    U32 "u32" 32,
    U64 "u64" 64,
    I8 "i8" 8,
    I16 "i16" 16,
    I32 "i32" 32,
    I64 "i64" 64,
    F16 "f16" 16,
    BF16 "bf16" 16,
    F32 "f32" 32,
    F64 "f64" 64,
    C64 "Complex<f32>" 64,
    C128 "Complex<f64>" 128,
    F8E4M3 "f8_e4m3" 8,
    F8E4M3Fnuz "f8_e4m3fnuz" 8,
    F8E5M2 "f8_e5m2" 8,
    F8E5M2Fnuz "f8_e5m2fnuz" 8,
    F8E8M0 "f8_e8m0" 8,
    F6E2M3 "f6_e2m3" 6,
    F6E3M2 "f6_e3m2" 6,
    F4 "f4_e2m1" 4,
}

impl DType {
    /// The bytes that a change of byte order reverses together.
    pub(super) const fn word(self) -> usize {
        match self {
            Self::C64 | Self::C128 => self.bits() / 16,
            _ => self.bits().div_ceil(8),
        }
    }
}

/// An element type that files can hold. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "files cannot hold elements of `{Self}`",
    note = "they hold `bool`, integers of up to 64 bits, floats and complex floats; convert with `.cast()`"
)]
pub trait Storable: Element + NoUninit + CheckedBitPattern<Bits: Pod + Element> {
    /// What a file calls the type.
    const DTYPE: DType;

    #[doc(hidden)]
    const SEAL: Seal;
}

macro_rules! storable {
    ($($T:ty => $Variant:ident),*) => {$(
        impl Storable for $T {
            const DTYPE: DType = DType::$Variant;
            const SEAL: Seal = Seal;
        }
    )*};
}

storable!(bool => Bool, f32 => F32, f64 => F64);
storable!(u8 => U8, u16 => U16, u32 => U32, u64 => U64);
storable!(i8 => I8, i16 => I16, i32 => I32, i64 => I64);
#[cfg(target_pointer_width = "64")]
storable!(usize => U64, isize => I64);
#[cfg(target_pointer_width = "32")]
storable!(usize => U32, isize => I32);
#[cfg(feature = "half")]
storable!(half::f16 => F16, half::bf16 => BF16);
#[cfg(feature = "num-complex")]
storable!(num_complex::Complex<f32> => C64, num_complex::Complex<f64> => C128);
