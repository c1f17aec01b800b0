//! What the writers produce and refuse.

use std::fs;

use axisfuse::{
    io::{ArchiveWriter, ArrayFile, ArrayInfo, DType, Metadata, read_npy, write_npy},
    prelude::*,
};

use crate::fixtures::*;

#[test]
fn an_expression_is_saved_in_logical_order() {
    let folder = Folder::new();
    let path = folder.path("a.npy");
    write_npy(&path, Tensor::from([[0u16, 1, 2], [3, 4, 5]]).transpose() + 256).unwrap();
    let header = format!("{:117}\n", dictionary("<u2", false, "3, 2"));
    let data = [0, 1, 3, 1, 1, 1, 4, 1, 2, 1, 5, 1];
    let expected = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &data].concat();
    assert_eq!(fs::read(&path).unwrap(), expected);
}

#[test]
fn a_mapped_file_can_be_replaced_by_an_expression_over_it() {
    let folder = Folder::new();
    let path = folder.file(&npy("|u1", "2, 2", &[1, 2, 3, 4]));
    let file = map(&path);
    let old = file.get::<u8, Rank<2>>("").unwrap();
    write_npy(&path, old.view().transpose()).unwrap();
    assert_eq!(read_npy(&path), Ok(Tensor::from([[1u8, 3], [2, 4]])));
    assert_eq!(old.view(), Tensor::from([[1, 2], [3, 4]]));
}

#[test]
fn arrays_are_aligned_whatever_their_order() {
    let folder = Folder::new();
    let (odd, wide) = (Tensor::from([1u8, 2, 3]), Tensor::from([4usize, 5]));
    let mut writer = ArchiveWriter::new();
    writer.add("odd", &odd).unwrap().add("wide", &wide).unwrap();
    writer.write_npz(folder.path("a")).unwrap();
    writer.write_safetensors(folder.path("b"), &Metadata::new()).unwrap();
    for name in ["a", "b"] {
        let file = map(&folder.path(name));
        let mapped = file.get::<usize, Rank<1>>("wide").unwrap();
        assert!(mapped.is_borrowed() && mapped.view() == wide);
        assert_eq!(file.read("odd").as_ref(), Ok(&odd));
    }
}

#[test]
fn types_of_part_of_a_byte_are_copied() {
    let folder = Folder::new();
    let file = ArrayFile::open(folder.file(&safetensors(&[("a", "F6_E2M3", "4", [0, 3])], b"abc")))
        .unwrap();
    let metadata = Metadata::from([("format".into(), "pt".into())]);
    let mut writer = ArchiveWriter::new();
    writer.copy(&file, "a").unwrap();
    writer.add_bytes(ArrayInfo::new("b", DType::F4, &[2]).unwrap(), b"d").unwrap();
    writer.write_safetensors(file.path(), &metadata).unwrap();

    let copy = ArrayFile::open(file.path()).unwrap();
    assert_eq!(copy.metadata(), &metadata);
    for (name, info, bytes) in [("a", "f6_e2m3 [4]", &b"abc"[..]), ("b", "f4_e2m1 [2]", b"d")] {
        assert_eq!(copy.info(name).unwrap().to_string(), info);
        assert_eq!(copy.read_bytes(name).unwrap(), bytes);
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused_and_the_old_file_kept() {
    let folder = Folder::new();
    let old = npy(">u2", "1,", &[0, 1]);
    let path = folder.file(&old);
    let check = |writer: &ArchiveWriter<'_>, npz, cause: &str| {
        let result = match npz {
            true => writer.write_npz(&path),
            false => writer.write_safetensors(&path, &Metadata::new()),
        };
        assert_eq!(result.unwrap_err().to_string(), format!("{}: {cause}", path.display()));
        assert_eq!(fs::read(&path).unwrap(), old);
        assert_eq!(folder.names(), ["input"]);
    };
    let empty = |arrays: &[(&str, DType)]| {
        let mut writer = ArchiveWriter::new();
        for &(name, dtype) in arrays {
            writer.add_bytes(ArrayInfo::new(name, dtype, &[0]).unwrap(), &[]).unwrap();
        }
        writer
    };
    for npz in [false, true] {
        check(&empty(&[("a", DType::U8), ("a", DType::I8)]), npz, "two arrays are named \"a\"");
    }
    check(
        &empty(&[("a", DType::C128)]),
        false,
        "array \"a\": safetensors cannot hold Complex<f64>",
    );
    check(
        &empty(&[("a", DType::F8E5M2)]),
        true,
        "array \"a\": NumPy's formats cannot hold f8_e5m2",
    );
    let reserved = "array \"__metadata__\": safetensors keeps this name for its metadata";
    check(&empty(&[("__metadata__", DType::U8)]), false, reserved);
    let file = ArrayFile::open(&path).unwrap();
    let big_endian = "safetensors cannot hold bytes in big-endian order";
    check(ArchiveWriter::new().copy(&file, "").unwrap(), false, big_endian);

    let info = ArrayInfo::new("a", DType::F32, &[2]).unwrap();
    let short = ArchiveWriter::new().add_bytes(info, &[0; 7]).unwrap_err();
    assert_eq!(short.to_string(), "array \"a\": f32 [2] needs 8 bytes, but 7 were given");
}
