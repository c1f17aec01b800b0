//! Which values are worth keeping: it weighs the cost of each node against how often it is read.

use core::mem::replace;

use super::{
    contiguity::{breaks_rows, direction, is_read_across, is_turned},
    demand::{Demand, is_narrow, passed_on},
    limits::{
        CACHED_STORE_COST, CONVERSION_COST, CROSSING_COST, CROWD, CUT_COST, FOLD_COST, KEEP_COST,
        LEAST_SHARE, LIST_COST, LONG_ROW, LOOKUP_COST, MOVE_COST, NESTED, REPEATS, REQUEST_COST,
        SEAM_COST, SHARED, STORE_COST, UNKNOWN_COST,
    },
    step::Keep,
};
use crate::{
    graph::{Identity, Key, Kind, Node},
    layout::{Mode, Walk},
    node::{
        pieces::Pieces,
        request::{axis_of, nests},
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
    /// The bytes of an element of each input of its formula, together.
    pub inputs: usize,
    /// The steps that a request for it starts, at a guess.
    pub starts: f64,
    /// Its [`direction`]: the nearest, and the furthest of any input.
    pub direction: isize,
    pub furthest: isize,
    /// The bytes of the largest value that it is made from, or its own.
    pub touches: usize,
    /// The elements of the largest value that it takes by arithmetic and axis moves alone, less their repeats.
    pub varied: usize,
    /// It calls a closure for each element.
    pub impure: bool,
    /// It may panic, so it should not compute elements that the expression does not ask for.
    pub fallible: bool,
    /// It must not, even where that saves work: it divides, or calls a closure that is not cached.
    pub strict: bool,
    /// It takes more than arithmetic and axis moves, so small boxes of it are slow.
    pub intricate: bool,
    /// It only moves a value that is not all in memory, or not with strides, through a reshape.
    pub reshapes: bool,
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

impl Usage {
    /// Whether its closures must be called for each read.
    pub fn each(&self) -> bool {
        self.impure && self.demand.directly
    }

    /// Whether computing each of its elements once is all the same to the program.
    pub fn may_keep(&self) -> bool {
        let Demand { reads, distinct, covered, .. } = self.demand;
        let saves = !self.strict && reads > SHARED * distinct;
        (covered || !self.fallible || saves) && !(self.each() && reads > distinct)
    }
}

/// Fills in `usage` for `nodes`, which are in order, and says whether the expression is one of
/// those that are documented to allocate. Storing up to `cached` bytes costs next to nothing.
pub fn analyse(nodes: &[&Node<'_>], root: &Node<'_>, cached: usize, usage: &mut [Usage]) -> bool {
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
        own.in_bulk = is_better_in_bulk(node, own, cached);
        own.keep = own.keep.max(keep(node, own));
        allocates |= own.keep >= Keep::Once || matches!(node.kind, Kind::Cache(_));
        let (direction, is_dense) = (own.direction, own.demand.distinct >= LEAST_SHARE * count);
        let (nesting, mut demand) = (nest(node, own, nodes.len()), own.demand);
        if own.keep != Keep::No {
            (demand.reads, demand.scattered, demand.listed) = (demand.distinct, false, false);
            (demand.windowed, demand.pieced, demand.slices) = (false, false, 0.0);
        }
        if own.keep >= Keep::Once {
            (demand.reads, demand.distinct, demand.repeated) = (count, count, false);
            (demand.covered, demand.directly) = (true, false);
        }
        for (k, operand) in node.operands.iter().enumerate() {
            let (mut new, theirs) = (passed_on(node, k, demand), &mut usage[operand.id]);
            if let Kind::Overlap { .. } = node.kind {
                // It goes down the columns of its operand, unless the memory beneath has no rows across those.
                new.scattered = !is_turned(theirs.furthest) && theirs.varied > operand.count() / 2;
            }
            let old = &mut theirs.demand;
            (old.reads, old.distinct) = (old.reads + new.reads, old.distinct + new.distinct);
            old.covered |= new.covered;
            old.repeated |= new.repeated;
            old.scattered |= new.scattered;
            old.windowed |= new.windowed;
            old.listed |= new.listed;
            old.slices += new.slices;
            old.pieced |= new.pieced;
            old.reduced |= new.reduced;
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
            // A slice is too thin to transpose even one input of a formula. So are a routine's few rows.
            let is_sliced = matches!(node.kind, Kind::Take { .. } | Kind::Routine { .. });
            let across = if is_sliced { theirs.furthest } else { theirs.direction };
            if is_dense && !theirs.fallible && is_read_across((node, direction), (operand, across))
            {
                (theirs.keep, theirs.demand.scattered) = (theirs.keep.max(Keep::Worth), true);
            }
            // Even cheap arithmetic takes longer than reading its results again.
            if matches!(node.kind, Kind::Reduce { fold, .. } if fold.0.needs().centred)
                && is_dense
                && !(theirs.fallible || operand.is_leaf() || operand.is_move())
                && operand.bytes() <= cached
            {
                theirs.keep = theirs.keep.max(Keep::Worth);
            }
            if matches!(node.kind, Kind::Routine { .. }) && theirs.intricate {
                // A routine reads through axis moves, so what is beneath those is stored.
                let (mut stored, fallible) = (*operand, theirs.fallible);
                while stored.is_move()
                    && (!fallible || matches!(stored.kind, Kind::Reshape))
                    && stored.operands[0].count() <= stored.count()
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
/// only the result to rearrange, which may be smaller. But it starts anew on each tile, and takes stack.
fn nest(node: &Node<'_>, own: &mut Usage, nodes: usize) -> Nesting {
    let above = if own.keep == Keep::No { own.nesting } else { Nesting::default() };
    let Nesting { depth, adjacent, alone } = above;
    match node.kind {
        Kind::Apply { .. } if own.demand.inner && own.keep == Keep::No => above,
        Kind::Apply { .. } => {
            let saves = own.inputs > node.format().size || own.demand.reads > own.demand.distinct;
            own.joined = own.consumers == 1
                && depth > 0
                && (adjacent || alone || !saves || depth >= NESTED || nodes > CROWD);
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
    let mut own = Usage { touches: node.bytes(), ..Usage::default() };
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
    let beneath = node.operands.iter().map(|it| usage[it.id].varied).max();
    own.varied = match node.kind {
        Kind::Apply { .. } | Kind::Move(_) | Kind::Reshape => {
            beneath.unwrap_or(1).min(node.count())
        }
        Kind::Memory { modes, .. } => {
            modes.iter().filter(|it| it.stride != 0).map(|it| it.extent).product()
        }
        _ => node.count(),
    };
    own.reshapes = match node.kind {
        Kind::Reshape => !node.operands[0].is_whole(),
        Kind::Memory { modes, reshaped: true, .. } => splits_an_axis(modes, node.shape),
        _ => node.is_move() && usage[node.operands[0].id].reshapes,
    };
    own.direction = direction(node, &|operand| usage[operand.id].direction, isize::min);
    own.furthest = direction(node, &|operand| usage[operand.id].furthest, isize::max);
    match node.kind {
        Kind::Memory { modes, .. }
            if modes.first().is_some_and(|mode| mode.stride.unsigned_abs() > 1)
                || breaks_rows(node) =>
        {
            own.cost = MOVE_COST
        }
        Kind::Apply { function, key, inner } => {
            let (function, tag) = (function.0.0, node.element.tag);
            let unknown =
                tag.is_empty() || node.operands.iter().any(|it| it.element.tag.is_empty());
            let alone = if unknown { UNKNOWN_COST } else { function.cost.into() };
            let alone = alone + if converts_slowly(node) { CONVERSION_COST } else { 0.0 };
            let below = node.operands.iter().zip(inner).filter(|(_, inner)| *inner);
            own.within = below.fold(alone, |sum, (operand, _)| sum + usage[operand.id].within);
            own.cost += alone;
            let bytes = |(operand, inner): (&&Node<'_>, bool)| match operand.kind {
                Kind::Scalar { .. } => 0,
                _ if inner => usage[operand.id].inputs,
                _ => operand.format().size,
            };
            own.inputs = node.operands.iter().zip(inner).map(bytes).fold(0, usize::saturating_add);
            let mut whole = node.operands.iter().filter(|it| it.count() == node.count());
            if whole.any(|it| is_turned(usage[it.id].direction - own.direction)) {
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
        Kind::Reduce { .. } => own.cost += MOVE_COST,
        Kind::Pieces(pieces) if node.count() > 0 && pieces.cut_rows(node.shape) => {
            own.cost += SEAM_COST / node.shape[node.shape.len() - 1] as f64
        }
        Kind::Take { .. } => (own.cost, own.impure) = (own.cost + MOVE_COST, false),
        Kind::Pool { windows, .. } => own.cost += window(&windows.walks[node.shape.len()..]),
        _ => {}
    }
    own
}

/// Whether one of `modes` ends within an axis of `shape`.
fn splits_an_axis(modes: &[Mode], shape: &[usize]) -> bool {
    let mut ends = modes.iter().scan(1, |end, mode| Some(replace(end, *end * mode.extent)));
    ends.any(|end| axis_of(shape, end as isize).is_none_or(|(_, steps)| steps > 1))
}

/// Whether the function of `node` takes or gives a 16-bit float, or makes a float of a 64-bit integer.
fn converts_slowly(node: &Node<'_>) -> bool {
    let (from, to) = (node.operands[0].element.tag, node.element.tag);
    let is_wide = from.starts_with(['i', 'u']) && node.operands[0].format().size >= 8;
    from.starts_with('h') || to.starts_with('h') || (is_wide && to.starts_with('f'))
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

fn window(walks: &[Walk]) -> f64 {
    walks.iter().map(|walk| walk.extent as f64).product()
}

fn is_better_in_bulk(node: &Node<'_>, usage: &Usage, cached: usize) -> bool {
    let Demand { reads, distinct, scattered, listed, slices, pieced, directly, .. } = usage.demand;
    let (count, folds) = (node.count() as f64, node.kind.folds());
    // Each position in a list is a request of its own to these.
    let is_slow_to_start = folds || matches!(node.kind, Kind::Generate { .. } | Kind::Embed(_));
    // Other steps pass a list down, which still costs far more than an element does.
    let passing = slices * usage.starts * if listed { LIST_COST } else { REQUEST_COST };
    let each = if node.bytes() <= cached { CACHED_STORE_COST } else { STORE_COST };
    let storing = node.bytes() as f64 * each + (count - reads).max(0.0) * usage.cost;
    let is_cut = pieced && matches!(node.kind, Kind::Reduce { .. });
    // A reduction goes along the rows of these, wherever their memory lies.
    let is_crossed = usage.demand.reduced
        && is_turned(usage.direction)
        && matches!(node.kind, Kind::Pieces(_) | Kind::Take { .. });
    (distinct >= LEAST_SHARE * count
        && (scattered || is_crossed || (folds && (is_cut || !directly))))
        || passing > storing
        || (listed && is_slow_to_start && reads * usage.starts * FOLD_COST >= count * usage.cost)
}

fn has_short_pieces(node: &Node<'_>, pieces: Pieces<'_>) -> bool {
    let (axis, size) = (node.shape.len() - 1, node.format().size);
    let (extent, middle) = (node.shape[axis], pieces.stretch(axis, node.shape[axis] / 2));
    let len = middle.len.min(extent.div_ceil(2)) + middle.first.min(extent / 2);
    len < extent / 4 * 3 && len.saturating_mul(size) < LONG_ROW
}

fn keep(node: &Node<'_>, usage: &Usage) -> Keep {
    let Demand { reads, distinct, repeated, windowed, listed, pieced, inner, .. } = usage.demand;
    let is_rearranged = is_turned(usage.direction) || (repeated && breaks_rows(node));
    let often = if is_rearranged { 2 } else { REPEATS };
    let is_broadcast = repeated && !listed && reads >= often as f64 * distinct && distinct > 1.0;
    let is_sparse =
        |node: &Node<'_>| (node.count() as f64) < LEAST_SHARE * node.operands[0].count() as f64;
    // That is only for windows and borders, which read a tensor again, or if it has no runs.
    let is_put_in_order = |modes: &[Mode]| {
        let has_no_runs = modes.iter().all(|it| it.stride.unsigned_abs() > 1);
        match listed {
            true => has_no_runs && reads >= 2.0 * node.count() as f64,
            false => has_no_runs || usage.in_bulk || (repeated && pieced),
        }
    };
    match node.kind {
        Kind::Routine { .. } => Keep::Once,
        _ if node.is_whole() => Keep::Whole,
        Kind::Cache(_) if node.operands[0].is_move() => Keep::Once,
        kind if kind.folds() && repeated => Keep::Once,
        _ if !usage.may_keep() => Keep::No,
        // The box that windows need of a reshaped value may be far from any box of that value.
        _ if usage.reshapes && usage.in_bulk && windowed && !listed => Keep::Worth,
        _ if node.is_leaf() && usage.cost == 0.0 => Keep::No,
        // Elements that lie apart, or across the rows, are put side by side before they are broadcast.
        Kind::Memory { .. } if is_broadcast => Keep::Worth,
        Kind::Move(_) | Kind::Reshape if is_broadcast && (is_sparse(node) || is_rearranged) => {
            Keep::Worth
        }
        // So are those that long windows read again and again.
        Kind::Move(_) if usage.in_bulk && !listed && reads >= REPEATS as f64 * distinct => {
            Keep::Worth
        }
        // What strides may not express is rearranged once for all its readers.
        Kind::Reshape
            if usage.consumers > 1
                && reads > SHARED * distinct
                && is_turned(usage.direction)
                && !(usage.demand.reduced && nests(node.shape, node.operands[0].shape)) =>
        {
            Keep::Worth
        }
        _ if node.is_move() => Keep::No,
        Kind::Old => Keep::No,
        Kind::Memory { modes, .. } if !is_put_in_order(modes) => Keep::No,
        _ => {
            let (reading, keeping) = if inner { CUT_COST } else { KEEP_COST };
            // A formula reads each input once however often it is mentioned, and has a buffer of its own.
            let cost = match node.kind {
                Kind::Apply { .. } if inner => usage.within,
                // With several readers it joins none, and each starts it anew.
                Kind::Apply { .. }
                    if usage.consumers > 1
                        || !(usage.nesting.is_nested() || usage.demand.reduced) =>
                {
                    usage.cost + 2.0 * keeping
                }
                Kind::Apply { .. } => usage.cost + keeping,
                // Only a formula reads a piece in place, and that pays only for most of a short row.
                Kind::Pieces(pieces)
                    if pieces.cut_rows(node.shape)
                        && (usage.demand.reduced || has_short_pieces(node, pieces)) =>
                {
                    usage.cost + MOVE_COST
                }
                _ => usage.cost,
            };
            let saves = (reads - distinct) * cost > reads * reading + distinct * keeping;
            if saves || usage.in_bulk { Keep::Worth } else { Keep::No }
        }
    }
}
