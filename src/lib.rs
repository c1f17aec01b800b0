#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), no_std)]
#![deny(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

// The layers, lowest first. Each imports only those before it.
mod error;

mod element;

mod layout;

pub mod axes;

mod pattern;

#[allow(unsafe_code)]
mod simd;

#[allow(unsafe_code)]
mod kernel;

#[allow(unsafe_code)]
mod tensor;

pub mod tuning;

#[allow(unsafe_code)]
mod arena;

mod node;

#[allow(unsafe_code)]
mod loops;

mod graph;

mod plan;

#[allow(unsafe_code)]
mod run;

mod expr;

pub mod ops;

mod eval;

#[allow(unsafe_code)]
mod interop;

#[allow(unsafe_code)]
#[cfg(any(feature = "npy", feature = "safetensors"))]
pub mod io;

#[allow(unsafe_code)]
#[cfg(feature = "cuda")]
pub mod cuda;

pub use element::{Element, Padding};
pub use error::{Error, ErrorKind, Result};
pub use eval::{Prepared, ToTensor};
pub use expr::{Evaluator, Expr, Inferred, Operand, Plan, ShapeOf};
pub use layout::{DynPermutation, Permutation, PermutationOf};
pub use tensor::{
    AxisIter, AxisIterMut, DynTensor, DynView, DynViewMut, FromShape, IndexFor, Iter, IterMut,
    Tensor, TensorOf, View, ViewMut, ViewMutOf, ViewOf,
};

pub mod rank {
    //! Ranks and lists of axes as types, for the bounds of generic code.

    pub use crate::layout::{
        AddAxes, AnyRank, Axes, Axis, AxisList, Composed, DistinctAxes, Dyn, DynAxes, End, Grow,
        HasAxes, HasAxis, HasLength, Integer, IntoShape, Inverse, MAX_RANK, Perm, Rank, RemoveAxes,
        Shrink,
    };
    #[cfg(feature = "matrixmultiply")]
    pub use crate::ops::products::ranks::DotRank;
    pub use crate::ops::{indexing::lookup::LookupRank, structure::widths::HasRank};
}

pub mod bounds {
    //! What the operations need of elements and of expressions, for the bounds of generic code.
    //! None of these traits can be implemented outside the crate.
    //!
    //! ```
    //! use axisfuse::{bounds::Floating, prelude::*};
    //!
    //! fn hypot<T: Floating + std::ops::Add<Output = T>>(x: &Tensor<T, 1>, y: &Tensor<T, 1>) -> Tensor<T, 1> {
    //!     (x.powi(2) + y.powi(2)).sqrt().to_tensor()
    //! }
    //! assert_eq!(hypot(&Tensor::from([3.0]), &Tensor::from([4.0])), Tensor::from([5.0]));
    //! ```

    #[cfg(feature = "matrixmultiply")]
    pub use crate::ops::products::{dot::DotElement, factor::Factor};
    pub use crate::ops::{
        elementwise::{abs::Signed, field::Field, floating::Floating},
        moves::{Chain, Selection, Strided},
        permute::{AxisOrder, IntoOrder},
        reduce::numbers::{Number, Ordered, Real},
        sources::arange::Countable,
    };
}

pub mod prelude {
    //! All that most programs need: `use axisfuse::prelude::*;`.

    #[cfg(feature = "cuda")]
    pub use crate::cuda::{CudaExpr, CudaTensor, CudaView, CudaViewMut};
    pub use crate::{
        DynPermutation, DynTensor, DynView, DynViewMut, Element, Expr, FromShape, Operand,
        Permutation, Plan, Prepared, Tensor, ToTensor, View, ViewMut, axes,
        ops::*,
        perm,
        rank::{Dyn, HasAxis, Rank},
    };
}

// The random trees need the sealed traits, and share the reference of the integration tests.
#[cfg(test)]
extern crate self as axisfuse;
#[cfg(test)]
#[allow(unsafe_code)]
#[path = "../tests/common/mod.rs"]
mod common;
#[cfg(test)]
#[allow(unsafe_code)]
#[path = "../tests/trees/mod.rs"]
mod trees;

mod sealed {
    /// A supertrait that no other crate can implement.
    pub trait Sealed {}

    /// The type of a required constant that no other crate can write, for traits with blanket impls.
    pub struct Seal;
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(all(doctest, feature = "matrixmultiply"))]
#[doc = include_str!("../docs/products.md")]
struct Products;
