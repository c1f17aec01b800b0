//! The loops of a step of arithmetic, bound to their arguments.

use crate::{
    arena::{Arena, Fits},
    element::Format,
    graph::Kind,
    loops::{Lane, Rows, Traffic},
    plan::{Argument, Calls},
    simd::Supported,
};

pub struct Bound<'a> {
    pub calls: &'a Calls<'a>,
    /// One for each argument. Those of edges start out null.
    pub lanes: &'a mut [Lane],
    buffers: *mut u8,
    /// The most elements of one run.
    pub room: usize,
}

impl<'a> Bound<'a> {
    /// With buffers for runs of `elements`.
    pub fn new(calls: &'a Calls<'a>, elements: usize, arena: &mut Arena<'a>) -> Fits<Self> {
        let format = Format { size: calls.buffers * calls.size, align: calls.align, plain: false };
        let buffers = arena.elements(elements, format)?;
        let row = |argument: &Argument<'_>| match *argument {
            Argument::Parameter(node) => match node.kind {
                Kind::Apply { function, .. } => function.0.1,
                Kind::Scalar { value, .. } => value.0,
                _ => unreachable!("no other node is a parameter"),
            },
            Argument::Result(buffer) => buffers.wrapping_add(buffer * elements * calls.size),
            Argument::Edge(_) => core::ptr::null(),
        };
        let lanes =
            arena.collect(calls.arguments.iter().map(|it| Lane { row: row(it), pitch: 0 }))?;
        Ok(Self {
            calls,
            lanes,
            buffers,
            room: if calls.buffers > 0 { elements } else { usize::MAX },
        })
    }

    /// The first call has the `traffic`, or the last if that streams.
    ///
    /// # Safety
    ///
    /// That of a [`Kernel`](crate::loops::Kernel), for the lanes of the edges and for `out`. The rows
    /// must have at most `room` elements together.
    #[inline]
    pub unsafe fn run(
        &mut self,
        isa: Supported,
        last: (*mut u8, isize),
        (rows, columns): (usize, usize),
        mut traffic: Option<&mut Traffic>,
    ) {
        let (Calls { list, arguments, size, .. }, mut first) = (*self.calls, 0);
        let between = (columns * size) as isize;
        if list.len() > 1 {
            let results = self.lanes.iter_mut().zip(arguments);
            results
                .filter(|(_, it)| matches!(it, Argument::Result(_)))
                .for_each(|(lane, _)| lane.pitch = between);
        }
        for (k, call) in list.iter().enumerate() {
            let (out, pitch) = match k + 1 < list.len() {
                true => (self.buffers.wrapping_add(call.buffer * self.room * size), between),
                false => last,
            };
            let (lanes, traffic) = (
                &self.lanes[first..first + call.arity],
                traffic.take_if(|it| k + 1 == list.len() || it.streamed.is_none()),
            );
            // SAFETY: the caller's contract. A call's buffer is none of those that it or a later one reads
            // from an earlier one.
            unsafe { call.kernel()(isa, &mut Rows { lanes, out, pitch, rows, columns, traffic }) };
            first += call.arity;
        }
    }
}
