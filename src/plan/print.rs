//! A plan as text.

use core::fmt::{self, Write};

use super::{
    schedule::Schedule,
    step::{Pass, Place, Source, Step, Work},
    whole::Plan,
};
use crate::{
    graph::{Kind, Node},
    layout::AxisVec,
    node::pieces::Pieces,
    tuning::Tuning,
};

/// The functions of a formula, in the order in which they are applied.
fn functions(node: &Node<'_>, fused: bool, out: &mut dyn Write) -> fmt::Result {
    let Kind::Apply { function, inner, .. } = node.kind else { return Ok(()) };
    let within = node.operands.iter().zip(inner).filter(|(_, inner)| fused && *inner);
    within.into_iter().try_for_each(|(operand, _)| functions(operand, fused, out))?;
    match function.0.0.label {
        "" => Ok(()),
        label => write!(out, " {label}"),
    }
}

fn name(source: Source<'_>, out: &mut dyn Write) -> fmt::Result {
    match source {
        Source::Memory(node) if matches!(node.kind, Kind::Scalar { .. }) => {
            out.write_str("a scalar")
        }
        Source::Memory(node) => write!(out, "a tensor {:?}", node.shape),
        Source::Destination(_) => out.write_str("the destination"),
        Source::Step(step) => write!(out, "%{}", step.id),
    }
}

fn describe(step: &Step<'_>, out: &mut dyn Write) -> fmt::Result {
    write!(
        out,
        "  %{} {:?} = ",
        step.id,
        if step.copies() { step.shape } else { step.node.shape }
    )?;
    out.write_str(match (step.work, step.node.kind) {
        (Work::Copy | Work::Level, _) => "move",
        (Work::Formula(_), _) => "formula",
        (Work::Reduce(_), _) => "reduce",
        (_, Kind::Generate { .. }) => "generate",
        (_, Kind::Pieces(Pieces::Pad { .. }) | Kind::Embed(_)) => "pad",
        (_, Kind::Pieces(_)) => "join",
        (_, Kind::Take { .. }) => "take",
        (_, Kind::Pool { .. }) => "pool",
        (_, Kind::Overlap { .. }) => "overlap_add",
        (_, Kind::Scatter { .. }) => "scatter_add",
        (_, Kind::Routine { routine, .. }) => routine.0.label(),
        _ => unreachable!("the other kinds are loops"),
    })?;
    if let Work::Formula(calls) = step.work {
        calls.list.iter().try_for_each(|call| functions(call.node, call.fused, out))?;
    }
    for (k, edge) in step.edges.iter().enumerate() {
        out.write_str(if k == 0 { " of " } else { ", " })?;
        name(edge.source, out)?;
    }
    writeln!(
        out,
        "{}",
        if let Place::Held { .. } = step.place.get() { "; held for each block" } else { "" }
    )
}

impl Plan<'_> {
    /// Lists the passes, each with its steps, and then the buffers.
    pub fn print(&self, tuning: &Tuning, out: &mut dyn Write) -> fmt::Result {
        for (number, pass) in self.passes.iter().enumerate() {
            write!(out, "pass {}: ", number + 1)?;
            self.print_pass(pass, tuning, out)?;
        }
        let place = |is_beside| match (is_beside, self.allocates) {
            (false, _) => "on the stack",
            (_, true) => "on the heap",
            _ => "in a static buffer",
        };
        match self.store {
            0 => write!(out, "stores nothing")?,
            bytes => write!(out, "stores {bytes} bytes {}", place(self.stores_beside))?,
        }
        writeln!(out, ", and works {}", place(self.spills))
    }

    fn print_pass(&self, pass: &Pass<'_>, tuning: &Tuning, out: &mut dyn Write) -> fmt::Result {
        let (mut parts, mut first) = (0, None);
        pass.for_each_part(tuning, &mut |part| {
            first.get_or_insert_with(|| Schedule::new(part, (self.scratch, 1), tuning));
            parts += 1;
        });
        let Schedule { tiling, store, .. } = first.expect("a pass has a part");
        let [all, block] =
            [tiling.extents, tiling.tile].map(|it| it.into_iter().rev().collect::<AxisVec<_>>());
        name(pass.source, out)?;
        match pass.writes.filter(|step| step.place.get() != Place::Destination) {
            Some(step) => write!(out, " to a buffer of {} bytes as %{}", step.bytes(), step.id)?,
            None => write!(out, " to the destination")?,
        }
        match parts {
            1 => write!(out, ",")?,
            _ => write!(out, " in {parts} parts, the first")?,
        }
        let past = if store.streams() { ", past the cache" } else { "" };
        writeln!(out, " {all:?} in blocks of {block:?}{past}")?;
        let mut needed = alloc::vec![false; self.steps.len()];
        let mut note = |source: Source<'_>| {
            source.step().is_some_and(|step| {
                matches!(step.place.get(), Place::Inline | Place::Held { .. })
                    && !core::mem::replace(&mut needed[step.id], true)
            })
        };
        let mut pending = alloc::vec![pass.source];
        while let Some(source) = pending.pop() {
            pending.extend(
                source
                    .step()
                    .filter(|_| note(source))
                    .iter()
                    .flat_map(|step| step.edges)
                    .map(|edge| edge.source),
            );
        }
        self.steps.iter().filter(|step| needed[step.id]).try_for_each(|step| describe(step, out))
    }
}
