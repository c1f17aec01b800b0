//! Along which axis the memory beneath each node is contiguous, as far as the graph shows.

use super::limits::{FEW_TERMS, LEAST_SHARE, LONG_RUN, SHORT_AXIS, VECTOR};
use crate::{
    graph::{Kind, Node},
    layout::Walk,
    node::request::{axis_of, pitch},
    simd::LANE,
};

/// The step through the positions of `node` that follows memory, given the same `of` its operands.
/// It is 1 where that is not known, and for what repeats its memory. Of a formula's, it takes the one that `pick` does.
pub fn direction(
    node: &Node<'_>,
    of: &dyn Fn(&Node<'_>) -> isize,
    pick: fn(isize, isize) -> isize,
) -> isize {
    if node.count() == 0 || node.operands.iter().any(|it| it.count() == 0) {
        return 1;
    }
    let beneath = || {
        let operand = node.operands.first().filter(|it| node.count() <= it.count())?;
        axis_of(operand.shape, of(operand)).map(|(axis, _)| axis)
    };
    let found = match node.kind {
        Kind::Memory { modes, .. } if modes.iter().all(|mode| mode.stride != 0) => {
            let step = |stride: usize| {
                let row = modes.iter().position(|mode| mode.stride.unsigned_abs() == stride)?;
                Some(modes[..row].iter().map(|mode| mode.extent as isize).product())
            };
            // A few channels that stay last fill no line, and the next in memory may be far off.
            let channels =
                modes.first().filter(|mode| mode.stride == 1 && mode.extent < SHORT_AXIS);
            let next = channels.and_then(|mode| step(mode.extent));
            next.filter(|&far| far >= LONG_RUN as isize).or_else(|| step(1))
        }
        Kind::Apply { .. } | Kind::Reshape => node
            .operands
            .iter()
            .filter(|it| it.count() == node.count())
            .map(|it| of(it))
            .reduce(pick),
        Kind::Move(how) => beneath().and_then(|axis| {
            let along = how.walks.iter().rposition(|it| it.axes.contains(axis) && it.extent > 1);
            along.map(|axis| pitch(node.shape, axis))
        }),
        Kind::Pieces(_) => {
            let largest = node.operands.iter().rev().max_by_key(|it| it.count());
            largest
                .and_then(|it| axis_of(it.shape, of(it)))
                .map(|(axis, _)| pitch(node.shape, axis))
        }
        Kind::Take { axis: Some(taken), .. } => {
            beneath().filter(|&axis| axis != taken).map(|axis| pitch(node.shape, axis))
        }
        Kind::Reduce { axes, .. } => beneath().filter(|&axis| !axes.contains(axis)).map(|axis| {
            let after = node.operands[0].shape.iter().enumerate().skip(axis + 1);
            after.filter(|it| !axes.contains(it.0)).map(|it| *it.1 as isize).product()
        }),
        _ => None,
    };
    found.unwrap_or(1)
}

/// Whether a value with this direction has rows that lie across those of its memory.
pub fn is_turned(direction: isize) -> bool {
    direction >= SHORT_AXIS as isize
}

/// Whether a walk along an axis of `extent` has gaps, or is too short for a vector and does not go on to the next row.
fn is_broken(walk: &Walk, extent: usize) -> bool {
    let is_short = walk.extent < VECTOR && (walk.step < 0 || walk.extent < extent);
    walk.extent > 1 && (walk.step.abs() > 1 || is_short)
}

/// Whether `node` is a move whose rows are short, or are not those of its operand, or a tensor with gaps between short rows.
pub fn breaks_rows(node: &Node<'_>) -> bool {
    if let Kind::Memory { modes: [row, next, ..], .. } = node.kind {
        let has_gaps = row.stride == 1 && next.stride.unsigned_abs() > row.extent;
        return has_gaps && row.extent * node.format().size < 2 * LANE;
    }
    let Kind::Move(how) = node.kind else { return false };
    let (shape, mut run) = (node.operands[0].shape, 1);
    let mut walks = how.walks.iter().rev().filter(|walk| walk.extent > 1);
    let ends = walks.any(|walk| {
        let step =
            walk.axes.iter().map(|axis| pitch(shape, axis)).sum::<isize>().wrapping_mul(walk.step);
        let goes_on = step == run as isize;
        run *= if goes_on { walk.extent } else { 1 };
        !goes_on
    });
    ends && run < 2 * VECTOR
}

/// Whether `node` would take one element of each line of `operand` at a time, or have it write them
/// so. Each comes with its direction.
pub fn is_read_across(
    (node, own): (&Node<'_>, isize),
    (operand, theirs): (&Node<'_>, isize),
) -> bool {
    if let Kind::Move(how) = node.kind
        && matches!(operand.kind, Kind::Reduce { .. } | Kind::Pool { .. })
        && let Some((axis, _)) = axis_of(operand.shape, theirs)
        && how.walks.iter().any(|it| it.axes.contains(axis) && is_broken(it, operand.shape[axis]))
    {
        // A fold fills its vectors only with results that are neighbours.
        return true;
    }
    if !is_turned(theirs) {
        // A reduction writes its results one by one, in the order of its operand.
        return matches!(operand.kind, Kind::Reduce { .. })
            && node.is_move()
            && is_turned(own)
            && node.count() == operand.count()
            && operand.operands[0].count() / FEW_TERMS <= operand.count();
    }
    axis_of(operand.shape, theirs).is_some_and(|(axis, _)| match node.kind {
        Kind::Routine { follows: &[follows], .. } => follows[axis].is_some(),
        Kind::Take { axis: taken, .. } => {
            taken == Some(axis) && node.count() as f64 >= LEAST_SHARE * operand.count() as f64
        }
        kind => matches!(kind, Kind::Scatter { .. }),
    })
}
