//! Files assembled from the formats' definitions, without the crate.

use std::{
    fs,
    io::{Cursor, Write},
    path::{Path, PathBuf},
};

use axisfuse::io::MappedFile;
use tempfile::TempDir;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, bytes: &[u8]) -> PathBuf {
        let path = self.path("input");
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = fs::read_dir(&self.0).unwrap().flatten().map(name).collect();
        names.sort();
        names
    }
}

pub fn map(path: &Path) -> MappedFile {
    // SAFETY: each test has its own folder, and rewrites no file that it has mapped.
    unsafe { MappedFile::open(path) }.unwrap()
}

/// A version 2 file whose data starts `skew` bytes past a multiple of 64.
pub fn npy_text(dictionary: &str, skew: usize, data: &[u8]) -> Vec<u8> {
    let len = (13 + dictionary.len()).next_multiple_of(64) + skew - 12;
    let text = format!("{dictionary}{}\n", " ".repeat(len - 1 - dictionary.len()));
    [b"\x93NUMPY\x02\x00", &(len as u32).to_le_bytes()[..], text.as_bytes(), data].concat()
}

pub fn dictionary(descr: &str, fortran: bool, shape: &str) -> String {
    let fortran = if fortran { "True" } else { "False" };
    format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}")
}

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_text(&dictionary(descr, false, shape), 0, data)
}

pub fn npz(members: &[(&str, &[u8])], compressed: bool) -> Vec<u8> {
    let method = if compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each tensor is a name, a dtype, a shape and offsets.
pub fn safetensors(tensors: &[(&str, &str, &str, [u64; 2])], data: &[u8]) -> Vec<u8> {
    let entry = |(name, dtype, shape, offsets): &(_, _, _, _)| {
        format!(r#""{name}":{{"dtype":"{dtype}","shape":[{shape}],"data_offsets":{offsets:?}}}"#)
    };
    let json = format!("{{{}}}", tensors.iter().map(entry).collect::<Vec<_>>().join(","));
    [&(json.len() as u64).to_le_bytes(), json.as_bytes(), data].concat()
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(|state| (state >> 56) as u8).take(len).collect()
}
