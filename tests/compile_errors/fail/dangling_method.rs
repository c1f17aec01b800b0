use axisfuse::prelude::*;

fn main() {
    let mut dst = Tensor::<f32, 2>::zeros([2, 2]);
    let swapped = {
        let src = Tensor::<f32, 2>::zeros([2, 2]);
        src.swapaxis::<1, 0>()
    };
    dst.assign(swapped);
}
