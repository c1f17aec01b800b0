//! References for the operations along one axis. The random trees use them too.

use axisfuse::Element;

use crate::common::Model;

/// What `work` makes of each lane along `axis`, cut to `len` results.
pub fn by_lane<T: Element, U: Element>(
    model: &Model<T>,
    axis: usize,
    len: usize,
    work: impl Fn(&[T]) -> Vec<U>,
) -> Model<U> {
    let (results, mut shape) = (model.reduce(&[axis], work), model.shape.clone());
    shape[axis] = len;
    Model::from_fn(&shape, |index| {
        let others = index.iter().zip(&shape).enumerate().filter(|&(k, _)| k != axis);
        results.data[others.fold(0, |lane, (_, (i, extent))| lane * extent + i)][index[axis]]
    })
}

/// The positions of `values` in a stable order, in which NaN is greatest.
pub fn order<T: PartialOrd + Copy>(values: &[T], descending: bool) -> Vec<usize> {
    let is_nan = |x: T| x.partial_cmp(&x).is_none();
    let compare = |a: T, b: T| a.partial_cmp(&b).unwrap_or(is_nan(a).cmp(&is_nan(b)));
    let mut all: Vec<_> = (0..values.len()).collect();
    all.sort_by(|&i, &j| {
        if descending { compare(values[j], values[i]) } else { compare(values[i], values[j]) }
    });
    all
}
