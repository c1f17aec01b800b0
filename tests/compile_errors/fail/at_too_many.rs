use axisfuse::prelude::*;

fn main() {
    let m = Tensor::from([[1, 2], [3, 4]]);
    let _ = m.at((0, .., 1));
}
