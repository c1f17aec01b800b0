//! Reductions: one node, with a reducer and a choice of axes as its parameters.

mod axes;
mod methods;
mod node;
mod numbers;
mod reducers;

pub use self::{methods::ReduceExt, node::Reduce};

pub mod reduction {
    //! The parameters of a [`Reduce`](super::Reduce) node, and the elements that can be reduced.
    //! Only generic code needs to name them. All the traits are sealed.

    pub use super::{
        axes::{Kept, OneAxis, ReducedAxes, RunTimeAxes, RunTimeAxis},
        numbers::{Number, Ordered, Real},
        reducers::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Prod, Reducer, Sum, Var},
    };
}
