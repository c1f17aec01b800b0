use axisfuse::prelude::*;

fn main() {
    let src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let mut dst = Tensor::<f32, 3>::zeros([4, 3, 2]);
    dst.assign(swapaxis::<2, 0>(&src));
}
