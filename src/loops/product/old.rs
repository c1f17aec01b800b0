//! Matrix products, by `matrixmultiply`.

use num_traits::Float;

use crate::Element;

/// `C = alpha A B + beta C`: the extents `m`, `k` and `n`, then each matrix with its strides.
#[rustfmt::skip]
type Routine<T> = unsafe fn(
    usize, usize, usize,
    T, *const T, isize, isize,
    *const T, isize, isize,
    T, *mut T, isize, isize,
);

/// The elements that `matrixmultiply` takes.
pub trait Gemm: Element + Float + Send + Sync {
    const GEMM: Routine<Self>;
}

impl Gemm for f32 {
    const GEMM: Routine<Self> = matrixmultiply::sgemm;
}

impl Gemm for f64 {
    const GEMM: Routine<Self> = matrixmultiply::dgemm;
}

/// The first element, and the bytes from row to row and from column to column.
pub type Matrix = (*mut u8, isize, isize);

/// [`multiply`] without its type.
pub type Multiply = unsafe fn([usize; 3], [Matrix; 3]);

/// Writes the product of `a` and `b` to `c`.
///
/// # Safety
///
/// The factors must hold `m` by `k` and `k` by `n` elements of `T`, and `c` be distinct, writable
/// places for `m` by `n`.
#[rustfmt::skip]
pub unsafe fn multiply<T: Gemm>([m, k, n]: [usize; 3], matrices: [Matrix; 3]) {
    let size = size_of::<T>() as isize;
    let [a, b, c] = matrices.map(|(first, row, column)| (first.cast(), row / size, column / size));
    // SAFETY: the caller's contract. With beta 0, `c` is only written.
    unsafe { T::GEMM(m, k, n, T::one(), a.0, a.1, a.2, b.0, b.1, b.2, T::zero(), c.0, c.1, c.2) }
}
