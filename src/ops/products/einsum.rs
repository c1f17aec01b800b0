//! The node of an `einsum`, and its form for a pattern at run time.

use core::marker::PhantomData;

use super::{
    factor::{Factor, Multiplier},
    operands::Operands,
};
use crate::{
    Result,
    error::error,
    expr::{Expr, ShapeOf, expression},
    graph::{Graph, Lowered},
    layout::{AnyRank, AxisVec, Dyn, shape},
    loops::Input,
    ops::CHECKED,
    pattern::{
        Subscripts,
        network::{Network, members},
    },
};

/// The product of the operands `L` by the pattern `P`, of rank `R`.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct Einsum<L, P, R> {
    pub(super) operands: L,
    pub(super) pattern: P,
    pub(super) rank: PhantomData<R>,
}

/// A pattern, which may have been applied to its operands already.
pub trait Wiring: Copy {
    fn network(&self, shape_of: &dyn Fn(usize) -> Result<AxisVec<usize>>) -> Result<Network>;
}

impl Wiring for &'static Subscripts<'static> {
    fn network(&self, shape_of: &dyn Fn(usize) -> Result<AxisVec<usize>>) -> Result<Network> {
        self.apply(shape_of)
    }
}

impl Wiring for Network {
    fn network(&self, _: &dyn Fn(usize) -> Result<AxisVec<usize>>) -> Result<Network> {
        Ok(*self)
    }
}

/// [`einsum!`](crate::einsum) with a pattern that is known only at run time.
///
/// The operands are a tuple of up to 12 expressions, or an array or a slice of up to 32 expressions or
/// tensors. The pattern and their shapes are checked at once. The result has rank
/// [`Dyn`](crate::rank::Dyn), and does not borrow the pattern.
///
/// ```
/// use axisfuse::prelude::*;
///
/// let (m, v) = (Tensor::from([[1, 2], [3, 4]]), Tensor::from([10, 1]));
/// assert_eq!(try_einsum("ij,j", (&m, &v))?.to_tensor().as_slice(), [12, 34]);
/// assert_eq!(try_einsum("ij,jk,ki->", [&m; 3])?.to_tensor().as_slice(), [155]);
/// assert!(try_einsum("ij,jk", (&m, &v)).is_err());
/// # Ok::<(), axisfuse::Error>(())
/// ```
#[inline]
pub fn try_einsum<L: Operands<Elem: Factor>>(
    pattern: &str,
    operands: L,
) -> Result<Einsum<L, Network, Dyn>> {
    let pattern = parse(pattern, operands.count(), &|operand| operands.shape(operand))?;
    Ok(Einsum { operands, pattern, rank: PhantomData })
}

fn parse(
    text: &str,
    count: usize,
    shape_of: &dyn Fn(usize) -> Result<AxisVec<usize>>,
) -> Result<Network> {
    Subscripts::parse(text, count)
        .map_err(|fault| error!(Axis, "{}", fault.as_str()))?
        .apply(shape_of)
}

/// Each operand with its index, for each term of the element at `index`.
fn factors(network: &Network, index: &[usize]) -> impl Iterator<Item = (usize, AxisVec<usize>)> {
    let (summed, mut at) = (members(network.summed()), [0; u64::BITS as usize]);
    network.result().zip(index).for_each(|(axis, &i)| at[axis] = i);
    let first = summed.clone().all(|axis| network.extent(axis) > 0).then_some(at);
    let terms = core::iter::successors(first, move |&(mut at)| {
        let advances = |axis: usize| {
            at[axis] = (at[axis] + 1) % network.extent(axis);
            at[axis] > 0
        };
        summed.clone().any(advances).then_some(at)
    });
    terms.flat_map(move |at| {
        let index = move |operand| {
            network.operand(operand).map(|axis| axis.map_or(0, |it| at[it])).collect()
        };
        (0..network.count()).map(move |operand| (operand, index(operand)))
    })
}

impl<L: Operands, P: Wiring, R> Einsum<L, P, R> {
    fn network(&self) -> Result<Network> {
        self.pattern.network(&|operand| self.operands.shape(operand))
    }
}

impl<L: Operands<Elem: Factor>, P: Wiring, R: AnyRank> Expr for Einsum<L, P, R> {
    type Elem = L::Elem;
    type Rank = R;
    type Formula = Input<L::Elem>;

    fn try_shape(&self) -> Result<ShapeOf<Self>> {
        shape::from_slice::<R>(&self.network()?.shape())
    }

    fn element_at(&self, index: &[usize]) -> L::Elem {
        let network = &self.network().expect(CHECKED);
        let mut factors = factors(network, index)
            .map(|(operand, index)| self.operands.element_at(operand, &index));
        if network.summed() == 0 {
            let first = factors.next().expect("there is an operand");
            return <L::Elem as Factor>::Multiplier::product(first, &mut factors);
        }
        <L::Elem as Factor>::Multiplier::total(network.count(), &mut || factors.next())
    }

    #[inline]
    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Self::Formula> {
        let network = &self.network()?;
        let operands = &|graph: &mut Graph<'g>, operand| self.operands.lower(operand, graph);
        <L::Elem as Factor>::Multiplier::network(graph, operands, network)
    }
}

expression!([L, P, R] Einsum<L, P, R>);
