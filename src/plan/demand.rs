//! How often and in what manner each node is read, from its consumers down.

use arrayvec::ArrayVec;

use super::limits::{VECTOR, WIDE_SLICE};
use crate::{
    graph::{Kind, Node},
    layout::{AxisSet, OrderBy, Walk},
    loops::IndexList,
    node::{
        pieces::{Beyond, Pieces},
        request::pitch,
    },
};

/// How a node is read.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// Elements, and a bound on the different ones among them.
    pub reads: f64,
    pub distinct: f64,
    /// Every element is asked for.
    pub covered: bool,
    /// It is under a broadcast, a lookup or a border that repeats.
    pub repeated: bool,
    /// It is read through overlapping windows or a few elements at a time, which only memory is fast at.
    pub scattered: bool,
    /// It is windows that do so.
    pub windowed: bool,
    /// It is read at a list of positions, which only moves, pieces, lookups and formulas pass on.
    pub listed: bool,
    /// The slices that lookups above it take.
    pub slices: f64,
    /// It is beneath a pad or a join, which may ask for it in slivers.
    pub pieced: bool,
    /// It is beneath a reduction, which goes through it in the order of its memory.
    pub reduced: bool,
    /// Each read is for another element of the destination.
    pub directly: bool,
    /// It is within a formula.
    pub inner: bool,
}

/// Whether a lookup takes only a few elements for each index.
pub fn is_narrow(operand: &Node<'_>, axis: Option<usize>) -> bool {
    axis.is_none_or(|axis| (pitch(operand.shape, axis) as usize) < WIDE_SLICE)
}

/// Whether `walks` read each element of `shape`, and whether they read some through two walks.
pub fn coverage(walks: &[Walk], origin: &[usize], shape: &[usize]) -> (bool, bool) {
    let (mut covers, mut overlaps) = (walks.iter().all(|walk| walk.axes.len() < 2), false);
    for (axis, &extent) in shape.iter().enumerate() {
        let along = walks.iter().filter(|walk| walk.axes.contains(axis) && walk.extent > 1);
        let mut along: ArrayVec<(usize, usize), 2> =
            along.take(2).map(|walk| (walk.step.unsigned_abs(), walk.extent)).collect();
        along.order_by(|&it| it);
        let mut reach = 1;
        for (step, steps) in along {
            (covers, overlaps) = (covers && step <= reach, overlaps || step < reach);
            reach += step * (steps - 1);
        }
        covers &= reach == extent && origin[axis] < extent;
    }
    (covers, overlaps)
}

/// Whether so many indices are known to name each place on an axis of `extent`. Only a short one is looked at.
fn covers(list: &dyn IndexList, count: usize, extent: usize) -> bool {
    const BITS: usize = u128::BITS as usize;
    let named =
        || (0..count.min(8 * extent)).fold(0u128, |named, k| named | 1 << list.get(k, extent));
    extent <= BITS.min(count / 2) && named().count_ones() as usize == extent
}

/// The demand on operand `k` that follows from that on `node`.
pub fn passed_on(node: &Node<'_>, k: usize, own: Demand) -> Demand {
    let operand = node.operands[k];
    let ratio = operand.count() as f64 / node.count() as f64;
    let (scattered, listed) = (own.scattered && node.is_move(), own.listed && !node.kind.folds());
    let pieced = own.pieced || matches!(node.kind, Kind::Pieces(_) | Kind::Embed(_));
    let reduced = match node.kind {
        Kind::Reduce { .. } => true,
        kind => own.reduced && (node.is_move() || matches!(kind, Kind::Apply { .. })),
    };
    let slices = if node.kind.folds() { 0.0 } else { own.slices };
    let windowed = own.windowed && node.is_move();
    let passed =
        Demand { scattered, windowed, listed, slices, pieced, reduced, inner: false, ..own };
    let scaled = Demand { reads: own.reads * ratio, distinct: own.distinct * ratio, ..passed };
    match node.kind {
        Kind::Apply { inner, .. } => {
            Demand { repeated: own.repeated || ratio < 1.0, inner: inner[k], ..passed }
        }
        Kind::Move(how) => {
            let (covers, overlaps) = coverage(how.walks, how.origin, operand.shape);
            let repeats =
                how.walks.iter().any(|walk| walk.axes == AxisSet::EMPTY && walk.extent > 1);
            Demand {
                covered: own.covered && covers,
                repeated: own.repeated || repeats,
                scattered: own.scattered || overlaps,
                windowed: windowed || overlaps,
                directly: own.directly && !overlaps,
                ..passed
            }
        }
        Kind::Cache(_) => Demand { directly: false, ..passed },
        Kind::Reshape | Kind::Opaque => passed,
        Kind::Pieces(pad @ Pieces::Pad { beyond, .. })
            if beyond != Beyond::Constant && ratio < 1.0 =>
        {
            Demand {
                repeated: true,
                scattered: pad.cut_rows(node.shape) && operand.shape.last() <= Some(&VECTOR),
                distinct: scaled.distinct,
                ..if own.directly { passed } else { scaled }
            }
        }
        Kind::Pieces(_) | Kind::Embed(_) => scaled,
        Kind::Take { axis, list, .. } => Demand {
            covered: own.covered
                && axis.is_some_and(|axis| covers(list.0, node.shape[axis], operand.shape[axis])),
            repeated: own.repeated || axis.is_some(),
            scattered: is_narrow(operand, axis),
            listed: is_narrow(operand, axis),
            slices: slices
                .max(own.reads / axis.map_or(1, |axis| pitch(operand.shape, axis)) as f64),
            directly: false,
            ..passed
        },
        Kind::Pool { windows, .. } => {
            let (covers, overlaps) = coverage(windows.walks, windows.origin, operand.shape);
            Demand {
                covered: own.covered && covers,
                scattered: overlaps,
                windowed: overlaps,
                directly: false,
                ..scaled
            }
        }
        // It needs the slices of its operand to be contiguous.
        Kind::Scatter { axis, .. } if k == 0 && operand.shape.len() > 1 => {
            let scattered = operand.is_leaf() || pitch(operand.shape, axis) == 1;
            Demand { directly: false, scattered, ..scaled }
        }
        Kind::Reduce { fold, .. } if fold.0.needs().centred => {
            Demand { directly: false, reads: 2.0 * scaled.reads, ..scaled }
        }
        _ => Demand { directly: false, ..scaled },
    }
}
