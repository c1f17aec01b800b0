//! The processor's own conversions of `f16`. The compiler vectorises no loop over those, so they take a batch at a time.

/// The elements of a [`Batch`].
pub const BATCH: usize = 8;

pub type Batch<T> = [T; BATCH];

/// Proof that the processor has them. They give the same bits as the arithmetic that stands for them elsewhere.
#[derive(Clone, Copy)]
pub struct Halves {
    widen: unsafe fn(Batch<u16>) -> Batch<f32>,
    narrow: unsafe fn(Batch<f32>) -> Batch<u16>,
    hidden_one: f32,
}

impl Halves {
    /// # Safety
    ///
    /// Both must be safe to call on this processor, with any values.
    #[inline(always)]
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    pub(super) unsafe fn new(
        widen: unsafe fn(Batch<u16>) -> Batch<f32>,
        narrow: unsafe fn(Batch<f32>) -> Batch<u16>,
    ) -> Self {
        Self { widen, narrow, hidden_one: core::hint::black_box(1.0) }
    }

    #[inline(always)]
    pub fn widen(self, bits: Batch<u16>) -> Batch<f32> {
        // SAFETY: the contract of `new`.
        unsafe { (self.widen)(bits) }
    }

    /// The same `values`. Where it can see that they are widened, the compiler takes a `floor` back to `f16`s, and
    /// does those one by one.
    #[inline(always)]
    pub fn veil(self, mut values: Batch<f32>) -> Batch<f32> {
        for value in &mut values {
            *value *= self.hidden_one;
        }
        values
    }

    #[inline(always)]
    pub fn narrow(self, values: Batch<f32>) -> Batch<u16> {
        // SAFETY: the contract of `new`.
        unsafe { (self.narrow)(values) }
    }
}
