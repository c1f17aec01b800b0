//! Lowers a product to axis moves, sums of one operand, and contractions of two.

use arrayvec::ArrayVec;

use super::factor::Source;
use crate::{
    Element, Result,
    arena::Fits,
    error::error,
    expr::Times,
    graph::{Graph, Lowered, Value},
    layout::{AxisSet, AxisVec, Dyn, MAX_RANK, Remap, Walk, shape},
    loops::{
        Input,
        product::{Contraction, Summable},
    },
    ops::{reduce::numbers::Number, reduction::Sum},
    pattern::{
        MAX_OPERANDS,
        network::{Axes, Network, members},
    },
};

/// A settled value, with a different number for each of its axes.
pub struct Side<'g, T: Element> {
    value: Value<'g, Input<T>>,
    axes: &'g [usize],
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

    fn of(graph: &mut Graph<'g>, value: Value<'g, Input<T>>, axes: &[usize]) -> Fits<Self> {
        Ok(Self { value: graph.settle(value)?, axes: graph.arena().copy(axes)? })
    }

    fn arrange(self, graph: &mut Graph<'g>, order: &[usize]) -> Lowered<'g, Input<T>> {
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

/// The product of `sides`, whose axes are numbered: first those of `shape`, then those of `summed`.
pub fn contract<'g, T: Summable + Number>(
    graph: &mut Graph<'g>,
    [left, right]: [Side<'g, T>; 2],
    [shape, summed]: [&[usize]; 2],
) -> Lowered<'g, Input<T>> {
    check_size(left.value.shape(), size_of::<T>())?;
    check_size(right.value.shape(), size_of::<T>())?;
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

/// The axes of a product that only another product reads: those of the larger factor come last, in
/// the order that they have there, so that neither is transposed.
fn intermediate(network: &Network, sides: [&[usize]; 2], kept: Axes) -> Result<AxisVec<usize>> {
    shape::check_rank::<Dyn>(members(kept).count())
        .map_err(|cause| error!(Axis, "einsum: a partial product has too many axes: {cause}"))?;
    let count = |axes: &[usize]| axes.iter().map(|&it| network.extent(it) as f64).product::<f64>();
    let [small, large] =
        if count(sides[0]) <= count(sides[1]) { sides } else { [sides[1], sides[0]] };
    let all = small.iter().filter(|it| !large.contains(it)).chain(large);
    Ok(all.copied().filter(|&axis| kept >> axis & 1 == 1).collect())
}

pub fn network<'g, T: Summable + Number + core::ops::Mul<Output = T>>(
    graph: &mut Graph<'g>,
    operands: Source<'_, 'g, T>,
    network: &Network,
) -> Lowered<'g, Input<T>> {
    let extents =
        |axes: &[usize]| axes.iter().map(|&it| network.extent(it)).collect::<AxisVec<_>>();
    let mut sides = ArrayVec::<Option<Side<'g, T>>, MAX_OPERANDS>::new();
    for operand in 0..network.count() {
        let value = operands(graph, operand)?;
        let mut side = Side::new(graph, value, &network.operand(operand).collect::<AxisVec<_>>())?;
        let shared = network.shared(operand);
        let is_own = |axis: usize| shared >> axis & 1 == 0;
        let own: AxisSet = (0..side.axes.len()).filter(|&k| is_own(side.axes[k])).collect();
        if own != AxisSet::EMPTY {
            let axes: AxisVec<usize> =
                side.axes.iter().copied().filter(|&it| !is_own(it)).collect();
            let sum = graph.reduce(side.value, (Sum::default(), own), &extents(&axes))?;
            side = Side::of(graph, sum, &axes)?;
        }
        sides.push(Some(side));
    }

    let (result, order) = (network.result().collect::<AxisVec<_>>(), network.order());
    for (step, pairing) in order.iter().enumerate() {
        let [left, right] =
            [pairing.left, pairing.right].map(|k| sides[k].take().expect("it is used once"));
        let axes = match step + 1 == order.len() {
            true => result.clone(),
            false => intermediate(network, [left.axes, right.axes], pairing.kept)?,
        };
        let summed: AxisVec<usize> =
            left.axes.iter().copied().filter(|it| !axes.contains(it)).collect();
        let shape = extents(&axes);
        shape::count(&shape)?;
        // With nothing to sum it is arithmetic, which fuses with whatever is around it.
        let product = if summed.is_empty() {
            let factors = (left.arrange(graph, &axes)?, right.arrange(graph, &axes)?);
            graph.binary(&Times, factors, &shape)?.into_input()
        } else {
            let mut renumber = |side: Side<'g, T>| {
                let number = |axis| axes.iter().chain(&summed).position(|it| it == axis);
                let axes = graph.arena().collect(side.axes.iter().flat_map(number))?;
                Fits::Ok(Side { axes, ..side })
            };
            let sides = [renumber(left)?, renumber(right)?];
            contract(graph, sides, [&shape, &extents(&summed)])?
        };
        sides[pairing.left] = Some(Side::of(graph, product, &axes)?);
    }
    sides[0].take().expect("the last product is first").arrange(graph, &result)
}
