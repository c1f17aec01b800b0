//! The product of two tensors, summed over the axes that the result lacks.
//!
//! No factor is permuted as a whole. A box of the product is a list of [`axes`]. Its [`form`] says
//! along which of them registers lie, and a [`search`] gives it [`blocks`] that fit the cache.
//! The [`walk`] packs a
//! block of a tensor only if the [`tiles`] cannot read it where it lies, and meanwhile has the next
//! block fetched. A factor that is read only once is [`followed`] by the processor instead.

mod axes;
mod batched;
mod blocks;
mod calls;
mod followed;
mod form;
mod grid;
mod kernels;
mod registers;
mod search;
mod tiles;
mod walk;

use core::marker::PhantomData;

pub use self::kernels::Summable;
use self::{
    axes::{Axes, Axis, Group, List},
    search::Limits,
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

/// In the units of [`Routine::cost`]: to multiply a byte, to start on a run of memory, and to choose the
/// blocks of a box.
const MULTIPLY: f64 = 1.0 / 32.0;
const RUN: f64 = 200.0;
const START: f64 = 50_000.0;

/// If each line of a tensor is of many batches, a block must have all of those. It is so many times larger, so that
/// their matrices are not cut small and packed again and again.
const WOVEN: usize = 8;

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
        let (shape, summed, factors) =
            (inline(shape), inline(summed), [inline(factors[0]), inline(factors[1])]);
        Self(Geometry { shape, summed, factors, size: size_of::<T>() }, PhantomData)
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

    /// As [`Routine::cost`]. It takes all three tensors to be row-major.
    fn cost(&self, extents: &[usize]) -> f64 {
        let size = self.size as f64;
        // The elements of a tensor's box, and how many runs they lie in.
        let measure = |axes: &mut dyn DoubleEndedIterator<Item = usize>| {
            let (mut count, mut runs, mut is_cut) = (1.0, 1.0, false);
            for axis in axes.rev() {
                let all = self.extent(axis).expect("it fits");
                let extent = extents.get(axis).map_or(all, |&it| it.min(all));
                count *= extent as f64;
                runs *= if is_cut { extent as f64 } else { 1.0 };
                is_cut |= extent < all;
            }
            (count, runs)
        };
        let (results, runs) = measure(&mut (0..self.shape.len()));
        let runs =
            self.factors.iter().fold(runs, |runs, it| runs + measure(&mut it.iter().copied()).1);
        let terms: f64 = self.summed.iter().map(|&it| it as f64).product();
        results * (1.0 + terms * size * MULTIPLY) + runs * RUN + START
    }

    /// The elements of all three tensors that a box has. With no `spans` it is the whole.
    fn elements(&self, spans: &[Span]) -> usize {
        let extent = |axis: usize| spans.get(axis).map(|span| span.len).or(self.extent(axis));
        let count = |axes: &DynAxes<usize>| axes.iter().copied().flat_map(extent).product();
        let results = (0..self.shape.len()).flat_map(extent).product();
        self.factors.iter().map(count).fold(results, usize::saturating_add)
    }

    /// The most that any layout of the tensors may take.
    fn room(&self, tuning: &Tuning) -> Limits {
        let [first, second] = &self.factors;
        let is_batch = |it: &usize| self.shape.get(*it) > Some(&1) && second.contains(it);
        self.limits(first.iter().any(is_batch), tuning)
    }

    /// For tensors whose lines may be `woven` from several batches.
    fn limits(&self, woven: bool, tuning: &Tuning) -> Limits {
        let [results, terms] = [&self.shape, &self.summed].map(|it| it.iter().product::<usize>());
        let cache = tuning.block_bytes * if woven { WOVEN } else { 1 };
        let buffers = self.elements(&[]).saturating_mul(self.size).min(cache) / 2 * 3;
        Limits {
            cache,
            buffers: buffers.next_multiple_of(LINE) + LEAST.buffers,
            entries: results.saturating_add(terms).min(ENTRIES) + LEAST.entries,
        }
    }

    /// Lists the axes of a box, and gives where it starts in the factors.
    fn locate(&self, spans: &[Span], engine: &dyn Engine, axes: &mut Axes) -> [Origin; 2] {
        let summed = self.summed.iter().map(|&extent| (extent, 0));
        for (extent, to) in spans.iter().map(|span| (span.len, span.to)).chain(summed) {
            axes.list.push(Axis {
                extent,
                group: Group::Terms,
                strides: [0, 0, to],
                positions: [0; 2],
            });
        }
        let origins = [0, 1].map(|operand| {
            let (own, direction) = (self.factors[operand].iter().rev(), engine.direction(operand));
            let (mut dims, mut start, mut pitch) = (Dims::new(), 0, 1);
            // The pitch and the extent of the axis along which it comes fastest.
            let mut fast = (1, 1);
            for &axis in own.clone() {
                let (first, step) = spans.get(axis).map_or((0, 1), |span| (span.start, span.step));
                let (extent, all) =
                    (axes.list[axis].extent, self.extent(axis).expect("it fits") as isize);
                dims.push(Dim {
                    extent,
                    from: if extent > 1 { pitch * step as isize } else { 0 },
                    to: 0,
                });
                if pitch == direction {
                    fast = (pitch, all);
                }
                (start, pitch) = (start + pitch * first as isize, pitch * all);
            }
            let first = engine.locate(operand, start, &mut dims);
            axes.in_memory[operand] = first.is_some();
            for (&axis, &Dim { from, .. }) in own.zip(&dims) {
                let axis = &mut axes.list[axis];
                axis.strides[operand] = from;
                if first.is_none() {
                    let stride = match from / fast.0 {
                        0 => from * fast.1,
                        steps if steps < fast.1 => steps,
                        _ => from,
                    };
                    axis.strides[operand] =
                        stride.checked_mul(self.size as isize).expect("its bytes can be counted");
                    axis.positions[operand] = from;
                }
            }
            first.map_or(Origin::Computed { operand, start }, |it| Origin::Memory(it.cast_mut()))
        });
        // A factor that only repeats along an axis is as good as one without it.
        for (k, axis) in axes.list[..self.shape.len()].iter_mut().enumerate() {
            axis.group = match axis.strides {
                [0, 0, _] if !self.factors[0].contains(&k) => Group::Columns,
                [_, 0, _] => Group::Rows,
                [0, _, _] => Group::Columns,
                _ => Group::Batch,
            };
        }
        axes.join();
        origins
    }
}

impl<T: Summable> Routine for Contraction<T> {
    fn label(&self) -> &'static str {
        "dot"
    }

    fn cost(&self, extents: &[usize]) -> f64 {
        self.0.cost(extents)
    }

    fn scratch(&self, tuning: &Tuning) -> usize {
        walk::scratch(self.0.room(tuning))
    }

    unsafe fn fill(
        &self,
        engine: &mut dyn Engine,
        tuning: &Tuning,
        scratch: *mut u8,
        spans: &[Span],
        out: *mut u8,
    ) {
        let (size, outside) = (self.0.size, self.0.elements(&[]) - self.0.elements(spans));
        let outside = outside as f64 * size as f64;
        let axes = &mut Axes { list: List::new(), in_memory: [true; 3], size, outside };
        let [left, right] = self.0.locate(spans, engine, axes);
        let (origins, kernels) = ([left, right, Origin::Memory(out)], T::kernels(tuning.isa));
        let limits = self.0.limits(axes.are_woven(), tuning);
        // SAFETY: the caller's box and scratch, which has that room, since only an axis of both factors becomes a batch.
        // The factors have the shapes that the axes walk.
        unsafe { walk::multiply((axes, origins), (kernels, tuning), (scratch, limits), engine) }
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
