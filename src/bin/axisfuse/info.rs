//! The listing of a file.

use std::{
    io::{self, Write},
    path::Path,
};

use axisfuse::io::{ArrayFile, ArrayInfo, ByteOrder};
use indicatif::HumanBytes;

use crate::{Result, fault, printable};

fn describe(info: &ArrayInfo) -> String {
    let notes = [
        (info.byte_order() == ByteOrder::Big, ", big-endian"),
        (info.fortran_order(), ", Fortran order"),
        (info.byte_range().is_none(), ", compressed"),
    ];
    let notes: String = notes.iter().filter_map(|&(holds, note)| holds.then_some(note)).collect();
    format!("{info}, {}{notes}", HumanBytes(info.byte_len() as u64))
}

/// Lists every tensor that can be read, and then fails if one cannot.
pub fn print(path: &Path) -> Result<()> {
    let file = ArrayFile::open(path)?;
    let width = file.names().map(|name| printable(name).chars().count()).max().unwrap_or(0);
    // One freakish name should not indent all the others.
    let (width, gap) = (width.min(80), if width > 0 { "  " } else { "" });
    let tensors = file.names().filter_map(|name| file.info(name).ok());
    let tensors =
        tensors.map(|info| format!("{:width$}{gap}{}", printable(info.name()), describe(info)));
    let metadata = file.metadata().iter().map(|(key, text)| format!("metadata {key:?}: {text:?}"));
    let mut out = io::stdout().lock();
    match tensors.chain(metadata).try_for_each(|line| writeln!(out, "{line}")) {
        // A reader such as `head` may stop early.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(fault(Path::new("standard output"), "", cause))
        }
        _ => Ok(file.names().try_for_each(|name| file.info(name).map(drop))?),
    }
}
