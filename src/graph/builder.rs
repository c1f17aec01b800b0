//! A graph, and how tensors, arithmetic and axis moves are added to it.

use core::{any::TypeId, cell::Cell, marker::PhantomData, ptr, slice};

use super::node::{Code, ElementType, Function, Key, Kind, Move, Node};
use crate::{
    Element,
    arena::{Arena, Fits},
    layout::{AnyRank, AxisSet, AxisVec, Layout, Remap, Walk, shape},
    loops::{
        Apply1, Apply2, BinaryOp, Ending, Fixed, Formula, Input, Kernel, Old, Operation, UnaryOp,
        kernel,
    },
    tensor::{TensorOf, ViewOf, plain_bytes},
};

/// What an assignment computes.
pub trait Body {
    /// Adds its nodes, and gives the last. It must have `shape`, if that is given.
    fn lower<'g>(&'g self, graph: &mut Graph<'g>, shape: Option<&[usize]>) -> Fits<&'g Node<'g>>;
}

/// A lowered expression, whose arithmetic so far is the formula `F`.
#[must_use]
pub struct Value<'g, F> {
    /// `None` for the graph's pending tensor.
    node: Option<&'g Node<'g>>,
    shape: &'g [usize],
    formula: PhantomData<F>,
}

pub type Lowered<'g, F> = Fits<Value<'g, F>>;

/// A [`Value`] without its type.
#[derive(Clone, Copy)]
struct Untyped<'g>(Option<&'g Node<'g>>, &'g [usize]);

impl<'g> Untyped<'g> {
    #[inline(always)]
    fn typed<F>(self) -> Value<'g, F> {
        Value { node: self.0, shape: self.1, formula: PhantomData }
    }
}

impl<'g, F> Value<'g, F> {
    #[inline(always)]
    pub(super) fn of(node: &'g Node<'g>) -> Self {
        Untyped(Some(node), node.shape).typed()
    }

    pub(super) fn node(&self) -> &'g Node<'g> {
        self.node.expect("it is settled")
    }

    /// The number of a settled value's node.
    pub fn id(&self) -> usize {
        self.node().id
    }

    #[inline(always)]
    pub fn shape(&self) -> &'g [usize] {
        self.shape
    }
}

impl<T> Value<'_, Input<T>> {
    /// Another mention of a settled value.
    #[inline(always)]
    pub fn again(&self) -> Self {
        Self::of(self.node())
    }
}

impl<'g, F: Formula> Value<'g, F> {
    /// Ends the formula here. It gets a loop unless its functions would hold one another back.
    #[inline(always)]
    fn ended(self) -> Untyped<'g> {
        if const { F::APPLIES && F::MIX.fuses() } {
            self.node.expect("a function has a node").fused.set(Some(kernel::<F>));
        }
        Untyped(self.node, self.shape)
    }

    /// The value as a part of the formula `Whole`. It has a loop of its own if that can have none.
    #[inline(always)]
    fn within<Whole: Formula>(self) -> Untyped<'g> {
        if const { Whole::MIX.fuses() } { Untyped(self.node, self.shape) } else { self.ended() }
    }

    /// The value as an input of the next formula. `T` must be its element type.
    #[inline(always)]
    pub fn into_input<T: Element>(self) -> Value<'g, Input<T>> {
        assert!(TypeId::of::<T>() == TypeId::of::<F::Elem>());
        self.ended().typed()
    }
}

/// The tensor that was declared last. It gets no node until it is used, so that axis moves can
/// still change its layout in place.
struct Pending {
    start: *const u8,
    element: Option<&'static ElementType>,
    layout: Layout,
    reshaped: bool,
}

const BUCKETS: usize = 32;

/// The most nodes that a new one is compared with.
const PROBES: usize = 64;

/// Gives `items` a place in the arena. A long chain has the same lists again and again, and would soon fill that.
/// So they are shared with one of the few nodes up to the `last`, if they are its `part`.
#[inline]
fn share<'g, T: Copy + PartialEq>(
    arena: &mut Arena<'g>,
    last: Option<&'g Node<'g>>,
    items: &[T],
    part: impl Fn(&Node<'g>) -> Option<&'g [T]>,
) -> Fits<&'g [T]> {
    let recent = core::iter::successors(last, |node| node.previous).take(8);
    recent.filter_map(part).find(|&known| known == items).map_or_else(|| arena.copy(items), Ok)
}

/// It borrows its expression and its arena for `'g`.
pub struct Graph<'g> {
    pub(super) arena: Arena<'g>,
    last: Option<&'g Node<'g>>,
    buckets: [Option<&'g Node<'g>>; BUCKETS],
    pending: Pending,
}

impl<'g> Graph<'g> {
    #[inline]
    pub fn new(arena: Arena<'g>) -> Self {
        let layout = Layout::default();
        let pending = Pending { start: ptr::null(), element: None, layout, reshaped: false };
        Self { arena, last: None, buckets: [None; BUCKETS], pending }
    }

    /// The nodes, the latest first.
    pub fn nodes(&self) -> impl Iterator<Item = &'g Node<'g>> + use<'g> {
        core::iter::successors(self.last, |node| node.previous)
    }

    /// What the nodes have left of the arena.
    pub fn arena(&mut self) -> &mut Arena<'g> {
        &mut self.arena
    }

    /// Gives `value` a place for as long as the graph lasts.
    #[inline]
    pub fn keep<T: Copy>(&mut self, value: T) -> Fits<&'g T> {
        Ok(self.arena.put(value)?)
    }

    #[inline(never)]
    fn shape(&mut self, extents: &[usize]) -> Fits<&'g [usize]> {
        share(&mut self.arena, self.last, extents, |node| Some(node.shape))
    }

    /// The node that these describe: a new one, unless the graph has it already.
    #[inline(never)]
    pub(super) fn add(
        &mut self,
        kind: Kind<'g>,
        operands: &[&'g Node<'g>],
        shape: &[usize],
        element: &'static ElementType,
    ) -> Fits<&'g Node<'g>> {
        let seed = match kind {
            Kind::Memory { start, offset, .. } => start.addr().wrapping_add_signed(offset),
            Kind::Cache(name) => name.0,
            _ => operands.last().map_or(0, |last| last.class + 1),
        };
        let bucket = (seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKETS.ilog2());
        let (alike, mut class) = (self.buckets[bucket as usize], None);
        for node in core::iter::successors(alike, |node| node.alike).take(PROBES) {
            let same = |number: fn(&&Node<'g>) -> usize| {
                node.operands.iter().map(number).eq(operands.iter().map(number))
            };
            if same(|it| it.class)
                && (node.kind == kind || node.kind.has_the_code_of(&kind))
                && node.shape == shape
                && (node.element.id)() == (element.id)()
            {
                if node.kind == kind && (kind.folds() || same(|it| it.id)) {
                    return Ok(node);
                }
                class = Some(node.class);
            }
        }
        assert!(shape.contains(&0) || operands.iter().all(|operand| operand.count() > 0));
        let (operands, shape) = (self.arena.copy(operands)?, self.shape(shape)?);
        let (previous, fused) = (self.last, Cell::new(None));
        let id = previous.map_or(0, |node| node.id + 1);
        let node = &*self.arena.put(Node {
            id,
            class: class.unwrap_or(id),
            kind,
            operands,
            shape,
            element,
            fused,
            previous,
            alike,
        })?;
        (self.last, self.buckets[bucket as usize]) = (Some(node), Some(node));
        Ok(node)
    }

    #[inline(never)]
    fn node_of(&mut self, Untyped(node, shape): Untyped<'g>) -> Fits<&'g Node<'g>> {
        if let Some(node) = node {
            return Ok(node);
        }
        let Pending { start, ref layout, reshaped, element } = self.pending;
        let modes = share(&mut self.arena, self.last, &layout.modes, |node| match node.kind {
            Kind::Memory { modes, .. } => Some(modes),
            _ => None,
        })?;
        let kind = Kind::Memory { start, offset: layout.offset, modes, reshaped };
        self.pending.element = None;
        self.add(kind, &[], shape, element.expect("it is pending"))
    }

    /// Ends a value's formula, and gives its node.
    #[inline(always)]
    pub fn finish<F: Formula>(&mut self, value: Value<'g, F>) -> Fits<&'g Node<'g>> {
        self.node_of(value.ended())
    }

    /// An operand must pass through this before the next is lowered.
    #[inline(always)]
    pub fn settle<F>(&mut self, value: Value<'g, F>) -> Lowered<'g, F> {
        self.node_of(Untyped(value.node, value.shape)).map(Value::of)
    }

    /// No strides means row-major.
    #[inline(never)]
    fn memory(
        &mut self,
        (start, element): (*const u8, &'static ElementType),
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Fits<Untyped<'g>> {
        let pending = &mut self.pending;
        assert!(pending.element.replace(element).is_none(), "the operand before was settled");
        (pending.start, pending.reshaped) = (start, false);
        pending.layout.set(shape, strides);
        Ok(Untyped(None, self.shape(shape)?))
    }

    #[inline(always)]
    pub fn tensor<T: Element, R: AnyRank>(
        &mut self,
        tensor: &'g TensorOf<T, R>,
    ) -> Lowered<'g, Input<T>> {
        let start = (tensor.as_slice().as_ptr().cast(), ElementType::of::<T>());
        self.memory(start, tensor.extents().as_ref(), None).map(Untyped::typed)
    }

    #[inline(always)]
    pub fn view<T: Element, R: AnyRank>(
        &mut self,
        view: &ViewOf<'g, T, R>,
    ) -> Lowered<'g, Input<T>> {
        let (first, shape, strides) = view.parts();
        let start = (first.as_ptr().cast_const().cast(), ElementType::of::<T>());
        self.memory(start, shape, Some(strides)).map(Untyped::typed)
    }

    #[inline]
    pub fn scalar<T: Element>(&mut self, value: &'g T, shape: &[usize]) -> Lowered<'g, Fixed<T>> {
        let bytes = Key(plain_bytes(slice::from_ref(value)));
        let kind = Kind::Scalar { value: Code(ptr::from_ref(value).cast()), bytes };
        self.add(kind, &[], shape, ElementType::of::<T>()).map(Value::of)
    }

    /// Only the last function of a body may take this.
    #[inline]
    pub fn old<T: Element>(&mut self, shape: &[usize]) -> Lowered<'g, Old<T>> {
        self.add(Kind::Old, &[], shape, ElementType::of::<T>()).map(Value::of)
    }

    /// `A` is the formula of the function alone.
    #[inline(always)]
    fn applying<Op: Operation, A: Formula>(op: &'g Op, inner: [bool; 2]) -> Kind<'g> {
        let function = const {
            let (has_size, alone) = (size_of::<Op>() > 0, kernel::<A> as Kernel);
            &Function {
                label: Op::LABEL,
                cost: Op::COST,
                divides: Op::DIVIDES,
                has_size,
                alone,
                #[cfg(feature = "cuda")]
                device: Op::DEVICE,
            }
        };
        let function = Code((function, ptr::from_ref(op).cast()));
        Kind::Apply { function, key: Key(op.identity()), inner }
    }

    #[inline]
    pub fn unary<Op: UnaryOp<F::Elem>, F: Formula>(
        &mut self,
        op: &'g Op,
        operand: Value<'g, F>,
    ) -> Lowered<'g, <Op::Ending as Ending>::Of<Apply1<Op, F>>> {
        let kind = Self::applying::<Op, Apply1<Op, F::Cut>>(op, [F::INNER, false]);
        let operand = self.node_of(operand.within::<Apply1<Op, F>>())?;
        let node = self.add(kind, &[operand], operand.shape, ElementType::of::<Op::Output>())?;
        if const { Op::Ending::ENDS } {
            Value::<Apply1<Op, F>>::of(node).ended();
        }
        Ok(Value::of(node))
    }

    /// The shape that two broadcast to, or an error that names `operation`.
    #[inline(never)]
    pub fn widen(&mut self, operation: &str, left: &[usize], right: &[usize]) -> Fits<&'g [usize]> {
        let wide = &mut AxisVec::new();
        wide.extend(left.iter().copied());
        shape::broadcast(operation, wide, right)?;
        self.shape(wide)
    }

    /// Each operand must broadcast to `shape`, or have one element.
    #[inline]
    pub fn binary<Op: BinaryOp<L::Elem, R::Elem>, L: Formula, R: Formula>(
        &mut self,
        op: &'g Op,
        (left, right): (Value<'g, L>, Value<'g, R>),
        shape: &[usize],
    ) -> Lowered<'g, Apply2<Op, L, R>> {
        let kind = Self::applying::<Op, Apply2<Op, L::Cut, R::Cut>>(op, [L::INNER, R::INNER]);
        let operands = [left.within::<Apply2<Op, L, R>>(), right.within::<Apply2<Op, L, R>>()];
        self.combine(kind, operands, shape, ElementType::of::<Op::Output>()).map(Value::of)
    }

    #[inline(never)]
    fn combine(
        &mut self,
        kind: Kind<'g>,
        [left, right]: [Untyped<'g>; 2],
        shape: &[usize],
        element: &'static ElementType,
    ) -> Fits<&'g Node<'g>> {
        let operands = [self.node_of(left)?, self.node_of(right)?];
        let widens = |from: &[usize]| {
            from.len() == shape.len() && from.iter().zip(shape).all(|(&a, &b)| a == b || a == 1)
        };
        assert!(operands.iter().all(|operand| widens(operand.shape) || operand.count() == 1));
        self.add(kind, &operands, shape, element)
    }

    /// The node of an axis move that was not folded into a tensor's layout.
    fn moved(&mut self, value: Untyped<'g>, kind: Kind<'g>, shape: &[usize]) -> Fits<Untyped<'g>> {
        let operand = self.node_of(value)?;
        let node = match operand.kind {
            Kind::Scalar { .. } => self.add(operand.kind, &[], shape, operand.element)?,
            _ => self.add(kind, &[operand], shape, operand.element)?,
        };
        Ok(Untyped(Some(node), node.shape))
    }

    pub(super) fn store_move(&mut self, remap: &Remap) -> Fits<Move<'g>> {
        let how = |node: &Node<'g>| if let Kind::Move(how) = node.kind { Some(how) } else { None };
        let origin = share(&mut self.arena, self.last, &remap.origin, |it| Some(how(it)?.origin))?;
        let walks = share(&mut self.arena, self.last, &remap.walks, |it| Some(how(it)?.walks))?;
        Ok(Move { origin, walks })
    }

    #[inline(never)]
    fn remapped(&mut self, value: Untyped<'g>, remap: &Remap) -> Fits<Untyped<'g>> {
        let shape =
            self.shape(&remap.walks.iter().map(|walk| walk.extent).collect::<AxisVec<_>>())?;
        // Whatever is made from an empty result is empty too, so its layout is never followed.
        if value.0.is_none()
            && (remap.is_empty() || self.pending.layout.remap(value.1, remap).is_some())
        {
            return Ok(Untyped(None, shape));
        }
        let kind = Kind::Move(self.store_move(remap)?);
        self.moved(value, kind, shape)
    }

    #[inline(never)]
    fn permuted(&mut self, value: Untyped<'g>, order: &[usize]) -> Fits<Untyped<'g>> {
        let from = value.1;
        assert!(
            order.len() == from.len()
                && AxisSet::from_iter(order.iter().copied()) == AxisSet::all(from.len())
        );
        if value.0.is_none()
            && (from.contains(&0) || self.pending.layout.permute(from, order).is_some())
        {
            return Ok(Untyped(
                None,
                self.shape(&order.iter().map(|&axis| from[axis]).collect::<AxisVec<_>>())?,
            ));
        }
        self.remapped(value, &Remap::reordering(from, order.iter().copied()))
    }

    #[inline(never)]
    fn reshaped(&mut self, value: Untyped<'g>, shape: &[usize]) -> Fits<Untyped<'g>> {
        assert!(
            shape::count(shape)? == value.1.iter().product::<usize>(),
            "a reshape keeps the count"
        );
        if value.0.is_some() {
            return self.moved(value, Kind::Reshape, shape);
        }
        self.pending.layout.coalesce();
        self.pending.reshaped = true;
        Ok(Untyped(None, self.shape(shape)?))
    }

    #[inline(always)]
    pub fn remap<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        remap: &Remap,
    ) -> Lowered<'g, Input<F::Elem>> {
        self.remapped(value.ended(), remap).map(Untyped::typed)
    }

    #[inline(always)]
    pub fn permute<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        order: &[usize],
    ) -> Lowered<'g, Input<F::Elem>> {
        self.permuted(value.ended(), order).map(Untyped::typed)
    }

    #[inline(always)]
    pub fn reshape<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        shape: &[usize],
    ) -> Lowered<'g, Input<F::Elem>> {
        self.reshaped(value.ended(), shape).map(Untyped::typed)
    }

    /// Gives an operand the axes of `shape`. Its own are those from `first` on, and repeat where
    /// they have extent 1. Any past the last must have extent 1.
    #[inline]
    pub fn broadcast<F: Formula>(
        &mut self,
        value: Value<'g, F>,
        first: usize,
        shape: &[usize],
    ) -> Lowered<'g, Input<F::Elem>> {
        fn widening(from: &[usize], first: usize, to: &[usize]) -> Remap {
            let walk = |(axis, &extent): (usize, &usize)| match axis.checked_sub(first) {
                Some(own) if from.get(own) == Some(&extent) => Walk::along(own, extent),
                _ => Walk::in_place(extent),
            };
            Remap { walks: to.iter().enumerate().map(walk).collect(), ..Remap::identity(from) }
        }
        let remap = widening(value.shape, first, shape);
        self.remap(value, &remap)
    }
}
