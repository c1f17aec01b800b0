//! The tensors that a pass reads, as its loop sees them through all the steps between.

use arrayvec::ArrayVec;

use super::{
    limits::{REPEATS, STREAMS},
    step::{Pass, Place, Source, Work},
    tiling::heavy,
    trace::trace,
};
use crate::{
    element::Format,
    layout::{Access, Dim, Dims, Layout, Mode, Space},
    node::request::Request,
};

/// The destination, and then those tensors. Their offsets mean nothing.
pub type Streams = ArrayVec<Access, { 1 + STREAMS }>;

/// The stride of a dim whose steps go anywhere within the rows of a tensor.
const WITHIN_ROWS: isize = isize::MAX / 2 - 1;

/// The only dim along which a tensor's rows are read in any order, if those lie across the destination's.
pub fn lookup_across(streams: &[Access]) -> Option<usize> {
    heavy(&streams[1..]).find_map(|Access { layout, .. }| {
        let mut lost = (0..layout.modes.len()).filter(|&k| layout.modes[k].stride == WITHIN_ROWS);
        lost.next().filter(|&k| layout.modes[k].extent >= REPEATS && lost.next().is_none())
    })
}

pub fn find(pass: &Pass<'_>, streams: &mut Streams) {
    let access = |format: Format, space: Space, stride: &dyn Fn(usize) -> isize| {
        let modes = pass
            .dims
            .iter()
            .enumerate()
            .map(|(k, dim)| Mode { extent: dim.extent, stride: stride(k) });
        Access {
            layout: Layout { offset: 0, modes: modes.collect() },
            format,
            space,
            reshaped: false,
        }
    };
    streams.push(access(pass.source.format(), Space::Memory, &|k| pass.dims[k].to));
    // Each dim carries its number as its target, which shows where it ends up.
    let dims: Dims = pass.dims.iter().zip(1..).map(|(dim, to)| Dim { to, ..*dim }).collect();
    let (mut visits, mut volumes) = (0, ArrayVec::<usize, STREAMS>::new());
    trace(pass.source, Request { start: pass.start, dims: &dims }, &mut |source, request| {
        visits += 1;
        let computed = source.step().filter(|step| !matches!(step.place.get(), Place::Stored(_)));
        let reads = |step: &super::step::Step<'_>| {
            !step.edges.is_empty() && (matches!(step.work, Work::Copy) || !step.node.is_whole())
        };
        if computed.is_some_and(|step| reads(step) && request.fits(step.shape)) {
            return visits < 8 * STREAMS;
        }
        // A dim that gets lost, as the one along a lookup does, has no runs unless it stays within rows.
        let is_whole_row =
            |dim: &Dim| dim.to == 0 && dim.from.unsigned_abs() == 1 && dim.extent >= REPEATS;
        let own = |k: usize| request.dims.iter().find(|dim| dim.to == k as isize + 1);
        let has_rows = request.dims.iter().any(is_whole_row);
        let stride = |k: usize| {
            let otherwise = match k {
                _ if pass.dims[k].from == 0 => 0,
                0 if has_rows => 1,
                _ if has_rows && (own(0).is_some() || pass.dims[0].from == 0) => WITHIN_ROWS,
                _ => isize::MAX / 2,
            };
            own(k).map_or(otherwise, |dim| dim.from)
        };
        let new = access(
            source.format(),
            if computed.is_some() { Space::Node } else { Space::Memory },
            &stride,
        );
        let is_scalar =
            matches!(source, Source::Memory(_)) && request.dims.iter().all(|dim| dim.from == 0);
        // A sliver, such as the one slice that a shift brings round, has no say.
        let count = request.dims.iter().fold(1usize, |count, dim| count.saturating_mul(dim.extent));
        while let Some(k) = volumes.iter().position(|&old| old < count / REPEATS) {
            (_, _) = (volumes.remove(k), streams.remove(k + 1));
        }
        let ignored = is_scalar
            || volumes.iter().any(|&old| count < old / REPEATS)
            || streams[1..].iter().filter(|&old| *old == new).count() > 1;
        if (volumes.is_empty() || !ignored) && volumes.try_push(count).is_ok() {
            streams.push(new);
        }
        false
    });
}
