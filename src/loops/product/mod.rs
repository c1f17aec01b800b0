//! The product of two tensors, summed over the axes that the result lacks.
//!
//! No factor is permuted as a whole. A box of the product is a list of [`axes`]. Its [`form`] says
//! along which of them registers lie, and [`blocks`] how it is cut for the cache. The [`walk`] packs a
//! block of a tensor only if the [`tiles`] cannot read it where it lies, and meanwhile has the next
//! block fetched.

mod axes;
mod blocks;
mod form;
mod kernels;
mod registers;
mod tiles;
mod walk;

use core::marker::PhantomData;

pub use self::kernels::Summable;
use self::{
    axes::{Axes, Axis, Group, List},
    blocks::Limits,
    walk::Origin,
};
use super::routine::{Engine, Routine, TypedRoutine};
use crate::{
    layout::{Dim, Dims, DynAxes, PerAxis, Span},
    simd::LINE,
    tuning::Tuning,
};

/// The most offsets in the tables of a block.
const ENTRIES: usize = 4096;

/// Room for the buffers and the tables of the smallest block.
const LEAST: Limits = Limits { cache: 0, buffers: 4 << 10, entries: 16 };

/// A product of elements of `T`.
#[derive(Clone, Copy)]
pub struct Contraction<T>(Geometry, PhantomData<T>);

/// Its axes are numbered: those of the result, and then those that are summed.
#[derive(Clone, Copy)]
struct Geometry {
    shape: DynAxes<usize>,
    summed: DynAxes<usize>,
    /// The number of each axis of each factor.
    factors: [DynAxes<usize>; 2],
    size: usize,
}

impl<T> Contraction<T> {
    /// `factors` number their axes: first those of `shape`, then those with the `summed` extents.
    pub fn new(shape: &[usize], summed: &[usize], factors: [&[usize]; 2]) -> Self {
        let [shape, summed, left, right] = [shape, summed, factors[0], factors[1]].map(inline);
        Self(Geometry { shape, summed, factors: [left, right], size: size_of::<T>() }, PhantomData)
    }
}

fn inline(list: &[usize]) -> DynAxes<usize> {
    PerAxis::build(list.len(), |k| list[k])
}

impl Geometry {
    fn extent(&self, axis: usize) -> Option<usize> {
        self.shape.iter().chain(&*self.summed).nth(axis).copied()
    }

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        let fits = |(axes, shape): (&DynAxes<usize>, &&[usize])| {
            let is_first = |k: usize| !axes[..k].contains(&axes[k]);
            axes.iter().map(|&axis| self.extent(axis)).eq(shape.iter().copied().map(Some))
                && (0..axes.len()).all(is_first)
                && (0..self.summed.len()).all(|k| axes.contains(&(self.shape.len() + k)))
        };
        self.shape == shape && operands.len() == 2 && self.factors.iter().zip(operands).all(fits)
    }

    fn limits(&self, tuning: &Tuning) -> Limits {
        let count = |axes: &DynAxes<usize>| axes.iter().flat_map(|&it| self.extent(it)).product();
        let [results, terms] = [self.shape, self.summed].map(|it| it.iter().product::<usize>());
        let elements = self.factors.iter().map(count).fold(results, usize::saturating_add);
        let cache = tuning.block_bytes;
        let buffers = elements.saturating_mul(self.size).min(cache) / 2 * 3;
        Limits {
            cache,
            buffers: buffers.next_multiple_of(LINE) + LEAST.buffers,
            entries: results.saturating_add(terms).min(ENTRIES) + LEAST.entries,
        }
    }

    /// The axes of a box, and where it starts in the factors.
    fn locate(&self, spans: &[Span], engine: &dyn Engine) -> (Axes, [Origin; 2]) {
        let summed = self.summed.iter().map(|&len| Span { start: 0, len, step: 1, to: 0 });
        let spans: List<Span> = spans.iter().copied().chain(summed).collect();
        let axis =
            |span: &Span| Axis { extent: span.len, group: Group::Terms, strides: [0, 0, span.to] };
        let (mut list, mut in_memory) = (spans.iter().map(axis).collect::<List<_>>(), [true; 3]);
        let origins = [0, 1].map(|operand| {
            let (mut dims, mut start, mut pitch) = (Dims::new(), 0, 1);
            for &axis in self.factors[operand].iter().rev() {
                let Span { start: first, len, step, .. } = spans[axis];
                dims.push(Dim {
                    extent: len,
                    from: if len > 1 { pitch * step as isize } else { 0 },
                    to: 0,
                });
                start += pitch * first as isize;
                pitch *= self.extent(axis).expect("it fits") as isize;
            }
            let first = engine.locate(operand, start, &mut dims);
            in_memory[operand] = first.is_some();
            let unit = if first.is_some() { 1 } else { self.size as isize };
            for (&axis, dim) in self.factors[operand].iter().rev().zip(&dims) {
                list[axis].strides[operand] =
                    dim.from.checked_mul(unit).expect("its bytes can be counted");
            }
            first.map_or(Origin::Computed { operand, start }, |it| Origin::Memory(it.cast_mut()))
        });
        // A factor that only repeats along an axis is as good as one without it.
        for axis in &mut list[..self.shape.len()] {
            axis.group = match axis.strides {
                [_, 0, _] => Group::Rows,
                [0, _, _] => Group::Columns,
                _ => Group::Batch,
            };
        }
        list.retain(|axis| axis.extent > 1);
        (Axes::new(list, in_memory, self.size), origins)
    }
}

impl<T: Summable> Routine for Contraction<T> {
    fn label(&self) -> &'static str {
        "dot"
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        let [results, terms] =
            [extents, &self.0.summed].map(|it| it.iter().map(|&n| n as f64).product::<f64>());
        // A cycle multiplies about 128 bytes, and choosing the blocks takes a few microseconds.
        results * (1.0 + terms * size_of::<T>() as f64 / 32.0) + 50_000.0
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        walk::scratch(self.0.limits(tuning))
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (mut axes, [left, right]) = self.0.locate(spans, engine);
        let (origins, kernels) = ([left, right, Origin::Memory(out)], T::kernels(tuning.isa));
        // SAFETY: the caller's box and scratch. The factors have the shapes that the axes walk.
        unsafe {
            walk::multiply(
                (&mut axes, origins),
                (kernels, tuning),
                (scratch, self.0.limits(tuning)),
                engine,
            );
        }
    }
}

// SAFETY: each axis of a factor is walked within its extent, and the first terms write every target.
unsafe impl<T: Summable> TypedRoutine for Contraction<T> {
    type Operand = T;
    type Elem = T;

    fn fits(&self, operands: &[&[usize]], shape: &[usize]) -> bool {
        self.0.fits(operands, shape)
    }
}
