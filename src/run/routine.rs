//! Lends a worker to a node that has a loop nest of its own.

use super::worker::{Out, Worker};
use crate::{
    arena::Arena,
    element::Format,
    layout::{Dim, Dims, Span},
    loops::{Engine, Routine},
    node::request::Request,
    plan::Edge,
    plan::Step,
    simd::LINE,
};

struct Lent<'l, 'w, 'g> {
    worker: &'l mut Worker<'w>,
    arena: Arena<'l>,
    edges: &'l [Edge<'g>],
}

impl Engine for Lent<'_, '_, '_> {
    fn locate(&self, operand: usize, start: isize, dims: &mut Dims) -> Option<*const u8> {
        let (Edge { source, offset, .. }, mut found) = (self.edges[operand], dims.clone());
        let first = self.worker.locate(source, offset + start, &mut found).ok()?;
        *dims = found;
        Some(first)
    }

    fn direction(&self, operand: usize) -> isize {
        self.edges[operand].source.needs().grain.direction
    }

    unsafe fn read(&mut self, operand: usize, start: isize, dims: &[Dim], to: *mut u8) {
        let Edge { source, offset, .. } = self.edges[operand];
        let request = Request { start: offset + start, dims };
        // SAFETY: the caller's request. The step's floor has that of its operands beside the scratch.
        unsafe { self.worker.fill(self.arena.lend(), source, request, Out::cached(to)) }
    }

    unsafe fn copy(&mut self, from: *const u8, to: *mut u8, dims: &[Dim], format: Format) {
        // SAFETY: the caller's contract.
        unsafe { self.worker.copy(from, to, dims, format) }
    }
}

impl Worker<'_> {
    /// # Safety
    ///
    /// See [`worker`](super::worker). `routine` must be the step's.
    #[inline(never)]
    pub unsafe fn routine(
        &mut self,
        mut arena: Arena<'_>,
        step: &Step<'_>,
        routine: &dyn Routine,
        spans: &[Span],
        out: *mut u8,
    ) {
        let tuning = self.tuning;
        let scratch = arena.buffer(routine.scratch(tuning), LINE);
        let engine = &mut Lent { worker: self, arena: arena.lend(), edges: step.edges };
        // SAFETY: the caller's box, the node's operands, and the scratch that it asked for.
        unsafe { routine.fill(engine, tuning, scratch, spans, out) }
    }
}
