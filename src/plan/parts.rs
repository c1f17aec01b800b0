//! Cuts a large pass at the seams of pads and joins, so that each piece is scheduled as the tensor that it is.

use core::ops::Range;

use arrayvec::ArrayVec;

use super::{
    limits::{CUTS, LONE_ROW, LONG_ROW, PARTS, SHORT_RUN, STREAMS},
    staging::{has_rows, natural},
    step::{Edge, Pass, Source, Step, Work},
    streams::{self, Streams},
    tiling::heavy,
    trace::resolve,
};
use crate::{
    layout::{AxisVec, Dim, Dims, volume},
    node::request::{Cuboid, Request},
    simd::LINE,
    tuning::Tuning,
};

/// The steps along one dim of each piece that has yet to be visited.
struct Cut {
    dim: usize,
    pieces: ArrayVec<Range<usize>, 3>,
}

/// Visits what a formula reads for `request`, each at the end of what strides express. It gives `None` for any other step.
fn for_each_input<'g>(
    step: &Step<'g>,
    request: Request<'_>,
    visit: &mut dyn FnMut(Edge<'g>, &[Dim]),
) -> Option<()> {
    let (cuboid, dims) = (&mut Cuboid::default(), &mut Dims::new());
    (matches!(step.work, Work::Formula(_)) && cuboid.fit(step.shape, request)).then_some(())?;
    for edge in step.edges {
        dims.clear();
        let start = edge.offset + cuboid.through(edge.strides, dims);
        let (source, offset) = resolve(edge.source, start, dims);
        visit(Edge { source, offset, ..*edge }, dims);
    }
    Some(())
}

/// Narrows `interior` to one piece of `source`, or of each input of its formula.
fn narrow(source: Source<'_>, request: Request<'_>, interior: &mut [(usize, usize)]) {
    let Some(step) = source.inline() else { return };
    step.narrow_to_piece(request, interior);
    for_each_input(step, request, &mut |edge, dims| {
        narrow(edge.source, Request { start: edge.offset, dims }, interior)
    });
}

impl Pass<'_> {
    /// Visits passes that together write what it does.
    #[inline]
    pub fn for_each_part(&self, tuning: &Tuning, visit: &mut dyn FnMut(&Pass<'_>)) {
        let is_large = self.bytes() >= 2 * tuning.block_bytes && self.held.is_empty();
        match is_large.then(|| self.middle(self.bytes(), tuning)).flatten() {
            Some(cut) => self.divide(cut, tuning, visit),
            None => visit(self),
        }
    }

    fn bytes(&self) -> usize {
        volume(self.dims).saturating_mul(self.source.format().size)
    }

    /// Visits the pieces of a `first` cut, and of those within it. It is a loop, so that the stack beneath a part
    /// does not grow with its cuts.
    #[inline(never)]
    fn divide(&self, first: Cut, tuning: &Tuning, visit: &mut dyn FnMut(&Pass<'_>)) {
        let (all, cuts, dims) = (self.bytes(), &mut ArrayVec::<_, CUTS>::new(), &mut Dims::new());
        cuts.push(first);
        while !cuts.is_empty() {
            let part = self.part(cuts, dims);
            let is_large = part.bytes() >= tuning.block_bytes.max(all / PARTS);
            if let Some(cut) =
                (is_large && !cuts.is_full()).then(|| part.middle(all, tuning)).flatten()
            {
                cuts.push(cut);
                continue;
            }
            if is_large {
                part.straight(tuning, visit)
            } else {
                visit(&part)
            }
            while cuts.last().is_some_and(|cut| cut.pieces.len() == 1) {
                cuts.pop();
            }
            if let Some(cut) = cuts.last_mut() {
                cut.pieces.remove(0);
            }
        }
    }

    /// What is left after taking the first piece of each of the `cuts`.
    fn part<'d>(&'d self, cuts: &[Cut], dims: &'d mut Dims) -> Pass<'d> {
        let (mut source, mut start, mut first) = (self.source, self.start, self.first);
        dims.clear();
        dims.extend(self.dims.iter().copied());
        for Cut { dim, pieces } in cuts {
            let (Dim { from, to, .. }, skipped) = (dims[*dim], pieces[0].start as isize);
            dims[*dim].extent = pieces[0].len();
            dims.retain(|dim| dim.extent > 1);
            (source, start) = resolve(source, start + skipped * from, dims);
            first += skipped * to;
        }
        Pass { source, start, dims, first, ..*self }
    }

    /// The cut around the middle piece of the outermost dim that is worth one, in a part of a pass of `all` bytes.
    #[inline(never)]
    fn middle(&self, all: usize, tuning: &Tuning) -> Option<Cut> {
        let interior = &mut self.dims.iter().map(|dim| (0, dim.extent)).collect::<AxisVec<_>>();
        narrow(self.source, self.request(), interior);
        let (size, is_distant) = (self.source.format().size, all >= tuning.stream_from);
        let cuts = self.dims.iter().zip(&*interior).enumerate().rev();
        let mut cuts = cuts.filter(|(_, (dim, (first, end)))| end - first < dim.extent).peekable();
        let rearranges = cuts.peek().is_some() && self.rearranges();
        // Otherwise a formula is as fast whole, and new pages are best written at one go.
        let joins = self.source.inline().is_some_and(|step| matches!(step.work, Work::Kind));
        (rearranges || (joins && is_distant && all < tuning.unmapped_from)).then_some(())?;
        cuts.find_map(|(k, (dim, &(first, end)))| {
            let least = match rearranges && is_distant {
                true if end - first >= dim.extent / 4 * 3 => 2 * LINE,
                true => LONG_ROW,
                false => LONE_ROW,
            };
            // The middle goes first, and so finds new pages still in the cache.
            let pieces =
                [first..end, 0..first, end..dim.extent].into_iter().filter(|it| !it.is_empty());
            ((end - first) * dim.to as usize * size >= least)
                .then(|| Cut { dim: k, pieces: pieces.collect() })
        })
    }

    fn rearranges(&self) -> bool {
        let streams = &mut Streams::new();
        streams::find(self, streams);
        heavy(&streams[1..]).any(|it| !has_rows(it, &natural(streams), SHORT_RUN))
    }

    /// Lends `visit` the same pass. If it is of a formula, that reads the pieces of its inputs directly.
    #[inline(never)]
    fn straight(&self, tuning: &Tuning, visit: &mut dyn FnMut(&Pass<'_>)) {
        let mut inputs = ArrayVec::<_, STREAMS>::new();
        let is_plain = |step: &&Step<'_>| {
            step.edges.len() <= STREAMS && self.dims.iter().all(|dim| dim.from != 0)
        };
        let Some(step) = self.source.inline().filter(is_plain) else { return visit(self) };
        let found = for_each_input(step, self.request(), &mut |edge, dims| {
            inputs.push((edge, dims.iter().rev().map(|dim| dim.from).collect::<AxisVec<_>>()))
        });
        if found.is_none() {
            return visit(self);
        }
        let edges: ArrayVec<_, STREAMS> =
            inputs.iter().map(|(edge, strides)| Edge { strides, ..*edge }).collect();
        let shape: AxisVec<usize> = self.dims.iter().rev().map(|dim| dim.extent).collect();
        let step = &Step { shape: &shape, edges: &edges, ..step.clone() };
        step.measure(tuning);
        let dim = |k: usize| Dim { from: volume(&self.dims[..k]) as isize, ..self.dims[k] };
        let dims: Dims = (0..self.dims.len()).map(dim).collect();
        visit(&Pass { source: Source::Step(step), start: 0, dims: &dims, ..*self })
    }
}
