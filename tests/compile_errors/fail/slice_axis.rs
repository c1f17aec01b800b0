use axisfuse::prelude::*;

fn main() {
    let mut src = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let _ = src.view_mut().slice::<3>(1..);
}
