use axisfuse::prelude::*;

fn main() {
    let src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let matrix = Tensor::<f32, 2>::zeros([4, 6]);
    let _ = &matrix + &src;
}
