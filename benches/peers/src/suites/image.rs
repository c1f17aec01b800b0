//! A 1080p frame from interleaved bytes to normalised planes and back, against loops by hand.

use crate::contender::{Contender, Role};
use crate::peers::{hand, memcpy};
use crate::{
    Result, buffers::Buffer, cases::Case, log::Log, options::Options, race::Race, reference,
    subject,
};
use bytemuck::cast_slice;

pub const HEIGHT: usize = 1080;
pub const WIDTH: usize = 1920;
pub const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub const DEV: [f32; 3] = [0.229, 0.224, 0.225];
const PLANE: usize = HEIGHT * WIDTH;
const LEN: usize = 3 * PLANE;

/// Where ties go: `f32::round` or `f32::round_ties_even`.
#[derive(Clone, Copy)]
pub enum Rounding {
    Away,
    Even,
}

pub fn run(options: &Options, log: &mut Log) -> Result<()> {
    let isa = subject::isa();
    let noise = Buffer::random(4 * LEN, 1);
    let mut dst = Buffer::resident(4 * LEN);
    let mut race = |case: &Case, expected: &[u8], contenders: Vec<Contender>| {
        if !options.wants_case(&case.label()) {
            return Ok(());
        }
        let mut all = vec![memcpy::contender(noise.bytes(0, case.bytes()), 1)];
        all.extend(contenders);
        let race = Race { dst: dst.bytes_mut(0, case.bytes()), initial: None, expected };
        log.record(case, &race.run(all, options))
    };

    // The type column is the destination's.
    let case = Case::parse("image", "normalise\tf32\t1080,1920,3\t2,0,1");
    let pixels = noise.bytes(0, LEN).to_vec();
    let mut planes = vec![0.0; LEN];
    reference::for_each(&case.layout, |to, from| {
        planes[to] = (f32::from(pixels[from]) / 255.0 - MEAN[from % 3]) / DEV[from % 3];
    });
    let ours = Contender::new("axisfuse", Role::Subject, |dst: &mut [f32], batch| {
        subject::normalise(&pixels, dst, batch)
    });
    race(&case, cast_slice(&planes), vec![ours, hand::normalise(&isa, &pixels)])?;

    // Stretched, so that levels fall between the integers and beyond both ends of a byte.
    let planes: Vec<f32> = planes.iter().map(|value| value * 1.1).collect();
    for (row, rounding) in [
        ("restore-round\tu8\t3,1080,1920\t1,2,0", Rounding::Away),
        ("restore-ties-even\tu8\t3,1080,1920\t1,2,0", Rounding::Even),
    ] {
        let case = Case::parse("image", row);
        let mut expected = vec![0; LEN];
        reference::for_each(&case.layout, |to, from| {
            let level = (planes[from] * DEV[to % 3] + MEAN[to % 3]) * 255.0;
            expected[to] = match rounding {
                Rounding::Away => level.round(),
                Rounding::Even => level.round_ties_even(),
            } as u8;
        });
        let mut contenders =
            vec![Contender::new("axisfuse", Role::Subject, |dst: &mut [u8], batch| {
                subject::restore(rounding, &planes, dst, batch)
            })];
        contenders.extend(hand::restore(&isa, rounding, &planes));
        race(&case, &expected, contenders)?;
    }
    Ok(())
}
