//! The fused loop: the one piece of the engine that is compiled for each expression.

use core::{any::TypeId, marker::PhantomData, mem::MaybeUninit, slice};

use super::{
    Slots,
    inputs::{Inputs, Lane},
    outlet::Outlet,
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

    /// The inner loop, over the columns from `first` on. As a provided method it is inlined by LLVM
    /// and not before, which keeps the fact that `out` aliases nothing. Without that, a scalar or a
    /// closure's captures would be read again after each store, and the loop would not vectorise.
    ///
    /// # Safety
    ///
    /// The lanes must hold those columns, and `out` must be initialised if `UPDATES` is set.
    #[inline(always)]
    unsafe fn row(
        &self,
        lanes: &<Self::Inputs as Inputs>::Each<Lane>,
        first: usize,
        out: &mut [MaybeUninit<Self::Elem>],
    ) {
        let mut i = 0;
        while i < out.len() {
            // SAFETY: the caller's contract.
            unsafe {
                let slot = out.as_mut_ptr().add(i).cast::<Self::Elem>();
                let old = if Self::UPDATES { Some(*slot) } else { None };
                *slot = self.element(Self::Inputs::load(lanes, first + i), old);
            }
            i += 1;
        }
    }
}

/// Rows for the fused loop to compute.
pub struct Pass<'l> {
    pub lanes: &'l [Lane],
    pub out: *mut u8,
    pub pitch: isize,
    pub rows: usize,
    pub columns: usize,
}

type Run = unsafe fn(*const (), Supported, &Pass<'_>, Option<&mut Outlet<'_, '_>>);

/// A [`Body`] with its type erased.
#[derive(Clone, Copy)]
pub struct Kernel<'b> {
    body: *const (),
    /// `None` for a copy, which needs no loop of its own.
    run: Option<Run>,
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
                Some(run) => run(self.body, isa, pass, None),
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

    /// [`run`](Self::run), a piece at a time through `outlet`. The kernel must not be a copy.
    ///
    /// # Safety
    ///
    /// That of `run`, and of [`Outlet::close`] for the output rows. A body that updates them cannot be streamed.
    pub unsafe fn run_through(&self, isa: Supported, pass: &Pass<'_>, outlet: &mut Outlet<'_, '_>) {
        // SAFETY: as in `run`.
        unsafe { self.run.expect("a copy has no fused loop")(self.body, isa, pass, Some(outlet)) }
    }
}

unsafe fn run<B: Body>(
    body: *const (),
    isa: Supported,
    pass: &Pass<'_>,
    outlet: Option<&mut Outlet<'_, '_>>,
) {
    // SAFETY: the contract of `Kernel::run`.
    unsafe { isa.run(Rows { body: &*body.cast::<B>(), pass, outlet }) }
}

/// Needs what [`Kernel::run`] needs, or with an outlet what [`Kernel::run_through`] does.
struct Rows<'r, 'o, 's, B> {
    body: &'r B,
    pass: &'r Pass<'r>,
    outlet: Option<&'r mut Outlet<'o, 's>>,
}

impl<B: Body> Task for Rows<'_, '_, '_, B> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { body, pass: &Pass { lanes, mut out, pitch, rows, columns }, mut outlet } = self;
        let size = size_of::<B::Elem>();
        // SAFETY: the type's contract, by which `lanes` has the layout of `Each<Lane>`.
        unsafe {
            let mut lanes = *lanes.as_ptr().cast::<<B::Inputs as Inputs>::Each<Lane>>();
            // One loop over the pieces of all rows, so that the vector loop is compiled only once.
            let (mut row, mut column) = (0, 0);
            while row < rows {
                let to = out.add(column * size);
                let (piece, count) = match &outlet {
                    Some(outlet) => outlet.open(to, columns - column, size),
                    None => (to, columns),
                };
                body.row(&lanes, column, slice::from_raw_parts_mut(piece.cast(), count));
                if let Some(outlet) = &mut outlet {
                    outlet.close(to, count * size, row);
                }
                column += count;
                if column == columns {
                    B::Inputs::next_row(&mut lanes);
                    (row, column, out) = (row + 1, 0, out.wrapping_offset(pitch));
                }
            }
        }
    }
}
