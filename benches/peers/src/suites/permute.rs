//! `dst = permute(a)` on the case tables.

use crate::buffers::{Buffer, capacity};
use crate::cases::{ASSORTED, Case, EVERYDAY, HPTT57};
use crate::contender::{Contender, Role};
use crate::peers::{self, python::Python};
use crate::subject::{self, Permuted};
use crate::{Result, log::Log, options::Options, race::Race, reference};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;

/// The one case that is also timed with static ranks, against ndarray alone.
const STATIC_TABLE: &str = "static";
const STATIC_SWAP: &str = "tiny-static\tf32\t3,4,5\t2,1,0";

struct Bench<'a> {
    options: &'a Options,
    src: Buffer,
    dst: Buffer,
    expected: Buffer,
    python: Option<Python>,
    pool: Option<threadteam::Pool>,
}

pub fn run(options: &Options, log: &mut Log) -> Result<()> {
    let tables = [HPTT57, EVERYDAY, ASSORTED];
    let mut cases: Vec<_> = tables.iter().flat_map(|table| table.select(options)).collect();
    let swap = Case::parse(STATIC_TABLE, STATIC_SWAP);
    if options.threads == 1 && options.wants_case(&swap.label()) {
        cases.push(swap);
    }

    let bytes = capacity(&cases);
    let src = Buffer::random(bytes, 1);
    let mut wanted = vec!["numpy", "torch"];
    wanted
        .retain(|&name| options.wants_contender(name) && (name == "torch" || options.threads == 1));
    let python = peers::python::start(&wanted, src.bytes(0, bytes), options.threads, log)?;
    let pool = (options.threads > 1 && options.wants_contender("strided-perm"))
        .then(|| threadteam::Pool::builder().threads(options.threads).build())
        .transpose()?;
    let (dst, expected) = (Buffer::resident(bytes), Buffer::lazy(bytes));
    let mut bench = Bench { options, src, dst, expected, python, pool };

    for case in &cases {
        match case.element {
            "u8" => bench.race::<u8, u8>(case, log),
            "u16" => bench.race::<u16, u16>(case, log),
            "f32" => bench.race::<f32, f32>(case, log),
            "f64" => bench.race::<f64, f64>(case, log),
            // Several peers have fast kernels for f64 but not for a pair of f32.
            "c64" => bench.race::<Complex<f32>, f64>(case, log),
            "c128" => bench.race::<Complex<f64>, Complex<f64>>(case, log),
            other => unreachable!("the tables have no type {other}"),
        }?;
    }
    Ok(())
}

impl Bench<'_> {
    /// axisfuse moves elements of type `T`, and the peers the same bytes as type `P`.
    fn race<T: Permuted, P: Pod + Send + Sync>(
        &mut self,
        case: &Case,
        log: &mut Log,
    ) -> Result<()> {
        let (layout, threads) = (&case.layout, self.options.threads);
        let src = self.src.bytes(case.src_offset, case.bytes());
        let words: &[P] = cast_slice(src);
        let expected = self.expected.bytes_mut(0, case.bytes());
        if self.options.check {
            let expected: &mut [P] = cast_slice_mut(expected);
            reference::for_each(layout, |to, from| expected[to] = words[from]);
        }

        let ours = |name, role, parallel| {
            Contender::new(name, role, move |dst: &mut [T], batch| {
                T::permute(layout, cast_slice(src), dst, parallel, batch)
            })
        };
        // On Zen 3, memcpy slows tenfold if the destination lies a few bytes further into its page
        // than the source. That would make a poor yardstick, so it gets equal offsets.
        let in_step = self.src.bytes(case.dst_offset, case.bytes());
        let mut contenders = vec![peers::memcpy::contender(in_step, threads)];
        if case.table == STATIC_TABLE {
            let shape = layout.shape[..].try_into()?;
            contenders.push(Contender::new(
                "axisfuse",
                Role::Subject,
                move |dst: &mut [f32], batch| {
                    subject::static_swap(shape, cast_slice(src), dst, batch)
                },
            ));
        } else {
            contenders.push(ours("axisfuse", Role::Subject, threads > 1));
            if threads > 1 {
                contenders.push(ours("axisfuse-serial", Role::Baseline, false));
            }
            if cfg!(feature = "crates") {
                if threads == 1 {
                    contenders.push(peers::transpose::contender(layout, words));
                }
                contenders.push(peers::strided::contender(layout, words, self.pool.as_ref()));
            }
            #[cfg(feature = "libyuv")]
            if threads == 1 && case.element == "u8" {
                contenders.push(peers::libyuv::contender(layout, src));
            }
            #[cfg(feature = "hptt")]
            contenders.push(peers::hptt::contender(case, src, threads, 1.0, 0.0));
            #[cfg(feature = "eigen")]
            contenders.push(peers::eigen::contender(case, src, threads));
            contenders.extend(self.python.iter().flat_map(|python| python.contenders(case)));
        }
        if cfg!(feature = "crates") {
            contenders.push(peers::ndarray::permute(layout, words, threads));
        }

        let dst = self.dst.bytes_mut(case.dst_offset, case.bytes());
        let race = Race { dst, initial: None, expected };
        Ok(log.record(case, &race.run(contenders, self.options))?)
    }
}
