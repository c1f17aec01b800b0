//! An expression's inputs as a type, which sizes its storage on the stack and types its loads.

use core::{any::TypeId, marker::PhantomData};

use crate::Element;

/// Where one input's rows are: the first, and the bytes from each to the next.
#[derive(Clone, Copy)]
pub struct Lane {
    pub row: *const u8,
    pub pitch: isize,
}

/// A tree with an [`Input`] for each tensor or computed node that an expression reads.
///
/// # Safety
///
/// `Each<X>` and `Levels<X>` must be laid out as arrays of `X`, the first of `COUNT` of them, and
/// `load` must read input `k` through lane `k`, in the order in which `Slots` numbers them.
pub unsafe trait Inputs {
    const COUNT: usize;
    /// One element of each input.
    type Values: Copy;
    /// An `X` for each input.
    type Each<X: Copy>: Copy;
    /// Room for an `X` for each input.
    type Room<X>;
    /// Room for an `X` for each reshape over each input: the most levels that lowering can need.
    type Levels<X>;

    /// The element type of the only input, if there is just one.
    fn only() -> Option<TypeId> {
        None
    }

    /// # Safety
    ///
    /// Each lane's row must hold more than `column` elements of its input.
    unsafe fn load(lanes: &Self::Each<Lane>, column: usize) -> Self::Values;

    fn next_row(lanes: &mut Self::Each<Lane>);
}

/// One input with elements of type `T`.
pub struct Input<T>(PhantomData<T>);

/// Two things in order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

/// Inputs that are seen through a reshape.
pub struct Reshaped<I>(PhantomData<I>);

// SAFETY: no inputs and no storage.
unsafe impl Inputs for () {
    const COUNT: usize = 0;
    type Values = ();
    type Each<X: Copy> = ();
    type Room<X> = ();
    type Levels<X> = ();

    #[inline(always)]
    unsafe fn load((): &(), _: usize) {}

    #[inline(always)]
    fn next_row((): &mut ()) {}
}

// SAFETY: one input and one `X`.
unsafe impl<T: Element> Inputs for Input<T> {
    const COUNT: usize = 1;
    type Values = T;
    type Each<X: Copy> = X;
    type Room<X> = X;
    type Levels<X> = ();

    #[inline(always)]
    fn only() -> Option<TypeId> {
        Some(TypeId::of::<T>())
    }

    #[inline(always)]
    unsafe fn load(lane: &Lane, column: usize) -> T {
        // SAFETY: the caller's contract.
        unsafe { *lane.row.cast::<T>().add(column) }
    }

    #[inline(always)]
    fn next_row(lane: &mut Lane) {
        lane.row = lane.row.wrapping_offset(lane.pitch);
    }
}

// SAFETY: a `repr(C)` pair of two arrays of `X` is an array of `X`, with the left inputs first.
unsafe impl<A: Inputs, B: Inputs> Inputs for Pair<A, B> {
    const COUNT: usize = A::COUNT + B::COUNT;
    type Values = (A::Values, B::Values);
    type Each<X: Copy> = Pair<A::Each<X>, B::Each<X>>;
    type Room<X> = Pair<A::Room<X>, B::Room<X>>;
    type Levels<X> = Pair<A::Levels<X>, B::Levels<X>>;

    #[inline(always)]
    unsafe fn load(lanes: &Self::Each<Lane>, column: usize) -> Self::Values {
        // SAFETY: the caller's contract covers both halves.
        unsafe { (A::load(&lanes.0, column), B::load(&lanes.1, column)) }
    }

    #[inline(always)]
    fn next_row(lanes: &mut Self::Each<Lane>) {
        A::next_row(&mut lanes.0);
        B::next_row(&mut lanes.1);
    }
}

// SAFETY: the inputs of `I`, with more levels.
unsafe impl<I: Inputs> Inputs for Reshaped<I> {
    const COUNT: usize = I::COUNT;
    type Values = I::Values;
    type Each<X: Copy> = I::Each<X>;
    type Room<X> = I::Room<X>;
    type Levels<X> = Pair<I::Levels<X>, I::Room<X>>;

    #[inline(always)]
    fn only() -> Option<TypeId> {
        I::only()
    }

    #[inline(always)]
    unsafe fn load(lanes: &Self::Each<Lane>, column: usize) -> Self::Values {
        // SAFETY: the caller's contract.
        unsafe { I::load(lanes, column) }
    }

    #[inline(always)]
    fn next_row(lanes: &mut Self::Each<Lane>) {
        I::next_row(lanes);
    }
}
