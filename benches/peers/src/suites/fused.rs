//! Arithmetic around a permutation, against the same arithmetic without it and ndarray's `Zip`.

use crate::buffers::{Buffer, capacity};
use crate::cases::{Case, FUSED};
use crate::contender::{Contender, Role};
use crate::{Result, log::Log, options::Options, peers, race::Race, reference, subject};
use bytemuck::cast_slice;

#[derive(Clone, Copy)]
pub enum Formula {
    /// `permute(a) + b`
    Add,
    /// `permute(a + b) * c`
    AddMultiply,
}

#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub a: &'a [f32],
    pub b: &'a [f32],
    pub c: &'a [f32],
}

impl Formula {
    /// The result at index `to`, for which the permutation reads index `from`.
    fn element(self, Operands { a, b, c }: Operands, to: usize, from: usize) -> f32 {
        match self {
            Self::Add => a[from] + b[to],
            Self::AddMultiply => (a[from] + b[from]) * c[to],
        }
    }
}

pub fn run(options: &Options, log: &mut Log) -> Result<()> {
    let cases = FUSED.select(options);
    let bytes = capacity(&cases);
    let sources = [1, 2, 3].map(|seed| Buffer::random(bytes, seed));
    let mut dst = Buffer::resident(bytes);
    let (mut expected, mut plain) = (Buffer::lazy(bytes), Buffer::lazy(bytes));
    for (table, formula) in [("add", Formula::Add), ("add-multiply", Formula::AddMultiply)] {
        for case in &cases {
            let (layout, len) = (&case.layout, case.layout.len());
            let [a, b, c] = sources.each_ref().map(|source| source.floats(len));
            let operands = Operands { a, b, c };
            let (expected, plain) = (expected.floats_mut(len), plain.floats_mut(len));
            if options.check {
                reference::for_each(layout, |to, from| {
                    expected[to] = formula.element(operands, to, from);
                    plain[to] = formula.element(operands, to, to);
                });
            }
            let contenders = vec![
                peers::memcpy::contender(cast_slice(a), 1),
                Contender::new("axisfuse", Role::Subject, |dst: &mut [f32], batch| {
                    subject::fused(formula, layout, operands, dst, batch)
                }),
                Contender::new("unpermuted", Role::Baseline, |dst: &mut [f32], batch| {
                    subject::unpermuted(formula, operands, dst, batch)
                })
                .answering(cast_slice(plain)),
                peers::ndarray::fused(formula, layout, operands),
            ];
            let race = Race {
                dst: dst.bytes_mut(0, case.bytes()),
                initial: None,
                expected: cast_slice(expected),
            };
            log.record(&Case { table, ..case.clone() }, &race.run(contenders, options))?;
        }
    }
    Ok(())
}
