//! Beside a batch or a run-time rank, `dot` infers the other operand's rank. It forces no rank that is known.

use std::any::Any;

use axisfuse::{
    TensorOf,
    bounds::DotElement,
    prelude::*,
    rank::{AnyRank, DotRank, Rank},
};

fn ones(shape: &[usize]) -> DynTensor<f32> {
    DynTensor::full(shape, 1.0)
}

fn load<const N: usize>(shape: &[usize]) -> Tensor<f32, N> {
    ones(shape).into_rank().unwrap()
}

/// Generic over both kinds of rank, as `read_npy` is. It panics unless `R` is that of `stored`.
fn recall<R: AnyRank>(stored: &dyn Any) -> &TensorOf<f32, R> {
    stored.downcast_ref().unwrap()
}

fn generic<T: DotElement, A, B>(a: A, b: B) -> usize
where
    A: Expr<Elem = T, Rank: DotRank<B::Rank>>,
    B: Expr<Elem = T>,
{
    a.dot(b).shape().as_ref().len()
}

fn batches<const N: usize>(a: &Tensor<f32, N>, shape: &[usize]) -> usize
where
    Rank<N>: DotRank<Rank<N>>,
{
    a.dot(&load(shape)).shape().as_ref().len()
}

fn main() {
    let batch = load::<3>(&[2, 3, 4]);
    assert_eq!(batch.dot(&ones(&[2, 4, 5]).into_rank().unwrap()).shape(), [2, 3, 5]);
    assert_eq!(batch.dot(load(&[2, 5, 4]).swapaxis::<1, 2>() * 2.0).sum(), 240.0);
    assert_eq!(load(&[2, 5, 3]).dot(&batch).shape(), [2, 5, 4]);
    assert_eq!(load::<4>(&[1, 2, 3, 4]).dot(&load(&[1, 2, 4, 5])).shape(), [1, 2, 3, 5]);
    assert_eq!(batch.dot(recall(&load::<3>(&[2, 4, 5]))).shape(), [2, 3, 5]);
    assert_eq!(ones(&[3, 4]).dot(recall(&ones(&[4, 5]))).shape(), [3, 5]);
    assert_eq!((generic(&batch, &load::<3>(&[2, 4, 5])), batches(&batch, &[2, 4, 5])), (3, 3));

    // A vector or a matrix leaves the rank to what follows.
    let (matrix, vector) = (load(&[4, 5]), load(&[4]));
    assert_eq!(load::<1>(&[4]).dot(&matrix).sum(), 20.0);
    assert_eq!(load::<2>(&[3, 4]).dot(&vector).sum(), 12.0);
    let _: (Tensor<f32, 2>, Tensor<f32, 1>) = (matrix, vector);
}
