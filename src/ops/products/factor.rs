//! The elements that products take, and how each is lowered.

use core::{any::TypeId, marker::PhantomData};

use super::{
    pair::{Side, contract},
    steps,
};
use crate::{
    Element,
    expr::UnaryOp,
    graph::{Graph, Lowered, Value},
    loops::{GoesOn, Input, Operation, product::Summable},
    ops::reduce::numbers::Number,
    pattern::network::Network,
    sealed::Sealed,
};

/// The elements that [`dot`](super::DotExt::dot) and [`einsum!`](crate::einsum) take: the primitive
/// numbers, `f16`, `bf16` and the complex numbers. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a product needs numbers, not elements of `{Self}`",
    note = "convert them to a built-in number with `.cast()` or `.map(..)`"
)]
pub trait Factor: Element + Send + Sync {
    /// The same type. `Number` is no supertrait, as its names could clash with a program's own.
    #[doc(hidden)]
    type Multiplier: Multiplier<Self>;
}

/// Lowers an operand of a product.
pub type Source<'s, 'g, T> = &'s dyn Fn(&mut Graph<'g>, usize) -> Lowered<'g, Input<T>>;

/// Products of `T`. Each function is compiled only where it is used.
pub trait Multiplier<T: Element> {
    /// The definition: the sum of the products of so many `factors`, until `next` has no more of them.
    fn total(factors: usize, next: &mut dyn FnMut() -> Option<T>) -> T;

    /// The definition where nothing is summed.
    fn product(first: T, others: &mut dyn Iterator<Item = T>) -> T;

    /// The product of two operands, which sum no axis of their own.
    fn pair<'g>(
        graph: &mut Graph<'g>,
        operands: (Source<'_, 'g, T>, [&[Option<usize>]; 2]),
        shapes: [&[usize]; 2],
    ) -> Lowered<'g, Input<T>>;

    fn network<'g>(
        graph: &mut Graph<'g>,
        operands: Source<'_, 'g, T>,
        network: &Network,
    ) -> Lowered<'g, Input<T>>;
}

impl<T: Number<Wide: Summable + Number>> Multiplier<T> for T {
    fn total(factors: usize, next: &mut dyn FnMut() -> Option<T>) -> T {
        let mut sum = T::ZERO;
        while let Some(first) = next() {
            let others = (1..factors).flat_map(|_| next()).map(T::to_wide);
            sum = Element::element_add(sum, others.fold(first.to_wide(), Element::element_mul));
        }
        T::from_wide(sum)
    }

    fn product(first: T, others: &mut dyn Iterator<Item = T>) -> T {
        let Some(second) = others.next() else { return first };
        let others = [second].into_iter().chain(others).map(T::to_wide);
        T::from_wide(others.fold(first.to_wide(), Element::element_mul))
    }

    fn pair<'g>(
        graph: &mut Graph<'g>,
        (operands, axes): (Source<'_, 'g, T>, [&[Option<usize>]; 2]),
        shapes: [&[usize]; 2],
    ) -> Lowered<'g, Input<T>> {
        let mut side = |k: usize| {
            let value = widen(graph, operands, k)?;
            Side::new(graph, value, axes[k])
        };
        let sides = [side(0)?, side(1)?];
        let product = contract(graph, sides, shapes)?;
        narrow(graph, product)
    }

    fn network<'g>(
        graph: &mut Graph<'g>,
        operands: Source<'_, 'g, T>,
        network: &Network,
    ) -> Lowered<'g, Input<T>> {
        // Without a conversion, the elements keep their bits.
        if network.only_moves() {
            let value = operands(graph, 0)?;
            return steps::moves(graph, value, network);
        }
        let product = steps::network(graph, &|graph, k| widen(graph, operands, k), network)?;
        narrow(graph, product)
    }
}

/// To what products of a number accumulate in, or `BACK` to it.
#[derive(Clone, Copy)]
struct Convert<T, const BACK: bool>(PhantomData<T>);

impl<T, const BACK: bool> Sealed for Convert<T, BACK> {}

impl<T: Number, const BACK: bool> Operation for Convert<T, BACK> {
    const LABEL: &'static str = "cast";

    fn identity(&self) -> Option<(TypeId, usize)> {
        Some((TypeId::of::<Self>(), 0))
    }
}

impl<T: Number> UnaryOp<T> for Convert<T, false> {
    type Output = T::Wide;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T) -> T::Wide {
        value.to_wide()
    }
}

impl<T: Number> UnaryOp<T::Wide> for Convert<T, true> {
    type Output = T;
    type Ending = GoesOn;

    #[inline(always)]
    fn apply(&self, value: T::Wide) -> T {
        T::from_wide(value)
    }
}

fn widen<'g, T: Number>(
    graph: &mut Graph<'g>,
    operands: Source<'_, 'g, T>,
    operand: usize,
) -> Lowered<'g, Input<T::Wide>> {
    let value = operands(graph, operand)?;
    match const { size_of::<T>() == size_of::<T::Wide>() } {
        true => Ok(value.into_input()),
        false => Ok(graph.unary(&Convert::<T, false>(PhantomData), value)?.into_input()),
    }
}

fn narrow<'g, T: Number>(
    graph: &mut Graph<'g>,
    value: Value<'g, Input<T::Wide>>,
) -> Lowered<'g, Input<T>> {
    match const { size_of::<T>() == size_of::<T::Wide>() } {
        true => Ok(value.into_input()),
        false => Ok(graph.unary(&Convert::<T, true>(PhantomData), value)?.into_input()),
    }
}

macro_rules! factors {
    ($($T:ty),*) => {$(
        impl Factor for $T {
            type Multiplier = Self;
        }
    )*};
}
factors!(f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
#[cfg(feature = "half")]
factors!(half::f16, half::bf16);
#[cfg(feature = "num-complex")]
factors!(num_complex::Complex<f32>, num_complex::Complex<f64>);
