//! Evaluating an expression that is too large to hold, in boxes of the caller's choice.
//!
//! The boxes are of the loop's modes and not of the expression's axes, so a permutation can be cut
//! along any of its axes even after a reshape has merged them.

use alloc::vec::Vec;

use super::{
    assign::Typed,
    evaluate::{Call, check, run_pass, run_passes},
    worker::Memory,
};
use crate::{
    Result,
    arena::{Arena, STACK},
    element::Format,
    graph::{Body, Graph, Written, numbering},
    layout::{Access, AxisVec, Dim, Dims, Layout, Space},
    plan::{Pass, Plan, Terms},
    tuning::Tuning,
};

/// `lens` steps along each mode from `start`, innermost mode first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cuboid {
    pub start: AxisVec<usize>,
    pub lens: AxisVec<usize>,
}

impl Cuboid {
    pub fn volume(&self) -> usize {
        self.lens.iter().product()
    }

    fn contains(&self, part: &Self) -> bool {
        (part.start.len(), part.lens.len()) == (self.start.len(), self.lens.len())
            && (0..self.lens.len()).all(|mode| {
                let skipped = part.start[mode].checked_sub(self.start[mode]);
                let room = skipped.and_then(|skipped| self.lens[mode].checked_sub(skipped));
                room.is_some_and(|room| (1..=room).contains(&part.lens[mode]))
            })
    }
}

/// How the loop reads one input.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The address of the first element. A computed input has none, and may read anywhere.
    pub address: Option<usize>,
    pub size: usize,
    /// In bytes, for each mode.
    pub strides: AxisVec<isize>,
}

/// An expression whose stored values have been computed, once for all boxes and threads.
pub struct Cutter<'c> {
    plan: &'c Plan<'c>,
    written: &'c Written,
    memory: Memory,
    tuning: Tuning,
    /// The only thread that may fill boxes, if what is stored cannot be shared.
    owner: Option<std::thread::ThreadId>,
}

// SAFETY: the body is `Sync`, a plan is only read, and `fill` keeps other threads from what is
// stored unless that can be shared.
unsafe impl Sync for Cutter<'_> {}

impl Cutter<'_> {
    /// Lends `work` a cutter of `body`, which has `shape` and is not empty. Each pass that stores
    /// something runs inside a call of `around`.
    pub fn with<B: Typed + Sync>(
        body: &B,
        shape: &[usize],
        around: &dyn Fn(&mut dyn FnMut()),
        work: &mut dyn FnMut(&Cutter<'_>) -> Result<()>,
    ) -> Result<()> {
        assert!(!B::UPDATES);
        let (body, tuning, mut layout): (&dyn Body, _, _) =
            (body, Tuning::current(), Layout::default());
        layout.set_row_major(shape);
        Arena::growing(STACK[1], &mut |arena| {
            let (graph, terms) = (&mut Graph::new(arena), Terms { cut: true, ..Terms::PLAIN });
            let root = body.lower(graph, Some(shape))?;
            let written = &Written::of(root, numbering(shape, &[], true))?.aligned();
            let plan = &Plan::new(graph, root, &layout, terms, &tuning)?;
            check(graph, plan.steps)?;
            let owner = (!plan.is_shareable()).then(|| std::thread::current().id());
            let (call, stored) = (
                &Call { terms, around, ..Call::new(&tuning) },
                &plan.passes[..plan.passes.len() - 1],
            );
            let then = &mut |memory| work(&Cutter { plan, written, memory, tuning, owner });
            // SAFETY: these passes write only what is stored.
            unsafe {
                run_passes(
                    plan,
                    stored,
                    core::ptr::null_mut(),
                    call,
                    (graph.arena().lend(), None),
                    then,
                )
            }
        })
    }

    pub fn is_shareable(&self) -> bool {
        self.owner.is_none()
    }

    /// The whole loop. Its modes have the result's row-major order.
    pub fn all(&self) -> Cuboid {
        let modes = &self.written.accesses[0].layout.modes;
        Cuboid {
            start: modes.iter().map(|_| 0).collect(),
            lens: modes.iter().map(|mode| mode.extent).collect(),
        }
    }

    pub fn format(&self) -> Format {
        self.written.accesses[0].format
    }

    pub fn readings(&self) -> Vec<Reading> {
        let reading =
            |(Access { layout, format, space, .. }, address): (&Access, &Option<usize>)| {
                let size = format.size as isize;
                Reading {
                    address: address
                        .filter(|_| *space == Space::Memory)
                        .map(|start| start.wrapping_add_signed(layout.offset * size)),
                    size: format.size,
                    strides: layout
                        .modes
                        .iter()
                        .map(|mode| mode.stride.saturating_mul(size))
                        .collect(),
                }
            };
        self.written.accesses[1..].iter().zip(&self.written.addresses).map(reading).collect()
    }

    /// Evaluates `piece` into its place in `out`, which holds `block` densely.
    pub fn fill(&self, piece: &Cuboid, block: &Cuboid, out: &mut [u8]) -> Result<()> {
        let (Format { size, align, plain }, all) = (self.format(), self.all());
        assert!(self.owner.is_none_or(|owner| owner == std::thread::current().id()));
        assert!(all.contains(block) && block.contains(piece));
        assert!(plain && out.as_ptr().addr().is_multiple_of(align));
        assert!(block.volume().checked_mul(size) == Some(out.len()));
        let (mut start, mut first, mut dims, mut pitches) = (0, 0, Dims::new(), (1, 1));
        for (mode, (&at, &extent)) in piece.start.iter().zip(&piece.lens).enumerate() {
            (start, first) = (start + at * pitches.0, first + (at - block.start[mode]) * pitches.1);
            dims.extend((extent > 1).then_some(Dim {
                extent,
                from: pitches.0 as isize,
                to: pitches.1 as isize,
            }));
            pitches = (pitches.0 * all.lens[mode], pitches.1 * block.lens[mode]);
        }
        let last = self.plan.passes.last().expect("a plan has a pass");
        let (source, start) =
            crate::plan::resolve(last.source, last.start + start as isize, &mut dims);
        let pass = &Pass { source, start, dims: &dims, ..*last };
        // It is the block that is too large for the cache, and not the piece.
        let tuning = &self.tuning.stream_from(if out.len() >= self.tuning.stream_from {
            0
        } else {
            usize::MAX
        });
        let ends = (self.memory, out[first * size..].as_mut_ptr());
        Arena::growing(self.plan.scratch, &mut |arena| {
            // SAFETY: the piece lies in the loop, and its places are distinct and aligned in `out`.
            // The elements have no padding, so every byte stays initialised.
            unsafe { run_pass(self.plan, pass, ends, (&Call::new(tuning), 1), arena) }?.publish();
            Ok(())
        })
    }
}
