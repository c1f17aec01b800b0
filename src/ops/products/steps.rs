//! Lowers a network to axis moves, sums of one operand, and products of two.

use core::ops::{Mul, RangeInclusive};

use arrayvec::ArrayVec;

use super::{
    factor::Source,
    pair::{Side, contract},
};
use crate::{
    Element, Result,
    arena::Fits,
    error::error,
    expr::{BinaryOp, Times, operation},
    graph::{Graph, Lowered, Value},
    layout::{AxisSet, AxisVec, Dyn, shape},
    loops::{Input, product::Summable},
    ops::{reduce::numbers::Number, reduction::Sum},
    pattern::{
        MAX_OPERANDS,
        network::{Axes, Network, members},
    },
};

/// The bytes of a real product, and of a complex one, that may go to the kernels though it sums nothing. A
/// larger one stays arithmetic, which can be streamed and is never stored for what reads it.
const UNSUMMED: [RangeInclusive<usize>; 2] = [64 << 10..=32 << 20, 64 << 10..=256 << 20];

/// Multiplies complex numbers as the kernels do. `*` also guards against overflow, which takes time.
#[derive(Clone, Copy)]
struct Unguarded;

operation!(Unguarded, "*");

impl<T: Element + Mul<Output = T>> BinaryOp<T, T> for Unguarded {
    type Output = T;
    const NAME: &'static str = "*";

    #[inline(always)]
    fn apply(&self, a: T, b: T) -> T {
        a * b
    }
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

/// A network that [only moves](Network::only_moves) its operand.
pub fn moves<'g, T: Element>(
    graph: &mut Graph<'g>,
    value: Value<'g, Input<T>>,
    network: &Network,
) -> Lowered<'g, Input<T>> {
    let side = Side::new(graph, value, &network.operand(0).collect::<AxisVec<_>>())?;
    side.arrange(graph, &network.result().collect::<AxisVec<_>>())
}

pub fn network<'g, T: Summable + Number + Mul<Output = T>>(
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
        let count = shape::count(&shape)?;
        // With nothing to sum it is arithmetic, which fuses with whatever is around it. But only the
        // kernels of a product keep in a register what is constant along the rows.
        let is_reused = |axes: &[usize]| extents(axes).iter().product::<usize>() <= count / 2;
        let scales = |scalars: &[usize], rows: &[usize]| {
            let is_constant =
                is_reused(scalars) && axes.last().is_some_and(|it| !scalars.contains(it));
            is_constant && (is_reused(rows) || rows == &axes[..])
        };
        let is_outer = scales(left.axes, right.axes) || scales(right.axes, left.axes);
        let sizes = &UNSUMMED[usize::from(T::IS_COMPLEX)];
        let suits_kernels = is_outer && sizes.contains(&count.saturating_mul(size_of::<T>()));
        let product = if summed.is_empty() && !suits_kernels {
            let factors = (left.arrange(graph, &axes)?, right.arrange(graph, &axes)?);
            match const { T::IS_COMPLEX } {
                true => graph.binary(&Unguarded, factors, &shape)?.into_input(),
                false => graph.binary(&Times, factors, &shape)?.into_input(),
            }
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
