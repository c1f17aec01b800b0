//! Matrix products, which `matrixmultiply` computes into the stash before anything is written.

use core::ptr;

use num_traits::Float;

use super::{
    Body,
    assignment::Assignment,
    operand::{Loop, Loops, for_each_step},
    program::Origin,
    source::{Filled, Source, Tile},
    stash::{Preparer, Stash},
};
use crate::{
    Element, Result,
    layout::{AxisVec, MAX_RANK, Mode, Space, Span},
    tensor::reserve,
};

/// `C = alpha A B + beta C`: the extents `m`, `k` and `n`, then each matrix with its strides.
type Routine<T> = unsafe fn(
    usize,
    usize,
    usize,
    T,
    *const T,
    isize,
    isize,
    *const T,
    isize,
    isize,
    T,
    *mut T,
    isize,
    isize,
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

/// An operand of a product.
pub struct Factor<'f, B> {
    pub body: &'f B,
    pub shape: &'f [usize],
    /// The same elements as a batch of matrices.
    pub matrices: &'f [usize],
}

/// A batch of matrices in memory.
struct Matrices<T> {
    first: *const T,
    shape: AxisVec<usize>,
    /// Zero on each extent-1 axis, which is how batches broadcast.
    strides: AxisVec<isize>,
}

impl<T> Matrices<T> {
    /// The matrices that `modes` reach, innermost first, if each axis has one stride.
    fn new(first: *const T, modes: &[Mode], shape: &[usize]) -> Option<Self> {
        let (mut modes, mut rest) = (modes.iter(), Mode { extent: 1, stride: 0 });
        let mut strides: AxisVec<isize> = shape.iter().map(|_| 0).collect();
        for (stride, &extent) in strides.iter_mut().zip(shape).rev().filter(|(_, n)| **n > 1) {
            if rest.extent == 1 {
                rest = *modes.next()?;
            }
            if rest.extent % extent != 0 {
                return None;
            }
            *stride = rest.stride;
            rest = Mode {
                extent: rest.extent / extent,
                stride: Mode { extent, ..rest }.next_stride(),
            };
        }
        Some(Self { first, shape: shape.iter().copied().collect(), strides })
    }
}

impl Preparer<'_> {
    /// Computes the batch of products of `shape`, which is not empty, for a node that is
    /// [computed ahead](Source::AHEAD).
    pub fn product<T: Gemm>(
        self,
        left: Factor<'_, impl Body<Elem = T>>,
        right: Factor<'_, impl Body<Elem = T>>,
        shape: &[usize],
    ) -> Result<Stash> {
        self.in_memory(&left, &mut |left| {
            self.in_memory(&right, &mut |right| self.values(&Product::new(left, right, shape)))
        })
    }

    /// Lends the operand's own memory if strides can express it, and otherwise a copy.
    fn in_memory<B: Body>(
        self,
        &Factor { body, shape, matrices }: &Factor<'_, B>,
        then: &mut dyn FnMut(&Matrices<B::Elem>) -> Result<Stash>,
    ) -> Result<Stash> {
        let mut stored = None;
        if B::COPIES && !shape.contains(&0) {
            Assignment::lower(body, (ptr::null_mut(), shape, None), &mut |lowered| {
                let job = lowered.job();
                if let (Origin::Memory(_), Space::Memory) = (job.origins[0], job.accesses[1].space)
                {
                    let mut layout = job.accesses[1].layout.clone();
                    layout.coalesce();
                    let first = job.address(1, layout.offset).cast_const().cast();
                    stored = Matrices::new(first, &layout.modes, matrices);
                }
                Ok(())
            })?;
        }
        if let Some(stored) = stored {
            return then(&stored);
        }
        let mut memory = reserve::<B::Elem>(shape)?;
        let first = memory.as_mut_ptr();
        Assignment::lower(body, (first.cast(), shape, None), &mut |copy| copy.run_with(self.run))?;
        let whole = Mode { extent: shape.iter().map(|&extent| extent.max(1)).product(), stride: 1 };
        then(&Matrices::new(first, &[whole], matrices).expect("row-major memory has every shape"))
    }
}

/// The products of two batches, whose memory outlives it.
struct Product<'p, T> {
    left: &'p Matrices<T>,
    right: &'p Matrices<T>,
    shape: &'p [usize],
    /// The number of terms in each element.
    terms: usize,
}

impl<'p, T> Product<'p, T> {
    fn new(left: &'p Matrices<T>, right: &'p Matrices<T>, shape: &'p [usize]) -> Self {
        let (rank, terms) = (shape.len(), left.shape[left.shape.len() - 1]);
        let covers = |factor: &Matrices<T>, summed: usize| {
            let fits = |(axis, &extent)| match axis == summed {
                true => extent == terms,
                false => extent == 1 || extent == shape[axis],
            };
            factor.shape.len() == rank && factor.shape.iter().enumerate().all(fits)
        };
        assert!(covers(left, rank - 1) && covers(right, rank - 2), "the factors fit the product");
        Self { left, right, shape, terms }
    }
}

impl<T: Gemm> Source for Product<'_, T> {
    type Item = T;

    fn extents(&self) -> AxisVec<usize> {
        self.shape.iter().copied().collect()
    }

    fn cost(&self) -> Option<usize> {
        Some(self.terms)
    }

    fn fill<'t>(&self, tile: Tile<'t, T>) -> Filled<'t> {
        let (spans, size) = (tile.region.spans, size_of::<T>() as isize);
        let ([batch @ .., rows, columns], 1..) = (spans, self.terms) else {
            return tile.constant(T::zero());
        };
        assert!(rows.to % size == 0 && columns.to % size == 0);
        let (row, column) = (batch.len(), batch.len() + 1);
        let each = |(mode, span): (usize, &Span)| Loop {
            mode,
            step: span.step as isize,
            extent: span.len,
            to: span.to,
        };
        let loops: Loops = batch.iter().enumerate().rev().map(each).collect();
        let mut at = [0; MAX_RANK];
        at.iter_mut().zip(spans).for_each(|(i, span)| *i = span.start as isize);
        for_each_step(&loops, &mut at, &mut |at, target| {
            let first = |factor: &Matrices<T>, summed: usize| {
                let axes = factor.strides.iter().zip(at).enumerate();
                let steps =
                    axes.filter(|&(axis, _)| axis != summed).map(|(_, (stride, i))| stride * i);
                factor.first.wrapping_offset(steps.sum())
            };
            let (left, right) = (self.left, self.right);
            // SAFETY: the box lies in the product's shape, so by `new` these rows and columns lie in
            // the factors. The tile's places are distinct, and with beta 0 they are only written.
            unsafe {
                T::GEMM(
                    rows.len,
                    self.terms,
                    columns.len,
                    T::one(),
                    first(left, column),
                    left.strides[row] * rows.step as isize,
                    left.strides[column],
                    first(right, row),
                    right.strides[row],
                    right.strides[column] * columns.step as isize,
                    T::zero(),
                    tile.region.out.offset(target).cast(),
                    rows.to / size,
                    columns.to / size,
                );
            }
        });
        Filled::vouch()
    }
}
