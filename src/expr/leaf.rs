//! Tensors and views as expressions.

use super::{Expr, Mismatch, Operand, expression};
use crate::{
    Element, Result,
    graph::{Graph, Lowered},
    layout::{AnyRank, PerAxis, shape},
    loops::Input,
    run::{Part, Small},
    tensor::{TensorOf, ViewMutOf, ViewOf},
};

#[inline(always)]
fn element_of<T: Copy, R: AnyRank>(view: &ViewOf<'_, T, R>, index: &[usize]) -> T {
    let shape = view.extents().as_ref();
    let index = R::Shape::build(shape.len(), |axis| if shape[axis] == 1 { 0 } else { index[axis] });
    *view.element(index.as_ref()).expect("the index is within the shape")
}

macro_rules! leaf {
    ([$($generics:tt)*] $Leaf:ty, |$this:ident, $index:ident| $element:expr, $slice:expr, |$lowering:ident| $declare:expr) => {
        impl<$($generics)*, T: Element, R: AnyRank> Expr for $Leaf {
            type Elem = T;
            type Rank = R;
            type Formula = Input<T>;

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
            fn in_memory(&self) -> Option<&[T]> {
                let $this = self;
                $slice
            }

            #[inline(always)]
            fn lower<'g>(&'g self, $lowering: &mut Graph<'g>) -> Lowered<'g, Input<T>> {
                let $this = self;
                $declare
            }

            #[inline(always)]
            fn lower_small<'a>(&'a self, $lowering: &mut Small<'a>) -> Option<Part<'a, Input<T>>> {
                let $this = self;
                $declare
            }
        }

        expression!([$($generics)*, T, R: AnyRank] $Leaf);
    };
}

leaf!(['t] &'t TensorOf<T, R>, |t, index| t.as_slice()[shape::flatten(t.extents().as_ref(), index)], Some(t.as_slice()), |into| into.tensor(*t));
leaf!(['v] ViewOf<'v, T, R>, |view, index| element_of(view, index), view.as_slice(), |into| into.view(view));
leaf!(['r, 'v] &'r ViewOf<'v, T, R>, |view, index| element_of(view, index), view.as_slice(), |into| into.view(view));
leaf!(['r, 'v] &'r ViewMutOf<'v, T, R>, |view, index| element_of(&view.view(), index), view.as_slice(), |into| into.view(&view.view()));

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
