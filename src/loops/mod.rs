//! The loops that are compiled for a type: of a formula, a fold, a generator, a scatter or a
//! routine. Each has an interface without types, which is all that the layers above see.

mod batch;
mod cascade;
mod fold;
mod formula;
mod generate;
mod indices;
pub(crate) mod lanes;
mod lift;
mod marks;
mod mix;
#[cfg(feature = "matrixmultiply")]
pub(crate) mod product;
mod routine;
mod sliding;
mod traffic;
mod window;

pub(crate) use batch::{Batching, batch_of, in_f32, narrowed, widened};
pub(crate) use cascade::{Accumulate, Indices, Panel, Reducing};
pub(crate) use fold::{Fold, Folding};
pub(crate) use formula::{
    Apply1, Apply2, BinaryOp, Ending, Ends, Fixed, Formula, GoesOn, Input, Kernel, Lane, Old,
    Operation, Rows, UnaryOp, kernel, traps,
};
pub(crate) use generate::{Elements, Generate, Run};
pub(crate) use indices::{Adder, Adding, IndexList, position};
pub(crate) use marks::Marks;
pub(crate) use mix::Pace;
pub(crate) use routine::{Engine, Routine, TypedRoutine};
pub(crate) use traffic::{FETCHED, Fetched, Streamed, Traffic};
pub(crate) use window::{Merger, Pooler, STRIP, widest_step};
