//! What a plan is made of.

use core::cell::Cell;

use super::limits::{LONG_RUN, MOVE_COST, REPEATS, STRETCH, UNSTAGED};
use crate::{
    element::Format,
    graph::{Kind, Node},
    layout::Dim,
    loops::Kernel,
    node::{
        order::Order,
        parts::Grain,
        request::{Request, pitch},
    },
    tuning::Tuning,
};

/// Why a value might be kept, from the weakest reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    #[default]
    No,
    /// It is not kept, but has a step of its own, which can feed a sweep.
    Apart,
    /// That would be faster.
    Worth,
    /// It gets a pass of its own, into the destination.
    InDestination,
    /// No element may be computed twice.
    Once,
    /// It must all be in memory at once.
    Whole,
}

/// Where a step's elements are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Whenever they are asked for.
    Inline,
    /// Once for each block. This is its number in the pass, and where its bounds start in `Regions`.
    Held { slot: usize, bounds: usize },
    /// Once in all, at this offset in the plan's store.
    Stored(usize),
    /// Once in all, in the destination.
    Destination,
}

#[derive(Clone, Copy)]
pub enum Source<'g> {
    /// A tensor or a scalar. Positions are offsets in its memory.
    Memory(&'g Node<'g>),
    /// Positions are offsets in the destination, which an earlier pass has written.
    Destination(Format),
    Step(&'g Step<'g>),
}

impl<'g> Source<'g> {
    #[inline]
    pub fn format(self) -> Format {
        match self {
            Self::Memory(node) => node.format(),
            Self::Destination(format) => format,
            Self::Step(step) => step.node.format(),
        }
    }

    #[inline]
    pub fn step(self) -> Option<&'g Step<'g>> {
        if let Self::Step(step) = self { Some(step) } else { None }
    }

    /// Those of all its elements, or 0 for the destination.
    pub fn bytes(self) -> usize {
        match self {
            Self::Memory(node) => node.bytes(),
            _ => self.step().map_or(0, Step::bytes),
        }
    }

    /// Its step, if that is computed whenever it is asked for.
    #[inline]
    pub fn inline(self) -> Option<&'g Step<'g>> {
        self.step().filter(|step| step.place.get() == Place::Inline)
    }

    /// Whether computing it reads the destination.
    pub fn updates(self) -> bool {
        fn reads(source: Source<'_>, is_own: bool) -> bool {
            match source.step().map(|step| (step, step.work)) {
                Some((_, Work::Formula(Calls { updates: true, .. }))) => true,
                Some((step, Work::Formula(_) | Work::Copy))
                    if is_own || step.keep.get() == Keep::No =>
                {
                    step.edges.iter().any(|edge| reads(edge.source, false))
                }
                _ => matches!(source, Source::Destination(_)),
            }
        }
        reads(self, true)
    }

    /// What a request for it needs, which is nothing if it is in memory.
    #[inline]
    pub fn needs(self) -> Needs {
        match self.step().map(|step| (step.place.get(), step.needs.get())) {
            Some((Place::Inline, needs)) => needs,
            // A held value is computed on request if its block has no room for it.
            Some((Place::Held { .. }, needs)) => Needs { floor: needs.floor, ..Needs::NONE },
            _ => Needs::NONE,
        }
    }
}

/// How a step reads an operand.
#[derive(Clone, Copy)]
pub struct Edge<'g> {
    pub source: Source<'g>,
    pub offset: isize,
    /// For each axis of the step's shape. A step whose kind has its own geometry has none: it adds
    /// the operand's row-major positions to the offset.
    pub strides: &'g [isize],
    /// How many tensors it stands for.
    pub weight: usize,
}

/// An argument of a formula.
#[derive(Clone, Copy)]
pub enum Argument<'g> {
    Edge(usize),
    /// A scalar, or a function that has a size.
    Parameter(&'g Node<'g>),
    /// What an earlier call has left in this buffer.
    Result(usize),
}

/// The loop of the node's whole formula if it is `fused`, or of its function alone.
#[derive(Clone, Copy)]
pub struct Call<'g> {
    pub node: &'g Node<'g>,
    pub fused: bool,
    pub arity: usize,
    /// Where its result goes, unless it is the last.
    pub buffer: usize,
}

impl Call<'_> {
    #[inline]
    pub fn kernel(&self) -> Kernel {
        let Kind::Apply { function, .. } = &self.node.kind else {
            unreachable!("it is a function")
        };
        self.node.fused.get().filter(|_| self.fused).unwrap_or(function.0.0.alone)
    }
}

#[derive(Clone, Copy)]
pub struct Calls<'g> {
    pub list: &'g [Call<'g>],
    /// Those of each call in turn.
    pub arguments: &'g [Argument<'g>],
    /// How many buffers they pass results in, and the bytes and the alignment of an element there.
    pub buffers: usize,
    pub size: usize,
    pub align: usize,
    /// For an element, in additions.
    pub cost: usize,
    /// The last reads what it overwrites.
    pub updates: bool,
}

impl Calls<'_> {
    /// How many times longer they take than a copy in the cache.
    pub fn effort(&self) -> usize {
        1 + (self.cost / MOVE_COST as usize).min(8)
    }

    /// Whether only a stretch is staged of an operand that repeats along a row of `bytes`. Each row then takes a call,
    /// which a shorter one repays only in whole, narrow vectors, and not for cheap arithmetic that `streams`.
    pub fn folds(&self, bytes: usize, streams: bool, tuning: &Tuning) -> bool {
        let is_slow = tuning.isa.lanes() <= 2 && (!streams || self.effort() > 1);
        bytes >= LONG_RUN || (is_slow && bytes >= LONG_RUN / 2 && bytes.is_multiple_of(STRETCH / 2))
    }
}

#[derive(Clone, Copy)]
pub enum Work<'g> {
    /// Its one edge, as it is.
    Copy,
    /// The same, for a layout that a reshape has set aside.
    Level,
    Formula(&'g Calls<'g>),
    Reduce(&'g Order<'g>),
    /// What the node's kind says, with an edge for each operand.
    Kind,
}

/// The working memory of a request for a step, with that of the steps below it.
#[derive(Clone, Copy)]
pub struct Needs {
    /// The bytes without which not even one element can be computed.
    pub floor: usize,
    /// The bytes of buffers for each further element.
    pub each: usize,
    /// The elements that are read for each.
    pub reads: usize,
    pub grain: Grain,
}

impl Needs {
    pub const NONE: Self =
        Self { floor: 0, each: 0, reads: 1, grain: Grain { direction: 1, compact: false } };

    /// How many of so many `spare` bytes a reader may take. A step that folds or rearranges has buffers
    /// that `each` does not count, and with only its floor would work in tiny boxes.
    #[inline]
    pub fn share(self, spare: usize) -> usize {
        match (self.reads >= REPEATS, self.grain.compact || self.reads > 1) {
            (true, _) => spare / 4,
            (_, true) => spare / 4 * 3,
            _ => spare,
        }
    }
}

/// A loop that can compute any request for the elements of a node.
#[derive(Clone)]
pub struct Step<'g> {
    /// Its sources have lower numbers.
    pub id: usize,
    pub node: &'g Node<'g>,
    pub work: Work<'g>,
    /// Its positions are row-major in this.
    pub shape: &'g [usize],
    pub edges: &'g [Edge<'g>],
    pub keep: Cell<Keep>,
    pub place: Cell<Place>,
    pub needs: Cell<Needs>,
    /// Its closures must be called for each read, even of a repeated element.
    pub each: bool,
    /// It may panic, so it must not compute elements that are not asked for.
    pub fallible: bool,
    pub previous: Option<&'g Step<'g>>,
}

impl<'g> Step<'g> {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.count().saturating_mul(self.node.format().size)
    }

    pub fn is_routine(&self) -> bool {
        matches!((self.work, self.node.kind), (Work::Kind, Kind::Routine { .. }))
    }

    /// Whether it has another step compute an operand on request, and they are not just arithmetic.
    pub fn nests(&self) -> bool {
        let is_plain = |step: &Step<'_>| {
            matches!(step.work, Work::Formula(_)) && !step.needs.get().grain.compact
        };
        let mut computed = self.edges.iter().filter_map(|edge| edge.source.inline());
        computed.any(|step| !(is_plain(self) && is_plain(step)))
    }

    /// How many times larger than usual a formula's buffers are. An operand that is more than arithmetic and axis moves
    /// takes so long to start that the second level of cache costs less.
    pub fn scale(&self) -> usize {
        let mut computed = self.edges.iter().filter_map(|edge| edge.source.inline());
        if computed.any(|it| matches!(it.work, Work::Kind | Work::Reduce(_))) {
            UNSTAGED
        } else {
            1
        }
    }

    /// Whether it is a loop that is much larger than each of its inputs, as over windows or broadcasts.
    pub fn expands(&self) -> bool {
        let span = |edge: &Edge<'_>| {
            let modes = self.shape.iter().zip(edge.strides).filter(|(_, stride)| **stride != 0);
            let (count, reach) = modes.fold((1, 1), |(count, reach), (&extent, stride)| {
                (count * extent, reach + (extent - 1) * stride.unsigned_abs())
            });
            usize::min(count, reach)
        };
        !matches!(self.work, Work::Kind | Work::Reduce(_))
            && self.edges.iter().all(|edge| span(edge) < self.count() / 2)
    }

    pub fn copies(&self) -> bool {
        matches!(self.work, Work::Copy | Work::Level)
    }

    /// The step whose elements it has, all of them and in the same order.
    pub fn reshapes(&self) -> Option<&'g Step<'g>> {
        let Edge { source, strides, .. } = self.edges.first().filter(|_| self.copies())?;
        let is_in_order = (0..strides.len()).all(|axis| strides[axis] == pitch(self.shape, axis));
        source.step().filter(|whole| is_in_order && whole.count() == self.count())
    }
}

/// One traversal of memory, which writes all of a request.
#[derive(Clone, Copy)]
pub struct Pass<'g> {
    pub source: Source<'g>,
    pub start: isize,
    /// In the order of their targets, which are positive and count elements.
    pub dims: &'g [Dim],
    /// The offset of the first target, in elements.
    pub first: isize,
    /// The step whose place is written, or `None` for the result.
    pub writes: Option<&'g Step<'g>>,
    /// The steps that are computed for each block, consumers first.
    pub held: &'g [&'g Step<'g>],
    /// A block's extent along each dim, if any step is held.
    pub block: &'g [usize],
}

impl<'g> Pass<'g> {
    pub fn request(&self) -> Request<'g> {
        Request { start: self.start, dims: self.dims }
    }

    /// Whether it reads what it overwrites.
    pub fn updates(&self) -> bool {
        self.source.updates()
    }
}
