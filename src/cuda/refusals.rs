//! The host's methods that a device lacks. They are declared so that calling one says why it fails.
//! Nothing implements the three traits.

#[diagnostic::on_unimplemented(
    message = "host and device operands cannot be mixed: this is on a device, but the host would read it",
    label = "this is on a device",
    note = "copy it to the host with `.download()`, or keep it there with `.to_cuda_tensor()`"
)]
pub trait OnHost {
    fn never() -> !;
}

#[diagnostic::on_unimplemented(
    message = "a Rust closure cannot run on a device",
    label = "a kernel can hold only moves of elements and the built-in functions",
    note = "write it with operators and the methods of `CudaExpr`, or `.download()` the operand first"
)]
pub trait HasClosures {}

#[diagnostic::on_unimplemented(
    message = "this operation cannot run on a device",
    label = "a kernel can hold only moves of elements and the built-in functions",
    note = "`.download()` the operand, and apply it on the host"
)]
pub trait HasKernel {}

/// Each takes what the host's does, and so gets no other error. Those that end a chain give `Self` too.
macro_rules! refusals {
    () => {
        refusals! { HasClosures:
            map[U](_: impl Fn(Self::Elem) -> U);
            zip[B, U](_: impl CudaOperand<B, Self::Rank>, _: impl Fn(Self::Elem, B) -> U);
            zip3[B, C, U](
                _: impl CudaOperand<B, Self::Rank>,
                _: impl CudaOperand<C, Self::Rank>,
                _: impl Fn(Self::Elem, B, C) -> U
            );
        }
        refusals!(OnHost: to_tensor try_to_tensor plan[](););
        refusals! { HasKernel:
            as_source[]();
            softmax log_softmax cumsum sort argsort[const A: isize]();
            try_softmax try_log_softmax try_cumsum try_sort try_argsort[](_: isize);
            sum prod mean var min max argmin argmax any all[]();
            try_sum try_prod try_mean try_var try_min try_max try_argmin try_argmax try_any try_all[]();
            sum_axis prod_axis mean_axis var_axis min_axis max_axis[const A: isize]();
            argmin_axis argmax_axis any_axis all_axis[const A: isize]();
            sum_axes prod_axes mean_axes var_axes min_axes max_axes[](_: impl Sized);
            argmin_axes argmax_axes any_axes all_axes[](_: impl Sized);
            try_sum_axis try_prod_axis try_mean_axis try_var_axis try_min_axis try_max_axis[](_: isize);
            try_argmin_axis try_argmax_axis try_any_axis try_all_axis[](_: isize);
            try_sum_axes try_prod_axes try_mean_axes try_var_axes try_min_axes try_max_axes[](_: &[isize]);
            try_argmin_axes try_argmax_axes try_any_axes try_all_axes[](_: &[isize]);
            dot pick gradient[](_: impl Sized);
            one_hot[T](_: usize);
            stack take lookup top_k[const A: isize](_: impl Sized);
            scatter_add[const A: isize](_: impl Sized, _: usize);
            try_reduce[Op](_: &str, _: &[(&str, usize)]);
            put try_stack try_take try_lookup try_top_k[](_: impl Sized, _: impl Sized);
            max_pool sum_pool mean_pool try_max_pool try_sum_pool try_mean_pool[](_: impl Sized, _: impl Sized);
            overlap_add try_overlap_add try_scatter_add[](_: impl Sized, _: impl Sized, _: impl Sized);
        }
    };
    ($Missing:ident: $($($name:ident)+ [$($generics:tt)*] $arguments:tt;)*) => {
        $(refusals!(@each $Missing [$($generics)*] $arguments $($name)+);)*
    };
    (@each $Missing:ident $generics:tt $arguments:tt $($name:ident)+) => {
        $(refusals!(@one $Missing $generics $arguments $name);)+
    };
    (@one $Missing:ident [$($generics:tt)*] ($($arguments:tt)*) $name:ident) => {
        #[doc(hidden)]
        fn $name<$($generics)*>(self, $($arguments)*) -> Self
        where
            Self: $Missing,
        {
            self
        }
    };
}
pub(super) use refusals;
