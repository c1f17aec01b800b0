//! The fused loop, which is compiled for each formula.
//!
//! A formula is an expression's arithmetic as a type. It ends at tensors, axis moves and nodes of
//! any other kind, which it sees as inputs, so expressions that differ only in those share a loop.

use core::{
    any::TypeId,
    array::from_fn,
    hint::black_box,
    marker::PhantomData,
    mem::{MaybeUninit, transmute_copy},
    ptr, slice,
};

use super::{
    batch::{Batching, batch_of},
    mix::{Mix, Pace},
    traffic::Traffic,
};
use crate::{
    Element,
    element::Format,
    sealed::Sealed,
    simd::{BATCH, Batch, Halves, Supported, Task, Vector, math::Form},
};

/// What the planner knows of a function of elements.
pub trait Operation: Sealed + Copy {
    /// As a printed plan calls it.
    const LABEL: &'static str;
    /// For an element of a built-in type, in additions.
    const COST: u8 = 1;
    const PACE: Pace = Pace::Vector;
    /// On integers it branches, and may panic.
    const DIVIDES: bool = false;
    /// The same function on a GPU. One that has a size gets the number in its identity as a last argument.
    const DEVICE: Form = Form::Absent;

    /// What equal functions have in common. A closure may be impure, and is equal to nothing.
    fn identity(&self) -> Option<(TypeId, usize)>;
}

/// Whether `Op` divides integers, if it gives elements of `T`.
pub const fn traps<Op: Operation, T: Element>() -> bool {
    Op::DIVIDES && matches!(T::TAG.as_bytes(), [b'i' | b'u', ..])
}

/// The function of a unary node. The trait is sealed.
pub trait UnaryOp<T>: Operation {
    /// The result's element type.
    type Output: Element;

    #[doc(hidden)]
    type Ending: Ending;

    #[doc(hidden)]
    fn apply(&self, value: T) -> Self::Output;

    /// Rare values take more steps in `apply`, which would slow a loop or keep it from vectorising.
    #[doc(hidden)]
    const DRAFTS: bool = false;

    /// `apply` without those steps, and whether the value may need them.
    #[doc(hidden)]
    #[inline(always)]
    fn draft(&self, value: T) -> (Self::Output, bool) {
        (self.apply(value), false)
    }

    #[doc(hidden)]
    const BATCHING: Batching = Batching::Never;

    /// `apply` for each of the `values`, if it converts them.
    #[doc(hidden)]
    #[inline(always)]
    fn batch(&self, _: Halves, _values: Batch<T>) -> Option<Batch<Self::Output>> {
        None
    }
}

/// The function of a binary node. The trait is sealed.
pub trait BinaryOp<L, R>: Operation {
    /// The result's element type.
    type Output: Element;

    /// The operation, as errors call it.
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    fn apply(&self, left: L, right: R) -> Self::Output;

    /// These four are as in a [`UnaryOp`].
    #[doc(hidden)]
    const DRAFTS: bool = false;

    #[doc(hidden)]
    #[inline(always)]
    fn draft(&self, left: L, right: R) -> (Self::Output, bool) {
        (self.apply(left, right), false)
    }

    #[doc(hidden)]
    const BATCHING: Batching = Batching::Never;

    #[doc(hidden)]
    #[inline(always)]
    fn batch(&self, _: Halves, _: Batch<L>, _: Batch<R>) -> Option<Batch<Self::Output>> {
        None
    }
}

/// Whether a formula goes on past a function.
///
/// # Safety
///
/// `Of<F>` must be an [`Input`] if `ENDS` is set, and otherwise `F`.
pub unsafe trait Ending {
    const ENDS: bool;
    type Of<F: Formula>: Formula<Elem = F::Elem>;
}

/// It does.
pub struct GoesOn;

/// It ends with the function, which is so costly that its results are often worth keeping.
pub struct Ends;

// SAFETY: as the trait asks.
unsafe impl Ending for GoesOn {
    const ENDS: bool = false;
    type Of<F: Formula> = F;
}

// SAFETY: as the trait asks.
unsafe impl Ending for Ends {
    const ENDS: bool = true;
    type Of<F: Formula> = Input<F::Elem>;
}

/// Where one argument of a formula is: its first row, and the bytes from each row to the next.
#[derive(Clone, Copy)]
pub struct Lane {
    pub row: *const u8,
    pub pitch: isize,
}

/// The arguments of a formula are its inputs, its scalars and those of its functions that have a
/// size, with each function after its operands.
pub trait Formula: Sealed {
    type Elem: Element;
    /// The arguments, as the loop holds them.
    type Bound: Copy;
    /// What stands for it when its consumer is computed alone.
    type Cut: Formula<Elem = Self::Elem>;

    /// It is a part of its consumer's formula, and not an input of that.
    const INNER: bool = true;
    /// It ends in a function.
    const APPLIES: bool = false;
    /// That function is a long chain of steps, each of which waits for the one before.
    const IS_LONG: bool = false;
    /// Some function of it [drafts](UnaryOp::DRAFTS).
    const DRAFTS: bool = false;
    /// It has an [`Old`].
    const UPDATES: bool = false;
    const MIX: Mix = Mix::NONE;

    /// Takes its arguments from `lanes`.
    ///
    /// # Safety
    ///
    /// There must be a lane for each, and those of scalars and functions must point to them.
    unsafe fn bind(lanes: &mut *const Lane) -> Self::Bound;

    /// # Safety
    ///
    /// Each input's row must hold `column`, and `old` an element if the formula has an [`Old`].
    unsafe fn at(bound: &Self::Bound, column: usize, old: *const u8) -> Self::Elem;

    /// `at` with the draft of each function, and whether any may be wrong.
    ///
    /// # Safety
    ///
    /// That of `at`.
    #[inline(always)]
    unsafe fn draft(bound: &Self::Bound, column: usize, old: *const u8) -> (Self::Elem, bool) {
        // SAFETY: the caller's contract.
        (unsafe { Self::at(bound, column, old) }, false)
    }

    /// `at` for a batch of columns.
    ///
    /// # Safety
    ///
    /// That of `at`, for each of them. `old` has theirs in a row.
    #[inline(always)]
    unsafe fn batch(
        bound: &Self::Bound,
        column: usize,
        old: *const u8,
        _: Halves,
    ) -> Batch<Self::Elem> {
        batch_of(
            #[inline(always)]
            // SAFETY: the caller's contract.
            |k| unsafe {
                Self::at(bound, column + k, old.wrapping_add(k * size_of::<Self::Elem>()))
            },
        )
    }

    #[inline(always)]
    fn next_row(_: &mut Self::Bound) {}

    /// The inner loop. As a provided method it is inlined by LLVM and not before, which keeps the
    /// fact that `out` aliases nothing. Without that, what a closure borrows would be read again
    /// after each store, and the loop would not vectorise. `at` gets a copy of the old value, since a
    /// pointer into `out` would lose that fact for the inputs. The compiler would then check for overlap, and
    /// take scalar code for rows that go backwards or lie between the inputs'.
    ///
    /// # Safety
    ///
    /// That of `at`, for each element of `out`.
    #[inline(always)]
    unsafe fn row(bound: &Self::Bound, out: &mut [MaybeUninit<Self::Elem>]) {
        // The compiler works on several vectors of a long loop at once only if that folds something.
        // Otherwise the processor sees too little of the next vector to fill the waits of this one.
        let (mut i, mut folded) = (0, 0u8);
        let may_keep = const { Self::UPDATES && !Self::MIX.is_repeatable() };
        let opaque = if Self::IS_LONG || may_keep { black_box(0) } else { 0 };
        while i < out.len() {
            // SAFETY: the caller's contract.
            unsafe {
                let slot = out.as_mut_ptr().add(i);
                let old = if const { Self::UPDATES } { *slot } else { MaybeUninit::uninit() };
                let old = if may_keep { veiled(old, opaque) } else { old };
                *slot.cast() = Self::at(bound, i, (&raw const old).cast());
            }
            (i, folded) = (i + 1, folded ^ opaque);
        }
        if Self::IS_LONG {
            black_box(folded);
        }
    }

    /// The inner loop of a formula that batches. It is slow for results of one byte, whose batch passes through an integer.
    ///
    /// # Safety
    ///
    /// That of `row`.
    #[inline(always)]
    unsafe fn batched_row(
        bound: &Self::Bound,
        out: &mut [MaybeUninit<Self::Elem>],
        halves: Halves,
    ) {
        let (batches, rest) = out.as_chunks_mut::<BATCH>();
        // SAFETY: the caller's contract.
        unsafe {
            for (column, out) in (0..).step_by(BATCH).zip(&mut *batches) {
                *out.as_mut_ptr().cast() = Self::batch(bound, column, out.as_ptr().cast(), halves);
            }
            for (column, slot) in (batches.len() * BATCH..).zip(rest) {
                slot.write(Self::at(bound, column, slot.as_ptr().cast()));
            }
        }
    }

    /// The inner loop of a formula that drafts. After each stretch it goes back for the values that may be wrong.
    ///
    /// # Safety
    ///
    /// That of `row`.
    #[inline(always)]
    unsafe fn drafted_row(bound: &Self::Bound, out: &mut [MaybeUninit<Self::Elem>]) {
        const STRETCH: usize = 256;
        let olds = &mut [MaybeUninit::uninit(); STRETCH];
        for (first, out) in (0..).step_by(STRETCH).zip(out.chunks_mut(STRETCH)) {
            let (olds, mut doubts) = (&mut olds[..out.len()], 0u32);
            for i in 0..out.len() {
                if const { Self::UPDATES } {
                    olds[i] = out[i];
                }
                // SAFETY: the caller's contract.
                let (value, is_rough) =
                    unsafe { Self::draft(bound, first + i, olds[i].as_ptr().cast()) };
                out[i].write(value);
                doubts += u32::from(is_rough);
            }
            for i in 0..if doubts > 0 { out.len() } else { 0 } {
                let (column, old) = (first + i, olds[i].as_ptr().cast());
                // SAFETY: the caller's contract.
                unsafe {
                    if Self::draft(bound, column, old).1 {
                        out[i].write(Self::at(bound, column, old));
                    }
                }
            }
        }
    }
}

/// An old value that the compiler does not recognise. A closure that may keep it would otherwise get a masked store,
/// which takes AMD's processors before Zen 4 six times as long.
///
/// # Safety
///
/// It must be initialised, and `zero` be 0.
#[inline(always)]
unsafe fn veiled<T: Element>(old: MaybeUninit<T>, zero: u8) -> MaybeUninit<T> {
    let is_number = const { Format::of::<T>().plain && size_of::<T>() == align_of::<T>() };
    // SAFETY: the types have the same size and no padding, and no bit changes.
    unsafe {
        match size_of::<T>() {
            4 if is_number => transmute_copy(&(transmute_copy::<_, u32>(&old) ^ u32::from(zero))),
            8 if is_number => transmute_copy(&(transmute_copy::<_, u64>(&old) ^ u64::from(zero))),
            _ => old,
        }
    }
}

/// The batch that `Op` gives place by place. Eight copies of a costly one would fill a debug build's stack.
#[inline(always)]
fn applied<Op: Operation, T>(apply: impl FnMut(usize) -> T) -> Batch<T> {
    if const { Op::COST > 1 } { from_fn(apply) } else { batch_of(apply) }
}

/// A tensor, or a node that is no part of the formula.
pub struct Input<T>(PhantomData<T>);
/// A scalar.
pub struct Fixed<T>(PhantomData<T>);
/// What the destination holds.
pub struct Old<T>(PhantomData<T>);
pub struct Apply1<Op, F>(PhantomData<(Op, F)>);
pub struct Apply2<Op, L, R>(PhantomData<(Op, L, R)>);

impl<T> Sealed for Input<T> {}
impl<T> Sealed for Fixed<T> {}
impl<T> Sealed for Old<T> {}
impl<Op, F> Sealed for Apply1<Op, F> {}
impl<Op, L, R> Sealed for Apply2<Op, L, R> {}

/// # Safety
///
/// There must be a next lane.
#[inline(always)]
unsafe fn next(lanes: &mut *const Lane) -> Lane {
    // SAFETY: the caller's contract.
    unsafe { *core::mem::replace(lanes, lanes.add(1)) }
}

/// # Safety
///
/// The next lane must point to the function, unless that has no size.
#[inline(always)]
unsafe fn function<Op: Copy>(lanes: &mut *const Lane) -> Op {
    // SAFETY: the caller's contract. A function of no size was given to the graph, and is `Copy`.
    unsafe { *if size_of::<Op>() == 0 { ptr::dangling() } else { next(lanes).row.cast() } }
}

impl<T: Element> Formula for Input<T> {
    type Elem = T;
    type Bound = Lane;
    type Cut = Self;
    const INNER: bool = false;

    #[inline(always)]
    unsafe fn bind(lanes: &mut *const Lane) -> Lane {
        // SAFETY: the caller's contract.
        unsafe { next(lanes) }
    }

    #[inline(always)]
    unsafe fn at(lane: &Lane, column: usize, _: *const u8) -> T {
        // SAFETY: the caller's contract.
        unsafe { *lane.row.cast::<T>().add(column) }
    }

    #[inline(always)]
    fn next_row(lane: &mut Lane) {
        lane.row = lane.row.wrapping_offset(lane.pitch);
    }
}

impl<T: Element> Formula for Fixed<T> {
    type Elem = T;
    type Bound = T;
    type Cut = Self;

    #[inline(always)]
    unsafe fn bind(lanes: &mut *const Lane) -> T {
        // SAFETY: the caller's contract.
        unsafe { *next(lanes).row.cast() }
    }

    #[inline(always)]
    unsafe fn at(value: &T, _: usize, _: *const u8) -> T {
        *value
    }
}

impl<T: Element> Formula for Old<T> {
    type Elem = T;
    type Bound = ();
    type Cut = Self;
    const UPDATES: bool = true;

    #[inline(always)]
    unsafe fn bind(_: &mut *const Lane) {}

    #[inline(always)]
    unsafe fn at((): &(), _: usize, old: *const u8) -> T {
        // SAFETY: the caller's contract.
        unsafe { *old.cast() }
    }
}

impl<Op: UnaryOp<F::Elem>, F: Formula> Formula for Apply1<Op, F> {
    type Elem = Op::Output;
    type Bound = (F::Bound, Op);
    type Cut = Input<Op::Output>;
    const APPLIES: bool = true;
    const DRAFTS: bool = Op::DRAFTS || F::DRAFTS;
    const IS_LONG: bool = Op::Ending::ENDS;
    const UPDATES: bool = F::UPDATES;
    const MIX: Mix = F::MIX
        .and(Mix::of(Op::PACE, Op::COST))
        .and(Mix::converting::<F::Elem, Op::Output>(Op::BATCHING));

    #[inline(always)]
    unsafe fn bind(lanes: &mut *const Lane) -> Self::Bound {
        // SAFETY: the caller's contract.
        unsafe { (F::bind(lanes), function(lanes)) }
    }

    #[inline(always)]
    unsafe fn at((operand, op): &Self::Bound, column: usize, old: *const u8) -> Op::Output {
        // SAFETY: the caller's contract.
        op.apply(unsafe { F::at(operand, column, old) })
    }

    #[inline(always)]
    unsafe fn draft(
        (operand, op): &Self::Bound,
        column: usize,
        old: *const u8,
    ) -> (Op::Output, bool) {
        // SAFETY: the caller's contract.
        let (value, below) = unsafe { F::draft(operand, column, old) };
        let (result, own) = op.draft(value);
        (result, below | own)
    }

    #[inline(always)]
    unsafe fn batch(
        (operand, op): &Self::Bound,
        column: usize,
        old: *const u8,
        halves: Halves,
    ) -> Batch<Op::Output> {
        // SAFETY: the caller's contract.
        let values = unsafe { F::batch(operand, column, old, halves) };
        let Some(results) = op.batch(halves, values) else {
            return applied::<Op, _>(
                #[inline(always)]
                |k| op.apply(values[k]),
            );
        };
        results
    }

    #[inline(always)]
    fn next_row(bound: &mut Self::Bound) {
        F::next_row(&mut bound.0);
    }
}

impl<Op: BinaryOp<L::Elem, R::Elem>, L: Formula, R: Formula> Formula for Apply2<Op, L, R> {
    type Elem = Op::Output;
    type Bound = (L::Bound, R::Bound, Op);
    type Cut = Input<Op::Output>;
    const APPLIES: bool = true;
    const DRAFTS: bool = Op::DRAFTS || L::DRAFTS || R::DRAFTS;
    const UPDATES: bool = L::UPDATES || R::UPDATES;
    const MIX: Mix = {
        let own =
            Mix::of(if traps::<Op, Op::Output>() { Pace::Halting } else { Op::PACE }, Op::COST);
        L::MIX.and(R::MIX).and(own).and(Mix::converting::<L::Elem, Op::Output>(Op::BATCHING))
    };

    #[inline(always)]
    unsafe fn bind(lanes: &mut *const Lane) -> Self::Bound {
        // SAFETY: the caller's contract.
        unsafe { (L::bind(lanes), R::bind(lanes), function(lanes)) }
    }

    #[inline(always)]
    unsafe fn at((left, right, op): &Self::Bound, column: usize, old: *const u8) -> Op::Output {
        // SAFETY: the caller's contract.
        unsafe { op.apply(L::at(left, column, old), R::at(right, column, old)) }
    }

    #[inline(always)]
    unsafe fn draft(
        (left, right, op): &Self::Bound,
        column: usize,
        old: *const u8,
    ) -> (Op::Output, bool) {
        // SAFETY: the caller's contract.
        let (left, right) = unsafe { (L::draft(left, column, old), R::draft(right, column, old)) };
        let (result, own) = op.draft(left.0, right.0);
        (result, left.1 | right.1 | own)
    }

    #[inline(always)]
    unsafe fn batch(
        (left, right, op): &Self::Bound,
        column: usize,
        old: *const u8,
        halves: Halves,
    ) -> Batch<Op::Output> {
        // SAFETY: the caller's contract.
        let (left, right) =
            unsafe { (L::batch(left, column, old, halves), R::batch(right, column, old, halves)) };
        let Some(results) = op.batch(halves, left, right) else {
            return applied::<Op, _>(
                #[inline(always)]
                |k| op.apply(left[k], right[k]),
            );
        };
        results
    }

    #[inline(always)]
    fn next_row(bound: &mut Self::Bound) {
        L::next_row(&mut bound.0);
        R::next_row(&mut bound.1);
    }
}

/// Rows for a [`Kernel`] to compute.
pub struct Rows<'l> {
    pub lanes: &'l [Lane],
    pub out: *mut u8,
    pub pitch: isize,
    pub rows: usize,
    pub columns: usize,
    pub traffic: Option<&'l mut Traffic>,
}

/// [`kernel`] without its type.
pub type Kernel = unsafe fn(Supported, &mut Rows<'_>);

/// # Safety
///
/// There must be a lane for each argument of `F`, and each row of an input must hold `columns`
/// elements. The output rows must be writable, overlap no input, and be initialised if `F` has an
/// [`Old`]. If there is traffic that streams them, they must be as that needs.
pub unsafe fn kernel<F: Formula>(isa: Supported, rows: &mut Rows<'_>) {
    /// Needs what `kernel` needs.
    struct Loop<'r, 'l, F>(&'r mut Rows<'l>, PhantomData<F>);

    impl<F: Formula> Task for Loop<'_, '_, F> {
        #[inline(always)]
        unsafe fn run<V: Vector>(self) {
            let Rows { lanes, mut out, pitch, mut rows, columns, .. } = *self.0;
            let mut traffic = self.0.traffic.take();
            // SAFETY: the type's contract.
            unsafe {
                let mut bound = F::bind(&mut lanes.as_ptr());
                while rows > 0 {
                    let row = slice::from_raw_parts_mut(out.cast(), columns);
                    if const { F::DRAFTS && F::MIX.is_repeatable() } {
                        F::drafted_row(&bound, row)
                    } else if const { F::MIX.batches() && matches!(size_of::<F::Elem>(), 2..=8) }
                        && let Some(halves) = V::halves()
                    {
                        F::batched_row(&bound, row, halves)
                    } else {
                        F::row(&bound, row)
                    }
                    let end = out.add(columns * size_of::<F::Elem>());
                    (rows, out) = (rows - 1, out.wrapping_offset(pitch));
                    if let Some(traffic) = &mut traffic {
                        traffic.advance::<V>(end, out);
                    }
                    F::next_row(&mut bound);
                }
            }
        }
    }
    // SAFETY: the caller's contract.
    unsafe { isa.run(Loop::<F>(rows, PhantomData)) }
}
