//! One reader for every format.

use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use core::fmt;
use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use super::{ArrayInfo, Storable, decode, fault::Place};
use crate::{Result, TensorOf, error::error, layout::AnyRank};

/// The text that a safetensors file carries beside its tensors.
pub type Metadata = BTreeMap<String, String>;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's file of one array. It needs the feature `npy`.
    Npy,
    /// NumPy's zip archive of arrays. It needs the feature `npz`.
    Npz,
    /// A checkpoint of named tensors. It needs the feature `safetensors`.
    Safetensors,
}

impl Format {
    /// Tells the formats apart by their first bytes.
    fn of(file: &mut File) -> Result<Self> {
        let mut start = Vec::new();
        file.take(9).read_to_end(&mut start)?;
        file.rewind()?;
        match start[..] {
            [] => Err(error!(File, "the file is empty")),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Self::Npy),
            // Safetensors has no signature: eight bytes of length, which are not text, then JSON.
            [_, _, _, _, _, _, _, high, b'{' | b' ' | b'\n']
                if !high.is_ascii_graphic() && !high.is_ascii_whitespace() =>
            {
                Ok(Self::Safetensors)
            }
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Ok(Self::Npz),
            _ => Err(error!(
                File,
                "not a .npy, .npz or safetensors file: it starts with \"{}\"",
                start.escape_ascii()
            )),
        }
    }
}

/// The usual extension, which is also the name of the feature.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Npy => "npy",
            Self::Npz => "npz",
            Self::Safetensors => "safetensors",
        })
    }
}

/// A name, and its array or the reason why that cannot be read.
pub(super) type Entry = (String, Result<ArrayInfo>);

#[derive(Debug)]
enum Source {
    Plain(File),
    #[cfg(feature = "npz")]
    Zip(super::npz::Archive),
}

/// An open `.npy`, `.npz` or safetensors file, whose header has been checked against its size.
///
/// The [module's page](super) has examples. Every error names the file.
#[derive(Debug)]
pub struct ArrayFile {
    path: PathBuf,
    format: Format,
    entries: Vec<Entry>,
    positions: BTreeMap<String, usize>,
    metadata: Metadata,
    source: Mutex<Source>,
}

impl ArrayFile {
    /// Reads the header, and no elements. The contents decide the format, not the extension.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        open_regular(path).and_then(|file| Self::from_file(path, file)).in_file(path)
    }

    pub(super) fn from_file(path: &Path, mut file: File) -> Result<Self> {
        let size = file.metadata()?.len();
        let format = Format::of(&mut file)?;
        let (entries, metadata, source): (Vec<Entry>, _, _) = match format {
            #[cfg(feature = "npy")]
            Format::Npy => {
                let info = super::npy::read_header("", &mut file, size)?;
                ([(String::new(), Ok(info))].into(), Metadata::new(), Source::Plain(file))
            }
            #[cfg(feature = "npz")]
            Format::Npz => {
                let (entries, archive) = super::npz::Archive::open(file, size)?;
                (entries, Metadata::new(), Source::Zip(archive))
            }
            #[cfg(feature = "safetensors")]
            Format::Safetensors => {
                let (entries, metadata) = super::safetensors::read_header(&mut file, size)?;
                (entries, metadata, Source::Plain(file))
            }
            #[cfg(not(all(feature = "npz", feature = "safetensors")))]
            _ => return Err(error!(File, "reading it needs axisfuse's feature `{format}`")),
        };
        let positions = positions(entries.iter().map(|(name, _)| &name[..]))?;
        Ok(Self { path: path.into(), format, entries, positions, metadata, source: source.into() })
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The metadata of a safetensors file. The other formats have none.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The names, in the order of storage. A `.npy` file has one, which is empty.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(|(name, _)| &name[..])
    }

    /// Describes the array `name`.
    ///
    /// It is an error if there is none, or if it is a member of a `.npz` file that cannot be read,
    /// such as an array of objects. The other members stay readable.
    pub fn info(&self, name: &str) -> Result<&ArrayInfo> {
        let position = self.positions.get(name).ok_or_else(|| self.missing(name));
        let info = &self.entries[*position.in_file(&self.path)?].1;
        info.as_ref().map_err(Clone::clone).in_array(name).in_file(&self.path)
    }

    fn missing(&self, name: &str) -> crate::Error {
        const SHOWN: usize = 8;
        let names: Vec<_> = self.names().take(SHOWN).collect();
        let rest = match self.entries.len() - names.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        error!(File, "no array is named {name:?}; it holds {names:?}{rest}")
    }

    /// Reads the array `name` into a row-major [`Tensor`](crate::Tensor) or
    /// [`DynTensor`](crate::DynTensor). Another type or rank is an error that names the stored ones.
    pub fn read<T: Storable, R: AnyRank>(&self, name: &str) -> Result<TensorOf<T, R>> {
        self.with_data(name, |info, reader| {
            info.check::<T, R>()?;
            decode::read_tensor(info, reader)
        })
    }

    /// Reads the elements of `name` as they are stored, of any type, but uncompressed.
    pub fn read_bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.with_data(name, decode::read_words)
    }

    /// Runs `read` on a reader that stands at the first element of `name`.
    fn with_data<U>(
        &self,
        name: &str,
        read: impl FnOnce(&ArrayInfo, &mut dyn Read) -> Result<U>,
    ) -> Result<U> {
        let info = self.info(name)?;
        // Every use seeks first, so a panic leaves nothing behind that matters.
        let result = match &mut *self.source.lock().unwrap_or_else(PoisonError::into_inner) {
            Source::Plain(file) => {
                let start = info.offset.expect("only zip members are compressed");
                file.seek(SeekFrom::Start(start)).map_err(Into::into).and_then(|_| read(info, file))
            }
            #[cfg(feature = "npz")]
            Source::Zip(archive) => archive.with_data(self.positions[name], info, read),
        };
        result.in_array(name).in_file(&self.path)
    }
}

/// Opens a file whose size is known. It asks first, because opening a pipe can wait for ever.
pub(super) fn open_regular(path: &Path) -> Result<File> {
    super::output::check_regular(&fs::metadata(path)?)?;
    Ok(File::open(path)?)
}

/// The position of each name, or an error if one is repeated.
pub(super) fn positions<'a>(
    names: impl Iterator<Item = &'a str>,
) -> Result<BTreeMap<String, usize>> {
    let mut positions = BTreeMap::new();
    for (position, name) in names.enumerate() {
        if positions.insert(name.into(), position).is_some() {
            return Err(error!(File, "two arrays are named {name:?}"));
        }
    }
    Ok(positions)
}

/// Reads a header that claims `len` bytes, of the `left` that the file still has.
pub(super) fn read_header_text(
    reader: &mut dyn Read,
    len: u64,
    limit: u64,
    left: u64,
) -> Result<Vec<u8>> {
    if len > limit {
        return Err(error!(File, "the header claims {len} bytes, above the limit of {limit}"));
    }
    if len > left {
        return Err(error!(File, "truncated: the header claims {len} bytes, but {left} follow"));
    }
    let mut text = alloc::vec![0; len as usize];
    reader.read_exact(&mut text)?;
    Ok(text)
}

/// Checks that the bytes after a header are as many as it says.
pub(super) fn check_data_len(what: &dyn fmt::Display, needed: u64, left: u64) -> Result<()> {
    if needed == left {
        return Ok(());
    }
    let fault = if left < needed { "truncated" } else { "too long" };
    Err(error!(File, "{fault}: {what} needs {needed} bytes, but {left} follow the header"))
}
