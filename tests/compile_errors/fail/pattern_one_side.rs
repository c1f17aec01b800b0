use axisfuse::prelude::*;

fn main() {
    let img = Tensor::<f32, 3>::zeros([3, 4, 6]);
    let _ = rearrange!(&img, "c h w -> h w k").to_tensor();
}
