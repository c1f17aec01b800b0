//! NumPy's `.npy` format: a signature, a Python dictionary, then the elements.

use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use std::{
    io::{Read, Write},
    path::Path,
};

use npyz::{Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::{
    ArrayFile, ArrayInfo, ByteOrder, DType, Format, Output, Storable,
    array_file::{check_data_len, read_header_text},
    decode,
    fault::Place,
};
use crate::{Error, Expr, Result, TensorOf, error::error, layout::AnyRank};

const MAGIC: &[u8] = b"\x93NUMPY";
/// All that version 1 can hold. Only structured types need more.
const MAX_HEADER: u64 = u16::MAX as u64;
/// NumPy starts the elements at a multiple of this.
pub(super) const ALIGNMENT: usize = 64;

/// NumPy has no bf16. `ml_dtypes` saves it as `<V2`, where two bytes of no type are `|V2`.
const CODES: [(DType, &str); 15] = [
    (DType::Bool, "b1"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::F16, "f2"),
    (DType::BF16, "V2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
    (DType::C64, "c8"),
    (DType::C128, "c16"),
];

/// Reads a `.npy` file into a row-major [`Tensor`](crate::Tensor) or
/// [`DynTensor`](crate::DynTensor). Another type or rank is an error that names the stored ones.
pub fn read_npy<T: Storable, R: AnyRank>(path: impl AsRef<Path>) -> Result<TensorOf<T, R>> {
    let file = ArrayFile::open(path)?;
    match file.format() {
        Format::Npy => file.read(""),
        other => Err(error!(File, "it is a .{other} file, which `ArrayFile` reads by name"))
            .in_file(file.path()),
    }
}

/// Evaluates `source` in memory, and saves it as a `.npy` file that appears whole or not at all.
///
/// ```
/// use axisfuse::{io, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("a.npy");
///
/// io::write_npy(&path, Tensor::from([[1, 2], [3, 4]]).transpose() * 10)?;
/// let back: Tensor<i32, 2> = io::read_npy(&path)?;
/// assert_eq!(back, Tensor::from([[10, 30], [20, 40]]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_npy<E: Expr<Elem: Storable>>(path: impl AsRef<Path>, source: E) -> Result<()> {
    Output::write_with(path.as_ref(), |mut file| {
        let mut info = ArrayInfo::new("", E::Elem::DTYPE, source.try_shape()?.as_ref())?;
        file.write_all(&npy_header(&mut info)?)?;
        decode::write_elements(&info, source, &mut file)
    })
}

/// The bytes that start a `.npy` file of `array`, whose [range](ArrayInfo::byte_range) it sets.
///
/// It is an error if NumPy has no such type.
pub fn npy_header(array: &mut ArrayInfo) -> Result<Vec<u8>> {
    let dtype = array.dtype();
    let (_, code) = (CODES.iter().find(|(known, _)| *known == dtype))
        .ok_or_else(|| error!(Element, "NumPy's formats cannot hold {dtype}"))?;
    let byte_order = match array.byte_order {
        _ if dtype.word() == 1 => '|',
        ByteOrder::Little => '<',
        ByteOrder::Big => '>',
    };
    let fortran = if array.fortran_order { "True" } else { "False" };
    let extents: Vec<_> = array.shape().iter().map(ToString::to_string).collect();
    let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let header = framed(&format!(
        "{{'descr': '{byte_order}{code}', 'fortran_order': {fortran}, 'shape': ({shape}), }}"
    ));
    array.offset = Some(header.len() as u64);
    Ok(header)
}

/// `dictionary` as a padded header of version 1, or of version 2 if it is too long for that.
fn framed(dictionary: &str) -> Vec<u8> {
    let (version, width) = if dictionary.len() + ALIGNMENT < 1 << 16 { (1, 2) } else { (2, 4) };
    let start = MAGIC.len() + 2 + width;
    let end = (start + dictionary.len() + 1).next_multiple_of(ALIGNMENT);
    let len = (end - start).to_le_bytes();
    let mut header = [MAGIC, &[version, 0], &len[..width], dictionary.as_bytes()].concat();
    header.resize(end - 1, b' ');
    header.push(b'\n');
    header
}

/// Reads the header of `size` bytes of `.npy` data, and checks it against that size.
pub(super) fn read_header(name: &str, reader: &mut dyn Read, size: u64) -> Result<ArrayInfo> {
    // The shortest dictionary is longer than either form of the length.
    if size < 12 {
        return Err(error!(File, "truncated: {size} bytes cannot hold a .npy header"));
    }
    let mut signature = [0; 8];
    reader.read_exact(&mut signature)?;
    let width = match signature.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => {
            return Err(error!(
                File,
                ".npy version {major}.{minor} is not one of 1.0, 2.0 and 3.0"
            ));
        }
        _ => {
            return Err(error!(
                File,
                "not .npy data: it starts with \"{}\"",
                signature.escape_ascii()
            ));
        }
    };
    let mut len = [0; 8];
    reader.read_exact(&mut len[..width])?;
    let (len, start) = (u64::from_le_bytes(len), 8 + width as u64);
    let text = read_header_text(reader, len, MAX_HEADER, size - start)?;

    let mut info = interpret(name, String::from_utf8_lossy(&text).trim())?;
    check_data_len(&info, info.byte_len() as u64, size - start - len)?;
    info.offset = Some(start + len);
    Ok(info)
}

/// npyz multiplies extents unchecked, and its parser takes time exponential in the depth of
/// brackets. So it gets only flat dictionaries, and the extents are taken out and read here.
fn interpret(name: &str, text: &str) -> Result<ArrayInfo> {
    if let Some(fields) = text.find("[(") {
        let fields = excerpt(&text[fields..text.rfind(']').map_or(0, |end| end + 1).max(fields)]);
        return Err(error!(Element, "structured dtypes are not supported: {fields}"));
    }
    let count = |pattern| text.matches(pattern).count();
    // The one bracket allowed is that of a time's unit, as in `<M8[ns]`.
    let flat = count("{") == 1 && count("(") == 1 && count("[") == count("8[");
    let parts = text.split_once('(').and_then(|(head, rest)| Some((head, rest.split_once(')')?)));
    let (head, (extents, tail)) = parts.filter(|_| flat).ok_or_else(|| malformed(text))?;
    let header = NpyHeader::from_reader(&framed(&format!("{head}(){tail}"))[..])
        .map_err(|_| malformed(text))?;
    let header = npyz::NpyFile::with_header(header, std::io::empty());
    let npyz::DType::Plain(descr) = header.dtype() else { return Err(malformed(text)) };

    let mut info = ArrayInfo::new(name, dtype_of(&descr)?, &parse_extents(extents)?)?;
    info.fortran_order = header.order() == Order::Fortran;
    if descr.endianness() == Endianness::Big && info.dtype().word() > 1 {
        info.byte_order = ByteOrder::Big;
    }
    Ok(info)
}

fn parse_extents(text: &str) -> Result<Vec<usize>> {
    let parse = |extent: &str| {
        let extent = extent.trim();
        // Python 2 wrote `3L`.
        extent.strip_suffix('L').unwrap_or(extent).parse().map_err(|_| {
            error!(
                File,
                "the extent `{}` is not a number from 0 to {}",
                excerpt(extent),
                usize::MAX
            )
        })
    };
    text.trim().split_terminator(',').map(parse).collect()
}

fn dtype_of(descr: &TypeStr) -> Result<DType> {
    let code = format!("{}{}", descr.type_char().to_str(), descr.size_field());
    let untyped =
        descr.type_char() == TypeChar::RawData && descr.endianness() == Endianness::Irrelevant;
    if let Some(&(dtype, _)) = CODES.iter().find(|(_, known)| *known == code && !untyped) {
        return Ok(dtype);
    }
    let kind = match descr.type_char() {
        TypeChar::Object => "object",
        TypeChar::ByteStr | TypeChar::UnicodeStr => "string",
        TypeChar::DateTime => "datetime",
        TypeChar::TimeDelta => "timedelta",
        TypeChar::RawData => "void",
        _ => "long double",
    };
    Err(error!(Element, "{kind} dtypes are not supported: '{descr}'"))
}

fn malformed(text: &str) -> Error {
    let text = excerpt(text);
    error!(File, "the header is not a dictionary of a known descr, fortran_order and shape: {text}")
}

/// The start of `text`, fit for a message of one line.
fn excerpt(text: &str) -> String {
    const SHOWN: usize = 100;
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    let ellipsis = text.chars().nth(SHOWN).map(|_| '…');
    text.chars().take(SHOWN).map(printable).chain(ellipsis).collect()
}
