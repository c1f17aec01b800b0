//! Storage: owned tensors and borrowed views.
//!
//! Each comes as one type generic over its rank, with an alias for static and for dynamic rank.

mod buffer;
mod convert;
mod display;
#[cfg(feature = "ndarray")]
mod foreign;
mod generic;
mod index;
mod iter;
mod measure;
mod owned;
mod raw;
mod split;
mod target;
mod trail;
mod view;
mod view_mut;

pub(crate) use buffer::{plain_bytes, reserve_bytes};
pub use generic::FromShape;
pub use index::IndexFor;
pub use iter::{Iter, IterMut};
pub use owned::{DynTensor, Tensor, TensorOf};
pub use split::{AxisIter, AxisIterMut};
pub(crate) use target::Target;
pub(crate) use trail::Trail;
pub use view::{DynView, View, ViewOf};
pub use view_mut::{DynViewMut, ViewMut, ViewMutOf};
