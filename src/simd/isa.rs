//! Choosing an instruction set at run time.

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::x86;
use super::{Vector, portable::Portable};

/// An instruction set that kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Plain Rust, for any processor.
    Portable,
    /// 64-bit Arm.
    Neon,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl Isa {
    /// The instruction sets of this processor, the fastest last.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512]
            .into_iter()
            .filter(|isa| isa.supported().is_some())
    }

    pub(crate) fn supported(self) -> Option<Supported> {
        let present = match self {
            Self::Portable => true,
            #[cfg(axisfuse_wide_model)]
            Self::Avx512 => true,
            Self::Neon => cfg!(all(
                target_arch = "aarch64",
                target_feature = "neon",
                target_endian = "little"
            )),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Self::Avx2 => x86::has_avx2(),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(axisfuse_wide_model)))]
            Self::Avx512 => x86::has_avx512(),
            #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
            Self::Avx2 | Self::Avx512 => false,
        };
        present.then_some(Supported(self))
    }
}

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Supported(Isa);

/// Code to compile once for each instruction set. `run` must be `#[inline(always)]`, as must all
/// that it calls with vectors, or it is compiled without the instruction set.
pub trait Task {
    /// It is never chosen for the portable instruction set, and so is not compiled for that.
    const NEEDS_VECTORS: bool = false;

    /// # Safety
    ///
    /// The processor must support `V`, and what the implementing type documents must hold.
    unsafe fn run<V: Vector>(self);
}

impl Supported {
    pub fn isa(self) -> Isa {
        self.0
    }

    /// The lanes of this instruction set's [`Vector`].
    pub fn lanes(self) -> usize {
        match self.0 {
            Isa::Portable | Isa::Neon => 1,
            Isa::Avx2 => 2,
            Isa::Avx512 => 4,
        }
    }

    /// Runs `work`, which must be `#[inline(always)]` to be compiled for this instruction set.
    #[inline]
    pub fn vectorised(self, work: impl FnOnce()) {
        struct Plain<F>(F);
        impl<F: FnOnce()> Task for Plain<F> {
            #[inline(always)]
            unsafe fn run<V: Vector>(self) {
                self.0();
            }
        }
        // SAFETY: the task has no requirements of its own.
        unsafe { self.run(Plain(work)) }
    }

    /// # Safety
    ///
    /// What the task's type documents must hold.
    #[inline]
    pub unsafe fn run<T: Task>(self, task: T) {
        // SAFETY: `self` proves that the processor has the instruction set.
        unsafe {
            match self.0 {
                // Where the processor lacks AVX-512, tests still run the kernels at its width.
                #[cfg(axisfuse_wide_model)]
                Isa::Avx512 => run_baseline::<_, Portable<4>>(task),
                #[cfg(all(
                    target_arch = "x86_64",
                    target_feature = "sse2",
                    not(axisfuse_wide_model)
                ))]
                Isa::Avx512 => x86::run_avx512(task),
                #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
                Isa::Avx2 => x86::run_avx2(task),
                #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
                Isa::Neon => run_baseline::<_, core::arch::aarch64::uint8x16_t>(task),
                _ => {
                    if const { T::NEEDS_VECTORS } {
                        unreachable!("the task needs vectors")
                    } else {
                        run_baseline::<_, Portable<1>>(task)
                    }
                }
            }
        }
    }
}

#[inline(never)]
unsafe fn run_baseline<T: Task, V: Vector>(task: T) {
    // SAFETY: the caller has checked both `V` and the task.
    unsafe { task.run::<V>() }
}
