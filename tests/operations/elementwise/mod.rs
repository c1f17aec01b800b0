//! Functions of elements, sources and matrix products.

mod accuracy;
mod by_lane;
#[cfg(feature = "num-complex")]
mod complex;
mod division;
mod double;
mod functions;
#[cfg(feature = "half")]
mod halves;
mod lanes;
mod paths;
#[cfg(feature = "matrixmultiply")]
mod products;
#[cfg(feature = "rand")]
mod random;
mod sources;

use axisfuse::{ErrorKind, prelude::*};

/// Checks that assigning `expr` to a destination of `shape` fails as told, and writes nothing.
#[track_caller]
fn assert_refused<E: Expr<Elem: crate::common::Sample, Rank = Rank<N>>, const N: usize>(
    expr: E,
    shape: [usize; N],
    (kind, message): (ErrorKind, &str),
) {
    let before = Tensor::<_, N>::full(shape, crate::common::Sample::scrambled(1));
    for tuning in crate::common::tunings() {
        let mut dst = before.clone();
        let error = tuning.scope(|| dst.try_assign(expr)).0.expect_err("no error");
        let text = error.to_string();
        assert_eq!((error.kind(), text.split(" (at ").next().unwrap()), (kind, message));
        assert_eq!(dst, before);
    }
}
