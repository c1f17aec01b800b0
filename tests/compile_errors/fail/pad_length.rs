use axisfuse::prelude::*;

fn main() {
    let t = Tensor::<f32, 3>::zeros([2, 3, 4]);
    let _ = t.pad([(1, 1), (1, 1)], Border::Edge);
}
