//! Looking up a tensor of indices along one axis.

use super::indices::Indices;
use crate::{
    Result,
    arena::Fits,
    error::or_panic,
    expr::{Assign, Expr},
    graph::{Graph, Lowered},
    layout::{AddAxes, AnyRank, AxisVec, Dyn, HasAxis, Integer, Rank, Shrink, shape},
    loops::{Input, position},
    ops::{
        CHECKED,
        structure::{Arranged, Arrangement},
    },
    run,
    tensor::{TensorOf, ViewMutOf},
};

const NAME: &str = "lookup";

/// Gives every expression [`lookup`](Self::lookup), with the indices `I`.
pub trait LookupExt<I>: Expr {
    /// [`take`](crate::ops::TakeExt::take) with indices of any rank, whose axes replace axis `A`:
    /// NumPy's `take`, and for `A = 0` an embedding.
    ///
    /// `indices` is any expression of integers. Unless it is a contiguous tensor or view, it is first
    /// evaluated into a buffer that the assignment may allocate. An index out of range is an error,
    /// raised before anything is written.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let table = Tensor::from([[0, 1], [10, 11], [20, 21]]);
    /// let ids = Tensor::from([[2u16, 0], [1, 1]]);
    /// let embedded = table.lookup::<0>(&ids).to_tensor();
    /// assert_eq!(embedded, Tensor::from([[[20, 21], [0, 1]], [[10, 11], [10, 11]]]));
    /// ```
    #[inline]
    fn lookup<const A: isize>(self, indices: I) -> Arranged<Lookup<Self, I>>
    where
        Self::Rank: HasAxis<A>,
        I: Expr<Elem: Integer, Rank: LookupRank<Self::Rank>>,
    {
        Arranged(Lookup::new(self, A, indices))
    }

    /// [`lookup`](Self::lookup) for an axis known at run time. The axis and the indices are checked now.
    ///
    /// ```
    /// use axisfuse::prelude::*;
    ///
    /// let (t, ids) = (Tensor::from([[0, 1, 2], [3, 4, 5]]), Tensor::from([[2], [-3]]));
    /// assert_eq!(t.try_lookup(1, &ids)?.to_tensor(), Tensor::from([[[2], [0]], [[5], [3]]]));
    /// assert!(t.try_lookup(0, &ids).is_err());
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[inline]
    fn try_lookup(self, axis: isize, indices: I) -> Result<Arranged<Lookup<Self, I>>>
    where
        I: Expr<Elem: Integer, Rank: LookupRank<Self::Rank>>,
    {
        let node = Arranged::checked(Lookup::new(self, axis, indices))?;
        if node.0.needed.is_none() {
            let list: TensorOf<_, I::Rank> = run::create(&Assign(&indices))?;
            Lookup::new(self, axis, &list).check(self.try_shape()?.as_ref())?;
        }
        Ok(node)
    }
}

impl<E: Expr, I> LookupExt<I> for E {}

/// Ranks of indices that can replace an axis of an operand of rank `R`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "indices of `{Self}` cannot replace an axis of an expression of `{R}`",
    note = "the expression needs an axis, and the result can have at most 32"
)]
pub trait LookupRank<R>: AnyRank {
    /// The result's rank, which is [`Dyn`] if either is.
    type Output: AnyRank;
}

#[diagnostic::do_not_recommend]
impl<const K: usize, R: Shrink<Lower: AddAxes<K>>> LookupRank<R> for Rank<K> {
    type Output = <R::Lower as AddAxes<K>>::Extended;
}

#[diagnostic::do_not_recommend]
impl<R> LookupRank<R> for Dyn {
    type Output = Self;
}

#[derive(Clone, Copy, Debug)]
pub struct Lookup<E, I> {
    operand: E,
    axis: isize,
    indices: I,
    /// The least extent that has all the indices, if they lie in memory.
    needed: Option<u64>,
}

impl<E: Expr, I: Expr<Elem: Integer>> Lookup<E, I> {
    #[inline]
    fn new(operand: E, axis: isize, indices: I) -> Self {
        let needed = indices.in_memory().map(|list| Indices::new(list).needed());
        Self { operand, axis, indices, needed }
    }

    /// The axis in an operand of `shape`, once any indices in memory are known to be within it.
    fn check(&self, shape: &[usize]) -> Result<usize> {
        let axis = shape::resolve(NAME, self.axis, shape.len())?;
        if self.needed.is_some_and(|needed| needed > shape[axis] as u64) {
            Indices::new(self.indices.in_memory().expect("they have been read"))
                .check(NAME, axis, shape)?;
        }
        Ok(axis)
    }

    /// The indices, evaluated into the graph's arena.
    fn evaluate<'g>(&self, graph: &mut Graph<'g>, shape: &[usize]) -> Fits<&'g [I::Elem]> {
        let memory = graph.arena().uninit(shape.iter().product())?;
        let memory = ViewMutOf::<_, I::Rank>::row_major(shape, memory)?;
        let written = run::initialise(&Assign(&self.indices), memory)?;
        Ok(written.into_slice().expect("it is row-major"))
    }
}

/// `shape` with `indices` in place of `axis`.
fn spliced(shape: &[usize], axis: usize, indices: &[usize]) -> Result<AxisVec<usize>> {
    shape::check_rank::<Dyn>(shape.len() - 1 + indices.len())?;
    let spliced: AxisVec<usize> =
        shape[..axis].iter().chain(indices).chain(&shape[axis + 1..]).copied().collect();
    shape::count(&spliced).map(|_| spliced)
}

impl<E: Expr, I: Expr<Elem: Integer, Rank: LookupRank<E::Rank>>> Arrangement for Lookup<E, I> {
    type Elem = E::Elem;
    type Rank = <I::Rank as LookupRank<E::Rank>>::Output;

    fn try_shape(&self) -> Result<<Self::Rank as AnyRank>::Shape> {
        let (shape, indices) = (self.operand.try_shape()?, self.indices.try_shape()?);
        let axis = self.check(shape.as_ref())?;
        shape::from_slice::<Self::Rank>(&spliced(shape.as_ref(), axis, indices.as_ref())?)
    }

    fn element_at(&self, index: &[usize]) -> E::Elem {
        let shape = self.operand.shape();
        let (shape, axis) = (shape.as_ref(), self.check(shape.as_ref()).expect(CHECKED));
        let end = index.len() - (shape.len() - 1 - axis);
        let given = self.indices.element_at(&index[axis..end]);
        or_panic(Indices::new(&[given]).check(NAME, axis, shape));
        let at = [position(given, shape[axis])];
        let source: AxisVec<usize> =
            index[..axis].iter().chain(&at).chain(&index[end..]).copied().collect();
        self.operand.element_at(&source)
    }

    fn lower<'g>(&'g self, graph: &mut Graph<'g>) -> Lowered<'g, Input<Self::Elem>> {
        let (value, indices) = (self.operand.lower(graph)?, self.indices.try_shape()?);
        let axis = self.check(value.shape())?;
        let shape = spliced(value.shape(), axis, indices.as_ref())?;
        let list = match self.indices.in_memory() {
            Some(list) => list,
            None => {
                let list = self.evaluate(graph, indices.as_ref())?;
                Indices::new(list).check(NAME, axis, value.shape()).map(|()| list)?
            }
        };
        let taken = graph.take(value, Some(axis), list)?;
        graph.reshape(taken, &shape)
    }
}
