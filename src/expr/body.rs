//! Expressions as work for the engine.

use super::{BinaryOp, Expr};
use crate::{
    Result,
    arena::Fits,
    error::error,
    graph::{Body, Graph, Lowered, Node},
    loops::{Apply2, Old},
    run::{Part, Small, Typed},
};

/// Lowers an expression that must have `shape`, or be a scalar.
#[inline(always)]
fn lower<'g, E: Expr>(
    expr: &'g E,
    graph: &mut Graph<'g>,
    shape: Option<&[usize]>,
) -> Lowered<'g, E::Formula> {
    let mut value = expr.lower(graph)?;
    if const { E::EXPANDS }
        && let Some(shape) = shape
    {
        value = E::fit(graph, value, shape)?;
    }
    shape.filter(|_| !E::SCALAR).map_or(Ok(()), |shape| check_shapes(value.shape(), shape))?;
    Ok(value)
}

fn check_shapes(shape: &[usize], target: &[usize]) -> Result<()> {
    if shape == target {
        return Ok(());
    }
    let repeats = |(&own, &wanted): (&usize, &usize)| own == wanted || own == 1;
    let fits =
        shape.len() <= target.len() && shape.iter().rev().zip(target.iter().rev()).all(repeats);
    let hint = if fits { "; `.expand()` repeats it to fit" } else { "" };
    Err(error!(
        Shape,
        "cannot assign an expression of shape {shape:?} to a destination of shape {target:?}{hint}"
    ))
}

/// Replaces each element with the expression's.
pub struct Assign<'e, E>(pub &'e E);

impl<E: Expr> Body for Assign<'_, E> {
    fn lower<'g>(&'g self, graph: &mut Graph<'g>, shape: Option<&[usize]>) -> Fits<&'g Node<'g>> {
        let value = lower(self.0, graph, shape)?;
        if const { E::SCALAR }
            && let Some(shape) = shape
        {
            let value = graph.broadcast(value, 0, shape)?;
            return graph.finish(value);
        }
        graph.finish(value)
    }
}

impl<E: Expr> Typed for Assign<'_, E> {
    type Elem = E::Elem;
    type Formula = E::Formula;

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, E::Formula>> {
        self.0.lower_small(small)
    }
}

/// Combines each element with the expression's.
pub struct Update<'e, Op, E>(pub Op, pub &'e E);

impl<Op: BinaryOp<E::Elem, E::Elem, Output = E::Elem>, E: Expr> Body for Update<'_, Op, E> {
    fn lower<'g>(&'g self, graph: &mut Graph<'g>, shape: Option<&[usize]>) -> Fits<&'g Node<'g>> {
        let (new, shape) =
            (lower(self.1, graph, shape)?, shape.expect("an update has a destination"));
        let (new, old) = (graph.settle(new)?, graph.old::<E::Elem>(shape)?);
        let value = graph.binary(&self.0, (old, new), shape)?;
        graph.finish(value)
    }
}

impl<Op: BinaryOp<E::Elem, E::Elem, Output = E::Elem>, E: Expr> Typed for Update<'_, Op, E> {
    type Elem = E::Elem;
    type Formula = Apply2<Op, Old<E::Elem>, E::Formula>;

    #[inline(always)]
    fn lower_small<'a>(&'a self, small: &mut Small<'a>) -> Option<Part<'a, Self::Formula>> {
        let (old, new) = (small.old(), self.1.lower_small(small)?);
        small.binary(&self.0, old, new)
    }
}
