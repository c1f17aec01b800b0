//! `dst += 2.0 * permute(a)`, against HPTT's alpha/beta form.

use crate::buffers::{Buffer, capacity};
use crate::contender::{Contender, Role};
use crate::{
    Result, cases::HPTT57, log::Log, options::Options, peers, race::Race, reference, subject,
};
use bytemuck::cast_slice;

pub fn run(options: &Options, log: &mut Log) -> Result<()> {
    let cases = HPTT57.select(options);
    let bytes = capacity(&cases);
    let (src, initial) = (Buffer::random(bytes, 1), Buffer::random(bytes, 2));
    let (mut dst, mut expected) = (Buffer::resident(bytes), Buffer::lazy(bytes));
    for case in &cases {
        let (layout, len) = (&case.layout, case.layout.len());
        let (src, initial, expected) =
            (src.floats(len), initial.floats(len), expected.floats_mut(len));
        if options.check {
            // Doubling is exact, so a fused multiply-add gives these same bits.
            reference::for_each(layout, |to, from| expected[to] = initial[to] + 2.0 * src[from]);
        }
        let contenders = vec![
            peers::memcpy::contender(cast_slice(src), 1),
            Contender::new("axisfuse", Role::Subject, |dst: &mut [f32], batch| {
                subject::accumulate(layout, src, dst, batch)
            }),
            #[cfg(feature = "hptt")]
            peers::hptt::contender(case, cast_slice(src), 1, 2.0, 1.0),
        ];
        let race = Race {
            dst: dst.bytes_mut(0, case.bytes()),
            initial: Some(cast_slice(initial)),
            expected: cast_slice(expected),
        };
        log.record(case, &race.run(contenders, options))?;
    }
    Ok(())
}
