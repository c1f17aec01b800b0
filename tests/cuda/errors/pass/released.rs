use std::sync::Arc;

use axisfuse::{
    cuda::{
        CudaElement,
        cudarc::driver::{CudaSlice, CudaStream},
    },
    prelude::*,
};

/// The elements of an expression are ones that cudarc takes.
fn room_for<E: CudaExpr>(stream: &Arc<CudaStream>, _: E) -> CudaSlice<E::Elem> {
    cleared::<E::Elem>(stream)
}

fn cleared<T: CudaElement>(stream: &Arc<CudaStream>) -> CudaSlice<T> {
    stream.alloc_zeros(4).unwrap()
}

/// A scalar stands on the left of whatever a bound says is an expression of its type.
pub fn doubled<'a, T: CudaElement>(tensor: &'a CudaTensor<T, 2>)
where
    &'a CudaTensor<T, 2>: CudaExpr<Elem = f32>,
{
    let _ = 2.0f32 * tensor;
}

/// So does a complex one, though no tensor meets this bound.
#[cfg(feature = "num-complex")]
pub fn turned<'a, T: CudaElement>(tensor: &'a CudaTensor<T, 2>)
where
    &'a CudaTensor<T, 2>: CudaExpr<Elem = num_complex::Complex<f32>>,
{
    let _ = num_complex::Complex::<f32>::I * tensor;
}

/// The other operators follow such a bound too.
pub fn shifted<'a, 'r, T: CudaElement>(view: &'r CudaView<'a, T, 2>)
where
    &'r CudaView<'a, T, 2>: CudaExpr<Elem = f32, Rank = Rank<2>>,
{
    let _ = (view + 2.0f32, -view);
}

pub fn negated<'a, T: CudaElement>(tensor: &'a CudaTensor<T, 2>)
where
    &'a CudaTensor<T, 2>: CudaExpr<Elem: std::ops::Neg>,
{
    let _ = -tensor;
}

fn main() {
    if let Ok(stream) = axisfuse::cuda::default_stream(usize::MAX) {
        // A method is found before the element type is known.
        let src = CudaTensor::zeros(&stream, [2, 2]).unwrap();
        let _: CudaSlice<f32> = room_for(&stream, src.transpose());
    }
}
