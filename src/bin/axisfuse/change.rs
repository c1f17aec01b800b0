//! Moving the axes of stored bytes. Only an element's size matters, so every type and byte order
//! passes through unchanged.

use axisfuse::{
    Padding, Result,
    io::{ArrayInfo, Blocks, Output},
    prelude::*,
};
use bytemuck::{Pod, Zeroable};

/// An element of `N` bytes at any address, since a file need not align its tensors.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Word<const N: usize>([u8; N]);

// SAFETY: it is an array of bytes.
unsafe impl<const N: usize> Zeroable for Word<N> {}
// SAFETY: as above.
unsafe impl<const N: usize> Pod for Word<N> {}

impl<const N: usize> Element for Word<N> {
    const PADDING: Padding<Self> = Padding::NONE;
}

/// What happens to each selected tensor.
pub enum Change<'a> {
    Permute(&'a [isize]),
    Rearrange(&'a str, &'a [(&'a str, usize)]),
}

/// Where a changed tensor goes.
pub enum Sink<'a> {
    File(Blocks<'a>, &'a Output, u64),
    Memory(&'a mut [u8]),
}

impl Sink<'_> {
    fn take(self, source: impl Expr<Elem: Pod, Rank = Dyn> + Sync) -> Result<()> {
        match self {
            Self::File(blocks, output, offset) => blocks.write_at(output, offset, source),
            Self::Memory(bytes) => {
                let elements = bytemuck::cast_slice_mut(bytes);
                DynViewMut::from_slice(&source.try_shape()?, elements)?.try_assign(source)
            }
        }
    }
}

impl Change<'_> {
    /// What a tensor becomes, or why the change does not fit it.
    pub fn outcome(&self, info: &ArrayInfo) -> crate::Result<ArrayInfo> {
        let dtype = info.dtype();
        if !matches!(dtype.bits(), 8 | 16 | 32 | 64 | 128) {
            return Err(format!("the elements of {dtype} share bytes, so they cannot move").into());
        }
        let strides = vec![0; info.shape().len()];
        let view = DynView::with_strides(info.shape(), &strides, 0, &[0u8])?;
        let shape = match *self {
            Self::Permute(axes) => view.permute(axes)?.try_shape()?,
            Self::Rearrange(pattern, extents) => {
                view.try_rearrange(pattern, extents)?.try_shape()?
            }
        };
        Ok(info.with_shape(&shape)?)
    }

    /// Changes the stored `bytes` of a tensor that has an [`outcome`](Self::outcome).
    pub fn apply(&self, info: &ArrayInfo, bytes: &[u8], sink: Sink<'_>) -> Result<()> {
        match info.dtype().bits() / 8 {
            1 => self.apply_to::<1>(info, bytes, sink),
            2 => self.apply_to::<2>(info, bytes, sink),
            4 => self.apply_to::<4>(info, bytes, sink),
            8 => self.apply_to::<8>(info, bytes, sink),
            _ => self.apply_to::<16>(info, bytes, sink),
        }
    }

    fn apply_to<const N: usize>(
        &self,
        info: &ArrayInfo,
        bytes: &[u8],
        sink: Sink<'_>,
    ) -> Result<()> {
        let words: &[Word<N>] = bytemuck::cast_slice(bytes);
        let view = if info.fortran_order() {
            let reversed: Vec<_> = info.shape().iter().rev().copied().collect();
            DynView::from_slice(&reversed, words)?.transpose().into_view()?
        } else {
            DynView::from_slice(info.shape(), words)?
        };
        match *self {
            Self::Permute(axes) => sink.take(view.permute(axes)?),
            Self::Rearrange(pattern, extents) => sink.take(view.try_rearrange(pattern, extents)?),
        }
    }
}
