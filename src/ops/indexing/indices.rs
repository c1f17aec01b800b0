//! A list of indices, and its checks.

use crate::{Result, error::error, layout::Integer, loops::position, tuning::Tuning};

/// Indices into one axis. Negative ones count from its end.
#[derive(Clone, Copy, Debug)]
pub struct Indices<'i, I> {
    pub list: &'i [I],
    /// The least extent that has them all. Each node above checks the shape, which must not cost a
    /// pass over the list.
    needed: u64,
}

/// The index that an axis must reach to have `index`.
#[inline(always)]
fn depth(index: impl Integer) -> u64 {
    let index = index.widen();
    (if index < 0 { !index } else { index }) as u64
}

impl<'i, I: Integer> Indices<'i, I> {
    /// The least extent that has them all.
    pub fn needed(&self) -> u64 {
        self.needed
    }

    pub fn new(list: &'i [I]) -> Self {
        let mut deepest = None;
        Tuning::current().isa.vectorised(
            #[inline(always)]
            || deepest = list.iter().map(|&index| depth(index)).reduce(u64::max),
        );
        Self { list, needed: deepest.map_or(0, |depth| depth.saturating_add(1)) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Index number `k`, from the start of an axis of `extent` for which the list has been checked.
    #[inline(always)]
    pub fn get(&self, k: usize, extent: usize) -> usize {
        position(self.list[k], extent)
    }

    /// Checks that all are within `axis` of `shape`.
    pub fn check(&self, operation: &str, axis: usize, shape: &[usize]) -> Result<()> {
        let extent = shape[axis] as u64;
        if self.needed <= extent {
            return Ok(());
        }
        let k = self.list.iter().take_while(|&&index| depth(index) < extent).count();
        Err(error!(
            Index,
            "{operation}: index {}, at position {k}, is out of range for axis {axis} of shape {shape:?}",
            self.list[k].widen()
        ))
    }

    /// Checks that there is one for each row of `shape`, and that it is within the row.
    pub fn check_rows(&self, operation: &str, shape: &[usize]) -> Result<()> {
        let Some((_, leading)) = shape.split_last() else {
            return Err(error!(Axis, "{operation}: rank 0 has no rows"));
        };
        let rows: usize = leading.iter().product();
        if rows != self.len() {
            return Err(error!(
                Shape,
                "{operation}: shape {shape:?} has {rows} rows, but there are {} indices",
                self.len()
            ));
        }
        self.check(operation, leading.len(), shape)
    }
}
