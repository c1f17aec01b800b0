use axisfuse::prelude::*;

fn main() {
    let (a, b) = (Tensor::<f32, 2>::zeros([3, 4]), Tensor::<f32, 2>::zeros([4, 5]));
    let _ = einsum!("ij,jk->il", &a, &b);
}
