//! The `image` crate's buffers, as tensors of shape `[height, width, channels]`.

use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use image::{ImageBuffer, Pixel};

use crate::{
    Error, Result, Tensor, View, ViewMut,
    error::{error, or_panic},
};

/// The shape, and its element count. The container may be longer than that.
fn shape_of<P: Pixel, C>(image: &ImageBuffer<P, C>) -> ([usize; 3], usize)
where
    C: Deref<Target = [P::Subpixel]>,
{
    let shape = [image.height() as usize, image.width() as usize, P::CHANNEL_COUNT.into()];
    (shape, shape.iter().product())
}

/// `samples` is `None` if they are not in row-major order.
fn image<P: Pixel, C>(shape: [usize; 3], samples: Option<C>) -> Result<ImageBuffer<P, C>>
where
    C: Deref<Target = [P::Subpixel]>,
{
    let ([height, width, channels], needed) = (shape, P::CHANNEL_COUNT);
    if channels != usize::from(needed) {
        return Err(error!(
            Shape,
            "{} pixels need shape [height, width, {needed}], but the shape is {shape:?}",
            P::COLOR_MODEL
        ));
    }
    let samples = samples.ok_or_else(|| {
        error!(Layout, "an image is contiguous and row-major, but this view of {shape:?} is not")
    })?;
    let sides = u32::try_from(width).ok().zip(u32::try_from(height).ok());
    sides
        .and_then(|(width, height)| ImageBuffer::from_raw(width, height, samples))
        .ok_or_else(|| error!(Overflow, "shape {shape:?} overflows the 32-bit sides of an image"))
}

impl<'a, P: Pixel, C> From<&'a ImageBuffer<P, C>> for View<'a, P::Subpixel, 3>
where
    C: Deref<Target = [P::Subpixel]>,
{
    fn from(image: &'a ImageBuffer<P, C>) -> Self {
        let (shape, count) = shape_of(image);
        or_panic(Self::from_slice(shape, &image.as_raw()[..count]))
    }
}

impl<'a, P: Pixel, C> From<&'a mut ImageBuffer<P, C>> for ViewMut<'a, P::Subpixel, 3>
where
    C: DerefMut<Target = [P::Subpixel]>,
{
    fn from(image: &'a mut ImageBuffer<P, C>) -> Self {
        let (shape, count) = shape_of(image);
        or_panic(Self::from_slice(shape, &mut image.deref_mut()[..count]))
    }
}

impl<P: Pixel> From<ImageBuffer<P, Vec<P::Subpixel>>> for Tensor<P::Subpixel, 3> {
    fn from(image: ImageBuffer<P, Vec<P::Subpixel>>) -> Self {
        let (shape, count) = shape_of(&image);
        let mut samples = image.into_raw();
        samples.truncate(count);
        or_panic(Self::from_vec(shape, samples))
    }
}

impl<P: Pixel> TryFrom<Tensor<P::Subpixel, 3>> for ImageBuffer<P, Vec<P::Subpixel>> {
    type Error = Error;
    fn try_from(tensor: Tensor<P::Subpixel, 3>) -> Result<Self> {
        image(tensor.shape(), Some(tensor.into_vec()))
    }
}

impl<'a, P: Pixel> TryFrom<View<'a, P::Subpixel, 3>> for ImageBuffer<P, &'a [P::Subpixel]> {
    type Error = Error;
    fn try_from(view: View<'a, P::Subpixel, 3>) -> Result<Self> {
        image(view.shape(), view.as_slice())
    }
}

impl<'a, P: Pixel> TryFrom<ViewMut<'a, P::Subpixel, 3>> for ImageBuffer<P, &'a mut [P::Subpixel]> {
    type Error = Error;
    fn try_from(view: ViewMut<'a, P::Subpixel, 3>) -> Result<Self> {
        image(view.shape(), view.into_slice())
    }
}
