//! What a header says about one array.

use alloc::{string::String, vec::Vec};
use core::{fmt, ops::Range};

use super::{DType, Storable};
use crate::{
    Result,
    error::error,
    layout::{AnyRank, Dyn, shape},
};

/// The order of the bytes within a stored number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant first.
    Little,
    /// Most significant first.
    Big,
}

impl ByteOrder {
    /// This machine's order.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// A stored array, without its elements. Its rank is at most 32 and its size fits in an `isize`.
///
/// ```
/// use axisfuse::io::{ArrayInfo, DType};
///
/// let info = ArrayInfo::new("weight", DType::F32, &[2, 3])?;
/// assert_eq!((info.to_string().as_str(), info.byte_len()), ("f32 [2, 3]", 24));
/// # Ok::<(), axisfuse::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayInfo {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    byte_len: usize,
    pub(super) byte_order: ByteOrder,
    pub(super) fortran_order: bool,
    pub(super) offset: Option<u64>,
}

impl ArrayInfo {
    /// Describes a little-endian, row-major array that has no place in a file yet.
    pub fn new(name: &str, dtype: DType, shape: &[usize]) -> Result<Self> {
        shape::check_rank::<Dyn>(shape.len())?;
        let bits = shape::count(shape)? as u128 * dtype.bits() as u128;
        if !bits.is_multiple_of(8) {
            return Err(error!(Shape, "{dtype} {shape:?} does not fill a whole number of bytes"));
        }
        let byte_len = isize::try_from(bits / 8)
            .map_err(|_| error!(Overflow, "the size of {dtype} {shape:?} overflows"))?;
        Ok(Self {
            name: name.into(),
            dtype,
            shape: shape.into(),
            byte_len: byte_len as usize,
            byte_order: ByteOrder::Little,
            fortran_order: false,
            offset: None,
        })
    }

    /// Describes a row-major array of `shape`, with this one's name, type and byte order.
    pub fn with_shape(&self, shape: &[usize]) -> Result<Self> {
        Ok(Self { byte_order: self.byte_order, ..Self::new(&self.name, self.dtype, shape)? })
    }

    /// The name. That of a `.npy` file's one array is empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The logical extents, whatever the order of storage.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The order of the bytes within each number. Types of one byte count as little-endian.
    pub fn byte_order(&self) -> ByteOrder {
        self.byte_order
    }

    /// Whether the first axis varies fastest in the file.
    pub fn fortran_order(&self) -> bool {
        self.fortran_order
    }

    /// The size of the elements in bytes, uncompressed.
    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    /// Where the elements lie in the file. `None` if they are compressed, or not yet placed.
    pub fn byte_range(&self) -> Option<Range<u64>> {
        self.offset.map(|start| start..start + self.byte_len as u64)
    }

    /// The shape of which the stored bytes are the row-major order.
    pub(super) fn stored_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.fortran_order {
            shape.reverse();
        }
        shape
    }

    /// Whether this machine must reverse the bytes of each number.
    pub(super) fn is_swapped(&self) -> bool {
        self.byte_order != ByteOrder::NATIVE && self.dtype.word() > 1
    }

    /// Checks that this is what the caller asked for.
    pub(super) fn check<T: Storable, R: AnyRank>(&self) -> Result<()> {
        if self.dtype != T::DTYPE {
            return Err(error!(Element, "it holds {self}, but {} was asked for", T::DTYPE));
        }
        match R::STATIC {
            Some(rank) if rank != self.shape.len() => Err(error!(
                Axis,
                "it holds {self}, of rank {}, but rank {rank} was asked for",
                self.shape.len()
            )),
            _ => Ok(()),
        }
    }
}

/// The type and the shape: `f32 [2, 3]`.
impl fmt::Display for ArrayInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype, self.shape)
    }
}
