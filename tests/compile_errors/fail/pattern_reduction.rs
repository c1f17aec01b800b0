use axisfuse::prelude::*;

fn main() {
    let img = Tensor::<f32, 3>::zeros([3, 4, 6]);
    let _ = reduce!(&img, "c h w -> c", median).to_tensor();
}
