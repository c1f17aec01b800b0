//! Reductions: one node, with a reducer and a choice of axes as its parameters. Also the
//! operations that turn the elements along an axis into others, such as a softmax or a sort.

mod axes;
mod cumsum;
pub(crate) mod definition;
mod lanes;
mod methods;
mod node;
pub(crate) mod numbers;
mod reducers;
mod softmax;
mod sort;
pub(crate) mod wide;

pub use self::{lanes::LaneExt, methods::ReduceExt, node::Reduce};

pub mod reduction {
    //! The reductions as types, for [`try_reduce`](crate::ops::PatternExt::try_reduce) and for the
    //! bounds of generic code.

    pub use super::reducers::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Prod, Reducer, Sum, Var};
    pub(crate) use super::{
        axes::{Kept, OneAxis, RunTimeAxes},
        numbers::{Number, Ordered},
    };
}
