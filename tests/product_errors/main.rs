//! The wording of the compile errors of `einsum!` and `dot`. After a deliberate change, run with
//! `TRYBUILD=overwrite` and read the difference.

#[test]
fn wrong_products_do_not_compile() {
    let cases = trybuild::TestCases::new();
    cases.pass("tests/product_errors/pass/*.rs");
    cases.compile_fail("tests/product_errors/fail/*.rs");
}
