use axisfuse::prelude::*;

fn main() {
    let counts = Tensor::<i32, 1>::zeros([4]);
    let _ = counts.exp();
}
