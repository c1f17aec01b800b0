use axisfuse::prelude::*;

fn main() {
    let src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let _ = src.sum_axes(axes![2, -1]);
}
