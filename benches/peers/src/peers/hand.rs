//! Image loops written by hand for three channels, compiled for axisfuse's instruction set.

use crate::contender::{Contender, Role};
use crate::suites::image::{DEV, MEAN, Rounding};
use std::hint::black_box;

pub fn normalise<'a>(isa: &'a str, pixels: &'a [u8]) -> Contender<'a> {
    Contender::new("hand", Role::Peer, move |planes: &mut [f32], batch| {
        batch.time(|| compiled_for(isa, Split { pixels, planes }))
    })
}

/// Two loops, because the obvious `as u8` may not vectorise where an explicit clamp does.
pub fn restore<'a>(isa: &'a str, rounding: Rounding, planes: &'a [f32]) -> [Contender<'a>; 2] {
    match rounding {
        Rounding::Away => both_casts(isa, planes, f32::round),
        Rounding::Even => both_casts(isa, planes, f32::round_ties_even),
    }
}

fn both_casts<'a>(
    isa: &'a str,
    planes: &'a [f32],
    round: impl Fn(f32) -> f32 + Copy + 'a,
) -> [Contender<'a>; 2] {
    [
        merging("hand", isa, planes, move |level| round(level) as u8),
        merging("hand-clamped", isa, planes, move |level| clamped(round(level))),
    ]
}

fn merging<'a>(
    name: &'static str,
    isa: &'a str,
    planes: &'a [f32],
    to_byte: impl Fn(f32) -> u8 + Copy + 'a,
) -> Contender<'a> {
    Contender::new(name, Role::Peer, move |pixels: &mut [u8], batch| {
        batch.time(|| compiled_for(isa, Merge { planes, pixels, to_byte }))
    })
}

/// The same result as `level as u8`.
#[inline(always)]
fn clamped(level: f32) -> u8 {
    let level = if level > 0.0 { level } else { 0.0 };
    let level = if level < 255.0 { level } else { 255.0 };
    // SAFETY: the first comparison turns NaN into 0, so `level` lies between 0 and 255.
    unsafe { level.to_int_unchecked::<i32>() as u8 }
}

/// A trait and not a closure, since only `inline(always)` is sure to pass on the caller's features.
trait Loop {
    fn run(self);
}

struct Split<'a> {
    pixels: &'a [u8],
    planes: &'a mut [f32],
}

impl Loop for Split<'_> {
    #[inline(always)]
    fn run(self) {
        let (mean, dev) = black_box((MEAN, DEV));
        let pixels = self.pixels.as_chunks::<3>().0;
        let (red, rest) = self.planes.split_at_mut(pixels.len());
        let (green, blue) = rest.split_at_mut(pixels.len());
        for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
            *red = (f32::from(pixel[0]) / 255.0 - mean[0]) / dev[0];
            *green = (f32::from(pixel[1]) / 255.0 - mean[1]) / dev[1];
            *blue = (f32::from(pixel[2]) / 255.0 - mean[2]) / dev[2];
        }
    }
}

struct Merge<'a, F> {
    planes: &'a [f32],
    pixels: &'a mut [u8],
    to_byte: F,
}

impl<F: Fn(f32) -> u8> Loop for Merge<'_, F> {
    #[inline(always)]
    fn run(self) {
        let (mean, dev) = black_box((MEAN, DEV));
        let pixels = self.pixels.as_chunks_mut::<3>().0;
        let (red, rest) = self.planes.split_at(pixels.len());
        let (green, blue) = rest.split_at(pixels.len());
        for (((pixel, red), green), blue) in pixels.iter_mut().zip(red).zip(green).zip(blue) {
            pixel[0] = (self.to_byte)((red * dev[0] + mean[0]) * 255.0);
            pixel[1] = (self.to_byte)((green * dev[1] + mean[1]) * 255.0);
            pixel[2] = (self.to_byte)((blue * dev[2] + mean[2]) * 255.0);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn compiled_for(isa: &str, body: impl Loop) {
    macro_rules! try_features {
        ($isa:literal: $($feature:tt),*) => {
            if isa == $isa $(&& is_x86_feature_detected!($feature))* {
                $(#[target_feature(enable = $feature)])*
                fn run(body: impl Loop) {
                    body.run();
                }
                // SAFETY: the condition above detected every feature that `run` enables.
                return unsafe { run(body) };
            }
        };
    }
    try_features!("avx512": "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi");
    try_features!("avx512": "avx512f", "avx512bw", "avx512dq", "avx512vl");
    try_features!("avx2": "avx2", "fma");
    // Falling back in silence would flatter axisfuse.
    assert!(!isa.starts_with("avx"), "no loop is compiled for {isa}");
    body.run();
}

#[cfg(not(target_arch = "x86_64"))]
fn compiled_for(_isa: &str, body: impl Loop) {
    body.run();
}
