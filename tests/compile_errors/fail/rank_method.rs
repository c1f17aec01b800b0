use axisfuse::prelude::*;

fn main() {
    let src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let mut dst = Tensor::<f32, 2>::zeros([4, 6]);
    dst.assign(src.swapaxis::<2, 0>());
}
