//! The tiles of each element type, compiled for each instruction set.

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
use core::arch::aarch64::{float32x4_t, float64x2_t};
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use core::arch::x86_64::{__m256, __m256d, __m512, __m512d};

use super::{
    batched::{BLOCKED, Batched},
    grid::{Grid, TALL},
    registers::Register,
    tiles::{DOTS, Dots, Lone, Loop, Outer, STREAMS, Scaled, Tile},
};
use crate::{
    Element,
    element::Format,
    simd::{Isa, Supported},
};

/// [`Loop::run`] without its types.
pub type Kernel = unsafe fn(&mut Tile<'_>);

/// The most registers along the row of a tile.
pub const WIDEST: usize = 4;

/// All that the rest of a product knows of its elements.
pub struct Kernels {
    pub format: Format,
    /// The scalars in an element, and in a register.
    pub parts: usize,
    pub lanes: usize,
    /// By the registers along the row, then by the pairs of registers across it, each less one. Those
    /// that would need too many registers are missing.
    pub outer: [[Option<Kernel>; 4]; WIDEST],
    pub lone: Kernel,
    pub batched: [Kernel; WIDEST],
    /// The same for a [`BLOCKED`] tile.
    pub blocked: Kernel,
    /// For blocks that are fetched, and for those in which one factor is followed, or both.
    pub dots: [Kernel; 3],
    /// By the lines of a tile, less two. Those that would need too many registers are missing, and so are
    /// all of those that the compiler would have to vectorise.
    pub grids: [Option<Kernel>; 3],
    pub scaled: Kernel,
}

impl Kernels {
    /// The most rows of the result in an [`Outer`] tile with so many registers along each. It may be 0.
    pub fn height(&self, registers: usize) -> usize {
        2 * self.outer[registers - 1].iter().flatten().count() / self.parts
    }
}

/// An element that products accumulate in.
///
/// # Safety
///
/// The kernels must be for this type, and need no more than the instruction set that is given.
pub unsafe trait Summable: Element {
    const IS_COMPLEX: bool = false;

    fn kernels(isa: Supported) -> &'static Kernels;
}

/// Defines a function that lists the loops, each compiled with these features.
macro_rules! compiled {
    ($name:ident $(, $feature:literal)*) => {
        const fn $name<T: Element, R: Register, const COMPLEX: bool>() -> Kernels {
            $(#[target_feature(enable = $feature)])*
            unsafe fn run<L: Loop, R: Register, const COMPLEX: bool>(tile: &mut Tile<'_>) {
                // SAFETY: the caller's contract.
                unsafe { L::run::<R, COMPLEX>(tile) }
            }
            macro_rules! outer {
                ($V:literal) => {
                    [outer!(2, $V), outer!(4, $V), outer!(6, $V), outer!(8, $V)]
                };
                ($H:literal, $V:literal) => {
                    match $H * $V + $V < R::AVAILABLE {
                        true => Some(run::<Outer<$H, $V>, R, COMPLEX> as Kernel),
                        false => None,
                    }
                };
            }
            let is_native = R::AVAILABLE >= 16;
            macro_rules! grid {
                ($W:literal) => {
                    match is_native && TALL * $W + $W < R::AVAILABLE {
                        true => Some(run::<Grid<$W>, R, COMPLEX> as Kernel),
                        false => None,
                    }
                };
            }
            let parts = 1 + COMPLEX as usize;
            assert!(size_of::<T>() == parts * size_of::<R::Scalar>());
            Kernels {
                format: Format::of::<T>(),
                parts,
                lanes: R::LANES,
                outer: [outer!(1), outer!(2), outer!(3), outer!(4)],
                lone: run::<Lone, R, COMPLEX>,
                batched: [
                    run::<Batched<1>, R, COMPLEX>,
                    run::<Batched<2>, R, COMPLEX>,
                    run::<Batched<3>, R, COMPLEX>,
                    run::<Batched<4>, R, COMPLEX>,
                ],
                blocked: match COMPLEX {
                    true => run::<Batched<{ BLOCKED.0 }, { BLOCKED.1 / 2 }, { BLOCKED.2 }>, R, COMPLEX>,
                    false => run::<Batched<{ BLOCKED.0 }, { BLOCKED.1 }, { BLOCKED.2 }>, R, COMPLEX>,
                },
                dots: [
                    run::<Dots<DOTS, false>, R, COMPLEX>,
                    run::<Dots<STREAMS, true>, R, COMPLEX>,
                    run::<Dots<{ STREAMS / 2 }, true>, R, COMPLEX>,
                ],
                grids: [grid!(2), grid!(3), grid!(4)],
                scaled: run::<Scaled, R, COMPLEX>,
            }
        }
    };
}
compiled!(baseline);
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
compiled!(avx2, "avx2", "fma");
#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(axisfuse_wide_model)))]
compiled!(avx512, "avx512f", "avx512dq", "avx512vl");

macro_rules! floats {
    ($($(#[$inline:meta])? $T:ty, $complex:literal: $Part:ty, $Avx512:ty, $Avx2:ty, $Neon:ty;)*) => {$(
        // SAFETY: each instruction set has the features that its kernels are compiled with.
        unsafe impl Summable for $T {
            const IS_COMPLEX: bool = $complex;

            $(#[$inline])?
            fn kernels(isa: Supported) -> &'static Kernels {
                const LANES: usize = 16 / size_of::<$Part>();
                match isa.isa() {
                    #[cfg(axisfuse_wide_model)]
                    Isa::Avx512 => &const { baseline::<$T, [$Part; 4 * LANES], $complex>() },
                    #[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(axisfuse_wide_model)))]
                    Isa::Avx512 => &const { avx512::<$T, $Avx512, $complex>() },
                    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
                    Isa::Avx2 => &const { avx2::<$T, $Avx2, $complex>() },
                    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
                    Isa::Neon => &const { baseline::<$T, $Neon, $complex>() },
                    #[allow(clippy::wildcard_in_or_patterns)]
                    Isa::Portable | _ => &const { baseline::<$T, [$Part; LANES], $complex>() },
                }
            }
        }
    )*};
}

// These two are compiled once, with the crate. The others are compiled only where they are used.
floats! {
    #[inline(never)] f32, false: f32, __m512, __m256, float32x4_t;
    #[inline(never)] f64, false: f64, __m512d, __m256d, float64x2_t;
}
#[cfg(feature = "num-complex")]
floats! {
    #[inline] num_complex::Complex<f32>, true: f32, __m512, __m256, float32x4_t;
    #[inline] num_complex::Complex<f64>, true: f64, __m512d, __m256d, float64x2_t;
}

/// Wrapping arithmetic gives the same bits with a sign and without.
macro_rules! integers {
    ($($Bits:ty: $($T:ty),*;)*) => {$($(
        // SAFETY: both instruction sets of x86-64 have AVX2 and FMA.
        unsafe impl Summable for $T {
            #[inline]
            fn kernels(isa: Supported) -> &'static Kernels {
                const LANES: usize = 32 / size_of::<$Bits>();
                match isa.isa() {
                    #[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(axisfuse_wide_model)))]
                    Isa::Avx2 | Isa::Avx512 => &const { avx2::<$T, [$Bits; LANES], false>() },
                    _ => &const { baseline::<$T, [$Bits; (LANES / 2).next_multiple_of(2)], false>() },
                }
            }
        }
    )*)*};
}
integers! {
    u8: u8, i8;
    u16: u16, i16;
    u32: u32, i32;
    u64: u64, i64;
    u128: u128, i128;
    usize: usize, isize;
}
