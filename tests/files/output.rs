//! Output appears whole or not at all.

use std::{fs, io::Write, panic::catch_unwind, path::Path};

use axisfuse::{
    io::{Output, write_npy},
    prelude::*,
};

use crate::fixtures::Folder;

fn replace(path: &Path, bytes: &[u8]) {
    let output = Output::create(path).unwrap();
    output.file().write_all(bytes).unwrap();
    output.commit().unwrap();
}

#[test]
fn the_old_file_stays_until_the_commit() {
    let folder = Folder::new();
    let path = folder.file(b"old");
    let output = Output::create(&path).unwrap();
    output.file().write_all(b"half").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    drop(output);

    let (two, three) = (Tensor::from([1, 2]), Tensor::from([1, 2, 3]));
    assert!(write_npy(&path, &two + &three).is_err());
    assert!(catch_unwind(|| write_npy(&path, &two / 0)).is_err());
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.names(), ["input"]);

    replace(&path, b"new");
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(folder.names(), ["input"]);
}

#[test]
fn a_failed_commit_leaves_nothing() {
    let folder = Folder::new();
    let path = folder.path("taken");
    let output = Output::create(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(output.commit().unwrap_err().to_string().contains("taken: "));
    assert_eq!(folder.names(), ["taken"]);

    assert!(Output::create(&path).unwrap_err().to_string().contains("it is a directory"));
    assert!(
        Output::create(folder.path("absent/a")).unwrap_err().to_string().contains("absent/a: ")
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_permissions_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    let (link, target) = (folder.path("link"), folder.path("target"));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    replace(&link, b"first");
    assert_eq!(mode(&target), mode(&folder.file(b"as any new file")));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o754)).unwrap();
    replace(&link, b"second");
    assert!(link.is_symlink());
    assert_eq!((&fs::read(&target).unwrap()[..], mode(&target)), (&b"second"[..], 0o754));

    symlink("loop", folder.path("loop")).unwrap();
    assert!(Output::create(folder.path("loop")).is_err());
}
