//! The step before any write: costly nodes that would be read more than once are computed once.

use alloc::vec::Vec;
use core::any::TypeId;

use super::{
    Body,
    assignment::Assignment,
    context::Context,
    job::Job,
    program::{Computed, Origin, Program},
    source::Fill,
};
use crate::{
    Result,
    element::Format,
    error::error,
    layout::{Layout, Space},
    simd::LINE,
};

/// What one call has computed ahead for the inputs of one program, by their numbers.
#[derive(Default)]
pub struct Stash(Vec<(usize, Entry)>);

enum Entry {
    /// All of a node's elements, in row-major order.
    Values(Values),
    /// The stash for a node's operand.
    Nested(Stash),
    /// The stash for one of a node's several operands, by the operand's number.
    Part(Stash),
    /// Numbers that the node worked out for its own use.
    Table(Vec<usize>),
}

struct Values {
    /// Its spare capacity holds the elements, from `first` on.
    _memory: Vec<u8>,
    first: *const u8,
    count: usize,
    element: TypeId,
}

/// Runs an aligned job whose target is borrowed exclusively, on as many threads as the call may use.
pub(super) type Runner<'r> = &'r dyn Fn(&Job<'_>, &Context);

/// Lets a node have its operand prepared.
#[derive(Clone, Copy)]
pub struct Preparer<'p> {
    context: &'p Context,
    pub(super) run: Runner<'p>,
    /// The node is itself read more than once, so all that it reads is too.
    repeated: bool,
}

impl<'p> Preparer<'p> {
    pub(super) fn new(context: &'p Context, run: Runner<'p>) -> Self {
        Self { context, run, repeated: false }
    }

    /// Prepares the node's one operand, of `shape`. The stash comes back with each tile.
    pub fn operand<B: Body>(self, operand: &B, shape: &[usize]) -> Result<Stash> {
        let mut stash = Stash::default();
        if !shape.contains(&0) {
            Assignment::lower(operand, (core::ptr::null_mut(), shape, None), &mut |lowered| {
                stash = self.program(lowered.program)?;
                Ok(())
            })?;
        }
        Ok(stash)
    }

    /// What a node that is computed ahead prepares: the elements of `node`, which has no operand.
    #[cfg(feature = "matrixmultiply")]
    pub(super) fn values<S: super::Source>(self, node: &S) -> Result<Stash> {
        let values = Values::of(node, Format::of::<S::Item>(), &Stash::default(), self)?;
        Ok(Stash(alloc::vec![(0, Entry::Values(values))]))
    }

    /// For a node that may read an element of its operand more than once.
    pub fn repeating(self) -> Self {
        Self { repeated: true, ..self }
    }

    /// Prepares a program that is not empty.
    pub(super) fn program(self, program: &Program<'_, '_>) -> Result<Stash> {
        let mut stash = Stash::default();
        for (input, origin) in program.origins.items().iter().enumerate() {
            let Origin::Node(computed) = origin else { continue };
            let (node, repeated) = (computed.node, self.repeated || program.repeats(input));
            let holds = repeated && node.reads().is_some();
            let nested = node.prepare_operand(Self { repeated: repeated && !holds, ..self })?;
            let entry = if node.is_ahead() {
                { nested }.0.pop().expect("the node has stashed its elements").1
            } else if holds {
                let format = program.accesses.items()[input + 1].format;
                Entry::Values(Values::of(node, format, &nested, self)?)
            } else if nested.0.is_empty() {
                continue;
            } else {
                Entry::Nested(nested)
            };
            stash.push(input, entry)?;
        }
        Ok(stash)
    }
}

impl Values {
    /// `format` is that of the node's elements.
    fn of(node: &dyn Fill, format: Format, nested: &Stash, preparer: Preparer<'_>) -> Result<Self> {
        let shape = node.shape();
        let (count, align) = (shape.iter().product::<usize>(), format.align.max(LINE));
        let mut memory = Vec::<u8>::new();
        memory.try_reserve_exact(count.saturating_mul(format.size).saturating_add(align)).map_err(
            |_| {
                error!(
                    Alloc,
                    "cannot allocate {} bytes for an intermediate result of shape {shape:?}",
                    count as u128 * format.size as u128
                )
            },
        )?;
        let out = memory.as_mut_ptr();
        let out = out.wrapping_add(out.addr().wrapping_neg() % align);
        node.lower_whole(out, &mut |mut assignment| {
            if let [Origin::Node(computed)] = assignment.program.origins.items_mut() {
                computed.stash = nested;
            }
            assignment.align();
            (preparer.run)(&assignment.job(), preparer.context);
        });
        Ok(Self { _memory: memory, first: out, count, element: node.element() })
    }
}

impl Stash {
    fn push(&mut self, number: usize, entry: Entry) -> Result<()> {
        self.0.try_reserve(1).map_err(|_| error!(Alloc, "cannot allocate a list of buffers"))?;
        self.0.push((number, entry));
        Ok(())
    }

    /// The stash of a node with `count` operands, each of which `prepare` prepares.
    pub fn of_parts(count: usize, prepare: &dyn Fn(usize) -> Result<Self>) -> Result<Self> {
        let mut stash = Self::default();
        for number in 0..count {
            let part = prepare(number)?;
            if !part.0.is_empty() {
                stash.push(number, Entry::Part(part))?;
            }
        }
        Ok(stash)
    }

    pub(super) fn part(&self, number: usize) -> Option<&Self> {
        match &self.0[self.0.binary_search_by_key(&number, |entry| entry.0).ok()?].1 {
            Entry::Part(stash) => Some(stash),
            _ => None,
        }
    }

    /// Adds a table, which comes back with each tile.
    pub fn with_table(mut self, table: Vec<usize>) -> Result<Self> {
        self.push(usize::MAX, Entry::Table(table)).map(|()| self)
    }

    pub(super) fn table(&self) -> Option<&[usize]> {
        match self.0.last()? {
            (_, Entry::Table(table)) => Some(table),
            _ => None,
        }
    }

    /// Points a program's nodes at what was computed for them. The stash must outlive its run.
    pub(super) fn attach(&self, program: &mut Program<'_, '_>) {
        for &(input, ref entry) in &self.0[..self.0.len() - usize::from(self.table().is_some())] {
            let origin = &mut program.origins.items_mut()[input];
            let Origin::Node(computed) = origin else { panic!("another operand was prepared") };
            match entry {
                Entry::Nested(stash) => computed.stash = stash,
                Entry::Part(_) | Entry::Table(_) => panic!("this was not prepared for an operand"),
                Entry::Values(values) => {
                    let count: usize = computed.node.shape().iter().product();
                    assert!((computed.node.element(), count) == (values.element, values.count));
                    *origin = Origin::Memory(values.first);
                    program.move_to_memory(input);
                }
            }
        }
    }
}

impl Program<'_, '_> {
    /// Gives the layouts the spaces that they have once a stash is attached, without computing it.
    pub(super) fn anticipate_stash(&mut self) {
        for input in 0..self.origins.items().len() {
            if let Origin::Node(Computed { node, .. }) = self.origins.items()[input]
                && (node.is_ahead() || node.reads().is_some() && self.repeats(input))
            {
                self.move_to_memory(input);
            }
        }
    }

    /// Whether an input is broadcast at any of its levels.
    fn repeats(&self, input: usize) -> bool {
        let broadcasts = |layout: &Layout| layout.modes.iter().any(|mode| mode.stride == 0);
        let access = &self.accesses.items()[input + 1];
        let (mut repeats, mut space) = (broadcasts(&access.layout), access.space);
        while let Space::Level(level) = space {
            let level = &self.levels.items()[level];
            repeats |= broadcasts(&level.layout);
            space = level.space;
        }
        repeats
    }

    /// A node's positions are also the offsets in a row-major buffer of its elements.
    fn move_to_memory(&mut self, input: usize) {
        let mut space = &mut self.accesses.items_mut()[input + 1].space;
        while let Space::Level(level) = *space {
            space = &mut self.levels.items_mut()[level].space;
        }
        *space = Space::Memory;
    }
}
