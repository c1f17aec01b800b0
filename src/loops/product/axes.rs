//! A box of a product as a list of axes, each of which runs through two of its tensors or all three.

use arrayvec::ArrayVec;

use super::tiles::Offsets;
use crate::layout::MAX_RANK;

/// The first factor, the second and the result are tensors 0, 1 and 2.
pub const RESULT: usize = 2;

/// An item for each axis of the result, and for each that is summed.
pub type List<T> = ArrayVec<T, { 2 * MAX_RANK }>;

/// The tensors that an axis runs through. Each of the first three has the number of the one it misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Columns,
    Rows,
    Terms,
    Batch,
}

impl Group {
    #[inline]
    pub fn is_in(self, tensor: usize) -> bool {
        self as usize != tensor
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub extent: usize,
    pub group: Group,
    /// A factor that is not in memory has the strides of a copy in the order that suits it.
    pub strides: Offsets,
    /// The steps through the row-major positions of such factors.
    pub positions: [isize; 2],
}

#[derive(Clone, Debug)]
pub struct Axes {
    pub list: List<Axis>,
    pub in_memory: [bool; 3],
    /// The bytes in an element.
    pub size: usize,
    /// The bytes of the three tensors that only other boxes of the product have.
    pub outside: f64,
}

impl Axes {
    /// Joins the axes that are one in all three tensors, and leaves at least one.
    pub fn join(&mut self) {
        let Self { ref mut list, size, .. } = *self;
        list.retain(|axis| axis.extent > 1);
        let continues = |inner: &Axis, outer: &Axis| {
            let follows = |(step, next): (&isize, &isize)| {
                step.checked_mul(inner.extent as isize) == Some(*next)
            };
            inner.group == outer.group
                && inner.strides.iter().zip(&outer.strides).all(follows)
                && inner.positions.iter().zip(&outer.positions).all(follows)
        };
        let mut inner = 0;
        while inner < list.len() {
            match (0..list.len()).find(|&it| it != inner && continues(&list[inner], &list[it])) {
                Some(outer) => {
                    list[inner].extent *= list[outer].extent;
                    list.remove(outer);
                    inner -= usize::from(outer < inner);
                }
                None => inner += 1,
            }
        }
        if list.is_empty() {
            let strides = [size as isize, size as isize, 0];
            list.push(Axis { extent: 1, group: Group::Terms, strides, positions: [0; 2] });
        }
    }

    /// Exchanges the factors.
    pub fn swap(&mut self) {
        self.in_memory.swap(0, 1);
        for axis in &mut self.list {
            axis.strides.swap(0, 1);
            axis.positions.swap(0, 1);
            axis.group = match axis.group {
                Group::Columns => Group::Rows,
                Group::Rows => Group::Columns,
                group => group,
            };
        }
    }

    /// The product of the extents in each group.
    pub fn volumes(&self) -> [f64; 4] {
        let mut volumes = [1.0; 4];
        self.list.iter().for_each(|axis| volumes[axis.group as usize] *= axis.extent as f64);
        volumes
    }

    /// What one index of `axis` adds to an address in a tensor, or to a position if it is not in memory.
    pub fn step(&self, tensor: usize, axis: u8) -> isize {
        if self.in_memory[tensor] {
            self[axis].strides[tensor]
        } else {
            self[axis].positions[tensor]
        }
    }

    /// The size of each tensor.
    pub fn bytes(&self) -> [f64; 3] {
        let volumes = self.volumes();
        [0, 1, RESULT].map(|t| self.size as f64 * volumes.iter().product::<f64>() / volumes[t])
    }

    /// Whether some tensor has a batch as its contiguous axis, and matrices across that.
    pub fn are_woven(&self) -> bool {
        let [columns, rows, ..] = self.volumes();
        let is_contiguous =
            |axis: &Axis| axis.strides.iter().any(|it| it.unsigned_abs() == self.size);
        columns.min(rows) > 1.0
            && self.list.iter().any(|it| it.group == Group::Batch && is_contiguous(it))
    }

    /// The first axis of `group` in an `order`.
    pub fn first(&self, order: &[u8], group: Group) -> Option<u8> {
        order.iter().copied().find(|&it| self[it].group == group)
    }

    /// The axes that run through `tensor`, from its smallest stride. Those that repeat it come last.
    pub fn of(&self, tensor: usize) -> List<u8> {
        let all = 0..self.list.len() as u8;
        let mut own: List<u8> = all.filter(|&it| self[it].group.is_in(tensor)).collect();
        own.sort_unstable_by_key(|&it| self[it].strides[tensor].unsigned_abs().wrapping_sub(1));
        own
    }
}

impl core::ops::Index<u8> for Axes {
    type Output = Axis;

    #[inline]
    fn index(&self, axis: u8) -> &Axis {
        &self.list[usize::from(axis)]
    }
}
