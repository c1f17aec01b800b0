//! ndarray's arrays and views. A fixed rank converts with `From`, and `IxDyn` with `TryFrom`,
//! because it may have more axes than a tensor can.

use ndarray::{
    Array, ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Axis, Data, DataMut, Dim, Dimension,
    IxDyn, RawData, ShapeBuilder, StrideShape,
};

use crate::{
    Element, Error, Result, TensorOf, ToTensor, ViewMutOf, ViewOf,
    error::or_panic,
    layout::{AnyRank, Dyn, Rank, shape},
};

fn view<'a, T, D: Dimension, R: AnyRank>(array: ArrayView<'a, T, D>) -> Result<ViewOf<'a, T, R>> {
    // SAFETY: the array's own elements, which it borrows for `'a`.
    unsafe { ViewOf::foreign(array.as_ptr(), array.shape(), array.strides()) }
}

fn view_mut<'a, T, D: Dimension, R: AnyRank>(
    mut array: ArrayViewMut<'a, T, D>,
) -> Result<ViewMutOf<'a, T, R>> {
    // SAFETY: the array's own elements, which are distinct, and whose borrow it gives up.
    unsafe { ViewMutOf::foreign(array.as_mut_ptr(), array.shape(), array.strides()) }
}

fn tensor<T: Element, D: Dimension, R: AnyRank>(array: Array<T, D>) -> Result<TensorOf<T, R>> {
    if !array.is_standard_layout() {
        return view::<T, D, R>(array.view())?.try_to_tensor();
    }
    let (extents, count) = (shape::from_slice::<R>(array.shape())?, array.len());
    // An array that was sliced in place still owns what was cut from either end.
    let (mut data, offset) = array.into_raw_vec_and_offset();
    let offset = offset.unwrap_or(0);
    data.truncate(offset + count);
    data.drain(..offset);
    TensorOf::from_parts(extents.as_ref(), data)
}

fn dimension<D: Dimension>(values: &[usize]) -> D {
    let mut dimension = D::zeros(values.len());
    dimension.slice_mut().copy_from_slice(values);
    dimension
}

/// The array that `build` makes of the elements of `view`. ndarray takes no negative strides with a
/// pointer, so `build` gets the lowest address and positive ones, and the axes are turned after.
fn array<T, R: AnyRank, S: RawData, D: Dimension>(
    view: ViewOf<'_, T, R>,
    build: impl FnOnce(StrideShape<D>, *mut T) -> ArrayBase<S, D>,
) -> ArrayBase<S, D> {
    let (first, shape, strides) = view.parts();
    if view.is_empty() {
        // ndarray gives an empty shape strides of 0, so the pointer is never moved.
        return build(dimension::<D>(shape).into(), first.as_ptr());
    }
    let (mut lowest, mut steps) = (first.as_ptr(), D::zeros(shape.len()));
    let walked = || (0..shape.len()).filter(|&axis| shape[axis] > 1);
    for axis in walked() {
        steps[axis] = strides[axis].unsigned_abs();
        lowest = lowest.wrapping_offset((shape[axis] - 1) as isize * strides[axis].min(0));
    }
    let mut array = build(dimension::<D>(shape).strides(steps), lowest);
    walked().filter(|&axis| strides[axis] < 0).for_each(|axis| array.invert_axis(Axis(axis)));
    array
}

/// `From` for the fixed ranks, and `TryFrom` for the dynamic one.
macro_rules! convert {
    ([$($generics:tt)*] $From:ty => $To:ty, |$array:ident| $convert:expr) => {
        impl<$($generics)*> TryFrom<$From> for $To {
            type Error = Error;
            fn try_from($array: $From) -> Result<Self> {
                $convert
            }
        }
    };
    ([$($generics:tt)*] $From:ty => $To:ty, |$array:ident| $convert:expr, $N:ident) => {
        impl<$($generics)*, const $N: usize> From<$From> for $To
        where
            Dim<[usize; $N]>: Dimension,
        {
            fn from($array: $From) -> Self {
                or_panic($convert)
            }
        }
    };
}

macro_rules! conversions {
    ($D:ty, $R:ty $(, $N:ident)?) => {
        convert!(['a, T] ArrayView<'a, T, $D> => ViewOf<'a, T, $R>, |a| view(a) $(, $N)?);
        convert!(['a, T] &'a ArrayRef<T, $D> => ViewOf<'a, T, $R>, |a| view(a.view()) $(, $N)?);
        convert!(['a, T, S: Data<Elem = T>] &'a ArrayBase<S, $D, T> => ViewOf<'a, T, $R>,
            |a| view(a.view()) $(, $N)?);
        convert!(['a, T] ArrayViewMut<'a, T, $D> => ViewMutOf<'a, T, $R>, |a| view_mut(a) $(, $N)?);
        convert!(['a, T] &'a mut ArrayRef<T, $D> => ViewMutOf<'a, T, $R>,
            |a| view_mut(a.view_mut()) $(, $N)?);
        convert!(['a, T, S: DataMut<Elem = T>] &'a mut ArrayBase<S, $D, T> => ViewMutOf<'a, T, $R>,
            |a| view_mut(a.view_mut()) $(, $N)?);
        convert!([T: Element] Array<T, $D> => TensorOf<T, $R>, |a| tensor(a) $(, $N)?);

        impl<'a, T $(, const $N: usize)?> From<ViewOf<'a, T, $R>> for ArrayView<'a, T, $D>
        where
            $D: Dimension,
        {
            fn from(view: ViewOf<'a, T, $R>) -> Self {
                // SAFETY: the view's own elements, which it borrows for `'a`.
                array(view, |shape, lowest| unsafe { Self::from_shape_ptr(shape, lowest) })
            }
        }

        impl<'a, T $(, const $N: usize)?> From<ViewMutOf<'a, T, $R>> for ArrayViewMut<'a, T, $D>
        where
            $D: Dimension,
        {
            fn from(view: ViewMutOf<'a, T, $R>) -> Self {
                // SAFETY: the view's own elements, which are distinct, and whose borrow it gives up.
                array(view.view(), |shape, lowest| unsafe { Self::from_shape_ptr(shape, lowest) })
            }
        }

        impl<T $(, const $N: usize)?> From<TensorOf<T, $R>> for Array<T, $D>
        where
            $D: Dimension,
        {
            fn from(tensor: TensorOf<T, $R>) -> Self {
                let shape = dimension::<$D>(tensor.extents().as_ref());
                Self::from_shape_vec(shape, tensor.into_vec()).expect("a tensor fills its shape")
            }
        }
    };
}
conversions!(Dim<[usize; N]>, Rank<N>, N);
conversions!(IxDyn, Dyn);
