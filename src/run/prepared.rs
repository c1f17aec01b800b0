//! What is planned once for many buffers.
//!
//! Which nodes are equal and what is worth keeping can change from one run to the next, with the
//! addresses, the scalars and the indices. So each run lowers and places its own steps, and takes
//! from here only what follows from the layouts.

use alloc::{string::String, vec::Vec};

use super::{
    assign::{Typed, erased},
    evaluate::{Call, Destination, plan_and_run},
    reserve::RESERVE,
    small::{Buffer, Small, Strided},
};
use crate::{
    Result,
    arena::{Arena, Fits, STACK},
    error::error,
    graph::{Body, Graph, Node, Written, for_each_input},
    layout::{Access, AnyRank, Dim, Layout, strides},
    plan::{Pass, Plan, Schedule, Source, Terms},
    tensor::{Target, ViewOf},
    tuning::Tuning,
};

#[derive(Clone, Debug)]
pub struct Blueprint {
    written: Written,
    tuning: Tuning,
    /// The shape of a tiny expression, and the layouts of its arguments.
    small: Option<(Vec<usize>, Vec<Strided>)>,
    /// The loop of a plain copy, and its schedule with the working memory that that needs.
    copy: Option<(Vec<Dim>, Schedule)>,
    pub text: String,
}

impl Blueprint {
    /// Plans `body` for destinations laid out like `target`.
    pub fn new<B: Typed, R: AnyRank>(body: &B, target: &ViewOf<'_, B::Elem, R>) -> Result<Self> {
        let (_, shape, strides) = target.parts();
        strides::check_disjoint(shape, strides)?;
        let mut blueprint = Self::plan(body, shape, strides)?;
        let small = &mut Small::new(&blueprint.tuning, &mut []);
        let part = body.lower_small(small).filter(|part| small.may_finish(part));
        blueprint.small = part.map(|_| (shape.to_vec(), small.layouts.to_vec()));
        Ok(blueprint)
    }

    fn plan(body: &dyn Body, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let (written, tuning) = (Written::new(body, shape, Some(strides))?, Tuning::current());
        let (mut copy, mut text) = (None, String::new());
        if !shape.contains(&0) {
            Arena::growing(STACK[1], &mut |arena| {
                let graph = &mut Graph::new(arena);
                let root = body.lower(graph, Some(shape))?;
                let terms = Terms { reserve: RESERVE, ..Terms::PLAIN };
                let plan = Plan::new(graph, root, &written.accesses[0].layout, terms, &tuning)?;
                plan.print(&tuning, &mut text).expect("a string takes any text");
                if let [pass @ Pass { source: Source::Memory(_), .. }] = plan.passes {
                    copy =
                        Some((pass.dims.to_vec(), Schedule::new(pass, (plan.scratch, 1), &tuning)));
                }
                Ok(())
            })?;
        }
        Ok(Self { written, tuning, small: None, copy, text })
    }

    /// Evaluates `body` into `target`, if both have the layouts that were planned for.
    #[inline]
    pub fn run<B: Typed>(&self, body: &B, target: Target<'_, B::Elem>) -> Result<()> {
        let (destination, format) = (erased::<B>(&target), crate::element::Format::of::<B::Elem>());
        let mut layout = Layout::default();
        layout.set(destination.1, destination.2);
        let planned = &self.written.accesses[0];
        if let Some((shape, layouts)) =
            self.small.as_ref().filter(|_| planned.layout == layout && planned.format == format)
        {
            let mut buffer = <Buffer>::EMPTY;
            let small = &mut Small::new(&self.tuning, &mut buffer.0);
            let copies = self.written.copies != <B::Formula as crate::loops::Formula>::INNER;
            let part = body.lower_small(small).filter(|_| {
                copies
                    && !small.has_computed()
                    && small.layouts[..] == layouts[..]
                    && shape == destination.1
            });
            // SAFETY: a target is borrowed exclusively.
            if let Some(report) = part.and_then(|part| unsafe { small.finish(part, destination) }) {
                report.publish();
                return Ok(());
            }
        }
        // SAFETY: as above.
        unsafe { self.follow(body, B::UPDATES, destination, &layout) }
    }

    /// # Safety
    ///
    /// That of [`evaluate`](super::evaluate::evaluate). `layout` must be the destination's.
    unsafe fn follow(
        &self,
        body: &dyn Body,
        updates: bool,
        destination: Destination<'_>,
        layout: &Layout,
    ) -> Result<()> {
        let remembered = &|pass: &Pass<'_>| {
            let (dims, schedule) = self.copy.as_ref()?;
            (matches!(pass.source, Source::Memory(_)) && pass.writes.is_none() && pass.dims == dims)
                .then_some(schedule)
        };
        Arena::growing(STACK[1], &mut |arena| {
            let graph = &mut Graph::new(arena);
            let root = body.lower(graph, Some(destination.1))?;
            self.check(root, updates, layout)?;
            // SAFETY: the caller's contract.
            unsafe {
                plan_and_run(
                    graph,
                    root,
                    destination,
                    &Call { remembered, ..Call::new(&self.tuning) },
                )
            }
        })
    }

    fn check<'g>(&self, root: &'g Node<'g>, updates: bool, layout: &Layout) -> Fits<()> {
        let Written { accesses: planned, levels, .. } = &self.written;
        let (mut count, mut other, mut level, mut same_levels) =
            (0, None::<(usize, Access)>, 0, true);
        let mut shelve = |new| {
            same_levels &= levels.get(level) == Some(&new);
            level += 1;
            Ok(level - 1)
        };
        let copies = for_each_input(root, &mut shelve, &mut |_, access| {
            count += 1;
            if other.is_none() && planned.get(count) != Some(access) {
                other = Some((count, access.clone()));
            }
            Ok(())
        })?;
        Err(if count + 1 != planned.len() || (!updates && copies != self.written.copies) {
            error!(Layout, "this expression, with {count} operands, is not of the kind that was prepared, with {}", planned.len() - 1)
        } else if planned[0].layout != *layout || planned[0].format != root.format() {
            let given = Access { layout: layout.clone(), format: root.format(), ..planned[0] };
            error!(Layout, "the destination has {given}, but was prepared with {}", planned[0])
        } else if let Some((i, given)) = other {
            error!(Layout, "operand {i} has {given}, but was prepared with {}", planned[i])
        } else if !same_levels {
            error!(Layout, "a reshaped operand's strides are not those prepared")
        } else {
            return Ok(());
        }
        .into())
    }
}
