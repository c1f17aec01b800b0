//! The loops that a step of arithmetic calls, one after another, for each piece of a row.
//!
//! Usually there is one, that of a whole formula. A formula that feeds it directly comes before, and
//! leaves its piece in a small buffer. Where a formula's functions would hold one another back, so
//! do its largest parts in which they do not. Any other function is called alone, as where a value
//! within a formula is kept.

use super::{
    step::{Argument, Call, Calls, Keep},
    usage::Usage,
};
use crate::{
    arena::{Arena, Fits, List},
    graph::{Kind, Mention, Node},
};

/// The operands that are functions of the same formula.
fn inner<'g>(node: &Node<'g>) -> impl Iterator<Item = &'g Node<'g>> {
    let flags = if let Kind::Apply { inner, .. } = node.kind { inner } else { [false; 2] };
    node.operands.iter().zip(flags).filter(|(_, inner)| *inner).map(|(operand, _)| *operand)
}

/// Whether a formula ends at `node`, and nothing within it is kept.
fn is_fused(node: &Node<'_>, usage: &[Usage]) -> bool {
    fn is_whole(node: &Node<'_>, usage: &[Usage]) -> bool {
        inner(node).all(|operand| usage[operand.id].keep == Keep::No && is_whole(operand, usage))
    }
    node.fused.get().is_some() && is_whole(node, usage)
}

/// Whether the loop of some consumer has the function at `it`.
fn is_within(it: &Mention<'_, '_>, usage: &[Usage]) -> bool {
    let has_it = |above: &Mention<'_, '_>| is_fused(above.node, usage) || is_within(above, usage);
    it.inner && it.consumer.is_some_and(has_it)
}

fn arity(node: &Node<'_>, fused: bool) -> usize {
    let Kind::Apply { function, inner, .. } = node.kind else { return 1 };
    let own = |(operand, inner): (&&Node<'_>, bool)| match operand.kind {
        Kind::Old => 0,
        _ if fused && inner => arity(operand, fused),
        _ => 1,
    };
    node.operands.iter().zip(inner).map(own).sum::<usize>() + usize::from(function.0.0.has_size)
}

/// Takes the arguments and the functions of a step, each after its operands.
pub struct Writer<'w, 'g> {
    /// The arguments that no call has taken yet, and those that one has.
    pending: List<'w, Argument<'g>>,
    taken: List<'w, Argument<'g>>,
    calls: List<'w, Call<'g>>,
    cost: usize,
}

impl<'w, 'g> Writer<'w, 'g> {
    /// For so many `mentions` of nodes, of which some are of `functions`.
    pub fn new(mentions: usize, functions: usize, arena: &mut Arena<'w>) -> Fits<Self> {
        let (pending, taken) = (arena.list(mentions)?, arena.list(mentions + functions)?);
        Ok(Self { pending, taken, calls: arena.list(functions)?, cost: 0 })
    }

    pub fn argument(&mut self, argument: Argument<'g>) -> Fits<()> {
        self.pending.push(argument)
    }

    pub fn function(&mut self, it: &Mention<'_, 'g>, usage: &[Usage]) -> Fits<()> {
        let (node, Kind::Apply { function, .. }) = (it.node, it.node.kind) else { return Ok(()) };
        self.cost += usize::from(function.0.0.cost);
        if function.0.0.has_size {
            self.pending.push(Argument::Parameter(node))?;
        }
        if is_within(it, usage) {
            return Ok(());
        }
        let (fused, pending) = (is_fused(node, usage), self.pending.items());
        let is_free = |buffer: &usize| {
            !pending.iter().any(|it| matches!(it, Argument::Result(other) if other == buffer))
        };
        let (buffer, arity) = ((0..).find(is_free).expect("few are in use"), arity(node, fused));
        let first = pending.len() - arity;
        pending[first..].iter().try_for_each(|&argument| self.taken.push(argument))?;
        self.pending.truncate(first);
        self.pending.push(Argument::Result(buffer))?;
        self.calls.push(Call { node, fused, arity, buffer })
    }

    /// `None` if there is no function.
    pub fn finish(mut self, arena: &mut Arena<'g>) -> Fits<Option<&'g Calls<'g>>> {
        let Some((last, earlier)) = self.calls.items().split_last() else { return Ok(None) };
        let most = |part: fn(&Call<'_>) -> usize| earlier.iter().map(part).max().unwrap_or(0);
        let align = most(|call| call.node.format().align).max(1);
        let calls = Calls {
            buffers: most(|call| call.buffer + 1),
            size: most(|call| call.node.format().size).next_multiple_of(align),
            align,
            cost: self.cost,
            updates: last.node.operands[0].kind == Kind::Old,
            list: arena.copy(self.calls.items())?,
            arguments: arena.copy(self.taken.items())?,
        };
        Ok(Some(arena.put(calls)?))
    }
}
