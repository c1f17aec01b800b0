//! A planned assignment, from its expression to memory.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::{
    pass::Job,
    reserve::{RESERVE, Reserve},
    worker::Memory,
};
use crate::{
    Result,
    arena::{Arena, Fits, STACK},
    graph::{Body, Graph, Kind, Node},
    layout::Layout,
    plan::{Pass, Place, Plan, Schedule, Source, Terms, Work},
    simd::LINE,
    tensor::reserve_bytes,
    tuning::{Path, Report, Tuning},
};

/// A destination without its type: its first element, its shape, and its strides unless it is row-major.
pub type Destination<'d> = (*mut u8, &'d [usize], Option<&'d [isize]>);

/// How an assignment is to run.
#[derive(Clone, Copy)]
pub struct Call<'c> {
    pub tuning: &'c Tuning,
    pub terms: Terms,
    /// A schedule that was made before, if it is one for this pass.
    pub remembered: &'c dyn Fn(&Pass<'_>) -> Option<&'c Schedule>,
    /// Each pass that stores something runs inside a call of this.
    pub around: &'c dyn Fn(&mut dyn FnMut()),
}

impl<'c> Call<'c> {
    pub fn new(tuning: &'c Tuning) -> Self {
        Self { tuning, terms: Terms::PLAIN, remembered: &|_| None, around: &|run| run() }
    }
}

/// Evaluates `body` into a destination. An error comes before any write, unless the destination is fresh.
///
/// # Safety
///
/// The destination must be exclusive memory for the body's elements, initialised if it updates them.
pub unsafe fn evaluate(
    body: &dyn Body,
    destination: Destination<'_>,
    call: &Call<'_>,
) -> Result<()> {
    Arena::growing(STACK[1], &mut |arena| {
        let graph = &mut Graph::new(arena);
        let root = body.lower(graph, Some(destination.1))?;
        // SAFETY: the caller's contract.
        unsafe { plan_and_run(graph, root, destination, call) }
    })
}

/// The rest of [`evaluate`], once the expression is a graph. If the arena is too small, nothing has run.
///
/// # Safety
///
/// That of `evaluate`, and the destination must have the shape of `root`.
pub unsafe fn plan_and_run<'g>(
    graph: &mut Graph<'g>,
    root: &'g Node<'g>,
    (first, shape, strides): Destination<'_>,
    call: &Call<'_>,
) -> Fits<()> {
    assert!(root.shape == shape);
    if shape.contains(&0) {
        return Ok(check(graph, &[])?);
    }
    let mut layout = Layout::default();
    layout.set(shape, strides);
    // Threads with small work should not contend for the flags.
    let is_large = || graph.nodes().any(|node| node.bytes() >= call.tuning.tile_bytes);
    let reserve = (!call.terms.fresh && is_large()).then(Reserve::take).flatten();
    let terms = Terms { reserve: if reserve.is_some() { RESERVE } else { 0 }, ..call.terms };
    let plan = Plan::new(graph, root, &layout, terms, call.tuning)?;
    let mut reserve = reserve.filter(|_| plan.borrows());
    check(graph, plan.steps)?;
    let arenas = (graph.arena().lend(), reserve.as_mut().map(Reserve::arena));
    // SAFETY: the caller's contract, and the plan is for this destination and these arenas.
    unsafe { run_passes(&plan, plan.passes, first, call, arenas, &mut |_| Ok(())) }
}

/// Runs the checks of data that must come before any write, and those that no step will make.
pub fn check(graph: &Graph<'_>, steps: &[&crate::plan::Step<'_>]) -> Result<()> {
    graph.nodes().try_for_each(|node| {
        let is_planned = || steps.iter().any(|step| step.node.id == node.id);
        match node.kind {
            Kind::Generate { check, .. } => {
                check.0.filter(|_| is_planned()).map_or(Ok(()), |check| check())
            }
            Kind::Scatter { adder, checked: false, .. } if !is_planned() => (adder.0.1)(),
            _ => Ok(()),
        }
    })
}

/// Takes all the memory that `plan` needs, runs some of its passes in order, and lends `then` what
/// they have stored.
///
/// # Safety
///
/// That of [`evaluate`] for the `destination`, if a pass writes it. `arena` must have what the
/// planner left of its own, and there must be a `reserve` if the plan borrows one.
pub unsafe fn run_passes(
    plan: &Plan<'_>,
    passes: &[Pass<'_>],
    destination: *mut u8,
    call: &Call<'_>,
    (mut arena, reserve): (Arena<'_>, Option<Arena<'_>>),
    then: &mut dyn FnMut(Memory) -> Result<()>,
) -> Fits<()> {
    let threads =
        if call.terms.threads > 1 && plan.is_shareable() { call.terms.threads } else { 1 };
    let stored = if plan.store > 0 { Arena::room(plan.store, LINE) } else { 0 };
    let spilled = if plan.spills { plan.scratch.saturating_mul(threads) } else { 0 };
    let mut heap = if plan.allocates && stored.max(spilled) > 0 {
        reserve_bytes(stored.saturating_add(spilled))?
    } else {
        Vec::new()
    };
    let mut heap = reserve.unwrap_or(Arena::over(heap.spare_capacity_mut()));
    let store = if stored == 0 {
        core::ptr::null_mut()
    } else if plan.stores_beside {
        heap.buffer(plan.store, LINE)
    } else {
        arena.buffer(plan.store, LINE)
    };
    let (memory, mut report) = (Memory { destination, store }, Report::default());
    if plan.steps.iter().any(|step| matches!(step.work, Work::Level)) {
        report.add(Path::Gathered);
    }
    for pass in passes {
        let stores = pass.writes.filter(|step| step.place.get() != Place::Destination);
        let start = stores.and_then(|step| memory.of(Source::Step(step))).unwrap_or(destination);
        let (output, mut result) =
            (start.wrapping_offset(pass.first * pass.source.format().size as isize), None);
        let mut run = || {
            let scratch = if plan.spills { heap.lend() } else { arena.lend() };
            // SAFETY: the earlier passes have run, and each has its own part of the store.
            result =
                Some(unsafe { run_pass(plan, pass, (memory, output), (call, threads), scratch) });
        };
        if stores.is_some() {
            (call.around)(&mut run)
        } else {
            run()
        }
        report.0 |= result.expect("every pass must run")?.0;
    }
    report.publish();
    Ok(then(memory)?)
}

/// # Safety
///
/// That of [`Job::run`], with working memory for each of the threads if the plan spills.
pub unsafe fn run_pass(
    plan: &Plan<'_>,
    pass: &Pass<'_>,
    (memory, output): (Memory, *mut u8),
    (call, threads): (&Call<'_>, usize),
    mut scratch: Arena<'_>,
) -> Result<Report> {
    let mut result = Ok(Report::default());
    pass.for_each_part(call.tuning, &mut |part| {
        let Ok(done) = result else { return };
        let skipped = (part.first - pass.first) * pass.source.format().size as isize;
        let ends = (memory, output.wrapping_offset(skipped));
        // SAFETY: the parts divide the caller's pass.
        let own = unsafe { run_part(plan, part, ends, (call, threads), scratch.lend()) };
        result = own.map(|own| Report(own.0 | done.0));
    });
    result
}

/// # Safety
///
/// That of [`run_pass`].
unsafe fn run_part(
    plan: &Plan<'_>,
    pass: &Pass<'_>,
    (memory, output): (Memory, *mut u8),
    (call, threads): (&Call<'_>, usize),
    scratch: Arena<'_>,
) -> Result<Report> {
    let (tuning, shares, fresh) = (call.tuning, 1, &mut MaybeUninit::uninit());
    #[cfg(feature = "rayon")]
    let shares = if threads > 1 { super::threads::shares(pass, threads, tuning) } else { shares };
    // Each box of a routine may read its operands again, so it has no more than will divide evenly.
    let is_routine = pass.source.step().is_some_and(|step| step.is_routine());
    let each = if is_routine && threads.is_power_of_two() { 1 } else { 2 };
    let room = (plan.scratch, shares.min(each * threads));
    let schedule =
        (call.remembered)(pass).unwrap_or_else(|| fresh.write(Schedule::new(pass, room, tuning)));
    let (job, steps) = (Job { pass, schedule, memory, output, tuning }, schedule.tiling.steps());
    #[cfg(feature = "rayon")]
    if shares.min(steps) > 1 {
        // SAFETY: the caller's contract.
        return unsafe {
            super::threads::run(
                &job,
                (threads, shares.min(steps)),
                plan.scratch,
                plan.spills.then_some(scratch),
            )
        };
    }
    // SAFETY: the caller's contract.
    let mut report = unsafe { job.run(0..steps, scratch) }?;
    if schedule.contiguous {
        report.add(Path::Contiguous);
    }
    Ok(report)
}
