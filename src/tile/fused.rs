//! The fused loop: the one piece of the engine that is compiled for each expression.

use core::{any::TypeId, marker::PhantomData, mem::MaybeUninit, slice};

use super::{
    Slots,
    inputs::{Inputs, Lane},
};
use crate::{
    Element, Result,
    simd::{Supported, Task, Vector},
};

/// What an assignment computes for each element.
pub trait Body {
    type Inputs: Inputs;
    type Elem: Element;
    /// Each element is that of the only input, unchanged.
    const COPIES: bool;
    /// `element` uses the destination's old value.
    const UPDATES: bool;

    /// Declares the inputs, for a destination of `shape`.
    fn lower<'a>(&'a self, slots: Slots<'_, '_, 'a, Self::Inputs>, shape: &[usize]) -> Result<()>;

    /// `old` is given if `UPDATES` is set.
    fn element(
        &self,
        values: <Self::Inputs as Inputs>::Values,
        old: Option<Self::Elem>,
    ) -> Self::Elem;
}

/// Rows for the fused loop to compute.
pub struct Pass<'l> {
    pub lanes: &'l [Lane],
    pub out: *mut u8,
    pub pitch: isize,
    pub rows: usize,
    pub columns: usize,
}

/// A [`Body`] with its type erased.
#[derive(Clone, Copy)]
pub struct Kernel<'b> {
    body: *const (),
    /// `None` for a copy, which needs no loop of its own.
    run: Option<unsafe fn(*const (), Supported, &Pass<'_>)>,
    pub updates: bool,
    borrow: PhantomData<&'b ()>,
}

impl<'b> Kernel<'b> {
    #[inline(always)]
    pub fn of<B: Body>(body: &'b B) -> Self {
        let run = if const { B::COPIES } { None } else { Some(run::<B> as _) };
        Self {
            body: core::ptr::from_ref(body).cast(),
            run,
            updates: B::UPDATES,
            borrow: PhantomData,
        }
    }

    /// Whether copying bytes from the input of `B` gives valid elements, if `B` asks for that.
    #[inline(always)]
    pub fn is_sound_for<B: Body>() -> bool {
        !B::COPIES || B::Inputs::only() == Some(TypeId::of::<B::Elem>())
    }

    pub fn copies(&self) -> bool {
        self.run.is_none()
    }

    /// # Safety
    ///
    /// There must be a lane for each input, and every row of each must hold `columns` elements. The
    /// output rows must be writable, overlap no input, and be initialised if the body updates them.
    /// The elements have `size` bytes.
    #[inline]
    pub unsafe fn run(&self, isa: Supported, size: usize, pass: &Pass<'_>) {
        // SAFETY: the caller's contract; `body` points to the type that `run` was made for.
        unsafe {
            match self.run {
                Some(run) => run(self.body, isa, pass),
                None => {
                    let Lane { row, pitch } = pass.lanes[0];
                    for i in 0..pass.rows as isize {
                        row.offset(i * pitch).copy_to_nonoverlapping(
                            pass.out.offset(i * pass.pitch),
                            pass.columns * size,
                        );
                    }
                }
            }
        }
    }
}

unsafe fn run<B: Body>(body: *const (), isa: Supported, pass: &Pass<'_>) {
    // SAFETY: the contract of `Kernel::run`.
    unsafe { isa.run(Rows { body: &*body.cast::<B>(), pass }) }
}

/// Needs what [`Kernel::run`] needs.
struct Rows<'r, B> {
    body: &'r B,
    pass: &'r Pass<'r>,
}

impl<B: Body> Task for Rows<'_, B> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Pass { lanes, mut out, pitch, mut rows, columns } = *self.pass;
        // SAFETY: the type's contract, by which `lanes` has the layout of `Each<Lane>`.
        unsafe {
            let mut lanes = *lanes.as_ptr().cast::<<B::Inputs as Inputs>::Each<Lane>>();
            while rows > 0 {
                Row::row(self.body, &lanes, slice::from_raw_parts_mut(out.cast(), columns));
                B::Inputs::next_row(&mut lanes);
                out = out.wrapping_offset(pitch);
                rows -= 1;
            }
        }
    }
}

/// The inner loop. Behind a trait it is inlined by LLVM and not before, which keeps the fact that
/// `out` aliases nothing, so the loop vectorises without run-time overlap checks.
trait Row<I: Inputs, T> {
    unsafe fn row(&self, lanes: &I::Each<Lane>, out: &mut [MaybeUninit<T>]);
}

impl<B: Body> Row<B::Inputs, B::Elem> for B {
    #[inline(always)]
    unsafe fn row(
        &self,
        lanes: &<B::Inputs as Inputs>::Each<Lane>,
        out: &mut [MaybeUninit<B::Elem>],
    ) {
        let mut column = 0;
        while column < out.len() {
            // SAFETY: the contract of `Kernel::run`, for one row.
            unsafe {
                let slot = out.as_mut_ptr().add(column).cast::<B::Elem>();
                *slot = self.element(
                    B::Inputs::load(lanes, column),
                    if B::UPDATES { Some(*slot) } else { None },
                );
            }
            column += 1;
        }
    }
}
