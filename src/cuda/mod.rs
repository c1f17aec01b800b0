#![doc = include_str!("../../docs/cuda.md")]

// What users hold.
mod buffer;
mod element;
mod tensor;
mod view;

// Building expressions. They are the host's nodes over leaves that hold no pointer, in a wrapper.
mod expr;
mod leaf;
mod moves;
mod node;
mod operand;
mod operators;
mod refusals;

// Running them.
mod assign;
mod compile;
mod driver;
mod formula;
mod kernel;
mod launch;
mod plan;

pub use cudarc;

#[cfg(feature = "num-complex")]
pub use self::expr::complex;
pub use self::{
    buffer::{CudaBuffer, CudaBufferMut},
    compile::unload_kernels,
    driver::default_stream,
    element::{CudaElement, CudaValue},
    expr::CudaExpr,
    operand::CudaOperand,
    tensor::{CudaTensor, CudaTensorOf, DynCudaTensor},
    view::{CudaView, CudaViewMut, CudaViewMutOf, CudaViewOf, DynCudaView, DynCudaViewMut},
};
