//! Lowers the product of two values.

use arrayvec::ArrayVec;

use crate::{
    Element, Result,
    arena::Fits,
    error::error,
    graph::{Graph, Lowered, Value},
    layout::{AxisVec, MAX_RANK, Remap, Walk, shape},
    loops::{
        Input,
        product::{Contraction, Summable},
    },
    ops::reduce::numbers::Number,
    simd::PAGE,
};

/// Threads share a result, and one of at most this many elements may give them too little to share.
const FEW: usize = 1 << 15;

/// Its sums are cut into at most this many parts, if a factor has at least so many bytes, and so many
/// times the elements of all the parts' results.
const PARTS: usize = 16;
const LARGE: usize = 2 << 20;
const LARGER: usize = 32;

/// A settled value, with a different number for each of its axes.
pub struct Side<'g, T: Element> {
    pub value: Value<'g, Input<T>>,
    pub axes: &'g [usize],
}

/// The move that takes the diagonal of axes with one number, and drops those with none.
fn distinct(shape: &[usize], numbers: &[Option<usize>]) -> (Remap, AxisVec<usize>) {
    let (mut remap, mut axes) = (Remap::reordering(shape, 0..0), AxisVec::new());
    for (k, &number) in numbers.iter().enumerate() {
        if let Some(axis) = number.filter(|it| !axes.contains(it)) {
            let equal = (k..shape.len()).filter(|&it| numbers[it] == number).collect();
            remap.walks.push(Walk { extent: shape[k], axes: equal, step: 1 });
            axes.push(axis);
        }
    }
    (remap, axes)
}

/// The move to the axes in `order`. Any that `axes` lack have extent 1.
fn arranged(shape: &[usize], axes: &[usize], order: &[usize]) -> Remap {
    let walk = |axis| match axes.iter().position(|it| it == axis) {
        Some(own) => Walk::along(own, shape[own]),
        None => Walk::in_place(1),
    };
    Remap { walks: order.iter().map(walk).collect(), ..Remap::identity(shape) }
}

fn moved<'g, T: Element>(
    graph: &mut Graph<'g>,
    value: Value<'g, Input<T>>,
    remap: &Remap,
) -> Lowered<'g, Input<T>> {
    if *remap == Remap::identity(value.shape()) { Ok(value) } else { graph.remap(value, remap) }
}

impl<'g, T: Element> Side<'g, T> {
    /// An axis with no number must have extent 1, and those with the same one the same extent.
    pub fn new(
        graph: &mut Graph<'g>,
        value: Value<'g, Input<T>>,
        numbers: &[Option<usize>],
    ) -> Fits<Self> {
        let (remap, axes) = distinct(value.shape(), numbers);
        let value = moved(graph, value, &remap)?;
        Self::of(graph, value, &axes)
    }

    pub fn of(graph: &mut Graph<'g>, value: Value<'g, Input<T>>, axes: &[usize]) -> Fits<Self> {
        Ok(Self { value: graph.settle(value)?, axes: graph.arena().copy(axes)? })
    }

    pub fn arrange(self, graph: &mut Graph<'g>, order: &[usize]) -> Lowered<'g, Input<T>> {
        let remap = arranged(self.value.shape(), self.axes, order);
        let value = moved(graph, self.value, &remap)?;
        graph.settle(value)
    }
}

/// A product counts its factors in bytes, even those that are never stored.
fn check_size(shape: &[usize], size: usize) -> Result<()> {
    match shape::count(shape)? <= isize::MAX as usize / size {
        true => Ok(()),
        false => {
            Err(error!(Overflow, "the size of shape {shape:?} with {size}-byte elements overflows"))
        }
    }
}

/// The number of a summed axis to cut for threads, and a count of equal parts that leaves long runs.
fn parts(sides: [(&[usize], &[usize]); 2], shape: &[usize], size: usize) -> Option<(usize, usize)> {
    let count = |shape: &[usize]| shape.iter().product::<usize>();
    let (extents, axes) = sides.into_iter().max_by_key(|side| count(side.0))?;
    let has_room = [sides[0].0, sides[1].0, shape].iter().all(|it| it.len() < MAX_RANK);
    if !cfg!(feature = "rayon") || count(shape) > FEW || count(extents) * size < LARGE || !has_room
    {
        return None;
    }
    let mut summed = axes.iter().zip(extents).filter(|(axis, _)| **axis >= shape.len());
    summed.find_map(|(&axis, &extent)| {
        let runs = sides.iter().flat_map(|(extents, axes)| {
            axes.iter().position(|&it| it == axis).map(|at| count(&extents[at..]) * size)
        });
        let most = (runs.min()? / (4 * PAGE))
            .min(count(extents) / LARGER / count(shape).max(1))
            .min(PARTS);
        (2..=most).rfind(|&parts| extent.is_multiple_of(parts)).map(|parts| (axis, parts))
    })
}

/// The product of `sides`, whose axes are numbered: first those of `shape`, then those of `summed`.
pub fn contract<'g, T: Summable + Number>(
    graph: &mut Graph<'g>,
    sides: [Side<'g, T>; 2],
    [shape, summed]: [&[usize]; 2],
) -> Lowered<'g, Input<T>> {
    sides.iter().try_for_each(|side| check_size(side.value.shape(), size_of::<T>()))?;
    let outlines = sides.each_ref().map(|side| (side.value.shape(), side.axes));
    let Some((cut, parts)) = parts(outlines, shape, size_of::<T>()) else {
        return multiply(graph, sides, [shape, summed]);
    };
    // The parts are a batch, which is axis 0, and a second product adds them up.
    let [left, right] = sides.map(|Side { value, axes }| {
        let at = axes.iter().position(|&it| it == cut).expect("both have what is summed");
        let mut extents: AxisVec<usize> = value.shape().iter().copied().collect();
        let mut axes: AxisVec<usize> = axes.iter().map(|axis| axis + 1).collect();
        extents[at] /= parts;
        extents.insert(at, parts);
        axes.insert(at, 0);
        let value = graph.reshape(value, &extents)?;
        Side::of(graph, value, &axes)
    });
    let batch: AxisVec<usize> = [parts].into_iter().chain(shape.iter().copied()).collect();
    let mut summed: AxisVec<usize> = summed.iter().copied().collect();
    summed[cut - shape.len()] /= parts;
    let sums = multiply(graph, [left?, right?], [&batch, &summed])?;

    let axes: AxisVec<usize> = [shape.len()].into_iter().chain(0..shape.len()).collect();
    let one = graph.keep(T::from_wide(T::ONE))?;
    let ones = graph.scalar(one, &[parts])?.into_input();
    let sides = [Side::of(graph, ones, &axes[..1])?, Side::of(graph, sums, &axes)?];
    multiply(graph, sides, [shape, &[parts]])
}

fn multiply<'g, T: Summable + Number>(
    graph: &mut Graph<'g>,
    [left, right]: [Side<'g, T>; 2],
    [shape, summed]: [&[usize]; 2],
) -> Lowered<'g, Input<T>> {
    let follows = [left.axes, right.axes].map(|axes| {
        axes.iter().map(|&axis| (axis < shape.len()).then_some(axis)).collect::<AxisVec<_>>()
    });
    let key: ArrayVec<usize, { 2 * MAX_RANK }> =
        left.axes.iter().chain(right.axes).copied().collect();
    graph.routine(
        (Contraction::<T>::new(shape, summed, [left.axes, right.axes]), &key),
        &[(left.value, &follows[0]), (right.value, &follows[1])],
        (shape, T::from_wide(T::ZERO)),
    )
}
