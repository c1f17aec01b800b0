//! The operands of an `einsum`: any number of expressions, with one element type and any ranks.

use crate::{
    Element, Result,
    expr::{Expr, SameElement},
    graph::{Graph, Lowered},
    layout::{AnyRank, AxisVec},
    loops::Input,
    tensor::TensorOf,
};

/// A list of expressions. It cannot be named outside the crate.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of expressions with one element type",
    note = "give a tuple of up to 12, such as `(&a, &b)` or `(&a,)`, or an array or a slice"
)]
pub trait Operands: Copy {
    type Elem: Element;

    fn count(&self) -> usize;

    fn shape(&self, operand: usize) -> Result<AxisVec<usize>>;

    fn element_at(&self, operand: usize, index: &[usize]) -> Self::Elem;

    fn lower<'g>(&'g self, operand: usize, graph: &mut Graph<'g>)
    -> Lowered<'g, Input<Self::Elem>>;
}

/// Implements [`Operands`] from `$with`, a macro that evaluates a body on one of them.
macro_rules! operands {
    ([$($generics:tt)*] $List:ty, $Elem:ty, |$list:ident| $count:expr, $with:ident $($extra:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operands for $List {
            type Elem = $Elem;

            fn count(&self) -> usize {
                let $list = self;
                $count
            }

            fn shape(&self, operand: usize) -> Result<AxisVec<usize>> {
                $with!(self, operand, [$($extra)*], |it| Ok(it.try_shape()?.as_ref().iter().copied().collect()))
            }

            fn element_at(&self, operand: usize, index: &[usize]) -> $Elem {
                $with!(self, operand, [$($extra)*], |it| it.element_at(index))
            }

            fn lower<'g>(&'g self, operand: usize, graph: &mut Graph<'g>) -> Lowered<'g, Input<$Elem>> {
                $with!(self, operand, [$($extra)*], |it| Ok(Expr::lower(graph.keep(it)?, graph)?.into_input()))
            }
        }
    };
}

macro_rules! item {
    ($list:expr, $operand:expr, [$($borrow:tt)?], |$it:ident| $body:expr) => {{
        let $it = $($borrow)? $list[$operand];
        $body
    }};
}
operands!([E: Expr, const N: usize] [E; N], E::Elem, |list| list.len(), item);
operands!([E: Expr] &[E], E::Elem, |list| list.len(), item);
operands!([T: Element, R: AnyRank] &[TensorOf<T, R>], T, |list| list.len(), item &);

macro_rules! field {
    ($list:expr, $operand:expr, [$($k:tt)*], |$it:ident| $body:expr) => {
        match $operand {
            $($k => {
                let $it = $list.$k;
                $body
            })*
            _ => unreachable!("the pattern has a term for each operand"),
        }
    };
}

macro_rules! tuples {
    ([$($E:ident $k:tt)*]) => {
        operands!([A: Expr, $($E: Expr<Elem = A::Elem>),*] (A, $($E),*), A::Elem, |_list| [0, $($k),*].len(), field 0 $($k)*);
    };
    ([$($done:tt)*] $E:ident $k:tt $($rest:tt)*) => {
        tuples!([$($done)*]);
        tuples!([$($done)* $E $k] $($rest)*);
    };
}
tuples!([] B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

/// The list `L`, and then `E`.
#[derive(Clone, Copy, Debug)]
pub struct Then<L, E>(L, E);

impl<L: Operands, E: Expr<Elem = L::Elem>> Operands for Then<L, E> {
    type Elem = L::Elem;

    fn count(&self) -> usize {
        self.0.count() + 1
    }

    fn shape(&self, operand: usize) -> Result<AxisVec<usize>> {
        if operand < self.0.count() { self.0.shape(operand) } else { (self.1,).shape(0) }
    }

    fn element_at(&self, operand: usize, index: &[usize]) -> L::Elem {
        if operand < self.0.count() {
            self.0.element_at(operand, index)
        } else {
            self.1.element_at(index)
        }
    }

    fn lower<'g>(&'g self, operand: usize, graph: &mut Graph<'g>) -> Lowered<'g, Input<L::Elem>> {
        if operand < self.0.count() {
            self.0.lower(operand, graph)
        } else {
            Ok(self.1.lower(graph)?.into_input())
        }
    }
}

/// Starts the list of `einsum!`.
#[inline(always)]
pub fn first<E: Expr>(operand: E) -> (E,) {
    (operand,)
}

/// Continues it.
#[inline(always)]
pub fn then<L: Operands, E: Expr<Elem: SameElement<L::Elem>>>(
    list: L,
    operand: E,
) -> Then<L, <E::Elem as SameElement<L::Elem>>::Same<E>> {
    Then(list, E::Elem::same(operand))
}
