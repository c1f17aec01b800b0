use axisfuse::prelude::*;

fn main() {
    let src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let swapped = swapaxis::<2, 0>(&src).to_tensor();
    let _ = swapped[[3, 2, 1]];
}
