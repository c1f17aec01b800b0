use axisfuse::prelude::*;

fn main() {
    let mut row = Tensor::from([1, 2]);
    row.assign(Tensor::from([[1, 2]]).expand());
}
