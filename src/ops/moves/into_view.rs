//! Turning a chain of axis moves back into a view.

use super::{AxisMove, Link};
use crate::{
    Element, Result,
    expr::Expr,
    layout::AnyRank,
    tensor::{TensorOf, Trail, ViewMutOf, ViewOf},
};

const NAME: &str = "into_view";

/// A tensor or view that is borrowed for `'a`, under any number of axis moves. It cannot be
/// implemented outside the crate.
#[diagnostic::on_unimplemented(
    message = "this expression computes its elements, so there are none to view",
    label = "`into_view` needs a tensor or a view under axis moves alone",
    note = "evaluate it with `.to_tensor()`"
)]
pub trait Strided<'a>: Expr {
    #[doc(hidden)]
    fn trail(self) -> Result<Trail<Self::Elem, &'a Self::Elem>>;
}

/// Gives chains of axis moves [`into_view`](Self::into_view).
pub trait IntoViewExt: Expr {
    /// The same elements as a view, without a copy.
    ///
    /// It is an error if a move does not fit its operand, or if a reshape has merged axes that no
    /// one stride can step through. A chain with arithmetic in it fails `cargo check`.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let t = Tensor::from([[0, 1, 2], [3, 4, 5]]);
    /// let view = t.flip::<1>().transpose().into_view()?;
    /// assert_eq!((view.strides(), view[[0, 1]]), ([-1, 3], 5));
    /// assert!(t.transpose().reshape([6]).into_view().is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    fn into_view<'a>(self) -> Result<ViewOf<'a, Self::Elem, Self::Rank>>
    where
        Self: Strided<'a>,
    {
        self.trail()?.into_view(NAME)
    }
}

impl<E: Expr> IntoViewExt for E {}

#[diagnostic::do_not_recommend]
impl<'a, L: Link<Operand: Strided<'a>>> Strided<'a> for L {
    fn trail(self) -> Result<Trail<L::Elem, &'a L::Elem>> {
        let (operand, how) = self.unlink();
        let mut trail = operand.trail()?;
        trail.follow(NAME, &how.map(trail.shape())?)?;
        Ok(trail)
    }
}

macro_rules! stored {
    ($($Leaf:ty, |$this:ident| $view:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T: Element, R: AnyRank> Strided<'a> for $Leaf {
            fn trail(self) -> Result<Trail<T, &'a T>> {
                let $this = self;
                Ok(Trail::of($view))
            }
        }
    )*};
}
stored! {
    &'a TensorOf<T, R>, |tensor| tensor.view();
    ViewOf<'a, T, R>, |view| view;
    &ViewOf<'a, T, R>, |view| *view;
    &'a ViewMutOf<'_, T, R>, |view| view.view();
}
