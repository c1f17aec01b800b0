//! How the nodes that strides cannot express are added to a graph.

use core::{any::TypeId, marker::PhantomData};

use super::{
    builder::{Graph, Lowered, Value},
    name::Name,
    node::{Check, Code, ElementType, Identity, Key, Kind, ListKey, Node},
};
use crate::{
    Element,
    arena::{Fits, Stop},
    layout::{AxisSet, AxisVec, Integer, Remap, shape},
    loops::{Adding, Elements, Fold, Folding, Formula, Input, Marks, TypedRoutine},
    node::{
        pieces::{Beyond, Pieces},
        window::CHAIN,
    },
};

/// The most operands of a concatenation whose graph stays on the stack.
const FEW: usize = 64;

/// A settled operand of a routine. For each of its axes it has the one of the routine's node that it
/// follows, or `None` if it is read whole.
type Followed<'f, 'g, T> = (Value<'g, Input<T>>, &'f [Option<usize>]);

fn list_key<I: Integer>(list: &[I]) -> ListKey {
    (TypeId::of::<I>(), list.as_ptr().addr(), list.len())
}

/// `shape`, with `extent` on `axis`.
fn resized(shape: &[usize], axis: usize, extent: usize) -> AxisVec<usize> {
    let mut shape: AxisVec<usize> = shape.iter().copied().collect();
    shape[axis] = extent;
    shape
}

impl<'g> Graph<'g> {
    #[inline(always)]
    fn input<T: Element>(
        &mut self,
        kind: Kind<'g>,
        operands: &[&'g Node<'g>],
        shape: &[usize],
    ) -> Lowered<'g, Input<T>> {
        self.add(kind, operands, shape, ElementType::of::<T>()).map(Value::of)
    }

    fn scalar_node<T: Element>(&mut self, value: T, shape: &[usize]) -> Fits<&'g Node<'g>> {
        let value = self.keep(value)?;
        let value = self.scalar(value, shape)?;
        self.finish(value)
    }

    /// The result of a node whose operand is empty.
    fn blank<T: Element>(&mut self, value: T, shape: &[usize]) -> Lowered<'g, Input<T>> {
        let value = self.scalar_node(value, shape)?;
        self.input(Kind::Opaque, &[value], shape)
    }

    /// Hides how a value is made from the reductions above, whose order depends on what they see.
    pub fn opaque<F: Formula>(&mut self, value: Value<'g, F>) -> Lowered<'g, Input<F::Elem>> {
        let node = self.finish(value)?;
        self.input(Kind::Opaque, &[node], node.shape)
    }

    /// The value that is cached under `name`, which `lower` gives if the graph does not have it yet.
    pub fn cache<F: Formula>(
        &mut self,
        name: Name,
        lower: impl FnOnce(&mut Self) -> Lowered<'g, F>,
    ) -> Lowered<'g, Input<F::Elem>> {
        let is_it = |node: &&Node<'g>| {
            node.kind == Kind::Cache(name) && (node.element.id)() == TypeId::of::<F::Elem>()
        };
        if let Some(node) = self.nodes().find(is_it) {
            return Ok(Value::of(node));
        }
        let value = lower(self)?;
        let node = self.finish(value)?;
        self.input(Kind::Cache(name), &[node], node.shape)
    }

    /// Equal `elements` have one `key`, if they have any.
    pub fn generate<E: Elements<Elem: Element>>(
        &mut self,
        elements: &'g E,
        shape: &[usize],
        key: Option<Identity<'g>>,
        check: Option<Check<'g>>,
    ) -> Lowered<'g, Input<E::Elem>> {
        let kind = Kind::Generate { elements: Code(elements), key: Key(key), check: Code(check) };
        self.input(kind, &[], shape)
    }

    /// Whether each element is the one of its row that `list` has the index of.
    pub fn marks<I: Integer>(
        &mut self,
        list: &'g [I],
        shape: &[usize],
    ) -> Lowered<'g, Input<bool>> {
        assert!(
            shape
                .split_last()
                .is_some_and(|(_, rows)| rows.iter().product::<usize>() == list.len())
        );
        let (marks, address) =
            (self.keep(Marks(list))?, self.keep(list.as_ptr().addr().to_ne_bytes())?);
        let key = Key(Some(Identity::Given(TypeId::of::<Marks<'static, I>>(), address)));
        self.input(Kind::Generate { elements: Code(marks), key, check: Code(None) }, &[], shape)
    }

    /// There must be a `constant` exactly if that is what lies beyond.
    pub fn pad<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        (before, shape): (&[usize], &[usize]),
        (beyond, constant): (Beyond, Option<F::Elem>),
    ) -> Lowered<'g, Input<F::Elem>> {
        let operand = self.finish(value)?;
        assert!([before.len(), shape.len()] == [operand.shape.len(); 2]);
        assert!(constant.is_some() == (beyond == Beyond::Constant));
        let before = self.arena.copy(before)?;
        let kind = Kind::Pieces(Pieces::Pad { before, inner: operand.shape, beyond });
        match constant {
            None => self.input(kind, &[operand], shape),
            Some(constant) if operand.count() == 0 => self.blank(constant, shape),
            Some(constant) => {
                let constant = self.scalar_node(constant, &[])?;
                self.input(kind, &[operand, constant], shape)
            }
        }
    }

    /// Joins `count` operands along an `axis` of `shape`, which they lack if they are `stacked`.
    pub fn join<T: Element>(
        &mut self,
        (count, axis, stacked): (usize, usize, bool),
        shape: &[usize],
        part: &dyn Fn(&mut Self, usize) -> Lowered<'g, Input<T>>,
    ) -> Lowered<'g, Input<T>> {
        if count > FEW && !stacked && !self.arena.is_on_heap() {
            return Err(Stop::WantsHeap);
        }
        let (mut parts, mut ends, mut end) = (self.arena.list(count)?, self.arena.list(count)?, 0);
        for number in 0..count {
            let part = part(self, number)?;
            let part = self.finish(part)?;
            let extent = if stacked { 1 } else { part.shape[axis] };
            assert!(part.count() == resized(shape, axis, extent).iter().product::<usize>());
            if extent > 0 {
                end += extent;
                parts.push(part)?;
                ends.push(end)?;
            }
        }
        assert!(end == shape[axis], "the parts fill the axis");
        let kind = Kind::Pieces(Pieces::Join { axis, ends: ends.into_items() });
        self.input(kind, parts.into_items(), shape)
    }

    /// `background` in `shape`, except for `value` at the places that `remap` reads.
    pub fn embed<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        (remap, shape): (&Remap, &[usize]),
        background: F::Elem,
    ) -> Lowered<'g, Input<F::Elem>> {
        let operand = self.finish(value)?;
        assert!(remap.shape()[..] == *operand.shape && remap.origin.len() == shape.len());
        if remap.is_empty() {
            return self.blank(background, shape);
        }
        let (kind, background) =
            (Kind::Embed(self.store_move(remap)?), self.scalar_node(background, &[])?);
        self.input(kind, &[operand, background], shape)
    }

    /// The slices at `list` along `axis`, or with no axis, the element at each index in its row.
    pub fn take<F: Formula, I: Integer>(
        &mut self,
        value: Value<'g, F>,
        axis: Option<usize>,
        list: &'g [I],
    ) -> Lowered<'g, Input<F::Elem>> {
        let operand = self.finish(value)?;
        let shape = match axis {
            Some(axis) => resized(operand.shape, axis, list.len()),
            None => operand.shape[..operand.shape.len() - 1].iter().copied().collect(),
        };
        shape::count(&shape)?;
        let kind = Kind::Take { axis, list: Code(self.keep(list)?), key: list_key(list) };
        self.input(kind, &[operand], &shape)
    }

    /// `shape` has the axes that are not reduced, in order, and may have more of extent 1.
    pub fn reduce<F: Formula, R: Fold<F::Elem>>(
        &mut self,
        value: Value<'g, F>,
        (fold, axes): (R, AxisSet),
        shape: &[usize],
    ) -> Lowered<'g, Input<R::Item>> {
        let operand = self.finish(value)?;
        let count: usize = axes.iter().map(|axis| operand.shape[axis]).product();
        if count == 0 {
            return self.blank(fold.finish(R::IDENTITY, 0), shape);
        }
        assert!(operand.count() / count == shape.iter().product::<usize>());
        let key = (TypeId::of::<R>(), fold.parameter());
        let fold = self.keep(Folding::<F::Elem, R>(fold, PhantomData))?;
        self.input(Kind::Reduce { axes, fold: Code(fold), key }, &[operand], shape)
    }

    /// Folds each of the `windows`, which have a walk along each axis and then those within one.
    pub fn pool<F: Formula, R: Fold<F::Elem>>(
        &mut self,
        value: Value<'g, F>,
        (fold, windows): (R, &Remap),
    ) -> Lowered<'g, Input<R::Item>> {
        let (whole, rank) = (windows.shape(), value.shape().len());
        let (shape, window) = whole.split_at(rank);
        if R::CENTRED || window.iter().product::<usize>() > CHAIN {
            let windows = self.remap(value, windows)?;
            return self.reduce(windows, (fold, (rank..whole.len()).collect()), shape);
        }
        assert!(windows.is_empty() || windows.stays_within(value.shape()));
        let (operand, windows) = (self.finish(value)?, self.store_move(windows)?);
        let fold = self.keep(Folding::<F::Elem, R>(fold, PhantomData))?;
        self.input(
            Kind::Pool { windows, fold: Code(fold), key: TypeId::of::<R>() },
            &[operand],
            shape,
        )
    }

    /// Sums each of `terms` into the place of `shape` from which `windows` read it.
    pub fn overlap<F: Formula, R: Fold<F::Elem>>(
        &mut self,
        terms: Value<'g, F>,
        (sum, windows): (R, &Remap),
        shape: &[usize],
    ) -> Lowered<'g, Input<R::Item>> {
        let operand = self.finish(terms)?;
        assert!(windows.shape()[..] == *operand.shape && windows.origin.len() == shape.len());
        if windows.is_empty() {
            return self.blank(sum.finish(R::IDENTITY, 0), shape);
        }
        let fold = self.keep(Folding::<F::Elem, R>(sum, PhantomData))?;
        let kind = Kind::Overlap { windows: self.store_move(windows)?, fold: Code(fold) };
        self.input(kind, &[operand], shape)
    }

    /// Adds the slices of `terms` along `axis`, in order, to zeros at `list` on an axis of `extent`.
    /// `check` must give the error for an index that is out of range.
    pub fn scatter<F: Formula, I: Integer, A: Fn(F::Elem, F::Elem) -> F::Elem + Copy + 'g>(
        &mut self,
        terms: Value<'g, F>,
        (axis, list, extent): (usize, &'g [I], usize),
        (zero, add): (F::Elem, A),
        check: Check<'g>,
    ) -> Lowered<'g, Input<F::Elem>> {
        /// With slices this large, a look at every index costs little beside the additions.
        const WIDE: usize = 8;
        let operand = self.finish(terms)?;
        let shape = resized(operand.shape, axis, extent);
        assert!(operand.shape[axis] == list.len());
        let checked = !(1..WIDE * list.len()).contains(&operand.count()) || extent == 0;
        if checked {
            check()?;
        }
        if operand.count() == 0 {
            return self.blank(zero, &shape);
        }
        let adder = self.keep(Adding::<I, F::Elem, A>(list, add, PhantomData))?;
        let kind =
            Kind::Scatter { axis, adder: Code((adder, check)), key: list_key(list), checked };
        let zero = self.scalar_node(zero, &[])?;
        self.input(kind, &[operand, zero], &shape)
    }

    /// A node in `shape` that `routine` computes. Routines of one type with equal `parameters` must be equal.
    ///
    /// If an operand is empty and the node is not, all its elements are `blank`.
    pub fn routine<R: TypedRoutine + Copy>(
        &mut self,
        (routine, parameters): (R, &[usize]),
        operands: &[Followed<'_, 'g, R::Operand>],
        (shape, blank): (&[usize], R::Elem),
    ) -> Lowered<'g, Input<R::Elem>> {
        let nodes = &*self.arena.collect(operands.iter().map(|(value, _)| value.node()))?;
        if shape::count(shape)? == 0 || nodes.iter().any(|node| node.count() == 0) {
            return self.blank(blank, shape);
        }
        assert!(routine.fits(self.arena.collect(nodes.iter().map(|node| node.shape))?, shape));
        let mut follows = self.arena.list(operands.len())?;
        for (value, axes) in operands {
            assert!(axes.len() == value.shape().len());
            follows.push(self.arena.copy(axes)?)?;
        }
        let key = (TypeId::of::<R>(), self.arena.copy(parameters)?);
        let (routine, key) = (self.keep(routine)?, self.keep(key)?);
        let kind = Kind::Routine { routine: Code(routine), key, follows: follows.into_items() };
        self.input(kind, nodes, shape)
    }
}
