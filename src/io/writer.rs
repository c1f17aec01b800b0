//! Saving several named arrays to one file.

use alloc::{boxed::Box, vec::Vec};
use core::fmt;
use std::{io::Write, path::Path};

use super::{ArrayFile, ArrayInfo, Output, Storable, decode, fault::Place};
use crate::{Expr, Result, error::error};

/// Writes the elements of one array.
pub(super) type Contents<'a> = Box<dyn Fn(&ArrayInfo, &mut dyn Write) -> Result<()> + 'a>;

/// Named arrays on their way to a `.npz` or safetensors file, which appears whole or not at all.
///
/// Expressions stay lazy until the file is written, and are then evaluated one at a time. The
/// [module's page](super) has examples.
#[derive(Default)]
pub struct ArchiveWriter<'a> {
    arrays: Vec<ArrayInfo>,
    contents: Vec<Contents<'a>>,
}

impl<'a> ArchiveWriter<'a> {
    /// A writer with no arrays.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an expression. It is an error if its extents do not agree.
    pub fn add<E: Expr<Elem: Storable> + 'a>(
        &mut self,
        name: &str,
        source: E,
    ) -> Result<&mut Self> {
        let info = source
            .try_shape()
            .and_then(|shape| ArrayInfo::new(name, E::Elem::DTYPE, shape.as_ref()))
            .in_array(name)?;
        Ok(self.push(info, Box::new(move |info, to| decode::write_elements(info, source, to))))
    }

    /// Adds elements of any type, already stored as `info` says. It is an error if the sizes differ.
    pub fn add_bytes(&mut self, info: ArrayInfo, bytes: &'a [u8]) -> Result<&mut Self> {
        let (needed, given) = (info.byte_len(), bytes.len());
        if needed != given {
            return Err(error!(Shape, "{info} needs {needed} bytes, but {given} were given"))
                .in_array(info.name());
        }
        Ok(self.push(info, Box::new(move |_, to| Ok(to.write_all(bytes)?))))
    }

    /// Adds the array `name` of `file` unchanged, whatever its type.
    pub fn copy(&mut self, file: &'a ArrayFile, name: &str) -> Result<&mut Self> {
        let info = file.info(name)?.clone();
        Ok(self.push(info, Box::new(|info, to| Ok(to.write_all(&file.read_bytes(info.name())?)?))))
    }

    fn push(&mut self, info: ArrayInfo, contents: Contents<'a>) -> &mut Self {
        self.arrays.push(info);
        self.contents.push(contents);
        self
    }

    /// Writes a safetensors file. Its arrays are aligned, so they map without a copy.
    #[cfg(feature = "safetensors")]
    pub fn write_safetensors(
        &self,
        path: impl AsRef<Path>,
        metadata: &super::Metadata,
    ) -> Result<()> {
        Output::write_with(path.as_ref(), |file| {
            let mut arrays = self.arrays.clone();
            let mut file = std::io::BufWriter::new(file);
            file.write_all(&super::safetensors_header(&mut arrays, metadata)?)?;
            let mut arrays: Vec<_> = arrays.iter().zip(&self.contents).collect();
            arrays.sort_by_key(|(array, _)| array.offset);
            for (array, write) in arrays {
                write(array, &mut file).in_array(array.name())?;
            }
            Ok(file.flush()?)
        })
    }

    /// Writes a `.npz` file, as `numpy.savez` does. Its arrays are aligned, so they map without a copy.
    #[cfg(feature = "npz")]
    pub fn write_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_zip(path.as_ref(), zip::CompressionMethod::Stored)
    }

    /// Writes a compressed `.npz` file, as `numpy.savez_compressed` does.
    #[cfg(feature = "npz")]
    pub fn write_npz_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_zip(path.as_ref(), zip::CompressionMethod::Deflated)
    }

    #[cfg(feature = "npz")]
    fn write_zip(&self, path: &Path, method: zip::CompressionMethod) -> Result<()> {
        Output::write_with(path, |file| {
            super::array_file::positions(self.arrays.iter().map(ArrayInfo::name))?;
            super::npz::write(file, &mut self.arrays.clone(), &self.contents, method)
        })
    }
}

impl fmt::Debug for ArchiveWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArchiveWriter").field("arrays", &self.arrays).finish_non_exhaustive()
    }
}
