//! The pattern of an `einsum` applied to shapes: an extent for each axis, and the axes of each tensor.

use alloc::{format, string::String};

use super::subscripts::{MAX_AXES, MAX_OPERANDS, Subscripts, Term};
use crate::{
    Error, Result,
    error::error,
    layout::{AxisVec, MAX_RANK, shape},
};

/// Operands whose products are summed over the axes that the result lacks.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    extents: [usize; MAX_AXES],
    operands: [Tensor; MAX_OPERANDS],
    count: usize,
    result: Tensor,
}

/// The number of each axis of a tensor.
#[derive(Clone, Copy, Debug)]
struct Tensor {
    axes: [u8; MAX_RANK],
    rank: u8,
}

/// The number of an operand's axis that has extent 1, which always broadcasts.
const UNIT: u8 = u8::MAX;

/// Axes of a network, as bits.
pub type Axes = u64;

/// The members of `axes`, in ascending order.
pub fn members(mut axes: Axes) -> impl Iterator<Item = usize> + Clone {
    core::iter::from_fn(move || {
        let axis = (axes != 0).then(|| axes.trailing_zeros() as usize)?;
        axes &= axes - 1;
        Some(axis)
    })
}

impl Tensor {
    const SCALAR: Self = Self { axes: [0; MAX_RANK], rank: 0 };

    /// `term`, with `more` in place of its `...`. They must fit.
    fn new(term: &Term, more: core::ops::Range<usize>) -> Self {
        let (mut tensor, (before, after)) =
            (Self::SCALAR, term.axes().split_at(term.ellipsis.unwrap_or(0)));
        for axis in
            before.iter().copied().chain(more.map(|it| it as u8)).chain(after.iter().copied())
        {
            tensor.axes[usize::from(tensor.rank)] = axis;
            tensor.rank += 1;
        }
        tensor
    }

    fn axes(&self) -> impl Iterator<Item = Option<usize>> {
        self.axes[..self.rank.into()].iter().map(|&axis| (axis != UNIT).then_some(axis.into()))
    }
}

impl Network {
    /// How many operands there are.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn extent(&self, axis: usize) -> usize {
        self.extents[axis]
    }

    /// The axis of the network for each of an operand's, unless that has extent 1.
    pub fn operand(&self, operand: usize) -> impl Iterator<Item = Option<usize>> {
        self.operands[operand].axes()
    }

    /// The axes that an operand varies along.
    pub fn axes_of(&self, operand: usize) -> Axes {
        self.operand(operand).flatten().fold(0, |axes, axis| axes | 1 << axis)
    }

    pub fn result(&self) -> impl Iterator<Item = usize> {
        self.result.axes().flatten()
    }

    pub fn shape(&self) -> AxisVec<usize> {
        self.result().map(|axis| self.extents[axis]).collect()
    }
}

impl Subscripts<'_> {
    /// Applies the pattern to the operands whose shapes `shape_of` gives.
    pub(crate) fn apply(
        &self,
        shape_of: &dyn Fn(usize) -> Result<AxisVec<usize>>,
    ) -> Result<Network> {
        let mut network = Network {
            extents: [1; MAX_AXES],
            operands: [Tensor::SCALAR; MAX_OPERANDS],
            count: self.operands,
            result: Tensor::SCALAR,
        };
        // The axes of `...` are numbered from the end, where those of all the operands meet.
        let (mut owners, mut most) = ([0; MAX_AXES], 0);
        for (operand, term) in self.terms[..self.operands].iter().enumerate() {
            let shape = &shape_of(operand)?[..];
            let more = self.count_more(operand, shape)?;
            let tensor = &mut network.operands[operand];
            (*tensor, most) = (Tensor::new(term, MAX_AXES - more..MAX_AXES), most.max(more));
            let axes = tensor.axes;
            for (k, (&axis, &extent)) in axes.iter().zip(shape).enumerate() {
                let first = axes.iter().position(|&it| it == axis).expect("it is one of them");
                let (axis, earlier) = (usize::from(axis), shape[first]);
                if earlier != extent {
                    let name = self.name(axis);
                    let cause = format!(
                        "{name} has extents {earlier} and {extent} in shape {shape:?} of operand {operand}"
                    );
                    return Err(self.misfit(error!(Shape, "{cause}")));
                }
                match (network.extents[axis], extent) {
                    (_, 1) => tensor.axes[k] = UNIT,
                    (1, _) => (network.extents[axis], owners[axis]) = (extent, operand),
                    (known, _) if known == extent => {}
                    (known, _) => {
                        let (name, owner) = (self.name(axis), owners[axis]);
                        let theirs = &shape_of(owner)?[..];
                        return Err(self.misfit(error!(
                            Shape,
                            "{name} has extent {known} in shape {theirs:?} of operand {owner}, but {extent} in shape {shape:?} of operand {operand}"
                        )));
                    }
                }
            }
        }
        shape::check_rank::<crate::layout::Dyn>(self.output.len + most)
            .map_err(|it| self.misfit(it))?;
        network.result = Tensor::new(&self.output, MAX_AXES - most..MAX_AXES);
        shape::count(&network.shape())?;
        Ok(network)
    }

    /// How many axes of an operand `...` stands for.
    fn count_more(&self, operand: usize, shape: &[usize]) -> Result<usize> {
        let (listed, is_open) = (self.listed(operand), self.terms[operand].ellipsis.is_some());
        let cause = match shape.len().checked_sub(listed) {
            Some(more) if self.count + more > MAX_AXES => {
                format!("has more than {MAX_AXES} axes in all")
            }
            Some(more) if more == 0 || self.takes_more(operand) => return Ok(more),
            Some(_) if is_open => "has no `...` on the right for the further axes".into(),
            _ => format!("takes {}{listed} axes", if is_open { "at least " } else { "" }),
        };
        Err(self.misfit(error!(Axis, "it {cause}, with shape {shape:?} for operand {operand}")))
    }

    #[cold]
    fn name(&self, axis: usize) -> String {
        match self.names[..self.count].get(axis) {
            Some(name) => format!("axis `{name}`"),
            None => format!("axis -{} of `...`", MAX_AXES - axis),
        }
    }

    #[cold]
    fn misfit(&self, cause: Error) -> Error {
        Error::new(cause.kind(), format_args!("einsum: \"{}\" does not fit: {cause}", self.text))
    }
}
