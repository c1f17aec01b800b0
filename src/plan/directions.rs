//! Splits a formula that reads memory along more directions than a tile can serve.

use arrayvec::ArrayVec;

use super::{
    limits::{DIRECTIONS, SHORT_AXIS},
    step::Keep,
    tiling::is_heavy,
    usage::Usage,
};
use crate::{
    arena::Fits,
    graph::{Kind, Node, for_each_input},
    layout::Layout,
};

/// The directions along which some tensors are contiguous, as steps through row-major positions.
type Directions = ArrayVec<usize, { DIRECTIONS + 1 }>;

/// An axis of only a few elements goes with the one that continues it in memory.
fn add_direction(layout: &Layout, directions: &mut Directions) {
    let (mut run, mut found) = (1, None);
    while run < SHORT_AXIS
        && let Some(k) = layout
            .modes
            .iter()
            .position(|mode| mode.stride.unsigned_abs() == run && mode.extent > 1)
    {
        found = Some(layout.modes[..k].iter().map(|mode| mode.extent).product());
        run *= layout.modes[k].extent;
    }
    if let Some(pitch) = found.filter(|pitch| !directions.contains(pitch)) {
        _ = directions.try_push(pitch);
    }
}

fn directions<'g>(node: &'g Node<'g>, destination: &Layout) -> Fits<usize> {
    let mut found = Directions::new();
    add_direction(destination, &mut found);
    for_each_input(node, &mut |_| Ok(0), &mut |_, access| {
        if is_heavy(access) {
            add_direction(&access.layout, &mut found);
        }
        Ok(())
    })?;
    Ok(found.len())
}

/// Gives parts of the last formula passes of their own. Their results go to the destination if that
/// `is_free`, and otherwise to the heap if the plan `allocates`.
pub fn separate<'g>(
    root: &'g Node<'g>,
    destination: &Layout,
    (mut is_free, allocates): (bool, bool),
    usage: &mut [Usage],
) -> Fits<()> {
    let is_alike = |node: &Node<'_>| (node.element.id)() == (root.element.id)();
    let mut node = root;
    while directions(node, destination)? > DIRECTIONS {
        let (part, both_turn) = if node.is_move() {
            // What is beneath has another order, and so no place in the destination.
            let moved = core::iter::successors(Some(node), |it| it.operands.first().copied());
            let formula =
                moved.take_while(|it| it.count() <= node.count()).find(|it| !it.is_move());
            let Some(formula) = formula.filter(|it| matches!(it.kind, Kind::Apply { .. })) else {
                break;
            };
            is_free = false;
            (formula, true)
        } else {
            let mut counted = ArrayVec::<_, 2>::new();
            for &operand in node.operands.iter().filter(|operand| operand.shape == node.shape) {
                counted.push((directions(operand, destination)?, operand));
            }
            let widest = counted.iter().rev().max_by_key(|(count, it)| (*count, is_alike(it)));
            let Some(&(_, widest)) = widest else { break };
            (widest, counted.len() == 2 && counted.iter().all(|&(count, _)| count > 1))
        };
        let own = &mut usage[part.id];
        is_free &= own.consumers == 1;
        if own.keep != Keep::No || !own.may_keep() || !(is_free || allocates) {
            break;
        }
        if both_turn && is_free && is_alike(part) {
            own.keep = Keep::InDestination;
        } else if (both_turn || own.consumers > 1) && allocates && part.element.tag != "pair" {
            (own.keep, is_free) = (Keep::Whole, false);
        }
        if node.is_move() {
            break;
        }
        node = part;
    }
    Ok(())
}
