//! Joining, padding, cropping and upsampling, and lookups of indices.

mod errors;
mod indexing;
mod lookups;
mod paths;
mod periodic;
mod shapes;

use axisfuse::prelude::*;
use proptest::prelude::*;

use crate::common::{Model, Placement, Sample, check, order_of, orders, placement, signed};

/// Where an operand and a result lie, and what stands between a node and its destination.
#[derive(Clone, Debug)]
struct Setting {
    source: Placement,
    target: Placement,
    order: Vec<usize>,
    step: isize,
}

fn settings() -> impl Strategy<Value = Setting> {
    (placement(), placement(), orders(), prop::sample::select(vec![1, 1, 1, 1, -1, 2, -3]))
        .prop_map(|(source, target, order, step)| Setting { source, target, order, step })
}

impl Setting {
    /// Checks a node under a permutation and a stepped slice: as a copy, which hands it the
    /// destination, and inside a function, which hands it staging buffers.
    #[track_caller]
    fn check<T: Sample>(&self, node: impl Expr<Elem = T, Rank = Dyn>, expected: &Model<T>) {
        assert_eq!(node.shape(), expected.shape);
        let order = order_of(&self.order, expected.shape.len());
        let permuted = expected.permute(&order);
        // A leading axis lets rank 0 be sliced too.
        let mut shape = permuted.shape.clone();
        shape.insert(0, 1);
        let (permuted, last) = (permuted.reshape(&shape), shape.len() - 1);
        let mut kept: Vec<usize> = (0..shape[last]).collect();
        if self.step < 0 {
            kept.reverse();
        }
        let kept: Vec<_> = kept.into_iter().step_by(self.step.unsigned_abs()).collect();
        let expected = permuted.take(last, &kept);
        let moved = node.permute(&signed(&order)[..]).unwrap().insert_axis::<0>();
        let moved = moved.slice::<-1>(Slice::new(.., self.step));
        check(moved, &expected, &self.target);
        check(moved.map(|value| value), &expected, &self.target);
    }
}

/// `count` scattered indices below `extent`: as given to the crate, half of them from the end, and
/// from the start.
fn scattered(count: usize, extent: usize) -> (Vec<i64>, Vec<usize>) {
    let bits = Model::<u32>::random(&[count], 7).data;
    let plain: Vec<usize> = bits.iter().map(|&bits| (bits >> 1) as usize % extent).collect();
    let given =
        plain.iter().zip(&bits).map(|(&i, &bits)| i as i64 - i64::from(bits & 1) * extent as i64);
    (given.collect(), plain)
}
