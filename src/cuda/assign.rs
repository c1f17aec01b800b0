//! Assignment and compound assignment on a device.

use alloc::sync::Arc;
use core::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Sub, SubAssign,
};

use cudarc::driver::DriverError;

use super::{
    CudaOperand, CudaTensorOf, CudaValue, CudaViewMutOf,
    driver::Failure,
    formula::{Formula, name},
    launch::Job,
    leaf::memory_of,
    operand::check,
    refusals::HasClosures,
};
use crate::{
    Result,
    arena::{Arena, STACK},
    error::or_panic,
    eval::located,
    expr::{And, Assign, Divide, Expr, Inferred, Minus, Or, Plus, Times, Update, Xor},
    graph::{Body, Graph},
    layout::{AnyRank, Layout},
};

impl<T: CudaValue, R: AnyRank> CudaViewMutOf<'_, T, R> {
    fn run(&mut self, body: &dyn Body) -> Result<(), Failure> {
        let (shape, mut layout, mut result) =
            (self.place.shape.as_ref(), Layout::default(), Ok(()));
        layout.set_strided(shape, self.place.strides.as_ref());
        layout.offset += self.place.offset as isize;
        Arena::growing(STACK[0], &mut |arena| {
            let top = body.lower(&mut Graph::new(arena), Some(shape))?;
            if top.count() > 0 {
                let formula = Formula::new(top, layout.clone())?;
                result = Job { target: self.memory, output: name(T::TAG), formula }.run();
            }
            Ok(())
        })?;
        result
    }

    #[track_caller]
    fn try_run(&mut self, body: &dyn Body) -> Result<()> {
        located(self.run(body).map_err(Into::into))
    }

    /// For the forms that return nothing. They panic where the host would, and leave a failure of the
    /// device with the context, as cudarc does with those of its own drops.
    #[track_caller]
    fn run_or_defer(&mut self, body: &dyn Body) {
        match self.run(body) {
            Ok(()) => {}
            Err(Failure::Mistake(error)) => or_panic(Err(error)),
            Err(Failure::Device(_, code)) => {
                self.stream().context().record_err::<()>(Err(DriverError(code)));
            }
        }
    }
}

pub(super) fn materialise<N: Expr<Elem: CudaValue>>(
    node: N,
) -> Result<CudaTensorOf<N::Elem, N::Rank>> {
    let mut stream = None;
    Arena::growing(STACK[0], &mut |arena| {
        let graph = &mut Graph::new(arena);
        _ = node.lower(graph)?;
        stream = graph.nodes().filter_map(memory_of).last().map(|first| Arc::clone(first.stream()));
        Ok(())
    })?;
    let stream = stream.expect("an expression has a tensor");
    // SAFETY: an assignment writes every element and reads none, or fails and the tensor is dropped.
    let mut tensor = unsafe { CudaTensorOf::uninit(&stream, node.try_shape()?.as_ref()) }?;
    tensor.view_mut().run(&Assign(&node))?;
    Ok(tensor)
}

impl<D> Inferred<D> {
    /// Evaluates an expression over device tensors into a new one, whose type the context must give.
    #[track_caller]
    pub fn to_cuda_tensor<T: CudaValue, R: AnyRank>(self) -> Result<CudaTensorOf<T, R>>
    where
        Self: CudaOperand<T, R>,
    {
        check!(Self, T, R);
        located(materialise(self.into_typed()))
    }
}

macro_rules! assignment {
    ($Destination:ty) => {
        impl<T: CudaValue, R: AnyRank> $Destination {
            /// Queues one kernel that evaluates `source` into `self`, on the stream of `self`. `source`
            /// is a device expression of the same shape, or a scalar.
            ///
            /// If the kernel cannot be launched, nothing is written, and the context's next call that
            /// returns a `Result` says why: a `download`, a `try_assign`, or cudarc's `synchronize`.
            ///
            /// # Panics
            ///
            /// If extents do not agree, if an operand belongs to another context, or if an integer
            /// is divided by zero.
            #[track_caller]
            pub fn assign<O: CudaOperand<T, R>>(&mut self, source: O) {
                check!(O, T, R);
                self.view_mut().run_or_defer(&Assign(&source.into_typed()));
            }

            /// [`assign`](Self::assign), with an error in place of each panic and of a failure to
            /// launch. Only after a division by a zero element has anything been written.
            #[track_caller]
            pub fn try_assign<O: CudaOperand<T, R>>(&mut self, source: O) -> Result<()> {
                check!(O, T, R);
                self.view_mut().try_run(&Assign(&source.into_typed()))
            }

            #[doc(hidden)]
            pub fn assign_with<O>(&mut self, _: O, _: impl Fn(T, T) -> T)
            where
                O: HasClosures,
            {
            }

            #[doc(hidden)]
            pub fn try_assign_with<O>(&mut self, _: O, _: impl Fn(T, T) -> T) -> Result<()>
            where
                O: HasClosures,
            {
                Ok(())
            }
        }

        assignment!($Destination, AddAssign, add_assign, try_add_assign, Add, Plus, "`+=`");
        assignment!($Destination, SubAssign, sub_assign, try_sub_assign, Sub, Minus, "`-=`");
        assignment!($Destination, MulAssign, mul_assign, try_mul_assign, Mul, Times, "`*=`");
        assignment!($Destination, DivAssign, div_assign, try_div_assign, Div, Divide, "`/=`");
        assignment!(
            $Destination,
            BitAndAssign,
            bitand_assign,
            try_bitand_assign,
            BitAnd,
            And,
            "`&=`"
        );
        assignment!($Destination, BitOrAssign, bitor_assign, try_bitor_assign, BitOr, Or, "`|=`");
        assignment!(
            $Destination,
            BitXorAssign,
            bitxor_assign,
            try_bitxor_assign,
            BitXor,
            Xor,
            "`^=`"
        );
    };
    ($Destination:ty, $Compound:ident, $method:ident, $try_method:ident, $Trait:ident, $Op:ident, $symbol:literal) => {
        impl<T: CudaValue + $Trait<Output = T>, R: AnyRank, O: CudaOperand<T, R>> $Compound<O>
            for $Destination
        {
            #[track_caller]
            fn $method(&mut self, source: O) {
                check!(O, T, R);
                self.view_mut().run_or_defer(&Update($Op, &source.into_typed()));
            }
        }

        impl<T: CudaValue + $Trait<Output = T>, R: AnyRank> $Destination {
            #[doc = concat!($symbol, ", with errors as [`try_assign`](Self::try_assign) has them.")]
            #[track_caller]
            pub fn $try_method<O: CudaOperand<T, R>>(&mut self, source: O) -> Result<()> {
                check!(O, T, R);
                self.view_mut().try_run(&Update($Op, &source.into_typed()))
            }
        }
    };
}
assignment!(CudaTensorOf<T, R>);
assignment!(CudaViewMutOf<'_, T, R>);
