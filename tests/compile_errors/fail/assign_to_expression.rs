use axisfuse::prelude::*;

fn main() {
    let mut d = Tensor::from([[1, 2], [3, 4]]);
    d.slice::<0>(1..).assign(0);
}
