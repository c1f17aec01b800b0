//! Expressions as work for the engine.

use super::{BinaryOp, Expr, Values};
use crate::{
    Result,
    error::error,
    tile::{Body, Slots},
};

#[inline(always)]
fn lower<'a, E: Expr>(
    expr: &'a E,
    slots: Slots<'_, '_, 'a, E::Inputs>,
    target: &[usize],
) -> Result<()> {
    let shape = expr.lower(slots)?;
    if E::SCALAR { Ok(()) } else { check_shapes(shape.as_ref(), target) }
}

#[inline]
fn check_shapes(shape: &[usize], target: &[usize]) -> Result<()> {
    if shape.len() == target.len() && shape.iter().zip(target).all(|(a, b)| a == b) {
        return Ok(());
    }
    Err(error!(
        Shape,
        "cannot assign an expression of shape {shape:?} to a destination of shape {target:?}"
    ))
}

/// Replaces each element with the expression's.
pub struct Assign<'e, E>(pub &'e E);

impl<E: Expr> Body for Assign<'_, E> {
    type Inputs = E::Inputs;
    type Elem = E::Elem;
    const COPIES: bool = E::COPIES;
    const UPDATES: bool = false;

    #[inline(always)]
    fn lower<'a>(&'a self, slots: Slots<'_, '_, 'a, E::Inputs>, shape: &[usize]) -> Result<()> {
        lower(self.0, slots, shape)
    }

    #[inline(always)]
    fn element(&self, values: Values<E>, _: Option<E::Elem>) -> E::Elem {
        self.0.compute(values)
    }
}

/// Combines each element with the expression's.
pub struct Update<'e, Op, E>(pub Op, pub &'e E);

impl<Op: BinaryOp<E::Elem, E::Elem, Output = E::Elem>, E: Expr> Body for Update<'_, Op, E> {
    type Inputs = E::Inputs;
    type Elem = E::Elem;
    const COPIES: bool = false;
    const UPDATES: bool = true;

    #[inline(always)]
    fn lower<'a>(&'a self, slots: Slots<'_, '_, 'a, E::Inputs>, shape: &[usize]) -> Result<()> {
        lower(self.1, slots, shape)
    }

    #[inline(always)]
    fn element(&self, values: Values<E>, old: Option<E::Elem>) -> E::Elem {
        self.0.apply(old.expect("an update is given the old value"), self.1.compute(values))
    }
}
