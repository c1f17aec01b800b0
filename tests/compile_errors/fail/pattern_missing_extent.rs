use axisfuse::prelude::*;

fn main() {
    let img = Tensor::<f32, 3>::zeros([3, 4, 6]);
    let _ = repeat!(&img, "c h w -> n c h w").to_tensor();
}
