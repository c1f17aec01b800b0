//! The elements that products take, and how each is lowered.

use super::{
    pair::{Side, contract},
    steps,
};
use crate::{
    Element,
    graph::{Graph, Lowered},
    loops::{Input, product::Summable},
    ops::reduce::{
        numbers::Number,
        wide::{narrow, widen},
    },
    pattern::network::Network,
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
            let value = wide(graph, operands, k)?;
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
        let product = steps::network(graph, &|graph, k| wide(graph, operands, k), network)?;
        narrow(graph, product)
    }
}

fn wide<'g, T: Number>(
    graph: &mut Graph<'g>,
    operands: Source<'_, 'g, T>,
    operand: usize,
) -> Lowered<'g, Input<T::Wide>> {
    let value = operands(graph, operand)?;
    widen(graph, value)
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
