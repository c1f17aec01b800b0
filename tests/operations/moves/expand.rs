//! Operands that fit themselves to where they are used.

use axisfuse::{ErrorKind, Result, prelude::*, rank::AnyRank};

use super::message;
use crate::common::{Model, Placement, check, tunings};

fn cube() -> Tensor<i32, 3> {
    Tensor::from_fn([2, 3, 4], |[i, j, k]| (100 * i + 10 * j + k) as i32)
}

/// What each element of the cube gives with the elements of a row and of a column beside it.
fn each(value: impl Fn(i32, i32, i32) -> i32) -> Tensor<i32, 3> {
    Tensor::from_fn([2, 3, 4], |[i, j, k]| value(cube()[[i, j, k]], k as i32 + 1, 7 * j as i32))
}

fn row() -> Tensor<i32, 1> {
    Tensor::from([1, 2, 3, 4])
}

fn column() -> Tensor<i32, 2> {
    Tensor::from([[0], [7], [14]])
}

#[test]
fn it_stands_on_either_side_of_an_operator() {
    let (x, row, column) = (cube(), row(), column());
    let (r, c) = (row.expand(), column.expand());
    assert_eq!((&x * r + c).to_tensor(), each(|x, r, c| x * r + c));
    assert_eq!((r - &x).to_tensor(), each(|x, r, _| r - x));
    assert_eq!(((2 * r - c * 3) * &x + -r).to_tensor(), each(|x, r, c| (2 * r - c * 3) * x - r));
    assert_eq!((!r & &x).to_tensor(), each(|x, r, _| !r & x));
    assert_eq!((&x + r).plan().eval(5, 3), 127);
}

#[test]
fn it_is_an_argument_of_methods() {
    let (x, row, column) = (cube(), row(), column());
    assert_eq!(x.clamp(row.expand(), column.expand()).to_tensor(), each(|x, r, c| x.max(r).min(c)));
    let chosen = x.greater(column.expand()).select(row.expand(), -1);
    assert_eq!(chosen.to_tensor(), each(|x, r, c| if x > c { r } else { -1 }));
    assert_eq!(x.flip::<2>().gradient(row.expand()).to_tensor(), each(|_, r, _| 5 - r));

    let (mask, expected) = (row.greater(2).expand(), each(|x, r, _| if r > 2 { -1 } else { x }));
    assert_eq!(mask.select(-1, &x).to_tensor(), expected);
    assert_eq!(mask.select(-1, &x.into_dyn()).to_tensor(), expected.into_dyn());
}

#[test]
fn it_fills_a_destination() -> Result<()> {
    let (row, column) = (row(), column());
    for tuning in tunings() {
        let mut y = cube();
        tuning.scope(|| y += row.expand());
        y -= row.reshape([1, 1, 4]).expand();
        y *= (&column + 1).expand();
        assert_eq!(y, each(|x, _, c| x * (c + 1)));
        tuning.scope(|| y.view_mut().assign(row.expand() + column.expand()));
        assert_eq!(y, each(|_, r, c| r + c));
        Prepared::new(&y, row.expand())?.try_assign(&mut y, row.expand())?;
        assert_eq!(y, each(|_, r, _| r));
    }
    let mut empty = Tensor::zeros([0, 4]);
    empty.try_assign(row.expand())
}

#[test]
fn ranks_may_be_generic_or_known_at_run_time() {
    fn biased<R: AnyRank>(x: impl Expr<Elem = i32, Rank = R>, bias: &Tensor<i32, 1>) -> Vec<i32> {
        (x.lazy() + bias.expand()).to_tensor().into_vec()
    }
    let (expected, x) = (each(|x, r, _| x + r).into_vec(), cube().into_dyn());
    assert_eq!([biased(&cube(), &row()), biased(&x, &row())], [&expected[..]; 2]);
    assert_eq!((&cube() + row().into_dyn().expand()).to_tensor().into_vec(), expected);

    let (x, row) = (Model::<u32>::random(&[5, 33, 70], 1), Model::<u32>::random(&[70], 2));
    let column = Model::<u32>::random(&[33, 1], 3);
    let (r, c) = (row.view().expand(), column.view().expand());
    let expected = Model::from_fn(&x.shape, |at| {
        let (r, c) = (row.at(&at[2..]), column.at(&[at[1], 0]));
        (r.wrapping_sub(c) ^ x.at(at)).wrapping_mul(r)
    });
    check(((r - c) ^ x.view()) * r, &expected, &Placement::default());
}

#[test]
fn the_errors_name_it_where_it_would_help() {
    let (mut y, row, x) = (cube(), row(), cube().into_dyn());
    let shapes =
        "cannot assign an expression of shape [1, 1, 4] to a destination of shape [2, 3, 4]";
    let hint = format!("{shapes}; `.expand()` repeats it to fit");
    assert_eq!(message(y.try_assign(row.reshape([1, 1, 4]))), hint);
    assert!(!message(y.try_assign(row.reshape([1, 4, 1]))).contains("expand"));
    assert_eq!(
        message((&x + row.view().into_dyn()).try_shape()),
        "`+`: shapes [2, 3, 4] and [4] differ in rank; `.expand()` gives the shorter one leading axes"
    );
    assert_eq!(y, cube());
}

#[test]
fn what_cannot_fit_is_refused() {
    let (mut y, three, x) = (cube(), Tensor::from([1, 2, 3]), cube().into_dyn());
    assert_eq!(
        message(y.try_assign(three.expand())),
        "expand: shape [1, 1, 3] cannot become [2, 3, 4]: extent 3 is neither 4 nor 1"
    );
    assert_eq!((&x + three.expand()).try_to_tensor().unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(
        message(row().try_assign(x.expand())),
        "expand: shape [2, 3, 4] has more axes than rank 1"
    );
    let mut short = row().into_dyn();
    assert_eq!(
        message(short.try_assign(x.expand())),
        "expand: shape [2, 3, 4] has more axes than [4]"
    );
    assert_eq!((&short + x.expand()).try_to_tensor().unwrap_err().kind(), ErrorKind::Axis);
    // Only the operand that says so is repeated.
    assert!(y.try_assign(row().reshape([1, 1, 4]) + row().expand()).is_err());
    assert_eq!(y, cube());
}
