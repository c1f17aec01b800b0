use axisfuse::prelude::*;

fn main() {
    let mut y = Tensor::from([[1, 2], [3, 4]]);
    y += &Tensor::from([10, 20]);
}
