//! Which formulas get one loop.

use crate::{loops::Formula, prelude::*};

fn fuses<E: Expr>(_: E) -> bool {
    <E::Formula as Formula>::MIX.fuses()
}

#[test]
fn only_functions_that_hold_others_back_are_parted() {
    let (x, n) = (&Tensor::from([1.0f32]), &Tensor::from([1i32]));
    assert!(fuses(x.powf(x) / x + x.powf(2.0)) && fuses((x - 1.0).powi(2)));
    assert!(!fuses(x + x.powi(3) * 0.5));
    assert!(fuses(x.map(|it| it) * x / x + x * x - x) && fuses((n + n) / 7));
    assert!(!fuses(x.powf(0.7).powi(2)) && !fuses(x.powi(2) + x.powi(3)));
    assert!(!fuses(x.map(f32::atan).powf(x)) && !fuses((n / 7).cast::<f32>().powf(x)));
}
