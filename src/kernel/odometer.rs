//! The offsets of rows that several axes number.

use crate::layout::{Dim, MAX_RANK};

/// Yields the offsets of successive steps of some dims, on one side, and starts again after the last.
pub struct Odometer<'d> {
    dims: &'d [Dim],
    stride: fn(&Dim) -> isize,
    index: [usize; MAX_RANK],
    offset: isize,
}

impl<'d> Odometer<'d> {
    pub fn new(dims: &'d [Dim], stride: fn(&Dim) -> isize, mut first: usize) -> Self {
        let (mut index, mut offset) = ([0; MAX_RANK], 0);
        for (dim, i) in dims.iter().zip(&mut index) {
            (*i, first) = (first % dim.extent, first / dim.extent);
            offset += *i as isize * stride(dim);
        }
        Self { dims, stride, index, offset }
    }

    /// Passes at `most` so many steps along the innermost dim. It gives the first offset, and their number.
    pub fn pass(&mut self, most: usize) -> (isize, usize) {
        let passed @ (_, mut steps) = (self.offset, most.min(self.dims[0].extent - self.index[0]));
        for (dim, i) in self.dims.iter().zip(&mut self.index) {
            *i += steps;
            self.offset += steps as isize * (self.stride)(dim);
            if *i < dim.extent {
                break;
            }
            self.offset -= *i as isize * (self.stride)(dim);
            (*i, steps) = (0, 1);
        }
        passed
    }

    /// Fills `columns` with the next offsets plus `shift`, and gives their number.
    pub fn take(&mut self, shift: isize, columns: &mut [isize]) -> usize {
        let (mut done, step) = (0, (self.stride)(&self.dims[0]));
        while done < columns.len() {
            let (offset, steps) = self.pass(columns.len() - done);
            for (k, column) in columns[done..done + steps].iter_mut().enumerate() {
                *column = shift.wrapping_add(offset + k as isize * step);
            }
            done += steps;
        }
        done
    }
}
