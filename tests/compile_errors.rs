//! The wording of compile errors. After a deliberate change, run with `TRYBUILD=overwrite` and read
//! the difference.

use std::{fs, path::Path};

#[test]
fn mistakes_fail_to_compile() {
    let cases = trybuild::TestCases::new();
    // With a passing case in the run, trybuild builds and does not just check, which it must to
    // reach const assertions.
    cases.pass("tests/compile_errors/pass/*.rs");
    cases.compile_fail("tests/compile_errors/fail/*.rs");
}

#[test]
fn no_error_shows_type_level_numbers() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_errors/fail");
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&file).unwrap();
        assert!(!text.contains("UInt") && !text.contains("typenum"), "{}", file.display());
    }
}
