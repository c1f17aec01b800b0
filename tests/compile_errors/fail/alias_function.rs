use axisfuse::prelude::*;

fn main() {
    let mut a = Tensor::<f32, 2>::zeros([2, 2]);
    a.assign(swapaxis::<1, 0>(&a));
}
