//! NumPy's `.npz` format: a zip archive of `.npy` files.

use alloc::{format, string::String, vec::Vec};
use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Write},
};

use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use super::{ArrayInfo, array_file::Entry, fault::Place, npy, writer::Contents};
use crate::{Error, Result, error::error};

/// Deflate cannot expand its input by more than this.
const MAX_RATIO: u64 = 1032;

#[derive(Debug)]
pub(super) struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    /// Reads the directory, and the header of each member.
    pub fn open(file: File, size: u64) -> Result<(Vec<Entry>, Self)> {
        let mut archive = Self(ZipArchive::new(BufReader::new(file)).map_err(refusal)?);
        let mut entries = Vec::new();
        for index in 0..archive.0.len() {
            let member = archive.0.by_index_data(index).map_err(refusal)?;
            let name = member.name().map_err(refusal)?;
            let name = String::from(name.strip_suffix(".npy").unwrap_or(&name));
            let info = archive.describe(index, &name, size);
            entries.push((name, info));
        }
        Ok((entries, archive))
    }

    fn describe(&mut self, index: usize, name: &str, file_size: u64) -> Result<ArrayInfo> {
        let mut member = self.0.by_index(index).map_err(refusal)?;
        let (size, packed) = (member.size(), member.compressed_size());
        let stored = member.compression() == CompressionMethod::Stored;
        let start = member.data_start().expect("an open member has been located");
        let left = file_size.saturating_sub(start);
        if packed > left {
            return Err(error!(File, "truncated: it claims {packed} bytes, but {left} follow"));
        }
        if size > packed.saturating_mul(if stored { 1 } else { MAX_RATIO }) {
            return Err(error!(File, "it claims {size} bytes, which its {packed} cannot hold"));
        }
        let mut info = npy::read_header(name, &mut member, size)?;
        info.offset = info.offset.filter(|_| stored).map(|offset| start + offset);
        Ok(info)
    }

    /// Runs `read` on the elements of a member, then verifies its checksum.
    pub fn with_data<U>(
        &mut self,
        index: usize,
        info: &ArrayInfo,
        read: impl FnOnce(&ArrayInfo, &mut dyn Read) -> Result<U>,
    ) -> Result<U> {
        let mut member = self.0.by_index(index).map_err(refusal)?;
        let header = member.size() - info.byte_len() as u64;
        io::copy(&mut (&mut member).take(header), &mut io::sink())?;
        let value = read(info, &mut member)?;
        // The checksum is compared by the read that finds the end.
        match member.read(&mut [0])? {
            0 => Ok(value),
            _ => Err(error!(File, "too long: more bytes follow the elements of {info}")),
        }
    }
}

pub(super) fn write(
    file: &File,
    arrays: &mut [ArrayInfo],
    contents: &[Contents<'_>],
    method: CompressionMethod,
) -> Result<()> {
    let headers = arrays.iter_mut().map(|array| npy::npy_header(array).in_array(array.name()));
    let headers = headers.collect::<Result<Vec<_>>>()?;
    let mut archive = ZipWriter::new(BufWriter::new(file));
    for ((array, header), write) in arrays.iter().zip(headers).zip(contents) {
        let options = SimpleFileOptions::default()
            .compression_method(method)
            // Half of the 32-bit limit, because deflate can also make data longer.
            .large_file(array.byte_len() > i32::MAX as usize)
            .with_alignment(npy::ALIGNMENT as u16);
        archive.start_file(format!("{}.npy", array.name()), options).map_err(refusal)?;
        archive.write_all(&header)?;
        write(array, &mut archive).in_array(array.name())?;
    }
    Ok(archive.finish().map_err(refusal)?.flush()?)
}

fn refusal(cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => cause.into(),
        ZipError::InvalidArchive(cause) => {
            error!(File, "the zip archive is truncated or damaged: {cause}")
        }
        cause => error!(File, "{cause}"),
    }
}
