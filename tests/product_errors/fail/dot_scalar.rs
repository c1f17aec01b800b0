use axisfuse::prelude::*;

fn main() {
    let (a, b) = (Tensor::<f32, 2>::zeros([3, 4]), Tensor::<f32, 0>::zeros([]));
    let _ = a.dot(&b);
}
