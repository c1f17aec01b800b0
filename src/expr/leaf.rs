//! Tensors and views as expressions.

use super::{Expr, Mismatch, Operand, expression};
use crate::{
    Element, Result,
    layout::{AnyRank, PerAxis, shape},
    tensor::{TensorOf, ViewMutOf, ViewOf},
    tile::{Input, Slots},
};

#[inline(always)]
fn element_of<T: Copy, R: AnyRank>(view: &ViewOf<'_, T, R>, index: &[usize]) -> T {
    let shape = view.extents().as_ref();
    let index = R::Shape::build(shape.len(), |axis| if shape[axis] == 1 { 0 } else { index[axis] });
    *view.element(index.as_ref()).expect("the index is within the shape")
}

macro_rules! leaf {
    ([$($generics:tt)*] $Leaf:ty, |$this:ident, $index:ident| $element:expr, |$slots:ident| $declare:expr) => {
        impl<$($generics)*, T: Element, R: AnyRank> Expr for $Leaf {
            type Elem = T;
            type Rank = R;
            type Inputs = Input<T>;
            const COPIES: bool = true;

            #[inline(always)]
            fn try_shape(&self) -> Result<R::Shape> {
                Ok(*self.extents())
            }

            #[inline(always)]
            fn element_at(&self, $index: &[usize]) -> T {
                let $this = self;
                $element
            }

            #[inline(always)]
            fn lower<'a>(&'a self, $slots: Slots<'_, '_, 'a, Input<T>>) -> Result<R::Shape> {
                let $this = self;
                $declare;
                self.try_shape()
            }

            #[inline(always)]
            fn compute(&self, value: T) -> T {
                value
            }
        }

        expression!([$($generics)*, T, R: AnyRank] $Leaf);
    };
}

leaf!(['t] &'t TensorOf<T, R>, |t, index| t.as_slice()[shape::flatten(t.extents().as_ref(), index)], |slots| slots.tensor(*t));
leaf!(['v] ViewOf<'v, T, R>, |view, index| element_of(view, index), |slots| slots.view(view));
leaf!(['r, 'v] &'r ViewOf<'v, T, R>, |view, index| element_of(view, index), |slots| slots.view(view));
leaf!(['r, 'v] &'r ViewMutOf<'v, T, R>, |view, index| element_of(&view.view(), index), |slots| slots.view(&view.view()));

// The axis moves of a mutable view give mutable views, and those must be readable too.
impl<'v, T, R: AnyRank, Needed, NeededRank> Operand<Needed, NeededRank> for ViewMutOf<'v, T, R>
where
    ViewOf<'v, T, R>: Operand<Needed, NeededRank>,
{
    type Typed = <ViewOf<'v, T, R> as Operand<Needed, NeededRank>>::Typed;
    const MISMATCH: Option<Mismatch> = None;

    #[inline(always)]
    fn into_typed(self) -> Self::Typed {
        self.into_view().into_typed()
    }
}
