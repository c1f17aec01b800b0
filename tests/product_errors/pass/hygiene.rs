//! The macro needs no import, and takes its pattern from a constant too.

const PATTERN: &str = "ij,j->i";

fn main() {
    let (m, v) = (axisfuse::Tensor::from([[1.0, 2.0]]), axisfuse::Tensor::from([3.0, 4.0]));
    let mut dst = axisfuse::Tensor::from([0.0]);
    dst.assign(axisfuse::einsum!(PATTERN, &m, &v));
    assert_eq!(dst.as_slice(), [11.0]);
}
