//! Splits a formula that reads memory along more directions than a tile can serve.

use arrayvec::ArrayVec;

use super::{
    limits::{
        DIRECTIONS, DRAINED_SIDE, FED_INPUTS, FOLLOWED_RUNS, LONG_RUN, SHORT_AXIS, SHORT_RUN,
    },
    step::Keep,
    tiling::{collides, is_heavy},
    usage::Usage,
};
use crate::{
    arena::Fits,
    graph::{Kind, Node, for_each_input},
    layout::{Access, Layout, Mode, Space},
    simd::LINE,
    tuning::Tuning,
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

/// How the inputs of a node lie.
#[derive(Clone, Copy)]
struct Survey {
    /// Their directions, with the destination's and without it.
    all: usize,
    own: usize,
    /// Some input has runs that a tile would leave short, beside those of another.
    starved: bool,
    /// Several lie alike across the rows, and can feed no sweep. In a pass of their own they are computed in their order.
    leads: bool,
    /// It only moves one of them, and so may be swept if it goes first.
    copies: bool,
    /// One lies across the rows, and a sweep can transpose it on the way to arithmetic with the others.
    drained: bool,
    /// Several do, and a formula of those can feed that sweep.
    fed: bool,
}

/// The bytes between the rows of `access`, if it is a tensor with long sides that lies across the destination's.
fn drained_pitch(access: &Access, tuning: &Tuning) -> Option<usize> {
    let (mut layout, size) = (access.layout.clone(), access.format.size);
    layout.coalesce();
    let modes = &layout.modes;
    let is_long = |mode: &&Mode| mode.extent * size >= DRAINED_SIDE;
    let is_large = access.layout.count().saturating_mul(size) >= tuning.stream_from;
    modes.iter().filter(is_long).find(|mode| mode.stride == 1)?;
    let across = modes.first().filter(is_long).filter(|_| is_large && tuning.likes_bursts)?;
    Some(across.stride.unsigned_abs() * size)
}

/// Whether an input is slow to read in tiles that must also give long runs to the destination's rows:
/// its own rows collide, or they are long and too many to follow. Small elements need the most of them.
fn is_starved(access: &Access, tuning: &Tuning) -> bool {
    let is_far = |mode: &Mode| {
        let pitch = mode.stride.unsigned_abs().saturating_mul(access.format.size);
        mode.extent > FOLLOWED_RUNS
            && pitch >= if access.format.size < 4 { SHORT_RUN } else { LONG_RUN / 2 }
    };
    collides(access, 0, tuning) || access.layout.modes.first().is_some_and(is_far)
}

fn survey<'g>(node: &'g Node<'g>, destination: &Layout, tuning: &Tuning) -> Fits<Survey> {
    let (size, bytes) = (node.format().size, node.bytes());
    let is_distant = bytes >= tuning.prefetch_from || (size < 4 && tuning.sweeps_cached(bytes));
    let (mut found, mut starved, mut turned) = (Directions::new(), false, 0);
    let (mut across, mut long, mut pitch) = (0, 0, None);
    let copies = for_each_input(node, &mut |_| Ok(0), &mut |input, access| {
        let is_tensor = access.space == Space::Memory;
        if !(matches!(input.kind, Kind::Scalar { .. } | Kind::Old)
            || (is_tensor && access.layout.modes.first().is_some_and(|it| it.stride == 1)))
        {
            (across, pitch) = (across + 1, drained_pitch(access, tuning).filter(|_| is_tensor));
            long += usize::from(pitch.is_some());
            turned += usize::from(is_heavy(access));
        }
        if is_heavy(access) {
            add_direction(&access.layout, &mut found);
            starved |= is_distant && is_starved(access, tuning);
        }
        Ok(())
    })?;
    // Two passes take less time than the small tiles that have room for several inputs, unless those feed a sweep.
    let crowded = turned > 1 && (bytes < tuning.stream_from || tuning.likes_rows);
    let own = found.len();
    add_direction(destination, &mut found);
    let rows = 4 * LINE / size.max(1);
    let drained = across == 1
        && !tuning.likes_rows
        && pitch.is_some_and(|pitch| !tuning.exceeds_ways(rows, pitch));
    let fed = !crowded && long == across && (2..=FED_INPUTS).contains(&across);
    Ok(Survey {
        all: found.len(),
        own,
        starved: starved || crowded,
        leads: crowded && own == 1 && long < across,
        copies,
        drained,
        fed,
    })
}

/// Joins all the arithmetic beneath `node` into one step. Steps of their own would only take buffers
/// where all inputs lie alike.
fn join(node: &Node<'_>, usage: &mut [Usage]) {
    let is_formula = |it: &Node<'_>| it.is_move() || matches!(it.kind, Kind::Apply { .. });
    for operand in node.operands.iter().filter(|it| it.count() == node.count() && is_formula(it)) {
        let own = &mut usage[operand.id];
        if own.keep == Keep::No && own.consumers == 1 && !matches!(operand.kind, Kind::Reshape) {
            own.joined |= own.nesting.is_nested() && !operand.is_move() && !own.demand.inner;
            join(operand, usage);
        }
    }
}

/// Gives parts of the last formula passes of their own. Their results go to the destination if that
/// `is_free`, and otherwise to the heap if the plan `allocates`. The destination also takes
/// a part that lies across the other inputs if it [is starved](is_starved), since only a pass of its own gives it long runs.
pub fn separate<'g>(
    root: &'g Node<'g>,
    destination: &Layout,
    (mut is_free, allocates): (bool, bool),
    tuning: &Tuning,
    usage: &mut [Usage],
) -> Fits<()> {
    let is_alike = |node: &Node<'_>| (node.element.id)() == (root.element.id)();
    let mut node = root;
    loop {
        let Survey { all, own, starved, drained, fed, .. } = survey(node, destination, tuning)?;
        if own == 1 && all > 1 {
            join(node, usage);
        }
        let is_mixed = starved && !drained && is_free && own > 1 && !node.is_move();
        if all <= DIRECTIONS && !is_mixed {
            break;
        }
        let (part, goes_first) = if node.is_move() {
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
                counted.push((survey(operand, destination, tuning)?, operand));
            }
            // A plain transposition is swept if it goes first, unless it can be as well later.
            let is_first =
                |lie: &Survey| lie.copies != counted.iter().any(|(it, _)| it.copies && it.drained);
            let widest = counted
                .iter()
                .rev()
                .max_by_key(|(lie, it)| (lie.all, is_alike(it), lie.leads, is_first(lie)));
            let Some(&(lie, widest)) = widest else { break };
            let turning = counted.iter().filter(|(lie, _)| lie.all > 1).count();
            (widest, turning == 2 || (all <= DIRECTIONS && turning == 1 && lie.own == 1))
        };
        let own = &mut usage[part.id];
        is_free &= own.consumers == 1;
        if own.keep != Keep::No || !own.may_keep() || !(is_free || allocates) {
            break;
        }
        if goes_first && fed && all <= DIRECTIONS && is_alike(part) {
            if part.is_move() {
                break;
            }
            own.keep = Keep::Apart;
        } else if goes_first && is_free && is_alike(part) {
            own.keep = Keep::InDestination;
        } else if all <= DIRECTIONS {
            is_free &= !goes_first;
        } else if (goes_first || own.consumers > 1) && allocates && part.element.tag != "pair" {
            (own.keep, is_free) = (Keep::Whole, false);
        }
        if node.is_move() {
            break;
        }
        node = part;
    }
    Ok(())
}
