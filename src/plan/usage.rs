//! Which values are worth keeping: it weighs the cost of each node against how often it is read.

use arrayvec::ArrayVec;

use super::{
    limits::{
        CROSSING_COST, CROWD, CUT_COST, FEW_TERMS, KEEP_COST, LEAST_SHARE, LOOKUP_COST, MOVE_COST,
        NESTED, REPEATS, REQUEST_COST, SHARED, SHORT_AXIS, UNKNOWN_COST, WIDE_SLICE,
    },
    step::Keep,
};
use crate::{
    graph::{Identity, Key, Kind, Node},
    layout::{AxisSet, OrderBy, Walk},
    node::{
        pieces::{Beyond, Pieces},
        request::{axis_of, nests, pitch},
    },
    simd::LINE,
};

/// What follows from a node's operands, and then from its consumers.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// For an element, with its share of all that it is made from.
    pub cost: f64,
    /// The part of that which is within its formula.
    pub within: f64,
    /// The steps that a request for it starts, at a guess.
    pub starts: f64,
    /// The step through its positions along which the memory beneath it is contiguous, at a guess.
    pub direction: isize,
    /// The bytes of the largest value that it is made from, or its own.
    pub touches: usize,
    /// It calls a closure for each element.
    pub impure: bool,
    /// It may panic, so it should not compute elements that the expression does not ask for.
    pub fallible: bool,
    /// It must not, even where that saves work: it divides, or calls a closure that is not cached.
    pub strict: bool,
    /// It takes more than arithmetic and axis moves, so small boxes of it are slow.
    pub intricate: bool,
    pub demand: Demand,
    pub consumers: usize,
    /// Something that it is made from has another consumer too.
    pub shares: bool,
    /// It is worth keeping even for one consumer, which would ask for it in boxes too small.
    pub in_bulk: bool,
    pub keep: Keep,
    /// Its formula is computed in the step of the one that reads it.
    pub joined: bool,
    pub nesting: Nesting,
}

/// Where a node stands beneath the formula that is its only reader.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    /// The steps of arithmetic above it, each within the next, or 0 if it has no such reader.
    depth: u8,
    /// It has that reader's shape, with no move between.
    adjacent: bool,
    /// The reader has no other input, and only rearranges this one.
    alone: bool,
}

impl Nesting {
    pub fn is_nested(self) -> bool {
        self.depth > 0
    }
}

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
    /// It is read at a list of positions, which only moves, pieces, lookups and formulas pass on.
    pub listed: bool,
    /// It is beneath a pad or a join, which may ask for it in slivers.
    pub pieced: bool,
    /// Each read is for another element of the destination.
    pub directly: bool,
    /// It is within a formula.
    pub inner: bool,
}

impl Usage {
    /// Whether its closures must be called for each read.
    pub fn each(&self) -> bool {
        self.impure && self.demand.directly
    }

    /// Whether its rows lie across those of the memory beneath it.
    fn is_turned(&self) -> bool {
        self.direction >= SHORT_AXIS as isize
    }

    /// Whether computing each of its elements once is all the same to the program.
    pub fn may_keep(&self) -> bool {
        let Demand { reads, distinct, covered, .. } = self.demand;
        let saves = !self.strict && reads > SHARED * distinct;
        (covered || !self.fallible || saves) && !(self.each() && reads > distinct)
    }
}

/// Fills in `usage` for `nodes`, which are in order, and says whether the expression is one of
/// those that are documented to allocate.
pub fn analyse(nodes: &[&Node<'_>], root: &Node<'_>, usage: &mut [Usage]) -> bool {
    for node in nodes {
        usage[node.id] = made_from(node, usage);
    }
    let reads = root.count() as f64;
    usage[root.id].demand =
        Demand { reads, distinct: reads, covered: true, directly: true, ..Demand::default() };
    let mut allocates = false;
    for node in nodes.iter().rev() {
        let (own, count) = (&mut usage[node.id], node.count() as f64);
        if own.demand.reads == 0.0 {
            continue;
        }
        own.demand.distinct = own.demand.distinct.min(count);
        own.in_bulk = is_better_in_bulk(node, own);
        own.keep = own.keep.max(keep(node, own));
        allocates |= own.keep >= Keep::Once || matches!(node.kind, Kind::Cache(_));
        let is_turned = own.is_turned() && node.count() as f64 <= own.demand.distinct / LEAST_SHARE;
        let (nesting, mut demand) = (nest(node, own, nodes.len()), own.demand);
        if own.keep != Keep::No {
            (demand.reads, demand.scattered, demand.listed) = (demand.distinct, false, false);
            demand.pieced = false;
        }
        if own.keep >= Keep::Once {
            (demand.reads, demand.distinct, demand.repeated) = (count, count, false);
            (demand.covered, demand.directly) = (true, false);
        }
        for (k, operand) in node.operands.iter().enumerate() {
            let (new, theirs) = (passed_on(node, k, demand), &mut usage[operand.id]);
            let old = &mut theirs.demand;
            (old.reads, old.distinct) = (old.reads + new.reads, old.distinct + new.distinct);
            old.covered |= new.covered;
            old.repeated |= new.repeated;
            old.scattered |= new.scattered;
            old.listed |= new.listed;
            old.pieced |= new.pieced;
            old.directly |= new.directly;
            old.inner |= new.inner;
            theirs.consumers += 1;
            let mut others = node.operands.iter().filter(|other| other.id != operand.id);
            theirs.nesting = Nesting {
                depth: nesting.depth,
                adjacent: !node.is_move() && operand.shape == node.shape,
                alone: nesting.alone
                    && !matches!(node.kind, Kind::Reshape)
                    && operand.count() >= node.count()
                    && others.all(|other| matches!(other.kind, Kind::Scalar { .. })),
            };
            if matches!(node.kind, Kind::Cache(_)) && !operand.is_move() && !operand.is_leaf() {
                theirs.keep = theirs.keep.max(Keep::Once);
            }
            // A reduction writes its results one by one, in the order of its operand.
            let is_light = matches!(operand.kind, Kind::Reduce { .. })
                && operand.operands[0].count() / FEW_TERMS <= operand.count();
            let turns = node.is_move() && is_turned && is_light && !theirs.is_turned();
            if (turns || reads_across(node, operand, theirs)) && demand.covered && !theirs.fallible
            {
                (theirs.keep, theirs.demand.scattered) = (theirs.keep.max(Keep::Worth), true);
            }
            if matches!(node.kind, Kind::Routine { .. }) && theirs.intricate {
                // A routine reads through axis moves, so what is beneath those is stored.
                let (mut stored, fallible) = (*operand, theirs.fallible);
                while stored.is_move() && !fallible && stored.operands[0].count() <= stored.count()
                {
                    stored = stored.operands[0];
                }
                usage[stored.id].keep = Keep::Whole;
            }
        }
    }
    for node in nodes {
        let mut large = node.operands.iter().filter(|it| it.count() > 1).map(|it| &usage[it.id]);
        usage[node.id].shares = large.any(|theirs| theirs.shares || theirs.consumers > 1);
    }
    allocates
}

/// Decides whether `node` is joined to its reader, and gives the nesting of its operands.
///
/// A step of its own computes a value in its inputs' order and once for all its repeats, and then has
/// only the result to rearrange. But it starts anew on each tile, and takes stack.
fn nest(node: &Node<'_>, own: &mut Usage, nodes: usize) -> Nesting {
    let above = if own.keep == Keep::No { own.nesting } else { Nesting::default() };
    let Nesting { depth, adjacent, alone } = above;
    match node.kind {
        Kind::Apply { .. } if own.demand.inner && own.keep == Keep::No => above,
        Kind::Apply { .. } => {
            own.joined = own.consumers == 1
                && depth > 0
                && (adjacent || alone || depth >= NESTED || nodes > CROWD);
            if own.joined {
                above
            } else {
                Nesting { depth: depth.saturating_add(1), adjacent, alone: true }
            }
        }
        Kind::Move(_) | Kind::Reshape if own.consumers == 1 => above,
        _ => Nesting::default(),
    }
}

fn made_from(node: &Node<'_>, usage: &[Usage]) -> Usage {
    let ratio = |operand: &Node<'_>| operand.count() as f64 / node.count().max(1) as f64;
    let mut own =
        Usage { touches: node.count().saturating_mul(node.format().size), ..Usage::default() };
    let folds = node.kind.folds();
    own.intricate = !(node.is_leaf() || node.is_move() || matches!(node.kind, Kind::Apply { .. }));
    own.starts = f64::from(own.intricate || node.fused.get().is_some());
    for operand in node
        .operands
        .iter()
        .filter(|_| !node.is_whole() || matches!(node.kind, Kind::Routine { .. }))
    {
        let theirs = &usage[operand.id];
        own.intricate |= theirs.intricate;
        own.cost += if node.is_whole() {
            0.0
        } else if folds {
            (theirs.cost + 1.0) * ratio(operand)
        } else {
            theirs.cost * ratio(operand).min(1.0)
        };
        own.starts += if node.is_whole() { 0.0 } else { theirs.starts };
        own.touches = own.touches.max(theirs.touches);
        own.impure |= theirs.impure && !folds;
        own.fallible |= theirs.fallible;
        own.strict |= theirs.strict;
    }
    own.direction = direction(node, usage);
    match node.kind {
        Kind::Memory { modes, .. }
            if modes.first().is_some_and(|mode| mode.stride.unsigned_abs() > 1) =>
        {
            own.cost = MOVE_COST
        }
        Kind::Apply { function, key, inner } => {
            let (function, tag) = (function.0.0, node.element.tag);
            let unknown =
                tag.is_empty() || node.operands.iter().any(|it| it.element.tag.is_empty());
            let alone = if unknown { UNKNOWN_COST } else { function.cost.into() };
            let below = node.operands.iter().zip(inner).filter(|(_, inner)| *inner);
            own.within = below.fold(alone, |sum, (operand, _)| sum + usage[operand.id].within);
            own.cost += alone;
            let whole = node.operands.iter().filter(|it| it.count() == node.count());
            if whole
                .map(|it| usage[it.id].direction.abs_diff(own.direction))
                .any(|it| it >= SHORT_AXIS)
            {
                (own.cost, own.within) = (own.cost + CROSSING_COST, own.within + CROSSING_COST);
            }
            own.impure |= key.0.is_none();
            let is_safe = |divisor: &&Node<'_>| match divisor.kind {
                Kind::Scalar { bytes: Key(Some(bytes)), .. } => bytes.iter().any(|&byte| byte != 0),
                _ => false,
            };
            let traps = tag.starts_with(['i', 'u']) && !node.operands.last().is_some_and(is_safe);
            own.strict |= key.0.is_none() || (function.divides && (unknown || traps));
            own.fallible |= own.strict || unknown;
        }
        Kind::Cache(_) => (own.cost, own.impure, own.strict) = (0.0, false, false),
        Kind::Generate { key, .. } => {
            own.fallible = matches!(key.0, None | Some(Identity::Impure(_)));
            own.strict = own.fallible;
            own.cost = if let Some(Identity::Given(..)) = key.0 { MOVE_COST } else { LOOKUP_COST };
        }
        Kind::Take { axis, .. } if is_narrow(node.operands[0], axis) => {
            (own.cost, own.impure) = (own.cost + LOOKUP_COST, false)
        }
        Kind::Overlap { .. } => own.cost += LOOKUP_COST,
        Kind::Take { .. } => (own.cost, own.impure) = (own.cost + MOVE_COST, false),
        Kind::Pool { windows, .. } => own.cost += window(&windows.walks[node.shape.len()..]),
        _ => {}
    }
    own
}

/// See [`Usage::direction`]. What repeats its memory has none but that of its rows.
fn direction(node: &Node<'_>, usage: &[Usage]) -> isize {
    let beneath = |operand: &Node<'_>| axis_of(operand.shape, usage[operand.id].direction);
    let axis = match node.kind {
        Kind::Memory { modes, .. } if modes.iter().all(|mode| mode.stride != 0) => {
            let row = modes.iter().position(|mode| mode.stride.abs() == 1).unwrap_or(0);
            return modes[..row].iter().map(|mode| mode.extent as isize).product();
        }
        Kind::Apply { .. } | Kind::Reshape => {
            let whole = node.operands.iter().filter(|it| it.count() == node.count());
            return whole.map(|it| usage[it.id].direction).min().unwrap_or(1);
        }
        Kind::Move(how) if node.count() <= node.operands[0].count() => beneath(node.operands[0])
            .and_then(|(axis, _)| {
                how.walks.iter().rposition(|walk| walk.axes.contains(axis) && walk.extent > 1)
            }),
        Kind::Take { axis: Some(taken), .. } if node.count() <= node.operands[0].count() => {
            beneath(node.operands[0]).map(|it| it.0).filter(|&axis| axis != taken)
        }
        // The results come in the order of their operand, and may have lost some axes.
        Kind::Reduce { axes, .. } => {
            let Some((axis, _)) = beneath(node.operands[0]) else { return 1 };
            let after = (axis + 1..node.operands[0].shape.len()).filter(|&it| !axes.contains(it));
            return if axes.contains(axis) {
                1
            } else {
                after.map(|it| node.operands[0].shape[it] as isize).product()
            };
        }
        _ => None,
    };
    axis.map_or(1, |axis| pitch(node.shape, axis))
}

/// Whether `node` reads `operand` a few rows at a time, although those lie across its memory.
fn reads_across(node: &Node<'_>, operand: &Node<'_>, usage: &Usage) -> bool {
    let axis = axis_of(operand.shape, usage.direction).filter(|_| usage.is_turned());
    axis.is_some_and(|(axis, _)| match node.kind {
        Kind::Routine { follows: &[follows], .. } => follows[axis].is_some(),
        Kind::Take { axis: taken, .. } => {
            taken == Some(axis) && node.count() as f64 >= LEAST_SHARE * operand.count() as f64
        }
        kind => matches!(kind, Kind::Scatter { .. }),
    })
}

/// The cost of a box of a routine's node, with that of the operands that it computes.
pub fn routine_cost(node: &Node<'_>, extents: &[usize], usage: &[Usage]) -> Option<f64> {
    let Kind::Routine { routine, follows, .. } = node.kind else { return None };
    let reads = node.operands.iter().zip(follows).map(|(operand, follows)| {
        let own = usage.get(operand.id).filter(|own| !own.intricate).map_or(0.0, |own| own.cost);
        // Rows are read in whole lines.
        let mut least = LINE / operand.format().size.max(1);
        let needed = operand.shape.iter().zip(*follows).rev();
        needed.fold(own + MOVE_COST, |cost, (&all, axis)| {
            let extent = axis.map_or(all, |axis| extents[axis].max(least).min(all));
            least = least.div_ceil(all.max(1));
            cost * extent as f64
        })
    });
    Some(routine.0.cost(extents) + reads.sum::<f64>())
}

/// Whether a lookup takes only a few elements for each index.
fn is_narrow(operand: &Node<'_>, axis: Option<usize>) -> bool {
    axis.is_none_or(|axis| (pitch(operand.shape, axis) as usize) < WIDE_SLICE)
}

fn window(walks: &[Walk]) -> f64 {
    walks.iter().map(|walk| walk.extent as f64).product()
}

fn is_better_in_bulk(node: &Node<'_>, usage: &Usage) -> bool {
    let Demand { reads, distinct, scattered, listed, pieced, directly, .. } = usage.demand;
    let (count, folds) = (node.count() as f64, node.kind.folds());
    // Each position in a list is a request of its own to these.
    let is_slow_to_start = folds || matches!(node.kind, Kind::Generate { .. } | Kind::Embed(_));
    (distinct >= LEAST_SHARE * count && (scattered || (folds && (pieced || !directly))))
        || (listed && is_slow_to_start && reads * usage.starts * REQUEST_COST >= count * usage.cost)
}

fn keep(node: &Node<'_>, usage: &Usage) -> Keep {
    let Demand { reads, distinct, repeated, listed, inner, .. } = usage.demand;
    let is_broadcast = repeated && !listed && reads >= REPEATS as f64 * distinct && distinct > 1.0;
    let is_sparse =
        |node: &Node<'_>| (node.count() as f64) < LEAST_SHARE * node.operands[0].count() as f64;
    match node.kind {
        Kind::Routine { .. } => Keep::Once,
        _ if node.is_whole() => Keep::Whole,
        Kind::Cache(_) if node.operands[0].is_move() => Keep::Once,
        kind if kind.folds() && repeated => Keep::Once,
        _ if (node.is_leaf() && usage.cost == 0.0) || !usage.may_keep() => Keep::No,
        // Elements that lie apart are put side by side before they are broadcast.
        Kind::Memory { .. } if is_broadcast => Keep::Worth,
        Kind::Move(_) if is_broadcast && is_sparse(node) => Keep::Worth,
        // What strides cannot express is rearranged once for all its readers.
        Kind::Reshape
            if usage.consumers > 1
                && reads > SHARED * distinct
                && usage.is_turned()
                && !nests(node.shape, node.operands[0].shape) =>
        {
            Keep::Worth
        }
        _ if node.is_move() => Keep::No,
        Kind::Old => Keep::No,
        // A tensor is put in order only for windows, which read it again and again.
        _ if node.is_leaf() && (listed || !usage.in_bulk) => Keep::No,
        _ => {
            let (reading, keeping) = if inner { CUT_COST } else { KEEP_COST };
            // A formula reads each input once however often it is mentioned, and has a buffer of its own.
            let cost = match node.kind {
                Kind::Apply { .. } if inner => usage.within,
                Kind::Apply { .. } => usage.cost + keeping,
                _ => usage.cost,
            };
            let saves = (reads - distinct) * cost > reads * reading + distinct * keeping;
            if saves || usage.in_bulk { Keep::Worth } else { Keep::No }
        }
    }
}

/// Whether `walks` read each element of `shape`, and whether they read some through two walks.
fn coverage(walks: &[Walk], origin: &[usize], shape: &[usize]) -> (bool, bool) {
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

/// The demand on operand `k` that follows from that on `node`.
fn passed_on(node: &Node<'_>, k: usize, own: Demand) -> Demand {
    let operand = node.operands[k];
    let ratio = operand.count() as f64 / node.count() as f64;
    let (scattered, listed) = (own.scattered && node.is_move(), own.listed && !node.kind.folds());
    let pieced = own.pieced || matches!(node.kind, Kind::Pieces(_) | Kind::Embed(_));
    let passed = Demand { scattered, listed, pieced, inner: false, ..own };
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
                directly: own.directly && !overlaps,
                ..passed
            }
        }
        Kind::Cache(_) => Demand { directly: false, ..passed },
        Kind::Reshape | Kind::Opaque => passed,
        Kind::Pieces(Pieces::Pad { beyond, .. }) if beyond != Beyond::Constant && ratio < 1.0 => {
            Demand {
                repeated: true,
                distinct: scaled.distinct,
                ..if own.directly { passed } else { scaled }
            }
        }
        Kind::Pieces(_) | Kind::Embed(_) => scaled,
        Kind::Take { axis, .. } => Demand {
            covered: false,
            repeated: own.repeated || axis.is_some(),
            scattered: is_narrow(operand, axis),
            listed: is_narrow(operand, axis),
            directly: false,
            ..passed
        },
        Kind::Pool { windows, .. } => {
            let (covers, overlaps) = coverage(windows.walks, windows.origin, operand.shape);
            Demand {
                covered: own.covered && covers,
                scattered: overlaps,
                directly: false,
                ..scaled
            }
        }
        // These go down the columns of their operand, or need its slices to be contiguous.
        Kind::Overlap { .. } => Demand { directly: false, scattered: true, ..scaled },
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
