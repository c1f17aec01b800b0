//! Ranks, shapes, strides and permutations: arithmetic on indices, with no pointers.
//!
//! Shapes list their outermost axis first, as users write them. A [`Layout`] lists its innermost
//! mode first, as loops want them.

mod algebra;
mod align;
mod axes;
mod axis_list;
mod axis_set;
mod boxes;
mod divisor;
mod index_map;
mod integer;
mod message;
mod modes;
mod order_by;
mod permutation;
mod rank;
mod rank_math;
mod remap;
pub(crate) mod shape;
pub(crate) mod strides;
#[cfg(test)]
pub(crate) mod tests;
mod window;

pub use algebra::{Composed, Inverse};
pub(crate) use align::{Access, Level, Space, align};
pub use axes::{Axes, DistinctAxes, HasAxes};
pub use axis_list::{Axis, AxisList, End, Perm};
pub(crate) use axis_set::AxisSet;
pub(crate) use boxes::{Dim, Dims, Span, for_each_box, for_each_step, gcd, make_forwards, volume};
pub(crate) use divisor::Divisor;
pub(crate) use index_map::IndexMap;
pub use integer::Integer;
pub(crate) use message::Message;
pub(crate) use modes::{Layout, Mode};
pub(crate) use order_by::OrderBy;
pub use permutation::{DynPermutation, Permutation, PermutationOf};
pub use rank::{AnyRank, Dyn, DynAxes, HasAxis, HasLength, MAX_RANK, PerAxis, Rank};
#[cfg(feature = "matrixmultiply")]
pub(crate) use rank_math::ToRank;
pub use rank_math::{AddAxes, Grow, RemoveAxes, Shrink};
pub(crate) use remap::{Remap, Walk};
pub use shape::IntoShape;
pub(crate) use window::Sliding;
pub use window::Window;

/// A list with room for one item for each axis.
pub(crate) type AxisVec<T> = arrayvec::ArrayVec<T, MAX_RANK>;
