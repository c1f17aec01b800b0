//! Sliding windows: as an axis move, added back up, and pooled.

/// The rest of [`Expr`](crate::Expr) for a node that is its own only input.
macro_rules! computed {
    ($Elem:ty) => {
        type Inputs = $crate::tile::Input<$Elem>;
        const COPIES: bool = true;

        fn element_at(&self, index: &[usize]) -> $Elem {
            $crate::tile::element_of(self, index)
        }

        #[inline]
        fn lower<'a>(
            &'a self,
            slots: $crate::tile::Slots<'_, '_, 'a, Self::Inputs>,
        ) -> $crate::Result<$crate::expr::ShapeOf<Self>> {
            self.try_shape().inspect(|shape| slots.node(self, shape.as_ref()))
        }

        #[inline(always)]
        fn compute(&self, value: $Elem) -> $Elem {
            value
        }
    };
}

mod overlap_add;
mod pool;
mod pool_gradient;
mod slide;

pub use self::{
    overlap_add::{OverlapAdd, OverlapAddExt},
    pool::{Pool, PoolExt},
    slide::WindowsExt,
};
pub use crate::layout::Window;
