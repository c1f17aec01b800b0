//! The advice in each compile error is followed, and gives the right answer.

use axisfuse::prelude::*;

/// Checks that a case of `tests/compile_errors` gives the advice that the test then follows.
macro_rules! advises {
    ($case:literal, $advice:literal) => {
        assert!(
            include_str!(concat!("../compile_errors/fail/", $case, ".stderr")).contains($advice)
        )
    };
}

fn matrix() -> Tensor<i32, 2> {
    Tensor::from([[1, 2], [3, 4]])
}

#[test]
fn an_owned_tensor_is_borrowed() {
    advises!("owned_operand", "`&a + &b`");
    let (a, b) = (matrix(), matrix());
    assert_eq!((&a + &b).to_tensor(), Tensor::from([[2, 4], [6, 8]]));
    // The advice must not come from an impl that would hide this one.
    use std::ops::Add;
    assert_eq!(a.add(&b).sum(), 20);
}

#[test]
fn real_elements_are_cast() {
    advises!("element_operator", "the method `cast`");
    let halves = Tensor::full([2, 2], 0.5f32);
    assert_eq!(
        (&halves * matrix().cast::<f32>()).to_tensor(),
        Tensor::from([[0.5, 1.0], [1.5, 2.0]])
    );
}

#[test]
fn a_part_is_assigned_through_a_mutable_view() {
    advises!("assign_to_expression", "`t.view_mut().slice::<0>(1..).assign(e)`");
    advises!("assign_to_expression", "`t.at_mut(1..).assign(e)`");
    let (mut t, mut u, e) = (matrix(), matrix(), 0);
    t.view_mut().slice::<0>(1..).assign(e);
    u.at_mut(1..).assign(e);
    assert_eq!([t, u], [0; 2].map(|_| Tensor::from([[1, 2], [0, 0]])));
}

#[test]
fn a_rank_is_expanded_kept_or_reshaped() {
    advises!("rank_bias", "`.expand()`");
    advises!("rank_operator", "`.expand()`");
    let (mut y, bias) = (matrix(), Tensor::from([10, 20]));
    y += bias.expand();
    assert_eq!(y, Tensor::from([[11, 22], [13, 24]]));
    assert_eq!((bias.expand() + &matrix()).to_tensor(), y);

    advises!("reduce_rank", "`.keep_axes()`");
    y.assign(&matrix() - matrix().min_axis::<1>().keep_axes());
    assert_eq!(y, Tensor::from([[0, 1], [0, 1]]));

    advises!("rank_method", "`.reshape(..)`");
    y.assign(Tensor::from([[[1, 2]], [[3, 4]]]).swapaxis::<2, 0>().reshape([2, 2]));
    assert_eq!(y, Tensor::from([[1, 3], [2, 4]]));
}

#[test]
fn the_function_swapaxis_gets_its_types_or_becomes_the_method() {
    let src = matrix();
    advises!("function_then_index", "consider giving `swapped` an explicit type");
    let swapped: Tensor<i32, 2> = swapaxis::<1, 0>(&src).to_tensor();
    assert_eq!(swapped[[0, 1]], 3);

    advises!("function_then_method", "`e.swapaxis::<A, B>()`");
    assert_eq!(src.swapaxis::<1, 0>().map(|x| -x).to_tensor()[[0, 1]], -3);

    let wide = Tensor::from([[1.0f32, 2.0, 6.0]]);
    let (sum, greatest): (f32, f32) =
        (swapaxis::<1, 0>(&wide).sum(), swapaxis::<1, 0>(&wide).max());
    assert_eq!((sum, greatest, swapaxis::<1, 0>(&wide).shape()[0]), (9.0, 6.0, 3));
    assert!(swapaxis::<2, 0>(&wide.into_dyn()).try_shape().is_err());
}
