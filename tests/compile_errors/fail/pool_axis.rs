use axisfuse::prelude::*;

fn main() {
    let image = Tensor::<f32, 3>::zeros([3, 4, 4]);
    let _ = image.max_pool(axes![2, 3], Window::tiled([2, 2]));
}
