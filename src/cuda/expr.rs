//! Expressions over device tensors.

use num_traits::AsPrimitive;

use super::{
    CudaElement, CudaOperand, CudaTensorOf, CudaValue, CudaViewOf,
    leaf::Leaf,
    moves::for_each_move,
    node::Viewable,
    operand::check,
    refusals::{HasClosures, HasKernel, OnHost, refusals},
};
use crate::{
    Result,
    error::or_panic,
    eval::located,
    expr::{Binary, Expr, Ternary, Unary, ternary},
    layout::{
        AddAxes, AnyRank, Axes, AxisList, DistinctAxes, Grow, HasAxes, HasAxis, Integer, IntoShape,
        Rank, Shrink,
    },
    ops::{
        elementwise::{
            abs::{Abs, Signed},
            floating::Floating,
            inexact::Inexact,
        },
        moves::{
            At, Broadcast, Diagonal, Expand, Flip, IndexAxis, InsertAxis, MergeAxes, MoveAxis,
            Selection, SliceAxis, SplitAxis, Squeeze,
        },
        permute::IntoOrder,
        reduce::numbers::Number,
        structure::widths::HasRank,
        *,
    },
    pattern::Steps,
    sealed::Sealed,
    tensor::TensorOf,
};

/// The node `N`, whose tensors are on a device. It is no [`Expr`], so the host cannot evaluate it.
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until it is assigned"]
pub struct OnDevice<N>(pub(super) N);

/// What real and complex expressions have in common, and so what bounds their operators. It is a
/// supertrait of both, so that what a program's `where` says of their types holds for these too.
pub trait AnyExpr {
    type DeviceElem: CudaValue;
    type DeviceRank: AnyRank;
    type DeviceNode: Expr<Elem = Self::DeviceElem, Rank = Self::DeviceRank>;

    fn device_node(expr: Self) -> Self::DeviceNode;
}

/// Methods that are the host's, applied to the node.
macro_rules! forward {
    ($(
        $Ext:ident $name:ident[$($generics:tt)*]($($a:ident: $T:ty),*) where [$($bounds:tt)*]
        -> $Output:ty = |$node:ident| $body:expr;
    )*) => {$(
        #[doc = concat!("[`", stringify!($Ext), "::", stringify!($name), "`] on the device.")]
        fn $name<$($generics)*>(self, $($a: $T),*) -> $Output
        where
            $($bounds)*
        {
            let $node = self.into_node();
            $body
        }
    )*};
}

macro_rules! moves {
    ($(
        $Ext:ident $name:ident[$($A:ident),*]($($a:ident: $T:ty),*) where [$($bounds:tt)*] -> $Node:ty,
        $try_name:ident($($try_a:ident: $TryT:ty),*) where [$($try_bounds:tt)*] -> $TryNode:ty, $Rank:ty;
    )*) => {
        forward! {$(
            $Ext $name[$(const $A: isize),*]($($a: $T),*) where [$($bounds)*]
                -> OnDevice<$Node> = |node| OnDevice(node.$name::<$($A),*>($($a),*));
            $Ext $try_name[]($($try_a: $TryT),*) where [$($try_bounds)*]
                -> Result<OnDevice<$TryNode>> = |node| node.$try_name($($try_a),*).map(OnDevice);
        )*}
    };
}

/// Functions of each element, with no, one or two further operands of the same type.
macro_rules! functions {
    ($($Ext:ident $name:ident(): $Op:ident if $Bound:path;)*) => {
        forward! {$(
            $Ext $name[]() where [Self::Elem: $Bound]
                -> OnDevice<Unary<$Op, Self::Node>> = |node| OnDevice(node.$name());
        )*}
    };
    ($($Ext:ident $name:ident($a:ident: $T:ty): $Op:ident if $Bound:path;)*) => {
        forward! {$(
            $Ext $name[A: CudaOperand<$T, Self::Rank>]($a: A) where [Self::Elem: $Bound]
                -> OnDevice<Binary<$Op, Self::Node, A::Typed>> = |node| {
                    check!(A, $T, Self::Rank);
                    OnDevice(Binary::new($Op, node, $a.into_typed()))
                };
        )*}
    };
    ($($Ext:ident $name:ident($a:ident, $b:ident): $Op:ident if $Bound:path;)*) => {
        forward! {$(
            $Ext $name[A: CudaOperand<Self::Elem, Self::Rank>, B: CudaOperand<Self::Elem, Self::Rank>]($a: A, $b: B)
                where [Self::Elem: $Bound] -> OnDevice<Ternary<$Op, Self::Node, A::Typed, B::Typed>> = |node| {
                    check!(A, Self::Elem, Self::Rank);
                    check!(B, Self::Elem, Self::Rank);
                    OnDevice(ternary($Op, node, $a.into_typed(), $b.into_typed()))
                };
        )*}
    };
}

type Upsampled<N, F> = Moved<Moved<N, Spread<F>>, Close<F, <N as Expr>::Rank>>;
type Windows<N, R, const K: usize> = Moved<N, Slide<<R as AddAxes<K>>::Extended, K>>;

/// Declares the trait of the expressions whose elements are `$Element`.
macro_rules! expressions {($(#[$about:meta])* $Trait:ident: $Element:path) => {
$(#[$about])*
#[allow(clippy::type_complexity, reason = "the types are the host's nodes, in a wrapper")]
pub trait $Trait: Sealed + Copy + CudaOperand<<Self as $Trait>::Elem, <Self as $Trait>::Rank>
    + AnyExpr<DeviceElem = <Self as $Trait>::Elem, DeviceRank = <Self as $Trait>::Rank, DeviceNode = <Self as $Trait>::Node>
{
    /// The element type.
    type Elem: $Element;
    /// [`Rank<N>`](crate::rank::Rank) or [`Dyn`](crate::rank::Dyn).
    type Rank: AnyRank;

    #[doc(hidden)]
    type Node: Expr<Elem = Self::Elem, Rank = Self::Rank>;

    #[doc(hidden)]
    fn into_node(self) -> Self::Node;

    /// The shape, or an error if extents somewhere in the expression do not agree.
    fn try_shape(&self) -> Result<<Self::Rank as AnyRank>::Shape> {
        self.into_node().try_shape()
    }

    /// The shape.
    ///
    /// # Panics
    ///
    /// If extents somewhere in the expression do not agree.
    #[track_caller]
    fn shape(&self) -> <Self::Rank as AnyRank>::Shape {
        or_panic(self.try_shape())
    }

    /// Evaluates the expression into a new tensor, on the stream of its leftmost operand.
    #[track_caller]
    fn to_cuda_tensor(self) -> Result<CudaTensorOf<Self::Elem, Self::Rank>> {
        located(crate::cuda::assign::materialise(self.into_node()))
    }

    /// Evaluates the expression on the device, waits for it, and copies the result to the host.
    #[track_caller]
    fn download(self) -> Result<TensorOf<Self::Elem, Self::Rank>> {
        CudaTensorOf::download(&self.to_cuda_tensor()?)
    }

    /// The same elements as a view, without a copy. It is an error if a move does not fit its operand,
    /// or if a reshape has merged axes that no one stride can step through.
    fn into_view<'a>(self) -> Result<CudaViewOf<'a, Self::Elem, Self::Rank>>
    where
        Self::Node: Viewable<'a>,
    {
        let node = self.into_node();
        let (memory, len) = node.buffer();
        Ok(CudaViewOf(Leaf::of(node, len)?.within(memory)))
    }

    for_each_move!(moves, Self::Node, Self::Rank);

    forward! {
        PermuteExt permute[P: IntoOrder<Self::Rank>](order: P) where []
            -> P::Checked<OnDevice<Permute<Self::Node, P::Order>>> = |node| permute(OnDevice(node), order);
        PermuteExt transpose[]() where []
            -> OnDevice<Permute<Self::Node, Reversed>> = |node| OnDevice(node.transpose());
        ReshapeExt reshape[const M: usize](shape: [usize; M]) where []
            -> OnDevice<Reshape<Self::Node, Rank<M>>> = |node| OnDevice(node.reshape(shape));
        ReshapeExt try_reshape[S: IntoShape](shape: S) where []
            -> Result<OnDevice<Reshape<Self::Node, S::Rank>>> = |node| node.try_reshape(shape).map(OnDevice);
        BroadcastExt broadcast[const M: usize](shape: [usize; M]) where []
            -> OnDevice<Moved<Self::Node, Broadcast<Rank<M>>>> = |node| OnDevice(node.broadcast(shape));
        BroadcastExt try_broadcast[S: IntoShape](shape: S) where []
            -> Result<OnDevice<Moved<Self::Node, Broadcast<S::Rank>>>> = |node| node.try_broadcast(shape).map(OnDevice);
        CropExt crop[const N: usize](widths: [(usize, usize); N]) where [Self::Rank: HasRank<N>]
            -> OnDevice<Moved<Self::Node, Crop<Rank<N>>>> = |node| OnDevice(node.crop(widths));
        CropExt try_crop[](widths: &[(usize, usize)]) where []
            -> Result<OnDevice<Moved<Self::Node, Crop<Self::Rank>>>> = |node| node.try_crop(widths).map(OnDevice);
        UpsampleExt upsample[const N: usize](factors: [usize; N]) where [Self::Rank: HasRank<N>]
            -> OnDevice<Upsampled<Self::Node, Rank<N>>> = |node| OnDevice(node.upsample(factors));
        UpsampleExt try_upsample[](factors: &[usize]) where []
            -> Result<OnDevice<Upsampled<Self::Node, Self::Rank>>> = |node| node.try_upsample(factors).map(OnDevice);
        WindowsExt windows[L: AxisList, const K: usize](axes: Axes<L, K>, window: Window<K>)
            where [Self::Rank: HasAxes<L> + AddAxes<K>]
            -> OnDevice<Windows<Self::Node, Self::Rank, K>> = |node| OnDevice(node.windows(axes, window));
        WindowsExt try_windows[const K: usize](axes: [isize; K], window: Window<K>) where [Self::Rank: AddAxes<K>]
            -> Result<OnDevice<Windows<Self::Node, Self::Rank, K>>> = |node| node.try_windows(axes, window).map(OnDevice);
        PatternExt try_rearrange[](pattern: &str, extents: &[(&str, usize)]) where []
            -> Result<OnDevice<Rearrange<Self::Node>>> = |node| node.try_rearrange(pattern, extents).map(OnDevice);
        PatternExt try_repeat[](pattern: &str, extents: &[(&str, usize)]) where []
            -> Result<OnDevice<Rearrange<Self::Node, Steps, true>>> = |node| node.try_repeat(pattern, extents).map(OnDevice);
        BroadcastExt expand[]() where [] -> OnDevice<Expand<Self::Node>> = |node| OnDevice(node.expand());
        SliceExt at[S: Selection<Self::Rank>](selection: S) where []
            -> OnDevice<Moved<Self::Node, At<S::List, S::Rank>>> = |node| OnDevice(node.at(selection));
        SliceExt try_at[S: Selection<Self::Rank>](selection: S) where []
            -> Result<OnDevice<Moved<Self::Node, At<S::List, S::Rank>>>> = |node| node.try_at(selection).map(OnDevice);
        PadExt pad[const N: usize](widths: [(usize, usize); N], border: Border<Self::Elem>) where [Self::Rank: HasRank<N>]
            -> OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank>> = |node| OnDevice(node.pad(widths, border));
        PadExt try_pad[](widths: &[(usize, usize)], border: Border<Self::Elem>) where []
            -> Result<OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank> + use<Self>>> = |node| node.try_pad(widths, border).map(OnDevice);
        RollExt roll[const A: isize](shift: impl Integer) where [Self::Rank: HasAxis<A>]
            -> OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank>> = |node| OnDevice(node.roll::<A>(shift));
        RollExt try_roll[](axis: isize, shift: impl Integer) where []
            -> Result<OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank>>> = |node| node.try_roll(axis, shift).map(OnDevice);
        ConcatExt concat[const A: isize](other: impl $Trait<Elem = Self::Elem, Rank = Self::Rank>) where [Self::Rank: HasAxis<A>]
            -> OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank>> = |node| OnDevice(node.concat::<A>(other.into_node()));
        ConcatExt try_concat[](axis: isize, other: impl $Trait<Elem = Self::Elem, Rank = Self::Rank>) where []
            -> Result<OnDevice<impl Expr<Elem = Self::Elem, Rank = Self::Rank>>> = |node| node.try_concat(axis, other.into_node()).map(OnDevice);
        PowerExt powi[](exponent: i32) where [Self::Elem: Floating]
            -> OnDevice<Unary<Powi, Self::Node>> = |node| OnDevice(node.powi(exponent));
        CastExt cast[U: CudaElement]() where [Self::Elem: AsPrimitive<U>]
            -> OnDevice<Unary<CastTo<U>, Self::Node>> = |node| OnDevice(node.cast());
        SelectExt select[T, A: CudaOperand<T, Self::Rank>, B: CudaOperand<T, Self::Rank>](then: A, otherwise: B)
            where [Self: $Trait<Elem = bool>] -> OnDevice<Ternary<Select, Self::Node, A::Typed, B::Typed>> = |node| {
                check!(A, T, Self::Rank);
                check!(B, T, Self::Rank);
                OnDevice(ternary(Select, node, then.into_typed(), otherwise.into_typed()))
            };
    }

    functions! {
        AbsExt abs(): Abs if Signed;
        PowerExt sqrt(): Sqrt if Floating;
        RoundExt floor(): Floor if Floating;
        RoundExt ceil(): Ceil if Floating;
        RoundExt round(): Round if Floating;
        RoundExt round_ties_even(): RoundTiesEven if Floating;
        TranscendentalExt exp(): Exp if Inexact;
        TranscendentalExt ln(): Ln if Floating;
        TranscendentalExt tanh(): Tanh if Floating;
        TranscendentalExt sigmoid(): Sigmoid if Floating;
        TranscendentalExt sin(): Sin if Floating;
        TranscendentalExt cos(): Cos if Floating;
        TranscendentalExt erf(): Erf if Floating;
        TranscendentalExt gelu(): Gelu if Floating;
        ComplexExt re(): Re if Inexact;
        ComplexExt im(): Im if Inexact;
        ComplexExt conj(): Conj if Number;
        ComplexExt norm(): Norm if Inexact;
        ComplexExt norm_sqr(): NormSqr if Inexact;
    }

    functions! {
        PowerExt powf(other: Self::Elem): Powf if Floating;
        ComplexExt scale(other: <Self::Elem as Inexact>::Part): Scale if Inexact;
        ComplexExt unscale(other: <Self::Elem as Inexact>::Part): Unscale if Inexact;
        ExtremaExt minimum(other: Self::Elem): Minimum if PartialOrd;
        ExtremaExt maximum(other: Self::Elem): Maximum if PartialOrd;
        CompareExt equal(other: Self::Elem): Equal if PartialEq;
        CompareExt not_equal(other: Self::Elem): NotEqual if PartialEq;
        CompareExt less(other: Self::Elem): Less if PartialOrd;
        CompareExt less_equal(other: Self::Elem): LessEqual if PartialOrd;
        CompareExt greater(other: Self::Elem): Greater if PartialOrd;
        CompareExt greater_equal(other: Self::Elem): GreaterEqual if PartialOrd;
    }

    functions! {
        ExtremaExt clamp(low, high): Clamp if PartialOrd;
        MulAddExt mul_add(factor, addend): MulAdd if Floating;
    }

    #[cfg(feature = "num-complex")]
    functions!(ComplexExt with_im(other: Self::Elem): WithIm if crate::ops::elementwise::inexact::Part;);

    refusals!();
}
}}

expressions! {
    /// A lazy expression on a device: a borrowed [`CudaTensor`](super::CudaTensor), a view of one, or an
    /// operation on such expressions. The trait is sealed.
    ///
    /// Its methods and operators are those of a host [`Expr`] that move elements or compute on
    /// single ones, and mean the same. However many there are, an assignment is one kernel.
    ///
    /// ```no_run
    /// use axisfuse::prelude::*;
    ///
    /// fn to_planes(
    ///     image: impl CudaExpr<Elem = u8, Rank = Rank<3>>,
    /// ) -> impl CudaExpr<Elem = f32, Rank = Rank<3>> {
    ///     image.permute(perm![2, 0, 1]).cast::<f32>() / 255.0
    /// }
    ///
    /// let stream = axisfuse::cuda::default_stream(0)?;
    /// let image = CudaTensor::upload(&stream, &Tensor::full([480, 640, 3], 51u8))?;
    /// assert_eq!(to_planes(&image).download()?, Tensor::full([3, 480, 640], 0.2));
    /// # Ok::<(), axisfuse::Error>(())
    /// ```
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a device expression",
        note = "an owned `CudaTensor` becomes one when borrowed: `&tensor`"
    )]
    CudaExpr: CudaElement
}

/// Complex numbers on a device.
#[cfg(feature = "num-complex")]
pub mod complex {
    use super::*;

    /// `Complex<f32>` and `Complex<f64>`. The trait is sealed.
    pub trait CudaComplex: CudaValue {}

    impl CudaComplex for num_complex::Complex<f32> {}
    impl CudaComplex for num_complex::Complex<f64> {}

    expressions! {
        /// [`CudaExpr`] for complex elements, which cannot be [`CudaElement`]s. The trait is sealed.
        ///
        /// Import it by name. Beside it, a tensor's element type must be known before a method is called.
        CudaComplexExpr: CudaComplex
    }
}
